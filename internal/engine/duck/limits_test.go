package duck

import (
	"context"
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// TestInAChild repeats the tests of what passes between a session and DuckDB. newSession goes by its name.
func TestInAChild(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"conformance": TestConformance, "no columns": TestRowsWithoutColumns, "values": TestValuesSurviveEveryPath,
		"casts": TestCastsAreAsPlanConvertsValues, "order": TestLargeResultsKeepTheirOrder, "stop": TestEachStreamsAndStops,
		"loader": TestEachMayFeedALoader, "failures": TestFailuresNameWhereTheyEndUp,
		"late failure": TestAFailureLateInAStreamIsReported,
	} {
		t.Run(name, test)
	}
}

func newEngine(t *testing.T, options Options) *Engine {
	t.Parallel()
	options.SpillDir = t.TempDir()
	e := New(options)
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Error(err)
		}
		if left := must(os.ReadDir(e.options.SpillDir)); len(left) > 0 {
			t.Errorf("it left %v", left)
		}
	})
	return e
}

// eachOf computes an expression of a text of a thousand letters, for so many rows, in a session of its own.
func eachOf(ctx context.Context, e *Engine, rows int, of func(text plan.Expr) plan.Expr, visit func(schema.Value)) error {
	s, text := e.Session(), plan.NewColumn("text", schema.Text)
	defer s.Close()
	input, err := s.Load(ctx, []*plan.Column{text}, func(add func(schema.Row) error) (err error) {
		for i := 0; i < rows && err == nil; i++ {
			err = add(schema.Row{strings.Repeat("x", 1000)})
		}
		return err
	})
	if err != nil {
		return err
	}
	value := of(text)
	computed := &plan.Project{Input: input, Exprs: []plan.Expr{value}, Cols: []*plan.Column{plan.NewColumn("value", value.Type())}}
	return s.Each(ctx, computed, func(row schema.Row) error {
		visit(row[0])
		return nil
	})
}

func squared(text plan.Expr) plan.Expr {
	return plan.Apply("replace", schema.Text, text, plan.Text("x"), text)
}

func wantAnswers(t *testing.T, e *Engine) {
	t.Helper()
	var letters int
	if err := eachOf(t.Context(), e, 20, squared, func(v schema.Value) { letters += len(v.(string)) }); err != nil || letters != 20_000_000 {
		t.Errorf("the next query gave %d letters: %v", letters, err)
	}
}

func wantFailure(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q", err, text)
	}
}

func TestLongTextsEndOnlyTheChild(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux, which tells a child's memory")
	}
	e := newEngine(t, Options{MemoryLimit: 128 << 20, InChild: true})
	uncounted := func(text plan.Expr) plan.Expr { return plan.Apply("md5", schema.Text, squared(text)) } // only a result counts
	wantFailure(t, eachOf(t.Context(), e, 2000, uncounted, func(schema.Value) {}), "passed 512 MiB")
	wantAnswers(t, e)
}

func TestTextsFromGoThatPassTheMemoryLimitFailOnlyTheirStatement(t *testing.T) {
	e := newEngine(t, Options{MemoryLimit: 128 << 20})
	repeated := func(text plan.Expr) plan.Expr { return plan.Apply("repeat", schema.Text, text, plan.Int(1000)) }
	wantFailure(t, eachOf(t.Context(), e, 2000, repeated, func(schema.Value) {}), "out of memory")
	wantAnswers(t, e)

	s, text := e.Session(), plan.NewColumn("text", schema.Text)
	defer s.Close()
	huge := &change.Set{Types: []schema.Type{schema.Text}, Columns: [][]change.Cell{{must(change.Encode(strings.Repeat("x", 130<<20), schema.Text))}}, Rows: 1}
	_, err := s.Collect(t.Context(), plan.Where(plan.Held([]*plan.Column{text}, huge), plan.Apply("contains", schema.Boolean, text, plan.Text("y"))))
	wantFailure(t, err, "out of memory")
	wantAnswers(t, e)
}

func TestCancelSparesAChildThatStops(t *testing.T) {
	e := newEngine(t, Options{InChild: true})
	ctx, cancel := context.WithCancel(t.Context())
	if err := eachOf(ctx, e, 100, squared, func(schema.Value) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	first := e.child
	if wantAnswers(t, e); e.child != first {
		t.Error("the child was replaced")
	}
}

func TestARowPastTheLimitStaysInTheChild(t *testing.T) {
	e := newEngine(t, Options{InChild: true})
	huge := func(text plan.Expr) plan.Expr {
		return plan.Apply("replace", schema.Text, squared(text), plan.Text("x"), plan.Text(strings.Repeat("y", 68)))
	}
	wantFailure(t, eachOf(t.Context(), e, 1, huge, func(schema.Value) { t.Error("the row came") }), "over 64 MiB")
	wantAnswers(t, e)
}

func TestACallThatWillNotStopEndsTheChild(t *testing.T) {
	e := newEngine(t, Options{InChild: true})
	wantAnswers(t, e)
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	endless := func(text plan.Expr) plan.Expr {
		return plan.Apply("levenshtein", schema.Integer, squared(text), squared(text))
	}
	if err := eachOf(ctx, e, 1, endless, func(schema.Value) {}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	wantAnswers(t, e)
}

func TestAChildThatDiesFailsItsSessionsAndIsReplaced(t *testing.T) {
	e := newEngine(t, Options{InChild: true})
	wantFailure(t, eachOf(t.Context(), e, 20, squared, func(schema.Value) { e.child.child.Stop() }), "ended (signal: killed)")
	wantAnswers(t, e)

	s, number := e.Session(), plan.NewColumn("n", schema.Integer)
	defer s.Close()
	loaded := must(s.Load(t.Context(), []*plan.Column{number}, func(add func(schema.Row) error) (err error) {
		for i := int64(0); i < 100_000 && err == nil; i++ {
			err = add(schema.Row{i})
		}
		return err
	}))
	_ = e.child.stop(nil)
	wantAnswers(t, e)
	_, err := s.Collect(t.Context(), loaded)
	wantFailure(t, err, "send the query again")
}
