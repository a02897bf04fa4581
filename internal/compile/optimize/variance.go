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
	return plan.MapAll(roots, func(n plan.Node) plan.Node { return Expand(n, exactVariance) })
}

func isVariance(m plan.Measure) bool {
	return slices.Contains([]string{"var_samp", "var_pop", "stddev_samp", "stddev_pop"}, m.Func)
}

// uncast is a value as it was before it was made a float.
func uncast(e plan.Expr) plan.Expr {
	if cast, ok := e.(*plan.Cast); ok && cast.T.Kind == schema.KindFloat {
		return cast.Arg
	}
	return e
}

var wholeNumber = schema.NumberOf(schema.MaxPrecision, 0)

func exactVariance(t *Totals, m plan.Measure) plan.Expr {
	if !isVariance(m) || m.Distinct || !uncast(m.Args[0]).Type().IsExact() {
		return nil
	}
	x := uncast(m.Args[0])
	digits := x.Type().Precision
	if x.Type().Kind == schema.KindInteger {
		digits = 19
	}
	wide := schema.NumberOf(schema.MaxPrecision, x.Type().Scale)
	args := []plan.Expr{plan.Bool(strings.HasSuffix(m.Func, "_samp")), t.Count(x), t.Of("sum", wide, plan.Convert(x, wide))}
	for part := 0; part*plan.SquarePartDigits < 2*digits; part++ {
		args = append(args, t.Of("sum", wholeNumber, plan.Apply("square_part", wholeNumber, x, plan.Int(int64(part)))))
	}
	return rootIfDeviation(m, plan.Apply("variance_of_totals", schema.Float, args...))
}

func rootIfDeviation(m plan.Measure, variance plan.Expr) plan.Expr {
	if strings.HasPrefix(m.Func, "stddev") {
		return plan.Apply("sqrt", schema.Float, variance)
	}
	return variance
}
