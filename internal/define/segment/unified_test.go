package segment_test

import (
	"testing"

	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

const profiles = `
streams:
  crm: {files: crm/*.csv, key: id, qualifier: CRM, fields: {id: text, email: text, status: text, use: text, since: date}}
  web: {files: web/*.csv, key: id, qualifier: WEB, fields: {id: text, email: text, status: text, use: text, since: date}}
  orders: {files: orders/*.csv, key: id, fields: {id: text, person: text, source: text, payer: text, total: integer}}
  accounts: {files: accounts/*.csv, key: id, fields: {id: text}}
mappings:
  crm: {from: crm, to: Individual, fields: {Id: id}}
  web: {from: web, to: Individual, fields: {Id: id}}
  crm_emails: {from: crm, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: email}}
  web_emails: {from: web, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: email}}
  crm_consents: {from: crm, to: ContactPointConsent, fields: &consent {Id: id, ContactPointId: id, ConsentStatusId: status, DataUsePurposeId: use, EffectiveFromDate: since}}
  web_consents: {from: web, to: ContactPointConsent, fields: *consent}
  orders: {from: orders, to: SalesOrder, fields: {Id: id, SoldToCustomerId: person, KQ_SoldToCustomerId: source, BillToAccountId: payer, GrandTotalAmount: total}}
  accounts: {from: accounts, to: Account, fields: {Id: id}}
identity:
  people: {match: [{all: {ContactPointEmail.EmailAddress: normalized}}]}
  other: {suffix: Strict, match: [{all: {ContactPointEmail.EmailAddress: exact}}]}
insights:
  ltv:
    sql: |
      SELECT SoldToCustomerId AS customer, KQ_SoldToCustomerId AS KQ_customer,
        SUM(GrandTotalAmount) AS total, AVG(GrandTotalAmount) AS mean, MEDIAN(GrandTotalAmount) AS middle
      FROM SalesOrder GROUP BY 1, 2
  by_profile:
    sql: |
      SELECT l.UnifiedRecordId AS profile, MEDIAN(GrandTotalAmount) AS middle FROM SalesOrder o
      JOIN IndividualIdentityLink l ON l.SourceRecordId = o.SoldToCustomerId AND l.KQ_SourceRecordId = o.KQ_SoldToCustomerId GROUP BY 1
activations:
  mail: {segment: all, contact_point: {object: ContactPointEmail, consent: news}, fields: [ContactPointEmail.EmailAddress, ltv.total], to: {files: out}}
  same: {segment: all, contact_point: {object: UnifiedContactPointEmail, consent: news}, fields: [UnifiedContactPointEmail.EmailAddress, ltv.total], to: {files: same}}
segments:
  all: {of: UnifiedIndividual}
  three: {of: UnifiedIndividual, include: {related: SalesOrder, having: COUNT(*) = 3}}
  strict: {of: UnifiedIndividualStrict, include: {related: SalesOrder, having: COUNT(*) = 3}}
  merged: {of: UnifiedIndividual, include: {related: Individual, having: COUNT(*) > 1}}
  one_payer: {of: UnifiedIndividual, include: {related: Account, via: BillToAccountId, having: COUNT(*) = 1}}
  rolled: {of: UnifiedIndividual, include: {insight: ltv, where: total = 120 AND mean = 40}}
  direct: {of: UnifiedIndividual, include: {insight: by_profile, where: middle = 10}}
`

func TestUnifiedProfilesSpanTheirRecords(t *testing.T) {
	p := pipelinetest.New(t, profiles)
	expect := func(segment string, records ...string) {
		t.Helper()
		link := map[bool]string{true: "Strict"}[segment == "strict"]
		p.Expect("SELECT l._key FROM segment."+segment+" s JOIN IndividualIdentityLink"+link+" l ON l.UnifiedRecordId = s.Id ORDER BY 1", records...)
	}
	expectSent := func(lines ...string) {
		t.Helper()
		for _, name := range []string{"mail", "same"} {
			p.Expect("SELECT EmailAddress, total FROM activation."+name+" ORDER BY 1", lines...)
		}
	}
	const header = "id,email,status,use,since"
	p.Upsert("crm", header, "1,ana@a.example,OptIn,news,2026-01-01")
	p.Upsert("web", header, "1,bo@a.example,,,")
	p.Upsert("accounts", "id", "firm")
	p.Upsert("orders", "id,person,source,payer,total", "1,1,CRM,firm,10", "2,1,CRM,firm,10", "3,1,WEB,firm,100")
	p.Run()
	expect("three")
	expectSent("ana@a.example,20")

	p.Upsert("web", header, "1,ana@a.example,,,")
	p.Run()
	for _, segment := range []string{"three", "strict", "merged", "one_payer", "rolled", "direct"} {
		expect(segment, "1_CRM", "1_WEB")
	}
	expectSent("ana@a.example,120")

	p.Upsert("web", header, "1,ana@a.example,OptOut,news,2026-02-01") // the other record's opt-in is older
	p.Run()
	expectSent()

	p.Upsert("web", header, "1,bo@a.example,OptOut,news,2026-02-01")
	p.Run()
	p.Verify()
	expect("rolled")
	expect("direct", "1_CRM")
	expectSent("ana@a.example,20")

	p.Write("defs/more.yaml", "segments: {bad: {of: UnifiedIndividual, include: {insight: ltv, where: middle > 1}}}")
	p.ExpectProblem("their middle cannot be combined")
}
