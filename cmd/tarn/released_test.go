package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/testing/pgtest"
)

const releasedProject = `streams:
  customers: {files: in/customers/*.csv, key: id, qualifier: SHOP, fields: {id: text, name: text, email: email}}
  contacts: {files: in/contacts.csv, write: replace, key: id, qualifier: CRM}
  orders:
    files: in/orders/*.csv
    key: id
    qualifier: SHOP
    fields: {id: text, customer: text, amount: "number(18,2)", status: text}
  clicks: {api: {source: web, object: click}, fields: {page: text}, key: _row}
transforms:
  statuses: {sql: "SELECT DISTINCT status FROM orders"}
  buyers: {sql: "SELECT status, COUNT(DISTINCT customer) AS buyers, MAX(amount) AS most FROM orders GROUP BY status"}
  named: {sql: "SELECT c.id, c.name, SUM(o.amount) AS total FROM customers c LEFT JOIN orders o ON o.customer = c.id GROUP BY c.id, c.name"}
  largest: {sql: "SELECT id, amount FROM orders ORDER BY amount DESC LIMIT 2"}
mappings:
  shop_people: {from: customers, to: Individual, fields: {Id: id, FirstName: name}}
  crm_people: {from: contacts, to: Individual, fields: {Id: id, FirstName: name}}
  shop_emails: {from: customers, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: email}}
  crm_emails: {from: contacts, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: email}}
  sales: {from: orders, to: SalesOrder, fields: {Id: id, SoldToCustomerId: customer, GrandTotalAmount: amount}}
identity:
  people: {match: [{name: email, all: {ContactPointEmail.EmailAddress: normalized}}]}
insights:
  spend:
    sql: SELECT SoldToCustomerId AS customer, KQ_SoldToCustomerId AS KQ_customer, SUM(GrandTotalAmount) AS total FROM SalesOrder GROUP BY customer, KQ_customer
segments:
  valued: {of: UnifiedIndividual, include: {all: [{insight: spend, where: total > 50}]}}
activations:
  mailing: {segment: valued, fields: [FirstName], to: {files: out, format: csv}}
  ads: {segment: valued, contact_point: {object: ContactPointEmail}, fields: [EmailAddress], to: {webhook: "${HOOK}"}}
actions:
  ordered: {object: lake.orders, fields: [amount], to: {webhook: "${HOOK}"}}
`

var releasedObjects = []string{"lake.customers", "lake.contacts", "lake.orders", "statuses", "buyers", "named", "largest", "Individual",
	"ContactPointEmail", "SalesOrder", "UnifiedIndividual", "IndividualIdentityLink", "insight.spend", "segment.valued", "activation.mailing"}

// A lake of each released format opens whole, keeps its unified ids, and sends nothing twice.
func TestALakeOfEachReleaseGoesOn(t *testing.T) {
	t.Parallel()
	programs, _ := filepath.Glob(filepath.Join(os.Getenv("TARN_TEST_RELEASED"), "tarn-format-*"))
	if len(programs) == 0 {
		t.Skip("needs the released builds of tarn, in the folder TARN_TEST_RELEASED")
	}
	for _, program := range programs {
		t.Run(filepath.Base(program)+"/sqlite", func(t *testing.T) {
			t.Parallel()
			upgrade(t, install(t, program))
		})
		t.Run(filepath.Base(program)+"/postgres", func(t *testing.T) {
			t.Parallel()
			p := install(t, program)
			p.env = []string{"CATALOG=" + pgtest.Start(t, pgtest.Options{WALLevel: "replica"}).Database(t, "lake")}
			p.save("defs/lake.yaml", fmt.Sprintf("lake: {catalog: \"${CATALOG}\", warehouse: %q}\n", t.TempDir()))
			upgrade(t, p)
		})
	}
}

func upgrade(t *testing.T, p *installed) {
	hook := &eventLog{}
	receiver := httptest.NewServer(hook)
	defer receiver.Close()
	p.env = append(p.env, "HOOK="+receiver.URL)
	token := useRelease(p, hook)
	before, published := readAll(p), filesIn(t, filepath.Join(p.dir, "out"))

	p.program = "tarn"
	expectSame(t, "on opening", before, readAll(p))
	hook.setDown(false)
	p.must("resume")
	var report pipeline.RunReport
	if err := json.Unmarshal([]byte(p.must("run", "--json")), &report); err != nil {
		t.Fatal(err)
	}
	for _, step := range report.Steps {
		if step.Name != "clicks" && step.Inserted+step.Updated+step.Deleted > 0 {
			t.Errorf("the first run changed rows: %+v", step)
		}
	}
	expectSame(t, "after a run", before, readAll(p))
	hook.expect(t, "ads INSERT ana@example.com", "ads INSERT bo@example.com", "ordered INSERT c", // before the outage
		"ads DELETE ana@example.com", "ads INSERT di@example.com", "ordered DELETE a", "ordered INSERT d")
	if now := filesIn(t, filepath.Join(p.dir, "out")); !slices.Equal(now, published) {
		t.Errorf("the activation's files were %v, and are %v", published, now)
	}

	post, stop := p.serve(token)
	if status, body := post("/api/v1/ingest/sources/web/click", `{"data": [{"page": "after"}]}`); status != http.StatusAccepted {
		t.Errorf("the stored token got %d: %s", status, body)
	}
	stop()
	p.save("in/orders/4.csv", "id,customer,amount,status\nb,2,1.00,returned\nc,2,2.00,paid\ne,1,70.00,new\n")
	p.must("run")
	p.must("verify")
	hook.expect(t, "ads INSERT ana@example.com", "ads DELETE bo@example.com", "ordered UPDATE b", "ordered UPDATE c", "ordered INSERT e")
	if clicks := p.must("query", "--format", "csv", "SELECT page FROM clicks ORDER BY 1"); clicks != "page\nafter\napplied\nwaiting\n" {
		t.Errorf("the requests gave:\n%s", clicks)
	}
	const links = "IndividualIdentityLink"
	if now := readAll(p)[links]; now != before[links] {
		t.Errorf("unified ids were:\n%s\nand are:\n%s", before[links], now)
	}

	p.must("erase", "--email", "bo@example.com", "--accept")
	p.must("verify")
	if left := pipelinetest.Traces(t, filepath.Join(p.dir, ".tarn"), "bo@example.com"); len(left) > 0 || strings.Contains(p.must("changes", "lake.contacts"), "bo@") {
		t.Errorf("an erasure has left %q, or the feed's rows", left)
	}
}

