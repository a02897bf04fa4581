package duck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

func (p *printer) aggregate(n *plan.Aggregate) relation {
	r := p.input(n.Input, append(plan.ColumnsOf(plan.ExprsOf(n)...), n.Groups...))
	groups := make([]string, len(n.Groups))
	for i, group := range n.Groups {
		groups[i] = p.expr(group, r.values)
	}
	measures := make([]string, len(n.Measures))
	for i, measure := range n.Measures {
		measures[i] = p.newMeasure(measure, r.values).sql()
	}
	for i, measure := range n.Measures {
		r.values[measure.Col] = value{measures[i], true}
	}
	switch {
	case len(groups) > 0:
		return p.subquery(p.selectOf(r, n.Columns())+" GROUP BY "+strings.Join(groups, ", "), n.Columns())
	case len(measures) == 0:
		return p.subquery("SELECT true AS c0", nil)
	}
	return p.subquery(p.selectOf(r, n.Columns()), n.Columns())
}

func (p *printer) window(n *plan.Window) relation {
	r := p.input(n.Input, n.Input.Columns())
	partition := ""
	if len(n.Partition) > 0 {
		partition = "PARTITION BY " + strings.Join(p.exprs(plan.Exprs(n.Partition), r.values), ", ")
	}
	for _, function := range n.Funcs {
		m := p.newMeasure(function.Measure, r.values)
		m.over = " OVER (" + partition + p.orderBy(function.Order, r.values) + frameClause(function) + ")"
		m.ignoreNulls = function.IgnoreNulls
		if m.moving = hasMovingFrame(function); !m.moving && plan.IsAggregate(function.Func) {
			m.over = " OVER (" + partition + ")"
		}
		r.values[function.Col] = value{m.sql(), true}
	}
	return p.subquery(p.selectOf(r, n.Columns()), n.Columns())
}

func hasMovingFrame(function plan.WindowFunc) bool {
	if function.Frame == nil {
		return len(function.Order) > 0
	}
	return !function.Frame.Start.Unbounded || !function.Frame.End.Unbounded
}

// sortedMeasures are computed from a sorted list of all their values.
var sortedMeasures = []string{"median", "percentile_cont", "percentile_disc", "rows_below", "mode", "list", "string_agg"}

// joinSortedMeasures turns sorted measures of whole partitions into an aggregate and a join, so that they sort once per
// partition and not once per row.
func joinSortedMeasures(n plan.Node) plan.Node {
	window, ok := n.(*plan.Window)
	if !ok {
		return n
	}
	rest, totals := &plan.Window{Input: window.Input, Partition: window.Partition}, &plan.Aggregate{Input: window.Input, Groups: window.Partition}
	for _, function := range window.Funcs {
		if slices.Contains(sortedMeasures, function.Func) && !hasMovingFrame(function) {
			totals.Measures = append(totals.Measures, function.Measure)
		} else {
			rest.Funcs = append(rest.Funcs, function)
		}
	}
	if len(totals.Measures) == 0 {
		return n
	}
	groups := plan.Fresh(window.Partition)
	renamed := plan.As(totals, slices.Concat(groups, totals.Columns()[len(groups):]))
	return plan.Select(plan.JoinOn(plan.Inner, rest, renamed, window.Partition, groups), n.Columns()...)
}

func frameClause(function plan.WindowFunc) string {
	frame := function.Frame
	if frame == nil {
		return ""
	}
	bound := func(b plan.FrameBound, edge string) string {
		distance, side := b.Offset, "FOLLOWING"
		if distance < 0 {
			distance, side = -distance, "PRECEDING"
		}
		switch {
		case b.Unbounded:
			return "UNBOUNDED " + edge
		case distance == 0:
			return "CURRENT ROW"
		case !frame.Rows && len(function.Order) > 0 && function.Order[0].Col.T.IsTime():
			return fmt.Sprintf("to_microseconds(%d) %s", distance, side)
		}
		return fmt.Sprintf("%d %s", distance, side)
	}
	unit := "RANGE"
	if frame.Rows {
		unit = "ROWS"
	}
	return fmt.Sprintf(" %s BETWEEN %s AND %s", unit, bound(frame.Start, "PRECEDING"), bound(frame.End, "FOLLOWING"))
}

