// Package move runs, on sets, the parts of a small plan that only move rows: those that pick, compare, count and
// choose between the values that they are given. Whatever computes a value is left to an engine.
package move

import (
	"slices"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// Compute runs a plan over sets in an engine. It gives nil if that fails, or yields too many rows.
type Compute func(plan.Node) *change.Set

// IsSmall reports whether a plan reads nothing but sets and constants.
func IsSmall(root plan.Node) bool {
	return !slices.ContainsFunc(plan.Nodes(root), func(n plan.Node) bool {
		switch n := n.(type) {
		case *plan.Temp:
			return n.Set == nil && n.Rows > 0
		case *plan.Parquet, *plan.Scan:
			return true
		}
		return false
	})
}

// Reduce gives a plan with the same rows, in which sets stand for all that could be done without an engine. It never
// fails: in any doubt the engine gets the whole plan, and decides which rows an expression sees.
func Reduce(root plan.Node, limit change.Limit, compute Compute) plan.Node {
	if limit == change.Never || !IsSmall(root) {
		return root
	}
	m := mover{limit}
	nodes, moves := plan.Nodes(root), map[plan.Node]bool{}
	for _, n := range nodes {
		moves[n] = m.moves(n)
	}
	for _, n := range sortsForEngine(nodes, root, moves) {
		moves[n] = false
	}
	reduced := make(map[plan.Node]plan.Node, len(nodes))
	for _, n := range nodes {
		var inputs []plan.Node
		var sets []*change.Set
		for _, input := range plan.Inputs(n) {
			if moves[n] && gathers(n) && SetOf(reduced[input]) == nil {
				set := compute(reduced[input])
				if set == nil {
					return root
				}
				reduced[input] = plan.Held(input.Columns(), set)
			}
			inputs, sets = append(inputs, reduced[input]), append(sets, SetOf(reduced[input]))
		}
		switch over := plan.WithInputs(n, inputs...); {
		case isEmptied(over):
			reduced[n] = plan.Held(n.Columns(), change.Empty(plan.TypesOf(n.Columns())))
		case !moves[n] || slices.Contains(sets, nil):
			reduced[n] = over
		default:
			set := m.apply(n, sets)
			if set == nil {
				return root
			}
			reduced[n] = plan.Held(n.Columns(), set)
		}
	}
	return reduced[root]
}

// sortsForEngine lists a plan's sorts if an engine runs something above one of them, since it would not keep a set's order.
func sortsForEngine(nodes []plan.Node, root plan.Node, moves map[plan.Node]bool) []plan.Node {
	isSort := func(n plan.Node) bool { _, sorts := n.(*plan.Sort); return sorts }
	sorts, onTop := slices.DeleteFunc(slices.Clone(nodes), func(n plan.Node) bool { return !isSort(n) }), 0
	for n := root; moves[n] && len(plan.Inputs(n)) == 1; n = plan.Inputs(n)[0] {
		if isSort(n) {
			onTop++
		}
	}
	if onTop == len(sorts) || !slices.ContainsFunc(nodes, func(n plan.Node) bool { return !moves[n] }) {
		return nil
	}
	return sorts
}

// Labelled gives a set in the columns that a node reads of it.
func Labelled(temp *plan.Temp) *change.Set {
	if s := relabel(temp.Set, temp.Cols); s != nil {
		return s
	}
	return temp.Set
}

// SetOf gives the rows of a node that is a set, and else nil.
func SetOf(n plan.Node) *change.Set {
	if temp, ok := n.(*plan.Temp); ok {
		return temp.Set
	}
	return nil
}

// gathers reports whether a node costs an engine so much that its inputs are better computed apart.
func gathers(n plan.Node) bool {
	switch n.(type) {
	case *plan.Join, *plan.Aggregate, *plan.Sort:
		return true
	}
	return false
}

// isEmptied is plan.IsEmpty for a node whose inputs, if they are known to be empty, are sets.
func isEmptied(n plan.Node) bool {
	inputs := slices.Clone(plan.Inputs(n))
	for i, input := range inputs {
		if SetOf(input) == nil {
			inputs[i] = &plan.Temp{Rows: 1}
		}
	}
	return plan.IsEmpty(plan.WithInputs(n, inputs...))
}

type mover struct{ limit change.Limit }

// moves tries a node on no rows.
func (m mover) moves(n plan.Node) bool {
	var none []*change.Set
	for _, input := range plan.Inputs(n) {
		none = append(none, change.Empty(plan.TypesOf(input.Columns())))
	}
	return m.apply(n, none) != nil
}

// holds bounds what a node yields. That may be several times a change: its old rows, its new ones and the stored.
func (m mover) holds(rows, columns int) bool {
	const slack = 4
	return m.limit.Holds((rows+slack-1)/slack, columns, 0)
}

// apply gives nil if the node computes a value, or yields too many rows.
func (m mover) apply(n plan.Node, inputs []*change.Set) *change.Set {
	switch n := n.(type) {
	case *plan.Temp:
		return relabel(n.Set, n.Cols)
	case *plan.Values:
		return m.values(n)
	case *plan.Filter:
		if marks, ok := rowsOf(n.Input, inputs[0]).cells(n.Where, schema.Boolean); ok {
			return inputs[0].Where(marks)
		}
	case *plan.Project:
		return rowsOf(n.Input, inputs[0]).project(n.Exprs, plan.TypesOf(n.Cols))
	case *plan.Union:
		return m.union(n, inputs)
	case *plan.Repeat:
		return m.repeat(rowsOf(n.Input, inputs[0]), n.Times)
	case *plan.Join:
		return m.join(n, rowsOf(n.Left, inputs[0]), rowsOf(n.Right, inputs[1]))
	case *plan.Aggregate:
		return aggregate(n, rowsOf(n.Input, inputs[0]))
	case *plan.Sort:
		return sorted(n, rowsOf(n.Input, inputs[0]))
	}
	return nil
}

// serves reports whether cells of one type are, as they stand, cells of another.
func serves(from, to schema.Type) bool { return from.SameStorage(to) || from.Kind == schema.KindNull }

// relabel gives a set the types of other columns.
func relabel(s *change.Set, columns []*plan.Column) *change.Set {
	if s == nil {
		return change.Empty(plan.TypesOf(columns))
	}
	for i, column := range columns {
		if !serves(s.Types[i], column.T) && column.T.Kind != schema.KindNull {
			return nil
		}
	}
	return &change.Set{Types: plan.TypesOf(columns), Columns: s.Columns[:len(columns)], Rows: s.Rows}
}

func (m mover) values(n *plan.Values) *change.Set {
	if !m.holds(len(n.Rows), len(n.Cols)) {
		return nil
	}
	s := change.Empty(plan.TypesOf(n.Cols))
	s.Rows = len(n.Rows)
	for _, row := range n.Rows {
		for i, t := range s.Types {
			cell, err := change.Encode(row[i], t)
			if err != nil {
				return nil
			}
			s.Columns[i] = append(s.Columns[i], cell)
		}
	}
	return s
}

func (m mover) union(n *plan.Union, inputs []*change.Set) *change.Set {
	types, rows := plan.TypesOf(n.Cols), 0
	for _, input := range inputs {
		if rows += input.Rows; !slices.EqualFunc(input.Types, types, serves) {
			return nil
		}
	}
	if !m.holds(rows, len(types)) {
		return nil
	}
	return change.Union(types, inputs...)
}

func (m mover) repeat(input rows, times *plan.Column) *change.Set {
	counts, ok := input.cells(times, schema.Integer)
	if !ok {
		return nil
	}
	var picked []int32
	for row, count := range counts {
		if count == change.Null {
			continue
		}
		for range count.Int() {
			if picked = append(picked, int32(row)); !m.holds(len(picked), len(input.Types)) {
				return nil
			}
		}
	}
	return input.Pick(picked)
}

// sorted keeps the input's order for ties.
func sorted(n *plan.Sort, input rows) *change.Set {
	order := make([]int32, input.Rows)
	for row := range order {
		order[row] = int32(row)
	}
	for _, key := range slices.Backward(n.Order) {
		cells, ok := input.cells(key.Col, key.Col.T)
		if !ok {
			return nil
		}
		compare := orderOf(key)
		slices.SortStableFunc(order, func(a, b int32) int { return compare(cells[a], cells[b]) })
	}
	order = order[min(n.Offset, int64(len(order))):]
	if n.Limit != plan.NoLimit {
		order = order[:min(n.Limit, int64(len(order)))]
	}
	return input.Pick(order)
}

func orderOf(key plan.SortKey) func(a, b change.Cell) int {
	compare := change.Order(key.Col.T)
	return func(a, b change.Cell) int {
		switch {
		case a == b:
			return 0
		case a == change.Null || b == change.Null:
			if (a == change.Null) == key.NullsFirst {
				return -1
			}
			return 1
		case key.Descending:
			return compare(b, a)
		}
		return compare(a, b)
	}
}
