package optimize

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
)

type columnSet map[*plan.Column]bool

func (s columnSet) add(columns ...*plan.Column) {
	for _, column := range columns {
		s[column] = true
	}
}

func (s columnSet) among(columns []*plan.Column) []*plan.Column {
	return keep(columns, columns, s)
}

// keep lists the items whose column, by position, is in the set.
func keep[T any](items []T, columns []*plan.Column, s columnSet) (kept []T) {
	for i, item := range items {
		if s[columns[i]] {
			kept = append(kept, item)
		}
	}
	return kept
}

// Prune drops each column as soon as nothing needs it, so that an update which touches no used column cancels.
func Prune(roots ...plan.Node) []plan.Node {
	nodes := plan.Nodes(roots...)
	needed := make(map[plan.Node]columnSet, len(nodes))
	for _, n := range nodes {
		needed[n] = columnSet{}
	}
	for _, root := range roots {
		needed[root].add(root.Columns()...)
	}
	// wanted[n][i] is what node n reads of its input i.
	trimmed, wanted := map[plan.Node]plan.Node{}, map[plan.Node][][]*plan.Column{}
	for _, n := range slices.Backward(nodes) {
		trimmed[n] = trim(n, needed[n])
		for i, input := range plan.Inputs(n) {
			wanted[n] = append(wanted[n], reads(n, trimmed[n], i, needed[n]))
			needed[input].add(wanted[n][i]...)
		}
	}
	pruned := map[plan.Node]plan.Node{}
	for _, n := range nodes {
		var inputs []plan.Node
		for i, input := range plan.Inputs(n) {
			if _, projects := n.(*plan.Project); projects {
				inputs = append(inputs, pruned[input])
			} else {
				inputs = append(inputs, plan.Select(pruned[input], wanted[n][i]...))
			}
		}
		pruned[n] = withoutIdleWork(plan.WithInputs(trimmed[n], inputs...))
	}
	result := make([]plan.Node, len(roots))
	for i, root := range roots {
		result[i] = plan.Select(pruned[root], root.Columns()...)
	}
	return result
}

// trim drops what the node itself makes and nothing needs.
func trim(n plan.Node, needed columnSet) plan.Node {
	switch n := n.(type) {
	case *plan.Scan:
		return &plan.Scan{Table: n.Table, Fields: keep(n.Fields, n.Cols, needed), Cols: needed.among(n.Cols)}
	case *plan.Project:
		return &plan.Project{Input: n.Input, Cols: needed.among(n.Cols), Exprs: keep(n.Exprs, n.Cols, needed)}
	case *plan.Union:
		return &plan.Union{Inputs: n.Inputs, Cols: needed.among(n.Cols)}
	case *plan.Aggregate:
		measures := slices.DeleteFunc(slices.Clone(n.Measures), func(m plan.Measure) bool { return !needed[m.Col] })
		return &plan.Aggregate{Input: n.Input, Groups: n.Groups, Measures: measures}
	case *plan.Window:
		functions := slices.DeleteFunc(slices.Clone(n.Funcs), func(f plan.WindowFunc) bool { return !needed[f.Col] })
		if len(functions) == 0 {
			return &plan.Window{Input: n.Input}
		}
		return &plan.Window{Input: n.Input, Partition: n.Partition, Funcs: functions}
	}
	return n
}

// reads lists the columns of one input that the trimmed node uses or passes on.
func reads(original, n plan.Node, input int, needed columnSet) []*plan.Column {
	available := plan.Inputs(n)[input].Columns()
	used := columnSet{}
	used.add(plan.ColumnsOf(plan.ExprsOf(n)...)...)
	passes := true
	switch n := n.(type) {
	case *plan.Union:
		return keep(available, original.Columns(), needed)
	case *plan.Project:
		passes = false
	case *plan.Join:
		left, right := n.KeyColumns()
		used.add([][]*plan.Column{left, right}[input]...)
		passes = input == 0 || !n.Kind.IsTest()
	case *plan.Aggregate:
		used.add(n.Groups...)
	case *plan.Window:
		used.add(n.Partition...)
		for _, function := range n.Funcs {
			used.add(orderColumns(function.Order)...)
		}
	case *plan.Repeat:
		used.add(n.Times)
	case *plan.Sort:
		used.add(orderColumns(n.Order)...)
	case *plan.Ancestors:
		used.add(n.Self, n.Parent)
	}
	if passes {
		used.add(needed.among(available)...)
	}
	return used.among(available)
}

func orderColumns(order []plan.SortKey) (columns []*plan.Column) {
	for _, key := range order {
		columns = append(columns, key.Col)
	}
	return columns
}

func withoutIdleWork(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Project:
		if slices.Equal(n.Exprs, plan.Exprs(n.Cols)) {
			return plan.Select(n.Input, n.Cols...)
		}
	case *plan.Window:
		if len(n.Funcs) == 0 {
			return n.Input
		}
	case *plan.Aggregate:
		if len(n.Groups)+len(n.Measures) == 0 {
			return &plan.Values{Rows: [][]any{{}}}
		}
	}
	return n
}
