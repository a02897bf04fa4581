package lake

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/schema"
)

// feedColumns are named for their ids, since a field may have any name.
func feedColumns(next *catalog.Snapshot) []datafile.Column {
	columns := columnsOf(next)
	for i := range columns {
		columns[i].Name, columns[i].Required = "field_"+strconv.Itoa(columns[i].ID), false
	}
	return append(columns, datafile.Column{ID: changeTypeID, Name: "_change_type", Type: schema.Text})
}

// feedWriter writes a draft's feed file, which it starts at the first change.
type feedWriter struct {
	draft  *draft
	file   catalog.File
	out    io.WriteCloser
	writer *datafile.Writer
}

func (w *feedWriter) add(ctx context.Context, changes column.Batch) (err error) {
	if w.out == nil {
		w.file = w.draft.newFile(catalog.FeedFile, feedFolder, ".parquet")
		if w.out, err = w.draft.create(ctx, w.file.Path); err != nil {
			return err
		}
		w.writer = datafile.NewWriter(w.out, feedColumns(w.draft.next))
	}
	return w.writer.Append(changes)
}

func (w *feedWriter) finish() (err error) {
	w.file.Info, err = w.writer.Close()
	err, w.out = errors.Join(err, w.out.Close()), nil
	return err
}

// remove takes back a feed of nothing but inserts, for which the data files stand.
func (w *feedWriter) remove(ctx context.Context) error {
	if w.out == nil {
		return nil
	}
	if err := errors.Join(w.finish(), w.draft.lake.files.Remove(ctx, w.file.Path)); err != nil {
		return err
	}
	w.draft.created = slices.DeleteFunc(w.draft.created, func(name string) bool { return name == w.file.Path })
	return nil
}

// abandon closes a file that a failure left open.
func (w *feedWriter) abandon() {
	if w.out != nil {
		_ = w.out.Close() // the draft is about to be discarded
	}
}
