package optimize

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// fillNearest turns each as-of join into a window: both sides in one order, in which a left row takes the values of
// the last right row before it.
func fillNearest(roots []plan.Node) []plan.Node {
	facts := plan.NewFacts()
	return plan.MapAll(roots, func(n plan.Node) plan.Node {
		if join, ok := n.(*plan.Join); ok && join.Nearest != nil {
			return filled(join, facts)
		}
		return n
	})
}

func filled(n *plan.Join, facts *plan.Facts) plan.Node {
	leftKeys, rightKeys := n.KeyColumns()
	leftKeys, rightKeys = append(leftKeys, n.Nearest.Left), append(rightKeys, n.Nearest.Right)
	shared, isRight := plan.Fresh(leftKeys), plan.NewColumn("is_right", schema.Boolean)
	keys, time := shared[:len(n.Keys)], shared[len(n.Keys)]
	left, right := n.Left.Columns(), n.Right.Columns()
	carried := plan.Fresh(right)
	columns := slices.Concat(left, carried, shared, []*plan.Column{isRight})
	var usable []plan.Expr
	for i, key := range rightKeys {
		if i == len(n.Keys) || !n.Keys[i].NullsEqual {
			usable = append(usable, plan.NotNull(key))
		}
	}
	both := &plan.Union{Cols: columns, Inputs: []plan.Node{
		&plan.Project{Input: n.Left, Cols: columns, Exprs: slices.Concat(plan.Exprs(left), plan.Nulls(right), plan.Exprs(leftKeys), []plan.Expr{plan.Bool(false)})},
		&plan.Project{Input: plan.Where(n.Right, usable...), Cols: columns, Exprs: slices.Concat(plan.Nulls(left), plan.Exprs(right), plan.Exprs(rightKeys), []plan.Expr{plan.Bool(true)})},
	}}
	order := totalOrder([]plan.SortKey{
		{Col: time, Descending: strings.HasPrefix(n.Nearest.Operator, "<"), NullsFirst: true},
		{Col: isRight, Descending: strings.HasSuffix(n.Nearest.Operator, "=")},
	}, both, facts)

	window := &plan.Window{Input: both, Partition: keys}
	upToHere := &plan.Frame{Rows: true, Start: plan.FrameBound{Unbounded: true}}
	last := func(value plan.Expr) plan.Expr {
		measure := plan.Measure{Col: plan.NewColumn("nearest", value.Type()), Func: "last_value", Args: []plan.Expr{value}}
		window.Funcs = append(window.Funcs, plan.WindowFunc{Measure: measure, Order: order, Frame: upToHere, IgnoreNulls: true})
		return measure.Col
	}
	results := plan.Exprs(left)
	for _, column := range carried {
		isNull := last(plan.If(isRight, plan.IsNull(column), plan.Null(schema.Boolean)))
		results = append(results, plan.If(isNull, plan.Null(column.T), last(column)))
	}
	return &plan.Project{Input: plan.Where(window, plan.Not(isRight)), Cols: n.Columns(), Exprs: results}
}
