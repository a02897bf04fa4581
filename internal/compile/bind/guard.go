package bind

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// A subquery is a join, which is computed before the expression that uses it. So one that may fail is computed only
// for the rows that ask for it: those that pass the conditions before it, and take its branch of a CASE.

// mayFail is plan.MayFail that also looks into subqueries.
func (b *binder) mayFail(e plan.Expr) bool {
	return plan.MayFail(e) || slices.ContainsFunc(plan.ColumnsOf(e), func(column *plan.Column) bool {
		sub := b.subqueries[column]
		return sub != nil && (b.mayFail(sub.test) || slices.ContainsFunc(plan.Nodes(sub.rows), failsIn))
	})
}

func failsIn(n plan.Node) bool { return slices.ContainsFunc(plan.ExprsOf(n), plan.MayFail) }

// demandsOneRow reports whether a node is the aggregate that refuses a scalar subquery's second row.
func demandsOneRow(n plan.Node) bool {
	totals, ok := n.(*plan.Aggregate)
	return ok && len(totals.Measures) == 1 && totals.Measures[0].Func == "only"
}

// mayFindTwoRows reports whether a subquery is or has a scalar one that may give a second row.
func (b *binder) mayFindTwoRows(sub *subquery) bool {
	if sub.at.Kind == sql.Scalar {
		if totals, _ := asTotals(sub.rows); totals == nil {
			return true
		}
	}
	return slices.ContainsFunc(plan.Nodes(sub.rows), demandsOneRow) ||
		slices.ContainsFunc(b.subqueriesOf(sub.operands...), func(column *plan.Column) bool { return b.mayFindTwoRows(b.subqueries[column]) })
}

// guardOf holds for the rows in which the expressions read a subquery's column. It is nil if all do. It cannot read
// the pending columns, so conditions on those guard nothing.
func guardOf(column *plan.Column, exprs []plan.Expr, pending columnSet) plan.Expr {
	r := reach{column, pending}
	if guard := r.anyOf(exprs); guard != always {
		return guard
	}
	return nil
}

// reach finds the condition under which a column is read: nil for never, or else always or a test.
type reach struct {
	column  *plan.Column
	pending columnSet
}

var always plan.Expr = plan.Bool(true)

func either(a, b plan.Expr) plan.Expr {
	if a == always || b == always {
		return always
	}
	return plan.Or(a, b)
}

func (r reach) anyOf(exprs []plan.Expr) (guard plan.Expr) {
	for _, e := range exprs {
		guard = either(guard, r.of(e))
	}
	return guard
}

// decidedBy gives, for each call that stops at the first argument which decides it, the test for that.
var decidedBy = map[string]func(plan.Expr) plan.Expr{
	"coalesce": plan.NotNull, "and": plan.Not, "or": func(e plan.Expr) plan.Expr { return e },
}

func (r reach) of(e plan.Expr) (guard plan.Expr) {
	switch e := e.(type) {
	case *plan.Column:
		if e == r.column {
			return always
		}
	case *plan.Case:
		guard = r.of(e.Else)
		for _, when := range slices.Backward(e.Whens) {
			guard = either(r.of(when.Condition), r.choose(when.Condition, r.of(when.Result), guard))
		}
		return guard
	case *plan.Call:
		if decided := decidedBy[e.Func]; decided != nil {
			for _, arg := range slices.Backward(e.Args) {
				guard = either(r.of(arg), r.choose(decided(arg), nil, guard))
			}
			return guard
		}
	}
	return r.anyOf(partsOf(e))
}

func (r reach) choose(condition, then, otherwise plan.Expr) plan.Expr {
	if then == otherwise || r.pending.isReadBy(condition) {
		return either(then, otherwise)
	}
	orNever := func(guard plan.Expr) plan.Expr {
		if guard == nil {
			return plan.Bool(false)
		}
		return guard
	}
	choice := &plan.Case{Whens: []plan.When{{Condition: condition, Result: orNever(then)}}, Else: orNever(otherwise), T: schema.Boolean}
	if rest, ok := otherwise.(*plan.Case); ok {
		choice.Whens, choice.Else = append(choice.Whens, rest.Whens...), rest.Else
	}
	return choice
}

// guarded is the subquery with its operands null outside the guard, since they become a join's keys.
func (sub *subquery) guarded() *subquery {
	if sub.guard == nil || sub.test == nil {
		return sub
	}
	own := setOf(sub.rows.Columns())
	var within func(plan.Expr) plan.Expr
	within = func(e plan.Expr) plan.Expr {
		switch {
		case own.isReadBy(e):
			return withParts(e, mapSlice(partsOf(e), within))
		case len(plan.ColumnsOf(e)) == 0:
			return e
		}
		return plan.If(sub.guard, e, plan.Null(e.Type()))
	}
	return &subquery{at: sub.at, rows: sub.rows, operands: mapSlice(sub.operands, within), test: within(sub.test), guard: sub.guard}
}

// maxAskingSteps bounds the plans that askers repeats in full, since each such use can double a plan's steps.
const maxAskingSteps = MaxSteps / 20

// askers yields the given columns of the rows for which the guard, if any, holds. For a very large plan it may yield more rows.
func (b *binder) askers(rows plan.Node, reads []*plan.Column, guard plan.Expr) plan.Node {
	needed := slices.Concat(reads, setOf(rows.Columns()).among(plan.ColumnsOf(guard)))
	if b.sizes.ofNode(rows) <= maxAskingSteps {
		return plan.Where(simpler(rows, b.unsupplied[rows], needed), guard)
	}
	origin := simpler(rows, b.origins[rows], reads)
	if !plan.Covers(origin.Columns(), needed) {
		return origin
	}
	return plan.Where(origin, guard)
}

// simpler is the earlier form of some rows, if there is one and it has the columns.
func simpler(rows, earlier plan.Node, columns []*plan.Column) plan.Node {
	if earlier != nil && plan.Covers(earlier.Columns(), columns) {
		return earlier
	}
	return rows
}
