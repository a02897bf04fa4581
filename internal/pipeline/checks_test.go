package pipeline_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

const checkedShop = `
streams:
  orders: {files: orders/*.csv, key: id, fields: {id: integer, customer: integer, code: text, amount: integer}}
  customers: {files: customers/*.csv, key: id, fields: {id: text, since: date}}
transforms:
  totals: {sql: "SELECT customer, SUM(amount) AS total FROM orders GROUP BY customer"}
`

func newCheckedShop(t *testing.T, more string) *pipelinetest.Project {
	p := pipelinetest.NewVarying(t, checkedShop+more)
	p.Upsert("customers", "id,since", "1,2026-01-01", "2,2026-01-01")
	p.Upsert("orders", "id,customer,code,amount", "1,1,a,10", "2,2,b,20")
	p.Run()
	return p
}

func statusOf(t *testing.T, p *pipelinetest.Project) (all []pipeline.ObjectStatus) {
	p.With(func(opened *pipeline.Pipeline) (err error) { all, err = opened.Status(t.Context()); return err })
	return all
}

func expectHeld(t *testing.T, p *pipelinetest.Project, name string, words ...string) {
	t.Helper()
	step := p.TryRun(pipeline.RunOptions{}).Step(name)
	if !step.Held || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(step.Reason, word) }) {
		t.Fatalf("%s is %s: %s; want it held with %q", name, step.Mode, step.Reason, words)
	}
	if !slices.ContainsFunc(statusOf(t, p), func(s pipeline.ObjectStatus) bool { return s.Name == name && s.Held && s.NeedsAttention() }) {
		t.Errorf("the status does not show that %s is held", name)
	}
}

func accept(t *testing.T, p *pipelinetest.Project, name string) {
	t.Helper()
	if step := p.TryRun(pipeline.RunOptions{Names: []string{name}, Accept: true}).Step(name); len(step.Accepted) != 1 {
		t.Fatalf("%s is %s: %s", name, step.Mode, step.Reason)
	}
}

func TestChecksCountWhatAQueryDoes(t *testing.T) {
	queries := map[string]string{
		"object: orders, expect: amount < 70":                                "SELECT id FROM orders WHERE amount >= 70",
		"object: orders, not_null: [code, customer]":                         "SELECT id FROM orders WHERE code IS NULL OR customer IS NULL",
		"object: orders, unique: [code, customer]":                           "SELECT a.id FROM orders a WHERE EXISTS (SELECT 1 FROM orders b WHERE a.id <> b.id AND a.code = b.code AND a.customer = b.customer)",
		"object: orders, accepted_values: {code: [a, b], amount: [0, 10]}":   "SELECT id FROM orders WHERE code NOT IN ('a', 'b') OR amount NOT IN (0, 10)",
		"object: orders, references: {customer: customers}":                  "SELECT id FROM orders WHERE CAST(customer AS text) NOT IN (SELECT id FROM customers) AND customer IS NOT NULL",
		"object: orders, references: {customer: orders, code: customers.id}": "SELECT id FROM orders WHERE customer NOT IN (SELECT id FROM orders) OR code IS NOT NULL",
		"object: orders, expect: amount <= (SELECT AVG(amount) FROM orders)": "SELECT id FROM orders WHERE amount > (SELECT AVG(amount) FROM orders)",
		"object: totals, sql: 'SELECT total FROM totals WHERE total > 50'":   "SELECT DISTINCT total FROM totals WHERE total > 50",
		"object: customers, expect: since <= CURRENT_DATE":                   "SELECT id FROM customers WHERE since > CURRENT_DATE",
	}
	definitions, byName := "checks:\n", map[string]string{}
	for rule, query := range queries {
		name := fmt.Sprint("c", len(byName))
		definitions, byName[name] = definitions+fmt.Sprintf("  %s: {%s, on_fail: warn}\n", name, rule), query
	}
	p, random := newCheckedShop(t, definitions), rand.New(rand.NewPCG(1, 8))
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	for range 14 {
		for range random.IntN(4) {
			p.Upsert("orders", "id,customer,code,amount", fmt.Sprintf("%d,%s,%s,%d", 1+random.IntN(9), pick("1", "2", "3", ""), pick("a", "b", "c", ""), 10*random.IntN(10)))
		}
		p.Delete("orders", fmt.Sprint(2+random.IntN(12)))
		p.Upsert("customers", "id,since", pick("1", "2", "3")+","+p.Now.AddDate(0, 0, random.IntN(4)).Format(time.DateOnly))
		p.Delete("customers", pick("2", "3", "4"))
		p.Now = p.Now.Add(20 * time.Hour)
		p.Run()
		p.Verify()
		seen := 0
		for _, s := range statusOf(t, p) {
			for _, c := range s.Checks {
				want := int64(len(p.Rows(byName[c.Name])))
				if seen++; c.Rows != want || (c.Outcome == pipeline.CheckFailed) != (want > 0) {
					t.Fatalf("%+v, but %s gives %d rows", c, byName[c.Name], want)
				}
			}
		}
		if seen != len(queries) {
			t.Fatalf("the status has %d checks", seen)
		}
	}
}

