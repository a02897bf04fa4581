package delta_test

import (
	"cmp"
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	_ "github.com/duckdb/duckdb-go/v2"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/schema"
)

var (
	seeds  = flag.Int("seeds", 2, "how many seeds the property test tries")
	rounds = flag.Int("rounds", 8, "how many runs each seed makes")
	only   = flag.String("only", "", "a pattern for the names of the queries to test")
)

type query struct{ name, key, text string }

func readQueries(t *testing.T) (queries []query) {
	text, err := os.ReadFile("testdata/operators.sql")
	if err != nil {
		t.Fatal(err)
	}
	for _, parts := range regexp.MustCompile(`(?m)^(\w+)(?: (\[.*?\]))?: (.*)$`).FindAllStringSubmatch(string(text), -1) {
		if regexp.MustCompile(*only).MatchString(parts[1]) {
			queries = append(queries, query{parts[1], parts[2], parts[3]})
		}
	}
	return queries
}

// TestIncrementalEqualsFull changes both inputs and the clock at random, in batches and one row at a time.
// After every run each object must equal what DuckDB computes, with none of Tarn's code, from a plain copy of the inputs.
func TestIncrementalEqualsFull(t *testing.T) {
	queries := readQueries(t)
	definitions := `streams:
  a: {files: a/*.csv, key: id, fields: {id: text, k: integer, g: text, v: "number(10,2)", n: integer, f: float, ts: datetime}}
  b: {files: b/*.csv, key: id, fields: {id: text, k: integer, g: text, w: integer}}
transforms:
`
	for _, q := range queries {
		definitions += fmt.Sprintf("  %s: {refresh: incremental, key: %s, sql: %q}\n", q.name, cmp.Or(q.key, "null"), q.text)
	}
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, seed, definitions)
			w.project.Options.Small = pipelinetest.Limits[seed%3]
			w.project.Options.Groups = pipelinetest.GroupLimits[seed%4]
			for round := range *rounds {
				if round%2 == 1 {
					w.changeOneRow()
				} else {
					w.change(round)
				}
				for _, s := range w.project.Run().Steps {
					if round > 0 && s.Mode == pipeline.Full {
						t.Errorf("round %d: %s was rebuilt: %s", round, s.Name, s.Reason)
					}
				}
				if w.compare(queries); t.Failed() {
					t.Fatalf("differences after round %d", round)
				}
			}
			w.project.Verify()
		})
	}
}

type world struct {
	t       *testing.T
	random  *rand.Rand
	project *pipelinetest.Project
	oracle  *sql.DB
}

func newWorld(t *testing.T, seed uint64, definitions string) *world {
	oracle, err := sql.Open("duckdb", "?threads=1&autoinstall_known_extensions=false&disabled_optimizers=statistics_propagation")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = oracle.Close() })
	w := &world{t, rand.New(rand.NewPCG(seed, 1)), pipelinetest.New(t, definitions), oracle}
	w.exec(`CREATE TABLE a (id VARCHAR PRIMARY KEY, k BIGINT, g VARCHAR, v DECIMAL(10,2), n BIGINT, f DOUBLE, ts TIMESTAMP);
		CREATE TABLE b (id VARCHAR PRIMARY KEY, k BIGINT, g VARCHAR, w BIGINT)`)
	return w
}

func (w *world) exec(statement string, args ...any) {
	if _, err := w.oracle.Exec(statement, args...); err != nil {
		w.t.Fatalf("%s: %v", statement, err)
	}
}

// cell draws from few values, so that keys, groups and ties repeat. One in six is null.
func (w *world) cell(column string) string {
	if w.random.IntN(6) == 0 {
		return ""
	}
	switch column {
	case "g":
		return fmt.Sprint("r", w.random.IntN(4))
	case "v":
		return fmt.Sprintf("%d.%d5", w.random.IntN(9)-1, w.random.IntN(2))
	case "f":
		return fmt.Sprint(float64(w.random.IntN(100)) / 7)
	case "ts":
		return w.moment().Format(time.RFC3339)
	}
	return fmt.Sprint(w.random.IntN(5))
}

func (w *world) moment() time.Time {
	return time.Date(2026, 3, 10, 12*w.random.IntN(16), 0, 0, 0, time.UTC)
}

