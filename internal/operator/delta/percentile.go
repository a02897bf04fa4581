package delta

import (
	"iter"
	"slices"

	sets "github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// Beside each percentile, a group's row holds a mark: the first value that reaches that share, and the number of rows
// below it. A change of so many rows moves the answer by no more, so the values near the mark are enough.

// percentiles is answers for all the percentiles of one value. It gives none if too many rows changed.
func (r *run) percentiles(k *ranked, v *ordered, counted *plan.Aggregate, stale plan.Node, c change) plan.Node {
	columns := slices.Clone(v.group)
	for _, m := range k.measures {
		columns = append(columns, plan.NewColumn(m.Col.Name, m.Col.T))
	}
	c = c.through(func(rows plan.Node) plan.Node { return r.hold(plan.JoinOn(plan.Semi, rows, stale, v.group, v.group)) })
	if r.count(c.touched()) > int64(v.mostWalked()) {
		return plan.Empty(columns)
	}
	changed := r.sortedKeys(c.touched(), plan.Ascending(v.group...))
	answers := &plan.Project{Input: plan.Select(stale, v.group...), Cols: columns, Exprs: append(plan.Exprs(v.group), plan.Nulls(columns[len(v.group):])...)}
	x := k.measures[0].Args[0]
	for _, marked := range k.measures {
		if marked.Func != "rows_below" {
			continue
		}
		share := shareOf(marked)
		m := mark{value: measureOf(counted, "percentile_disc", x, share), below: marked.Col, count: measureOf(counted, "count", x), share: share}
		places, ok := v.nearMarks(r.inMemory(plan.Select(stale, append(slices.Clone(v.group), m.value)...)), m.value, changed)
		if !ok {
			return plan.Empty(columns)
		}
		found, values := r.atShare(v, m, stale, v.at(places), c)
		answers.Input = plan.JoinOn(plan.Left, answers.Input, found, v.group, found.Columns()[:len(v.group)])
		for i, measure := range k.measures {
			if plan.Equal(shareOf(measure), share) {
				answers.Exprs[len(v.group)+i] = values(measure)
			}
		}
	}
	return answers
}

// mark names the columns of a group's row that one share needs. count is the new number of values.
type mark struct {
	value, below, count *plan.Column
	share               plan.Expr
}

// nearMarks finds the values on each side of some groups' marks: so many that, whichever of them left, the answer lies
// among them, and no changed value beyond them can pass for it. changed has the group's key for each changed row.
func (v *ordered) nearMarks(marks inMemory, value *plan.Column, changed []string) (places []lake.Place, ok bool) {
	byGroup := plan.Ascending(v.group...)
	keys := marks.keys(append(slices.Clone(byGroup), plan.SortKey{Col: value}))
	for i, group := range marks.keys(byGroup) {
		from, _ := slices.BinarySearch(changed, group)
		to, _ := slices.BinarySearch(changed, sets.Past(group))
		start, end := sets.Values(group)
		for _, side := range []iter.Seq2[string, lake.Place]{v.walker().Down(start, keys[i]), v.walker().Up(keys[i], end)} {
			wanted := len(places) + 2*(to-from) + 3
			for _, place := range side {
				if places = append(places, place); len(places) == wanted {
					break
				}
			}
		}
		if len(places) > v.mostWalked() {
			return nil, false
		}
	}
	return places, true
}

// atShare ranks the counted values near the marks, after a change. It yields the groups in new columns, with what the
// function that it returns needs for a measure's value.
func (r *run) atShare(v *ordered, m mark, groups, near plan.Node, c change) (plan.Node, func(plan.Measure) plan.Expr) {
	x, stored, weight := v.order[0].Col, v.copies(), plan.NewColumn("weight", schema.Integer)
	changed := func(rows plan.Node, by int64) plan.Node {
		return plan.ExtendAs(plan.ExtendAs(rows, stored, plan.Int(0)), weight, plan.Int(by))
	}
	sum := func(name string, value plan.Expr) plan.Measure {
		return plan.Measure{Col: plan.NewColumn(name, schema.Integer), Func: "sum", Args: []plan.Expr{value}}
	}
	copies, old := sum("copies", weight), sum("old", stored)
	values := &plan.Aggregate{
		Input:  plan.Where(plan.UnionAll(plan.ExtendAs(near, weight, stored), changed(c.added, 1), changed(c.removed, -1)), plan.NotNull(x)),
		Groups: append(slices.Clone(v.group), x), Measures: []plan.Measure{copies, old},
	}
	own := plan.Fresh(v.group)
	marks := plan.As(plan.Select(groups, append(slices.Clone(v.group), m.value, m.below, m.count)...), append(slices.Clone(own), m.value, m.below, m.count))
	running, passed := sum("running", copies.Col), sum("passed", plan.If(plan.Compare("<", x, m.value), old.Col, plan.Int(0)))
	window := &plan.Window{Input: plan.JoinOn(plan.Inner, values, marks, v.group, own), Partition: own, Funcs: []plan.WindowFunc{
		{Measure: running, Order: plan.Ascending(x)}, {Measure: passed},
	}}
	rows, upTo := plan.Extend(plan.Where(window, plan.Compare(">", copies.Col, plan.Int(0))), "up_to",
		r.call("+", running.Col, r.call("-", plan.Coalesce(m.below, plan.Int(0)), passed.Col)))

	place := r.call("*", r.call("-", m.count, plan.Int(1)), m.share)
	found := &plan.Aggregate{Input: rows, Groups: own}
	first := func(value, condition plan.Expr) plan.Expr {
		measure := plan.Measure{Col: plan.NewColumn("first", value.Type()), Func: "min_by", Args: []plan.Expr{value, plan.If(condition, x, plan.Null(x.T))}}
		found.Measures = append(found.Measures, measure)
		return measure.Col
	}
	reaches := r.call(">=", upTo, r.call("*", m.count, m.share))
	reaching, below := first(x, reaches), first(r.call("-", upTo, copies.Col), reaches)
	low, high := first(x, r.call(">", upTo, place)), first(x, r.call(">=", r.call("-", upTo, plan.Int(1)), place))
	fraction := first(r.call("%", place, plan.Int(1)), reaches)
	return found, func(measure plan.Measure) plan.Expr {
		switch measure.Func {
		case "percentile_disc":
			return reaching
		case "rows_below":
			return below
		}
		return plan.Apply("interpolate", measure.Col.T, low, high, fraction)
	}
}
