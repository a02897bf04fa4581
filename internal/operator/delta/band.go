package delta

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/lower"
	"github.com/tarndata/tarn/internal/compile/plan"
)

// band keeps one side of a join in the order of a column that the condition compares with the other side's. A row there
// can match only the rows from its low to its high, of which one may be nil.
type band struct {
	ordering  *ordering
	low, high *plan.Column
}

// analyzeBand prefers a column that is bounded both ways.
func (p *Program) analyzeBand(s joinSide) {
	var columns []*plan.Column
	bands := map[*plan.Column]*band{}
	for _, condition := range plan.Conjuncts(s.join.On) {
		c := lower.ComparisonOf(condition, s.join)
		if c == nil || c.Operator == "<>" {
			continue
		}
		own, _ := c.Left.(*plan.Column)
		bound, _ := c.Right.(*plan.Column)
		if s.right {
			own, bound = bound, own
		}
		if own == nil || bound == nil {
			continue
		}
		if bands[own] == nil {
			bands[own], columns = &band{}, append(columns, own)
		}
		if strings.HasPrefix(c.Operator, ">") != s.right {
			bands[own].low = bound
		} else {
			bands[own].high = bound
		}
	}
	if len(columns) == 0 || plan.MayFail(s.join.On) || len(plan.Scans(s.node())) == 0 {
		return
	}
	column := columns[max(0, slices.IndexFunc(columns, func(c *plan.Column) bool { return bands[c].low != nil && bands[c].high != nil }))]
	b := bands[column]
	if b.ordering = p.keepInOrder(s.join, s.node(), s.keys(), plan.Ascending(column)); b.ordering != nil {
		p.bands[s] = b
	}
}

// bounded keeps the other side's rows that can match at all.
func (b *band) bounded(others plan.Node) plan.Node {
	var conditions []plan.Expr
	for _, bound := range present([]*plan.Column{b.low, b.high}) {
		conditions = append(conditions, plan.NotNull(bound))
	}
	return plan.Where(others, conditions...)
}

// crossed gives the rows that a threshold passed: those between its old and new values, or all beyond it if it is new
// or gone. touched has at most one old and one new row for each key.
func (b *band) crossed(touched plan.Node, keys []*plan.Column) (plan.Node, *band) {
	threshold := cmp.Or(b.low, b.high)
	counted, count := plan.CountRows(b.bounded(touched), present(keys)...)
	totals := counted.(*plan.Aggregate)
	bound := func(function string) *plan.Column {
		measure := plan.Measure{Col: plan.NewColumn(function, threshold.T), Func: function, Args: []plan.Expr{threshold}}
		totals.Measures = append(totals.Measures, measure)
		return measure.Col
	}
	crossed := &band{ordering: b.ordering, low: bound("min"), high: bound("max")}
	rows, moved := plan.Where(totals, plan.Compare(">", count, plan.Int(0))), plan.Compare(">", count, plan.Int(1))
	if b.low != nil {
		rows, crossed.high = plan.Extend(rows, "high", plan.If(moved, crossed.high, plan.Null(threshold.T)))
	} else {
		rows, crossed.low = plan.Extend(rows, "low", plan.If(moved, crossed.low, plan.Null(threshold.T)))
	}
	return rows, crossed
}

// inBand yields some of the side's current and old rows: all that lie within the bounds of some rows of the other side.
// There a null is no bound.
func (r *run) inBand(s joinSide, b *band, others plan.Node) (current, old plan.Node) {
	o, other := b.ordering, s.other()
	value := o.order[0].Col
	low, high := plan.NewColumn("low", value.T), plan.NewColumn("high", value.T)
	ranges := &plan.Project{Input: plan.Where(others, other.canMatch()), Cols: append(slices.Clone(o.group), low, high)}
	for _, column := range o.group {
		ranges.Exprs = append(ranges.Exprs, other.keys()[slices.Index(s.keys(), column)])
	}
	for _, bound := range []*plan.Column{b.low, b.high} {
		if bound == nil {
			ranges.Exprs = append(ranges.Exprs, plan.Null(value.T))
		} else {
			ranges.Exprs = append(ranges.Exprs, bound)
		}
	}
	current, old = plan.Empty(s.node().Columns()), plan.Empty(s.node().Columns())
	if plan.IsEmpty(others) {
		return current, old
	}
	reread := r.hold(ranges)
	if v := r.open(o, reread); !plan.IsEmpty(v.edges) {
		if places, ok := v.between(v.stored(reread), low, high); ok {
			old = v.uncounted(v.at(places))
			current, reread = r.applied(s.node(), old, r.netChange(s.node()).through(v.stored)), v.unstored(reread)
		}
	}
	whole, was := r.versions(s.node(), r.selectionOf(reread, o.group, o.group))
	r.readWhole[o] = whole
	return r.hold(plan.UnionAll(current, whole)), plan.UnionAll(old, was)
}

// updateBand follows a join's change, which has read the side at most once.
func (r *run) updateBand(s joinSide) {
	b := r.bands[s]
	if b == nil {
		return
	}
	c, whole := r.netChange(s.node()), cmp.Or(r.readWhole[b.ordering], plan.Empty(s.node().Columns()))
	r.open(b.ordering, plan.UnionAll(c.touched(), whole)).update(c, whole, nil)
}
