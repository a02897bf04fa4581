package plan

import (
	"strings"
	"unicode/utf8"

	"github.com/tarndata/tarn/internal/schema"
)

func operatorFunctions() []*Function {
	comparison := func(names, doc string) *Function {
		return define(names, "a b", doc, buildComparison).writtenAs("a " + strings.Fields(names)[0] + " b")
	}
	return group("Operators",
		define("and &&", "c:boolean+", "False if either is false, else null if either is null.",
			func(c *call) Expr { return And(c.args...) }).writtenAs("a AND b"),
		define("or", "c:boolean+", "True if either is true, else null if either is null.",
			func(c *call) Expr { return Or(c.args...) }).writtenAs("a OR b"),
		define("not !", "c:boolean", "The opposite. Null stays null.", gives(schema.Boolean)).writtenAs("NOT a"),
		comparison("= ==", "Equal. Text compares with case, by code point."),
		comparison("<> !=", "Not equal."),
		comparison("<", "Less than."),
		comparison("<=", "At most."),
		comparison(">", "Greater than."),
		comparison(">=", "At least."),
		define("same <=> equal_null", "a b", "Equal, or both null. Never null.", buildComparison).writtenAs("a IS NOT DISTINCT FROM b"),
		define("between", "x low high", "From `low` to `high`, both included.", func(c *call) Expr {
			args, _ := c.comparable(c.args)
			return And(Compare(">=", args[0], args[1]), Compare("<=", args[0], args[2]))
		}).writtenAs("x BETWEEN low AND high"),
		define("in", "x a+", "Equal to one of the values.", buildComparison).writtenAs("x IN (a, ...)"),
		define("like", "s:text pattern:text escape:text?", "`%` matches any text and `_` one character. The escape is none in SQL, and `\\` elsewhere.",
			buildLike).writtenAs("s LIKE pattern [ESCAPE e]"),
		define("ilike", "s:text pattern:text escape:text?", "`LIKE`, ignoring case.", buildLike).writtenAs("s ILIKE pattern [ESCAPE e]"),
		define("+", "a b", "The exact sum. A date plus a number is that many days later. In a stream formula, joins texts.", buildPlus).writtenAs("a + b"),
		define("-", "a b", "The exact difference. A date minus a date is a number of days.", buildMinus).writtenAs("a - b"),
		define("*", "a:numeric b:numeric", "The exact product, rounded to 22 decimals if it has more and could outgrow 38 digits.", buildProduct).writtenAs("a * b"),
		define("/", "a:numeric b:numeric", "The quotient, rounded to 9 decimals, also of integers. Null if `b` is zero.", buildQuotient).writtenAs("a / b"),
		define("% mod", "a:numeric b:numeric", "The remainder, with the sign of `a`. Null if `b` is zero.", func(c *call) Expr {
			args, t := c.comparable(c.args)
			return Apply("%", t.Plain(), args...)
		}).writtenAs("a % b"),
		define("negate negative", "x:numeric", "The number with the other sign.", buildNegate).writtenAs("-x"),
		define("||", "a:text+", "`CONCAT`.", buildConcat).writtenAs("a || b"),
		define("add_interval", "t:time n:integer unit:text", "Moves a time. Adding months stops at the month's last day. A date stays a date for a day or longer units.",
			func(c *call) Expr { return c.addInterval(c.args[0], c.args[1], c.args[2]) }).writtenAs("t + INTERVAL n unit", "t - INTERVAL n unit"),
	)
}

func buildComparison(c *call) Expr {
	args, _ := c.comparable(c.args)
	return Apply(c.function.Name, schema.Boolean, args...)
}

