package delta

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// lower rewrites plans into operators that have a cheap change: averages become sums and counts, and a distinct
// count becomes a count of (group, value) pairs.
func lower(roots ...plan.Node) []plan.Node {
	return plan.MapAll(roots, func(n plan.Node) plan.Node {
		switch n := n.(type) {
		case *plan.Aggregate:
			return lowerAggregate(n)
		case *plan.Sort:
			if n.Limit == plan.NoLimit && n.Offset == 0 {
				return n.Input
			}
		}
		return n
	})
}

func lowerAggregate(n *plan.Aggregate) plan.Node {
	lowered := &plan.Aggregate{Input: n.Input, Groups: n.Groups}
	results := plan.Exprs(n.Groups)
	for _, measure := range n.Measures {
		args := make([]plan.Expr, len(measure.Args))
		for i, arg := range measure.Args {
			_, constant := arg.(*plan.Literal)
			if _, column := arg.(*plan.Column); column || constant && i > 0 {
				args[i] = arg
			} else {
				lowered.Input, args[i] = plan.Extend(lowered.Input, measure.Col.Name, arg)
			}
		}
		measure.Args, measure.Distinct = args, measure.Distinct && !isExtreme(measure)
		results = append(results, addMeasure(lowered, measure))
	}
	return plan.Select(&plan.Project{Input: splitDistinct(lowered), Cols: n.Columns(), Exprs: results}, n.Columns()...)
}

// addMeasure extends the aggregate and gives the measure's value over its columns.
func addMeasure(n *plan.Aggregate, measure plan.Measure) plan.Expr {
	if measure.Func == "avg" && measure.Args[0].Type().IsExact() {
		sum, sumErr := plan.NewMeasure(plan.SQL, "sum", measure.Distinct, measure.Args...)
		count := plan.Measure{Col: plan.NewColumn(measure.Col.Name, schema.Integer), Func: "count", Args: measure.Args, Distinct: measure.Distinct}
		if sumErr == nil {
			if sum.Col.T.Kind == schema.KindInteger { // the total may outgrow an integer though the average does not
				sum.Col.T = schema.NumberOf(schema.MaxPrecision, 0)
			}
			sum.Col.Name = measure.Col.Name
			if quotient, err := plan.NewCall(plan.SQL, "/", sum.Col, count.Col); err == nil {
				n.Measures = append(n.Measures, sum, count)
				return plan.Convert(quotient, measure.Col.T)
			}
		}
	}
	n.Measures = append(n.Measures, measure)
	return measure.Col
}

// splitDistinct counts per (group, value), then per group, if all distinct measures share their value and the
// others can be rolled up. It yields the aggregate's columns.
func splitDistinct(n *plan.Aggregate) plan.Node {
	var value *plan.Column
	for _, measure := range n.Measures {
		plain := measure
		plain.Distinct = false
		if !isRunning(plain) || measure.Distinct && (len(measure.Args) != 1 || value != nil && measure.Args[0] != plan.Expr(value)) {
			return n
		}
		if measure.Distinct {
			value = measure.Args[0].(*plan.Column)
		}
	}
	if value == nil {
		return n
	}
	pairs := &plan.Aggregate{Input: n.Input, Groups: plan.ColumnsOf(append(plan.Exprs(n.Groups), value)...)}
	groups := &plan.Aggregate{Input: pairs, Groups: n.Groups}
	results := plan.Exprs(n.Groups)
	for _, measure := range n.Measures {
		total := plan.Measure{Col: plan.NewColumn(measure.Col.Name, measure.Col.T), Func: measure.Func, Args: measure.Args}
		var result plan.Expr = total.Col
		if !measure.Distinct {
			measure.Col = plan.NewColumn(measure.Col.Name, measure.Col.T)
			pairs.Measures = append(pairs.Measures, measure)
			total.Args = []plan.Expr{measure.Col}
			if measure.Func == "count" {
				total.Func, result = "sum", plan.Coalesce(total.Col, plan.Int(0))
			}
		}
		groups.Measures, results = append(groups.Measures, total), append(results, result)
	}
	return &plan.Project{Input: groups, Cols: n.Columns(), Exprs: results}
}

func isExtreme(m plan.Measure) bool { return slices.Contains([]string{"min", "max"}, m.Func) }

func isAdditive(m plan.Measure) bool {
	return !m.Distinct && (m.Func == "count" && len(m.Args) <= 1 || m.Func == "sum" && m.Col.T.IsExact())
}

// isRunning reports whether the stored value and the changed rows usually give the new value.
func isRunning(m plan.Measure) bool { return isAdditive(m) || isExtreme(m) }
