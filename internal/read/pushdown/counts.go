package pushdown

import (
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// twin holds a masked field's true values. It goes beside the field's column, and nothing but a count reads it.
type twin struct {
	column *plan.Column
	field  schema.Field
}

// keepCounts has a count of a masked field count its true values.
func (r *reader) keepCounts(root plan.Node) (plan.Node, error) {
	if len(Masked(root)) == 0 || !slices.ContainsFunc(plan.Nodes(root), countsValues) {
		return root, nil
	}
	twins := map[*plan.Column]twin{}
	twinIn := func(input plan.Node, e plan.Expr) (twin, bool) {
		column, _ := e.(*plan.Column)
		t, has := twins[column]
		return t, has && slices.Contains(input.Columns(), t.column)
	}
	counting, err := plan.Transform(root, func(n plan.Node) (plan.Node, error) {
		switch n := n.(type) {
		case *plan.Scan:
			wider := &plan.Scan{Table: n.Table, Fields: slices.Clone(n.Fields), Cols: slices.Clone(n.Cols)}
			for i, name := range n.Fields {
				if field, _ := n.Table.Field(name); field.Masked {
					twins[n.Cols[i]] = twin{plan.NewColumn(name, field.Type), field}
					wider.Fields, wider.Cols = append(wider.Fields, name), append(wider.Cols, twins[n.Cols[i]].column)
					r.counted[wider]++
				}
			}
			return wider, nil
		case *plan.Project:
			wider := &plan.Project{Input: n.Input, Cols: slices.Clone(n.Cols), Exprs: slices.Clone(n.Exprs)}
			for i, e := range n.Exprs {
				if t, has := twinIn(n.Input, e); has {
					if e != plan.Expr(n.Cols[i]) {
						twins[n.Cols[i]] = twin{plan.NewColumn(t.field.Name, t.column.T), t.field}
					}
					wider.Cols, wider.Exprs = append(wider.Cols, twins[n.Cols[i]].column), append(wider.Exprs, t.column)
				}
			}
			return wider, nil
		case *plan.Union:
			var inputs []plan.Node
			for _, input := range n.Inputs {
				inputs = append(inputs, withoutTwins(input, twins))
			}
			return plan.WithInputs(n, inputs...), nil
		case *plan.Aggregate:
			counts := &plan.Aggregate{Input: n.Input, Groups: n.Groups, Measures: slices.Clone(n.Measures)}
			for i, measure := range n.Measures {
				if measure.Func != "count" || len(measure.Args) != 1 {
					continue
				}
				if t, has := twinIn(n.Input, measure.Args[0]); has {
					if measure.Distinct && !isAddress(t.field) {
						return nil, fmt.Errorf("%s is masked, and a count of its different values would tell which rows share one; leave out DISTINCT", t.field.Name)
					}
					counts.Measures[i].Args = []plan.Expr{t.column}
				}
			}
			return counts, nil
		}
		return n, nil
	})
	if err != nil {
		return nil, err
	}
	return plan.Select(counting, root.Columns()...), nil
}

func countsValues(n plan.Node) bool {
	aggregate, groups := n.(*plan.Aggregate)
	return groups && slices.ContainsFunc(aggregate.Measures, func(m plan.Measure) bool { return m.Func == "count" && len(m.Args) == 1 })
}

func withoutTwins(n plan.Node, twins map[*plan.Column]twin) plan.Node {
	columns := slices.Clone(n.Columns())
	for _, t := range twins {
		columns = slices.DeleteFunc(columns, func(column *plan.Column) bool { return column == t.column })
	}
	return plan.Select(n, columns...)
}

// isAddress is true of fields whose values are rarely shared, so that knowing one row's tells little of another's.
func isAddress(field schema.Field) bool {
	_, isEmail := field.HoldsAddress(schema.Email)
	_, isPhone := field.HoldsAddress(schema.Phone)
	return isEmail || isPhone
}
