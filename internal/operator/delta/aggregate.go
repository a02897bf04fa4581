package delta

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// analyzeAggregate stores each group with its number of rows, and what its measures need to go on from.
func (p *Program) analyzeAggregate(n *plan.Aggregate) {
	counted := &plan.Aggregate{Input: n.Input, Groups: n.Groups, Measures: slices.Clone(n.Measures)}
	ensure := func(function string, t schema.Type, args ...plan.Expr) {
		if measureOf(counted, function, args...) == nil {
			counted.Measures = append(counted.Measures, plan.Measure{Col: plan.NewColumn("rows", t), Func: function, Args: args})
		}
	}
	ensure("count", schema.Integer)
	adjustable := every(n.Measures, isAdjustable)
	for _, measure := range n.Measures {
		if measure.Func == "sum" && isAdditive(measure) || adjustable && isPercentile(measure) {
			ensure("count", schema.Integer, measure.Args[0])
		}
		if adjustable && isPercentile(measure) {
			ensure("percentile_disc", measure.Args[0].Type(), measure.Args[0], shareOf(measure))
			ensure("rows_below", schema.Integer, measure.Args[0], shareOf(measure))
		}
	}
	p.store(n, counted, n.Groups)
	if !every(n.Measures, isAdditive) {
		p.demand(n.Input, n.Groups, false)
	}
	if adjustable {
		p.analyzeRanked(n, counted)
	} else {
		p.noteAggregate(n)
	}
}

func isAdditive(m plan.Measure) bool {
	return m.Func == "count" || m.Func == "sum" && m.Col.T.IsExact()
}

// isAdjustable reports whether a measure can nearly always do without a large group's rows.
func isAdjustable(m plan.Measure) bool { return isAdditive(m) || isRanked(m) || m.Leftover }

func every(measures []plan.Measure, test func(plan.Measure) bool) bool {
	return !slices.ContainsFunc(measures, func(m plan.Measure) bool { return !test(m) })
}

// aggregateChange adjusts the stored totals of the touched groups. A measure that this leaves stale is answered from an
// ordering if the group is large, and else the group is read.
func (r *run) aggregateChange(n *plan.Aggregate) change {
	input := r.netChange(n.Input)
	if input.isEmpty() {
		return unchanged(n)
	}
	state := r.stored[n]
	counted := state.source.(*plan.Aggregate)
	touched := r.selectionOf(input.touched(), n.Groups, n.Groups)
	old := r.hold(r.state(state).located().find(touched))
	if !every(n.Measures, isAdjustable) {
		return r.updateState(state, old, r.hold(r.apply(counted, r.rows(n.Input, touched))))
	}
	groups := r.adjustTotals(n, state.own(old), input)
	if len(groups.stale) == 0 {
		return r.updateState(state, old, groups.rows)
	}
	var opened []*ordered
	var short []plan.Node
	for _, k := range r.ranked[n] {
		v := r.open(k.ordering, touched.rows())
		opened, short = append(opened, v), append(short, r.answerStale(groups, k, v, counted))
	}
	var unanswered plan.Expr
	for _, column := range groups.rows.Columns()[len(counted.Columns()):] {
		unanswered = plan.Or(unanswered, column)
	}
	reread := r.selectionOf(plan.Where(groups.rows, unanswered), n.Groups, n.Groups)
	whole, current := r.hold(r.rows(n.Input, reread)), state.own(groups.rows)
	if !reread.isEmpty() {
		current = r.hold(plan.UnionAll(state.own(plan.Where(groups.rows, plan.Not(unanswered))), r.apply(counted, whole)))
	}
	for i, k := range r.ranked[n] {
		if v := opened[i]; !plan.IsEmpty(v.edges) || r.count(whole) > r.env.Groups.OrDefault().Large {
			v.update(r.netChange(k.values), plan.WithInputs(k.values, whole), short[i])
		}
	}
	return r.updateState(state, old, current)
}

// adjusted is the touched groups that still exist, and after their stored columns some that say why one must be read.
type adjusted struct {
	rows plan.Node
	// stale has, by a measure's column, the one that says in which groups it still has its old value and may be wrong.
	stale map[*plan.Column]*plan.Column
}

