package graph

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/schema"
)

// aggregation is one action over one value. A count of rows has no value.
type aggregation struct {
	name              string
	function          string
	distinct, numeric bool
	value             plan.Expr
}

var aggregations = map[string]aggregation{
	"COUNT": {function: "count"}, "UNIQUE": {function: "count", distinct: true}, "MIN": {function: "min"}, "MAX": {function: "max"},
	"SUM": {function: "sum", numeric: true}, "AVG": {function: "avg", numeric: true}, "MEDIAN": {function: "median", numeric: true},
	"STDDEV": {function: "stddev_samp", numeric: true}, "STDDEVP": {function: "stddev_pop", numeric: true},
	"VAR": {function: "var_samp", numeric: true}, "VARP": {function: "var_pop", numeric: true},
}

var aggregationAliases = map[string]string{"maximum": "MAX", "minimum": "MIN", "average": "AVG", "countdistinct": "UNIQUE"}

func aggregate(s *site) frame {
	groups := distinct(s.columns(s.input(), s.parameters.Get("groupings").Names()))
	var wanted []aggregation
	for _, item := range s.parameters.Get("aggregations").Items() {
		wanted = append(wanted, s.aggregation(item))
	}
	if kind := s.parameters.Get("nodeType"); kind.Text() != "" &&
		choose(s, "nodeType", kind, map[string]bool{"STANDARD": false, "HIERARCHICAL": true}, nil) {
		return s.rollUp(groups, wanted)
	}
	wanted = s.pivot(wanted)
	if len(groups)+len(wanted) == 0 {
		s.failf(`it has neither "groupings" nor "aggregations"`)
	}
	rows := s.aggregated(s.input().rows, groups, wanted)
	s.checkDistinct(fieldsOf(rows.Columns()), "rename the aggregation")
	return frame{rows: rows, fields: rows.Columns(), identity: groups}
}

func (s *site) aggregation(item *export.Value) aggregation {
	a := choose(s, "aggregation", item.Get("action"), aggregations, aggregationAliases)
	source := item.Get("source").Text()
	a.name = cmp.Or(item.Get("name").Text(), item.Get("action").Text()+"_"+cmp.Or(source, "Rows"))
	if a.function != "count" || a.distinct || source != "" && source != "*" {
		column := s.source(item, "source")
		if a.value = column; a.numeric {
			a.value = s.expect(s.input(), column, schema.Number)
		}
	}
	return a
}

func (s *site) aggregated(input plan.Node, groups []*plan.Column, wanted []aggregation) *plan.Aggregate {
	rows := &plan.Aggregate{Input: input, Groups: groups}
	for _, a := range wanted {
		var args []plan.Expr
		if a.value != nil {
			args = append(args, a.value)
		}
		measure := s.measure(a.function, a.distinct, args...)
		measure.Col.Name, rows.Measures = a.name, append(rows.Measures, measure)
	}
	return rows
}

func (s *site) measure(function string, distinct bool, args ...plan.Expr) plan.Measure {
	measure, err := plan.NewMeasure(plan.BatchFormula, function, distinct, args...)
	if err != nil {
		s.check(nil, err)
		return plan.Measure{Col: plan.NewColumn(function, schema.Null), Func: function}
	}
	return measure
}

var notInNames = regexp.MustCompile(`[^\pL\pN_]+`)

// pivot repeats each aggregation for each listed combination of values, as VALUE_NAME.
func (s *site) pivot(wanted []aggregation) (pivoted []aggregation) {
	names, combinations := s.pivotValues()
	if len(names) == 0 {
		return wanted
	}
	if len(combinations)*len(wanted) > MaxColumns || len(combinations) == 0 {
		s.failf("the pivot must list its values, and yield at most %d fields", MaxColumns)
		return nil
	}
	columns := s.columns(s.input(), names)
	for _, values := range combinations {
		if len(values) != len(columns) {
			s.failf("the pivot has %d source fields, but a combination of %d values", len(columns), len(values))
			return nil
		}
		var matches []plan.Expr
		var labels []string
		for i, value := range values {
			match, label := plan.IsNull(columns[i]), "null"
			if value.Kind() != export.Null {
				match, label = s.compare("=", columns[i], value), notInNames.ReplaceAllString(value.Text(), "_")
			}
			matches, labels = append(matches, match), append(labels, label)
		}
		for _, a := range wanted {
			a.name = strings.Join(labels, "_") + "_" + a.name
			a.value = s.ifElse(plan.And(matches...), cmp.Or[plan.Expr](a.value, plan.Int(1)), nil)
			pivoted = append(pivoted, a)
		}
	}
	return pivoted
}

func (s *site) pivotValues() (names []string, combinations [][]*export.Value) {
	pivot := s.parameters.Get("pivot_v2")
	if names = pivot.Get("sourceFields").Names(); len(names) > 0 {
		for _, combination := range pivot.Get("valueCombinations").Items() {
			combinations = append(combinations, combination.Items())
		}
		return names, combinations
	}
	combinations = [][]*export.Value{nil}
	for _, pivot := range s.parameters.Get("pivots").Items() {
		var extended [][]*export.Value
		for _, combination := range combinations {
			for _, value := range pivot.Get("values").Items() {
				if len(extended) <= MaxColumns {
					extended = append(extended, append(slices.Clip(combination), value))
				}
			}
		}
		names, combinations = append(names, s.required(pivot, "sourceField")), extended
	}
	return names, combinations
}
