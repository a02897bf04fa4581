package delta_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

func TestLimitRefillsItsReserve(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, `streams: {t: {files: t/*.csv, key: id, fields: {id: integer}}}
transforms: {first: {sql: "SELECT id FROM t ORDER BY id LIMIT 2", refresh: incremental}}`)
	var ids []string
	for i := range 300 {
		ids = append(ids, fmt.Sprint(2*i))
	}
	p.Upsert("t", "id", ids...)
	p.Run()
	p.Delete("t", ids[:103]...) // one stored row is left, and a new row lies past rows that are not stored
	p.Upsert("t", "id", "211")
	p.Run()
	p.Expect("SELECT id FROM first ORDER BY id", "206", "208")
}

func TestVarianceLosesNothingToCancellation(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, `streams: {t: {files: t/*.csv, key: id, fields: {id: integer, v: number}}}
transforms: {spread: {sql: "SELECT VAR_SAMP(v) AS s, STDDEV_POP(v) AS d FROM t", refresh: incremental}}`)
	p.Upsert("t", "id,v", "1,1000000000000000000000000.5", "2,-7")
	p.Run()
	p.Upsert("t", "id,v", "2,1000000000000000000000001.5")
	p.Run()
	p.Expect("SELECT s, d FROM spread", "0.5,0.5")
	p.Verify()
}

func TestUpsertOutputKeepsRowsAndStillChecksItsKey(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, `streams: {t: {files: t/*.csv, key: id, fields: {id: text, k: text}}}
transforms: {kept: {sql: "SELECT k, id FROM t", key: k, write: upsert}}`)
	p.Upsert("t", "id,k", "1,a", "2,b")
	p.Run()
	p.Delete("t", "1")
	p.Run()
	p.TryRun(pipeline.RunOptions{Full: true})
	p.Expect("SELECT k, id FROM kept ORDER BY k", "a,1", "b,2")
	p.Upsert("t", "id,k", "3,a")
	p.Run()
	p.Verify()
	p.Upsert("t", "id,k", "4,b")
	if s := p.TryRun(pipeline.RunOptions{}).Step("kept"); s.Mode != pipeline.Failed {
		t.Errorf("two rows of the result share a key, and the step ran %s", s.Mode)
	}
	p.Expect("SELECT k, id FROM kept ORDER BY k", "a,3", "b,2")
}

func TestOverflowNamesTheFieldAndRecovers(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, `streams: {t: {files: t/*.csv, key: id, fields: {id: text, v: integer}}}
transforms: {sums: {sql: "SELECT SUM(v) AS grand FROM t"}, products: {sql: "SELECT MAX(v * 2) AS doubled FROM t"}}`)
	p.Upsert("t", "id,v", "1,5")
	p.Run()
	p.Upsert("t", "id,v", "2,9223372036854775807")
	report := p.TryRun(pipeline.RunOptions{})
	for name, field := range map[string]string{"sums": "field grand", "products": "field doubled"} {
		if s := report.Step(name); s.Mode != pipeline.Failed || !strings.Contains(s.Reason, field) {
			t.Errorf("%s ran %s: %s", name, s.Mode, s.Reason)
		}
	}
	p.Upsert("t", "id,v", "2,1")
	p.Run()
	p.Expect("SELECT grand, doubled FROM sums, products", "6,10")
}

func TestFloatSumsAreExactInAnyOrder(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, `streams: {t: {files: t/*.csv, key: id, fields: {id: integer, f: float}}}
transforms: {sums: {sql: "SELECT SUM(f) AS s FROM t", refresh: incremental}}`)
	p.Upsert("t", "id,f", "1,1e20", "2,1", "3,-1e20", "4,0.5")
	p.Run()
	p.Expect("SELECT s FROM sums", "1.5")
	p.Upsert("t", "id,f", "5,1e300")
	p.Run()
	p.Delete("t", "5", "4")
	p.Run()
	p.Expect("SELECT s, (SELECT SUM(f) FROM t) AS asked FROM sums", "1,1")
}

func TestARecursionPastItsBoundFailsAndRecovers(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, `streams: {t: {files: t/*.csv, key: id, fields: {id: integer, boss: integer}}}
transforms:
  depths:
    sql: WITH RECURSIVE d AS (SELECT id, 0 AS depth FROM t WHERE id = 1 UNION ALL SELECT t.id, depth + 1 FROM t JOIN d ON t.boss = d.id) SELECT * FROM d`)
	p.Upsert("t", "id,boss", "1,", "2,1", "3,2")
	p.Run()
	p.Upsert("t", "id,boss", "1,3")
	if s := p.TryRun(pipeline.RunOptions{}).Step("depths"); s.Mode != pipeline.Failed || !strings.Contains(s.Reason, "after 32 rounds") {
		t.Errorf("a cycle ran %s: %s", s.Mode, s.Reason)
	}
	p.Upsert("t", "id,boss", "1,", "3,1")
	p.Run()
	p.Expect("SELECT id, depth FROM depths ORDER BY id", "1,0", "2,1", "3,1")
}
