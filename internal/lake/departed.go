package lake

import (
	"context"
	"path"
	"slices"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/lake/datafile"
)

// Departed yields the rows that a table has had, as far as any file still holds them, whatever the retention. A row may
// come several times, and may be a present one too.
func (t *Table) Departed(ctx context.Context, s engine.Session, fields []string) (plan.Node, error) {
	wanted, err := findColumns(t.snapshot, fields)
	if err != nil {
		return nil, err
	}
	c, err := t.contents(ctx)
	if err != nil {
		return nil, err
	}
	known, err := t.reader.EveryFile(ctx, t.UUID)
	if err != nil {
		return nil, err
	}
	var logs []catalog.FeedPart
	var former []*dataFile
	for _, file := range known {
		if isLog(file.File) {
			logs = append(logs, catalog.FeedPart{Path: file.Path, Info: file.Info, Log: true})
		} else if file.Kind == catalog.DataFile && file.Rows > 0 && !slices.ContainsFunc(c.data, func(d *dataFile) bool { return d.Path == file.Path }) {
			former = append(former, &dataFile{File: file.File})
		}
	}
	output := append(plan.ColumnsFor(feedLead), planColumns(wanted)...)
	small, err := t.smallChanges(ctx, s, output, wanted, logs, 0, t.Version)
	if err != nil {
		return nil, err
	}
	left := plan.Or(plan.Compare("=", output[1], plan.Text(Delete)), plan.Compare("=", output[1], plan.Text(UpdatePreimage)))
	parts := []plan.Node{plan.Select(plan.Where(small, left), output[2:]...)}
	if len(former) > 0 {
		source, columns, err := t.readFilesOf(ctx, former, wanted)
		if err != nil {
			return nil, err
		}
		parts = append(parts, selectRepeated(source, columns))
	}
	deleted, err := t.deletedRows(ctx, s, c, wanted)
	return plan.UnionAll(append(parts, deleted)...), err
}

// deletedRows yields those that the present data files still hold.
func (t *Table) deletedRows(ctx context.Context, s engine.Session, c *contents, fields []datafile.Column) (plan.Node, error) {
	var count int64
	for _, file := range c.data {
		count += file.deletedRows
	}
	if count <= t.fetchLimit() {
		return t.gather(ctx, s, Read{}, fields, search{}, splitIntoBatches(c.data, deletedPositions(c.data)), change.Empty(datafile.TypesOf(fields)))
	}
	source, columns, err := t.readFilesOf(ctx, c.data, fields)
	if err != nil {
		return nil, err
	}
	location := locationColumns()
	source.File, source.Position = location[0], location[1]
	deleted, err := loadDeleted(ctx, s, c.data)
	if err != nil {
		return nil, err
	}
	return selectRepeated(plan.JoinOn(plan.Semi, source, deleted, location, deleted.Cols), columns), nil
}

func deletedPositions(files []*dataFile) [][]uint32 {
	positions := make([][]uint32, len(files))
	for i, file := range files {
		positions[i] = file.allDeleted().ToArray()
	}
	return positions
}

func isLog(file catalog.File) bool {
	return file.Kind == catalog.FeedFile && path.Ext(file.Path) == logSuffix
}
