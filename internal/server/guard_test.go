package server_test

import (
	"cmp"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/server"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/route"
)

const exchange = "grant_type=urn:salesforce:grant-type:external:cdp&subject_token="

// credentialRequests says how each route that checks its own parameters is given a secret. A second line is the body.
var credentialRequests = map[string]string{
	"GET /signin":                   "GET /signin?code=",
	"POST /services/oauth2/token":   "POST /services/oauth2/token?grant_type=client_credentials&client_id=old&client_secret=",
	"POST /iceberg/v1/oauth/tokens": "POST /iceberg/v1/oauth/tokens\ngrant_type=client_credentials&client_id=old&client_secret=",
	"POST /services/oauth2/revoke":  "POST /services/oauth2/revoke?token=",
	"POST /services/a360/token":     "POST /services/a360/token?" + exchange,
}

// leastScope restates the policy, so that a route which states too weak a scope is caught as well.
func leastScope(pattern string) auth.Scope {
	matches := func(expression string) bool { return regexp.MustCompile(expression).MatchString(pattern) }
	switch {
	case matches(`^GET /(healthz|session|ui/|\{\$\})$`):
		return route.Public
	case credentialRequests[pattern] != "":
		return route.Credentials
	case matches(`^(/|/api/|/services/|POST /signout|GET /mcp|GET /tarn/v1/openapi.json)$`):
		return route.AnyToken
	case matches(`/api/v1/ingest/`):
		return auth.Ingest
	case matches(`/(data-transforms|tarn/v1/(definitions|graphs|tokens|runs|branches|check\b))`):
		return auth.Admin
	case matches(`^GET |/query|/iceberg/|/mcp`):
		return auth.Query
	}
	return auth.Admin
}

func isRefusal(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden || status >= http.StatusInternalServerError
}

func TestEveryRouteRefusesWhatItShould(t *testing.T) {
	s := newSite(t).serve(server.Options{})
	good := map[auth.Scope]string{auth.Ingest: s.token("in", auth.Ingest), auth.Query: s.token("out", auth.Query), auth.Admin: s.token("boss", auth.Admin)}
	both, revoked := s.token("both", auth.Ingest, auth.Query), s.token("old", auth.Admin)
	issued := s.call(credentialRequests["POST /services/oauth2/token"] + revoked).is(200).text("access_token")
	exchanged := s.call("POST /services/a360/token", exchange+issued).is(200).text("access_token")
	for _, token := range []string{revoked, issued, exchanged} {
		s.as(token).call("GET /tarn/v1/tokens").is(200)
	}
	s.call("DELETE /tarn/v1/tokens/old").is(200)
	_, expired, err := s.server.Tokens().Create("late", auth.Scopes, -time.Second)
	must(t, err)
	admin := good[auth.Admin]
	bad := []string{"", "wrong", admin[:len(admin)-26] + strings.Repeat("A", 26), revoked, issued, exchanged, expired}

	if len(s.server.Routes()) < 90 {
		t.Fatalf("only %d routes", len(s.server.Routes()))
	}
	for _, rt := range s.server.Routes() {
		if rt.Scope != leastScope(rt.Pattern) {
			t.Errorf("%s has the scope %s, want %s", rt.Pattern, rt.Scope, leastScope(rt.Pattern))
		}
		line := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(strings.TrimSuffix(rt.Pattern, "{$}"), "x")
		if !strings.Contains(line, " ") {
			line = "POST " + line + "x"
		}
		switch rt.Scope {
		case route.Public:
			s.anonymous().call(line).is(200)
		case route.Credentials:
			for _, token := range bad {
				request, body, _ := strings.Cut(credentialRequests[rt.Pattern]+token, "\n")
				s.anonymous().call(request, body).is(401)
			}
		default:
			s.anonymous().call(line).is(401)
			for _, token := range bad {
				s.as(token).call(line).is(401)
				s.anonymous().with("Cookie", s.cookieName()+"="+cmp.Or(token, admin)).call(line).is(401)
			}
			for _, token := range map[auth.Scope][]string{auth.Ingest: {good[auth.Query]}, auth.Query: {good[auth.Ingest]}, auth.Admin: {both}}[rt.Scope] {
				s.as(token).call(line).is(403)
			}
			response := s.as(cmp.Or(good[rt.Scope], both)).open(line, "")
			if response.Body.Close(); isRefusal(response.StatusCode) && rt.Pattern != "/iceberg/" { // which refuses every write
				t.Errorf("%s with a good token: %s", line, response.Status)
			}
		}
		s.with("Origin", "https://elsewhere.example").call(line).is(403)
		s.with("Host", "rebound.example").call(line).is(421)
	}

	metrics := s.call("GET /metrics").body
	for _, rt := range s.server.Routes() {
		if !strings.Contains(metrics, `route="`+rt.Pattern+`",status="421"`) {
			t.Errorf("no request reached %s", rt.Pattern)
		}
	}
	stored := s.log.String() + metrics + s.call("GET /tarn/v1/tokens").body
	must(t, filepath.WalkDir(s.dir, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path) // a folder has none
		stored += string(content)
		return err
	}))
	for _, secret := range slices.Concat(bad[2:], []string{adminToken, admin, both}) {
		if strings.Contains(stored, secret[len(secret)-20:]) {
			t.Errorf("the token %s was logged, listed or stored", secret)
		}
	}
}

