package duck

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
		return p.call(e, p.exprs(e.Args, values))
	case *plan.Clock:
		return p.failf("the clock was not fixed with plan.AtTime")
	}
	return p.failf("cannot print a %T", e)
}

func (p *printer) exprs(exprs []plan.Expr, values scope) []string {
	sql := make([]string, len(exprs))
	for i, e := range exprs {
		sql[i] = p.expr(e, values)
	}
	return sql
}

// once lets body repeat its arguments. Long ones are named first, so that nested calls cannot grow exponentially.
func (p *printer) once(args []string, body func(args []string) string) string {
	const longestRepeated = 120
	long := slices.IndexFunc(args, func(arg string) bool { return len(arg) > longestRepeated })
	if long < 0 {
		return body(args)
	}
	named := slices.Clone(args)
	named[long] = p.newName("v")
	return fmt.Sprintf("list_transform([%s], lambda %s: %s)[1]", args[long], named[long], p.once(named, body))
}

// callGo prints a call of a Go function.
func (p *printer) callGo(body string, args []string, types []schema.Type, result schema.Type) string {
	staysPut := slices.Contains(failsOnText, body) && types[0].Kind == schema.KindText
	name := "tarn_" + body
	for _, t := range append(slices.Clone(types), result) {
		name += "_" + t.Kind.String()
		if t.Kind == schema.KindNumber {
			name += fmt.Sprintf("%dx%d", t.Precision, t.Scale)
		}
	}
	if !slices.ContainsFunc(p.functions, func(f *goFunction) bool { return f.Name == name }) {
		p.functions = append(p.functions, &goFunction{name, body, types, result.Plain(), staysPut})
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

// cast does what plan.ConvertValue does, and leaves to it whatever DuckDB would do differently.
func (p *printer) cast(sql string, from, to schema.Type, try bool) string {
	inGo := func(sql string) string {
		if try {
			return p.callGo("try_cast", []string{sql}, []schema.Type{from}, to)
		}
		return p.callGo("cast", []string{sql}, []schema.Type{from}, to)
	}
	switch {
	case from.SameStorage(to):
		return sql
	case from.Kind == schema.KindNull:
		return as("CASE WHEN "+sql+" THEN NULL END", to) // keeps any aggregate in it
	case to.Kind == schema.KindText:
		return p.text(sql, from, inGo)
	case from.IsExact() && to.IsExact():
		if plan.Holds(to, from) {
			return as(sql, to)
		}
		return p.once([]string{sql}, func(x []string) string { // Go sees only nulls and failures, and shows the value
			return "coalesce(TRY_" + as(x[0], to) + ", " + inGo(x[0]) + ")"
		})
	case from.IsTime() && to.IsTime(),
		to.Kind == schema.KindFloat && (from.Kind == schema.KindInteger || from.Kind == schema.KindNumber && from.Precision <= 15):
		return as(sql, to)
	}
	return inGo(sql)
}

// text prints a value as schema.Format does.
func (p *printer) text(sql string, from schema.Type, inGo func(string) string) string {
	switch {
	case from.IsTime():
		return p.once([]string{sql}, func(x []string) string {
			text := as(x[0], schema.Text)
			if from.Kind == schema.KindDatetime {
				text = "replace(" + text + ", ' ', 'T') || 'Z'"
			}
			return fmt.Sprintf("CASE WHEN year(%s) BETWEEN 1 AND 9999 THEN %s ELSE %s END", x[0], text, inGo(x[0]))
		})
	case from.Kind == schema.KindFloat, from.Kind == schema.KindNumber && from.Scale == from.Precision:
		return inGo(sql) // DuckDB prints 1e+21 and .5
	case from.Scale > 0:
		return "rtrim(rtrim(" + as(sql, schema.Text) + ", '0'), '.')"
	}
	return as(sql, schema.Text)
}

// jsonOf prints a value as an element of a list.
func (p *printer) jsonOf(sql string, t schema.Type) string {
	if t.Flavor == schema.List.Flavor {
		return "coalesce(" + p.callGo("json_list", []string{sql}, []schema.Type{t}, schema.Text) + ", 'null')"
	}
	return "coalesce(" + p.callGo("json", []string{sql}, []schema.Type{t}, schema.Text) + ", 'null')"
}

func castValue(args schema.Row, t schema.Type) (schema.Value, error) {
	if value, ok := plan.ConvertValue(args[0], t); ok {
		return value, nil
	}
	if plan.IsZeroDivisor(args[0]) {
		return nil, fmt.Errorf("%w; divide by NULLIF(x, 0) to get null instead", plan.ErrDivisionByZero)
	}
	advice := "use a wider type"
	if _, isText := args[0].(string); isText {
		advice = "correct the value, or use TRY_CAST to get null instead"
	}
	return nil, fmt.Errorf("%w; %s", plan.ConversionError(args[0], t), advice)
}

func tryCastValue(args schema.Row, t schema.Type) (schema.Value, error) {
	if value, ok := plan.ConvertValue(args[0], t); ok {
		return value, nil
	}
	return nil, nil
}
