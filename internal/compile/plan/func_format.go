package plan

import (
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan/pattern"
	"github.com/tarndata/tarn/internal/schema"
)

// timePattern checks a constant pattern and gives it in Java's style, the only one that plans hold.
func (c *call) timePattern(e Expr) Expr {
	text, fixed := constant[string](e)
	if !fixed {
		return e
	}
	postgresName := c.function.Name == "to_char" || !c.dialect.loose() && strings.Contains(c.function.Name, "to_")
	java, err := pattern.ToJava(text, postgresName)
	if err == nil {
		_, err = pattern.CompileTime(java)
	}
	if err != nil {
		return c.failf(schema.Text, "pattern %s: %w", ShowValue(text), err)
	}
	return Text(java)
}

func (c *call) formatTime(t, layout Expr) Expr {
	return Apply("format_time", schema.Text, c.as("datetime", t), c.timePattern(layout))
}

func parsesTime(to schema.Type, try bool) func(*call) Expr {
	return func(c *call) Expr { return c.parseTime(to, try) }
}

func (c *call) parseTime(to schema.Type, try bool) Expr {
	x := c.args[0]
	switch {
	case len(c.args) == 1 && x.Type().IsNumeric():
		return c.convert(fromEpoch(c, x, microsPerSecond), to, try)
	case len(c.args) == 1 || x.Type().IsTime():
		return c.cast(x, to, try)
	}
	name := "parse_time"
	if try || c.dialect.loose() {
		name = "try_parse_time"
	}
	return c.convert(Apply(name, schema.Datetime, c.as("text", x), c.timePattern(c.args[1])), to, false)
}

func buildToChar(c *call) Expr {
	x := c.args[0]
	if len(c.args) == 1 {
		return c.cast(x, schema.Text, false)
	}
	if !x.Type().IsNumeric() {
		return c.formatTime(x, c.args[1])
	}
	text, fixed := constant[string](c.args[1])
	if !fixed {
		return c.failf(schema.Text, "a number's pattern must be a constant, such as 'FM9,990.00'")
	}
	java, decimals, err := pattern.NumberToJava(text)
	if err != nil {
		return c.failf(schema.Text, "pattern %s: %w", ShowValue(text), err)
	}
	return c.formatNumber(c.rounded(x, Int(int64(decimals))), Text(java))
}

func buildFormatNumber(c *call) Expr {
	if c.args[1].Type().Kind == schema.KindText {
		return c.formatNumber(c.args[0], c.args[1])
	}
	return Apply("format_number", schema.Text, c.args[0], c.as("integer", c.args[1]))
}

func (c *call) formatNumber(x, layout Expr) Expr {
	if text, fixed := constant[string](layout); fixed {
		if _, err := pattern.CompileNumber(text); err != nil {
			return c.failf(schema.Text, "pattern %s: %w", ShowValue(text), err)
		}
	}
	return Apply("format_number", schema.Text, x, layout)
}
