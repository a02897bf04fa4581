package pipeline_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/storage"
	"github.com/tarndata/tarn/internal/storage/storagetest"
)

// Every value of person 7 holds "p7q", and no other does.
const people = `
streams:
  shop: {files: shop/*.csv, key: id, qualifier: SHOP, fields: {id: text, first: text, email: email, tier: text, age: integer}}
  crm: {files: crm/*.csv, key: number, qualifier: CRM, fields: {number: text, mail: text, note: text}}
  orders: {files: orders/*.csv, key: id, qualifier: SHOP, fields: {id: text, customer: text, amount: integer}}
  lines: {files: lines/*.csv, key: [order_id, n], qualifier: SHOP, fields: {order_id: text, n: integer, gift_note: text}}
  tickets: {files: tickets/*.csv, key: id, fields: {id: text, who: text, subject: text}}
transforms:
  contacts: {sql: "SELECT CONCAT('c-', number) AS id, mail FROM crm", key: id, qualifier: CRM}
  line_ids: {sql: "SELECT KEY(order_id, n) AS id, order_id FROM lines", key: id, qualifier: SHOP}
  helped: {sql: "SELECT t.id, t.subject, s.tier FROM tickets t JOIN shop s ON s.id = t.who"}
  kept: {sql: "SELECT id, first FROM shop WHERE tier = 'gold'", write: upsert}
  states: {sql: "SELECT id, email, tier FROM shop", write: history}
  amounts: {sql: "SELECT id, amount FROM orders", write: upsert}
  hashed: {sql: "SELECT DISTINCT UPPER(SUBSTRING(email, 1, 5)) AS short FROM shop"}
  tiers: {sql: "SELECT tier, MAX(first) AS last_name, STRING_AGG(email, ' ' ORDER BY email) AS emails, COUNT(*) AS n FROM shop GROUP BY tier"}
  before: {sql: "SELECT id, LAG(first) OVER (ORDER BY age, id) AS younger FROM shop"}
mappings:
  a: {from: shop, to: Individual, fields: {Id: id, FirstName: first}}
  b: {from: contacts, to: Individual, fields: {Id: id}}
  c: {from: shop, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: email}}
  d: {from: contacts, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: mail}}
  e: {from: orders, to: SalesOrder, fields: {Id: id, SoldToCustomerId: customer}}
  f: {from: line_ids, to: SalesOrderProduct, fields: {Id: id, SalesOrderId: order_id}}
identity:
  people: {match: [{name: email, all: {ContactPointEmail.EmailAddress: normalized}}]}
insights:
  spend: {sql: "SELECT SoldToCustomerId AS customer, COUNT(*) AS orders FROM SalesOrder GROUP BY SoldToCustomerId"}
segments:
  everyone: {of: UnifiedIndividual}
activations:
  mail: {segment: everyone, contact_point: ContactPointEmail, fields: [FirstName, EmailAddress], to: {files: out}}
checks:
  known customer: {object: orders, references: {customer: shop}, on_fail: warn}
  adult: {object: shop, expect: age >= 18, on_fail: warn}
  one address: {object: shop, unique: email, on_fail: warn}
`

const crowd = 8 // so that the values of person 7 are bounds too

// town changes the project of that name at random.
type town struct {
	*pipelinetest.Project
	random *rand.Rand
}

func newTown(p *pipelinetest.Project, seed uint64) town {
	w := town{p, rand.New(rand.NewPCG(seed, 18))}
	for person := range crowd {
		w.write(person)
	}
	w.Upsert("shop", "id,first,email,tier,age", "sp7q,Namep7q,p7q@example.com,gold,not a number")
	w.Run()
	return w
}

func (w town) write(person int) {
	tag, pick := fmt.Sprintf("p%dq", person), w.random.IntN
	order := fmt.Sprintf("o%s%d", tag, pick(3))
	w.Upsert("shop", "id,first,email,tier,age", fmt.Sprintf("s%[1]s,Name%[1]s,%[1]s@example.com,%s,%d", tag, []string{"gold", "silver"}[pick(2)], 15+pick(9)))
	w.Upsert("crm", "number,mail,note", fmt.Sprintf("n%[1]s,%s@Example.com,note %[1]s %[3]d", tag, strings.ToUpper(tag), pick(3)))
	w.Upsert("orders", "id,customer,amount", fmt.Sprintf("%s,s%s,%d", order, tag, pick(100)))
	w.Upsert("lines", "order_id,n,gift_note", fmt.Sprintf("%s,%d,from %s", order, pick(2), tag))
	w.Upsert("tickets", "id,who,subject", fmt.Sprintf("t%[1]s%d,s%[1]s,about %[1]s", tag, pick(2)))
}

