package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

const ingestProject = `
streams:
  signups:
    api: {source: web, object: signup}
    key: id
    qualifier: WEB
    fields: {id: text, serial: integer, first: text, last: text, email: email, plan: text, seen: datetime}
transforms:
  tidy:
    type: streaming
    key: id
    qualifier: WEB
    sql: SELECT id, UPPER(first) AS first, last, plan, seen FROM signups WHERE ISNOTNULL(email)
models:
  Individual:
    fields: {Plan: text}
mappings:
  people: {from: tidy, to: Individual, fields: {Id: id, FirstName: first, LastName: last, Plan: plan, LastModifiedDate: seen}}
segments:
  paying:
    of: Individual
    include: {where: "Plan = 'paid'"}
`

// feed makes batches of people. A tenth of each batch updates earlier ones, and every second person joins the segment.
type feed struct {
	random *rand.Rand
	people int
}

func (f *feed) members() int64 { return int64(f.people+1) / 2 }

func (f *feed) batch(size int) []byte {
	body, earlier := []byte(`{"data":[`), f.people
	for i := range size {
		person := f.people
		if i%10 == 9 && earlier > 0 {
			person = f.random.IntN(earlier)
		} else {
			f.people++
		}
		body = fmt.Appendf(body, `{"id":"%016x","serial":%d,"first":"name%d","last":"family%d","email":"p%d@example.com","plan":%q,"seen":%q},`,
			uint64(person)*0x9e3779b97f4a7c15, person, f.random.IntN(5000), person%20000, person, []string{"paid", "free"}[person%2], time.Now().UTC().Format(time.RFC3339))
	}
	return append(body[:len(body)-1], "]}"...)
}

// ingestRun is one server's life, and the people that it has accepted.
type ingestRun struct {
	*bench
	*served
	segment  *segmentWatch
	feed     feed
	accepted int
}

func ingestion(flags *flag.FlagSet) func(*bench) error {
	seconds := flags.Int("seconds", 300, "how long the steady load lasts")
	rate := flags.Int("rate", 5000, "records a second under load")
	size := flags.Int("batch", 200, "records in a request under load")
	quiet := flags.Int("quiet", 100, "how many requests to time on a quiet server")
	idle := flags.Int("idle", 30, "seconds to watch the idle server for")
	return func(b *bench) (err error) {
		if min(*seconds, *rate, *quiet, *idle) < 1 || *size < 2 {
			return errors.New("the flags must be positive, and -batch at least 2")
		}
		r := &ingestRun{bench: b, feed: feed{random: rand.New(rand.NewPCG(1, 2))}}
		if err := b.writeText("tarn.yaml", ingestProject); err != nil {
			return err
		}
		if r.served, err = b.serve(); err != nil {
			return err
		}
		defer func() { r.kill() }()
		if r.segment, err = watchSegment(b); err != nil {
			return err
		}
		defer r.segment.close()
		if err := r.whenQuiet(*quiet); err != nil {
			return err
		}
		if err := r.underLoad(time.Duration(*seconds)*time.Second, *rate, *size); err != nil {
			return err
		}
		if err := r.killUnderLoad(*rate, *size); err != nil {
			return err
		}
		if err := r.whenIdle(time.Duration(*idle) * time.Second); err != nil {
			return err
		}
		return b.verify()
	}
}

func (r *ingestRun) send(size int) error {
	err := r.post(r.feed.batch(size))
	if err == nil {
		r.accepted = r.feed.people
	}
	return err
}

func (r *ingestRun) whenQuiet(requests int) error {
	var delays []time.Duration
	for range requests {
		time.Sleep(time.Duration(r.feed.random.IntN(600)) * time.Millisecond)
		sent := time.Now()
		if err := r.send(2); err != nil {
			return err
		}
		seen, err := r.segment.reached(r.feed.members())
		if err != nil {
			return err
		}
		delays = append(delays, seen.Sub(sent))
	}
	fmt.Printf("quiet, %d requests, to the segment: %s\n", requests, percentiles(delays))
	return nil
}

