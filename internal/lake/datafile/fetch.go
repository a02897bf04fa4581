package datafile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"sort"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// Fetch returns one column's cells at the given positions, which must ascend, from a file that Writer wrote.
// It reads only their pages, and none of a row group in which the column is constant.
func (r *Reader) Fetch(id int, positions []uint32) (cells []Value, err error) {
	defer survive(&err)
	cells = make([]Value, len(positions))
	leaf, ok := r.leaves[id]
	if !ok {
		return cells, nil
	}
	pages := pageReaders.Get().(*pageReader)
	defer pageReaders.Put(pages)
	column := r.file.Root().Columns()[leaf]
	pages.column = pageColumn{r.file, column.Type().Kind(), column.Optional()}
	defer func() { pages.column = pageColumn{} }()
	for done := 0; done < len(positions); {
		group := sort.Search(len(r.groupEnds), func(i int) bool { return r.groupEnds[i] > int64(positions[done]) })
		if group == len(r.groupEnds) {
			return nil, fmt.Errorf("it has no row %d", positions[done])
		}
		chunk := &r.file.Metadata().RowGroups[group].Columns[leaf]
		end := done + countBelow(positions[done:], r.groupEnds[group])
		if err := pages.fetchChunk(chunk, r.groupEnds[group]-chunk.MetaData.NumValues, positions[done:end], cells[done:end]); err != nil {
			return nil, err
		}
		done = end
	}
	return cells, nil
}

func countBelow(positions []uint32, limit int64) int {
	return sort.Search(len(positions), func(i int) bool { return int64(positions[i]) >= limit })
}

// fetchChunk fills cells from a column of the row group whose first row is at base.
func (p *pageReader) fetchChunk(chunk *format.ColumnChunk, base int64, positions []uint32, cells []Value) error {
	metadata := &chunk.MetaData
	if constant, ok := constantOf(metadata, p.column.kind); ok {
		for i := range cells {
			cells[i] = constant
		}
		return nil
	}
	if err := p.readLocations(chunk); err != nil {
		return err
	}
	p.dictionary = p.dictionary[:0]
	for len(positions) > 0 {
		row := int64(positions[0]) - base
		next := sort.Search(len(p.locations), func(i int) bool { return p.locations[i].FirstRowIndex > row })
		location, end := p.locations[next-1], metadata.NumValues
		if next < len(p.locations) {
			end = p.locations[next].FirstRowIndex
		}
		count := countBelow(positions, base+end)
		page := pagePlace{location, base + location.FirstRowIndex, next <= dictionaryPages(metadata)}
		if err := p.fetchPage(metadata, page, positions[:count], cells); err != nil {
			return err
		}
		positions, cells = positions[count:], cells[count:]
	}
	return nil
}

// dictionaryPages counts a chunk's pages of dictionary codes, which come before its plain ones.
func dictionaryPages(metadata *format.ColumnMetaData) int {
	for _, stats := range metadata.EncodingStats {
		if stats.PageType == format.DataPage && stats.Encoding == format.RLEDictionary {
			return int(stats.Count)
		}
	}
	return 0
}

func constantOf(metadata *format.ColumnMetaData, kind parquet.Kind) (Value, bool) {
	stats := &metadata.Statistics
	if stats.NullCount == 0 && len(stats.MinValue) > 0 && bytes.Equal(stats.MinValue, stats.MaxValue) {
		return kind.Value(stats.MinValue), true
	}
	return Value{}, stats.NullCount == metadata.NumValues
}

// readLocations decodes a chunk's offset index. A lookup in a large table passes over most of the table's, so this
// reads Thrift's compact form directly: a list of structs of three integers, whose bytes Open has checked.
func (p *pageReader) readLocations(chunk *format.ColumnChunk) error {
	encoded, err := p.readBytes(chunk.OffsetIndexOffset, int(chunk.OffsetIndexLength))
	if err != nil {
		return err
	}
	const longList = 15 // the length follows the list's header
	count, at := uint64(encoded[1]>>4), 2
	if count == longList {
		var size int
		count, size = binary.Uvarint(encoded[at:])
		at += size
	}
	field := func() int64 {
		value, size := binary.Varint(encoded[at+1:])
		at += 1 + size
		return value
	}
	p.locations = p.locations[:0]
	for range count {
		p.locations = append(p.locations, format.PageLocation{Offset: field(), CompressedPageSize: int32(field()), FirstRowIndex: field()})
		if encoded[at] != 0 {
			return errors.New("its offset index has unknown fields")
		}
		at++
	}
	return nil
}
