package spark

import (
	"fmt"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// Exact variances need more digits than Spark's numbers have. They are computed as on paper, in limbs of 13 digits,
// of which a number has three and a part of a square two.
const (
	limbDigits = plan.SquarePartDigits / 2
	limbBase   = "10000000000000BD"
)

// unscaledDigits is an exact value without its sign and point, in three limbs.
func unscaledDigits(sql string, t schema.Type) string {
	return fmt.Sprintf("lpad(translate(%s, '-.', ''), %d, '0')", as(as(sql, wide(t.Scale)), schema.Text), 3*limbDigits)
}

// limb counts from the least significant.
func limb(digits string, i int) string {
	return as(fmt.Sprintf("substring(%s, %d, %d)", digits, (2-i)*limbDigits+1, limbDigits), schema.NumberOf(limbDigits, 0))
}

// squareColumn is one column of a long multiplication of a value by itself, before carries.
func squareColumn(digits string, column int) string {
	terms := []string{"0"}
	for i := max(0, column-2); i <= min(column, 2); i++ {
		terms = append(terms, limb(digits, i)+" * "+limb(digits, column-i))
	}
	return "(" + strings.Join(terms, " + ") + ")"
}

// carried gives the digits of a sum of columns, each worth a limb more than the one before. The sum is not negative.
func (p *printer) carried(columns []string) string {
	for i, column := range columns {
		columns[i] = as(column, wide(0))
	}
	done, next := p.newName("v"), p.newName("v")
	total := "(" + done + ".carry + " + next + ")"
	digit := "pmod(" + total + ", " + limbBase + ")"
	return fmt.Sprintf("aggregate(array(%s), named_struct('carry', %s, 'digits', ''), (%s, %s) -> named_struct('carry', %s, 'digits', concat(lpad(%s, %d, '0'), %[3]s.digits))).digits",
		strings.Join(columns, ", "), as("0", wide(0)), done, next, as("("+total+" - "+digit+") / "+limbBase, wide(0)), as(digit, schema.Text), limbDigits)
}

// squarePart is one part, from the least significant, of the square of a number's unscaled value.
func (p *printer) squarePart(c call) string {
	part, _ := constant[int64](c.Args[1])
	if t := c.typeOf(0); t.Kind == schema.KindNumber && 2*t.Precision <= plan.SquarePartDigits {
		return p.fill("($1 * $1)", as("translate("+as(c.sql[0], schema.Text)+", '.', '')", schema.NumberOf(t.Precision, 0)))
	}
	return p.let(unscaledDigits(c.sql[0], c.typeOf(0)), func(digits string) string {
		var columns []string
		for column := range 2 * (int(part) + 1) {
			columns = append(columns, squareColumn(digits, column))
		}
		return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN left(%s, %d) END", digits, p.carried(columns), plan.SquarePartDigits)
	})
}

// varianceOfTotals takes whether it is of a sample, the count, the sum, and the sums of each squarePart.
// The spread is exact, and its quotient has 36 digits before it becomes a float.
func (p *printer) varianceOfTotals(c call) string {
	count, parts := as(c.sql[1], wide(0)), c.sql[3:]
	freedom := "(" + count + " - CAST(" + c.sql[0] + " AS int))"
	spread := p.let(unscaledDigits(c.sql[2], c.typeOf(2)), func(sum string) string {
		columns := make([]string, 9)
		for i := range columns {
			columns[i] = "0 - " + squareColumn(sum, i)
		}
		for i, part := range parts {
			for j := range 3 {
				columns[2*i+j] += " + " + count + " * " + limb(unscaledDigits(part, wide(0)), j)
			}
		}
		return "TRIM(LEADING '0' FROM " + p.carried(columns) + ")"
	})
	mantissa := func(digits string) string { return as("concat('0.', left("+digits+", 37), '0')", wide(37)) }
	quotient := as(p.divide(mantissa("$1"), mantissa("$2"), wide(37), wide(37), wide(36)), schema.Text)
	exponent := as(fmt.Sprintf("length($1) - length($2) - %d", 2*c.typeOf(2).Scale), schema.Text)
	return "CASE WHEN " + freedom + " > 0 THEN " +
		p.fill(as("concat("+quotient+", 'E', "+exponent+")", schema.Float), spread, as(count+" * "+freedom, schema.Text)) + " END"
}

// moments folds pairs of floats in sorted order, by Welford's method as the embedded engine does, which gives
// the same variance to the last bit. It holds the count n, the means x and y, and the sums of products xx, yy and xy.
func (p *printer) moments(sortedPairs string) string {
	const step = "named_struct('n', $1.n + 1, 'x', $3, 'y', $4, 'xx', $1.xx + ($2.x - $3) * ($2.x - $1.x), " +
		"'yy', $1.yy + ($2.y - $4) * ($2.y - $1.y), 'xy', $1.xy + ($2.y - $1.y) * ($2.x - $3))"
	done, next := p.newName("v"), p.newName("v")
	mean := func(field string) string {
		return fmt.Sprintf("(%[1]s.%[3]s + (%[2]s.%[3]s - %[1]s.%[3]s) / (%[1]s.n + 1))", done, next, field)
	}
	return fmt.Sprintf("aggregate(%s, named_struct('n', 0D, 'x', 0D, 'y', 0D, 'xx', 0D, 'yy', 0D, 'xy', 0D), (%s, %s) -> %s)",
		sortedPairs, done, next, p.fill(step, done, next, mean("x"), mean("y")))
}

// ofMoments gives a measure from its moments.
func ofMoments(measure string) string {
	switch measure {
	case "var_samp":
		return "CASE WHEN $1.n > 1 THEN $1.xx / ($1.n - 1) END"
	case "var_pop":
		return "CASE WHEN $1.n > 0 THEN $1.xx / $1.n END"
	case "stddev_samp", "stddev_pop":
		return "sqrt(" + ofMoments(strings.Replace(measure, "stddev", "var", 1)) + ")"
	case "covar_samp":
		return "nanvl(CASE WHEN $1.n > 1 THEN $1.xy / ($1.n - 1) END, NULL)"
	case "covar_pop":
		return "nanvl(try_divide($1.xy, $1.n), NULL)"
	}
	return "nanvl(CASE WHEN $1.n > 1 THEN try_divide($1.xy / $1.n, sqrt($1.xx / $1.n) * sqrt($1.yy / $1.n)) END, NULL)"
}
