package bind_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/engine/duck"
	"github.com/tarndata/tarn/internal/schema"
)

// fixture is a table whose rows are written one to a line, with | between cells and nothing for null.
type fixture struct {
	name, fields, key, rows string
}

var fixtures = []fixture{
	{"c", "id integer, name text, tier text", "id", "1|Ann|gold\n2|Bob|silver\n3|50%|gold\n4||\n5|abe|silver"},
	{"o", "id integer, cid integer, qty integer, amount number(18,2), status text, day date, ts datetime", "id", `1|1|1|10.50|open|2026-01-05|2026-01-05T09:01:00Z
2|1|2|20.00|paid|2026-01-31|2026-01-05T09:04:00Z
3|1|2|20.00|paid|2026-02-10|2026-01-05T09:10:00Z
4|2||5.25|open|2026-03-31|2026-01-05T23:59:59Z
5|2|3||void||
6|3|1|7.00||2026-02-10|2026-02-28T12:00:00Z
7||4|12.00|open|2026-01-06|2026-01-05T09:09:59Z
8|9|1|-3.00|paid|2025-12-31|2024-02-29T00:00:00Z
9||||open||`},
	{"p", "a integer, b integer", "", "1|1\n1|1\n1|2\n2|3\n2|\n3|3\n|1\n|\n|\n5|2"},
	{"q", "a integer, b integer", "", "1|1\n1|3\n2|3\n2|\n2|3\n4|4\n|2\n|"},
	{"d", "id integer, doc text", "id", `1|{"items":[{"sku":"a","qty":2},{"sku":"b","qty":"x"}],"tags":["x","y"]}
2|{"items":[{"sku":"c"}]}
3|{"items":[]}
4|`},
}

type catalog struct {
	tables []*schema.Table
	rows   map[*schema.Table][]schema.Row
}

func newCatalog(t testing.TB, fixtures ...fixture) *catalog {
	c := &catalog{rows: map[*schema.Table][]schema.Row{}}
	for _, f := range fixtures {
		table := &schema.Table{Name: schema.Name{Layer: schema.Lake, Object: f.name}}
		for declaration := range strings.SplitSeq(f.fields, ", ") {
			name, spelling, _ := strings.Cut(declaration, " ")
			table.Fields = append(table.Fields, schema.Field{Name: name, Type: must(schema.ParseType(spelling))})
		}
		// A table without a key gets a hidden one, so that its visible rows can repeat.
		table.Fields = append(table.Fields, schema.Field{Name: "_row", Type: schema.Integer, System: true})
		if table.Identifier = f.key; f.key == "" {
			table.Identifier = "_row"
		}
		table.Key = []string{table.Identifier}
		for line := range strings.Lines(f.rows) {
			var row schema.Row
			for i, cell := range strings.Split(fmt.Sprint(strings.TrimSuffix(line, "\n"), "|", len(c.rows[table])), "|") {
				value, ok := plan.ConvertValue(cell, table.Fields[i].Type)
				if cell == "" {
					value = nil
				} else if !ok {
					t.Fatalf("bad cell %q in %s", cell, f.name)
				}
				row = append(row, value)
			}
			c.rows[table] = append(c.rows[table], row)
		}
		c.tables = append(c.tables, table)
	}
	return c
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (c *catalog) Table(name schema.Name) (*schema.Table, error) {
	for _, table := range c.tables {
		if strings.EqualFold(table.Name.Object, name.Object) && (name.Layer == "" || name.Layer == table.Name.Layer) {
			return table, nil
		}
	}
	return nil, fmt.Errorf("no object is called %q", name)
}

func (c *catalog) bind(t *testing.T, query string) *bind.Result {
	t.Helper()
	result, err := bind.Query(query, bind.Options{Catalog: c})
	if err != nil {
		t.Fatalf("%s\n%v", query, err)
	}
	return result
}

var testTime = time.Date(2026, 8, 14, 9, 30, 0, 0, time.UTC)

// runnable puts the tables' rows in place of the scans.
func (c *catalog) runnable(root plan.Node) plan.Node {
	return plan.MapAll([]plan.Node{plan.AtTime(root, testTime)}, func(n plan.Node) plan.Node {
		scan, ok := n.(*plan.Scan)
		if !ok {
			return n
		}
		values := &plan.Values{Cols: scan.Cols}
		for _, stored := range c.rows[scan.Table] {
			var row schema.Row
			for _, field := range scan.Fields {
				row = append(row, stored[scan.Table.Index(field)])
			}
			values.Rows = append(values.Rows, row)
		}
		return values
	})[0]
}

func newSession(t *testing.T) engine.Session {
	embedded := duck.New(duck.Options{SpillDir: t.TempDir()})
	session := embedded.Session()
	t.Cleanup(func() {
		_ = session.Close()
		_ = embedded.Close()
	})
	return session
}

// show runs a plan and prints its rows, with commas between cells and spaces between rows.
func (c *catalog) show(t *testing.T, session engine.Session, root plan.Node) string {
	t.Helper()
	rows, err := session.Collect(t.Context(), c.runnable(root))
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, row := range rows {
		var cells []string
		for _, value := range row {
			cells = append(cells, schema.Format(value))
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	return strings.Join(lines, " ")
}
