package source

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarndata/tarn/internal/schema"
)

// parquetField is a node of a Parquet schema. Groups, lists and maps are put together again as JSON.
type parquetField struct {
	name                   string
	children               []*parquetField
	firstLeaf, endLeaf     int
	definition, repetition int
	repeated               bool
	isMap                  bool // its one child is the repeated entry
	isEntry                bool // a key and a value
	unwraps                bool // it only wraps its one child, as the levels of a list do
	leafType               schema.Type
	print                  printer
}

type printer func(text []byte, value parquet.Value) ([]byte, Kind)

func logicalType(column *parquet.Column) format.LogicalTypeValue {
	if logical := column.Type().LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

func newParquetField(column *parquet.Column, leaves []format.SchemaElement) (*parquetField, error) {
	if column.Depth() > MaxNesting {
		return nil, errTooDeep
	}
	f := &parquetField{name: column.Name(), definition: column.MaxDefinitionLevel(), repetition: column.MaxRepetitionLevel(), repeated: column.Repeated()}
	if column.Leaf() {
		f.firstLeaf, f.endLeaf = column.Index(), column.Index()+1
		f.leafType, f.print = leafPrinter(column, leaves[column.Index()].LogicalType.Value)
		return f, nil
	}
	for _, child := range column.Columns() {
		field, err := newParquetField(child, leaves)
		if err != nil {
			return nil, err
		}
		f.children = append(f.children, field)
	}
	if len(f.children) == 0 {
		return nil, fmt.Errorf("the Parquet group %q has no fields", f.name)
	}
	inner := f.children[0]
	f.firstLeaf, f.endLeaf = inner.firstLeaf, f.children[len(f.children)-1].endLeaf
	if len(f.children) == 1 && inner.repeated {
		switch logicalType(column).(type) {
		case *format.ListType:
			f.unwraps = true
			inner.unwraps = inner.unwraps || len(inner.children) == 1 && inner.name != "array" && inner.name != f.name+"_tuple"
		case *format.MapType:
			f.isMap = len(inner.children) == 2
			inner.isEntry = f.isMap
		}
	}
	return f, nil
}

// declared is the type that holds the field's values, or the null type for a group or for JSON.
func (f *parquetField) declared() schema.Type {
	if f.repeated || f.isMap || f.unwraps {
		return schema.Text
	}
	return f.leafType
}

func (f *parquetField) appendCell(text []byte, leaves [][]parquet.Value) ([]byte, Kind) {
	switch first := leaves[f.firstLeaf][0]; {
	case f.repeated:
	case first.DefinitionLevel() < f.definition:
		return text, Null
	case f.print != nil:
		return f.print(text, first)
	}
	return f.appendJSON(text, leaves), Nested
}

// appendJSON consumes the values of one occurrence of the field.
func (f *parquetField) appendJSON(text []byte, leaves [][]parquet.Value) []byte {
	present := leaves[f.firstLeaf][0].DefinitionLevel() >= f.definition
	if !present {
		for leaf := f.firstLeaf; leaf < f.endLeaf; leaf++ {
			leaves[leaf] = leaves[leaf][1:]
		}
	}
	switch {
	case !f.repeated && present:
		return f.appendElement(text, leaves)
	case !f.repeated:
		return append(text, "null"...)
	}
	brackets := "[]"
	if f.isEntry {
		brackets = "{}"
	}
	for text = append(text, brackets[0]); present; {
		text = f.appendElement(text, leaves)
		rest := leaves[f.firstLeaf]
		if present = len(rest) > 0 && rest[0].RepetitionLevel() == f.repetition; present {
			text = append(text, ',')
		}
	}
	return append(text, brackets[1])
}

func (f *parquetField) appendElement(text []byte, leaves [][]parquet.Value) []byte {
	switch {
	case f.print != nil:
		value, kind := f.print(nil, leaves[f.firstLeaf][0])
		leaves[f.firstLeaf] = leaves[f.firstLeaf][1:]
		return appendJSON(text, Cell{kind, string(value)})
	case f.unwraps || f.isMap:
		return f.children[0].appendJSON(text, leaves)
	case f.isEntry:
		key := cellOf(string(f.children[0].appendJSON(nil, leaves)))
		return f.children[1].appendJSON(append(appendJSON(text, Cell{Text, key.Text}), ':'), leaves)
	}
	separator := byte('{')
	for _, child := range f.children {
		text = child.appendJSON(append(appendJSON(append(text, separator), Cell{Text, child.name}), ':'), leaves)
		separator = ','
	}
	return append(text, '}')
}

// leafPrinter also takes the logical type as written, since the library drops those that it does not know.
func leafPrinter(column *parquet.Column, written format.LogicalTypeValue) (schema.Type, printer) {
	switch logical := cmp.Or(written, logicalType(column)).(type) {
	case *format.DecimalType:
		declared := schema.NumberOf(int(logical.Precision), int(logical.Scale))
		if declared.Precision > schema.MaxPrecision || declared.Scale < 0 || declared.Scale > declared.Precision {
			declared = schema.Text
		}
		return declared, func(text []byte, v parquet.Value) ([]byte, Kind) {
			return append(text, schema.Decimal{Unscaled: unscaledOf(v), Scale: min(int(logical.Scale), 1000)}.String()...), Number
		}
	case *format.DateType:
		return schema.Date, func(text []byte, v parquet.Value) ([]byte, Kind) {
			return schema.Day(v.Int32()).Time().AppendFormat(text, time.DateOnly), Time
		}
	case *format.TimestampType:
		return schema.Datetime, func(text []byte, v parquet.Value) ([]byte, Kind) {
			if text = momentOf(v.Int64(), logical.Unit).AppendFormat(text, time.RFC3339Nano); !logical.IsAdjustedToUTC {
				text = text[:len(text)-len("Z")]
			}
			return text, Time
		}
	case *format.TimeType:
		return schema.Text, func(text []byte, v parquet.Value) ([]byte, Kind) {
			return momentOf(v.Int64(), logical.Unit).AppendFormat(text, "15:04:05.999999999"), Text
		}
	case *format.UUIDType:
		return schema.Text, func(text []byte, v parquet.Value) ([]byte, Kind) {
			b := v.ByteArray()
			return fmt.Appendf(text, "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]), Text
		}
	case *format.Float16Type:
		return schema.Float, func(text []byte, v parquet.Value) ([]byte, Kind) {
			return appendFloat(text, halfFloat(binary.LittleEndian.Uint16(v.ByteArray())), 32), Number
		}
	case *format.JsonType:
		return schema.Null, func(text []byte, v parquet.Value) ([]byte, Kind) {
			if !json.Valid(v.ByteArray()) {
				return append(text, v.ByteArray()...), Text
			}
			cell := cellOf(strings.Trim(string(v.ByteArray()), jsonSpace))
			return append(text, cell.Text...), cell.Kind
		}
	case *format.IntType:
		if !logical.IsSigned && logical.BitWidth == 64 {
			return schema.NumberOf(20, 0), func(text []byte, v parquet.Value) ([]byte, Kind) {
				return strconv.AppendUint(text, v.Uint64(), 10), Number
			}
		} else if !logical.IsSigned {
			return schema.Integer, func(text []byte, v parquet.Value) ([]byte, Kind) {
				return strconv.AppendUint(text, uint64(v.Uint32()), 10), Number
			}
		}
	}
	return physicalTypes[column.Type().Kind()], printPhysical
}

var physicalTypes = map[parquet.Kind]schema.Type{
	parquet.Boolean: schema.Boolean, parquet.Int32: schema.Integer, parquet.Int64: schema.Integer, parquet.Int96: schema.Datetime,
	parquet.Float: schema.Float, parquet.Double: schema.Float, parquet.ByteArray: schema.Text, parquet.FixedLenByteArray: schema.Text,
}

func printPhysical(text []byte, v parquet.Value) ([]byte, Kind) {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(text, v.Boolean()), Boolean
	case parquet.Int32:
		return strconv.AppendInt(text, int64(v.Int32()), 10), Number
	case parquet.Int64:
		return strconv.AppendInt(text, v.Int64(), 10), Number
	case parquet.Float:
		return appendFloat(text, float64(v.Float()), 32), Number
	case parquet.Double:
		return appendFloat(text, v.Double(), 64), Number
	case parquet.Int96:
		const julianEpoch = 2440588
		parts := v.Int96()
		moment := time.Unix((int64(parts[2])-julianEpoch)*24*60*60, int64(parts[1])<<32|int64(parts[0]))
		return moment.UTC().AppendFormat(text, time.RFC3339Nano), Time
	}
	if !utf8.Valid(v.ByteArray()) {
		return base64.StdEncoding.AppendEncode(text, v.ByteArray()), Text
	}
	return append(text, v.ByteArray()...), Text
}

func appendFloat(text []byte, value float64, bits int) []byte {
	if size := math.Abs(value); size != 0 && (size < 1e-20 || size > 1e38) {
		return strconv.AppendFloat(text, value, 'g', -1, bits)
	}
	return strconv.AppendFloat(text, value, 'f', -1, bits)
}

func unscaledOf(v parquet.Value) *big.Int {
	switch v.Kind() {
	case parquet.Int32:
		return big.NewInt(int64(v.Int32()))
	case parquet.Int64:
		return big.NewInt(v.Int64())
	}
	bytes := v.ByteArray()
	unscaled := new(big.Int).SetBytes(bytes)
	if len(bytes) > 0 && bytes[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bytes))))
	}
	return unscaled
}

func momentOf(count int64, unit format.TimeUnit) time.Time {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return time.UnixMilli(count).UTC()
	case *format.MicroSeconds:
		return time.UnixMicro(count).UTC()
	}
	return time.Unix(0, count).UTC()
}

func halfFloat(bits uint16) float64 {
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	value := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		value = math.Ldexp(fraction, -24)
	case exponent == 0x1f && fraction != 0:
		return math.NaN()
	case exponent == 0x1f:
		value = math.Inf(1)
	}
	if bits>>15 == 1 {
		return -value
	}
	return value
}
