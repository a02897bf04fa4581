package lake

import (
	"context"
	"io"

	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/lake/datafile"
)

// dataWriter adds data files of bounded size to a draft, and makes their indexes in the same pass.
type dataWriter struct {
	draft    *draft
	columns  []datafile.Column
	progress func(rows int64)
	written  []catalog.File
	rows     int64

	// The open file.
	file     catalog.File
	out      io.WriteCloser
	writer   *datafile.Writer
	builders []*indexBuilder
	digests  [][]uint64
}

// writeData gives the data files that hold what fill copies.
func (d *draft) writeData(ctx context.Context, progress func(int64), fill func(*dataWriter) error) ([]catalog.File, error) {
	w := &dataWriter{draft: d, columns: columnsOf(d.next), progress: progress}
	err := fill(w)
	if err == nil {
		err = w.finishFile(ctx)
	}
	if w.out != nil {
		_ = w.out.Close() // the draft is about to be discarded
	}
	return w.written, err
}

// copy writes the rows of a file that choose marks. It is asked about one slice after another, from the top.
func (w *dataWriter) copy(ctx context.Context, source *datafile.Reader, choose func(first int64, keep []bool) error) error {
	cursors := make([]*datafile.Cursor, len(w.columns))
	for i, column := range w.columns {
		cursors[i] = source.FieldCursor(column)
		defer cursors[i].Close()
	}
	limits := w.draft.lake.limits
	keep := make([]bool, min(int64(source.SliceRows()), source.Rows(), limits.fileRows))
	for first := int64(0); first < source.Rows(); first += int64(len(keep)) {
		keep = keep[:min(int64(len(keep)), source.Rows()-first)]
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := choose(first, keep); err != nil {
			return err
		}
		if err := w.append(ctx, source, cursors, keep); err != nil {
			return err
		}
		if w.writer != nil && (w.writer.Rows() >= limits.fileRows || w.writer.Size() >= limits.fileBytes) {
			if err := w.finishFile(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *dataWriter) append(ctx context.Context, source *datafile.Reader, cursors []*datafile.Cursor, keep []bool) error {
	var kept int64
	for _, marked := range keep {
		if marked {
			kept++
		}
	}
	if kept == 0 {
		for _, cursor := range cursors {
			cursor.Skip(len(keep))
		}
		return nil
	}
	if w.writer == nil {
		if err := w.startFile(ctx, source); err != nil {
			return err
		}
	}
	if err := w.writer.Append(cursors, keep, w.digests); err != nil {
		return err
	}
	for _, builder := range w.builders {
		builder.add(w.digests)
	}
	if w.rows += kept; w.progress != nil {
		w.progress(w.rows)
	}
	return nil
}

func (w *dataWriter) startFile(ctx context.Context, sample *datafile.Reader) (err error) {
	w.file = w.draft.newFile(catalog.DataFile, dataFolder, ".parquet")
	w.builders, w.digests = nil, make([][]uint64, len(w.columns))
	for _, spec := range w.draft.indexes {
		builder := newIndexBuilder(spec, w.columns)
		w.builders = append(w.builders, builder)
		for _, column := range builder.columns {
			w.digests[column] = []uint64{}
		}
	}
	if w.out, err = w.draft.create(ctx, w.file.Path); err != nil {
		return err
	}
	w.writer, err = datafile.NewWriter(w.out, w.columns, sample)
	return err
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
		if err := w.draft.writeBytes(ctx, indexPath(w.file.Path, builder.spec), builder.Finish(w.file.Checksum)); err != nil {
			return err
		}
	}
	w.written = append(w.written, w.file)
	w.draft.added = append(w.draft.added, w.file)
	w.draft.data = append(w.draft.data, &dataFile{File: w.file})
	return nil
}
