package main

import (
	"bufio"
	"flag"
	"fmt"
	"os"
)

func shapes(flags *flag.FlagSet) func(*bench) error {
	orders := flags.Int("orders", 10_000_000, "how many orders; a tenth as many have 200 columns")
	rounds := flags.Int("rounds", 5, "how many rounds to take the median of")
	return func(b *bench) error {
		plain, skewed, wide := newShop(*orders, *orders/20), newShop(*orders, *orders/20), newShop(*orders/10, *orders/200)
		skewed.whale, wide.extraColumns = true, 192
		ordersChange := func(s *shop) error { return s.change(b, 800, 100, 100) }
		type change struct {
			name string
			make func(*shop) error
		}
		for _, shape := range []struct {
			name    string
			shop    *shop
			changes []change
		}{
			{"as in the headline", plain, []change{{"1,000 orders", ordersChange}, {"1,000 customers", func(s *shop) error { return s.moveCustomers(b, 1000) }}}},
			{"a tenth of them one customer's", skewed, []change{{"1,000 orders", ordersChange}, {"that customer", func(s *shop) error { return s.moveCustomers(b, 1) }}}},
			{"of 200 columns", wide, []change{{"1,000 orders", ordersChange}}},
		} {
			s := shape.shop
			s.parquet = true
			first, err := s.load(b, headlineProject)
			if err != nil {
				return err
			}
			fmt.Printf("%d orders, %s: first load %.1f s, peak %d MiB\n", s.orders, shape.name, first.Seconds, first.PeakMiB)
			for _, c := range shape.changes {
				if err := besideRebuild(b, c.name, *rounds, func() error { return c.make(s) }); err != nil {
					return err
				}
			}
			if err := b.verify(); err != nil {
				return err
			}
			if err := os.RemoveAll(b.dir); err != nil {
				return err
			}
		}
		return nil
	}
}

func besideRebuild(b *bench, name string, rounds int, change func() error) error {
	var measurements []measurement
	for range rounds {
		if err := change(); err != nil {
			return err
		}
		m, err := b.run()
		if err != nil {
			return err
		}
		measurements = append(measurements, m)
	}
	full, err := b.run(rebuildTransforms...)
	round := summarize(measurements)
	fmt.Printf("    changing %s: %.3f s, peak %d MiB, at most %d rows read; rebuilding the transforms takes %.1f times that\n",
		name, round.seconds, round.peakMiB, round.rowsRead, full.Seconds/round.seconds)
	return err
}

var rebuildTransforms = []string{"--full", "customer_value", "industry_value"}

// moveCustomers gives customers, spread evenly from the first, an industry at random.
func (s *shop) moveCustomers(b *bench, count int) error {
	s.rounds++
	return b.write(fmt.Sprintf("customers/%05d.csv", s.rounds), func(out *bufio.Writer) {
		fmt.Fprintln(out, customerHeader)
		for i := range count {
			s.writeCustomer(out, i*s.customers/count)
		}
	})
}
