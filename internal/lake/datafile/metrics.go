package datafile

import (
	"encoding/binary"
	"math/big"
	"unicode"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"
)

// Metrics is what an Iceberg manifest says of a file's columns, by field id. Bounds are in Iceberg's encoding.
type Metrics struct {
	Values, Nulls map[int]int64
	Lower, Upper  map[int][]byte
}

// boundLength is how many characters of a text a bound keeps, as other writers do.
const boundLength = 16

// Metrics joins the row groups' statistics. A column has bounds only if each group with a value has.
func (r *Reader) Metrics() Metrics {
	m := Metrics{map[int]int64{}, map[int]int64{}, map[int][]byte{}, map[int][]byte{}}
	for id, leaf := range r.leaves {
		element, all := &r.file.Metadata().Schema[leaf+1], bounds{}
		for _, group := range r.file.Metadata().RowGroups {
			chunk := &group.Columns[leaf].MetaData
			m.Values[id], m.Nulls[id] = m.Values[id]+chunk.NumValues, m.Nulls[id]+chunk.Statistics.NullCount
			for _, cell := range [][]byte{chunk.Statistics.MinValue, chunk.Statistics.MaxValue} {
				switch {
				case len(cell) == 0:
					all.unknown = all.unknown || chunk.Statistics.NullCount < chunk.NumValues
				case chunk.Type == format.ByteArray:
					all.includeText(cell)
				default:
					all.include(chunk.Type, cell)
				}
			}
		}
		switch least, greatest := all.values(); {
		case least == nil:
		case element.Precision.Valid:
			m.Lower[id], m.Upper[id] = shortestDigits(all.low), shortestDigits(all.high)
		case element.Type.V != format.ByteArray:
			m.Lower[id], m.Upper[id] = least, greatest
		default:
			if m.Lower[id] = []byte(string(firstRunes(least))); above(greatest) != nil {
				m.Upper[id] = above(greatest)
			}
		}
	}
	return m
}

// shortestDigits is a number in two's complement, in the fewest bytes.
func shortestDigits(number int64) []byte {
	size := big.NewInt(max(number, ^number)).BitLen()/8 + 1
	return binary.BigEndian.AppendUint64(nil, uint64(number))[8-size:]
}

func firstRunes(text []byte) []rune {
	runes := []rune(string(text))
	return runes[:min(len(runes), boundLength)]
}

// above is a short text that is no less than the given one, or nil if there is none.
func above(text []byte) []byte {
	if utf8.RuneCount(text) <= boundLength {
		return text
	}
	runes := firstRunes(text)
	for last := len(runes) - 1; last >= 0; last-- {
		if next := runes[last] + 1; next <= unicode.MaxRune && utf8.ValidRune(next) {
			return []byte(string(append(runes[:last], next)))
		}
	}
	return nil
}
