package server_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tarndata/tarn/internal/server"
	"github.com/tarndata/tarn/internal/server/auth"
)

const (
	adminToken = "an-admin-token-for-tests"
	connect    = "/services/data/v64.0/ssot"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a project, and a client of its server.
type site struct {
	*testing.T
	dir, url string
	headers  map[string]string
	client   *http.Client
	server   *server.Server
	log      *sharedBuffer
}

type sharedBuffer struct {
	sync.Mutex
	bytes bytes.Buffer
}

func (b *sharedBuffer) Write(content []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.bytes.Write(content)
}

func (b *sharedBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.bytes.String()
}

func newSite(t *testing.T) *site {
	s := &site{T: t, dir: t.TempDir(), log: &sharedBuffer{}, client: &http.Client{Transport: &http.Transport{}}}
	t.Cleanup(s.client.CloseIdleConnections)
	s.write("tarn.yaml", "# Empty.\n")
	return s.as(adminToken)
}

func newShop(t *testing.T) *site {
	s := newSite(t)
	definitions, err := os.ReadFile("testdata/shop.yaml")
	must(t, err)
	s.write("tarn.yaml", string(definitions))
	s.write("inbox/people/1.csv", "id,first,last\np1,Ada,Byron\np2,Ada,Byron\np3,Bo,O'Neil\n")
	s.write("inbox/orders/1.csv", "id,person,amount,at\no1,p1,10.50,2026-01-02T03:04:05Z\no2,p1,20,2026-01-20T00:00:00Z\n"+
		"o3,p2,5,2026-02-01T00:00:00Z\no4,p3,7,2026-02-02T00:00:00Z\no5,p1,0.50,2026-01-20T00:00:00Z\n")
	return s
}

func (s *site) write(name, content string) {
	path := filepath.Join(s.dir, name)
	must(s.T, os.MkdirAll(filepath.Dir(path), 0o755))
	must(s.T, os.WriteFile(path, []byte(content), 0o644))
}

// hasLogged waits, since a request is logged after its answer has left.
func (s *site) hasLogged(pattern string) {
	s.Helper()
	for waits := 0; !regexp.MustCompile(pattern).MatchString(s.log.String()); waits++ {
		if time.Sleep(10 * time.Millisecond); waits == 3000 {
			s.Fatalf("the log lacks %s:\n%s", pattern, s.log)
		}
	}
}

func (s *site) mainFile() string {
	content, err := os.ReadFile(filepath.Join(s.dir, "tarn.yaml"))
	must(s.T, err)
	return string(content)
}

// serve starts a server in this process, and brings the project up to date.
func (s *site) serve(options server.Options) *site {
	s.listen(options).run()
	return s
}

func (s *site) listen(options server.Options) *site {
	options.Dir, options.AdminToken = s.dir, adminToken
	options.Log = slog.New(slog.NewTextHandler(s.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	var err error
	s.server, err = server.New(s.Context(), options)
	must(s.T, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(s.T, err)
	s.url = "http://" + listener.Addr().String()
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- s.server.Serve(ctx, listener) }()
	s.Cleanup(func() {
		s.client.CloseIdleConnections()
		stop()
		must(s.T, <-stopped)
		must(s.T, s.server.Close())
	})
	return s
}

func (s *site) run() {
	s.Helper()
	s.call("POST /tarn/v1/runs?wait=true", `{}`).has("state", `"succeeded"`)
}

// with is a client that sends a header, or leaves it out if the value is empty.
func (s site) with(header, value string) *site {
	headers := map[string]string{}
	for name, value := range s.headers {
		headers[name] = value
	}
	if headers[header] = value; value == "" {
		delete(headers, header)
	}
	s.headers = headers
	return &s
}

func (s *site) as(token string) *site { return s.with("Authorization", "Bearer "+token) }

func (s *site) anonymous() *site { return s.with("Authorization", "") }

func (s *site) token(name string, scopes ...auth.Scope) string {
	_, secret, err := auth.NewStore(s.dir).Create(name, scopes, 0)
	must(s.T, err)
	return secret
}

type reply struct {
	*testing.T
	request, body string
	code          int
	header        http.Header
}

// open sends a request such as "GET /healthz". A body that is not JSON is a form.
func (s *site) open(line, body string) *http.Response {
	s.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(s.Context(), method, s.url+strings.ReplaceAll(path, " ", "%20"), strings.NewReader(body))
	must(s.T, err)
	if request.Header.Set("Content-Type", "application/json"); !strings.HasPrefix(body, "{") {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for name, value := range s.headers {
		request.Header.Set(name, value)
	}
	request.Host = s.headers["Host"]
	response, err := s.client.Do(request)
	must(s.T, err)
	return response
}

func (s *site) call(line string, body ...string) reply {
	s.Helper()
	response := s.open(line, strings.Join(body, ""))
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	must(s.T, err)
	return reply{s.T, line, string(content), response.StatusCode, response.Header}
}

func (r reply) is(code int, words ...string) reply {
	r.Helper()
	if r.code != code {
		r.Errorf("%s: status %d, want %d: %.600s", r.request, r.code, code, r.body)
	}
	for _, word := range words {
		if !strings.Contains(r.body, word) {
			r.Errorf("%s: no %q in %.1500s", r.request, word, r.body)
		}
	}
	return r
}

// has demands the JSON at a gjson path.
func (r reply) has(path, want string) reply {
	r.Helper()
	if got := gjson.Get(r.body, path).Raw; got != want {
		r.Errorf("%s: %s is %s, want %s; status %d: %.900s", r.request, path, got, want, r.code, r.body)
	}
	return r
}

func (r reply) text(path string) string { return gjson.Get(r.body, path).String() }
