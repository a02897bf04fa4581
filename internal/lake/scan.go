package lake

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/schema"
)

// Read says which columns a read yields: exactly Fields, in order, under the fields' own names.
type Read struct {
	Fields []string
	// Located adds the integers _file and _position, by which Stage knows the rows of this state of the table.
	Located bool
	// Counted is how many of the last Fields are only counted, so that a mask leaves them as they are.
	Counted int
}

func locationColumns() []*plan.Column {
	return []*plan.Column{plan.NewColumn("_file", schema.Integer), plan.NewColumn("_position", schema.Integer)}
}

func (r Read) columns(fields []datafile.Column) []*plan.Column {
	if r.Located {
		return append(planColumns(fields), locationColumns()...)
	}
	return planColumns(fields)
}

// Scan gives a plan that yields every row. It checks the files first, since the engine does not.
func (t *Table) Scan(ctx context.Context, s engine.Session, r Read) (plan.Node, error) {
	if t.whole != nil {
		return t.masking(r, 0, func(open Read) (plan.Node, error) { return t.whole.Scan(ctx, s, open) })
	}
	fields, err := t.toRead(ctx, r.Fields)
	if err != nil {
		return nil, err
	}
	c, err := t.contents(ctx)
	if err != nil {
		return nil, err
	}
	recent := plan.Held(r.columns(fields), c.tail.read(t.snapshot, fields, c.tail.living(), r.fileNumber(c)))
	if len(c.data) == 0 {
		return recent, nil
	}
	source, columns, err := t.readFilesOf(ctx, c.data, fields)
	if err != nil {
		return nil, err
	}
	location, hasDeletes := locationColumns(), slices.ContainsFunc(c.data, func(file *dataFile) bool { return file.deletedRows > 0 })
	if r.Located || hasDeletes {
		source.File, source.Position = location[0], location[1]
	}
	var rows plan.Node = source
	if hasDeletes {
		deleted, err := loadDeleted(ctx, s, c.data)
		if err != nil {
			return nil, err
		}
		rows = &plan.Join{Kind: plan.Anti, Left: source, Right: deleted,
			Keys: []plan.JoinKey{{Left: location[0], Right: deleted.Cols[0]}, {Left: location[1], Right: deleted.Cols[1]}}}
	}
	if r.Located {
		columns = append(columns, location...)
	}
	return plan.UnionAll(selectRepeated(rows, columns), recent), nil
}

// readFilesOf yields every row of some data files, deleted ones too, and gives the column of each field.
func (t *Table) readFilesOf(ctx context.Context, files []*dataFile, fields []datafile.Column) (*plan.Parquet, []*plan.Column, error) {
	source, columns := newParquet(fields, len(files))
	source.Layout = t.sharedLayout(files)
	return source, columns, inParallel(ctx, files, func(ctx context.Context, i int, file *dataFile) (err error) {
		source.Paths[i], err = t.verifiedPath(ctx, file.Path, file.Info)
		return err
	})
}

// fileNumber is the _file of the tail's rows, or -1 if the read has no places.
func (r Read) fileNumber(c *contents) int {
	if r.Located {
		return len(c.data)
	}
	return -1
}

// sharedLayout is nil if a file was written under an earlier schema.
func (t *Table) sharedLayout(files []*dataFile) (layout []plan.StoredField) {
	if slices.ContainsFunc(files, func(file *dataFile) bool { return file.SchemaID != t.snapshot.SchemaID }) {
		return nil
	}
	for _, column := range columnsOf(t.snapshot) {
		layout = append(layout, plan.StoredField{ID: column.ID, Name: column.Name})
	}
	return layout
}

// newParquet reads each field once, and gives the column of each, however often it was named.
func newParquet(fields []datafile.Column, files int) (*plan.Parquet, []*plan.Column) {
	source := &plan.Parquet{Paths: make([]string, files)}
	columns := planColumns(fields)
	for i, field := range fields {
		if at := slices.Index(source.FieldIDs, field.ID); at >= 0 {
			columns[i] = source.Cols[at]
		} else {
			source.Cols, source.FieldIDs = append(source.Cols, columns[i]), append(source.FieldIDs, field.ID)
		}
	}
	return source, columns
}

// selectRepeated is plan.Select for columns that may repeat.
func selectRepeated(input plan.Node, columns []*plan.Column) plan.Node {
	if slices.Equal(columns, input.Columns()) {
		return input
	}
	return &plan.Project{Input: input, Cols: plan.Fresh(columns), Exprs: plan.Exprs(columns)}
}

func (t *Table) verifiedPath(ctx context.Context, path string, info datafile.Info) (string, error) {
	local, err := t.hold(ctx, path)
	if err != nil {
		return "", err
	}
	return local, t.verify(ctx, path, info)
}

func loadDeleted(ctx context.Context, s engine.Session, files []*dataFile) (*plan.Temp, error) {
	return s.LoadBatches(ctx, locationColumns(), func(add func(column.Batch) error) error {
		places, positions := column.NewBatch([]schema.Type{schema.Integer, schema.Integer}), make([]uint32, 2048)
		for i, file := range files {
			for _, bitmap := range file.deleted {
				for all := bitmap.ManyIterator(); ; places.Reset() {
					for _, position := range positions[:all.NextMany(positions)] {
						places[0].AppendInt(int64(i))
						places[1].AppendInt(int64(position))
					}
					if places.Rows() == 0 {
						break
					}
					if err := cmp.Or(ctx.Err(), add(places)); err != nil {
						return err
					}
				}
			}
		}
		return nil
	})
}

// scanWhere holds the rows that narrow keeps. It is given the rows, and the columns of the tested fields.
func (t *Table) scanWhere(ctx context.Context, s engine.Session, r Read, tested []string,
	narrow func(rows plan.Node, tested []*plan.Column) plan.Node) (plan.Node, int64, error) {
	rows, err := t.Scan(ctx, s, Read{Fields: slices.Concat(tested, r.Fields), Located: r.Located})
	if err != nil {
		return nil, 0, err
	}
	columns := rows.Columns()
	kept, err := s.Materialize(ctx, plan.Select(narrow(rows, columns[:len(tested)]), columns[len(tested):]...))
	if err != nil {
		return nil, 0, err
	}
	return kept, t.Rows, nil
}
