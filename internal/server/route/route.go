// Package route is what the server's APIs share: a route with its scope, and errors with their status.
package route

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/server/auth"
)

// What a route may state in place of a token's scope.
const (
	// Public routes answer anyone.
	Public auth.Scope = "public"
	// Credentials routes check the secret in their own parameters.
	Credentials auth.Scope = "credentials"
	// AnyToken routes answer every valid token.
	AnyToken auth.Scope = "any"
)

// DefaultMaxBody bounds a request's body unless its route says otherwise.
const DefaultMaxBody = 1 << 20

// Route is one line of the server's table. The server does not start if one states no scope.
type Route struct {
	Pattern string // as for http.ServeMux
	Scope   auth.Scope
	Handler http.Handler
	// Refuse answers with an error in the form that the route's clients expect.
	Refuse  Refuser
	MaxBody int64
}

// Refuser writes an error response.
type Refuser func(w http.ResponseWriter, r *http.Request, status int, message string)

// JSON makes a route whose answer is a value, or no content if that is nil.
func (refuse Refuser) JSON(pattern string, scope auth.Scope, answer func(*http.Request) (any, error)) Route {
	return Route{Pattern: pattern, Scope: scope, Refuse: refuse, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := answer(r)
		created, isNew := body.(Created)
		switch {
		case err != nil:
			refuse(w, r, StatusOf(err), err.Error())
		case body == nil:
			w.WriteHeader(http.StatusNoContent)
		case isNew:
			WriteJSON(w, http.StatusCreated, created.Body)
		default:
			WriteJSON(w, http.StatusOK, body)
		}
	})}
}

// Created is an answer with the status 201.
type Created struct{ Body any }

// Object is a JSON object.
type Object = map[string]any

// WriteJSON sends a value.
func WriteJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", cmp.Or(w.Header().Get("Content-Type"), "application/json"))
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // it fails only when the client has gone
}

// ReadJSON reads a request's body.
func ReadJSON(r *http.Request, into any) error {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, into); err != nil {
		return Errorf(http.StatusBadRequest, "the body is not the JSON that this route takes: %w", err)
	}
	return nil
}

// Count reads a whole number from the query string, and caps it.
func Count(r *http.Request, name string, otherwise, most int64) (int64, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return otherwise, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, Errorf(http.StatusBadRequest, "%s takes a whole number from 0, not %q", name, text)
	}
	return min(n, most), nil
}

// Origin is the scheme and host that the client used. The server has checked the host.
func Origin(r *http.Request) string {
	if IsSecure(r) {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// IsSecure reports whether the client used TLS, to Tarn or to a proxy before it.
func IsSecure(r *http.Request) bool {
	return r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"
}

type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

// Errorf makes an error that is answered with a status.
func Errorf(status int, format string, args ...any) error {
	return statusError{fmt.Errorf(format, args...), status}
}

func is[E error](err error) bool {
	var target E
	return errors.As(err, &target)
}

// StatusOf says how to answer an error. What the pipeline refuses is the request's fault unless it is known not to be.
func StatusOf(err error) int {
	if stated, ok := errors.AsType[statusError](err); ok {
		return stated.status
	}
	fault, inQuery := errors.AsType[*sql.Error](err)
	switch {
	case is[*http.MaxBytesError](err):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, pipeline.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, pipeline.ErrForbidden), inQuery && errors.Is(fault.Cause, pipeline.ErrForbidden):
		return http.StatusForbidden
	case errors.Is(err, lake.ErrExpired):
		return http.StatusGone
	case is[pipeline.DefinitionError](err):
		return http.StatusUnprocessableEntity
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return http.StatusServiceUnavailable
	case errors.Is(err, lake.ErrDamaged), is[*fs.PathError](err):
		return http.StatusInternalServerError
	}
	return http.StatusBadRequest
}

// Problem refuses in the form of RFC 9457, as Tarn's own API does.
func Problem(w http.ResponseWriter, _ *http.Request, status int, message string) {
	w.Header().Set("Content-Type", "application/problem+json")
	WriteJSON(w, status, Object{"title": http.StatusText(status), "status": status, "detail": message})
}

// RefuseOAuth takes a message that may start with an OAuth error code and a colon.
var RefuseOAuth Refuser = func(w http.ResponseWriter, _ *http.Request, status int, message string) {
	code, description, coded := strings.Cut(message, ": ")
	if !coded || strings.Contains(code, " ") {
		code, description = "invalid_request", message
	}
	WriteJSON(w, status, Object{"error": code, "error_description": description})
}
