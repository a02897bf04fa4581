package lake

import (
	"context"
	"slices"
	"sync"

	"github.com/tarndata/tarn/internal/engine/duck"
	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/plan"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/storage"
)

// fetch holds the rows that answer a question, found by an index and read by position. It gives errTooMany
// if a scan would be cheaper.
func (t *Table) fetch(ctx context.Context, s *duck.Session, r Read, question search) (plan.Node, int64, error) {
	fields, err := findColumns(t.snapshot, r.Fields)
	if err != nil {
		return nil, 0, err
	}
	none := &plan.Temp{Cols: r.columns(fields)}
	if len(question.ranges) == 0 {
		return none, 0, nil
	}
	c, err := t.contents(ctx)
	if err != nil {
		return nil, 0, err
	}
	positions, err := t.probe(ctx, c.data, question)
	if err == nil {
		err = t.prefetchRows(ctx, c.data, positions, question.tested, fields)
	}
	if err != nil {
		return nil, 0, err
	}
	batches := splitIntoBatches(c.data, positions)
	if len(batches) == 0 {
		return none, 0, nil
	}
	rows, err := s.Load(ctx, none.Cols, func(add func(schema.Row) error) error {
		var adding sync.Mutex
		defer closeBatches(batches)
		return atOnce(ctx, scatteredReads, batches, func(ctx context.Context, _ int, b batch) error {
			rows, err := t.fetchBatch(ctx, b, question, fields, r.Located)
			adding.Lock()
			defer adding.Unlock()
			for _, row := range rows {
				if err := add(row); err != nil {
					return err
				}
			}
			return err
		})
	})
	if err != nil {
		return nil, 0, err
	}
	return rows, rows.Rows, nil
}

// batch is some rows of one data file, for one core to fetch.
type batch struct {
	*sharedFile
	positions []uint32
}

// sharedFile is open from its first batch to its last.
type sharedFile struct {
	*dataFile
	number int64

	mutex   sync.Mutex
	batches int // not yet done
	handle  storage.File
	reader  *datafile.Fetcher
}

func splitIntoBatches(files []*dataFile, positions [][]uint32) []batch {
	const fewest, most, perFile = 64, 1024, 16
	var batches []batch
	for i, file := range files {
		shared := &sharedFile{dataFile: file, number: int64(i)}
		for some := range slices.Chunk(positions[i], min(max(fewest, len(positions[i])/perFile), most)) {
			shared.batches++
			batches = append(batches, batch{shared, some})
		}
	}
	return batches
}

func (f *sharedFile) acquire(ctx context.Context, t *Table) (_ *datafile.Fetcher, err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.handle == nil {
		if f.handle, err = t.open(ctx, f.Path, f.Info); err != nil {
			return nil, err
		}
	}
	if f.reader == nil {
		f.reader, err = t.lake.fetcher(f.dataFile, f.handle)
	}
	return f.reader, t.unreadable(f.Path, err)
}

func (f *sharedFile) release() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.batches--; f.batches == 0 && f.handle != nil {
		_ = f.handle.Close()
		f.handle, f.reader = nil, nil
	}
}

// closeBatches closes the files that a failure left open.
func closeBatches(batches []batch) {
	for _, b := range batches {
		if b.handle != nil {
			_ = b.handle.Close()
			b.handle = nil
		}
	}
}

func (t *Table) fetchBatch(ctx context.Context, b batch, question search, fields []datafile.Column, located bool) ([]schema.Row, error) {
	defer b.release()
	reader, err := b.acquire(ctx, t)
	if err != nil {
		return nil, err
	}
	cells := map[int][]datafile.Value{}
	for _, field := range slices.Concat(question.tested, fields) {
		if cells[field.ID] == nil {
			if cells[field.ID], err = reader.Fetch(field.ID, b.positions); err != nil {
				return nil, t.unreadable(b.Path, err)
			}
			datafile.Widen(cells[field.ID], field.Type)
		}
	}
	var rows []schema.Row
	tested := make([]datafile.Value, len(question.tested))
	for i, position := range b.positions {
		for j, field := range question.tested {
			tested[j] = cells[field.ID][i]
		}
		if !question.matches(tested) {
			continue
		}
		row := make(schema.Row, len(fields), len(fields)+2)
		for j, field := range fields {
			row[j] = datafile.Decode(cells[field.ID][i], field.Type)
		}
		if located {
			row = append(row, b.number, int64(position))
		}
		rows = append(rows, row)
	}
	return rows, nil
}
