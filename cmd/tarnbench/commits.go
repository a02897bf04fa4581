package main

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

func smallCommits(flags *flag.FlagSet) func(*bench) error {
	records := flags.Int("records", 20_000, "how many records to send, each once the last has reached the webhook")
	steps := flags.Int("steps", 1000, "the most steps of an idle run")
	return func(b *bench) error {
		if err := idleRuns(b, *steps); err != nil {
			return err
		}
		j, err := startJourney(b, 0)
		defer j.close()
		const sample = 500
		for done := 0; err == nil && done < *records; done += sample {
			delays := make([]time.Duration, sample)
			for i := 0; err == nil && i < sample; i++ {
				delays[i], err = j.one()
			}
			if err == nil && (done == 0 || (done+sample)%(10*sample) == 0 || done+sample >= *records) {
				err = j.reportAge(delays)
			}
		}
		return err
	}
}

// reportAge counts a commit for each record. Each is one transaction, with a version of every table on the way.
func (j *journey) reportAge(delays []time.Duration) error {
	files := 0
	if err := j.walk(".tarn/warehouse", func(string, int64) error { files++; return nil }); err != nil {
		return err
	}
	catalog, err := j.bytesIn(".tarn/catalog.db")
	pages := make([]time.Duration, 21)
	for i := 0; err == nil && i < len(pages); i++ {
		started := time.Now()
		err = j.get(fmt.Sprintf("/tarn/v1/objects/signups/changes?since=%d", j.sent-100))
		pages[i] = time.Since(started)
	}
	fmt.Printf("after %d commits: %d files, %d MiB of catalog, %d MiB resident\n    to the webhook: %s\n    a feed page:    %s\n",
		j.sent, files, catalog>>20, j.residentMiB(), percentiles(delays), percentiles(pages))
	return err
}

func (s *served) get(path string) error { return s.call(http.MethodGet, path, nil, http.StatusOK) }

// idleRuns times projects of streams with a chain of nine transforms each.
func idleRuns(b *bench, most int) error {
	for steps := max(10, most/10); steps <= most; steps *= 10 {
		project := b.beside(fmt.Sprint("idle", steps))
		var streams, transforms strings.Builder
		for n := range steps {
			if n%10 == 0 {
				fmt.Fprintf(&streams, "  s%d: {files: rows.csv, key: id, fields: {id: text, v: integer}}\n", n)
			} else {
				fmt.Fprintf(&transforms, "  s%d: {sql: 'SELECT id, v + 1 AS v FROM s%d'}\n", n, n-1)
			}
		}
		err := project.writeText("tarn.yaml", "streams:\n"+streams.String()+"transforms:\n"+transforms.String())
		if err == nil {
			err = project.writeText("rows.csv", "id,v\na,1\n")
		}
		times := make([]float64, 6)
		for i := 0; err == nil && i < len(times); i++ {
			var m measurement
			m, err = project.command(io.Discard, "run")
			times[i] = m.Seconds
		}
		if err != nil {
			return err
		}
		fmt.Printf("%d steps: the first run takes %.1f s, and an idle one %.3f s\n", steps, times[0], median(times[1:]))
	}
	return nil
}
