package server_test

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tarndata/tarn/internal/server"
)

func jsonText(t *testing.T, text string) string {
	quoted, err := json.Marshal(text)
	must(t, err)
	return string(quoted)
}

func graphBody(t *testing.T, settings, document, revision string) string {
	return fmt.Sprintf(`{"settings":%s,"document":%s,"revision":%q}`, settings, jsonText(t, document), revision)
}

func loadNode(object string) string {
	return `{"action":"load","parameters":{"dataset":{"name":"` + object + `"}}}`
}

func TestAnIncompleteGraphIsInspectedNodeByNode(t *testing.T) {
	s := newShop(t).serve(server.Options{})
	document := `{"nodes":{"L":` + loadNode("orders") + `,
		"A":{"action":"aggregate","sources":["L"],"parameters":{"groupings":["person"],"aggregations":[{"action":"SUM","source":"amount","name":"total"}]}},
		"O":{"action":"outputD360","sources":["A"],"parameters":{"name":"totals","fieldsMappings":[{"sourceField":"person","targetField":"who"}]}},
		"K":{"action":"outputD360","sources":["L"],"parameters":{"name":"keyless","fields":["person","amount"]}},
		"F":{"action":"formula","sources":["L"],"parameters":{"fields":[{"name":"x","formulaExpression":"1 + amont"}]}},
		"W":{"action":"schema","sources":["F"]},
		"P":` + loadNode("people") + `,
		"M":{"action":"join","sources":["L","P"],"parameters":{"joinType":"LOOKUP","leftKeys":["person"],"rightKeys":["id"],"rightQualifier":"p"}},
		"G":{"action":"aggregate","sources":["M"],"parameters":{"groupings":["p.first","person","amount"],"aggregations":[{"action":"COUNT","name":"n"}]}},
		"N":{"action":"outputD360","sources":["G"],"parameters":{"name":"named"}},
		"R":{"action":"join","sources":["L","P"],"parameters":{"joinType":"CROSS"}},
		"J":{"action":"join","sources":["L"]}}}`
	body := graphBody(t, `{}`, document, "")
	before := s.mainFile()
	s.call("POST /tarn/v1/graphs/draft/inspect", body).
		has(`nodes.#(id=="A").fields.#.name`, `["person","total"]`).
		has(`nodes.#(id=="O").grain`, `[["who"]]`).
		has(`nodes.#(id=="O").faults`, `[]`).
		has(`nodes.#(id=="N").narrowed`, `["person","amount"]`).
		has(`nodes.#(id=="K").fields.#.name`, `["person","amount"]`).
		has(`nodes.#(id=="K").faults.#`, `1`).
		has(`nodes.#(id=="F").unused`, `true`).
		has(`nodes.#(id=="W").waiting`, `true`).
		has(`nodes.#(id=="J").faults`, `["it has 1 source, but join takes 2"]`).
		has(`nodes.#(id=="R").problems.0.code`, `"repeated_field"`).
		has(`problems`, `[]`).
		is(http.StatusOK, "the formula for x, at line 1, column 5")
	s.call("POST /tarn/v1/graphs/draft/preview?node=O&limit=2", body).has("rows", `[["p1"],["p2"]]`).has("total", "3").has("more", "true").has("sampled", "")
	s.call("POST /tarn/v1/graphs/draft/preview?node=W", body).is(http.StatusBadRequest, "reads a node that has a fault")
	s.call("POST /tarn/v1/graphs/draft/duplicates?node=K&key=person", body).
		has("total", "5").has("repeated", "1").has("missing", "0").has("rows.#.0", `["p1","p1","p1"]`)
	s.call("POST /tarn/v1/graphs/draft/duplicates?node=K&key=person&key=amount", body).has("repeated", "0").has("rows", `[]`)
	s.call("POST /tarn/v1/graphs/draft/duplicates?node=K&key=persn", body).is(http.StatusBadRequest, "did you mean")
	s.call("PUT /tarn/v1/graphs/draft", body).is(http.StatusUnprocessableEntity)
	if s.mainFile() != before {
		t.Error("a draft changed tarn.yaml")
	}
	twins := `{"definitions":[{"nodes":{"X":{"action":"nothing"}}},{"nodes":{"X":{"action":"nothing"}}}]}`
	s.call("POST /tarn/v1/graphs/draft/inspect", graphBody(t, `{}`, twins, "")).has("nodes.#.definition", "[0,1]").has("nodes.#.faults.#", "[1,1]")
	s.call("GET /tarn/v1/functions").has(`functions.#(name=="nullif").forms`, `["NULLIF(a, b)"]`)
}

