package datafile

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

// pageReader picks a few cells out of pages. The library's reader decodes all of a page for one cell, and after
// a seek it does not check the dictionary's checksum.
type pageReader struct {
	column          pageColumn
	raw, body       []byte
	levels          []byte
	codes           []int32
	dictionary      []Value // of the present chunk, once a page has needed it
	dictionaryBytes []byte
}

type pageColumn struct {
	tail     tailReader
	kind     parquet.Kind
	length   int // of a fixed-length value
	optional bool
}

var (
	pageReaders   = sync.Pool{New: func() any { return new(pageReader) }}
	levelEncoding = rle.Encoding{BitWidth: 1}
)

// readBytes gives bytes that last until the next read.
func (p *pageReader) readBytes(offset int64, size int) ([]byte, error) {
	p.raw = slices.Grow(p.raw[:0], size)[:size]
	if n, err := p.column.tail.file.ReadAt(p.raw, offset); n < size {
		return nil, err
	}
	return p.raw, nil
}

// readPage checks a page and decompresses it into a buffer.
func (p *pageReader) readPage(offset int64, size int, into *[]byte) error {
	raw, err := p.readBytes(offset, size)
	if err != nil {
		return err
	}
	compressedSize, checksum := readPageHeader(raw)
	compressed := raw[size-compressedSize:]
	if crc32.ChecksumIEEE(compressed) != checksum {
		return errChecksum
	}
	*into, err = parquet.Snappy.Decode((*into)[:cap(*into)], compressed)
	return err
}

// pagePlace describes a page from the file's tail. No checksum covers the page's own header, so that is not trusted.
type pagePlace struct {
	format.PageLocation
	first int64 // the position of its first row
	coded bool  // it holds dictionary codes
}

func (p *pageReader) fetchPage(chunk *format.ColumnMetaData, page pagePlace, positions []uint32, cells []Value) error {
	err := p.readPage(page.Offset, int(page.CompressedPageSize), &p.body)
	if err != nil {
		return err
	}
	values := p.body
	if p.column.optional {
		end := 4 + binary.LittleEndian.Uint32(values)
		if p.levels, err = levelEncoding.DecodeLevels(p.levels, values[4:end]); err != nil {
			return err
		}
		values = values[end:]
	}
	cell := (&plainValues{kind: p.column.kind, length: p.column.length, bytes: values}).at
	if page.coded {
		if err := p.readDictionary(chunk); err != nil {
			return err
		}
		if p.codes, err = parquet.RLEDictionary.DecodeInt32(p.codes, values); err != nil {
			return err
		}
		cell = func(index int) Value { return p.dictionary[p.codes[index]] }
	}
	counted, nulls := 0, 0
	for i, position := range positions {
		row := int(int64(position) - page.first)
		if p.column.optional {
			nulls, counted = nulls+bytes.Count(p.levels[counted:row], []byte{0}), row
			if p.levels[row] == 0 {
				continue
			}
		}
		cells[i] = cell(row - nulls).Clone()
	}
	return nil
}

func (p *pageReader) readDictionary(chunk *format.ColumnMetaData) error {
	if len(p.dictionary) > 0 {
		return nil
	}
	err := p.readPage(chunk.DictionaryPageOffset, int(chunk.DataPageOffset-chunk.DictionaryPageOffset), &p.dictionaryBytes)
	for values := (plainValues{kind: p.column.kind, length: p.column.length, bytes: p.dictionaryBytes}); err == nil && len(values.bytes) > 0; {
		p.dictionary = append(p.dictionary, values.at(values.passed))
	}
	return err
}

// plainValues walks forward through values in Parquet's plain encoding.
type plainValues struct {
	kind   parquet.Kind
	length int
	bytes  []byte // what follows the values passed
	passed int
}

// at gives a value that shares the page's bytes.
func (v *plainValues) at(index int) Value {
	size := 8
	switch v.kind {
	case parquet.Boolean:
		return parquet.BooleanValue(v.bytes[index/8]>>(index%8)&1 == 1)
	case parquet.ByteArray:
		offset := 0
		for range index - v.passed {
			offset += 4 + int(binary.LittleEndian.Uint32(v.bytes[offset:]))
		}
		size = int(binary.LittleEndian.Uint32(v.bytes[offset:]))
		v.bytes, v.passed = v.bytes[offset+4:], index
	case parquet.Int32:
		size = 4
	case parquet.FixedLenByteArray:
		size = v.length
	}
	start := (index - v.passed) * size
	value := v.kind.Value(v.bytes[start : start+size])
	v.bytes, v.passed = v.bytes[start+size:], index+1
	if v.kind == parquet.FixedLenByteArray {
		return extended(value)
	}
	return value
}
