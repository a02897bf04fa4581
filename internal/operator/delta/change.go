package delta

import (
	"fmt"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// change is how a node's rows differ from the last run's, in the node's columns. Each added row is a current one
// and each removed row was a real one, so no expression ever sees a row that never existed.
type change struct {
	added, removed plan.Node
	// settled is set when no row is on both sides, and an empty change is known to be empty.
	settled bool
}

func unchanged(n plan.Node) change {
	return change{plan.Empty(n.Columns()), plan.Empty(n.Columns()), true}
}

func (c change) isEmpty() bool { return plan.IsEmpty(c.added) && plan.IsEmpty(c.removed) }

// touched yields the rows of both sides.
func (c change) touched() plan.Node { return plan.UnionAll(c.added, c.removed) }

func (c change) plus(other change) change {
	switch {
	case other.isEmpty():
		return c
	case c.isEmpty():
		return other
	}
	return change{added: plan.UnionAll(c.added, other.added), removed: plan.UnionAll(c.removed, other.removed)}
}

// through applies a linear operation to both sides.
func (c change) through(operation func(plan.Node) plan.Node) change {
	return change{added: operation(c.added), removed: operation(c.removed)}
}

// change is computed once per node.
func (r *run) change(n plan.Node) change {
	c, known := r.changes[n]
	if !known {
		c = r.computeChange(n)
		r.changes[n] = c
	}
	return c
}

// netChange is the change, settled.
func (r *run) netChange(n plan.Node) change {
	c := r.settleOf(r.change(n), r.isKeyed(n))
	r.changes[n] = c
	return c
}

func (r *run) computeChange(n plan.Node) change {
	if filter, ok := n.(*plan.Filter); ok && r.tops[filter] != nil {
		return r.topChange(r.tops[filter])
	}
	switch n := n.(type) {
	case *plan.Scan:
		return r.feedChange(n)
	case *plan.Values:
		return unchanged(n)
	case *plan.Filter, *plan.Project, *plan.Unnest, *plan.Repeat:
		input := r.change(plan.Inputs(n)[0])
		if len(r.bounds[n]) > 0 { // clockChange must see the same changed rows
			input = r.netChange(plan.Inputs(n)[0])
		}
		return change{added: r.apply(n, input.added), removed: r.applyBefore(n, input.removed)}.plus(r.clockChange(n))
	case *plan.Union:
		total := unchanged(n)
		for _, input := range n.Inputs {
			total = total.plus(r.change(input).through(func(rows plan.Node) plan.Node { return plan.As(rows, n.Cols) }))
		}
		return total
	case *plan.Join:
		c := r.joinChange(n)
		r.updateBand(sideOf(n, 0))
		r.updateBand(sideOf(n, 1))
		return c
	case *plan.Aggregate:
		return r.aggregateChange(n)
	case *plan.Window:
		return r.windowChange(n)
	case *plan.Sort:
		return r.limitChange(n)
	case *plan.Ancestors:
		return r.ancestorsChange(n)
	}
	r.fail(fmt.Errorf("a %T cannot be maintained", n))
	return unchanged(n)
}

// settle cancels the rows that are on both sides.
func (r *run) settle(c change) change { return r.settleOf(c, false) }

// isKeyed reports whether no row of a node can repeat.
func (r *run) isKeyed(n plan.Node) bool { return len(r.facts.Keys(n)) > 0 }

func (r *run) settleOf(c change, keyed bool) change {
	switch {
	case c.settled:
		return c
	case c.isEmpty():
		return unchanged(c.added)
	}
	weight := plan.NewColumn("weight", schema.Integer)
	return r.settleWeights(plan.UnionAll(
		plan.ExtendAs(c.added, weight, plan.Int(1)),
		plan.ExtendAs(c.removed, weight, plan.Int(-1)),
	), keyed)
}

// settleWeights nets rows whose last column is their weight.
func (r *run) settleWeights(weighted plan.Node, keyed bool) change {
	all := weighted.Columns()
	columns, weight := all[:len(all)-1], all[len(all)-1]
	net := plan.NewColumn("weight", schema.Integer)
	summed := &plan.Aggregate{Input: weighted, Groups: columns, Measures: []plan.Measure{{Col: net, Func: "sum", Args: []plan.Expr{weight}}}}
	held := r.hold(plan.Where(summed, plan.Compare("<>", net, plan.Int(0))))
	if keyed {
		side := func(sign int64) plan.Node {
			return plan.Select(plan.Where(held, plan.Compare("=", net, plan.Int(sign))), columns...)
		}
		return change{added: side(1), removed: side(-1), settled: true}
	}
	negated, lack := plan.Extend(held, "weight", plan.Negate(net))
	return change{
		added:   plan.Select(&plan.Repeat{Input: held, Times: net}, columns...),
		removed: plan.Select(&plan.Repeat{Input: negated, Times: lack}, columns...),
		settled: true,
	}
}

// without takes one copy of each of some rows out of others.
func (r *run) without(rows, some plan.Node) plan.Node {
	if plan.IsEmpty(some) || plan.IsEmpty(rows) {
		return rows
	}
	return r.settle(change{added: rows, removed: some}).added
}

// redo turns old rows into current ones.
func (r *run) redo(old plan.Node, c change) plan.Node {
	return r.without(plan.UnionAll(old, c.added), c.removed)
}

// applied is redo for stored copies of a node's rows. It goes by their key if they have one, since a cluster may have
// computed their floats otherwise in the last bit.
func (r *run) applied(n, old plan.Node, c change) plan.Node {
	if keys := r.facts.Keys(n); len(keys) > 0 {
		return plan.UnionAll(c.added, plan.JoinOn(plan.Anti, old, c.removed, keys[0], keys[0]))
	}
	return r.redo(old, c)
}

// undo turns current rows into old ones.
func (r *run) undo(current plan.Node, c change) plan.Node {
	return r.without(plan.UnionAll(current, c.removed), c.added)
}

// around yields the current and the old rows that share their values of some columns with a changed row.
// Changed rows for which the condition, if any, does not hold may be ignored.
func (r *run) around(n plan.Node, columns []*plan.Column, relevant plan.Expr) (current, old plan.Node) {
	c := r.netChange(n)
	if c.isEmpty() || r.facts.IsUnique(n, columns) {
		return c.added, c.removed
	}
	return r.versions(n, r.selectionOf(plan.Where(c.touched(), relevant), columns, columns))
}

// versions yields a selection's current and old rows.
func (r *run) versions(n plan.Node, s selection) (current, old plan.Node) {
	current = r.hold(r.rows(n, s))
	return current, r.undo(current, r.netChange(n).through(s.keep))
}
