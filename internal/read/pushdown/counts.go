package pushdown

import (
	"cmp"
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

// counting carries twins up a plan, from the leaves.
type counting struct {
	*reader
	twins map[*plan.Column]twin
	// hidden has the columns whose values depend on a masked field's, with that field's name.
	hidden map[*plan.Column]string
}

// keepCounts has a count of a masked field count its true values, and refuses one that would be wrong or tell too much.
func (r *reader) keepCounts(root plan.Node) (plan.Node, error) {
	if len(Masked(root)) == 0 || !slices.ContainsFunc(plan.Nodes(root), countsValues) {
		return root, nil
	}
	c := counting{r, map[*plan.Column]twin{}, map[*plan.Column]string{}}
	counted, err := plan.Transform(root, c.widen)
	if err != nil {
		return nil, err
	}
	return plan.Select(counted, root.Columns()...), nil
}

func isCount(m plan.Measure) bool { return m.Func == "count" && len(m.Args) > 0 }

func countsValues(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Aggregate:
		return slices.ContainsFunc(n.Measures, isCount)
	case *plan.Window:
		return slices.ContainsFunc(n.Funcs, func(f plan.WindowFunc) bool { return isCount(f.Measure) })
	}
	return false
}

func (c counting) widen(n plan.Node) (_ plan.Node, err error) {
	switch n := n.(type) {
	case *plan.Scan:
		wider := &plan.Scan{Table: n.Table, Fields: slices.Clone(n.Fields), Cols: slices.Clone(n.Cols)}
		for i, name := range n.Fields {
			if field, _ := n.Table.Field(name); field.Masked {
				if c.hidden[n.Cols[i]] = field.Name; !field.Uncounted {
					wider.Fields, wider.Cols = append(wider.Fields, name), append(wider.Cols, c.newTwin(n.Cols[i], field))
					c.counted[wider]++
				}
			}
		}
		return wider, nil
	case *plan.Project:
		wider := &plan.Project{Input: n.Input, Cols: slices.Clone(n.Cols), Exprs: slices.Clone(n.Exprs)}
		for i, e := range n.Exprs {
			c.hidden[n.Cols[i]] = c.hiddenIn(e)
			if t, has := c.twinIn(n.Input, e); has {
				if e != plan.Expr(n.Cols[i]) {
					c.newTwin(n.Cols[i], t.field)
				}
				wider.Cols, wider.Exprs = append(wider.Cols, c.twins[n.Cols[i]].column), append(wider.Exprs, t.column)
			}
		}
		return wider, nil
	case *plan.Union:
		return c.widenUnion(n), nil
	case *plan.Aggregate:
		counts := &plan.Aggregate{Input: n.Input, Groups: n.Groups, Measures: slices.Clone(n.Measures)}
		for i := 0; i < len(n.Measures) && err == nil; i++ {
			counts.Measures[i], err = c.measure(n.Input, n.Measures[i])
		}
		return counts, err
	case *plan.Window:
		counts := &plan.Window{Input: n.Input, Partition: n.Partition, Funcs: slices.Clone(n.Funcs)}
		for i := 0; i < len(n.Funcs) && err == nil; i++ {
			counts.Funcs[i].Measure, err = c.measure(n.Input, n.Funcs[i].Measure)
		}
		return counts, err
	}
	return n, nil
}

func (c counting) newTwin(of *plan.Column, field schema.Field) *plan.Column {
	c.twins[of] = twin{plan.NewColumn(field.Name, of.T), field}
	return c.twins[of].column
}

func (c counting) twinIn(input plan.Node, e plan.Expr) (twin, bool) {
	column, _ := e.(*plan.Column)
	t, has := c.twins[column]
	return t, has && slices.Contains(input.Columns(), t.column)
}

// hiddenIn names a masked field that a value is made of. A condition only sees a null, as a filter does.
func (c counting) hiddenIn(e plan.Expr) (name string) {
	if choice, chooses := e.(*plan.Case); chooses {
		for _, when := range choice.Whens {
			name = cmp.Or(name, c.hiddenIn(when.Result))
		}
		return cmp.Or(name, c.hiddenIn(choice.Else))
	}
	for _, column := range plan.ColumnsOf(e) {
		name = cmp.Or(name, c.hidden[column])
	}
	return name
}

// widenUnion keeps a twin only where every input has one, so that no true value is ever counted beside a guess.
func (c counting) widenUnion(n *plan.Union) plan.Node {
	own := make([][]*plan.Column, len(n.Inputs))
	for i, input := range n.Inputs {
		own[i] = slices.Clone(input.Columns())
		for _, t := range c.twins {
			own[i] = slices.DeleteFunc(own[i], func(column *plan.Column) bool { return column == t.column })
		}
	}
	wider := &plan.Union{Cols: slices.Clone(n.Cols), LikelyKey: n.LikelyKey}
	for at, column := range n.Cols {
		var twins []twin
		for i, input := range n.Inputs {
			c.hidden[column] = cmp.Or(c.hidden[column], c.hidden[own[i][at]])
			if t, has := c.twinIn(input, own[i][at]); has {
				twins = append(twins, t)
			}
		}
		if len(twins) < len(n.Inputs) {
			continue
		}
		strictest := twins[max(0, slices.IndexFunc(twins, func(t twin) bool { return !isAddress(t.field) }))]
		wider.Cols = append(wider.Cols, c.newTwin(column, strictest.field))
		for i, t := range twins {
			own[i] = append(own[i], t.column)
		}
	}
	for i, input := range n.Inputs {
		wider.Inputs = append(wider.Inputs, &plan.Project{Input: input, Cols: plan.Fresh(own[i]), Exprs: plan.Exprs(own[i])})
	}
	return wider
}

func (c counting) measure(input plan.Node, m plan.Measure) (_ plan.Measure, err error) {
	m.Args = slices.Clone(m.Args)
	for i := 0; i < len(m.Args) && err == nil; i++ {
		if !isCount(m) {
			c.hidden[m.Col] = cmp.Or(c.hidden[m.Col], c.hiddenIn(m.Args[i]))
		} else {
			m.Args[i], err = c.trueValues(input, m.Args[i], m.Distinct)
		}
	}
	return m, err
}

// trueValues puts twins in what is counted: a column, or one under a filter.
func (c counting) trueValues(input plan.Node, e plan.Expr, distinct bool) (plan.Expr, error) {
	name := c.hiddenIn(e)
	if name == "" {
		return e, nil
	}
	if t, has := c.twinIn(input, e); has && distinct && !isAddress(t.field) {
		return nil, fmt.Errorf("%s is masked, and a count of its different values would tell which rows share one; leave out DISTINCT", name)
	} else if has {
		return t.column, nil
	}
	if choice, chooses := e.(*plan.Case); chooses && len(choice.Whens) == 1 && plan.Equal(choice.Else, plan.Null(choice.Else.Type())) {
		values, err := c.trueValues(input, choice.Whens[0].Result, distinct)
		return &plan.Case{Whens: []plan.When{{Condition: choice.Whens[0].Condition, Result: values}}, Else: choice.Else, T: choice.T}, err
	}
	return nil, fmt.Errorf("%s is masked, and this count of what is made of it could give its values away; count the field that the role masks, as it is stored", name)
}

// isAddress is true of fields whose values are rarely shared, so that knowing one row's tells little of another's.
func isAddress(field schema.Field) bool {
	_, isEmail := field.HoldsAddress(schema.Email)
	_, isPhone := field.HoldsAddress(schema.Phone)
	return isEmail || isPhone
}
