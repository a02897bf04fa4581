package optimize

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// exactVariances turns each variance of exact values into a count and sums of the values and of their squares.
// Those have running totals, and lose nothing to cancellation. A square is summed in parts, so no total overflows.
func exactVariances(roots []plan.Node) []plan.Node {
	return plan.MapAll(roots, func(n plan.Node) plan.Node {
		aggregate, ok := n.(*plan.Aggregate)
		if !ok || !slices.ContainsFunc(aggregate.Measures, isExactVariance) {
			return n
		}
		totals := &plan.Aggregate{Input: aggregate.Input, Groups: aggregate.Groups}
		results := plan.Exprs(aggregate.Groups)
		for _, measure := range aggregate.Measures {
			if isExactVariance(measure) {
				results = append(results, varianceOver(totals, measure))
			} else {
				totals.Measures, results = append(totals.Measures, measure), append(results, measure.Col)
			}
		}
		return &plan.Project{Input: totals, Cols: aggregate.Columns(), Exprs: results}
	})
}

func isExactVariance(m plan.Measure) bool {
	return slices.Contains([]string{"var_samp", "var_pop", "stddev_samp", "stddev_pop"}, m.Func) && !m.Distinct && uncast(m.Args[0]).Type().IsExact()
}

// uncast is a value as it was before it was made a float.
func uncast(e plan.Expr) plan.Expr {
	if cast, ok := e.(*plan.Cast); ok && cast.T.Kind == schema.KindFloat {
		return cast.Arg
	}
	return e
}

// varianceOver adds the totals that a variance needs, and gives its value.
func varianceOver(totals *plan.Aggregate, m plan.Measure) plan.Expr {
	total := func(function string, arg plan.Expr, t schema.Type) plan.Expr {
		i := slices.IndexFunc(totals.Measures, func(other plan.Measure) bool {
			return other.Func == function && !other.Distinct && len(other.Args) == 1 && plan.Equal(other.Args[0], arg)
		})
		if i < 0 {
			i = len(totals.Measures)
			totals.Measures = append(totals.Measures, plan.Measure{Col: plan.NewColumn(m.Col.Name, t), Func: function, Args: []plan.Expr{arg}})
		}
		return totals.Measures[i].Col
	}
	x := uncast(m.Args[0])
	digits := x.Type().Precision
	if x.Type().Kind == schema.KindInteger {
		digits = 19
	}
	whole := schema.NumberOf(schema.MaxPrecision, 0)
	wide := schema.NumberOf(schema.MaxPrecision, x.Type().Scale)
	args := []plan.Expr{plan.Bool(strings.HasSuffix(m.Func, "_samp")), total("count", x, schema.Integer), total("sum", plan.Convert(x, wide), wide)}
	for part := 0; part*plan.SquarePartDigits < 2*digits; part++ {
		args = append(args, total("sum", &plan.Call{Func: "square_part", Args: []plan.Expr{x, plan.Int(int64(part))}, T: whole}, whole))
	}
	var result plan.Expr = &plan.Call{Func: "variance_of_totals", Args: args, T: schema.Float}
	if strings.HasPrefix(m.Func, "stddev") {
		result = &plan.Call{Func: "sqrt", Args: []plan.Expr{result}, T: schema.Float}
	}
	return plan.Convert(result, m.Col.T)
}
