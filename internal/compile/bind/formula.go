package bind

import (
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// ExprOptions say how to read one expression.
type ExprOptions struct {
	Options
	Object schema.Name     // when set, columns can also be written as Object.Field
	Window *ImplicitWindow // when set, window functions and aggregates need no OVER
}

// ImplicitWindow is the window of a computeRelative node. Its columns are the input's.
type ImplicitWindow struct {
	Partition []*plan.Column
	Order     []plan.SortKey
}

// Expr binds one expression over the input's columns, whose names may contain dots. The node that it returns is
// the input with any columns that windows and subqueries add, and with a row per element if the expression is explode.
func Expr(text string, input plan.Node, o ExprOptions) (plan.Node, plan.Expr, error) {
	syntax, err := sql.ParseExpr(text, o.Dialect)
	if err != nil {
		return nil, nil, err
	}
	e := exprEnv(text, input, o).in("this expression", allowWindows)
	value := e.item(syntax)
	return e.finishExpr(syntax, input, value)
}

// GroupExpr binds an expression with aggregates. The node that it returns has a row per group, with the groups'
// columns and those that the expression reads.
func GroupExpr(text string, input plan.Node, groups []*plan.Column, o ExprOptions) (plan.Node, plan.Expr, error) {
	syntax, err := sql.ParseExpr(text, o.Dialect)
	if err != nil {
		return nil, nil, err
	}
	e := exprEnv(text, input, o).in("this expression", allowAggregates|allowWindows)
	value := e.expr(syntax)
	if e.err != nil {
		return nil, nil, e.err
	}
	rows, grouped := e.aggregate(input, plan.Exprs(groups))
	grouped.advice = "put it inside an aggregate such as COUNT, SUM or MAX"
	grouped.rewriteLate()
	return e.finishExpr(syntax, rows, grouped.rewrite(syntax, value))
}

func exprEnv(text string, input plan.Node, o ExprOptions) env {
	fields := fieldsOf(input, &source{object: o.Object})
	return env{binder: newBinder(text, o.Options), fields: fields, dotted: true, block: &block{implicit: o.Window}}
}

func (e env) finishExpr(syntax sql.Expr, rows plan.Node, value plan.Expr) (plan.Node, plan.Expr, error) {
	rows = e.supply(e.addLate(rows), value)
	if e.checkPlanSize(syntax, rows); e.err != nil {
		return nil, nil, e.err
	}
	return rows, value, nil
}

// StreamFormula binds a stream's formula. source gives the value of sourceField['name'], and field that of
// formulaField['name'].
func StreamFormula(text string, source, field func(name string) (plan.Expr, error)) (plan.Expr, error) {
	syntax, err := sql.ParseExpr(text, plan.StreamFormula)
	if err != nil {
		return nil, err
	}
	b := newBinder(text, Options{Dialect: plan.StreamFormula})
	b.sourceField, b.formulaField = source, field
	value := env{binder: b, block: &block{}}.in("a stream's formula", allowNeither).expr(syntax)
	if b.err != nil {
		return nil, b.err
	}
	return value, nil
}

// formulaEquality is never null, as in Data 360. A file's empty cell is null here, so that equals empty text too.
func (b *binder) formulaEquality(op *sql.Operator, args []plan.Expr) plan.Expr {
	equal := b.apply(op, "same", args...)
	for i, arg := range args {
		if literal, ok := arg.(*plan.Literal); ok && literal.Value == "" {
			equal = b.apply(op, "isempty", args[1-i])
		}
	}
	if op.Name == "<>" {
		return plan.Not(equal)
	}
	return equal
}

func (b *binder) streamField(syntax *sql.StreamField) plan.Expr {
	find := b.sourceField
	if syntax.Formula {
		find = b.formulaField
	}
	if find == nil {
		return b.fail(syntax, "the field %q cannot be read here", syntax.Name)
	}
	value, err := find(syntax.Name)
	return b.check(syntax, value, err)
}
