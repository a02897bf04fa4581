package server_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tarndata/tarn/internal/server"
)

const (
	v1          = "/tarn/v1"
	definitions = v1 + "/definitions"
)

func TestCommands(t *testing.T) {
	s := newShop(t)
	s.write("inbox/orders/2.csv", "id,person,amount,at\no6,p1,much,\n")
	s.serve(server.Options{})
	s.call("GET "+v1+"/status").has(`objects.#(object=="lake.orders").rows`, "5")
	s.call("GET "+v1+"/lineage").has(`steps.#(name=="spend").reads`, `["model.SalesOrder"]`)
	s.call("GET "+v1+"/check").has("definitions", "7")
	s.call("GET "+v1+"/plan?name=spend&full=true").has(`steps.#(name=="spend").mode`, `"full"`)
	s.call("GET "+v1+"/history?name=spend").is(200, "first build")
	s.call("GET "+v1+"/usage").is(200, "credits")
	s.call("GET "+v1+"/identity").has("rulesets.0.profiles", "2")
	s.call("GET "+v1+"/objects/orders").has("key", `["id"]`)
	s.call("GET " + v1 + "/objects/nothing").is(404)
	s.call("GET "+v1+"/objects/orders/versions").has("versions.#.inserted", "[5]")
	s.call("GET "+v1+"/objects/orders/why?key=o1").has("rows.0.present", "true")
	s.call("GET "+v1+"/objects/orders/rejects").is(200, "much")
	s.call("GET "+v1+"/objects/orders/rows?field=id&field=amount&where=amount>1&order=-amount&offset=1&limit=2").has("rows", `[["o1",10.5],["o4",7]]`).has("more", "true")
	s.call("GET "+v1+"/objects/orders/rows?field=id&equal=person=p1").has("rows", `[["o1"],["o2"],["o5"]]`).has("more", "false")
	s.call("POST "+v1+"/query?offset=4", sql("SELECT id FROM orders ORDER BY id")).has("rows", `[["o5"]]`).has("fields.0.type", `"text"`)
	s.call("POST "+v1+"/query", sql("SELECT\n  idd FROM orders")).is(400).has("errors.0.value.line", "2")
	s.call("POST "+v1+"/query/download?spreadsheet=true", sql("SELECT '=1' AS x")).is(200, "x\n'=1\n")
	s.call("POST "+v1+"/query/download?format=parquet", sql("SELECT * FROM orders")).is(200, "PAR1")
	s.call("POST "+v1+"/verify", `{"names": ["spend"]}`).has(`steps.#(name=="spend").verdict`, `"equal"`)
	s.call("POST "+v1+"/pause", `{"name": "spend"}`).has("steps", `["insight:spend"]`)
	s.call("POST "+v1+"/resume", `{}`).has("steps", `[]`)
	run := s.call("POST "+v1+"/runs", `{"names": ["absent"]}`).text("id")
	s.call("GET "+v1+"/runs/"+run+"?wait=true").is(200, "no definition is named absent").has("state", `"failed"`)
	s.call("DELETE "+v1+"/objects/insight.spend").is(400, "remove that definition first")
	s.call("DELETE " + definitions + "/insights/spend").is(200)
	s.call("DELETE "+v1+"/objects/insight.spend").has("dropped", `"insight.spend"`)
	s.call("POST "+v1+"/maintain", `{}`).is(200)
	s.as(s.call("POST "+v1+"/tokens", `{"name": "new", "scopes": ["query"]}`).is(200).text("token")).call("GET " + v1 + "/status").is(200)

	description := s.call("GET " + v1 + "/openapi.json").body
	for _, rt := range s.server.Routes() {
		if method, path, _ := strings.Cut(rt.Pattern, " "); strings.HasPrefix(path, v1) && !strings.HasSuffix(path, ".json") {
			if scope := gjson.Get(description, "paths."+gjson.Escape(path)+"."+strings.ToLower(method)+".security.0.token.0"); scope.String() != string(rt.Scope) {
				t.Errorf("%s is described with the scope %q", rt.Pattern, scope)
			}
		}
	}
}

