package pipeline_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/storage"
	"github.com/tarndata/tarn/internal/storage/storagetest"
)

const totalsProject = `streams:
  t: {files: t/*.csv, key: id, fields: {id: text, g: text, v: integer}}
transforms:
  totals: {sql: "SELECT g, SUM(v) AS s, MAX(v) AS hi FROM t GROUP BY g", refresh: incremental}
`

// TestEachStorageCallFails breaks storage from the nth call of a run on, then loses what was not synced. Each step
// must be wholly done or not begun, and the next run must finish the job.
func TestEachStorageCallFails(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, totalsProject)
	p.Upsert("t", "id,g,v", "1,a,1", "2,a,2", "3,b,3")
	p.Run()
	root := filepath.Join(p.Dir, ".tarn")
	restore := save(t, root)
	p.Upsert("t", "id,g,v", "1,b,10", "4,c,4")
	p.Delete("t", "2")

	for n := 1; ; n++ {
		restore()
		local, err := storage.NewLocal(root)
		if err != nil {
			t.Fatal(err)
		}
		files := storagetest.NewFaulty(local)
		p.Options.FS = files
		var report *pipeline.RunReport
		p.With(func(opened *pipeline.Pipeline) (err error) {
			files.FailFrom(n)
			report, err = opened.Run(t.Context(), pipeline.RunOptions{})
			return err
		})
		if err := files.PowerCut(t.Context()); err != nil {
			t.Fatal(err)
		}
		p.Options.FS = nil
		expect := func(step int, query, before, after string) {
			if !report.Steps[step].Worked() {
				after = before
			}
			if got := p.CSV(query); got != after {
				t.Fatalf("call %d: after %+v the object holds\n%s", n, report.Steps[step], got)
			}
		}
		expect(0, "SELECT id, v FROM t ORDER BY id", "id,v\n1,1\n2,2\n3,3\n", "id,v\n1,10\n3,3\n4,4\n")
		expect(1, "SELECT g, s FROM totals ORDER BY g", "g,s\na,3\nb,3\n", "g,s\nb,13\nc,4\n")
		p.Run()
		p.Expect("SELECT g, s, hi FROM totals ORDER BY g", "b,13,10", "c,4,4")
		p.ExpectFeedReplays("t")
		p.ExpectFeedReplays("totals")
		if !files.Tripped() {
			t.Log(n-1, "storage calls failed in turn")
			return
		}
	}
}

// TestEachCatalogCallFails refuses one statement of a run, and then every one from there on, through its pass and
// its flush. A step that is reported done must be, the two must agree, and the next run must finish the job.
func TestEachCatalogCallFails(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, totalsProject)
	p.Upsert("t", "id,g,v", "1,a,1", "2,a,2", "3,b,3")
	p.Run()
	restore := save(t, filepath.Join(p.Dir, ".tarn"))
	p.Upsert("t", "id,g,v", "1,b,10", "4,c,4")
	p.Delete("t", "2")

	for n := int64(1); ; n++ {
		restore()
		var report *pipeline.RunReport
		meter, lasting := &catalog.Meter{}, n%2 == 0
		p.Options.Meter = meter
		p.With(func(opened *pipeline.Pipeline) error {
			meter.Statements.Store(0)
			meter.Refuse = func(statement int64) error {
				if statement == n || lasting && statement > n {
					return errors.New("refused")
				}
				return nil
			}
			report, _ = opened.Run(t.Context(), pipeline.RunOptions{})
			meter.Refuse = nil
			return nil
		})
		p.Options.Meter = nil
		loaded, totalled := p.CSV("SELECT SUM(v) AS v FROM t") == "v\n17\n", p.CSV("SELECT SUM(s) AS s FROM totals") == "s\n17\n"
		if done := (pipelinetest.Report{RunReport: report}); loaded != done.Step("t").Worked() || totalled != done.Step("totals").Worked() || totalled && !loaded {
			t.Fatalf("call %d: loaded is %v and totalled %v after %+v", n, loaded, totalled, report.Steps)
		}
		p.Run()
		p.Expect("SELECT g, s, hi FROM totals ORDER BY g", "b,13,10", "c,4,4")
		p.ExpectFeedReplays("totals")
		if meter.Statements.Load() < n {
			t.Log(n-1, "catalog calls failed in turn")
			return
		}
	}
}

// save copies a folder, and gives what puts it back.
func save(t *testing.T, root string) (restore func()) {
	saved := t.TempDir()
	if err := os.CopyFS(saved, os.DirFS(root)); err != nil {
		t.Fatal(err)
	}
	return func() {
		if err := errors.Join(os.RemoveAll(root), os.CopyFS(root, os.DirFS(saved))); err != nil {
			t.Fatal(err)
		}
	}
}
