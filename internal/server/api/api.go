// Package api is Tarn's own HTTP API: every command and definition edit, described by OpenAPI.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/read/why"
	"github.com/tarndata/tarn/internal/schedule"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/edit"
	"github.com/tarndata/tarn/internal/server/query"
	"github.com/tarndata/tarn/internal/server/route"
)

// Prefix starts the path of every route.
const Prefix = "/tarn/v1"

// API is what the routes work with.
type API struct {
	Tokens    *auth.Store
	Scheduler *schedule.Scheduler
	Queries   *query.Service
	Editor    *edit.Editor
	Version   string
	// Stopping is closed when responses that wait for events must end.
	Stopping <-chan struct{}

	huma  huma.API
	table table
	jobs  jobs
}

// table takes huma's handlers in place of a router, so that the server mounts them behind its guard.
type table struct {
	http.Handler // never called
	routes       []route.Route
}

// HandleFunc adds a route with no scope, which the server refuses unless add then gives it one.
func (t *table) HandleFunc(pattern string, handler func(http.ResponseWriter, *http.Request)) {
	t.routes = append(t.routes, route.Route{Pattern: pattern, Handler: http.HandlerFunc(handler), Refuse: route.Problem})
}

// Routes lists the routes. Call it once.
func (a *API) Routes() []route.Route {
	schemas := huma.NewMapRegistry("#/components/schemas/", schemaName)
	schemas.RegisterTypeAlias(reflect.TypeFor[why.Values](), reflect.TypeFor[map[string]any]())
	a.huma = humago.New(&a.table, huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0", Info: &huma.Info{Title: "Tarn", Version: a.Version},
			Components: &huma.Components{Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}},
		},
		Formats: huma.DefaultFormats, DefaultFormat: "application/json", RejectUnknownQueryParameters: true,
	})
	a.addReports()
	a.addRows()
	a.addRuns()
	a.addDefinitions()
	a.addProposals()
	a.addGraphs()
	a.addFunctions()
	a.addModel()
	a.addTokens()
	a.addEvents()
	description, err := a.huma.OpenAPI().MarshalJSON()
	return append(a.table.routes, route.Refuser(route.Problem).JSON("GET "+Prefix+"/openapi.json", route.AnyToken,
		func(*http.Request) (any, error) { return json.RawMessage(description), err }))
}

// schemaName puts a type's package before names that several packages use.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch from := path.Base(t.PkgPath()); from {
	case ".", "api", "pipeline", "project", "schema", "schedule", "edit", "v2":
		return name
	default:
		return strings.ToUpper(from[:1]) + from[1:] + name
	}
}

// largestBody is a graph of the largest size, written as a JSON string.
const largestBody = 2 * export.MaxBytes

// operation is a route, as in "GET /status", with its name and meaning.
func operation(scope auth.Scope, pattern, id, summary string) huma.Operation {
	method, path, _ := strings.Cut(pattern, " ")
	op := huma.Operation{
		Method: method, Path: Prefix + path, OperationID: id, Summary: summary,
		Security: []map[string][]string{{"token": {string(scope)}}}, MaxBodyBytes: route.DefaultMaxBody, BodyReadTimeout: -1,
	}
	if scope == auth.Admin {
		op.MaxBodyBytes = largestBody
	}
	return op
}

// register adds a route behind the scope that its description states.
func register[I, O any](a *API, op huma.Operation, answer func(context.Context, *I) (*O, error)) {
	huma.Register(a.huma, op, func(ctx context.Context, input *I) (*O, error) {
		output, err := answer(ctx, input)
		if err != nil {
			return nil, failure(err)
		}
		return output, nil
	})
	added := &a.table.routes[len(a.table.routes)-1]
	added.Scope, added.MaxBody = auth.Scope(op.Security[0]["token"][0]), op.MaxBodyBytes
}

type body[T any] struct{ Body T }

// add is register for an answer that is only a JSON body.
func add[I, O any](a *API, scope auth.Scope, pattern, id, summary string, answer func(context.Context, *I) (O, error)) {
	register(a, operation(scope, pattern, id, summary), func(ctx context.Context, input *I) (*body[O], error) {
		output, err := answer(ctx, input)
		return &body[O]{output}, err
	})
}

// failure lists each fault in a definition with its place, for an editor to show.
func failure(err error) error {
	status := route.StatusOf(err)
	model := &huma.ErrorModel{Status: status, Title: http.StatusText(status), Detail: err.Error()}
	problems, _ := errors.AsType[pipeline.DefinitionError](err)
	for _, problem := range problems {
		if !problem.Warning {
			model.Errors = append(model.Errors, &huma.ErrorDetail{Message: problem.Message, Location: problem.At.String(), Value: problem.At})
		}
	}
	if fault, ok := errors.AsType[*sql.Error](err); ok {
		model.Errors = append(model.Errors, &huma.ErrorDetail{Message: fault.Message, Location: "sql", Value: project.Position{Line: fault.Line, Column: fault.Column}})
	}
	return model
}

type none = struct{}

type objectPath struct {
	Object string `path:"object" doc:"Such as orders, model.Individual or segment.recent"`
}
