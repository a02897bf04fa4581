package schedule

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
)

const shop = `
streams:
  clicks: {api: {source: web, object: click}, key: id, fields: {id: text, n: integer, at: datetime}}
  orders: {files: in/**/*.csv, key: id, fields: {id: text, n: integer}}
transforms:
  big: {sql: "SELECT id, n FROM clicks WHERE n > 10"}
  counted: {sql: "SELECT n, COUNT(*) AS c FROM big GROUP BY n"}
  copy: {sql: "SELECT id, n FROM orders"}
`

func TestCommitWakesOnlyItsReaders(t *testing.T) {
	w := newWorld(t, shop)
	w.expectRan(w.start(), "clicks orders big counted copy")
	for _, record := range []string{`[{"id":"a","n":11}]`, `[{"id":"b","n":12}]`, `[{"id":"a","n":13}]`} {
		w.post("clicks", record)
	}
	w.time.set(w.time.Now().Add(time.Second))
	if lag := w.lag("lake.counted"); lag.Seconds != 1 || w.lag("lake.copy").Seconds != 0 {
		t.Errorf("lags are %+v", w.s.Lag())
	}
	var seen []string
	for _, event := range w.watch(time.Second) {
		if event.Kind == StepStarted || event.Kind == Committed && event.Version == 1 {
			seen = append(seen, event.Step+event.Object)
		}
	}
	w.expectRan(seen, "clicks big counted lake.clicks lake.big lake.counted")
	w.Expect("SELECT id, n FROM big ORDER BY id", "a,13", "b,12")

	w.post("clicks", `[{"id":"c","n":1}]`)
	w.expectRan(w.pass(time.Second), "clicks big")

	runs := w.runs()
	if events := w.watch(72 * time.Hour); len(events) > 0 || w.lag("lake.counted").Seconds != 0 {
		t.Errorf("an idle scheduler had the events %+v and the lags %+v", events, w.s.Lag())
	}
	if w.expectRan(w.start(), ""); w.runs() != runs {
		t.Errorf("idling and restarting took the history from %d runs to %d", runs, w.runs())
	}
}

func TestFilesSettleAndNewFoldersAreWatched(t *testing.T) {
	w := newWorld(t, shop)
	w.start()
	w.Write("in/2026/03/a.csv", "id,n\n1,1\n")
	w.quiet()
	w.expectRan(w.pass(settleTime*3/4), "")
	w.Write("in/2026/03/b.csv", "id,n\n2,2\n")
	w.quiet()
	w.expectRan(w.pass(settleTime*3/4), "")
	w.expectRan(w.pass(settleTime), "orders copy")

	w.Write("in/2026/03/c.csv.part", "id,n\n3,3\n")
	w.Write("notes.txt", "")
	w.quiet()
	if events := w.watch(time.Minute); slices.ContainsFunc(events, func(e Event) bool { return e.Kind != PausesChanged }) {
		t.Errorf("other files caused %+v", events)
	}

	w.must(os.RemoveAll(filepath.Join(w.Dir, "in")))
	w.quiet()
	w.pass(time.Minute)
	w.Write("in/2026/03/Deletion_d.csv", "1\n")
	w.quiet()
	w.expectRan(w.pass(time.Minute), "orders copy")
	w.Expect("SELECT id FROM copy", "2")
}

func TestStreamWithoutFieldsGainsColumns(t *testing.T) {
	w := newWorld(t, "streams: {raw: {files: in/*.csv, key: id}}\ntransforms: {names: {sql: 'SELECT * FROM raw WHERE name IS NOT NULL'}}")
	w.start()
	w.Upsert("in", "id,name", "1,Ada")
	w.quiet()
	w.expectRan(w.pass(time.Minute), "raw names")
	w.Upsert("in", "id,name,town", "2,Bo,Oslo")
	w.quiet()
	w.expectRan(w.pass(time.Minute), "raw names")
	w.Expect("SELECT * FROM names ORDER BY id", "1,Ada,", "2,Bo,Oslo")
}

func TestOtherWritersCommitsWakeReaders(t *testing.T) {
	w := newWorld(t, strings.Replace(shop, "files: in/**/*.csv,", "files: in/*.csv, schedule: manual,", 1))
	w.expectRan(w.start(), "clicks big counted")
	w.Upsert("in", "id,n", "1,1")
	w.quiet()
	w.expectRan(w.pass(time.Minute), "")
	w.Run("orders")
	w.quiet()
	w.expectRan(w.pass(0), "copy")
}

