package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
)

// answers print both results in a form that Tarn and the peers share.
var answers = []struct{ tarn, peer string }{
	{
		"SELECT KEY(id, industry, CAST(total * 100 AS integer), orders, latest) AS line FROM customer_value ORDER BY id",
		"SELECT concat_ws('_', id, industry, CAST(total * 100 AS BIGINT), orders, strftime(latest, '%Y-%m-%dT%H:%M:%SZ')) FROM customer_value ORDER BY id",
	},
	{
		"SELECT KEY(industry, CAST(total * 100 AS integer), orders) AS line FROM industry_value ORDER BY industry",
		"SELECT concat_ws('_', industry, CAST(total * 100 AS BIGINT), orders) FROM industry_value ORDER BY industry",
	},
}

func headline(flags *flag.FlagSet) func(*bench) error {
	sizes := flags.String("orders", "1000000,10000000,100000000", "how many orders, for each size to measure; there is one customer for 20")
	rounds := flags.Int("rounds", 7, "how many rounds to take the median of")
	later := flags.Int("history", 300, "at the last size, how many rounds to make before timing some again")
	csv := flags.Bool("csv", false, "give the first orders as CSV, not Parquet")
	withPeers := flags.Bool("peers", true, "also run the peers, and compare answers")
	chart := flags.String("chart", "", "an SVG file to draw the rounds in")
	return func(b *bench) error {
		// Tarn goes first at every size, because a peer's memory would count in the peak of each later process.
		var trials []*trial
		for size := range strings.SplitSeq(*sizes, ",") {
			orders, err := strconv.Atoi(size)
			if err != nil || orders < 2000 {
				return fmt.Errorf("-orders: %q is not a number from 2000 up", size)
			}
			t := &trial{bench: b.beside(size + "/project"), shop: newShop(orders, orders/20), size: orders, timedRounds: max(*rounds, 1)}
			t.parquet = !*csv
			if err := t.measure(); err != nil {
				return err
			}
			trials = append(trials, t)
		}
		if err := trials[len(trials)-1].age(*later); err != nil {
			return err
		}
		for i := 0; i < len(trials) && *withPeers; i++ {
			if err := trials[i].compare(); err != nil {
				return err
			}
		}
		if *chart != "" {
			return writeChart(*chart, trials)
		}
		return nil
	}
}

const tarnName = "Tarn"

// trial is the headline workload at one size.
type trial struct {
	*bench
	*shop
	size, timedRounds int
	loadSeconds       float64
	roundSeconds      map[string]float64 // Tarn's and each peer's
	answer            string
}

func (t *trial) measure() error {
	first, err := t.load(t.bench, headlineProject)
	if err != nil {
		return err
	}
	lake, lakeErr := t.lakeBytes()
	orders, ordersErr := t.bytesIn(t.firstFile())
	if err := errors.Join(lakeErr, ordersErr); err != nil {
		return err
	}
	fmt.Printf("%d orders\nfirst load: %.1f s, peak %d MiB; the lake has %d MiB, which is %.2f times the orders' file\n",
		t.size, first.Seconds, first.PeakMiB, lake>>20, float64(lake)/float64(orders))
	first.printSteps()
	t.loadSeconds = first.Seconds
	round, err := t.timeRounds("a round")
	if err != nil {
		return err
	}
	t.roundSeconds = map[string]float64{tarnName: round}
	t.answer, err = t.bench.answer()
	return err
}

// answer is a digest of both results.
func (b *bench) answer() (string, error) {
	digest := sha256.New()
	for _, query := range answers {
		if _, err := b.command(digest, "query", "--format", "csv", query.tarn); err != nil {
			return "", err
		}
	}
	return string(digest.Sum(nil)), nil
}

// timeRounds prints where the time of the median round went.
func (t *trial) timeRounds(label string) (float64, error) {
	if err := t.warm(); err != nil {
		return 0, err
	}
	measurements, err := t.manyRounds(t.bench, t.timedRounds)
	if err != nil {
		return 0, err
	}
	round := summarize(measurements)
	fmt.Printf("%s: %.3f s, peak %d MiB, at most %d rows read\n", label, round.seconds, round.peakMiB, round.rowsRead)
	typical := measurements[slices.IndexFunc(measurements, func(m measurement) bool { return m.Seconds == round.seconds })]
	typical.printSteps()
	outside := typical.Seconds
	for _, step := range typical.Steps {
		outside -= step.Seconds
	}
	fmt.Printf("    %-55s %8.3f s\n", "starting, compiling and housekeeping", outside)
	return round.seconds, nil
}

// warm reads the lake into the system's cache, since the peers hold their tables in memory.
func (t *trial) warm() error {
	return t.walk(".tarn", func(name string, _ int64) error {
		file, err := os.Open(t.path(name))
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(io.Discard, file)
		return err
	})
}

func (t *trial) age(rounds int) error {
	if rounds == 0 {
		return nil
	}
	if _, err := t.manyRounds(t.bench, rounds); err != nil {
		return err
	}
	_, err := t.timeRounds(fmt.Sprintf("a round after %d more", rounds))
	return err
}

func (t *trial) compare() error {
	load, err := loadPeers(t.bench, t.shop)
	if err != nil {
		return err
	}
	fmt.Printf("%d orders: the peers load in %.1f s, and tarn takes %.2f times that\n", t.size, load, t.loadSeconds/load)
	for _, p := range peers {
		if p.mostOrders > 0 && t.size > p.mostOrders {
			continue
		}
		round, answer, err := p.measure(t.bench, t.timedRounds)
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		if answer != t.answer {
			return fmt.Errorf("tarn and %q give different answers", p.name)
		}
		fmt.Printf("    %s: a round takes %.3f s, which is %.1f times tarn's; same answer\n", p.name, round, round/t.roundSeconds[tarnName])
		t.roundSeconds[p.name] = round
	}
	return nil
}
