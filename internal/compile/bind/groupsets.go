package bind

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// groupingCall is a use of GROUPING, whose value is a constant in each grouping set.
type groupingCall struct {
	at     sql.Node
	args   []plan.Expr
	column *plan.Column
}

func (e env) groupingCall(call *sql.Call) plan.Expr {
	const mostArguments = 62
	if e.allowed&allowAggregates == 0 || len(call.Args) == 0 || len(call.Args) > mostArguments {
		return e.fail(call, "GROUPING takes some values of GROUP BY, and belongs where an aggregate could stand")
	}
	e.block.uses[allowAggregates]++
	args := mapSlice(call.Args, e.in("GROUPING", allowNeither).expr)
	for _, other := range e.block.groupingCalls {
		if slices.EqualFunc(other.args, args, alike) {
			return other.column
		}
	}
	column := plan.NewColumn("grouping", schema.Integer)
	e.block.groupingCalls = append(e.block.groupingCalls, groupingCall{call, args, column})
	return column
}

// overSets yields an aggregate's rows for each grouping set, with nulls for the groups that a set leaves out, and then
// the block's GROUPING calls. A set lists places among the values, of which columns has one each.
func (e env) overSets(all *plan.Aggregate, values []plan.Expr, columns []*plan.Column) plan.Node {
	union := &plan.Union{Cols: all.Columns(), LikelyKey: all.Groups}
	for _, call := range e.block.groupingCalls {
		union.Cols = append(union.Cols, call.column)
	}
	for _, set := range e.block.groupingSets {
		one := &plan.Aggregate{Input: all.Input, Groups: distinctColumns(mapSlice(set, func(i int) *plan.Column { return columns[i] })), Measures: slices.Clone(all.Measures)}
		results := plan.Padded(one, all.Groups).Exprs
		for i, measure := range one.Measures {
			one.Measures[i].Col = plan.NewColumn(measure.Col.Name, measure.Col.T)
			results = append(results, one.Measures[i].Col)
		}
		for _, call := range e.block.groupingCalls {
			results = append(results, e.leftOut(call, values, set))
		}
		union.Inputs = append(union.Inputs, &plan.Project{Input: one, Cols: plan.Fresh(union.Cols), Exprs: results})
	}
	return union
}

// leftOut has a bit for each argument that the set lacks, the first being the highest.
func (e env) leftOut(call groupingCall, values []plan.Expr, set []int) plan.Expr {
	var bits int64
	for _, arg := range call.args {
		at := indexOfAlike(values, arg)
		if at < 0 {
			return e.fail(call.at, "GROUPING takes only values that GROUP BY lists; add this one there")
		}
		if bits *= 2; !slices.Contains(set, at) {
			bits++
		}
	}
	return plan.Int(bits)
}
