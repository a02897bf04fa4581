package iceberg

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	iceberggo "github.com/apache/iceberg-go"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// typeOf is text for what Tarn has no type for.
func typeOf(t iceberggo.Type) schema.Type {
	switch t := t.(type) {
	case iceberggo.BooleanType:
		return schema.Boolean
	case iceberggo.Int32Type, iceberggo.Int64Type:
		return schema.Integer
	case iceberggo.Float32Type, iceberggo.Float64Type:
		return schema.Float
	case iceberggo.DecimalType:
		return schema.NumberOf(t.Precision(), t.Scale())
	case iceberggo.DateType:
		return schema.Date
	case iceberggo.TimestampType, iceberggo.TimestampTzType, iceberggo.TimestampNsType, iceberggo.TimestampTzNsType:
		return schema.Datetime
	}
	return schema.Text
}

func isPlainList(t iceberggo.Type) bool {
	list, isList := t.(*iceberggo.ListType)
	if isList {
		_, isList = list.Element.(iceberggo.PrimitiveType)
	}
	return isList
}

// valueOf copies a cell out of its column.
func valueOf(column arrow.Array, row int) schema.Value {
	if column.IsNull(row) {
		return nil
	}
	switch column := column.(type) {
	case *array.Boolean:
		return column.Value(row)
	case *array.Int32:
		return int64(column.Value(row))
	case *array.Int64:
		return column.Value(row)
	case *array.Float32: // as it prints, so that 0.1 stays 0.1
		value, _ := strconv.ParseFloat(strconv.FormatFloat(float64(column.Value(row)), 'g', -1, 32), 64)
		return value
	case *array.Float64:
		return column.Value(row)
	case *array.Decimal128:
		return schema.Decimal{Unscaled: column.Value(row).BigInt(), Scale: int(column.DataType().(*arrow.Decimal128Type).Scale)}
	case *array.Date32:
		at := column.Value(row).ToTime()
		return inCalendar(at, schema.DayOf(at))
	case *array.Timestamp:
		at := column.Value(row).ToTime(column.DataType().(*arrow.TimestampType).Unit)
		return inCalendar(at, schema.InstantOf(at))
	case array.StringLike:
		if !utf8.ValidString(column.Value(row)) {
			return connector.Bad{Text: column.Value(row), Reason: "the text is not UTF-8"}
		}
		return strings.Clone(column.Value(row))
	case interface{ Value(int) []byte }:
		return base64.StdEncoding.EncodeToString(column.Value(row))
	case *array.Struct, array.ListLike:
		return string(appendJSON(nil, column, row))
	}
	return column.ValueStr(row)
}

func inCalendar(at time.Time, value schema.Value) schema.Value {
	const lastYear = 9999
	if at.Year() < 1 || at.Year() > lastYear {
		return connector.Bad{Text: at.Format(time.RFC3339Nano), Reason: "Tarn has no such year; make the field text under fields: to keep it"}
	}
	return value
}

// appendJSON writes a struct or a map as an object, and a list as an array.
func appendJSON(out []byte, column arrow.Array, row int) []byte {
	if column.IsNull(row) {
		return append(out, "null"...)
	}
	each := func(brackets string, from, upTo int64, item func(int)) []byte {
		out = append(out, brackets[0])
		for i := from; i < upTo; i++ {
			if i > from {
				out = append(out, ',')
			}
			item(int(i))
		}
		return append(out, brackets[1])
	}
	switch column := column.(type) {
	case *array.Struct:
		return each("{}", 0, int64(column.NumField()), func(i int) {
			out = appendJSON(append(render.AppendValue(out, column.DataType().(*arrow.StructType).Field(i).Name), ':'), column.Field(i), row)
		})
	case *array.Map:
		from, upTo := column.ValueOffsets(row)
		return each("{}", from, upTo, func(i int) {
			out = appendJSON(append(render.AppendValue(out, textOf(valueOf(column.Keys(), i))), ':'), column.Items(), i)
		})
	case array.ListLike:
		from, upTo := column.ValueOffsets(row)
		return each("[]", from, upTo, func(i int) { out = appendJSON(out, column.ListValues(), i) })
	}
	value := valueOf(column, row)
	if _, isText := value.(string); !isText && json.Valid([]byte(textOf(value))) {
		return append(out, textOf(value)...)
	}
	return render.AppendValue(out, textOf(value))
}

func textOf(value schema.Value) string {
	if bad, isBad := value.(connector.Bad); isBad {
		return bad.Text
	}
	return schema.Format(value)
}

// appendValue gives other bytes for every other value of a type.
func appendValue(out []byte, value schema.Value) []byte {
	var number uint64
	switch value := value.(type) {
	case nil:
		return append(out, 0)
	case string:
		return append(binary.AppendUvarint(append(out, 1), uint64(len(value))), value...)
	case int64:
		number = uint64(value)
	case float64:
		number = math.Float64bits(value)
	case schema.Instant:
		number = uint64(value)
	case schema.Decimal:
		return append(value.Unscaled.Append(append(out, 2), 16), 0)
	default:
		return appendValue(append(out, 3), fmt.Sprint(value))
	}
	return binary.LittleEndian.AppendUint64(append(out, 4), number)
}
