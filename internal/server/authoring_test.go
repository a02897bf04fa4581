package server_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/server"
	"github.com/tarndata/tarn/internal/server/edit"
)

const readers = `streams:
  # From the till.
  orders: # daily
    files: in/orders/*.csv
    key: id
    qualifier: SHOP
    fields: {id: text, person: text, amount: integer}
  people: {files: in/people/*.csv, key: id, qualifier: CRM, fields: {id: text}}
transforms:
  plain:
    sql: |
      WITH orders AS (SELECT * FROM lake.orders o) -- not these orders
      SELECT id, 'orders' AS word FROM orders
  qualified: {sql_file: q.sql}
  drawn: {graph: g.json}
  later: {sql: SELECT id FROM people, schedule: manual}
mappings:
  who: {from: people, to: Individual, fields: {Id: id}}
  sales: {from: orders, to: SalesOrder, fields: {Id: id, SoldToCustomerId: person}}
insights:
  persons: {sql: "SELECT Id AS who, COUNT(*) AS n FROM Individual GROUP BY 1"}
  spend: {sql: "SELECT SoldToCustomerId, KQ_SoldToCustomerId, COUNT(*) AS n FROM SalesOrder GROUP BY 1, 2"}
segments:
  everyone: {of: Individual}
  nobody: {of: Individual, include: {all: [{not: {segment: everyone}}]}}
activations:
  sent: {segment: everyone, fields: [spend.n], to: {files: out}}
checks:
  positive: {object: orders, expect: amount > 0}
roles:
  clerk: {read: [orders, lake.open_*], mask: [orders.person]}
`

func newReaders(t *testing.T) *site {
	s := newSite(t)
	s.write("tarn.yaml", readers)
	s.write("in/orders/1.csv", "id,person,amount\no1,p1,1\no2,p8,2\no3,p9,3\no4,p9,4\no5,,5\n")
	s.write("in/people/1.csv", "id\np1\n")
	s.write("q.sql", "SELECT orders.id FROM orders JOIN people ON people.id = orders.person\n")
	s.write("g.json", `{"nodes":{"L":`+loadNode("orders__dll")+`,"O":{"action":"output","sources":["L"],"parameters":{"name":"orders_copy"}}}}`)
	return s.serve(server.Options{})
}

func (s *site) holds(file, want string) {
	s.Helper()
	content, err := os.ReadFile(filepath.Join(s.dir, file))
	must(s.T, err)
	if !strings.Contains(string(content), want) {
		s.Errorf("%s lacks %q:\n%s", file, want, content)
	}
}

func TestARenameKeepsRowsAndReaders(t *testing.T) {
	s := newReaders(t)
	rename := func(definition, to string) reply {
		return s.call("POST /tarn/v1/definitions/"+definition+"/rename", `{"to":"`+to+`"}`)
	}
	must(t, os.Remove(filepath.Join(s.dir, "in/orders/1.csv")))
	rename("streams/orders", "people").is(http.StatusConflict, "defined already")
	rename("streams/orders", "a/b").is(http.StatusBadRequest)
	rename("streams/orders", "plain").is(http.StatusUnprocessableEntity)
	rename("streams/people", "open_people").is(http.StatusUnprocessableEntity, "the role clerk")
	rename("roles/clerk", "teller").is(http.StatusUnprocessableEntity, "tokens")
	if s.mainFile() != readers {
		t.Fatalf("a refused rename changed the file:\n%s", s.mainFile())
	}

	rename("streams/orders", "till sales").has("followed.#.name", `["plain","qualified","drawn","sales","positive","clerk"]`)
	s.holds("tarn.yaml", "till sales.person")
	s.holds("tarn.yaml", "  # From the till.\n  till sales: # daily\n    files: in/orders/*.csv\n")
	s.holds("tarn.yaml", "WITH orders AS (SELECT * FROM lake.\"till sales\" o) -- not these orders\n      SELECT id, 'orders' AS word FROM orders\n")
	s.holds("q.sql", `SELECT orders.id FROM "till sales" AS orders JOIN`)
	s.holds("g.json", `"till sales__dll"`)
	rename("streams/till sales", "orders").is(http.StatusOK)
	rename("streams/orders", "till").is(http.StatusOK)
	rename("segments/everyone", "all_people").has("followed.#.name", `["nobody","sent"]`)
	rename("insights/spend", "bought").has("followed.#.name", `["sent"]`)
	rename("activations/sent", "mailed").has("definition.settings.renamed_from", `"sent"`)
	rename("transforms/drawn", "sketched").has("followed", `[]`)
	rename("transforms/later", "never_run").has("definition.settings.renamed_from", ``)
	rename("checks/positive", "sane").has("definition.settings.renamed_from", ``)
	rename("mappings/who", "persons").is(http.StatusOK)
	s.run()
	s.call("POST /tarn/v1/query", `{"sql":"SELECT (SELECT SUM(amount) FROM till), (SELECT COUNT(*) FROM orders_copy), (SELECT COUNT(*) FROM qualified)"}`).has("rows", `[[15,5,1]]`)
	s.call("GET /tarn/v1/status").has(`objects.#(state=="undefined")#`, `[]`)

	s.call("PUT /tarn/v1/definitions/transforms/reader", `{"settings":{"sql":"SELECT who, n FROM persons","key":"who"}}`).is(http.StatusOK)
	rename("transforms/plain", "persons").is(http.StatusUnprocessableEntity, "reader")
}

