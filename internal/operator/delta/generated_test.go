package delta_test

import (
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/optimize"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/schema"
)

var (
	queryCount = flag.Int("queries", 40, "how many generated queries to test")
	firstSeed  = flag.Uint64("seed", 0, "the seed of the first project of generated queries")
	changes    = flag.Int("changes", 6, "how many one-row changes each generated query sees")
)

const (
	queriesPerProject = 10
	generatedHeader   = "id,k,n,g,x"
)

// TestGeneratedQueriesEqualSQLite checks each query's first build, its run after each one-row change, and its result as
// an ad hoc query. SQLite shares no optimizer with Tarn. The tables are tiny, since there an engine's statistics decide most.
func TestGeneratedQueriesEqualSQLite(t *testing.T) {
	for i := range uint64(*queryCount / queriesPerProject) {
		t.Run(fmt.Sprint("seed", *firstSeed+i), func(t *testing.T) {
			t.Parallel()
			s := newTrial(t, *firstSeed+i)
			for _, table := range generatedTables {
				rows := make([][]string, 1+s.IntN(6))
				for i := range rows {
					rows[i] = s.row()
					rows[i][0] = fmt.Sprint("r", i)
				}
				s.upsert(table, rows...)
			}
			s.run(pipeline.Full)
			for range *changes {
				s.changeOneRow()
				s.run(pipeline.Incremental)
			}
			s.project.With(func(p *pipeline.Pipeline) error {
				for name, text := range s.queries {
					s.compare(p, name, spell(text, "$1"))
				}
				return nil
			})
		})
	}
}

// trial is one project of generated queries, and SQLite's copy of its inputs.
type trial struct {
	author
	t       *testing.T
	project *pipelinetest.Project
	oracle  *sql.DB
	queries map[string]string // those that have been right so far, by name
	history []string
}

func newTrial(t *testing.T, seed uint64) *trial {
	oracle, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		t.Fatal(err)
	}
	oracle.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = oracle.Close() })
	s := &trial{author: author{Rand: rand.New(rand.NewPCG(seed, 3))}, t: t, oracle: oracle, queries: map[string]string{}}
	definitions := "streams:\n"
	for _, table := range generatedTables {
		definitions += fmt.Sprintf("  %s: {files: %[1]s/*.csv, key: id, fields: {id: text, k: integer, n: integer, g: text, x: text}}\n", table)
		s.exec("CREATE TABLE " + table + " (id TEXT PRIMARY KEY, k INTEGER, n INTEGER, g TEXT, x TEXT)")
	}
	definitions += "transforms:\n"
	for i := range queriesPerProject {
		name := fmt.Sprint("q", i)
		s.queries[name] = s.keyed(s.query())
		definitions += fmt.Sprintf("  %s: {refresh: incremental, sql: %q}\n", name, spell(s.queries[name], "$1"))
	}
	s.project = pipelinetest.NewVarying(t, definitions)
	return s
}

// Table implements bind.Catalog.
func (s *trial) Table(name schema.Name) (*schema.Table, error) {
	shape := schema.Shape{Name: schema.Name{Layer: schema.Lake, Object: name.Object}, Key: []string{"id"}, Fields: []schema.Field{
		{Name: "id", Type: schema.Text}, {Name: "k", Type: schema.Integer}, {Name: "n", Type: schema.Integer},
		{Name: "g", Type: schema.Text}, {Name: "x", Type: schema.Text},
	}}
	return shape.Table(), nil
}

// keyed counts the copies of each row, if no key follows from the query.
func (s *trial) keyed(text string) string {
	bound, err := bind.Query(spell(text, "$1"), bind.Options{Catalog: s})
	if err != nil {
		s.t.Fatalf("%s: %v", text, err)
	}
	if len(plan.NewFacts().Keys(optimize.PushFilters(bound.Plan)[0])) > 0 {
		return text
	}
	var names []string
	for _, column := range bound.Plan.Columns() {
		names = append(names, column.Name)
	}
	return fmt.Sprintf("SELECT %s, COUNT(*) AS copies FROM (%s) t GROUP BY %[1]s", strings.Join(names, ", "), text)
}

func (s *trial) exec(statement string) {
	s.history = append(s.history, statement+";")
	if _, err := s.oracle.Exec(statement); err != nil {
		s.t.Fatalf("%s: %v", statement, err)
	}
}

func (s *trial) upsert(table string, rows ...[]string) {
	var lines, values []string
	for _, row := range rows {
		lines = append(lines, strings.Join(row, ","))
		values = append(values, strings.ReplaceAll("('"+strings.Join(row, "','")+"')", "''", "NULL"))
	}
	s.exec("REPLACE INTO " + table + " VALUES " + strings.Join(values, ", "))
	s.project.Upsert(table, generatedHeader, lines...)
}

func (s *trial) changeOneRow() {
	table := s.pick(generatedTables...)
	if ids := s.expected("SELECT id FROM " + table); len(ids) > 0 && s.oneIn(3) {
		id := s.pick(ids...)
		s.exec(fmt.Sprintf("DELETE FROM %s WHERE id = '%s'", table, id))
		s.project.Delete(table, id)
		return
	}
	s.upsert(table, s.row())
}

func (s *trial) run(mode pipeline.Mode) {
	s.project.With(func(p *pipeline.Pipeline) error {
		report, err := p.Run(s.t.Context(), pipeline.RunOptions{})
		if err != nil {
			return err
		}
		for _, step := range report.Steps {
			switch {
			case step.Mode == pipeline.Skipped:
			case slices.Contains(generatedTables, step.Name) && !step.Worked():
				return fmt.Errorf("%s ran %s: %s", step.Name, step.Mode, step.Reason)
			case s.queries[step.Name] == "":
			case step.Mode != mode:
				s.reject(step.Name, "ran %s: %s", step.Mode, step.Reason)
			default:
				s.compare(p, step.Name, "SELECT * FROM "+step.Name)
			}
		}
		return nil
	})
}

// compare demands that a query gives what SQLite does for the named one.
func (s *trial) compare(p *pipeline.Pipeline, name, query string) {
	var got []string
	err := p.Query(s.t.Context(), query, time.Time{}, func(rows *pipeline.Rows) error {
		return rows.Each(s.t.Context(), func(row schema.Row) error {
			got = append(got, joinCells(row))
			return nil
		})
	})
	slices.Sort(got)
	if want := s.expected(spell(s.queries[name], "$2")); err != nil || !slices.Equal(got, want) {
		s.reject(name, "%.20s gave %q (%v)\nand SQLite %q", query, got, err, want)
	}
}

func (s *trial) reject(name, format string, args ...any) {
	s.t.Errorf("%s: %s\n%s\nafter\n%s", name, spell(s.queries[name], "$1"), fmt.Sprintf(format, args...), strings.Join(s.history[len(generatedTables):], "\n"))
	delete(s.queries, name)
}

func (s *trial) expected(query string) []string { return sortedRows(s.t, s.oracle, query, joinCells) }

func joinCells(row []any) string {
	cells := make([]string, len(row))
	for i, value := range row {
		cells[i] = schema.Format(value)
	}
	return strings.Join(cells, "|")
}
