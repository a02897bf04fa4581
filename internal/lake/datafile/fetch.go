package datafile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sort"

	"github.com/parquet-go/parquet-go"
)

// With this many rows wanted from a page, decoding all of it is cheaper than slicing each out.
const densePageRows = 24

// Fetch returns one column's cells at the given positions, which must ascend. It reads only their pages,
// and none of a row group in which the column is constant.
func (r *Reader) Fetch(id int, positions []uint32) (cells []Value, err error) {
	defer survive(&err)
	cells = make([]Value, len(positions))
	leaf, ok := r.leaves[id]
	if !ok {
		return cells, nil
	}
	for done := 0; done < len(positions); {
		group := sort.Search(len(r.groupEnds), func(i int) bool { return r.groupEnds[i] > int64(positions[done]) })
		if group == len(r.groupEnds) {
			return nil, fmt.Errorf("it has no row %d", positions[done])
		}
		end := done + countBelow(positions[done:], r.groupEnds[group])
		if err := r.fetchChunk(group, leaf, positions[done:end], cells[done:end]); err != nil {
			return nil, err
		}
		done = end
	}
	return cells, nil
}

func countBelow(positions []uint32, limit int64) int {
	return sort.Search(len(positions), func(i int) bool { return int64(positions[i]) >= limit })
}

func (r *Reader) fetchChunk(group, leaf int, positions []uint32, cells []Value) error {
	chunk := r.file.RowGroups()[group].ColumnChunks()[leaf]
	rows := chunk.NumValues()
	stats := &r.file.Metadata().RowGroups[group].Columns[leaf].MetaData.Statistics
	if stats.NullCount == rows {
		return nil
	}
	if stats.NullCount == 0 && len(stats.MinValue) > 0 && bytes.Equal(stats.MinValue, stats.MaxValue) {
		constant := chunk.Type().Kind().Value(stats.MinValue)
		for i := range cells {
			cells[i] = constant
		}
		return nil
	}
	offsets, err := chunk.OffsetIndex()
	if err != nil {
		return err
	}
	pages := chunk.Pages()
	defer func() { _ = pages.Close() }()
	base := r.groupEnds[group] - rows
	for len(positions) > 0 {
		row := int64(positions[0]) - base
		next := sort.Search(offsets.NumPages(), func(i int) bool { return offsets.FirstRowIndex(i) > row })
		first, end := offsets.FirstRowIndex(next-1), rows
		if next < offsets.NumPages() {
			end = offsets.FirstRowIndex(next)
		}
		if err := pages.SeekToRow(first); err != nil {
			return err
		}
		page, err := pages.ReadPage()
		if err != nil {
			return err
		}
		count := countBelow(positions, base+end)
		if page.NumRows() != end-first {
			err = fmt.Errorf("a page has %d rows, not %d", page.NumRows(), end-first)
		} else {
			err = pick(page, base+first, positions[:count], cells[:count])
		}
		parquet.Release(page)
		if err != nil {
			return err
		}
		positions, cells = positions[count:], cells[count:]
	}
	return nil
}

// pick copies cells out of a page whose first row is at the given position.
func pick(page parquet.Page, first int64, positions []uint32, cells []Value) error {
	var all []Value
	if len(positions) >= densePageRows {
		all = make([]Value, page.NumRows())
		if err := readValues(page, all); err != nil {
			return err
		}
	}
	for i, position := range positions {
		row := int64(position) - first
		if all != nil {
			cells[i] = all[row]
		} else {
			single := page.Slice(row, row+1)
			err := readValues(single, cells[i:i+1])
			parquet.Release(single)
			if err != nil {
				return err
			}
		}
		cells[i] = cells[i].Clone()
	}
	return nil
}

func readValues(page parquet.Page, into []Value) error {
	for values := page.Values(); len(into) > 0; {
		n, err := values.ReadValues(into)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if n == 0 {
			return io.ErrUnexpectedEOF
		}
		into = into[n:]
	}
	return nil
}