func TestCronFollowsItsZoneAndCatchesUpOnce(t *testing.T) {
	w := newWorld(t, shop+"  daily: {sql: 'SELECT id FROM clicks', schedule: '0 6 * * *', timezone: America/New_York}\n")
	w.start()
	w.post("clicks", `[{"id":"a"}]`)
	six := time.Date(2026, 3, 2, 11, 0, 0, 0, time.UTC)
	w.expectRan(w.pass(six.Sub(w.time.Now())-time.Second), "clicks big")
	w.expectRan(w.pass(time.Second), "daily")

	w.post("clicks", `[{"id":"b"}]`)
	w.expectRan(w.start(), "clicks big")
	w.time.set(six.AddDate(0, 0, 10).Add(time.Hour))
	w.expectRan(w.start(), "daily")
	if next, summer := w.lag("lake.daily").Next, six.AddDate(0, 0, 11).Add(-time.Hour); !next.Equal(summer) {
		t.Errorf("the next run is at %v, want %v", next, summer)
	}
}

func TestRelativeDatesWakeOnlyWhenARowCrosses(t *testing.T) {
	w := newWorld(t, `
streams:
  clicks: {api: {source: web, object: click}, key: id, fields: {id: text, at: datetime}}
transforms:
  recent: {sql: "SELECT id FROM clicks WHERE at >= NOW() - INTERVAL 2 HOUR AND at <= NOW()"}
  today: {sql: "SELECT id FROM (SELECT id, MAX(at) AS last FROM clicks GROUP BY id) t WHERE CAST(last AS DATE) = CURRENT_DATE"}
`)
	w.start()
	w.post("clicks", `[{"id":"a","at":"2026-03-01T10:30:00Z"},{"id":"b","at":"2026-03-01T15:00:00Z"}]`)
	w.expectRan(w.pass(time.Minute), "clicks recent today")
	until := func(clock string) []string {
		at, err := time.Parse(time.DateTime, clock)
		w.must(err)
		return w.pass(at.Sub(w.time.Now()))
	}
	w.expectRan(until("2026-03-01 12:29:59"), "")
	w.expectRan(until("2026-03-01 12:30:01"), "recent")
	w.Expect("SELECT id FROM recent")
	w.expectRan(until("2026-03-01 14:59:59"), "")
	w.expectRan(w.start(), "")
	w.expectRan(until("2026-03-01 15:00:01"), "recent")
	w.Expect("SELECT id FROM recent", "b")
	w.expectRan(until("2026-03-01 23:59:59"), "recent")
	w.time.set(w.time.Now().Add(time.Hour))
	w.expectRan(w.start(), "today")
	w.expectRan(until("2026-03-03 12:00:00"), "")
	w.Expect("SELECT id FROM today")
}

func TestFailureBacksOffAndHoldsWhatDependsOnIt(t *testing.T) {
	w := newWorld(t, `
streams:
  clicks: {api: {source: web, object: click}, key: id, fields: {id: text, n: integer}}
transforms:
  by_n: {sql: "SELECT n, id FROM clicks", key: n}
  both: {sql: "SELECT c.id, b.n FROM clicks c LEFT JOIN by_n b ON b.n = c.n"}
`)
	w.start()
	w.post("clicks", `[{"id":"a","n":1},{"id":"b","n":1}]`)
	w.expectRan(w.pass(time.Second/2), "clicks by_n!")
	w.expectRan(w.pass(time.Minute), "by_n! by_n! by_n! by_n! by_n!") // after 1, 2, 4, 8 and 16 seconds
	if lag := w.lag("lake.by_n"); lag.Failures != 6 || w.lag("lake.both").Seconds < 60 {
		t.Errorf("lags are %+v", w.s.Lag())
	}
	w.post("clicks", `[{"id":"b","n":2}]`)
	w.expectRan(w.pass(time.Second), "clicks by_n both")
}