// change deletes first, so that each order is stored once and leads to its lines.
func (w town) change() {
	w.Delete("orders", fmt.Sprintf("op%dq%d", w.random.IntN(crowd), w.random.IntN(3)), fmt.Sprintf("op7q%d", w.random.IntN(6)))
	for range 3 {
		w.write(w.random.IntN(crowd))
	}
	w.write(7)
	w.Now = w.Now.Add(time.Hour)
	w.Run()
}

// ownRows lists the objects in which each row is one person's.
var ownRows = []string{"shop", "crm", "orders", "lines", "tickets", "contacts", "helped", "kept", "states", "amounts", "Individual", "SalesOrder", "SalesOrderProduct", "spend"}

// others gives, of those objects at a time, the rows that are not person 7's.
func others(t *testing.T, p *pipelinetest.Project, at time.Time) (lines []string) {
	p.With(func(opened *pipeline.Pipeline) (err error) {
		for _, object := range ownRows {
			err = errors.Join(err, opened.Query(t.Context(), "SELECT * FROM "+object, at, func(rows *pipeline.Rows) error {
				return rows.Each(t.Context(), func(row schema.Row) error {
					if line := object + " " + schema.FormatKey(row...); !strings.Contains(line, "p7q") {
						lines = append(lines, line)
					}
					return nil
				})
			}))
		}
		return err
	})
	slices.Sort(lines)
	return lines
}

func tryErase(t *testing.T, p *pipelinetest.Project, request pipeline.EraseRequest) (receipt *pipeline.Receipt, err error) {
	p.With(func(opened *pipeline.Pipeline) error {
		receipt, err = opened.Erase(t.Context(), request)
		return nil
	})
	return receipt, err
}

func mustErase(t *testing.T, p *pipelinetest.Project, request pipeline.EraseRequest) *pipeline.Receipt {
	t.Helper()
	receipt, err := tryErase(t, p, request)
	if err != nil {
		t.Fatal(err)
	}
	return receipt
}

func byEmail(addresses ...string) pipeline.EraseRequest {
	return pipeline.EraseRequest{Emails: addresses}
}

func expectNoTrace(t *testing.T, p *pipelinetest.Project, texts ...string) {
	t.Helper()
	if found := pipelinetest.Traces(t, filepath.Join(p.Dir, ".tarn"), texts...); len(found) > 0 {
		t.Errorf("left behind:\n%s", strings.Join(found, "\n"))
	}
}

func unifiedIDOf(p *pipelinetest.Project, record string) string {
	return p.Rows(fmt.Sprintf("SELECT UnifiedRecordId FROM IndividualIdentityLink WHERE SourceRecordId = '%s'", record))[0][0].(string)
}

func TestErasureLeavesARowThatNothingLinksToThePerson(t *testing.T) {
	w := newTown(pipelinetest.New(t, people), 0)
	w.Upsert("lines", "order_id,n,gift_note", "unknown,0,from p7q")
	w.Run()
	mustErase(t, w.Project, byEmail("p7q@example.com"))
	if left := fmt.Sprint(w.Rows("SELECT order_id FROM lines WHERE gift_note = 'from p7q'")); left != "[[unknown]]" {
		t.Errorf("the lines that are left are those of %s", left)
	}
	mustErase(t, w.Project, pipeline.EraseRequest{Object: "lines", IDs: []string{fmt.Sprint(w.Rows("SELECT KEY('unknown', 0)")[0][0])}})
	expectNoTrace(t, w.Project, "p7q")
}

