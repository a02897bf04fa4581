package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/define/view"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Draft is a graph that is being built: every node is compiled as far as it can be, whether or not it leads to an output.
type Draft struct {
	// Nodes has each node after its sources.
	Nodes []*DraftNode
	// Problems holds every fault and warning of the nodes, as a check words them.
	Problems []project.Problem
}

// DraftNode is one node of a Draft.
type DraftNode struct {
	Definition int               `json:"definition" doc:"Which of the transform's definitions holds it, from 0"`
	ID         string            `json:"id"`
	Fields     []schema.Field    `json:"fields" nullable:"false" doc:"What it yields; for an output, what it writes"`
	Faults     []string          `json:"faults" nullable:"false"`
	Warnings   []string          `json:"warnings" nullable:"false"`
	Problems   []project.Problem `json:"problems" nullable:"false" doc:"Its faults and warnings, with their codes"`
	Waiting    bool              `json:"waiting,omitempty" doc:"A node that it reads has a fault"`
	Unused     bool              `json:"unused,omitempty" doc:"It leads to no output, so it is not run"`
	Grain      [][]string        `json:"grain" nullable:"false" doc:"Each list of fields is certain to tell its rows apart. An empty one means a single row"`
	Tables     []string          `json:"tables,omitempty" doc:"Those of a flattenJson node"`
	Object     string            `json:"object,omitempty" doc:"What it loads or writes"`
	Key        []string          `json:"key,omitempty" doc:"An output's key, if the definition or the export names one"`
	Narrowed   []string          `json:"narrowed,omitempty" doc:"A shorter key for an output: its grain, less the fields that the others fix"`
	Unbuilt    string            `json:"unbuilt,omitempty" doc:"An object behind it that must be run before it can be previewed"`
	// Rows yields Fields. It is nil if they are not known.
	Rows plan.Node `json:"-"`
}

// NewDraft compiles a transform's graph. It is nil if the file holds none.
func NewDraft(t *project.Transform, catalog step.Catalog) (*Draft, []project.Problem) {
	g, problems := Read(t.Graph)
	if g == nil {
		return nil, problems
	}
	d, c := &Draft{}, newCompiler(g)
	c.table = func(name schema.Name) (*schema.Table, error) { return catalog.Table(name, name.Layer) }
	drafted := map[*node]*DraftNode{}
	for i, n := range slices.Concat(g.nodes, g.unused) {
		c.problems = slices.Clone(n.faults)
		c.compileNodes([]*node{n})
		described := &DraftNode{
			Definition: g.placeOf(n.definition), ID: n.id, Unused: i >= len(g.nodes),
			Fields: []schema.Field{}, Faults: []string{}, Warnings: []string{}, Problems: []project.Problem{}, Grain: [][]string{},
		}
		f, compiled := c.frames[n]
		described.Waiting = !compiled && len(c.problems) == 0
		if (n.is("load") || n.isOutput()) && n.object().Object != "" {
			described.Object = c.loadedObject(n).String()
		}
		if compiled && n.isOutput() {
			c.describeOutput(described, n, shapeOf(t, n.object()))
		} else if compiled {
			described.describe(c.facts, f)
		}
		d.Nodes, drafted[n] = append(d.Nodes, described), described
		d.note(described, c.problems...)
	}
	for _, writers := range g.targets() {
		c.problems = nil
		if target, ok := c.target(writers, shapeOf(t, writers[0].object())); ok {
			_, found := target.output(g)
			c.problems = append(c.problems, found...)
		}
		d.noteNew(drafted[writers[0]], c.problems...)
	}
	for _, problem := range g.checkTargets() {
		isMeant := func(n *DraftNode) bool { return n.ID == problem.Node }
		d.noteNew(first(d.Nodes, isMeant), problem)
	}
	return d, nil
}

func (g *Graph) placeOf(definition *export.Definition) int {
	for i := range g.definitions {
		if &g.definitions[i] == definition {
			return i
		}
	}
	return 0
}

// noteNew is note for the problems that are on no node yet.
func (d *Draft) noteNew(n *DraftNode, problems ...project.Problem) {
	for _, problem := range problems {
		if n != nil && !slices.Contains(d.Problems, problem) {
			d.note(n, problem)
		}
	}
}

func (d *Draft) note(n *DraftNode, problems ...project.Problem) {
	for _, problem := range problems {
		d.Problems = append(d.Problems, problem)
		problem.Message = strings.TrimPrefix(problem.Message, "node "+n.ID+": ")
		if n.Problems = append(n.Problems, problem); problem.Warning {
			n.Warnings = append(n.Warnings, problem.Message)
		} else {
			n.Faults = append(n.Faults, problem.Message)
		}
	}
}

func (n *DraftNode) describe(facts *plan.Facts, f frame) {
	n.Rows = plan.Select(f.rows, f.fields...)
	for _, column := range f.fields {
		n.Fields = append(n.Fields, schema.Field{Name: column.Name, Type: column.T})
	}
	for _, key := range facts.Keys(n.Rows) {
		n.Grain = append(n.Grain, frame{fields: key}.names())
	}
	for _, table := range f.tables {
		n.Tables = append(n.Tables, table.name)
	}
}

// describeOutput gives the rows as one node writes them, which are known before it has a key.
func (c *compiler) describeOutput(described *DraftNode, writer *node, shape project.Shape) {
	t := target{name: writer.object(), writer: writer, shape: shape}
	t.describe(c.Graph, writer.definition.Object(t.name))
	input := c.frames[writer]
	s := &site{compiler: c, node: writer, inputs: []*frame{&input}}
	s.applyWriteMode()
	if written := s.output(t); !s.failed {
		described.describe(c.facts, written)
		if keys := c.facts.Keys(described.Rows); len(keys) > 0 {
			if key := view.Narrowed(described.Rows, keys[0], c.facts); len(key) < len(keys[0]) {
				described.Narrowed = frame{fields: key}.names()
			}
		}
	}
	described.Key = t.shape.Key.Values()
}

// Node finds a node whose rows are known.
func (d *Draft) Node(definition int, id string) (*DraftNode, error) {
	n := first(d.Nodes, func(n *DraftNode) bool { return n.Definition == definition && n.ID == id })
	switch {
	case n == nil:
		return nil, fmt.Errorf("there is no node %q in the graph", id)
	case n.Waiting:
		return nil, fmt.Errorf("node %s reads a node that has a fault; mend that one first", id)
	case n.Rows == nil:
		return nil, fmt.Errorf("node %s: %s", id, strings.Join(n.Faults, "; "))
	}
	return n, nil
}
