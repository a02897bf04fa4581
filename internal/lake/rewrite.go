package lake

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/lake/catalog"
)

// Claims lets a step go on committing while its tables are compacted.
type Claims interface {
	// Release gives back every step.
	Release()
	// Claim waits until nothing else will write a step's tables.
	Claim(ctx context.Context, step string) error
}

// rewrite is the living rows of some data files, copied in order to new ones that no snapshot has yet.
type rewrite struct {
	*draft
	chosen  []*dataFile
	written []catalog.File
}

// errOvertaken ends a compaction whose work later commits have made useless.
var errOvertaken = errors.New("the table changed too much meanwhile")

func (l *Lake) rewrite(ctx context.Context, t *Table, chosen []*dataFile) (*rewrite, error) {
	d, err := l.newDraft(ctx, t, *t.snapshot)
	if err != nil {
		return nil, err
	}
	r := &rewrite{draft: d, chosen: chosen}
	r.written, err = d.writeData(ctx, nil, func(w *dataWriter) error {
		for _, file := range chosen {
			if err := t.copyLiving(ctx, file, w); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		d.discard(ctx)
	}
	return r, err
}

func (t *Table) copyLiving(ctx context.Context, file *dataFile, w *dataWriter) error {
	// Damage must not pass into a new file, under a new checksum.
	if err := t.verify(ctx, file.Path, file.Info); err != nil {
		return err
	}
	deleted := file.allDeleted().Iterator()
	var first int64
	return t.eachBatch(ctx, file.File, w.columns, func(batch column.Batch) error {
		living := slices.Repeat([]bool{true}, batch.Rows())
		for deleted.HasNext() && int64(deleted.PeekNext()) < first+int64(len(living)) {
			living[int64(deleted.Next())-first] = false
		}
		first += int64(len(living))
		batch.Keep(living)
		return w.add(ctx, batch)
	})
}

// catchUp claims the table's step, and gives the lake with that table flushed.
func (r *rewrite) catchUp(ctx context.Context, claims Claims) (*View, error) {
	if err := claims.Claim(ctx, r.base.Writer); err != nil {
		return nil, err
	}
	if err := r.lake.Flush(ctx, func(t *Table) bool { return t.UUID == r.base.UUID }); err != nil {
		return nil, err
	}
	return r.lake.View(ctx)
}

// onto gives a draft of the table's present state, with the new files in place of the chosen ones, and the rows that
// have left those meanwhile, by their new places.
func (r *rewrite) onto(ctx context.Context, t *Table) (*draft, rowSet, error) {
	if t == nil || t.UUID != r.base.UUID || t.snapshot.SchemaID != r.next.SchemaID || t.Writer != r.base.Writer {
		return nil, nil, errOvertaken
	}
	d, err := r.lake.newDraft(ctx, t, *t.snapshot)
	if err != nil {
		return nil, nil, err
	}
	var (
		replaced []*dataFile
		first    uint64 // of the next chosen file's rows, among all that were copied
	)
	left := rowSet{}
	for _, was := range r.chosen {
		before, since := was.allDeleted(), roaring.New()
		if at := slices.IndexFunc(d.data, func(file *dataFile) bool { return file.Path == was.Path }); at >= 0 {
			replaced, since = append(replaced, d.data[at]), d.data[at].allDeleted()
		} else { // a file goes when its last row does
			since.AddRange(0, uint64(was.Rows))
		}
		for position := range roaring.Values(roaring.AndNot(since, before)) {
			r.mark(left, first+uint64(position)-before.Rank(position))
		}
		first += uint64(was.liveRows())
	}
	d.removeData(replaced)
	for _, file := range r.written {
		file.Sequence = d.next.Sequence
		added := &dataFile{File: file}
		if gone := left[added.name()]; gone != nil && int64(gone.GetCardinality()) == file.Rows {
			d.discard(ctx)
			return nil, nil, errOvertaken
		}
		d.added, d.data = append(d.added, file), append(d.data, added)
	}
	d.created, r.created = append(d.created, r.created...), nil
	return d, left, nil
}

// mark adds a copied row, given its number among them all.
func (r *rewrite) mark(rows rowSet, number uint64) {
	for _, file := range r.written {
		if number >= uint64(file.Rows) {
			number -= uint64(file.Rows)
			continue
		}
		name := path.Base(file.Path)
		if rows[name] == nil {
			rows[name] = roaring.New()
		}
		rows[name].Add(uint32(number))
		return
	}
}
