package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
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
	orders := flags.Int("orders", 1_000_000, "how many orders; there is one customer for 20")
	rounds := flags.Int("rounds", 7, "how many rounds to take the median of")
	withPeers := flags.Bool("peers", true, "also run the peers, and compare answers")
	return func(b *bench) error {
		s := newShop(max(*orders, 2000), *orders/20)
		first, err := s.load(b, headlineProject)
		if err != nil {
			return err
		}
		fmt.Printf("%d orders\ntarn first load: %.1f s, peak %d MiB\n", s.orders, first.Seconds, first.PeakMiB)
		first.printSteps()
		measurements, err := s.manyRounds(b, max(*rounds, 1))
		if err != nil {
			return err
		}
		round := summarize(measurements)
		fmt.Printf("tarn round: %.3f s, peak %d MiB, at most %d rows read\n", round.seconds, round.peakMiB, round.rowsRead)
		measurements[len(measurements)-1].printSteps()
		if !*withPeers {
			return nil
		}
		answer := sha256.New()
		for _, query := range answers {
			if _, err := b.command(answer, "query", "--format", "csv", query.tarn); err != nil {
				return err
			}
		}
		for _, p := range peers {
			result, err := p.measure(b, s.rounds)
			if err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
			if result.answer != string(answer.Sum(nil)) {
				return fmt.Errorf("tarn and %q give different answers", p.name)
			}
			fmt.Printf("%s: first load %.1f s, round %.3f s, which is %.1f times tarn's; same answer\n", p.name, result.load, result.round, result.round/round.seconds)
		}
		return nil
	}
}