func TestFromAnEmptyProjectToASegment(t *testing.T) {
	s := newSite(t).serve(server.Options{})
	events := s.open("GET "+v1+"/events", "")
	defer events.Body.Close()
	s.call("PUT "+v1+"/files?path=inbox/people.csv", "id,name\n007,Ada\n008,Bo\n").has("bytes", "23")
	s.call("POST "+v1+"/add", `{"path": "inbox/people.csv"}`).has("key", `["id"]`)
	s.call("PUT "+definitions+"/mappings/people", `{"settings": {"from": "people", "to": "Individual", "fields": {"Id": "id", "FirstName": "name"}}}`).is(200)
	s.run()
	for lines := bufio.NewScanner(events.Body); !strings.Contains(lines.Text(), `"object":"model.Individual","version":1`); {
		if !lines.Scan() {
			t.Fatal("the events ended before the commit")
		}
	}

	const ada = `{"settings": {"of": "Individual", "include": {"where": "FirstName = '%s'"}}, "revision": %q}`
	s.call("POST "+definitions+"/segments/some/preview", fmt.Sprintf(ada, "Ada", "")).has("rows.#.0", `["007"]`)
	s.call("POST "+definitions+"/segments/some/preview?count=true", fmt.Sprintf(ada, "Nobody", "")).has("rows", `[[0]]`)
	s.call("POST "+definitions+"/segments/some/check", `{"settings": {"of": "Individual", "inclde": {}}}`).is(200, "inclde")
	s.call("PUT "+definitions+"/segments/some", `{"settings": {"of": "Nobody"}}`).is(422).has("errors.0.value.file", `"tarn.yaml"`)
	s.call("GET " + definitions + "/segments/some").is(404)

	first := s.call("PUT "+definitions+"/segments/some", fmt.Sprintf(ada, "Ada", "")).is(200).text("definition.revision")
	s.call("PUT "+definitions+"/segments/some", fmt.Sprintf(ada, "Bo", "")).is(409)
	s.write("tarn.yaml", strings.Replace(s.mainFile(), "'Ada'", "'Cy' # by hand", 1))
	s.call("PUT "+definitions+"/segments/some", fmt.Sprintf(ada, "Bo", first)).is(409, "changed meanwhile")
	s.call("PUT "+definitions+"/segments/some", fmt.Sprintf(ada, "Bo", s.call("GET "+definitions+"/segments/some").text("revision"))).is(200)
	if text := s.mainFile(); !strings.HasPrefix(text, "# Empty.\n") || !strings.Contains(text, "FirstName = 'Bo' # by hand") {
		t.Errorf("tarn.yaml lost a comment:\n%s", text)
	}
	s.call("DELETE "+definitions+"/mappings/people").is(422, "segment some")
	s.call("PUT "+definitions+"/tests/bo", `{"settings": {"given": {"people": [{"id": "01", "name": "Bo"}, {"id": "02", "name": null}]}, "expect": {"segment.some": [{"Id": "01"}]}}}`).is(200)
	s.call("POST "+v1+"/test", `{}`).has("tests.#.passed", "[true]")

	const graph = `{"nodes": {"L": {"action": "load", "parameters": {"dataset": {"name": "people__dll", "type": "dataLakeObject"}, "fields": ["name__c"]}}}}`
	s.call("POST "+definitions+"/transforms/g/preview?node=L&count=true", fmt.Sprintf(`{"settings": {"graph": "g.json"}, "text": %q}`, graph)).has("rows", "[[2]]")
	const export = `{"name": "names", "definition": {"type": "SQL", "expression": "SELECT id__c FROM people__dll", "targetDlo": "names__dll"}}`
	s.call("POST "+v1+"/import", fmt.Sprintf(`{"content": %q, "file": "../x.json"}`, export)).has("definitions.#.status", `["added"]`)
	s.call("GET "+definitions).has(`definitions.#(name=="names").text`, `"SELECT id__c FROM people__dll\n"`)
}

func TestTheFeedResumesAnywhere(t *testing.T) {
	s := newShop(t).serve(server.Options{})
	s.call("PUT "+v1+"/files?path=inbox/people/2.csv", "id,first,last\np1,Ada,King\np4,Cy,Lee\n").is(200)
	s.run()
	const changes = "GET " + v1 + "/objects/people/changes"
	const want = "1 insert p1,1 insert p2,1 insert p3,2 update_preimage p1,2 update_postimage p1,2 insert p4"
	var cursor string
	for limit := 1; limit <= 7; limit++ {
		var seen []string
		cursor = ""
		for more := true; more && len(seen) < 10; {
			page := s.call(fmt.Sprintf("%s?limit=%d&cursor=%s", changes, limit, cursor)).is(200)
			for _, row := range gjson.Get(page.body, "rows").Array() {
				seen = append(seen, fmt.Sprint(row.Get("0"), " ", row.Get("1"), " ", row.Get("2")))
			}
			cursor, more = page.text("cursor"), page.text("more") == "true"
		}
		if got := strings.Join(seen, ","); got != want {
			t.Errorf("in pages of %d: %s", limit, got)
		}
	}
	s.call(changes+"?cursor="+cursor).has("rows", "[]").has("cursor", `"`+cursor+`"`)
	s.call("PUT "+v1+"/files?path=inbox/people/Deletion_3.csv", "p4\n").is(200)
	s.call(changes+"?wait=120&cursor="+cursor).has("rows", `[[3,"delete","p4","Cy","Lee"]]`)
	s.call(changes + "?cursor=another.2.0").is(410)
	s.call(changes + "?cursor=nonsense").is(400)
}

