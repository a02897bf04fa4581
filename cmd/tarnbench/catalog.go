package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strconv"

	"github.com/tarndata/tarn/internal/testing/pgtest"
)

func onPostgres(flags *flag.FlagSet) func(*bench) error {
	orders := flags.Int("orders", 1_000_000, "how many orders; there is one customer for 20")
	rounds := flags.Int("rounds", 32, "how many rounds with each catalog")
	return func(shared *bench) error {
		if os.Getenv(pgtest.Variable) == "" {
			return fmt.Errorf("this needs PostgreSQL; set %s to the folder of its programs", pgtest.Variable)
		}
		dir, err := os.MkdirTemp("", "tarnbench-postgres-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		server, err := pgtest.Launch(dir, pgtest.Options{WALLevel: "replica", Settings: []string{"fsync=on"}})
		if err != nil {
			return err
		}
		defer server.Close()
		url, local := server.URL("postgres"), shared.beside("sqlite")
		shared.env = append(shared.env, "CATALOG_URL="+url)
		sharedShop, localShop := newShop(*orders, *orders/20), newShop(*orders, *orders/20)
		if _, err := sharedShop.load(shared, headlineProject+"lake: {catalog: \"${CATALOG_URL}\"}\n"); err != nil {
			return err
		}
		if _, err := localShop.load(local, headlineProject); err != nil {
			return err
		}
		bytesBefore, commitsBefore, err := catalogSize(url)
		if err != nil {
			return err
		}
		var onShared, onLocal []measurement
		for range max(*rounds, 1) { // in turns, so that both see the same machine
			first, err := localShop.round(local)
			if err != nil {
				return err
			}
			second, err := sharedShop.round(shared)
			if err != nil {
				return err
			}
			onLocal, onShared = append(onLocal, first), append(onShared, second)
		}
		bytes, commits, err := catalogSize(url)
		if err != nil {
			return err
		}
		sqlite, postgres := summarize(onLocal).seconds, summarize(onShared).seconds
		fmt.Printf("a round: %.3f s with SQLite, %.3f s with PostgreSQL: %.2f times\n", sqlite, postgres, postgres/sqlite)
		fmt.Printf("the PostgreSQL catalog grew by %.1f KiB for each of %d commits\n", (bytes-bytesBefore)/(commits-commitsBefore)/1024, int(commits-commitsBefore))
		return shared.verify()
	}
}

func catalogSize(url string) (bytes, commits float64, err error) {
	rows, err := pgtest.Query(context.Background(), url,
		"SELECT sum(pg_total_relation_size(relid)), (SELECT max(position) FROM tarn_log) FROM pg_stat_user_tables")
	if err != nil {
		return 0, 0, err
	}
	if bytes, err = strconv.ParseFloat(rows[0][0], 64); err != nil {
		return 0, 0, err
	}
	commits, err = strconv.ParseFloat(rows[0][1], 64)
	return bytes, commits, err
}
