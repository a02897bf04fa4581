package lower

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/optimize"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// simplerMeasures turns means into sums and counts, and tests of all or any rows into counts.
func simplerMeasures(n plan.Node) plan.Node {
	return optimize.Expand(n, func(t *optimize.Totals, m plan.Measure) plan.Expr {
		switch {
		case m.Func == "avg" && m.Args[0].Type().IsExact():
			x := m.Args[0]
			sum := t.Of("sum", schema.NumberOf(schema.MaxPrecision, x.Type().Scale), x) // it may outgrow an integer though the mean does not
			return plan.Apply("/", m.Col.T, sum, t.Count(x))
		case m.Func == "bool_or" || m.Func == "bool_and":
			x := plan.Convert(m.Args[0], schema.Boolean)
			all, holding := t.Count(x), t.Count(plan.If(x, x, plan.Null(schema.Boolean)))
			result := plan.Compare(">", holding, plan.Int(0))
			if m.Func == "bool_and" {
				result = plan.Compare("=", holding, all)
			}
			return plan.If(plan.Compare(">", all, plan.Int(0)), result, plan.Null(schema.Boolean))
		}
		return nil
	})
}

// plainArguments computes an aggregate's arguments beforehand, apart from the constants that say how it works.
func plainArguments(n plan.Node) plan.Node {
	if _, ok := n.(*plan.Aggregate); !ok {
		return n
	}
	return optimize.Expand(n, func(t *optimize.Totals, m plan.Measure) plan.Expr {
		args := slices.Clone(m.Args)
		for i, arg := range args {
			if _, constant := arg.(*plan.Literal); !constant || i == 0 || strings.HasSuffix(m.Func, "_by") {
				args[i] = t.Column(arg)
			}
		}
		if slices.Equal(args, m.Args) {
			return nil
		}
		return t.Of(m.Func, m.Col.T, args...)
	})
}

// distinctValues gives each DISTINCT measure, and each mode, a row for each group and value. The aggregate reads those
// beside its input's rows, with nulls for the arguments of the other measures.
func distinctValues(node plan.Node) plan.Node {
	n, ok := node.(*plan.Aggregate)
	if !ok || !slices.ContainsFunc(n.Measures, func(m plan.Measure) bool { return m.Distinct || m.Func == "mode" }) {
		return node
	}
	sources := sources{Aggregate: n, columns: slices.Clone(n.Groups)}
	measures := slices.Clone(n.Measures)
	for i, m := range measures {
		args, by := slices.Clone(m.Args), []plan.Expr(nil)
		if m.Func == "mode" || m.Distinct && m.Func != "min" && m.Func != "max" {
			by = m.Args
		}
		from := sources.of(plan.ColumnsOf(by...))
		switch {
		case m.Func == "mode" && m.Distinct:
			m.Func = "min"
		case m.Func == "mode":
			m.Func, args = "min_by", append(args, plan.Negate(from.copies))
		case len(args) == 0:
			args = []plan.Expr{plan.Bool(true)}
		}
		for j, arg := range args {
			if _, constant := arg.(*plan.Literal); !constant || j == 0 {
				args[j] = sources.column(from, arg)
			}
		}
		m.Args, m.Distinct = args, false
		measures[i] = m
	}
	return &plan.Aggregate{Input: sources.union(), Groups: n.Groups, Measures: measures}
}

// sources are the kinds of row that an aggregate's measures read.
type sources struct {
	*plan.Aggregate
	all     []*source
	columns []*plan.Column
}

type source struct {
	distinct []*plan.Column // none for the input's own rows
	rows     plan.Node
	copies   *plan.Column
	gives    map[plan.Expr]*plan.Column
}

func (s *sources) of(distinct []*plan.Column) *source {
	if i := slices.IndexFunc(s.all, func(other *source) bool { return slices.Equal(other.distinct, distinct) }); i >= 0 {
		return s.all[i]
	}
	added := &source{distinct: distinct, rows: s.Input, gives: map[plan.Expr]*plan.Column{}}
	if len(distinct) > 0 {
		added.rows, added.copies = plan.CountRows(s.Input, plan.ColumnsOf(plan.Exprs(slices.Concat(s.Groups, distinct))...)...)
	}
	s.all = append(s.all, added)
	return added
}

func (s *sources) column(from *source, value plan.Expr) *plan.Column {
	if from.gives[value] == nil {
		from.gives[value] = plan.NewColumn("value", value.Type())
		s.columns = append(s.columns, from.gives[value])
	}
	return from.gives[value]
}

func (s *sources) union() plan.Node {
	var inputs []plan.Node
	for _, from := range s.all {
		values := append(plan.Exprs(s.Groups), plan.Nulls(s.columns[len(s.Groups):])...)
		for value, column := range from.gives {
			values[slices.Index(s.columns, column)] = value
		}
		inputs = append(inputs, &plan.Project{Input: from.rows, Cols: s.columns, Exprs: values})
	}
	return plan.UnionAll(inputs...)
}
