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

var shapesInLargeGroups = []string{
	"SELECT g, COUNT(DISTINCT v) AS vs, COUNT(DISTINCT id % 999) AS ids, SUM(f) AS s, BOOL_OR(v > 5) AS some_are FROM e GROUP BY g",
	"SELECT g, MIN(v) AS lo, MAX(v) AS hi, MAX_BY(id, v) AS best FROM e GROUP BY g",
	"SELECT g, MEDIAN(v) AS mid, QUANTILE_DISC(v, 0.9) AS high FROM e GROUP BY g",
	"SELECT id FROM e QUALIFY ROW_NUMBER() OVER (PARTITION BY g ORDER BY v DESC) <= 10",
	"SELECT id FROM e QUALIFY RANK() OVER (ORDER BY v DESC) <= 10",
	"SELECT id, LAG(v) OVER w AS before, SUM(v) OVER (w ROWS 5 PRECEDING) AS near FROM e WINDOW w AS (PARTITION BY g ORDER BY v)",
	"SELECT id, SUM(v) OVER (PARTITION BY g ORDER BY id) AS so_far FROM e",
	"SELECT id FROM e WHERE v > (SELECT AVG(v) FROM e)",
	"SELECT id FROM e WHERE NOT EXISTS (SELECT 1 FROM e later WHERE later.g = e.g AND later.id > e.id)",
	"SELECT l.id AS x, e.id AS y FROM l LEFT JOIN e ON e.g = l.g AND e.v > l.v",
	"SELECT l.id AS x, e.id AS y FROM l JOIN e ON e.v = l.v OR e.id = l.id",
	"SELECT l.id, e.id AS latest FROM l ASOF JOIN e ON e.g = l.g AND l.v >= e.v",
	"SELECT g, id % 2 AS odd, COUNT(*) AS n FROM e GROUP BY CUBE (g, odd)",
}

// TestOneRowDoesNotReadItsGroup adds, moves and removes an extreme of one of three groups of 4,000 rows.
func TestOneRowDoesNotReadItsGroup(t *testing.T) {
	t.Parallel()
	definitions := `streams:
  e: {files: e/*.csv, key: id, fields: {id: integer, g: integer, v: integer, f: float}}
  l: {files: l/*.csv, key: id, fields: {id: integer, g: integer, v: integer}}
transforms:
`
	for i, query := range shapesInLargeGroups {
		definitions += fmt.Sprintf("  q%d: {refresh: incremental, sql: %q}\n", i, query)
	}
	p := pipelinetest.New(t, definitions)
	var events []string
	for i := range 12_000 {
		events = append(events, fmt.Sprintf("%d,%d,%d,0.%d", i, i%3, 1000*i, i))
	}
	p.Upsert("e", "id,g,v,f", events...)
	p.Upsert("l", "id,g,v", "1,0,11990000", "2,2,11995000")
	p.Run()
	for i, change := range []func(){
		func() { p.Upsert("e", "id,g,v,f", "12000,0,20000000,1") },
		func() { p.Upsert("e", "id,g,v,f", "12000,0,-1,2") },
		func() { p.Delete("e", "11999") },
		func() { p.Upsert("l", "id,g,v", "1,0,11980000") },
	} {
		change()
		for _, s := range p.Run().Steps {
			if s.Mode == pipeline.Full || s.RowsRead > 300 {
				t.Errorf("change %d: %s ran %s and read %d rows: %s", i, s.Name, s.Mode, s.RowsRead, s.Reason)
			}
		}
	}
	p.Verify()
}