func TestAKeptObjectIsTakenOverOnlyOnRequest(t *testing.T) {
	s := newReaders(t)
	s.call("DELETE /tarn/v1/definitions/transforms/plain").is(http.StatusOK)
	s.call("DELETE /tarn/v1/definitions/activations/sent").is(http.StatusOK)
	s.call("PUT /tarn/v1/definitions/activations/sent", `{"settings":{"segment":"nobody","to":{"files":"elsewhere"}}}`).is(http.StatusPreconditionRequired)
	const action = "/tarn/v1/definitions/actions/told"
	settings := `{"settings":{"object":"people","to":{"webhook":"` + s.url + `/hook"}}}`
	s.call("PUT "+action, settings).is(http.StatusOK)
	s.run()
	s.call("DELETE " + action).is(http.StatusOK)
	s.call("PUT "+action, settings).is(http.StatusPreconditionRequired, "the place of action told")
	graph := func(output string) string {
		return `{"nodes":{"L":` + loadNode("people") + `,"O":{"action":"output","sources":["L"],"parameters":{"name":"` + output + `"}}}}`
	}
	body := graphBody(t, `{}`, graph("plain"), "")
	s.call("PUT /tarn/v1/graphs/other", body).is(http.StatusPreconditionRequired, "lake.plain (5 rows)")
	saved := s.call("PUT /tarn/v1/graphs/other", `{"take_over":true,`+body[1:]).is(http.StatusOK)
	for _, output := range []string{"moved", "plain"} { // its own earlier output is no accident
		s.run()
		saved = s.call("PUT /tarn/v1/graphs/other", graphBody(t, `{}`, graph(output), saved.text("revision"))).is(http.StatusOK)
	}
}

func TestAnImportOrAnAddedFileTakesOverOnlyOnRequest(t *testing.T) {
	s := newReaders(t)
	for _, removed := range []string{"plain", "qualified"} {
		s.call("DELETE /tarn/v1/definitions/transforms/" + removed).is(http.StatusOK)
	}
	before := s.mainFile()
	graph := func(input, output string) string {
		return `{"nodes":{"L":` + loadNode(input) + `,"O":{"action":"output","sources":["L"],"parameters":{"name":"` + output + `"}}}}`
	}
	export := func(name, content, more string) reply {
		return s.call("POST /tarn/v1/import", fmt.Sprintf(`{"name":%q,"content":%q%s}`, name, content, more))
	}
	kit := func(more string) reply {
		files, err := json.Marshal([]edit.ImportedFile{{Path: "kit/a.json", Content: []byte(graph("people", "plain"))}, {Path: "kit/README.md", Content: []byte{}}})
		must(t, err)
		return s.call("POST /tarn/v1/definitions/import", fmt.Sprintf(`{"files":%s%s}`, files, more))
	}
	export("other", graph("people", "plain"), "").is(http.StatusPreconditionRequired, "lake.plain (5 rows)")
	export("drawn", graph("people", "plain"), `,"replace":true`).is(http.StatusPreconditionRequired, "lake.plain (5 rows)")
	export("other", graph("plain", "fresh"), "").is(http.StatusPreconditionRequired, "lake.plain (5 rows)") // by the stream for its input
	kit("").is(http.StatusPreconditionRequired, "lake.plain (5 rows)")
	s.write("qualified.csv", "id\nq1\n")
	s.call("POST /tarn/v1/add", `{"path":"qualified.csv"}`).is(http.StatusPreconditionRequired, "lake.qualified (1 row)")
	if _, err := os.Stat(filepath.Join(s.dir, "graphs")); err == nil || s.mainFile() != before {
		t.Fatalf("a refused import wrote a graph, or changed the file:\n%s", s.mainFile())
	}
	s.holds("g.json", "orders_copy")

	s.call("POST /tarn/v1/add", `{"path":"qualified.csv","take_over":true}`).is(http.StatusOK)
	kit(`,"take_over":true`).has("definitions.#.status", `["added"]`)
	kit("").has("definitions.#.status", `["unchanged"]`)
}

