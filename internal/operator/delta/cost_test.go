package delta_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

const costProject = `streams:
  o: {files: o/*.csv, key: id, fields: {id: integer, c: integer, v: integer, ts: datetime}}
  c: {files: c/*.csv, key: id, fields: {id: integer, name: text}}
transforms:
  one_group: {sql: "SELECT SUM(v) AS s, AVG(v) AS m, VARIANCE(v) AS spread, COUNT(DISTINCT c) AS cs FROM o"}
  extremes: {sql: "SELECT c.name, MAX(o.v) AS hi, MEDIAN(o.v) AS mid FROM o JOIN c ON c.id = o.c GROUP BY c.name"}
  computed_key: {sql: "SELECT o.id, c.name FROM o LEFT JOIN c ON c.id = o.c + 1"}
  ranked: {sql: "SELECT id, RANK() OVER (PARTITION BY c ORDER BY v) AS r FROM o"}
  idle: {sql: "SELECT id FROM c WHERE NOT EXISTS (SELECT 1 FROM o WHERE o.c = c.id)"}
  not_in: {sql: "SELECT id FROM c WHERE id NOT IN (SELECT c FROM o)"}
  best: {sql: "SELECT id, v FROM o ORDER BY v DESC LIMIT 10"}
  recent: {sql: "SELECT id FROM o WHERE ts > NOW() - INTERVAL 10 DAY"}
  young: {sql: "SELECT id FROM o WHERE DATE_DIFF('hour', ts, NOW()) < 100"}
`

// TestCostFollowsTheChange changes two rows of 40,000, and moves the clock past a few more.
func TestCostFollowsTheChange(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, costProject)
	var orders, customers []string
	for i := range 40_000 {
		orders = append(orders, fmt.Sprintf("%d,%d,%d,%s", i, i/20, i, p.Now.Add(-time.Duration(i)*time.Minute).Format(time.RFC3339)))
		if i%20 == 0 {
			customers = append(customers, fmt.Sprintf("%d,n%[1]d", i/20))
		}
	}
	p.Upsert("o", "id,c,v,ts", orders...)
	p.Upsert("c", "id,name", customers...)
	p.Run()

	p.Upsert("o", "id,c,v,ts", "39999,7,-1,")
	p.Upsert("c", "id,name", "100,renamed")
	p.Now = p.Now.Add(time.Hour)
	for _, s := range p.Run().Steps {
		if s.Mode != pipeline.Incremental || s.RowsRead > 250 {
			t.Errorf("%s ran %s and read %d rows: %s", s.Name, s.Mode, s.RowsRead, s.Reason)
		}
	}
	p.Verify()
}
