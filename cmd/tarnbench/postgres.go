package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/testing/pgtest"
)

const (
	ordersTable = `CREATE TABLE orders (id bigint PRIMARY KEY, customer_id text, amount numeric(18,2), status text, note text, ordered_at timestamptz);
		INSERT INTO orders SELECT i, 'C' || i * 7919::bigint %% 100000, i %% 50000 / 100.0, (ARRAY['paid', 'open', 'returned'])[1 + i %% 3], md5(i::text),
			timestamptz '2026-01-01Z' + i * interval '7 seconds' FROM generate_series(1, %d) i`
	ordersFromFile = `streams:
  orders:
    files: orders.csv
    key: id
    fields: {id: integer, customer_id: text, amount: "number(18,2)", status: text, note: text, ordered_at: datetime}
`
	ordersFromTable = `streams:
  orders:
    postgres: {url: "${PG_URL}", table: orders}
`
)

func postgresTable(flags *flag.FlagSet) func(*bench) error {
	rows := flags.Int("rows", 1_000_000, "the size of the table")
	rounds := flags.Int("rounds", 3, "how often to load it each way")
	changes := flags.Int("changes", 40, "how many changes to time")
	return func(b *bench) error {
		if os.Getenv(pgtest.Variable) == "" {
			return errors.New("set " + pgtest.Variable + " to the folder of PostgreSQL's programs")
		}
		cluster := b.beside("cluster").dir
		if err := os.MkdirAll(cluster, 0o700); err != nil {
			return err
		}
		server, err := pgtest.Launch(cluster, pgtest.Options{Settings: []string{fmt.Sprint("max_replication_slots=", *rounds+2)}})
		if err != nil {
			return err
		}
		defer server.Close()
		url := server.URL("postgres")
		b.env = append(b.env, "PG_URL="+url)
		for _, statement := range []string{fmt.Sprintf(ordersTable, *rows), "VACUUM ANALYZE orders", "CHECKPOINT"} {
			if _, err := pgtest.Query(context.Background(), url, statement); err != nil {
				return err
			}
		}
		var peers, snapshots []measurement
		var last *bench
		for round := range *rounds {
			peer, err := copyAndLoad(b.beside(fmt.Sprint("file", round)), url)
			if err != nil {
				return err
			}
			last = b.beside(fmt.Sprint("table", round))
			if err := last.writeText("tarn.yaml", ordersFromTable); err != nil {
				return err
			}
			snapshot, err := last.run()
			if err != nil {
				return err
			} else if snapshot.rowsRead() != int64(*rows) || peer.rowsRead() != int64(*rows) {
				return fmt.Errorf("the snapshot read %d rows, and the file load %d", snapshot.rowsRead(), peer.rowsRead())
			}
			peers, snapshots = append(peers, peer), append(snapshots, snapshot)
		}
		peer, snapshot := summarize(peers), summarize(snapshots)
		fmt.Printf("COPY to a file, and its load: %.2f s, peak %d MiB\n", peer.seconds, peer.peakMiB)
		fmt.Printf("snapshot of %d rows: %.2f s, peak %d MiB, %.2f times as long\n", *rows, snapshot.seconds, snapshot.peakMiB, snapshot.seconds/peer.seconds)
		return timeArrivals(last, url, *rows, *changes)
	}
}

func copyAndLoad(b *bench, url string) (measurement, error) {
	if err := b.writeText("tarn.yaml", ordersFromFile); err != nil {
		return measurement{}, err
	}
	started := time.Now()
	if output, err := pgtest.Command("psql", url, "-X", "-o", b.path("orders.csv"), "-c", "COPY orders TO STDOUT (FORMAT csv, HEADER)").CombinedOutput(); err != nil {
		return measurement{}, fmt.Errorf("psql: %w\n%s", err, output)
	}
	m, err := b.run()
	m.Seconds = time.Since(started).Seconds()
	return m, err
}

// timeArrivals measures from before an update is sent until a reader outside the server sees the new version.
func timeArrivals(b *bench, url string, rows, changes int) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience+time.Duration(changes)*10*time.Second)
	defer cancel()
	served, err := b.serve()
	if err != nil {
		return err
	}
	defer served.kill()
	for status := new(bytes.Buffer); !bytes.Contains(status.Bytes(), []byte(`"streaming"`)); time.Sleep(100 * time.Millisecond) {
		if _, err := b.command(status, "status", "--json"); err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
	}
	opened, err := lake.Open(ctx, lake.Options{Root: b.path(".tarn")})
	if err != nil {
		return err
	}
	defer opened.Close()
	var delays []float64
	for change := range int64(changes) {
		time.Sleep(rand.N(300 * time.Millisecond))
		sent := time.Now()
		if _, err := pgtest.Query(ctx, url, fmt.Sprintf("UPDATE orders SET amount = amount + 1 WHERE id = %d", 1+rand.IntN(rows))); err != nil {
			return err
		}
		for version := int64(0); version < change+2; time.Sleep(10 * time.Millisecond) {
			view, err := opened.View(ctx)
			if err != nil {
				return err
			}
			version = view.Table(schema.Name{Layer: schema.Lake, Object: "orders"}).Version
			view.Close()
		}
		delays = append(delays, time.Since(sent).Seconds())
	}
	if changes > 0 {
		fmt.Printf("a change arrives in %.2f s at the median, and %.2f s at most, of %d\n", median(delays), slices.Max(delays), changes)
	}
	return nil
}
