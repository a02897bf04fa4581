package graph

import (
	"cmp"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// hierarchy walks the input's selfField and parentField. It gives the input with the self column as the walk has it.
func (s *site) hierarchy() (frame, *plan.Ancestors) {
	self, parent := s.source(s.parameters, "selfField"), s.source(s.parameters, "parentField")
	if self == parent {
		s.failf("selfField and parentField are both %s; name the field that holds each row's parent", self.Name)
	}
	f, ids := *s.input(), s.common(self, parent)
	self, parent = f.hold(ids[0]), f.hold(ids[1])
	return f, &plan.Ancestors{
		Input: f.rows, Self: self, Parent: parent,
		Node: plan.NewColumn("node", self.T), Ancestor: plan.NewColumn("ancestor", self.T), Depth: plan.NewColumn("depth", schema.Integer),
	}
}

// flatten adds each row's ancestors: as a path from the nearest to the root, and as a multi-value field.
func flatten(s *site) frame {
	f, walk := s.hierarchy()
	pathName, listName := s.parameters.Get("pathField").Name(), s.parameters.Get("multiField").Name()
	if pathName == "" && listName == "" {
		s.failf(`"pathField" or "multiField" is missing`)
	}
	var ancestors plan.Node = walk
	if !s.parameters.Get("includeSelfId").Bool() {
		ancestors = plan.Where(walk, plan.Compare(">", walk.Depth, plan.Int(0)))
	}
	// string_agg sorts its values, so each gets its depth in front, behind a mark by which to remove it.
	const mark = "\x1f"
	id := s.cast(walk.Ancestor, schema.Text)
	ranked := s.call("concat", plan.Text(mark), s.call("lpad", s.cast(walk.Depth, schema.Text), plan.Int(4), plan.Text("0")), id)
	path := s.measure("string_agg", false, ranked, plan.Text(cmp.Or(s.parameters.Get("delimiter").Text(), `\`)))
	list := s.measure("list", false, id)
	paths := &plan.Aggregate{Input: ancestors, Groups: []*plan.Column{walk.Node}, Measures: []plan.Measure{path, list}}
	f.rows = &plan.Join{Kind: plan.Left, Left: f.rows, Right: paths, Keys: []plan.JoinKey{{Left: walk.Self, Right: walk.Node}}}

	added := []field{{listName, s.call("coalesce", list.Col, &plan.Literal{Value: "[]", T: schema.List})}, {pathName, s.call("regexp_replace", path.Col, plan.Text(mark+`\d{4}`), plan.Text(""))}}
	return f.with(slices.DeleteFunc(added, func(f field) bool { return f.name == "" })...)
}

// rollUp adds to each row the aggregations over it and all the rows below it, within its groups.
func (s *site) rollUp(groups []*plan.Column, wanted []aggregation) frame {
	var share plan.Expr
	if s.parameters.Get("percentageField").Text() != "" {
		share = s.expect(s.input(), s.source(s.parameters, "percentageField"), schema.Number)
	}
	f, walk := s.hierarchy()
	if s.failed {
		return f
	}
	groups = slices.DeleteFunc(groups, func(c *plan.Column) bool {
		return c == f.find(s.parameters.Get("selfField").Text()) || c == f.find(s.parameters.Get("parentField").Text())
	})
	var links plan.Node = walk
	if share != nil {
		var weight plan.Expr
		links, weight = s.weighted(f, walk, share)
		for i, a := range wanted {
			if a.numeric {
				wanted[i].value = s.call("*", a.value, weight)
			}
		}
	}
	below := &plan.Join{Kind: plan.Inner, Left: f.rows, Right: links, Keys: []plan.JoinKey{{Left: walk.Self, Right: walk.Node}}}
	totals := plan.Rename(s.aggregated(below, append([]*plan.Column{walk.Ancestor}, groups...), wanted))
	keys, results := totals.Columns()[:1+len(groups)], totals.Columns()[1+len(groups):]
	joined := plan.JoinOn(plan.Left, f.rows, totals, append([]*plan.Column{walk.Self}, groups...), keys)
	joined.Keys[0].NullsEqual, f.rows = false, joined
	return f.with(fieldsOf(results)...)
}

// weighted yields each node and ancestor, with the part of the node that counts towards that ancestor: the product of
// the percentages on the way up, without the ancestor's own. A row with no percentage counts in full.
func (s *site) weighted(f frame, walk *plan.Ancestors, percentage plan.Expr) (plan.Node, plan.Expr) {
	shares := plan.Rename(s.aggregated(f.rows, []*plan.Column{walk.Self}, []aggregation{{function: "max", value: percentage}}))
	owner, share := shares.Columns()[0], shares.Columns()[1]
	way := plan.Rename(walk)
	node, passed, depth := way.Columns()[0], way.Columns()[1], way.Columns()[2]
	steps := &plan.Join{Kind: plan.Left, Left: way, Right: shares, Keys: []plan.JoinKey{{Left: passed, Right: owner}}}
	pairs := &plan.Join{Kind: plan.Inner, Left: walk, Right: steps, Keys: []plan.JoinKey{{Left: walk.Node, Right: node}}}

	// There is no product of a group, so this adds logarithms, and keeps the nine decimals that are certain.
	counts := plan.And(plan.Compare("<", depth, walk.Depth), plan.NotNull(share))
	positive := s.call(">", share, plan.Int(0))
	logarithm := s.call("ln", s.call("/", s.cast(share, schema.Float), plan.Int(100)))
	logarithms := s.measure("sum", false, s.ifElse(plan.And(counts, positive), logarithm, nil))
	zeros := s.measure("count", false, s.ifElse(plan.And(counts, plan.Not(positive)), plan.Int(1), nil))
	product := s.cast(s.call("exp", s.call("coalesce", logarithms.Col, plan.Int(0))), schema.NumberOf(18, 9))
	links := &plan.Aggregate{Input: pairs, Groups: []*plan.Column{walk.Node, walk.Ancestor}, Measures: []plan.Measure{logarithms, zeros}}
	return links, s.ifElse(plan.Compare("=", zeros.Col, plan.Int(0)), product, s.cast(plan.Int(0), product.Type()))
}
