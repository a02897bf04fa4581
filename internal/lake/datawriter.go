package lake

import (
	"context"
	"io"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/lake/datafile"
)

// dataWriter adds data files of bounded size to a draft, and makes their indexes in the same pass.
type dataWriter struct {
	draft    *draft
	columns  []datafile.Column
	schemaID int
	fileRows int64
	progress func(rows int64)
	written  []catalog.File
	rows     int64
	builders []*indexBuilder

	// The open file.
	file   catalog.File
	out    io.WriteCloser
	writer *datafile.Writer
}

// writeData gives the data files that hold what fill adds.
func (d *draft) writeData(ctx context.Context, progress func(int64), fill func(*dataWriter) error) ([]catalog.File, error) {
	w := d.newDataWriter(d.next, d.indexes)
	w.progress = progress
	return w.write(ctx, func() error { return fill(w) })
}

// newDataWriter writes rows in a snapshot's schema.
func (d *draft) newDataWriter(shape *catalog.Snapshot, indexes []catalog.Index) *dataWriter {
	w := &dataWriter{draft: d, columns: columnsOf(shape), schemaID: shape.SchemaID, fileRows: d.lake.limits.fileRows}
	for _, spec := range indexes {
		w.builders = append(w.builders, newIndexBuilder(spec, w.columns))
	}
	return w
}

func (w *dataWriter) write(ctx context.Context, fill func() error) ([]catalog.File, error) {
	err := fill()
	if err == nil {
		err = w.finishFile(ctx)
	}
	if w.out != nil {
		_ = w.out.Close() // the draft is about to be discarded
	}
	return w.written, err
}

// add writes a batch that starts with a vector for each field.
func (w *dataWriter) add(ctx context.Context, batch column.Batch) error {
	for batch.Rows() > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		if w.writer == nil {
			if err := w.startFile(ctx); err != nil {
				return err
			}
		}
		var fitting column.Batch
		fitting, batch = batch.Cut(int(w.fileRows - w.writer.Rows()))
		if err := w.writer.Append(fitting); err != nil {
			return err
		}
		for _, builder := range w.builders {
			builder.add(fitting)
		}
		if w.rows += int64(fitting.Rows()); w.progress != nil {
			w.progress(w.rows)
		}
		if w.writer.Rows() >= w.fileRows || w.writer.Size() >= w.draft.lake.limits.fileBytes {
			if err := w.finishFile(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *dataWriter) startFile(ctx context.Context) (err error) {
	w.file = w.draft.newFile(catalog.DataFile, dataFolder, ".parquet")
	w.file.SchemaID = w.schemaID
	if w.out, err = w.draft.create(ctx, w.file.Path); err != nil {
		return err
	}
	w.writer = datafile.NewWriter(w.out, w.columns)
	return nil
}

func (w *dataWriter) finishFile(ctx context.Context) (err error) {
	if w.writer == nil {
		return nil
	}
	if w.file.Info, err = w.writer.Close(); err != nil {
		return err
	}
	err = w.out.Close()
	if w.out, w.writer = nil, nil; err != nil {
		return err
	}
	for _, builder := range w.builders {
		if err := w.draft.writeBytes(ctx, indexPath(w.file.Path, builder.spec), builder.finish(w.file.Checksum)); err != nil {
			return err
		}
	}
	w.written = append(w.written, w.file)
	w.draft.added = append(w.draft.added, w.file)
	w.draft.data = append(w.draft.data, &dataFile{File: w.file})
	return nil
}
