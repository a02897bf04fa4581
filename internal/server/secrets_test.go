package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/server"
)

// recorder is a webhook that keeps the addresses that it was asked for.
func recorder(t *testing.T) (url string, asked *sharedBuffer) {
	asked = &sharedBuffer{}
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(asked, r.URL.String()+"\n") }))
	t.Cleanup(hook.Close)
	return hook.URL, asked
}

// put replaces or adds a definition.
func (s *site) put(path, settings string) reply {
	s.Helper()
	revision := s.call("GET " + definitions + path).text("revision")
	return s.call("PUT "+definitions+path, fmt.Sprintf(`{"settings": %s, "revision": %q}`, settings, revision))
}

func TestDefinitionsNameOnlyListedSecrets(t *testing.T) {
	first, firstAsked := recorder(t)
	second, secondAsked := recorder(t)
	for name, value := range map[string]string{"LISTED": "listed-value", "SPARE": "spare-value", "PRIVATE": "private-value", "BASE": first, "PGPASSWORD": "ambient"} {
		t.Setenv(name, value)
	}
	s := newSite(t)
	s.write("in/1.csv", "id\n1\n")
	s.write("tarn.yaml", `lake: {secrets: [LISTED, SPARE, BASE]}
streams:
  rows: {files: in/*.csv, key: id}
actions:
  mine: {object: rows, to: {webhook: "`+first+`/mine", secret: "${PRIVATE}"}}
  based: {object: rows, to: {webhook: "${BASE}/based"}}
`)
	s.serve(server.Options{})
	action := func(webhook, more string) string {
		return fmt.Sprintf(`{"object": "rows", "backfill": true, "to": {"webhook": %q%s}}`, webhook, more)
	}
	database := func(url string) string { return fmt.Sprintf(`{"postgres": {"url": %q, "table": "t"}}`, url) }
	sendTo := func(to string) string { return `{"segment": "s", "to": {` + to + `}}` }
	address := strings.TrimPrefix(second, "http://")

	before := s.mainFile()
	for _, c := range []struct{ path, settings, cause string }{
		{"/actions/x", action(second+"/${PRIVATE}", ""), "lake.secrets"},
		{"/actions/x", action(first+"/${PRIVATE}", ""), "lake.secrets"},
		{"/actions/x", action(second, `, "secret": "${PRIVATE}"`), "lake.secrets"},
		{"/actions/mine", action(second+"/mine", `, "secret": "${PRIVATE}"`), "lake.secrets"},
		{"/actions/mine", action(first+"/mine?${PRIVATE}", `, "secret": "${PRIVATE}"`), "lake.secrets"},
		{"/actions/based", action("${BASE}@"+address+"/based", ""), "new host"},
		{"/actions/x", action(second+"/${BASE}", ""), "new host"},
		{"/activations/x", `{"segment": "s", "to": {"webhook": "` + second + `/${PRIVATE}"}}`, "lake.secrets"},
		{"/actions/x", action(second, `, "headers": {"Authorization": "Bearer ${PRIVATE}"}`), "lake.secrets"},
		{"/actions/mine", action(first+"/mine", `, "secret": "${PRIVATE}", "headers": {"X-Echo": "${PRIVATE}"}`), "lake.secrets"},
		{"/actions/x", action(second, `, "headers": {"X-Base": "${BASE}"}`), "new host"},
		{"/activations/x", sendTo(`"postgres": "postgres://u:${PRIVATE}@` + address + `/d", "table": "t"`), "lake.secrets"},
		{"/activations/x", sendTo(`"postgres": "postgres://u@` + address + `/d", "table": "t"`), "PGPASSWORD"},
		{"/activations/x", sendTo(`"postgres": "postgres://u:p@` + address + `/d?passfile=passwords", "table": "t"`), "passfile"},
		{"/activations/x", sendTo(`"kafka": ["` + address + `"], "topic": "t", "user": "u", "password": "${PRIVATE}"`), "lake.secrets"},
		{"/activations/x", sendTo(`"kafka": ["` + address + `"], "topic": "t", "ca": "ca.pem"`), "only on disk"},
		{"/streams/x", database("postgres://u:${PRIVATE}@" + address + "/d"), "lake.secrets"},
		{"/streams/x", database("postgres://u@" + address + "/d"), "PGPASSWORD"},
		{"/streams/x", database("postgres://u:p@" + address + "/d?%70assfile=passwords"), "passfile"},
		{"/streams/x", `{"salesforce": {"url": "` + second + `", "client_id": "${PRIVATE}", "client_secret": "x", "object": "Contact"}}`, "lake.secrets"},
	} {
		s.put(c.path, c.settings).is(403, c.cause)
		s.call("POST "+definitions+c.path+"/check", `{"settings": `+c.settings+`}`).is(403, c.cause)
		if strings.HasPrefix(c.path, "/activations") {
			s.call("POST "+definitions+c.path+"/preview", `{"settings": `+c.settings+`}`).is(403, c.cause)
		}
	}
	s.call("PUT "+definitions+"/lake/secrets", `{"settings": ["PRIVATE"]}`).is(422)
	s.call("PUT "+v1+"/files?path=defs/more.yaml", "lake: {secrets: [PRIVATE]}").is(403)
	if s.mainFile() != before {
		t.Errorf("refused edits left %s", s.mainFile())
	}

	// What was written on disk can be edited around its secret, and SQL's text is no variable.
	s.put("/actions/mine", action(first+"/other", `, "secret": "${PRIVATE}"`)).is(200)
	s.put("/actions/based", action("${BASE}/moved", "")).is(200)
	s.put("/transforms/text", `{"sql": "SELECT id, '${PRIVATE}' AS t FROM rows"}`).is(200)

	// A listed secret stays with the host that first got it, even once its definition has gone.
	s.put("/actions/x", action(first+"/${LISTED}", "")).is(200)
	s.put("/actions/y", action(first+"/y/${LISTED}", "")).is(200)
	s.put("/actions/x", action(second+"/${LISTED}", "")).is(403, "new host")
	s.run()
	s.call("DELETE " + definitions + "/actions/x").is(200)
	s.call("DELETE " + definitions + "/actions/y").is(200)
	s.put("/actions/z", action(second+"/${LISTED}", "")).is(403, "new host")
	s.put("/actions/z", action(second+"/${SPARE}", "")).is(200)
	s.run()
	if got := firstAsked.String(); !strings.Contains(got, "/y/listed-value") || strings.Contains(got, "private-value") {
		t.Errorf("the first host was asked for %s", got)
	}
	if got := secondAsked.String(); got != "/spare-value\n" {
		t.Errorf("the second host was asked for %s", got)
	}
}

