package server

import (
	"net/http"
	"slices"

	"github.com/tarndata/tarn/internal/server/agent"
	"github.com/tarndata/tarn/internal/server/api"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/data360"
	"github.com/tarndata/tarn/internal/server/edit"
	"github.com/tarndata/tarn/internal/server/icebergrest"
	"github.com/tarndata/tarn/internal/server/ingestion"
	"github.com/tarndata/tarn/internal/server/route"
	"github.com/tarndata/tarn/web"
)

// largestIngest is above the limits of the ingestion routes, which refuse in their own words.
const largestIngest = 1 << 30

const mcpPath = "/mcp"

// table lists every route that the server answers.
func (s *Server) table() []route.Route {
	own := func(pattern string, scope auth.Scope, handler http.HandlerFunc) route.Route {
		return route.Route{Pattern: pattern, Scope: scope, Handler: handler, Refuse: route.Problem}
	}
	routes := []route.Route{
		own("GET /healthz", route.Public, health),
		own("GET "+signInPath, route.Credentials, s.signIn),
		own("POST /signout", route.AnyToken, s.signOut),
		own("POST "+signInPath, auth.Admin, s.signInByToken),
		own("GET /session", route.Public, s.session),
		own("GET /{$}", route.Public, toPages),
		own("GET "+PagesPath, route.Public, pages(web.Files())),
		own("GET /metrics", auth.Query, s.metrics.handler().ServeHTTP),
		own("POST "+mcpPath, auth.Query, agent.Tools{Queries: s.queries, Version: s.options.Version}.ServeHTTP),
		own("GET "+mcpPath, route.AnyToken, agent.NoStream),
		unknown("/", route.Problem),
		unknown("/api/", data360.RefuseTenant),
		unknown("/services/", data360.RefuseOrg),
	}
	for _, rt := range ingestion.Routes(s.scheduler) {
		routes = append(routes, route.Route{Pattern: rt.Pattern, Scope: auth.Ingest, Handler: rt.Handler, Refuse: data360.RefuseTenant, MaxBody: largestIngest})
	}
	editor := edit.New(s.scheduler)
	salesforce := &data360.API{Authority: s.authority, Scheduler: s.scheduler, Queries: s.queries, Editor: editor}
	tarn := &api.API{Tokens: s.authority.Store, Scheduler: s.scheduler, Queries: s.queries, Editor: editor, Version: s.options.Version, Stopping: s.stopping}
	return slices.Concat(routes, salesforce.Routes(), tarn.Routes(), icebergrest.Routes(s.scheduler.Pipeline, s.authority, s.log))
}

func health(w http.ResponseWriter, _ *http.Request) {
	route.WriteJSON(w, http.StatusOK, route.Object{"status": "ok"})
}

// unknown answers what no other route under a prefix does.
func unknown(prefix string, refuse route.Refuser) route.Route {
	return refuse.JSON(prefix, route.AnyToken, func(*http.Request) (any, error) {
		return nil, route.Errorf(http.StatusNotFound, "there is no route with that method and path; docs/api.md lists them")
	})
}
