package salesforce_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/ingest/salesforce/orgtest"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/schedule"
	"github.com/tarndata/tarn/internal/schema"
)

type values = orgtest.Values

const wrongSecret = "a-wrong-secret-77D2"

func TestMain(m *testing.M) {
	os.Setenv("SF_ID", orgtest.ClientID)
	os.Setenv("SF_SECRET", orgtest.ClientSecret)
	os.Setenv("SF_WRONG", wrongSecret)
	_ = flag.Set("test.parallel", "10") // they mostly wait for a server's next commit; the command line overrides it
	os.Exit(m.Run())
}

// world is a project whose stream crm reads an object of a stand-in org.
type world struct {
	*pipelinetest.Project
	t      *testing.T
	org    *orgtest.Org
	object string
	server *schedule.Scheduler
}

func newWorld(t *testing.T, object string, settings ...string) *world {
	t.Parallel()
	w := &world{Project: pipelinetest.New(t, ""), t: t, org: orgtest.Start(t), object: object}
	w.define("", settings...)
	return w
}

// define writes the stream. The rest follows it in the file; a setting replaces the usual one of its name.
func (w *world) define(rest string, settings ...string) {
	for _, usual := range []string{"url: " + w.org.URL, "pubsub: " + w.org.PubSub, "client_id: ${SF_ID}", "client_secret: ${SF_SECRET}", "object: " + w.object} {
		name, _, _ := strings.Cut(usual, " ")
		if !slices.ContainsFunc(settings, func(setting string) bool { return strings.HasPrefix(setting, name) }) {
			settings = append(settings, usual)
		}
	}
	settings = slices.DeleteFunc(settings, func(setting string) bool { return strings.HasSuffix(setting, ":") })
	w.Write("tarn.yaml", "streams:\n  crm:\n    salesforce:\n      "+strings.Join(settings, "\n      ")+"\n"+rest)
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// custom defines the object Thing__c.
func (w *world) custom(fields string, traits ...func(*orgtest.Object)) {
	object := orgtest.Object{Name: "Thing__c", Prefix: "a01", Fields: orgtest.Fields(fields)}
	for _, trait := range traits {
		trait(&object)
	}
	w.org.Define(object)
}

func (w *world) insert(row values) string { return w.org.Insert(w.object, row) }

func (w *world) people(count int) (ids []string) {
	for n := range count {
		ids = append(ids, w.insert(values{"LastName": fmt.Sprint("Person ", n)}))
	}
	return ids
}

func (w *world) load() pipeline.StepReport {
	w.t.Helper()
	return w.Run().Step("crm")
}

// poll runs, and demands that the stream did not start over.
func (w *world) poll() pipeline.StepReport {
	w.t.Helper()
	report := w.load()
	if report.Mode == pipeline.Full {
		w.t.Fatalf("everything was loaded again: %s", report.Reason)
	}
	return report
}

// fails runs, and demands a failure with those words that leaves the object as it was.
func (w *world) fails(words ...string) {
	w.t.Helper()
	before := w.status()
	report := w.TryRun(pipeline.RunOptions{}).Step("crm")
	if after := w.status(); report.Mode != pipeline.Failed || after.Version != before.Version || after.Rows != before.Rows {
		w.t.Fatalf("the run was %+v, and took the object from %+v to %+v", report, before, after)
	}
	w.mentions(report.Reason, words...)
}

func (w *world) mentions(text string, words ...string) {
	w.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			w.t.Errorf("%q is not in: %s", word, text)
		}
	}
}

func (w *world) expectRequests(containing string, count int) {
	w.t.Helper()
	if requests := w.org.Requests(containing); len(requests) != count {
		w.t.Errorf("%d requests have %q, not %d:\n%.2000s", len(requests), containing, count, strings.Join(requests, "\n"))
	}
}

func (w *world) with(use func(*pipeline.Pipeline) error) {
	w.t.Helper()
	if w.server != nil {
		w.must(use(w.server.Pipeline()))
	} else {
		w.With(use)
	}
}

func (w *world) status() (status pipeline.ObjectStatus) {
	w.t.Helper()
	w.with(func(p *pipeline.Pipeline) error {
		all, err := p.Status(w.t.Context())
		if at := slices.IndexFunc(all, func(s pipeline.ObjectStatus) bool { return s.Name == "crm" }); at >= 0 {
			status = all[at]
		}
		return err
	})
	return status
}