func TestPathsStayInsideTheProject(t *testing.T) {
	s, outside := newSite(t), newSite(t)
	outside.write("secret.csv", "id\nclassified\n")
	outside.write("secret.sql", "SELECT 'classified' AS id")
	s.write("data/plain.csv", "id\n1\n")
	s.write("tarn.yaml", fmt.Sprintf("transforms:\n  mine: {sql_file: %q, key: id}\n", filepath.Join(outside.dir, "secret.sql")))
	must(t, os.MkdirAll(filepath.Join(s.dir, "deep/er"), 0o755))
	for link, target := range map[string]string{
		"out": outside.dir, "state": ".tarn", "inside": "data", "deep/er/link.CSV": filepath.Join(outside.dir, "secret.csv"),
		"dangling.csv": filepath.Join(outside.dir, "new.csv"), "main.sql": "tarn.yaml", "main.csv": "tarn.yaml",
	} {
		must(t, os.Symlink(target, filepath.Join(s.dir, link)))
	}
	s.serve(server.Options{})
	before, up := s.mainFile(), "../"+filepath.Base(outside.dir)

	stream := func(pattern string) string { return fmt.Sprintf(`{"settings": {"files": %q, "key": "id"}}`, pattern) }
	for _, folder := range []string{outside.dir, up, " " + up, strings.ReplaceAll(up, "/", `\`), "data/../" + up, "~", "out", "inside/../out", ".tarn", "data/../.tarn/tokens", "state", `out/a\..\..`, "s3://bucket"} {
		for _, action := range []string{"PUT %s", "POST %s/check"} {
			s.call(fmt.Sprintf(action, definitions+"/streams/x"), stream(folder+"/secret.csv")).is(403)
		}
		s.call("POST "+definitions+"/transforms/x/preview", fmt.Sprintf(`{"settings": {"sql_file": %q}}`, folder+"/secret.sql")).is(403)
		s.call("PUT "+definitions+"/transforms/x", fmt.Sprintf(`{"settings": {"graph": %q}, "text": "{}"}`, folder+"/new.json")).is(403)
		s.call("PUT "+definitions+"/activations/x", fmt.Sprintf(`{"settings": {"segment": "s", "to": {"files": %q}}}`, folder+"/new")).is(403)
		s.call("PUT "+v1+"/files?path="+folder+"/new.csv", "id\n").is(403)
		s.call("POST "+v1+"/add", fmt.Sprintf(`{"path": %q}`, folder+"/secret.csv")).is(403)
	}
	for _, pattern := range []string{"*/secret.csv", "o[u]t/*", "deep/er", "deep/**/*.csv", "deep/**", "deep/*/link.csv", "st?te/tokens/*", "."} {
		s.call("PUT "+definitions+"/streams/x", stream(pattern)).is(403)
	}
	for _, file := range []string{"dangling.csv", "tarn.yaml", "defs/more.yaml", "main.csv"} {
		s.call("PUT "+v1+"/files?path="+file, "id\n").is(403)
	}
	s.call("PUT "+definitions+"/streams/x", fmt.Sprintf(`{"settings": {"<<": {"files": %q}, "key": "id"}}`, outside.dir)).is(400)
	s.call("PUT "+definitions+"/transforms/x", `{"settings": {"sql_file": "main.sql"}, "text": "SELECT 1"}`).is(403)

	// A path that the project's owner wrote is theirs: it stays, but is neither shown nor written.
	mine := s.call("GET "+definitions+"/transforms/mine").has("text", "")
	s.call("PUT "+definitions+"/transforms/mine", fmt.Sprintf(`{"settings": %s, "text": "SELECT 1 AS id", "revision": %q}`, mine.text("settings"), mine.text("revision"))).is(403)
	if left, _ := os.ReadDir(outside.dir); s.mainFile() != before || len(left) != 3 {
		t.Errorf("something was written: %v\n%s", left, s.mainFile())
	}
	s.call("PUT "+connect+"/data-transforms/mine/schedule", `{"frequency": "None"}`).is(200)
	s.call("PUT "+definitions+"/streams/x", stream("inside/*.csv")).is(200)
}
