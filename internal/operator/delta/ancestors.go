package delta

import "github.com/tarndata/tarn/internal/compile/plan"

func (p *Program) analyzeAncestors(n *plan.Ancestors) {
	p.store(n, n, []*plan.Column{n.Node, n.Ancestor})
	p.demand(n, []*plan.Column{n.Node}, false)
	p.demand(n, []*plan.Column{n.Ancestor}, false)
	p.demand(n.Input, []*plan.Column{n.Self}, false)
}

// ancestorsChange walks up again from the nodes whose own edges changed, and from everything that was below them.
func (r *run) ancestorsChange(n *plan.Ancestors) change {
	input := r.netChange(n.Input)
	if input.isEmpty() {
		return unchanged(n)
	}
	state := r.stored[n]
	self, node := []*plan.Column{n.Self}, []*plan.Column{n.Node}
	moved := r.selectionOf(input.touched(), self, []*plan.Column{n.Ancestor})
	below := plan.Select(r.state(state).find(moved), n.Node)
	affected := r.selectionOf(plan.UnionAll(below, moved.values), node, node)

	edges, visited := plan.Empty(n.Input.Columns()), affected.values
	frontier := affected.onto(self)
	for depth := 0; depth <= plan.MaxHierarchyDepth && !frontier.isEmpty(); depth++ {
		level := r.hold(r.rows(n.Input, frontier))
		edges = r.hold(plan.UnionAll(edges, level))
		parent := []*plan.Column{n.Parent}
		unvisited := plan.JoinOn(plan.Anti, plan.Where(level, plan.NotNull(n.Parent)), visited, parent, visited.Columns())
		frontier = r.selectionOf(unvisited, parent, self)
		visited = r.hold(plan.UnionAll(visited, frontier.values))
	}
	old := r.hold(r.state(state).located().find(affected))
	return r.updateState(state, old, r.hold(affected.keep(r.apply(n, edges))))
}
