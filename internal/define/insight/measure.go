package insight

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// The hidden fields behind an average start with these.
const (
	sumPrefix   = "_sum_"
	countPrefix = "_count_"
)

var rollupByFunction = map[string]schema.Rollup{
	"sum": schema.RollupSum, "count": schema.RollupSum, "min": schema.RollupMin, "max": schema.RollupMax, "avg": schema.RollupAverage,
}

// rollupOf is empty for a dimension. A measure rolls up only if it is a bare aggregate and no group was dropped:
// the groups that a HAVING or a LIMIT leaves do not add up to the whole.
func rollupOf(n plan.Node, column *plan.Column) schema.Rollup {
	switch n := n.(type) {
	case *plan.Aggregate:
		i := slices.IndexFunc(n.Measures, func(m plan.Measure) bool { return m.Col == column })
		if i < 0 {
			return ""
		}
		rollup, known := rollupByFunction[n.Measures[i].Func]
		if known && (!n.Measures[i].Distinct || rollup == schema.RollupMin || rollup == schema.RollupMax) {
			return rollup
		}
	case *plan.Project:
		value := n.Exprs[slices.Index(n.Cols, column)]
		if copied, ok := value.(*plan.Column); ok {
			return rollupOf(n.Input, copied)
		}
		if total := zeroIfNull(value); total != nil && rollupOf(n.Input, total) == schema.RollupSum {
			return schema.RollupSum
		}
		if !slices.ContainsFunc(plan.ColumnsOf(value), func(c *plan.Column) bool { return rollupOf(n.Input, c) != "" }) {
			return ""
		}
	case *plan.Window, *plan.Filter, *plan.Sort:
		if input := plan.Inputs(n)[0]; slices.Contains(input.Columns(), column) {
			if rollup := rollupOf(input, column); rollup == "" || keepsEveryRow(n) {
				return rollup
			}
		}
	}
	return schema.RollupNone
}

// zeroIfNull finds the column of COALESCE(column, 0), which adds up as the column does. It is nil for anything else.
func zeroIfNull(value plan.Expr) *plan.Column {
	call, ok := value.(*plan.Call)
	if !ok || call.Func != "coalesce" || len(call.Args) != 2 {
		return nil
	}
	// The casts that bring both arguments to one type lose nothing; a cast that the user wrote may round.
	total, zero := call.Args[0], call.Args[1]
	if cast, ok := total.(*plan.Cast); ok && cast.Type().IsExact() && cast.Arg.Type().IsExact() && cast.Type().Scale >= cast.Arg.Type().Scale {
		total = cast.Arg
	}
	if cast, ok := zero.(*plan.Cast); ok {
		zero = cast.Arg
	}
	column, _ := total.(*plan.Column)
	if literal, ok := zero.(*plan.Literal); !ok || schema.FormatKey(literal.Value) != "0" {
		return nil
	}
	return column
}

func keepsEveryRow(n plan.Node) bool {
	if sort, ok := n.(*plan.Sort); ok {
		return sort.Limit == plan.NoLimit && sort.Offset == 0
	}
	_, filters := n.(*plan.Filter)
	return !filters
}

// withSumAndCount adds the sum and the count behind a column that rolls up as an average.
func withSumAndCount(n plan.Node, column *plan.Column, name string) plan.Node {
	switch n := n.(type) {
	case *plan.Aggregate:
		value := n.Measures[slices.IndexFunc(n.Measures, func(m plan.Measure) bool { return m.Col == column })].Args[0]
		total := schema.Float
		if value.Type().IsExact() { // the total may outgrow an integer though the average does not
			total = schema.NumberOf(schema.MaxPrecision, value.Type().Scale)
		}
		return &plan.Aggregate{Input: n.Input, Groups: n.Groups, Measures: append(slices.Clone(n.Measures),
			plan.Measure{Col: plan.NewColumn(sumPrefix+name, total), Func: "sum", Args: []plan.Expr{value}},
			plan.Measure{Col: plan.NewColumn(countPrefix+name, schema.Integer), Func: "count", Args: []plan.Expr{value}},
		)}
	case *plan.Project:
		input := withSumAndCount(n.Input, n.Exprs[slices.Index(n.Cols, column)].(*plan.Column), name)
		added := plan.FindAll(input, []string{sumPrefix + name, countPrefix + name})
		return &plan.Project{Input: input, Cols: slices.Concat(n.Cols, added), Exprs: slices.Concat(n.Exprs, plan.Exprs(added))}
	}
	return plan.WithInputs(n, withSumAndCount(plan.Inputs(n)[0], column, name))
}
