package datafile

import (
	"bytes"
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"
)

// bounds are a chunk's least and greatest cells. Readers skip rows by them, so there are none where NaN or a sign byte
// could make them wrong.
type bounds struct {
	least, greatest []byte
	low, high       int64 // the same, as numbers
	seen, unknown   bool
}

// include takes a cell as a vector holds it.
func (b *bounds) include(physical format.Type, cell []byte) {
	var number int64
	switch physical {
	case format.Int64:
		number = int64(binary.LittleEndian.Uint64(cell))
	case format.Int32:
		number = int64(int32(binary.LittleEndian.Uint32(cell)))
	case format.Boolean:
		number = int64(cell[0])
	case format.ByteArray:
		b.includeText(cell[4:])
		return
	default:
		return
	}
	if !b.seen || number < b.low {
		b.low, b.least = number, append(b.least[:0], cell...)
	}
	if !b.seen || number > b.high {
		b.high, b.greatest = number, append(b.greatest[:0], cell...)
	}
	b.seen = true
}

func (b *bounds) includeText(text []byte) {
	if b.unknown = b.unknown || len(text) == 0 || len(text) > longText; b.unknown {
		return
	}
	if !b.seen || bytes.Compare(text, b.least) < 0 {
		b.least = append(b.least[:0], text...)
	}
	if !b.seen || bytes.Compare(text, b.greatest) > 0 {
		b.greatest = append(b.greatest[:0], text...)
	}
	b.seen = true
}

func (b *bounds) values() (least, greatest []byte) {
	if b.unknown {
		return nil, nil
	}
	return b.least, b.greatest
}
