package spark_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

// By default, one query for each kind of stored state: running totals and extremes, recomputed groups, distinct pairs,
// exact variances, match counts, rows arranged by a computed value, a prefix with its keyless total, the clock, and rows in order.
var only = flag.String("only", "^(totals|float_sum|count_distinct|variance|full_join|join_on_rank|page|recent|percentiles|left_band)$",
	"a pattern for the names of the queries of delta's operators.sql that are built on Spark")

const streams = `streams:
  a: {files: a/*.csv, key: id, fields: {id: text, k: integer, g: text, v: "number(10,2)", n: integer, f: float, ts: datetime}}
  b: {files: b/*.csv, key: id, fields: {id: text, k: integer, g: text, w: integer}}
`

func projectOn(address, definitions string) string {
	return "lake: {spark: \"" + address + "\"}\n" + streams + definitions
}

// change upserts and deletes some rows of both streams, and moves the clock.
func change(p *pipelinetest.Project, random *rand.Rand, rows int) {
	moment := func() time.Time { return time.Date(2026, 3, 10, 12*random.IntN(16), 0, 0, 0, time.UTC) }
	id := func() string { return fmt.Sprint("r", random.IntN(20)) }
	p.Now = moment()
	for _, table := range []string{"a:k,g,v,n,f,ts", "b:k,g,w"} {
		name, columns, _ := strings.Cut(table, ":")
		lines := make([]string, rows)
		for i := range lines {
			lines[i] = id()
			for column := range strings.SplitSeq(columns, ",") {
				cell := cmp.Or(map[string]string{
					"g": fmt.Sprint("r", random.IntN(4)), "v": fmt.Sprintf("%d.%d5", random.IntN(9)-1, random.IntN(2)),
					"f": fmt.Sprint(float64(random.IntN(100)) / 7), "ts": moment().Format(time.RFC3339),
				}[column], fmt.Sprint(random.IntN(5)))
				lines[i] += "," + cell[:len(cell)*min(random.IntN(6), 1)] // one in six is null
			}
		}
		p.Upsert(name, "id,"+columns, lines...)
		p.Delete(name, id(), id())
	}
}

func derived(report pipelinetest.Report) []pipeline.StepReport {
	return slices.DeleteFunc(slices.Clone(report.Steps), func(s pipeline.StepReport) bool { return s.Kind == "stream" })
}

// filesOf lists the files of every table, stored state included.
func filesOf(p *pipelinetest.Project) []string {
	return must(filepath.Glob(filepath.Join(p.Dir, ".tarn", "warehouse", "*", "*", "*", "*.parquet")))
}

// beyondSQLTransforms has the other stored state: a hierarchy's walk, and the true result of an output that keeps rows.
const beyondSQLTransforms = `  tree: {engine: spark, refresh: incremental, graph: tree.json}
  kept: {engine: spark, refresh: incremental, write: upsert, sql: 'SELECT id, k FROM b WHERE w > 1'}
insights:
  by_group: {engine: spark, refresh: incremental, sql: 'SELECT g, SUM(w) AS total FROM b GROUP BY g'}
`

const hierarchy = `{"nodes": {
"LOAD": {"action": "load", "sources": [], "parameters": {"dataset": {"name": "b", "type": "analyticsDataset"}, "fields": []}},
"ROLL": {"action": "aggregate", "sources": ["LOAD"], "parameters": {"nodeType": "HIERARCHICAL", "selfField": "id", "parentField": "g",
	"aggregations": [{"action": "SUM", "source": "w", "name": "total"}]}},
"SAVE": {"action": "save", "sources": ["ROLL"], "parameters": {"dataset": {"name": "tree", "type": "analyticsDataset"}, "fields": []}}}}`

