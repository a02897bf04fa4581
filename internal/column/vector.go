// Package column holds rows by column, in the form that data files store, so that bulk rows pass from a file or the
// engine to the lake without becoming Go values.
package column

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strings"
	"unicode/utf8"

	"github.com/tarndata/tarn/internal/schema"
)

// WideBytes is the width of a number of more than 18 digits.
const WideBytes = 16

// Vector is one column of some rows.
type Vector struct {
	Type schema.Type
	// Present has a byte per row: 0 for null, else 1.
	Present []byte
	// Plain has the cells that are not null in Parquet's plain encoding, except that a boolean takes a whole byte.
	Plain []byte
}

// Width is the size of each cell of a type, or 0 for text, whose cells follow their lengths.
func Width(t schema.Type) int {
	switch {
	case t.Kind == schema.KindText || t.Kind == schema.KindNull:
		return 0
	case t.Kind == schema.KindBoolean:
		return 1
	case t.Kind == schema.KindDate || t.Kind == schema.KindNumber && t.Precision <= 9:
		return 4
	case t.Kind == schema.KindNumber && t.Precision > 18:
		return WideBytes
	}
	return 8
}

// CellSize is how many bytes the first cell of Plain takes, with any length.
func CellSize(plain []byte, width int) int {
	if width > 0 {
		return width
	}
	return 4 + int(binary.LittleEndian.Uint32(plain))
}

// Rows counts the cells.
func (v *Vector) Rows() int { return len(v.Present) }

// AppendNull adds a null.
func (v *Vector) AppendNull() { v.Present = append(v.Present, 0) }

// AppendText adds a text, which must be UTF-8.
func AppendText[T string | []byte](v *Vector, text T) {
	v.Present = append(v.Present, 1)
	v.Plain = append(binary.LittleEndian.AppendUint32(v.Plain, uint32(len(text))), text...)
}

// AppendInt adds a boolean, an integer, a day, an instant, a float's bits or a number's digits.
func (v *Vector) AppendInt(number int64) {
	switch Width(v.Type) {
	case 8:
		v.Plain = binary.LittleEndian.AppendUint64(v.Plain, uint64(number))
	case 4:
		v.Plain = binary.LittleEndian.AppendUint32(v.Plain, uint32(number))
	case 1:
		v.Plain = append(v.Plain, byte(number))
	default:
		v.AppendWide(uint64(number>>63), uint64(number))
		return
	}
	v.Present = append(v.Present, 1)
}

// AppendWide adds a wide number's digits, in two's complement.
func (v *Vector) AppendWide(high, low uint64) {
	v.Present = append(v.Present, 1)
	v.Plain = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(v.Plain, high), low)
}

// Append adds a value of the vector's type, or fails and adds nothing. Bytes that are not UTF-8 are replaced, as the
// engine replaces them.
func (v *Vector) Append(value schema.Value) error {
	if value != nil && kindOf(value) != v.Type.Kind {
		return fmt.Errorf("internal error: a %T is not a %s", value, v.Type)
	}
	switch value := value.(type) {
	case nil:
		v.AppendNull()
	case string:
		if !utf8.ValidString(value) {
			value = strings.ToValidUTF8(value, "\uFFFD")
		}
		AppendText(v, value)
	case int64:
		v.AppendInt(value)
	case schema.Instant:
		v.AppendInt(int64(value))
	case schema.Day:
		v.AppendInt(int64(value))
	case float64:
		v.AppendInt(int64(math.Float64bits(value)))
	case bool:
		if v.AppendInt(0); value {
			v.Plain[len(v.Plain)-1] = 1
		}
	case schema.Decimal:
		if value.Scale != v.Type.Scale || !value.Fits(v.Type.Precision) {
			return fmt.Errorf("internal error: %s is not a %s", value, v.Type)
		}
		v.appendDigits(value.Unscaled)
	default:
		return fmt.Errorf("internal error: a %T is not a value", value)
	}
	return nil
}

func kindOf(value schema.Value) schema.Kind {
	switch value.(type) {
	case string:
		return schema.KindText
	case int64:
		return schema.KindInteger
	case schema.Instant:
		return schema.KindDatetime
	case schema.Day:
		return schema.KindDate
	case float64:
		return schema.KindFloat
	case bool:
		return schema.KindBoolean
	case schema.Decimal:
		return schema.KindNumber
	}
	return schema.KindNull
}

func (v *Vector) appendDigits(digits *big.Int) {
	if digits.IsInt64() {
		v.AppendInt(digits.Int64())
		return
	}
	var cell [WideBytes]byte
	new(big.Int).Mod(digits, new(big.Int).Lsh(big.NewInt(1), 8*WideBytes)).FillBytes(cell[:])
	v.Present, v.Plain = append(v.Present, 1), append(v.Plain, cell[:]...)
}

// Fill makes the vector that many copies of a value.
func (v *Vector) Fill(value schema.Value, rows int) error {
	one := Vector{Type: v.Type}
	err := one.Append(value)
	v.Present, v.Plain = bytes.Repeat(one.Present, rows), bytes.Repeat(one.Plain, rows)
	return err
}

// Each passes visit each row's cell, without any length; nil for a null.
func (v *Vector) Each(visit func(cell []byte)) {
	plain, width := v.Plain, Width(v.Type)
	for _, present := range v.Present {
		if present == 0 {
			visit(nil)
			continue
		}
		size := CellSize(plain, width)
		if width > 0 {
			visit(plain[:size])
		} else {
			visit(plain[4:size])
		}
		plain = plain[size:]
	}
}

// cut splits the vector after some rows. The parts share its memory.
func (v *Vector) cut(rows int) (head, tail Vector) {
	end, width := 0, Width(v.Type)
	for _, present := range v.Present[:rows] {
		if present != 0 {
			end += CellSize(v.Plain[end:], width)
		}
	}
	return Vector{v.Type, v.Present[:rows:rows], v.Plain[:end:end]}, Vector{v.Type, v.Present[rows:], v.Plain[end:]}
}

// keep drops the rows that are not marked.
func (v *Vector) keep(marked []bool) {
	present, plain := v.Present[:0], v.Plain[:0]
	at, width := 0, Width(v.Type)
	for row, isPresent := range v.Present {
		size := 0
		if isPresent != 0 {
			size = CellSize(v.Plain[at:], width)
		}
		if marked[row] {
			present, plain = append(present, isPresent), append(plain, v.Plain[at:at+size]...)
		}
		at += size
	}
	v.Present, v.Plain = present, plain
}
