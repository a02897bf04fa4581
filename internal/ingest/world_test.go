package ingest

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/engine/duck"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

var embedded = duck.New(duck.Options{})

const stepID = "stream/t"

var object = schema.Name{Layer: schema.Lake, Object: "t"}

// world is a project with one stream, t, run as the pipeline runs it.
type world struct {
	*testing.T
	dir   string
	lake  *lake.Lake
	saved int
	// age is added to the wall clock, to let files settle without waiting.
	age time.Duration
	// beforeStage runs between Pending and Stage.
	beforeStage func()
	work        *Work
	gate        hold.Gate
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func newWorld(t *testing.T, settings string) *world {
	t.Parallel()
	w := &world{T: t, dir: filepath.Join(t.TempDir(), "a [b] *")}
	w.define(settings)
	w.lake = must(lake.Open(t.Context(), lake.Options{Root: filepath.Join(w.dir, project.StateDir)}))
	t.Cleanup(func() { w.check(w.lake.Close()) })
	return w
}

// define takes the stream's settings as the inside of a flow map.
func (w *world) define(settings string) {
	if !strings.Contains(settings, "files:") && !strings.Contains(settings, "api:") {
		settings += ", files: in/*"
	}
	w.save("../"+project.MainFile, "streams:\n  t: {"+settings+"}\n")
}

func (w *world) path(name string) string { return filepath.Join(w.dir, "in", name) }

// save writes a file under in/, dated later than all before it. A | in a data file ends a line.
func (w *world) save(name, content string) {
	w.saved++
	at := time.Unix(1_700_000_000+int64(w.saved), 0)
	w.check(os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
	w.check(os.WriteFile(w.path(name), []byte(strings.ReplaceAll(content, "|", "\n")+"\n"), 0o644))
	w.check(os.Chtimes(w.path(name), at, at))
}

func (w *world) remove(names ...string) {
	for _, name := range names {
		w.check(os.Remove(w.path(name)))
	}
}

func (w *world) compile(view *lake.View) (*Stream, lake.StepState, error) {
	p, problems := project.Load(w.dir)
	if len(problems) > 0 {
		w.Fatal(problems)
	}
	var stored *schema.Table
	if table := view.Table(object); table != nil {
		stored = table.Schema
	}
	state := must(view.Step(w.Context(), stepID))
	stream, problems := Compile(w.Context(), p, p.Streams[0], stored, state)
	var faults []error
	for _, problem := range problems {
		if !problem.Warning {
			faults = append(faults, problem)
		}
	}
	return stream, state, errors.Join(faults...)
}

// attempt returns a nil Outcome when there was nothing to do, or nothing to commit.
func (w *world) attempt(full bool) (*Outcome, error) {
	ctx := w.Context()
	view, session := must(w.lake.View(ctx)), embedded.Session()
	defer view.Close()
	defer session.Close()
	stream, state, err := w.compile(view)
	if err != nil {
		return nil, err
	}
	stream.wallClock = func() time.Time { return time.Now().Add(w.age) }
	if w.work, err = stream.Pending(ctx, state, full); err != nil {
		return nil, err
	}
	if w.work.Empty() {
		return nil, w.lake.Commit(ctx, lake.Commit{Step: stepID, Revision: state.Revision, Set: w.work.Stamps})
	}
	if w.beforeStage != nil {
		w.beforeStage()
		w.beforeStage = nil
	}
	outcome, err := stream.Stage(ctx, Env{Lake: w.lake, View: view, Session: session, Now: time.Now(), Gate: w.gate}, w.work)
	if outcome != nil {
		w.check(w.lake.Commit(ctx, lake.Commit{Step: stepID, Revision: state.Revision, Writes: outcome.Writes, Set: outcome.Set, Unset: outcome.Unset}))
	}
	return outcome, err
}

// run runs the stream and checks its rows.
func (w *world) run(want string) *Outcome {
	w.Helper()
	outcome, err := w.attempt(false)
	w.check(err)
	w.expect(w.rows(), want)
	return outcome
}

func (w *world) runFull(want string) {
	w.Helper()
	_, err := w.attempt(true)
	w.check(err)
	w.expect(w.rows(), want)
}

// fail runs the stream and checks that its error holds the words, and that the rows are then as wanted.
func (w *world) fail(words, want string) {
	w.Helper()
	if _, err := w.attempt(false); err == nil || !strings.Contains(err.Error(), words) {
		w.Fatalf("the error is %v; want one with %q", err, words)
	}
	w.expect(w.rows(), want)
}

func (w *world) expect(got, want any) {
	w.Helper()
	if got != want {
		w.Fatalf("got  %v\nwant %v", got, want)
	}
}

func (w *world) expectWarning(outcome *Outcome, words string) {
	w.Helper()
	if !strings.Contains(strings.Join(outcome.Warnings, "\n"), words) {
		w.Fatalf("the warnings are %q; want one with %q", outcome.Warnings, words)
	}
}

func (w *world) print(read func(*lake.View, engine.Session) plan.Node) []string {
	view, session := must(w.lake.View(w.Context())), embedded.Session()
	defer view.Close()
	defer session.Close()
	var lines []string
	for _, row := range must(session.Collect(w.Context(), read(view, session))) {
		cells := make([]string, len(row))
		for i, value := range row {
			cells[i] = schema.Format(value)
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	return lines
}

// rows prints the object's rows in order, between bars: the given fields, or else the visible ones.
func (w *world) rows(fields ...string) string { return w.rowsOf(object, fields...) }

func (w *world) rowsOf(name schema.Name, fields ...string) string {
	lines := w.print(func(view *lake.View, session engine.Session) plan.Node {
		table := view.Table(name)
		if table == nil {
			return plan.Empty(nil)
		}
		if fields == nil {
			fields = table.Schema.VisibleNames()
		}
		return must(table.Scan(w.Context(), session, lake.Read{Fields: fields}))
	})
	slices.Sort(lines)
	return strings.Join(lines, "|")
}

// rejects prints the file, line, field and value of each.
func (w *world) rejects() string {
	return strings.Join(w.print(func(view *lake.View, session engine.Session) plan.Node {
		rows := must(Rejects(w.Context(), view, session, "T"))
		return plan.Select(rows, rows.Columns()[:4]...)
	}), "|")
}

func (w *world) table() *lake.Table {
	view := must(w.lake.View(w.Context()))
	defer view.Close()
	return view.Table(object)
}
