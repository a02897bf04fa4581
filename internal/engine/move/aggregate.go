package move

import (
	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// aggregate makes rows distinct, counts them, nets their weights, and picks extremes.
func aggregate(n *plan.Aggregate, input rows) *change.Set {
	keys := input.project(plan.Exprs(n.Groups), plan.TypesOf(n.Groups))
	if keys == nil {
		return nil
	}
	groups := keys.Group()
	result := keys.Pick(groups.First)
	if len(n.Groups) == 0 {
		result.Rows = 1
	}
	for _, measure := range n.Measures {
		cells, ok := measured(measure, input, groups.Of, result.Rows)
		if !ok {
			return nil
		}
		result = result.With(measure.Col.T, cells)
	}
	return result
}

func measured(m plan.Measure, input rows, groupOf []int32, groups int) ([]change.Cell, bool) {
	var arg plan.Expr = plan.Bool(true)
	if len(m.Args) > 0 {
		arg = m.Args[0]
	}
	cells, ok := input.cells(arg, arg.Type())
	switch {
	case !ok || m.Distinct || len(m.Args) > 1:
	case m.Func == "count" && m.Col.T.Kind == schema.KindInteger:
		return counts(cells, groupOf, groups), true
	case !arg.Type().SameStorage(m.Col.T):
	case m.Func == "sum" && m.Col.T.Kind == schema.KindInteger:
		return netWeights(cells, groupOf, groups)
	case m.Func == "min" || m.Func == "max":
		return extremes(cells, groupOf, groups, orderOf(plan.SortKey{Col: m.Col, Descending: m.Func == "max"})), true
	}
	return nil, false
}

func counts(cells []change.Cell, groupOf []int32, groups int) []change.Cell {
	totals := make([]int64, groups)
	for row, cell := range cells {
		if cell != change.Null {
			totals[groupOf[row]]++
		}
	}
	return change.Integers(totals)
}

// netWeights leaves an overflow to the engine.
func netWeights(cells []change.Cell, groupOf []int32, groups int) ([]change.Cell, bool) {
	totals, weighed := make([]int64, groups), make([]bool, groups)
	for row, cell := range cells {
		if cell == change.Null {
			continue
		}
		group, weight := groupOf[row], cell.Int()
		total := totals[group] + weight
		if (total > totals[group]) != (weight > 0) {
			return nil, false
		}
		totals[group], weighed[group] = total, true
	}
	net := change.Integers(totals)
	for group := range net {
		if !weighed[group] {
			net[group] = change.Null
		}
	}
	return net, true
}

// extremes picks each group's first cell in an order that puts nulls last.
func extremes(cells []change.Cell, groupOf []int32, groups int, order func(a, b change.Cell) int) []change.Cell {
	first := make([]change.Cell, groups)
	for row, cell := range cells {
		if order(cell, first[groupOf[row]]) < 0 {
			first[groupOf[row]] = cell
		}
	}
	return first
}
