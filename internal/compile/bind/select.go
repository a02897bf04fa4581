package bind

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// block collects what one SELECT computes, while its clauses are bound and before any node is built.
type block struct {
	outputs  []*output
	measures []plan.Measure
	windows  []*windowCall
	explodes []*explode
	uses     [allowWindows + 1]int // of aggregates and of window functions so far

	// groupingSets lists, for each way to group, the places of its values among all that GROUP BY has.
	groupingSets  [][]int
	groupingCalls []groupingCall

	namedWindows []sql.NamedWindow
	timeWindow   *timeWindow
	implicit     *ImplicitWindow
}

type explode struct {
	at sql.Node
	*plan.Unnest
}

// selectBlock binds a SELECT with the ORDER BY and LIMIT around it. Its rows go through FROM, WHERE, GROUP BY, HAVING,
// window functions, explode, QUALIFY, DISTINCT, ORDER BY and LIMIT, in that order.
func (e env) selectBlock(s *sql.Select, around *sql.Query) plan.Node {
	e.block = &block{namedWindows: s.Windows}
	rows := oneRow()
	if s.From != nil {
		rows, e.fields = e.table(s.From)
	}
	e.findTimeWindow(s.GroupBy)
	e.in("SELECT", allowAggregates|allowWindows).selectList(s.Items)
	where := e.in("WHERE", allowNeither).condition(s.Where)
	groups := e.groupBy(s)
	grouped := len(groups) > 0 || len(e.block.measures) > 0 || s.Having != nil || len(e.block.groupingCalls) > 0
	if grouped {
		e.ungrouped = e.columnsOutside(plan.Exprs(plan.ColumnsOf(groups...)))
	}
	having := e.in("HAVING", allowAggregates).condition(s.Having)
	qualify := e.in("QUALIFY", allowAggregates|allowWindows).condition(s.Qualify)
	order := e.orderBy("ORDER BY", around.OrderBy)
	distinctOn := e.orderBy("DISTINCT ON", mapSlice(s.DistinctOn, func(on sql.Expr) sql.OrderItem { return sql.OrderItem{Expr: on} }))
	if e.err != nil {
		return standInRows()
	}

	rows = e.filter(rows, where)
	if grouped || len(e.block.measures)+len(e.block.groupingCalls) > 0 {
		var g *grouping
		rows, g = e.aggregate(rows, groups)
		g.rewriteLate()
		g.rewriteKeys(order)
		g.rewriteKeys(distinctOn)
		rows, qualify = e.filter(rows, g.rewrite(s.Having, having)), g.rewrite(s.Qualify, qualify)
	}
	rows = e.filter(e.addLate(rows), qualify)
	if len(distinctOn) > 0 {
		rows = e.firstOfEach(rows, distinctOn, order)
	}
	return e.present(rows, s.Distinct, order, around)
}

func (e env) findTimeWindow(groups []sql.Expr) {
	for _, syntax := range groups {
		if call := asTimeWindow(syntax); call != nil && e.block.timeWindow != nil {
			e.fail(call, "GROUP BY takes one WINDOW; remove this one")
		} else if call != nil {
			e.block.timeWindow = e.in("GROUP BY", allowNeither).timeWindow(call)
		}
	}
}

// addLate adds the block's window functions, then explodes its lists.
func (e env) addLate(rows plan.Node) plan.Node {
	rows = e.addWindows(rows, e.block.windows)
	for _, list := range e.block.explodes {
		list.Input = e.supply(rows, list.List)
		rows = list.Unnest
	}
	return rows
}

func (e env) firstOfEach(rows plan.Node, on, order []sortKey) plan.Node {
	rows, groups := e.sortColumns(rows, on)
	rows, keys := e.sortColumns(rows, order)
	partition := mapSlice(groups, func(key plan.SortKey) *plan.Column { return key.Col })
	return firstPerGroup(&plan.Sort{Input: rows, Order: keys, Limit: 1}, distinctColumns(partition))
}

// orderBy binds sort keys. A name on its own means an alias before it means a column.
func (e env) orderBy(clause string, items []sql.OrderItem) []sortKey {
	e = e.in(clause, allowAggregates|allowWindows)
	var keys []sortKey
	add := func(item sql.OrderItem, value plan.Expr) {
		keys = append(keys, sortKey{item.Expr, value, item.Descending, item.NullsFirst})
		e.checkLimit(item.Expr, len(keys), MaxColumns, "sort keys")
	}
	for _, item := range items {
		if e.err != nil {
			break
		}
		out := e.ordinal(item.Expr)
		name, isName := item.Expr.(*sql.Name)
		if isName {
			out = e.alias(name)
		}
		switch {
		case out != nil:
			add(item, out.value)
		case isName && !name.Quoted && strings.EqualFold(strings.Join(name.Parts, "."), "all") && e.column(name) == nil:
			for _, out := range e.block.outputs {
				add(item, out.value)
			}
		default:
			add(item, e.expr(item.Expr))
		}
	}
	return keys
}

// present computes the outputs, and applies DISTINCT, ORDER BY and LIMIT.
func (e env) present(rows plan.Node, distinct bool, order []sortKey, around *sql.Query) plan.Node {
	limit, offset := e.rowCount("LIMIT", around.Limit, plan.NoLimit), e.rowCount("OFFSET", around.Offset, 0)
	shown := len(e.block.outputs)
	values := mapSlice(e.block.outputs, func(out *output) plan.Expr { return out.value })
	positions := make([]int, len(order))
	for i, key := range order {
		if positions[i] = indexOfAlike(values, key.value); positions[i] >= 0 {
			continue
		}
		if distinct {
			e.fail(key.at, "with DISTINCT, ORDER BY can only use selected columns; select this one too")
		}
		positions[i], values = len(values), append(values, key.value)
		e.block.outputs = append(e.block.outputs, &output{name: "order", value: key.value})
	}
	if e.err != nil {
		return standInRows()
	}
	rows = e.project(rows)
	columns := rows.Columns()
	if distinct {
		rows = plan.Distinct(rows, columns...)
	}
	if limit == plan.NoLimit && offset == 0 && (len(order) == 0 || e.unordered) {
		return plan.Select(rows, columns[:shown:shown]...)
	}
	sorted := &plan.Sort{Input: rows, Limit: limit, Offset: offset}
	for i, key := range order {
		column := columns[positions[i]]
		if !slices.ContainsFunc(sorted.Order, func(earlier plan.SortKey) bool { return earlier.Col == column }) {
			sorted.Order = append(sorted.Order, plan.SortKey{Col: column, Descending: key.descending, NullsFirst: key.nullsFirst})
		}
	}
	return plan.Select(sorted, columns[:shown:shown]...)
}

func (e env) rowCount(clause string, syntax sql.Expr, otherwise int64) int64 {
	if syntax == nil {
		return otherwise
	}
	count, ok := wholeNumber(syntax)
	if !ok && e.Client != nil { // a parameter, a cast of one, or null for none
		if constant, isConstant := e.cast(syntax, e.expr(syntax), schema.Integer, false).(*plan.Literal); isConstant {
			if count, ok = constant.Value.(int64); !ok {
				return otherwise
			}
		}
	}
	if !ok || count < 0 {
		e.fail(syntax, "%s takes a whole number, 0 or more", clause)
	}
	return count
}
