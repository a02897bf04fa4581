package duck

import (
	"fmt"
	"math/big"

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

// multiplyExactly is for products whose type has fewer decimals than the factors' types have together.
func multiplyExactly(args schema.Row, t schema.Type) (schema.Value, error) {
	a, b := decimalOf(args[0]), decimalOf(args[1])
	result, exact := product(a, b).Rescale(t.Scale)
	if !exact {
		return nil, fmt.Errorf("overflow: %s * %s has more than %d decimals; ROUND a factor first", a, b, t.Scale)
	}
	return fitted(result, t)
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
