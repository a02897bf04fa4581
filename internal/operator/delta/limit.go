package delta

import (
	"math"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// A limit stores a prefix of its ordered input, with rows in reserve, and reads the whole input only when removals
// have used the reserve up.

func (p *Program) analyzeLimit(n *plan.Sort) {
	p.store(n, countedPrefix(n, n.Input, plan.NewColumn("copies", schema.Integer)), n.Columns())
	p.totals[n], _ = plan.CountRows(n.Input)
	p.analyze(p.totals[n])
}

// rowsShown is how much of the prefix the limit looks at.
func rowsShown(n *plan.Sort) int64 {
	const huge = math.MaxInt64 / 8
	if n.Limit == plan.NoLimit {
		return huge
	}
	return min(n.Limit, huge) + min(n.Offset, huge)
}

func countedPrefix(n *plan.Sort, rows plan.Node, copies *plan.Column) plan.Node {
	const leastReserve = 100
	prefix := plan.Take(rows, 2*rowsShown(n)+leastReserve, n.Order...)
	return &plan.Aggregate{Input: prefix, Groups: n.Columns(), Measures: []plan.Measure{{Col: copies, Func: "count"}}}
}

func (s *state) copies() *plan.Column { return s.source.(*plan.Aggregate).Measures[0].Col }

func (s *state) expand(counted plan.Node) plan.Node {
	return s.visible(&plan.Repeat{Input: counted, Times: s.copies()})
}

func (r *run) wholeLimit(n *plan.Sort) plan.Node {
	state := r.stored[n]
	if !r.rebuilding {
		return r.redo(r.apply(n, state.expand(r.state(state).scan())), r.change(n))
	}
	counted := r.hold(countedPrefix(n, r.whole(n.Input), state.copies()))
	r.replaceState(state, counted)
	return r.apply(n, state.expand(counted))
}

func (r *run) limitChange(n *plan.Sort) change {
	input := r.netChange(n.Input)
	if input.isEmpty() {
		return unchanged(n)
	}
	state := r.stored[n]
	stored := r.hold(r.state(state).located().scan())
	old := state.expand(stored)
	oldTotal := r.collect(r.state(r.stored[r.totals[n]]).scan())
	pool := r.without(old, input.removed)
	if len(oldTotal) == 1 && oldTotal[0][0] == r.count(old) {
		pool = plan.UnionAll(pool, input.added)
	} else if pool = plan.UnionAll(pool, upToLast(n, input.added, old)); r.count(pool) < rowsShown(n) {
		pool = r.whole(n.Input)
	}
	counted := r.hold(countedPrefix(n, pool, state.copies()))
	r.updateState(state, stored, counted)
	return r.settle(change{added: r.apply(n, state.expand(counted)), removed: r.apply(n, old)})
}

// upToLast keeps the candidates that do not sort after the last row of a prefix. Past it, unseen rows may come first.
func upToLast(n *plan.Sort, candidates, prefix plan.Node) plan.Node {
	inPrefix := plan.NewColumn("in_prefix", schema.Integer)
	both := plan.UnionAll(plan.ExtendAs(candidates, inPrefix, plan.Int(0)), plan.ExtendAs(prefix, inPrefix, plan.Int(1)))
	reached := plan.NewColumn("reached", schema.Integer)
	marked := &plan.Window{Input: both, Funcs: []plan.WindowFunc{
		{Measure: plan.Measure{Col: reached, Func: "max", Args: []plan.Expr{inPrefix}}, Order: plan.Reversed(n.Order)},
	}}
	wanted := plan.Where(marked, plan.Compare("=", inPrefix, plan.Int(0)), plan.Compare("=", reached, plan.Int(1)))
	return plan.Select(wanted, n.Columns()...)
}
