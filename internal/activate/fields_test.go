package activate_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

const reachable = `
streams:
  people: {files: people/*.csv, key: id, fields: {id: text, name: text, email: email}}
  consents: {files: consents/*.csv, key: id, fields: {id: text, status: text}}
models:
  Individual: {fields: {Backup: email}}
mappings:
  people: {from: people, to: Individual, fields: {Id: id, FirstName: name, Backup: email}}
  emails: {from: people, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: email}}
  consents: {from: consents, to: ContactPointConsent, fields: {Id: id, ContactPointId: id, ConsentStatusId: status}}
segments:
  all: {of: Individual}
  anas: {of: Individual, include: {where: FirstName = 'Ana'}}
`

func mailing(settings string) string {
	return reachable + "activations: {out: {segment: all, contact_point: ContactPointEmail, " + settings + "}}"
}

func TestNoFormulaGetsAnAddressPastAnOptOut(t *testing.T) {
	p := pipelinetest.New(t, reachable+`activations:
  out:
    segment: all
    fields: [FirstName AS name, Id as person, SHA256(Backup) AS a, "CONCAT('<', ContactPointEmail.EmailAddress, '>') AS \"to whom\"", CAST(1 AS text) AS one]
    to: {files: out}`)
	p.Upsert("people", "id,name,email", "1,Ana,ana@example.com", "2,Bo,bo@example.com")
	p.Upsert("consents", "id,status", "2,OptOut")
	p.Run()
	expectLast(t, p, "out", "out-00000001-full.csv", fmt.Sprintf(
		"Id,KQ_Id,name,person,a,to whom,one,Delta_Type\n1,,Ana,1,%x,<ana@example.com>,1,A\n2,,Bo,2,,,1,A\n", sha256.Sum256([]byte("ana@example.com"))))
}

func TestFaultsOfFieldsAndDestinations(t *testing.T) {
	p := pipelinetest.New(t, "")
	for settings, want := range map[string]string{
		`fields: [LOWER(FirstName)], to: {files: out}`:                                     "needs a name",
		`fields: [LOWER(FristName) AS n], to: {files: out}`:                                `did you mean "FirstName"`,
		`fields: [FirstName AS Delta_Type], to: {files: out}`:                              "Delta_Type is taken",
		`fields: [(SELECT MIN(EmailAddress) FROM ContactPointEmail) AS e], to: {files: o}`: "cannot hold a subquery",
		`key: nothing, to: {files: out}`:                                                   "has no field nothing",
		`to: {files: people}`:                                                              "the stream people would load these files",
		`to: {files: ./x/../people/}`:                                                      "the stream people would load these files",
		`to: {files: out, headers: {A: b}}`:                                                "headers: goes with webhook:",
		`to: {files: out, format: json}`:                                                   "files are csv, jsonl or parquet",
		`to: {webhook: "https://a.example", headers: {Host: b.example}}`:                   "sets the header Host itself",
		`to: {webhook: "https://a.example", headers: {A: "b\r\nC: d"}}`:                    "line break",
		`to: {postgres: "${URL}"}`:                                                         "needs table:",
		`to: {kafka: "127.0.0.1:1", topic: t, user: me}`:                                   "both user: and password:",
	} {
		p.Write("tarn.yaml", mailing(settings))
		p.ExpectProblem(want)
	}
}

func TestEditingTheKeyRemovesOnlyWhoLeft(t *testing.T) {
	r := newReceiver(t)
	define := func(key string) string {
		settings := "{segment: all, contact_point: ContactPointEmail, fields: [EmailAddress], " + key
		return reachable + "activations:\n  out: " + settings + "to: {files: out}}\n  hook: " + settings + toHook + "}"
	}
	p := pipelinetest.New(t, define(""))
	p.Upsert("people", "id,name,email", "1,Ana,home@example.com", "2,Bo,home@example.com", "3,Cy,cy@example.com", "4,Di,home@example.com")
	p.Run()
	r.take()
	p.Delete("people", "3")
	p.Write("tarn.yaml", define("key: EmailAddress, "))
	p.Run()
	expectLast(t, p, "out", "out-00000002-full.csv", "EmailAddress,Delta_Type\ncy@example.com,D\nhome@example.com,A\n")
	r.expect(t, `hook DELETE {"EmailAddress":"cy@example.com","Delta_Type":"D"} {"EmailAddress":"cy@example.com"}`,
		`hook INSERT {"EmailAddress":"home@example.com","Delta_Type":"A"}`)

	p.Delete("people", "1") // the address passes to another holder
	p.Run()
	r.expect(t)
	p.Upsert("consents", "id,status", "4,OptOut")
	p.Run()
	expectLast(t, p, "out", "out-00000003.csv", "EmailAddress,Delta_Type\nhome@example.com,D\n")
	r.expect(t, `hook DELETE {"EmailAddress":"home@example.com","Delta_Type":"D"} {"EmailAddress":"home@example.com"}`)
	p.Verify()
}

func TestANewActivationOfAnOldNameTellsNothingOfTheOldAudience(t *testing.T) {
	r := newReceiver(t)
	p := pipelinetest.New(t, reachable+"activations: {out: {segment: all, to: {files: old}}, hook: {segment: all, "+toHook+"}}")
	p.Upsert("people", "id,name,email", "1,Ana,ana@example.com", "2,Bo,bo@example.com")
	p.Run()
	r.take()
	p.Write("tarn.yaml", reachable+`activations:
  out: {segment: anas, to: {files: new}}
  hook: {segment: anas, to: {webhook: "${TEST_HOOK}/new", secret: "${TEST_SECRET}"}}`)
	p.Run()
	expectLast(t, p, "new", "out-00000002-full.csv", "Id,KQ_Id,Delta_Type\n1,,A\n")
	r.expect(t, `hook INSERT {"Id":"1","KQ_Id":null,"Delta_Type":"A"}`)
}
