package server_test

import (
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/server"
)

func TestWhatEditorsAskOfTheModel(t *testing.T) {
	s := newShop(t)
	s.write("inbox/leads/1.csv", "lead_no,Given Name,surname,work,born,tier\n1,Cy,Ng,cy@example.com,soon,gold\n")
	s.write("defs/more.yaml", `streams:
  leads:
    files: inbox/leads/*.csv
    key: lead_no
    fields: {lead_no: integer, Given Name: text, surname: text, work: email, born: text, tier: text}
models:
  Individual: {fields: {Tier: text}}
  Gift:
    fields: {Id: text, Giver: {type: text, references: Individual}, Taker: {type: text, references: Individual}}
mappings:
  gifts: {from: orders, to: Gift, fields: {Id: id, Giver: person, Taker: person}}
segments:
  anyone: {of: Individual}
`)
	s.serve(server.Options{})

	s.call("GET "+v1+"/model").
		has(`objects.#(name=="Individual").fields.#(filled==true)#.name`, `["Id","FirstName","LastName"]`).
		has(`objects.#(name=="Individual").qualifiers`, `["CRM"]`).
		has(`objects.#(name=="UnifiedIndividual").fields.#(filled==true)#.name`, `["Id","FirstName","LastName"]`).
		has(`objects.#(name=="UnifiedIndividual").mappable`, "false").
		has(`objects.#(name=="Gift").mappings`, `["gifts"]`).
		has(`objects.#(name=="ContactPointEmail").filled`, "false").
		has(`objects.#(name=="ContactPointEmail").fields.#(name=="PartyId").references`, `["Individual","Account"]`)

	s.call("GET "+v1+"/model/Individual/related").
		has(`related.#(name=="SalesOrder").single`, "false").
		has(`related.#(name=="Gift").paths`, `[["Gift.Giver"],["Gift.Taker"]]`).
		has(`related.#(layer=="insight")#.name`, `["spend"]`).
		has(`related.#(layer=="segment")#.name`, `["anyone"]`)
	s.call("GET "+v1+"/model/SalesOrder/related").has(`related.#(name=="Individual").single`, "true").has(`related.#(layer=="segment")#`, "[]")
	s.call("GET " + v1 + "/model/Account/related").is(404)

	s.call("GET "+v1+"/model/suggestions?from=leads").has("suggestions.#(likely==true)#.to", `["Individual","ContactPointEmail"]`).
		has("suggestions.0.fields.#.source", `["lead_no","Given Name","surname","tier"]`). // born is text, which a date cannot take
		has("suggestions.1.fields.#.field", `["Id","PartyId","EmailAddress"]`)
	s.call("GET "+v1+"/model/suggestions?from=orders").has("suggestions.0.fields.#.field", `["Id","SoldToCustomerId","GrandTotalAmount"]`)

	s.call("POST "+definitions+"/segments/bo/preview?members=true", `{"settings": {"of": "Individual", "include": {"where": "FirstName = 'Bo'"}}}`).
		has("rows", `[["p3","Bo","O'Neil"]]`)

	profile := s.call("GET " + v1 + "/identity").text("rulesets.0.largest_profiles.0.id")
	s.call("GET "+v1+"/identity/everyone/profiles/"+profile).has("records.#.record", `["p1 (CRM)","p2 (CRM)"]`).has("links.#.rule", `["name"]`)
	s.call("GET "+v1+"/identity/everyone/profiles/gone").is(404, "merged")
	s.call("GET " + v1 + "/identity/nobody/profiles/" + profile).is(404)
}

func TestFaultsArePlacedWithinTheirSetting(t *testing.T) {
	s := newShop(t).serve(server.Options{})
	const place = "own.#.[setting,line,column]"
	for body, want := range map[string]string{
		`transforms {"settings": {"sql": "SELECT id,\n  'é', amont\nFROM orders\n"}}`:                                         `[[["sql"],2,8]]`,
		`transforms {"settings": {"sql": "SELECT 'a: \"b\"', amont FROM orders"}}`:                                            `[[["sql"],1,18]]`,
		`transforms {"settings": {"sql_file": "sql/x.sql"}, "text": "SELECT id,\n amont FROM orders"}`:                        `[[["sql_file"],2,2]]`,
		`mappings {"settings": {"from": "people", "to": "Account", "fields": {"Id": "id", "Name": "nme"}}}`:                   `[[["fields","Name"],1,1]]`,
		`segments {"settings": {"of": "Individual", "include": {"all": [{"where": "TRUE"}, {"not": {"where": "1 = Nme"}}]}}}`: `[[["include","all","1","not","where"],1,5]]`,
		`segments {"settings": {"of": "Individual"}}`:                                                                         `[]`,
	} {
		section, draft, _ := strings.Cut(body, " ")
		s.call("POST "+definitions+"/"+section+"/draft/check", draft).has(place, want)
	}

	// A fault that is saved already is still the definition's own, and no other's.
	s.write("tarn.yaml", strings.Replace(s.mainFile(), "LastName: last}", "LastName: lst}", 1))
	s.call("POST "+definitions+"/mappings/people/check", `{"settings": {"from": "people", "to": "Individual", "fields": {"Id": "id", "LastName": "lst"}}}`).
		has("problems", "[]").has("own.#.setting", `[["fields","LastName"]]`)
	s.call("POST "+definitions+"/transforms/fine/check", `{"settings": {"sql": "SELECT id FROM orders"}}`).has("own", "[]")

	s.call("POST "+v1+"/query/check", sql("SELECT\n  idd FROM orders")).has("problems.#.at.[line,column]", "[[2,3]]")
	s.call("POST "+v1+"/query/check", sql("SELECT id FROM orders")).has("problems", "[]")
}
