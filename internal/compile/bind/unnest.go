package bind

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

func newUnnest(list plan.Expr) *plan.Unnest {
	return &plan.Unnest{List: list, Element: plan.NewColumn("value", schema.Text), Ordinal: plan.NewColumn("ordinality", schema.Integer)}
}

// unnest gives the rows of a list, and each one's element. That is text, unless the list is written out.
func (e env) unnest(syntax sql.Expr) (*plan.Unnest, plan.Expr) {
	if call := asSeries(syntax); call != nil {
		return e.series(call)
	}
	unnest := newUnnest(e.list(syntax))
	if array, ok := unnest.List.(*plan.Call); ok && array.Func == "array" {
		if t, ok := plan.CommonType(mapSlice(array.Args, plan.Expr.Type)...); ok && t.Kind > schema.KindText {
			return unnest, plan.Convert(unnest.Element, t)
		}
	}
	return unnest, unnest.Element
}

func asSeries(syntax sql.Expr) *sql.Call {
	if call, ok := syntax.(*sql.Call); ok && (strings.EqualFold(call.Name, "sequence") || strings.EqualFold(call.Name, "generate_series")) {
		return call
	}
	return nil
}

// series gives the rows of SEQUENCE or GENERATE_SERIES, which unlike the other never counts down unasked.
func (e env) series(call *sql.Call) (*plan.Unnest, plan.Expr) {
	if len(call.Args) == 3 && e.asInterval(call.Args[2]) != nil {
		return e.timeSeries(call, e.asInterval(call.Args[2]))
	}
	args := mapSlice(call.Args, e.expr)
	if len(args) == 2 && !strings.EqualFold(call.Name, "sequence") {
		args = append(args, plan.Int(1))
	}
	unnest := newUnnest(e.apply(call, "sequence", args...))
	if list, ok := unnest.List.(*plan.Call); ok {
		return unnest, plan.Convert(unnest.Element, list.Args[0].Type())
	}
	return unnest, unnest.Element
}

// timeSeries counts each element from the start, so that a short month does not shift those after it.
func (e env) timeSeries(call *sql.Call, span *sql.Interval) (*plan.Unnest, plan.Expr) {
	if len(span.Parts) != 1 {
		e.fail(span, "a series takes a step of one unit, such as INTERVAL 90 MINUTE")
	}
	from, to, step, unit := e.expr(call.Args[0]), e.expr(call.Args[1]), e.expr(span.Parts[0].Amount), plan.Text(span.Parts[0].Unit)
	after := func(units plan.Expr) plan.Expr { return e.apply(call, "add_interval", from, units, unit) }
	crossed := e.apply(call, "date_diff", unit, from, to)
	overshoots := plan.If(e.apply(call, ">", step, plan.Int(0)), e.apply(call, ">", after(crossed), to), e.apply(call, "<", after(crossed), to))
	last := plan.If(overshoots, e.apply(call, "-", crossed, e.apply(call, "sign", step)), crossed)
	unnest := newUnnest(e.apply(call, "sequence", plan.Int(0), last, step))
	return unnest, after(plan.Convert(unnest.Element, schema.Integer))
}

// list binds a list, or text that holds a JSON array.
func (e env) list(syntax sql.Expr) plan.Expr {
	switch value := e.expr(syntax); {
	case value.Type() == schema.List:
		return value
	case value.Type().Kind == schema.KindText || value.Type().Kind == schema.KindNull:
		return e.apply(syntax, "json_elements", value, plan.Text("$"))
	default:
		return e.fail(syntax, "this is %s, but a list or text that holds a JSON array is needed", value.Type())
	}
}

// elements repeats the rows for each element that UNNEST or JSON_TABLE yields. With keepEmpty, a row that has none
// is kept once, with nulls.
func (e env) elements(rows plan.Node, syntax sql.Table, keepEmpty bool) (plan.Node, []field) {
	e = e.in("FROM", allowNeither)
	var unnest *plan.Unnest
	var element plan.Expr
	switch syntax := syntax.(type) {
	case *sql.Unnest:
		unnest, element = e.unnest(syntax.List)
	case *sql.JSONTable:
		unnest = newUnnest(e.apply(syntax, "json_elements", e.expr(syntax.Document), e.expr(syntax.Path)))
		element = unnest.Element
	}
	unnest.Input = e.supply(rows, unnest.List)
	var ordinal plan.Expr = unnest.Ordinal
	if keepEmpty {
		hasElements := plan.Compare("<>", unnest.List, emptyList)
		unnest.List = plan.If(hasElements, unnest.List, &plan.Literal{Value: "[null]", T: schema.List})
		ordinal = plan.If(hasElements, ordinal, plan.Null(schema.Integer))
	}
	alias, names, values := e.elementColumns(syntax, element, ordinal)
	if len(alias.Columns) > len(names) {
		return e.failRows(alias, "%q lists %d column names, but has only %d; remove the others", alias.Name, len(alias.Columns), len(names)), nil
	}
	copy(names, alias.Columns)
	input := e.supply(unnest, values...)
	kept := input.Columns()
	project := &plan.Project{Input: input, Cols: slices.Clone(kept), Exprs: append(plan.Exprs(kept), values...)}
	from := &source{alias: alias.Name}
	fields := make([]field, len(values))
	for i, value := range values {
		column := plan.NewColumn(schema.PlainField(names[i]), value.Type())
		project.Cols, fields[i] = append(project.Cols, column), newField(column.Name, column, from)
	}
	return project, fields
}

func (e env) elementColumns(syntax sql.Table, element, ordinal plan.Expr) (alias sql.Alias, names []string, values []plan.Expr) {
	switch syntax := syntax.(type) {
	case *sql.Unnest:
		alias, names, values = syntax.Alias, []string{"value"}, []plan.Expr{element}
		if alias.Name != "" {
			names[0] = alias.Name
		}
		if syntax.Ordinality {
			names, values = append(names, "ordinality"), append(values, ordinal)
		}
	case *sql.JSONTable:
		alias = syntax.Alias
		e.checkLimit(syntax, len(syntax.Columns), MaxColumns, "columns")
		for _, column := range syntax.Columns {
			value := ordinal
			if !column.Ordinality {
				value = e.cast(column, e.jsonMember(column, element), column.Type, true)
			}
			names, values = append(names, column.Name), append(values, value)
		}
	}
	return alias, names, values
}

func (e env) jsonMember(column sql.JSONColumn, element plan.Expr) plan.Expr {
	if column.Path == nil {
		quoted, _ := json.Marshal(column.Name)
		return e.apply(column, "json_value", element, plan.Text("$."+string(quoted)))
	}
	if path, ok := column.Path.(*sql.Literal); ok && path.Value == "$" {
		return element // a string's own text, which is not JSON
	}
	return e.apply(column.Path, "json_value", element, e.expr(column.Path))
}
