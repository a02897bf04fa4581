package schedule

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
)

const withRunaway = `
streams:
  clicks: {api: {source: web, object: click}, key: id, fields: {id: text, n: integer}}
  orders: {files: in/*.csv, key: id, fields: {id: text, n: integer}}
transforms:
  big: {sql: "SELECT id, n FROM clicks WHERE n > 10"}
  slow: {sql: %q}
  below: {sql: "SELECT c FROM slow", key: c}
`

const (
	endless = "SELECT COUNT(*) AS c FROM orders a, orders b, orders c, orders d WHERE a.n * b.n + c.n * d.n = 7"
	quick   = "SELECT COUNT(*) AS c FROM orders"
)

// runaway is a real scheduler in which the step slow has begun, and would not end for days.
type runaway struct{ *world }

func startRunaway(t *testing.T) runaway {
	w := runaway{newWorld(t, fmt.Sprintf(withRunaway, endless))}
	var lines []string
	for n := range 3000 {
		lines = append(lines, fmt.Sprintf("o%d,%d", n, n))
	}
	w.Upsert("in", "id,n", lines...)
	ctx, cancel := context.WithCancel(context.Background())
	s, err := New(ctx, w.Dir, pipeline.Options{}, nil)
	w.must(err)
	w.s, w.events = s, s.Subscribe(ctx)
	ended := make(chan error)
	go func() { ended <- s.Run(ctx) }()
	w.stop = func() {
		cancel()
		w.must(s.Pipeline().Cancel(context.Background(), ""))
		w.must(<-ended)
		w.must(s.Close())
	}
	w.until(StepStarted, "slow")
	return w
}

func (w runaway) until(kind EventKind, step string) Event {
	w.t.Helper()
	for timeout := time.After(longestWait); ; {
		select {
		case event := <-w.events:
			if event.Kind == kind && (event.Step == step || event.Object == step) {
				return event
			}
		case <-timeout:
			w.t.Fatalf("no %s came for %s", kind, step)
		}
	}
}

func (w runaway) expectOthersFlow(id string) {
	w.t.Helper()
	w.post("clicks", fmt.Sprintf(`[{"id":%q,"n":11}]`, id))
	for query := fmt.Sprintf("SELECT id FROM big WHERE id = '%s'", id); ; {
		if w.until(Committed, "lake.big"); strings.Contains(w.CSV(query), id) {
			return
		}
	}
}

func TestARunawayStepHoldsUpOnlyItsReadersUntilItIsEdited(t *testing.T) {
	w := startRunaway(t)
	w.expectOthersFlow("first")
	w.expectOthersFlow("second")
	w.Write("tarn.yaml", fmt.Sprintf(withRunaway, quick))
	w.until(Committed, "lake.below")
	w.Expect("SELECT c FROM below", "3000")
	w.Verify()
}

func TestARunawayStepCanBeCanceledFromAnotherCommand(t *testing.T) {
	w := startRunaway(t)
	w.expectOthersFlow("first")
	w.With(func(p *pipeline.Pipeline) error { return p.Cancel(t.Context(), "slow") })
	if report := w.until(StepFinished, "slow").Report; !report.Canceled || report.Mode != pipeline.Failed {
		t.Errorf("it ended with %+v", report)
	}
	w.expectOthersFlow("second")
	w.Run("big") // the lock is free
}

func TestPausingARunawayStepStopsIt(t *testing.T) {
	w := startRunaway(t)
	w.expectOthersFlow("first")
	w.With(func(p *pipeline.Pipeline) error { return p.Pause(t.Context(), "slow") })
	if report := w.until(StepFinished, "slow").Report; report.Mode != pipeline.Skipped {
		t.Errorf("it ended with %+v", report)
	}
	w.Run("big")
}
