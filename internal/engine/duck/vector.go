package duck

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"math/bits"
	"strings"
	"unicode/utf8"
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// vector is one column of a chunk, read and written in place in the layout that duckdb.h documents.
type vector struct {
	handle   bindings.Vector
	t        schema.Type
	data     unsafe.Pointer
	validity unsafe.Pointer // a bit per row; nil when none is null
	long     *longTexts     // where writing puts the texts that are not inline
}

// engineText is duckdb_string_t: a length, then up to 12 bytes inline, or else a prefix and a pointer.
type engineText struct {
	length uint32
	inline [inlineTextBytes]byte
}

const inlineTextBytes = 12

// hugeInt is duckdb_hugeint.
type hugeInt struct {
	low, high uint64
}

// The most digits that a decimal of each size in memory holds.
const digitsIn16, digitsIn32, digitsIn64 = 4, 9, 18

func cell[T any](data unsafe.Pointer, row int) *T {
	var value T
	return (*T)(unsafe.Add(data, uintptr(row)*unsafe.Sizeof(value)))
}

func openVector(handle bindings.Vector, t schema.Type) vector {
	return vector{handle: handle, t: t, data: bindings.VectorGetData(handle), validity: bindings.VectorGetValidity(handle)}
}

func openOutput(handle bindings.Vector, t schema.Type, long *longTexts) vector {
	v := openVector(handle, t)
	v.long = long
	return v
}

func (v *vector) isNull(row int) bool {
	return v.validity != nil && *cell[uint64](v.validity, row/64)&(1<<(row%64)) == 0
}

// visitChunk passes on each row from the first, in one reused slice, and reports whether visit wants more.
func visitChunk(chunk bindings.DataChunk, types []schema.Type, first int, visit func(schema.Row) bool) bool {
	rows := int(bindings.DataChunkGetSize(chunk))
	readers := make([]vectorReader, len(types))
	for i, t := range types {
		readers[i] = newVectorReader(bindings.DataChunkGetVector(chunk, bindings.IdxT(i)), t, rows)
	}
	values := make(schema.Row, len(types))
	for row := first; row < rows; row++ {
		for i := range readers {
			values[i] = readers[i].get(row)
		}
		if !visit(values) {
			return false
		}
	}
	return true
}

// vectorReader copies values out of the engine's memory, with one allocation for a chunk's texts or digits.
type vectorReader struct {
	vector
	texts   strings.Builder
	numbers []numberCell
}

type numberCell struct {
	value big.Int
	words [2]big.Word // DuckDB is built for 64-bit machines only
}

func newVectorReader(handle bindings.Vector, t schema.Type, rows int) vectorReader {
	reader := vectorReader{vector: openVector(handle, t)}
	if t.Kind == schema.KindNumber {
		reader.numbers = make([]numberCell, rows)
	}
	return reader
}

func (r *vectorReader) get(row int) schema.Value {
	if r.isNull(row) {
		return nil
	}
	switch r.t.Kind {
	case schema.KindText:
		return r.text(row)
	case schema.KindInteger:
		return *cell[int64](r.data, row)
	case schema.KindNumber:
		return r.number(row)
	case schema.KindFloat:
		return *cell[float64](r.data, row)
	case schema.KindBoolean:
		return *cell[byte](r.data, row) != 0
	case schema.KindDate:
		return *cell[schema.Day](r.data, row)
	case schema.KindDatetime:
		return *cell[schema.Instant](r.data, row)
	}
	return nil
}

func (r *vectorReader) text(row int) string {
	const slabBytes = 2048 // small, since a kept text keeps its slab
	text := r.textBytes(row)
	if r.texts.Cap()-r.texts.Len() < len(text) {
		r.texts.Reset()
		r.texts.Grow(max(slabBytes, len(text)))
	}
	from := r.texts.Len()
	r.texts.Write(text)
	return r.texts.String()[from:]
}

// textBytes is in the engine's memory.
func (v *vector) textBytes(row int) []byte {
	text := cell[engineText](v.data, row)
	start := &text.inline[0]
	if text.length > inlineTextBytes {
		start = *(**byte)(unsafe.Pointer(&text.inline[4]))
	}
	return unsafe.Slice(start, text.length)
}

