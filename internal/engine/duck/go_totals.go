package duck

import (
	"math"
	"math/big"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// floatTotal is the sum of floats whose parts were summed apart, from the least, and of a last float.
// It is nil if that float is not finite.
func floatTotal(args schema.Row) *big.Rat {
	last := len(args) - 1
	rest := new(big.Rat).SetFloat64(args[last].(float64))
	if rest == nil {
		return nil
	}
	digits := new(big.Int)
	for _, part := range slices.Backward(args[:last]) {
		digits.Add(digits.Lsh(digits, plan.FloatPartBits), decimalOf(part).Unscaled)
	}
	exact := new(big.Float).SetInt(digits)
	total, _ := exact.SetMantExp(exact, plan.LeastFloatBit).Rat(nil)
	if rest.Sign() == 0 {
		return total
	}
	return total.Add(total, rest)
}

func floatOfTotals(args schema.Row, _ schema.Type) (schema.Value, error) {
	total := floatTotal(args)
	if total == nil {
		return args[len(args)-1], nil
	}
	rounded, _ := total.Float64()
	return rounded, nil
}

// moments are a count, and then totals of values and of products, each as floatTotal takes it.
type moments schema.Row

func (m moments) count() int64 { return m[0].(int64) }

// spread is the count squared times the covariance, from the totals at three places. It is nil if one is not finite.
func (m moments) spread(x, y, product int) *big.Rat {
	const width = plan.MomentParts + 1
	total := func(place int) *big.Rat { return floatTotal(schema.Row(m[1+place*width:][:width])) }
	a, b, both := total(x), total(y), total(product)
	if a == nil || b == nil || both == nil {
		return nil
	}
	return both.Sub(both.Mul(both, big.NewRat(m.count(), 1)), a.Mul(a, b))
}

// covarianceOfTotals takes the moments of x, y and their product, and whether it is of a sample.
func covarianceOfTotals(args schema.Row, _ schema.Type) (schema.Value, error) {
	m := moments(args)
	freedom := m.count()
	if args[len(args)-1].(bool) {
		freedom--
	}
	spread := m.spread(0, 1, 2)
	switch {
	case freedom < 1:
		return nil, nil
	case spread == nil:
		return math.NaN(), nil
	}
	covariance, _ := spread.Quo(spread.Quo(spread, big.NewRat(m.count(), 1)), big.NewRat(freedom, 1)).Float64()
	return covariance, nil
}

// correlationOfTotals takes the moments of x, y, their product, and the square of each.
func correlationOfTotals(args schema.Row, _ schema.Type) (schema.Value, error) {
	m := moments(args)
	both, x, y := m.spread(0, 1, 2), m.spread(0, 0, 3), m.spread(1, 1, 4)
	if both == nil || x == nil || y == nil || x.Sign() <= 0 || y.Sign() <= 0 {
		return nil, nil
	}
	const bits = 128
	scale := new(big.Float).SetPrec(bits).SetRat(x.Mul(x, y))
	correlation, _ := scale.Quo(new(big.Float).SetPrec(bits).SetRat(both), scale.Sqrt(scale)).Float64()
	return correlation, nil
}
