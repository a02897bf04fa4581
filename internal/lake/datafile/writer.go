package datafile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"runtime"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"
)

const (
	pageBytes          = 4 << 10
	pageRows           = 8 << 10
	dictionaryPageRows = 2 << 10
	dictionaryBytes    = 64 << 10 // past this a column goes back to plain values
	groupRows          = 256 << 10
	groupBytes         = 64 << 20 // a row group is held in memory until it is written
	sampleRows         = 1024
	longText           = 256
)

// Writer writes one data file from the columns of other files.
type Writer struct {
	file      *parquet.GenericWriter[any]
	sink      struct{ io.Writer } // sum, until Close takes the tail aside
	buffer    *bufio.Writer
	sum       summingWriter
	columns   []*columnWriter
	rows      int64
	groupRows int64 // rows not yet flushed
}

type columnWriter struct {
	Column
	out           *parquet.ColumnWriter
	leaf          int
	kind          parquet.Kind
	dictionary    bool
	rows, bytes   int // in the open page
	bytesBuffered int // in the open row group
}

// NewWriter starts a file. The first rows of sample decide each column's encoding.
func NewWriter(out io.Writer, columns []Column, sample *Reader) (*Writer, error) {
	w := &Writer{buffer: bufio.NewWriterSize(out, 64<<10)}
	w.sink.Writer, w.sum.out = &w.sum, w.buffer
	options := append(commonOptions(), parquet.PageBufferSize(2*dictionaryBytes), parquet.DictionaryMaxBytes(dictionaryBytes))
	group := parquet.Group{}
	for _, column := range columns {
		node := nodeOf(column.Type)
		kind := node.Type().Kind()
		repetitive, long, err := survey(sample, column.ID)
		if err != nil {
			return nil, err
		}
		writer := &columnWriter{Column: column, kind: kind, dictionary: repetitive && kind != parquet.Boolean && kind != parquet.Double}
		if writer.dictionary {
			node = parquet.Encoded(node, &parquet.RLEDictionary)
		} else {
			node = parquet.Encoded(node, &parquet.Plain)
		}
		if !column.Required {
			node = parquet.Optional(node)
		}
		// Readers skip rows by bounds, so none are written where NaN or a sign byte could make them wrong.
		if long || kind == parquet.Double || kind == parquet.FixedLenByteArray {
			options = append(options, parquet.SkipPageBounds(column.Name))
		}
		group[column.Name] = parquet.FieldID(node, column.ID)
		w.columns = append(w.columns, writer)
	}
	shape := parquet.NewSchema("table", group)
	w.file = parquet.NewGenericWriter[any](&w.sink, append(options, shape)...)
	for _, column := range w.columns {
		leaf, _ := shape.Lookup(column.Name)
		column.leaf, column.out = leaf.ColumnIndex, w.file.ColumnWriters()[leaf.ColumnIndex]
	}
	return w, nil
}

func commonOptions() []parquet.WriterOption {
	return []parquet.WriterOption{parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1),
		parquet.DataPageStatistics(false), parquet.WriteBufferSize(0)}
}

// survey reports whether a column's first values repeat enough for a dictionary, and whether any is long.
func survey(sample *Reader, id int) (repetitive, long bool, err error) {
	cursor := sample.Cursor(id)
	defer cursor.Close()
	distinct, present := map[uint64]struct{}{}, 0
	err = cursor.Read(int(min(sampleRows, sample.Rows())), func(values []Value) error {
		for _, v := range values {
			if !v.IsNull() {
				present++
				distinct[Digest(v)] = struct{}{}
				long = long || plainSize(v) > longText
			}
		}
		return nil
	})
	return present > 0 && len(distinct) <= present/4 && !long, long, err
}

// Rows is the number of rows so far.
func (w *Writer) Rows() int64 { return w.rows }

// Size is the number of bytes of finished row groups.
func (w *Writer) Size() int64 { return w.sum.size }

