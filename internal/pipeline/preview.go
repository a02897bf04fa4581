package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/optimize"
	"github.com/tarndata/tarn/internal/compile/plan"
	nodegraph "github.com/tarndata/tarn/internal/define/graph"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/read/pushdown"
	"github.com/tarndata/tarn/internal/schema"
)

// Drafted is the pipeline as it would be after a draft is saved, to check and preview. Do not close it.
func (p *Pipeline) Drafted(draft *project.Draft) *Pipeline {
	next := *p
	next.Project, next.problems = draft.Load()
	return &next
}

// Defined is one step as it compiles.
type Defined struct {
	Kind step.Kind `json:"kind"`
	Name string    `json:"name"`
	// Aliases holds the names of a mapping step's mappings.
	Aliases []string `json:"aliases,omitempty"`
	Reads   []string `json:"reads"`
	// Writes is empty while the step does not compile.
	Writes   []*schema.Table   `json:"writes"`
	Problems []project.Problem `json:"problems,omitempty"`
}

// Lineage lists the steps, each after those that it reads.
func (p *Pipeline) Lineage(ctx context.Context) ([]Defined, error) {
	steps := []Defined{}
	err := p.withView(ctx, func(view *lake.View) error {
		g := p.compile(ctx, view)
		for _, n := range g.nodes {
			d := Defined{Kind: n.Kind, Name: n.Name, Aliases: n.Aliases, Reads: []string{}, Writes: append([]*schema.Table{}, n.tables...), Problems: n.problems}
			for _, name := range g.names {
				if n.reads(name) {
					d.Reads = append(d.Reads, name.String())
				}
			}
			steps = append(steps, d)
		}
		return nil
	})
	return steps, err
}

// PreviewOptions say what to preview.
type PreviewOptions struct {
	Kind step.Kind
	Name string
	// Object picks one of several outputs, and Node one node of a graph.
	Object, Node string
	Limit        int64
	// Count gives one row, with the number of rows.
	Count bool
	// Members gives, for a segment, the rows of the object that it is of.
	Members bool
}

// Preview computes some rows of a definition from its inputs as they are stored, and writes nothing.
func (p *Pipeline) Preview(ctx context.Context, options PreviewOptions, use func(*Rows) error) error {
	return p.Read(ctx, func(view *lake.View, session engine.Session) error {
		root, problems := p.previewPlan(p.compile(ctx, view), options)
		if root == nil {
			return DefinitionError(problems)
		}
		if options.Count {
			root, _ = plan.CountRows(root)
		}
		root = plan.AtTime(optimize.Plan(plan.Take(root, options.Limit)), p.options.Now())
		if err := requireBuilt(view, root); err != nil {
			return err
		}
		node, err := pushdown.Read(ctx, view, session, root)
		if err != nil {
			return err
		}
		rows := newRows(session, node)
		for _, problem := range problems {
			rows.Warnings = append(rows.Warnings, problem.Message)
		}
		return use(rows)
	})
}

// unbuilt names an object that a plan reads and that is not stored as it is now defined, if there is one.
func unbuilt(view *lake.View, root plan.Node) string {
	for _, scan := range plan.Scans(root) {
		if !provides(view.Table(scan.Table.Name), step.Input{Table: scan.Table, Fields: scan.Fields}) {
			return scan.Table.Name.String()
		}
	}
	return ""
}

func requireBuilt(view *lake.View, root plan.Node) error {
	if object := unbuilt(view, root); object != "" {
		return fmt.Errorf("%s has not been built as it is now defined; run it, then preview what reads it", object)
	}
	return nil
}

func (p *Pipeline) previewPlan(g *graph, options PreviewOptions) (plan.Node, []project.Problem) {
	refuse := func(format string, args ...any) (plan.Node, []project.Problem) {
		return nil, []project.Problem{project.Faultf(project.Position{}, format, args...)}
	}
	if options.Node != "" {
		for _, t := range p.Project.Transforms {
			if options.Kind == step.Transform && strings.EqualFold(t.Name, options.Name) && t.Graph.IsSet() {
				return nodegraph.Preview(t, options.Node, g)
			}
		}
		return refuse("%s has no graph, and so no node %s", options.Name, options.Node)
	}
	i := slices.IndexFunc(g.nodes, func(n *node) bool { return n.Kind == options.Kind && n.answersTo(options.Name) })
	if i < 0 || !g.nodes[i].isReady() {
		if project.HasFaults(g.problems) {
			return nil, g.problems
		}
		return refuse("%s is not defined, or reads a stream that has no fields yet", options.Name)
	}
	n := g.nodes[i]
	program, ok := n.Operator.(*delta.Program)
	if !ok {
		return refuse("%s cannot be previewed: only transforms, mappings, insights, segments and activations can", n.label())
	}
	name := n.Writes[0]
	if options.Object != "" {
		var err error
		if name, err = resolve(schema.ParseName(options.Object), schema.Lake, n.Writes); err != nil {
			return refuse("among the outputs of %s, %v", n.label(), err)
		}
	}
	table, rows := program.Plan(name)
	if options.Members && n.Kind == step.Segment {
		return p.mapped(g).MembersOf(table, rows), n.problems
	}
	var shown []*plan.Column
	for i, field := range table.Fields {
		if !field.System {
			shown = append(shown, rows.Columns()[i])
		}
	}
	return plan.Select(rows, shown...), n.problems
}