func TestASparkBuildThenIncrementalRunsVerify(t *testing.T) {
	t.Parallel()
	definitions := "transforms:\n"
	queries := string(must(os.ReadFile("../../operator/delta/testdata/operators.sql")))
	for _, parts := range regexp.MustCompile(`(?m)^(\w+)(?: (\[.*?\]))?: (.*)$`).FindAllStringSubmatch(queries, -1) {
		if regexp.MustCompile(*only).MatchString(parts[1]) {
			definitions += fmt.Sprintf("  %s: {engine: spark, refresh: incremental, key: %s, sql: %q}\n", parts[1], cmp.Or(parts[2], "null"), parts[3])
		}
	}
	definitions += beyondSQLTransforms
	p, random := pipelinetest.New(t, projectOn(address(t), definitions)), rand.New(rand.NewPCG(*seed, 2))
	p.Write("tree.json", hierarchy)
	for range 2 { // the second leaves delete files for Spark to read
		change(p, random, 14)
		p.Run("a", "b")
	}
	for _, s := range derived(p.Run()) {
		if s.Mode != pipeline.Full || s.Engine != "spark" || s.RowsRead == 0 {
			t.Errorf("first build: %+v", s)
		}
	}
	p.Verify()

	// The embedded engine must find every stored row, of state too, as it would have written it.
	before, embedded := filesOf(p), strings.ReplaceAll(definitions, "engine: spark", "engine: duckdb")
	p.Write("tarn.yaml", projectOn(address(t), sumsFloats.ReplaceAllString(embedded, "${1}spark$2")))
	if p.TryRun(pipeline.RunOptions{Full: true, Names: namesOf(definitions)}).Failed() || !slices.Equal(filesOf(p), before) {
		t.Errorf("a rebuild on the embedded engine changed what Spark stored:\n%q\n%q", before, filesOf(p))
	}

	p.Write("tarn.yaml", projectOn(address(t), definitions))
	for round := range 4 {
		change(p, random, 3)
		for _, s := range derived(p.Run()) {
			if s.Mode == pipeline.Full || s.Engine != "duckdb" {
				t.Errorf("round %d: %+v", round, s)
			}
		}
		p.Verify()
	}

	// Those runs deleted from the stored state. A rebuild reads what is left, and later runs build on its result.
	change(p, random, 3)
	p.Run("a", "b")
	for _, s := range derived(p.TryRun(pipeline.RunOptions{Full: true, Names: namesOf(definitions)})) {
		if s.Mode != pipeline.Full || s.Engine != "spark" {
			t.Errorf("rebuild after a history: %+v", s)
		}
	}
	p.Verify()
	change(p, random, 3)
	p.Run()
	p.Verify()

	p.Write("tarn.yaml", projectOn(address(t), embedded))
	for _, s := range derived(p.Run()) {
		if s.Mode == pipeline.Full && !sumsFloats.MatchString(regexp.MustCompile(`(?m)^  `+s.Name+`:.*$`).FindString(embedded)) {
			t.Errorf("leaving Spark rebuilt %s", s.Name)
		}
	}
	p.Verify()
}

// sumsFloats finds the steps whose state depends on the engine, since only the embedded one has exact sums of floats.
var sumsFloats = regexp.MustCompile(`(?m)^(  \w+: \{engine: )duckdb(.*(?:(?:SUM|AVG|_POP|_SAMP)\((?:f\b|CASE.* f END)|REGR_).*)$`)

func namesOf(definitions string) (names []string) {
	for _, parts := range regexp.MustCompile(`(?m)^  (\w+):`).FindAllStringSubmatch(definitions, -1) {
		names = append(names, parts[1])
	}
	return names
}

