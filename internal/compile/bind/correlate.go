package bind

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
)

// correlation rewrites a subquery that reads the outer rows into one that does not, plus a join condition.
// It first tries to lift the conditions that read them, which keeps the user's equalities as join keys.
// Failing that, it runs the subquery for each distinct outer value (see domain.go).
//
// Columns of queries further out count as constants here. Their turn comes when the enclosing subquery is joined.
type correlation struct {
	facts     *plan.Facts
	query     plan.Node
	outerRows plan.Node      // may have more rows than askers, if the subquery cannot fail
	askers    plan.Node      // the outer rows that use the subquery's result
	reads     []*plan.Column // the outer columns that the subquery reads
	outer     columnSet      // the same
	depends   map[plan.Node]bool
	// mayFail rules out lifting, which would compute the subquery for values that no outer row has.
	mayFail bool
}

func (b *binder) correlate(rows, query plan.Node, guard plan.Expr) *correlation {
	reads := setOf(rows.Columns()).among(readsOf(query))
	c := &correlation{
		facts: b.facts, query: query, reads: reads, outer: setOf(reads), depends: map[plan.Node]bool{},
		outerRows: simpler(rows, b.origins[rows], reads), askers: b.askers(rows, reads, guard),
	}
	for _, n := range plan.Nodes(query) {
		c.depends[n] = c.isReadIn(n) || slices.ContainsFunc(plan.Inputs(n), func(input plan.Node) bool { return c.depends[input] })
		c.mayFail = c.mayFail || c.depends[n] && (failsIn(n) || n != query && demandsOneRow(n))
	}
	if c.mayFail {
		c.outerRows = c.askers
	}
	return c
}

func (c *correlation) isReadIn(n plan.Node) bool { return c.outer.isReadBy(plan.ExprsOf(n)...) }

// independent yields at least the subquery's columns, and the condition that picks an outer row's rows from them.
func (c *correlation) independent() (plan.Node, plan.Expr) {
	if rows, conditions, ok := c.lift(c.query); ok {
		return rows, plan.And(conditions...)
	}
	rows, values := c.perValue(c.query)
	return rows, c.sameValues(values)
}

// totalsPerOuterValue is independent for an aggregate with no groups, except that it yields no row where the
// aggregate has no input.
func (c *correlation) totalsPerOuterValue(totals *plan.Aggregate) (plan.Node, plan.Expr) {
	lifted, conditions, ok := c.lift(totals.Input)
	var groups []*plan.Column
	if ok && !c.isReadIn(totals) {
		lifted, groups, conditions, ok = c.asGroups(lifted, conditions, nil)
	}
	if !ok || c.isReadIn(totals) {
		input, values := c.perValue(totals.Input)
		return &plan.Aggregate{Input: input, Groups: values, Measures: c.substituted(totals, values).(*plan.Aggregate).Measures}, c.sameValues(values)
	}
	on := plan.And(conditions...)
	if only := totals.Measures[0]; only.Func == "only" {
		if c.facts.IsUnique(lifted, groups) {
			return &plan.Project{Input: lifted, Cols: append(slices.Clone(groups), only.Col), Exprs: append(plan.Exprs(groups), only.Args[0])}, on
		}
		// Two rows are an error only in a group that some outer row asks for.
		asked := plan.Rename(plan.Select(c.askers, c.reads...))
		lifted = &plan.Join{Kind: plan.Semi, Left: lifted, Right: asked, On: plan.Substitute(on, substitution(c.reads, asked.Columns()))}
	}
	return &plan.Aggregate{Input: lifted, Groups: groups, Measures: totals.Measures}, on
}

