package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/route"
)

// guard is the only way to a route's handler.
func (s *Server) guard(rt route.Route) http.Handler {
	return http.HandlerFunc(func(plain http.ResponseWriter, r *http.Request) {
		w := &response{ResponseWriter: plain, control: http.NewResponseController(plain)}
		var caller auth.Caller
		subject := []string{r.PathValue("section"), r.PathValue("source"), r.PathValue("object"), r.PathValue("name")}
		defer func(started time.Time) { s.finish(w, r, rt, caller, subject, started, recover()) }(time.Now())

		header := w.Header()
		header.Set("Cache-Control", "no-store")
		header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")

		maxBody := cmp.Or(rt.MaxBody, route.DefaultMaxBody)
		if r.ContentLength != 0 {
			_ = w.control.SetReadDeadline(time.Now().Add(stallLimit)) // a refused body is still drained
			r.Body = http.MaxBytesReader(plain, &requestBody{r.Body, w.control}, maxBody)
		}
		caller, err := s.admit(r, rt.Scope)
		if caller.Via = rt.Pattern; err == nil {
			err = s.admitRole(r.Context(), rt, caller.Role)
		}
		if err == nil && r.ContentLength > maxBody {
			err = route.Errorf(http.StatusRequestEntityTooLarge, "this route takes at most %d bytes; send less at a time", maxBody)
		}
		if err != nil {
			if route.StatusOf(err) == http.StatusUnauthorized {
				header.Set("WWW-Authenticate", `Bearer realm="tarn"`)
			}
			rt.Refuse(w, r, route.StatusOf(err), err.Error())
			return
		}
		rt.Handler.ServeHTTP(w, r.WithContext(auth.WithCaller(route.WithSubject(r.Context(), &subject), caller)))
	})
}

func (s *Server) admit(r *http.Request, scope auth.Scope) (auth.Caller, error) {
	if !s.knowsHost(r.Host) {
		return auth.Caller{}, route.Errorf(http.StatusMisdirectedRequest, "this server does not answer to that host name; start it with --host NAME")
	}
	if origin := r.Header.Get("Origin"); origin != "" && !strings.EqualFold(origin, route.Origin(r)) {
		return auth.Caller{}, route.Errorf(http.StatusForbidden, "pages of another origin cannot call this server")
	}
	if scope == route.Public || scope == route.Credentials {
		return auth.Caller{}, nil
	}
	check := s.checkOf(r)
	token, err := check()
	caller := auth.Caller{Token: token, Recheck: func() error { _, err := check(); return err }}
	switch {
	case err != nil:
		return caller, route.Errorf(http.StatusUnauthorized, "%w", err)
	case scope != route.AnyToken && !token.Allows(scope):
		return caller, route.Errorf(http.StatusForbidden, "this route needs the scope %s; `tarn token create NAME --scope %[1]s` makes such a token", scope)
	}
	return caller, nil
}

var errNoToken = errors.New("this route needs a token; send it as Authorization: Bearer TOKEN, or open the link that `tarn token link` prints")

func (s *Server) checkOf(r *http.Request) func() (auth.Token, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	cookie, noCookie := r.Cookie(cookieName(r))
	// SameSite lets through other ports of this host, so the browser's own word on the origin is needed too.
	ownPage := slices.Contains([]string{"", "none", "same-origin"}, r.Header.Get("Sec-Fetch-Site"))
	return func() (auth.Token, error) {
		switch {
		case strings.EqualFold(scheme, "Bearer"):
			return s.authority.Bearer(strings.TrimSpace(secret))
		case noCookie == nil && ownPage:
			return s.authority.Verify(cookie.Value, auth.Session)
		}
		return auth.Token{}, errNoToken
	}
}

// knowsHost refuses names that someone else may have pointed at this address. An address itself cannot be rebound.
func (s *Server) knowsHost(host string) bool {
	name := strings.TrimSuffix((&url.URL{Host: host}).Hostname(), ".")
	_, err := netip.ParseAddr(name)
	return err == nil || strings.EqualFold(name, "localhost") ||
		slices.ContainsFunc(s.options.Hosts, func(known string) bool { return strings.EqualFold(known, name) })
}

// statusClientLeft is only logged and counted, so that a client that hangs up is no error of the server's.
const statusClientLeft = 499

// finish logs a request by its route's pattern: paths and query strings may hold secrets and people's ids.
func (s *Server) finish(w *response, r *http.Request, rt route.Route, caller auth.Caller, subject []string, started time.Time, panicked any) {
	aborted := panicked != nil && w.status != 0
	if err, _ := panicked.(error); panicked != nil && !errors.Is(err, http.ErrAbortHandler) {
		s.log.Error("request failed", "route", rt.Pattern, "panic", fmt.Sprint(panicked), "stack", string(debug.Stack()))
	}
	if panicked != nil && !aborted {
		rt.Refuse(w, r, http.StatusInternalServerError, "internal error; the server's log has the details")
	}
	status, took, level := cmp.Or(w.status, http.StatusOK), time.Since(started), slog.LevelDebug
	if status == http.StatusServiceUnavailable && r.Context().Err() != nil {
		status = statusClientLeft
	}
	about := []any{"route", rt.Pattern, "status", status, "seconds", took.Seconds(), "caller", caller.ID, "name", caller.Name, "from", r.RemoteAddr}
	if changes := (rt.Scope == auth.Admin || rt.Scope == auth.Ingest) && r.Method != http.MethodGet; changes && status < http.StatusBadRequest {
		subject = slices.DeleteFunc(subject, func(name string) bool { return name == "" }) // it succeeded, so these are definitions' or tokens'
		level, about = slog.LevelInfo, append(about, "of", strings.Join(subject, "/"))
	}
	switch {
	case status >= http.StatusInternalServerError:
		level = slog.LevelError
	case status >= http.StatusBadRequest:
		level = slog.LevelInfo
	}
	s.metrics.request(rt.Pattern, status, took)
	s.log.Log(r.Context(), level, "request", about...)
	if aborted {
		panic(http.ErrAbortHandler) // so that half a response does not look whole
	}
}
