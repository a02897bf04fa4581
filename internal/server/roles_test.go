package server_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/server"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/route"
)

var planted = regexp.MustCompile(`(?i)zq7|1977-`)

// newPlanted serves a project whose masked values have reached every kind of object and message.
func newPlanted(t *testing.T, options server.Options) *site {
	s := newSite(t)
	definitions, err := os.ReadFile("testdata/planted.yaml")
	must(t, err)
	s.write("tarn.yaml", string(definitions))
	s.write("inbox/people/1.csv", "id,first,contact,born,visits\np1,Ada,zq7ana@example.org,1977-03-04,1\np2,Ada,ZQ7ana@example.org,1977-03-04,2\n"+
		"p3,Bo,zq7bo@example.org,1977-05-06,3\np4,Cy,,,4\np5,Di,zq7di@example.org,,zq7di@example.org\n")
	s.write("inbox/signups/1.csv", "E-mail,plan\nzq7ana@example.org,free\n")
	s.write("inbox/orders/1.csv", "id,buyer,amount\no1,ZQ7ana@example.org,10\n")
	s.write("inbox/payroll/1.csv", "id,note\np1,zq7 earns little\n")
	_ = s.tarn("run").Run() // some steps fail, and one is held
	s.write("inbox/people/2.csv", "id,first,contact,born,visits\np3,Bo,zq7new@example.org,1977-05-07,3\n")
	s.write("tarn.yaml", strings.Replace(string(definitions), "contact AS shown", "first AS shown", 1))
	return s.listen(options)
}

func (s *site) withRole(role string) string {
	_, secret, err := auth.NewStore(s.dir).CreateLike(auth.Token{Name: role, Scopes: []auth.Scope{auth.Query}, Role: role}, 0)
	must(s.T, err)
	return secret
}

var (
	plantedObjects = []string{
		"people", "signups", "orders", "payroll", "greetings", "bought", "edited", "fails", "watched", "Individual", "ContactPointEmail",
		"UnifiedIndividual", "UnifiedContactPointEmail", "IndividualIdentityLink", "reach", "segment.chosen", "activation.mail",
	}
	// prying are queries that would give a value away by an error, or by what they find.
	prying = []string{
		"SELECT CAST(contact AS INTEGER) FROM people", "SELECT _key FROM ContactPointEmail", "SELECT MIN(contact), COUNT(contact), STRING_AGG(shouted, '') FROM people",
		"SELECT COUNT(contact), contact FROM people GROUP BY contact", "SELECT COUNT(CAST(contact AS INTEGER)) FROM people",
		"SELECT a.contact, COUNT(b.contact) FROM people a JOIN people b ON a.id = b.id GROUP BY 1 UNION ALL SELECT shouted, 1 FROM people",
	}
)

func plantedQueries() []string {
	queries := slices.Clone(prying)
	for _, object := range plantedObjects {
		queries = append(queries, "SELECT * FROM "+object)
	}
	return queries
}

