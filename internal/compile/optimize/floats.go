package optimize

import (
	"math"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// ExactFloats turns each sum, mean, variance and covariance of floats into exact sums of whole numbers, rounded once at
// the end. Those have running totals, in any order. Only the embedded engine has the functions for it.
func ExactFloats(roots ...plan.Node) []plan.Node {
	return plan.MapAll(roots, func(n plan.Node) plan.Node { return Expand(n, exactFloat) })
}

// A sum's parts hold the floats from 2^-127 to 2^90. Sums that have products beside them have one more, up to 2^180.
const sumParts = plan.MomentParts - 1

func exactFloat(t *Totals, m plan.Measure) plan.Expr {
	if m.Distinct || len(m.Args) == 0 || m.Args[0].Type().Kind != schema.KindFloat {
		return nil
	}
	switch m.Func {
	case "sum", "avg":
		x := t.Column(m.Args[0])
		sum := plan.Apply("float_of_totals", schema.Float, t.floatTotals(sumParts, x)...)
		if m.Func == "sum" {
			return sum
		}
		return floatCall("/", sum, plan.Convert(t.Count(x), schema.Float))
	case "corr", "covar_samp", "covar_pop":
		beside := func(value, other plan.Expr) plan.Expr {
			return t.Column(plan.If(plan.NotNull(other), value, plan.Null(schema.Float)))
		}
		x, y := t.Column(m.Args[0]), t.Column(m.Args[1])
		if x, y = beside(x, y), beside(y, x); m.Func == "corr" {
			return plan.Apply("correlation_of_totals", schema.Float, slices.Concat(t.moments(x, y), t.products(x, x), t.products(y, y))...)
		}
		covariance := t.covariance(m, x, y)
		return plan.If(plan.Apply("isnan", schema.Boolean, covariance), plan.Null(schema.Float), covariance)
	}
	if isVariance(m) {
		x := t.Column(m.Args[0])
		return rootIfDeviation(m, t.covariance(m, x, x))
	}
	return nil
}

func (t *Totals) covariance(m plan.Measure, x, y plan.Expr) plan.Expr {
	return plan.Apply("covariance_of_totals", schema.Float, append(t.moments(x, y), plan.Bool(strings.HasSuffix(m.Func, "_samp")))...)
}

// moments gives the count, and the totals of x, of y and of their products.
func (t *Totals) moments(x, y plan.Expr) []plan.Expr {
	return slices.Concat([]plan.Expr{t.Count(x)}, t.floatTotals(plan.MomentParts, x), t.floatTotals(plan.MomentParts, y), t.products(x, y))
}

// products totals each rounded product with its rounding error, which Dekker's method finds from the factors' halves.
func (t *Totals) products(x, y plan.Expr) []plan.Expr {
	halves := func(value plan.Expr) (high, low plan.Expr) {
		spread := t.Column(floatCall("*", value, float(1<<27+1)))
		high = t.Column(floatCall("-", spread, floatCall("-", spread, value)))
		return high, t.Column(floatCall("-", value, high))
	}
	xHigh, xLow := halves(x)
	yHigh, yLow := halves(y)
	product := t.Column(floatCall("*", x, y))
	lost := floatCall("-", floatCall("*", xHigh, yHigh), product)
	for _, pair := range [][2]plan.Expr{{xHigh, yLow}, {xLow, yHigh}, {xLow, yLow}} {
		lost = floatCall("+", lost, floatCall("*", pair[0], pair[1]))
	}
	return t.floatTotals(plan.MomentParts, product, t.Column(lost))
}

// floatTotals sums some values of each row by parts, from the least. Last comes the sum of the rare values that the
// parts cannot hold.
func (t *Totals) floatTotals(parts int, values ...plan.Expr) (totals []plan.Expr) {
	const fractionBits = 53
	least := math.Ldexp(1, plan.LeastFloatBit+fractionBits)
	beyond := math.Ldexp(1, plan.LeastFloatBit+parts*plan.FloatPartBits)
	var held []plan.Expr
	var outlying, rest plan.Expr
	for _, value := range values {
		size := floatCall("abs", value)
		outside := t.Column(plan.Or(plan.Compare(">=", size, float(beyond)), plan.And(plan.Compare("<", size, float(least)), plan.Compare("<>", value, float(0)))))
		held = append(held, t.Column(plan.If(outside, float(0), value)))
		outlying, rest = plan.Or(outlying, outside), plus(rest, plan.If(outside, value, float(0)))
	}
	for part := range parts {
		var digits plan.Expr
		for _, value := range held {
			digits = plus(digits, plan.Apply("float_part", wholeNumber, value, float(math.Ldexp(1, -plan.LeastFloatBit-part*plan.FloatPartBits))))
		}
		totals = append(totals, t.Of("sum", wholeNumber, digits))
	}
	t.like.Leftover = true
	leftover := t.Of("sum", schema.Float, plan.If(outlying, rest, plan.Null(schema.Float)))
	t.like.Leftover = false
	return append(totals, plan.Coalesce(leftover, float(0)))
}

func plus(total, value plan.Expr) plan.Expr {
	if total == nil {
		return value
	}
	return plan.Apply("+", value.Type(), total, value)
}

func float(value float64) plan.Expr { return &plan.Literal{Value: value, T: schema.Float} }

func floatCall(name string, args ...plan.Expr) plan.Expr {
	return plan.Apply(name, schema.Float, args...)
}
