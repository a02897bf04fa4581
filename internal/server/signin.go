package server

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/route"
)

const signInPath = "/signin"

// SignInLink makes a link that signs one browser in to the server at an origin.
func SignInLink(tokens *auth.Store, origin string) (string, error) {
	code, err := tokens.CreateSignIn()
	return origin + signInPath + "?code=" + code, err
}

// NeedsSignIn reports whether nobody has a way in as an admin yet.
func (s *Server) NeedsSignIn() (bool, error) {
	tokens, err := s.authority.List()
	isWayIn := func(t auth.Token) bool { return t.Kind != auth.SignIn && t.Allows(auth.Admin) }
	return s.options.AdminToken == "" && !slices.ContainsFunc(tokens, isWayIn), err
}

// cookieName keeps apart the sessions of servers on one host, as cookies ignore the port.
func cookieName(r *http.Request) string { return "tarn_session" + (&url.URL{Host: r.Host}).Port() }

func setSession(w http.ResponseWriter, r *http.Request, secret string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: secret, Path: "/", MaxAge: seconds,
		HttpOnly: true, Secure: route.IsSecure(r), SameSite: http.SameSiteStrictMode,
	})
}

// signIn shows the page itself: after a link from elsewhere, a redirect would not carry a strict cookie.
func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	secret, err := "", auth.ErrRefused
	if r.Method == http.MethodGet { // a link checker's HEAD must not use it up
		secret, err = s.authority.Redeem(r.URL.Query().Get("code"))
	}
	switch {
	case errors.Is(err, auth.ErrRefused):
		route.Problem(w, r, http.StatusUnauthorized, "this link is wrong, used or expired; `tarn token link` prints a new one")
	case err != nil:
		route.Problem(w, r, http.StatusInternalServerError, err.Error())
	default:
		setSession(w, r, secret, int(auth.SessionLifetime.Seconds()))
		home(w, r)
	}
}

func (s *Server) signOut(w http.ResponseWriter, r *http.Request) {
	if caller := auth.CallerOf(r.Context()); caller.Kind == auth.Session {
		if _, err := s.authority.Revoke(caller.ID); err != nil {
			route.Problem(w, r, http.StatusInternalServerError, err.Error())
			return
		}
	}
	setSession(w, r, "", -1)
	w.WriteHeader(http.StatusNoContent)
}

const homePage = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<title>Tarn</title>
<h1>You are signed in to Tarn</h1>
<p>This release has no web interface. The commands and the API do everything.</p>
<ul>
<li><a href="/tarn/v1/openapi.json">The API's description</a> (OpenAPI)</li>
<li><a href="/tarn/v1/status">The status of every object</a></li>
<li><a href="/metrics">Metrics</a></li>
</ul>
</html>
`

func home(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, homePage)
}
