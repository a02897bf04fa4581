package spark

import (
	"fmt"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

func (p *printer) numberCall(c call) string {
	switch c.Func {
	case "+", "-":
		return p.arithmetic(c, "($1 "+c.Func+" $2)")
	case "%":
		return p.arithmetic(c, "try_mod($1, $2)")
	case "pmod":
		return p.let(p.cast(c.sql[1], c.typeOf(1), c.T, false), func(b string) string {
			return p.fill("CASE WHEN sign($1) = -sign($2) AND NOT isnan($1) THEN $1 + $2 ELSE $1 END", "try_mod("+c.sql[0]+", "+b+")", b)
		})
	case "*":
		return p.multiply(c)
	case "/":
		return p.divide(c.sql[0], c.sql[1], c.typeOf(0), c.typeOf(1), c.T)
	case "div":
		return p.divideWhole(c)
	case "negate":
		return negated(c.sql[0], c.T)
	case "abs":
		return p.absolute(c.sql[0], c.T)
	case "sign":
		return p.fill("nanvl(sign($1), 0D)", c.sql...)
	case "ceil", "floor":
		return p.whole(c)
	case "round", "bround", "trunc":
		return p.round(c)
	case "format_number":
		return p.formatNumber(c)
	case "square_part":
		return p.squarePart(c)
	case "variance_of_totals":
		return p.varianceOfTotals(c)
	}
	if template := floatTemplate(c.Func); template != "" {
		return p.fill(template, c.sql...)
	}
	return ""
}

func floatTemplate(name string) string {
	switch name {
	case "sqrt":
		return "CASE WHEN $1 >= 0 THEN sqrt($1) END"
	case "ln", "log10", "cbrt", "exp", "sin", "cos", "tan", "atan":
		return name + "($1)"
	case "log2": // exact for powers of two
		return "CASE WHEN pow(2D, rint(log2($1))) = $1 THEN rint(log2($1)) ELSE log2($1) END"
	case "log":
		return "CASE WHEN $1 <> 1 THEN log2($2) / log2($1) END"
	case "asin", "acos":
		return "CASE WHEN abs($1) <= 1 THEN " + name + "($1) END"
	case "power":
		return "CASE WHEN $2 IS NOT NULL AND ($1 = 1 OR $1 = -1 AND abs($2) = CAST('Infinity' AS double)) THEN 1D ELSE pow($1, $2) END"
	case "atan2": // Spark drops the sign of a zero
		return "CASE WHEN $1 = 0 AND ($2 < 0 OR CAST($2 AS string) = '-0.0') THEN pi() * CASE WHEN CAST($1 AS string) = '-0.0' THEN -1 ELSE 1 END ELSE atan2($1, $2) END"
	case "degrees":
		return "($1 * (180D / pi()))"
	case "radians":
		return "($1 * (pi() / 180D))"
	case "isnan":
		return "CASE WHEN $1 IS NOT NULL THEN isnan($1) END"
	}
	return ""
}

// arithmetic computes in the result's type. With the session's settings Spark keeps the scale, and checks for overflow.
func (p *printer) arithmetic(c call, template string) string {
	return p.fill(template, p.cast(c.sql[0], c.typeOf(0), c.T, false), p.cast(c.sql[1], c.typeOf(1), c.T, false))
}

// negated subtracts, because Spark's minus sign rounds a number to 34 digits. So does its ABS.
func negated(sql string, t schema.Type) string {
	if t.Kind == schema.KindNumber {
		return "(" + as("0", t) + " - " + sql + ")"
	}
	return "(- " + sql + ")"
}

func (p *printer) absolute(sql string, t schema.Type) string {
	if t.Kind == schema.KindNumber {
		return p.fill("CASE WHEN $1 < "+as("0", t)+" THEN "+negated("$1", t)+" ELSE $1 END", sql)
	}
	return "abs(" + sql + ")"
}

// wide is the number type with every digit.
func wide(scale int) schema.Type { return schema.NumberOf(schema.MaxPrecision, scale) }

func powerOfTen(exponent int) string {
	t := schema.NumberOf(max(exponent+1, -exponent), max(0, -exponent))
	return as(fmt.Sprintf("'1E%d'", exponent), t)
}

// pointMoved keeps the digits of an exact value of one scale, and gives them another.
func pointMoved(sql string, from, to int) string {
	switch sql = as(sql, wide(from)); {
	case to > from:
		return "(" + sql + " * " + powerOfTen(from-to) + ")"
	case to < from:
		return as(fmt.Sprintf("concat(%s, 'E%d')", as(sql, schema.Text), from-to), wide(to))
	}
	return sql
}

func (p *printer) multiply(c call) string {
	if c.T.Kind != schema.KindNumber {
		return p.arithmetic(c, "($1 * $2)")
	}
	a, b := c.typeOf(0).Scale, c.typeOf(1).Scale
	dropped := a + b - c.T.Scale
	if dropped <= 0 {
		return "(" + as(c.sql[0], wide(a)) + " * " + as(c.sql[1], wide(b)) + ")"
	}
	// Spark rounds a product only to 38 decimals, so the points are moved until that drops the right digits.
	rounded := pointMoved("("+pointMoved("$1", a, schema.MaxPrecision)+" * "+pointMoved("$2", b, dropped)+")", schema.MaxPrecision, c.T.Scale)
	return p.fill(rounded, c.sql...)
}

// divide rounds the true quotient once, half away from zero.
//
// Spark picks a quotient's scale from the operands' types, and has no way to ask for another. So the operands' points
// are moved to where the digits that it keeps are the wanted ones, and the quotient's point is moved back.
func (p *printer) divide(a, b string, aType, bType, t schema.Type) string {
	if t.Kind == schema.KindFloat {
		return fmt.Sprintf("try_divide(%s, %s)", p.cast(a, aType, t, false), p.cast(b, bType, t, false))
	}
	aScale, bScale := aType.Scale, bType.Scale
	if deciding := t.Scale + bScale + 1; aScale >= deciding { // the quotient is made to end at the digit that decides the rounding
		return p.let(b, func(b string) string {
			multiple := p.fill("($1 - try_mod($1, "+pointMoved(b, bScale, deciding)+"))", a)
			return as(p.quotient(multiple, b, deciding, bScale, t.Scale+1), t)
		})
	}
	return p.quotient(a, b, aScale, bScale, t.Scale)
}

// quotient takes a dividend that has at most as many decimals as the divisor and the result together.
func (p *printer) quotient(a, b string, aScale, bScale, scale int) string {
	for gap := schema.MaxPrecision - 1; gap >= -schema.MaxPrecision; gap-- { // between the operands' new scales
		kept := schema.MaxPrecision - (schema.MaxPrecision-max(gap, 0))/2 - 1
		if kept-gap == scale-aScale+bScale {
			below := min(max(bScale, aScale-gap, -gap), schema.MaxPrecision-max(gap, 0))
			divisor := "nullif(" + pointMoved(b, bScale, below) + ", " + as("0", wide(below)) + ")"
			return pointMoved("("+pointMoved(a, aScale, below+gap)+" / "+divisor+")", kept, scale)
		}
	}
	return p.refusef("a quotient of numbers with %d and %d decimals", aScale, bScale)
}

// truncated drops an exact value's digits past that many decimals.
func (p *printer) truncated(sql string, t schema.Type, decimals int) string {
	if decimals <= -schema.MaxPrecision {
		return "(" + sql + " * 0)"
	}
	return p.fill("($1 - $1 % "+powerOfTen(-decimals)+")", as(sql, wide(t.Scale)))
}

func (p *printer) divideWhole(c call) string {
	if !c.typeOf(0).IsExact() || !c.typeOf(1).IsExact() {
		return p.refusef("DIV of floats (CAST them to number first)")
	}
	// Spark lets a quotient of numbers wrap around.
	const wraps = "abs(CAST($1 AS double) / CAST($2 AS double)) > 9.3E18 OR sign($1 div $2) = -sign($1) * sign($2) AND $1 <> 0"
	return p.fill("CASE WHEN $2 = 0 THEN NULL WHEN "+wraps+" THEN "+p.raise(overflow)+" ELSE $1 div $2 END",
		as(c.sql[0], wide(c.typeOf(0).Scale)), as(c.sql[1], wide(c.typeOf(1).Scale)))
}

func (p *printer) whole(c call) string {
	switch {
	case c.T.Kind != schema.KindFloat:
		return c.Func + "(" + c.sql[0] + ")"
	case c.Func == "ceil": // Spark's gives an integer
		return p.fill("CASE WHEN rint($1) < $1 THEN rint($1) + 1 ELSE rint($1) END", c.sql...)
	}
	return p.fill("CASE WHEN rint($1) > $1 THEN rint($1) - 1 ELSE rint($1) END", c.sql...)
}

// mostDecimals is more than any float has.
const mostDecimals = 400

func (p *printer) round(c call) string {
	wanted, fixed := constant[int64](c.Args[1])
	if isNullConstant(c.Args[1]) {
		return as("NULL", c.T)
	} else if !fixed {
		return p.refusef("%s to a computed number of decimals", strings.ToUpper(c.Func))
	}
	x, t, decimals := c.sql[0], c.typeOf(0), int(max(-mostDecimals, min(wanted, mostDecimals)))
	switch {
	case t.Kind == schema.KindFloat && c.Func == "trunc":
		cut := fmt.Sprintf(`(\.\d{%d})\d+`, decimals)
		digits := replaceAll(p.text(x, t), cut, "$1")
		if decimals < 0 {
			digits = p.fill(fmt.Sprintf("CASE WHEN $1 IS NULL OR NOT %s THEN $1 ELSE %s END", matches("$1", `-?[\d.]+`),
				replaceAll("substring_index($1, '.', 1)", fmt.Sprintf(`\d{1,%d}\z`, -decimals), fmt.Sprintf("0E%d", -decimals-1))), p.text(x, t))
		}
		return unsignedZero(as(digits, t), t)
	case t.Kind == schema.KindFloat:
		return fmt.Sprintf("%s(%s, %d)", c.Func, x, decimals)
	case c.Func == "trunc" || decimals < -schema.MaxPrecision:
		return p.truncated(x, t, min(decimals, t.Scale))
	}
	return fmt.Sprintf("%s(%s, %d)", c.Func, as(x, wide(t.Scale)), min(decimals, t.Scale))
}
