package spark

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// expr prints SQL of exactly the expression's type, which needs no parentheses around it.
func (p *printer) expr(e plan.Expr, values scope) string {
	switch e := e.(type) {
	case *plan.Column:
		if v, ok := values[e]; ok {
			return v.sql
		}
		return p.failf("the column %q is not in its node's input", e.Name)
	case *plan.Literal:
		return literal(e.Value, e.T)
	case *plan.Cast:
		return p.cast(p.expr(e.Arg, values), e.Arg.Type(), e.T, e.Try)
	case *plan.Case:
		otherwise := p.expr(plan.Convert(e.Else, e.T), values)
		if len(e.Whens) == 0 {
			return otherwise
		}
		var sql strings.Builder
		sql.WriteString("CASE")
		for _, when := range e.Whens {
			sql.WriteString(" WHEN " + p.expr(when.Condition, values) + " THEN " + p.expr(plan.Convert(when.Result, e.T), values))
		}
		return sql.String() + " ELSE " + otherwise + " END"
	case *plan.Call:
		return p.call(call{e, p.exprs(e.Args, values)})
	}
	return p.failf("cannot print a %T for Spark", e)
}

func (p *printer) exprs(exprs []plan.Expr, values scope) []string {
	sql := make([]string, len(exprs))
	for i, e := range exprs {
		sql[i] = p.expr(e, values)
	}
	return sql
}

// call is a call with its arguments printed.
type call struct {
	*plan.Call
	sql []string
}

func (c call) typeOf(i int) schema.Type { return c.Args[i].Type() }

func (p *printer) call(c call) string {
	for _, family := range []func(call) string{p.operator, p.numberCall, p.textCall, p.regexCall, p.timeCall, p.listCall} {
		if sql := family(c); sql != "" && c.T.IsNumeric() { // Spark has its own integers, and its own rules for digits
			return as(sql, c.T)
		} else if sql != "" {
			return sql
		}
	}
	return p.refusef("%s", strings.ToUpper(c.Func))
}

// operator, like each family of calls, prints nothing for a call that is not one of its own.
func (p *printer) operator(c call) string {
	switch c.Func {
	case "and", "or":
		return "(" + strings.Join(c.sql, " "+strings.ToUpper(c.Func)+" ") + ")"
	case "=", "<>", "<", "<=", ">", ">=":
		return "(" + c.sql[0] + " " + c.Func + " " + c.sql[1] + ")"
	case "same":
		return "(" + c.sql[0] + " <=> " + c.sql[1] + ")"
	case "not":
		return "(NOT " + c.sql[0] + ")"
	case "demand":
		message, _ := constant[string](c.Args[1])
		return "CASE WHEN " + c.sql[0] + " THEN true ELSE " + p.raise(message) + " END"
	case "is_null":
		return "(" + c.sql[0] + " IS NULL)"
	case "in":
		if c.typeOf(0).Kind == schema.KindFloat { // a long list becomes a set, in which zero has a sign
			for i := range c.sql {
				c.sql[i] = unsignedZero(c.sql[i], schema.Float)
			}
		}
		return "(" + c.sql[0] + " IN (" + strings.Join(c.sql[1:], ", ") + "))"
	case "nullif":
		return p.fill("CASE WHEN $1 = $2 THEN NULL ELSE $1 END", c.sql...)
	case "coalesce", "greatest", "least":
		for i := range c.sql {
			c.sql[i] = p.cast(c.sql[i], c.typeOf(i), c.T, false)
		}
		if len(c.sql) == 1 {
			return c.sql[0]
		}
		return c.Func + "(" + strings.Join(c.sql, ", ") + ")"
	}
	return ""
}

func unsignedZero(sql string, t schema.Type) string {
	if t.Kind == schema.KindFloat {
		return "(" + sql + " + 0D)"
	}
	return sql
}

// let gives body a value that it may repeat. A long one is named first, so that nested calls cannot grow exponentially.
func (p *printer) let(sql string, body func(x string) string) string {
	const longestRepeated = 80
	if len(sql) <= longestRepeated {
		return body(sql)
	}
	return p.each("array("+sql+")", body) + "[0]"
}

// each maps an array.
func (p *printer) each(array string, body func(element string) string) string {
	name := p.newName("v")
	return fmt.Sprintf("transform(%s, %s -> %s)", array, name, body(name))
}

// fill puts the arguments in place of $1 to $9, and names a long one that the template repeats.
// No printed SQL holds a dollar sign, so a template may be put together from other SQL.
func (p *printer) fill(template string, args ...string) string {
	if len(args) == 0 {
		return template
	}
	rest, last, place := args[:len(args)-1], args[len(args)-1], fmt.Sprint("$", len(args))
	if strings.Count(template, place) < 2 {
		return p.fill(strings.Replace(template, place, last, 1), rest...)
	}
	return p.let(last, func(x string) string { return p.fill(strings.ReplaceAll(template, place, x), rest...) })
}

// strict is fill for a template that is null when any argument is.
func (p *printer) strict(template string, args ...string) string {
	present := make([]string, len(args))
	for i := range args {
		present[i] = fmt.Sprintf("$%d IS NOT NULL", i+1)
	}
	return p.fill("CASE WHEN "+strings.Join(present, " AND ")+" THEN "+template+" END", args...)
}

// raise fails the query. The parts of the message are plain text and SQL in turn.
func (p *printer) raise(parts ...string) string {
	parts = slices.Clone(parts)
	parts[0] = ownError + p.place + parts[0]
	for i := 0; i < len(parts); i += 2 {
		parts[i] = quoteText(parts[i])
	}
	return "raise_error(concat(" + strings.Join(parts, ", ") + "))"
}

// shown is a text as messages quote it.
func shown(text string) string { return `concat('"', left(` + text + `, 80), '"')` }

// small bounds a count or a place, which Spark takes in 32 bits, far enough inside those to add two.
func (p *printer) small(integer string) string {
	return p.fill("CAST(CASE WHEN $1 > 1000000000 THEN 1000000000 WHEN $1 < -1000000000 THEN -1000000000 ELSE $1 END AS int)", integer)
}
