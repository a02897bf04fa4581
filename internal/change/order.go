package change

import (
	"encoding/binary"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/schema"
)

// Direction is how one column sorts.
type Direction struct {
	Descending bool `json:"descending,omitempty"`
	NullsFirst bool `json:"nulls_first,omitempty"`
}

// A key has one of these marks for each column, and after hasValue the value's bytes.
const (
	nullFirst byte = iota
	hasValue
	nullLast
)

// Past is above every key that starts with a prefix of whole columns, and below all later ones.
func Past(prefix string) string { return prefix + "\xff" }

// Values bounds the keys that have a prefix of whole columns, and no null in the next: from start, and below end.
func Values(prefix string) (start, end string) {
	return prefix + string(hasValue), prefix + string(nullLast)
}

// SortKeys encodes each row's first columns, one for each direction, so that the keys sort as the rows do, and are
// equal exactly where the values are. A key of fewer columns is a prefix. Indexes store keys, so the encoding is fixed.
func (s *Set) SortKeys(directions []Direction) []string {
	columns := make([][]Cell, len(directions))
	for i := range columns {
		columns[i] = Canonical(s.Columns[i], s.Types[i])
	}
	var all []byte
	ends := make([]int, s.Rows)
	for row := range ends {
		for i, direction := range directions {
			all = appendSortKey(all, columns[i][row], s.Types[i], direction)
		}
		ends[row] = len(all)
	}
	keys, text, start := make([]string, s.Rows), string(all), 0
	for row, end := range ends {
		keys[row], start = text[start:end], end
	}
	return keys
}

func appendSortKey(key []byte, cell Cell, t schema.Type, direction Direction) []byte {
	const sign = 1 << 63
	switch {
	case cell == Null && direction.NullsFirst:
		return append(key, nullFirst)
	case cell == Null:
		return append(key, nullLast)
	}
	key = append(key, hasValue)
	start := len(key)
	switch width := column.Width(t); {
	case width == 0: // UTF-8 has no byte 0xff, so adding one leaves zero free to end the text
		key = append(key, cell.Text()...)
		for i := start; i < len(key); i++ {
			key[i]++
		}
		key = append(key, 0)
	case width == 1:
		key = append(key, cell...)
	case width == column.WideBytes:
		key = append(key, cell...)
		key[start] ^= 0x80
	case t.Kind == schema.KindFloat && cell.Int() < 0:
		key = binary.BigEndian.AppendUint64(key, ^uint64(cell.Int()))
	default:
		key = binary.BigEndian.AppendUint64(key, uint64(cell.Int())^sign)
	}
	for i := start; direction.Descending && i < len(key); i++ {
		key[i] = ^key[i]
	}
	return key
}
