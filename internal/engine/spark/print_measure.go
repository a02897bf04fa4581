package spark

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

func (p *printer) aggregate(n *plan.Aggregate) relation {
	input, measures := withPlainArguments(n.Input, n.Measures)
	r := p.input(input, input.Columns())
	groups := p.exprs(plan.Exprs(n.Groups), r.values)
	for _, measure := range measures {
		r.values[measure.Col] = value{p.placed(measure.Col, p.newMeasure(measure, r.values).sql), true}
	}
	switch {
	case len(groups) > 0:
		return p.subquery(p.selectOf(r, n.Columns())+" GROUP BY "+strings.Join(groups, ", "), n.Columns())
	case len(measures) == 0:
		return p.subquery("SELECT true AS c0", nil)
	}
	return p.closed(r, n.Columns())
}

// withPlainArguments computes the measures' arguments first, so that their SQL may repeat them.
func withPlainArguments(input plan.Node, measures []plan.Measure) (plan.Node, []plan.Measure) {
	extended := &plan.Project{Input: input, Cols: slices.Clone(input.Columns()), Exprs: plan.Exprs(input.Columns())}
	measures = slices.Clone(measures)
	for i := range measures {
		measures[i].Args = slices.Clone(measures[i].Args)
		for j, arg := range measures[i].Args {
			_, isColumn := arg.(*plan.Column)
			if _, isConstant := arg.(*plan.Literal); !isColumn && !isConstant {
				column := plan.NewColumn(measures[i].Col.Name, arg.Type())
				extended.Cols, extended.Exprs, measures[i].Args[j] = append(extended.Cols, column), append(extended.Exprs, arg), column
			}
		}
	}
	return extended, measures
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

// apply calls one of Spark's functions over the measure's rows.
func (m *measurePrinter) apply(name, inside string) string { return name + "(" + inside + ")" + m.over }

func (m *measurePrinter) sql() string {
	t := m.Col.T
	switch m.Func {
	case "count":
		return m.count()
	case "sum":
		return m.sum(t)
	case "avg":
		total := plan.SumType(m.Args[0].Type())
		if total.Kind == schema.KindInteger {
			total = wide(0) // the mean fits even where the sum does not
		}
		return as(m.divide(m.sum(total), m.count(), total, schema.Integer, t), t)
	case "min", "max", "bool_and", "bool_or":
		return m.cast(m.apply(m.Func, m.args[0]), m.Args[0].Type(), t, false)
	case "var_samp", "var_pop", "stddev_samp", "stddev_pop", "corr", "covar_samp", "covar_pop":
		pairs := m.sorted(m.fill("CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN named_struct('x', $1, 'y', $2) END",
			as(m.args[0], schema.Float)+" + 0D", as(m.args[len(m.args)-1], schema.Float)+" + 0D"))
		return m.cast(m.fill(ofMoments(m.Func), m.moments(pairs)), schema.Float, t, false)
	case "min_by", "max_by":
		pair := fmt.Sprintf("CASE WHEN %[1]s IS NOT NULL AND %[2]s IS NOT NULL THEN named_struct('k', %[2]s, 'x', %[1]s) END", m.args[0], m.args[1])
		return "(" + m.apply(strings.TrimSuffix(m.Func, "_by"), pair) + ").x"
	case "only":
		return fmt.Sprintf("CASE WHEN %s > 1 THEN %s ELSE %s END", m.apply("count", "*"),
			m.raise("a subquery that stands for one value gave more than one row; add an aggregate or a stricter condition"), m.apply("min", m.args[0]))
	case "mode":
		if m.Distinct {
			return m.apply("min", m.args[0])
		}
		return m.apply("mode", m.value()+", true") // of equally common values, the least
	case "median", "percentile_cont", "percentile_disc", "rows_below":
		return m.let(m.sorted(m.value()), m.percentile)
	case "list":
		return listOf(m.each(m.ordered(), func(x string) string { return m.jsonOf(x, m.Args[0].Type()) }))
	case "string_agg":
		texts := m.each("$1", func(x string) string { return m.cast(x, m.Args[0].Type(), schema.Text, false) })
		return m.fill("CASE WHEN size($1) > 0 THEN array_join("+texts+", "+m.args[1]+") END", m.ordered())
	}
	return as(m.windowOnly(), t)
}

func (m *measurePrinter) value() string { return unsignedZero(m.args[0], m.Args[0].Type()) }

// sorted is the values that are not null, in order.
func (m *measurePrinter) sorted(value string) string {
	if m.Distinct {
		return "sort_array(array_distinct(" + m.apply("collect_set", value) + "))" // the set keeps NaNs apart
	}
	return "sort_array(" + m.apply("collect_list", value) + ")"
}

// ordered is sorted, or else the values in the measure's own order.
func (m *measurePrinter) ordered() string {
	order := m.ValueOrder()
	switch {
	case order == nil:
		return m.sorted(m.value())
	case m.Distinct: // by the values themselves, and not ascending
		return "reverse(" + m.sorted(m.value()) + ")"
	}
	a, b, fields, tests := m.newName("v"), m.newName("v"), "'x', "+m.value(), ""
	for i, key := range append(order, plan.ValueKey{Value: m.Args[0]}) {
		sign := map[bool]int{false: 1, true: -1}
		fields += fmt.Sprintf(", 'k%d', %s", i, m.expr(key.Value, m.values))
		tests += fmt.Sprintf(" WHEN NOT (%[1]s.k%[3]d <=> %[2]s.k%[3]d) THEN CASE WHEN %[1]s.k%[3]d IS NULL THEN %[4]d WHEN %[2]s.k%[3]d IS NULL THEN 0 - %[4]d"+
			" WHEN %[1]s.k%[3]d > %[2]s.k%[3]d THEN %[5]d ELSE 0 - %[5]d END", a, b, i, sign[key.NullsFirst], sign[key.Descending])
	}
	rows := m.apply("collect_list", "CASE WHEN "+m.args[0]+" IS NOT NULL THEN named_struct("+fields+") END")
	return m.each(fmt.Sprintf("array_sort(%s, (%s, %s) -> CASE%s ELSE 0 END)", rows, a, b, tests), func(row string) string { return row + ".x" })
}

func (m *measurePrinter) count() string {
	switch {
	case len(m.args) == 0:
		return m.apply("count", "*")
	case !m.Distinct:
		return m.apply("count", m.args[0])
	case m.over == "":
		return m.apply("count", "DISTINCT "+m.args[0])
	}
	return as("size("+m.sorted(m.value())+")", schema.Integer) // Spark has no DISTINCT in windows
}

func (m *measurePrinter) sum(t schema.Type) string {
	x, from := m.args[0], m.Args[0].Type()
	total := wide(from.Scale) // an integer's total may overflow on the way, and then fit
	switch {
	case from.Kind == schema.KindNull:
		return m.cast(m.apply("min", x), from, t, false)
	case from.Kind == schema.KindFloat && m.Distinct:
		return m.addedInTurn(m.sorted(m.value()), from)
	case from.Kind == schema.KindFloat:
		return m.floatSum(x)
	case m.Distinct && m.over != "":
		return m.cast(m.addedInTurn(m.sorted(x), total), total, t, false)
	case m.Distinct:
		return m.cast(m.apply("sum", "DISTINCT "+as(x, total)), total, t, false)
	}
	return m.cast(m.apply("sum", as(x, total)), total, t, false)
}

// addedInTurn is null for no values.
func (m *measurePrinter) addedInTurn(values string, t schema.Type) string {
	total, next := m.newName("v"), m.newName("v")
	return fmt.Sprintf("aggregate(%s, %s, (%s, %s) -> %s)", values, as("NULL", t), total, next, as("coalesce("+total+", "+as("0", t)+") + "+next, t))
}

// floatSum gives the bits that the embedded engine does: whole parts and fractions are added as exact integers, and
// only the rare values that are too large or too small for that are sorted.
func (m *measurePrinter) floatSum(x string) string {
	const unit, smallest = "1237940039285380274899124224D", "7.275957614183426E-12D" // 2^90 and 2^-37
	const half, word = "35184372088832", "18446744073709551616"                      // 2^45 and 2^64
	fits := fmt.Sprintf("(abs(%[1]s) < %[2]s AND (abs(%[1]s) >= %[3]s OR %[1]s = 0))", x, unit, smallest)
	if m.moving {
		fits = fmt.Sprintf("(abs(%s) < %s)", x, unit)
	}
	total := func(part string) string { // in halves, since only a float below 2^63 converts exactly
		sum := func(value string) string {
			return m.apply("sum", as(fmt.Sprintf("CASE WHEN %s THEN CAST(%s AS long) WHEN %s IS NOT NULL THEN 0 END", fits, value, x), wide(0)))
		}
		exact := "(" + sum(part+" / "+half+"D") + " * " + half + "BD + " + sum("rint("+part+" % "+half+"D)") + ")"
		return m.let(exact, func(exact string) string { // rounds each word of 64 bits, and then their sum
			low := "(" + exact + " % " + word + "BD)"
			return "(" + as(low, schema.Float) + " + " + as("("+exact+" - "+low+")", schema.Float) + ")"
		})
	}
	rest := m.addedInTurn(m.sorted("CASE WHEN NOT "+fits+" THEN "+x+" END"), schema.Float)
	return fmt.Sprintf("(%s + %s / %s + coalesce(%s, 0D))", total("("+x+" - "+x+" % 1)"), total("("+x+" % 1 * "+unit+")"), unit, rest)
}

func (m *measurePrinter) percentile(values string) string {
	text := "0.5"
	if m.Func != "median" {
		share, _ := constant[schema.Decimal](m.Args[1])
		text = share.String()
	}
	_, decimals, _ := strings.Cut(text, ".")
	share, from := as(text+"BD", schema.NumberOf(len(decimals)+1, len(decimals))), m.Args[0].Type()
	at := func(place string) string { return "get(" + values + ", CAST(" + place + " AS int))" }
	switch reaching := at("greatest(ceil(size(" + values + ") * " + share + ") - 1, 0)"); m.Func {
	case "percentile_disc":
		return reaching
	case "rows_below": // that value
		return "(array_position(" + values + ", " + reaching + ") - 1)"
	}
	place := "((size(" + values + ") - 1) * " + share + ")"
	low, high, part := at("floor("+place+")"), at("ceil("+place+")"), as(place+" % 1", schema.NumberOf(len(decimals)+1, len(decimals)))
	if from.Kind == schema.KindFloat {
		return m.fill("CASE WHEN $1 = $2 THEN $1 ELSE $1 * (1 - $3) + $2 * $3 END", low, high, as(part, schema.Float))
	}
	if from.Scale+len(decimals) > schema.MaxPrecision-10 {
		return m.refusef("%s of a number with %d decimals (ROUND it first)", strings.ToUpper(m.Func), from.Scale)
	}
	return as(m.fill("CASE WHEN $1 = $2 THEN "+as("$1", m.Col.T)+" ELSE "+as("$1 + ($2 - $1) * $3", m.Col.T)+" END",
		as(low, wide(from.Scale)), as(high, wide(from.Scale)), part), m.Col.T)
}

func (m *measurePrinter) windowOnly() string {
	args := slices.Clone(m.args)
	if at := map[string]int{"ntile": 1, "lag": 2, "lead": 2, "nth_value": 2}[m.Func] - 1; at >= 0 && at < len(args) {
		count, fixed := constant[int64](m.Args[at])
		if !fixed {
			return m.refusef("%s by a computed number of rows", strings.ToUpper(m.Func))
		}
		args[at] = fmt.Sprint(max(-math.MaxInt32, min(count, math.MaxInt32)))
	}
	switch m.Func {
	case "row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile", "lag", "lead", "first_value", "last_value", "nth_value":
		if m.ignoreNulls {
			return m.Func + "(" + strings.Join(args, ", ") + ") IGNORE NULLS" + m.over
		}
		return m.apply(m.Func, strings.Join(args, ", "))
	}
	return m.refusef("%s", strings.ToUpper(m.Func))
}
