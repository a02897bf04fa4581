package bind

import (
	"encoding/json"
	"slices"

	"github.com/tarndata/tarn/internal/plan"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/sql"
)

func newUnnest(list plan.Expr) *plan.Unnest {
	return &plan.Unnest{List: list, Element: plan.NewColumn("value", schema.Text), Ordinal: plan.NewColumn("ordinality", schema.Integer)}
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
	switch syntax := syntax.(type) {
	case *sql.Unnest:
		unnest = newUnnest(e.list(syntax.List))
	case *sql.JSONTable:
		unnest = newUnnest(e.apply(syntax, "json_elements", e.expr(syntax.Document), e.expr(syntax.Path)))
	}
	unnest.Input = e.supply(rows, unnest.List)
	var ordinal plan.Expr = unnest.Ordinal
	if keepEmpty {
		hasElements := plan.Compare("<>", unnest.List, emptyList)
		unnest.List = plan.If(hasElements, unnest.List, &plan.Literal{Value: "[null]", T: schema.List})
		ordinal = plan.If(hasElements, ordinal, plan.Null(schema.Integer))
	}
	alias, names, values := e.elementColumns(syntax, unnest.Element, ordinal)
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
