package server

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/tarndata/tarn/internal/read/access"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/icebergrest"
	"github.com/tarndata/tarn/internal/server/route"
)

// keepingRoles matches the routes of the query scope that show only what the caller's role allows. A role is refused
// any other, so a new route is closed to roles until it is named here.
var keepingRoles = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\w+ )?(` + strings.Join([]string{
		`/tarn/v1/(query|query/download|query/check|status|history|lineage|events|identity|functions)`,
		`/tarn/v1/objects/\{object\}(/rows|/rejects|/changes|/versions|/why|/lineage)?`,
		`/tarn/v1/checks/\{name\}/rows`,
		`/tarn/v1/identity/\{name\}/profiles/\{id\}`,
		`(/api/v\d|/services/data/\{version\}/ssot)/(query|metadata|profile|insight|universalIdLookup).*`,
		icebergrest.Prefix + `/.*`,
		mcpPath,
	}, "|") + `)$`)
})

func (s *Server) admitRole(ctx context.Context, rt route.Route, role string) error {
	switch {
	case role == "" || rt.Scope != auth.Query:
		return nil
	case !keepingRoles().MatchString(rt.Pattern):
		return route.Errorf(http.StatusForbidden, "this route reports on the whole project, so the role %s cannot use it; use a token with no role", role)
	case !strings.Contains(rt.Pattern, icebergrest.Prefix+"/"):
		return nil
	}
	rights, err := s.scheduler.Pipeline().Rights(access.WithRole(ctx, role))
	if rights.HasMask() {
		return route.Errorf(http.StatusForbidden, "the catalog's clients read the files themselves, where nothing is masked, so the role %s cannot use it; query through the server", role)
	}
	return err
}
