package pipeline_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/testing/pgtest"
	"github.com/tarndata/tarn/internal/testing/s3test"
)

func branchOf(t *testing.T, parent *pipelinetest.Project) *pipelinetest.Project {
	t.Helper()
	branch := pipelinetest.New(t, "")
	branch.Now = parent.Now
	if err := os.Remove(filepath.Join(branch.Dir, "tarn.yaml")); err != nil {
		t.Fatal(err)
	}
	parent.With(func(opened *pipeline.Pipeline) error { _, err := opened.NewBranch(t.Context(), branch.Dir); return err })
	return branch
}

func edit(t *testing.T, p *pipelinetest.Project, pairs ...string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(p.Dir, "tarn.yaml"))
	edited := strings.NewReplacer(pairs...).Replace(string(text))
	if err != nil || edited == string(text) {
		t.Fatalf("%q edits nothing: %v", pairs, err)
	}
	p.Write("tarn.yaml", edited)
}

func diffOf(t *testing.T, p *pipelinetest.Project) (lines []string) {
	t.Helper()
	p.With(func(opened *pipeline.Pipeline) error {
		report, err := opened.Diff(t.Context())
		for _, o := range report.Objects {
			fields, _ := json.Marshal(o.Fields)
			lines = append(lines, fmt.Sprintf("%s %s +%d ~%d -%d %v %s", o.Name, o.Status, o.Inserted, o.Updated, o.Deleted, o.MatchedBy, strings.ReplaceAll(string(fields), `"`, "")))
		}
		return err
	})
	return lines
}

func promote(t *testing.T, p *pipelinetest.Project) (err error) {
	p.With(func(opened *pipeline.Pipeline) error { _, err = opened.Promote(t.Context(), false); return nil })
	return err
}

// tryABranch follows one from its making to an erasure and its end, in a lake with those settings.
func tryABranch(t *testing.T, settings string) {
	w := newTown(pipelinetest.NewVarying(t, people+"lake: {retention: 0s"+settings+"}\n"), 4)
	w.change()
	branch, began := branchOf(t, w.Project), others(t, w.Project, time.Time{})
	if copied, _ := filepath.Glob(filepath.Join(branch.Dir, ".tarn/warehouse/*")); len(copied) > 0 || len(diffOf(t, branch)) > 0 {
		t.Errorf("a new branch has %q, and differs in %q", copied, diffOf(t, branch))
	}
	edit(t, branch, "SELECT t.id, t.subject, s.tier", "SELECT t.id, t.subject, s.age")
	for _, step := range branch.Run().Steps {
		if step.Worked() != (step.Name == "helped") {
			t.Errorf("in the branch, %s is %s: %s", step.Name, step.Mode, step.Reason)
		}
	}
	if err := promote(t, branch); err != nil {
		t.Fatal(err)
	}
	w.Run()
	if got, shown := others(t, w.Project, time.Time{}), others(t, branch, time.Time{}); !slices.Equal(got, shown) || slices.Equal(got, began) {
		t.Errorf("production has\n%q, and the branch showed\n%q", got, shown)
	}

	shown := others(t, branch, time.Time{})
	for range 3 {
		w.change()
		w.With(func(opened *pipeline.Pipeline) error { _, err := opened.Maintain(t.Context(), true); return err })
	}
	w.Upsert("orders", "id,customer,amount", "op7q0,sp7q,1", "op7q1,sp7q,1", "op7q2,sp7q,1") // with no past, a deleted order leads to no lines
	w.Run()
	branch.TryRun(pipeline.RunOptions{Full: true})
	branch.Verify()
	mustErase(t, w.Project, byEmail("p7q@example.com"))
	if got := others(t, branch, time.Time{}); !slices.Equal(got, shown) || len(outFiles(branch)) > 0 {
		t.Errorf("the branch has\n%q, not\n%q, and sent %q", got, shown, outFiles(branch))
	}
	expectNoTrace(t, branch, "p7q")
	expectNoTrace(t, w.Project, "p7q")
	w.With(func(opened *pipeline.Pipeline) error { return opened.DropBranch(t.Context(), branch.Dir) })
	if _, err := pipeline.Open(t.Context(), branch.Dir, pipeline.Options{}); err == nil || !strings.Contains(err.Error(), "was dropped") {
		t.Errorf("opening a dropped branch gives %v", err)
	}
	w.change()
	w.Verify()
}

func TestABranchOutlivesItsParentsPast(t *testing.T) { tryABranch(t, "") }

func TestABranchOfASharedLakeOnS3(t *testing.T) {
	store, database := s3test.Start(t), pgtest.Start(t, pgtest.Options{})
	store.Setenv(t)
	warehouse, catalog := store.NewLocation(t), database.Database(t, "lake")
	t.Setenv("CATALOG", catalog)
	tryABranch(t, fmt.Sprintf(`, warehouse: %q, catalog: "${CATALOG}"`, warehouse))
	for _, location := range store.List(t, warehouse) {
		content, err := pipelinetest.Decoded(location, []byte(store.Get(t, location)))
		if found := pipelinetest.TracesIn(location, content, "sp7q", "p7q@"); err != nil || len(found) > 0 {
			t.Error(found, err)
		}
	}
	for _, table := range []string{"values", "settings", "reports", "commits", "snapshots"} {
		if found := pgtest.Exec(t, catalog, "SET bytea_output = escape; SELECT t::text FROM tarn_"+table+" t WHERE t::text ILIKE '%p7q%'"); len(found) > 0 {
			t.Error(found)
		}
	}
}

