package salesforce_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/ingest/salesforce"
	"github.com/tarndata/tarn/internal/ingest/salesforce/orgtest"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

func TestEventsApplyWithoutQueries(t *testing.T) {
	w := newWorld(t, "Account")
	w.org.RemoveField("Account", "LastActivityDate")
	w.org.AddFields("Account", orgtest.Field{Name: "Site__c", Type: "location"}, orgtest.Field{Name: "Site__Latitude__s", Type: "double", PartOf: "Site__c", Part: "Latitude"})
	var ids []string
	for n := range 5 {
		ids = append(ids, w.insert(values{"Name": fmt.Sprint("Firm ", n), "Phone": "555", "BillingCity": "Oslo", "BillingStreet": "Storgata 1"}))
	}
	w.stream()
	queries := len(w.org.Requests("/services/data"))
	w.org.Update(values{"Phone": "", "Name": "Renamed"}, ids[0])
	w.org.Update(values{"BillingCity": "Bergen", "ShippingCity": "Bodø", "Site__Latitude__s": "60.39"}, ids[1])
	w.org.Update(values{"BillingStreet": ""}, ids[1])
	w.org.Update(values{"NumberOfEmployees": "12"}, ids[1], ids[2], ids[3])
	w.org.Delete(ids[3], ids[4])
	w.org.Undelete(ids[3])
	w.insert(values{"Name": "New", "ShippingCity": "Tromsø"})
	w.equalsOrg("Name", "Phone", "BillingCity", "BillingStreet", "ShippingCity", "NumberOfEmployees", "Site__Latitude__s")
	w.expectRequests("/services/data", queries)
}

func TestRowsAreFetchedWhenAnEventFallsShort(t *testing.T) {
	w := newWorld(t, "Contact")
	ids := w.people(5)
	w.stream()
	w.org.Update(values{"Description": strings.Repeat("A long text comes as a difference. ", 40)}, ids[0])
	w.org.Update(values{"FirstName": "Ada"}, ids[1]) // and with it Name
	var created string
	w.org.Quietly(func() {
		w.org.Update(values{"Title": "Unseen"}, ids[2])
		w.org.Delete(ids[3])
		created = w.insert(values{"LastName": "Unseen"})
	})
	w.org.Raise("Contact", "GAP_UPDATE", ids[2])
	w.org.Raise("Contact", "GAP_DELETE", ids[3])
	w.org.Raise("Contact", "GAP_CREATE", created)
	w.org.Update(values{"Department": "After the gap"}, ids[2], created)
	w.equalsOrg("Name", "Title", "Department", "Description")
	w.org.Quietly(func() { w.org.Undelete(ids[3]) })
	w.org.Raise("Contact", "GAP_UNDELETE", ids[3])
	w.equalsOrg("Name")
	w.expectRequests("POST /services/data", 1)
}

func TestOverflowAndWildcardReloadTheObject(t *testing.T) {
	w := newWorld(t, "Contact")
	ids := w.people(4)
	w.stream()
	for n, event := range [][2]string{{"GAP_OVERFLOW", "000000000000000AAA"}, {"UPDATE", "003*"}} {
		w.org.Quietly(func() { w.org.Delete(ids[n]) })
		w.org.Recalculate(values{"Title": event[0], "SystemModstamp": "2001-01-01T00:00:00.000Z"}, ids[3])
		w.org.Raise("Contact", event[0], event[1])
		w.equalsOrg("Title")
		w.until(func() (bool, any) {
			return len(w.org.Requests("ChangeEvent LATEST")) == n+2, w.org.Requests("Subscribe")
		})
		w.awaitSubscriber()
	}
	w.expectRequests("POST /services/data", 3)
}

func TestFormulasAreRefreshedWhileTheRestStreams(t *testing.T) {
	w := newWorld(t, "Thing__c", "formulas: refresh", "refresh_every: 20m")
	w.custom("Title")
	w.org.AddFields("Thing__c", orgtest.Field{Name: "Age__c", Type: "int", Formula: true})
	id := w.insert(values{"Age__c": "40"})
	w.stream()
	w.insert(values{"Age__c": "7"})
	w.org.Recalculate(values{"Age__c": "41"}, id)
	w.org.Update(values{"Title": "Streamed"}, id)
	w.await("SELECT Title, Age FROM crm ORDER BY Id", "Streamed,40", ",7")

	w.org.Recalculate(values{"SystemModstamp": "2001-01-01T00:00:00.000Z"}, id) // out of any poll's window
	w.org.Advance(21 * time.Minute)
	w.insert(values{}) // whose fetch tells the org's time
	w.equalsOrg("Title", "Age__c")
	w.expectRequests("SELECT Id,Age__c FROM", 1)
	w.awaitSubscriber()
}

