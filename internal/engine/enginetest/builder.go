package enginetest

import (
	"go/ast"
	"go/parser"
	"go/types"
	"strconv"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// builder turns cases, which are written as Go expressions, into columns over one input.
type builder struct {
	input *plan.Values
	// asColumns makes columns of the constants, so that the engine computes what would be folded.
	// Texts after the first constant stay, since they are patterns and units.
	asColumns bool

	dialect   plan.Dialect
	constants int
	called    []string
}

// item is one built case: an expression, or else a measure.
type item struct {
	source  string
	column  *plan.Column
	expr    plan.Expr
	measure plan.Measure
	called  []string // the functions that it names
}

func (b *builder) build(source string) (built item, err error) {
	built.source, b.dialect, b.constants, b.called = source, plan.SQL, 0, nil
	dialects := map[string]plan.Dialect{"batch": plan.BatchFormula, "stream": plan.StreamFormula}
	if prefix, rest, _ := strings.Cut(source, ": "); dialects[prefix] != plan.SQL {
		b.dialect, source = dialects[prefix], rest
	}
	defer func() { built.called = b.called }()
	call := must(parser.ParseExpr(source)).(*ast.CallExpr)
	var order []plan.ValueKey
	if types.ExprString(call.Fun) == "ORDERED" { // ORDERED(measure, a, -b) sorts by a, then by b descending with nulls first
		for _, key := range call.Args[1:] {
			name, descending := strings.CutPrefix(types.ExprString(key), "-")
			order = append(order, plan.ValueKey{Value: plan.Find(b.input, name), Descending: descending, NullsFirst: descending})
		}
		call = call.Args[0].(*ast.CallExpr)
	}
	distinct := types.ExprString(call.Fun) == "DISTINCT"
	if distinct {
		call = call.Args[0].(*ast.CallExpr)
	}
	name := types.ExprString(call.Fun)
	if !plan.IsAggregate(name) && !plan.IsWindowOnly(name) {
		if built.expr, err = b.expr(call); err == nil {
			built.expr = plan.ExprAtTime(built.expr, time.Date(2026, 8, 14, 23, 30, 0, 0, time.UTC))
			built.column = plan.NewColumn("result", built.expr.Type())
		}
		return built, err
	}
	args, err := b.arguments(name, call.Args)
	if err != nil {
		return built, err
	}
	if built.measure, err = plan.NewMeasure(b.dialect, name, distinct, args...); err == nil && order != nil {
		built.measure, err = built.measure.InOrder(order)
	}
	if err == nil {
		built.column = built.measure.Col
		built.column.Name = "result"
	}
	return built, err
}

func (b *builder) constant(text string, t schema.Type) plan.Expr {
	value := Value(text, t)
	if b.constants++; !b.asColumns || t == schema.Text && b.constants > 1 {
		return &plan.Literal{Value: value, T: t}
	}
	column := plan.NewColumn("", t)
	b.input.Cols = append(b.input.Cols, column)
	for i := range b.input.Rows {
		b.input.Rows[i] = append(b.input.Rows[i], value)
	}
	return column
}

func textIn(syntax ast.Expr) string { return must(strconv.Unquote(syntax.(*ast.BasicLit).Value)) }

func (b *builder) expr(syntax ast.Expr) (plan.Expr, error) {
	call, isCall := syntax.(*ast.CallExpr)
	if !isCall {
		return b.leaf(syntax), nil
	}
	name, operands := types.ExprString(call.Fun), call.Args
	if t, ok := map[string]schema.Type{"D": schema.Date, "T": schema.Datetime, "F": schema.Float, "L": schema.List, "N": schema.Number}[name]; ok {
		return b.constant(textIn(operands[0]), t), nil
	}
	switch name {
	case "CAST", "TRY_CAST":
		arg, err := b.expr(operands[0])
		if err != nil {
			return nil, err
		}
		return plan.NewCast(b.dialect, arg, must(schema.ParseType(textIn(operands[1]))), name == "TRY_CAST")
	case "op":
		name, operands = textIn(operands[0]), operands[1:]
	}
	args, err := b.arguments(name, operands)
	if err != nil {
		return nil, err
	}
	return plan.NewCall(b.dialect, name, args...)
}

func (b *builder) leaf(syntax ast.Expr) plan.Expr {
	text := types.ExprString(syntax)
	switch {
	case text == "nil":
		return plan.Null(schema.Null)
	case text == "true" || text == "false":
		return b.constant(text, schema.Boolean)
	case text[0] == '"' || text[0] == '`':
		return b.constant(textIn(syntax), schema.Text)
	case plan.Find(b.input, text) != nil:
		return plan.Find(b.input, text)
	}
	if whole, decimals, ok := strings.Cut(text, "."); ok {
		return b.constant(text, schema.NumberOf(len(strings.TrimLeft(whole, "-0")+decimals), len(decimals)))
	}
	return b.constant(text, schema.Integer)
}

func (b *builder) arguments(name string, operands []ast.Expr) (args []plan.Expr, err error) {
	b.called = append(b.called, strings.ToLower(name))
	args = make([]plan.Expr, len(operands))
	for i := 0; i < len(operands) && err == nil; i++ {
		args[i], err = b.expr(operands[i])
	}
	return args, err
}

// A shape is a plan whose columns are one to sort its rows by, and then the items'.
type shape func(input plan.Node, items []item) plan.Node

func projected(input plan.Node, items []item) plan.Node {
	id := input.Columns()[0]
	project := &plan.Project{Input: input, Cols: []*plan.Column{id}, Exprs: []plan.Expr{id}}
	for _, item := range items {
		project.Cols, project.Exprs = append(project.Cols, item.column), append(project.Exprs, item.expr)
	}
	return project
}

// aggregated groups by the column of that name, or with no name by nothing.
func aggregated(group string) shape {
	return func(input plan.Node, items []item) plan.Node {
		totals := &plan.Aggregate{Input: input}
		if group != "" {
			totals.Groups = []*plan.Column{plan.Find(input, group)}
		} else {
			totals.Measures = []plan.Measure{{Col: plan.NewColumn("rows", schema.Integer), Func: "count"}}
		}
		for _, item := range items {
			totals.Measures = append(totals.Measures, item.measure)
		}
		return totals
	}
}

// windowed gives each item the order, the frame and the treatment of nulls of a model.
func windowed(model plan.WindowFunc, partition ...*plan.Column) shape {
	return func(input plan.Node, items []item) plan.Node {
		window, columns := &plan.Window{Input: input, Partition: partition}, input.Columns()[:1:1]
		for _, item := range items {
			model.Measure = item.measure
			window.Funcs, columns = append(window.Funcs, model), append(columns, item.column)
		}
		return plan.Select(window, columns...)
	}
}
