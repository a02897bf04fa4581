package main

import (
	"bufio"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var largeRows = flag.Int("large-rows", 3_000_000, "the rows of the table that the server queries on a machine of many cores")

// saveOrders writes a file in which every third row has a new customer.
func saveOrders(p *installed, rows int) {
	file, err := os.Create(filepath.Join(p.dir, "orders.csv"))
	if err != nil {
		p.t.Fatal(err)
	}
	defer file.Close()
	out := bufio.NewWriter(file)
	fmt.Fprintln(out, "id,customer,code")
	for i := range rows {
		fmt.Fprintf(out, "%d,customer-%d,%x\n", i, i/3, uint64(i)*0x9e3779b97f4a7c15)
	}
	if err := out.Flush(); err != nil {
		p.t.Fatal(err)
	}
	p.save("tarn.yaml", "streams:\n  orders: {files: orders.csv, key: id, fields: {id: integer, customer: text, code: text}}\n")
}

const queryRoute = "/api/v2/query"

func TestQueriesFitTheServersMemoryOnManyCores(t *testing.T) {
	p := install(t, "tarn")
	saveOrders(p, *largeRows)
	p.must("run")
	p.env = []string{"TARN_TOKEN=" + t.Name(), "SLURM_CPUS_ON_NODE=64", "GOMAXPROCS=64"}
	post, _ := p.serve(t.Name())
	for query, want := range map[string]int{
		"SELECT COUNT(DISTINCT code) AS n FROM orders":                                          *largeRows,
		"SELECT COUNT(DISTINCT a.customer) AS n FROM orders a JOIN orders b ON a.code = b.code": *largeRows / 3,
	} {
		status, body := post(queryRoute, fmt.Sprintf(`{"sql": %q}`, query))
		if status != http.StatusOK || !strings.Contains(body, fmt.Sprintf("[[%d]]", want)) {
			t.Errorf("%s gave %d: %s", query, status, body)
		}
	}
}

func TestAServerNoticesDamageToALargeFileThatItWrote(t *testing.T) {
	t.Parallel()
	const rows = 900_000
	p := install(t, "tarn")
	saveOrders(p, rows)
	p.env = []string{"TARN_TOKEN=" + t.Name()}
	post, _ := p.serve(t.Name())
	count := func() string {
		_, body := post(queryRoute, `{"sql": "SELECT COUNT(code) AS n FROM orders"}`)
		return body
	}
	for deadline := time.Now().Add(2 * time.Minute); !strings.Contains(count(), fmt.Sprint(rows)); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the server did not load the file: %s", count())
		}
	}
	paths, _ := filepath.Glob(filepath.Join(p.dir, ".tarn/warehouse/lake/orders-*/data/*.parquet"))
	info, err := os.Stat(paths[0])
	if err != nil || info.Size() < 8<<20 {
		t.Fatalf("the data file is not large: %v, %v", info, err)
	}
	content, _ := os.ReadFile(paths[0])
	content[len(content)/2] ^= 1
	if err := os.WriteFile(paths[0], content, 0o644); err != nil {
		t.Fatal(err)
	}
	if err := os.Chtimes(paths[0], info.ModTime(), info.ModTime()); err != nil { // as when a disk goes bad
		t.Fatal(err)
	}
	if body := count(); !strings.Contains(body, "lake.orders is damaged") {
		t.Errorf("the query gave %s", body)
	}
}
