package delta_test

import (
	"database/sql"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/schema"
)

var tpchKeys = map[string]string{
	"region": "r_regionkey", "nation": "n_nationkey", "supplier": "s_suppkey", "customer": "c_custkey", "part": "p_partkey",
	"partsupp": "[ps_partkey, ps_suppkey]", "orders": "o_orderkey", "lineitem": "[l_orderkey, l_linenumber]",
}

// These queries select no source's key, so they declare one.
var tpchResultKeys = map[int]string{2: "[p_partkey, s_name]", 20: "s_name"}

// TestTPCH runs the 22 queries as transforms at scale 0.01. With -v it lists the rows that each reads for a change.
func TestTPCH(t *testing.T) {
	t.Parallel()
	db, err := sql.Open("duckdb", "?threads=1&autoinstall_known_extensions=false")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	g := generator{t, db, pipelinetest.New(t, "")}
	g.texts("CALL dbgen(sf = 0.01)")
	definitions := "streams:\n"
	for table, key := range tpchKeys {
		fields := g.texts(`SELECT column_name || ': "' || CASE WHEN data_type = 'VARCHAR' THEN 'text' WHEN data_type LIKE '%INT%' THEN 'integer'
			ELSE replace(lower(data_type), 'decimal', 'number') END || '"' FROM information_schema.columns WHERE table_name = '` + table + `' ORDER BY ordinal_position`)
		definitions += fmt.Sprintf("  %s: {files: %[1]s/*, key: %s, fields: {%s}}\n", table, key, strings.Join(fields, ", "))
		g.export("SELECT * FROM "+table, table+"/0.parquet", "FORMAT parquet")
	}
	definitions += "transforms:\n"
	for i, query := range g.texts("SELECT query FROM tpch_queries() ORDER BY query_nr") {
		definitions += fmt.Sprintf("  q%d:\n    refresh: incremental\n    sql: %q\n    key: %s\n", i+1, query, tpchResultKeys[i+1])
	}
	g.project.Write("tarn.yaml", definitions)
	first := g.project.Run()
	answers := g.texts("SELECT answer FROM tpch_answers() WHERE scale_factor = 0.01 ORDER BY query_nr")
	if len(answers) != 22 {
		t.Fatalf("DuckDB has %d answers", len(answers))
	}
	for i, answer := range answers {
		compareWithAnswer(t, i+1, g.project.Rows(fmt.Sprint("SELECT * FROM q", i+1)), answer)
	}
	for round := 1; round <= 2; round++ {
		g.change(round)
		report := g.project.Run()
		g.project.Verify()
		for _, s := range report.Steps {
			if s.Mode == pipeline.Full {
				t.Errorf("%s was rebuilt: %s", s.Name, s.Reason)
			}
			t.Logf("round %d: %-9s %-12s %7d rows read, against %7d at first", round, s.Name, s.Mode, s.RowsRead, first.Step(s.Name).RowsRead)
		}
	}
}

type generator struct {
	t       *testing.T
	db      *sql.DB
	project *pipelinetest.Project
}

func (g generator) texts(query string) (texts []string) {
	rows, err := g.db.Query(query)
	if err != nil {
		g.t.Fatal(err)
	}
	defer rows.Close()
	for rows.Next() {
		texts = append(texts, "")
		if err := rows.Scan(&texts[len(texts)-1]); err != nil {
			g.t.Fatal(err)
		}
	}
	if err := rows.Err(); err != nil {
		g.t.Fatal(err)
	}
	return texts
}

func (g generator) export(query, name, options string) {
	path := filepath.Join(g.project.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		g.t.Fatal(err)
	}
	g.texts(fmt.Sprintf("COPY (%s) TO '%s' (%s)", query, path, options))
}

// change updates, adds and deletes about 50 orders and 200 line items, picked by a hash.
func (g generator) change(round int) {
	picked := func(key string, salt, oneIn int) string {
		return fmt.Sprintf("hash(%s + %d) %% %d = 0", key, 100*round+salt, oneIn)
	}
	const line = "l_orderkey * 8 + l_linenumber"
	g.export(`SELECT * REPLACE (o_custkey % 1499 + 1 AS o_custkey, o_orderdate + 200 AS o_orderdate, '1-URGENT' AS o_orderpriority, 'F' AS o_orderstatus)
		FROM orders WHERE `+picked("o_orderkey", 1, 500)+` UNION ALL SELECT * REPLACE (o_orderkey + 100000 AS o_orderkey) FROM orders WHERE `+picked("o_orderkey", 2, 1500),
		fmt.Sprintf("orders/%d.parquet", round), "FORMAT parquet")
	g.export(`SELECT * REPLACE (l_quantity * 3 AS l_quantity, l_shipdate - 300 AS l_shipdate, l_receiptdate + 40 AS l_receiptdate, l_suppkey % 100 + 1 AS l_suppkey, 'R' AS l_returnflag)
		FROM lineitem WHERE `+picked(line, 3, 500)+` UNION ALL SELECT * REPLACE (l_orderkey + 100000 AS l_orderkey) FROM lineitem WHERE `+picked("l_orderkey", 2, 1500),
		fmt.Sprintf("lineitem/%d.parquet", round), "FORMAT parquet")
	g.export("SELECT o_orderkey FROM orders WHERE "+picked("o_orderkey", 4, 1500), fmt.Sprintf("orders/Deletion_%d.csv", round), "HEADER false")
	g.export("SELECT l_orderkey, l_linenumber FROM lineitem WHERE "+picked(line, 5, 1500), fmt.Sprintf("lineitem/Deletion_%d.csv", round), "HEADER false")
}

// compareWithAnswer ignores the order of rows, which an object does not keep.
func compareWithAnswer(t *testing.T, number int, rows []schema.Row, answer string) {
	lines := strings.Split(strings.TrimSuffix(answer, "\n"), "\n")[1:]
	for _, line := range lines {
		i := slices.IndexFunc(rows, func(row schema.Row) bool { return slices.EqualFunc(row, strings.Split(line, "|"), sameCell) })
		if i < 0 {
			t.Errorf("q%d lacks %s; it has %v", number, line, rows[:min(3, len(rows))])
			return
		}
		rows = slices.Delete(rows, i, i+1)
	}
	if len(rows) > 0 {
		t.Errorf("q%d has %d rows too many, such as %v", number, len(rows), rows[0])
	}
}

func sameCell(value schema.Value, want string) bool {
	if number, ok := value.(schema.Decimal); ok {
		got, _ := number.Rat().Float64()
		wanted, err := strconv.ParseFloat(want, 64)
		return err == nil && math.Abs(got-wanted) <= max(1e-9, 1e-15*math.Abs(wanted))
	}
	return strings.TrimSpace(schema.Format(value)) == strings.TrimSpace(want) || value == nil && want == "NULL"
}
