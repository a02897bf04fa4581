package delta

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// analyzeAggregate stores each group with its number of rows and, for each sum, its number of values.
func (p *Program) analyzeAggregate(n *plan.Aggregate) {
	counted := &plan.Aggregate{Input: n.Input, Groups: n.Groups, Measures: slices.Clone(n.Measures)}
	ensureCount := func(args []plan.Expr) {
		if countOf(counted, args) < 0 {
			counted.Measures = append(counted.Measures, plan.Measure{Col: plan.NewColumn("rows", schema.Integer), Func: "count", Args: args})
		}
	}
	ensureCount(nil)
	for _, measure := range n.Measures {
		if measure.Func == "sum" && isAdditive(measure) {
			ensureCount(measure.Args)
		}
	}
	p.store(n, counted, n.Groups)
	if !every(n.Measures, isAdditive) {
		p.demand(n.Input, n.Groups, false)
	}
}

// countOf is the position of the measure that counts those arguments, or -1.
func countOf(n *plan.Aggregate, args []plan.Expr) int {
	return slices.IndexFunc(n.Measures, func(m plan.Measure) bool {
		return m.Func == "count" && !m.Distinct && slices.Equal(m.Args, args)
	})
}

func every(measures []plan.Measure, test func(plan.Measure) bool) bool {
	return !slices.ContainsFunc(measures, func(m plan.Measure) bool { return !test(m) })
}

// aggregateChange adjusts the stored totals of the touched groups. It reads a group's rows only when a measure has
// no running total, or when its extreme left.
func (r *run) aggregateChange(n *plan.Aggregate) change {
	input := r.netChange(n.Input)
	if input.isEmpty() {
		return unchanged(n)
	}
	state := r.stored[n]
	counted := state.source.(*plan.Aggregate)
	touched := r.selectionOf(input.touched(), n.Groups, n.Groups)
	old := r.hold(r.state(state).located().find(touched))
	if !every(n.Measures, isRunning) {
		return r.updateState(state, old, r.hold(r.apply(counted, r.rows(n.Input, touched))))
	}
	adjusted, stale := adjustTotals(counted, state.own(old), input)
	current := r.hold(adjusted)
	if stale == nil {
		return r.updateState(state, old, current)
	}
	reread := r.selectionOf(plan.Where(current, stale), n.Groups, n.Groups)
	if reread.isEmpty() {
		return r.updateState(state, old, state.own(current))
	}
	return r.updateState(state, old, r.hold(plan.UnionAll(
		state.own(plan.Where(current, plan.Not(stale))),
		r.apply(counted, r.rows(n.Input, reread)),
	)))
}

// totals folds three kinds of rows into one per group: the stored ones, the added and the removed.
type totals struct {
	stored, added, removed *plan.Project
	folded                 *plan.Aggregate
}

// fold adds a column that takes one value per kind of row, and gives its aggregate.
func (t *totals) fold(function string, like *plan.Column, stored, added, removed plan.Expr) *plan.Column {
	part, total := plan.NewColumn(like.Name, like.T), plan.NewColumn(like.Name, like.T)
	for project, value := range map[*plan.Project]plan.Expr{t.stored: stored, t.added: added, t.removed: removed} {
		project.Cols, project.Exprs = append(project.Cols, part), append(project.Exprs, value)
	}
	t.folded.Measures = append(t.folded.Measures, plan.Measure{Col: total, Func: function, Args: []plan.Expr{part}})
	return total
}

// adjustTotals yields the touched groups that still exist. If there are extremes, a further column says which
// groups lost one, so that their values are not to be trusted.
func adjustTotals(n *plan.Aggregate, old plan.Node, input change) (groups plan.Node, stale *plan.Column) {
	byGroup := func(rows plan.Node) *plan.Project {
		return &plan.Project{Input: rows, Cols: slices.Clone(n.Groups), Exprs: plan.Exprs(n.Groups)}
	}
	t := totals{byGroup(old), byGroup(input.added), byGroup(input.removed), &plan.Aggregate{Groups: n.Groups}}
	values := make([]plan.Expr, len(n.Measures))
	var lostExtreme plan.Expr
	for i, measure := range n.Measures {
		if isAdditive(measure) {
			amount := contribution(measure)
			values[i] = t.fold("sum", measure.Col, measure.Col, amount, plan.Negate(amount))
			continue
		}
		none, arg := plan.Null(measure.Col.T), measure.Args[0]
		was := t.fold(measure.Func, measure.Col, measure.Col, none, none)
		gained := t.fold(measure.Func, measure.Col, none, arg, none)
		lost := t.fold(measure.Func, measure.Col, none, none, arg)
		reaches := plan.IsTrue(plan.Compare(map[string]string{"min": "<=", "max": ">="}[measure.Func], gained, was))
		values[i] = plan.If(plan.Or(reaches, plan.IsNull(was)), gained, was)
		lostExtreme = plan.Or(lostExtreme, plan.And(plan.IsTrue(plan.Compare("=", lost, was)), plan.Not(reaches)))
	}
	t.folded.Input = plan.UnionAll(t.stored, t.added, t.removed)
	positive := func(args []plan.Expr) plan.Expr { return plan.Compare(">", values[countOf(n, args)], plan.Int(0)) }
	result := &plan.Project{Input: t.folded, Cols: n.Columns(), Exprs: plan.Exprs(n.Groups)}
	if len(n.Groups) > 0 {
		result.Input = plan.Where(t.folded, positive(nil))
	}
	for i, measure := range n.Measures {
		if measure.Func == "sum" {
			result.Exprs = append(result.Exprs, plan.If(positive(measure.Args), values[i], plan.Null(measure.Col.T)))
		} else {
			result.Exprs = append(result.Exprs, values[i])
		}
	}
	if lostExtreme != nil {
		stale = plan.NewColumn("stale", schema.Boolean)
		result.Cols, result.Exprs = append(result.Cols, stale), append(result.Exprs, lostExtreme)
	}
	return result, stale
}

// contribution is what one row adds to a count or a sum.
func contribution(m plan.Measure) plan.Expr {
	switch {
	case m.Func == "sum":
		return plan.Convert(m.Args[0], m.Col.T)
	case len(m.Args) == 0:
		return plan.Int(1)
	}
	return plan.If(plan.IsNull(m.Args[0]), plan.Int(0), plan.Int(1))
}
