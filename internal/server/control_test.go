package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/server"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/query"
)

const guarded = `
streams:
  people: {api: {source: web, object: person}, key: id, fields: {id: text, email: email, age: integer}}
checks:
  adult: {object: people, expect: age >= 18}
actions:
  tell: {object: people, fields: [email], to: {webhook: HOOK}}
alerts:
  team: {to: {webhook: HOOK}}
`

// newGuarded gives a served project, and all that its webhooks have received.
func newGuarded(t *testing.T) (*site, *sharedBuffer) {
	s, heard := newSite(t), &sharedBuffer{}
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(heard, r.Body) }))
	t.Cleanup(hook.Close)
	s.write("tarn.yaml", strings.ReplaceAll(guarded, "HOOK", hook.URL))
	return s.serve(server.Options{}), heard
}

func (s *site) send(records string) {
	s.Helper()
	s.call("POST /api/v1/ingest/sources/web/person", `{"data": [`+records+`]}`).is(202)
}

func (s *site) awaitHeard(heard *sharedBuffer, text string) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(heard.String(), text); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("the webhook never got %q: %s", text, heard)
		}
	}
}

func (s *site) hasIDs(want string) {
	s.Helper()
	s.call("POST /tarn/v1/query", `{"sql": "SELECT id FROM people ORDER BY 1"}`).has("rows.#.0", want)
}

func TestRequestsWaitBehindAFailedCheck(t *testing.T) {
	t.Parallel()
	s, heard := newGuarded(t)
	s.send(`{"id": "a", "age": 30}`)
	s.run()
	s.send(`{"id": "b", "email": "child@example.com", "age": 9}`)
	s.awaitHeard(heard, `"checks":["adult"]`)
	s.send(`{"id": "c", "age": 40}`)
	s.call("GET /tarn/v1/status").has("objects.0.state", `"held"`).has("objects.0.hold.code", `"check_failed"`).has("objects.0.checks.0.name", `"adult"`)
	s.call("GET /metrics").is(200, `tarn_check_failed{check="adult",object="lake.people"} 1`)
	s.hasIDs(`["a"]`)

	s.send(`{"id": "b", "age": 19}`)
	s.awaitHeard(heard, `"state":"recovered"`)
	s.hasIDs(`["a","b","c"]`)
	s.call("GET /tarn/v1/checks/adult/rows").is(200).has("rows", "[]")
	if told := heard.String(); strings.Contains(told, "child@") || strings.Count(told, `"state":"held"`) != 1 {
		t.Errorf("the webhook got %s", told)
	}
}

func TestErasureAndRollbackOverTheAPI(t *testing.T) {
	t.Parallel()
	s, heard := newGuarded(t)
	s.send(`{"id": "anas-id", "email": "ana@example.com", "age": 30}, {"id": "b", "email": "bo@example.com", "age": 30}`)
	s.run()
	s.call("POST /tarn/v1/pause", `{"name": "people"}`).is(200)
	s.send(`{"id": "anas-id", "email": "ana@example.com", "age": 31}, {"id": "c", "age": 40}`)

	const ana = `{"emails": ["ana@example.com"]`
	s.as(s.token("reader", auth.Query)).call("POST /tarn/v1/erase", ana+"}").is(403)
	s.call("POST /tarn/v1/erase", ana+`, "dry_run": true}`).has("objects.0.records.0.id", `"anas-id"`)
	s.hasLogged(`msg=read .* objects=.*lake\.people\(`)
	s.hasLogged(`route="POST /tarn/v1/erase" status=200 .* of=dry_run`)
	s.call("POST /tarn/v1/erase", ana+"}").is(200).has("waiting_records", "1").has("told", `["action tell"]`)
	s.awaitHeard(heard, "DELETE")
	if left := pipelinetest.Traces(t, filepath.Join(s.dir, ".tarn"), "ana@", "anas-id"); len(left) > 0 || strings.Contains(s.log.String(), "ana@") {
		t.Errorf("left behind: %q, or in the log", left)
	}
	s.call("POST /tarn/v1/resume", `{}`).is(200)
	s.send(`{"id": "new-id", "email": "ANA@example.com", "age": 32}`)
	s.run()
	s.hasIDs(`["b","c"]`)

	s.call("POST /tarn/v1/objects/people/rollback", `{"to": 1}`).is(200).has("deleted", "1")
	s.hasIDs(`["b"]`)
	s.call("POST /tarn/v1/erase", `{"object": "people", "ids": ["nobody"]}`).is(404, "nothing was erased")
}

func TestAnotherProcessesErasureEndsOpenResults(t *testing.T) {
	t.Parallel()
	s, lines := newSite(t), []string{"id,email"}
	for id := range 1000 {
		lines = append(lines, fmt.Sprintf("%d,p%[1]d@example.com", id))
	}
	s.write("people.csv", strings.Join(lines, "\n")+"\n")
	s.write("tarn.yaml", "streams:\n  people: {files: people.csv, key: id, fields: {id: text, email: email}}\n")
	s.serve(server.Options{Postgres: anyPort, Queries: query.Limits{Size: 1 << 20}})
	const declare = "BEGIN; DECLARE c CURSOR FOR %s; FETCH 1 FROM c"
	for _, command := range [][]string{{"erase", "--email", "p7@example.com"}, {"maintain", "--purge"}} {
		kept := connect + "/query-sql/" + s.call("POST "+connect+"/query-sql", sql("SELECT email FROM people")).text("status.queryId") + "/rows?offset=0"
		s.call("GET " + kept).is(200)
		computed, running := s.postgres("TARN_TOKEN", adminToken), s.postgres("TARN_TOKEN", adminToken)
		answerOf(t, computed, fmt.Sprintf(declare, "SELECT email FROM people"))
		answerOf(t, running, fmt.Sprintf(declare, "SELECT a.email FROM people a, people b")) // its view would hold the command up

		s.output(s.tarn(command...))
		s.call("GET " + kept).is(404)
		for _, conn := range []*pgx.Conn{computed, running} {
			if got := answerOf(t, conn, "FETCH 1 FROM c"); got != "57014" {
				t.Errorf("after %s, a cursor gave %s", command, got)
			}
		}
	}
}

func TestReadingRefusedRecordsIsLogged(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "bo@") {
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
	}))
	t.Cleanup(hook.Close)
	s.write("tarn.yaml", strings.ReplaceAll(guarded, "HOOK", hook.URL))
	s.serve(server.Options{})
	s.send(`{"id": "a", "email": "ana@example.com", "age": 30}, {"id": "b", "email": "bo@example.com", "age": 30}`)
	s.call("POST /tarn/v1/runs?wait=true", `{}`).is(200)
	s.call("GET /tarn/v1/runs/refused/tell").is(200, "bo@example.com")
	s.hasLogged(`msg=read .* objects=`)
}
