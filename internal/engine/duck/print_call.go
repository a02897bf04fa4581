package duck

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// call prints an operator or a function over printed arguments.
func (p *printer) call(c *plan.Call, args []string) string {
	types := plan.TypesOf(c.Args)
	switch c.Func {
	case "and", "or":
		return "(" + strings.Join(args, " "+strings.ToUpper(c.Func)+" ") + ")"
	case "=", "<>", "<", "<=", ">", ">=":
		return "(" + args[0] + " " + c.Func + " " + args[1] + ")"
	case "in":
		return "(" + args[0] + " IN (" + strings.Join(args[1:], ", ") + "))"
	case "+", "-", "%":
		return p.arithmetic(c.Func, args, types, c.T)
	case "*":
		return p.multiply(args, types, c.T)
	case "/":
		return p.divide(args[0], args[1], types[0], types[1], c.T)
	case "coalesce", "greatest", "least":
		for i := range args {
			args[i] = p.cast(args[i], types[i], c.T, false)
		}
		return c.Func + "(" + strings.Join(args, ", ") + ")"
	case "demand":
		return "CASE WHEN " + args[0] + " THEN true ELSE error(" + quoteText(ownError) + " || " + args[1] + ") END"
	case "json_text":
		return p.jsonOf(args[0], types[0])
	case "concat", "json_object":
		return "(" + strings.Join(args, " || ") + ")"
	case "key":
		return p.key(args, types)
	case "array":
		for i := range args {
			args[i] = p.jsonOf(args[i], types[i])
		}
		return "('[' || concat_ws(',', " + strings.Join(append(args, "NULL"), ", ") + ") || ']')"
	}
	if sql, ok := p.timeCall(c, args); ok {
		return sql
	}
	if _, ok := goBodies[c.Func]; ok {
		return p.callGo(c.Func, args, types, c.T)
	}
	var sql string
	if template, ok := templates[c.Func+"/"+strconv.Itoa(len(args))]; ok {
		sql = p.fill(template, args)
	} else if slices.Contains(sameInDuckDB, c.Func) {
		sql = quoteName(c.Func) + "(" + strings.Join(args, ", ") + ")"
	} else {
		return p.failf("cannot print %s with %d arguments", c.Func, len(args))
	}
	if c.T.Kind == schema.KindBoolean || c.T.Kind == schema.KindText {
		return sql
	}
	return as(sql, c.T)
}

var placeholder = regexp.MustCompile(`\$\d`)

// fill puts the arguments in place of $1, $2 and so on.
func (p *printer) fill(template string, args []string) string {
	substitute := func(args []string) string {
		return placeholder.ReplaceAllStringFunc(template, func(place string) string { return args[place[1]-'1'] })
	}
	if strings.Count(template, "$") > len(args) {
		return p.once(args, substitute)
	}
	return substitute(args)
}

// arithmetic computes in the result's type, in which DuckDB checks for overflow.
func (p *printer) arithmetic(operator string, args []string, types []schema.Type, t schema.Type) string {
	a, b := p.cast(args[0], types[0], t, false), p.cast(args[1], types[1], t, false)
	if operator == "%" {
		b = p.zeroAsNull(b, t)
	}
	sql := "(" + a + " " + operator + " " + b + ")"
	if t.Kind == schema.KindNumber {
		return as(sql, t)
	}
	return sql
}

func (p *printer) multiply(args []string, types []schema.Type, t schema.Type) string {
	if t.Kind != schema.KindNumber {
		return p.arithmetic("*", args, types, t)
	}
	if types[0].Scale+types[1].Scale != t.Scale {
		return p.callGo("multiply", args, types, t)
	}
	// DuckDB multiplies in the width of the wider factor, so each is made as wide as the product.
	factor := func(i int) string {
		return p.cast(args[i], types[i], schema.NumberOf(t.Precision, types[i].Scale), false)
	}
	return as(factor(0)+" * "+factor(1), t)
}

func (p *printer) divide(a, b string, aType, bType, t schema.Type) string {
	if t.Kind == schema.KindFloat {
		return fmt.Sprintf("(%s / %s)", p.cast(a, aType, t, false), p.zeroAsNull(p.cast(b, bType, t, false), t))
	}
	return p.callGo("divide", []string{a, b}, []schema.Type{aType, bType}, t)
}

// zeroAsNull guards a divisor. The engine's settings do that for exact numbers.
func (p *printer) zeroAsNull(divisor string, t schema.Type) string {
	if t.Kind != schema.KindFloat {
		return divisor
	}
	return p.fill("CASE WHEN $1 <> 0 THEN $1 END", []string{divisor})
}

// key prints what schema.FormatKey does.
func (p *printer) key(args []string, types []schema.Type) string {
	parts := make([]string, len(args))
	for i, arg := range args {
		part := p.cast(arg, types[i], schema.Text, false)
		if types[i].Kind == schema.KindText {
			part = `replace(replace(` + part + `, '\', '\\'), '_', '\_')`
		}
		parts[i] = `coalesce(` + part + `, '\N')`
	}
	return "concat_ws('_', " + strings.Join(parts, ", ") + ")"
}
