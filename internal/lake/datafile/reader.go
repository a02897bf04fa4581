package datafile

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/tarndata/tarn/internal/column"
)

// Reader reads one Parquet file by field id. A field that the file lacks is null. It is safe for concurrent use.
type Reader struct {
	*Fetcher
}

// Open reads and checks a file's tail.
func Open(file io.ReaderAt, info Info) (_ *Reader, err error) {
	defer survive(&err)
	tail := tailReader{file, info.Size - info.TailSize, make([]byte, info.TailSize)}
	if n, err := file.ReadAt(tail.tail, tail.start); n < len(tail.tail) {
		return nil, err
	}
	if crc32.Checksum(tail.tail, castagnoli) != info.TailChecksum {
		return nil, errChecksum
	}
	opened, err := parquet.OpenFile(tail, info.Size, parquet.SkipMagicBytes(true), parquet.SkipPageIndex(true),
		parquet.SkipBloomFilters(true), parquet.ReadBufferSize(64<<10))
	if err != nil {
		return nil, err
	}
	r := &Reader{&Fetcher{file: opened, tail: tail, leaves: map[int]int{}}}
	for i, leaf := range opened.Root().Columns() {
		r.leaves[leaf.ID()] = i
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

func (r tailReader) bytes(offset int64, size int) []byte { return r.tail[offset-r.start:][:size] }

func (r tailReader) ReadAt(into []byte, offset int64) (int, error) {
	if offset >= r.start && offset-r.start+int64(len(into)) <= int64(len(r.tail)) {
		return copy(into, r.tail[offset-r.start:]), nil
	}
	return r.file.ReadAt(into, offset)
}

// Rows is the number of rows in the file.
func (r *Reader) Rows() int64 { return r.file.NumRows() }

// EachBatch passes take all the rows of some fields, from the top. It may change a batch, and must not keep it.
func (r *Reader) EachBatch(fields []Column, take func(column.Batch) error) error {
	cursors := make([]*cursor, len(fields))
	for i, field := range fields {
		cursors[i] = r.cursor(field)
		defer cursors[i].Close()
	}
	batch := column.NewBatch(TypesOf(fields))
	for left, step := int(r.Rows()), r.sliceRows(); left > 0; left -= step {
		batch.Reset()
		for i, cursor := range cursors {
			if err := cursor.Read(min(left, step), &batch[i]); err != nil {
				return &ReadError{err}
			}
		}
		if err := take(batch); err != nil {
			return err
		}
	}
	return nil
}

// ReadError is a fault of the file being read, and not of what takes its rows.
type ReadError struct{ error }

func (e *ReadError) Unwrap() error { return e.error }

// sliceRows is how many rows to handle at a time, so that a slice of wide rows stays small.
func (r *Reader) sliceRows() int {
	const sliceBytes, mostRows = 16 << 20, 32 << 10
	var bytes int64
	for _, group := range r.file.Metadata().RowGroups {
		bytes += group.TotalByteSize
	}
	return int(min(mostRows, 1+sliceBytes*r.Rows()/max(1, bytes)))
}

// cursor reads one column from the top.
type cursor struct {
	reader *Reader
	leaf   int // -1 when the file lacks the column
	group  int // the next row group
	pages  parquet.Pages
	page   parquet.Page
	values parquet.ValueReader
	buffer []Value
}

// cursor starts reading a field, which may have gained digits since the file was written. Close it.
func (r *Reader) cursor(field Column) *cursor {
	const bufferValues = 512
	leaf, ok := r.leaves[field.ID]
	if !ok {
		leaf = -1
	}
	return &cursor{reader: r, leaf: leaf, buffer: make([]Value, min(bufferValues, r.Rows()))}
}

// Read appends the next rows to a vector of the field's type.
func (c *cursor) Read(rows int, to *column.Vector) (err error) {
	defer survive(&err)
	for rows > 0 {
		values, err := c.next(c.buffer[:min(rows, len(c.buffer))])
		if err != nil {
			return err
		}
		Widen(values, to.Type)
		for _, v := range values {
			appendCell(to, v)
		}
		rows -= len(values)
	}
	return nil
}

func (c *cursor) next(into []Value) ([]Value, error) {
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

func (c *cursor) nextPage() (err error) {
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
func (c *cursor) Close() {
	parquet.Release(c.page)
	if c.pages != nil {
		_ = c.pages.Close() // it only returns buffers to a pool
	}
	c.pages, c.page, c.values = nil, nil, nil
}
