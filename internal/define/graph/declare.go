package graph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/view"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Declare makes the step of a transform with graph:. All its outputs are committed together.
// Faults in the graph's structure come with the rest from Compile, unless the file holds no graph at all.
func Declare(t *project.Transform, finish view.Finish) (*step.Declaration, []project.Problem) {
	d := &step.Declaration{Kind: step.Transform, Name: t.Name, At: t.At, Schedule: t.Scheduled, Refresh: t.Refresh}
	if strings.TrimSpace(t.Graph.Value) == "" { // Load reported that
		return d, nil
	}
	g, problems := Read(t.Graph)
	if g == nil {
		return d, problems
	}
	d.Writes = g.Writes()
	if t.Broken {
		return d, problems
	}
	d.Compile = func(catalog step.Catalog) (*step.Compiled, []project.Problem) {
		outputs, found := g.compile(t, catalog)
		if found = slices.Concat(problems, found); project.HasFaults(found) {
			return nil, found
		}
		for i := range outputs {
			finish(catalog, &outputs[i])
		}
		return &step.Compiled{Operator: delta.Prepare(d.ID(), outputs...)}, found
	}
	return d, nil
}

func (g *Graph) compile(t *project.Transform, catalog step.Catalog) (outputs []delta.Output, problems []project.Problem) {
	c := newCompiler(g)
	c.table = func(name schema.Name) (*schema.Table, error) { return catalog.Table(name, name.Layer) }
	c.compileNodes(g.nodes)
	problems = g.checkOutputs(t)
	for _, writers := range g.targets() {
		target, ok := c.target(writers, shapeOf(t, writers[0].object()))
		if !ok {
			continue
		}
		if t.Has("write") {
			target.keepsRows, target.history = t.Write == project.Upsert, t.Write == project.History
		}
		if target.deleter != nil && target.keepsRows {
			problems = append(problems, g.faultf(target.deleter, "%s could remove nothing, since %s keeps the rows that leave its result; set write: replace on the transform", deleteOnly, target.name))
		}
		output, found := target.output(g)
		if problems = append(problems, found...); output != nil {
			outputs = append(outputs, *output)
		}
	}
	return outputs, append(c.problems, problems...)
}

// output derives the object that a target fills. It is nil after a fault.
func (t target) output(g *Graph) (*delta.Output, []project.Problem) {
	output, found := view.Output(t.rows, view.Spec{
		Name: t.name, At: g.at(t.writer.body.Line), Shape: t.shape, KeepsRows: t.keepsRows, History: t.history,
		Origin: plan.Origin{DataSource: string(step.Transform), DataSourceObject: t.name.Object},
	})
	if t.keyDerived { // it holds by construction
		found = slices.DeleteFunc(found, func(p project.Problem) bool { return p.Warning })
	}
	return output, found
}

func (g *Graph) checkOutputs(t *project.Transform) (problems []project.Problem) {
	writes := g.Writes()
	var names []string
	for _, name := range writes {
		names = append(names, name.Object)
	}
	for _, output := range t.Outputs {
		if !slices.ContainsFunc(writes, func(name schema.Name) bool { return isNamed(output, name) }) {
			problems = append(problems, project.Faultf(output.At, "the graph does not write %s%s", output.Name, suggest(schema.ParseName(output.Name).Object, names)))
		}
	}
	if modes := g.writeModes(); len(modes) > 1 && !t.Has("write") {
		problems = append(problems, project.Warningf(t.At, "%s mixes the write modes %s, and Data 360 allows one per transform; choose one in the graph, or for all its outputs with write:", t.Name, strings.Join(modes, " and ")))
	}
	return append(problems, g.checkTargets()...)
}

func (g *Graph) checkTargets() (problems []project.Problem) {
	for _, n := range g.nodes {
		switch name := n.object(); {
		case !n.isOutput():
		case name.Object == "":
			problems = append(problems, g.faultf(n, `the "name" of the object to write is missing`))
		case name.Layer != schema.Lake && name.Layer != schema.Model:
			problems = append(problems, g.faultf(n, "a transform writes lake and model objects, not %s", name))
		}
	}
	return problems
}

func isNamed(output *project.Output, name schema.Name) bool {
	written := schema.ParseName(output.Name)
	return strings.EqualFold(written.Object, name.Object) && cmp.Or(written.Layer, name.Layer) == name.Layer
}

// shapeOf is what the transform says about one output: under outputs:, or else for all of them.
func shapeOf(t *project.Transform, name schema.Name) project.Shape {
	shape := t.Shape
	for _, output := range t.Outputs {
		if !isNamed(output, name) {
			continue
		}
		if output.Has("key") {
			shape.Key = output.Key
		}
		if output.Has("qualifier") {
			shape.Qualifier = output.Qualifier
		}
		if output.Has("category") {
			shape.Category, shape.EventTime = output.Category, project.Text{}
		}
		if output.Has("event_time") {
			shape.EventTime = output.EventTime
		}
	}
	return shape
}

// writeModes lists the different modes of the graph's outputs.
func (g *Graph) writeModes() (modes []string) {
	for _, n := range g.nodes {
		if mode, _, _ := WriteMode(n.parameters.Get("writeMode")); n.isOutput() && mode != "" && !slices.Contains(modes, mode) {
			modes = append(modes, mode)
		}
	}
	return modes
}
