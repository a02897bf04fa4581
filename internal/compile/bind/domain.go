package bind

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
)

// perValue yields n's rows once for each distinct combination of the outer columns that it reads, with that
// combination in the columns returned. It works for any plan: the distinct values are joined in at the leaves,
// and every operator above works per combination.
func (c *correlation) perValue(n plan.Node) (plan.Node, []*plan.Column) {
	if !c.depends[n] {
		values := c.distinctValues()
		return &plan.Join{Kind: plan.Inner, Left: values, Right: n}, values.Columns()
	}
	switch n := n.(type) {
	case *plan.Join:
		return c.joinPerValue(n)
	case *plan.Union:
		values := plan.Fresh(c.reads)
		return &plan.Union{Cols: slices.Concat(n.Cols, values), Inputs: mapSlice(n.Inputs, func(original plan.Node) plan.Node {
			input, own := c.perValue(original)
			return plan.Select(input, slices.Concat(original.Columns(), own)...)
		})}, values
	}
	input, values := c.perValue(plan.Inputs(n)[0])
	switch n := c.substituted(plan.WithInputs(n, input), values).(type) {
	case *plan.Project:
		return &plan.Project{Input: input, Cols: slices.Concat(n.Cols, values), Exprs: slices.Concat(n.Exprs, plan.Exprs(values))}, values
	case *plan.Aggregate:
		if len(n.Groups) == 0 {
			return c.totalsForEveryValue(n, values)
		}
		return &plan.Aggregate{Input: input, Groups: slices.Concat(n.Groups, values), Measures: n.Measures}, values
	case *plan.Window:
		return &plan.Window{Input: input, Partition: slices.Concat(n.Partition, values), Funcs: n.Funcs}, values
	case *plan.Sort:
		return firstPerGroup(n, values), values
	default:
		return n, values
	}
}

func (c *correlation) distinctValues() plan.Node {
	return plan.Rename(plan.Distinct(c.outerRows, c.reads...))
}

func (c *correlation) substituted(n plan.Node, values []*plan.Column) plan.Node {
	by := substitution(c.reads, values)
	return plan.WithExprs(n, func(e plan.Expr) plan.Expr { return plan.Substitute(e, by) })
}

func (c *correlation) sameValues(values []*plan.Column) plan.Expr {
	var conditions []plan.Expr
	for i, value := range values {
		conditions = append(conditions, plan.Same(c.reads[i], value))
	}
	return plan.And(conditions...)
}

// totalsForEveryValue keeps the promise that an aggregate with no groups yields a row even when it reads none.
func (c *correlation) totalsForEveryValue(totals *plan.Aggregate, values []*plan.Column) (plan.Node, []*plan.Column) {
	grouped := &plan.Aggregate{Input: totals.Input, Groups: values, Measures: slices.Clone(totals.Measures)}
	results := totals.Columns()
	found := plan.Fresh(results)
	for i := range grouped.Measures {
		grouped.Measures[i].Col = found[i]
	}
	every := c.distinctValues()
	project := &plan.Project{Input: plan.JoinOn(plan.Left, every, grouped, every.Columns(), values), Cols: slices.Concat(results, every.Columns())}
	defaults := totalsOfNothing(grouped.Measures)
	for _, column := range slices.Concat(found, every.Columns()) {
		project.Exprs = append(project.Exprs, plan.Substitute(column, defaults))
	}
	return project, every.Columns()
}

func (c *correlation) joinPerValue(n *plan.Join) (plan.Node, []*plan.Column) {
	join := *n
	var values []*plan.Column
	switch {
	case !c.depends[n.Right] && n.Kind != plan.Right && n.Kind != plan.Full:
		join.Left, values = c.perValue(n.Left)
		return c.substituted(&join, values), values
	case !c.depends[n.Left] && (n.Kind == plan.Inner || n.Kind == plan.Right):
		join.Right, values = c.perValue(n.Right)
		return c.substituted(&join, values), values
	}
	var ofRight []*plan.Column
	join.Left, values = c.perValue(n.Left)
	join.Right, ofRight = c.perValue(n.Right)
	join.Keys = slices.Concat(n.Keys, plan.JoinOn(n.Kind, nil, nil, values, ofRight).Keys)
	rows := c.substituted(&join, values)
	switch n.Kind {
	case plan.Right:
		return rows, ofRight
	case plan.Full:
		either := make([]plan.Expr, len(values))
		for i := range either {
			either[i] = plan.Coalesce(values[i], ofRight[i])
		}
		return asColumns(rows, either...)
	default:
		return rows, values
	}
}