func TestWebhookIsRetriedAndHoldsUpNothing(t *testing.T) {
	var (
		refusing atomic.Bool
		hold     sync.Mutex
		received = make(chan string, 100)
	)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hold.Lock()
		defer hold.Unlock()
		if body, _ := io.ReadAll(r.Body); refusing.Load() {
			w.WriteHeader(http.StatusForbidden)
		} else {
			received <- string(body)
		}
	}))
	t.Cleanup(receiver.Close)
	w := newWorld(t, `
streams:
  people: {api: {source: web, object: person}, key: id, fields: {id: text}}
mappings:
  people: {from: people, to: Individual, fields: {Id: id}}
actions:
  tell: {object: Individual, events: [insert], to: {webhook: "`+receiver.URL+`"}}
`)
	w.start()
	refusing.Store(true)
	w.post("people", `[{"id":"ada"}]`)
	w.expectRan(w.pass(4*time.Second), "people Individual tell! tell! tell!")
	refusing.Store(false)

	hold.Lock()
	w.time.set(w.time.Now().Add(time.Minute))
	w.s.work(t.Context())
	w.post("people", `[{"id":"bo"}]`)
	w.time.set(w.time.Now().Add(time.Second))
	w.s.work(t.Context())
	w.Expect("SELECT Id FROM Individual ORDER BY Id", "ada", "bo")
	hold.Unlock()

	w.pass(time.Minute)
	var bodies string
	for len(received) > 0 {
		bodies += <-received
	}
	if !strings.Contains(bodies, `\"ada\"`) || strings.Index(bodies, `\"bo\"`) < strings.Index(bodies, `\"ada\"`) {
		t.Errorf("received %s", bodies)
	}
}

func TestAnActionOnACronLineMissesNothingBeforeItsFirstTime(t *testing.T) {
	received := make(chan string, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- string(body)
	}))
	t.Cleanup(receiver.Close)
	const people = "streams: {people: {api: {source: web, object: person}, key: id, fields: {id: text}}}\n"
	w := newWorld(t, people)
	w.start()
	w.post("people", `[{"id":"ada"}]`)
	w.pass(time.Second)
	w.Write("tarn.yaml", people+`actions: {tell: {object: people, schedule: "0 6 * * *", to: {webhook: "`+receiver.URL+`"}}}`)
	w.start()
	w.post("people", `[{"id":"bo"}]`)
	w.pass(25 * time.Hour)
	if len(received) != 1 {
		t.Fatalf("received %d requests", len(received))
	}
	if body := <-received; strings.Contains(body, `\"ada\"`) || !strings.Contains(body, `\"bo\"`) {
		t.Errorf("received %s", body)
	}
}

func TestBrokenEditLeavesTheLastGoodDefinitionsRunning(t *testing.T) {
	w := newWorld(t, shop)
	w.start()
	for _, broken := range []string{"transforms: [", "transforms: {more: {sql: SELECT nothing FROM clicks}}", "transforms: {more: {sql_file: sql/more.sql}}"} {
		w.Write("defs/team/more.yaml", broken)
		w.quiet()
		w.pass(time.Second)
		w.post("clicks", `[{"id":"a","n":`+strings.Repeat("1", len(broken)%15+2)+`}]`)
		if w.expectRan(w.pass(time.Second), "clicks big counted"); !project.HasFaults(w.s.Problems()) {
			t.Fatalf("%s has no fault", broken)
		}
	}
	w.Write("sql/more.sql", "SELECT id FROM clicks")
	w.quiet()
	w.expectRan(w.pass(time.Second), "more")
	w.Write("sql/more.sql", "SELECT id, n FROM clicks")
	w.quiet()
	if w.expectRan(w.pass(time.Second), "more"); len(w.s.Problems()) > 0 {
		t.Errorf("problems remain: %v", w.s.Problems())
	}
}

func TestAJobRunsAnEditThatTheWatcherHasNotHeardOf(t *testing.T) {
	w := newWorld(t, shop)
	w.Write("in/1.csv", "id,n\na,1\n")
	w.start()
	for _, edit := range []struct{ file, text, query, want string }{
		{"tarn.yaml", strings.Replace(shop, "id, n FROM orders", "id, n + 1 AS n FROM orders", 1), "SELECT n FROM copy", "2"},
		{"defs/more.yaml", "transforms: {more: {sql: 'SELECT id, n + 2 AS n FROM orders'}}", "SELECT n FROM more", "3"},
	} {
		for _, folder := range w.s.watcher.events.WatchList() {
			w.must(w.s.watcher.events.Remove(folder))
		}
		w.Write(edit.file, edit.text)
		w.s.Request(pipeline.RunOptions{})
		w.pass(0)
		w.Expect(edit.query, edit.want)
	}
}

