package bind

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

func isExplode(call *sql.Call) bool {
	return slices.Contains([]string{"explode", "unnest", "generate_series"}, strings.ToLower(call.Name))
}

func (e env) call(call *sql.Call) plan.Expr {
	name := strings.ToLower(call.Name)
	if ordered := call.Over != nil || e.block.implicit != nil; ordered && (name == "first" || name == "last") {
		return e.windowCall(asValueOfFrame(*call))
	}
	if (name == "first" || name == "last") && e.OfInsight && len(call.Args) == 1 && call.OrderBy == nil {
		if inner, isCall := call.Args[0].(*sql.Call); isCall && inner.Over != nil { // it has one value for the group already
			return e.expr(inner)
		}
		least := *call
		least.Name = "any_value"
		return e.call(&least)
	}
	if value, known := e.Client.constant(name); known && len(call.Args) == 0 {
		return value
	}
	if value := e.substringByPattern(call); value != nil {
		return value
	}
	if name == "date_part" {
		if value := e.partOfElapsed(call); value != nil {
			return value
		}
	}
	overRows := e.Dialect != plan.StreamFormula && (plan.IsAggregate(name) || plan.IsWindowOnly(name))
	switch {
	case overRows && strings.HasPrefix(name, "regr_"):
		return e.regression(call)
	case overRows && strings.HasPrefix(name, "grouping"):
		return e.groupingCall(call)
	case overRows && (call.Over != nil || e.block.implicit != nil):
		return e.windowCall(call)
	case overRows && plan.IsAggregate(name):
		return e.aggregateCall(call)
	case overRows:
		return e.fail(call, "%s needs a window; add OVER (PARTITION BY ... ORDER BY ...), or use a computeRelative node", call.Name)
	case isExplode(call):
		return e.fail(call, "%s must be the whole of a formula or of a selected column; compute with its result in a later step", call.Name)
	case asTimeWindow(call) != nil:
		return e.fail(call, "WINDOW(...) belongs in GROUP BY; select WINDOW.START and WINDOW.END")
	case call.Over != nil || call.Star || call.Distinct || call.Filter != nil || call.OrderBy != nil || call.IgnoreNulls:
		return e.misusedScalar(call)
	case name == "try_convert_currency":
		return e.convertCurrency(call)
	case name == "sequence" && len(call.Args) == 3 && e.asInterval(call.Args[2]) != nil:
		return e.apply(call, name, e.expr(call.Args[0]), e.expr(call.Args[1]), e.days(e.asInterval(call.Args[2])))
	case (name == "date_add" || name == "date_sub") && len(call.Args) == 2 && e.asInterval(call.Args[1]) != nil:
		return e.shift(call, e.expr(call.Args[0]), e.asInterval(call.Args[1]), name == "date_sub")
	}
	return e.apply(call, call.Name, e.arguments(name, call.Args)...)
}

// asValueOfFrame turns Spark's first(x[, ignoreNulls]) and last into the window functions that they are in a window.
func asValueOfFrame(call sql.Call) *sql.Call {
	call.Name += "_value"
	if len(call.Args) == 2 {
		if flag, ok := call.Args[1].(*sql.Literal); ok && flag.Kind == sql.Boolean {
			call.Args, call.IgnoreNulls = call.Args[:1], flag.Value == "true"
		}
	}
	return &call
}

// misusedScalar reports a function that is written like an aggregate. Most often its name is mistyped.
func (e env) misusedScalar(call *sql.Call) plan.Expr {
	if plan.IsAggregate(call.Name) || plan.IsWindowOnly(call.Name) {
		return e.fail(call, "%s cannot be used in %s, which sees one row at a time", call.Name, e.clause)
	}
	_, err := plan.NewMeasure(e.Dialect, call.Name, false)
	return e.fail(call, "%v; only aggregates and window functions take OVER, DISTINCT, FILTER, ORDER BY or *", err)
}

// unitFirst gives, for functions that take a unit of time first, their number of arguments in that form.
var unitFirst = map[string]int{
	"date_trunc": 2, "date_part": 2, "datepart": 2,
	"datediff": 3, "date_diff": 3, "dateadd": 3, "date_add": 3, "timestampdiff": 3, "timestampadd": 3,
}

