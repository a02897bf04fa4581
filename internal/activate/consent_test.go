package activate_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

const consentDefinitions = `
streams:
  people: {files: people/*.csv, key: id, fields: {id: text}}
  phones: {files: phones/*.csv, key: id, fields: {id: text, person: text, number: text}}
  said: {files: said/*.csv, key: id, fields: &said {id: text, point: text, person: text, status: text, use: text, since: datetime, until: datetime, edited: datetime}}
  parties: {files: parties/*.csv, key: id, fields: *said}
mappings:
  people: {from: people, to: Individual, fields: {Id: id}}
  phones: {from: phones, to: ContactPointPhone, fields: {Id: id, PartyId: person, TelephoneNumber: number}}
  said:
    from: said
    to: ContactPointConsent
    fields: {Id: id, ContactPointId: point, PartyId: person, ConsentStatusId: status, DataUsePurposeId: use, EffectiveFromDate: since, EffectiveToDate: until, LastModifiedDate: edited}
  parties: {from: parties, to: PartyConsent, fields: {Id: id, PartyId: person, ConsentStatusId: status, EffectiveFromDate: since}}
segments:
  all: {of: Individual}
activations:
  news: {segment: all, contact_point: {object: ContactPointPhone, consent: News}, fields: [TelephoneNumber], to: {files: news}}
  plain: {segment: all, contact_point: ContactPointPhone, fields: [TelephoneNumber], to: {files: plain}}
`

const (
	phonesHeader = "id,person,number"
	saidHeader   = "id,point,person,status,use,since,until,edited"
)

// statement is a consent record that counts, as plain Go reads it.
type statement struct {
	purpose, order string
	yes            bool
}

func readStatement(row []string, now string, decisive bool) (_ statement, counts bool) {
	optsIn, purpose, at := row[3] == "OptIn", strings.ToLower(row[4]), cmp.Or(row[5], row[7])
	ended := row[6] != "" && row[6] <= now
	s := statement{purpose: purpose, yes: optsIn && !ended, order: cmp.Or(at, "0") + " " + cmp.Or(row[7], "0") + " 0"}
	if !s.yes {
		s.order = cmp.Or(at, "9") + " " + cmp.Or(row[7], "9") + " 1"
	}
	return s, (!optsIn || at <= now) && (!ended || decisive && (!optsIn || purpose == "news"))
}

// standing keeps the last statement of each purpose or, given one, the last that bears on it.
func standing(all []statement, purpose string) (kept []statement) {
	slices.SortFunc(all, func(a, b statement) int {
		return cmp.Or(cmp.Compare(b.order, a.order), cmp.Compare(a.purpose, b.purpose))
	})
	seen := map[string]bool{}
	for _, s := range all {
		if !seen[s.purpose] && (purpose == "" || s.purpose == purpose || s.purpose == "" && !s.yes) {
			kept = append(kept, s)
		}
		seen[s.purpose] = true
	}
	if purpose != "" {
		return kept[:min(1, len(kept))]
	}
	return kept
}

func (w world) mayCall(number, purpose, now string) bool {
	says := func(s statement) bool { return s.yes }
	var heard []statement
	for id, phone := range w["phones"] {
		if phone[2][len(phone[2])-2:] != number[len(number)-2:] {
			continue
		}
		var owners, parties []statement
		for _, row := range w["said"] {
			if s, counts := readStatement(row, now, purpose != ""); counts && row[1] == id {
				heard = append(heard, s)
			}
			if s, counts := readStatement(row, now, false); counts && row[2] == phone[1] && (row[1] == "" || !s.yes && w["phones"][row[1]] == nil) {
				owners = append(owners, s)
			}
		}
		for _, row := range w["parties"] {
			if s, counts := readStatement([]string{3: row[3], 5: row[5], 7: ""}, now, false); counts && row[2] == phone[1] {
				parties = append(parties, s)
			}
		}
		if len(slices.DeleteFunc(standing(parties, ""), says)) > 0 {
			return false
		}
		heard = append(heard, slices.DeleteFunc(standing(owners, purpose), says)...)
	}
	heard = standing(heard, purpose)
	return (purpose == "" || len(heard) > 0) && len(slices.DeleteFunc(heard, says)) == 0
}

