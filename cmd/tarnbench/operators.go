package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	eventHeader  = "id,channel,visitor,customer,amount,score,at"
	eventStreams = `streams:
  events:
    files: events/*.csv
    key: id
    fields: {id: integer, channel: text, visitor: integer, customer: integer, amount: "number(12,2)", score: float, at: datetime}
  limits: {files: limits.csv, key: id, fields: {id: integer, channel: text, visitor: integer, amount: "number(12,2)", at: datetime}}
transforms:
`
	limitRows = `id,channel,visitor,amount,at
1,c0,1,9999990,2025-01-01T00:00:00Z
2,c1,2,9999990,2025-01-01T00:00:00Z
3,c2,3,99999999,2025-01-01T00:00:00Z
4,c0,4,99999990,2025-02-01T00:00:00Z
`
)

type shape struct{ name, sql, settings string }

var operatorShapes = []shape{
	{name: "distinct_counts", sql: "SELECT channel, COUNT(DISTINCT visitor) AS visitors, COUNT(DISTINCT customer) AS customers, SUM(amount) AS total FROM events GROUP BY channel"},
	{name: "bool_or_and", sql: "SELECT channel, BOOL_OR(amount > 10000000) AS some_are, BOOL_AND(amount > 0) AS all_are FROM events GROUP BY channel"},
	{name: "float_sums", sql: "SELECT channel, SUM(score) AS total, AVG(score) AS mean FROM events GROUP BY channel"},
	{name: "regression", sql: "SELECT channel, REGR_SLOPE(amount, customer) AS slope FROM events GROUP BY channel"},
	{name: "extremes", sql: "SELECT channel, MIN(amount) AS low, MAX(amount) AS high FROM events GROUP BY channel"},
	{name: "max_by", sql: "SELECT channel, MAX_BY(visitor, amount) AS best FROM events GROUP BY channel"},
	{name: "percentiles", sql: "SELECT channel, MEDIAN(amount) AS middle, QUANTILE_DISC(amount, 0.9) AS high FROM events GROUP BY channel"},
	{name: "top_of_each", sql: "SELECT id, amount FROM events QUALIFY ROW_NUMBER() OVER (PARTITION BY channel ORDER BY amount DESC) <= 10"},
	{name: "top_of_all", sql: "SELECT id, amount FROM events QUALIFY RANK() OVER (ORDER BY amount DESC) <= 10"},
	{name: "lag_and_frame", sql: "SELECT id, LAG(amount) OVER w AS before, LEAD(amount) OVER w AS after, SUM(amount) OVER (w ROWS 5 PRECEDING) AS recent " +
		"FROM events WINDOW w AS (PARTITION BY channel ORDER BY at)"},
	{name: "running_total", sql: "SELECT id, SUM(amount) OVER (PARTITION BY channel ORDER BY at) AS so_far FROM events"},
	{name: "above_average", sql: "SELECT id FROM events WHERE amount > (SELECT AVG(amount) FROM events)"},
	{name: "outer_join", sql: "SELECT l.id AS limit_id, e.id AS event_id FROM limits l LEFT JOIN events e ON e.channel = l.channel AND e.amount > l.amount"},
	{name: "semi_join", sql: "SELECT id FROM limits l WHERE EXISTS (SELECT 1 FROM events e WHERE e.channel = l.channel AND e.amount > l.amount)"},
	{name: "anti_join", sql: "SELECT id FROM events e WHERE NOT EXISTS (SELECT 1 FROM events later WHERE later.channel = e.channel AND later.at > e.at)"},
	{name: "or_join", sql: "SELECT l.id AS limit_id, e.id AS event_id FROM limits l JOIN events e ON e.visitor = l.visitor OR e.customer = l.id"},
	{name: "asof_join", sql: "SELECT e.id, l.amount FROM events e ASOF LEFT JOIN limits l ON l.channel = e.channel AND e.at >= l.at"},
	{name: "cube", sql: "SELECT channel, customer % 4 AS part, COUNT(*) AS n FROM events GROUP BY CUBE (channel, part)"},
	{name: "pivot", sql: "SELECT * FROM (SELECT customer % 4 AS part, channel, amount FROM events) PIVOT (SUM(amount) FOR channel IN ('c0', 'c1', 'c2'))"},
	{name: "unpivot", sql: "SELECT name, SUM(n) AS total FROM events UNPIVOT (n FOR name IN (visitor, customer)) GROUP BY name"},
	{name: "recursive", sql: "WITH RECURSIVE below AS (SELECT id, 0 AS depth FROM limits UNION ALL " +
		"SELECT e.id, depth + 1 FROM events e JOIN below ON e.visitor = below.id WHERE depth < 3) SELECT depth, COUNT(*) AS n FROM below GROUP BY depth"},
	{name: "history", sql: "SELECT id, amount FROM events", settings: ", write: history"},
	{name: "joins_4", sql: joinChain(4)},
	{name: "joins_16", sql: joinChain(16)},
}

// joinChain follows each of a few events to the next, so many times.
func joinChain(joins int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "SELECT e0.id, e%d.amount FROM (SELECT id FROM events WHERE amount > 9999000) e0", joins)
	for i := 1; i <= joins; i++ {
		fmt.Fprintf(&text, " JOIN events e%d ON e%[1]d.id = e%d.id - 1", i, i-1)
	}
	return text.String()
}