// arguments reads the day of DATEDIFF(day, a, b) as a unit, even if there is such a column.
func (e env) arguments(function string, args []sql.Expr) []plan.Expr {
	if len(args) > 0 && unitFirst[function] == len(args) {
		if name, ok := args[0].(*sql.Name); ok && len(name.Parts) == 1 && !name.Quoted && sql.Unit(name.Parts[0]) != "" {
			return append([]plan.Expr{plan.Text(sql.Unit(name.Parts[0]))}, mapSlice(args[1:], e.expr)...)
		}
	}
	return mapSlice(args, e.expr)
}

// measure binds the function and arguments of an aggregate or a window function.
func (e env) measure(call *sql.Call) (plan.Measure, bool) {
	if call.Star && !strings.EqualFold(call.Name, "count") {
		e.fail(call, "only COUNT takes *; give %s a column", call.Name)
	}
	args, order := e.orderedArguments(call)
	filter := e.condition(call.Filter)
	if e.err != nil {
		return plan.Measure{}, false
	}
	measure, err := withArguments(e.binder, call, call.Name, args, func(args []plan.Expr) (plan.Measure, error) {
		return plan.NewMeasure(e.Dialect, call.Name, call.Distinct, args...)
	})
	if err == nil && order != nil {
		measure, err = measure.InOrder(order)
	}
	switch {
	case err != nil:
		e.fail(call, "%v", err)
	case filter == nil:
	case !plan.IsAggregate(call.Name):
		e.fail(call, "FILTER goes with an aggregate, and %s is not one", call.Name)
	case len(measure.Args) == 0:
		measure.Args = []plan.Expr{plan.If(filter, plan.Int(1), plan.Null(schema.Integer))}
	default: // aggregates ignore nulls
		measure.Args = slices.Clone(measure.Args)
		measure.Args[0] = plan.If(filter, measure.Args[0], plan.Null(measure.Args[0].Type()))
	}
	return measure, e.err == nil
}

// orderedArguments leaves out the order that aggregates use anyway: that of their own values, ascending.
func (e env) orderedArguments(call *sql.Call) (args []plan.Expr, order []plan.ValueKey) {
	args = mapSlice(call.Args, e.expr)
	for _, item := range call.OrderBy {
		order = append(order, plan.ValueKey{Value: e.expr(item.Expr), Descending: item.Descending, NullsFirst: item.NullsFirst})
	}
	if call.WithinGroup && len(order) > 0 && strings.HasPrefix(strings.ToLower(call.Name), "percentile") {
		args = append([]plan.Expr{order[0].Value}, args...)
	}
	if len(order) == 1 && !order[0].Descending && len(args) > 0 && alike(order[0].Value, args[0]) {
		return args, nil
	}
	return args, order
}

func alikeMeasures(a, b plan.Measure) bool {
	return a.Func == b.Func && a.Distinct == b.Distinct && slices.EqualFunc(a.Args, b.Args, alike)
}

func (e env) aggregateCall(call *sql.Call) plan.Expr {
	if call.IgnoreNulls {
		return e.fail(call, "%s ignores nulls already; remove IGNORE NULLS", call.Name)
	}
	inside := e.in("an aggregate's argument", allowNeither)
	inside.ungrouped = nil
	measure, ok := inside.measure(call)
	if !ok {
		return plan.Null(schema.Null)
	}
	owner := e.ownerOf(plan.ColumnsOf(measure.Args...))
	if owner.allowed&allowAggregates == 0 {
		return e.fail(call, "the aggregate %s cannot be used in %s%s", call.Name, owner.clause, adviceFor(owner.clause, "HAVING"))
	}
	block := owner.block
	block.uses[allowAggregates]++
	if i := slices.IndexFunc(block.measures, func(other plan.Measure) bool { return alikeMeasures(other, measure) }); i >= 0 {
		return block.measures[i].Col
	}
	block.measures = append(block.measures, measure)
	e.checkLimit(call, len(block.measures), MaxColumns, "aggregates")
	return measure.Col
}

func adviceFor(clause, filterClause string) string {
	if clause == "WHERE" {
		return "; move the condition to " + filterClause
	}
	return "; compute it in an earlier step or a subquery"
}

// ownerOf is the query that an aggregate of those columns belongs to: the innermost whose rows it reads.
func (e env) ownerOf(columns []*plan.Column) env {
	read := setOf(columns)
	if !slices.ContainsFunc(columns, func(column *plan.Column) bool { return e.subqueries[column] != nil }) {
		for scope := &e; scope != nil; scope = scope.outer {
			if slices.ContainsFunc(scope.fields, func(f field) bool { return read[f.column] }) {
				return *scope
			}
		}
	}
	return e
}
