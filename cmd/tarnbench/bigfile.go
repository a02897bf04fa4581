package main

import (
	"flag"
	"fmt"
	"os"
)

func bigFile(flags *flag.FlagSet) func(*bench) error {
	gigabytes := flags.Float64("gb", 5, "the size of the larger file")
	memory := flags.String("memory", "2GiB", "the memory limit")
	return func(b *bench) error {
		const bytesPerOrder = 85
		b.env = append(b.env, "TARN_MEMORY="+*memory)
		var times []float64
		for _, size := range []float64{*gigabytes / 10, *gigabytes} {
			orders := int(size * 1e9 / bytesPerOrder)
			s := newShop(orders, 1_000_000)
			m, err := s.load(b, shopStreams)
			if err != nil {
				return err
			}
			file, err := os.Stat(b.path(roundFile(0)))
			if err != nil {
				return err
			}
			times = append(times, m.Steps[0].Seconds)
			fmt.Printf("%.2f GB, %d rows: %.1f s, peak %d MiB\n", float64(file.Size())/1e9, m.Steps[0].RowsRead, m.Steps[0].Seconds, m.PeakMiB)
			if err := os.RemoveAll(b.dir); err != nil {
				return err
			}
		}
		fmt.Printf("ten times the size takes %.1f times as long\n", times[1]/times[0])
		return nil
	}
}
