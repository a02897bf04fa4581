package graph

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/project"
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
	p = s.matchMembers(p, kind)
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
			s.failAs(project.UnmatchedKeys, "", "it has %d leftKeys and %d rightKeys; give the same number of each, at least one", len(leftKeys), len(rightKeys))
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
		if (a.T == schema.List) != (b.T == schema.List) { // see matchMembers
			p.leftKeys = append(p.leftKeys, p.left.hold(plan.Convert(a, schema.Text)))
			p.rightKeys = append(p.rightKeys, p.right.hold(plan.Convert(b, schema.Text)))
			continue
		}
		keys := s.common(s.expect(&p.left, a, b.T), s.expect(&p.right, b, a.T))
		p.leftKeys, p.rightKeys = append(p.leftKeys, p.left.hold(keys[0])), append(p.rightKeys, p.right.hold(keys[1]))
	}
	return p
}

// matchMembers makes a multi-value key match by each of its values, when the other side's key is a single one.
func (s *site) matchMembers(p pairing, kind joinType) pairing {
	spread := func(f *frame, keys, others []*plan.Column) (found bool) {
		for i, key := range keys {
			if key.T == schema.List && others[i].T != schema.List {
				var member plan.Expr
				*f, member = s.elements(*f, key, "$")
				keys[i], found = f.hold(member), true
			}
		}
		return found
	}
	spread(&p.right, p.rightKeys, p.leftKeys)
	if !slices.ContainsFunc(p.leftKeys, func(key *plan.Column) bool { return key.T == schema.List }) {
		return p
	}
	// The left rows must stay whole, so their members find the matches, which then join them by identity.
	left := p.left
	if len(left.identity) != 1 || !s.facts.NeverNull(left.rows, left.identity[0]) {
		left = s.withJoinedIdentity(left)
	}
	members := frame{rows: left.rows, fields: p.leftKeys, identity: left.identity}.fresh("")
	keys, owner := members.fields, members.identity[0]
	if !spread(&members, keys, p.rightKeys) {
		return p
	}
	matches := &plan.Join{Kind: plan.Inner, Left: plan.Distinct(members.rows, distinct(keys, []*plan.Column{owner})...), Right: p.right.rows}
	if kind == rightJoin || kind == fullJoin {
		matches.Kind = plan.Right
	}
	for i, key := range keys {
		matches.Keys = append(matches.Keys, plan.JoinKey{Left: key, Right: p.rightKeys[i]})
	}
	right := p.right
	right.rows, right.identity = matches, append(slices.Clip(right.identity), owner)
	return pairing{left, right, left.identity, []*plan.Column{owner}}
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