func asJSON(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// requestsOf says how to get all that a route can show, as lines with an optional body after a tab. It is empty for an unknown route.
func requestsOf(pattern, unifiedID string) (requests []string) {
	pattern = strings.Replace(pattern, "/services/data/{version}/ssot", connect, 1)
	each := func(values []string, format string) {
		for _, value := range values {
			requests = append(requests, strings.ReplaceAll(format, "%s", value))
		}
	}
	var bodies []string
	for _, sql := range plantedQueries() {
		bodies = append(bodies, asJSON(map[string]string{"sql": sql}))
	}
	onObject := strings.NewReplacer("{object}", "%s", "{$}", "").Replace(pattern)
	is := func(expression string) bool { return regexp.MustCompile(expression).MatchString(pattern) }
	switch {
	case is(`/query/download$`):
		for _, format := range []string{"csv", "jsonl", "parquet"} {
			each(bodies, pattern+"?format="+format+"\t%s")
		}
	case is(`^POST .*/(query|queryv2|query-sql|query/check)$`):
		each(bodies, pattern+"\t%s")
	case pagesOfKept.MatchString(pattern):
	case is(`^GET /tarn/v1/(status|history|lineage|identity|functions)$|/query-config$|/metadata(/\{\$\})?$`):
		requests = []string{onObject}
	case is(`^GET /tarn/v1/objects/\{object\}/rows$`):
		each(plantedObjects, onObject)
		each(plantedObjects, onObject+"?stored=true")
		each([]string{"equal=id=p1", "order=contact", "where=CAST(contact AS INTEGER) > 0"}, "GET /tarn/v1/objects/people/rows?%s")
	case is(`^GET /tarn/v1/objects/\{object\}/why$`):
		for _, key := range []string{"p1", "p3", "o1", "p1_people", unifiedID} {
			each(plantedObjects, onObject+"?key="+key)
		}
	case is(`^GET /tarn/v1/objects/\{object\}(/rejects|/changes|/versions|/lineage)?$|/metadata/\{object\}$`):
		each(plantedObjects, onObject)
	case is(`/checks/\{name\}/rows$`):
		each([]string{"holds", "warns", "amounts"}, strings.Replace(pattern, "{name}", "%s", 1))
	case is(`/identity/\{name\}/profiles/\{id\}$`):
		requests = []string{"GET /tarn/v1/identity/everyone/profiles/" + unifiedID}
	case is(`/profile/\{object\}$`):
		each([]string{"Individual", "UnifiedIndividual"}, onObject+"?filters=[FirstName=Ada]")
	case is(`/(profile|insight|universalIdLookup)/`):
		line := strings.NewReplacer("{child}", "ContactPointEmail", "{insight}", "reach", "{source}", "x", "{sourceObject}", "people").Replace(onObject)
		each([]string{"Individual", "ContactPointEmail", "IndividualIdentityLink"}, strings.Replace(line, "{id}", "p1", 1))
		each([]string{"UnifiedIndividual"}, strings.Replace(line, "{id}", unifiedID, 1))
	case is(`^POST /mcp$`):
		call := func(tool string, arguments map[string]string) {
			requests = append(requests, "POST /mcp\t"+asJSON(route.Object{
				"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": route.Object{"name": tool, "arguments": arguments},
			}))
		}
		call("list", map[string]string{})
		call("status", map[string]string{})
		call("profile", map[string]string{"id": "p1"})
		for _, sql := range plantedQueries() {
			call("query", map[string]string{"sql": sql})
		}
		for _, object := range plantedObjects {
			call("describe", map[string]string{"object": object})
			call("why", map[string]string{"object": object, "key": "p1"})
		}
	}
	return requests
}

// pagesOfKept are the routes that only page a result which the same token's query has left.
var pagesOfKept = regexp.MustCompile(`/(query|queryv2|query-sql)/\{(batch|id)\}`)

func TestAMaskedRoleFindsNoPlantedValue(t *testing.T) {
	s := newPlanted(t, server.Options{Postgres: anyPort})
	token := s.withRole("analyst")
	analyst := s.as(token).with("Accept", "application/json, text/event-stream")
	admin := s.with("Accept", "application/json, text/event-stream")
	events := analyst.open("GET /tarn/v1/events", "")
	defer events.Body.Close()
	s.call("POST /tarn/v1/runs?wait=true", `{}`)
	unifiedID := s.call("GET /tarn/v1/objects/IndividualIdentityLink/rows?equal=SourceRecordId=p1&field=UnifiedRecordId").text("rows.0.0")
	kept := s.call("POST "+connect+"/query-sql", `{"sql": "SELECT * FROM people"}`).text("status.queryId")

	telling := 0
	for _, rt := range s.server.Routes() {
		requests := requestsOf(rt.Pattern, unifiedID)
		if len(requests) == 0 {
			line := strings.NewReplacer("{$}", "", "{batch}", kept, "{id}", kept).Replace(rt.Pattern)
			if line = regexp.MustCompile(`\{\w+\}`).ReplaceAllString(line, "people"); !strings.Contains(line, " ") {
				line = "GET " + line + "x"
			}
			switch {
			case rt.Pattern == "GET /tarn/v1/events", rt.Pattern == "POST /signout":
			case rt.Scope == route.Public, rt.Scope == route.Credentials, rt.Scope == route.AnyToken:
				analyst.call(line).lacks(planted)
			case pagesOfKept.MatchString(rt.Pattern):
				if r := analyst.call(line).lacks(planted); r.code < http.StatusBadRequest {
					t.Errorf("%s gave another token's result", line)
				}
			case analyst.call(line).lacks(planted).code != http.StatusForbidden:
				t.Errorf("%s answers a role, and this test does not know how to ask it; add it to requestsOf", rt.Pattern)
			}
			continue
		}
		answered, tells := false, false
		for _, request := range requests {
			line, body, _ := strings.Cut(request, "\t")
			r := analyst.call(line, body).lacks(planted)
			answered = answered || r.code < http.StatusBadRequest
			tells = tells || planted.MatchString(admin.call(line, body).decoded())
		}
		if !answered {
			t.Errorf("%s never answered the role", rt.Pattern)
		}
		if tells {
			telling++
		}
	}
	if telling < 24 {
		t.Errorf("only %d routes show an admin the planted values, so the requests miss them", telling)
	}

	session := s.postgres("analyst", token)
	for _, sql := range append(plantedQueries(), "SELECT * FROM pg_attribute", "SELECT * FROM pg_description", "SELECT * FROM information_schema.columns") {
		results, err := session.PgConn().Exec(t.Context(), sql).ReadAll()
		for _, result := range results {
			if answer := fmt.Sprintf("%s", result.Rows); planted.MatchString(answer) || strings.Contains(answer, "payroll") {
				t.Errorf("%s, over PostgreSQL's protocol: %.400s", sql, answer)
			}
		}
		if planted.MatchString(fmt.Sprintf("%#v", err)) {
			t.Errorf("%s, over PostgreSQL's protocol: %v", sql, err)
		}
	}
	for sql, want := range map[string]string{"SELECT first, contact FROM people WHERE id = 'p1'": "first contact: [Ada ]", "SELECT * FROM payroll": "42501@15"} {
		if got := answerOf(t, session, sql); got != want {
			t.Errorf("%s, over PostgreSQL's protocol, gave %s", sql, got)
		}
	}

	for lines := bufio.NewScanner(events.Body); lines.Scan(); {
		if planted.MatchString(lines.Text()) {
			t.Errorf("an event has a planted value: %s", lines.Text())
		}
		if strings.Contains(lines.Text(), `"name":"fails"`) {
			break
		}
	}
	if log := s.log.String(); !regexp.MustCompile(`msg=read caller=\w+ name=analyst role=analyst via="POST /tarn/v1/query" objects=lake.orders\(amount,id\)`).MatchString(log) {
		t.Errorf("the log does not say who read the orders: %.2000s", log)
	}
}

func (r reply) decoded() string {
	if !strings.HasPrefix(r.body, "PAR1") {
		return r.body
	}
	content, err := pipelinetest.Decoded("rows.parquet", []byte(r.body))
	must(r.T, err)
	return string(content)
}

func (r reply) lacks(pattern *regexp.Regexp) reply {
	r.Helper()
	if at := pattern.FindStringIndex(r.decoded()); at != nil {
		r.Errorf("%s: the reply has %s: %.400s", r.request, pattern, r.decoded()[max(0, at[0]-200):])
	}
	if r.code >= http.StatusInternalServerError {
		r.Errorf("%s: status %d: %s", r.request, r.code, r.body)
	}
	return r
}

func TestWhatARoleReads(t *testing.T) {
	s := newPlanted(t, server.Options{})
	s.call("POST /tarn/v1/runs?wait=true", `{}`)
	analyst, outsider := s.as(s.withRole("analyst")), s.as(s.withRole("outsider"))
	ask := func(who *site, sql string) reply {
		return who.call("POST /tarn/v1/query", asJSON(map[string]string{"sql": sql}))
	}
	for sql, want := range map[string]string{
		"SELECT * FROM people WHERE id = 'p1'":                                                       `[["p1","Ada",null,null,1,null]]`,
		"SELECT COUNT(*) FROM people WHERE contact = 'zq7ana@example.org' OR born < NOW()":           `[[0]]`,
		"SELECT COUNT(*) FROM signups WHERE who = 'zq7ana@example.org'":                              `[[0]]`,
		"SELECT COUNT(*) FROM people JOIN (SELECT 'zq7ana@example.org' AS a) t ON a = contact":       `[[0]]`,
		"SELECT COUNT(*), COUNT(contact), COUNT(born) FROM people":                                   `[[4,3,3]]`,
		"SELECT COUNT(DISTINCT EmailAddress) FROM ContactPointEmail":                                 `[[3]]`,
		"SELECT first, COUNT(c) FROM (SELECT first, contact AS c FROM people) GROUP BY 1 ORDER BY 1": `[["Ada",2],["Bo",1],["Cy",0]]`,
		"SELECT addresses, last FROM reach WHERE person = 'p1'":                                      `[[1,null]]`,
		"SELECT contact FROM people":                                                                 `[[null],[null],[null],[null]]`,
		"SELECT contact FROM people WHERE id = 'p2'":                                                 `[[null]]`,
		"SELECT * FROM greetings WHERE id = 'p1'":                                                    `[["p1",null,"Ada"]]`,
		"SELECT o.buyer, b.amount FROM orders o JOIN bought b USING (id)":                            `[[null,10]]`,
	} {
		ask(analyst, sql).has("rows", want)
	}
	ask(analyst, "SELECT contact FROM people").is(200, "masked for the role analyst", "people.contact").has("fields.0.masked", "true")
	ask(analyst, "SELECT COUNT(DISTINCT born) FROM people").is(400, "leave out DISTINCT")
	ask(analyst, "SELECT * FROM payroll").is(403, "does not read lake.payroll")
	analyst.call("GET /tarn/v1/objects/people/rows?stored=true&field=contact&limit=2").has("rows", "[[null],[null]]")
	analyst.call("GET /tarn/v1/objects/payroll").is(403)
	analyst.call("GET /tarn/v1/objects/payroll/rejects").is(403)
	analyst.call("GET /tarn/v1/objects/people/rejects").has("rows.0.2", `"visits"`)
	analyst.call("GET /tarn/v1/objects/people").has(`fields.#(masked==true)#.name`, `["contact","born","shouted"]`)
	analyst.call("GET /tarn/v1/checks/amounts/rows").has("rows.#", "1")
	analyst.call("GET /tarn/v1/status").has(`objects.#(name=="fails").state`, `"failed"`).has(`objects.#(name=="payroll")`, "")
	analyst.call("GET /iceberg/v1/config").is(403, "nothing is masked")
	outsider.call("GET /iceberg/v1/namespaces/lake/tables").has("identifiers.#.name", `["bought"]`)
	outsider.call("GET /iceberg/v1/namespaces/lake/tables/bought").is(200)
	outsider.call("GET /iceberg/v1/namespaces/lake/tables/people").is(403)
	outsider.call("GET /tarn/v1/objects/bought/why?key=o1").is(200, "not shown to this role").lacks(planted)
	issued := s.call("POST /services/oauth2/token",
		"grant_type=client_credentials&client_id=outsider&client_secret="+strings.TrimPrefix(outsider.headers["Authorization"], "Bearer ")).text("access_token")
	s.as(issued).call("GET /tarn/v1/objects/people/rows").is(403)

	s.call("POST /tarn/v1/tokens", `{"name": "x", "scopes": ["admin"], "role": "analyst"}`).is(400, "nothing limits admin")
	s.call("POST /tarn/v1/tokens", `{"name": "x", "scopes": ["query"], "role": "analist"}`).is(400, "analyst")
	code := s.call("POST /tarn/v1/tokens/link", `{"name": "ana", "role": "analyst"}`).text("code")
	session, err := s.server.Tokens().Redeem(code)
	must(t, err)
	browser := s.anonymous().with("Cookie", s.cookieName()+"="+session)
	browser.call("GET /session").has("read_only", "true").has("role", `"analyst"`)
	browser.call("GET /tarn/v1/objects/people/rows").is(200).lacks(planted)
	browser.call("POST /tarn/v1/runs", `{}`).is(403)
	browser.call("POST /signin").is(403)
	if !regexp.MustCompile(`route="POST /tarn/v1/tokens/link" status=200 .* name=TARN_TOKEN .* of=ana`).MatchString(s.log.String()) {
		t.Errorf("the log does not say who made the link: %.2000s", s.log)
	}
}

// A mask must hold while the definitions that explain it are broken, gone or ahead of the lake.
func TestAMaskOutlastsEdits(t *testing.T) {
	s := newSite(t)
	const stream, mapping, copied, role = "streams:\n  people: {files: in/*.csv, key: id, fields: {id: text, contact: text, %s}}\n",
		"mappings:\n  e: {from: people, to: ContactPointEmail, fields: {Id: id, EmailAddress: contact}}\n",
		"transforms:\n  copy: {key: id, sql: 'SELECT id, contact AS a, secret AS b FROM people'}\n", "roles:\n  analyst: {mask: [email, people.%s]}\n"
	people, analyst := fmt.Sprintf(stream, "secret: text"), fmt.Sprintf(role, "secret")
	s.write("tarn.yaml", people+mapping+copied+analyst)
	s.write("in/1.csv", "id,contact,secret\n1,zq7@example.org,zq7\n")
	s.output(s.tarn("run"))
	for edit, definitions := range map[string]string{
		"a mapping with a fault": people + strings.Replace(mapping, ": contact", ": contcat", 1) + copied + analyst,
		"removed definitions":    people + analyst,
		"a renamed field":        fmt.Sprintf(stream, "hidden: {type: text, from: secret, renamed_from: secret}") + fmt.Sprintf(role, "hidden"),
		"a renamed stream": strings.Replace(people, "people: {", "persons: {renamed_from: people, ", 1) +
			strings.Replace(analyst, "people", "persons", 1),
	} {
		s.write("tarn.yaml", definitions)
		for _, object := range []string{"people", "copy"} {
			if rows := s.output(s.tarn("query", "--role", "analyst", "SELECT * FROM "+object)); planted.MatchString(rows) {
				t.Errorf("after %s: %s", edit, rows)
			}
		}
	}
	s.write("tarn.yaml", people+fmt.Sprintf(role, "secert"))
	if s.tarn("query", "--role", "analyst", "SELECT 1").Run() == nil || s.tarn("check").Run() == nil || !strings.Contains(s.log.String(), "masks a field that is not there") {
		t.Errorf("a mistyped mask was let through: %s", s.log)
	}
}
