package duck

import (
	"fmt"
	"math"
	"math/big"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/plan/pattern"
	"github.com/tarndata/tarn/internal/schema"
)

// decimalOf views an integer or a number as a number.
func decimalOf(value schema.Value) schema.Decimal {
	if whole, ok := value.(int64); ok {
		return schema.Decimal{Unscaled: big.NewInt(whole)}
	}
	return value.(schema.Decimal)
}

func product(a, b schema.Decimal) schema.Decimal {
	return schema.Decimal{Unscaled: new(big.Int).Mul(a.Unscaled, b.Unscaled), Scale: a.Scale + b.Scale}
}

func fitted(number schema.Decimal, t schema.Type) (schema.Value, error) {
	return castValue(schema.Row{number}, t)
}

// divideExactly rounds the true quotient half away from zero. DuckDB would divide floats.
func divideExactly(args schema.Row, t schema.Type) (schema.Value, error) {
	a, b := decimalOf(args[0]), decimalOf(args[1])
	if b.Unscaled.Sign() == 0 {
		return nil, nil
	}
	// Cutting to one decimal more than is kept leaves the digit that decides the rounding.
	scale := max(t.Scale+1, a.Scale-b.Scale)
	a, _ = a.Rescale(scale + b.Scale)
	return fitted(schema.Decimal{Unscaled: new(big.Int).Quo(a.Unscaled, b.Unscaled), Scale: scale}, t)
}

// interpolate is the value that lies a share of the way from a low value to a high one.
func interpolate(args schema.Row, t schema.Type) (schema.Value, error) {
	share := decimalOf(args[2])
	if t.Kind == schema.KindFloat {
		low, high := args[0].(float64), args[1].(float64)
		if low == high {
			return low, nil
		}
		part, _ := share.Rat().Float64()
		return float64(low*(1-part)) + float64(high*part), nil // the conversions forbid a fused multiply
	}
	low, high := decimalOf(args[0]), decimalOf(args[1])
	step := product(schema.Decimal{Unscaled: new(big.Int).Sub(high.Unscaled, low.Unscaled), Scale: low.Scale}, share)
	low, _ = low.Rescale(step.Scale)
	return fitted(schema.Decimal{Unscaled: new(big.Int).Add(low.Unscaled, step.Unscaled), Scale: step.Scale}, t)
}

// multiplyRounded is for products whose type has fewer decimals than the factors' types have together.
func multiplyRounded(args schema.Row, t schema.Type) (schema.Value, error) {
	return fitted(product(decimalOf(args[0]), decimalOf(args[1])), t)
}

// digitsOf views any finite number as an exact one: a float by the digits that it prints with.
func digitsOf(value schema.Value) (schema.Decimal, bool) {
	if _, isFloat := value.(float64); isFloat {
		return schema.ParseDecimal(schema.Format(value))
	}
	return decimalOf(value), true
}

func divideWhole(args schema.Row, t schema.Type) (schema.Value, error) {
	a, aFinite := digitsOf(args[0])
	b, bFinite := digitsOf(args[1])
	if !aFinite || !bFinite || b.Unscaled.Sign() == 0 {
		return nil, nil
	}
	scale := max(a.Scale, b.Scale)
	a, _ = a.Rescale(scale)
	b, _ = b.Rescale(scale)
	return fitted(schema.Decimal{Unscaled: new(big.Int).Quo(a.Unscaled, b.Unscaled)}, t)
}

func widthBucket(args schema.Row, _ schema.Type) (schema.Value, error) {
	var x, from, to big.Rat
	for i, value := range []*big.Rat{&x, &from, &to} {
		digits, finite := digitsOf(args[i])
		if !finite {
			return nil, nil
		}
		value.Set(digits.Rat())
	}
	buckets := args[3].(int64)
	if to.Sub(&to, &from); to.Sign() == 0 || buckets < 1 || buckets == math.MaxInt64 {
		return nil, nil
	}
	switch share := x.Quo(x.Sub(&x, &from), &to); {
	case share.Sign() < 0:
		return int64(0), nil
	case share.Cmp(big.NewRat(1, 1)) >= 0:
		return buckets + 1, nil
	}
	x.Mul(&x, big.NewRat(buckets, 1))
	return new(big.Int).Quo(x.Num(), x.Denom()).Int64() + 1, nil
}

// mostDecimals is more than any float has, and bounds the work that one value can ask for.
const mostDecimals = 400

func roundWith(round func(number schema.Decimal, scale int) schema.Decimal) goBody {
	return func(args schema.Row, t schema.Type) (schema.Value, error) {
		number, finite := digitsOf(args[0])
		if !finite {
			return args[0], nil
		}
		scale := int(max(-mostDecimals, min(args[1].(int64), int64(number.Scale))))
		rounded, _ := round(number, scale).Rescale(max(scale, 0))
		return fitted(rounded, t)
	}
}

var roundHalfEven = pattern.RoundEven

func roundHalfAway(number schema.Decimal, scale int) schema.Decimal {
	rounded, _ := number.Rescale(scale)
	return rounded
}

func roundTowardsZero(number schema.Decimal, scale int) schema.Decimal {
	unit, _ := schema.Decimal{Unscaled: big.NewInt(1), Scale: scale}.Rescale(number.Scale)
	return schema.Decimal{Unscaled: new(big.Int).Quo(number.Unscaled, unit.Unscaled), Scale: scale}
}

var numberPatterns = remembered(pattern.CompileNumber)

func formatNumber(args schema.Row, _ schema.Type) (schema.Value, error) {
	number, finite := digitsOf(args[0])
	if !finite {
		return schema.Format(args[0]), nil
	}
	if decimals, ok := args[1].(int64); ok {
		if decimals < 0 || decimals > mostDecimals {
			return nil, nil
		}
		return pattern.Grouped(int(decimals)).Format(number), nil
	}
	layout, err := numberPatterns(args[1].(string))
	if err != nil {
		return nil, fmt.Errorf("pattern %s: %w", plan.ShowValue(args[1]), err)
	}
	return layout.Format(number), nil
}
