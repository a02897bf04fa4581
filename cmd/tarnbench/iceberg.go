package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/tarndata/tarn/internal/testing/icebergtest"
)

func outsideTable(flags *flag.FlagSet) func(*bench) error {
	rows := flags.Int64("rows", 10_000_000, "how many rows the table has, in 100 files")
	return func(b *bench) error {
		ctx, types, perFile := context.Background(), iceberg.PrimitiveTypes, *rows/100
		if err := b.writeText("tarn.yaml", `streams: {orders: {iceberg: {catalog: "sqlite:///outside.db", table: shop.orders}}}`); err != nil {
			return err
		}
		table, err := icebergtest.Create(ctx, b.dir, iceberg.NewSchemaWithIdentifiers(0, []int{1}, iceberg.NestedField{ID: 1, Name: "id", Type: types.Int64, Required: true},
			iceberg.NestedField{ID: 2, Name: "customer", Type: types.String}, iceberg.NestedField{ID: 3, Name: "amount", Type: iceberg.DecimalTypeOf(18, 2)},
			iceberg.NestedField{ID: 4, Name: "status", Type: types.String}))
		if err != nil {
			return err
		}
		defer table.Close()
		var untouched []string // all but the first two files
		for file := int64(99); file >= 0 && err == nil; file-- {
			if err = table.Append(ctx, outsideRows(file*perFile, perFile)); err == nil && file == 2 {
				untouched, err = filepath.Glob(b.path("outside/shop.db/orders/data/*.parquet"))
			}
		}
		if err != nil {
			return err
		}
		first, err := b.run()
		if err != nil {
			return err
		}
		full, err := b.run("--full")
		fmt.Printf("%d rows\nfirst load: %.1f s; --full: %.1f s\n", *rows, first.Seconds, full.Seconds)
		deleteFrom := func(file int64, rewrites bool) (err error) {
			var ids []int64
			for i := range int64(1000) {
				ids = append(ids, file*perFile+i*perFile/1000)
			}
			for some := range slices.Chunk(ids, 200) { // for more at once, the writer rewrites every file
				err = errors.Join(err, table.Delete(ctx, rewrites, some...))
			}
			return err
		}
		for _, change := range []struct {
			name string
			make func() error
		}{
			{"no change", func() error { return nil }},
			{"an append", func() error { return table.Append(ctx, outsideRows(*rows, 1000)) }},
			{"a delete that rewrites a file", func() error { return deleteFrom(0, true) }},
			{"a delete by position", func() error { return deleteFrom(1, false) }},
		} {
			if err == nil {
				err = change.make()
			}
			if err == nil {
				err = timeWithout(b, untouched, change.name, full)
			}
		}
		return err
	}
}

func outsideRows(first, count int64) string {
	var text strings.Builder
	for id := first; id < first+count; id++ {
		fmt.Fprintf(&text, `,{"id": %d, "customer": "c%08d", "amount": "%d.25", "status": %q}`, id, id*7919%500_000, id%1000, statuses[id%int64(len(statuses))])
	}
	return "[" + text.String()[1:] + "]"
}

// timeWithout hides some files for the run, so that reading one fails.
func timeWithout(b *bench, files []string, change string, full measurement) (err error) {
	for _, file := range files {
		err = errors.Join(err, os.Rename(file, file+".hidden"))
	}
	took, runErr := b.run()
	for _, file := range files {
		err = errors.Join(err, os.Rename(file+".hidden", file))
	}
	if err = errors.Join(err, runErr); err == nil {
		fmt.Printf("%s: %d rows in %.2f s, which is %.0f times as fast as --full\n", change, took.Steps[0].Inserted+took.Steps[0].Deleted, took.Seconds, full.Seconds/took.Seconds)
	}
	return err
}
