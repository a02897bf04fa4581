package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/testing/pgtest"
)

var postgresKills = flag.Int("postgres-kills", 8, "how many times the PostgreSQL test kills one side or the other")

// randomWrite is a transaction. Bodies are stored apart from their rows, so an update that leaves one does not log it.
func randomWrite(random *rand.Rand) string {
	var statements []string
	for range 1 + random.IntN(4) {
		id, other := random.IntN(300), random.IntN(300)
		switch roll := random.IntN(1000); {
		case roll < 350:
			statements = append(statements, fmt.Sprintf(
				"INSERT INTO items VALUES (%d, %d, repeat(md5(random()::text), %d)) ON CONFLICT (id) DO UPDATE SET body = excluded.body", id, other, other))
		case roll < 700:
			statements = append(statements, fmt.Sprintf("UPDATE items SET n = nullif(%d %% 9, 0) WHERE id BETWEEN %d AND %[2]d + 3", other, id))
		case roll < 850:
			statements = append(statements, fmt.Sprintf("UPDATE items SET id = %d WHERE id = %d AND NOT EXISTS (SELECT FROM items WHERE id = %[1]d)", other, id))
		case roll < 980:
			statements = append(statements, fmt.Sprintf("DELETE FROM items WHERE id = %d", id))
		case roll < 999:
			statements = append(statements, "SELECT 1 / 0") // rolls back
		default:
			statements = append(statements, "TRUNCATE items")
		}
	}
	return strings.Join(statements, "; ")
}

func writeAtRandom(ctx context.Context, url string, seed uint64, committed *atomic.Int64) {
	random := rand.New(rand.NewPCG(seed, 0))
	var conn *pgconn.PgConn
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if conn == nil || conn.IsClosed() {
			conn, _ = pgconn.Connect(ctx, url) // it fails while the server is down
		} else if conn.Exec(context.WithoutCancel(ctx), randomWrite(random)).Close() == nil {
			committed.Add(1)
		}
	}
	if conn != nil {
		_ = conn.Close(context.WithoutCancel(ctx))
	}
}

func TestPostgresEndsEqualDespiteKills(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t, pgtest.Options{Settings: []string{"deadlock_timeout=50ms"}})
	url, p := server.URL("postgres"), pipelinetest.New(t, "")
	pgtest.Exec(t, url, "CREATE TABLE items (id int PRIMARY KEY, n int, body text); ALTER TABLE items ALTER body SET STORAGE EXTERNAL")
	command := func(args ...string) *exec.Cmd {
		command := exec.CommandContext(t.Context(), "tarn", append([]string{"-C", p.Dir}, args...)...)
		command.Env = append(os.Environ(), "PG_URL="+url)
		return command
	}
	tarn := func(args ...string) []byte {
		t.Helper()
		var stderr bytes.Buffer
		command := command(args...)
		command.Stderr = &stderr
		output, err := command.Output()
		if err != nil {
			t.Fatalf("tarn %v: %v\n%s", args, err, &stderr)
		}
		return output
	}
	serve := func() (kill func()) {
		command := command("serve", "--listen", "127.0.0.1:0")
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		kill = sync.OnceFunc(func() { _, _ = command.Process.Kill(), command.Wait() })
		t.Cleanup(kill)
		return kill
	}
	await := func(what string, holds func() bool) {
		t.Helper()
		for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(150 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%s never came\n%s%s", what, tarn("status"), tarn("history"))
			}
		}
	}
	status := func() (processing string, version int64) {
		var report struct {
			Objects []struct {
				Processing string
				Version    int64
			}
		}
		if err := json.Unmarshal(tarn("status", "--json"), &report); err != nil {
			t.Fatal(err)
		}
		return report.Objects[0].Processing, report.Objects[0].Version
	}

	seed := rand.Uint64()
	t.Log("seed", seed)
	random := rand.New(rand.NewPCG(seed, 1))
	load, endLoad := context.WithCancel(t.Context())
	defer endLoad()
	var writers sync.WaitGroup
	var committed atomic.Int64
	for writer := range uint64(2) {
		writers.Go(func() { writeAtRandom(load, url, seed+writer, &committed) })
	}
	tarn("add", "postgres", "items")
	await("a table to take a snapshot of", func() bool { return committed.Load() > 50 })
	kill := serve()
	for round := range *postgresKills {
		if _, before := status(); round%4 != 2 { // otherwise the kill may come during the catch-up
			await("a streamed commit", func() bool { processing, version := status(); return processing == "streaming" && version > before })
		}
		time.Sleep(time.Duration(random.IntN(500)) * time.Millisecond)
		if round%2 == 0 {
			kill()
			kill = serve()
		} else if server.Kill(); server.Restart() != nil {
			t.Fatal("PostgreSQL did not come back")
		}
	}
	endLoad()
	writers.Wait()

	const query = "SELECT id, n, md5(body) FROM items ORDER BY id"
	pgtest.Exec(t, url, "INSERT INTO items VALUES (1000, 0, 'last')")
	var want string
	for _, row := range pgtest.Exec(t, url, query) {
		want += strings.Join(row, ",") + "\n"
	}
	await("the last row", func() bool { return len(p.Rows("SELECT id FROM items WHERE id = 1000")) == 1 })
	if _, got, _ := strings.Cut(p.CSV(query), "\n"); got != want {
		t.Fatalf("after %d transactions the lake has\n%s\nand the table\n%s", committed.Load(), got, want)
	}
	if history := string(tarn("history", "items", "--limit", "0")); strings.Count(history, " full ") != 1 {
		t.Errorf("only the first load should be a snapshot:\n%s", history)
	}
	p.ExpectFeedReplays("items")

	kill()
	p.Write("tarn.yaml", "")
	if tarn("drop", "items"); len(pgtest.Exec(t, url, "SELECT FROM pg_replication_slots WHERE NOT temporary")) > 0 {
		t.Error("the drop left the slot")
	}
}
