package lake

import (
	"context"
	"slices"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/engine/move"
	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/schema"
)

// The plans here yield changes: the new schema's fields, then the change type and,
// for a row that leaves, its _file and _position.

func changeColumns(next *catalog.Snapshot) []*plan.Column {
	return append(planColumns(feedColumns(next)), locationColumns()...)
}

// inNewSchema yields stored rows under the new schema's fields, with null for those they lack, and their location.
func inNewSchema(old plan.Node, base, next *catalog.Snapshot) plan.Node {
	stored := old.Columns()
	project := &plan.Project{Input: old, Cols: append(plan.ColumnsFor(next.Schema.Fields), locationColumns()...)}
	for i, field := range next.Schema.Fields {
		var value plan.Expr = plan.Null(field.Type)
		if at := slices.Index(base.FieldIDs, next.FieldIDs[i]); at >= 0 {
			value = plan.Convert(stored[at], field.Type)
		}
		project.Exprs = append(project.Exprs, value)
	}
	project.Exprs = append(project.Exprs, plan.Exprs(stored[len(base.FieldIDs):])...)
	return project
}

// typed yields new rows in new columns of the fields' own types.
func typed(rows plan.Node, columns []*plan.Column) plan.Node {
	project := &plan.Project{Input: rows, Cols: columns}
	for i, column := range rows.Columns() {
		project.Exprs = append(project.Exprs, plan.Convert(column, columns[i].T))
	}
	return project
}

// replaceAll deletes every old row and inserts every new one, without a join.
func replaceAll(old, fresh plan.Node, output []*plan.Column) plan.Node {
	deleted := slices.Insert(plan.Exprs(old.Columns()), len(fresh.Columns()), plan.Expr(plan.Text(Delete)))
	inserted := append(plan.Exprs(fresh.Columns()), plan.Text(Insert), plan.Null(schema.Integer), plan.Null(schema.Integer))
	return plan.UnionAll(&plan.Project{Input: old, Cols: output, Exprs: deleted},
		&plan.Project{Input: fresh, Cols: plan.Fresh(output), Exprs: inserted})
}

// diff pairs old and new rows by key, drops the equal pairs, and yields each side of the rest as a row.
// It reads each input once, and nothing in it but the join holds rows, so it spills when it must.
func diff(old, fresh plan.Node, shape *schema.Table, output []*plan.Column) plan.Node {
	before, after := old.Columns(), fresh.Columns()
	location := before[len(after):]
	fresh, marked := plan.Extend(fresh, "new", plan.Bool(true))
	var oldKey, newKey []*plan.Column
	for _, name := range shape.Key {
		oldKey, newKey = append(oldKey, before[shape.Index(name)]), append(newKey, after[shape.Index(name)])
	}
	if len(shape.Key) == 0 {
		var always *plan.Column
		old, always = plan.Extend(old, "old", plan.Bool(true))
		oldKey, newKey = []*plan.Column{always}, []*plan.Column{marked}
	}
	wasThere, isThere := plan.NotNull(location[0]), plan.NotNull(marked)
	unchanged := []plan.Expr{wasThere, isThere}
	for i := range after {
		if !slices.Contains(newKey, after[i]) {
			unchanged = append(unchanged, plan.Same(before[i], after[i]))
		}
	}
	changed := plan.Where(plan.JoinOn(plan.Full, old, fresh, oldKey, newKey), plan.Not(plan.And(unchanged...)))

	leaves := plan.NewColumn("leaves", schema.Boolean)
	sides := &plan.Values{Cols: []*plan.Column{leaves}, Rows: []schema.Row{{true}, {false}}}
	rows := plan.Where(&plan.Join{Kind: plan.Inner, Left: changed, Right: sides}, plan.If(leaves, wasThere, isThere))
	project := &plan.Project{Input: rows, Cols: output}
	for i := range after {
		project.Exprs = append(project.Exprs, plan.If(leaves, before[i], after[i]))
	}
	project.Exprs = append(project.Exprs,
		plan.If(leaves, plan.If(isThere, plan.Text(UpdatePreimage), plan.Text(Delete)), plan.If(wasThere, plan.Text(UpdatePostimage), plan.Text(Insert))),
		plan.If(leaves, location[0], plan.Null(schema.Integer)),
		plan.If(leaves, location[1], plan.Null(schema.Integer)))
	return project
}

// diffHeld is diff for rows that may be few, which are compared where they lie.
func diffHeld(ctx context.Context, s engine.Session, old, fresh plan.Node, shape *schema.Table, output []*plan.Column) (plan.Node, error) {
	before, err := s.Materialize(ctx, old)
	if err != nil {
		return nil, err
	}
	after, err := s.Materialize(ctx, fresh)
	if err != nil {
		return nil, err
	}
	if before.Set == nil || after.Set == nil {
		return diff(before, after, shape, output), nil
	}
	key := make([]int, len(shape.Key))
	for i, name := range shape.Key {
		key[i] = shape.Index(name)
	}
	leaving, arriving := move.Labelled(before), move.Labelled(after)
	d := change.Diff(leaving, arriving, key)
	fields, types := len(shape.Fields), make([]schema.Type, len(output))
	for i, column := range output {
		types[i] = column.T
	}
	part := func(rows *change.Set, picked []int32, changeType string) *change.Set {
		rows = rows.Pick(picked)
		nowhere := make([]change.Cell, len(picked))
		place := append(rows.Columns[fields:], nowhere, nowhere)[:2]
		named := [][]change.Cell{slices.Repeat([]change.Cell{change.OfText(changeType)}, len(picked))}
		return &change.Set{Columns: slices.Concat(rows.Columns[:fields], named, place), Rows: len(picked)}
	}
	return plan.Held(output, change.Union(types, part(leaving, d.Deleted, Delete), part(leaving, d.Before, UpdatePreimage),
		part(arriving, d.After, UpdatePostimage), part(arriving, d.Inserted, Insert))), nil
}
