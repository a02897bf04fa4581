package bind

import (
	"cmp"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// expr binds an expression. Aggregates, window functions and subqueries become columns that the block adds later.
func (e env) expr(syntax sql.Expr) plan.Expr {
	before := e.sizes.parts
	if e.err == nil {
		value := e.anyExpr(syntax)
		e.sizes.parts = max(e.sizes.parts, before+e.sizes.ofExpr(value))
		if e.checkLimit(syntax, e.sizes.parts, MaxParts, "parts when written out"); e.err == nil {
			return value
		}
	}
	return plan.Null(schema.Null)
}

func (e env) anyExpr(syntax sql.Expr) plan.Expr {
	switch syntax := syntax.(type) {
	case *sql.Name:
		return e.name(syntax)
	case *sql.Literal:
		return e.literal(syntax)
	case *sql.Operator:
		return e.operator(syntax)
	case *sql.Call:
		return e.asInPostgres(syntax, e.call(syntax))
	case *sql.Case:
		return e.caseExpr(syntax)
	case *sql.Cast:
		value := e.cast(syntax, e.expr(syntax.Arg), syntax.Type, syntax.Try)
		if syntax.Length > 0 && e.Client != nil {
			return e.apply(syntax, "left", value, plan.Int(int64(syntax.Length)))
		}
		return value
	case *sql.Parameter:
		return e.parameter(syntax)
	case *sql.Quantified:
		return e.quantified(syntax)
	case *sql.Subquery:
		return e.subquery(syntax)
	case *sql.StreamField:
		return e.streamField(syntax)
	case *sql.Interval:
		return e.fail(syntax, "an interval is not a value; add it to a date or a datetime, or subtract it from one")
	}
	return e.fail(syntax, "a list of values in brackets can only be compared with another by =, <> or IN")
}

// condition is nil for a clause that was not written.
func (e env) condition(syntax sql.Expr) plan.Expr {
	if syntax == nil {
		return nil
	}
	value, err := plan.Condition(e.Dialect, e.infer(syntax, e.expr(syntax), schema.Boolean))
	return e.check(syntax, value, err)
}

func (e env) operator(op *sql.Operator) plan.Expr {
	e.dividing = e.dividing || op.Name == "/" && e.Dialect == plan.Data360
	switch op.Name {
	case "and":
		return plan.And(mapSlice(op.Args, e.condition)...)
	case "or":
		return plan.Or(mapSlice(op.Args, e.condition)...)
	case "not":
		return plan.Not(e.condition(op.Args[0]))
	case "is_true":
		return plan.IsTrue(e.condition(op.Args[0]))
	case "is_false":
		return plan.IsTrue(plan.Not(e.condition(op.Args[0])))
	case "between":
		value := e.expr(op.Args[0])
		return plan.And(e.apply(op, ">=", value, e.expr(op.Args[1])), e.apply(op, "<=", value, e.expr(op.Args[2])))
	case "subscript":
		list, position := e.expr(op.Args[0]), e.expr(op.Args[1])
		if e.Dialect == plan.BatchFormula { // counts from 0, and never from the end
			next := e.apply(op, "+", position, plan.Int(1))
			position = plan.If(e.apply(op, ">", next, plan.Int(0)), next, plan.Null(next.Type()))
		}
		return e.apply(op, "element_at", list, position)
	case "+", "-":
		if span := e.asInterval(op.Args[1]); span != nil {
			return e.shift(op, e.expr(op.Args[0]), span, op.Name == "-")
		}
		if span := e.asInterval(op.Args[0]); span != nil && op.Name == "+" {
			return e.shift(op, e.expr(op.Args[1]), span, false)
		}
	case "=", "<>", "<", "<=", ">", ">=", "same", "in":
		return e.comparison(op)
	}
	return e.apply(op, op.Name, mapSlice(op.Args, e.expr)...)
}

func (e env) comparison(op *sql.Operator) plan.Expr {
	if _, ok := op.Args[0].(*sql.Tuple); ok {
		return e.compareTuples(op)
	}
	if elapsed, span := e.asDifference(op.Args[0]), e.asInterval(op.Args[1]); elapsed != nil && span != nil && op.Name != "in" {
		return e.compareElapsed(op, elapsed, span)
	}
	args := mapSlice(op.Args, e.expr)
	if e.Dialect == plan.StreamFormula && (op.Name == "=" || op.Name == "<>") {
		return e.formulaEquality(op, args)
	}
	return e.apply(op, op.Name, args...)
}

// row binds a tuple's items, or a lone value.
func (e env) row(syntax sql.Expr) []plan.Expr {
	if tuple, ok := syntax.(*sql.Tuple); ok {
		return mapSlice(tuple.Items, e.expr)
	}
	return []plan.Expr{e.expr(syntax)}
}

func (e env) compareTuples(op *sql.Operator) plan.Expr {
	comparison := op.Name
	if comparison == "in" {
		comparison = "="
	}
	left := e.row(op.Args[0])
	return plan.Or(mapSlice(op.Args[1:], func(right sql.Expr) plan.Expr {
		return e.compareRows(right, comparison, left, e.row(right))
	})...)
}

func (b *binder) compareRows(at sql.Node, operator string, left, right []plan.Expr) plan.Expr {
	if len(left) != len(right) {
		return b.fail(at, "this compares %d with %d columns; give both sides the same number", len(left), len(right))
	}
	if len(left) > 1 && !slices.Contains([]string{"=", "<>", "same"}, operator) {
		return b.fail(at, "several columns can only be compared by =, <> or IN; compare them one by one")
	}
	pairs := make([]plan.Expr, len(left))
	for i := range pairs {
		pairs[i] = b.apply(at, operator, left[i], right[i])
	}
	if operator == "<>" {
		return plan.Or(pairs...)
	}
	return plan.And(pairs...)
}

func (e env) caseExpr(syntax *sql.Case) plan.Expr {
	condition := e.condition
	if syntax.Operand != nil {
		operand := e.expr(syntax.Operand)
		condition = func(candidate sql.Expr) plan.Expr { return e.apply(candidate, "=", operand, e.expr(candidate)) }
	}
	whens := mapSlice(syntax.Whens, func(when sql.When) plan.When {
		return plan.When{Condition: condition(when.Condition), Result: e.expr(when.Result)}
	})
	var otherwise plan.Expr
	if syntax.Else != nil {
		otherwise = e.expr(syntax.Else)
	}
	if len(e.untyped) > 0 {
		results := append(mapSlice(whens, func(when plan.When) plan.Expr { return when.Result }), cmp.Or[plan.Expr](otherwise, plan.Null(schema.Null)))
		results = e.inferArguments(syntax, "coalesce", results)
		for i := range whens {
			whens[i].Result = results[i]
		}
		otherwise = results[len(whens)]
	}
	value, err := plan.NewCase(e.Dialect, whens, otherwise)
	return e.check(syntax, value, err)
}
