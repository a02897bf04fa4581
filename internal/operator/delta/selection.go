package delta

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// selection picks rows by their values in some columns: those in a list, with nulls equal, or those in a span.
// With no columns it picks every row, unless the list is empty.
type selection struct {
	columns []*plan.Column
	values  plan.Node // by position; may repeat
	span    *span     // instead of values, for one date or datetime column
}

// everything picks every row.
var everything = selection{values: &plan.Values{Rows: []schema.Row{{}}}}

// span includes both its ends.
type span struct {
	low, high schema.Value
}

// selectionOf picks rows whose columns `to` hold what some of the given rows hold in `from`.
func (r *run) selectionOf(rows plan.Node, from, to []*plan.Column) selection {
	if len(from) == 0 {
		return selection{values: r.hold(plan.Select(rows))}
	}
	s := selection{columns: from, values: &plan.Project{Input: rows, Cols: plan.Fresh(from), Exprs: plan.Exprs(from)}}
	s = s.onto(to)
	s.values = r.hold(plan.Distinct(s.values, s.values.Columns()...))
	return s
}

func (s selection) isEmpty() bool { return s.span == nil && plan.IsEmpty(s.values) }

// rows yields a list's values in the selected columns.
func (s selection) rows() plan.Node { return plan.As(s.values, s.columns) }

// onto moves the selection to other columns, by position. It picks more rows where one is nil or repeated.
func (s selection) onto(columns []*plan.Column) selection {
	moved := selection{span: s.span}
	var values []*plan.Column
	for i, column := range columns {
		if column != nil && !slices.Contains(moved.columns, column) {
			moved.columns = append(moved.columns, column)
			if s.span == nil {
				values = append(values, s.values.Columns()[i])
			}
		}
	}
	if s.span == nil {
		moved.values = plan.Select(s.values, values...)
	}
	return moved
}

// keep filters rows down to those picked.
func (s selection) keep(rows plan.Node) plan.Node {
	switch {
	case s.isEmpty():
		return plan.Empty(rows.Columns())
	case len(s.columns) == 0:
		return rows
	case s.span != nil:
		return plan.Where(rows, s.span.holds(s.columns[0]))
	}
	return plan.JoinOn(plan.Semi, rows, s.values, s.columns, s.values.Columns())
}

func (s span) holds(column *plan.Column) plan.Expr {
	return plan.And(
		plan.Compare(">=", column, &plan.Literal{Value: s.low, T: column.T}),
		plan.Compare("<=", column, &plan.Literal{Value: s.high, T: column.T}),
	)
}

// among keeps the columns that are available, and leaves nil in the others' places.
func among(columns, available []*plan.Column) []*plan.Column {
	kept := make([]*plan.Column, len(columns))
	for i, column := range columns {
		if slices.Contains(available, column) {
			kept[i] = column
		}
	}
	return kept
}

// present lists the columns that are not nil, each once.
func present(columns []*plan.Column) (kept []*plan.Column) {
	for _, column := range columns {
		if column != nil && !slices.Contains(kept, column) {
			kept = append(kept, column)
		}
	}
	return kept
}
