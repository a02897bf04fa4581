package schedule

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/ingest/api"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

const longestWait = time.Minute

type fakeClock struct {
	mu  sync.Mutex
	now time.Time
}

func (c *fakeClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

func (c *fakeClock) At(time.Time) <-chan time.Time { return nil }

func (c *fakeClock) set(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = now
}

// world stands in for Run, so that a test says when time passes. The watcher is the real one.
type world struct {
	*pipelinetest.Project
	t      *testing.T
	time   *fakeClock
	s      *Scheduler
	events <-chan Event
	stop   func()
}

func newWorld(t *testing.T, definitions string) *world {
	t.Parallel()
	w := &world{Project: pipelinetest.New(t, definitions), t: t, stop: func() {}}
	w.time = &fakeClock{now: w.Now}
	t.Cleanup(func() { w.stop() })
	return w
}

// start starts the scheduler, again if need be, and lets it catch up.
func (w *world) start() []string {
	w.t.Helper()
	w.stop()
	ctx, cancel := context.WithCancel(context.Background())
	options := w.Options
	options.Now = w.time.Now
	s, err := open(ctx, w.Dir, options, nil, w.time)
	w.must(err)
	s.patience = 0
	var watching sync.WaitGroup
	watching.Go(func() { s.watcher.run(ctx) })
	w.s, w.events = s, s.Subscribe(ctx)
	w.stop = sync.OnceFunc(func() {
		cancel()
		watching.Wait()
		w.must(s.Close())
	})
	return w.pass(0)
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// pass lets time go by, stopping wherever the scheduler asks. It lists the steps that worked, and with ! those that failed.
func (w *world) pass(span time.Duration) (ran []string) {
	for _, event := range w.watch(span) {
		if event.Kind == StepFinished && event.Report.Mode == pipeline.Failed {
			ran = append(ran, event.Step+"!")
		} else if event.Kind == StepFinished && event.Report.Worked() {
			ran = append(ran, event.Step)
		}
	}
	return ran
}

func (w *world) watch(span time.Duration) (events []Event) {
	end := w.time.Now().Add(span)
	for {
		w.s.work(w.t.Context())
		w.s.beside.Wait()
		next := earliest(w.s.startDeliveries(w.t.Context()), w.s.startUpkeep(w.t.Context()), w.s.nextRound(), w.s.nextReload())
		for w.s.beside.Wait(); len(w.events) > 0; {
			events = append(events, <-w.events)
		}
		if !hasCome(next, end) {
			w.time.set(end)
			return events
		}
		w.time.set(latest(next, w.time.Now()))
	}
}

// await waits for the watcher to make something true.
func (w *world) await(what string, holds func() bool) {
	w.t.Helper()
	for timeout := time.After(longestWait); ; {
		w.s.mu.Lock()
		done := holds()
		w.s.mu.Unlock()
		if done {
			return
		}
		select {
		case <-w.s.nudged:
		case <-timeout:
			w.t.Fatalf("the scheduler never noticed %s", what)
		}
	}
}

// quiet waits until the watcher has handled every change made so far.
func (w *world) quiet() {
	w.t.Helper()
	const marker = ".tarn/scheduler/" + pipeline.PausePrefix + "marker"
	w.Write(marker, "")
	w.await("a pause", func() bool { return slices.Contains(w.s.pauses.Steps, "marker") })
	w.must(os.Remove(filepath.Join(w.Dir, marker)))
	w.await("a pause's end", func() bool { return !slices.Contains(w.s.pauses.Steps, "marker") })
}

func (w *world) post(stream, records string) {
	w.t.Helper()
	for _, at := range w.s.Endpoints() {
		if at.Stream.Source().Name == stream {
			_, err := at.Append(api.Upsert, []byte(records))
			w.must(err)
			w.s.Arrived(at)
			return
		}
	}
	w.t.Fatalf("no endpoint for %s", stream)
}

func (w *world) expectRan(got []string, want string) {
	w.t.Helper()
	if strings.Join(got, " ") != want {
		w.t.Fatalf("ran %q, want %q", got, want)
	}
}

func (w *world) runs() int {
	history, err := w.s.Pipeline().History(w.t.Context(), 0)
	w.must(err)
	return len(history)
}

func (w *world) lag(object string) Lag {
	lags := w.s.Lag()
	return lags[slices.IndexFunc(lags, func(lag Lag) bool { return lag.Object == object })]
}
