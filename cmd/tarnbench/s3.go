package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tarndata/tarn/internal/testing/s3test"
)

const mebibyte = 1 << 20

func onS3(flags *flag.FlagSet) func(*bench) error {
	orders := flags.Int("orders", 1_000_000, "how many orders; there is one customer for 20")
	rounds := flags.Int("rounds", 3, "how many rounds of each kind")
	latency := flags.Duration("latency", 0, "a delay added to every request, as a distant store has")
	weed := flags.String("weed", os.Getenv("TARN_TEST_WEED"), "SeaweedFS's weed program")
	return func(b *bench) error {
		if *weed == "" {
			return errors.New("this needs SeaweedFS; give its weed program with -weed")
		}
		server, err := s3test.Launch(context.Background(), *weed)
		if err != nil {
			return err
		}
		defer server.Stop()
		proxy := server.NewProxy()
		defer proxy.Close()
		proxy.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			time.Sleep(*latency)
			store.ServeHTTP(w, r)
		})
		b.env = append(b.env, s3test.Env(proxy.URL)...)

		s := newShop(max(*orders, 2000), *orders/20)
		first, err := s.load(b, headlineProject+"lake: {warehouse: s3://"+s3test.Bucket+"/shop}\n")
		if err != nil {
			return err
		}
		table, err := dataBytes(server, "shop/warehouse/lake/orders-")
		if err != nil {
			return err
		}
		fmt.Printf("%d orders, whose data files take %.1f MiB\n", s.orders, float64(table)/mebibyte)
		fmt.Printf("%-14s %7s %6s %7s %8s %9s %10s %8s %8s %9s\n", "", "reads", "lists", "writes", "deletes", "MiB down", "of table", "MiB up", "seconds", "peak MiB")
		report := func(name string, m measurement) {
			t := proxy.Take()
			fmt.Printf("%-14s %7d %6d %7d %8d %9.2f %9.1f%% %8.2f %8.2f %9d\n", name, t.Reads, t.Lists, t.Writes, t.Deletes,
				float64(t.Downloaded)/mebibyte, 100*float64(t.Downloaded)/float64(table), float64(t.Uploaded)/mebibyte, m.Seconds, m.PeakMiB)
		}
		report("first load", first)
		// The load leaves every file in the cache. The last kind has only what the rounds before it downloaded.
		for _, cache := range []string{"warm", "cold", "warming"} {
			for range max(*rounds, 1) {
				if cache == "cold" {
					if err := os.RemoveAll(b.path(".tarn/cache")); err != nil {
						return err
					}
				}
				m, err := s.round(b)
				if err != nil {
					return err
				}
				report(cache+" round", m)
			}
		}
		if err := os.RemoveAll(b.path(".tarn/cache")); err != nil {
			return err
		}
		verified, err := b.command(io.Discard, "verify")
		if err == nil {
			report("cold verify", verified)
		}
		return err
	}
}

// dataBytes is the size of a table's data files, without its indexes, feed and metadata.
func dataBytes(server *s3test.Server, prefix string) (total int64, err error) {
	for pages := s3.NewListObjectsV2Paginator(server.Client, &s3.ListObjectsV2Input{Bucket: new(s3test.Bucket), Prefix: &prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(context.Background())
		if err != nil {
			return 0, err
		}
		for _, object := range page.Contents {
			if strings.Contains(*object.Key, "/data/") {
				total += *object.Size
			}
		}
	}
	return total, nil
}