func TestAHeldRowIsStoredNowhere(t *testing.T) {
	for _, limit := range pipelinetest.Limits {
		p := pipelinetest.New(t, checkedShop+"checks:\n  sane: {object: orders, expect: amount < 100, tolerate: 1}\n")
		p.Options.Small = limit
		p.Upsert("orders", "id,customer,code,amount", "1,1,a,10", "2,1,b,100")
		p.Run()
		p.Upsert("orders", "id,customer,code,amount", "3,1,unseen,4321", "4,1,c,1")
		expectHeld(t, p, "orders", `"sane" fails for 2 rows`, "(id=3, amount=4321)")
		p.Expect("SELECT total FROM totals", "110")
		expectNoTrace(t, p, "unseen")
		p.Upsert("orders", "id,customer,code,amount", "5,1,good,1")
		accept(t, p, "orders") // the same rows offend
		p.Upsert("orders", "id,customer,code,amount", "3,2,other,4321")
		p.Run() // what was let through stops nothing later
		p.Upsert("orders", "id,customer,code,amount", "3,2,other,4322")
		expectHeld(t, p, "orders", "4322")
	}
}

func TestANewOrEditedCheckJudgesTheStoredRows(t *testing.T) {
	p := newCheckedShop(t, "")
	p.Write("defs/c.yaml", "checks:\n  small: {object: totals, expect: total < 20, tolerate: 50%}\n")
	if step := p.Run().Step("totals"); len(step.Checks) != 1 || step.Checks[0].Rows != 1 || p.Run().Step("totals").Worked() {
		t.Errorf("%+v", step)
	}
	p.Write("defs/c.yaml", "checks:\n  small: {object: totals, expect: total < 20}\n")
	expectHeld(t, p, "totals", "total=20")
	p.Upsert("orders", "id,customer,code,amount", "2,2,b,19")
	p.Run()
	p.Write("defs/c.yaml", "checks:\n  small: {object: orders, expect: amuont < 20}\n")
	p.Upsert("orders", "id,customer,code,amount", "2,2,b,99")
	if step := p.TryRun(pipeline.RunOptions{}).Step("orders"); step.Mode != pipeline.Failed || !strings.Contains(step.Reason, "amuont") {
		t.Errorf("with a faulty check, orders is %s: %s", step.Mode, step.Reason)
	}
}

func TestReferencesAreJudgedAfterTheirTargets(t *testing.T) {
	p := newCheckedShop(t, "checks:\n  known: {object: orders, references: {customer: customers}}\n")
	p.Upsert("orders", "id,customer,code,amount", "3,3,c,1")
	p.Upsert("customers", "id,since", "3,2026-01-01")
	p.Delete("customers", "2")
	p.Delete("orders", "2")
	p.Run()
	p.Upsert("orders", "id,customer,code,amount", "4,4,c,1")
	expectHeld(t, p, "orders", "customer=4")
	p.Upsert("customers", "id,since", "4,2026-01-01")
	p.Run()
	p.Expect("SELECT customer FROM totals ORDER BY 1", "1", "3", "4")
}

func TestRejectingChecks(t *testing.T) {
	p := newCheckedShop(t, "checks:\n  known: {object: orders, references: {customer: customers}, on_fail: reject}\n  coded: {object: orders, not_null: code, on_fail: reject}\n")
	p.Upsert("orders", "id,customer,code,amount", "1,1,a,11", "1,9,,12", "2,2,,21", "3,2,c,30")
	if step := p.Run().Step("orders"); step.Rejected != 2 {
		t.Errorf("%+v", step)
	}
	p.Expect("SELECT id, amount FROM orders ORDER BY 1", "1,11", "2,20", "3,30")
	p.Delete("customers", "2")
	if step := p.Run().Step("orders"); len(step.Warnings) != 1 {
		t.Errorf("when stored rows begin to offend: %+v", step)
	}
}