// useRelease leaves history, state, a rejected row, a backlog and a request in the inbox, and gives a token.
func useRelease(p *installed, hook *eventLog) (token string) {
	p.save("tarn.yaml", releasedProject)
	p.save("in/customers/1.csv", "id,name,email\n1,Ana,ana@example.com\n2,Bo,bo@example.com\n3,Di,di@example.com\n")
	p.save("in/contacts.csv", "id,name,email\n1,Bo,bo@example.com\n2,Cy,cy@example.com\n")
	p.save("in/orders/1.csv", "id,customer,amount,status\na,1,80.00,paid\nb,2,60.50,paid\n")
	p.must("run")
	token = strings.TrimSpace(p.must("token", "create", "loader", "--scope", "ingest"))
	click := func(page string) {
		post, stop := p.serve(token)
		defer stop()
		if status, body := post("/api/v1/ingest/sources/web/click", fmt.Sprintf(`{"data": [{"page": %q}]}`, page)); status != http.StatusAccepted {
			p.t.Fatalf("%d: %s", status, body)
		}
	}
	click("applied")
	p.save("in/orders/2.csv", "id,customer,amount,status\nc,2,5.00,returned\nx,2,much,paid\n")
	p.try("run") // it rejects a row

	hook.setDown(true)
	p.save("in/orders/3.csv", "id,customer,amount,status\nd,3,90.00,paid\n")
	p.save("in/orders/Deletion_3.csv", "a\n")
	if _, failure := p.try("run"); failure == "" {
		p.t.Fatal("the run did not notice the outage")
	}
	p.must("pause")
	click("waiting")
	return token
}

// readAll gives each object's rows and changes, and the rejects, in order.
func readAll(p *installed) map[string]string {
	sorted := func(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }
	all := map[string]string{"rejects": p.must("rejects", "orders", "--format", "csv")}
	for _, object := range releasedObjects {
		all[object] = sorted(p.must("query", "--format", "jsonl", "SELECT * FROM "+object))
		all["changes of "+object] = sorted(p.must("changes", object, "--since", "0", "--format", "jsonl"))
	}
	return all
}

func expectSame(t *testing.T, when string, before, after map[string]string) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if before[name] != after[name] {
			t.Errorf("%s, %s was:\n%s\nand is:\n%s", when, name, before[name], after[name])
		}
	}
}

func filesIn(t *testing.T, dir string) []string {
	names, _ := filepath.Glob(filepath.Join(dir, "*.csv"))
	if len(names) == 0 {
		t.Fatalf("%s has no files", dir)
	}
	return names
}

// eventLog is a webhook that notes every event that it accepts, repeats included.
type eventLog struct {
	mutex  sync.Mutex
	down   bool
	events []string
}

func (l *eventLog) setDown(down bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.down = down
}

func (l *eventLog) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	var body struct {
		Events []struct{ ActionDeveloperName, EventPrompt, PayloadCurrentValue, PayloadPrevValue string }
	}
	if err := json.NewDecoder(request.Body).Decode(&body); err != nil || l.down {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	for _, event := range body.Events {
		var row struct{ ID, EmailAddress string }
		_ = json.NewDecoder(strings.NewReader(event.PayloadCurrentValue + event.PayloadPrevValue)).Decode(&row)
		if row.EmailAddress != "" {
			row.ID = row.EmailAddress
		}
		l.events = append(l.events, event.ActionDeveloperName+" "+event.EventPrompt+" "+row.ID)
	}
}

// expect takes the events since the last call, in any order.
func (l *eventLog) expect(t *testing.T, want ...string) {
	t.Helper()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	slices.Sort(want)
	if slices.Sort(l.events); !slices.Equal(l.events, want) {
		t.Errorf("the webhook got %q, not %q", l.events, want)
	}
	l.events = nil
}
