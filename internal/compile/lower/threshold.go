package lower

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
)

// mostSteps bounds the filters and formulas that are written out to see what a condition reads.
const mostSteps = 5

// threshold makes semi joins of a join whose one right row is only compared with, as in `amount > (SELECT AVG(...))`.
// When that row changes, only the left rows that it passed then do.
func (l lowering) threshold(node plan.Node) plan.Node {
	n, ok := node.(*plan.Project)
	if !ok {
		return node
	}
	join, results, conditions := joinUnder(n)
	if join == nil || slices.ContainsFunc(results, func(e plan.Expr) bool { return plan.ReadsAny(e, join.Right) }) {
		return node
	}
	if _, keys := join.KeyColumns(); !l.facts.IsUnique(join.Right, keys) {
		return node
	}
	rows, needsMatch := join.Left, join.Kind == plan.Inner
	var own []plan.Expr
	for _, condition := range conditions {
		switch c := ComparisonOf(condition, join); {
		case plan.MayFail(condition):
			return node
		case !plan.ReadsAny(condition, join.Right):
			own = append(own, condition)
		case c == nil || c.Operator == "<>":
			return node
		default:
			needsMatch = needsMatch || keepsNull(c.Right)
			rows = &plan.Join{Kind: plan.Semi, Left: rows, Right: join.Right, Keys: join.Keys, On: condition}
		}
	}
	if rows == join.Left || !needsMatch {
		return node
	}
	return &plan.Project{Input: plan.Where(rows, own...), Cols: n.Cols, Exprs: results}
}

// joinUnder gives the inner or left join below some filters and formulas, and those in its columns.
func joinUnder(n *plan.Project) (_ *plan.Join, results, conditions []plan.Expr) {
	results = slices.Clone(n.Exprs)
	for input, steps := n.Input, 0; steps <= mostSteps; input, steps = plan.Inputs(input)[0], steps+1 {
		switch input := input.(type) {
		case *plan.Filter:
			conditions = append(conditions, plan.Conjuncts(input.Where)...)
		case *plan.Project:
			by := map[*plan.Column]plan.Expr{}
			for i, column := range input.Cols {
				by[column] = plan.Convert(input.Exprs[i], column.T)
			}
			for _, exprs := range [][]plan.Expr{results, conditions} {
				for i, e := range exprs {
					if exprs[i] = plan.Substitute(e, by); isLong(exprs[i]) {
						return nil, nil, nil
					}
				}
			}
		case *plan.Join:
			if input.Kind == plan.Inner || input.Kind == plan.Left && input.On == nil {
				return input, results, append(conditions, plan.Conjuncts(input.On)...)
			}
			return nil, nil, nil
		default:
			return nil, nil, nil
		}
	}
	return nil, nil, nil
}

func isLong(e plan.Expr) bool {
	parts := 0
	plan.Visit(e, func(plan.Expr) { parts++ })
	return parts > 500
}

// keepsNull reports whether a value is null when all its columns are.
func keepsNull(e plan.Expr) bool {
	switch e := e.(type) {
	case *plan.Column:
		return true
	case *plan.Cast:
		return keepsNull(e.Arg)
	case *plan.Call:
		return slices.Contains([]string{"+", "-", "*", "/", "negate", "add_interval"}, e.Func) && slices.ContainsFunc(e.Args, keepsNull)
	}
	return false
}
