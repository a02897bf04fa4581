package main

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"
)

const lookupProject = `streams:
  people:
    files: inbox/*.csv
    key: id
    qualifier: CRM
    category: profile
    fields: {id: text, first: text, last: text, born: date}
mappings:
  people:
    from: people
    to: Individual
    fields: {Id: id, FirstName: first, LastName: last, BirthDate: born}
`

// lookedUpID is in no order, as real ids are.
func lookedUpID(n int) string { return fmt.Sprintf("%016x", uint64(n)*0x9E3779B97F4A7C15) }

func (b *bench) loadProfiles(rows int) error {
	if err := b.writeText("tarn.yaml", lookupProject); err != nil {
		return err
	}
	if err := b.write("inbox/people.csv", func(out *bufio.Writer) {
		fmt.Fprintln(out, "id,first,last,born")
		for n := range rows {
			fmt.Fprintf(out, "%s,First%d,Last%d,%d-06-15\n", lookedUpID(n), n%5000, n/4, 1940+n%60)
		}
	}); err != nil {
		return err
	}
	_, err := b.run()
	return err
}

func profileLookups(flags *flag.FlagSet) func(*bench) error {
	rows := flags.Int("rows", 10_000_000, "profiles")
	requests := flags.Int("requests", 2000, "look-ups of each kind, one at a time")
	return func(b *bench) error {
		if err := b.loadProfiles(*rows); err != nil {
			return err
		}
		s, err := b.serve()
		if err != nil {
			return err
		}
		defer s.kill()
		random := rand.New(rand.NewPCG(1, 2))
		for _, kind := range []struct {
			name string
			path func(n int) string
		}{
			{"by id", func(n int) string { return "/" + lookedUpID(n) }},
			{"by last name", func(n int) string { return fmt.Sprintf("?filters=[LastName__c=Last%d]", n/4) }},
		} {
			ask := func() (time.Duration, error) {
				n, started := random.IntN(*rows), time.Now()
				err := s.lookUp("/api/v1/profile/Individual__dlm"+kind.path(n), lookedUpID(n))
				return time.Since(started), err
			}
			first, err := ask()
			delays, before := make([]time.Duration, max(*requests, 1)), s.stat(14)+s.stat(15) // hundredths of a second of CPU
			for i := 0; i < len(delays) && err == nil; i++ {
				delays[i], err = ask()
			}
			if err != nil {
				return err
			}
			fmt.Printf("%d profiles, %s: first %.3f s, which may build an index; then %s, and %.1f ms of the server's CPU each\n",
				*rows, kind.name, first.Seconds(), percentiles(delays), float64(s.stat(14)+s.stat(15)-before)*10/float64(len(delays)))
		}
		return nil
	}
}

// lookUp demands that the answer has a profile.
func (s *served) lookUp(path, id string) error {
	request, err := http.NewRequest(http.MethodGet, s.url+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if text, _ := io.ReadAll(reply.Body); !bytes.Contains(text, []byte(`"Id__c":"`+id+`"`)) {
		return fmt.Errorf("GET %s gave %s: %s", path, reply.Status, text)
	}
	return nil
}
