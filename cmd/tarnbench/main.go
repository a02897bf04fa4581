// Command tarnbench measures the tarn command, as whole processes, beside peers in the same run.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

// benchmark declares its flags, and returns the function that runs it.
type benchmark struct {
	name, about string
	declare     func(*flag.FlagSet) func(*bench) error
}

var benchmarks = []benchmark{
	{"headline", "rounds of 1,000 changed orders, beside DuckDB rebuilding and updating by hand", headline},
	{"control", "a round with five checks beside one without; a branch beside a rebuild; erasing one person and 1,000", control},
	{"shapes", "rounds with changed customers, one very large customer and 200 columns, beside a rebuild", shapes},
	{"crossover", "refresh: auto beside --full, from a few changed orders to all of them", crossover},
	{"operators", "rows read for one changed row through each shape of SQL, in three large groups; what its state costs", operators},
	{"history", "a round after many runs beside a round on a fresh lake, and the size after maintain", history},
	{"catalog", "a round with the PostgreSQL catalog beside one with SQLite, and the catalog's growth", onPostgres},
	{"bigfile", "a large CSV's first load beside that of one a tenth its size", bigFile},
	{"s3", "requests and bytes of a headline round on SeaweedFS, with a cold cache and a warm one", onS3},
	{"audience", "changed orders reaching an activation file, beside run --full", audience},
	{"ingest", "records from the Ingestion API to a segment, quiet and under load; memory; a kill; idling", ingestion},
	{"latency", "one record from the Ingestion API through six steps to a webhook: beside -earlier, a runaway step and a hung source", latency},
	{"commits", "files, delay and a feed page after many small commits; an idle run by its number of steps", smallCommits},
	{"postgres", "a table's snapshot beside COPY and a file load; how soon a change arrives", postgresTable},
	{"iceberg", "an append and deletes of 1,000 rows in another writer's table, beside --full", outsideTable},
	{"kafka", "records from a topic beside the Ingestion API; under kills, that each applies once", kafkaTopic},
	{"lookup", "percentiles of profile look-ups over HTTP, by id and by another field", profileLookups},
	{"wire", "rows streamed to psql, with the server's memory; a look-up by key by PostgreSQL's protocol, beside HTTP", overTheWire},
	{"ui", "the explorer's pages and a graph's node previews over HTTP, beside a scan of the same rows", webPages},
	{"identity", "1,000 changed people beside a full resolution, with one email shared by a tenth of them", identity},
	{"resolve", "full resolutions of 1 and 5 million people under a memory limit, verified in memory", resolve},
	{"linkage", "the learned rule beside Splink, on public labelled records", linkage},
}

func main() {
	log.SetFlags(0)
	if script := os.Getenv(sqlVariable); script != "" {
		if err := runSQL(script); err != nil {
			log.Fatal(err)
		}
		return
	}
	for _, b := range benchmarks {
		if len(os.Args) > 1 && os.Args[1] == b.name {
			if err := run(b, os.Args[2:]); err != nil {
				log.Fatal(err)
			}
			return
		}
	}
	log.Println("usage: go run ./cmd/tarnbench NAME [flags]")
	for _, b := range benchmarks {
		log.Printf("  %-10s %s", b.name, b.about)
	}
	os.Exit(2)
}

func run(b benchmark, args []string) error {
	flags := flag.NewFlagSet(b.name, flag.ExitOnError)
	binary := flags.String("tarn", "", "the binary to measure; built from this checkout by default")
	keep := flags.Bool("keep", false, "keep the working folder")
	measure := b.declare(flags)
	_ = flags.Parse(args) // it exits on an error
	dir, err := os.MkdirTemp("", "tarnbench-")
	if err != nil {
		return err
	}
	if *keep {
		log.Println("working in", dir)
	} else {
		defer os.RemoveAll(dir)
	}
	if *binary == "" {
		*binary = filepath.Join(dir, "tarn")
		if output, err := exec.Command("go", "build", "-o", *binary, "github.com/tarndata/tarn/cmd/tarn").CombinedOutput(); err != nil {
			return fmt.Errorf("build tarn: %w\n%s", err, output)
		}
	}
	return measure(&bench{binary: *binary, dir: filepath.Join(dir, "project")})
}
