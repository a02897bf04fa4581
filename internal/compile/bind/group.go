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
	place := func(value plan.Expr) int {
		if e.err == nil && indexOfAlike(groups, value) < 0 {
			groups = append(groups, value)
			e.checkLimit(s, len(groups), MaxColumns, "grouping columns")
		}
		return indexOfAlike(groups, value)
	}
	sets := [][]int{nil}
	for _, out := range e.block.outputs {
		if s.GroupByAll && out.needs == allowNeither && len(plan.ColumnsOf(out.value)) > 0 {
			sets[0] = append(sets[0], place(out.value))
		}
	}
	for _, syntax := range s.GroupBy {
		ways := [][]sql.Expr{{syntax}}
		if several, ok := syntax.(*sql.GroupingSets); ok {
			ways = several.Sets
		}
		if e.checkLimit(syntax, len(sets)*len(ways), sql.MaxGroupingSets, "grouping sets"); e.err != nil {
			return nil
		}
		var product [][]int
		for _, way := range ways {
			places := mapSlice(slices.Concat(mapSlice(way, e.groupValues)...), place)
			for _, set := range sets {
				product = append(product, slices.Concat(set, places))
			}
		}
		sets = product
	}
	e.block.groupingSets = sets
	return groups
}

func (e env) groupValues(syntax sql.Expr) []plan.Expr {
	if asTimeWindow(syntax) != nil && e.block.timeWindow != nil {
		return []plan.Expr{e.block.timeWindow.start}
	}
	if out := e.ordinal(syntax); out != nil {
		return []plan.Expr{e.useOutput(syntax, out)}
	}
	return e.row(syntax)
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
	all := &plan.Aggregate{Input: rows, Groups: distinctColumns(g.columns), Measures: e.block.measures}
	switch {
	case len(e.block.groupingSets) > 1 || len(e.block.groupingCalls) > 0:
		return e.overSets(all, groups, g.columns), g
	case len(groups) == 0 && len(e.block.measures) == 0:
		return oneRow(), g
	}
	return all, g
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