func TestARebuildOnSparkWritesOnlyTheDifference(t *testing.T) {
	t.Parallel()
	shared := t.TempDir()
	with := func(engine, sql string) string {
		return fmt.Sprintf("lake: {warehouse: %q, spark: %q}\n%stransforms:\n  out: {engine: %s, key: g, sql: %q}\n", shared, address(t), streams, engine, sql)
	}
	p := pipelinetest.New(t, with("duckdb", "SELECT g, SUM(w) AS total, CAST(MIN(w) AS number(4,1)) AS least, MIN(id) AS gone FROM b GROUP BY g"))
	p.Upsert("b", "id,k,g,w", "1,1,same,1", "2,1,moves,2", "3,1,leaves,3", "4,1,old,4")
	p.Run()
	p.Delete("b", "4")
	p.Run()

	p.Upsert("b", "id,k,g,w", "5,1,moves,5", "6,1,new,6")
	p.Write("tarn.yaml", with("spark", "SELECT g, SUM(w) AS total, CAST(MIN(w) AS number(20,1)) AS least FROM b WHERE g <> 'leaves' GROUP BY g"))
	if s := p.Run().Step("out"); s.Engine != "spark" || s.Mode != pipeline.Full || s.Inserted != 1 || s.Updated != 1 || s.Deleted != 1 {
		t.Errorf("got %+v", s)
	}
	p.Expect("SELECT g, total, least FROM out ORDER BY g", "moves,7,2", "new,6,6", "same,1,1")
	p.Verify()

	p.Write("tarn.yaml", with("spark", "SELECT 'all' AS g, w FROM b"))
	if s := p.TryRun(pipeline.RunOptions{}).Step("out"); s.Mode != pipeline.Failed || !strings.Contains(s.Reason, "share the key g='all':\n  g='all', w=1\n  g='all', w=2") {
		t.Errorf("got %+v", s)
	}
	p.Expect("SELECT g, total, least FROM out ORDER BY g", "moves,7,2", "new,6,6", "same,1,1")
	if left := must(filepath.Glob(filepath.Join(shared, "warehouse", "scratch", "*"))); len(left) > 0 {
		t.Errorf("left behind %q", left)
	}
}

func TestAFailureOnAWorkerNamesTheFieldAndCommitsNothing(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, projectOn(address(t), `transforms:
  parsed: {engine: spark, sql: "SELECT id, CAST(g AS integer) AS code FROM b"}
  squared: {engine: spark, sql: "SELECT id, k + 1 AS fine, w * w AS square FROM b"}
`))
	p.Upsert("b", "id,k,g,w", "1,1,n/a,9000000000")
	report := p.TryRun(pipeline.RunOptions{})
	for name, want := range map[string]string{"parsed": `field code: cannot convert "n/a" to integer`, "squared": "field square: overflow"} {
		if s := report.Step(name); s.Mode != pipeline.Failed || !strings.HasPrefix(s.Reason, want) {
			t.Errorf("got %+v", s)
		}
	}
	demandNoTable(t, p, "parsed")
}

func demandNoTable(t *testing.T, p *pipelinetest.Project, name string) {
	t.Helper()
	p.With(func(opened *pipeline.Pipeline) error {
		if opened.Query(t.Context(), "SELECT * FROM "+name, time.Time{}, func(*pipeline.Rows) error { return nil }) == nil {
			t.Errorf("%s was committed", name)
		}
		return nil
	})
}

// It runs alone, so that each job in the cluster's log is its own.
func TestCancellingARunCancelsItsJobs(t *testing.T) {
	if address(t); started == nil {
		t.Skip("needs the log of a cluster that the test started")
	}
	p := pipelinetest.New(t, projectOn(address(t), `transforms:
  endless:
    engine: spark
    sql: SELECT id FROM b WHERE SHA256(REPEAT(id, 200000)) = g
`))
	lines := make([]string, 200_000)
	for i := range lines {
		lines[i] = fmt.Sprint(i % 100000)
	}
	p.Upsert("b", "id", lines...)
	p.Run("b")
	start := len(started.Log())
	await := func(pattern string) {
		for deadline := time.Now().Add(5 * time.Minute); !regexp.MustCompile(pattern).MatchString(started.Log()[start:]); time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Errorf("the log never showed %s:\n%s", pattern, started.Log()[start:])
				return
			}
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		await("Starting task")
		cancel()
	}()
	p.With(func(opened *pipeline.Pipeline) error {
		if report, err := opened.Run(ctx, pipeline.RunOptions{}); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, %+v", err, report)
		}
		return nil
	})
	await(`Job \d+ cancelled`)
	await(`TaskKilled`)
	demandNoTable(t, p, "endless")
}