func (s *site) cookieName() string { return "tarn_session" + s.url[strings.LastIndex(s.url, ":")+1:] }

func TestALinkSignsInOnce(t *testing.T) {
	s := newSite(t).serve(server.Options{Hosts: []string{"tarn.example"}}).anonymous()
	link, err := server.SignInLink(s.server.Tokens(), "")
	must(t, err)
	_, code, _ := strings.Cut(link, "=")
	s.as(code).call("GET /tarn/v1/status").is(401)
	s.call("HEAD " + link).is(401)
	s.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	cookie, err := http.ParseSetCookie(s.call("GET "+link).is(303, `"/ui/"`).header.Get("Set-Cookie"))
	must(t, err)
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode {
		t.Errorf("the cookie is %s", cookie)
	}
	s.call("GET " + link).is(401)

	browser := s.with("Cookie", cookie.Name+"="+cookie.Value)
	browser.with("Origin", s.url).call("POST /tarn/v1/pause", `{}`).has("all", "true")
	browser.with("Origin", "http://127.0.0.1:1").call("POST /tarn/v1/resume", `{}`).is(403)
	browser.with("Sec-Fetch-Site", "same-site").call("GET /tarn/v1/status").is(401)
	browser.call("POST /signout").is(204)
	browser.call("GET /tarn/v1/status").is(401)
	s.with("Host", "Tarn.example:443").call("GET /healthz").is(200)
}

func TestOAuth(t *testing.T) {
	s := newSite(t).serve(server.Options{}).anonymous()
	secret := s.token("app", auth.Query)
	const grant = "grant_type=client_credentials&client_secret="
	s.call("POST /services/oauth2/token", grant+secret+"&client_id=another").is(401).has("error", `"invalid_client"`)
	s.call("POST /services/oauth2/token", "grant_type=implicit").is(400).has("error", `"unsupported_grant_type"`)
	s.call("POST /services/oauth2/token", "grant_type=password&username=app&password="+secret).is(200)
	core := s.call("POST /services/oauth2/token", grant+secret+"&client_id=app").has("instance_url", `"`+s.url+`"`).text("access_token")
	tenant := s.call("POST /services/a360/token?"+exchange+core).has("instance_url", `"`+strings.TrimPrefix(s.url, "http://")+`"`).text("access_token")

	s.call("POST /services/oauth2/revoke", "token="+core).is(200)
	s.as(core).call("GET /api/v1/metadata").is(401)
	s.as(tenant).call("GET /api/v1/metadata").is(200)
	s.as(tenant).call("GET "+connect+"/data-transforms").is(403).has("0.errorCode", `"INSUFFICIENT_ACCESS"`)
	s.as(tenant[:len(tenant)-2]).call("GET /api/v1/metadata").is(401)
	s.call("POST /services/a360/token", exchange+tenant).is(401)
}

func TestRevokingATokenEndsItsEvents(t *testing.T) {
	s := newSite(t).serve(server.Options{})
	response := s.as(s.token("watcher", auth.Query)).open("GET /tarn/v1/events", "")
	defer response.Body.Close()
	s.call("DELETE /tarn/v1/tokens/watcher").is(200)
	s.call("PUT /tarn/v1/definitions/transforms/hidden", `{"settings": {"sql": "SELECT 1 AS id", "key": "id"}}`).is(200)
	if heard, err := io.ReadAll(response.Body); err != nil || strings.Contains(string(heard), "hidden") {
		t.Errorf("heard %q, %v", heard, err)
	}
}

func TestBodiesAreBounded(t *testing.T) {
	s := newSite(t).serve(server.Options{})
	large := `{"sql": "` + strings.Repeat(" ", route.DefaultMaxBody) + `"}`
	s.call("POST /api/v2/query", large).is(413)
	request, err := http.NewRequest(http.MethodPost, s.url+"/api/v2/query", io.MultiReader(strings.NewReader(large))) // of no stated length
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+adminToken)
	response, err := s.client.Do(request)
	must(t, err)
	if response.Body.Close(); response.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("status %s", response.Status)
	}
}
