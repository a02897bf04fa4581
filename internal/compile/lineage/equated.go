package lineage

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// equating finds the fields in which a plan expects the same values.
type equating struct {
	traced map[plan.Node]columns
	// furthest limits how a compared value may be made of a field that still counts as holding it. A date's month
	// is not the date, and an id inside a made-up address is no address.
	furthest map[Field]Kind
	links    []Link
}

func equated(root plan.Node, traced map[plan.Node]columns) []Link {
	e := &equating{traced: traced, furthest: map[Field]Kind{}}
	for _, n := range plan.Nodes(root) {
		switch n := n.(type) {
		case *plan.Scan:
			e.scan(n)
		case *plan.Filter:
			e.condition(n.Where, traced[n])
		case *plan.Join:
			for _, key := range n.Keys {
				e.equate(traced[n.Left][key.Left], traced[n.Right][key.Right])
			}
			in := maps.Clone(traced[n.Left])
			maps.Copy(in, traced[n.Right])
			e.condition(n.On, in)
		case *plan.Aggregate:
			e.bags(n)
		}
	}
	return e.links
}

func (e *equating) scan(n *plan.Scan) {
	for _, name := range n.Fields {
		field, _ := n.Table.Field(name)
		switch own := FieldOf(n.Table, name); {
		case field.Type.Kind != schema.KindText:
			e.furthest[own] = Cleaned
		case IsID(n.Table, field):
			e.furthest[own] = Computed
		}
	}
}

func (e *equating) condition(condition plan.Expr, in columns) {
	plan.Visit(condition, func(part plan.Expr) {
		call, calls := part.(*plan.Call)
		if !calls {
			return
		}
		switch call.Func {
		case "=", "same", "in":
			for _, other := range call.Args[1:] {
				e.equate(in.of(call.Args[0]), in.of(other))
			}
		case "like", "ilike": // by a pattern that is a field's whole value
			pattern := maps.Clone(in.of(call.Args[1]))
			maps.DeleteFunc(pattern, func(_ Field, kind Kind) bool { return !kind.Within(Cleaned) })
			e.equate(in.of(call.Args[0]), pattern)
		}
	})
}

// bags reads EXCEPT and INTERSECT, which count each side's rows in a union of the two.
func (e *equating) bags(n *plan.Aggregate) {
	union, unites := n.Input.(*plan.Union)
	isOther := func(m plan.Measure) bool { return m.Func != "count" || len(m.Args) == 0 }
	if !unites || len(union.Inputs) != 2 || len(n.Measures) == 0 || slices.ContainsFunc(n.Measures, isOther) {
		return
	}
	left, right := union.Inputs[0], union.Inputs[1]
	for _, group := range n.Groups {
		at := slices.Index(union.Cols, group)
		e.equate(e.traced[left][left.Columns()[at]], e.traced[right][right.Columns()[at]])
	}
}

func (e *equating) equate(a, b sources) {
	e.expect(a, b)
	e.expect(b, a)
}

// expect links one side of an equality to the other, unless the other is a mix of several fields.
func (e *equating) expect(side, other sources) {
	for from, fromKind := range side {
		for to, toKind := range other {
			holds := toKind.Within(Cleaned) || len(other) == 1 && toKind.Within(cmp.Or(e.furthest[to], Combined))
			if from != to && fromKind.Within(Combined) && holds {
				e.links = append(e.links, Link{from, to, Joined})
			}
		}
	}
}
