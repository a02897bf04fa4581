package identity_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

// Each person has one card, so the profiles of several are exactly the numbers that several mapped loyalty cards share.
func TestOnlyMatchesMappedRowsOfOneKind(t *testing.T) {
	t.Parallel()
	p := pipelinetest.NewVarying(t, `streams:
  cards: {files: cards/*.csv, key: id, fields: {id: text, kind: text, number: text, state: text}}
mappings:
  people: {from: cards, to: Individual, fields: {Id: id}}
  cards: {from: cards, to: PartyIdentification, where: "state <> 'void'", fields: {Id: id, PartyId: id, Name: kind, IdentificationNumber: number}}
identity:
  main:
    match: [{all: {PartyIdentification.IdentificationNumber: {method: exact, only: {Name: Loyalty}}}}]
`)
	random := rand.New(rand.NewPCG(*seeds, 2))
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	for round := range 5 {
		var cards []string
		for range max(5, 40-40*round) {
			cards = append(cards, fmt.Sprintf("p%d,%s,%s,%s", random.IntN(20), pick("Loyalty", "LOYALTY", "Licence", ""), pick("n17", "n28", "n39"), pick("live", "live", "live", "void", "")))
		}
		p.Upsert("cards", "id,kind,number,state", cards...)
		p.Run()
		got := p.CSV("SELECT STRING_AGG(SourceRecordId, ' ' ORDER BY SourceRecordId) AS ids FROM IndividualIdentityLink GROUP BY UnifiedRecordId HAVING COUNT(*) > 1 ORDER BY ids")
		want := p.CSV("SELECT STRING_AGG(id, ' ' ORDER BY id) AS ids FROM cards WHERE LOWER(kind) = 'loyalty' AND state = 'live' GROUP BY number HAVING COUNT(*) > 1 ORDER BY ids")
		if got != want {
			t.Fatalf("round %d: got\n%swant\n%s", round, got, want)
		}
	}
	p.Verify()
	p.Expect(`SELECT DISTINCT DataSourceId, DataSourceObjectId, InternalOrganizationId
		FROM (SELECT ssot__DataSourceId__c, ssot__DataSourceObjectId__c, ssot__InternalOrganizationId__c FROM IndividualIdentityLink__dlm) l`, "files,cards,")
}
