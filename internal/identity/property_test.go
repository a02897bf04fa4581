package identity_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/identity/identitytest"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/schema"
)

const (
	worldCap     = 3
	worldProject = `streams:
  people: {files: people/*.csv, key: id, fields: {id: text, first: text, last: text, login: text}}
  emails: {files: emails/*.csv, key: id, fields: {id: text, party: text, email: text}}
  orders: {files: orders/*.csv, key: id, fields: {id: text, party: text}}
models:
  Individual: {fields: {Login: text}}
mappings:
  people: {from: people, to: Individual, fields: {Id: id, FirstName: first, LastName: last, Login: login}}
  emails: {from: emails, to: ContactPointEmail, fields: {Id: id, PartyId: party, EmailAddress: email}}
  orders: {from: orders, to: SalesOrder, fields: {Id: id, SoldToCustomerId: party}}
segments:
  repeat: {of: UnifiedIndividual, include: {related: SalesOrder, having: COUNT(*) >= 2}}
identity:
  main:
    max_per_value: 3
    reconcile: {FirstName: most_frequent}
    match:
      - {name: email, all: {ContactPointEmail.EmailAddress: normalized}}
      - {name: name, all: {FirstName: fuzzy, LastName: exact}}
`
)

type person struct{ first, last, login string }

// world is the plain account of a project: its rows, and the ids that its profiles must have.
type world struct {
	*pipelinetest.Project
	t      *testing.T
	random *rand.Rand
	people map[string]person
	emails map[string][2]string // party, address
	born   map[string]int       // the round in which each record came
	ids    map[string]string
	idAges map[string]string // sorts older ids first
}

const worldPeople = 36

var seeds = flag.Uint64("seeds", 1, "how many random histories to try")

func personID(n int) string { return fmt.Sprintf("p%02d", n) }

func newWorld(t *testing.T, seed uint64, definitions string) *world {
	w := &world{
		Project: pipelinetest.NewVarying(t, definitions), t: t, random: rand.New(rand.NewPCG(seed, 0)),
		people: map[string]person{}, emails: map[string][2]string{}, born: map[string]int{}, idAges: map[string]string{},
	}
	var orders []string
	for n := range worldPeople { // one each, so the segment holds exactly the profiles of several records
		orders = append(orders, fmt.Sprintf("o%d,%s", n, personID(n)))
	}
	w.Upsert("orders", "id,party", orders...)
	return w
}

func (w *world) pick(values ...string) string { return values[w.random.IntN(len(values))] }

func (w *world) edit(edits int) {
	for range edits {
		party, email := personID(w.random.IntN(worldPeople)), fmt.Sprint("e", w.random.IntN(40))
		switch kind := w.random.IntN(10); {
		case kind < 4:
			p := person{w.pick("john", "john", "john", "jonh", "maria", "marie", ""), w.pick("lee", "kim", "ito"), w.pick("", "", "u1", "u2", "u3")}
			w.people[party] = p
			w.Upsert("people", "id,first,last,login", strings.Join([]string{party, p.first, p.last, p.login}, ","))
		case kind < 8:
			w.emails[email] = [2]string{party, w.pick(strings.Fields("a a a A b b B c d e f g h")...) + "@example.com"}
			w.Upsert("emails", "id,party,email", email+","+party+","+w.emails[email][1])
		case kind < 9:
			delete(w.people, party)
			w.Delete("people", party)
		default:
			delete(w.emails, email)
			w.Delete("emails", email)
		}
	}
}

// components compares every pair, and names each record's component by its lowest id.
func (w *world) components() map[string]string {
	holders := map[string]map[string]bool{}
	hold := func(value, id string) {
		if holders[value] == nil {
			holders[value] = map[string]bool{}
		}
		holders[value][id] = true
	}
	groups := map[string]string{}
	for id, p := range w.people {
		if groups[id] = id; p.first != "" {
			hold(p.first+" "+p.last, id)
		}
	}
	for _, email := range w.emails {
		if _, exists := w.people[email[0]]; exists {
			hold(strings.ToLower(email[1]), email[0])
		}
	}
	maps.DeleteFunc(holders, func(_ string, ids map[string]bool) bool { return len(ids) > worldCap })
	sounds := strings.NewReplacer("jonh", "john", "marie", "maria")
	for moved := true; moved; {
		moved = false
		for value, these := range holders {
			for other, those := range holders {
				for a := range these {
					for b := range those {
						if sounds.Replace(value) == sounds.Replace(other) && groups[a] < groups[b] {
							groups[b], moved = groups[a], true
						}
					}
				}
			}
		}
	}
	return groups
}

func storedIDs(p *pipelinetest.Project) map[string]string {
	ids := map[string]string{}
	for _, row := range p.Rows("SELECT SourceRecordId, UnifiedRecordId FROM IndividualIdentityLink") {
		ids[schema.Format(row[0])] = schema.Format(row[1])
	}
	return ids
}

func groupsOf(ids map[string]string) map[string]string {
	lowest, groups := map[string]string{}, map[string]string{}
	for _, record := range slices.Sorted(maps.Keys(ids)) {
		if lowest[ids[record]] == "" {
			lowest[ids[record]] = record
		}
		groups[record] = lowest[ids[record]]
	}
	return groups
}