// answerStale puts in the values that an ordering can give. It yields the groups whose reserve ran out, or nil.
func (r *run) answerStale(groups *adjusted, k *ranked, v *ordered, counted *plan.Aggregate) (short plan.Node) {
	if plan.IsEmpty(v.edges) {
		return nil
	}
	isStale := groups.stale[k.measures[0].Col]
	stale := r.hold(v.stored(plan.Where(groups.rows, isStale)))
	if plan.IsEmpty(stale) {
		return nil
	}
	answers, found := plan.Extend(plan.Rename(r.answers(k, v, counted, stale)), "found", plan.Bool(true))
	given, columns := answers.Columns(), groups.rows.Columns()
	answered := &plan.Project{Input: plan.JoinOn(plan.Left, groups.rows, answers, v.group, given[:len(v.group)]), Cols: plan.Fresh(columns), Exprs: plan.Exprs(columns)}
	for i, m := range k.measures {
		flag := groups.stale[m.Col]
		answered.Exprs[slices.Index(columns, m.Col)] = plan.If(found, given[len(v.group)+i], m.Col)
		answered.Exprs[slices.Index(columns, flag)] = plan.And(flag, plan.IsNull(found))
	}
	if groups.rows = plan.As(r.hold(answered), columns); v.first == 0 {
		return nil
	}
	return plan.Where(groups.rows, isStale)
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

// adjust gives a measure's value, and when that is stale: nil for never.
func (t *totals) adjust(m plan.Measure) (value, stale plan.Expr) {
	if isAdditive(m) {
		amount := contribution(m)
		return t.fold("sum", m.Col, m.Col, amount, plan.Negate(amount)), nil
	}
	none, arg := plan.Null(m.Col.T), m.Args[0]
	was := t.fold("min", m.Col, m.Col, none, none)
	if !isExtreme(m) {
		return was, t.fold("max", plan.NewColumn("stale", schema.Boolean), plan.Bool(false), plan.NotNull(arg), plan.NotNull(arg))
	}
	gained, lost := t.fold(m.Func, m.Col, none, arg, none), t.fold(m.Func, m.Col, none, none, arg)
	reaches := plan.IsTrue(plan.Compare(map[string]string{"min": "<=", "max": ">="}[m.Func], gained, was))
	return plan.If(plan.Or(reaches, plan.IsNull(was)), gained, was), plan.And(plan.IsTrue(plan.Compare("=", lost, was)), plan.Not(reaches))
}

func (r *run) adjustTotals(n *plan.Aggregate, old plan.Node, input change) *adjusted {
	counted := r.stored[n].source.(*plan.Aggregate)
	byGroup := func(rows plan.Node) *plan.Project {
		return &plan.Project{Input: rows, Cols: slices.Clone(n.Groups), Exprs: plan.Exprs(n.Groups)}
	}
	t := totals{byGroup(old), byGroup(input.added), byGroup(input.removed), &plan.Aggregate{Groups: n.Groups}}
	groups := &adjusted{stale: map[*plan.Column]*plan.Column{}}
	result := &plan.Project{Input: t.folded, Cols: counted.Columns(), Exprs: plan.Exprs(counted.Columns())}
	flag := func(condition plan.Expr) *plan.Column {
		column := plan.NewColumn("stale", schema.Boolean)
		result.Cols, result.Exprs = append(result.Cols, column), append(result.Exprs, condition)
		return column
	}
	values := map[*plan.Column]plan.Expr{}
	for _, measure := range counted.Measures {
		var stale plan.Expr
		if values[measure.Col], stale = t.adjust(measure); stale != nil {
			groups.stale[measure.Col] = flag(stale)
		}
	}
	positive := func(args ...plan.Expr) plan.Expr {
		return plan.Compare(">", values[measureOf(counted, "count", args...)], plan.Int(0))
	}
	for i, measure := range counted.Measures {
		if result.Exprs[len(n.Groups)+i] = values[measure.Col]; measure.Func == "sum" && isAdditive(measure) {
			result.Exprs[len(n.Groups)+i] = plan.If(positive(measure.Args...), values[measure.Col], plan.Null(measure.Col.T))
		}
	}
	if size := measureOf(counted, "count"); len(r.ranked[n]) > 0 { // a group is read as it becomes large, while that is cheap
		large, was := plan.Int(r.env.Groups.OrDefault().Large), t.fold("sum", size, size, plan.Int(0), plan.Int(0))
		flag(plan.And(plan.Compare("<=", was, large), plan.Compare(">", values[size], large)))
	}
	if t.folded.Input = plan.UnionAll(t.stored, t.added, t.removed); len(n.Groups) > 0 {
		result.Input = plan.Where(t.folded, positive())
	}
	groups.rows = r.hold(result)
	return groups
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