// sent is a request: when it was due, which a slow server cannot put off, and the segment's size once it is in.
type sent struct {
	due     time.Time
	members int64
	answer  time.Duration
}

func (r *ingestRun) steadily(span time.Duration, rate, size int) (requests []sent, err error) {
	started, every := time.Now(), time.Second*time.Duration(size)/time.Duration(rate)
	for due := started; due.Sub(started) < span; due = due.Add(every) {
		time.Sleep(time.Until(due))
		if err := r.send(size); err != nil {
			return requests, err
		}
		requests = append(requests, sent{due, r.feed.members(), time.Since(due)})
	}
	return requests, nil
}

func (r *ingestRun) underLoad(span time.Duration, rate, size int) error {
	const samples = 10
	memory := make(chan string, 1)
	go func(server *served) {
		var sizes []string
		for range samples {
			time.Sleep(span / samples)
			sizes = append(sizes, fmt.Sprint(server.residentMiB()))
		}
		memory <- strings.Join(sizes, " ")
	}(r.served)
	before, started := r.cpu(), time.Now()
	requests, err := r.steadily(span, rate, size)
	if err != nil {
		return err
	}
	cores := (r.cpu() - before).Seconds() / time.Since(started).Seconds()
	var delays, answers []time.Duration
	for _, request := range requests {
		seen, err := r.segment.reached(request.members)
		if err != nil {
			return err
		}
		delays, answers = append(delays, seen.Sub(request.due)), append(answers, request.answer)
	}
	fmt.Printf("%d records a second in batches of %d for %s, using %.2f cores\n", rate, size, span, cores)
	fmt.Printf("    to the 202:     %s\n    to the segment: %s\n", percentiles(answers), percentiles(slices.Clone(delays)))
	fmt.Printf("    in the last tenth: %s\n    resident MiB after each tenth: %s\n", percentiles(delays[len(delays)*9/10:]), <-memory)
	return nil
}

func (r *ingestRun) killUnderLoad(rate, size int) (err error) {
	victim := r.served
	killing := time.AfterFunc(2*time.Second+rand.N(time.Second), victim.kill)
	_, stopped := r.steadily(time.Minute, rate, size)
	if killing.Stop() {
		return fmt.Errorf("the server failed before it was killed: %w", stopped)
	}
	victim.kill()
	again, err := r.serve()
	if err != nil {
		return err
	}
	r.served = again
	if _, err := r.segment.reached(int64(r.accepted+1) / 2); err != nil {
		return err
	}
	var out bytes.Buffer
	if _, err := r.command(&out, "query", "--format", "csv", fmt.Sprint("SELECT COUNT(*) AS n FROM signups WHERE serial < ", r.accepted)); err != nil {
		return err
	}
	found := strings.TrimSpace(strings.TrimPrefix(out.String(), "n\n"))
	fmt.Printf("killed under load: %s of the %d people that got a 202 are there\n", found, r.accepted)
	if found != fmt.Sprint(r.accepted) {
		return errors.New("accepted records were lost")
	}
	return nil
}

func (r *ingestRun) whenIdle(span time.Duration) error {
	const settling = 5 * time.Second
	time.Sleep(settling)
	commits, runs, err := r.segment.activity(context.Background())
	before := r.cpu()
	time.Sleep(span)
	used := r.cpu() - before
	laterCommits, laterRuns, laterErr := r.segment.activity(context.Background())
	fmt.Printf("idle for %s: %d commits, %d runs, %.2f%% of a core\n", span, laterCommits-commits, laterRuns-runs, 100*used.Seconds()/span.Seconds())
	return cmp.Or(err, laterErr)
}

func percentiles(delays []time.Duration) string {
	slices.Sort(delays)
	at := func(percent int) float64 { return delays[(len(delays)*percent+99)/100-1].Seconds() }
	return fmt.Sprintf("median %.3f s, p99 %.3f s, longest %.3f s", at(50), at(99), at(100))
}