// history is every reason and warning that the runs have left.
func (w *world) history() (text string) {
	w.with(func(p *pipeline.Pipeline) error {
		runs, err := p.History(w.t.Context(), 0)
		for _, run := range runs {
			for _, step := range run.Steps {
				text += fmt.Sprintln(step.Name, step.Mode, step.Reason, step.Warnings)
			}
		}
		return err
	})
	return text
}

// serve runs the scheduler of `tarn serve` until stop, or the end of the test.
func (w *world) serve() (stop func()) {
	w.t.Helper()
	server, err := schedule.New(w.t.Context(), w.Dir, pipeline.Options{}, nil)
	w.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Run(ctx); err != nil {
			w.t.Error(err)
		}
	}()
	w.server, stop = server, sync.OnceFunc(func() {
		cancel()
		<-done
		w.server = nil
		w.must(server.Close())
		w.until(func() (bool, any) { return w.org.Subscribers() == 0, "the subscription is still open" })
	})
	w.t.Cleanup(stop)
	return stop
}

// stream serves, and waits until the hand-over is complete and events are applied without a query.
func (w *world) stream() (stop func()) {
	w.t.Helper()
	stop = w.serve()
	w.awaitSubscriber()
	w.settle()
	return stop
}

func (w *world) awaitSubscriber() {
	w.t.Helper()
	w.until(func() (bool, any) { return w.org.Subscribers() == 1, "nothing has subscribed" })
	w.until(func() (bool, any) { status := w.status(); return status.Processing == pipeline.Streaming, status })
}

// settle waits until every event so far is committed, and moves the org's clock past the last query.
func (w *world) settle() {
	w.t.Helper()
	for range 2 { // the first row may come by a poll, ahead of its events
		id := w.insert(values{})
		count := "SELECT COUNT(*) FROM crm WHERE Id = '" + id + "'"
		w.await(count, "1")
		w.org.Delete(id)
		w.await(count, "0")
		w.org.Advance(5 * time.Second)
	}
}

func (w *world) until(check func() (done bool, state any)) {
	w.t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 300*time.Millisecond) {
		done, state := check()
		if done {
			return
		}
		if time.Now().After(deadline) {
			w.t.Fatalf("gave up waiting: %+v\n%s", state, w.history())
		}
		time.Sleep(pause)
	}
}

func (w *world) lines(query string) (lines []string) {
	w.with(func(p *pipeline.Pipeline) error {
		err := p.Query(context.Background(), query, time.Time{}, func(rows *pipeline.Rows) error {
			return rows.Each(context.Background(), func(row schema.Row) error {
				cells := make([]string, len(row))
				for i, value := range row {
					cells[i] = schema.Format(value)
				}
				lines = append(lines, strings.Join(cells, ","))
				return nil
			})
		})
		if err != nil { // such as an object or a field that is yet to come
			lines = []string{err.Error()}
		}
		return nil
	})
	return lines
}

func (w *world) await(query string, want ...string) {
	w.t.Helper()
	w.until(func() (bool, any) {
		got := w.lines(query)
		return slices.Equal(got, want), fmt.Sprintf("%s gives %.60q, not %.60q", query, got, want)
	})
}

// equalsOrg demands that those fields of every row are as in the org: at once, or in time when served.
func (w *world) equalsOrg(fields ...string) {
	w.t.Helper()
	fields = append([]string{"Id"}, fields...)
	var want []string
	for _, row := range w.org.Rows(w.object) {
		cells := make([]string, len(fields))
		for i, field := range fields {
			cells[i] = row[field]
		}
		want = append(want, strings.Join(cells, ","))
	}
	query := "SELECT " + strings.Join(fields, ", ") + " FROM crm ORDER BY Id"
	if w.server != nil {
		w.await(query, want...)
	} else if got := w.lines(query); !slices.Equal(got, want) {
		w.t.Fatalf("the lake has\n%.200q\nand the org\n%.200q", got, want)
	}
}

// byEveryAPI demands that rows come out the same by a bulk job, by REST and from their change events.
func (w *world) byEveryAPI(rows []values, query string, want ...string) {
	w.t.Helper()
	stop := w.stream()
	queries := len(w.org.Requests("/queryAll"))
	for _, row := range rows {
		w.insert(row)
	}
	w.await(query, want...)
	w.expectRequests("/queryAll", queries)
	stop()
	polled, reloaded := w.poll(), w.TryRun(pipeline.RunOptions{Full: true}).Step("crm")
	for _, report := range []pipeline.StepReport{polled, reloaded} {
		if report.RowsRead < int64(len(rows)) || report.Changed()+report.Rejected > 0 {
			w.t.Errorf("reading the same rows again gave %+v\n%q", report, w.lines(query))
		}
	}
}
