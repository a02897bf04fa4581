package schedule

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/testing/pgtest"
)

func TestSchedulersShareWorkPausesAndCronTimes(t *testing.T) {
	a := newWorld(t, "")
	definitions := shop + "  hourly: {sql: 'SELECT id FROM clicks', schedule: '@hourly'}\n" +
		fmt.Sprintf("lake: {warehouse: %q, catalog: %q, lease: 1m}\n", t.TempDir(), pgtest.Start(t, pgtest.Options{}).URL("postgres"))
	a.Write("tarn.yaml", definitions)
	b := &world{Project: pipelinetest.New(t, definitions), t: t, time: &fakeClock{now: a.Now}, stop: func() {}}
	a.start()
	b.start()
	defer func() { a.stop(); b.stop() }()
	go b.s.hearOthers(t.Context())

	// The first server applies records, and leaves what follows undone.
	a.must(a.s.Pipeline().Pause(t.Context(), "big"))
	b.await("the pause", func() bool { return b.s.pauses.Holds("transform:big") })
	a.readPauses()
	a.post("clicks", `[{"id":"a","n":11}]`)
	a.expectRan(a.pass(time.Minute), "clicks")
	b.await("the commit", func() bool { return b.s.look })
	b.expectRan(b.pass(time.Minute), "")
	a.must(a.s.Pipeline().Resume(t.Context(), ""))
	b.await("the pause's end", func() bool { return len(b.s.pauses.Steps) == 0 })
	b.expectRan(b.pass(time.Minute), "big counted")

	a.expectRan(a.pass(time.Hour), "hourly")
	b.post("clicks", `[{"id":"b","n":1}]`)
	b.expectRan(b.pass(time.Hour), "clicks big")
	b.expectRan(b.pass(time.Hour), "hourly")

	// A server with an older definition leaves the step to the one with the newer.
	b.Write("tarn.yaml", strings.Replace(definitions, "n > 10", "n > 0", 1))
	b.expectRan(b.start(), "big counted")
	a.readPauses()
	a.post("clicks", `[{"id":"c","n":2}]`)
	a.expectRan(a.pass(time.Minute), "clicks")
	b.s.otherWriterCommitted()
	b.expectRan(b.pass(time.Minute), "big counted")
	a.Expect("SELECT id FROM big ORDER BY id", "a", "b", "c")
}

func (w *world) readPauses() { w.s.readPauses(w.t.Context()) }
