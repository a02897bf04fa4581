package main

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// crossover times only the transforms, since loading the change costs the same whatever they then do.
func crossover(flags *flag.FlagSet) func(*bench) error {
	orders := flags.Int("orders", 10_000_000, "how many orders")
	shares := flags.String("percent", "0.001,0.01,0.1,0.3,1,3,10,100", "the shares of the orders to change")
	forced := flags.Bool("incremental", false, "also time refresh: incremental")
	return func(b *bench) error {
		s := newShop(*orders, *orders/20)
		s.parquet = true
		first, err := s.load(b, headlineProject)
		if err != nil {
			return err
		}
		fmt.Printf("first load: %.1f s\n", first.Seconds)
		first.printSteps()
		for share := range strings.SplitSeq(*shares, ",") {
			percent, err := strconv.ParseFloat(share, 64)
			if err != nil || percent <= 0 || percent > 100 {
				return fmt.Errorf("-percent: %q is not a number above 0 and up to 100", share)
			}
			if err := s.change(b, int(float64(s.orders)*percent/100), 0, 0); err != nil {
				return err
			}
			load, err := b.run("orders")
			if err != nil {
				return err
			}
			full, err := onCopy(b, headlineProject, rebuildTransforms...)
			if err != nil {
				return err
			}
			note := ""
			if *forced {
				incremental, err := onCopy(b, strings.ReplaceAll(headlineProject, "    sql:", "    refresh: incremental\n    sql:"))
				if err != nil {
					return err
				}
				note = fmt.Sprintf("; refresh: incremental %.2f s", incremental.Seconds)
			}
			auto, err := b.run()
			if err != nil {
				return err
			}
			fmt.Printf("%6s%%: load %.2f s; auto (%s) %.2f s, --full %.2f s: %.2f times%s\n",
				share, load.Seconds, auto.Steps[2].Mode, auto.Seconds, full.Seconds, auto.Seconds/full.Seconds, note)
		}
		return b.verify()
	}
}

// onCopy runs a copy of the project. Its tables' files, which never change, are shared by hard links.
func onCopy(b *bench, definitions string, args ...string) (measurement, error) {
	twin := b.beside("copy")
	defer os.RemoveAll(twin.dir)
	err := b.walk("", func(name string, _ int64) error {
		if err := os.MkdirAll(twin.path(name+"/.."), 0o755); err != nil || !strings.HasPrefix(name, ".tarn/") {
			return err
		}
		if strings.HasPrefix(name, ".tarn/warehouse/") {
			return os.Link(b.path(name), twin.path(name))
		}
		return copyFile(b.path(name), twin.path(name))
	})
	if err == nil {
		err = twin.writeText("tarn.yaml", definitions)
	}
	if err == nil {
		_, err = twin.run("orders") // the first command in a copy rewrites its paths
	}
	if err != nil {
		return measurement{}, err
	}
	return twin.run(args...)
}