// checkIDs demands that each old id went with its oldest record, and that each profile kept the oldest that came to it.
func (w *world) checkIDs(round int, ids map[string]string) {
	maps.DeleteFunc(w.born, func(record string, _ int) bool { return ids[record] == "" })
	for record := range ids {
		if _, known := w.born[record]; !known {
			w.born[record] = round
		}
	}
	age := func(record string) string { return fmt.Sprintf("%03d %s", w.born[record], record) }
	byAge := slices.SortedFunc(maps.Keys(ids), func(a, b string) int { return strings.Compare(age(a), age(b)) })
	kept, inherited := map[string]string{}, map[string]bool{"": true}
	for _, record := range byAge {
		if old, id := w.ids[record], ids[record]; !inherited[old] {
			if inherited[old] = true; kept[id] == "" || w.idAges[old] < w.idAges[kept[id]] {
				kept[id] = old
			}
		}
	}
	for _, record := range byAge {
		id := ids[record]
		if kept[id] == "" && w.idAges[id] == "" {
			kept[id], w.idAges[id] = id, fmt.Sprintf("%03d %s", round, age(record))
		}
		if kept[id] != id {
			w.t.Fatalf("round %d: %s has the id %s, want %q (empty for one never used)", round, record, id, kept[id])
		}
	}
	w.ids = ids
}

func (w *world) checkSegment(ids map[string]string) {
	sizes := map[string]int{}
	for _, id := range ids {
		sizes[id]++
	}
	maps.DeleteFunc(sizes, func(_ string, size int) bool { return size < 2 })
	w.Expect("SELECT Id FROM segment.repeat ORDER BY 1", slices.Sorted(maps.Keys(sizes))...)
}

// play checks ids and the segment after every round, and leaves the grouping to check.
func (w *world) play(rounds int, check func(round int, groups map[string]string)) {
	w.edit(90)
	for round := range rounds {
		if step := w.Run().Step("main"); round > 0 && step.Mode == pipeline.Full {
			w.t.Fatalf("round %d ran in full: %s", round, step.Reason)
		}
		ids := storedIDs(w.Project)
		check(round, groupsOf(ids))
		w.checkIDs(round, ids)
		w.checkSegment(ids)
		w.edit(1 + w.random.IntN(12))
	}
	w.Run()
	w.Verify()
}

func TestGroupingEqualsConnectedComponents(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		w := newWorld(t, seed, worldProject)
		w.play(15, func(round int, groups map[string]string) {
			if want := w.components(); !maps.Equal(groups, want) {
				t.Fatalf("seed %d, round %d:\ngot  %v\nwant %v", seed, round, groups, want)
			}
		})
	}
}

func TestGuardedGroupingIgnoresArrivalOrder(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		w := newWorld(t, 100+seed, worldProject+"    one_per_profile: [Login]\n")
		w.play(10, func(round int, groups map[string]string) {
			w.Verify("main") // groups from scratch
			logins, components := map[string]string{}, w.components()
			for record, group := range groups {
				login := w.people[record].login
				if login != "" && logins[group] != "" && logins[group] != login || components[record] != components[group] {
					t.Fatalf("seed %d, round %d: %s must not be with %s", seed, round, record, group)
				}
				if login != "" {
					logins[group] = login
				}
			}
		})
		before := storedIDs(w.Project)
		if w.TryRun(pipeline.RunOptions{Full: true}).Failed() || !maps.Equal(before, storedIDs(w.Project)) {
			t.Fatalf("seed %d: a rebuild failed or changed ids", seed)
		}
	}
}

func TestLearnedRuleFollowsChanges(t *testing.T) {
	t.Parallel()
	p, random := pipelinetest.New(t, identitytest.Project(identitytest.LearnedRule)), rand.New(rand.NewPCG(1, 1))
	write := func(records, among int) {
		lines := make([]string, records)
		for i := range lines {
			record := identitytest.Generate(random.IntN(500), random.Int())
			if random.IntN(8) == 0 { // enough to fill a block to about its limit
				record.Last, record.Postcode = "smith", "100001"
			}
			lines[i] = record.Line(identitytest.ID(random.IntN(among)))
		}
		p.Upsert("in", identitytest.Header, lines...)
		p.Delete("in", identitytest.ID(random.IntN(among)), identitytest.ID(random.IntN(among)))
		p.Run()
		p.Verify("main")
	}
	write(60, 1000)
	if rule := summary(p).Learned[0]; rule.Frozen {
		t.Fatalf("a model of %d records was frozen", rule.Records)
	}
	write(900, 1000)
	learned := summary(p).Learned[0]
	for range 5 {
		write(200, 1000)
	}
	p.Write("tarn.yaml", identitytest.Project(identitytest.ExactRules+identitytest.LearnedRule))
	write(1, 1000)
	if now := summary(p).Learned[0]; !learned.Frozen || fmt.Sprint(now) != fmt.Sprint(learned) {
		t.Fatalf("the weights moved from %v to %v", learned, now)
	}
	p.TryRun(pipeline.RunOptions{Full: true})
	if s := summary(p); s.Learned[0].Records != int(s.Records) {
		t.Fatalf("--full learned from %d of %d records", s.Learned[0].Records, s.Records)
	}
}
