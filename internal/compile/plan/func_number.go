package plan

import (
	"math"

	"github.com/tarndata/tarn/internal/schema"
)

func numberFunctions() []*Function {
	float := gives(schema.Float)
	ofFloat := func(names, doc string) *Function { return define(names, "x:float", doc, float) }
	return group("Numbers",
		define("abs", "x:numeric", "Without its sign, in the same type.", func(c *call) Expr { return Apply("abs", c.args[0].Type(), c.args...) }),
		define("sign signum", "x:numeric", "-1, 0 or 1.", gives(schema.Integer)),
		define("round", "x:numeric decimals:integer?", "Rounded half away from zero. Negative decimals round to tens, hundreds and so on.",
			func(c *call) Expr { return c.rounded(c.args[0], c.arg(1, Int(0))) }),
		define("bround round_even", "x:numeric decimals:integer?", "Rounded, with halves to the even neighbour.",
			func(c *call) Expr { return rounding("bround", c.args[0], c.arg(1, Int(0))) }),
		define("trunc truncate", "x decimals?", "Rounded towards zero. `TRUNC(date, unit)` is `DATE_TRUNC`.", func(c *call) Expr {
			if _, byUnit := unitNamed(c.arg(1, nil)); byUnit || c.args[0].Type().IsTime() {
				return c.truncateTime(c.arg(1, Text("day")), c.as("date", c.args[0]))
			}
			return rounding("trunc", c.as("numeric", c.args[0]), c.as("integer", c.arg(1, Int(0))))
		}),
		define("ceil ceiling", "x:numeric", "The least whole number that is not below `x`.", buildWhole),
		define("floor", "x:numeric", "The greatest whole number that is not above `x`.", buildWhole),
		define("div", "a:numeric b:numeric", "The whole part of the quotient. Null if `b` is zero.", gives(schema.Integer)),
		define("safe_divide try_divide", "a:numeric b:numeric", "`a / b`.", buildQuotient),
		define("div0", "a:numeric b:numeric", "`a / b`, or 0 if `b` is zero.", func(c *call) Expr {
			divisor, _ := c.comparable([]Expr{c.args[1], Int(0)})
			return c.choose([]When{{Compare("=", divisor[0], divisor[1]), Int(0)}}, buildQuotient(c))
		}),
		define("pmod", "a:numeric b:numeric", "The remainder, with the sign of `b`.", func(c *call) Expr {
			args, t := c.comparable(c.args)
			return Apply("pmod", t.Plain(), args...)
		}),
		define("width_bucket", "x:numeric from:numeric to:numeric buckets:integer",
			"Which of that many equal steps from `from` to `to` holds `x`, from 1. It is 0 before them, and one more past them.", gives(schema.Integer)),
		define("power pow", "x:float y:float", "`x` to the power `y`, as a float.", float),
		ofFloat("sqrt", "The square root. Null below zero."),
		ofFloat("cbrt", "The cube root."),
		ofFloat("exp", "e to the power `x`."),
		ofFloat("ln", "The natural logarithm. Like the other logarithms, null unless `x` is above zero."),
		ofFloat("log10", "The logarithm to base 10."),
		ofFloat("log2", "The logarithm to base 2."),
		define("log", "x:float | base:float x:float", "The logarithm. The base is 10 by default in SQL, and e elsewhere.", func(c *call) Expr {
			switch {
			case len(c.args) == 2:
				return float(c)
			case c.dialect.loose():
				return Apply("ln", schema.Float, c.args...)
			}
			return Apply("log10", schema.Float, c.args...)
		}),
		define("pi", "", "π.", func(*call) Expr { return &Literal{math.Pi, schema.Float} }),
		ofFloat("sin", "The sine of an angle in radians."),
		ofFloat("cos", "The cosine."),
		ofFloat("tan", "The tangent."),
		ofFloat("asin", "The arc sine. Null outside -1 to 1."),
		ofFloat("acos", "The arc cosine. Null outside -1 to 1."),
		ofFloat("atan", "The arc tangent."),
		define("atan2", "y:float x:float", "The angle of the point (`x`, `y`).", float),
		ofFloat("degrees", "Radians as degrees."),
		ofFloat("radians", "Degrees as radians."),
		define("isnan", "x:float", "Whether a float is not a number.", gives(schema.Boolean)),
	)
}

func buildWhole(c *call) Expr {
	x := c.args[0]
	switch t := x.Type(); {
	case t.Kind == schema.KindFloat:
		return Apply(c.function.Name, t, x)
	case t.Scale > 0:
		return Apply(c.function.Name, numberWith(wholeDigits(t)+1, 0), x)
	}
	return x
}

func (c *call) rounded(x, decimals Expr) Expr {
	result := rounding("round", x, decimals)
	if n, fixed := constant[int64](decimals); fixed && n >= 0 && x.Type().IsExact() {
		return c.convert(x, result.Type(), false) // a cast rounds alike, and is quicker
	}
	return result
}

func truncated(x Expr) Expr { return rounding("trunc", x, Int(0)) }

// rounding types a function that drops decimals. A constant number of them becomes the result's scale.
func rounding(name string, x, decimals Expr) Expr {
	t := x.Type().Plain()
	n, fixed := constant[int64](decimals)
	if fixed && t.IsExact() && n >= int64(t.Scale) {
		return x
	}
	if t.Kind == schema.KindNumber {
		scale := t.Scale
		if fixed {
			scale = int(max(n, 0))
		}
		t = numberWith(wholeDigits(t)+1, scale)
	}
	return Apply(name, t, x, decimals)
}
