package identity_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

const (
	loginHeader  = "id,login,first,last,at"
	loginProject = `streams:
  people: {files: people/*.csv, key: id, fields: {id: text, login: text, first: text, last: text, at: date}}
  emails: {files: emails/*.csv, key: id, fields: {id: text, party: text, email: text}}
models:
  Individual: {fields: {Login: text}}
mappings:
  people: {from: people, to: Individual, fields: {Id: id, Login: login, FirstName: first, LastName: last, LastModifiedDate: at}}
  emails: {from: emails, to: ContactPointEmail, fields: {Id: id, PartyId: party, EmailAddress: email}}
identity:
  main:
    max_per_value: 1000
    match: [{all: {Login: exact}}]
`
)

func TestAFieldThatNoRuleUsesReadsNoCluster(t *testing.T) {
	t.Parallel()
	for name, at := range map[string][2]string{"with times": {"2026-01-01", "2026-02-01"}, "without": {}} {
		p := pipelinetest.New(t, loginProject)
		var lines []string
		for i := range 300 {
			lines = append(lines, fmt.Sprintf("p%d,shared,name%03d,lee,%s", i, i, at[0]))
		}
		p.Upsert("people", loginHeader, lines...)
		p.Upsert("emails", "id,party,email", "1,p5,a@example.com")
		p.Run()
		for i, change := range []func(){
			func() { p.Upsert("people", loginHeader, "p7,shared,zoe,lee,"+at[0]) },
			func() { p.Upsert("people", loginHeader, "p8,shared,ana,lee,"+at[1]) },
			func() { p.Upsert("emails", "id,party,email", "1,p5,b@example.com") },
		} {
			change()
			if read := p.Run().Step("main").RowsRead; read > 20 {
				t.Errorf("%s: change %d read %d rows", name, i, read)
			}
		}
		p.Expect("SELECT FirstName FROM UnifiedIndividual", "ana")
		p.Verify()
	}
}

func TestAdjustedProfilesEqualReconciledOnes(t *testing.T) {
	t.Parallel()
	for i, reconcile := range []string{"", "    reconcile: {LastName: most_frequent}\n", "    reconcile: {LastModifiedDate: most_frequent}\n"} {
		p, random := pipelinetest.New(t, loginProject+reconcile), rand.New(rand.NewPCG(uint64(i), 0))
		pick := func(values ...string) string { return values[random.IntN(len(values))] }
		rows := make([][]string, 120)
		for round := range 12 * int(*seeds) {
			var lines []string
			for n := range rows {
				fresh := []string{fmt.Sprint("p", n), fmt.Sprint("u", n%40*(1+n/117*50)), pick("", `" "`, "al", "bo", "cy", "di"), pick("", "ito", "kim", "lee"),
					pick("", "2026-01-01", "2026-01-02", "2026-01-03", "2026-01-04")}
				if field := 2 + random.IntN(3); round == 0 {
					rows[n] = fresh
				} else if rows[n][field] = fresh[field]; random.IntN(3) > 0 {
					continue
				}
				lines = append(lines, strings.Join(rows[n], ","))
			}
			p.Upsert("people", loginHeader, lines...)
			p.Run()
			p.Verify("main")
		}
	}
}
