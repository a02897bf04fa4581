package pipeline

import (
	"context"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Check lists every fault and warning in the definitions. With data360 it adds, as faults, what Salesforce would
// refuse, and warns of the steps that it would run in full.
func (p *Pipeline) Check(ctx context.Context, data360 bool) (problems []project.Problem, definitions int, err error) {
	err = p.withView(ctx, func(view *lake.View) error {
		g := p.compile(ctx, view)
		problems, definitions = slices.Concat(g.problems, p.roleProblems(g)), len(g.nodes)
		for _, n := range g.nodes {
			problems = append(problems, n.rereadWarnings()...)
			if data360 && n.isReady() {
				for _, note := range p.refusals(g, n) {
					problems = append(problems, note.Of(n.label()))
				}
			}
		}
		return nil
	})
	project.SortProblems(problems)
	return problems, definitions, err
}

func (p *Pipeline) refusals(g *graph, n *node) (notes []project.Problem) {
	if n.Kind != step.Stream && n.Kind != step.Transform {
		return nil
	}
	for _, table := range n.tables {
		key := slices.DeleteFunc(slices.Clone(table.Key), func(name string) bool { return name == schema.QualifierOf(table.Key[0]) })
		if len(key) > 1 {
			notes = append(notes, project.Faultf(n.At,
				"Data 360 refuses a list key, and %s has the key %s; there, build one key field with a formula", table.Name, strings.Join(key, ", ")))
		}
	}
	if n.Kind == step.Stream {
		return notes
	}
	for _, input := range n.Operator.Inputs() {
		for _, table := range n.tables {
			if from := input.Table.Name; from.Layer != table.Name.Layer {
				notes = append(notes, project.Faultf(n.At,
					"Data 360 refuses a transform that reads %s and writes %s: lake objects give lake objects, and model objects give model objects; there, use a mapping",
					from, table.Name))
			}
		}
	}
	for _, t := range p.Project.Transforms {
		if t.Name == n.Name {
			notes = append(notes, data360Notes(t, g)...)
		}
	}
	return notes
}