const small = `streams:
  s: {files: in/*.csv, key: id, fields: {id: text, code: text, v: integer}}
transforms:
  a: {sql: "SELECT id, code, v FROM s", key: id}
  b: {sql: "SELECT id, v FROM s"} # stays
  c: {sql: "SELECT code, v FROM s", key: code}
  slow: {sql: "SELECT SUM(v) AS v FROM s", schedule: manual, refresh: incremental}
`

func newSmall(t *testing.T) *pipelinetest.Project {
	p := pipelinetest.New(t, small)
	p.Upsert("in", "id,code,v", "1,x,10", "2,y,20", "3,z,30")
	p.Run("a", "b", "c", "slow")
	return p
}

func TestDiffSurvivesNewKeysAndFields(t *testing.T) {
	p := newSmall(t)
	p.Upsert("in", "id,code,v", "3,z,31")
	p.Run()
	branch := branchOf(t, p)
	edit(t, branch, `v FROM s", key: id`, `v * 2 AS v FROM s WHERE id <> '1'", key: code`, "  b: {", "  d: {", `SELECT code, v FROM s", key: code`, `SELECT UPPER(code) AS big, v FROM s", key: big`,
		"v: integer}", "v: integer, more: text}")
	if mode := branch.Run("a", "c", "d", "slow").Step("slow").Mode; mode != pipeline.Incremental {
		t.Errorf("a step that lagged is %s in the branch", mode)
	}
	want := []string{
		"lake.a changed +0 ~2 -1 [code] [{name:v,change:values,rows:2}]",
		"lake.b removed +0 ~0 -3 [] []",
		"lake.c changed +0 ~0 -0 [] [{name:big,change:added,rows:0},{name:code,change:removed,rows:0}]",
		"lake.d added +3 ~0 -0 [] []",
		"lake.s changed +0 ~0 -0 [] [{name:more,change:added,rows:0}]",
		"lake.slow changed +0 ~1 -0 [] [{name:v,change:values,rows:1}]",
	}
	if got := diffOf(t, branch); !slices.Equal(got, want) {
		t.Errorf("the diff is\n%s", strings.Join(got, "\n"))
	}
}

func TestPromoteMergesOrRefuses(t *testing.T) {
	p := newSmall(t)
	branch := branchOf(t, p)
	read := func() string { text, _ := os.ReadFile(filepath.Join(p.Dir, "tarn.yaml")); return string(text) }
	refuses := func(words string) {
		t.Helper()
		before := read()
		if err := promote(t, branch); err == nil || !strings.Contains(err.Error(), words) || read() != before {
			t.Errorf("got %v, want a refusal with %q", err, words)
		}
	}
	edit(t, p, "SELECT id, v FROM s", "SELECT id, v + 1 AS v FROM s")
	edit(t, branch, "SELECT id, v FROM s", "SELECT id, v + 2 AS v FROM s")
	refuses("both sides have edited transforms: b")

	edit(t, branch, "SELECT id, v + 2 AS v FROM s", "SELECT id, v FROM s", "id, code, v FROM", "id, v FROM")
	edit(t, p, "  slow:", "  e: {sql: 'SELECT id, code FROM a'}\n  slow:")
	refuses("would have faults")

	edit(t, p, "id, code FROM a", "id FROM a")
	branch.Write("defs/checks.yaml", "checks:\n  small: {object: s, expect: v < 30}\n")
	branch.TryRun(pipeline.RunOptions{})
	refuses("is held in this branch")

	branch.Write("defs/checks.yaml", "checks:\n  small: {object: s, expect: v < 99}\n")
	edit(t, branch, "  c: {sql: \"SELECT code, v FROM s\", key: code}\n", "")
	if err := promote(t, branch); err != nil {
		t.Fatal(err)
	}
	if text := read(); !strings.Contains(text, "# stays") || strings.Contains(text, "  c:") || len(p.Run().Step("s").Checks) != 1 {
		t.Errorf("production has\n%s", text)
	}
	p.Expect("SELECT a.*, b.v FROM a JOIN b ON a.id = b.id JOIN e ON e.id = a.id WHERE a.id = '1'", "1,10,11")
}

func TestAPromotionThatWasCutShortIsFinished(t *testing.T) {
	p := newSmall(t)
	texts, _ := json.Marshal(map[string]string{"tarn.yaml": strings.Replace(small, "  b: {", "  x: {", 1), "defs/y.yaml": "transforms:\n  y: {sql: SELECT id FROM x}\n"})
	p.Write(".tarn/saving", string(texts))
	p.Run()
	p.Expect("SELECT COUNT(*) FROM y", "3")
}
