package lake

import (
	"context"
	"slices"
	"sync"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/storage"
)

// fetch holds the rows that answer a question, found by an index and read by position. It gives errTooMany
// if a scan would be cheaper.
func (t *Table) fetch(ctx context.Context, s engine.Session, r Read, question search) (plan.Node, int64, error) {
	fields, err := t.toRead(ctx, r.Fields)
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
	recent := c.tail.search(t.snapshot, question)
	if len(recent) > 0 {
		marks, found := question.matches(c.tail.read(t.snapshot, question.tested, recent, -1)), recent
		recent = nil
		for i, wanted := range marks {
			if wanted {
				recent = append(recent, found[i])
			}
		}
	}
	rows, err := t.gather(ctx, s, r, fields, question, splitIntoBatches(c.data, positions), c.tail.read(t.snapshot, fields, recent, r.fileNumber(c)))
	if err != nil {
		return nil, 0, err
	}
	return rows, rows.Rows, nil
}

// gather holds the wanted rows of some batches, and some of the tail.
func (t *Table) gather(ctx context.Context, s engine.Session, r Read, fields []datafile.Column, question search, batches []batch, recent *change.Set) (*plan.Temp, error) {
	columns := r.columns(fields)
	if len(columns) == 0 { // rows need a column to be counted by
		rows, err := t.gather(ctx, s, Read{Located: true}, nil, question, batches, recent.With(schema.Integer, make([]change.Cell, recent.Rows)).With(schema.Integer, make([]change.Cell, recent.Rows)))
		if err == nil {
			rows.Cols = nil
		}
		return rows, err
	}
	return s.LoadBatches(ctx, columns, func(add func(column.Batch) error) error {
		var adding sync.Mutex
		defer closeBatches(batches)
		if err := add(recent.Batch()); err != nil {
			return err
		}
		return atOnce(ctx, scatteredReads, batches, func(ctx context.Context, _ int, b batch) error {
			rows, err := t.fetchBatch(ctx, b, question, fields, r.Located)
			if err != nil {
				return err
			}
			adding.Lock()
			defer adding.Unlock()
			return add(rows)
		})
	})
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

func (t *Table) fetchBatch(ctx context.Context, b batch, question search, fields []datafile.Column, located bool) (column.Batch, error) {
	defer b.release()
	reader, err := b.acquire(ctx, t)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(question.tested, fields)
	rows := column.NewBatch(datafile.TypesOf(all))
	for i, field := range all {
		if first := slices.IndexFunc(all, func(other datafile.Column) bool { return other.ID == field.ID }); first < i {
			rows[i].Present, rows[i].Plain = slices.Clone(rows[first].Present), slices.Clone(rows[first].Plain)
		} else if err := reader.FetchInto(&rows[i], field.ID, b.positions); err != nil {
			return nil, t.unreadable(b.Path, err)
		}
	}
	tested, rows := rows[:len(question.tested)], rows[len(question.tested):]
	if located {
		place := column.NewBatch([]schema.Type{schema.Integer, schema.Integer})
		for _, position := range b.positions {
			place[0].AppendInt(b.number)
			place[1].AppendInt(int64(position))
		}
		rows = append(rows, place...)
	}
	if question.matches != nil {
		rows.Keep(question.matches(change.Of(tested)))
	}
	return rows, nil
}
