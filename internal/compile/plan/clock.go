package plan

import (
	"time"

	"github.com/tarndata/tarn/internal/schema"
)

// ClocksOf lists an expression's reads of the time.
func ClocksOf(e Expr) []*Clock {
	var clocks []*Clock
	Visit(e, func(part Expr) {
		if clock, ok := part.(*Clock); ok {
			clocks = append(clocks, clock)
		}
	})
	return clocks
}

// At is what the clock shows at that time.
func (c *Clock) At(now time.Time) schema.Value {
	if c.T.Kind == schema.KindDate {
		return schema.DayOf(now.UTC())
	}
	return schema.InstantOf(now)
}

// ExprAtTime fixes the clock in an expression.
func ExprAtTime(e Expr, now time.Time) Expr {
	return Rewrite(e, func(part Expr) Expr {
		if clock, ok := part.(*Clock); ok {
			return &Literal{clock.At(now), clock.T}
		}
		return part
	})
}

// NodeAtTime fixes the clock in a node's own expressions.
func NodeAtTime(n Node, now time.Time) Node {
	return WithExprs(n, func(e Expr) Expr { return ExprAtTime(e, now) })
}

// AtTime fixes the clock throughout a plan.
func AtTime(root Node, now time.Time) Node {
	return MapAll([]Node{root}, func(n Node) Node { return NodeAtTime(n, now) })[0]
}
