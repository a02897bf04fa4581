package graph

import (
	"slices"

	"github.com/tarndata/tarn/internal/graph/export"
	"github.com/tarndata/tarn/internal/plan"
	"github.com/tarndata/tarn/internal/schema"
)

type joinType uint8

const (
	innerJoin joinType = iota
	leftJoin
	rightJoin
	fullJoin
	crossJoin
	lookup
	multiValueLookup
)

var joinTypes = map[string]joinType{
	"INNER": innerJoin, "LEFT_OUTER": leftJoin, "RIGHT_OUTER": rightJoin, "OUTER": fullJoin, "CROSS": crossJoin,
	"LOOKUP": lookup, "MULTI_VALUE_LOOKUP": multiValueLookup,
}

var joinAliases = map[string]string{"left": "LEFT_OUTER", "right": "RIGHT_OUTER", "full": "OUTER", "fullouter": "OUTER"}

// pairing is two frames with no column in common, and the keys on which their rows match. Null keys match nothing.
type pairing struct {
	left, right         frame
	leftKeys, rightKeys []*plan.Column
}

func join(s *site) frame {
	kind := choose(s, "join type", s.parameters.Get("joinType"), joinTypes, joinAliases)
	p := s.pair(kind != crossJoin, prefixOf(s.parameters.Get("leftQualifier")), prefixOf(s.parameters.Get("rightQualifier")))
	if s.checkDistinct(fieldsOf(slices.Concat(p.left.fields, p.right.fields)), "set another rightQualifier"); s.failed {
		return frame{}
	}
	switch kind {
	case leftJoin:
		return s.joined(plan.Left, p)
	case rightJoin:
		return s.joined(plan.Right, p)
	case fullJoin: // unmatched rows of the two sides must not look alike
		p.left, p.right = s.withJoinedIdentity(p.left), s.withJoinedIdentity(p.right)
		return s.joined(plan.Full, p)
	case lookup:
		return s.lookUp(p)
	case multiValueLookup:
		return s.lookUpAll(p)
	default:
		return s.joined(plan.Inner, p)
	}
}

func prefixOf(qualifier *export.Value) string {
	if qualifier.Text() == "" {
		return ""
	}
	return qualifier.Text() + "."
}

func (s *site) pair(keyed bool, leftPrefix, rightPrefix string) pairing {
	left, right := s.inputs[0], s.inputs[1]
	var leftKeys, rightKeys []*plan.Column
	if keyed {
		leftKeys, rightKeys = s.columns(left, s.parameters.Get("leftKeys").Names()), s.columns(right, s.parameters.Get("rightKeys").Names())
		if len(leftKeys) == 0 || len(leftKeys) != len(rightKeys) {
			s.failf("it has %d leftKeys and %d rightKeys; give the same number of each, at least one", len(leftKeys), len(rightKeys))
		}
	}
	p := pairing{left: *left, right: right.fresh(rightPrefix)}
	if leftPrefix != "" {
		p.left = left.fresh(leftPrefix)
	}
	if s.failed {
		return p
	}
	for i := range leftKeys {
		a, b := p.left.fields[slices.Index(left.fields, leftKeys[i])], p.right.fields[slices.Index(right.fields, rightKeys[i])]
		keys := s.common(s.expect(&p.left, a, b.T), s.expect(&p.right, b, a.T))
		p.leftKeys, p.rightKeys = append(p.leftKeys, p.left.hold(keys[0])), append(p.rightKeys, p.right.hold(keys[1]))
	}
	return p
}

func (s *site) joined(kind plan.JoinKind, p pairing) frame {
	rows := &plan.Join{Kind: kind, Left: p.left.rows, Right: p.right.rows}
	for i := range p.leftKeys {
		rows.Keys = append(rows.Keys, plan.JoinKey{Left: p.leftKeys[i], Right: p.rightKeys[i]})
	}
	f := frame{rows: rows, fields: slices.Concat(p.left.fields, p.right.fields), open: p.left.open || p.right.open}
	switch {
	case kind == plan.Left && plan.IsEmpty(p.right.rows):
		nulls := make([]field, len(p.right.fields))
		for i, column := range p.right.fields {
			nulls[i] = field{column.Name, plan.Null(column.T)}
		}
		p.left.open = f.open
		return p.left.reshape(append(fieldsOf(p.left.fields), nulls...))
	case (kind == plan.Inner || kind == plan.Left) && s.isUnique(p.right, p.rightKeys):
		f.identity = p.left.identity
	case (kind == plan.Inner || kind == plan.Right) && s.isUnique(p.left, p.leftKeys):
		f.identity = p.right.identity
	default:
		f.identity = slices.Concat(p.left.identity, p.right.identity)
	}
	const longestIdentity = 8
	if len(f.identity) > longestIdentity {
		f = s.withJoinedIdentity(f)
	}
	return f.reshape(fieldsOf(f.fields))
}

func (s *site) isUnique(f frame, columns []*plan.Column) bool {
	return plan.Covers(columns, f.identity) || s.facts.IsUnique(f.rows, columns)
}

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
	if !s.isUnique(p.right, p.rightKeys) {
		p.right = s.collect(p.right, distinct(p.rightKeys))
	}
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
			values[i] = s.call("json_elements", s.call("concat", plan.Text("["), measure.Col, plan.Text("]")), plan.Text("$"))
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
