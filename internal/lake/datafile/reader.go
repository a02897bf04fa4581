package datafile

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/tarndata/tarn/internal/schema"
)

// Reader reads one Parquet file by field id. A field that the file lacks is null. It is safe for concurrent use.
type Reader struct {
	file      *parquet.File
	leaves    map[int]int // field id to column number
	groupEnds []int64     // the position after each row group
}

// Open reads a file's footer, and checks the tail if info describes one.
func Open(file io.ReaderAt, info Info) (_ *Reader, err error) {
	defer survive(&err)
	if info.TailSize > 0 {
		cached := tailReader{file, info.Size - info.TailSize, make([]byte, info.TailSize)}
		if n, err := file.ReadAt(cached.tail, cached.start); n < len(cached.tail) {
			return nil, err
		}
		if crc32.Checksum(cached.tail, castagnoli) != info.TailChecksum {
			return nil, errChecksum
		}
		file = cached
	}
	opened, err := parquet.OpenFile(file, info.Size, parquet.SkipMagicBytes(true), parquet.SkipPageIndex(true),
		parquet.SkipBloomFilters(true), parquet.ReadBufferSize(64<<10))
	if err != nil {
		return nil, err
	}
	r := &Reader{file: opened, leaves: map[int]int{}}
	for i, column := range opened.Root().Columns() {
		r.leaves[column.ID()] = i
	}
	var end int64
	for _, group := range opened.RowGroups() {
		end += group.NumRows()
		r.groupEnds = append(r.groupEnds, end)
	}
	if end != info.Rows {
		return nil, fmt.Errorf("it has %d rows, not %d", end, info.Rows)
	}
	return r, nil
}

// tailReader serves the checked tail from memory.
type tailReader struct {
	file  io.ReaderAt
	start int64
	tail  []byte
}

func (r tailReader) ReadAt(into []byte, offset int64) (int, error) {
	if offset >= r.start && offset-r.start+int64(len(into)) <= int64(len(r.tail)) {
		return copy(into, r.tail[offset-r.start:]), nil
	}
	return r.file.ReadAt(into, offset)
}

// Rows is the number of rows in the file.
func (r *Reader) Rows() int64 { return r.file.NumRows() }

// SliceRows is how many rows to handle at a time, so that a slice of wide rows stays small.
func (r *Reader) SliceRows() int {
	const sliceBytes, mostRows = 16 << 20, 32 << 10
	var bytes int64
	for _, group := range r.file.Metadata().RowGroups {
		bytes += group.TotalByteSize
	}
	return int(min(mostRows, 1+sliceBytes*r.Rows()/max(1, bytes)))
}

// Cursor reads one column from the top.
type Cursor struct {
	reader *Reader
	leaf   int // -1 when the file lacks the column
	group  int // the next row group
	pages  parquet.Pages
	page   parquet.Page
	values parquet.ValueReader
	buffer []Value
	skip   int         // rows to pass over before the next read
	field  schema.Type // what cells are widened to, if set
}

// Cursor starts reading a column. Close it.
func (r *Reader) Cursor(id int) *Cursor {
	const bufferValues = 512
	leaf, ok := r.leaves[id]
	if !ok {
		leaf = -1
	}
	return &Cursor{reader: r, leaf: leaf, buffer: make([]Value, min(bufferValues, r.Rows()))}
}

// FieldCursor is Cursor for a table's field, which may have gained digits since the file was written.
func (r *Reader) FieldCursor(field Column) *Cursor {
	cursor := r.Cursor(field.ID)
	cursor.field = field.Type
	return cursor
}

// Skip passes over rows. It costs nothing unless a read follows.
func (c *Cursor) Skip(rows int) { c.skip += rows }

// Read passes the next rows to visit, a few at a time. It may change the cells, and must not keep them.
func (c *Cursor) Read(rows int, visit func([]Value) error) (err error) {
	defer survive(&err)
	for c.skip > 0 {
		values, err := c.next(c.buffer[:min(c.skip, len(c.buffer))])
		if err != nil {
			return err
		}
		c.skip -= len(values)
	}
	for rows > 0 {
		values, err := c.next(c.buffer[:min(rows, len(c.buffer))])
		if err != nil {
			return err
		}
		Widen(values, c.field)
		if err := visit(values); err != nil {
			return err
		}
		rows -= len(values)
	}
	return nil
}

func (c *Cursor) next(into []Value) ([]Value, error) {
	if c.leaf < 0 {
		clear(into)
		return into, nil
	}
	for {
		if c.values != nil {
			n, err := c.values.ReadValues(into)
			if err != nil && !errors.Is(err, io.EOF) {
				return nil, err
			}
			if n > 0 {
				return into[:n], nil
			}
		}
		if err := c.nextPage(); err != nil {
			return nil, err
		}
	}
}

func (c *Cursor) nextPage() (err error) {
	parquet.Release(c.page)
	c.page, c.values = nil, nil
	if c.pages == nil {
		groups := c.reader.file.RowGroups()
		if c.group == len(groups) {
			return io.ErrUnexpectedEOF
		}
		c.pages = groups[c.group].ColumnChunks()[c.leaf].Pages()
		c.group++
	}
	page, err := c.pages.ReadPage()
	if errors.Is(err, io.EOF) {
		c.Close()
		return nil
	}
	if err == nil {
		c.page, c.values = page, page.Values()
	}
	return err
}

// Close gives the cursor's buffers back.
func (c *Cursor) Close() {
	parquet.Release(c.page)
	if c.pages != nil {
		_ = c.pages.Close() // it only returns buffers to a pool
	}
	c.pages, c.page, c.values = nil, nil, nil
}
