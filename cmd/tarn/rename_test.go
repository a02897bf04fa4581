package main

import (
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Names that end in _1 come to end in _2.
const projectToRename = `streams:
  customers_1: {files: in/*.csv, key: id, qualifier: SHOP, fields: {id: text, name: text, email: email, amount: integer}}
transforms:
  ever_1: {sql: "SELECT id, name FROM customers_1", write: upsert}
  fixed_1: {sql: "SELECT name, COUNT(*) AS n FROM customers_1 GROUP BY name", target: counted}
models:
  Card_1: {key: Id, fields: {Id: text, Holder: text}}
mappings:
  who_1: {from: customers_1, to: Individual, fields: {Id: id, FirstName: name}}
  mail_1: {from: customers_1, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: email}}
  sales_1: {from: customers_1, to: SalesOrder, fields: {Id: id, SoldToCustomerId: id, GrandTotalAmount: amount}}
  cards_1: {from: customers_1, to: Card_1, fields: {Id: id, Holder: name}}
identity:
  people_1: {match: [{name: email, all: {ContactPointEmail.EmailAddress: normalized}}]}
insights:
  spend_1: {sql: "SELECT SoldToCustomerId AS customer, KQ_SoldToCustomerId AS KQ_customer, SUM(GrandTotalAmount) AS total FROM SalesOrder GROUP BY customer, KQ_customer"}
segments:
  valued_1: {of: UnifiedIndividual, include: {all: [{insight: spend_1, where: total > 50}]}}
activations:
  mailing_1: {segment: valued_1, fields: [FirstName], to: {files: out, format: csv}}
  whole_1: {segment: valued_1, fields: [FirstName], publish: full, to: {files: out, format: csv}}
  ads_1: {segment: valued_1, contact_point: {object: ContactPointEmail}, fields: [EmailAddress], to: {webhook: "${HOOK}"}}
actions:
  rows_1: {object: lake.customers_1, backfill: true, to: {webhook: "${HOOK}"}}
  persons_1: {object: Individual, to: {webhook: "${HOOK}"}}
  carded_1: {object: Card_1, to: {webhook: "${HOOK}"}}
`

func TestEveryKindOfDefinitionCanBeRenamed(t *testing.T) {
	t.Parallel()
	hook := &eventLog{}
	receiver := httptest.NewServer(hook)
	defer receiver.Close()
	p := install(t, "tarn")
	p.env = append(p.env, "HOOK="+receiver.URL)
	const header = "id,name,email,amount\n"
	p.save("tarn.yaml", projectToRename)
	p.save("in/1.csv", header+"2,Bo,bo@example.com,60\n3,Cy,cy@example.com,1\n")
	p.must("run")
	p.save("in/2.csv", header+"1,Bo,bo@example.com,1\n")
	p.save("in/Deletion_3.csv", "3\n")
	p.must("run")
	hook.events = nil

	hook.setDown(true) // leaves a backlog
	p.save("in/4.csv", header+"4,Di,di@example.com,70\n")
	_ = p.command("run").Run()
	hook.setDown(false)
	const links = "SELECT SourceRecordId, UnifiedRecordId FROM IndividualIdentityLink ORDER BY 1"
	ids, published := p.must("query", "--format", "csv", links), filesIn(t, filepath.Join(p.dir, "out"))

	renamed := strings.ReplaceAll(strings.ReplaceAll(projectToRename, "_1", "_2"), "in/*.csv", "new/*.csv")
	p.save("tarn.yaml", regexp.MustCompile(`(?m)^  (\w+)_2: \{`).ReplaceAllString(renamed, "${0}renamed_from: ${1}_1, "))
	p.must("plan")
	p.must("maintain")
	p.must("run")
	p.must("verify")
	hook.expect(t, "ads_2 INSERT di@example.com", "rows_2 INSERT 4", "persons_2 INSERT 4", "carded_2 INSERT 4")
	if now := filesIn(t, filepath.Join(p.dir, "out")); !slices.Equal(now, published) {
		t.Errorf("the activations' files were %v, and are %v", published, now)
	}
	if now := p.must("query", "--format", "csv", links); now != ids {
		t.Errorf("unified ids were:\n%s\nand are:\n%s", ids, now)
	}
	if kept := p.must("query", "--format", "csv", "SELECT id FROM ever_2 ORDER BY 1"); kept != "id\n1\n2\n3\n4\n" {
		t.Errorf("the transform keeps:\n%s", kept)
	}
	if status := p.must("status"); strings.Contains(status, "_1") {
		t.Errorf("something is left under its old name:\n%s", status)
	}

	p.save("new/Deletion_5.csv", "4\n")
	p.must("run")
	p.must("verify")
	hook.expect(t, "ads_2 DELETE di@example.com", "rows_2 DELETE 4", "persons_2 DELETE 4", "carded_2 DELETE 4")
	if files := filesIn(t, filepath.Join(p.dir, "out")); !slices.Contains(files, filepath.Join(p.dir, "out", "mailing_2-00000003.csv")) {
		t.Errorf("the files' numbers do not go on: %v", files)
	}
}
