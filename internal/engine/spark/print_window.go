package spark

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

func (p *printer) window(n *plan.Window) relation {
	if joined := joinCollectingMeasures(n); joined != nil {
		return p.node(joined)
	}
	measures := make([]plan.Measure, len(n.Funcs))
	for i, function := range n.Funcs {
		measures[i] = function.Measure
	}
	input, measures := withPlainArguments(n.Input, measures)
	r := p.input(input, input.Columns())
	partition := ""
	if len(n.Partition) > 0 {
		partition = "PARTITION BY " + strings.Join(p.exprs(plan.Exprs(n.Partition), r.values), ", ")
	}
	for i, function := range n.Funcs {
		m := p.newMeasure(measures[i], r.values)
		m.ignoreNulls, m.moving, m.over = function.IgnoreNulls, hasMovingFrame(function), " OVER ("+partition+")"
		if m.moving || !plan.IsAggregate(function.Func) {
			m.over = " OVER (" + partition + p.orderAndFrame(function, r.values) + ")"
		}
		r.values[function.Col] = value{p.placed(function.Col, m.sql), true}
	}
	return p.closed(r, n.Columns())
}

func hasMovingFrame(function plan.WindowFunc) bool {
	if function.Frame == nil {
		return len(function.Order) > 0
	}
	return !function.Frame.Start.Unbounded || !function.Frame.End.Unbounded
}

// joinCollectingMeasures turns the measures that collect a whole partition's values into an aggregate and a join,
// so that they do so once per partition and not once per row. It is nil if there are none.
func joinCollectingMeasures(n *plan.Window) plan.Node {
	rest, totals := &plan.Window{Input: n.Input, Partition: n.Partition}, &plan.Aggregate{Input: n.Input, Groups: n.Partition}
	for _, function := range n.Funcs {
		running := slices.Contains(strings.Fields("count sum avg min max bool_and bool_or min_by max_by mode only"), function.Func)
		if plan.IsAggregate(function.Func) && (function.Distinct || !running) && !hasMovingFrame(function) {
			totals.Measures = append(totals.Measures, function.Measure)
		} else {
			rest.Funcs = append(rest.Funcs, function)
		}
	}
	if len(totals.Measures) == 0 {
		return nil
	}
	groups := plan.Fresh(n.Partition)
	renamed := plan.As(totals, slices.Concat(groups, totals.Columns()[len(groups):]))
	return plan.Select(plan.JoinOn(plan.Inner, rest, renamed, n.Partition, groups), n.Columns()...)
}

func (p *printer) orderAndFrame(function plan.WindowFunc, values scope) string {
	frame, order := function.Frame, p.orderBy(function.Order, values)
	if order == "" {
		order = " ORDER BY true" // Spark demands one
	}
	if frame == nil || plan.IsWindowOnly(function.Func) && !strings.HasSuffix(function.Func, "_value") {
		return order
	}
	unit, suffix, furthest := "ROWS", "", int64(math.MaxInt32)
	if !frame.Rows {
		unit, suffix, furthest = "RANGE", "L", math.MaxInt64
	}
	if !frame.Rows && (frame.Start.Offset != 0 || frame.End.Offset != 0) && len(function.Order) > 0 {
		key := function.Order[0]
		distance := p.expr(key.Col, values) // Spark adds the offsets in this value's type
		if key.Col.T.IsTime() {
			distance = micros(distance)
		} else if key.Col.T.IsExact() {
			distance = as(distance, wide(key.Col.T.Scale))
		}
		order = " ORDER BY " + distance + direction(key)
	}
	bound := func(b plan.FrameBound, edge string) string {
		switch {
		case b.Unbounded:
			return "UNBOUNDED " + edge
		case b.Offset < 0:
			return fmt.Sprintf("%d%s PRECEDING", min(-b.Offset, furthest), suffix)
		case b.Offset > 0:
			return fmt.Sprintf("%d%s FOLLOWING", min(b.Offset, furthest), suffix)
		}
		return "CURRENT ROW"
	}
	return fmt.Sprintf("%s %s BETWEEN %s AND %s", order, unit, bound(frame.Start, "PRECEDING"), bound(frame.End, "FOLLOWING"))
}

func micros(time string) string { return "unix_micros(" + as(time, schema.Datetime) + ")" }
