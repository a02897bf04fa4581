package lake

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
)

// Slice yields up to limit rows after an offset, in the order in which they are stored. It reads only those rows, so
// its cost does not grow with the table. The order holds for one state of the table.
func (t *Table) Slice(ctx context.Context, s engine.Session, fields []string, offset, limit int64) (plan.Node, error) {
	if t.whole != nil {
		return t.masking(Read{Fields: fields}, 0, func(open Read) (plan.Node, error) { return t.whole.Slice(ctx, s, open.Fields, offset, limit) })
	}
	stored, err := t.toRead(ctx, fields)
	if err != nil {
		return nil, err
	}
	c, err := t.contents(ctx)
	if err != nil {
		return nil, err
	}
	positions := make([][]uint32, len(c.data))
	for i, file := range c.data {
		if positions[i], err = file.livePositions(offset, limit); err != nil {
			return nil, err
		}
		offset, limit = max(0, offset-file.liveRows()), limit-int64(len(positions[i]))
	}
	if err := t.prefetchRows(ctx, c.data, positions, stored); err != nil {
		return nil, err
	}
	recent := c.tail.living()
	recent = recent[min(offset, int64(len(recent))):]
	recent = recent[:min(limit, int64(len(recent)))]
	rows, err := t.gather(ctx, s, Read{Located: true}, stored, search{}, splitIntoBatches(c.data, positions), c.tail.read(t.snapshot, stored, recent, len(c.data)))
	if err != nil {
		return nil, err
	}
	return plan.Select(plan.OrderBy(rows, plan.Ascending(rows.Cols[len(fields):]...)...), rows.Cols[:len(fields)]...), nil
}

// livePositions gives up to limit of the rows that are not deleted, after skipping some.
func (f *dataFile) livePositions(skip, limit int64) ([]uint32, error) {
	if limit == 0 || skip >= f.liveRows() {
		return nil, nil
	}
	live := roaring.Flip(f.allDeleted(), 0, uint64(f.Rows))
	first, err := live.Select(uint32(skip))
	live.RemoveRange(0, uint64(first))
	positions := make([]uint32, min(limit, f.liveRows()-skip))
	live.ManyIterator().NextMany(positions)
	return positions, err
}
