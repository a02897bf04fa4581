package data360

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/tidwall/gjson"

	"github.com/tarndata/tarn/internal/schema"
)

func arrowType(t schema.Type) arrow.DataType {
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
		return arrow.FixedWidthTypes.Timestamp_ms
	}
	return arrow.BinaryTypes.String
}

// arrowStream gives a page of tenantArrays in Arrow's stream format.
func arrowStream(fields []schema.Field, rows []json.RawMessage) ([]byte, error) {
	columns := make([]arrow.Field, len(fields))
	for i, field := range fields {
		columns[i] = arrow.Field{Name: field.Name, Type: arrowType(field.Type), Nullable: true}
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(columns, nil))
	defer builder.Release()
	for _, row := range rows {
		for i, cell := range gjson.ParseBytes(row).Array() {
			if err := appendCell(builder.Field(i), fields[i].Type, cell); err != nil {
				return nil, err
			}
		}
	}
	batch := builder.NewRecordBatch()
	defer batch.Release()
	var out bytes.Buffer
	writer := ipc.NewWriter(&out, ipc.WithSchema(batch.Schema()))
	err := errors.Join(writer.Write(batch), writer.Close())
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
