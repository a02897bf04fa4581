package main

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	firstParquet = "orders/00000.parquet"
	// sqlVariable makes this program run one DuckDB script and end, so that the memory stays out of later measurements.
	sqlVariable = "TARNBENCH_SQL"
)

func runSQL(script string) error {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(script)
	return err
}

// writeParquet has DuckDB write orders like those of writeOrder, with its default encodings and Snappy.
func (s *shop) writeParquet(b *bench) error {
	random := func(salt, below int) string {
		return fmt.Sprintf("CAST(hash(hash(n), %d) %% %d AS BIGINT)", salt, below)
	}
	customer := random(1, s.customers)
	if s.whale {
		customer = fmt.Sprintf("if(%s = 0, 0, %s)", random(8, 10), customer)
	}
	columns := []string{
		"printf('%016x', CAST(xor(x, x >> 27) AS UBIGINT)) AS id",
		fmt.Sprintf("printf('c%%08d', %s) AS customer_id", customer),
		fmt.Sprintf("CAST(CAST(100 + %s AS INTEGER) * 0.01 AS DECIMAL(18,2)) AS amount", random(2, 50_000)),
		fmt.Sprintf("['%s'][1 + %s] AS status", strings.Join(statuses[:], "', '"), random(3, len(statuses))),
		fmt.Sprintf("make_timestamp((%d - %s) * 1000000) AS ts", shopNow.Unix(), random(4, 365*86400)),
		fmt.Sprintf("printf('sku-%%05d', %s) AS sku", random(5, 20_000)),
		fmt.Sprintf("1 + %s AS qty", random(6, 9)),
		fmt.Sprintf("printf('%%012x', %s) AS ref", random(7, 1<<48)),
	}
	for i := range s.extraColumns {
		columns = append(columns, fmt.Sprintf("%s AS %s", random(10+i, extraRange(i)), extraName(i)))
	}
	const wrap = "CAST(18446744073709551615 AS UHUGEINT)"
	script := fmt.Sprintf(`SET preserve_insertion_order = false; COPY (SELECT %s FROM (
		SELECT n, (xor(x, x >> 30) * CAST(13787848793156543929 AS UHUGEINT)) & %[2]s AS x FROM (
			SELECT n, (CAST(n + 1 AS UHUGEINT) * CAST(11400714819323198485 AS UHUGEINT)) & %[2]s AS x FROM (
				SELECT unnest(range(first, least(first + 100000, %[3]d))) AS n FROM starts)))) TO %s (FORMAT parquet)`,
		strings.Join(columns, ", "), wrap, s.orders, quoted(b.path(firstParquet)))
	script = fmt.Sprintf("CREATE TABLE starts AS SELECT first FROM range(0, %d, 100000) AS t(first); %s", s.orders, script)
	self, err := os.Executable()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(b.path(firstParquet)), 0o755)
	}
	if err != nil {
		return err
	}
	command := exec.Command(self)
	command.Env, command.Stderr = append(os.Environ(), sqlVariable+"="+script), os.Stderr
	return command.Run()
}

func extraName(i int) string { return fmt.Sprintf("x%03d", i) }

// extraRange makes some further columns repeat, and others not.
func extraRange(i int) int { return []int{10, 1000, 1_000_000_000}[i%3] }
