package delta

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// resultTable holds the true result of an output that keeps rows. In the object itself, a row that left the result
// cannot be told from one whose key a new row collides with.
func (p *Program) resultTable(output Output) *schema.Table {
	name := schema.Name{Layer: schema.State, Object: p.id + "/result/" + output.Table.Name.ID()}
	return &schema.Table{Name: name, Fields: output.Table.Fields, Key: output.Table.Key}
}

func (r *run) advanceOutput(output Output) {
	c := r.netChange(output.Rows)
	if c.isEmpty() {
		return
	}
	if output.History {
		r.advanceHistory(output, c)
		return
	}
	exact := !computesFloats(output.Rows)
	if !output.KeepsRows {
		r.applyChange(output, output.Table, c, exact)
		return
	}
	r.applyChange(output, r.resultTable(output), c, exact)
	r.applyChange(output, output.Table, change{added: c.added, removed: c.added}, false)
}

// applyChange replaces the stored rows that have a touched key. A stored row that was not removed stays, and so
// collides with an added one. exact says that the removed rows are, value for value, stored ones.
func (r *run) applyChange(output Output, table *schema.Table, c change, exact bool) {
	base := r.env.View.Table(table.Name)
	if r.newSource(table.Name, base, nil, nil); r.err != nil {
		return
	}
	stored := r.storedRows(base)
	key, storedKey := keyOf(table, c.added.Columns()), keyOf(table, stored.columns)
	touched := r.selectionOf(c.touched(), key, storedKey)
	if exact && len(key) > 0 {
		if old := r.placed(stored, touched, c.removed); old != nil {
			current := r.hold(c.added)
			r.checkKey(output, current)
			r.stageOutput(base, table, old, current)
			return
		}
	}
	old := r.hold(stored.find(touched))
	staying := plan.JoinOn(plan.Anti, plan.Select(old, stored.columns[:len(table.Fields)]...), c.removed, storedKey, key)
	current := r.hold(plan.UnionAll(c.added, staying))
	r.checkKey(output, current)
	r.stageOutput(base, table, old, current)
}

// computesFloats reports whether a row's old values, worked out again, might differ from those stored in their last bits.
// They may too if another engine stored them.
func computesFloats(root plan.Node) (floats bool) {
	note := func(e plan.Expr) { floats = floats || e.Type().Kind == schema.KindFloat }
	for _, n := range plan.Nodes(root) {
		exprs := plan.Exprs(n.Columns())
		if project, ok := n.(*plan.Project); ok {
			exprs = project.Exprs
		}
		for _, e := range exprs {
			plan.Visit(e, note)
		}
	}
	return floats
}

// placed gives the removed rows their places, and fetches nothing of them but the key. It is nil if a touched key has a
// stored row that was not removed.
func (r *run) placed(stored source, touched selection, removed plan.Node) plan.Node {
	table, fields := stored.table.Schema, len(stored.read.Fields)
	keys := stored
	keys.read.Fields, keys.columns = table.Key, slices.Concat(touched.columns, stored.columns[fields:])
	read := r.outcome.RowsRead
	found := r.hold(keys.find(touched))
	old := r.hold(plan.Select(plan.JoinOn(plan.Inner, removed, found, keyOf(table, removed.Columns()), touched.columns),
		slices.Concat(removed.Columns(), stored.columns[fields:])...))
	if r.count(old) != r.count(found) {
		r.outcome.RowsRead = read
		return nil
	}
	return old
}

func (r *run) rebuildOutput(output Output) {
	current := r.hold(r.whole(output.Rows))
	r.checkKey(output, current)
	if output.History {
		r.rebuildHistory(output, current)
		return
	}
	if output.KeepsRows {
		r.replaceAll(r.resultTable(output), current)
		if base := r.env.View.Table(output.Table.Name); base != nil {
			current = r.hold(plan.UnionAll(current, r.leftBehind(base, output.Table, current)))
			r.checkKey(output, current)
		}
	}
	r.replaceAll(output.Table, current)
}

// leftBehind yields, in the table's present shape, the stored rows that the result no longer has.
func (r *run) leftBehind(base *lake.Table, table *schema.Table, current plan.Node) plan.Node {
	stored := reshaped(r.storedRows(base).scan(), table)
	return plan.JoinOn(plan.Anti, stored, current, keyOf(table, stored.Columns()), keyOf(table, current.Columns()))
}

// reshaped gives stored rows a table's present fields.
func reshaped(stored plan.Node, table *schema.Table) plan.Node {
	kept := slices.DeleteFunc(slices.Clone(stored.Columns()), func(c *plan.Column) bool { return c.Name == schema.JoinedKey })
	stored = plan.Select(stored, kept...)
	for _, name := range table.Key {
		if field, _ := table.Field(name); plan.Find(stored, name) == nil {
			stored, _ = plan.Extend(stored, name, plan.Null(field.Type))
		}
	}
	return plan.WithSystemFields(stored, table, plan.Origin{})
}

func (r *run) replaceAll(table *schema.Table, current plan.Node) {
	base, old := r.everythingStored(table.Name)
	r.stageOutput(base, table, old, current)
}

// everythingStored is nil for a new table. A damaged one starts afresh, if the user asked for the rebuild.
func (r *run) everythingStored(name schema.Name) (base *lake.Table, rows plan.Node) {
	if base = r.env.View.Table(name); base == nil || r.err != nil {
		return nil, nil
	}
	if rows = r.storedRows(base).scan(); !r.env.Forced || !errors.Is(r.err, lake.ErrDamaged) {
		return base, rows
	}
	r.err, r.outcome.Drops = nil, append(r.outcome.Drops, name)
	if name.Layer != schema.State {
		r.outcome.Warnings = append(r.outcome.Warnings, fmt.Sprintf("%s was damaged, so it starts again at version 1, and what reads it rebuilds", name))
	}
	return nil, nil
}

func (r *run) stageOutput(base *lake.Table, table *schema.Table, old, current plan.Node, own ...lake.Index) {
	current = plan.As(current, plan.ColumnsFor(table.Fields))
	r.stage(lake.Write{Base: base, Schema: table, Old: old, New: current, Indexes: slices.Concat(r.env.Indexes[table.Name.ID()], own)})
}

// keyOf picks the key out of columns that start with one per field.
func keyOf(table *schema.Table, columns []*plan.Column) []*plan.Column {
	return columnsOf(table, table.Key, columns)
}

func columnsOf(table *schema.Table, fields []string, columns []*plan.Column) []*plan.Column {
	picked := make([]*plan.Column, len(fields))
	for i, name := range fields {
		picked[i] = columns[table.Index(name)]
	}
	return picked
}
