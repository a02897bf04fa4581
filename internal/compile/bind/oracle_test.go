package bind_test

import (
	"database/sql"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/optimize"
	"github.com/tarndata/tarn/internal/compile/plan"
	syntax "github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/schema"
)

// oracle runs a query on Tarn, with and without the optimizer, and the same text directly on DuckDB.
type oracle struct {
	*catalog
	session engine.Session
	db      *sql.DB
}

var duckTypes = map[schema.Kind]string{
	schema.KindText: "VARCHAR", schema.KindInteger: "BIGINT", schema.KindNumber: "DECIMAL(18,2)",
	schema.KindDate: "DATE", schema.KindDatetime: "TIMESTAMP",
}

func openDuckDB(t *testing.T) *sql.DB {
	db := must(sql.Open("duckdb", "?autoinstall_known_extensions=false&autoload_known_extensions=false&threads=1"))
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func newOracle(t *testing.T) *oracle {
	o := &oracle{newCatalog(t, fixtures...), newSession(t), openDuckDB(t)}
	for _, table := range o.tables {
		var columns, rows []string
		for _, field := range table.Fields[:len(table.VisibleNames())] {
			columns = append(columns, field.Name+" "+duckTypes[field.Type.Kind])
		}
		for _, row := range o.rows[table] {
			cells := slices.Repeat([]string{"NULL"}, len(columns))
			for i := range cells {
				if row[i] != nil {
					cells[i] = "'" + schema.Format(row[i]) + "'"
				}
			}
			rows = append(rows, "("+strings.Join(cells, ", ")+")")
		}
		must(o.db.Exec(fmt.Sprintf("CREATE TABLE %s (%s); INSERT INTO %[1]s VALUES %[3]s",
			table.Name.Object, strings.Join(columns, ", "), strings.Join(rows, ", "))))
	}
	return o
}

// comparableText prints a value so that the engines' differences in type, and past six decimals, do not show.
func comparableText(value any) string {
	switch v := value.(type) {
	case nil:
		return "NULL"
	case string:
		return strconv.Quote(v)
	case duckdb.Decimal:
		return comparableText(schema.Decimal{Unscaled: v.Value, Scale: int(v.Scale)})
	case schema.Decimal:
		rounded, _ := v.Rescale(6)
		return rounded.String()
	case float64:
		return comparableText(schema.Decimal{Unscaled: big.NewInt(int64(math.Round(v * 1e6))), Scale: 6})
	case schema.Day:
		return comparableText(v.Time())
	case time.Time:
		return schema.InstantOf(v).String()
	}
	return fmt.Sprint(value)
}

func comparableRows(rows []schema.Row, ordered bool) []string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		for _, value := range row {
			lines[i] += comparableText(value) + ","
		}
	}
	if !ordered {
		slices.Sort(lines)
	}
	return lines
}

