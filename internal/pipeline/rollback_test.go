package pipeline_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

func rollBack(t *testing.T, p *pipelinetest.Project, stream string, version int64) (report *pipeline.RollbackReport) {
	t.Helper()
	p.With(func(opened *pipeline.Pipeline) (err error) {
		report, err = opened.Rollback(t.Context(), stream, version, false)
		return err
	})
	return report
}

func versionOf(t *testing.T, p *pipelinetest.Project, object string) (version int64) {
	p.With(func(opened *pipeline.Pipeline) error {
		described, err := opened.Describe(t.Context(), object)
		version = described.Version
		return err
	})
	return version
}

func TestRollbackGivesAnyVersionsRowsAndKeepsThem(t *testing.T) {
	for seed, settings := range []string{"", "modified: at, ", "write: partial, "} {
		t.Run(settings, func(t *testing.T) {
			t.Parallel()
			p := pipelinetest.NewVarying(t, "streams:\n  s: {files: in/*.csv, key: id, "+settings+"fields: {id: integer, v: integer, at: integer}}\n"+
				"transforms:\n  total: {sql: 'SELECT SUM(v) AS v, COUNT(*) AS n FROM s'}\nchecks:\n  few: {object: s, max_removed: 1, on_fail: warn}\n")
			const all = "SELECT * FROM s ORDER BY id"
			random, states := rand.New(rand.NewPCG(uint64(seed), 1)), map[int64]string{}
			for round := range 24 {
				if round > 2 && random.IntN(3) == 0 {
					to := 1 + random.Int64N(versionOf(t, p, "s")-1)
					rollBack(t, p, "s", to)
					if p.TryRun(pipeline.RunOptions{Full: round%2 == 0}); p.CSV(all) != states[to] {
						t.Fatalf("round %d: version %d had\n%s, not\n%s", round, to, states[to], p.CSV(all))
					}
				} else {
					p.Upsert("in", "id,v,at", fmt.Sprint(random.IntN(6), ",", round, ",", round), fmt.Sprint(6+random.IntN(3), ",", round, ",", round))
					p.Delete("in", fmt.Sprint(random.IntN(6)))
					p.Run()
				}
				states[versionOf(t, p, "s")] = p.CSV(all)
				p.Verify()
			}
		})
	}
}

func TestAnUndoneFileLoadsOnceItIsMended(t *testing.T) {
	for _, path := range []string{"in/2.csv", "in/1.csv"} {
		p := pipelinetest.New(t, "streams:\n  s: {files: in/*.csv, key: id, fields: {id: text, v: integer}}\n")
		p.Write("in/1.csv", "id,v\na,1\n")
		p.Run()
		p.Write(path, "id,v\na,100\nb,2\nc,bad\n")
		p.Run()
		if report := rollBack(t, p, "s", 1); len(report.Undone) != 1 || report.Version != 3 {
			t.Errorf("%+v", report)
		}
		p.TryRun(pipeline.RunOptions{Full: true})
		p.Expect("SELECT * FROM s", "a,1")
		p.Write(path, "id,v\na,3\nb,2\n")
		p.Run()
		p.Expect("SELECT * FROM s ORDER BY id", "a,3", "b,2")
	}
}

func TestRollbackOfAReplacement(t *testing.T) {
	p := pipelinetest.New(t, "streams:\n  s: {files: in/*.csv, key: id, write: replace, fields: {id: text, v: integer}}\n")
	p.Write("in/1.csv", "id,v\na,1\nb,2\n")
	p.Write("in/2.csv", "id,v\nc,3\n")
	p.Run()
	p.Write("in/1.csv", "id,v\na,100\n")
	p.Run()
	rollBack(t, p, "s", 1)
	p.TryRun(pipeline.RunOptions{Full: true})
	p.Expect("SELECT * FROM s ORDER BY id", "a,1", "b,2", "c,3")
	p.Write("in/2.csv", "id,v\nc,4\n")
	if reason := p.TryRun(pipeline.RunOptions{}).Step("s").Reason; !strings.Contains(reason, "in/1.csv was rolled back") {
		t.Errorf("the reason is %q", reason)
	}
	p.Write("in/1.csv", "id,v\na,5\n")
	p.Run()
	p.Expect("SELECT * FROM s ORDER BY id", "a,5", "c,4")
}

func TestRollbackForgetsTheDeletionsThatItUndoes(t *testing.T) {
	p := pipelinetest.New(t, "streams:\n  s: {files: in/*.csv, key: id, modified: at, fields: {id: text, at: integer}}\n")
	p.Upsert("in", "id,at", "a,1", "b,1")
	p.Run()
	p.Write("in/Deletion_x.csv", "id,at\na,9\n")
	p.Run()
	rollBack(t, p, "s", 1)
	p.Upsert("in", "id,at", "a,2")
	if err := os.Rename(filepath.Join(p.Dir, "in/Deletion_x.csv"), filepath.Join(p.Dir, "in/Deletion_y.csv")); err != nil {
		t.Fatal(err)
	}
	p.Run()
	p.Expect("SELECT * FROM s ORDER BY id", "a,2", "b,1")
}
