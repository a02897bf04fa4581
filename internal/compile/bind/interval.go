package bind

import (
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// asInterval also sees through a sign and a factor. It is nil for any other expression.
func (e env) asInterval(syntax sql.Expr) *sql.Interval {
	op, ok := syntax.(*sql.Operator)
	if !ok {
		return e.writtenInterval(syntax)
	}
	if op.Name != "negate" && op.Name != "*" {
		return nil
	}
	for i, arg := range op.Args {
		if span := e.asInterval(arg); span != nil {
			return &sql.Interval{Pos: span.Pos, Parts: mapSlice(span.Parts, func(part sql.IntervalPart) sql.IntervalPart {
				args := []sql.Expr{part.Amount}
				if op.Name == "*" {
					args = append(args, op.Args[1-i])
				}
				return sql.IntervalPart{Amount: &sql.Operator{Pos: op.Pos, Name: op.Name, Args: args}, Unit: part.Unit}
			})}
		}
	}
	return nil
}

func (e env) shift(at sql.Node, moment plan.Expr, span *sql.Interval, backwards bool) plan.Expr {
	if e.Client != nil && moment.Type().Kind == schema.KindDate { // as in PostgreSQL
		moment = e.cast(at, moment, schema.Datetime, false)
	}
	for _, part := range span.Parts {
		amount := e.expr(part.Amount)
		if n, constant := wholeNumber(part.Amount); backwards && constant && n >= 0 {
			amount = plan.Int(-n)
		} else if backwards {
			amount = e.apply(at, "negate", amount)
		}
		moment = e.apply(at, "add_interval", moment, amount, plan.Text(part.Unit))
	}
	return moment
}

// asDifference gives the later and the earlier time of a - b. It is nil for any other expression.
func (e env) asDifference(syntax sql.Expr) []sql.Expr {
	if op, ok := syntax.(*sql.Operator); ok && op.Name == "-" && e.asInterval(op.Args[1]) == nil {
		return op.Args
	}
	return nil
}

// compareElapsed compares a - b with an interval by moving one of the times. That is the current one if there is a
// choice, so that the other can be looked up.
func (e env) compareElapsed(op *sql.Operator, times []sql.Expr, span *sql.Interval) plan.Expr {
	later, earlier := e.expr(times[0]), e.expr(times[1])
	if len(plan.ClocksOf(later)) > 0 {
		return e.apply(op, op.Name, e.shift(op, later, span, true), earlier)
	}
	return e.apply(op, op.Name, later, e.shift(op, earlier, span, false))
}

// elapsedUnits are the parts of a difference of times that count all of it.
var elapsedUnits = map[string]string{"epoch": "second", "day": "day"}

// partOfElapsed binds EXTRACT(part FROM a - b). It is nil if the call is anything else.
func (e env) partOfElapsed(call *sql.Call) plan.Expr {
	if len(call.Args) != 2 || e.asDifference(call.Args[1]) == nil {
		return nil
	}
	times := mapSlice(e.asDifference(call.Args[1]), e.expr)
	if !times[1].Type().IsTime() { // a date less some days
		return nil
	}
	if part, ok := call.Args[0].(*sql.Literal); ok {
		if unit, _ := plan.UnitName(part.Value); elapsedUnits[unit] != "" {
			return e.apply(call, "timestampdiff", plan.Text(elapsedUnits[unit]), times[1], times[0])
		}
	}
	return e.fail(call, "a difference of times has the parts EPOCH and DAY; for another unit, write TIMESTAMPDIFF('hour', start, end)")
}

const day = 24 * time.Hour

var fixedUnits = map[string]time.Duration{
	"week": 7 * day, "day": day, "hour": time.Hour, "minute": time.Minute, "second": time.Second, "millisecond": time.Millisecond,
}

// fixedSpan reads a constant interval of up to a century, whose length does not depend on the calendar.
func fixedSpan(span *sql.Interval) (total time.Duration, ok bool) {
	const century = 36525 * day
	if span == nil {
		return 0, false
	}
	for _, part := range span.Parts {
		n, constant := wholeNumber(part.Amount)
		unit := fixedUnits[part.Unit]
		if !constant || unit == 0 || n < 0 || n > int64((century-total)/unit) {
			return 0, false
		}
		total += time.Duration(n) * unit
	}
	return total, true
}

func (e env) days(span *sql.Interval) plan.Expr {
	if len(span.Parts) == 1 && span.Parts[0].Unit == "day" {
		return e.expr(span.Parts[0].Amount)
	}
	if length, ok := fixedSpan(span); ok && length%day == 0 {
		return plan.Int(int64(length / day))
	}
	return e.fail(span, "this step must be in days or weeks; a sequence that is exploded or in FROM takes any step")
}

// timeWindow is GROUP BY WINDOW(t, '10 MINUTE'): windows that follow one another, counted from 1970.
type timeWindow struct {
	start plan.Expr
	width time.Duration
}

func asTimeWindow(syntax sql.Expr) *sql.Call {
	if call, ok := syntax.(*sql.Call); ok && strings.EqualFold(call.Name, "window") {
		return call
	}
	return nil
}

func (e env) timeWindow(call *sql.Call) *timeWindow {
	var span *sql.Interval
	if len(call.Args) == 2 {
		if text, ok := call.Args[1].(*sql.Literal); ok {
			span = sql.ParseInterval(text.Pos, text.Value)
		} else {
			span = e.asInterval(call.Args[1])
		}
	}
	width, ok := fixedSpan(span)
	if !ok || width == 0 {
		return &timeWindow{start: e.fail(call, "WINDOW takes a time and a width in weeks or smaller units, as in WINDOW(t, '10 MINUTE')")}
	}
	return &timeWindow{e.apply(call, "window_start", e.expr(call.Args[0]), plan.Int(width.Microseconds())), width}
}

func (e env) timeWindowEdge(at sql.Node, end bool) plan.Expr {
	window := e.block.timeWindow
	switch {
	case window == nil:
		return e.fail(at, "WINDOW.START and WINDOW.END need a window; add GROUP BY WINDOW(t, '10 MINUTE')")
	case end:
		return e.apply(at, "add_interval", window.start, plan.Int(window.width.Milliseconds()), plan.Text("millisecond"))
	}
	return window.start
}
