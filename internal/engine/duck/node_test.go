package duck

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine/enginetest"
	"github.com/tarndata/tarn/internal/schema"
)

func TestMain(m *testing.M) {
	ServeIfChild()
	if err := os.Setenv("TZ", "Asia/Kolkata"); err != nil { // the host's zone must never show
		panic(err)
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newSession(t testing.TB) *Session {
	engine := New(Options{SpillDir: t.TempDir(), InChild: strings.HasPrefix(t.Name(), "TestInAChild/")})
	session := engine.Session()
	t.Cleanup(func() {
		if err := errors.Join(session.Close(), engine.Close()); err != nil {
			t.Error(err)
		}
	})
	return session
}

var table, valueOf, show = enginetest.Table, enginetest.Value, enginetest.Show

func wantRows(t *testing.T, s *Session, n plan.Node, ordered bool, want string) {
	t.Helper()
	rows, err := s.Collect(t.Context(), n)
	if err != nil {
		query, _ := printQuery(n, positionalOutput)
		t.Errorf("%v\n%s", err, query.sql)
		return
	}
	lines := show(rows)
	if !ordered {
		slices.Sort(lines)
	}
	if got := strings.Join(lines, " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func hold(t testing.TB, s *Session, values *plan.Values) *plan.Temp {
	return must(s.Load(t.Context(), values.Cols, func(add func(schema.Row) error) error {
		for _, row := range values.Rows {
			if err := add(row); err != nil {
				return err
			}
		}
		return nil
	}))
}

func TestOrderShowsThroughProjectionsAndFilters(t *testing.T) {
	s := newSession(t)
	rows := table("a:integer b:text", "2,x 1,y -,z 3,w")
	a, b := rows.Cols[0], rows.Cols[1]
	descending := plan.SortKey{Col: a, Descending: true}
	keyed, key := plan.Extend(plan.OrderBy(rows, descending), "k", plan.Key(b, b))
	wantRows(t, s, plan.Select(plan.Where(keyed, plan.Compare(">", key, plan.Text("x"))), b), true, "x y z")
	wantRows(t, s, plan.Select(&plan.Sort{Input: rows, Order: plan.Ascending(a), Limit: 2, Offset: 1}, b), true, "y x")
	wantRows(t, s, plan.Take(plan.OrderBy(rows, descending), 1), true, "3,w")
	wantRows(t, s, plan.Take(rows, math.MaxInt64, descending), true, "3,w 2,x 1,y -,z")
	swapped := &plan.Project{Input: plan.OrderBy(rows, descending), Cols: []*plan.Column{a}, Exprs: []plan.Expr{plan.Negate(a)}}
	wantRows(t, s, swapped, true, "-3 -2 -1 -")
}

func TestRowsWithoutColumns(t *testing.T) {
	s := newSession(t)
	three := &plan.Values{Rows: []schema.Row{{}, {}, {}}}
	for want, n := range map[int64]plan.Node{
		1: plan.Distinct(three),
		2: must(s.Materialize(t.Context(), plan.Select(table("a:text", "x y")))),
		3: hold(t, s, three),
		6: plan.UnionAll(three, three),
		9: &plan.Join{Left: three, Right: three},
		0: plan.Distinct(plan.Empty(nil)),
	} {
		if got := must(s.Count(t.Context(), n)); got != want || len(must(s.Collect(t.Context(), n))) != int(want) {
			t.Errorf("got %d rows, want %d", got, want)
		}
	}
}

func TestSharedNodesPrintOnce(t *testing.T) {
	s := newSession(t)
	var n plan.Node = table("a:integer", "1 2")
	for range 30 {
		n = plan.Distinct(&plan.Union{Inputs: []plan.Node{n, n}, Cols: n.Columns()}, n.Columns()...)
	}
	wantRows(t, s, n, false, "1 2")
}

const (
	everyType = "t:text i:integer a:number(4,2) b:number(9,0) c:number(18,2) d:number f:float o:boolean day:date at:datetime"
	everyRow  = "-,-,-,-,-,-,-,-,-,- " +
		"it's,9223372036854775807,99.99,1,0.01,99999999999999999999999999999.999999999,0.1,true,9999-12-31,2026-08-14T09:30:00.000001Z " +
		"é\x00longer_than_twelve\\,-9223372036854775808,-0.5,-999999999,-9999999999999999.99,-18446744073.709551616,-Infinity,false,0001-01-01,1969-12-31T23:59:59.5Z"
)

func TestValuesSurviveEveryPath(t *testing.T) {
	s, rows := newSession(t), table(everyType, everyRow)
	wantRows(t, s, rows, false, everyRow)
	wantRows(t, s, hold(t, s, rows), false, everyRow)
	ids := []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
	path := filepath.Join(t.TempDir(), "all.parquet")
	if written := must(s.WriteParquet(t.Context(), rows, path, ids)); written != 3 {
		t.Errorf("wrote %d rows", written)
	}
	wantRows(t, s, &plan.Parquet{Paths: []string{path}, Cols: rows.Cols, FieldIDs: ids}, false, everyRow)
}

func TestParquetReadsItsOwnFilesByFieldID(t *testing.T) {
	s := newSession(t)
	dir := filepath.Join(t.TempDir(), "f1=9", "it's [a]*?{b,c}")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	paths := []string{filepath.Join(dir, "z*.parquet"), filepath.Join(dir, "a[1].parquet"), filepath.Join(dir, "z1.parquet")}
	must(s.WriteParquet(t.Context(), table("old:text", "x y"), paths[0], []int{1}))
	must(s.WriteParquet(t.Context(), table("old:datetime new:text", "2026-01-01,z"), paths[1], []int{2, 1}))
	must(s.WriteParquet(t.Context(), table("old:text", "stranger"), paths[2], []int{1}))
	n := &plan.Parquet{Paths: paths[:2], Cols: table("a:text b:datetime", "").Cols, FieldIDs: []int{1, 2},
		File: plan.NewColumn("file", schema.Integer), Position: plan.NewColumn("position", schema.Integer)}
	wantRows(t, s, n, false, "x,-,0,0 y,-,0,1 z,2026-01-01T00:00:00Z,1,0")
	wantRows(t, s, plan.Select(plan.Where(n, plan.Compare("=", n.File, plan.Int(1))), n.Cols[0], n.File), false, "z,1")
	wantRows(t, s, &plan.Parquet{Paths: paths[:2], File: n.File, Position: n.Position}, false, "0,0 0,1 1,0")
	if _, err := s.Collect(t.Context(), &plan.Parquet{Paths: []string{paths[0], filepath.Join(dir, "gone")}, File: n.File}); err == nil {
		t.Error("a missing file was passed over")
	}
}

func TestAJoinOfFilesHashesItsSmallSide(t *testing.T) {
	s := newSession(t)
	file := func(name string, count int) *plan.Parquet {
		rows, path := numbers(t, s, count), filepath.Join(t.TempDir(), name)
		must(s.WriteParquet(t.Context(), rows, path, []int{1, 2}))
		return &plan.Parquet{Paths: []string{path}, Cols: rows.Cols, FieldIDs: []int{1, 2}, Layout: []plan.StoredField{{ID: 1, Name: "n"}, {ID: 2, Name: "t"}}}
	}
	large, small := file("large", 50_000), file("small", 70)
	for _, sides := range [][2]*plan.Parquet{{large, small}, {small, large}} {
		query := must(printQuery(plan.JoinOn(plan.Inner, sides[0], sides[1], sides[0].Cols[1:], sides[1].Cols[1:]), positionalOutput))
		query.sql = "EXPLAIN (FORMAT json) " + query.sql
		var explained string
		err := s.execute(t.Context(), query, false, rowSink([]schema.Type{schema.Text, schema.Text}, func(row schema.Row) bool {
			explained = row[1].(string)
			return true
		}))
		// The side that is hashed comes second.
		if probed, hashed := strings.Index(explained, `"50000"`), strings.Index(explained, `"70"`); err != nil || probed < 0 || hashed < probed {
			t.Errorf("%v\n%s", err, explained)
		}
	}
}

func numbers(t testing.TB, s *Session, count int) *plan.Temp {
	return must(s.Load(t.Context(), table("n:integer t:text", "").Cols, func(add func(schema.Row) error) error {
		for i := range count {
			if err := add(schema.Row{int64(i), fmt.Sprintf("row number %d", i)}); err != nil {
				return err
			}
		}
		return nil
	}))
}

func TestEachStreamsAndStops(t *testing.T) {
	s := newSession(t)
	rows := numbers(t, s, 100_000)
	endless := &plan.Join{Left: rows, Right: plan.Rename(rows)}
	enough, seen := errors.New("enough"), 0
	if err := s.Each(t.Context(), endless, func(schema.Row) error {
		if seen++; seen == 5000 {
			return enough
		}
		return nil
	}); !errors.Is(err, enough) {
		t.Fatal(err)
	}
	next := int64(0)
	if err := s.Each(t.Context(), plan.OrderBy(rows, plan.Ascending(rows.Cols[0])...), func(row schema.Row) error {
		if next++; row[0] != next-1 || row[1] != fmt.Sprintf("row number %d", next-1) {
			return fmt.Errorf("row %d is %v", next, row)
		}
		return nil
	}); err != nil || next != 100_000 {
		t.Fatal(next, err)
	}
}

func TestEachMayFeedALoader(t *testing.T) {
	s := newSession(t)
	rows := numbers(t, s, 300_000)
	copied := must(s.Load(t.Context(), rows.Cols, func(add func(schema.Row) error) error { return s.Each(t.Context(), rows, add) }))
	if got := must(s.Count(t.Context(), plan.Distinct(copied, rows.Cols[0]))); got != rows.Rows {
		t.Errorf("copied %d rows", got)
	}
}

func TestCancelStopsAStatement(t *testing.T) {
	s := newSession(t)
	rows := numbers(t, s, 500_000)
	other := plan.Rename(rows)
	ctx, cancel := context.WithCancel(t.Context())
	goBodies["cancel"] = func(args schema.Row, _ schema.Type) (schema.Value, error) {
		cancel()
		return args[0], nil
	}
	defer delete(goBodies, "cancel")
	started := plan.Where(rows, plan.NotNull(&plan.Call{Func: "cancel", Args: []plan.Expr{rows.Cols[0]}, T: schema.Integer}))
	endless := &plan.Join{Left: started, Right: other, On: plan.Compare("=", plan.Key(rows.Cols[1], other.Columns()[1]), plan.Text("x"))}
	if _, err := s.Materialize(ctx, endless); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	wantRows(t, s, table("a:integer", "1"), false, "1")
}

func TestLoaderLeavesOutARowThatDoesNotFit(t *testing.T) {
	s := newSession(t)
	loader := must(s.NewLoader(t.Context(), table("a:text b:number(3,1)", "").Cols))
	if err := loader.Add(schema.Row{nil, valueOf("100", schema.Number)}); err == nil || !strings.Contains(err.Error(), "field b") {
		t.Errorf("got %v", err)
	}
	if err := loader.Add(schema.Row{"x\xff", valueOf("1.25", schema.Number)}); err != nil {
		t.Fatal(err)
	}
	wantRows(t, s, must(loader.Finish()), false, "x\uFFFD,1.3")
}

func TestAFilterGuardsWhatComesAfterIt(t *testing.T) {
	s := newSession(t)
	rows := table("code:text", strings.Repeat("x 12 ", 30_000))
	code := rows.Cols[0]
	digits := plan.Where(hold(t, s, rows), must(plan.NewCall(plan.SQL, "regexp_like", must(plan.NewCall(plan.SQL, "lower", code)), plan.Text(`^\d+$`))))
	wantRows(t, s, plan.Distinct(plan.Where(digits, plan.Compare("=", plan.Convert(code, schema.Integer), plan.Int(12))), code), false, "12")
}

func TestALongChainOfWideProjectionsFitsInMemory(t *testing.T) {
	const steps = 300
	engine := (New(Options{SpillDir: t.TempDir(), MemoryLimit: 400 << 20}))
	defer engine.Close()
	s := engine.Session()
	defer s.Close()
	var n plan.Node = hold(t, s, table("a:text", "x y"))
	last := n.Columns()[0]
	for range steps {
		n, last = plan.Extend(n, "a", plan.If(plan.Compare("=", last, plan.Text("x")), plan.Text("y"), plan.Text("x")))
	}
	wantRows(t, s, n, false, strings.Repeat("x,y,", steps/2)+"x "+strings.Repeat("y,x,", steps/2)+"y")
}
