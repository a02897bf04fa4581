package datafile

import (
	"bytes"
	"fmt"
	"io"
	"sort"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarndata/tarn/internal/column"
)

// Fetcher is the part of a Reader that reads by position.
type Fetcher struct {
	file      *parquet.File // only its metadata
	tail      tailReader
	leaves    map[int]int // field id to column number
	groupEnds []int64     // the position after each row group
}

// Over fetches through another handle of the same file, without reading the tail again.
func (r *Fetcher) Over(file io.ReaderAt) *Fetcher {
	other := *r
	other.tail.file = file
	return &other
}

// Fetch returns one column's cells at the given positions, which must ascend, from a file that Writer wrote.
// It reads only their pages, and none of a row group in which the column is constant.
func (r *Fetcher) Fetch(id int, positions []uint32) (cells []Value, err error) {
	defer survive(&err)
	cells = make([]Value, len(positions))
	leaf, ok := r.leaves[id]
	if !ok {
		return cells, nil
	}
	pages := pageReaders.Get().(*pageReader)
	defer pageReaders.Put(pages)
	stored := r.file.Root().Columns()[leaf]
	pages.column = pageColumn{r.tail, stored.Type().Kind(), stored.Type().Length(), stored.Optional()}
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

// FetchInto is Fetch into a vector of the type that the field has now.
func (r *Fetcher) FetchInto(to *column.Vector, id int, positions []uint32) error {
	cells, err := r.Fetch(id, positions)
	Widen(cells, to.Type)
	for _, cell := range cells {
		appendCell(to, cell)
	}
	return err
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
	pages := newOffsetIndex(p.column.tail.bytes(chunk.OffsetIndexOffset, int(chunk.OffsetIndexLength)), metadata)
	p.dictionary = p.dictionary[:0]
	for len(positions) > 0 {
		location, end := pages.find(int64(positions[0]) - base)
		count := countBelow(positions, base+end)
		page := pagePlace{location, base + location.FirstRowIndex, location.FirstRowIndex < pages.codedRows}
		if err := p.fetchPage(metadata, page, positions[:count], cells); err != nil {
			return err
		}
		positions, cells = positions[count:], cells[count:]
	}
	return nil
}

func constantOf(metadata *format.ColumnMetaData, kind parquet.Kind) (Value, bool) {
	stats := &metadata.Statistics
	if stats.NullCount == 0 && len(stats.MinValue) > 0 && bytes.Equal(stats.MinValue, stats.MaxValue) {
		return kind.Value(stats.MinValue), true
	}
	return Value{}, stats.NullCount == metadata.NumValues
}
