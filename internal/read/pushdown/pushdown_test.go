package pushdown_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/optimize"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/read/pushdown"
	"github.com/tarndata/tarn/internal/schema"
)

const shop = `
streams:
  people: {files: people/*.csv, key: id, fields: {id: integer, email: text, tier: text}}
  orders: {files: orders/*.csv, key: id, fields: {id: integer, person: integer, status: text, day: date, amount: "number(9,2)"}}
mappings:
  people: {from: people, to: Individual, fields: {Id: id, FirstName: email}}
`

// scans gives each query with the number of objects that it must still scan. # is a random id.
var scans = map[string]int{
	"SELECT * FROM people WHERE id = #":                                     0,
	"SELECT * FROM people WHERE # = id AND tier <> 'x'":                     0,
	"SELECT * FROM people WHERE email = LOWER('P#@example.com')":            0,
	"SELECT * FROM people WHERE id IN (#, #, NULL) OR id = #":               0,
	"SELECT * FROM people WHERE id = # AND id = #":                          0,
	"SELECT * FROM Individual WHERE Id = '#'":                               0,
	"SELECT * FROM orders WHERE status = 'paid' AND person = #":             0,
	"SELECT * FROM orders WHERE person IS NULL":                             0,
	"SELECT * FROM orders WHERE day = DATE '2026-01-01' + #":                0,
	"SELECT * FROM orders WHERE amount = #.5":                               0,
	"SELECT * FROM orders WHERE status = 'paid'":                            1,
	"SELECT * FROM orders WHERE id = # OR person = #":                       1,
	"SELECT * FROM people WHERE id = #.5":                                   1,
	"SELECT * FROM people p JOIN orders o ON o.person = p.id":               2,
	"SELECT * FROM (SELECT * FROM orders ORDER BY id LIMIT 9) WHERE id = #": 1,

	"SELECT * FROM people p JOIN orders o ON o.person = p.id WHERE p.email = 'p#@example.com'":                                             0,
	"SELECT * FROM people p JOIN orders o ON o.person = p.id WHERE o.id = #":                                                               0,
	"SELECT * FROM people p LEFT JOIN orders o ON o.person = p.id AND o.status = 'paid' WHERE p.id = #":                                    0,
	"SELECT * FROM people p LEFT JOIN orders o ON o.person = p.id AND o.id = #":                                                            1,
	"SELECT * FROM people p FULL JOIN (SELECT * FROM orders WHERE id = #) o ON o.person = p.id":                                            1,
	"SELECT * FROM people WHERE id IN (SELECT person FROM orders WHERE id = #)":                                                            0,
	"SELECT * FROM people WHERE id NOT IN (SELECT person FROM orders WHERE id = #)":                                                        1,
	"SELECT id, (SELECT SUM(amount) FROM orders WHERE person = p.id) FROM people p WHERE id = #":                                           0,
	"SELECT * FROM people p WHERE id = # AND NOT EXISTS (SELECT 1 FROM orders WHERE person = p.id)":                                        0,
	"SELECT * FROM orders a JOIN orders b ON a.person IS NOT DISTINCT FROM b.person WHERE a.id IN (#, 0)":                                  0,
	"SELECT * FROM orders a JOIN people p ON p.id = a.person JOIN orders b ON b.person = p.id WHERE a.id = #":                              0,
	"SELECT * FROM people p JOIN (SELECT person, RANK() OVER (PARTITION BY person ORDER BY id) FROM orders) r ON person = id WHERE id = #": 0,
	"SELECT * FROM people p JOIN (SELECT person, RANK() OVER (ORDER BY id) FROM orders) r ON person = id WHERE id = #":                     1,
	"SELECT * FROM people p JOIN (SELECT person AS n FROM orders UNION ALL SELECT id FROM orders) u ON n = id WHERE id = #":                0,
	"WITH o AS (SELECT * FROM orders) SELECT p.id, (SELECT COUNT(*) FROM o) FROM people p JOIN o ON person = p.id WHERE p.id = #":          1,
}

type catalog struct {
	*pipeline.Pipeline
	view *lake.View
}

func (c catalog) Table(name schema.Name) (*schema.Table, error) {
	table, err := c.Find(c.view, name)
	if err != nil {
		return nil, err
	}
	return table.Schema, nil
}

func TestIndexesGiveWhatScansGive(t *testing.T) {
	const people, orders = 500, 2000
	random, p := rand.New(rand.NewPCG(1, 2)), pipelinetest.New(t, shop)
	order := func(id int) string {
		person := fmt.Sprint(random.IntN(people))
		if id%700 == 0 {
			person = ""
		}
		return fmt.Sprintf("%d,%s,%s,2026-%02d-%02d,%d.5", id, person, []string{"paid", "open"}[id%2], 1+random.IntN(12), 1+random.IntN(28), random.IntN(people))
	}
	var lines []string
	for id := range people {
		lines = append(lines, fmt.Sprintf("%d,p%d@example.com,gold", id, id))
	}
	p.Upsert("people", "id,email,tier", lines...)
	for _, step := range []int{1, 7} { // the second leaves deleted rows in the first file
		lines = nil
		for id := 0; id < orders; id += step {
			lines = append(lines, order(id))
		}
		p.Upsert("orders", "id,person,status,day,amount", lines...)
		p.Run()
	}
	p.With(func(opened *pipeline.Pipeline) error {
		return opened.Read(t.Context(), func(view *lake.View, session engine.Session) error {
			for _, pattern := range slices.Sorted(maps.Keys(scans)) {
				for range 2 {
					text := pattern
					for strings.Contains(text, "#") {
						text = strings.Replace(text, "#", fmt.Sprint(random.IntN(people)), 1)
					}
					if err := compare(t, catalog{opened, view}, session, text, scans[pattern]); err != nil {
						t.Errorf("%s: %v", text, err)
					}
				}
			}
			return nil
		})
	})
}

func compare(t *testing.T, c catalog, session engine.Session, text string, wantScans int) error {
	bound, err := bind.Query(text, bind.Options{Dialect: plan.SQL, Catalog: c})
	if err != nil {
		return err
	}
	root := optimize.Plan(bound.Plan)
	pushed, err := pushdown.Read(t.Context(), c.view, session, root)
	if err != nil {
		return err
	}
	for _, scan := range plan.Scans(root) {
		rows, err := c.view.Table(scan.Table.Name).Scan(t.Context(), session, lake.Read{Fields: scan.Fields})
		if err != nil {
			return err
		}
		root = pushdown.With(root, scan, rows)
	}
	var results [2][]string
	for i, rows := range []plan.Node{pushed, root} {
		if err := session.Each(t.Context(), rows, func(row schema.Row) error {
			results[i] = append(results[i], schema.FormatKey(row...))
			return nil
		}); err != nil {
			return err
		}
		slices.Sort(results[i])
	}
	if !slices.Equal(results[0], results[1]) {
		return fmt.Errorf("indexes give %d rows, and scans %d others", len(results[0]), len(results[1]))
	}
	scanned := slices.DeleteFunc(plan.Nodes(pushed), func(n plan.Node) bool { _, readsFiles := n.(*plan.Parquet); return !readsFiles })
	if len(scanned) != wantScans {
		return fmt.Errorf("it scans %d objects, not %d", len(scanned), wantScans)
	}
	return nil
}
