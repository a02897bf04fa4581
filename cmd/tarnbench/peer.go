package main

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	_ "github.com/duckdb/duckdb-go/v2"
)

// peer is DuckDB with its own storage, warm and in process. It keeps no change feed.
type peer struct {
	name   string
	update string // given the temporary tables upserts and gone
}

const (
	applyChange = `DELETE FROM orders WHERE id IN (SELECT id FROM gone); INSERT INTO orders SELECT * FROM upserts;`
	recompute   = `CREATE OR REPLACE TABLE customer_value AS ` + customerValue + `; CREATE OR REPLACE TABLE industry_value AS ` + industryValue + `;`
)

var peers = []peer{
	{"rebuild", applyChange + recompute},
	{"by hand", `CREATE OR REPLACE TEMP TABLE touched AS
			SELECT customer_id AS id FROM orders WHERE id IN (SELECT id FROM gone) UNION SELECT customer_id FROM upserts;` + applyChange + `
		CREATE OR REPLACE TEMP TABLE fresh AS ` + strings.Replace(customerValue, "WHERE", "WHERE o.customer_id IN (SELECT id FROM touched) AND", 1) + `;
		UPDATE industry_value v SET total = v.total + d.total, orders = v.orders + d.orders FROM (
			SELECT industry, SUM(total) AS total, SUM(orders) AS orders FROM (
				SELECT industry, total, orders FROM fresh UNION ALL
				SELECT industry, -total, -orders FROM customer_value WHERE id IN (SELECT id FROM touched)) GROUP BY industry) d
			WHERE d.industry = v.industry;
		DELETE FROM customer_value WHERE id IN (SELECT id FROM touched);
		INSERT INTO customer_value SELECT * FROM fresh;`},
}

type peerResult struct {
	load, round float64
	answer      string
}

func quoted(path string) string { return "'" + strings.ReplaceAll(path, "'", "''") + "'" }

func readOrders(path string) string {
	return "SELECT * FROM read_csv(" + quoted(path) + `, header = true, auto_detect = false, columns = {id: 'VARCHAR', customer_id: 'VARCHAR',
		amount: 'DECIMAL(18,2)', status: 'VARCHAR', ts: 'TIMESTAMP', sku: 'VARCHAR', qty: 'BIGINT', ref: 'VARCHAR'})`
}

// measure gives the peer the files that Tarn had.
func (p peer) measure(b *bench, rounds int) (result peerResult, err error) {
	path := b.beside("peer.duckdb").dir
	db, err := sql.Open("duckdb", path+"?autoinstall_known_extensions=false")
	if err != nil {
		return result, err
	}
	defer os.Remove(path)
	defer db.Close()
	db.SetMaxOpenConns(1)
	timed := func(script string) float64 {
		started := time.Now()
		if err == nil {
			_, err = db.Exec("BEGIN; " + script + " COMMIT;")
		}
		return time.Since(started).Seconds()
	}
	result.load = timed("CREATE TABLE orders AS " + readOrders(b.path(roundFile(0))) +
		"; CREATE TABLE customers AS SELECT * FROM read_csv(" + quoted(b.path("customers/00000.csv")) + ", all_varchar = true);" + recompute)
	var times []float64
	for round := 1; round <= rounds; round++ {
		times = append(times, timed("CREATE OR REPLACE TEMP TABLE upserts AS "+readOrders(b.path(roundFile(round)))+
			"; CREATE OR REPLACE TEMP TABLE gone AS SELECT id FROM upserts UNION ALL SELECT id FROM read_csv("+
			quoted(b.path(deletionFile(round)))+", header = false, auto_detect = false, columns = {id: 'VARCHAR'});"+p.update))
	}
	answer := sha256.New()
	for _, query := range answers {
		if err == nil {
			err = printLines(answer, db, query.peer)
		}
	}
	result.round, result.answer = median(times), string(answer.Sum(nil))
	return result, err
}

func printLines(out io.Writer, db *sql.DB, query string) error {
	rows, err := db.Query(query)
	if err != nil {
		return err
	}
	defer rows.Close()
	fmt.Fprintln(out, "line")
	for rows.Next() {
		var line string
		if err := rows.Scan(&line); err != nil {
			return err
		}
		fmt.Fprintln(out, line)
	}
	return rows.Err()
}
