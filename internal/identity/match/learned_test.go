package match_test

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/identity/identitytest"
	"github.com/tarndata/tarn/internal/identity/learn"
	"github.com/tarndata/tarn/internal/identity/match"
)

// learnedRule compares a given name, a surname, a birth date and as many other fields as asked.
func learnedRule(fields int) *match.Ruleset {
	rs := &match.Ruleset{Rules: []match.Rule{{Learned: true}}, Models: make([]*learn.Model, 1)}
	for i := range fields {
		slot := rs.AddSlot(match.Slot{Field: string(rune('a' + i)), Form: match.AsText, Loose: true})
		rs.Rules[0].Criteria = append(rs.Rules[0].Criteria, match.Criterion{Slot: slot, Personal: i == 0 || i == 2})
	}
	return rs
}

func resolve(rs *match.Ruleset, rows [][]string) []int32 {
	encoder, records := rs.Encoder(0), make([]match.Record, len(rows))
	for i, row := range rows {
		records[i] = match.NewRecord([]string{encoder.Row(row)})
	}
	index, crowded := rs.Index(records), map[uint64]bool{}
	for key, holders := range index.Keys() {
		crowded[key.Hash] = len(holders) > rs.Limit(key)
	}
	return index.Group(func(hash uint64) bool { return crowded[hash] }).Profile
}

func row(person, version int) []string {
	r := identitytest.Generate(person, version)
	return []string{r.First, r.Last, r.Born, r.City, r.Postcode}
}

func generate(records, people int) (rows [][]string, persons []int) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range records {
		persons = append(persons, random.IntN(people))
		rows = append(rows, row(persons[i], i))
	}
	return rows, persons
}

func TestLearningIgnoresOrder(t *testing.T) {
	rows, _ := generate(6000, 4000)
	first, second := learnedRule(5), learnedRule(5)
	profiles := resolve(first, rows)
	slices.Reverse(rows)
	reversed := resolve(second, rows)
	slices.Reverse(reversed)
	a, _ := json.Marshal(first.Models)
	b, _ := json.Marshal(second.Models)
	if string(a) != string(b) || identitytest.F1(profiles, reversed) != 1 {
		t.Error("the same records in another order gave another model or grouping")
	}
	if strings.Contains(string(a), rows[0][1]) {
		t.Error("the model holds a surname")
	}
	stored := learnedRule(5)
	if err := json.Unmarshal(a, &stored.Models); err != nil {
		t.Fatal(err)
	}
	if slices.Reverse(rows); !slices.Equal(resolve(stored, rows), profiles) {
		t.Error("the stored model groups otherwise")
	}
}

func TestLearnedQuality(t *testing.T) {
	for name, edit := range map[string]func(i int, row []string) []string{
		"relatives stay apart": func(_ int, row []string) []string { return row },
		"a repeated field counts once": func(_ int, row []string) []string {
			return append(row, row[0]+" "+row[1], row[3]+" "+row[4])
		},
		"swapped names are recognized": func(i int, row []string) []string {
			if i%8 == 0 {
				row[0], row[1] = row[1], row[0]
			}
			return row
		},
	} {
		rows, persons := generate(3000, 2000)
		for i := range rows {
			rows[i] = edit(i, rows[i])
		}
		if f1 := identitytest.F1(resolve(learnedRule(len(rows[0])), rows), persons); f1 < 0.97 {
			t.Errorf("%s: F1 is %.3f", name, f1)
		}
	}
}

func TestLearningFromNoDuplicates(t *testing.T) {
	for _, people := range []int{0, 1, 3, 40, 2000} {
		var rows [][]string
		var persons []int
		for person := range people {
			rows, persons = append(rows, row(person, 0)), append(persons, person)
		}
		rs := learnedRule(5)
		if profiles := resolve(rs, rows); identitytest.F1(profiles, persons) != 1 {
			t.Errorf("some of %d different people were merged", people)
		}
		if _, err := json.Marshal(rs.Models); err != nil {
			t.Fatal(err)
		}
		for person := range people {
			rows, persons = append(rows, row(person, 1)), append(persons, person)
		}
		if f1 := identitytest.F1(resolve(rs, rows), persons); f1 < 0.9 {
			t.Errorf("after learning from %d different people, F1 on their duplicates is %.3f", people, f1)
		}
	}
}

func TestAHandfulOfRecords(t *testing.T) {
	var rows [][]string
	for line := range strings.Lines(`Jonathan Smith 1980-03-14
Jonathon Smith 1980-03-14
Mary Smith 1982-11-02
Mary Smith 1982-11-02
Priya Patel 1975-07-30
Patel Priya 1975-07-30
Wei Chen 1991-01-19
Wei Chen 1964-09-05`) {
		rows = append(rows, strings.Fields(line))
	}
	if got := resolve(learnedRule(3), rows); !slices.Equal(got, []int32{0, 0, 2, 2, 4, 4, 6, 7}) {
		t.Errorf("got %v", got)
	}
}
