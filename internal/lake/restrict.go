package lake

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/schema"
)

// Restricted is the view as one reader may see it: only the tables for which shown gives a shape, with nulls in the
// fields that the shape marks as masked. It lasts as long as this view, and is not closed.
func (v *View) Restricted(shown func(*Table) *schema.Table) *View {
	part := &View{lake: v.lake, reader: v.reader, held: v.held, position: v.position, steps: v.steps, tables: map[string]*Table{}, whole: v}
	for id, table := range v.tables {
		switch shape := shown(table); {
		case shape == nil:
		case slices.ContainsFunc(shape.Fields, func(f schema.Field) bool { return f.Masked }):
			snapshot := *table.snapshot
			snapshot.Schema, snapshot.Metadata = shape, "" // its bounds quote values
			part.tables[id] = part.newTable(&snapshot)
			part.tables[id].whole = table
		default:
			part.tables[id] = table
		}
	}
	return part
}

// Whole is the view with no restriction.
func (v *View) Whole() *View {
	if v.whole != nil {
		return v.whole
	}
	return v
}

// masking reads from the whole table only what is not masked, and yields nulls for the rest. The fields start at a column.
func (t *Table) masking(r Read, first int, read func(Read) (plan.Node, error)) (plan.Node, error) {
	open, nulls := Read{Located: r.Located}, map[int]schema.Field{}
	for i, name := range r.Fields {
		if field, _ := t.Schema.Field(name); field.Masked && i < len(r.Fields)-r.Counted {
			nulls[first+i] = field
		} else {
			open.Fields = append(open.Fields, name)
		}
	}
	rows, err := read(open)
	if rows == nil || err != nil {
		return nil, err
	}
	padded := &plan.Project{Input: rows, Cols: slices.Clone(rows.Columns()), Exprs: plan.Exprs(rows.Columns())}
	for _, at := range slices.Sorted(maps.Keys(nulls)) {
		padded.Cols = slices.Insert(padded.Cols, at, plan.NewColumn(nulls[at].Name, nulls[at].Type))
		padded.Exprs = slices.Insert(padded.Exprs, at, plan.Expr(plan.Null(nulls[at].Type)))
	}
	return padded, nil
}

// errMasked stops every way of reading that does not go through masking.
func errMasked(table *schema.Table, field string) error {
	return fmt.Errorf("%s.%s is masked, and cannot be read in this way", table.Name, field)
}

type watcherKey struct{}

// Watched tells a function of each object's fields that are read under the context, perhaps from several goroutines.
func Watched(ctx context.Context, watch func(object schema.Name, fields []string)) context.Context {
	return context.WithValue(ctx, watcherKey{}, watch)
}

// toRead resolves fields that are about to be read.
func (t *Table) toRead(ctx context.Context, names []string) ([]datafile.Column, error) {
	if watch, watched := ctx.Value(watcherKey{}).(func(schema.Name, []string)); watched {
		watch(t.Schema.Name, names)
	}
	return findColumns(t.snapshot, names)
}
