package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A record that applied twice would get another loaded time, and so make an update.
const clickFields = `key: id, fields: {id: integer, email: email, page: text, at: datetime, loaded: {type: datetime, formula: NOW()}}`

func click(id int) string {
	return fmt.Sprintf(`{"id": %d, "email": "p%d@example.com", "page": "/products/%d", "at": "2026-08-14T09:30:00Z"}`, id, id%50_000, id%900)
}

func kafkaTopic(flags *flag.FlagSet) func(*bench) error {
	records := flags.Int("records", 1_000_000, "how many records")
	return func(b *bench) error {
		cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(4, "steady", "killed"))
		if err != nil {
			return err
		}
		defer cluster.Close()
		producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
		if err != nil {
			return err
		}
		defer producer.Close()
		for _, way := range []string{"api", "steady", "killed"} {
			d := &delivery{bench: b.beside(way), records: *records, kills: way == "killed"}
			source := fmt.Sprintf("kafka: {brokers: [%q], topic: %s}", cluster.ListenAddrs()[0], way)
			d.send = func(clicks []string) error {
				batch := make([]*kgo.Record, len(clicks))
				for i, text := range clicks {
					batch[i] = &kgo.Record{Topic: way, Value: []byte(text)}
				}
				return producer.ProduceSync(context.Background(), batch...).FirstErr()
			}
			if way == "api" {
				source, d.send = "api: {source: web, object: signup}", func(clicks []string) error {
					return d.server.post([]byte(`{"data": [` + strings.Join(clicks, ",") + "]}"))
				}
			}
			if err := errors.Join(d.writeText("tarn.yaml", "streams: {clicks: {"+source+", "+clickFields+"}}"), d.measure(way)); err != nil {
				return err
			}
		}
		return nil
	}
}

// delivery sends records to a server as fast as they are taken, or under kills in bursts.
type delivery struct {
	*bench
	records int
	kills   bool
	send    func([]string) error
	server  *served
	peakMiB int64
}

func (d *delivery) restart() (err error) {
	if d.server != nil {
		d.peakMiB = max(d.peakMiB, d.server.peakMiB())
		d.server.kill()
	}
	d.server, err = d.serve()
	return err
}

func (d *delivery) measure(way string) error {
	if _, err := d.run(); err != nil {
		return err
	}
	if err := d.restart(); err != nil {
		return err
	}
	defer func() { d.server.kill() }()
	const batch = 1000
	started, kills := time.Now(), 0
	for first := 0; first < d.records; first += batch {
		clicks := make([]string, min(batch, d.records-first))
		for i := range clicks {
			clicks[i] = click(first + i)
		}
		err := d.send(clicks)
		if d.kills && err == nil && rand.N(30) == 0 {
			time.Sleep(rand.N(time.Second))
			kills, err = kills+1, d.restart()
		}
		if err != nil {
			return err
		}
	}
	for want := fmt.Appendf(nil, `"rows":%d,`, d.records); ; time.Sleep(100 * time.Millisecond) {
		if answer, err := d.server.askUI("/objects/clicks", nil); bytes.Contains(answer, want) {
			break
		} else if err != nil || time.Since(started) > 5*patience {
			return errors.Join(err, fmt.Errorf("the records did not all arrive: %s", answer))
		}
	}
	took, peak := time.Since(started), max(d.peakMiB, d.server.peakMiB())
	var feed bytes.Buffer
	if _, err := d.command(&feed, "changes", "clicks", "--format", "csv"); err != nil || bytes.Count(feed.Bytes(), []byte("\n")) != d.records+1 {
		return errors.Join(err, errors.New("some record applied twice"))
	}
	fmt.Printf("%s: %.0f records a second, each applied once; %d kills; peak %d MiB\n", way, float64(d.records)/took.Seconds(), kills, peak)
	return nil
}
