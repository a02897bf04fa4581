package graph

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// lookUp gives each left row its first match: the one with the lowest key in its source.
func (s *site) lookUp(p pairing) frame {
	if !s.isUnique(p.right, p.rightKeys) {
		p.right = p.right.firstPer(p.rightKeys)
		p.right.identity = p.rightKeys
	}
	return s.joined(plan.Left, p)
}

// lookUpAll gives each left row all its matches. As in recipes, numbers are added up, a time is the earliest, and
// anything else is a multi-value field of the distinct values.
func (s *site) lookUpAll(p pairing) frame {
	p.right = s.collect(p.right, distinct(p.rightKeys))
	return s.joined(plan.Left, p)
}

func (s *site) collect(f frame, keys []*plan.Column) frame {
	grouped := &plan.Aggregate{Input: f.rows, Groups: keys}
	values := plan.Exprs(f.fields)
	for i, column := range f.fields {
		var measure plan.Measure
		switch {
		case slices.Contains(keys, column):
			continue
		case column.T.IsNumeric():
			measure = s.measure("sum", false, column)
		case column.T.IsTime():
			measure = s.measure("min", false, column)
		case column.T == schema.List:
			members := s.call("regexp_extract", column, plan.Text(`(?s)^\[(.*)\]$`), plan.Int(1))
			measure = s.measure("string_agg", true, s.call("nullif", members, plan.Text("")), plan.Text(","))
		default:
			measure = s.measure("list", true, column)
		}
		grouped.Measures, values[i] = append(grouped.Measures, measure), measure.Col
		if column.T == schema.List { // the members of all the lists make one
			all := s.call("json_elements", s.call("concat", plan.Text("["), measure.Col, plan.Text("]")), plan.Text("$"))
			values[i] = s.call("array_distinct", all)
		}
	}
	result := frame{rows: grouped, identity: keys, open: f.open}
	for i, value := range values {
		column := result.hold(value)
		column.Name, result.fields = f.fields[i].Name, append(result.fields, column)
	}
	return result
}

// update overwrites fields of each left row that has a match with the values of its first one.
func update(s *site) frame {
	var names [][2]string
	for _, pair := range s.parameters.Get("updateColumns").Members() {
		left, right := pair.Key, pair.Text()
		if a, b := s.inputs[0], s.inputs[1]; (a.find(left) == nil || b.find(right) == nil) && a.find(right) != nil && b.find(left) != nil {
			left, right = right, left
		}
		names = append(names, [2]string{s.column(s.inputs[0], left).Name, s.column(s.inputs[1], right).Name})
	}
	if len(names) == 0 {
		s.failf(`"updateColumns" is missing; map each left field to the right field that replaces it`)
	}
	const prefix = "update from."
	p := s.pair(true, "", prefix)
	if s.failed {
		return frame{}
	}
	p.right.fields = append(p.right.fields, p.right.hold(plan.Bool(true)))
	f := s.lookUp(p)
	matched := plan.NotNull(f.fields[len(f.fields)-1])
	fields := fieldsOf(f.fields[:len(p.left.fields)])
	for _, pair := range names {
		old := f.find(pair[0])
		values := s.common(f.find(prefix+pair[1]), old)
		fields[slices.Index(f.fields, old)].value = plan.If(matched, values[0], values[1])
	}
	return f.reshape(fields)
}