func TestErasureLeavesNoTraceAndEveryoneElsesPast(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := newTown(pipelinetest.NewVarying(t, people), seed)
			past := map[time.Time][]string{}
			for round := range 4 {
				if w.change(); round == 2 && seed > 0 {
					w.With(func(opened *pipeline.Pipeline) error { _, err := opened.Maintain(t.Context(), false); return err })
				}
				past[time.Now()] = others(t, w.Project, time.Time{})
			}
			branch := branchOf(t, w.Project)
			branch.Write("tarn.yaml", strings.Replace(people, "tier = 'gold'", "tier <> 'none'", 1)+"  old: {object: shop, expect: age < 16, on_fail: warn}\n")
			branch.Run()
			w.change()
			unified := unifiedIDOf(w.Project, "sp7q")
			if len(pipelinetest.Traces(t, filepath.Join(w.Dir, ".tarn"), "p7q")) < 20 {
				t.Fatal("the search finds too little before the erasure")
			}

			receipt := mustErase(t, w.Project, []pipeline.EraseRequest{
				byEmail("P7Q@example.com"), {Object: "crm", IDs: []string{"np7q"}}, {Object: "UnifiedIndividual", IDs: []string{unified}},
			}[seed])
			if text, _ := json.Marshal(receipt); strings.Contains(strings.ToLower(string(text)), "p7q") || receipt.People != 1 || len(receipt.Branches) != 1 {
				t.Errorf("the receipt is %s", text)
			}
			for _, p := range []*pipelinetest.Project{w.Project, branch} {
				expectNoTrace(t, p, "p7q", unified)
				p.Verify()
			}
			for at, want := range past {
				if got := others(t, w.Project, at); !slices.Equal(got, want) {
					t.Errorf("at %s the others' rows are\n%q, not\n%q", at, got, want)
				}
			}
			for _, object := range ownRows[:10] { // whose feeds have the fields of SELECT *
				w.ExpectFeedReplays(object)
			}

			w.change()
			w.TryRun(pipeline.RunOptions{Full: true})
			rollBack(t, w.Project, "orders", 2)
			w.change()
			w.Verify()
			expectNoTrace(t, w.Project, "sp7q", "np7q", "p7q@")
		})
	}
}

func TestErasureOutlastsAFailureAtAnyCall(t *testing.T) {
	w := newTown(pipelinetest.New(t, people), 1)
	w.change()
	want, random := others(t, w.Project, time.Time{}), rand.New(rand.NewPCG(1, 2))
	local, err := storage.NewLocal(filepath.Join(w.Dir, ".tarn"))
	if err != nil {
		t.Fatal(err)
	}
	faulty := storagetest.NewFaulty(local)
	w.Options.FS = faulty
	failures := 0
	for calls := 1; ; calls += 1 + random.IntN(40+calls/4) {
		faulty.FailFrom(calls)
		if _, err := tryErase(t, w.Project, byEmail("p7q@example.com")); !faulty.Tripped() && err != nil {
			t.Fatal(err)
		} else if err == nil {
			break
		}
		failures++
	}
	if faulty.Heal(); failures < 8 {
		t.Errorf("only %d tries failed", failures)
	}
	w.Run()
	w.Verify()
	expectNoTrace(t, w.Project, "p7q")
	if got := others(t, w.Project, time.Time{}); !slices.Equal(got, want) {
		t.Errorf("the others' rows are\n%q, not\n%q", got, want)
	}
}

func TestErasureLeavesWaitingWorkWaiting(t *testing.T) {
	definitions := strings.NewReplacer("to: {files: out}", "to: {files: out}, schedule: manual", "GROUP BY tier\"", "GROUP BY tier\", schedule: manual",
		"normalized}}]", "normalized}}], schedule: manual", "write: history", "write: history, schedule: manual").Replace(people)
	p := pipelinetest.New(t, people)
	w := newTown(p, 1)
	w.change()
	p.Write("tarn.yaml", definitions)
	w.write(20)
	w.Run()
	unified := unifiedIDOf(p, "sp1q")

	receipt := mustErase(t, p, byEmail("p7q@example.com"))
	expectNoTrace(t, p, "p7q")
	sent, _ := os.ReadFile(slices.Max(outFiles(p)))
	if lines := strings.Split(strings.TrimSpace(string(sent)), "\n"); len(lines) != 2 || !strings.HasSuffix(lines[1], ",D") {
		t.Errorf("the manual activation sent %s", sent)
	}
	if !strings.Contains(strings.Join(receipt.NotReached, "\n"), "totals in lake.tiers") {
		t.Errorf("not reached: %q", receipt.NotReached)
	}
	w.Run("mail", "tiers", "people", "states")
	w.Run()
	w.Verify()
	if again := unifiedIDOf(p, "sp1q"); again != unified {
		t.Errorf("another's unified id went from %s to %s", unified, again)
	}
}

func outFiles(p *pipelinetest.Project) []string {
	files, _ := filepath.Glob(filepath.Join(p.Dir, "out", "*.csv"))
	return files
}

