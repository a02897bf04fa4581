package bind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// output is one selected column.
type output struct {
	at       sql.Node
	name, id string
	value    plan.Expr
	needs    allowance // what a clause must allow in order to use it
	invented bool      // the query gave it no name
}

func (e env) addOutput(out *output) {
	out.id = nameID(out.name)
	e.block.outputs = append(e.block.outputs, out)
	e.checkLimit(out.at, len(e.block.outputs), MaxColumns, "columns")
}

// selectList binds the items in order, so that each can use the aliases before it.
func (e env) selectList(items []sql.SelectItem) {
	for _, item := range items {
		if e.err != nil {
			return
		}
		if item.Expr == nil {
			e.star(item)
			continue
		}
		e.addOutput(e.selected(item))
	}
	if e.Client == nil {
		separateInventedNames(e.block.outputs)
	}
}

func (e env) selected(item sql.SelectItem) *output {
	before, measures := e.block.uses, len(e.block.measures)
	out := &output{at: item, name: schema.PlainField(item.Alias), value: e.item(item.Expr)}
	for _, kind := range []allowance{allowAggregates, allowWindows} {
		if e.block.uses[kind] > before[kind] {
			out.needs |= kind
		}
	}
	if e.Client != nil {
		out.name = e.postgresName(item, out.value)
	} else if out.name == "" {
		out.name, out.invented = e.nameFor(item.Expr, out.value)
	}
	for _, measure := range e.block.measures[measures:] { // so that an overflow names the field
		measure.Col.Name = out.name
	}
	return out
}

// item binds an expression that may be explode(list).
func (e env) item(syntax sql.Expr) plan.Expr {
	call, ok := syntax.(*sql.Call)
	if !ok || !isExplode(call) {
		return e.expr(syntax)
	}
	var list sql.Expr = call
	if asSeries(call) == nil {
		if len(call.Args) != 1 {
			return e.fail(call, "%s takes one list", call.Name)
		}
		list = call.Args[0]
	}
	unnest, element := e.unnest(list)
	e.block.explodes = append(e.block.explodes, &explode{call, unnest})
	e.checkLimit(call, len(e.block.explodes), MaxSubqueries, "lists to explode")
	e.block.uses[allowWindows]++
	return element
}

func (e env) star(item sql.SelectItem) {
	qualified := len(item.Qualifier) > 0
	fields := slices.DeleteFunc(slices.Clone(e.fields), func(f field) bool {
		return qualified && !f.source.isCalled(item.Qualifier) || !qualified && f.merged
	})
	if len(fields) == 0 && qualified {
		e.unknownTable(item, item.Qualifier)
	}
	for _, name := range item.Except {
		id := nameID(name.Parts[0])
		if !slices.ContainsFunc(fields, func(f field) bool { return f.id == id }) {
			e.unknownColumn(name)
		}
		fields = slices.DeleteFunc(fields, func(f field) bool { return f.id == id })
	}
	if fields = slices.DeleteFunc(fields, func(f field) bool { return f.system }); len(fields) == 0 {
		e.fail(item, "* selects no column here; name the columns, or add FROM")
	}
	outputs := mapSlice(fields, func(f field) *output { return &output{at: item, name: f.name, value: f.column} })
	for _, replacement := range item.Replace {
		id := nameID(replacement.Alias)
		at := slices.IndexFunc(fields, func(f field) bool { return f.id == id })
		if at < 0 {
			names := mapSlice(fields, func(f field) string { return f.name })
			e.fail(replacement, "* has no column %q to replace%s; to add one, list it after the star", replacement.Alias, schema.DidYouMean(replacement.Alias, names))
			return
		}
		replacement.Alias, replacement.AliasQuoted = fields[at].name, true
		outputs[at] = e.selected(replacement)
	}
	for _, out := range outputs {
		e.addOutput(out)
	}
}

