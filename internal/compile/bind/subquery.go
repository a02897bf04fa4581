package bind

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// subquery is a query inside an expression. A column stands for its value until supply joins it to the rows.
type subquery struct {
	at   *sql.Subquery
	rows plan.Node // may read the columns of enclosing queries

	// For ANY: the values on the left, and their comparison with one of the rows.
	operands []plan.Expr
	test     plan.Expr

	// guard, if set, holds for the only rows in which the value that was last supplied is right.
	guard plan.Expr
}

func (e env) subquery(syntax *sql.Subquery) plan.Expr {
	if e.Dialect == plan.StreamFormula {
		return e.fail(syntax, "a stream's formula sees one row, and cannot hold a query; use a transform")
	}
	sub := &subquery{at: syntax, rows: e.inner().query(syntax.Query)}
	columns := sub.rows.Columns()
	value := plan.NewColumn("found", schema.Boolean)
	switch syntax.Kind {
	case sql.Scalar:
		if len(columns) != 1 {
			return e.fail(syntax, "a subquery used as a value must select one column, and this one selects %d", len(columns))
		}
		value = plan.NewColumn(columns[0].Name, columns[0].T)
	case sql.Exists:
		if project, ok := sub.rows.(*plan.Project); ok {
			sub.rows = project.Input
		}
	case sql.Any:
		sub.operands = e.row(syntax.Operand)
		sub.test = e.compareRows(syntax, syntax.Operator, sub.operands, plan.Exprs(columns))
	}
	e.subqueries[value] = sub
	e.checkLimit(syntax, len(e.subqueries), MaxSubqueries, "subqueries")
	return value
}

// readsThrough lists the columns that a subquery and its operands read.
func (b *binder) readsThrough(value *plan.Column) []*plan.Column {
	sub := b.subqueries[value]
	if sub == nil {
		return []*plan.Column{value}
	}
	return distinctColumns(readsOf(sub.rows), slices.Concat(mapSlice(plan.ColumnsOf(sub.operands...), b.readsThrough)...))
}

func (b *binder) subqueriesOf(exprs ...plan.Expr) []*plan.Column {
	return slices.DeleteFunc(plan.ColumnsOf(exprs...), func(column *plan.Column) bool { return b.subqueries[column] == nil })
}

func (b *binder) splitSubqueries(condition plan.Expr) (plain plan.Expr, withSubqueries []plan.Expr) {
	var without []plan.Expr
	for _, part := range plan.Conjuncts(condition) {
		if len(b.subqueriesOf(part)) > 0 {
			withSubqueries = append(withSubqueries, part)
		} else {
			without = append(without, part)
		}
	}
	return plan.And(without...), withSubqueries
}

// inTestOrder gives the parts of a condition that are tested at once, and then the others: those that may fail go last.
func (b *binder) inTestOrder(rows plan.Node, condition plan.Expr) (first plan.Expr, later []plan.Expr) {
	if len(b.subqueriesOf(condition)) == 0 {
		return condition, nil
	}
	var plain, risky []plan.Expr
	for _, part := range plan.Conjuncts(condition) {
		isPlain := len(b.subqueriesOf(part)) == 0
		switch {
		case isPlain && (!plan.MayFail(part) || plan.Links(rows, part) || !plan.Covers(rows.Columns(), plan.ColumnsOf(part))):
			plain = append(plain, part)
		case b.mayFail(part):
			risky = append(risky, part)
		default:
			later = append(later, part)
		}
	}
	return plan.And(plain...), append(later, risky...)
}

// filter keeps the rows for which a condition holds. A part that is [NOT] EXISTS or [NOT] IN becomes a semi or anti join.
func (b *binder) filter(rows plan.Node, condition plan.Expr) plan.Node {
	first, later := b.inTestOrder(rows, condition)
	rows = plan.Where(rows, first)
	for _, part := range later {
		if b.err != nil {
			break
		}
		value, negated := withoutNots(part)
		sub := b.subqueries[value]
		if sub == nil || sub.at.Kind == sql.Scalar || slices.Contains(rows.Columns(), value) {
			rows = b.supply(rows, part)
			rows = b.derive(sql.Pos(0), rows, plan.Where(rows, part))
			continue
		}
		sub.guard = nil
		rows = b.supply(rows, sub.operands...)
		rows = b.derive(sub.at, rows, b.newSearch(rows, sub).filter(rows, negated))
	}
	return rows
}

// withoutNots is nil unless the condition is a column under any number of NOTs.
func withoutNots(condition plan.Expr) (column *plan.Column, negated bool) {
	if call, ok := condition.(*plan.Call); ok && call.Func == "not" {
		column, negated = withoutNots(call.Args[0])
		return column, !negated
	}
	column, _ = condition.(*plan.Column)
	return column, false
}

// supply adds to the rows the value of each subquery that the expressions use.
func (b *binder) supply(rows plan.Node, exprs ...plan.Expr) plan.Node {
	columns := b.subqueriesOf(exprs...)
	pending := setOf(columns)
	for _, column := range columns {
		if b.err != nil {
			break
		}
		rows = b.supplyWhere(rows, column, b.guardIfRisky(column, exprs, pending))
		delete(pending, column)
	}
	return rows
}

