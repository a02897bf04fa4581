package bind

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
)

// groupBy binds the grouping values. A name means a column before it means an alias.
func (e env) groupBy(s *sql.Select) []plan.Expr {
	e = e.in("GROUP BY", allowNeither)
	var groups []plan.Expr
	add := func(value plan.Expr) {
		if e.err == nil && indexOfAlike(groups, value) < 0 {
			groups = append(groups, value)
			e.checkLimit(s, len(groups), MaxColumns, "grouping columns")
		}
	}
	for _, out := range e.block.outputs {
		if s.GroupByAll && out.needs == allowNeither && len(plan.ColumnsOf(out.value)) > 0 {
			add(out.value)
		}
	}
	for _, syntax := range s.GroupBy {
		if asTimeWindow(syntax) != nil {
			add(e.block.timeWindow.start)
		} else if out := e.ordinal(syntax); out != nil {
			add(e.useOutput(syntax, out))
		} else {
			for _, value := range e.row(syntax) {
				add(value)
			}
		}
	}
	return groups
}

// grouping rewrites expressions over a block's rows into ones over its groups.
type grouping struct {
	env
	values  []plan.Expr
	columns []*plan.Column // one per value
	lost    columnSet      // of the rows
	done    columnSet      // the subqueries rewritten so far
	advice  string
}

func (e env) aggregate(rows plan.Node, groups []plan.Expr) (plan.Node, *grouping) {
	g := &grouping{env: e, values: groups, lost: e.columnsOutside(groups), done: columnSet{}}
	g.advice = "add it to GROUP BY, or put it inside an aggregate such as MAX"
	for _, measure := range e.block.measures {
		rows = e.supply(rows, measure.Args...)
	}
	rows, g.columns = asColumns(e.supply(rows, groups...), groups...)
	e.groupings = append(e.groupings, g.columns)
	if len(groups) == 0 && len(e.block.measures) == 0 {
		return oneRow(), g
	}
	return &plan.Aggregate{Input: rows, Groups: distinctColumns(g.columns), Measures: e.block.measures}, g
}

// columnsOutside holds the fields' columns that are not themselves among the values.
func (e env) columnsOutside(values []plan.Expr) columnSet {
	set := columnSet{}
	for _, f := range e.fields {
		set[f.column] = !slices.Contains(values, plan.Expr(f.column))
	}
	return set
}

func (g *grouping) rewrite(at sql.Node, value plan.Expr) plan.Expr {
	// A constant stays one even if it is also a group, because some functions take only constants.
	if _, constant := value.(*plan.Literal); constant || value == nil || g.err != nil {
		return value
	}
	if i := indexOfAlike(g.values, value); i >= 0 {
		return g.columns[i]
	}
	if column, ok := value.(*plan.Column); ok {
		read := []*plan.Column{column}
		if sub := g.subqueries[column]; sub != nil && !g.done[column] {
			g.done[column] = true
			sub.operands, sub.test = g.rewriteAll(at, sub.operands), g.rewrite(at, sub.test)
			read = readsOf(sub.rows)
		}
		if lost := g.lost.among(read); len(lost) > 0 {
			return g.fail(at, "%q has many values in a group; %s", lost[0].Name, g.advice)
		}
	}
	return withParts(value, g.rewriteAll(at, partsOf(value)))
}

func (g *grouping) rewriteAll(at sql.Node, values []plan.Expr) []plan.Expr {
	return mapSlice(values, func(value plan.Expr) plan.Expr { return g.rewrite(at, value) })
}

func (g *grouping) rewriteKeys(keys []sortKey) {
	for i, key := range keys {
		keys[i].value = g.rewrite(key.at, key.value)
	}
}

// rewriteLate rewrites what the block computes after grouping.
func (g *grouping) rewriteLate() {
	for _, w := range g.block.windows {
		w.function.Args, w.partition = g.rewriteAll(w.at, w.function.Args), g.rewriteAll(w.at, w.partition)
		g.rewriteKeys(w.order)
	}
	for _, list := range g.block.explodes {
		list.List = g.rewrite(list.at, list.List)
	}
	for _, out := range g.block.outputs {
		out.value = g.rewrite(out.at, out.value)
	}
}
