package delta

import (
	"context"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/schema"
)

var _ step.Waker = (*Program)(nil)

// horizons are searched in turn, so that a busy column's rows are fetched a minute at a time.
var horizons = []time.Duration{time.Minute, time.Hour, 24 * time.Hour}

// NextWake implements step.Waker. It finds the stored values that are next to cross a bound, and when they do.
// A result that may change at any moment is brought up to date once a day.
func (p *Program) NextWake(ctx context.Context, env *step.Env) (time.Time, error) {
	still := *env
	still.Now = env.Before
	r := p.newRun(ctx, &still)
	for _, n := range p.maintained {
		r.changes[n] = unchanged(n)
	}
	unbounded := slices.ContainsFunc(p.clocks, func(use clockUse) bool { return use.rebuild != "" })
	if env.Now.Before(env.Before) { // the clock was set back, and the search looks only ahead
		return env.Now, nil
	}
	var wake time.Time
	for _, horizon := range horizons {
		limit := env.Now.Add(horizon)
		wake = limit
		for n, bounds := range p.bounds {
			for _, bound := range bounds {
				crossing, bounded := r.firstCrossing(plan.Inputs(n)[0], bound, wake)
				wake, unbounded = crossing, unbounded || !bounded
			}
		}
		if wake.Before(limit) {
			break
		}
	}
	if midnight := step.NextMidnight(env.Before); unbounded && midnight.Before(wake) {
		wake = midnight
	}
	return wake, r.finish()
}

// firstCrossing is when the test first changes for a row of the input, or the limit if that comes first.
func (r *run) firstCrossing(input plan.Node, bound clockBound, limit time.Time) (at time.Time, bounded bool) {
	if plan.Equal(plan.ExprAtTime(bound.test, r.env.Before), plan.ExprAtTime(bound.test, limit)) {
		return limit, true
	}
	crossed := r.crossed(bound, limit)
	if crossed == nil {
		return limit, false
	}
	then := plan.ExprAtTime(bound.test, r.env.Before)
	rows := r.rows(input, selection{columns: []*plan.Column{bound.column}, span: crossed})
	rows = plan.Where(rows, plan.Compare("<>", then, plan.ExprAtTime(bound.test, limit)))
	extremes := &plan.Aggregate{Input: rows}
	for _, function := range []string{"min", "max"} {
		extremes.Measures = append(extremes.Measures, plan.Measure{Col: plan.NewColumn(function, bound.column.T), Func: function, Args: []plan.Expr{bound.column}})
	}
	found := r.collect(extremes)
	if len(found) == 0 || found[0][0] == nil {
		return limit, true
	}
	return r.firstChange(bound, found[0], limit), true
}

// firstChange narrows down, to the millisecond, when the test changes for one of the values. By the limit it has.
func (r *run) firstChange(bound clockBound, values schema.Row, limit time.Time) time.Time {
	const points = 512
	instant, day := plan.NewColumn("instant", schema.Datetime), plan.NewColumn("day", schema.Date)
	moving := plan.Rewrite(bound.test, func(e plan.Expr) plan.Expr {
		if clock, isClock := e.(*plan.Clock); isClock && clock.T.Kind == schema.KindDate {
			return day
		} else if isClock {
			return instant
		}
		return e
	})
	number := plan.NewColumn("number", schema.Integer)
	low, high := r.env.Before, limit
	for high.Sub(low) > time.Millisecond {
		grid, stride := &plan.Values{Cols: []*plan.Column{number, instant, day, bound.column}}, high.Sub(low)/points
		for i := int64(1); i < points; i++ {
			at := low.Add(stride * time.Duration(i)).UTC()
			for _, value := range values {
				grid.Rows = append(grid.Rows, schema.Row{i, schema.InstantOf(at), schema.DayOf(at), value})
			}
		}
		changed := plan.Where(r.load(grid), plan.Compare("<>", plan.ExprAtTime(bound.test, r.env.Before), moving))
		first := int64(points)
		if found := r.collect(plan.Take(plan.Select(changed, number), 1, plan.Ascending(number)...)); len(found) > 0 {
			first = found[0][0].(int64)
			high = low.Add(stride * time.Duration(first))
		}
		low = low.Add(stride * time.Duration(first-1))
	}
	return high
}
