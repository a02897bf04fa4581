package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"
)

const journeyProject = `
streams:
  signups:
    api: {source: web, object: signup}
    key: id
    fields: {id: text, serial: integer, first: text, last: text, email: email, plan: text, seen: datetime}
  numbers: {files: numbers.csv, key: n, fields: {n: integer}}
  #STREAM
transforms:
  tidy: {type: streaming, key: id, sql: "SELECT id, UPPER(first) AS first, last, plan FROM signups WHERE ISNOTNULL(email)"}
  #TRANSFORM
mappings:
  people: {from: tidy, to: Individual, fields: {Id: id, FirstName: first, LastName: last}}
identity:
  who: {match: [{name: name, all: {FirstName: exact, LastName: exact}}]}
segments:
  named: {of: UnifiedIndividual, include: {where: LastName IS NOT NULL}}
activations:
  hook: {segment: named, fields: [LastName], to: {webhook: HOOK}}
`

// journey is a server with some people, and the webhook at which each new one arrives.
type journey struct {
	*bench
	*served
	definitions string
	hook        *httptest.Server
	heard       chan arrival
	feed        feed
	sent        int
}

type arrival struct {
	at   time.Time
	body string
}

func startJourney(b *bench, people int) (j *journey, err error) {
	j = &journey{bench: b, heard: make(chan arrival, 1<<16), feed: feed{random: rand.New(rand.NewPCG(1, 2))}}
	j.hook = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		j.heard <- arrival{time.Now(), string(body)}
	}))
	j.definitions = strings.Replace(journeyProject, "HOOK", j.hook.URL, 1)
	err = b.write("numbers.csv", func(out *bufio.Writer) {
		fmt.Fprintln(out, "n")
		for n := range 20_000 {
			fmt.Fprintln(out, n)
		}
	})
	if err == nil {
		err = b.writeText("tarn.yaml", j.definitions)
	}
	if err == nil {
		j.served, err = b.serve()
	}
	for err == nil && j.feed.people < people {
		time.Sleep(50 * time.Millisecond)
		err = j.post(j.feed.batch(1000))
	}
	if err == nil {
		_, err = j.one()
	}
	return j, err
}

func (j *journey) close() {
	if j.served != nil {
		j.kill()
	}
	j.hook.Close()
}

// one times a new person, from the request to the webhook.
func (j *journey) one() (time.Duration, error) {
	j.sent++
	name, started := fmt.Sprintf("solo%dx", j.sent), time.Now()
	err := j.post(fmt.Appendf(nil, `{"data":[{"id":%q,"first":"a","last":%[1]q,"email":"a@example.com"}]}`, name))
	for timeout := time.After(patience); err == nil; {
		select {
		case heard := <-j.heard:
			if strings.Contains(heard.body, name) {
				return heard.at.Sub(started), nil
			}
		case <-timeout:
			err = fmt.Errorf("%s did not reach the webhook in %s", name, patience)
		}
	}
	return 0, err
}

// quietly rests before each person, so that no timer of an earlier release is still running.
func (j *journey) quietly(label string, requests int) (time.Duration, error) {
	delays := make([]time.Duration, requests)
	for i := range delays {
		time.Sleep(time.Duration(600+j.feed.random.IntN(200)) * time.Millisecond)
		var err error
		if delays[i], err = j.one(); err != nil {
			return 0, err
		}
	}
	fmt.Printf("%-28s %s\n", label, percentiles(delays))
	return slices.Sorted(slices.Values(delays))[requests/2], nil
}

func latency(flags *flag.FlagSet) func(*bench) error {
	earlier := flags.String("earlier", "", "another release's binary, to measure first")
	people := flags.Int("people", 100_000, "how many people are there already")
	requests := flags.Int("requests", 40, "how many records to time in each situation")
	return func(b *bench) (err error) {
		var before time.Duration
		if *earlier != "" {
			other := b.beside("earlier")
			other.binary = *earlier
			j, err := startJourney(other, *people)
			if err == nil {
				before, err = j.quietly("the earlier release", *requests)
			}
			if j.close(); err != nil {
				return err
			}
		}
		j, err := startJourney(b, *people)
		defer j.close()
		if err != nil {
			return err
		}
		usual, err := j.quietly("quiet", *requests)
		if err != nil {
			return err
		}
		if before > 0 {
			fmt.Printf("    %.1f times as soon\n", before.Seconds()/usual.Seconds())
		}
		return j.besideAccidents(usual, *requests)
	}
}

func (j *journey) besideAccidents(usual time.Duration, requests int) error {
	silent, err := net.Listen("tcp", "127.0.0.1:0") // it takes connections, and never answers
	if err != nil {
		return err
	}
	defer silent.Close()
	for _, accident := range []struct{ label, place, definition string }{
		{"beside a cross join", "#TRANSFORM", `runaway: {sql: "SELECT COUNT(*) AS n FROM numbers a, numbers b, numbers c WHERE a.n + b.n + c.n < 0"}`},
		{"beside a source that hangs", "#STREAM", fmt.Sprintf(`hung: {postgres: {url: "postgres://u@%s/d", table: t}, key: id, fields: {id: text}}`, silent.Addr())},
	} {
		if err := j.writeText("tarn.yaml", strings.Replace(j.definitions, accident.place, accident.definition, 1)); err != nil {
			return err
		}
		delay, err := j.quietly(accident.label, requests)
		if err != nil {
			return err
		}
		fmt.Printf("    %.1f times the usual\n", delay.Seconds()/usual.Seconds())
	}
	return nil
}