const family = `
streams:
  people: {files: people/*.csv, key: id, qualifier: A, fields: {id: text, first: text, email: text, phone: text, company: text, referrer: text}}
  staff: {files: staff/*.csv, key: id, qualifier: B, fields: {id: text, email: text}}
  companies: {files: companies/*.csv, key: id, qualifier: A, fields: {id: text, phone: text}}
  orders: {files: orders/*.csv, key: id, qualifier: A, fields: {id: text, buyer: text, company: text, gift_email: text}}
  invites: {files: invites/*.csv, key: id, qualifier: A, fields: {id: text, sender: text, guest: text}}
transforms:
  referred: {sql: "SELECT p.id, r.first FROM people p LEFT JOIN people r ON r.id = p.referrer"}
models:
  Invite: {fields: {Id: text, Sender: {type: text, references: Individual}, Guest: {type: text, references: Individual}}}
mappings:
  a: {from: people, to: Individual, fields: {Id: id, FirstName: first}}
  b: {from: staff, to: Individual, fields: {Id: id}}
  c: {from: people, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: email}}
  d: {from: companies, to: Account, fields: {Id: id}}
  e: {from: companies, to: ContactPointPhone, fields: {Id: id, PartyId: id, TelephoneNumber: phone}}
  f: {from: people, to: AccountContact, fields: {Id: id, IndividualId: id, AccountId: company}}
  g: {from: orders, to: SalesOrder, fields: {Id: id, SoldToCustomerId: buyer, BillToAccountId: company}}
  h: {from: invites, to: Invite, fields: {Id: id, Sender: sender, Guest: guest}}
`

const linksByEmail = "identity:\n  linked: {match: [{name: email, all: {ContactPointEmail.EmailAddress: normalized}}]}\n"

func newFamily(t *testing.T, more string) *pipelinetest.Project {
	p := pipelinetest.New(t, family+more)
	p.Upsert("people", "id,first,email,phone,company,referrer", "1,Ana,home@example.com,+1 415 555 0134,1,", "2,Bo,home@example.com,,1,1", "3,Cy,cy@example.com,(212) 555-0188,1,1")
	p.Upsert("staff", "id,email", "1,ed@example.com", "3,flo@example.com")
	p.Upsert("companies", "id,phone", "1,415-555-0134")
	p.Upsert("orders", "id,buyer,company,gift_email", "a,1,1,", "b,2,1,cy@example.com", "c,3,1,")
	p.Upsert("invites", "id,sender,guest")
	p.Run()
	return p
}

const everyKey = "SELECT 'people', id FROM people UNION ALL SELECT 'staff', id FROM staff UNION ALL SELECT 'companies', id FROM companies " +
	"UNION ALL SELECT 'orders', id FROM orders UNION ALL SELECT 'invites', id FROM invites ORDER BY 1, 2"

