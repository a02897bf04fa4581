package optimize

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
)

// breakTies makes every order that decides a result total, so that two runs cannot pick different rows.
func breakTies(roots []plan.Node) []plan.Node {
	facts := plan.NewFacts()
	return plan.MapAll(roots, func(n plan.Node) plan.Node {
		switch n := n.(type) {
		case *plan.Sort:
			if n.Limit != plan.NoLimit || n.Offset > 0 {
				return &plan.Sort{Input: n.Input, Order: totalOrder(n.Order, n.Input, facts), Limit: n.Limit, Offset: n.Offset}
			}
		case *plan.Window:
			functions := slices.Clone(n.Funcs)
			for i, function := range functions {
				if !seesTies(function) {
					continue
				}
				if len(function.Order) == 0 && function.Frame == nil && picksFromFrame(function) {
					edge := plan.FrameBound{Unbounded: true}
					functions[i].Frame = &plan.Frame{Rows: true, Start: edge, End: edge}
				}
				functions[i].Order = totalOrder(function.Order, n.Input, facts)
			}
			return &plan.Window{Input: n.Input, Partition: n.Partition, Funcs: functions}
		}
		return n
	})
}

func totalOrder(order []plan.SortKey, input plan.Node, facts *plan.Facts) []plan.SortKey {
	tieBreakers := input.Columns()
	if keys := facts.Keys(input); len(keys) > 0 {
		tieBreakers = keys[0]
	}
	order = slices.Clone(order)
	for _, column := range tieBreakers {
		if !slices.ContainsFunc(order, func(key plan.SortKey) bool { return key.Col == column }) {
			order = append(order, plan.Ascending(column)...)
		}
	}
	return order
}

func picksFromFrame(function plan.WindowFunc) bool {
	return slices.Contains([]string{"first_value", "last_value", "nth_value"}, function.Func)
}

// seesTies reports whether the function's result depends on the order of rows that tie, and that order can be fixed.
func seesTies(function plan.WindowFunc) bool {
	frame := function.Frame
	switch {
	case slices.Contains([]string{"rank", "dense_rank", "percent_rank", "cume_dist"}, function.Func):
		return false
	case frame != nil && !frame.Rows && (frame.Start.Offset != 0 || frame.End.Offset != 0):
		return false // a range with offsets takes exactly one ordering value
	case plan.IsWindowOnly(function.Func):
		return true
	}
	return frame != nil && frame.Rows && (!frame.Start.Unbounded || !frame.End.Unbounded)
}
