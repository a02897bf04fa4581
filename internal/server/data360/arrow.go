package data360

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/tidwall/gjson"

	"github.com/tarndata/tarn/internal/schema"
)

func arrowType(t schema.Type, times arrow.DataType) arrow.DataType {
	switch t.Kind {
	case schema.KindInteger:
		return arrow.PrimitiveTypes.Int64
	case schema.KindNumber:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case schema.KindFloat:
		return arrow.PrimitiveTypes.Float64
	case schema.KindBoolean:
		return arrow.FixedWidthTypes.Boolean
	case schema.KindDate:
		return arrow.FixedWidthTypes.Date32
	case schema.KindDatetime:
		return times
	}
	return arrow.BinaryTypes.String
}

// arrowWriter writes pages of arrays in Arrow's stream format. Close must follow.
type arrowWriter struct {
	*ipc.Writer
	fields []schema.Field
	shape  *arrow.Schema
}

func newArrowWriter(to io.Writer, fields []schema.Field, times arrow.DataType) arrowWriter {
	columns := make([]arrow.Field, len(fields))
	for i, field := range fields {
		columns[i] = arrow.Field{Name: field.Name, Type: arrowType(field.Type, times), Nullable: true}
	}
	shape := arrow.NewSchema(columns, nil)
	return arrowWriter{ipc.NewWriter(to, ipc.WithSchema(shape)), fields, shape}
}

func (w arrowWriter) writePage(rows []json.RawMessage) error {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, w.shape)
	defer builder.Release()
	for _, row := range rows {
		for i, cell := range gjson.ParseBytes(row).Array() {
			if err := appendCell(builder.Field(i), w.fields[i].Type, cell); err != nil {
				return err
			}
		}
	}
	batch := builder.NewRecordBatch()
	defer batch.Release()
	return w.Write(batch)
}

// arrowStream gives a page of tenantArrays as a whole stream.
func arrowStream(fields []schema.Field, rows []json.RawMessage) ([]byte, error) {
	var out bytes.Buffer
	writer := newArrowWriter(&out, fields, arrow.FixedWidthTypes.Timestamp_ms)
	err := errors.Join(writer.writePage(rows), writer.Close())
	return out.Bytes(), err
}

func appendCell(to array.Builder, t schema.Type, cell gjson.Result) error {
	text := cell.Raw
	if cell.Type == gjson.String {
		text = cell.Str
	}
	if cell.Type == gjson.Null {
		to.AppendNull()
		return nil
	}
	switch to := to.(type) {
	case *array.StringBuilder:
		to.Append(text)
	case *array.Decimal128Builder:
		number, _ := schema.ParseDecimal(text)
		number, _ = number.Rescale(t.Scale)
		to.Append(decimal128.FromBigInt(number.Unscaled))
	default:
		return to.AppendValueFromString(strings.Replace(text, " UTC", "Z", 1))
	}
	return nil
}
