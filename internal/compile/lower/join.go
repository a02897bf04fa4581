package lower

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/optimize"
	"github.com/tarndata/tarn/internal/compile/plan"
)

// Comparison is a condition that reads Left Operator Right, each of one side of a join.
type Comparison struct {
	Left, Right plan.Expr
	Operator    string
}

// ComparisonOf is nil unless the condition is <, <=, >, >= or <> between the join's sides.
func ComparisonOf(condition plan.Expr, n *plan.Join) *Comparison {
	call, ok := condition.(*plan.Call)
	if !ok || mirrored[call.Func] == "" || call.Func == "=" || readsClock(call) || !call.Args[0].Type().SameStorage(call.Args[1].Type()) {
		return nil
	}
	switch a, b := call.Args[0], call.Args[1]; {
	case plan.ReadsOnly(a, n.Left.Columns()) && plan.ReadsOnly(b, n.Right.Columns()):
		return &Comparison{a, b, call.Func}
	case plan.ReadsOnly(b, n.Left.Columns()) && plan.ReadsOnly(a, n.Right.Columns()):
		return &Comparison{b, a, mirrored[call.Func]}
	}
	return nil
}

// join rewrites a join that has a condition beside its keys, so that a change need not read every row of a key.
func (l lowering) join(node plan.Node) plan.Node {
	n, ok := node.(*plan.Join)
	if !ok || n.On == nil || readsClock(n.On) {
		return node
	}
	_, rightKeys := n.KeyColumns()
	oneRight := l.facts.IsUnique(n.Right, rightKeys)
	switch {
	case n.Kind == plan.Inner:
		return inner(n)
	case n.Kind != plan.Full && !plan.ReadsAny(n.On, n.Right):
		return n
	case n.Kind.IsTest():
		return l.test(n, oneRight)
	case n.Kind == plan.Left && oneRight:
		return n
	}
	return l.outer(n)
}

// mostAlternatives bounds the joins that one OR becomes.
const mostAlternatives = 8

// inner gives a join on any of several equalities a keyed join for each, of the pairs that no earlier one found.
func inner(n *plan.Join) plan.Node {
	conditions := plan.Conjuncts(n.On)
	for i, condition := range conditions {
		alternatives := plan.Disjuncts(condition)
		if len(n.Keys) > 0 || len(alternatives) < 2 || len(alternatives) > mostAlternatives || plan.MayFail(n.On) {
			continue
		}
		var joins []plan.Node
		others := slices.Concat(conditions[:i], conditions[i+1:])
		for _, alternative := range alternatives {
			if join := optimize.WithKeys(*n, slices.Concat(plan.Conjuncts(alternative), others)); len(join.Keys) > 0 {
				joins = append(joins, plan.Select(comparingColumns(join), n.Columns()...))
			}
			others = append(others, plan.Not(plan.IsTrue(alternative)))
		}
		if len(joins) == len(alternatives) {
			return plan.UnionAll(joins...)
		}
	}
	return comparingColumns(n)
}

// comparingColumns computes beforehand what the sides' rows are compared by, so that they can be kept in that order.
func comparingColumns(n *plan.Join) plan.Node {
	if n.On == nil || plan.MayFail(n.On) {
		return n
	}
	join := *n
	join.On = nil
	for _, condition := range plan.Conjuncts(n.On) {
		if c := ComparisonOf(condition, n); c != nil && c.Operator != "<>" {
			join.Left, c.Left = optimize.AsColumn(join.Left, c.Left)
			join.Right, c.Right = optimize.AsColumn(join.Right, c.Right)
			condition = plan.Compare(c.Operator, c.Left, c.Right)
		}
		join.On = plan.And(join.On, condition)
	}
	return plan.Select(&join, n.Columns()...)
}

// outer is the inner join, and the rows that have no pair in it.
func (l lowering) outer(n *plan.Join) plan.Node {
	pairs := inner(&plan.Join{Kind: plan.Inner, Left: n.Left, Right: n.Right, Keys: n.Keys, On: n.On})
	parts := []plan.Node{pairs}
	for i, side := range plan.Inputs(n) {
		if i == 1 && n.Kind != plan.Full {
			break
		}
		by := deciding(n, side)
		if keys := l.facts.Keys(side); len(keys) > 0 {
			by = keys[0]
		}
		matched := plan.Rename(plan.Distinct(pairs, by...))
		parts = append(parts, plan.Padded(plan.JoinOn(plan.Anti, side, matched, by, matched.Columns()), n.Columns()))
	}
	return plan.UnionAll(parts...)
}

// deciding lists the columns of one side that say whether a row has a match.
func deciding(n *plan.Join, side plan.Node) []*plan.Column {
	left, right := n.KeyColumns()
	read := plan.ColumnsOf(append(plan.Exprs(slices.Concat(left, right)), n.On)...)
	return slices.DeleteFunc(read, func(column *plan.Column) bool { return !plan.ReadsAny(column, side) })
}

// test leaves a semi, anti or mark join with at most one right row for each key.
func (l lowering) test(n *plan.Join, oneRight bool) plan.Node {
	var own, shared []plan.Expr
	for _, condition := range plan.Conjuncts(n.On) {
		if plan.ReadsAny(condition, n.Right) {
			shared = append(shared, condition)
		} else {
			own = append(own, condition)
		}
	}
	if oneRight {
		return comparingColumns(n)
	}
	if c := ComparisonOf(shared[0], n); c != nil && len(shared) == 1 && !plan.MayFail(n.On) {
		return withExtremes(*n, c, plan.And(own...))
	}
	by := deciding(n, n.Left)
	asked := plan.Select(n.Left, by...)
	if !l.facts.IsUnique(n.Left, by) {
		asked = plan.Distinct(n.Left, by...)
	}
	matched := plan.Rename(plan.Distinct(inner(&plan.Join{Kind: plan.Inner, Left: asked, Right: n.Right, Keys: n.Keys, On: n.On}), by...))
	join := plan.JoinOn(n.Kind, n.Left, matched, by, matched.Columns())
	join.Mark = n.Mark
	return join
}

// withExtremes keeps of the right rows only the values that decide: a value is above some, if it is above their least.
func withExtremes(n plan.Join, c *Comparison, own plan.Expr) plan.Node {
	_, keys := n.KeyColumns()
	totals := &plan.Aggregate{Input: n.Right, Groups: plan.ColumnsOf(plan.Exprs(keys)...)}
	extreme := func(function string) *plan.Column {
		measure := plan.Measure{Col: plan.NewColumn(function, c.Right.Type()), Func: function, Args: []plan.Expr{c.Right}}
		totals.Measures = append(totals.Measures, measure)
		return measure.Col
	}
	if c.Operator != "<>" {
		bound := extreme(map[byte]string{'>': "min", '<': "max"}[c.Operator[0]])
		n.Right, n.On = totals, plan.And(own, plan.Compare(c.Operator, c.Left, bound))
		return comparingColumns(&n)
	}
	least, greatest := extreme("min"), extreme("max")
	var only *plan.Column
	n.Right, only = plan.Extend(plan.Where(totals, plan.NotNull(least)), "only", plan.If(plan.Compare("=", least, greatest), least, plan.Null(least.T)))
	n.On = plan.And(own, plan.NotNull(c.Left), plan.Not(plan.Same(c.Left, only)))
	return &n
}
