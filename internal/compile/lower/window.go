package lower

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
)

// ReachKind says which rows of its partition a window function's value depends on.
type ReachKind uint8

// The kinds of reach.
const (
	// Anywhere depends on the row's place among all the others.
	Anywhere ReachKind = iota
	// Rows depends on up to Before earlier rows and After later ones, and on their peers.
	Rows
	// Range depends on the rows whose ordering value lies that near.
	Range
	// Running follows from its value in the row before, and from the row and its peers.
	Running
	// total is the same for the whole partition.
	total
)

// Reach is how far a window function looks.
type Reach struct {
	Kind          ReachKind
	Before, After int64
}

// ReachOf is how far all of a window's functions look. It is Anywhere unless they share an order and a kind.
func ReachOf(n *plan.Window) Reach {
	all := reachOf(n.Funcs[0])
	for _, function := range n.Funcs {
		reach := reachOf(function)
		if reach.Kind != all.Kind || reach.Kind == total || !slices.Equal(function.Order, n.Funcs[0].Order) {
			return Reach{}
		}
		all.Before, all.After = max(all.Before, reach.Before), max(all.After, reach.After)
	}
	return all
}

// Unbounded names a window's functions that depend on a row's place among all the others.
func Unbounded(n *plan.Window) (names []string) {
	for _, function := range n.Funcs {
		if name := strings.ToUpper(function.Func); reachOf(fromTheStart(function)).Kind == Anywhere && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// farthest bounds a reach, so that a time can be moved by two of them.
const farthest = 1 << 55

func reachOf(f plan.WindowFunc) Reach {
	within := func(kind ReachKind, start, end int64) Reach {
		if start < -farthest || end > farthest {
			return Reach{}
		}
		return Reach{kind, max(-start, 0), max(end, 0)}
	}
	frame := frameOf(f)
	switch f.Func {
	case "row_number", "rank", "dense_rank":
		return Reach{Kind: Running}
	case "percent_rank", "cume_dist", "ntile":
		return Reach{}
	case "lag", "lead":
		offset, fixed := int64(1), true
		if len(f.Args) > 1 {
			offset, fixed = wholeConstant(f.Args[1])
		}
		if f.Func == "lag" {
			offset = -offset
		}
		if !fixed || f.IgnoreNulls {
			return Reach{}
		}
		return within(Rows, offset, offset)
	}
	switch {
	case frame.Start.Unbounded && frame.End.Unbounded && plan.IsAggregate(f.Func):
		return Reach{Kind: total}
	case frame.Start.Unbounded && frame.End == plan.FrameBound{} && isRunning(f):
		return Reach{Kind: Running}
	case frame.Start.Unbounded || frame.End.Unbounded:
		return Reach{}
	case frame.Rows || frame.Start.Offset == 0 && frame.End.Offset == 0:
		return within(Rows, frame.Start.Offset, frame.End.Offset)
	}
	return within(Range, frame.Start.Offset, frame.End.Offset)
}

// isRunning leaves out sums of floats, which are rounded at each row, unless they are what exact parts leave over.
func isRunning(f plan.WindowFunc) bool {
	if f.Func == "sum" && !f.Col.T.IsExact() {
		return f.Leftover
	}
	return !f.Distinct && slices.Contains([]string{"count", "sum", "min", "max", "first_value", "last_value"}, f.Func)
}

func frameOf(f plan.WindowFunc) plan.Frame {
	if f.Frame != nil {
		return *f.Frame
	}
	return plan.Frame{Start: plan.FrameBound{Unbounded: true}, End: plan.FrameBound{Unbounded: len(f.Order) == 0}}
}

func wholeConstant(e plan.Expr) (int64, bool) {
	if literal, ok := e.(*plan.Literal); ok {
		number, whole := literal.Value.(int64)
		return number, whole
	}
	return 0, false
}

// fromTheStart gives a function that looks to the partition's end as one that looks back, where that is the same.
func fromTheStart(f plan.WindowFunc) plan.WindowFunc {
	frame := frameOf(f)
	picksEdge := (f.Func == "first_value" || f.Func == "last_value") && !f.IgnoreNulls
	if !frame.End.Unbounded || frame.Start.Offset != 0 || frame.Start.Unbounded && !picksEdge || !isRunning(f) {
		return f
	}
	f.Frame = &plan.Frame{Rows: frame.Rows, Start: plan.FrameBound{Unbounded: true}}
	if frame.Start.Unbounded && f.Func == "first_value" {
		return f
	}
	f.Func = cmp.Or(map[string]string{"first_value": "last_value", "last_value": "first_value"}[f.Func], f.Func)
	f.Order = plan.Reversed(f.Order)
	return f
}

// splitWindow makes a window for each order and kind of reach, and an aggregate of the partitions' totals.
func splitWindow(node plan.Node) plan.Node {
	n, ok := node.(*plan.Window)
	if !ok || len(Unbounded(n)) > 0 {
		return node
	}
	rest, totals := withoutTotals(n.Funcs)
	for i := range rest {
		rest[i] = fromTheStart(rest[i])
	}
	rows := n.Input
	for len(rest) > 0 {
		window, first := &plan.Window{Input: rows, Partition: n.Partition}, rest[0]
		rest = slices.DeleteFunc(rest, func(f plan.WindowFunc) bool {
			alike := reachOf(f).Kind == reachOf(first).Kind && slices.Equal(f.Order, first.Order)
			if alike {
				window.Funcs = append(window.Funcs, f)
			}
			return alike
		})
		rows = window
	}
	return plan.Select(withTotals(rows, n, totals), n.Columns()...)
}

func withoutTotals(funcs []plan.WindowFunc) (rest []plan.WindowFunc, totals []plan.Measure) {
	for _, function := range funcs {
		if reachOf(function).Kind == total {
			totals = append(totals, function.Measure)
		} else {
			rest = append(rest, function)
		}
	}
	return rest, totals
}

// withTotals joins measures of a window's whole partitions to some of its rows.
func withTotals(rows plan.Node, n *plan.Window, measures []plan.Measure) plan.Node {
	if len(measures) == 0 {
		return rows
	}
	totals, groups := &plan.Aggregate{Input: n.Input, Groups: n.Partition, Measures: measures}, plan.Fresh(n.Partition)
	return plan.JoinOn(plan.Inner, rows, plan.As(totals, slices.Concat(groups, totals.Columns()[len(groups):])), n.Partition, groups)
}

// Top is a filter that keeps only rows which a window's one function ranks among the First of their partition.
type Top struct {
	Window *plan.Window
	First  int64
}

// TopOf is nil for any other filter.
func TopOf(n *plan.Filter) *Top {
	if window := windowUnder(n); window != nil && len(window.Funcs) == 1 {
		if first, ok := lastRank(n.Where, window.Funcs[0]); ok {
			return &Top{window, first}
		}
	}
	return nil
}

func windowUnder(n *plan.Filter) *plan.Window {
	input := n.Input
	if project, ok := input.(*plan.Project); ok && slices.Equal(project.Exprs, plan.Exprs(project.Cols)) {
		input = project.Input
	}
	window, _ := input.(*plan.Window)
	return window
}

// lastRank is the greatest rank that a condition lets through, if it bounds that function's.
func lastRank(condition plan.Expr, f plan.WindowFunc) (int64, bool) {
	call, ok := condition.(*plan.Call)
	if !ok || len(call.Args) < 2 || !slices.Contains([]string{"row_number", "rank", "dense_rank"}, f.Func) {
		return 0, false
	}
	operator, rank, bounds := call.Func, call.Args[0], call.Args[1:]
	if rank != plan.Expr(f.Col) {
		operator, rank, bounds = mirrored[operator], call.Args[1], call.Args[:1]
	}
	last := int64(1)
	for _, bound := range bounds {
		number, fixed := wholeConstant(bound)
		last, ok = max(last, number), ok && fixed
	}
	return last, ok && last < farthest && rank == plan.Expr(f.Col) && slices.Contains([]string{"<", "<=", "=", "in"}, operator)
}

// firstRows makes a Top of a filter that bounds a rank among other conditions, over a window that has other functions.
func firstRows(node plan.Node) plan.Node {
	n, ok := node.(*plan.Filter)
	if !ok || windowUnder(n) == nil {
		return node
	}
	window, conditions := windowUnder(n), plan.Conjuncts(n.Where)
	rest, totals := withoutTotals(window.Funcs)
	for i, function := range rest {
		bound := slices.IndexFunc(conditions, func(condition plan.Expr) bool { _, bounds := lastRank(condition, function); return bounds })
		if bound < 0 {
			continue
		}
		rows := window.Input
		if others := slices.Concat(rest[:i], rest[i+1:]); len(others) > 0 {
			rows = &plan.Window{Input: rows, Partition: window.Partition, Funcs: others}
		}
		rows = plan.Where(&plan.Window{Input: rows, Partition: window.Partition, Funcs: rest[i : i+1]}, conditions[bound])
		return plan.Select(plan.Where(withTotals(rows, window, totals), slices.Concat(conditions[:bound], conditions[bound+1:])...), n.Columns()...)
	}
	return node
}
