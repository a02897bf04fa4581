package optimize

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
)

// PushFilters moves each condition as near the scans as it can go, and finds the joins' keys.
// It keeps every column, so the result still shows each source's key.
func PushFilters(roots ...plan.Node) []plan.Node {
	p := pusher{readers: plan.Readers(roots...), shared: map[plan.Node]plan.Node{}}
	pushed := make([]plan.Node, len(roots))
	for i, root := range roots {
		pushed[i] = p.push(root, nil)
	}
	return pushed
}

type pusher struct {
	readers map[plan.Node]int
	shared  map[plan.Node]plan.Node
}

// push yields the node's rows for which the conditions hold, in the node's columns.
func (p *pusher) push(n plan.Node, conditions []plan.Expr) plan.Node {
	if p.readers[n] <= 1 {
		return p.pushInto(n, conditions)
	}
	if p.shared[n] == nil {
		p.shared[n] = p.pushInto(n, nil)
	}
	return plan.Where(p.shared[n], conditions...)
}

func (p *pusher) pushInto(n plan.Node, conditions []plan.Expr) plan.Node {
	switch n := n.(type) {
	case *plan.Filter:
		return p.push(n.Input, append(conjuncts(n.Where), conditions...))
	case *plan.Project:
		return p.pushProject(n, conditions)
	case *plan.Join:
		return plan.Select(p.pushJoin(n, conditions), n.Columns()...)
	case *plan.Union:
		inputs := make([]plan.Node, len(n.Inputs))
		for i, input := range n.Inputs {
			inputs[i] = p.push(input, substitute(conditions, n.Cols, plan.Exprs(input.Columns())))
		}
		return plan.WithInputs(n, inputs...)
	case *plan.Aggregate:
		return p.pushThrough(n, conditions, n.Groups)
	case *plan.Window:
		return p.pushThrough(n, conditions, n.Partition)
	case *plan.Unnest:
		return p.pushThrough(n, conditions, n.Input.Columns())
	case *plan.Repeat, *plan.Sort, *plan.Ancestors:
		return p.pushThrough(n, conditions, nil)
	}
	return plan.Where(n, conditions...)
}

// pushThrough lets conditions on the given columns pass a node with one input. The clock stays above, so that
// its moves do not churn what the node stores.
func (p *pusher) pushThrough(n plan.Node, conditions []plan.Expr, passing []*plan.Column) plan.Node {
	below, above := sink(n, conditions, func(e plan.Expr) bool { return plan.ReadsOnly(e, passing) && len(plan.ClocksOf(e)) == 0 })
	return plan.Where(plan.WithInputs(n, p.push(plan.Inputs(n)[0], below)), above...)
}

func (p *pusher) pushProject(n *plan.Project, conditions []plan.Expr) plan.Node {
	var copied []*plan.Column
	for i, e := range n.Exprs {
		if _, ok := e.(*plan.Column); ok {
			copied = append(copied, n.Cols[i])
		}
	}
	below, above := sink(n, conditions, func(e plan.Expr) bool { return plan.ReadsOnly(e, copied) })
	return plan.Where(plan.WithInputs(n, p.push(n.Input, substitute(below, n.Cols, n.Exprs))), above...)
}

// sink splits conditions into those that go below a node and those that stay above. One that may fail must see no
// more rows than it does above, so it passes neither a node that drops rows nor a condition that is tested before it.
func sink(n plan.Node, conditions []plan.Expr, passes func(plan.Expr) bool) (below, above []plan.Expr) {
	blocked := dropsRows(n) || slices.ContainsFunc(conditions, func(e plan.Expr) bool { return !passes(e) && !plan.MayFail(e) })
	return partition(conditions, func(e plan.Expr) bool {
		sinks := passes(e) && (!blocked || !waits(n, e))
		blocked = blocked || !sinks
		return sinks
	})
}

// waits reports whether a condition on a node's rows may fail, and is no join's key.
func waits(n plan.Node, condition plan.Expr) bool {
	return plan.MayFail(condition) && !plan.Links(n, condition)
}

func dropsRows(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Join:
		return n.Kind != plan.Left && n.Kind != plan.Mark
	case *plan.Unnest:
		return true
	}
	return false
}

// conjuncts also lifts out what every branch of an OR demands, which may be a join's key.
func conjuncts(condition plan.Expr) (parts []plan.Expr) {
	for _, part := range plan.Conjuncts(condition) {
		branches := plan.Disjuncts(part)
		if len(branches) > 1 {
			for _, candidate := range plan.Conjuncts(branches[0]) {
				lacks := func(branch plan.Expr) bool {
					return !slices.ContainsFunc(plan.Conjuncts(branch), func(e plan.Expr) bool { return plan.Equal(e, candidate) })
				}
				if !slices.ContainsFunc(branches[1:], lacks) && (!plan.MayFail(candidate) || equatesColumns(candidate)) {
					parts = append(parts, candidate)
				}
			}
		}
		parts = append(parts, part)
	}
	return parts
}

func partition(conditions []plan.Expr, test func(plan.Expr) bool) (passing, failing []plan.Expr) {
	for _, condition := range conditions {
		if test(condition) {
			passing = append(passing, condition)
		} else {
			failing = append(failing, condition)
		}
	}
	return passing, failing
}

func substitute(conditions []plan.Expr, columns []*plan.Column, values []plan.Expr) []plan.Expr {
	by := make(map[*plan.Column]plan.Expr, len(columns))
	for i, column := range columns {
		by[column] = values[i]
	}
	result := make([]plan.Expr, len(conditions))
	for i, condition := range conditions {
		result[i] = plan.Substitute(condition, by)
	}
	return result
}