func TestAMappingShowsItsQualifiersAndDanglingReferences(t *testing.T) {
	s := newReaders(t)
	ids := func(more string) reply {
		return s.call("POST /tarn/v1/definitions/mappings/sales/ids", `{"settings":{"from":"orders","to":"SalesOrder","fields":{"Id":"id","SoldToCustomerId":"person"}`+more+`}}`)
	}
	ids("").has("ids", `[{"field":"Id","qualifiers":["SHOP"],"dangling":0},`+
		`{"field":"SoldToCustomerId","qualifiers":["CRM"],"targets":["Individual"],"dangling":3,"example":"p8"}]`)
	ids(`,"qualifiers":{"SoldToCustomerId":"none"}`).has("ids.1.qualifiers", `[""]`).has("ids.1.dangling", `4`)
}

func TestUploadsAreImportedWithinBounds(t *testing.T) {
	s := newSite(t).serve(server.Options{})
	send := func(files ...edit.ImportedFile) reply {
		body, err := json.Marshal(map[string]any{"files": files})
		must(t, err)
		r := s.call("POST /tarn/v1/definitions/import", string(body))
		if strings.Contains(r.body, "tarn-import-") {
			t.Errorf("the answer names a temporary path: %s", r.body)
		}
		return r
	}
	file := func(path, content string) edit.ImportedFile {
		return edit.ImportedFile{Path: path, Content: []byte(content)}
	}
	zipped := func(files ...edit.ImportedFile) edit.ImportedFile {
		var content bytes.Buffer
		archive := zip.NewWriter(&content)
		for _, file := range files {
			w, err := archive.Create(file.Path)
			must(t, err)
			_, err = w.Write(file.Content)
			must(t, err)
		}
		must(t, archive.Close())
		return edit.ImportedFile{Path: "kit.zip", Content: content.Bytes()}
	}
	graph := func(output string) string {
		return `{"nodes":{"L":` + loadNode("orders") + `,"O":{"action":"output","sources":["L"],"parameters":{"name":"` + output + `"}}}}`
	}
	send(file("notes.json", "{")).is(http.StatusBadRequest, `"notes.json:1: `)
	send(file("kit/a.txt", ""), file("kit/b.txt", "")).is(http.StatusBadRequest, `"kit has no part`)
	send(file("kit.zip", "text")).is(http.StatusBadRequest, "cannot be unzipped")
	send(file("kit/a.json", ""), file("kit/../b.json", "")).is(http.StatusBadRequest, "leads outside")
	send(zipped(file("../a.json", graph("a")))).is(http.StatusBadRequest, "leads outside")
	send(zipped(file("a.json", ""), file("a.json", ""))).is(http.StatusBadRequest, "cannot unpack kit.zip/a.json")
	send(zipped(file("zeros.json", strings.Repeat("\x00", 128<<20+1)))).is(http.StatusRequestEntityTooLarge, "128 MiB")
	if s.mainFile() != "# Empty.\n" {
		t.Fatalf("a refused import changed the file:\n%s", s.mainFile())
	}
	send(zipped(file(`main\a.json`, graph("a")), file("main/bad.json", "\xff\xff"))).has(`definitions.#(kind=="transform")#.name`, `["main_a"]`).has("unsupported.#", "1")
	send(file("kit/main/b.json", graph("b")), file("kit/README.md", "")).has(`definitions.#(kind=="transform")#.name`, `["main_b"]`)
}
