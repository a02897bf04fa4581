package server

import (
	"errors"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/route"
)

const signInPath = "/signin"

// SignInLink makes a link that signs one browser in to the server at an origin.
func SignInLink(tokens *auth.Store, origin string) (string, error) {
	return SignInLinkFor(auth.Visitor{}, tokens, origin)
}

// SignInLinkFor is SignInLink for someone who need not be an admin.
func SignInLinkFor(visitor auth.Visitor, tokens *auth.Store, origin string) (string, error) {
	code, err := tokens.CreateSignIn(visitor)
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

func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	secret, err := "", auth.ErrRefused
	if r.Method == http.MethodGet { // a link checker's HEAD must not use it up
		secret, err = s.authority.Redeem(r.URL.Query().Get("code"))
	}
	switch {
	case errors.Is(err, auth.ErrRefused) && strings.Contains(r.Header.Get("Accept"), "text/html"):
		http.Redirect(w, r, PagesPath+"?link=refused", http.StatusSeeOther)
	case errors.Is(err, auth.ErrRefused):
		route.Problem(w, r, http.StatusUnauthorized, "this link is wrong, used or expired; `tarn token link` prints a new one")
	case err != nil:
		route.Problem(w, r, http.StatusInternalServerError, err.Error())
	default:
		setSession(w, r, secret, int(auth.SessionLifetime.Seconds()))
		toPages(w, r)
	}
}

// signInByToken starts a session for an admin, so that no page has to keep a token.
func (s *Server) signInByToken(w http.ResponseWriter, r *http.Request) {
	secret, err := s.authority.CreateSignIn(auth.Visitor{})
	if err == nil {
		secret, err = s.authority.Redeem(secret)
	}
	if err != nil {
		route.Problem(w, r, http.StatusInternalServerError, err.Error())
		return
	}
	setSession(w, r, secret, int(auth.SessionLifetime.Seconds()))
	w.WriteHeader(http.StatusNoContent)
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

// session tells a page whether to ask for a sign-in. A refusal would be an error in the browser's console.
func (s *Server) session(w http.ResponseWriter, r *http.Request) {
	state := route.Object{"signed_in": false}
	if token, err := s.checkOf(r)(); err == nil && token.Allows(auth.Query) {
		dir, _ := filepath.Abs(s.options.Dir) // the name is only a label
		state = route.Object{"signed_in": true, "project": filepath.Base(dir), "read_only": !token.Allows(auth.Admin), "role": token.Role}
	}
	route.WriteJSON(w, http.StatusOK, state)
}
