package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/identity"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/route"
)

type modelReport struct {
	Objects []model.Outline `json:"objects"`
}

type relatedReport struct {
	Related []model.Relative `json:"related"`
}

type suggestionsReport struct {
	Suggestions []model.Suggestion `json:"suggestions"`
}

type queryReport struct {
	Problems []project.Problem `json:"problems" doc:"Lines and columns are those of the query"`
}

// addModel adds what the editors of mappings, rulesets, segments and queries ask as people type.
func (a *API) addModel() {
	a.addRefusals()
	add(a, auth.Query, "GET /model", "model", "List the standard, custom and unified objects with their fields",
		func(ctx context.Context, _ *none) (r modelReport, err error) {
			err = a.Scheduler.Pipeline().WithModel(ctx, func(m model.Mapped) error {
				r.Objects = m.Outlines()
				return nil
			})
			return r, err
		})
	add(a, auth.Query, "GET /model/{object}/related", "related", "List the objects, insights and segments that a segment of this object can use",
		func(ctx context.Context, in *objectPath) (r relatedReport, err error) {
			err = a.withShape(ctx, in.Object, schema.Model, func(m model.Mapped, of *schema.Table) { r.Related = m.Relatives(of) })
			return r, err
		})
	add(a, auth.Query, "GET /model/suggestions", "suggestMappings", "Suggest how an object maps to each model object, the likeliest first",
		func(ctx context.Context, in *struct {
			From string `query:"from" required:"true"`
		}) (r suggestionsReport, err error) {
			err = a.withShape(ctx, in.From, schema.Lake, func(m model.Mapped, source *schema.Table) { r.Suggestions = m.Suggest(source) })
			return r, err
		})
	report(a, "GET /identity/{name}/profiles/{id}", "profile", "Show a unified profile's records, their links, and where its values come from",
		func(ctx context.Context, p *pipeline.Pipeline, in *struct {
			Name string `path:"name"`
			ID   string `path:"id"`
		}) (*identity.Explanation, error) {
			return p.Profile(ctx, in.Name, in.ID)
		})
	add(a, auth.Query, "POST /query/check", "checkQuery", "Find a query's faults without running it", a.checkQuery)
}

func (a *API) withShape(ctx context.Context, object string, prefer schema.Layer, use func(model.Mapped, *schema.Table)) error {
	return a.Scheduler.Pipeline().WithModel(ctx, func(m model.Mapped) error {
		table, err := m.Catalog.Table(schema.ParseName(object), prefer)
		if err != nil {
			return route.Errorf(http.StatusNotFound, "%w", err)
		}
		use(m, table)
		return nil
	})
}

func (a *API) checkQuery(ctx context.Context, in *struct {
	Body struct {
		SQL string `json:"sql"`
	}
}) (r queryReport, err error) {
	warnings, err := a.Scheduler.Pipeline().CheckQuery(ctx, in.Body.SQL)
	r.Problems = []project.Problem{}
	for _, warning := range warnings {
		r.Problems = append(r.Problems, project.Warningf(project.Position{}, "%s", warning))
	}
	if fault, ok := errors.AsType[*sql.Error](err); ok {
		r.Problems, err = append(r.Problems, project.Faultf(project.Position{Line: fault.Line, Column: fault.Column}, "%s", fault.Message)), nil
	}
	return r, err
}
