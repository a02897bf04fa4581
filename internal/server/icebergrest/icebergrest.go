// Package icebergrest is a read-only Iceberg REST catalog. Each layer is a namespace. Clients read the tables' files
// themselves, so they need the project's folder at the same path.
package icebergrest

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/query"
	"github.com/tarndata/tarn/internal/server/route"
)

// Prefix is the catalog's URI on the server.
const Prefix = "/iceberg"

type catalog struct {
	current func() *pipeline.Pipeline
	log     *slog.Logger
}

// Routes lists the catalog's routes.
func Routes(current func() *pipeline.Pipeline, authority *auth.Authority, log *slog.Logger) (routes []route.Route) {
	c := catalog{current, log}
	var endpoints []string
	add := func(method, path string, answer func(*http.Request) (any, error)) {
		routes = append(routes, Refuse.JSON(method+" "+Prefix+"/v1"+path, auth.Query, answer))
		endpoints = append(endpoints, method+" /v1/{prefix}"+path)
	}
	exists := func(load func(*http.Request) (any, error)) func(*http.Request) (any, error) {
		return func(r *http.Request) (any, error) { _, err := load(r); return nil, err }
	}
	add(http.MethodGet, "/namespaces", c.namespaces)
	add(http.MethodGet, "/namespaces/{namespace}", c.namespace)
	add(http.MethodHead, "/namespaces/{namespace}", exists(c.namespace))
	add(http.MethodGet, "/namespaces/{namespace}/tables", c.tables)
	add(http.MethodGet, "/namespaces/{namespace}/tables/{table}", c.table)
	add(http.MethodHead, "/namespaces/{namespace}/tables/{table}", exists(c.table))
	add(http.MethodPost, "/namespaces/{namespace}/tables/{table}/metrics", func(*http.Request) (any, error) { return nil, nil })
	return append(routes,
		route.RefuseOAuth.JSON("POST "+Prefix+"/v1/oauth/tokens", route.Credentials, func(r *http.Request) (any, error) { return issue(authority, r) }),
		Refuse.JSON("GET "+Prefix+"/v1/config", auth.Query, func(*http.Request) (any, error) {
			return route.Object{"defaults": route.Object{}, "overrides": route.Object{}, "endpoints": endpoints}, nil
		}),
		Refuse.JSON(Prefix+"/", auth.Query, func(r *http.Request) (any, error) {
			if r.Method == http.MethodGet || r.Method == http.MethodHead {
				return nil, route.Errorf(http.StatusNotFound, "this catalog has only namespaces and tables")
			}
			return nil, route.Errorf(http.StatusForbidden, "this catalog is read-only: only Tarn's definitions write its tables")
		}))
}

var exceptions = map[int]string{
	http.StatusBadRequest: "BadRequestException", http.StatusUnauthorized: "NotAuthorizedException",
	http.StatusForbidden: "ForbiddenException", http.StatusNotFound: "NoSuchNamespaceException",
}

// Refuse answers with the catalog's form of error.
var Refuse route.Refuser = func(w http.ResponseWriter, r *http.Request, status int, message string) {
	exception, known := exceptions[status]
	if !known {
		exception = "RESTException"
	} else if status == http.StatusNotFound && r.PathValue("table") != "" {
		exception = "NoSuchTableException"
	}
	route.WriteJSON(w, status, route.Object{"error": route.Object{"message": message, "type": exception, "code": status}})
}

func layerNamed(name string) (schema.Layer, error) {
	layer := schema.Layer(strings.ToLower(name))
	if !slices.Contains(schema.PublicLayers, layer) {
		return "", route.Errorf(http.StatusNotFound, "there is no namespace %s; the namespaces are %v", name, schema.PublicLayers)
	}
	return layer, nil
}

func (catalog) namespaces(r *http.Request) (_ any, err error) {
	names := [][]schema.Layer{}
	if parent := r.URL.Query().Get("parent"); parent != "" {
		_, err = layerNamed(parent)
	} else {
		for _, layer := range schema.PublicLayers {
			names = append(names, []schema.Layer{layer})
		}
	}
	return route.Object{"namespaces": names}, err
}

func (catalog) namespace(r *http.Request) (any, error) {
	layer, err := layerNamed(r.PathValue("namespace"))
	return route.Object{"namespace": []schema.Layer{layer}, "properties": route.Object{}}, err
}

func (c catalog) tables(r *http.Request) (any, error) {
	layer, err := layerNamed(r.PathValue("namespace"))
	if err != nil {
		return nil, err
	}
	objects, err := c.current().Stored(r.Context())
	identifiers := []route.Object{}
	for _, object := range objects {
		if object.Name.Layer == layer {
			identifiers = append(identifiers, route.Object{"namespace": []schema.Layer{layer}, "name": object.Name.Object})
		}
	}
	return route.Object{"identifiers": identifiers}, err
}

func (c catalog) table(r *http.Request) (answer any, err error) {
	layer, err := layerNamed(r.PathValue("namespace"))
	if err != nil {
		return nil, err
	}
	p, name := c.current(), schema.Name{Layer: layer, Object: r.PathValue("table")}
	p.Publish(pipeline.Unrestricted(r.Context()), name)
	err = p.Read(r.Context(), func(view *lake.View, _ engine.Session) error { // the view keeps the file from the collector
		table, err := p.Find(view, name)
		if err != nil {
			return err
		}
		return query.Logged(r.Context(), c.log, func(ctx context.Context) error {
			metadata, err := table.Metadata(ctx)
			answer = route.Object{"metadata-location": lake.URL(table.MetadataLocation), "metadata": json.RawMessage(metadata), "config": route.Object{}}
			return err
		})
	})
	return answer, err
}
