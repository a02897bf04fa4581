package plan

import (
	"github.com/tarndata/tarn/internal/schema"
)

func conditionalFunctions() []*Function {
	extreme := func(c *call) Expr {
		args, t := c.comparable(c.args)
		return Apply(c.function.Name, t, args...)
	}
	return group("Nulls and choices",
		define("isnull is_null", "x | x otherwise", "Whether `x` is null, as `x IS NULL`. With two arguments, `COALESCE`.", func(c *call) Expr {
			if len(c.args) == 2 {
				return buildCoalesce(c)
			}
			return IsNull(c.args[0])
		}),
		define("isnotnull is_not_null", "x", "Whether `x` has a value, as `x IS NOT NULL`.", func(c *call) Expr { return NotNull(c.args[0]) }),
		define("isempty isblank", "x:text", "Whether `x` is null or empty text.", func(c *call) Expr {
			return Compare("=", Coalesce(c.args[0], Text("")), Text(""))
		}),
		define("is_true", "x:boolean", "`x IS TRUE`, which is never null.", func(c *call) Expr { return IsTrue(c.args[0]) }),
		define("is_false", "x:boolean", "`x IS FALSE`, which is never null.", func(c *call) Expr { return IsTrue(Not(c.args[0])) }),
		define("coalesce ifnull nvl", "a+", "The first value that is not null.", buildCoalesce),
		define("nullif", "a b", "Null if `a` equals `b`, else `a`.", buildNullIf),
		define("nullifzero", "x:numeric", "`NULLIF(x, 0)`.", withZero(buildNullIf)),
		define("zeroifnull", "x:numeric", "`COALESCE(x, 0)`.", withZero(buildCoalesce)),
		define("nvl2", "x then otherwise", "`then` if `x` has a value, else `otherwise`.", func(c *call) Expr {
			return c.choose([]When{{NotNull(c.args[0]), c.args[1]}}, c.args[2])
		}),
		define("if iff iif", "condition:boolean then otherwise?", "`then` if the condition is true, else `otherwise` or null.", func(c *call) Expr {
			return c.choose([]When{{c.args[0], c.args[1]}}, c.arg(2, nil))
		}),
		define("decode", "x match result more*", "The result after the first match that equals `x`, nulls too. A last value alone is the default.", buildDecode),
		define("greatest", "a+", "The largest value. Nulls are skipped.", extreme),
		define("least", "a+", "The smallest value. Nulls are skipped.", extreme),
		define("current", "x", "This row's value, in a computeRelative formula.", func(c *call) Expr { return c.args[0] }),
	)
}

func buildCoalesce(c *call) Expr {
	args, t := c.alternatives(c.args)
	return Apply("coalesce", t, args...)
}

func buildNullIf(c *call) Expr {
	args, t := c.comparable(c.args)
	if t.SameStorage(c.args[0].Type()) {
		return Apply("nullif", c.args[0].Type(), args...)
	}
	return If(Compare("=", args[0], args[1]), Null(c.args[0].Type()), c.args[0])
}

// withZero adds a last argument of 0.
func withZero(build func(*call) Expr) func(*call) Expr {
	return func(c *call) Expr {
		c.args = append(c.args, Int(0))
		return build(c)
	}
}

func buildDecode(c *call) Expr {
	var whens []When
	rest := c.args[1:]
	for ; len(rest) >= 2; rest = rest[2:] {
		pair, _ := c.comparable([]Expr{c.args[0], rest[0]})
		whens = append(whens, When{Same(pair[0], pair[1]), rest[1]})
	}
	return c.choose(whens, c.arg(len(c.args)-len(rest), nil))
}

func conversionFunctions() []*Function {
	to := func(t schema.Type) func(*call) Expr {
		return func(c *call) Expr { return c.cast(c.args[0], t, false) }
	}
	return group("Conversions",
		define("key", "part+", "A text key that holds: the parts as CSV output prints them, joined by `_`. `_` and `\\` in a part get a `\\` before them, and null is `\\N`.",
			gives(schema.Text)),
		define("string text", "x", "`x` as text, as CSV output prints it.", to(schema.Text)),
		define("number to_number to_decimal decimal", "x", "`x` as a number.", to(schema.Number)),
		define("try_to_number try_to_decimal", "x", "`x` as a number, or null if it does not convert.", func(c *call) Expr { return c.cast(c.args[0], schema.Number, true) }),
		define("int integer bigint", "x", "`x` as an integer.", to(schema.Integer)),
		define("double float to_double", "x", "`x` as a float.", to(schema.Float)),
		define("to_boolean boolean", "x", "`x` as a boolean. Reads true, t, yes, y, 1 and their opposites, in any case.", to(schema.Boolean)),
		define("to_date", "x pattern:text?", "`x` as a date. Without a pattern, text is read as ISO 8601.", parsesTime(schema.Date, false)),
		define("to_timestamp timestamp to_datetime to_timestamp_ntz", "x pattern:text?", "`x` as a datetime. A number is seconds since 1970. Text with no offset is in UTC.",
			parsesTime(schema.Datetime, false)),
		define("parsedate strptime", "s pattern:text?", "`TO_TIMESTAMP`, by a Java or `%` pattern.", parsesTime(schema.Datetime, false)),
		define("try_to_date", "x pattern:text?", "`TO_DATE`, or null if `x` does not convert.", parsesTime(schema.Date, true)),
		define("try_to_timestamp try_strptime", "x pattern:text?", "`TO_TIMESTAMP`, or null if `x` does not convert.", parsesTime(schema.Datetime, true)),
		define("date_format formatdate strftime", "t:datetime pattern:text", "A time as text, by a Java or `%` pattern.", func(c *call) Expr {
			return c.formatTime(c.args[0], c.args[1])
		}),
		define("to_char to_varchar", "x pattern:text?", "A time or a number as text, by a pattern such as `'YYYY-MM-DD HH24:MI'` or `'FM9,990.00'`. Numbers are not padded.", buildToChar),
		define("format_number", "x:numeric decimals | x:numeric pattern", "A number with thousands separators and that many decimals, or by a Java pattern such as `'#,##0.00'`. Halves round to even.",
			buildFormatNumber),
	)
}