func queryDuckDB(db *sql.DB, query string) (all []schema.Row, err error) {
	rows, err := db.Query(query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for width := len(must(rows.Columns())); rows.Next(); {
		row, targets := make(schema.Row, width), make([]any, width)
		for i := range row {
			targets[i] = &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

func (o *oracle) check(t *testing.T, query, reference string) {
	t.Helper()
	expected, err := queryDuckDB(o.db, reference)
	if err != nil {
		t.Errorf("%s\nDuckDB: %v", reference, err)
		return
	}
	result, err := bind.Query(query, bind.Options{Catalog: o})
	if err != nil {
		t.Errorf("%s\n%v", query, err)
		return
	}
	ordered := must(syntax.ParseQuery(query, plan.SQL)).Query.OrderBy != nil
	for how, root := range map[string]plan.Node{"as bound": result.Plan, "optimized": optimize.Plan(result.Plan)} {
		if fault := malformed(root); fault != "" {
			t.Errorf("%s\n%s: %s", query, how, fault)
			continue
		}
		rows, err := o.session.Collect(t.Context(), o.runnable(root))
		if got, want := comparableRows(rows, ordered), comparableRows(expected, ordered); err != nil {
			t.Errorf("%s\n%s: %v", query, how, err)
		} else if !slices.Equal(got, want) {
			t.Errorf("%s\n%s:\n got %v\nwant %v", query, how, got, want)
		}
	}
}

func oracleQueries() (queries [][2]string) {
	for line := range strings.SplitSeq(string(must(os.ReadFile("testdata/oracle.sql"))), "\n") {
		if query, reference, differs := strings.Cut(line, " ==> "); differs {
			queries = append(queries, [2]string{query, reference})
		} else if line != "" && !strings.HasPrefix(line, "--") {
			queries = append(queries, [2]string{query, query})
		}
	}
	return queries
}

func TestQueriesAgreeWithDuckDB(t *testing.T) {
	o := newOracle(t)
	for _, pair := range oracleQueries() {
		o.check(t, pair[0], pair[1])
	}
}

// generator writes queries whose subqueries nest and read any of the tables around them.
type generator struct {
	*rand.Rand
	aliases int
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) column(tables []string) string { return g.pick(tables...) + g.pick(".a", ".b") }

func (g *generator) condition(tables []string, depth int) string {
	own := g.column(tables[len(tables)-1:])
	if depth == 0 {
		return own + g.pick(" = ", " = ", " = ", " < ", " <> ", " IS NOT DISTINCT FROM ") + g.column(tables[:max(1, len(tables)-1)])
	}
	switch g.IntN(5) {
	case 0:
		return g.pick("", "NOT ") + "EXISTS " + g.rows(tables, depth)
	case 1:
		return own + g.pick(" IN ", " NOT IN ", " > ANY ", " <= ALL ") + g.rows(tables, depth)
	case 2:
		return own + g.pick(" = ", " >= ") + g.scalar(tables, depth)
	}
	return "((" + g.condition(tables, 0) + ")" + g.pick(" AND ", " AND ", " OR ") + "(" + g.condition(tables, depth) + "))"
}

func (g *generator) from(tables []string, depth int) (column, clauses string) {
	g.aliases++
	alias := fmt.Sprint("t", g.aliases)
	where := g.condition(append(slices.Clone(tables), alias), depth-1)
	return g.column([]string{alias}), fmt.Sprintf(" FROM %s %s WHERE %s", g.pick("p", "q"), alias, where)
}

func (g *generator) rows(tables []string, depth int) string {
	column, from := g.from(tables, depth)
	return "(SELECT " + g.pick(column+from, column+from, "DISTINCT "+column+from, "count(*)"+from, column+from+" ORDER BY 1 LIMIT 2",
		"count(*)"+from+" GROUP BY "+column, column+from+" EXCEPT SELECT 1", "rank() OVER (ORDER BY "+column+")"+from) + ")"
}

func (g *generator) scalar(tables []string, depth int) string {
	column, from := g.from(tables, depth)
	return "(SELECT " + g.pick("count(*)"+from, "max("+column+")"+from, column+from+" ORDER BY 1 DESC LIMIT 1") + ")"
}

func TestRandomSubqueriesAgreeWithDuckDB(t *testing.T) {
	o := newOracle(t)
	for seed := range uint64(60) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
		condition := g.condition([]string{"p"}, 1+g.IntN(2))
		query := g.pick("SELECT a, b FROM p WHERE "+condition, "SELECT a, b, "+condition+" FROM p")
		o.check(t, query, query)
	}
}

func TestScalarSubqueryWithTwoRowsFails(t *testing.T) {
	o := newOracle(t)
	for _, query := range []string{"SELECT (SELECT a FROM p)", "SELECT (SELECT b FROM q WHERE a = id) FROM c", "SELECT (SELECT b FROM q WHERE a > id) FROM c"} {
		if rows, err := o.session.Collect(t.Context(), o.runnable(o.bind(t, query).Plan)); err == nil {
			t.Errorf("%s gave %v", query, rows)
		}
	}
}

func TestTPCHQueriesBindWithKeyedJoins(t *testing.T) {
	db := openDuckDB(t)
	must(db.Exec("CALL dbgen(sf = 0)"))
	var tables []fixture
	for _, row := range must(queryDuckDB(db, `SELECT table_name, string_agg(column_name || ' ' || CASE
		WHEN data_type LIKE 'DECIMAL%' THEN 'number(15,2)' WHEN data_type LIKE '%INT%' THEN 'integer' WHEN data_type = 'DATE' THEN 'date' ELSE 'text' END, ', ')
		FROM information_schema.columns GROUP BY 1`)) {
		tables = append(tables, fixture{name: row[0].(string), fields: row[1].(string)})
	}
	c := newCatalog(t, tables...)
	queries := must(queryDuckDB(db, "SELECT query FROM tpch_queries() ORDER BY query_nr"))
	if len(queries) != 22 {
		t.Fatalf("got %d queries", len(queries))
	}
	for i, row := range queries {
		root := c.bind(t, row[0].(string)).Plan
		if fault := malformed(root) + keylessJoin(root); fault != "" {
			t.Errorf("query %d: %s", i+1, fault)
		}
	}
}
