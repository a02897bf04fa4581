package datafile

import (
	"bytes"
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"
)

// offsetIndex finds a row's page in a chunk's offset index, without decoding the rest. In Thrift's compact form each
// entry is three integers, each after one byte, and then a zero. Past the first entry no integer is zero, and so has no
// zero byte; a search can therefore start anywhere.
type offsetIndex struct {
	first   format.PageLocation
	entries []byte // after the first
	rows    int64
	// codedRows is how many of the first rows are in pages of dictionary codes.
	codedRows int64
}

func newOffsetIndex(encoded []byte, chunk *format.ColumnMetaData) offsetIndex {
	const longList = 15 // the length follows the list's header
	start := 2
	if encoded[1]>>4 == longList {
		_, size := binary.Uvarint(encoded[start:])
		start += size
	}
	index := offsetIndex{rows: chunk.NumValues}
	first, size := readLocation(encoded[start:])
	index.first, index.entries = first, encoded[start+size:len(encoded)-1]
	codedPages := 0
	for _, stats := range chunk.EncodingStats {
		switch {
		case stats.PageType != format.DataPage:
		case stats.Encoding == format.RLEDictionary:
			codedPages, index.codedRows = int(stats.Count), index.rows
		case codedPages > 0: // the dictionary filled up
			for rest := index.entries; codedPages > 0; codedPages-- {
				page, size := readLocation(rest)
				index.codedRows, rest = page.FirstRowIndex, rest[size:]
			}
		}
	}
	return index
}

func readLocation(entry []byte) (_ format.PageLocation, size int) {
	var fields [3]int64
	for i := range fields {
		value, length := binary.Varint(entry[size+1:])
		fields[i], size = value, size+1+length
	}
	return format.PageLocation{Offset: fields[0], CompressedPageSize: int32(fields[1]), FirstRowIndex: fields[2]}, size + 1
}

// find gives the page that holds a row, and the row after that page.
func (x *offsetIndex) find(row int64) (page format.PageLocation, end int64) {
	page, end = x.first, x.rows
	for entries := x.entries; len(entries) > 0; {
		start := bytes.LastIndexByte(entries[:len(entries)/2], endOfStruct) + 1
		middle, size := readLocation(entries[start:])
		if middle.FirstRowIndex <= row {
			page, entries = middle, entries[start+size:]
		} else {
			end, entries = middle.FirstRowIndex, entries[:start]
		}
	}
	return page, end
}
