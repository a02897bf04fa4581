package spark

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// Refusal is a function or a construct that Spark cannot compute exactly as the embedded engine does.
type Refusal struct {
	Construct string
}

func (r *Refusal) Error() string {
	return "Spark cannot compute " + r.Construct + " exactly as the embedded engine does; remove `engine: spark`, or move that part to a transform without it"
}

// Result is a plan whose rows are stored, and the columns that identify them.
type Result struct {
	Rows plan.Node
	Key  []*plan.Column
}

// Check lists, once each, what Spark cannot compute in plans. They may still hold scans and the clock.
func Check(results ...Result) (refusals []*Refusal) {
	p, roots := newPrinter(), make([]plan.Node, len(results))
	for i, result := range results {
		roots[i] = result.Rows
	}
	floats := inexactFloats{p, map[*plan.Column]string{}}
	for _, n := range plan.Nodes(roots...) {
		floats.follow(n)
		inputs := slices.Clone(plan.Inputs(n))
		for i, input := range inputs {
			inputs[i] = plan.Empty(input.Columns())
		}
		if _, walks := n.(*plan.Ancestors); len(inputs) > 0 && !walks {
			p.node(plan.NodeAtTime(plan.WithInputs(n, inputs...), time.Time{}))
		}
	}
	for _, result := range results {
		floats.decide("in a key", plan.Exprs(result.Key)...)
	}
	for _, fault := range p.faults {
		var refusal *Refusal
		if errors.As(fault, &refusal) && !slices.ContainsFunc(refusals, func(other *Refusal) bool { return *other == *refusal }) {
			refusals = append(refusals, refusal)
		}
	}
	return refusals
}

// inexactFloats follows the results of the functions that the engines round differently in the last bit.
// As a float in a result that is within what `verify` allows. But if it decided anything, a later incremental run
// could take a stored row for another.
type inexactFloats struct {
	*printer
	from map[*plan.Column]string // the function that a column's value comes from
}

func isInexact(function string) bool {
	return slices.Contains(strings.Fields("power cbrt exp ln log log10 log2 sin cos tan asin acos atan atan2 corr covar_samp covar_pop"), function)
}

// origin names the inexact function whose last bit an expression's value depends on, if there is one.
func (f inexactFloats) origin(e plan.Expr) (function string) {
	switch e := e.(type) {
	case *plan.Column:
		return f.from[e]
	case *plan.Cast:
		if e.T.Kind == schema.KindFloat {
			return f.origin(e.Arg)
		}
		f.decide("converted to "+e.T.Kind.String(), e.Arg)
	case *plan.Case:
		for _, when := range e.Whens {
			function = cmp.Or(f.origin(when.Condition), f.origin(when.Result), function)
		}
		return cmp.Or(f.origin(e.Else), function)
	case *plan.Call:
		if e.T.Kind != schema.KindFloat && e.Func != "is_null" || slices.Contains([]string{"floor", "ceil", "trunc", "%", "pmod", "nullif"}, e.Func) {
			f.decide("compared, cut or printed", e.Args...)
			return ""
		}
		for _, arg := range e.Args {
			function = cmp.Or(f.origin(arg), function)
		}
		if isInexact(e.Func) {
			return e.Func
		} else if e.Func == "is_null" {
			return ""
		}
	}
	return function
}

func (f inexactFloats) decide(use string, exprs ...plan.Expr) {
	for _, e := range exprs {
		if function := f.origin(e); function != "" {
			f.refusef("the last bit of %s, whose result is %s,", strings.ToUpper(function), use)
		}
	}
}

func (f inexactFloats) follow(n plan.Node) {
	order := func(keys []plan.SortKey) {
		for _, key := range keys {
			f.decide("sorted by", key.Col)
		}
	}
	switch n := n.(type) {
	case *plan.Project:
		for i, e := range n.Exprs {
			f.from[n.Cols[i]] = f.origin(plan.Convert(e, n.Cols[i].T))
		}
	case *plan.Union:
		for _, input := range n.Inputs {
			for i, column := range input.Columns() {
				f.from[n.Cols[i]] = cmp.Or(f.from[n.Cols[i]], f.from[column])
			}
		}
	case *plan.Join:
		for _, key := range n.Keys {
			f.decide("joined on", key.Left, key.Right)
		}
		f.origin(n.On)
	case *plan.Aggregate:
		f.decide("grouped by", plan.Exprs(n.Groups)...)
		for _, measure := range n.Measures {
			if measure.Func == "min" || measure.Func == "max" { // a stored extreme is compared with each value that leaves
				f.decide("given to "+strings.ToUpper(measure.Func), measure.Args...)
			}
			f.measure(measure)
		}
	case *plan.Window:
		f.decide("grouped by", plan.Exprs(n.Partition)...)
		for _, function := range n.Funcs {
			order(function.Order)
			f.measure(function.Measure)
		}
	case *plan.Sort: // its stored prefix is found by all its columns
		f.decide("under a LIMIT", plan.Exprs(n.Columns())...)
	case *plan.Ancestors:
		f.decide("joined on", n.Self, n.Parent)
	default:
		for _, e := range plan.ExprsOf(n) {
			f.origin(e)
		}
	}
}

func (f inexactFloats) measure(m plan.Measure) {
	if m.Distinct || m.Func == "mode" || strings.HasSuffix(m.Func, "_by") || m.Col.T.Kind == schema.KindText {
		f.decide("given to "+strings.ToUpper(m.Func), m.Args...)
	}
	for _, arg := range m.Args {
		if function := f.origin(arg); function != "" && m.Col.T.Kind == schema.KindFloat {
			f.from[m.Col] = function
		}
	}
	if isInexact(m.Func) {
		f.from[m.Col] = m.Func
	}
}