// measurePrinter prints one aggregate or window function so that the order of its rows cannot show in its value.
type measurePrinter struct {
	*printer
	plan.Measure
	values      scope
	args        []string
	over        string
	moving      bool // its frame differs from row to row
	ignoreNulls bool
}

func (p *printer) newMeasure(measure plan.Measure, values scope) *measurePrinter {
	return &measurePrinter{printer: p, Measure: measure, values: values, args: p.exprs(measure.Args, values)}
}

// apply calls one of DuckDB's functions over the measure's rows.
func (m *measurePrinter) apply(name, inside string) string {
	if m.Distinct {
		inside = "DISTINCT " + inside
	}
	return name + "(" + inside + ")" + m.over
}

func (m *measurePrinter) sql() string {
	if slices.Contains(sortedMeasures, m.Func) {
		return m.once([]string{m.sortedList()}, m.ofSortedList)
	}
	t := m.Col.T
	switch m.Func {
	case "count":
		if len(m.args) == 0 {
			return "count(*)" + m.over
		}
		return m.apply("count", m.args[0])
	case "sum":
		return m.sum(t)
	case "avg":
		total := plan.SumType(m.Args[0].Type())
		if total.Kind == schema.KindInteger {
			total = schema.NumberOf(schema.MaxPrecision, 0) // the mean fits even where the sum does not
		}
		return m.divide(m.sum(total), m.apply("count", m.args[0]), total, schema.Integer, t)
	case "min", "max", "bool_and", "bool_or":
		return m.cast(m.apply(m.Func, m.args[0]), m.Args[0].Type(), t, false)
	case "var_samp", "var_pop", "stddev_samp", "stddev_pop":
		x := as(m.args[0], schema.Float)
		return m.cast(m.apply(m.Func, x+" ORDER BY "+x), schema.Float, t, false)
	case "corr", "covar_samp", "covar_pop":
		pair := m.args[0] + ", " + m.args[1]
		return m.fill("CASE WHEN NOT isnan($1) THEN $1 END", []string{m.apply(m.Func, pair+" ORDER BY "+pair)})
	case "min_by", "max_by":
		return fmt.Sprintf("struct_extract(%[1]s(CASE WHEN %[2]s IS NOT NULL AND %[3]s IS NOT NULL THEN {k: %[3]s, x: %[2]s} END)%[4]s, 'x')",
			strings.TrimSuffix(m.Func, "_by"), m.args[0], m.args[1], m.over)
	case "only":
		return fmt.Sprintf("CASE WHEN count(*)%s > 1 THEN error(%s) ELSE min(%s)%s END",
			m.over, quoteText(ownError+"a subquery that stands for one value gave more than one row; add an aggregate or a stricter condition"), m.args[0], m.over)
	case "row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile", "lag", "lead", "first_value", "last_value", "nth_value":
		inside := strings.Join(m.args, ", ")
		if m.ignoreNulls {
			inside += " IGNORE NULLS"
		}
		return as(m.Func+"("+inside+")"+m.over, t)
	}
	return m.failf("cannot print the measure %s", m.Func)
}

func (m *measurePrinter) sum(t schema.Type) string {
	x := m.args[0]
	switch from := m.Args[0].Type(); {
	case from.Kind == schema.KindNull:
		return as(m.apply("min", x), t)
	case from.Kind != schema.KindFloat:
		return as(m.apply("sum", x), t)
	case m.Distinct:
		return m.apply("sum", x+" ORDER BY "+x)
	case m.Leftover && m.moving:
		return m.apply("sum", x)
	case m.Leftover:
		return fmt.Sprintf("sum(%[1]s ORDER BY %[1]s) FILTER (WHERE %[1]s IS NOT NULL)%s", x, m.over)
	}
	return m.floatSum(x)
}

