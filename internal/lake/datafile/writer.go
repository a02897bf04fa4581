package datafile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"runtime"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/schema"
)

const (
	magic      = "PAR1"
	groupRows  = 256 << 10
	groupBytes = 64 << 20 // a row group is held in memory until it is written
	// Fewer rows than this are not worth sharing among cores.
	parallelRows = 8 << 10
)

// Writer writes one Parquet file. It lays out the pages itself, since a general writer, which takes a value at a time,
// costs more than the rest of a load.
type Writer struct {
	buffer    *bufio.Writer
	sum       summingWriter
	chunks    []*chunkWriter
	metadata  format.FileMetaData
	indexes   bytes.Buffer // the offset indexes of finished row groups
	groupRows int64        // rows not yet flushed
}

// NewWriter starts a file.
func NewWriter(out io.Writer, columns []Column) *Writer {
	w := &Writer{buffer: bufio.NewWriterSize(out, 64<<10), metadata: format.FileMetaData{Version: 2, CreatedBy: "tarn version 1"}}
	w.sum.out = w.buffer
	_, _ = io.WriteString(&w.sum, magic) // the buffer is empty
	w.metadata.Schema = []format.SchemaElement{{Name: "table", NumChildren: thrift.New(int32(len(columns)))}}
	for _, field := range columns {
		element := schemaElement(field)
		w.metadata.Schema = append(w.metadata.Schema, element)
		w.metadata.ColumnOrders = append(w.metadata.ColumnOrders, format.ColumnOrder{Value: new(format.TypeDefinedOrder)})
		w.chunks = append(w.chunks, &chunkWriter{Column: field, physical: element.Type.V, width: column.Width(field.Type)})
	}
	return w
}

func schemaElement(field Column) format.SchemaElement {
	t := nodeOf(field.Type).Type()
	element := format.SchemaElement{Name: field.Name, FieldID: int32(field.ID), Type: thrift.New(*t.PhysicalType()), RepetitionType: thrift.New(format.Optional)}
	if field.Required {
		element.RepetitionType.Set(format.Required)
	}
	if logical := t.LogicalType(); logical != nil {
		element.LogicalType = *logical
	}
	if converted := t.ConvertedType(); converted != nil {
		element.ConvertedType.Set(*converted)
	}
	if field.Type.Kind == schema.KindNumber {
		element.Scale.Set(int32(field.Type.Scale))
		element.Precision.Set(int32(field.Type.Precision))
	}
	if element.Type.V == format.FixedLenByteArray {
		element.TypeLength.Set(int32(t.Length()))
	}
	return element
}

// Rows is the number of rows so far.
func (w *Writer) Rows() int64 { return w.metadata.NumRows + w.groupRows }

// Size is the number of bytes of finished row groups.
func (w *Writer) Size() int64 { return w.sum.size }

// Append writes a batch that starts with a vector for each column.
func (w *Writer) Append(batch column.Batch) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, chunk := range w.chunks {
		if batch.Rows() >= parallelRows {
			group.Go(func() error { return chunk.append(&batch[i]) })
		} else if err := chunk.append(&batch[i]); err != nil {
			return err
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	buffered := 0
	for _, chunk := range w.chunks {
		buffered += chunk.uncompressed
	}
	if w.groupRows += int64(batch.Rows()); w.groupRows >= groupRows || buffered >= groupBytes {
		return w.flush()
	}
	return nil
}

func (w *Writer) flush() error {
	if w.groupRows == 0 {
		return nil
	}
	group := format.RowGroup{NumRows: w.groupRows, FileOffset: w.sum.size, Ordinal: int16(len(w.metadata.RowGroups))}
	for _, chunk := range w.chunks {
		metadata, pages, err := chunk.finish(&w.sum)
		if err != nil {
			return err
		}
		start := w.indexes.Len()
		if err := thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(&w.indexes)).Encode(&format.OffsetIndex{PageLocations: pages}); err != nil {
			return err
		}
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: metadata, OffsetIndexOffset: int64(start), OffsetIndexLength: int32(w.indexes.Len() - start)})
		group.TotalByteSize += metadata.TotalUncompressedSize
		group.TotalCompressedSize += metadata.TotalCompressedSize
	}
	w.metadata.RowGroups = append(w.metadata.RowGroups, group)
	w.metadata.NumRows, w.groupRows = w.Rows(), 0
	return nil
}

// Close finishes the file, which must have a row.
func (w *Writer) Close() (Info, error) {
	if err := w.flush(); err != nil {
		return Info{}, err
	}
	for _, group := range w.metadata.RowGroups {
		for i := range group.Columns {
			group.Columns[i].OffsetIndexOffset += w.sum.size
		}
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &w.metadata)
	if err != nil {
		return Info{}, err
	}
	tail := append(binary.LittleEndian.AppendUint32(append(w.indexes.Bytes(), footer...), uint32(len(footer))), magic...)
	_, err = w.sum.Write(tail)
	return Info{Rows: w.Rows(), Size: w.sum.size, Checksum: w.sum.checksum,
		TailSize: int64(len(tail)), TailChecksum: crc32.Checksum(tail, castagnoli)}, errors.Join(err, w.buffer.Flush())
}