// lift gives rows and conditions such that filtering the one by the other yields n's rows, with more columns.
func (c *correlation) lift(n plan.Node) (plan.Node, []plan.Expr, bool) {
	if !c.depends[n] {
		return n, nil, true
	}
	if c.mayFail {
		return nil, nil, false
	}
	if join, ok := n.(*plan.Join); ok {
		return c.liftJoin(join)
	}
	_, isFilter := n.(*plan.Filter)
	if _, isUnion := n.(*plan.Union); isUnion || !isFilter && c.isReadIn(n) {
		return nil, nil, false
	}
	input, conditions, ok := c.lift(plan.Inputs(n)[0])
	if !ok {
		return nil, nil, false
	}
	var groups []*plan.Column
	switch n := n.(type) {
	case *plan.Filter:
		own, lifted := c.split(n.Where)
		return plan.Where(input, own), append(conditions, lifted...), true
	case *plan.Project:
		return liftProject(n, input, conditions)
	case *plan.Aggregate:
		input, groups, conditions, ok = c.asGroups(input, conditions, n.Groups)
		return &plan.Aggregate{Input: input, Groups: groups, Measures: n.Measures}, conditions, ok && len(n.Groups) > 0
	case *plan.Window:
		input, groups, conditions, ok = c.asGroups(input, conditions, n.Partition)
		return &plan.Window{Input: input, Partition: groups, Funcs: n.Funcs}, conditions, ok
	case *plan.Sort:
		input, groups, conditions, ok = c.asGroups(input, conditions, nil)
		return firstPerGroup(&plan.Sort{Input: input, Order: n.Order, Limit: n.Limit, Offset: n.Offset}, groups), conditions, ok
	}
	return plan.WithInputs(n, input), conditions, true
}

func (c *correlation) split(condition plan.Expr) (own plan.Expr, correlated []plan.Expr) {
	var others []plan.Expr
	for _, part := range plan.Conjuncts(condition) {
		if c.outer.isReadBy(part) {
			correlated = append(correlated, part)
		} else {
			others = append(others, part)
		}
	}
	return plan.And(others...), correlated
}

// liftProject carries along the columns that the conditions read. They get new identities, because the input may be
// a WITH query that is also on the other side of a join.
func liftProject(n *plan.Project, input plan.Node, conditions []plan.Expr) (plan.Node, []plan.Expr, bool) {
	project := &plan.Project{Input: input, Cols: slices.Clone(n.Cols), Exprs: slices.Clone(n.Exprs)}
	carried := map[*plan.Column]plan.Expr{}
	for _, column := range setOf(input.Columns()).among(plan.ColumnsOf(conditions...)) {
		i := slices.Index(project.Exprs, plan.Expr(column))
		if i < 0 {
			i = len(project.Cols)
			project.Cols, project.Exprs = append(project.Cols, plan.NewColumn(column.Name, column.T)), append(project.Exprs, column)
		}
		carried[column] = project.Cols[i]
	}
	return project, mapSlice(conditions, func(condition plan.Expr) plan.Expr { return plan.Substitute(condition, carried) }), true
}

func (c *correlation) liftJoin(n *plan.Join) (plan.Node, []plan.Expr, bool) {
	own, conditions := c.split(n.On)
	keepsLeft, keepsRight := n.Kind != plan.Right && n.Kind != plan.Full, n.Kind == plan.Inner || n.Kind == plan.Right
	if n.Nearest != nil || len(conditions) > 0 && n.Kind != plan.Inner || c.depends[n.Left] && !keepsLeft || c.depends[n.Right] && !keepsRight {
		return nil, nil, false
	}
	left, ofLeft, leftOK := c.lift(n.Left)
	right, ofRight, rightOK := c.lift(n.Right)
	join := &plan.Join{Kind: n.Kind, Left: left, Right: right, Keys: n.Keys, On: own, Mark: n.Mark}
	return join, slices.Concat(ofLeft, ofRight, conditions), leftOK && rightOK
}

// asGroups prepares conditions to be tested on whole groups. Each must read only the given groups, or equate a value
// of the rows with an outer one; that value becomes one more group.
func (c *correlation) asGroups(rows plan.Node, conditions []plan.Expr, given []*plan.Column) (plan.Node, []*plan.Column, []plan.Expr, bool) {
	own := setOf(rows.Columns())
	groups, conditions := slices.Clone(given), slices.Clone(conditions)
	for i, condition := range conditions {
		if plan.Covers(given, own.among(plan.ColumnsOf(condition))) {
			continue
		}
		call, ok := condition.(*plan.Call)
		if !ok || call.Func != "=" && call.Func != "same" {
			return nil, nil, nil, false
		}
		inner, outer := call.Args[0], call.Args[1]
		if own.isReadBy(outer) {
			inner, outer = outer, inner
		}
		if own.isReadBy(outer) || c.outer.isReadBy(inner) {
			return nil, nil, nil, false
		}
		var key []*plan.Column
		rows, key = asColumns(rows, inner)
		groups, conditions[i] = append(groups, key[0]), &plan.Call{Func: call.Func, Args: []plan.Expr{key[0], outer}, T: call.T}
	}
	return rows, distinctColumns(groups), conditions, true
}