// Append reads len(keep) rows from one cursor per column, on all cores, and writes those marked.
// Where digests[i] is not nil, it is refilled with the digests of what column i wrote.
func (w *Writer) Append(cursors []*Cursor, keep []bool, digests [][]uint64) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, column := range w.columns {
		group.Go(func() error { return column.append(cursors[i], keep, &digests[i]) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, kept := range keep {
		if kept {
			w.rows++
			w.groupRows++
		}
	}
	buffered := 0
	for _, column := range w.columns {
		buffered += column.bytesBuffered
	}
	if w.groupRows >= groupRows || buffered >= groupBytes {
		return w.flush()
	}
	return nil
}

func (c *columnWriter) append(from *Cursor, keep []bool, digests *[]uint64) error {
	digested := (*digests)[:0]
	present := 1
	if c.Required {
		present = 0
	}
	err := from.Read(len(keep), func(values []Value) error {
		kept := values[:0]
		for i, v := range values {
			switch {
			case !keep[i]:
				continue
			case v.IsNull() && c.Required:
				return fmt.Errorf("%s identifies rows, so it cannot be null", c.Name)
			case v.IsNull():
				kept = append(kept, v.Level(0, 0, c.leaf))
			case v.Kind() != c.kind:
				return fmt.Errorf("%s is stored as %s, and was given %s", c.Name, c.kind, v.Kind())
			default:
				kept = append(kept, v.Level(0, present, c.leaf))
			}
			if digested != nil {
				digested = append(digested, Digest(v))
			}
		}
		keep = keep[len(values):]
		return c.write(kept)
	})
	*digests = digested
	return err
}

// write cuts pages itself, since the library would make as many for nulls and dictionary codes as for values.
func (c *columnWriter) write(values []Value) error {
	mostRows, mostBytes := pageRows, pageBytes
	if c.dictionary {
		mostRows, mostBytes = dictionaryPageRows, dictionaryBytes
	}
	for len(values) > 0 {
		n := 0
		for ; n < len(values) && c.rows < mostRows && c.bytes < mostBytes; n++ {
			c.rows++
			c.bytes += plainSize(values[n])
		}
		if _, err := c.out.WriteRowValues(values[:n]); err != nil {
			return err
		}
		if c.rows >= mostRows || c.bytes >= mostBytes {
			c.bytesBuffered += c.bytes
			c.rows, c.bytes = 0, 0
			if err := c.out.Flush(); err != nil {
				return err
			}
		}
		values = values[n:]
	}
	return nil
}

func (w *Writer) flush() error {
	w.groupRows = 0
	for _, column := range w.columns {
		column.rows, column.bytes, column.bytesBuffered = 0, 0, 0
	}
	return w.file.Flush()
}

// Close finishes the file, which must have a row.
func (w *Writer) Close() (Info, error) {
	if err := w.flush(); err != nil {
		return Info{}, err
	}
	var written bytes.Buffer
	w.sink.Writer = &written
	if err := w.file.Close(); err != nil {
		return Info{}, err
	}
	tail, err := withoutColumnIndexes(written.Bytes(), w.sum.size)
	if err != nil {
		return Info{}, err
	}
	if _, err := w.sum.Write(tail); err != nil {
		return Info{}, err
	}
	return Info{Rows: w.rows, Size: w.sum.size, Checksum: w.sum.checksum,
		TailSize: int64(len(tail)), TailChecksum: crc32.Checksum(tail, castagnoli)}, w.buffer.Flush()
}

// withoutColumnIndexes cuts the pages' bounds from a file's tail, which starts at the given offset. With small pages
// they are bulky, and for a column without bounds the library writes zeros, by which a reader would skip good pages.
func withoutColumnIndexes(tail []byte, start int64) ([]byte, error) {
	const trailerSize = 8 // the footer's length, and the magic
	trailer := tail[len(tail)-trailerSize:]
	footerStart := len(tail) - trailerSize - int(binary.LittleEndian.Uint32(trailer))
	var metadata format.FileMetaData
	protocol := new(thrift.CompactProtocol)
	if err := thrift.Unmarshal(protocol, tail[footerStart:len(tail)-trailerSize], &metadata); err != nil {
		return nil, err
	}
	cut := metadata.RowGroups[0].Columns[0].OffsetIndexOffset - start
	for _, group := range metadata.RowGroups {
		for i := range group.Columns {
			chunk := &group.Columns[i]
			chunk.ColumnIndexOffset, chunk.ColumnIndexLength = 0, 0
			chunk.OffsetIndexOffset -= cut
		}
	}
	footer, err := thrift.Marshal(protocol, &metadata)
	length := binary.LittleEndian.AppendUint32(nil, uint32(len(footer)))
	return slices.Concat(tail[cut:footerStart], footer, length, trailer[4:]), err
}
