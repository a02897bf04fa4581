package delta

import (
	"math/big"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// ranked answers some of an aggregate's measures from its groups' values in order: extremes from the first of them, and
// percentiles from those around the last answer.
type ranked struct {
	ordering *ordering
	// values has the group and the measures' arguments of each input row, with nulls if any is null.
	values   *plan.Project
	measures []plan.Measure
}

func isExtreme(m plan.Measure) bool { return m.Func == "min" || m.Func == "max" }

func isPercentile(m plan.Measure) bool {
	return slices.Contains([]string{"median", "percentile_cont", "percentile_disc", "rows_below"}, m.Func)
}

func isRanked(m plan.Measure) bool {
	return isExtreme(m) || isPercentile(m) || m.Func == "min_by" || m.Func == "max_by"
}

func shareOf(m plan.Measure) plan.Expr {
	if m.Func == "median" {
		return &plan.Literal{Value: schema.Decimal{Unscaled: big.NewInt(5e17), Scale: 18}, T: schema.NumberOf(19, 18)}
	}
	return m.Args[1]
}

// measureOf is the column of the aggregate's measure with that function and those arguments, or nil.
func measureOf(n *plan.Aggregate, function string, args ...plan.Expr) *plan.Column {
	for _, m := range n.Measures {
		if m.Func == function && slices.EqualFunc(m.Args, args, plan.Equal) {
			return m.Col
		}
	}
	return nil
}

// analyzeRanked gives each extreme an ordering, and all the percentiles of one value another.
func (p *Program) analyzeRanked(n, counted *plan.Aggregate) {
	ofValue := map[plan.Expr]*ranked{}
	for _, m := range counted.Measures {
		if !isRanked(m) {
			continue
		}
		if shared := ofValue[m.Args[0]]; shared != nil && isPercentile(m) {
			shared.measures = append(shared.measures, m)
			continue
		}
		args := m.Args[:1]
		if strings.HasSuffix(m.Func, "_by") {
			known := plan.And(plan.NotNull(m.Args[0]), plan.NotNull(m.Args[1]))
			args = []plan.Expr{plan.If(known, m.Args[1], plan.Null(m.Args[1].Type())), plan.If(known, m.Args[0], plan.Null(m.Args[0].Type()))}
		}
		values := &plan.Project{Input: n.Input, Cols: slices.Clone(n.Groups), Exprs: append(plan.Exprs(n.Groups), args...)}
		var order []plan.SortKey
		for _, arg := range args {
			column := plan.NewColumn(m.Col.Name, arg.Type())
			values.Cols, order = append(values.Cols, column), append(order, plan.SortKey{Col: column, Descending: strings.HasPrefix(m.Func, "max")})
		}
		found := &ranked{p.keepInOrder(n, values, n.Groups, order), values, []plan.Measure{m}}
		switch {
		case found.ordering == nil:
			continue
		case isPercentile(m):
			ofValue[m.Args[0]] = found
		default:
			found.ordering.first = 1
		}
		p.ranked[n] = append(p.ranked[n], found)
	}
}

// answers yields, for the stale groups that it can, the group and a new value of each measure. Those groups' rows have
// their new counts, and the old values of these measures.
func (r *run) answers(k *ranked, v *ordered, counted *plan.Aggregate, stale plan.Node) plan.Node {
	c := r.netChange(k.values)
	if isPercentile(k.measures[0]) {
		return r.percentiles(k, v, counted, stale, c)
	}
	_, current := v.leading(plan.Select(stale, v.group...), c)
	first, rows := plan.CountRows(current, v.group...)
	m := k.measures[0]
	m.Col, m.Args = plan.NewColumn(m.Col.Name, m.Col.T), nil
	for _, key := range slices.Backward(v.order) {
		m.Args = append(m.Args, key.Col)
	}
	first.(*plan.Aggregate).Measures = append(first.(*plan.Aggregate).Measures, m)
	return plan.Select(plan.Where(first, plan.Compare(">", rows, plan.Int(0))), append(slices.Clone(v.group), m.Col)...)
}
