package main

import (
	"flag"
	"fmt"
	"io"

	"github.com/tarndata/tarn/internal/identity/identitytest"
)

// resolve times full resolutions under a memory limit. The profiles are read last, since that takes memory here.
func resolve(flags *flag.FlagSet) func(*bench) error {
	records := flags.Int("records", 5_000_000, "how many records; a fifth as many are resolved too")
	memory := flags.String("memory", "2GiB", "the limit")
	ample := flags.String("ample", "48GiB", "a limit under which the records are resolved all at once; empty to skip that")
	return func(b *bench) error {
		var people *population
		var seconds []float64
		for _, count := range []int{*records / 5, *records} {
			b = b.beside(fmt.Sprint("resolve", count))
			var err error
			if people, err = newPopulation(b, count, identitytest.ExactRules+identitytest.LearnedRule); err != nil {
				return err
			}
			m, err := b.run("--memory", *memory)
			if err != nil {
				return err
			}
			seconds = append(seconds, identityStep(m).Seconds)
			fmt.Printf("%d records within %s: %.1f s, peak %d MiB\n", count, *memory, identityStep(m).Seconds, m.PeakMiB)
		}
		fmt.Printf("five times the records take %.1f times as long\n", seconds[1]/seconds[0])
		for _, limit := range []string{*memory, *ample} {
			if limit == "" {
				continue
			}
			m, err := b.command(io.Discard, "verify", "main", "--memory", limit)
			if err != nil {
				return err
			}
			fmt.Printf("verify within %s finds the same groups: %.1f s, peak %d MiB\n", limit, m.Seconds, m.PeakMiB)
		}
		return people.printQuality(b)
	}
}