// floatSum adds whole parts and fractions as 128-bit integers, which is exact in any order and several times quicker
// than sorting. Only the rare values that are too large or too small for that are sorted.
func (m *measurePrinter) floatSum(x string) string {
	const unit, smallest = "1237940039285380274899124224e0", "7.275957614183426e-12" // 2^90 and 2^-37
	fits, order := fmt.Sprintf("(abs(%[1]s) < %[2]s AND (abs(%[1]s) >= %[3]s OR %[1]s = 0))", x, unit, smallest), " ORDER BY "+x
	if m.moving { // sorting each frame would take quadratic time, so digits below 2^-90 are dropped instead
		fits, order = fmt.Sprintf("(abs(%s) < %s)", x, unit), ""
	}
	total := func(part string) string {
		sum := fmt.Sprintf("sum(CASE WHEN %s THEN CAST(%s AS HUGEINT) WHEN %s IS NOT NULL THEN 0 END)%s", fits, part, x, m.over)
		return fmt.Sprintf("(sign(%[1]s) * CAST(abs(%[1]s) AS DOUBLE))", sum) // DuckDB rounds a negative one twice
	}
	return fmt.Sprintf("(%s + %s / %s + coalesce(sum(%s%s) FILTER (WHERE NOT %s)%s, 0))",
		total("trunc("+x+")"), total("("+x+" - trunc("+x+")) * "+unit), unit, x, order, fits, m.over)
}

// sortedList is the values that are not null, in order; null if there are none.
func (m *measurePrinter) sortedList() string {
	x := m.args[0]
	if m.Distinct {
		x = "DISTINCT " + x
	}
	rows := fmt.Sprintf(" FILTER (WHERE %s IS NOT NULL)%s", m.args[0], m.over)
	order := m.ValueOrder()
	switch {
	case order == nil:
		return "list_sort(list(" + x + ")" + rows + ")"
	case m.Distinct: // by the values themselves, and not ascending
		return "list_reverse_sort(list(" + x + ")" + rows + ")"
	}
	var keys string
	for _, key := range order {
		keys += m.expr(key.Value, m.values) + direction(key.Descending, key.NullsFirst) + ", "
	}
	return "list(" + x + " ORDER BY " + keys + x + ")" + rows
}

func (m *measurePrinter) ofSortedList(args []string) string {
	list, from, t := args[0], m.Args[0].Type(), m.Col.T
	each := func(printOne func(element string) string) string {
		element := m.newName("v")
		return fmt.Sprintf("list_transform(%s, lambda %s: %s)", list, element, printOne(element))
	}
	switch m.Func {
	case "list":
		return "coalesce('[' || array_to_string(" + each(func(e string) string { return m.jsonOf(e, from) }) + ", ',') || ']', '[]')"
	case "string_agg":
		return "array_to_string(" + each(func(e string) string { return m.cast(e, from, schema.Text, false) }) + ", " + m.args[1] + ")"
	case "mode":
		return "list_mode(" + list + ")" // of equally common values, the first
	}
	share, shareType := as("0.5", schema.NumberOf(2, 1)), schema.NumberOf(2, 1)
	if m.Func != "median" {
		share, shareType = m.args[1], m.Args[1].Type()
	}
	wide := schema.NumberOf(schema.MaxPrecision, shareType.Scale)
	switch reaching := fmt.Sprintf("%s[greatest(1, CAST(ceil(len(%s) * %s) AS BIGINT))]", list, list, as(share, wide)); m.Func {
	case "percentile_disc":
		return reaching
	case "rows_below": // that value
		return as("list_position("+list+", "+reaching+") - 1", t)
	}
	place := as(fmt.Sprintf("(len(%s) - 1) * %s", list, as(share, wide)), wide)
	at := func(rounding string) string {
		return fmt.Sprintf("%s[CAST(%s(%s) AS BIGINT) + 1]", list, rounding, place)
	}
	return m.callGo("interpolate", []string{at("floor"), at("ceil"), as(place+" % 1", wide)}, []schema.Type{from, from, wide}, t)
}
