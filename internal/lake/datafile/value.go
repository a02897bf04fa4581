// Package datafile writes the lake's Parquet files and reads them by column or by row position.
//
// Data files have small pages and an offset index, so that one row costs one small page per column.
// They use only the encodings that every Iceberg reader knows: plain and dictionary, in version 1 pages.
package datafile

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"

	"github.com/parquet-go/parquet-go"
	"github.com/zeebo/xxh3"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/schema"
)

// Column is one field of a file, found by its id.
type Column struct {
	ID       int
	Name     string
	Type     schema.Type
	Required bool
}

// TypesOf lists the columns' types.
func TypesOf(columns []Column) []schema.Type {
	types := make([]schema.Type, len(columns))
	for i, field := range columns {
		types[i] = field.Type
	}
	return types
}

// Value is one cell as Parquet holds it.
type Value = parquet.Value

const wideDecimalBytes = column.WideBytes

var wideDecimalRange = new(big.Int).Lsh(big.NewInt(1), 8*wideDecimalBytes)

// storedBytes is the fewest that hold a wide decimal's digits, as Iceberg asks. In memory it has wideDecimalBytes.
func storedBytes(precision int) int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(precision)), nil).BitLen()/8 + 1
}

// extended gives a wide decimal, as it is stored, all its bytes.
func extended(v Value) Value {
	stored := v.ByteArray()
	if len(stored) == wideDecimalBytes {
		return v
	}
	sign := byte(int8(stored[0]) >> 7)
	return parquet.FixedLenByteArrayValue(append(bytes.Repeat([]byte{sign}, wideDecimalBytes)[:wideDecimalBytes-len(stored)], stored...))
}

// nodeOf gives the physical types that Iceberg asks for.
func nodeOf(t schema.Type) parquet.Node {
	switch t.Kind {
	case schema.KindInteger:
		return parquet.Leaf(parquet.Int64Type)
	case schema.KindFloat:
		return parquet.Leaf(parquet.DoubleType)
	case schema.KindBoolean:
		return parquet.Leaf(parquet.BooleanType)
	case schema.KindDate:
		return parquet.Date()
	case schema.KindDatetime:
		return parquet.Timestamp(parquet.Microsecond)
	case schema.KindNumber:
		physical := parquet.FixedLenByteArrayType(storedBytes(t.Precision))
		if t.Precision <= 9 {
			physical = parquet.Int32Type
		} else if t.Precision <= 18 {
			physical = parquet.Int64Type
		}
		return parquet.Decimal(t.Scale, t.Precision, physical)
	}
	return parquet.String()
}

// Decode copies a cell out of its page.
func Decode(v Value, t schema.Type) schema.Value {
	if v.IsNull() {
		return nil
	}
	switch t.Kind {
	case schema.KindInteger:
		return v.Int64()
	case schema.KindFloat:
		return v.Double()
	case schema.KindBoolean:
		return v.Boolean()
	case schema.KindDate:
		return schema.Day(v.Int32())
	case schema.KindDatetime:
		return schema.Instant(v.Int64())
	case schema.KindNumber:
		if v.Kind() != parquet.FixedLenByteArray {
			return schema.Decimal{Unscaled: big.NewInt(int64(Digest(v))), Scale: t.Scale}
		}
		unscaled := new(big.Int).SetBytes(v.ByteArray())
		if v.ByteArray()[0] >= 0x80 {
			unscaled.Sub(unscaled, wideDecimalRange)
		}
		return schema.Decimal{Unscaled: unscaled, Scale: t.Scale}
	}
	return string(v.ByteArray())
}

// Encode gives the cell that holds a value in a column of that type, or false if none can.
func Encode(value schema.Value, t schema.Type) (Value, bool) {
	switch v := value.(type) {
	case string:
		return parquet.ByteArrayValue([]byte(v)), t.Kind == schema.KindText
	case int64:
		return parquet.Int64Value(v), t.Kind == schema.KindInteger
	case float64:
		return parquet.DoubleValue(v), t.Kind == schema.KindFloat
	case bool:
		return parquet.BooleanValue(v), t.Kind == schema.KindBoolean
	case schema.Day:
		return parquet.Int32Value(int32(v)), t.Kind == schema.KindDate
	case schema.Instant:
		return parquet.Int64Value(int64(v)), t.Kind == schema.KindDatetime
	case schema.Decimal:
		return encodeDecimal(v, t)
	}
	return Value{}, value == nil
}