func (r *vectorReader) number(row int) schema.Decimal {
	var digits hugeInt
	switch {
	case r.t.Precision <= digitsIn16:
		digits = widen(int64(*cell[int16](r.data, row)))
	case r.t.Precision <= digitsIn32:
		digits = widen(int64(*cell[int32](r.data, row)))
	case r.t.Precision <= digitsIn64:
		digits = widen(*cell[int64](r.data, row))
	default:
		digits = *cell[hugeInt](r.data, row)
	}
	negative := int64(digits.high) < 0
	if negative {
		digits = digits.negated()
	}
	number := &r.numbers[row]
	number.words = [2]big.Word{big.Word(digits.low), big.Word(digits.high)}
	number.value.SetBits(number.words[:])
	if negative {
		number.value.Neg(&number.value)
	}
	return schema.Decimal{Unscaled: &number.value, Scale: r.t.Scale}
}

func widen(n int64) hugeInt { return hugeInt{uint64(n), uint64(n >> 63)} }

func (h hugeInt) negated() hugeInt {
	low, borrow := bits.Sub64(0, h.low, 0)
	high, _ := bits.Sub64(0, h.high, borrow)
	return hugeInt{low, high}
}

// set writes one cell. The cell must not have been set to null before.
func (v *vector) set(row int, value schema.Value) error {
	ok := false
	switch v.t.Kind {
	case schema.KindText:
		var text string
		if text, ok = value.(string); ok {
			v.setText(row, text)
		}
	case schema.KindInteger:
		*cell[int64](v.data, row), ok = value.(int64)
	case schema.KindNumber:
		if number, isNumber := value.(schema.Decimal); isNumber {
			return v.setNumber(row, number)
		}
	case schema.KindFloat:
		*cell[float64](v.data, row), ok = value.(float64)
	case schema.KindBoolean:
		*cell[bool](v.data, row), ok = value.(bool)
	case schema.KindDate:
		*cell[schema.Day](v.data, row), ok = value.(schema.Day)
	case schema.KindDatetime:
		*cell[schema.Instant](v.data, row), ok = value.(schema.Instant)
	}
	switch {
	case ok:
	case value == nil:
		v.setValid(row, false)
	default:
		return fmt.Errorf("internal error: %s is a %T, not %s", plan.ShowValue(value), value, v.t)
	}
	return nil
}

func (v *vector) setValid(row int, valid bool) {
	if v.validity == nil {
		bindings.VectorEnsureValidityWritable(v.handle)
		v.validity = bindings.VectorGetValidity(v.handle)
	}
	if word := cell[uint64](v.validity, row/64); valid {
		*word |= 1 << (row % 64)
	} else {
		*word &^= 1 << (row % 64)
	}
}

func (v *vector) setText(row int, text string) { v.setValidText(row, validText(text)) }

func (v *vector) setValidText(row int, text string) {
	if len(text) > inlineTextBytes {
		v.long.add(v.handle, row, text)
		return
	}
	short := engineText{length: uint32(len(text))}
	copy(short.inline[:], text)
	*cell[engineText](v.data, row) = short
}

// validText replaces bytes that are not UTF-8, which DuckDB cannot hold.
func validText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

func (v *vector) setNumber(row int, number schema.Decimal) error {
	scaled, _ := number.Rescale(v.t.Scale)
	if !scaled.Fits(v.t.Precision) {
		return plan.ConversionError(number, v.t)
	}
	switch {
	case v.t.Precision <= digitsIn16:
		*cell[int16](v.data, row) = int16(scaled.Unscaled.Int64())
	case v.t.Precision <= digitsIn32:
		*cell[int32](v.data, row) = int32(scaled.Unscaled.Int64())
	case v.t.Precision <= digitsIn64:
		*cell[int64](v.data, row) = scaled.Unscaled.Int64()
	default:
		var buffer [16]byte
		scaled.Unscaled.FillBytes(buffer[:])
		digits := hugeInt{binary.BigEndian.Uint64(buffer[8:]), binary.BigEndian.Uint64(buffer[:8])}
		if scaled.Unscaled.Sign() < 0 {
			digits = digits.negated()
		}
		*cell[hugeInt](v.data, row) = digits
	}
	return nil
}
