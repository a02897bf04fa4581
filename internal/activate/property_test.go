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

const worldDefinitions = `
streams:
  crm: {files: crm/*.csv, key: id, qualifier: CRM, fields: {id: text, tier: text}}
  web: {files: web/*.csv, key: id, fields: {id: text, tier: text}}
  orders: {files: orders/*.csv, key: id, fields: {id: text, person: text, source: text, status: text, total: integer, at: datetime}}
  emails: {files: emails/*.csv, key: id, fields: {id: text, person: text, source: text, address: text}}
  consents: {files: consents/*.csv, key: id, fields: {id: text, email: text, status: text, purpose: text, at: datetime}}
models:
  Individual: {fields: {Tier: text}}
mappings:
  crm: {from: crm, to: Individual, fields: {Id: id, Tier: tier}}
  web: {from: web, to: Individual, fields: {Id: id, Tier: tier}}
  orders:
    from: orders
    to: SalesOrder
    fields: {Id: id, SoldToCustomerId: person, KQ_SoldToCustomerId: source, SalesOrderStatusId: status, GrandTotalAmount: total, PurchaseOrderDate: at}
  emails: {from: emails, to: ContactPointEmail, fields: {Id: id, PartyId: person, KQ_PartyId: source, EmailAddress: address}}
  consents: {from: consents, to: ContactPointConsent, fields: {Id: id, ContactPointId: email, ConsentStatusId: status, DataUsePurposeId: purpose, EffectiveFromDate: at}}
insights:
  spend:
    sql: |
      SELECT SoldToCustomerId AS customer, KQ_SoldToCustomerId AS KQ_customer, SalesOrderStatusId AS status,
        SUM(GrandTotalAmount) AS total, AVG(GrandTotalAmount) AS mean
      FROM SalesOrder GROUP BY 1, 2, 3
segments:
  active:
    of: Individual
    include:
      any:
        - {related: SalesOrder, where: PurchaseOrderDate >= NOW() - INTERVAL 3 DAY}
        - all: [{not: {where: Tier = 'plain'}}, {insight: spend, where: mean >= 50}]
  quiet:
    of: Individual
    include: {related: SalesOrder, having: COUNT(*) = 0 OR MAX(PurchaseOrderDate) < NOW() - INTERVAL 2 DAY}
    exclude: {segment: active}
  top: {of: Individual, include: {segment: active}, rank: {by: spend.total, limit: 3}}
activations:
  mail:
    segment: active
    contact_point: {object: ContactPointEmail, consent: news}
    fields: [Tier, ContactPointEmail.EmailAddress, spend.total]
    to: {files: out}
`

// world holds each stream's rows by key, as CSV cells, and works out the results in plain Go.
type world map[string]map[string][]string

var headers = map[string]string{
	"crm": "id,tier", "web": "id,tier", "orders": "id,person,source,status,total,at",
	"emails": "id,person,source,address", "consents": "id,email,status,purpose,at",
}

var epoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func (w world) change(p *pipelinetest.Project, random *rand.Rand, edits int) {
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	id := func(n int) string { return strconv.Itoa(random.IntN(n)) }
	moment := func() string { return epoch.Add(time.Duration(random.IntN(20)) * 12 * time.Hour).Format(time.RFC3339) }
	person := func() []string { return []string{id(6), pick("gold", "plain", "")} }
	makers := map[string]func() []string{
		"crm": person, "web": person,
		"orders": func() []string {
			return []string{id(30), pick(id(7), id(7), id(7), ""), pick("CRM", ""), pick("open", "paid", ""), pick(id(100), id(100), id(100), ""), pick(moment(), moment(), moment(), "")}
		},
		"emails": func() []string {
			return []string{id(20), id(6), pick("CRM", ""), pick(id(9)+"x@a.example", id(9)+"X@a.example", id(9)+"x@a.example", "")}
		},
		"consents": func() []string {
			return []string{id(50), id(20), pick("OptIn", "OptIn", "OptIn", "OptOut"), pick("news", "news", "news", "ads"), moment()}
		},
	}
	for _, stream := range slices.Sorted(maps.Keys(makers)) {
		var lines, deleted []string
		for range random.IntN(edits) + edits/4 {
			row := makers[stream]()
			w[stream][row[0]], lines = row, append(lines, strings.Join(row, ","))
		}
		for range random.IntN(2) {
			key := makers[stream]()[0]
			delete(w[stream], key)
			deleted = append(deleted, key)
		}
		p.Upsert(stream, headers[stream], lines...)
		p.Delete(stream, deleted...)
	}
}

// person is what the definitions say of one Individual.
type person struct {
	id, qualifier, tier, total, address string
	active, quiet                       bool
}

