package datafile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarndata/tarn/internal/column"
)

const (
	pageBytes          = 4 << 10
	pageRows           = 8 << 10
	dictionaryPageRows = 2 << 10
	dictionaryBytes    = 64 << 10 // past this a column goes back to plain values
	sampleRows         = 1024
	longText           = 256
)

// chunkWriter holds one column of the open row group.
type chunkWriter struct {
	Column
	physical format.Type
	width    int
	chunkState

	// The open page.
	levels, plain []byte
	codes         []int32

	pages, body, scratch []byte
}

// chunkState starts afresh with each row group.
type chunkState struct {
	rows, nulls  int64
	uncompressed int
	locations    []format.PageLocation // from the first data page
	bounds       bounds

	// coding is set until the dictionary is full.
	coding     bool
	codedPages int
	dictionary []byte
	codeOf     map[string]int32
}

func (c *chunkWriter) append(v *column.Vector) error {
	nulls := bytes.Count(v.Present, []byte{0})
	switch {
	case !v.Type.SameStorage(c.Type):
		return fmt.Errorf("%s is %s, and was given %s", c.Name, c.Type, v.Type)
	case nulls > 0 && c.Required:
		return fmt.Errorf("%s identifies rows, so it cannot be null", c.Name)
	}
	if c.rows == 0 && len(c.levels) == 0 && c.repeats(v.Plain) {
		c.coding, c.codeOf = true, map[string]int32{}
	}
	c.nulls += int64(nulls)
	for present, plain := v.Present, v.Plain; len(present) > 0; {
		fill := c.fillPlain
		if c.coding {
			fill = c.fillCoded
		}
		rows, size := fill(present, plain)
		c.levels = append(c.levels, present[:rows]...)
		if present, plain = present[rows:], plain[size:]; len(present) > 0 {
			if err := c.finishPage(); err != nil {
				return err
			}
		}
	}
	return nil
}

// repeats reports whether the first cells are worth a dictionary.
func (c *chunkWriter) repeats(plain []byte) bool {
	if c.physical == format.Boolean || c.physical == format.Double {
		return false
	}
	distinct, cells := map[uint64]struct{}{}, 0
	for ; len(plain) > 0 && cells < sampleRows; cells++ {
		size := column.CellSize(plain, c.width)
		if size > longText {
			return false
		}
		distinct[hashBytes(plain[:size])], plain = struct{}{}, plain[size:]
		if len(distinct) > sampleRows/4 {
			return false
		}
	}
	return cells > 0 && len(distinct) <= cells/4
}

// fillPlain takes as many rows as the page has room for, and says how many bytes they had.
func (c *chunkWriter) fillPlain(present, plain []byte) (rows, size int) {
	for most, room := min(len(present), pageRows-len(c.levels)), pageBytes-len(c.plain); rows < most && size < room; rows++ {
		if present[rows] != 0 {
			end := size + column.CellSize(plain[size:], c.width)
			c.bounds.include(c.physical, plain[size:end])
			size = end
		}
	}
	c.plain = append(c.plain, plain[:size]...)
	return rows, size
}

// fillCoded is fillPlain for a page of dictionary codes.
func (c *chunkWriter) fillCoded(present, plain []byte) (rows, size int) {
	var last []byte
	var code int32
	for most := min(len(present), dictionaryPageRows-len(c.levels)); rows < most && len(c.dictionary) < dictionaryBytes; rows++ {
		if present[rows] == 0 {
			continue
		}
		cell := plain[size : size+column.CellSize(plain[size:], c.width)]
		if !bytes.Equal(cell, last) {
			var known bool
			if code, known = c.codeOf[string(cell)]; !known {
				code = int32(len(c.codeOf))
				c.codeOf[string(cell)], c.dictionary = code, append(c.dictionary, cell...)
				c.bounds.include(c.physical, cell)
			}
		}
		c.codes, last, size = append(c.codes, code), cell, size+len(cell)
	}
	return rows, size
}

