package graph

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Preview yields one node's fields; for an output node, those that reach it. Only that node and what it reads must be
// sound, so the graph may be a draft with no output. The plan is nil after a fault.
func Preview(t *project.Transform, nodeID string, catalog step.Catalog) (plan.Node, []project.Problem) {
	g, problems := Read(t.Graph)
	if g == nil {
		return nil, problems
	}
	nodes := slices.Concat(g.nodes, g.unused)
	wanted := first(nodes, func(n *node) bool { return n.id == nodeID })
	if wanted == nil {
		return nil, []project.Problem{project.Faultf(t.Graph.At, "there is no node %q in the graph", nodeID)}
	}
	c := newCompiler(g)
	needed := map[*node]bool{wanted: true}
	for queue := []*node{wanted}; len(queue) > 0; queue = queue[1:] {
		c.problems = append(c.problems, queue[0].faults...)
		for _, source := range queue[0].sources {
			if !needed[source] {
				needed[source], queue = true, append(queue, source)
			}
		}
	}
	c.table = func(name schema.Name) (*schema.Table, error) { return catalog.Table(name, name.Layer) }
	c.compileNodes(slices.DeleteFunc(nodes, func(n *node) bool { return !needed[n] }))
	f, compiled := c.frames[wanted]
	if !compiled {
		return nil, c.problems
	}
	return plan.Select(f.rows, f.fields...), c.problems
}
