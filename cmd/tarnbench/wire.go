package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tarndata/tarn/internal/testing/pgtest"
)

func overTheWire(flags *flag.FlagSet) func(*bench) error {
	rows := flags.Int("rows", 10_000_000, "profiles")
	requests := flags.Int("requests", 2000, "look-ups of each kind, one at a time")
	return func(b *bench) error {
		if err := b.loadProfiles(*rows); err != nil {
			return err
		}
		const all = "SELECT * FROM people"
		for _, part := range []struct {
			query string
			rows  int
		}{{all + " WHERE first LIKE '%0'", (*rows + 9) / 10}, {all, *rows}} {
			if err := b.withWire(func(s *served, url string) error { return s.streamToPsql(url, part.query, part.rows) }); err != nil {
				return err
			}
		}
		return b.withWire(func(s *served, url string) error { return s.compareLookups(url, *rows, max(*requests, 1)) })
	}
}

// withWire starts a server with default limits, so that each peak of memory is that of one measurement.
func (b *bench) withWire(use func(s *served, url string) error) error {
	s, err := b.serve("--postgres", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer s.kill()
	for {
		line, err := s.announced.ReadString('\n')
		if err != nil {
			return fmt.Errorf("tarn serve gave no address for SQL clients: %w", err)
		}
		if found := regexp.MustCompile(`postgres://(\S+)`).FindStringSubmatch(line); found != nil {
			return use(s, "postgres://TARN_TOKEN:"+s.token+"@"+found[1]+"?sslmode=disable")
		}
	}
}

// lineCounter counts what psql prints.
type lineCounter struct{ lines, bytes int }

func (c *lineCounter) Write(content []byte) (int, error) {
	c.lines, c.bytes = c.lines+bytes.Count(content, []byte{'\n'}), c.bytes+len(content)
	return len(content), nil
}

func (s *served) streamToPsql(url, query string, rows int) error {
	var printed lineCounter
	// FETCH_COUNT only keeps psql from holding the whole result.
	psql := exec.Command(filepath.Join(os.Getenv(pgtest.Variable), "psql"), url, "--no-psqlrc", "--no-align", "--tuples-only", "--set", "FETCH_COUNT=10000",
		"--command", query)
	psql.Stdout, psql.Stderr = &printed, os.Stderr
	before, started := s.residentMiB(), time.Now()
	if err := psql.Run(); err != nil {
		return fmt.Errorf("run psql, from PATH or %s: %w", pgtest.Variable, err)
	} else if printed.lines != rows {
		return fmt.Errorf("psql printed %d rows of %d", printed.lines, rows)
	}
	fmt.Printf("%d rows (%d MB) to psql: %.1f s; the server's memory was %d MiB before, and at most %d MiB with its children\n",
		rows, printed.bytes/1e6, time.Since(started).Seconds(), before, s.peakMiB())
	return nil
}

// compareLookups takes the ways in turn, so that whatever else the machine does falls on all alike.
func (s *served) compareLookups(url string, rows, requests int) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	const query = "SELECT * FROM model.Individual WHERE Id = "
	byWire := func(mode pgx.QueryExecMode) func(id string) error {
		return func(id string) error {
			found, _ := conn.Query(ctx, query+"$1", mode, id) // its error comes with the rows
			row, err := pgx.CollectExactlyOneRow(found, pgx.RowToMap)
			if err == nil && row["Id"] != id {
				return fmt.Errorf("asked for %s, and got %v", id, row)
			}
			return err
		}
	}
	ways := []struct {
		name   string
		ask    func(id string) error
		delays []time.Duration
		median float64
	}{
		{name: "POST /tarn/v1/query", ask: func(id string) error { return s.queryFor(query+"'"+id+"'", id) }},
		{name: "GET /api/v1/profile", ask: func(id string) error { return s.lookUp("/api/v1/profile/Individual__dlm/"+id, id) }},
		{name: "a prepared statement", ask: byWire(pgx.QueryExecModeCacheStatement)},
		{name: "a simple query", ask: byWire(pgx.QueryExecModeSimpleProtocol)},
	}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range requests + 1 {
		for i := range ways {
			id, started := lookedUpID(random.IntN(rows)), time.Now()
			if err := ways[i].ask(id); err != nil {
				return fmt.Errorf("%s: %w", ways[i].name, err)
			}
			if round > 0 { // the first may build an index
				ways[i].delays = append(ways[i].delays, time.Since(started))
			}
		}
	}
	for i := range ways {
		way := &ways[i]
		way.median = float64(median(way.delays))
		if fmt.Printf("a look-up by key, by %s: %s", way.name, percentiles(way.delays)); i >= 2 {
			fmt.Printf("; %.2f times the query route's median, and %.2f times the profile route's", way.median/ways[0].median, way.median/ways[1].median)
		}
		fmt.Println()
	}
	return nil
}

// queryFor demands that the answer has an id.
func (s *served) queryFor(sql, id string) error {
	request, err := http.NewRequest(http.MethodPost, s.url+"/tarn/v1/query", strings.NewReader(fmt.Sprintf(`{"sql": %q}`, sql)))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if text, _ := io.ReadAll(reply.Body); reply.StatusCode != http.StatusOK || !bytes.Contains(text, []byte(id)) {
		return fmt.Errorf("%s: %s", reply.Status, text)
	}
	return nil
}
