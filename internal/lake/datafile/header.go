package datafile

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"
)

// A page's header is in Thrift's compact form, where a field starts with its distance from the last and its type.
// With pages so small, the library's reflection would cost as much as decompressing them.
const (
	nextInteger      = 0x15
	dataHeader       = 0x1c // the struct in field 5, after field 4
	dictionaryHeader = 0x3c // the struct in field 7, after field 4
	endOfStruct      = 0
)

func appendIntegers(out []byte, values ...int32) []byte {
	for _, value := range values {
		out = binary.AppendVarint(append(out, nextInteger), int64(value))
	}
	return out
}

func appendPageHeader(out []byte, kind format.PageType, size, compressedSize int, checksum uint32, cells int, encoding format.Encoding) []byte {
	out = appendIntegers(out, int32(kind), int32(size), int32(compressedSize), int32(checksum))
	if kind == format.DictionaryPage {
		out = appendIntegers(append(out, dictionaryHeader), int32(cells), int32(encoding))
	} else {
		out = appendIntegers(append(out, dataHeader), int32(cells), int32(encoding), int32(format.RLE), int32(format.RLE))
	}
	return append(out, endOfStruct, endOfStruct)
}

// readPageHeader gives a page's compressed size and checksum. A checksum of zero may be left out.
func readPageHeader(page []byte) (compressedSize int, checksum uint32) {
	var fields [4]int64
	for i := 0; i < len(fields) && page[0] == nextInteger; i++ {
		var size int
		fields[i], size = binary.Varint(page[1:])
		page = page[1+size:]
	}
	return int(fields[2]), uint32(fields[3])
}
