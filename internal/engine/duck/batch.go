package duck

import (
	"context"
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine/move"
	"github.com/tarndata/tarn/internal/schema"
)

// EachBatch is Each for bulk rows, in no order. While take has one batch, which it may change but not keep, the engine
// fills the next. take must not use the session.
func (s *Session) EachBatch(ctx context.Context, n plan.Node, take func(column.Batch) error) error {
	if emptyNodes(n)[n] {
		return nil
	}
	reduced := s.reduce(ctx, n)
	if set := move.SetOf(reduced); set != nil && ctx.Err() == nil {
		if set.Rows == 0 {
			return nil
		}
		return take(set.Batch())
	}
	query, err := printQuery(reduced, positionalOutput)
	if err != nil {
		return err
	}
	types := plan.TypesOf(n.Columns())
	relay := column.NewRelay(types, take)
	var takeErr error
	err = s.run(ctx, query, batchSink(types, relay.Batch, func() bool {
		takeErr = relay.PassIfFull()
		return takeErr == nil
	}))
	if err != nil {
		return s.explain(ctx, n, relay.Finish(err))
	}
	return relay.Finish(takeErr)
}

// openVectors reads a chunk whose columns have a batch's types.
func openVectors(chunk bindings.DataChunk, like column.Batch) []vector {
	vectors := make([]vector, len(like))
	for i := range like {
		vectors[i] = openVector(bindings.DataChunkGetVector(chunk, bindings.IdxT(i)), like[i].Type)
	}
	return vectors
}

func appendRows(to column.Batch, from []vector, first, end int) {
	for i := range to {
		from[i].copyTo(&to[i], first, end)
	}
}

func (v *vector) copyTo(to *column.Vector, first, end int) {
	width := column.Width(v.t)
	for row := first; row < end; row++ {
		switch {
		case v.t.Kind == schema.KindNull || v.isNull(row):
			to.AppendNull()
		case width == 0:
			column.AppendText(to, v.textBytes(row))
		case v.t.Kind == schema.KindNumber && v.t.Precision <= digitsIn16:
			to.AppendInt(int64(*cell[int16](v.data, row)))
		case width == column.WideBytes:
			digits := cell[hugeInt](v.data, row)
			to.AppendWide(digits.high, digits.low)
		default: // DuckDB is built for little-endian machines only
			to.Present = append(to.Present, 1)
			to.Plain = append(to.Plain, unsafe.Slice((*byte)(unsafe.Add(v.data, row*width)), width)...)
		}
	}
}
