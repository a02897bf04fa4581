package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/graph"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// transform is a definition to add, with the graph or query file that it names.
type transform struct {
	name string
	// fileKey is "graph" or "sql_file".
	fileKey, path, content string
	settings               project.Map
	sources                []*graph.Source
	writes                 []schema.Name
	outputs                []graph.Output
	toSupply               []string
}

// transformsOf gives one transform for all the graphs of an export, or one for each object that its SQL writes.
func (im *importer) transformsOf(name string, e export.Transform) (transforms []*transform) {
	if !slices.ContainsFunc(e.Definitions, func(d export.Definition) bool { return d.Nodes == nil }) {
		return im.graphTransform(name, e)
	}
	for _, definition := range e.Definitions {
		switch {
		case definition.SQL != nil:
			transforms = append(transforms, im.streamingTransform(name, definition)...)
		case definition.Manifest != nil:
			transforms = append(transforms, im.manifestTransforms(name, definition)...)
		default:
			im.note(project.Faultf(im.at(definition.Nodes.Line), "%s mixes node graphs with SQL; export the graph as a transform of its own", name))
		}
	}
	for _, t := range transforms {
		if len(transforms) > 1 {
			t.name = export.Nameable(name + "_" + t.writes[0].Object)
		}
		t.path = "sql/" + t.name + ".sql"
	}
	return transforms
}

func (im *importer) graphTransform(name string, e export.Transform) []*transform {
	g, problems := graph.New(im.file, e.Definitions)
	if g == nil {
		im.note(problems...)
		return nil
	}
	if im.note(g.LeftOut...); len(g.LeftOut) > 0 && len(g.Writes()) == 0 {
		return nil
	}
	survey := g.Survey(im.keyOf)
	if !im.note(append(problems, survey.Problems...)...) {
		return nil
	}
	t := &transform{name: name, fileKey: "graph", path: "graphs/" + name + ".json", content: e.Body.Source(), sources: survey.Sources, writes: g.Writes(), outputs: survey.Outputs}
	var outputs project.Map
	for _, output := range survey.Outputs {
		if output.NeedsQualifier {
			outputs = append(outputs, project.Item{Key: output.Name.String(), Value: project.Map{{Key: "qualifier", Value: name}}})
		}
		if output.NeedsKey {
			t.toSupply = append(t.toSupply, fmt.Sprintf("transform %s: the file does not name the key of %s; add outputs: {%s: {key: FIELD}}. Its fields are %s",
				name, output.Name, output.Name.Object, strings.Join(output.Fields, ", ")))
		}
	}
	if outputs != nil {
		t.settings = project.Map{{Key: "outputs", Value: outputs}}
	}
	return []*transform{t}
}

func (im *importer) addTransform(t *transform) error {
	var written []string
	for _, name := range t.writes {
		written = append(written, name.String())
	}
	detail := "writes " + strings.Join(written, ", ")
	i := slices.IndexFunc(im.project.Transforms, func(other *project.Transform) bool { return strings.EqualFold(other.Name, t.name) })
	if i < 0 {
		path, err := im.writeNew(t.path, t.content)
		if err != nil {
			return err
		}
		im.record(step.Transform, t.name, Added, detail)
		im.unchecked[t.name] = t.toSupply
		return im.put(project.MainFile, "transforms", t.name, append(project.Map{{Key: t.fileKey, Value: path}}, t.settings...))
	}
	existing := im.project.Transforms[i]
	file := cmp.Or(existing.Graph.At.File, existing.SQL.At.File)
	switch {
	case sameText(cmp.Or(existing.Graph.Value, existing.SQL.Value), t.content):
	case im.Replace && existing.Has(t.fileKey):
		im.record(step.Transform, existing.Name, Updated, detail)
		return im.write(file, t.content)
	default:
		im.report.Definitions = append(im.report.Definitions, Definition{Kind: step.Transform, Name: existing.Name, Status: Unchanged, Detail: "differs from the file", Differs: true})
		return nil
	}
	im.record(step.Transform, existing.Name, Unchanged, detail)
	return nil
}
