package files

import (
	"context"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/ingest/files/source"
)

// CopyColumns is a quick Read for a Parquet file whose columns already have their fields' types. It appends to a vector
// for each Column, and calls copied after every few rows. For any other file it appends nothing, and plain is false.
// After an error, what was appended must be thrown away, and only Read can tell whether the file is bad.
func CopyColumns(ctx context.Context, path string, o Options, columns []Column, into []*column.Vector,
	progress func(bytes int64), copied func() error) (summary Summary, plain bool, err error) {
	request := o.request(columns)
	request.Progress = progress
	opened, err := source.Open(ctx, path, request)
	if err != nil {
		return summary, false, err
	}
	defer opened.Close()
	if opened.Types == nil || len(o.Nulls) > 0 {
		return summary, false, nil
	}
	table, copies := bind(opened, columns), make([]source.Copy, len(columns))
	for i, places := range table.places {
		copies[i] = source.Copy{Position: -1, To: into[i], Required: columns[i].Required, Local: columns[i].Timezone != ""}
		if len(places) > 0 {
			if copies[i].Position = places[0].position; places[0].path != "" {
				return summary, false, nil
			}
		}
	}
	if !table.CanCopy(copies) {
		return summary, false, nil
	}
	if err := table.checkColumns(); err != nil {
		return summary, true, err
	}
	summary.Rows, err = table.CopyColumns(copies, copied)
	summary.NewColumns, summary.MissingColumns = table.unmatched()
	summary.Warnings, summary.HasHeader = table.Warnings, true
	return summary, true, err
}
