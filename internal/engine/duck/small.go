package duck

import (
	"context"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine/move"
)

// reduce does, without the engine, what it can of a plan over sets.
func (s *Session) reduce(ctx context.Context, n plan.Node) plan.Node {
	return move.Reduce(n, s.engine.options.Small, func(part plan.Node) *change.Set {
		set, _ := s.computeSet(ctx, part) // the whole plan runs next, and reports a failure that is real
		return set
	})
}

// computeSet runs a plan over sets. It gives nil if the result is not small.
func (s *Session) computeSet(ctx context.Context, n plan.Node) (*change.Set, error) {
	query, err := printQuery(n, positionalOutput)
	if err != nil {
		return nil, err
	}
	types := plan.TypesOf(n.Columns())
	batch, fits := column.NewBatch(storedTypes(types)), true
	err = s.run(ctx, query, batchSink(types, batch, func() bool {
		fits = s.engine.options.Small.Holds(batch.Rows(), len(batch), batch.Size())
		return fits
	}))
	if err != nil || !fits {
		return nil, err
	}
	return setOf(batch, len(types)), nil
}

// setOf drops the column that a batch has when its rows have none.
func setOf(batch column.Batch, columns int) *change.Set {
	if columns == 0 {
		return &change.Set{Rows: batch.Rows()}
	}
	return change.Of(batch)
}
