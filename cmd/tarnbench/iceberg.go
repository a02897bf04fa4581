package main

import (
	"context"
	"flag"
	"fmt"
	"os"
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
		for first := int64(0); first < *rows && err == nil; first += perFile {
			err = table.Append(ctx, outsideRows(first, perFile))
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
		inFile := func(file int64) (ids []int64) {
			for i := range int64(1000) {
				ids = append(ids, file*perFile+i*perFile/1000)
			}
			return ids
		}
		for _, change := range []struct {
			name string
			make func() error
		}{
			{"no change", func() error { return nil }},
			{"an append", func() error { return table.Append(ctx, outsideRows(*rows, 1000)) }},
			{"a delete that rewrites a file", func() error { return table.Delete(ctx, true, inFile(1)...) }},
			{"a delete by position", func() error { return table.Delete(ctx, false, inFile(2)...) }},
		} {
			if err == nil {
				err = change.make()
			}
			if err == nil {
				err = timeWithoutOtherFiles(b, table, change.name, full)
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

// timeWithoutOtherFiles first takes away the 98 files that no change touches, so that reading one fails.
func timeWithoutOtherFiles(b *bench, table *icebergtest.Table, change string, full measurement) error {
	for i, snapshot := range table.Metadata().Snapshots()[:100] {
		store, _ := table.FS(context.Background()) // a folder
		manifests, err := snapshot.Manifests(store)
		for _, manifest := range manifests {
			if manifest.SnapshotID() != snapshot.SnapshotID || i == 1 || i == 2 {
				continue
			}
			for entry, entryErr := range manifest.Entries(store, true) {
				if err = entryErr; err == nil {
					err = os.RemoveAll(strings.TrimPrefix(entry.DataFile().FilePath(), "file://"))
				}
			}
		}
		if err != nil {
			return err
		}
	}
	took, err := b.run()
	if err == nil {
		fmt.Printf("%s: %.2f s, which is %.0f times as fast as --full\n", change, took.Seconds, full.Seconds/took.Seconds)
	}
	return err
}
