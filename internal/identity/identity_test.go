package identity_test

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/identity"
	"github.com/tarndata/tarn/internal/identity/identitytest"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/schema"
)

func summary(p *pipelinetest.Project) (found *identity.Summary) {
	p.With(func(opened *pipeline.Pipeline) error {
		summaries, err := opened.Identities(context.Background(), "main")
		if err == nil {
			found = summaries[0]
		}
		return err
	})
	return found
}

const groupsQuery = "SELECT STRING_AGG(SourceRecordId, ' ') AS ids FROM %s GROUP BY UnifiedRecordId ORDER BY 1"

func TestOneObjectsFieldsComeFromOneRow(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, `streams:
  people: {files: people/*.csv, key: id}
  homes: {files: homes/*.csv, key: id}
  cards: {files: cards/*.csv, key: id}
mappings:
  people: {from: people, to: Individual, fields: {Id: id}}
  homes: {from: homes, to: ContactPointAddress, fields: {Id: id, PartyId: party, AddressLine1: street, PostalCodeId: code}}
  cards: {from: cards, to: PartyIdentification, fields: {Id: id, PartyId: party, IdentificationNumber: number, Name: name}}
identity:
  main:
    match:
      - all: {ContactPointAddress.AddressLine1: normalized, ssot__ContactPointAddress__dlm.ssot__PostalCodeId__c: normalized}
      - all: {PartyIdentification.IdentificationNumber: exact}
`)
	p.Upsert("people", "id", "a", "b", "c", "d", "e", "f")
	p.Upsert("homes", "id,party,street,code", "1,a,1 High Street,N1 8LE", "2,a,2 Low Road,E2 9AA", "3,b,1 high st.,n18le", "4,c,1 High Street,E2 9AA", "5,nobody,1 High Street,E2 9AA")
	p.Upsert("cards", "id,party,number,name", "1,d,X17,Loyalty", "2,e,x17,loyalty", "3,f,X17,Passport")
	p.Run()
	p.Expect(fmt.Sprintf(groupsQuery, "IndividualIdentityLink"), "a b", "c", "d e", "f")
	p.Expect("SELECT STRING_AGG(Id, ' ') AS ids FROM UnifiedContactPointAddress GROUP BY PartyId ORDER BY 1", "1 2 3", "4")

	p.Upsert("people", "id", "nobody") // its address was waiting for it
	p.Upsert("homes", "id,party,street,code", "3,f,1 high st.,n18le")
	p.Run()
	p.Expect(fmt.Sprintf(groupsQuery, "IndividualIdentityLink"), "a f", "b", "c nobody", "d e")
	p.Verify()
}

func TestAccountsAndSecondRulesets(t *testing.T) {
	t.Parallel()
	const definitions = `streams:
  firms: {files: firms/*.csv, key: id, fields: {id: text, name: text, phone: text, country: text}}
mappings:
  firms: {from: firms, to: Account, fields: {Id: id, Name: name}}
  phones: {from: firms, to: ContactPointPhone, fields: {Id: id, PartyId: id, TelephoneNumber: phone, PhoneCountryCode: country}}
identity:
  main: {of: Account, match: [{all: {Name: normalized}}]}
  by_phone: {of: Account, suffix: ByPhone, match: [{all: {ContactPointPhone.TelephoneNumber: normalized}}], ignore: [020 7946 0000]}
`
	p := pipelinetest.New(t, definitions)
	p.Run() // with no records yet
	p.Upsert("firms", "id,name,phone,country", `1,"Acme, Inc.",020 7946 0958,44`, "2,ACME,020 7946 0000,GB", "3,Bolt,+442079460958,", "4,Cog,020 7946 0000,GB")
	p.Run()
	p.Expect(fmt.Sprintf(groupsQuery, "AccountIdentityLink"), "1 2", "3", "4")
	p.Expect(fmt.Sprintf(groupsQuery, "AccountIdentityLinkByPhone"), "1 3", "2", "4")
	p.Expect("SELECT COUNT(*) AS n FROM UnifiedAccountContactPointPhoneByPhone p JOIN UnifiedAccountByPhone u ON u.Id = p.PartyId", "4")

	p.Delete("firms", "1")
	p.Run()
	before := p.CSV("SELECT Id FROM UnifiedAccount ORDER BY 1")
	p.Write("tarn.yaml", strings.Replace(definitions, "main:", "renamed:", 1))
	if p.Run(); p.CSV("SELECT Id FROM UnifiedAccount ORDER BY 1") != before {
		t.Error("renaming the ruleset changed its ids")
	}
	p.Delete("firms", "2", "3", "4")
	p.Run()
	p.Expect("SELECT COUNT(*) AS n FROM UnifiedAccount", "0")
	p.Verify()
}

