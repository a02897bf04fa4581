package delta

import (
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// source reads some fields of a lake table into given columns, and counts what it reads.
type source struct {
	run     *run
	table   *lake.Table
	read    lake.Read
	columns []*plan.Column // one per field, then the row's place if it is read
}

func (r *run) newSource(name schema.Name, table *lake.Table, fields []string, columns []*plan.Column) source {
	if table == nil {
		r.fail(fmt.Errorf("%s is not in the lake; run again with --full", name))
	}
	return source{run: r, table: table, read: lake.Read{Fields: fields}, columns: columns}
}

func (r *run) input(n *plan.Scan) source {
	return r.newSource(n.Table.Name, r.env.Input(n.Table.Name), n.Fields, n.Cols)
}

// storedRows reads every field of a table, and each row's place: what a write needs of the rows that it replaces.
func (r *run) storedRows(table *lake.Table) source {
	return r.newSource(table.Schema.Name, table, table.Schema.FieldNames(), plan.ColumnsFor(table.Schema.Fields)).located()
}

func (s source) located() source {
	s.read.Located = true
	s.columns = append(slices.Clone(s.columns), plan.NewColumn("_file", schema.Integer), plan.NewColumn("_position", schema.Integer))
	return s
}

func (s source) fetch(read func() (plan.Node, int64, error)) plan.Node {
	if s.run.err == nil {
		rows, count, err := read()
		if s.run.fail(err); err == nil {
			s.run.outcome.RowsRead += count
			return plan.As(rows, s.columns)
		}
	}
	return plan.Empty(s.columns)
}

func (s source) scan() plan.Node {
	if s.run.env.Cluster != nil {
		return s.fetch(s.scanFiles)
	}
	return s.fetch(func() (plan.Node, int64, error) {
		rows, err := s.table.Scan(s.run.ctx, s.run.env.Session, s.read)
		return rows, s.table.Rows, err
	})
}

// find yields exactly the selected rows, through an index.
func (s source) find(wanted selection) plan.Node {
	if s.run.err != nil || wanted.isEmpty() {
		return plan.Empty(s.columns)
	}
	ctx, session := s.run.ctx, s.run.env.Session
	fields := fieldsOf(wanted.columns, s.columns, s.read.Fields)
	if wanted.span != nil {
		return s.fetch(func() (plan.Node, int64, error) {
			return s.table.Between(ctx, session, s.read, fields[0], wanted.span.low, wanted.span.high)
		})
	}
	by := lookupFields(s.table.Schema, fields)
	if len(by) == 0 {
		return wanted.keep(s.scan())
	}
	keys := &plan.Project{Input: wanted.values}
	for _, name := range by {
		field, _ := s.table.Schema.Field(name)
		keys.Cols = append(keys.Cols, plan.NewColumn(name, field.Type))
		keys.Exprs = append(keys.Exprs, plan.Convert(wanted.values.Columns()[slices.Index(fields, name)], field.Type))
	}
	rows := s.fetch(func() (plan.Node, int64, error) { return s.table.Lookup(ctx, session, s.read, by, keys) })
	if len(by) < len(fields) {
		return wanted.keep(rows)
	}
	return rows
}

// fieldsOf names the fields that some of the columns hold.
func fieldsOf(some, columns []*plan.Column, fields []string) []string {
	names := make([]string, len(some))
	for i, column := range some {
		names[i] = fields[slices.Index(columns, column)]
	}
	return names
}

// feedChange nets an input's feed from the cursor to the pinned version.
func (r *run) feedChange(n *plan.Scan) change {
	input := r.input(n)
	cursor := r.env.State.Cursors[n.Table.Name.ID()]
	if r.err != nil || input.table.Version == cursor {
		return unchanged(n)
	}
	changeType := plan.NewColumn("_change_type", schema.Text)
	input.columns = append([]*plan.Column{plan.NewColumn("_version", schema.Integer), changeType}, n.Cols...)
	feed := input.fetch(func() (plan.Node, int64, error) { return input.table.Feed(r.ctx, r.env.Session, n.Fields, cursor) })
	adds := plan.Or(plan.Compare("=", changeType, plan.Text("insert")), plan.Compare("=", changeType, plan.Text("update_postimage")))
	weighted, weight := plan.Extend(feed, "weight", plan.If(adds, plan.Int(1), plan.Int(-1)))
	return r.settleWeights(plan.Select(weighted, append(slices.Clone(n.Cols), weight)...), r.isKeyed(n))
}