func (c *chunkWriter) finishPage() (err error) {
	c.body = c.body[:0]
	if !c.Required {
		if c.scratch, err = levelEncoding.EncodeLevels(c.scratch, c.levels); err != nil {
			return err
		}
		c.body = append(binary.LittleEndian.AppendUint32(c.body, uint32(len(c.scratch))), c.scratch...)
	}
	encoding := format.Plain
	switch {
	case c.coding:
		if c.scratch, err = parquet.RLEDictionary.EncodeInt32(c.scratch, c.codes); err != nil {
			return err
		}
		c.body, encoding = append(c.body, c.scratch...), format.RLEDictionary
		c.codedPages++
		c.coding = len(c.dictionary) < dictionaryBytes
	case c.physical == format.Boolean:
		c.body = appendBits(c.body, c.plain)
	default:
		c.body = c.appendStored(c.body, c.plain)
	}
	start := len(c.pages)
	c.pages = c.appendPage(c.pages, c.body, format.DataPage, len(c.levels), encoding)
	c.locations = append(c.locations, format.PageLocation{Offset: int64(start), CompressedPageSize: int32(len(c.pages) - start), FirstRowIndex: c.rows})
	c.rows += int64(len(c.levels))
	c.levels, c.plain, c.codes = c.levels[:0], c.plain[:0], c.codes[:0]
	return nil
}

// appendStored leaves out the leading bytes that a wide decimal's precision does not need.
func (c *chunkWriter) appendStored(out, plain []byte) []byte {
	if c.physical != format.FixedLenByteArray {
		return append(out, plain...)
	}
	spare := wideDecimalBytes - storedBytes(c.Type.Precision)
	for cell := range slices.Chunk(plain, wideDecimalBytes) {
		out = append(out, cell[spare:]...)
	}
	return out
}

func appendBits(out, booleans []byte) []byte {
	for eight := range slices.Chunk(booleans, 8) {
		var packed byte
		for i, bit := range eight {
			packed |= bit << i
		}
		out = append(out, packed)
	}
	return out
}

// appendPage compresses a page and puts it after its header.
func (c *chunkWriter) appendPage(out, body []byte, kind format.PageType, cells int, encoding format.Encoding) []byte {
	c.scratch = s2.EncodeSnappy(c.scratch[:cap(c.scratch)], body)
	start := len(out)
	out = appendPageHeader(out, kind, len(body), len(c.scratch), crc32.ChecksumIEEE(c.scratch), cells, encoding)
	c.uncompressed += len(out) - start + len(body)
	return append(out, c.scratch...)
}

// finish writes the chunk, and gives where its pages are in the file.
func (c *chunkWriter) finish(out *summingWriter) (format.ColumnMetaData, []format.PageLocation, error) {
	metadata := format.ColumnMetaData{Type: c.physical, PathInSchema: []string{c.Name}, Codec: format.Snappy, Encoding: []format.Encoding{format.Plain, format.RLE}}
	if err := c.finishPage(); err != nil {
		return metadata, nil, err
	}
	count := func(kind format.PageType, encoding format.Encoding, pages int) {
		if pages > 0 {
			metadata.EncodingStats = append(metadata.EncodingStats, format.PageEncodingStats{PageType: kind, Encoding: encoding, Count: int32(pages)})
		}
	}
	start := out.size
	if c.codedPages > 0 {
		metadata.DictionaryPageOffset, metadata.Encoding = start, append(metadata.Encoding, format.RLEDictionary)
		count(format.DictionaryPage, format.Plain, 1)
		if _, err := out.Write(c.appendPage(nil, c.appendStored(nil, c.dictionary), format.DictionaryPage, len(c.codeOf), format.Plain)); err != nil {
			return metadata, nil, err
		}
	}
	count(format.DataPage, format.RLEDictionary, c.codedPages)
	count(format.DataPage, format.Plain, len(c.locations)-c.codedPages)
	metadata.DataPageOffset = out.size
	for i := range c.locations {
		c.locations[i].Offset += out.size
	}
	_, err := out.Write(c.pages)
	metadata.NumValues, metadata.TotalUncompressedSize, metadata.TotalCompressedSize = c.rows, int64(c.uncompressed), out.size-start
	metadata.Statistics.NullCount = c.nulls
	metadata.Statistics.MinValue, metadata.Statistics.MaxValue = c.bounds.values()
	locations := c.locations
	c.chunkState, c.pages = chunkState{}, c.pages[:0]
	return metadata, locations, err
}