func TestConsentEqualsAPlainComputation(t *testing.T) {
	seeds, _ := strconv.Atoi(cmp.Or(os.Getenv("TARN_TEST_SEEDS"), "1"))
	for seed := range uint64(seeds) {
		p, random, w := pipelinetest.NewVarying(t, consentDefinitions), rand.New(rand.NewPCG(seed, 9)), world{"phones": {}, "said": {}, "parties": {}}
		pick := func(values ...string) string { return values[random.IntN(len(values))] }
		id := func(n int) string { return strconv.Itoa(random.IntN(n)) }
		day := func() string { return epoch.AddDate(0, 0, random.IntN(6)).Format(time.RFC3339) }
		consent := func(ids int) []string {
			return []string{
				id(ids), pick(id(64), id(64), id(64), ""), id(40), pick("OptIn", "OptIn", "OptIn", "OptOut"), pick("news", "NEWS", "news", "ads", ""),
				pick(day(), day(), ""), pick(day(), "", "", "", ""), pick(day(), ""),
			}
		}
		write := func(stream, header string, count int, row func() []string) {
			lines := map[string]string{}
			for range count {
				cells := row()
				w[stream][cells[0]], lines[cells[0]] = cells, strings.Join(cells, ",")
			}
			p.Upsert(stream, header, slices.Sorted(maps.Values(lines))...)
			gone := row()[0]
			delete(w[stream], gone)
			p.Delete(stream, gone)
		}
		var people []string
		for person := range 40 {
			people = append(people, strconv.Itoa(person))
		}
		p.Upsert("people", "id", people...)
		sent := map[string]int{}
		for round, edits := range []int{150, 8, 0, 8, 1} {
			write("phones", phonesHeader, edits, func() []string {
				return []string{id(60), id(40), fmt.Sprintf(pick("+141555501%02d", "(415) 555-01%02d", "1-415-555-01%02d"), random.IntN(50))}
			})
			write("said", saidHeader, edits*2, func() []string { return consent(130) })
			write("parties", saidHeader, edits/4, func() []string { return consent(15) })
			p.Now = epoch.AddDate(0, 0, 1+random.IntN(6))
			if report := p.Run(); round > 0 && (report.Step("news").Mode == pipeline.Full || report.Step("plain").Mode == pipeline.Full) {
				t.Errorf("round %d rebuilt: %+v", round, report.Steps)
			}
			for name, purpose := range map[string]string{"news": "news", "plain": ""} {
				want := map[string]string{}
				for _, key := range slices.Backward(slices.Sorted(maps.Keys(w["phones"]))) {
					if phone := w["phones"][key]; w.mayCall(phone[2], purpose, p.Now.Format(time.RFC3339)) {
						want[phone[1]+","] = phone[2]
					}
				}
				if got := replay(t, p, name); !maps.Equal(got, want) {
					t.Fatalf("seed %d, round %d: %s holds %v\nwant %v", seed, round, name, got, want)
				}
				sent[name] += len(want)
			}
		}
		if p.Verify(); sent["news"] == 0 || sent["plain"] == 0 {
			t.Errorf("seed %d sent too little to show anything: %v", seed, sent)
		}
	}
}

func TestConsentCostFollowsTheChange(t *testing.T) {
	const people = 4000
	p := pipelinetest.New(t, consentDefinitions)
	var ids, phones, said []string
	for i := range people {
		ids, phones = append(ids, strconv.Itoa(i)), append(phones, fmt.Sprintf("%d,%[1]d,+1415555%04[1]d", i))
		said = append(said, fmt.Sprintf("%d,%[1]d,%[1]d,OptIn,news,2026-01-01,,2026-01-01", i))
	}
	p.Upsert("people", "id", ids...)
	p.Upsert("phones", phonesHeader, phones...)
	p.Upsert("said", saidHeader, said...)
	p.Upsert("parties", saidHeader, said...)
	p.Run()
	p.Upsert("phones", phonesHeader, "new,1,(415) 555-0002")
	p.Upsert("said", saidHeader, "a,new,,OptOut,,2026-02-01,,", "b,,3,OptOut,news,2026-02-01,,")
	p.Upsert("parties", saidHeader, "c,,4,OptOut,,2026-02-01,,")
	p.Now = p.Now.Add(time.Hour)
	report := p.Run()
	for _, name := range []string{"news", "plain"} {
		if s := report.Step(name); s.RowsRead > 200 || s.Deleted != 3 {
			t.Errorf("%+v", s)
		}
	}
}