var headers = map[string]string{"a": "id,k,g,v,n,f,ts", "b": "id,k,g,w"}

func (w *world) id() string { return fmt.Sprint("r", w.random.IntN(14)) }

func (w *world) change(round int) {
	if w.random.IntN(3) > 0 {
		w.project.Now = w.moment()
	}
	for _, table := range []string{"a", "b"} {
		for batch := w.random.IntN(3); batch >= 0; batch-- {
			w.upsert(table, w.random.IntN(4)+8*(1-min(round, 1)))
			w.delete(table, []int{0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 3, 30}[w.random.IntN(12)])
			if batch > 0 && round > 0 { // several versions then lie between the transforms' cursors and the head
				w.project.Run(table)
			}
		}
	}
}

func (w *world) changeOneRow() {
	if table := []string{"a", "b"}[w.random.IntN(2)]; w.random.IntN(3) == 0 {
		w.delete(table, 1)
	} else {
		w.upsert(table, 1)
	}
}

func (w *world) upsert(table string, rows int) {
	var lines []string
	for range rows {
		cells := []string{w.id()}
		for _, column := range strings.Split(headers[table], ",")[1:] {
			cells = append(cells, w.cell(column))
		}
		lines = append(lines, strings.Join(cells, ","))
		values := strings.ReplaceAll("'"+strings.Join(cells, "','")+"'", "''", "NULL")
		w.exec(fmt.Sprintf("INSERT OR REPLACE INTO %s VALUES (%s)", table, values))
	}
	w.project.Upsert(table, headers[table], lines...)
}

func (w *world) delete(table string, rows int) {
	var ids []string
	for range rows {
		ids = append(ids, w.id())
		w.exec("DELETE FROM "+table+" WHERE id = ?", ids[len(ids)-1])
	}
	w.project.Delete(table, ids...)
}

func (w *world) compare(queries []query) {
	clock := strings.NewReplacer("NOW()", "TIMESTAMP '"+w.project.Now.Format(time.DateTime)+"'", "CURRENT_DATE", "DATE '"+w.project.Now.Format(time.DateOnly)+"'")
	w.project.With(func(p *pipeline.Pipeline) error {
		for _, q := range queries {
			w.exec(fmt.Sprintf("CREATE OR REPLACE VIEW %q AS %s", q.name, clock.Replace(q.text)))
			var got []string
			err := p.Query(w.t.Context(), fmt.Sprintf("SELECT * FROM %q", q.name), time.Time{}, func(rows *pipeline.Rows) error {
				return rows.Each(w.t.Context(), func(row schema.Row) error {
					got = append(got, printRow(row))
					return nil
				})
			})
			if err != nil {
				return err
			}
			if slices.Sort(got); !slices.Equal(got, w.expected(q.name)) {
				w.t.Errorf("%s:\n got %q\nwant %q", q.name, got, w.expected(q.name))
			}
		}
		return nil
	})
}

func (w *world) expected(view string) []string {
	return sortedRows(w.t, w.oracle, fmt.Sprintf("SELECT CAST(COLUMNS(*) AS VARCHAR) FROM %q", view), printRow)
}

func sortedRows(t *testing.T, oracle *sql.DB, query string, format func([]any) string) (lines []string) {
	rows, err := oracle.Query(query)
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	defer rows.Close()
	columns, _ := rows.Columns()
	for rows.Next() {
		row, cells := make([]any, len(columns)), make([]any, len(columns))
		for i := range cells {
			cells[i] = &row[i]
		}
		if err := rows.Scan(cells...); err != nil {
			t.Fatalf("%s: %v", query, err)
		}
		lines = append(lines, format(row))
	}
	if err := rows.Err(); err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	slices.Sort(lines)
	return lines
}

// printRow evens out how the two sides print times, and DuckDB's use of floats for averages.
func printRow(row []any) string {
	cells := make([]string, len(row))
	for i, value := range row {
		cells[i] = strings.NewReplacer("T", " ", "Z", "").Replace(schema.Format(value))
		if number, err := strconv.ParseFloat(cells[i], 64); err == nil {
			cells[i] = strconv.FormatFloat(number+1e-8, 'f', 6, 64)
		}
	}
	return strings.Join(cells, "|")
}
