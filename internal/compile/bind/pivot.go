package bind

import (
	"cmp"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// starred lists the fields that * selects, apart from those with some columns.
func starred(fields []field, except []*plan.Column) []field {
	return slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return f.system || f.merged || slices.Contains(except, f.column) })
}

// pivot groups by the columns that it does not name, with a column for each listed value and aggregate.
func (e env) pivot(syntax *sql.Pivot) (plan.Node, []field) {
	rows, fields := e.table(syntax.Source)
	e.fields, e.block = fields, &block{}
	e = e.in("PIVOT", allowAggregates)
	used := plan.ColumnsOf(e.expr(syntax.For))
	var spread []*output
	for _, value := range syntax.Values {
		for _, item := range syntax.Aggregates {
			call, ok := item.Expr.(*sql.Call)
			if !ok || !plan.IsAggregate(call.Name) || call.Over != nil {
				return e.failRows(item, "PIVOT takes aggregates, such as SUM(amount)"), nil
			}
			only := *call
			only.Filter = &sql.Operator{Pos: value.Pos, Name: "same", Args: []sql.Expr{syntax.For, value.Expr}}
			if call.Filter != nil {
				only.Filter = &sql.Operator{Pos: value.Pos, Name: "and", Args: []sql.Expr{only.Filter, call.Filter}}
			}
			name := e.labelOf(value)
			if item.Alias != "" || len(syntax.Aggregates) > 1 {
				name += "_" + cmp.Or(item.Alias, describe(call))
			}
			spread = append(spread, &output{at: value, name: name, value: e.expr(&only)})
		}
	}
	for _, measure := range e.block.measures {
		used = append(used, plan.ColumnsOf(measure.Args...)...)
	}
	var groups []plan.Expr
	for _, f := range starred(fields, used) {
		groups = append(groups, f.column)
		e.addOutput(&output{at: syntax, name: f.name, value: f.column})
	}
	for _, out := range spread {
		e.addOutput(out)
	}
	if e.err != nil {
		return oneRow(), nil
	}
	rows, _ = e.aggregate(rows, groups)
	return e.aliased(e.project(rows), syntax.Alias)
}

func (e env) labelOf(value sql.SelectItem) string {
	literal, constant := value.Expr.(*sql.Literal)
	switch {
	case value.Alias != "":
		return value.Alias
	case !constant || literal.Value == "":
		e.fail(value, "this value needs a name for its column; add AS and a name")
		return ""
	}
	return literal.Value
}

// unpivot gives each row once for each listed column, with that column's name and value.
func (e env) unpivot(syntax *sql.Unpivot) (plan.Node, []field) {
	rows, fields := e.table(syntax.Source)
	e.fields = fields
	e = e.in("UNPIVOT", allowNeither)
	e.checkLimit(syntax, len(syntax.Columns), MaxColumns, "columns")
	values := mapSlice(syntax.Columns, func(item sql.SelectItem) plan.Expr { return e.expr(item.Expr) })
	common, ok := plan.CommonType(plan.TypesOf(values)...)
	if !ok {
		e.fail(syntax, "the columns of UNPIVOT have types that do not mix; CAST them to one in a subquery")
	}
	if e.err != nil {
		return oneRow(), nil
	}
	kept := mapSlice(starred(fields, plan.ColumnsOf(values...)), func(f field) *plan.Column { return f.column })
	value := plan.NewColumn(schema.PlainField(syntax.Value), common)
	union := &plan.Union{Cols: append(plan.Fresh(kept), plan.NewColumn(schema.PlainField(syntax.Name), schema.Text), value)}
	for i, item := range syntax.Columns {
		label := plan.Text(cmp.Or(item.Alias, describe(item.Expr)))
		union.Inputs = append(union.Inputs, &plan.Project{Input: rows, Cols: plan.Fresh(union.Cols), Exprs: append(plan.Exprs(kept), label, plan.Convert(values[i], common))})
	}
	if syntax.KeepsNulls {
		return e.aliased(union, syntax.Alias)
	}
	return e.aliased(plan.Where(union, plan.NotNull(value)), syntax.Alias)
}