func encodeDecimal(number schema.Decimal, t schema.Type) (Value, bool) {
	number, exact := number.Rescale(t.Scale)
	switch {
	case t.Kind != schema.KindNumber || !exact || !number.Fits(t.Precision):
		return Value{}, false
	case t.Precision <= 9:
		return parquet.Int32Value(int32(number.Unscaled.Int64())), true
	case t.Precision <= 18:
		return parquet.Int64Value(number.Unscaled.Int64()), true
	}
	unsigned := new(big.Int).Mod(number.Unscaled, wideDecimalRange)
	return parquet.FixedLenByteArrayValue(unsigned.FillBytes(make([]byte, wideDecimalBytes))), true
}

// Widen brings cells that were written before their field gained digits, or in fewer bytes, to the form that its type has now.
func Widen(cells []Value, t schema.Type) {
	if t.Kind != schema.KindNumber || t.Precision <= 9 {
		return
	}
	wanted := parquet.FixedLenByteArray
	if t.Precision <= 18 {
		wanted = parquet.Int64
	}
	for i := range cells {
		if cell := &cells[i]; !cell.IsNull() && cell.Kind() != wanted {
			*cell, _ = Encode(Decode(*cell, t), t)
		} else if !cell.IsNull() && wanted == parquet.FixedLenByteArray {
			*cell = extended(*cell)
		}
	}
}

// NullDigest is the digest of a null. No day or instant has it.
const NullDigest = 1 << 63

// Digest is equal for equal cells, in every release. For integers, days and instants it is the number itself.
func Digest(v Value) uint64 {
	if v.IsNull() {
		return NullDigest
	}
	switch v.Kind() {
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return hashBytes(v.ByteArray())
	case parquet.Int32:
		return uint64(v.Int32())
	case parquet.Boolean:
		if v.Boolean() {
			return 1
		}
		return 0
	case parquet.Double:
		if f := v.Double(); math.IsNaN(f) {
			return math.MaxUint64
		} else if f == 0 {
			return 0
		}
	}
	return v.Uint64()
}

func hashBytes(content []byte) uint64 { return xxh3.Hash(content) }

// AppendDigests appends the Digest of each of a vector's cells.
func AppendDigests(digests []uint64, v *column.Vector) []uint64 {
	width := column.Width(v.Type)
	v.Each(func(cell []byte) {
		var digest uint64
		switch {
		case cell == nil:
			digest = NullDigest
		case width == 0 || width == wideDecimalBytes:
			digest = hashBytes(cell)
		case width == 1:
			digest = uint64(cell[0])
		case width == 4:
			digest = uint64(int32(binary.LittleEndian.Uint32(cell)))
		case v.Type.Kind == schema.KindFloat:
			digest = Digest(parquet.DoubleValue(math.Float64frombits(binary.LittleEndian.Uint64(cell))))
		default:
			digest = binary.LittleEndian.Uint64(cell)
		}
		digests = append(digests, digest)
	})
	return digests
}

// appendCell adds a cell to a vector of its field's type.
func appendCell(to *column.Vector, v Value) {
	switch {
	case v.IsNull():
		to.AppendNull()
	case v.Kind() == parquet.ByteArray:
		column.AppendText(to, v.ByteArray())
	case v.Kind() == parquet.FixedLenByteArray:
		to.AppendWide(binary.BigEndian.Uint64(v.ByteArray()), binary.BigEndian.Uint64(v.ByteArray()[8:]))
	case v.Kind() == parquet.Double:
		to.AppendInt(int64(v.Uint64()))
	default:
		to.AppendInt(int64(Digest(v)))
	}
}