func TestSubscriptionOutlivesSessionsAndOutages(t *testing.T) {
	w := newWorld(t, "Contact")
	id := w.people(1)[0]
	w.stream()
	for n, upset := range []func(){w.org.ExpireSessions, w.org.Disconnect, w.org.ExpireSessions, w.org.Disconnect} {
		upset()
		w.org.Update(values{"Title": fmt.Sprint(n)}, id)
		w.equalsOrg("Title")
	}
	w.expectRequests("ChangeEvent LATEST", 1)
	w.expectRequests("ChangeEvent CUSTOM", 4)
}

// A counter that only rises in the org must never fall in the lake, nor any row be left behind.
func TestHandOverHasNoGapAndNoRepeat(t *testing.T) {
	w := newWorld(t, "Thing__c")
	w.custom("N__c:int Note__c")
	var mu sync.Mutex
	random, counter := rand.New(rand.NewPCG(8, 8)), 0
	var live []string
	write := func(string) {
		mu.Lock()
		defer mu.Unlock()
		for range 3 {
			counter++
			at, row := random.IntN(max(len(live), 1)), values{"N__c": strconv.Itoa(counter)}
			switch choice := random.IntN(10); {
			case len(live) < 4 || choice == 0:
				live = append(live, w.insert(row))
			case choice == 1:
				w.org.Delete(live[at])
				live = slices.Delete(live, at, at+1)
			default:
				w.org.Update(row, live[at])
			}
		}
	}
	for range 3 { // every request races with writes, at the first load and after each restart
		write("")
		w.org.Set(func(b *orgtest.Behaviour) { b.PageSize, b.Before = 3, write })
		stop := w.serve()
		w.awaitSubscriber()
		for range 10 {
			write("")
			time.Sleep(20 * time.Millisecond)
		}
		w.org.Set(func(b *orgtest.Behaviour) { b.Before = nil })
		w.settle()
		write("")
		w.equalsOrg("N__c")
		stop()
	}
	seen, gone := map[schema.Value]int64{}, map[schema.Value]bool{}
	w.With(func(p *pipeline.Pipeline) error {
		return p.Changes(t.Context(), "crm", 0, func(rows *pipeline.Rows) error {
			return rows.Each(t.Context(), func(change schema.Row) error {
				kind, id := change[1], change[2]
				n, _ := change[3].(int64)
				if gone[id] || n < seen[id] {
					t.Errorf("%v comes after %d, or after its deletion", change, seen[id])
				}
				seen[id], gone[id] = n, kind == "delete"
				return nil
			})
		})
	})
	w.expectRequests("POST /services/data", 1)
}

func TestDeleteReachesAnActivation(t *testing.T) {
	for _, mode := range []pipeline.Processing{pipeline.Batch, pipeline.Streaming} {
		t.Run(string(mode), func(t *testing.T) {
			w := newWorld(t, "Contact")
			w.define(`    qualifier: CRM
mappings: {people: {from: crm, to: Individual, fields: {Id: Id, LastName: LastName}}}
segments: {named: {of: Individual, include: {where: LastName IS NOT NULL}}}
activations: {out: {segment: named, fields: [LastName], to: {files: out, format: csv}}}
`)
			ids := w.people(2)
			awaitSent := func(line string) {
				w.until(func() (bool, any) {
					paths, _ := filepath.Glob(filepath.Join(w.Dir, "out", "*.csv"))
					var sent []byte
					for _, path := range paths {
						content, _ := os.ReadFile(path)
						sent = append(sent, content...)
					}
					return strings.Count(string(sent), line+"\n") == 1, string(sent)
				})
			}
			advance := func() { w.Run() }
			if mode == pipeline.Streaming {
				w.stream()
				queries := len(w.org.Requests("/services/data"))
				defer w.expectRequests("/services/data", queries)
				advance = func() {}
			}
			advance()
			awaitSent(ids[1] + ",CRM,Person 1,A")
			w.org.Delete(ids[1])
			advance()
			awaitSent(ids[1] + ",CRM,Person 1,D")
			if status := w.status(); status.Processing != mode {
				t.Errorf("the status is %+v", status)
			}
		})
	}
}

// slowFeed takes a checkpoint only when the test does.
type slowFeed struct {
	connector.Feed
	ctx         context.Context
	given       []string // the value after Id in each row or patch
	checkpoints chan connector.Position
}

func (f *slowFeed) Row(row []schema.Value) error {
	f.given = append(f.given, schema.Format(row[1]))
	return nil
}

func (f *slowFeed) Patch(row []schema.Value, _ []bool) error { return f.Row(row) }

func (f *slowFeed) Checkpoint(position connector.Position) error {
	select {
	case f.checkpoints <- position:
	case <-f.ctx.Done():
	}
	return f.ctx.Err()
}

