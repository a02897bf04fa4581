package change

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"strings"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/schema"
)

// Cell is one value, encoded as in a column.Vector. A text starts with its length, so only null is empty.
type Cell string

// The cells that need no type.
const (
	Null  Cell = ""
	False Cell = "\x00"
	True  Cell = "\x01"
)

const lengthBytes = 4

// Bool is the cell of a boolean.
func Bool(holds bool) Cell {
	if holds {
		return True
	}
	return False
}

// Integers encodes numbers of type integer.
func Integers(numbers []int64) []Cell {
	v := column.Vector{Type: schema.Integer, Present: make([]byte, 0, len(numbers)), Plain: make([]byte, 0, 8*len(numbers))}
	for _, number := range numbers {
		v.AppendInt(number)
	}
	return cellsOf(&v)
}

// Encode gives the cell of a value, which must be of that type.
func Encode(value schema.Value, t schema.Type) (Cell, error) {
	v := column.Vector{Type: t}
	err := v.Append(value)
	return Cell(v.Plain), err
}

// Int reads a cell of 4 or 8 bytes: an integer, a day, an instant, a float's bits or a narrow number's digits.
func (c Cell) Int() int64 {
	if len(c) == 4 {
		return int64(int32(binary.LittleEndian.Uint32([]byte(c))))
	}
	return int64(binary.LittleEndian.Uint64([]byte(c)))
}

// Wide reads the digits of a number of more than 18, in two's complement.
func (c Cell) Wide() (high, low uint64) {
	return binary.BigEndian.Uint64([]byte(c[:8])), binary.BigEndian.Uint64([]byte(c[8:]))
}

// Text reads a text.
func (c Cell) Text() string { return string(c[lengthBytes:]) }

func (c Cell) float() float64 { return math.Float64frombits(uint64(c.Int())) }

// Value decodes a cell of that type.
func (c Cell) Value(t schema.Type) schema.Value {
	if c == Null {
		return nil
	}
	switch t.Kind {
	case schema.KindInteger:
		return c.Int()
	case schema.KindFloat:
		return c.float()
	case schema.KindBoolean:
		return c == True
	case schema.KindDate:
		return schema.Day(c.Int())
	case schema.KindDatetime:
		return schema.Instant(c.Int())
	case schema.KindNumber:
		return schema.Decimal{Unscaled: c.digits(), Scale: t.Scale}
	}
	return c.Text()
}

func (c Cell) digits() *big.Int {
	if len(c) != column.WideBytes {
		return big.NewInt(c.Int())
	}
	high, low := c.Wide()
	digits := big.NewInt(int64(high))
	return digits.Add(digits.Lsh(digits, 64), new(big.Int).SetUint64(low))
}

// Order gives the order of a type's cells that are not null. As in the engines, NaN equals itself and is the
// greatest float, and -0 equals 0.
func Order(t schema.Type) func(a, b Cell) int {
	switch width := column.Width(t); {
	case width == 0:
		return func(a, b Cell) int { return strings.Compare(a.Text(), b.Text()) }
	case width == 1:
		return cmp.Compare[Cell]
	case width == column.WideBytes:
		return func(a, b Cell) int { return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), cmp.Compare(a, b)) }
	case t.Kind == schema.KindFloat:
		return func(a, b Cell) int { return cmp.Compare(-b.float(), -a.float()) } // cmp puts NaN first
	}
	return func(a, b Cell) int { return cmp.Compare(a.Int(), b.Int()) }
}

var zero, notANumber = Integers([]int64{0})[0], Integers([]int64{int64(math.Float64bits(math.NaN()))})[0]

// Canonical gives cells that are the same bytes exactly where the values are equal.
func Canonical(cells []Cell, t schema.Type) []Cell {
	if t.Kind != schema.KindFloat {
		return cells
	}
	same := make([]Cell, len(cells))
	for i, cell := range cells {
		switch {
		case cell == Null:
		case cell.float() == 0:
			same[i] = zero
		case math.IsNaN(cell.float()):
			same[i] = notANumber
		default:
			same[i] = cell
		}
	}
	return same
}

// OfText is the cell of a text, which must be UTF-8.
func OfText(text string) Cell {
	return Cell(binary.LittleEndian.AppendUint32(nil, uint32(len(text)))) + Cell(text)
}
