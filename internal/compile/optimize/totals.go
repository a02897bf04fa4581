package optimize

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// Totals collects the measures that stand in for those of one aggregate or window.
type Totals struct {
	input    plan.Node
	computed []plan.Expr
	columns  []*plan.Column // one for each computed value
	funcs    []plan.WindowFunc
	like     plan.WindowFunc // the one being replaced
}

// Expand computes a node's measures from others: each as the expression that replace gives, or as it is for nil.
// In a window, it leaves alone the frames that do not start at the partition's edge.
func Expand(n plan.Node, replace func(*Totals, plan.Measure) plan.Expr) plan.Node {
	var funcs []plan.WindowFunc
	switch n := n.(type) {
	case *plan.Aggregate:
		for _, measure := range n.Measures {
			funcs = append(funcs, plan.WindowFunc{Measure: measure})
		}
	case *plan.Window:
		funcs = n.Funcs
	default:
		return n
	}
	t := &Totals{input: plan.Inputs(n)[0]}
	columns := n.Columns()
	results, replaced := plan.Exprs(columns[:len(columns)-len(funcs)]), false
	for _, function := range funcs {
		var result plan.Expr
		if t.like = function; plan.IsAggregate(function.Func) && (function.Frame == nil || function.Frame.Start.Unbounded) {
			result = replace(t, function.Measure)
		}
		if replaced = replaced || result != nil; result == nil {
			t.funcs, result = append(t.funcs, function), function.Col
		}
		results = append(results, plan.Convert(result, function.Col.T))
	}
	if !replaced {
		return n
	}
	return &plan.Project{Input: t.node(n), Cols: columns, Exprs: results}
}

func (t *Totals) node(like plan.Node) plan.Node {
	if window, ok := like.(*plan.Window); ok {
		return &plan.Window{Input: t.input, Partition: window.Partition, Funcs: t.funcs}
	}
	aggregate := &plan.Aggregate{Input: t.input, Groups: like.(*plan.Aggregate).Groups}
	for _, function := range t.funcs {
		aggregate.Measures = append(aggregate.Measures, function.Measure)
	}
	return aggregate
}

// Column computes a value of the input's rows once.
func (t *Totals) Column(value plan.Expr) plan.Expr {
	if _, is := value.(*plan.Column); is {
		return value
	}
	if i := slices.IndexFunc(t.computed, func(other plan.Expr) bool { return plan.Equal(other, value) }); i >= 0 {
		return t.columns[i]
	}
	column := plan.NewColumn(t.like.Col.Name, value.Type())
	t.input = plan.ExtendAs(t.input, column, value)
	t.computed, t.columns = append(t.computed, value), append(t.columns, column)
	return column
}

// Of gives a measure over the same rows as the one being replaced, and distinct if that is.
func (t *Totals) Of(function string, result schema.Type, args ...plan.Expr) plan.Expr {
	wanted := t.like
	wanted.Func, wanted.Args, wanted.Col = function, args, plan.NewColumn(t.like.Col.Name, result)
	for _, other := range t.funcs {
		if other.Func == function && other.Distinct == wanted.Distinct && other.Col.T == result && slices.EqualFunc(other.Args, args, plan.Equal) &&
			other.Frame == wanted.Frame && slices.Equal(other.Order, wanted.Order) {
			return other.Col
		}
	}
	t.funcs = append(t.funcs, wanted)
	return wanted.Col
}

// Count is Of for the number of values.
func (t *Totals) Count(value plan.Expr) plan.Expr { return t.Of("count", schema.Integer, value) }