func TestSizeChecks(t *testing.T) {
	p := newCheckedShop(t, "checks:\n  steady: {object: totals, max_added: 50%, max_removed: 0}\n")
	p.Upsert("orders", "id,customer,code,amount", "3,3,c,1")
	p.Run()
	p.Upsert("orders", "id,customer,code,amount", "4,4,c,1", "5,5,c,1")
	expectHeld(t, p, "totals", "adds 2 rows")
	accept(t, p, "totals")
	p.Delete("orders", "1")
	expectHeld(t, p, "totals", "removes 1 row")
}

func TestOptOutsPassAnActivationThatACheckHolds(t *testing.T) {
	p := pipelinetest.New(t, `
streams:
  people: {files: people/*.csv, key: id}
  consents: {files: consents/*.csv, key: id, fields: {id: text, point: text, status: text}}
mappings:
  a: {from: people, to: Individual, fields: {Id: id}}
  b: {from: people, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: email}}
  c: {from: consents, to: ContactPointConsent, fields: {Id: id, ContactPointId: point, ConsentStatusId: status}}
segments:
  all: {of: Individual}
activations:
  mail: {segment: all, contact_point: ContactPointEmail, to: {files: out}}
checks:
  steady: {object: activation.mail, max_added: 0, max_removed: 0}
`)
	p.Upsert("people", "id,email", "1,a@example.com", "2,b@example.com")
	p.Run()
	p.Upsert("people", "id,email", "3,c@example.com")
	p.Upsert("consents", "id,point,status", "x,1,OptOut")
	expectHeld(t, p, "mail", "adds 1 row")
	p.Expect("SELECT Id FROM activation.mail", "2")
	if sent, _ := os.ReadFile(slices.Max(outFiles(p))); !strings.HasSuffix(strings.TrimSpace(string(sent)), "\n1,,D") && !strings.HasSuffix(strings.TrimSpace(string(sent)), ",D") {
		t.Errorf("sent %s", sent)
	}
	accept(t, p, "mail")
	p.Expect("SELECT Id FROM activation.mail ORDER BY 1", "2", "3")
	p.Verify()
}

func TestEachAlertIsToldOnce(t *testing.T) {
	told, down := make(chan string, 20), false
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		var notice struct{ Step, State, Text string }
		if err := json.Unmarshal(body, &notice); err != nil || notice.Text == "" || strings.Contains(string(body), "4321") {
			t.Errorf("the body is %s", body)
		}
		if down {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		told <- notice.Step + " " + notice.State
	}))
	defer receiver.Close()
	p := newCheckedShop(t, "checks:\n  sane: {object: orders, expect: amount < 100}\n  daily: {object: customers, fresh: 24h}\n"+
		"alerts:\n  team: {to: {webhook: '"+receiver.URL+"'}}\n")
	expect := func(want ...string) {
		t.Helper()
		p.TryRun(pipeline.RunOptions{})
		p.TryRun(pipeline.RunOptions{})
		var got []string
		for len(told) > 0 {
			got = append(got, <-told)
		}
		if !slices.Equal(got, want) {
			t.Errorf("told %q, not %q", got, want)
		}
	}
	expect()
	p.Upsert("orders", "id,customer,code,amount", "1,1,a,4321")
	down = true
	expect()
	down = false
	expect("stream:orders held")
	p.Upsert("orders", "id,customer,code,amount", "2,1,a,4321")
	expect()
	p.Upsert("orders", "id,customer,code,amount", "1,1,a,1", "2,1,a,1")
	p.Now = p.Now.Add(25 * time.Hour)
	expect("stream:orders recovered", "stream:customers late")
	p.Write("customers/bad.csv", "other\nx\n")
	expect("stream:customers failed")
	p.Write("customers/bad.csv", "id,since\n1,2026-01-01\n")
	expect("stream:customers recovered")

	original := p.Dir
	p.Dir = filepath.Join(t.TempDir(), "copy")
	if err := os.CopyFS(p.Dir, os.DirFS(original)); err != nil {
		t.Fatal(err)
	}
	p.Now = p.Now.Add(25 * time.Hour)
	expect()
	p.TryRun(pipeline.RunOptions{Names: []string{"team"}, Accept: true})
	expect("stream:customers late")
}

func TestAChangeThatWaitsMakesItsStepLate(t *testing.T) {
	p := newCheckedShop(t, "")
	p.Upsert("orders", "id,customer,code,amount", "1,1,a,11")
	p.Run("orders")
	for wait, want := range map[time.Duration]bool{time.Minute: false, time.Hour: true} {
		if p.Now = time.Now().Add(wait); slices.ContainsFunc(statusOf(t, p), pipeline.ObjectStatus.NeedsAttention) != want {
			t.Errorf("after %s: %+v", wait, statusOf(t, p))
		}
	}
}