func TestSamplesOfLargeObjectsStillJoin(t *testing.T) {
	const rows = 60_000
	s := newSite(t)
	s.write("tarn.yaml", `streams:
  people: {files: people.csv, key: id, fields: {id: integer, city: text}}
  orders: {files: orders.csv, key: id, fields: {id: integer, person: integer}}
`)
	people, orders := []string{"id,city"}, []string{"id,person"}
	for n := range rows { // the first orders are those of the last people, who have two each
		people, orders = append(people, fmt.Sprintf("%d,c%d", n, n%7)), append(orders, fmt.Sprintf("%d,%d", n, rows-1-n%(rows/2)))
	}
	s.write("people.csv", strings.Join(people, "\n"))
	s.write("orders.csv", strings.Join(orders, "\n"))
	s.serve(server.Options{})

	join := func(kind, left, right, leftKey, rightKey string) string {
		return fmt.Sprintf(`{"action":"join","sources":[%q,%q],"parameters":{"joinType":%q,"leftKeys":[%q],"rightKeys":[%q],"rightQualifier":"r"}}`, left, right, kind, leftKey, rightKey)
	}
	body := graphBody(t, `{}`, `{"nodes":{"P":`+loadNode("people")+`,"O":`+loadNode("orders")+`,
		"late":{"action":"sqlFilter","sources":["P"],"parameters":{"sqlFilterExpression":"id >= 59990"}},
		"counts":{"action":"aggregate","sources":["O"],"parameters":{"groupings":["person"],"aggregations":[{"action":"COUNT","name":"n"}]}},
		"all":{"action":"aggregate","sources":["O"],"parameters":{"aggregations":[{"action":"COUNT","name":"n"}]}},
		"byKey":`+join("INNER", "O", "P", "person", "id")+`,"byField":`+join("LEFT_OUTER", "late", "O", "id", "person")+`,
		"totals":`+join("LOOKUP", "late", "counts", "id", "person")+`,"right":`+join("RIGHT_OUTER", "P", "O", "id", "person")+`}}`, "")
	preview := func(node string) reply { return s.call("POST /tarn/v1/graphs/draft/preview?limit=1&node="+node, body) }

	preview("O").has("total", "2000").has("rows", `[[0,59999]]`).has("sampled", `[{"object":"lake.orders","rows":2000,"of":60000}]`)
	preview("late").has("total", "10").has("sampled", "")
	preview("byKey").has("total", "2000").has("rows", `[[0,59999,59999,"c2"]]`).has("sampled.1", `{"object":"lake.people","rows":2000,"of":60000,"matched":true}`)
	preview("byField").has("total", "20")
	preview("right").has("rows.0.0", "59999")
	preview("totals").has("rows", `[[59990,"c0",59990,2]]`)
	preview("all").has("rows", `[[2000]]`).has("sampled.#", "1")
	preview("all&whole=true").has("rows", `[[60000]]`).has("sampled", "")
	preview("O&whole=true").has("total", "50000").has("at_least", "true")
	s.call("POST /tarn/v1/graphs/draft/duplicates?node=O&key=person", body).has("repeated", "0").has("sampled.#", "1")
	s.call("POST /tarn/v1/graphs/draft/duplicates?node=O&key=person&whole=true", body).has("repeated", "30000").has("rows.#", "100")
}

