package delta

import (
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// state is the State table that holds one node's result.
type state struct {
	node plan.Node
	// source yields the stored rows: the node's columns, and any more that maintenance needs.
	source  plan.Node
	table   *schema.Table
	indexes []lake.Index
}

// store gives a node a State table for its result.
func (p *Program) store(n, source plan.Node, key []*plan.Column) {
	p.stored[n], p.maintained = p.newState(n, source, key, source), append(p.maintained, n)
}

// newState names a table after a plan of what it holds, so that an edit elsewhere leaves it alone.
func (p *Program) newState(n, source plan.Node, key []*plan.Column, namesake plan.Node) *state {
	table := &schema.Table{Name: schema.Name{Layer: schema.State, Object: p.id + "/" + plan.Fingerprint(namesake)[:16]}}
	for slices.ContainsFunc(p.states, func(other *state) bool { return other.table.Name == table.Name }) {
		table.Name.Object += "+"
	}
	for i, column := range source.Columns() {
		field := schema.Field{Name: fmt.Sprintf("c%d", i), Type: column.T.Plain()}
		if field.Type == schema.Null {
			field.Type = schema.Text
		}
		table.Fields = append(table.Fields, field)
	}
	table.Key = fieldsOf(key, source.Columns(), table.FieldNames())
	p.states = append(p.states, &state{node: n, source: source, table: table})
	return p.states[len(p.states)-1]
}

// visible keeps the node's own columns of stored rows.
func (s *state) visible(rows plan.Node) plan.Node { return plan.Select(rows, s.node.Columns()...) }

// own keeps the stored columns of rows, without their place.
func (s *state) own(rows plan.Node) plan.Node { return plan.Select(rows, s.source.Columns()...) }

// state reads a State table as the last run left it.
func (r *run) state(s *state) source {
	return r.newSource(s.table.Name, r.env.View.Table(s.table.Name), s.table.FieldNames(), s.source.Columns())
}

// updateState stages the replacement of some stored rows, read with their place, and gives the node's change.
func (r *run) updateState(s *state, old, current plan.Node) change {
	r.stageState(s, r.env.View.Table(s.table.Name), old, current)
	return change{added: s.visible(current), removed: s.visible(old)}
}

// replaceState stages the replacement of all stored rows.
func (r *run) replaceState(s *state, current plan.Node) {
	base, old := r.everythingStored(s.table.Name)
	r.stageState(s, base, old, current)
}

func (r *run) stageState(s *state, base *lake.Table, old, current plan.Node) {
	if base != nil && r.err == nil {
		old = convertAll(old, r.storedRows(base).columns)
	}
	r.stage(lake.Write{Base: base, Schema: s.table, Old: old, New: convertAll(current, plan.ColumnsFor(s.table.Fields)), Indexes: s.indexes})
}

// convertAll yields rows, by position, in other columns.
func convertAll(rows plan.Node, columns []*plan.Column) plan.Node {
	project := &plan.Project{Input: rows, Cols: columns}
	for i, column := range rows.Columns() {
		project.Exprs = append(project.Exprs, plan.Convert(column, columns[i].T))
	}
	return project
}