// followSlowly follows from a position, or from a first load. stop gives the values that came.
func (w *world) followSlowly(from connector.Position) (checkpoints <-chan connector.Position, stop func() []string) {
	loaded, _ := project.Load(w.Dir)
	source := salesforce.New(loaded.Streams[0].Salesforce)
	ctx, cancel := context.WithCancel(w.t.Context())
	feed := &slowFeed{ctx: ctx, checkpoints: make(chan connector.Position)}
	described, err := source.Describe(ctx, nil)
	w.must(err)
	request := connector.Request{Fields: described.Fields, Key: []int{0}, From: from, Eligible: true}
	if from == "" {
		request.From, err = source.Snapshot(ctx, request, feed)
		w.must(err)
	}
	go func() {
		defer close(feed.checkpoints)
		defer source.Close()
		if err := source.Follow(ctx, request, feed); ctx.Err() == nil {
			w.t.Errorf("following ended with %v", err)
		}
	}()
	return feed.checkpoints, func() []string {
		cancel()
		for range feed.checkpoints {
			continue
		}
		return feed.given
	}
}

func testFullBuffer(t *testing.T) {
	w := newWorld(t, "Thing__c")
	w.custom("LastName")
	checkpoints, stop := w.followSlowly("")
	w.until(func() (bool, any) { return w.org.Subscribers() == 1, "nothing has subscribed" })
	<-checkpoints
	w.org.Raise("Thing__c", "GAP_DELETE")
	<-checkpoints
	w.org.Advance(5 * time.Second)
	w.people(350)
	w.until(func() (bool, any) { return w.org.Delivered() >= 100, w.org.Delivered() })
	if delivered := w.org.Delivered(); delivered > 101 {
		t.Errorf("%d events came while the lake took none", delivered)
	}
	for w.org.Delivered() < 351 {
		select {
		case <-checkpoints:
		case <-time.After(10 * time.Millisecond):
		}
	}
	w.org.Set(func(b *orgtest.Behaviour) { b.KeepAlive = time.Millisecond })
	w.org.Raise("Thing__c", "GAP_DELETE")
	for last, same := <-checkpoints, false; !same; { // until keep-alives alone repeat the position
		next := <-checkpoints
		last, same = next, next == last
	}
	if rows := len(slices.Compact(slices.Sorted(slices.Values(stop())))); rows != 350 {
		t.Errorf("%d of 350 rows came", rows)
	}
}

func TestEventsThatAPollOvertookAreNotApplied(t *testing.T) {
	w := newWorld(t, "Thing__c")
	w.custom("LastName")
	id := w.insert(values{"LastName": "loaded"})
	race := sync.OnceFunc(func() {
		for w.org.Subscribers() == 0 {
			time.Sleep(time.Millisecond)
		}
		w.org.Update(values{"LastName": "overtaken"}, id)
		w.org.Update(values{"LastName": "newest"}, id)
	})
	w.org.Set(func(b *orgtest.Behaviour) {
		b.Before = func(request string) {
			if strings.Contains(request, "/queryAll") {
				race()
			}
		}
	})
	checkpoints, stop := w.followSlowly("")
	<-checkpoints
	<-checkpoints
	if given := slices.Compact(stop()); !slices.Equal(given, []string{"loaded", "newest"}) {
		t.Errorf("the row was %q", given)
	}
}

func TestChangeBetweenPollAndSubscriptionArrives(t *testing.T) {
	w := newWorld(t, "Thing__c")
	w.custom("LastName")
	polled := make(chan struct{})
	w.org.Set(func(b *orgtest.Behaviour) {
		b.KeepAlive, b.Before = time.Millisecond, func(request string) {
			if strings.HasPrefix(request, "Subscribe") {
				<-polled
				w.insert(values{"LastName": "in between"})
			}
		}
	})
	checkpoints, stop := w.followSlowly("")
	<-checkpoints
	close(polled)
	<-checkpoints
	if given := stop(); !slices.Equal(given, []string{"in between"}) || w.org.Delivered() > 0 {
		t.Errorf("the rows were %q, with %d events", given, w.org.Delivered())
	}
}

func TestQuietTopicKeepsItsPositionAlive(t *testing.T) {
	w := newWorld(t, "Contact")
	w.org.Set(func(b *orgtest.Behaviour) { b.KeepAlive = 5 * time.Millisecond })
	checkpoints, stop := w.followSlowly("")
	<-checkpoints
	first := <-checkpoints
	w.org.ExpireEvents()
	latest := first
	for latest == first {
		latest = <-checkpoints
	}
	stop()
	checkpoints, stop = w.followSlowly(latest)
	<-checkpoints
	<-checkpoints
	stop()
	w.expectRequests("ChangeEvent CUSTOM", 1)
}