func TestAGraphIsSavedWithinItsWrapping(t *testing.T) {
	const graph = `{"version":"66.0","mine":[1.50,12345678901234567890],"nodes":{"L":{"action":"load","parameters":{"dataset":{"name":"orders"}}},` +
		`"F":{"action":"sqlFilter","sources":["L"],"parameters":{"sqlFilterExpression":"person <> 'p1'"}},` +
		`"O":{"action":"outputD360","sources":["F"],"parameters":{"name":"others"}}},"ui":{"nodes":{"L":{"top":112.5}}}}`
	const request = `{"name":"T","definition":` + graph + `}`
	escaped := strings.NewReplacer("'", "&#39;", "<", "&lt;", ">", "&gt;").Replace(request)
	s := newShop(t).serve(server.Options{})
	s.call("PUT /tarn/v1/graphs/wrapped", graphBody(t, `{"schedule":"manual"}`, graph, "")).has("settings", `{"graph":"graphs/wrapped.json","schedule":"manual"}`)
	stored := func() string {
		content, err := os.ReadFile(filepath.Join(s.dir, "graphs/wrapped.json"))
		must(t, err)
		return string(content)
	}
	for _, c := range []struct{ name, file, document, kept string }{
		{"editor export", graph, graph, ""},
		{"escaped response", escaped, request, ""},
		{"quotes as entities", html.EscapeString(graph), graph, ""},
		{"definition as a string", `{"name":"T","definition":` + jsonText(t, graph) + `}`, request, ""},
		{"list", "\uFEFF" + `{"totalSize":1,"dataTransforms":[` + escaped + `]}`, request, `"totalSize":1`},
		{"command output", `{"status":0,"result":` + jsonText(t, request) + `}`, request, `"status":0`},
		{"data kit", `<Kit><label>x</label><entityPayload>` + html.EscapeString(request) + `</entityPayload></Kit>`, request, "<label>x</label>"},
	} {
		s.write("graphs/wrapped.json", c.file)
		read := s.call("GET /tarn/v1/graphs/wrapped")
		if got := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(read.text("document")); got != c.document {
			t.Errorf("%s opens as %s", c.name, got)
		}
		settings := gjson.Get(read.body, "settings").Raw
		s.call("PUT /tarn/v1/graphs/wrapped", graphBody(t, settings, gjson.Get(c.document, "@pretty").Raw, read.text("revision"))).is(http.StatusOK)
		if stored() != c.file {
			t.Errorf("%s, saved with no change, became %s", c.name, stored())
		}
		edited := strings.Replace(c.document, "p1", "p2", 1)
		s.call("PUT /tarn/v1/graphs/wrapped", graphBody(t, settings, edited, read.text("revision"))).is(http.StatusOK)
		if got := s.call("GET /tarn/v1/graphs/wrapped").text("document"); got != edited || !strings.Contains(stored(), c.kept) {
			t.Errorf("%s, edited, opens as %s from %s", c.name, got, stored())
		}
		s.call("PUT /tarn/v1/graphs/wrapped", graphBody(t, settings, c.document, read.text("revision"))).is(http.StatusConflict)
	}

	// An entity that the user typed is data, even in a body that has no quote to show that it is not escaped.
	typed := strings.Replace(strings.Replace(request, "person <> 'p1'", "true", 1), `"T"`, `"a &lt; b"`, 1)
	s.call("PUT /tarn/v1/graphs/wrapped", graphBody(t, `{}`, typed, s.call("GET /tarn/v1/graphs/wrapped").text("revision"))).has("name", `"wrapped"`)
	if got := s.call("GET /tarn/v1/graphs/wrapped").text("document"); got != typed {
		t.Errorf("a typed entity came back as %s", got)
	}
	s.call("POST /tarn/v1/unwrap", `{"content":"{\"nodes\":"}`).is(http.StatusBadRequest, "cut short").has("errors.0.value.line", "1")
}
