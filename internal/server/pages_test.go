package server_test

import (
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/server"
	"github.com/tarndata/tarn/internal/server/auth"
)

func TestThePagesAreServedUnderAStrictPolicy(t *testing.T) {
	s := newSite(t).serve(server.Options{}).anonymous()
	page := s.call("GET /ui/explore/model.Individual").is(200, `<div id="root">`)
	policy := page.header.Get("Content-Security-Policy")
	nonce := regexp.MustCompile(`'nonce-(\w+)'`).FindStringSubmatch(policy)[1]
	page.is(200, `nonce="`+nonce+`"`)
	if strings.Contains(policy, "unsafe") || strings.Contains(s.call("GET /").is(200, `<div id="root">`).body, nonce) {
		t.Errorf("the policy is weak, or its nonce is used twice: %s", policy)
	}
	script := s.call("GET " + regexp.MustCompile(`/ui/assets/[^"]+\.js`).FindString(page.body)).is(200)
	if !strings.HasPrefix(script.header.Get("Content-Type"), "text/javascript") || !strings.Contains(script.header.Get("Cache-Control"), "immutable") {
		t.Errorf("a script has the headers %v", script.header)
	}
	s.call("GET /ui/assets/gone.js").is(404)
	s.call("GET /ui/licenses.txt").is(200, "MIT License")
}

func TestAnAdminTokenStartsASession(t *testing.T) {
	s := newSite(t).serve(server.Options{})
	s.anonymous().call("GET /session").has("signed_in", "false").has("project", "")
	s.as(s.token("reader", auth.Query)).call("POST /signin").is(403)
	cookie, err := http.ParseSetCookie(s.call("POST /signin").is(204).header.Get("Set-Cookie"))
	must(t, err)
	s.anonymous().with("Cookie", cookie.Name+"="+cookie.Value).call("GET /session").has("signed_in", "true")
}

func TestAProposalKeepsNothing(t *testing.T) {
	s := newSite(t).serve(server.Options{})
	s.call("POST /tarn/v1/propose?file=My Sales.csv", "Sale No;total;2026;true\nA1;1,50;x;a\nA2;1,50;x;b\n").
		has("name", `"my_sales"`).has("rows", "2").has("fields.#.unique", "[true,false,false,true]").has("fields.1.examples", `["1,50"]`).
		has("settings.delimiter", "").has("key_guess", "").has("settings.fields.sale_no", `{"type":"text","from":"Sale No"}`).
		has("settings.fields.column_2026.from", `"2026"`).has("settings.files", "")
	if refusal := s.call("POST /tarn/v1/propose?file=empty.csv", "").is(400, "empty.csv"); strings.Contains(refusal.body, "tarn-propose") {
		t.Errorf("the refusal names a temporary folder: %s", refusal.body)
	}
	s.call("POST /tarn/v1/propose?file=orders.csv", "customer_id,total\n7,5\n").has("key", `["_row"]`).has("key_guess.alternatives", `[["customer_id"]]`)
	s.call("POST /tarn/v1/propose?file=klienci.csv", "id,name\n1,\xa3ukasz\n").is(415, "encoding")
	s.call("POST /tarn/v1/propose?file=klienci.csv&encoding=windows-1250", "id,name\n1,\xa3ukasz\n").
		has("fields.1.examples", `["Łukasz"]`).has("settings.encoding", `"windows-1250"`)
	s.call("POST /tarn/v1/propose?file=more.yaml", "a: b").is(403)
	s.call("GET /tarn/v1/definitions").has("definitions", "[]")
}

func TestRowsInStoredOrder(t *testing.T) {
	s := newShop(t).serve(server.Options{})
	const rows = "GET /tarn/v1/objects/orders/rows?stored=true&"
	s.call(rows+"limit=3").has("rows.#", "3").has("more", "true")
	s.call(rows+"offset=3&field=AMOUNT&field=amount").has("rows.#", "2").has("fields.0.name", `"amount"`).has("more", "false")
	s.call(rows+"offset=9").has("rows", "[]")
	s.call(rows+"order=amount").is(400, "cannot be filtered or sorted")
	s.call(rows+"field=amont").is(400, "amount")
}

func TestARelativeDateIsFreshWhileTheSchedulerWatchesIt(t *testing.T) {
	s := newSite(t)
	s.write("in/1.csv", "id,at\na,2020-01-01T00:00:00Z\n")
	s.write("tarn.yaml", `streams: {visits: {files: in, key: id, fields: {id: text, at: datetime}}}
transforms:
  recent: {sql: "SELECT id FROM visits WHERE at >= NOW() - INTERVAL 7 DAY"}
  copied: {sql: SELECT id FROM recent}
  by_hand: {sql: "SELECT id FROM visits WHERE at >= NOW() - INTERVAL 7 DAY", schedule: manual}
  behind: {sql: SELECT id FROM by_hand}
`)
	s.serve(server.Options{}).call("POST /tarn/v1/runs?wait=true", `{"names": ["by_hand", "behind"]}`).has("state", `"succeeded"`)
	const fresh, want = `objects.#(state=="fresh")#.name`, `["visits","recent","copied"]`
	for deadline := time.Now().Add(time.Minute); s.call("GET /tarn/v1/status").text(fresh) != want && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	s.call("GET /tarn/v1/status").has(fresh, want)
}

func TestOnlyDataFilesCanBeRemoved(t *testing.T) {
	s := newShop(t).serve(server.Options{})
	s.call("PUT /tarn/v1/files?path=inbox/people/2.csv", "first\nAda\n").is(200)
	s.call("POST /tarn/v1/runs?wait=true", `{}`).has("state", `"failed"`)
	s.call("DELETE /tarn/v1/files?path=inbox/people/2.csv").is(204)
	s.run()
	s.call("DELETE /tarn/v1/files?path=inbox/people/2.csv").is(404)
	for _, path := range []string{"tarn.yaml", "../other.csv", ".tarn/tokens/a.json", "inbox"} {
		s.call("DELETE /tarn/v1/files?path=" + path).is(403)
	}
}

func TestOpenHandsTheBrowserALinkThatSignsIn(t *testing.T) {
	s := newSite(t).anonymous()
	browser := filepath.Join(s.dir, "browser")
	must(t, os.WriteFile(browser, []byte("#!/bin/sh\necho \"$1\" >\"$0.link\"\n"), 0o755))
	command := s.tarn("serve", "--open", "--listen", "127.0.0.1:0")
	command.Env = append(command.Env, "BROWSER="+browser, "TARN_TOKEN="+adminToken)
	must(t, command.Start())
	t.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
	var link []byte
	for deadline := time.Now().Add(time.Minute); len(link) == 0; time.Sleep(20 * time.Millisecond) {
		if link, _ = os.ReadFile(browser + ".link"); time.Now().After(deadline) {
			t.Fatalf("no browser was started:\n%s", s.log)
		}
	}
	var code string
	s.url, code, _ = strings.Cut(strings.TrimSpace(string(link)), "/signin")
	s.client.Jar, _ = cookiejar.New(nil)
	s.call("GET /signin"+code).is(200, `<div id="root">`)
	s.call("GET /session").has("signed_in", "true")
}