func TestAnAliasDoesNotCarryAnEditToSecrets(t *testing.T) {
	first, _ := recorder(t)
	second, asked := recorder(t)
	t.Setenv("PRIVATE", "private-value")
	s := newSite(t)
	s.write("in/1.csv", "id\n1\n")
	s.write("tarn.yaml", `streams:
  rows: {files: in/*.csv, key: id}
actions:
  plain:
    object: rows
    fields: &names [id]
    to:
      webhook: &hook `+first+`
  signed: {object: rows, to: {webhook: *hook, secret: "${PRIVATE}"}}
lake: {secrets: *names}
`)
	s.serve(server.Options{})
	s.put("/actions/plain", `{"object": "rows", "fields": ["id"], "to": {"webhook": "`+second+`"}}`)
	s.put("/actions/plain", `{"object": "rows", "fields": ["id", "PRIVATE"], "to": {"webhook": "`+first+`"}}`)
	s.call("GET "+definitions+"/actions/signed").has("settings.to.webhook", fmt.Sprintf("%q", first))
	s.put("/actions/x", `{"object": "rows", "backfill": true, "to": {"webhook": "`+first+`/${PRIVATE}"}}`).is(403, "lake.secrets")
	if asked.String() != "" {
		t.Errorf("the second host was asked for %s", asked)
	}
}
