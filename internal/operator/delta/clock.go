package delta

import (
	"fmt"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/schema"
)

// The clock is an input. Where it is only compared with a date or datetime column, a move can change just the rows
// whose value lies between the old bound and the new one, and an ordered index finds those.

// clockUse is one read of the time. rebuild says why its moves cannot be applied incrementally, if they cannot.
type clockUse struct {
	clock   *plan.Clock
	rebuild string
}

// clockBound is a test of one column that, at any fixed time, flips at most once as the column grows.
// With no column, any row may be affected.
type clockBound struct {
	column *plan.Column
	test   plan.Expr
}

// Clock implements step.Operator.
func (p *Program) Clock(before, now time.Time) (effect step.ClockEffect) {
	for _, use := range p.clocks {
		if use.clock.At(before) != use.clock.At(now) {
			effect.Moved = true
			if effect.Rebuild == "" {
				effect.Rebuild = use.rebuild
			}
		}
	}
	return effect
}

func (p *Program) analyzeClock(n plan.Node) {
	for i, e := range plan.ExprsOf(n) {
		clocks := plan.ClocksOf(e)
		if len(clocks) == 0 {
			continue
		}
		bounds, rebuild := boundsOf(e), ""
		switch n := n.(type) {
		case *plan.Filter:
		case *plan.Project:
			if slices.ContainsFunc(bounds, func(b clockBound) bool { return b.column == nil }) {
				rebuild = fmt.Sprintf("%s is computed from the current time", n.Cols[i].Name)
			}
		default:
			rebuild = "a join, window or list is computed from the current time"
		}
		for _, clock := range clocks {
			p.clocks = append(p.clocks, clockUse{clock, rebuild})
			if rebuild != "" || slices.ContainsFunc(bounds, func(b clockBound) bool { return b.column == nil }) {
				p.noteClock(n, clock, rebuild)
			}
		}
		if rebuild != "" {
			continue
		}
		p.bounds[n] = append(p.bounds[n], bounds...)
		for _, bound := range bounds {
			p.demand(plan.Inputs(n)[0], []*plan.Column{bound.column}, true)
		}
	}
}

func boundsOf(e plan.Expr) (bounds []clockBound) {
	if len(plan.ClocksOf(e)) == 0 {
		return nil
	}
	var parts []plan.Expr
	switch e := e.(type) {
	case *plan.Clock:
		return []clockBound{{test: e}}
	case *plan.Cast:
		parts = []plan.Expr{e.Arg}
	case *plan.Case:
		for _, when := range e.Whens {
			parts = append(parts, when.Condition, when.Result)
		}
		parts = append(parts, e.Else)
	case *plan.Call:
		if column := steadyIn(e.Args...); column != nil {
			for _, operator := range flipsOf[e.Func] {
				bounds = append(bounds, clockBound{column, plan.Compare(operator, e.Args[0], e.Args[1])})
			}
		}
		if len(bounds) == 0 {
			parts = e.Args
		}
	}
	for _, part := range parts {
		bounds = append(bounds, boundsOf(part)...)
	}
	return bounds
}

// flipsOf lists, for each comparison, the one-sided tests that flip wherever it does.
var flipsOf = map[string][]string{"<": {"<"}, ">=": {"<"}, "<=": {"<="}, ">": {"<="}, "=": {"<", "<="}, "<>": {"<", "<="}}

// steadyIn is the date or datetime column with which exactly one of the expressions only rises or only falls, while
// the others read no column. Otherwise it is nil.
func steadyIn(exprs ...plan.Expr) *plan.Column {
	reading := slices.DeleteFunc(slices.Clone(exprs), func(e plan.Expr) bool { return len(plan.ColumnsOf(e)) == 0 })
	if len(reading) != 1 {
		return nil
	}
	switch e := reading[0].(type) {
	case *plan.Column:
		if e.T.IsTime() {
			return e
		}
	case *plan.Cast:
		if from := e.Arg.Type(); from.IsTime() && e.T.IsTime() || from.IsNumeric() && e.T.IsNumeric() {
			return steadyIn(e.Arg)
		}
	case *plan.Call:
		if isMonotonic(e) {
			return steadyIn(e.Args...)
		}
	}
	return nil
}

