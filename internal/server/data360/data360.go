// Package data360 answers the routes that Data 360's clients call, other than those for ingestion. One listener plays
// both the org host (/services) and the tenant host (/api).
package data360

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/schedule"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/edit"
	"github.com/tarndata/tarn/internal/server/query"
	"github.com/tarndata/tarn/internal/server/route"
)

// API is what the routes work with.
type API struct {
	Authority *auth.Authority
	Scheduler *schedule.Scheduler
	Queries   *query.Service
	Editor    *edit.Editor

	mutex sync.Mutex
	asked map[string]askedRun // the last run asked for, by transform in lower case
}

type answer = func(*http.Request) (any, error)

// Routes lists the routes. Call it once.
func (a *API) Routes() []route.Route {
	a.asked = map[string]askedRun{}
	routes := []route.Route{
		route.RefuseOAuth.JSON("POST /services/oauth2/token", route.Credentials, a.token),
		route.RefuseOAuth.JSON("POST /services/oauth2/revoke", route.Credentials, a.revoke),
		route.RefuseOAuth.JSON("POST /services/a360/token", route.Credentials, a.exchange),
	}
	connect := func(method, path string, scope auth.Scope, answer answer) {
		rt := RefuseOrg.JSON(method+" /services/data/{version}/ssot"+path, scope, answer)
		if scope == auth.Admin {
			rt.MaxBody = export.MaxBytes
		}
		routes = append(routes, rt)
	}
	// read is a route of the tenant host, and its twin in the Connect API.
	read := func(method, tenantPath, connectPath string, answer answer) {
		routes = append(routes, RefuseTenant.JSON(method+" /api"+tenantPath, auth.Query, answer))
		connect(method, cmp.Or(connectPath, strings.TrimPrefix(tenantPath, "/v1")), auth.Query, answer)
	}
	const get, post, put, remove = http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete

	read(post, "/v1/query", "", a.queryV1)
	read(post, "/v2/query", "/queryv2", a.queryV2)
	read(get, "/v2/query/{batch}", "/queryv2/{batch}", a.nextBatch)
	read(post, "/v2/query/{batch}", "/queryv2/{batch}", a.nextBatch)
	read(get, "/v1/query-config", "", func(*http.Request) (any, error) { return route.Object{"queryengine": "hyper"}, nil }) // whose SQL it is
	read(get, "/v1/metadata", "", a.metadata(""))
	read(get, "/v1/metadata/{$}", "", a.metadata(""))
	read(get, "/v1/profile/metadata", "", a.metadata(modelType))
	read(get, "/v1/profile/metadata/{object}", "", a.metadata(modelType))
	read(get, "/v1/insight/metadata", "", a.metadata(insightType))
	read(get, "/v1/insight/metadata/{object}", "", a.metadata(insightType))
	read(get, "/v1/profile/{object}", "", a.lookingUp((*lookup).profiles))
	read(get, "/v1/profile/{object}/{id}", "", a.lookingUp((*lookup).profiles))
	read(get, "/v1/profile/{object}/{id}/{child}", "", a.lookingUp((*lookup).children))
	read(get, "/v1/profile/{object}/{id}/calculated-insights/{insight}", "", a.lookingUp((*lookup).insight))
	read(get, "/v1/insight/calculated-insights/{insight}", "", a.lookingUp((*lookup).insight))
	read(get, "/v1/universalIdLookup/{object}/{source}/{sourceObject}/{id}", "", a.lookingUp((*lookup).links))

	connect(post, "/query-sql", auth.Query, a.querySQL)
	connect(get, "/query-sql/{id}", auth.Query, a.queryStatus)
	connect(get, "/query-sql/{id}/rows", auth.Query, a.queryRows)
	connect(remove, "/query-sql/{id}", auth.Query, a.forgetQuery)

	connect(get, "/data-transforms", auth.Admin, a.listTransforms)
	connect(post, "/data-transforms", auth.Admin, a.createTransform)
	connect(post, "/data-transforms-validation", auth.Admin, a.validateTransform)
	connect(get, "/data-transforms/{name}", auth.Admin, a.getTransform)
	connect(put, "/data-transforms/{name}", auth.Admin, a.updateTransform)
	connect(remove, "/data-transforms/{name}", auth.Admin, a.deleteTransform)
	connect(post, "/data-transforms/{name}/actions/{action}", auth.Admin, a.act)
	connect(get, "/data-transforms/{name}/run-history", auth.Admin, a.runHistory)
	connect(get, "/data-transforms/{name}/schedule", auth.Admin, a.getSchedule)
	connect(put, "/data-transforms/{name}/schedule", auth.Admin, a.putSchedule)
	return append(routes, a.routesV3()...)
}

// RefuseTenant answers with the tenant host's form of error.
var RefuseTenant route.Refuser = func(w http.ResponseWriter, r *http.Request, status int, message string) {
	route.WriteJSON(w, status, route.Object{
		"timestamp": time.Now().UTC().Format("2006-01-02T15:04:05.000000Z"), "error": http.StatusText(status), "message": message,
		"path": "uri=" + r.URL.Path, "tenantId": auth.Tenant, "internalErrorCode": "COMMON_ERROR_GENERIC", "details": route.Object{},
	})
}

var orgCodes = map[int]string{
	http.StatusUnauthorized: "INVALID_SESSION_ID", http.StatusForbidden: "INSUFFICIENT_ACCESS", http.StatusNotFound: "ITEM_NOT_FOUND",
	http.StatusConflict: "DUPLICATE_VALUE", http.StatusTooManyRequests: "REQUEST_LIMIT_EXCEEDED",
	http.StatusInternalServerError: "INTERNAL_ERROR", http.StatusServiceUnavailable: "SERVER_UNAVAILABLE",
}

// RefuseOrg answers with the org host's form of error.
var RefuseOrg route.Refuser = func(w http.ResponseWriter, _ *http.Request, status int, message string) {
	route.WriteJSON(w, status, []route.Object{{"errorCode": cmp.Or(orgCodes[status], "INVALID_INPUT"), "message": message}})
}

func badRequest(format string, args ...any) error {
	return route.Errorf(http.StatusBadRequest, format, args...)
}

// paged is one page of a collection of the Connect API.
func paged(r *http.Request, key string, items []route.Object) (any, error) {
	total := int64(len(items))
	offset, err := route.Count(r, "offset", 0, total)
	if err != nil {
		return nil, err
	}
	limit, err := route.Count(r, "limit", 20, 200)
	if err != nil {
		return nil, err
	}
	end := min(offset+limit, total)
	page := route.Object{key: append([]route.Object{}, items[offset:end]...), "totalSize": total}
	if end < total && limit > 0 {
		page["nextPageUrl"] = fmt.Sprintf("%s?limit=%d&offset=%d", r.URL.EscapedPath(), limit, end)
	}
	return page, nil
}