func writeEvent(out io.Writer, random *rand.Rand, id, events int, cents int64) {
	at := time.Date(2025, 1, 1, 0, 0, id, 0, time.UTC).Format(time.RFC3339)
	fmt.Fprintf(out, "%d,c%d,%d,%d,%d.%02d,%g,%s\n", id, id%3, random.IntN(events/5), random.IntN(events/50), cents/100, cents%100, random.Float64(), at)
}

// loadEvents loads the streams alone. The last event has the highest amount.
func loadEvents(b *bench, shapes []shape, events int) error {
	definitions, random := eventStreams, rand.New(rand.NewPCG(1, 1))
	for _, s := range shapes {
		definitions += fmt.Sprintf("  %s: {sql: %q%s}\n", s.name, s.sql, s.settings)
	}
	if err := writeAll(b, map[string]string{"tarn.yaml": definitions, "limits.csv": limitRows}); err != nil {
		return err
	}
	err := b.write("events/0.csv", func(out *bufio.Writer) {
		fmt.Fprintln(out, eventHeader)
		for id := range events - 1 {
			writeEvent(out, random, id, events, 1+random.Int64N(1e9))
		}
		writeEvent(out, random, events-1, events, 2e9)
	})
	if err == nil {
		_, err = b.run("events", "limits")
	}
	return err
}

// build runs one step for the first time, and describes what that took and added to the lake.
func build(b *bench, name string) (string, error) {
	before, err := b.lakeBytes()
	if err != nil {
		return "", err
	}
	m, err := b.run(name)
	if err != nil {
		return "", err
	}
	after, err := b.lakeBytes()
	return fmt.Sprintf("%7.1f s %6.0f MiB", m.Seconds, float64(after-before)/(1<<20)), err
}

// changeEvents adds a highest and latest event, makes it the lowest, and deletes the one that was highest. It times each.
func changeEvents(b *bench, events int) (runs []measurement, err error) {
	random := rand.New(rand.NewPCG(2, 2))
	event := func(cents int64) func(*bufio.Writer) {
		return func(out *bufio.Writer) {
			fmt.Fprintln(out, eventHeader)
			writeEvent(out, random, events, events, cents)
		}
	}
	files := []string{"events/1.csv", "events/2.csv", "events/Deletion_3.csv"}
	for i, fill := range []func(*bufio.Writer){event(3e9), event(0), func(out *bufio.Writer) { fmt.Fprintln(out, events-1) }} {
		if err := b.write(files[i], fill); err != nil {
			return nil, err
		}
		m, err := b.run()
		if err != nil {
			return nil, err
		}
		runs = append(runs, m)
	}
	return runs, nil
}

func operators(flags *flag.FlagSet) func(*bench) error {
	events := flags.Int("rows", 1_000_000, "how many events, in three groups")
	only := flags.String("only", "", "a pattern for the names of the shapes")
	earlier := flags.String("earlier", "", "another binary, whose first builds are shown too")
	verify := flags.Bool("verify", true, "compare each result with a rebuild")
	return func(b *bench) error {
		pattern, err := regexp.Compile(*only)
		if err != nil {
			return err
		}
		shapes := slices.DeleteFunc(slices.Clone(operatorShapes), func(s shape) bool { return !pattern.MatchString(s.name) })
		if err := loadEvents(b, shapes, *events); err != nil {
			return err
		}
		loaded, err := b.lakeBytes()
		if err != nil {
			return err
		}
		fmt.Printf("%d events take %d MiB\n", *events, loaded>>20)
		builds := map[string]string{}
		for _, s := range shapes {
			if builds[s.name], err = build(b, s.name); err != nil {
				return err
			}
		}
		runs, err := changeEvents(b, *events)
		if err != nil {
			return err
		}
		fmt.Printf("%-16s %20s %9s %9s %9s %9s\n", "rows read by", "first build", "insert", "update", "delete", "slowest")
		for _, s := range shapes {
			fmt.Printf("%-16s %s", s.name, builds[s.name])
			slowest := 0.0
			for _, m := range runs {
				step := m.step(s.name)
				slowest = max(slowest, step.Seconds)
				fmt.Printf(" %9d", step.RowsRead)
			}
			fmt.Printf(" %7.2f s\n", slowest)
		}
		if *earlier != "" {
			if err := buildEarlier(b.beside("earlier"), *earlier, shapes, *events); err != nil {
				return err
			}
		}
		if !*verify {
			return nil
		}
		return b.verify()
	}
}

// buildEarlier leaves out the shapes that the binary refuses.
func buildEarlier(b *bench, binary string, shapes []shape, events int) error {
	b.binary = binary
	probe := b.beside("probe")
	shapes = slices.DeleteFunc(slices.Clone(shapes), func(s shape) bool {
		if s.name == "anti_join" || loadEvents(probe, []shape{s}, 100) != nil { // for the first, it joins every pair in a group
			return true
		}
		_, err := probe.command(io.Discard, "check")
		return err != nil
	})
	if err := loadEvents(b, shapes, events); err != nil {
		return err
	}
	for _, s := range shapes {
		built, err := build(b, s.name)
		if err != nil {
			return err
		}
		fmt.Printf("earlier: %-16s %s\n", s.name, built)
	}
	return nil
}