func TestWaitingEditThatWasRunByHandIsNotUndone(t *testing.T) {
	w := newWorld(t, shop)
	w.start()
	edited := strings.Replace(shop, "n: integer, at: datetime", "at: datetime, url: text", 1) // big reads n
	w.Write("tarn.yaml", edited)
	w.post("clicks", `[{"id":"a","url":"/home"}]`)
	w.TryRun(pipeline.RunOptions{})
	w.quiet()
	w.post("clicks", `[{"id":"b","url":"/cart"}]`)
	w.expectRan(w.pass(time.Minute), "")
	w.Write("tarn.yaml", strings.Replace(edited, "id, n FROM clicks WHERE n > 10", "id, 1 AS n FROM clicks", 1))
	w.quiet()
	w.pass(time.Minute)
	w.Expect("SELECT url FROM clicks ORDER BY id", "/home", "/cart")
}

func TestPauseOutlastsARestart(t *testing.T) {
	w := newWorld(t, shop)
	w.start()
	ctx := t.Context()
	w.must(w.s.Pipeline().Pause(ctx, "BIG"))
	w.quiet()
	w.post("clicks", `[{"id":"a","n":11}]`)
	w.expectRan(w.pass(time.Minute), "clicks")
	w.must(w.s.Pipeline().Pause(ctx, ""))
	w.post("clicks", `[{"id":"b","n":11}]`)
	w.expectRan(w.start(), "")
	p := w.s.Pipeline()
	if statuses, err := p.Status(ctx); err != nil || !statuses[0].Paused || statuses[0].State != pipeline.Stale {
		t.Errorf("the status is %+v, %v", statuses, err)
	}
	if p.Resume(ctx, "big") == nil || p.Pause(ctx, "bgi") == nil {
		t.Error("resumed one step of a paused project, or paused an unknown one")
	}
	w.must(p.Resume(ctx, ""))
	w.quiet()
	w.expectRan(w.pass(time.Minute), "clicks big counted")
}

func TestRunServesJobsUntilItsContextEnds(t *testing.T) {
	w := newWorld(t, shop)
	s, err := New(t.Context(), w.Dir, pipeline.Options{}, nil)
	w.must(err)
	defer s.Close()
	if _, err := New(t.Context(), w.Dir, pipeline.Options{}, nil); err == nil || !strings.Contains(err.Error(), "another `tarn serve`") {
		t.Errorf("a second scheduler gave %v", err)
	}
	neglected := s.Subscribe(t.Context())
	for range eventsBuffered + 2 {
		s.publish(Event{Kind: PausesChanged})
	}
	for range eventsBuffered {
		<-neglected
	}
	dropped, unknown, full := s.Request(pipeline.RunOptions{}), s.Request(pipeline.RunOptions{Names: []string{"nope"}}), s.Request(pipeline.RunOptions{Names: []string{"big"}})
	dropped.Cancel()

	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- s.Run(ctx) }()
	report, err := full.Wait(t.Context())
	if err != nil || len(report.Steps) != 2 || !slices.Equal([]JobState{dropped.State(), unknown.State(), full.State()}, []JobState{Canceled, Failed, Succeeded}) {
		t.Errorf("the jobs are %s, %s and %s, with %+v, %v", dropped.State(), unknown.State(), full.State(), report, err)
	}
	if event := <-neglected; event.Missed != 2 {
		t.Errorf("a slow subscriber was told %+v", event)
	}
	cancel()
	w.must(<-ended)
	if _, err := s.Request(pipeline.RunOptions{}).Wait(t.Context()); !errors.Is(err, ErrStopped) {
		t.Errorf("a job after the end gave %v", err)
	}
}

func TestFoldersOutsideTheProjectAreWatched(t *testing.T) {
	outside := t.TempDir()
	w := newWorld(t, "streams:\n  far: {files: '"+outside+"/far/*/*.csv', key: id, fields: {id: text}}\n  near: {files: ../near/*.csv, key: id, fields: {id: text}}\n")
	w.start()
	for i, id := range []string{"1", "2"} {
		for _, folder := range []string{filepath.Join(outside, "far"), filepath.Join(w.Dir, "../near")} {
			w.must(os.RemoveAll(folder))
		}
		w.quiet()
		w.pass(time.Minute)
		w.must(os.MkdirAll(filepath.Join(outside, "far", id), 0o777))
		w.must(os.WriteFile(filepath.Join(outside, "far", id, "a.csv"), []byte("id\n"+id+"\n"), 0o666))
		w.Upsert("../near", "id", id)
		w.quiet()
		if ran := w.pass(time.Minute); strings.Join(ran, " ") != "far near" {
			t.Errorf("new folders %d ran %q", i, ran)
		}
	}
}