// nameFor names a column that has no alias: amount, sum_amount, or column_3.
func (e env) nameFor(syntax sql.Expr, value plan.Expr) (name string, invented bool) {
	if written, ok := syntax.(*sql.Name); ok {
		if column := e.column(written); column != nil && column == value {
			if last := describe(written); strings.EqualFold(last, column.Name+"Id") { // see matches
				return last, false
			}
			return column.Name, false
		}
	}
	if name = describe(syntax); name == "" {
		name = fmt.Sprintf("column_%d", len(e.block.outputs)+1)
	}
	return name, true
}

func describe(syntax sql.Expr) string {
	switch syntax := syntax.(type) {
	case *sql.Name:
		if len(syntax.Parts) == 2 && strings.EqualFold(syntax.Parts[0], "window") {
			return "window_" + strings.ToLower(syntax.Parts[1])
		}
		return schema.PlainField(syntax.Parts[len(syntax.Parts)-1])
	case *sql.Cast:
		return describe(syntax.Arg)
	case *sql.Call:
		name := strings.ToLower(syntax.Name)
		if len(syntax.Args) > 0 {
			if column, ok := syntax.Args[0].(*sql.Name); ok {
				return name + "_" + describe(column)
			}
		}
		return name
	}
	return ""
}

func separateInventedNames(outputs []*output) {
	taken := map[string]bool{}
	for _, out := range outputs {
		taken[out.id] = taken[out.id] || !out.invented
	}
	for i, out := range outputs {
		for out.invented && taken[out.id] {
			out.name = fmt.Sprintf("%s_%d", out.name, i+1)
			out.id = nameID(out.name)
		}
		taken[out.id] = true
	}
}

// alias finds the selected column of that name, or nil.
func (e env) alias(name *sql.Name) *output {
	if len(name.Parts) > 1 {
		return nil
	}
	id := nameID(name.Parts[0])
	var found *output
	for _, out := range e.block.outputs {
		switch {
		case out.id != id:
		case found == nil:
			found = out
		case !alike(found.value, out.value):
			e.fail(name, "%q is ambiguous, because two selected columns have that name; qualify it, or give them different aliases", name.Parts[0])
		}
	}
	return found
}

// ordinal finds the selected column that a number stands for. It is nil for any other expression.
func (e env) ordinal(syntax sql.Expr) *output {
	position, ok := wholeNumber(syntax)
	if !ok {
		return nil
	}
	if count := len(e.block.outputs); position < 1 || position > int64(count) {
		e.fail(syntax, "%s %d names no selected column; use a number from 1 to %d", e.clause, position, count)
		return nil
	}
	return e.block.outputs[position-1]
}

// useOutput is a selected column's value, where the clause allows what it is made of.
func (e env) useOutput(at sql.Node, out *output) plan.Expr {
	switch refused := out.needs &^ e.allowed; {
	case refused&allowWindows != 0:
		return e.fail(at, "%q comes from a window function or explode, which cannot be used in %s%s", out.name, e.clause, adviceFor(e.clause, "QUALIFY"))
	case refused != 0:
		return e.fail(at, "%q is an aggregate, which cannot be used in %s%s", out.name, e.clause, adviceFor(e.clause, "HAVING"))
	}
	for _, kind := range []allowance{allowAggregates, allowWindows} {
		if out.needs&kind != 0 {
			e.block.uses[kind]++
		}
	}
	return out.value
}

// project computes the outputs. One that is a column of the rows, under its own name, passes through as itself.
func (e env) project(rows plan.Node) *plan.Project {
	values := mapSlice(e.block.outputs, func(out *output) plan.Expr { return out.value })
	project := &plan.Project{Input: e.supply(rows, values...), Exprs: values}
	unused := setOf(rows.Columns())
	for _, out := range e.block.outputs {
		column, ok := out.value.(*plan.Column)
		if !ok || !unused[column] || column.Name != out.name || e.subqueries[column] != nil {
			column = plan.NewColumn(out.name, out.value.Type())
		}
		unused[column] = false
		project.Cols = append(project.Cols, column)
	}
	return project
}
