// Package transform compiles transforms that are written in SQL.
package transform

import (
	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/view"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Declare makes the step of a SQL transform.
func Declare(t *project.Transform, finish view.Finish) *step.Declaration {
	declaration := &step.Declaration{
		Kind: step.Transform, Name: t.Name, At: t.At, Schedule: t.Scheduled, Refresh: t.Refresh, Writes: []schema.Name{targetOf(t)},
	}
	if t.Broken {
		return declaration
	}
	declaration.Compile = func(catalog step.Catalog) (*step.Compiled, []project.Problem) {
		rows, problems := query(t, catalog)
		if rows == nil {
			return nil, problems
		}
		output, more := view.Output(rows, view.Spec{
			Name: targetOf(t), At: t.At, Shape: t.Shape, KeepsRows: t.Write == project.Upsert, History: t.Write == project.History,
			Origin: plan.Origin{DataSource: string(step.Transform), DataSourceObject: targetOf(t).Object},
		})
		if problems = append(problems, more...); output == nil {
			return nil, problems
		}
		finish(catalog, output)
		return &step.Compiled{Operator: delta.Prepare(declaration.ID(), *output)}, problems
	}
	return declaration
}

func targetOf(t *project.Transform) schema.Name {
	target := schema.ParseName(t.Name)
	if t.Target.IsSet() {
		target = schema.ParseName(t.Target.Value)
	}
	if target.Layer == "" {
		target.Layer = schema.Lake
	}
	return target
}

func query(t *project.Transform, catalog step.Catalog) (plan.Node, []project.Problem) {
	layer := targetOf(t).Layer
	if layer != schema.Lake && layer != schema.Model {
		return nil, []project.Problem{project.Faultf(t.Place("target"), "a transform writes a lake or a model object, not %s; write target: X or target: model.X", targetOf(t))}
	}
	options := bind.Options{Dialect: view.DialectOf(t.Dialect), Catalog: step.Preferring{Catalog: catalog, Layer: layer}}
	if t.Type == project.Streaming {
		options.Dialect = plan.Streaming
	}
	return view.Query(t.SQL, options)
}
