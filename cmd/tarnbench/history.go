package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"log"
)

func history(flags *flag.FlagSet) func(*bench) error {
	orders := flags.Int("orders", 1_000_000, "how many orders")
	runs := flags.Int("runs", 2000, "how many runs to make")
	size := flags.Int("change", 100, "how many orders each of those runs changes")
	return func(aged *bench) error {
		s := newShop(*orders, *orders/20)
		if _, err := s.load(aged, headlineProject); err != nil {
			return err
		}
		for run := range *runs {
			if err := s.change(aged, *size*8/10, *size/10, *size/10); err != nil {
				return err
			}
			if m, err := aged.run(); err != nil {
				return err
			} else if run%100 == 0 {
				log.Printf("run %d: %.3f s", run, m.Seconds)
			}
		}
		if err := compareRounds(s, aged, newShop(*orders, *orders/20), aged.beside("young")); err != nil {
			return err
		}
		return compareSizes(aged, aged.beside("fresh"))
	}
}

// compareRounds takes turns between the lakes, so that both see the same machine.
func compareRounds(agedShop *shop, aged *bench, youngShop *shop, young *bench) error {
	const turns = 9
	if _, err := youngShop.load(young, headlineProject); err != nil {
		return err
	}
	var before, after []measurement
	runs := agedShop.rounds
	for range turns {
		first, err := youngShop.round(young)
		if err != nil {
			return err
		}
		later, err := agedShop.round(aged)
		if err != nil {
			return err
		}
		before, after = append(before, first), append(after, later)
	}
	fresh, old := summarize(before).seconds, summarize(after).seconds
	fmt.Printf("a round: %.3f s at first, %.3f s after %d runs: %.2f times\n", fresh, old, runs, old/fresh)
	after[turns-1].printSteps()
	return aged.verify()
}

// compareSizes loads the aged lake's present rows afresh.
func compareSizes(aged, fresh *bench) error {
	if err := aged.writeText("tarn.yaml", headlineProject+"lake: {retention: 0}\n"); err != nil {
		return err
	}
	if _, err := aged.command(io.Discard, "maintain"); err != nil {
		return err
	}
	for _, object := range []string{"orders", "customers"} {
		var queryErr error
		err := fresh.write(object+"/all.csv", func(out *bufio.Writer) {
			_, queryErr = aged.command(out, "query", "--format", "csv", "SELECT * FROM "+object)
		})
		if err != nil || queryErr != nil {
			return fmt.Errorf("export %s: %w, %w", object, err, queryErr)
		}
	}
	if err := fresh.writeText("tarn.yaml", headlineProject); err != nil {
		return err
	}
	if _, err := fresh.run(); err != nil {
		return err
	}
	agedBytes, err := aged.lakeBytes()
	if err != nil {
		return err
	}
	freshBytes, err := fresh.lakeBytes()
	fmt.Printf("after maintain with no retention: %d MiB, a fresh load %d MiB: %.2f times\n", agedBytes>>20, freshBytes>>20, float64(agedBytes)/float64(freshBytes))
	return err
}
