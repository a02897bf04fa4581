package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
)

// fiveChecks has one of each kind that keeps offending rows.
const fiveChecks = `checks:
  amounts are sane: {object: orders, expect: amount BETWEEN 0 AND 10000}
  known status: {object: orders, accepted_values: {status: [%s]}}
  known customer: {object: orders, references: {customer_id: customers}}
  one name each: {object: customers, unique: name}
  has an industry: {object: customer_value, not_null: [industry, total]}
`

func control(flags *flag.FlagSet) func(*bench) error {
	orders := flags.Int("orders", 10_000_000, "how many orders; there is one customer for 20")
	rounds := flags.Int("rounds", 15, "how many rounds to take the median of")
	return func(b *bench) error {
		checked := b.beside("checked")
		if err := compareChecks(b, checked, *orders, max(*rounds, 1)); err != nil {
			return err
		}
		if err := measureBranch(b); err != nil {
			return err
		}
		return measureErasures(checked, *orders/20)
	}
}

// compareChecks gives two projects the same rounds in turn.
func compareChecks(plain, checked *bench, orders, rounds int) error {
	projects := []*bench{plain, checked}
	definitions := []string{headlineProject, headlineProject + fmt.Sprintf(fiveChecks, strings.Join(statuses[:], ", "))}
	shops, loads, times := make([]*shop, 2), make([]measurement, 2), make([][]float64, 2)
	for i, b := range projects {
		var err error
		shops[i] = newShop(orders, orders/20)
		shops[i].parquet = true
		if loads[i], err = shops[i].load(b, definitions[i]); err != nil {
			return err
		}
	}
	for turn := range rounds {
		for _, i := range []int{turn % 2, 1 - turn%2} { // neither always goes first
			round, err := shops[i].round(projects[i])
			if err != nil {
				return err
			}
			times[i] = append(times[i], round.Seconds)
		}
	}
	fmt.Printf("%d orders\nfirst load: %.1f s, and %.1f s with five checks\na round: %.3f s, and %.3f s with five checks, which is %.2f times\n",
		orders, loads[0].Seconds, loads[1].Seconds, median(times[0]), median(times[1]), median(times[1])/median(times[0]))
	return nil
}

func measureBranch(parent *bench) error {
	rebuild, err := parent.run("--full", "customer_value", "industry_value")
	if err != nil {
		return err
	}
	branch := parent.beside("branch")
	made, err := parent.command(io.Discard, "branch", branch.dir)
	if err != nil {
		return err
	}
	lake, lakeErr := parent.lakeBytes()
	own, ownErr := branch.lakeBytes()
	if err := errors.Join(lakeErr, ownErr, branch.writeText("tarn.yaml", strings.Replace(headlineProject, "<> 'returned'", "= 'paid'", 1))); err != nil {
		return err
	}
	fmt.Printf("a branch: %.3f s, which is %.3f of rebuilding the transforms (%.1f s); %d KiB, which is %.3f%% of the lake\n",
		made.Seconds, made.Seconds/rebuild.Seconds, rebuild.Seconds, own>>10, 100*float64(own)/float64(lake))
	for _, args := range []string{"run", "diff", "promote"} {
		took, err := branch.command(io.Discard, args)
		if err != nil {
			return err
		}
		fmt.Printf("    %s: %.2f s\n", args, took.Seconds)
	}
	if _, err := parent.run(); err != nil {
		return err
	}
	shown, shownErr := branch.answer()
	got, err := parent.answer()
	if err := errors.Join(shownErr, err); err != nil || got != shown {
		return errors.Join(err, errors.New("production does not equal what the branch showed"))
	}
	fmt.Println("    after promotion, production equals the branch")
	return nil
}

func measureErasures(b *bench, customers int) error {
	next := 0
	for _, people := range []int{1, min(1000, customers/2)} {
		args := []string{"erase", "customers"}
		for range people {
			args, next = append(args, fmt.Sprintf("c%08d", next)), next+1
		}
		took, err := b.command(io.Discard, args...)
		if err != nil {
			return err
		}
		fmt.Printf("erasing %d: %.1f s, peak %d MiB\n", people, took.Seconds, took.PeakMiB)
	}
	return b.verify()
}