// supplyToSide adds to one side of a join a subquery of its conditions. Only what that side has can guard it.
func (b *binder) supplyToSide(side plan.Node, column *plan.Column, conditions []plan.Expr) plan.Node {
	if b.err != nil {
		return side
	}
	lacking := setOf(slices.DeleteFunc(plan.ColumnsOf(conditions...), setOf(side.Columns()).has))
	return b.supplyWhere(side, column, b.guardIfRisky(column, conditions, lacking))
}

func (b *binder) guardIfRisky(column *plan.Column, exprs []plan.Expr, pending columnSet) plan.Expr {
	if b.mayFail(column) || b.mayFindTwoRows(b.subqueries[column]) {
		return guardOf(column, exprs, pending)
	}
	return nil
}

// supplyWhere adds one subquery's value, which need only be right where the guard, if any, holds.
func (b *binder) supplyWhere(rows plan.Node, column *plan.Column, guard plan.Expr) plan.Node {
	sub := b.subqueries[column]
	if have := rows.Columns(); slices.Contains(have, column) { // through an alias
		if sub.guard == nil || guard != nil && alike(guard, sub.guard) {
			return rows
		}
		rows = plan.Select(rows, slices.DeleteFunc(slices.Clone(have), func(c *plan.Column) bool { return c == column })...)
		if guard != nil && plan.Covers(rows.Columns(), plan.ColumnsOf(sub.guard)) {
			guard = plan.Or(sub.guard, guard)
		} else {
			guard = nil
		}
	}
	sub.guard = guard
	sub = sub.guarded()
	rows = b.supply(rows, sub.operands...)
	var joined plan.Node
	var value plan.Expr
	if sub.at.Kind == sql.Scalar {
		joined, value = b.scalar(rows, sub)
	} else {
		joined, value = b.newSearch(rows, sub).mark(rows)
	}
	kept := rows.Columns()
	supplied := &plan.Project{Input: joined, Cols: append(slices.Clone(kept), column), Exprs: append(plan.Exprs(kept), value)}
	b.unsupplied[supplied] = simpler(rows, b.unsupplied[rows], nil)
	return b.derive(sub.at, rows, supplied)
}

// derive notes that a node has only rows of another. Later subqueries take their outer values from that simpler
// node; otherwise each would double the plan.
func (b *binder) derive(at sql.Node, from, node plan.Node) plan.Node {
	if origin := b.origins[from]; origin != nil {
		from = origin
	}
	b.origins[node] = from
	b.checkPlanSize(at, node)
	return node
}

// scalar joins a subquery's one value to the rows.
func (b *binder) scalar(rows plan.Node, sub *subquery) (plan.Node, plan.Expr) {
	query := sub.rows
	totals, value := asTotals(query)
	if totals == nil {
		column := query.Columns()[0]
		only := plan.Measure{Col: plan.NewColumn(column.Name, column.T), Func: "only", Args: []plan.Expr{column}}
		totals, value = &plan.Aggregate{Input: query, Measures: []plan.Measure{only}}, only.Col
	}
	c := b.correlate(rows, totals, sub.guard)
	if len(c.reads) == 0 {
		if sub.guard != nil && demandsOneRow(totals) {
			totals.Input = &plan.Join{Kind: plan.Semi, Left: query, Right: plan.Distinct(c.askers)}
		}
		return &plan.Join{Kind: plan.Inner, Left: rows, Right: totals}, value
	}
	join := &plan.Join{Kind: plan.Left, Left: rows}
	join.Right, join.On = c.totalsPerOuterValue(totals)
	return join, plan.Substitute(value, totalsOfNothing(totals.Measures))
}

// asTotals recognises a query that computes its value from aggregates with no groups, perhaps under HAVING.
func asTotals(query plan.Node) (*plan.Aggregate, plan.Expr) {
	project, ok := query.(*plan.Project)
	if !ok {
		return nil, nil
	}
	input, value := project.Input, project.Exprs[0]
	if having, ok := input.(*plan.Filter); ok {
		input, value = having.Input, plan.If(having.Where, value, plan.Null(value.Type()))
	}
	if totals, ok := input.(*plan.Aggregate); ok && len(totals.Groups) == 0 {
		return totals, value
	}
	return nil, nil
}

var emptyList = &plan.Literal{Value: "[]", T: schema.List}

// totalsOfNothing gives each aggregate its value over no rows where an outer join found no group. For most that is null.
func totalsOfNothing(measures []plan.Measure) map[*plan.Column]plan.Expr {
	by := map[*plan.Column]plan.Expr{}
	for _, measure := range measures {
		switch measure.Func {
		case "count":
			by[measure.Col] = plan.Coalesce(measure.Col, plan.Int(0))
		case "list":
			by[measure.Col] = plan.Coalesce(measure.Col, emptyList)
		}
	}
	return by
}
