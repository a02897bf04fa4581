package main

import (
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	_ "github.com/duckdb/duckdb-go/v2"

	_ "github.com/tarndata/tarn/internal/engine/cxx" // for the linker
)

// peer is DuckDB with its own storage, warm and in process. It keeps no change feed.
type peer struct {
	name       string
	mostOrders int    // 0 for any number
	prepare    string // once, after the load
	update     string // given the temporary tables upserts and gone
}

const (
	applyChange = `DELETE FROM orders WHERE id IN (SELECT id FROM gone); INSERT INTO orders SELECT * FROM upserts;`
	recompute   = `CREATE OR REPLACE TABLE customer_value AS ` + customerValue + `; CREATE OR REPLACE TABLE industry_value AS ` + industryValue + `;`
)

var byHand = `CREATE OR REPLACE TEMP TABLE touched AS
		SELECT customer_id AS id FROM orders WHERE id IN (SELECT id FROM gone) UNION SELECT customer_id FROM upserts;` + applyChange + `
	CREATE OR REPLACE TEMP TABLE fresh AS ` + strings.Replace(customerValue, "WHERE", "WHERE o.customer_id IN (SELECT id FROM touched) AND", 1) + `;
	UPDATE industry_value v SET total = v.total + d.total, orders = v.orders + d.orders FROM (
		SELECT industry, SUM(total) AS total, SUM(orders) AS orders FROM (
			SELECT industry, total, orders FROM fresh UNION ALL
			SELECT industry, -total, -orders FROM customer_value WHERE id IN (SELECT id FROM touched)) GROUP BY industry) d
		WHERE d.industry = v.industry;
	DELETE FROM customer_value WHERE id IN (SELECT id FROM touched);
	INSERT INTO customer_value SELECT * FROM fresh;`

var peers = []peer{
	{name: "rebuild", update: applyChange + recompute},
	{name: "by hand", update: byHand},
	// DuckDB uses an index for a join only when it passes the keys on as a list, so it is told to.
	{name: "indexed", mostOrders: 10_000_000, update: byHand, prepare: `CREATE INDEX orders_id ON orders (id);
		CREATE INDEX orders_customer ON orders (customer_id); CREATE INDEX customer_value_id ON customer_value (id);
		SET dynamic_or_filter_threshold = 5000; SET index_scan_max_count = 100000;`},
}

func quoted(path string) string { return "'" + strings.ReplaceAll(path, "'", "''") + "'" }

func readOrders(path string) string {
	if strings.HasSuffix(path, ".parquet") {
		return "SELECT * FROM read_parquet(" + quoted(path) + ")"
	}
	return "SELECT * FROM read_csv(" + quoted(path) + `, header = true, auto_detect = false, columns = {id: 'VARCHAR', customer_id: 'VARCHAR',
		amount: 'DECIMAL(18,2)', status: 'VARCHAR', ts: 'TIMESTAMP', sku: 'VARCHAR', qty: 'BIGINT', ref: 'VARCHAR'})`
}

// peerDatabase keeps its first error.
type peerDatabase struct {
	*sql.DB
	err error
}

func openPeer(path string) *peerDatabase {
	db, err := sql.Open("duckdb", path+"?autoinstall_known_extensions=false")
	if err == nil {
		db.SetMaxOpenConns(1)
	}
	return &peerDatabase{db, err}
}

func (db *peerDatabase) timed(script string) float64 {
	started := time.Now()
	if db.err == nil {
		_, db.err = db.Exec("BEGIN; " + script + " COMMIT;")
	}
	return time.Since(started).Seconds()
}

func (db *peerDatabase) close() error {
	if db.DB == nil {
		return db.err
	}
	return errors.Join(db.err, db.Close())
}

func loadedPeer(b *bench) string { return b.beside("loaded.duckdb").dir }

// loadPeers makes the database that each peer starts from, out of the files that Tarn had.
func loadPeers(b *bench, s *shop) (seconds float64, err error) {
	db := openPeer(loadedPeer(b))
	seconds = db.timed("CREATE TABLE orders AS " + readOrders(b.path(s.firstFile())) +
		"; CREATE TABLE customers AS SELECT * FROM read_csv(" + quoted(b.path("customers/00000.csv")) + ", all_varchar = true);" + recompute)
	return seconds, db.close()
}

// measure gives the median time of the rounds, and a hash of the answers after them.
func (p peer) measure(b *bench, rounds int) (seconds float64, answer string, err error) {
	path := b.beside("peer.duckdb").dir
	if err := copyFile(loadedPeer(b), path); err != nil {
		return 0, "", err
	}
	defer os.Remove(path)
	db := openPeer(path)
	db.timed(p.prepare + "SELECT max(COLUMNS(*)) FROM orders;") // which warms it
	var times []float64
	for round := 1; round <= rounds; round++ {
		times = append(times, db.timed("CREATE OR REPLACE TEMP TABLE upserts AS "+readOrders(b.path(roundFile(round)))+
			"; CREATE OR REPLACE TEMP TABLE gone AS SELECT id FROM upserts UNION ALL SELECT id FROM read_csv("+
			quoted(b.path(deletionFile(round)))+", header = false, auto_detect = false, columns = {id: 'VARCHAR'});"+p.update))
	}
	hash := sha256.New()
	for _, query := range answers {
		if db.err == nil {
			db.err = printLines(hash, db.DB, query.peer)
		}
	}
	return median(times), string(hash.Sum(nil)), db.close()
}

func copyFile(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Sync(), out.Close())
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
