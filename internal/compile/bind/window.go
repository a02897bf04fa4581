package bind

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// sortKey is a plan.SortKey whose value may not be a column yet.
type sortKey struct {
	at                     sql.Node
	value                  plan.Expr
	descending, nullsFirst bool
}

func sortValues(keys []sortKey) []plan.Expr {
	return mapSlice(keys, func(key sortKey) plan.Expr { return key.value })
}

// sortColumns yields the keys' values as columns.
func (b *binder) sortColumns(input plan.Node, keys []sortKey) (plan.Node, []plan.SortKey) {
	values := sortValues(keys)
	input, columns := asColumns(b.supply(input, values...), values...)
	var order []plan.SortKey
	for i, key := range keys {
		order = append(order, plan.SortKey{Col: columns[i], Descending: key.descending, NullsFirst: key.nullsFirst})
	}
	return input, order
}

// windowCall is a window function that waits for its block's rows.
type windowCall struct {
	at        sql.Node
	function  plan.WindowFunc // without its order
	partition []plan.Expr
	order     []sortKey
}

func (w *windowCall) isLike(other *windowCall) bool {
	a, b := w.function, other.function
	return alikeMeasures(a.Measure, b.Measure) && a.IgnoreNulls == b.IgnoreNulls &&
		(a.Frame == b.Frame || a.Frame != nil && b.Frame != nil && *a.Frame == *b.Frame) &&
		slices.EqualFunc(w.partition, other.partition, alike) &&
		slices.EqualFunc(w.order, other.order, func(x, y sortKey) bool {
			return x.descending == y.descending && x.nullsFirst == y.nullsFirst && alike(x.value, y.value)
		})
}

var canIgnoreNulls = []string{"lag", "lead", "first_value", "last_value", "nth_value"}

func (e env) windowCall(call *sql.Call) plan.Expr {
	if e.allowed&allowWindows == 0 {
		return e.fail(call, "the window function %s cannot be used in %s%s", call.Name, e.clause, adviceFor(e.clause, "QUALIFY"))
	}
	inside := e.in("another window function", e.allowed&^allowWindows)
	measure, ok := inside.measure(call)
	if !ok {
		return plan.Null(schema.Null)
	}
	w := &windowCall{at: call, function: plan.WindowFunc{Measure: measure}}
	w.function.IgnoreNulls = call.IgnoreNulls && slices.Contains(canIgnoreNulls, measure.Func)
	if call.Over != nil {
		inside.over(w, e.namedWindow(*call.Over))
	} else {
		w.partition = plan.Exprs(e.block.implicit.Partition)
		w.order = mapSlice(e.block.implicit.Order, func(key plan.SortKey) sortKey {
			return sortKey{call, key.Col, key.Descending, key.NullsFirst}
		})
	}
	e.block.uses[allowWindows]++
	if i := slices.IndexFunc(e.block.windows, w.isLike); i >= 0 {
		return e.block.windows[i].function.Col
	}
	e.block.windows = append(e.block.windows, w)
	e.checkLimit(call, len(e.block.windows), MaxSubqueries, "window functions")
	return measure.Col
}

// namedWindow fills in what a window takes from the one that it names, which must be defined before it.
func (e env) namedWindow(window sql.Window) sql.Window {
	defined := e.block.namedWindows
	for base := window.Base; base != ""; {
		i := slices.IndexFunc(defined, func(named sql.NamedWindow) bool { return strings.EqualFold(named.Name, base) })
		if i < 0 {
			names := mapSlice(defined, func(named sql.NamedWindow) string { return named.Name })
			e.fail(window, "unknown window %q%s; define it with WINDOW %s AS (...)", base, schema.DidYouMean(base, names), base)
			break
		}
		from := defined[i].Window
		if window.Partition != nil || window.OrderBy != nil && from.OrderBy != nil || window.Frame != nil && from.Frame != nil {
			e.fail(window, "a window that builds on %q can only add an ORDER BY or a frame that %q lacks", base, base)
		}
		window.Partition, window.OrderBy = from.Partition, slices.Concat(window.OrderBy, from.OrderBy)
		if window.Frame == nil {
			window.Frame = from.Frame
		}
		base, defined = from.Base, defined[:i]
	}
	return window
}

func (e env) over(w *windowCall, window sql.Window) {
	e.checkLimit(window, len(window.Partition)+len(window.OrderBy), MaxColumns, "columns")
	w.partition = mapSlice(window.Partition, e.expr)
	w.order = mapSlice(window.OrderBy, func(item sql.OrderItem) sortKey {
		return sortKey{item.Expr, e.expr(item.Expr), item.Descending, item.NullsFirst}
	})
	if frame := window.Frame; frame != nil {
		start, end := e.frameBound(frame, frame.Start, w.order), e.frameBound(frame, frame.End, w.order)
		if !start.Unbounded && !end.Unbounded && start.Offset > end.Offset {
			e.fail(frame, "this frame ends before it starts; swap its bounds")
		}
		w.function.Frame = &plan.Frame{Rows: frame.Rows, Start: start, End: end}
	}
}

func (e env) frameBound(frame *sql.Frame, bound sql.FrameBound, order []sortKey) plan.FrameBound {
	if bound.Offset == nil {
		return plan.FrameBound{Unbounded: bound.Unbounded}
	}
	offset, ok := wholeNumber(bound.Offset)
	switch {
	case frame.Rows:
	case len(order) != 1 || !order[0].value.Type().IsNumeric() && !order[0].value.Type().IsTime():
		e.fail(frame, "RANGE with an offset needs ORDER BY one number, date or datetime; otherwise use ROWS")
	case order[0].value.Type().IsTime():
		span := e.asInterval(bound.Offset)
		if ok && order[0].value.Type().Kind == schema.KindDate {
			span = &sql.Interval{Parts: []sql.IntervalPart{{Amount: bound.Offset, Unit: "day"}}}
		}
		length, fixed := fixedSpan(span)
		if offset, ok = length.Microseconds(), true; !fixed {
			e.fail(bound.Offset, "a range over time needs a constant interval in weeks or smaller units, such as INTERVAL 30 DAY")
		}
	}
	if !ok || offset < 0 {
		e.fail(bound.Offset, "a frame's offset must be a whole number, 0 or more")
	}
	if bound.Preceding {
		offset = -offset
	}
	return plan.FrameBound{Offset: offset}
}

// addWindows adds one node per way of partitioning the rows.
func (b *binder) addWindows(rows plan.Node, calls []*windowCall) plan.Node {
	for len(calls) > 0 && b.err == nil {
		values := calls[0].partition
		var partition []*plan.Column
		rows, partition = asColumns(b.supply(rows, values...), values...)
		node := &plan.Window{Partition: distinctColumns(partition)}
		var others []*windowCall
		for _, call := range calls {
			if !slices.EqualFunc(call.partition, values, alike) {
				others = append(others, call)
				continue
			}
			function := call.function
			rows, function.Order = b.sortColumns(b.supply(rows, function.Args...), call.order)
			node.Funcs = append(node.Funcs, function)
		}
		node.Input, rows, calls = rows, node, others
	}
	return rows
}
