package duck

import (
	"context"
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// EachBatch is Each for bulk rows, in no order. While take has one batch, which it may change but not keep, the engine
// fills the next. take must not use the session.
func (s *Session) EachBatch(ctx context.Context, n plan.Node, take func(column.Batch) error) error {
	if emptyNodes(n)[n] {
		return nil
	}
	query, err := printQuery(n, positionalOutput)
	if err != nil {
		return err
	}
	types := typesOf(n.Columns())
	relay := column.NewRelay(types, take)
	var takeErr error
	err = s.run(ctx, query, &chunkSink{types, func(chunk bindings.DataChunk) bool {
		rows := int(bindings.DataChunkGetSize(chunk))
		for i, t := range types {
			from := openVector(bindings.DataChunkGetVector(chunk, bindings.IdxT(i)), t)
			from.copyTo(&relay.Batch[i], rows)
		}
		takeErr = relay.PassIfFull()
		return takeErr == nil
	}})
	if err != nil {
		return s.explain(ctx, n, relay.Finish(err))
	}
	return relay.Finish(takeErr)
}

func (v *vector) copyTo(to *column.Vector, rows int) {
	width := column.Width(v.t)
	for row := range rows {
		switch {
		case v.isNull(row):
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
