package insight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/schema"
)

// ByMember is an insight's values for each member, and for each value of the dimensions that were asked for.
type ByMember struct {
	model.Related
	// Values gives each of the columns that were asked for, over Rows.
	Values map[*plan.Column]plan.Expr
	// Single is set when a member has at most one row.
	Single bool
}

// RollUp reads some columns of an insight's scan for the members at the start of the route. Measures are
// re-aggregated over the dimensions that are not among the columns, and over a unified profile's records.
func RollUp(route *model.Route, scan *plan.Scan, columns []*plan.Column) (*ByMember, error) {
	table := scan.Table
	result := &ByMember{Related: route.Reach(scan), Values: map[*plan.Column]plan.Expr{}}
	var dimensions, measures []*plan.Column
	for _, column := range columns {
		result.Values[column] = column
		if field, _ := table.Field(column.Name); field.Rollup != "" {
			measures = append(measures, column)
		} else {
			dimensions = append(dimensions, column)
		}
	}
	// An id that is asked for brings its qualifier.
	for _, dimension := range dimensions {
		if qualifier := plan.Find(scan, schema.QualifierOf(dimension.Name)); qualifier != nil && !slices.Contains(dimensions, qualifier) {
			dimensions = append(dimensions, qualifier)
		}
	}
	others := slices.DeleteFunc(slices.Clone(table.Key), func(part string) bool {
		return slices.Contains(route.Last().Far, part) || slices.Contains(dimensions, plan.Find(scan, part))
	})
	result.Single = len(dimensions) == 0 || route.IsSingle()
	if len(others) == 0 && !route.Gathers() {
		return result, nil
	}
	totals := &plan.Aggregate{Input: result.Rows, Groups: slices.Concat(result.Member, dimensions)}
	for _, measure := range measures {
		value, err := Reaggregate(totals, scan, measure)
		if err != nil {
			return nil, err
		}
		if result.Values[measure] = value; value == nil {
			return nil, refusal(route, measure.Name, others)
		}
	}
	result.Rows = totals
	return result, nil
}

// Reaggregate adds to the totals what the measure needs, and gives its value: nil if it cannot be re-aggregated.
func Reaggregate(totals *plan.Aggregate, scan *plan.Scan, measure *plan.Column) (plan.Expr, error) {
	total := func(function string, column *plan.Column) *plan.Column {
		result := plan.NewColumn(column.Name, column.T)
		totals.Measures = append(totals.Measures, plan.Measure{Col: result, Func: function, Args: []plan.Expr{column}})
		return result
	}
	switch field, _ := scan.Table.Field(measure.Name); field.Rollup {
	case schema.RollupSum, schema.RollupMin, schema.RollupMax:
		return total(string(field.Rollup), measure), nil
	case schema.RollupAverage:
		quotient, err := plan.NewCall(plan.SQL, "/", total("sum", plan.Find(scan, sumPrefix+field.Name)), total("sum", plan.Find(scan, countPrefix+field.Name)))
		if err != nil {
			return nil, err
		}
		return plan.Convert(quotient, measure.T), nil
	case schema.RollupNone:
	}
	return nil, nil
}

func refusal(route *model.Route, measure string, others []string) error {
	const rule = "only a bare SUM, COUNT, MIN, MAX or AVG, without DISTINCT, HAVING or LIMIT, can be re-aggregated"
	name, member := route.Last().To.Name.Object, route.From.Name.Object
	if route.Gathers() {
		return fmt.Errorf("one %s can have several rows of %s, and their %s cannot be combined: %s. Group the insight by the key of %[1]s instead",
			member, name, measure, rule)
	}
	return fmt.Errorf("%s.%s has a value for each %s, and those cannot be combined: %s. Name %[3]s in the condition too, or group the insight without it",
		name, measure, strings.Join(others, " and "), rule)
}

// Value is one field of an insight, with at most one row for each member.
func Value(route *model.Route, field string) (model.Related, plan.Expr, error) {
	scan := plan.NewScan(route.Last().To)
	column := plan.Find(scan, field)
	if column == nil {
		return model.Related{}, nil, fmt.Errorf("%s has no field %s%s", scan.Table.Name, field, schema.DidYouMean(field, scan.Table.VisibleNames()))
	}
	rolled, err := RollUp(route, scan, []*plan.Column{column})
	if err != nil {
		return model.Related{}, nil, err
	}
	if !rolled.Single {
		return model.Related{}, nil, fmt.Errorf("%s is a dimension of %s, so one %s can have several; name a measure", column.Name, scan.Table.Name, route.From.Name.Object)
	}
	return rolled.Related, rolled.Values[column], nil
}
