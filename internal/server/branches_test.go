package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/server"
)

// try saves a definition in a new branch, runs it, and gives the branch's path.
func (s *site) try(definition, settings string) string {
	s.Helper()
	path := "/tarn/v1/definitions/" + definition
	body := fmt.Sprintf(`{"settings": %s, "revision": %q}`, settings, s.call("GET "+path).text("revision"))
	branch := "/tarn/v1/branches/" + s.call("POST "+path+"/try", body).is(200).text("id")
	s.call("POST " + branch + "/run").is(200)
	return branch
}

func TestAnEditIsTriedOnABranch(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("tarn.yaml", `lake: {secrets: [HOOK_SECRET]}
streams:
  orders: {files: in/*.csv, key: id, fields: {id: text, n: integer}}
transforms:
  big: {sql: SELECT id FROM orders WHERE n > 1, schedule: manual}
  unrelated: {sql: SELECT id FROM orders, schedule: manual}
`)
	s.write("in/1.csv", "id,n\na,1\nb,2\nc,3\n")
	s.serve(server.Options{}).call("POST /tarn/v1/runs?wait=true", `{"names": ["big"]}`).is(200)
	saved := s.mainFile()

	s.call("POST /tarn/v1/definitions/transforms/bad/try", `{"settings": {"sql": "SELECT nothing FROM orders"}}`).is(422)
	s.call("POST /tarn/v1/definitions/streams/out/try", `{"settings": {"files": "../*.csv", "key": "id"}}`).is(403)
	s.call("GET /tarn/v1/branches").has("branches", "[]")

	small := s.try("transforms/big", `{"sql": "SELECT id FROM orders WHERE n < 3", "schedule": "manual"}`)
	other := s.try("transforms/big", `{"sql": "SELECT id FROM orders"}`)
	s.call("GET "+small).has("edits", `["transforms: big"]`).has("objects.#.inserted", "[1]").has("objects.#.deleted", "[1]")
	s.call("GET "+small+"/objects/big").has("rows", `[["insert","a"],["delete","c"]]`)
	s.hasLogged(`msg=read .* objects=lake\.big\(`)
	if s.mainFile() != saved {
		t.Errorf("trying saved %s", s.mainFile())
	}
	s.call("POST " + small + "/promote").is(200)
	s.call("POST /tarn/v1/runs?wait=true", `{"names": ["big"]}`).is(200)
	s.call("GET /tarn/v1/objects/big/rows").has("rows", `[["a"],["b"]]`)
	s.call("GET "+other).has("conflicts", `["transforms: big"]`)
	s.call("POST " + other + "/promote").is(409)

	failing := s.try("transforms/odd", `{"sql": "SELECT 1 AS one FROM orders", "key": "one"}`)
	s.call("GET "+failing).has("stopped.#.name", `["odd"]`)
	s.call("POST "+failing+"/promote").is(400, "odd")

	// Two branches cannot give one secret two hosts. Neither action has a change to send.
	hook := func(name, host string) string {
		return s.try("actions/"+name, `{"object": "big", "to": {"webhook": "`+host+`/hook", "secret": "${HOOK_SECRET}"}}`)
	}
	first, second := hook("first", s.url), hook("second", strings.Replace(s.url, "127.0.0.1", "localhost", 1))
	s.call("POST " + first + "/promote").is(200)
	s.call("POST "+second+"/promote").is(403, "new host")

	s.call("POST " + failing + "/promote?force=true").is(200)

	for _, branch := range []string{small, other, failing, first, second} {
		s.call("DELETE " + branch).is(204)
		s.call("GET " + branch).is(404)
	}
	if left, _ := os.ReadDir(filepath.Join(s.dir, ".branches")); len(left) != 1 {
		t.Errorf("discarding left %v beside .gitignore", left)
	}
}
