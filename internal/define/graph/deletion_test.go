package graph_test

import (
	"math/rand/v2"
	"testing"
)

const deleting = `"writeMode": "DELETE_ONLY",`

func TestDeleteOnlyTakesKeysFromEarlierOutputs(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*seed, 1))
	all := graphOf(output("O", "S", "Standing__dll", "", "Id__c>Id__c", "Team__c>Team__c"))
	seated := graphOf(output("X", "D", "Standing__dll", deleting, "Id>Id__c") + output("Y", "D", "Elsewhere__dll", deleting, "Id>Id__c"))
	p := graphProject(t, "key: Id", `{"name": "All", "definitions": [`+all+", "+seated+"]}")
	text, faulty := check(p, t, false)
	if mustContain(t, text, "node Y: it is not run"); faulty {
		t.Fatal(text)
	}
	for range 1 + *rounds {
		changeAtRandom(p, random, 6)
		p.Run()
		if got, want := p.CSV("SELECT Id, Team FROM Standing ORDER BY Id"), p.CSV("SELECT Id, Team FROM staff WHERE Id NOT IN (SELECT Id FROM desks) ORDER BY Id"); got != want {
			t.Fatalf("got\n%swant\n%s", got, want)
		}
	}
	p.Verify()
}

func TestDeleteOnlyCannotRemoveKeptRows(t *testing.T) {
	t.Parallel()
	graph := func(mode string) string {
		return graphOf(output("X", "D", "All__dll", deleting, "Id>Id__c") + output("O", "S", "All__dll", mode, "Id__c>Id__c"))
	}
	text, _ := check(graphProject(t, "key: Id", graph(`"writeMode": "MERGE",`)), t, false)
	mustContain(t, text, "node X: it is not run: DELETE_ONLY cannot remove rows")
	text, faulty := check(graphProject(t, "key: Id, write: upsert", graph("")), t, false)
	if mustContain(t, text, "node X: DELETE_ONLY could remove nothing"); !faulty {
		t.Error("that is only a warning")
	}
}
