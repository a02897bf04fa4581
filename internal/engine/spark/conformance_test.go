package spark_test

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/compile/optimize"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine/enginetest"
	"github.com/tarndata/tarn/internal/schema"
)

var (
	seed       = flag.Uint64("seed", 1, "seed of the random rows")
	sampleRows = flag.Int("rows", 400, "how many random rows the engines are compared on")
)

func TestConformance(t *testing.T) {
	t.Parallel()
	want := []string{"COMPRESS", "JARO_WINKLER_SIMILARITY", "REGEXP_LIKE with a computed regular expression", "WIDTH_BUCKET"}
	if refused := enginetest.Run(t, newEngines(t).onSpark()); !slices.Equal(refused, want) {
		t.Errorf("refused %q, want %q", refused, want)
	}
}

func (e engines) sample(t *testing.T) (*plan.Values, *plan.Parquet) {
	sample := enginetest.Sample(*seed, *sampleRows)
	return sample, e.stored(t, "sample.parquet", must(e.duck.Load(t.Context(), sample.Cols, func(add func(schema.Row) error) (err error) {
		for i := 0; i < len(sample.Rows) && err == nil; i++ {
			err = add(sample.Rows[i])
		}
		return err
	})))
}

func TestSameValuesAsTheEmbeddedEngine(t *testing.T) {
	t.Parallel()
	e := newEngines(t)
	sample, file := e.sample(t)
	enginetest.Compare(t, sample, enginetest.Side{Engine: enginetest.Engine{Rows: e.duck.Collect}, Input: file}, enginetest.Side{Engine: e.onSpark(), Input: file})
}

func (e engines) demandSameRows(t *testing.T, n plan.Node) {
	t.Helper()
	got, want := enginetest.Show(must(e.rowsOnSpark(t.Context(), n))), enginetest.Show(must(e.duck.Collect(t.Context(), n)))
	slices.Sort(got)
	if slices.Sort(want); len(got) != len(want) || len(want) == 0 {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("got  %q\nwant %q", got[i], want[i])
		}
	}
}

func TestExactVariancesKeepEveryDigit(t *testing.T) {
	t.Parallel()
	e := newEngines(t)
	_, file := e.sample(t)
	totals := &plan.Aggregate{Input: file, Groups: plan.FindAll(file, []string{"grp"})}
	narrow := plan.Convert(plan.Find(file, "money"), schema.NumberOf(12, 2))
	for name, x := range map[string]plan.Expr{"var_samp": plan.Find(file, "huge"), "stddev_pop": plan.Find(file, "big"), "var_pop": narrow} {
		totals.Measures = append(totals.Measures, must(plan.NewMeasure(plan.SQL, name, false, x)))
	}
	e.demandSameRows(t, optimize.Plans(totals)[0])
}

func TestFilesAreReadByFieldID(t *testing.T) {
	t.Parallel()
	e, table := newEngines(t), enginetest.Table
	older := e.stored(t, "z*.parquet", table("old:text n:number(4,2)", "x,1.5 y,-"), 1, 3)
	newer := e.stored(t, "a [1]+.parquet", table("old:datetime new:text n:number(30,2)", "2026-01-01,z,2"), 2, 1, 3)
	e.stored(t, "z1.parquet", table("old:text", "stranger"))
	n := &plan.Parquet{Paths: slices.Concat(older.Paths, newer.Paths), Cols: table("a:text b:datetime n:number(30,2)", "").Cols, FieldIDs: []int{1, 2, 3},
		File: plan.NewColumn("file", schema.Integer), Position: plan.NewColumn("position", schema.Integer)}
	rows := enginetest.Show(must(e.rowsOnSpark(t.Context(), plan.OrderBy(n, plan.Ascending(n.Cols[0])...))))
	if got, want := strings.Join(rows, " "), "x,-,1.5,0,0 y,-,-,0,1 z,2026-01-01T00:00:00Z,2,1,0"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	n.Paths = append(n.Paths, e.folder+"/gone.parquet")
	if _, err := e.spark.Hold(t.Context(), n); err == nil || !strings.Contains(err.Error(), "under the same path") {
		t.Errorf("a missing file gave %v", err)
	}
}