func isMonotonic(call *plan.Call) bool {
	if call.Func == "add_interval" { // months are cut short at their ends, which can reorder times of day
		unit, ok := call.Args[2].(*plan.Literal)
		return ok && !slices.Contains([]any{"month", "quarter", "year"}, unit.Value)
	}
	return slices.Contains([]string{"+", "-", "negate", "date_trunc", "date_diff", "datediff", "date_add", "date_sub"}, call.Func)
}

// clockChange is what the clock's move does to the unchanged rows of a filter's or projection's input.
func (r *run) clockChange(n plan.Node) change {
	bounds := slices.DeleteFunc(slices.Clone(r.bounds[n]), func(bound clockBound) bool {
		return plan.Equal(plan.ExprAtTime(bound.test, r.env.Before), plan.ExprAtTime(bound.test, r.env.Now))
	})
	if len(bounds) == 0 {
		return unchanged(n)
	}
	input := plan.Inputs(n)[0]
	affected := plan.Empty(input.Columns())
	var covered plan.Expr
	for _, bound := range bounds {
		crossed := r.crossed(bound, r.env.Now)
		if crossed == nil {
			affected, covered = r.whole(input), nil
			break
		}
		found := r.rows(input, selection{columns: []*plan.Column{bound.column}, span: crossed})
		if covered != nil {
			found = plan.Where(found, plan.Not(plan.IsTrue(covered)))
		}
		affected, covered = plan.UnionAll(affected, found), plan.Or(covered, crossed.holds(bound.column))
	}
	steady := r.hold(r.without(affected, plan.Where(r.netChange(input).added, covered)))
	return change{added: r.apply(n, steady), removed: r.applyBefore(n, steady)}
}

// crossed is a span that holds every value for which the test changes by that time, or nil if there is none.
func (r *run) crossed(bound clockBound, by time.Time) *span {
	if bound.column == nil {
		return nil
	}
	oldLow, oldHigh, oldFound := r.findFlip(bound, r.env.Before)
	low, high, found := r.findFlip(bound, by)
	if !oldFound || !found {
		return nil
	}
	return &span{timeValue(min(oldLow, low), bound.column.T), timeValue(max(oldHigh, high), bound.column.T)}
}

// findFlip narrows down, to the second, where the test flips. The engine evaluates it, so any formula will do.
func (r *run) findFlip(bound clockBound, at time.Time) (low, high int64, found bool) {
	const points = 1024
	low, high = time.Date(1000, 1, 1, 0, 0, 0, 0, time.UTC).Unix(), time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	second := plan.NewColumn("second", schema.Integer)
	for high-low > 1 {
		grid := &plan.Values{Cols: []*plan.Column{second, bound.column}}
		for i := range int64(points + 1) {
			point := low + (high-low)*i/points
			grid.Rows = append(grid.Rows, schema.Row{point, timeValue(point, bound.column.T)})
		}
		tested, result := plan.Extend(r.load(grid), "result", plan.ExprAtTime(bound.test, at))
		rows := r.collect(plan.OrderBy(plan.Select(tested, second, result), plan.Ascending(second)...))
		flip := slices.IndexFunc(rows, func(row schema.Row) bool { return row[1] != rows[0][1] })
		if flip < 0 {
			return 0, 0, false
		}
		low, high = rows[flip-1][0].(int64), rows[flip][0].(int64)
	}
	return low, high, true
}

// load hands rows to the engine as data, which is many times faster than parsing them as SQL.
func (r *run) load(values *plan.Values) plan.Node {
	if r.err == nil {
		temp, err := r.env.Session.Load(r.ctx, values.Cols, func(add func(schema.Row) error) error {
			for _, row := range values.Rows {
				if err := add(row); err != nil {
					return err
				}
			}
			return nil
		})
		if r.fail(err); err == nil {
			return temp
		}
	}
	return plan.Empty(values.Cols)
}

func timeValue(unixSecond int64, t schema.Type) schema.Value {
	moment := time.Unix(unixSecond, 0).UTC()
	if t.Kind == schema.KindDate {
		return schema.DayOf(moment)
	}
	return schema.InstantOf(moment)
}