func TestErasureTakesNobodyElse(t *testing.T) {
	ana := pipeline.EraseRequest{Object: "Individual", IDs: []string{"1"}, Qualifier: new("A")}
	withoutAna := []string{"companies,1", "orders,b", "orders,c", "people,2", "people,3", "staff,1", "staff,3"}
	refuses := func(t *testing.T, p *pipelinetest.Project, request pipeline.EraseRequest, words string) {
		t.Helper()
		before := p.CSV(everyKey)
		if _, err := tryErase(t, p, request); err == nil || !strings.Contains(err.Error(), words) || p.CSV(everyKey) != before {
			t.Errorf("got %v, want a refusal with %q", err, words)
		}
	}
	t.Run("a shared address, account and id", func(t *testing.T) {
		p := newFamily(t, "")
		refuses(t, p, byEmail("home@example.com"), "several people")
		refuses(t, p, pipeline.EraseRequest{Object: "Individual", IDs: []string{"1"}}, `--qualifier: "A" or "B"`)
		refuses(t, p, pipeline.EraseRequest{Object: "Account", IDs: []string{"1"}}, "accounts")
		refuses(t, p, pipeline.EraseRequest{Object: "people", IDs: []string{"9"}}, "has no row")
		if receipt := mustErase(t, p, ana); !strings.Contains(strings.Join(receipt.NotReached, "\n"), "other people or accounts have too") {
			t.Errorf("not reached: %q", receipt.NotReached)
		}
		p.Expect(everyKey, withoutAna...)
		expectNoTrace(t, p, "\x03\x00\x00\x00Ana", " Ana]")
		p.Upsert("people", "id,first,email,phone,company,referrer", "1,Ana,,,,", "4,Di,home@example.com,,,")
		p.Upsert("staff", "id,email", "1,new@example.com")
		p.Run()
		p.Expect("SELECT id FROM people ORDER BY 1", "2", "3", "4")
		p.Expect("SELECT email FROM staff WHERE id = '1'", "new@example.com")
		p.Verify()
	})
	t.Run("a household that identity has merged", func(t *testing.T) {
		p := newFamily(t, linksByEmail)
		refuses(t, p, ana, "first names")
		only := ana
		only.Only = true
		mustErase(t, p, only)
		p.Expect(everyKey, withoutAna...)
		p.Expect("SELECT COUNT(*) FROM UnifiedIndividual", "4")
		p.Verify()
	})
	t.Run("a row of two people", func(t *testing.T) {
		p := newFamily(t, "")
		p.Upsert("invites", "id,sender,guest", "i,1,3", "j,2,3")
		p.Run()
		refuses(t, p, ana, "lake.invites also name somebody else")
		accepted := ana
		accepted.Accept = true
		mustErase(t, p, accepted)
		p.Expect("SELECT id FROM invites", "j")
	})
	t.Run("another's gift, another spelling, and a return", func(t *testing.T) {
		p := newFamily(t, "")
		mustErase(t, p, pipeline.EraseRequest{Phones: []string{"+12125550188"}})
		p.Expect("SELECT id FROM orders ORDER BY 1", "a", "b")
		p.Upsert("people", "id,first,email,phone,company,referrer", "8,Cy,CY@example.com,,,", "9,Cy,,001 212 555 0188,,")
		if warnings := p.TryRun(pipeline.RunOptions{Full: true}).Step("people").Warnings; !strings.Contains(strings.Join(warnings, "\n"), "2 rows about erased people") {
			t.Errorf("warnings: %q", warnings)
		}
		p.Expect("SELECT id FROM people ORDER BY 1", "1", "2")
		p.Expect("SELECT id FROM orders ORDER BY 1", "a", "b")
		mustErase(t, p, pipeline.EraseRequest{Object: "people", IDs: []string{"3"}}) // again
		mustErase(t, p, pipeline.EraseRequest{Emails: []string{"cy@example.com"}, Lift: true})
		p.TryRun(pipeline.RunOptions{Full: true})
		p.Expect("SELECT id FROM people ORDER BY 1", "1", "2", "3", "8", "9")
		p.Expect("SELECT id FROM orders ORDER BY 1", "a", "b", "c")
	})
}

func TestErasureWithoutAModel(t *testing.T) {
	const definitions = `
streams:
  customers: {files: customers/*.csv, key: id, fields: {id: integer, name: text, parent: integer}}
  visits: {files: visits/*.csv, key: _row, write: replace, max_removed: 100%, fields: {customer: integer, page: text}}
checks:
  known: {object: visits, references: {customer: customers}, on_fail: warn}
  parents: {object: customers, references: {parent: customers}, on_fail: warn}
`
	p := pipelinetest.New(t, definitions)
	p.Upsert("customers", "id,name,parent", "1,Anastasia,", "2,Bo,1")
	p.Write("visits/all.csv", "customer,page\n1,/secret\n2,/home\n")
	p.Run()
	mustErase(t, p, pipeline.EraseRequest{Object: "customers", IDs: []string{"1"}})
	expectNoTrace(t, p, "Anastasia", "/secret")
	p.Write("tarn.yaml", strings.NewReplacer("  customers: {", "  clients: {renamed_from: customers, ", ": customers", ": clients").Replace(definitions))
	p.Upsert("customers", "id,name,parent", "1,Anastasia,")
	p.Write("visits/all.csv", "customer,page\n2,/cart\n1,/secret\n2,/home\n")
	p.Run()
	p.Expect("SELECT id FROM clients", "2")
	p.Expect("SELECT page FROM visits ORDER BY 1", "/cart", "/home")
}

func TestErasureNamesWhatItCouldNotTrace(t *testing.T) {
	p := pipelinetest.New(t, `
streams:
  visits: {files: visits/*.csv, key: id, fields: {id: integer, site: text, who: text}}
transforms:
  regulars: {sql: "SELECT MAX(who) AS id FROM visits GROUP BY site", key: id}
mappings:
  a: {from: regulars, to: Individual, fields: {Id: id}}
`)
	p.Upsert("visits", "id,site,who", "1,a,ana", "2,b,bo")
	p.Run()
	receipt := mustErase(t, p, pipeline.EraseRequest{Object: "Individual", IDs: []string{"ana"}})
	if remains := len(p.Rows("SELECT 1 FROM Individual WHERE Id = 'ana'")) > 0; remains != strings.Contains(strings.Join(receipt.NotReached, "\n"), "1 row in model.Individual") {
		t.Errorf("the row remains: %t; not reached: %q", remains, receipt.NotReached)
	}
}
