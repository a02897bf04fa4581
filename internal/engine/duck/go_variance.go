package duck

import (
	"math/big"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

var squarePartBase = new(big.Int).Exp(big.NewInt(10), big.NewInt(plan.SquarePartDigits), nil)

// squarePart is one digit, in squarePartBase, of the square of a number's unscaled value.
func squarePart(args schema.Row, _ schema.Type) (schema.Value, error) {
	x := decimalOf(args[0]).Unscaled
	square := new(big.Int).Mul(x, x)
	for range args[1].(int64) {
		square.Quo(square, squarePartBase)
	}
	return schema.Decimal{Unscaled: square.Rem(square, squarePartBase)}, nil
}

// varianceOfTotals takes whether it is of a sample, the count, the sum, and the sums of each squarePart.
func varianceOfTotals(args schema.Row, _ schema.Type) (schema.Value, error) {
	count, sum := args[1].(int64), decimalOf(args[2])
	freedom := count
	if args[0].(bool) {
		freedom--
	}
	if freedom < 1 {
		return nil, nil
	}
	squares := new(big.Int)
	for _, part := range slices.Backward(args[3:]) {
		squares.Add(squares.Mul(squares, squarePartBase), decimalOf(part).Unscaled)
	}
	spread := squares.Sub(squares.Mul(squares, big.NewInt(count)), new(big.Int).Mul(sum.Unscaled, sum.Unscaled))
	exact := schema.Decimal{Unscaled: spread, Scale: 2 * sum.Scale}.Rat()
	variance, _ := exact.Quo(exact.Quo(exact, big.NewRat(count, 1)), big.NewRat(freedom, 1)).Float64()
	return variance, nil
}