func buildLike(c *call) Expr {
	args := c.args
	if pattern, fixed := constant[string](args[1]); len(args) == 2 && c.dialect != SQL && (!fixed || strings.Contains(pattern, `\`)) {
		args = append(args, Text(`\`))
	}
	if len(args) == 3 {
		if escape, ok := constant[string](args[2]); !ok || len(escape) > 1 || !utf8.ValidString(escape) {
			return c.failf(schema.Boolean, "ESCAPE takes one ASCII character in quotes, such as '!'")
		}
	}
	return Apply(c.function.Name, schema.Boolean, args...)
}

func buildPlus(c *call) Expr {
	a, b := c.args[0], c.args[1]
	switch {
	case c.dialect == StreamFormula && (a.Type().Kind == schema.KindText || b.Type().Kind == schema.KindText):
		return Apply("concat", schema.Text, c.as("text", a), c.as("text", b))
	case a.Type().IsTime():
		return c.addDays(a, c.as("integer", b))
	case b.Type().IsTime():
		return c.addDays(b, c.as("integer", a))
	}
	return c.sumOrDifference()
}

func buildMinus(c *call) Expr {
	a, b := c.args[0], c.args[1]
	switch {
	case b.Type().IsTime(), a.Type().IsTime() && c.dialect.loose() && isTextColumn(b), a.Type().IsTime() && isDateConstant(b) && numberConstant(schema.Format(b.(*Literal).Value)) == nil:
		a, b = c.as("time", a), c.as("time", b)
		if countsDays := a.Type().Kind == schema.KindDate || b.Type().Kind == schema.KindDate; a.Type().Kind != b.Type().Kind && !c.dialect.loose() || !countsDays {
			return c.failf(schema.Integer, "the difference of datetimes needs a unit: write DATE_DIFF('second', start, end)")
		}
		return dateDiff("day", b, a)
	case a.Type().IsTime():
		return c.addDays(a, negated(c.as("integer", b)))
	}
	return c.sumOrDifference()
}

func isTextColumn(e Expr) bool {
	column, ok := e.(*Column)
	return ok && column.T.Kind == schema.KindText
}

func (c *call) addDays(t, days Expr) Expr {
	if t.Type().Kind == schema.KindDatetime && !c.dialect.loose() {
		return c.failf(t.Type(), "a number added to a datetime needs a unit: write INTERVAL 1 DAY")
	}
	return c.addInterval(t, days, Text("day"))
}

// sumOrDifference has room for a carry, so it overflows only as an integer or past 38 digits.
func (c *call) sumOrDifference() Expr {
	args := []Expr{c.as("numeric", c.args[0]), c.as("numeric", c.args[1])}
	t, _ := CommonType(tightTypes(args)...)
	if t.Kind == schema.KindNumber {
		t = numberWith(wholeDigits(t)+1, t.Scale)
	}
	return Apply(c.function.Name, t, c.convert(args[0], t, false), c.convert(args[1], t, false))
}

func buildProduct(c *call) Expr {
	types := tightTypes(c.args)
	a, b := types[0], types[1]
	if t, _ := CommonType(a, b); t.Kind != schema.KindNumber {
		return Apply("*", t, c.convert(c.args[0], t, false), c.convert(c.args[1], t, false))
	}
	whole, scale := wholeDigits(a)+wholeDigits(b), a.Scale+b.Scale
	if whole+scale > schema.MaxPrecision {
		scale = min(scale, max(a.Scale, b.Scale, productScale))
	}
	return Apply("*", numberWith(whole, scale), c.convert(c.args[0], a, false), c.convert(c.args[1], b, false))
}

func buildQuotient(c *call) Expr {
	if t := quotientType(c.args[0].Type(), c.args[1].Type()); t.Kind == schema.KindFloat {
		return Apply("/", t, c.convert(c.args[0], t, false), c.convert(c.args[1], t, false))
	}
	return Apply("/", schema.Number, c.args...)
}

func quotientType(a, b schema.Type) schema.Type {
	if a.Kind == schema.KindFloat || b.Kind == schema.KindFloat {
		return schema.Float
	}
	return schema.Number
}

func buildNegate(c *call) Expr { return negated(c.args[0]) }

// negated keeps a constant a constant, since some functions need one.
func negated(e Expr) Expr {
	if literal, ok := e.(*Literal); ok && literal.Value != nil && literal.T.IsExact() {
		text, wasNegative := strings.CutPrefix(schema.Format(literal.Value), "-")
		if !wasNegative {
			text = "-" + text
		}
		if value, ok := ConvertValue(text, literal.T); ok {
			return &Literal{value, literal.T}
		}
	}
	return Negate(e)
}