func (p person) key() string { return p.id + "," + p.qualifier }

func (w world) people(now time.Time) (people []person) {
	for stream, qualifier := range map[string]string{"crm": "CRM", "web": ""} {
		for id, row := range w[stream] {
			p := person{id: id, qualifier: qualifier, tier: row[1], address: w.address(id, qualifier, now)}
			orders, priced, sum, latest := 0, 0, 0, ""
			for _, order := range w["orders"] {
				if order[1] == id && order[2] == qualifier {
					orders, latest = orders+1, max(latest, order[5])
					if total, err := strconv.Atoi(order[4]); err == nil {
						priced, sum = priced+1, sum+total
						p.total = strconv.Itoa(sum)
					}
				}
			}
			ago := func(days int) string { return now.AddDate(0, 0, -days).Format(time.RFC3339) }
			p.active = latest >= ago(3) || p.tier != "plain" && priced > 0 && sum >= 50*priced
			p.quiet = !p.active && (orders == 0 || latest != "" && latest < ago(2))
			people = append(people, p)
		}
	}
	slices.SortFunc(people, func(a, b person) int { return strings.Compare(a.key(), b.key()) })
	return people
}

// address is that of the lowest key among the records of the addresses whose latest consent says yes.
func (w world) address(id, qualifier string, now time.Time) string {
	latest := map[string][]string{}
	for _, consent := range w["consents"] {
		email := w["emails"][consent[1]]
		if email == nil || email[3] == "" || consent[3] != "news" || consent[2] == "OptIn" && consent[4] > now.Format(time.RFC3339) {
			continue
		}
		address := strings.ToLower(email[3])
		if other := latest[address]; other == nil || cmp.Or(cmp.Compare(consent[4], other[4]), cmp.Compare(consent[2], other[2]), cmp.Compare(other[0], consent[0])) > 0 {
			latest[address] = consent
		}
	}
	var allowed []string
	for key, email := range w["emails"] {
		if consent := latest[strings.ToLower(email[3])]; email[1] == id && email[2] == qualifier && consent != nil && consent[2] == "OptIn" {
			allowed = append(allowed, key)
		}
	}
	if len(allowed) == 0 {
		return ""
	}
	return w["emails"][slices.Min(allowed)][3]
}

func keys(people []person, keep func(person) bool) (keys []string) {
	for _, p := range people {
		if keep(p) {
			keys = append(keys, p.key())
		}
	}
	return keys
}

func TestEverythingEqualsAPlainComputation(t *testing.T) {
	seeds, _ := strconv.Atoi(cmp.Or(os.Getenv("TARN_TEST_SEEDS"), "1"))
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			p, random, w := pipelinetest.NewVarying(t, worldDefinitions), rand.New(rand.NewPCG(seed, 5)), world{}
			for stream := range headers {
				w[stream] = map[string][]string{}
			}
			sent := 0
			for round := range 8 {
				switch {
				case round == 0:
					w.change(p, random, 60)
				case round%4 != 2: // otherwise only the clock moves
					w.change(p, random, 5)
				}
				p.Now = epoch.Add(time.Duration(random.IntN(26)) * 12 * time.Hour)
				for _, report := range p.Run().Steps {
					if round > 0 && report.Mode == pipeline.Full {
						t.Errorf("round %d: %s was rebuilt: %s", round, report.Name, report.Reason)
					}
				}
				sent += checkWorld(t, p, w.people(p.Now))
			}
			if p.Verify(); sent == 0 {
				t.Error("nobody was ever sent")
			}
		})
	}
}

func checkWorld(t *testing.T, p *pipelinetest.Project, people []person) (audience int) {
	t.Helper()
	members := func(segment string) string {
		return "SELECT Id, KQ_Id FROM segment." + segment + " ORDER BY Id, KQ_Id NULLS FIRST"
	}
	p.Expect(members("active"), keys(people, func(p person) bool { return p.active })...)
	p.Expect(members("quiet"), keys(people, func(p person) bool { return p.quiet })...)

	active := slices.DeleteFunc(slices.Clone(people), func(p person) bool { return !p.active })
	slices.SortStableFunc(active, func(a, b person) int { return cmp.Or(len(b.total)-len(a.total), strings.Compare(b.total, a.total)) })
	p.Expect(members("top"), keys(people, func(p person) bool { return slices.Contains(active[:min(3, len(active))], p) })...)

	want := map[string]string{}
	for _, p := range active {
		if p.address != "" {
			want[p.key()] = strings.Join([]string{p.tier, p.address, p.total}, ",")
		}
	}
	if got := replay(t, p, "out"); !maps.Equal(got, want) {
		t.Fatalf("the files give %v\nwant %v", got, want)
	}
	return len(want)
}