func TestSharedValueCostsNoMoreThanAnother(t *testing.T) {
	t.Parallel()
	const records = 3000
	p := pipelinetest.New(t, identitytest.Project(identitytest.ExactRules))
	line := func(person int) string {
		record := identitytest.Generate(person, 0)
		record.Email = "Orders@shop.example"
		return record.Line(identitytest.ID(person))
	}
	var lines []string
	for person := range records {
		lines = append(lines, line(person))
	}
	p.Upsert("in", identitytest.Header, lines...)
	if warnings := p.Run().Step("main").Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "3,000 records") {
		t.Errorf("warnings: %q", warnings)
	}
	before := storedIDs(p)
	p.Upsert("in", identitytest.Header, line(records), line(records+1))
	p.Delete("in", identitytest.ID(7))
	if step := p.Run().Step("main"); step.RowsRead > 50 || len(step.Warnings) > 0 {
		t.Errorf("3 changes read %d rows, and warned %q", step.RowsRead, step.Warnings)
	}
	s, after := summary(p), storedIDs(p)
	if want := (identity.CappedValue{Rule: "email", Value: "orders@shop.example", Records: records + 1}); s.Profiles != records+1 || s.Capped[0] != want {
		t.Errorf("got %+v", s)
	}
	if maps.DeleteFunc(before, func(record, id string) bool { return after[record] == id }); len(before) != 1 {
		t.Errorf("%d records lost their ids, want only the deleted one", len(before))
	}
}

func TestVerifyNoticesAWrongGrouping(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, identitytest.Project(identitytest.ExactRules))
	p.Upsert("in", identitytest.Header, "a,,,,,,a@example.com,", "b,,,,,,a@example.com,", "c,,,,,,c@example.com,")
	p.Run()
	for _, email := range []string{"b@example.com", "c@example.com"} { // a missed split, then a missed merge too
		p.Upsert("in", identitytest.Header, "b,,,,,,"+email+",")
		p.Run("Individual", "ContactPointEmail")
		if differences := verifyAtHead(t, p); len(differences) != 4 || differences[1].Missing == 0 || differences[1].Extra == 0 {
			t.Errorf("with %s: %+v", email, differences)
		}
	}
}

// storedCatalog has just what compiling a ruleset asks for.
type storedCatalog struct {
	step.Catalog
	view *lake.View
}

func (c storedCatalog) Table(name schema.Name, _ schema.Layer) (*schema.Table, error) {
	return c.view.Table(name).Schema, nil
}

func (c storedCatalog) Names() (names []schema.Name) {
	for _, table := range c.view.Tables() {
		names = append(names, table.Schema.Name)
	}
	return names
}

// verifyAtHead compares the stored profiles with inputs that they have not followed.
func verifyAtHead(t *testing.T, p *pipelinetest.Project) (differences []step.Difference) {
	p.With(func(opened *pipeline.Pipeline) error {
		return opened.Read(t.Context(), func(view *lake.View, session engine.Session) (err error) {
			declarations, _ := identity.Declare(opened.Project)
			compiled, _ := declarations[0].Compile(storedCatalog{view: view})
			env := &step.Env{View: view, Session: session, Inputs: map[string]*lake.Table{}}
			for _, table := range view.Tables() {
				env.Inputs[table.Schema.Name.ID()] = table
			}
			differences, err = compiled.Operator.Verify(t.Context(), env)
			return err
		})
	})
	return differences
}

func TestARenamedRulesetKeepsAges(t *testing.T) {
	t.Parallel()
	const definitions = `streams: {people: {files: people/*.csv, key: id}}
mappings: {people: {from: people, to: Individual, fields: {Id: id, LastName: last}}}
insights: {sizes: {sql: "SELECT UnifiedRecordId, COUNT(DISTINCT SourceRecordId) AS n FROM IndividualIdentityLink GROUP BY 1"}}
segments: {merged: {of: Individual, include: {insight: sizes, where: n > 1}}}
identity: {%s: {match: [{all: {LastName: exact}}]}}`
	p := pipelinetest.New(t, fmt.Sprintf(definitions, "first"))
	p.Upsert("people", "id,last", "m,Xu")
	p.Run()
	oldest := p.Rows("SELECT Id FROM UnifiedIndividual")[0][0].(string)
	p.Upsert("people", "id,last", "a,Xu", "z,Zed")
	p.Run()
	p.Expect("SELECT Id FROM merged ORDER BY Id", "a", "m")
	p.Write("tarn.yaml", fmt.Sprintf(definitions, "second"))
	p.Run()
	if again := p.Run().Step("second"); again.Mode != pipeline.Skipped {
		t.Errorf("%+v", again)
	}
	p.Upsert("people", "id,last", "a,Yang")
	p.Run()
	p.Expect("SELECT UnifiedRecordId FROM IndividualIdentityLink WHERE SourceRecordId = 'm'", oldest)
	p.Expect("SELECT COUNT(*) FROM UnifiedIndividual", "3")
	p.Verify()
}
