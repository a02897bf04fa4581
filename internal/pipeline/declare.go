package pipeline

import (
	"github.com/tarndata/tarn/internal/activate"
	nodegraph "github.com/tarndata/tarn/internal/define/graph"
	"github.com/tarndata/tarn/internal/define/insight"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/define/segment"
	"github.com/tarndata/tarn/internal/define/transform"
	"github.com/tarndata/tarn/internal/identity"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
)

// frontEnds turn every kind of definition but streams into steps. Steps that are free to run in any order run in this one.
var frontEnds = []func(*project.Project) ([]*step.Declaration, []project.Problem){
	declareTransforms,
	model.Declare,
	identity.Declare,
	insight.Declare,
	segment.Declare,
	activate.Declare,
}

func declareTransforms(p *project.Project) (declarations []*step.Declaration, problems []project.Problem) {
	finish := model.Of(p).QualifyReferences
	for _, t := range p.Transforms {
		if !t.Has("graph") {
			declarations = append(declarations, transform.Declare(t, finish))
			continue
		}
		declaration, more := nodegraph.Declare(t, finish)
		declarations, problems = append(declarations, declaration), append(problems, more...)
	}
	return declarations, problems
}

// data360Notes lists what Salesforce would refuse in one transform, and whether it would run it in full.
func data360Notes(t *project.Transform, catalog step.Catalog) []project.Problem {
	if t.Has("graph") {
		return nodegraph.Data360Notes(t)
	}
	return transform.Data360Notes(t, catalog)
}
