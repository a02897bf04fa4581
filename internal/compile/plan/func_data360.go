package plan

import (
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

// buildInData360 has the functions that mean something else in Data 360's query language, which follows PostgreSQL. The rest of
// that dialect is where a build asks for it: LIKE's escape and REGEXP_REPLACE's first match.
func buildInData360(c *call) Expr {
	switch name := c.function.Name; {
	case name == "concat":
		return Apply("concat_ws", schema.Text, append([]Expr{Text("")}, c.args...)...)
	case name == "hex" && strings.EqualFold(c.spelling, "to_hex"):
		return Apply("lower", schema.Text, c.function.build(c))
	case name == "/" && c.args[0].Type().Kind == schema.KindInteger && c.args[1].Type().Kind == schema.KindInteger:
		return Apply("div", schema.Integer, c.args[0], c.refusingZero(c.args[1]))
	case name == "date_part" && c.args[1].Type().Kind == schema.KindDatetime:
		unit, _ := unitNamed(c.args[0])
		since := map[string]Expr{"second": c.truncateTime(Text("minute"), c.args[1]), "epoch": &Literal{schema.Instant(0), schema.Datetime}}[unit]
		if since != nil { // with the fraction
			return Apply("/", schema.Number, dateDiff("microsecond", since, c.args[1]), Int(microsPerSecond))
		}
	case name == "/", name == "%", name == "div":
		c.args[1] = c.refusingZero(c.args[1])
	}
	return c.function.build(c)
}

const zeroDivisor = "division by "

// IsZeroDivisor reports whether a value that did not convert is the one by which a division fails.
func IsZeroDivisor(value schema.Value) bool {
	text, _ := value.(string)
	divisor, found := strings.CutPrefix(text, zeroDivisor)
	return found && strings.Trim(divisor, "-0.") == ""
}

// refusingZero fails for the rows where a divisor is zero, by a cast that cannot succeed.
func (c *call) refusingZero(divisor Expr) Expr {
	if literal, fixed := divisor.(*Literal); fixed {
		if literal.Value != nil && strings.Trim(schema.Format(literal.Value), "-0.") == "" {
			return c.failf(divisor.Type(), "%w", ErrDivisionByZero)
		}
		return divisor
	}
	sides, _ := c.comparable([]Expr{divisor, Int(0)})
	failure := &Cast{Arg: Apply("concat", schema.Text, Text(zeroDivisor), Convert(divisor, schema.Text)), T: divisor.Type()}
	return If(Compare("=", sides[0], sides[1]), failure, divisor)
}
