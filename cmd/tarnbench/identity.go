package main

import (
	"bufio"
	"bytes"
	_ "embed"
	"encoding/csv"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/tarndata/tarn/internal/identity/identitytest"
)

//go:embed identity_splink.py
var splinkScript string

// linkage times one whole process, from the CSV file to committed profiles.
func linkage(flags *flag.FlagSet) func(*bench) error {
	data := flags.String("data", filepath.Join(os.Getenv("TARN_TEST_DATA"), "linkage"), "the folder that holds historical-even.parquet")
	python := flags.String("python", "", "a Python that has Splink 4; without it, only Tarn is measured")
	return func(b *bench) error {
		const repeats = 3
		set, err := identitytest.Historical(*data)
		if err != nil {
			return err
		}
		var runs []measurement
		for i := range repeats {
			b = b.beside(fmt.Sprint("linkage", i))
			if err := writeAll(b, map[string]string{"tarn.yaml": set.Project(), "in/people.csv": set.CSV()}); err != nil {
				return err
			}
			run, err := b.run()
			if err != nil {
				return err
			}
			runs = append(runs, run)
		}
		profiles, err := b.profiles()
		if err != nil {
			return err
		}
		fmt.Printf("%d records\nTarn, default settings: F1 %.3f in %.2f s\n", len(set.Records), identitytest.F1(profiles, set.People), summarize(runs).seconds)
		if *python == "" {
			return nil
		}
		return splink(b, set, *python, repeats)
	}
}

func splink(b *bench, set *identitytest.Labelled, python string, repeats int) error {
	labels := bytes.NewBufferString("id,person\n")
	for i, person := range set.People {
		fmt.Fprintf(labels, "%s,%s\n", identitytest.ID(i), person)
	}
	if err := writeAll(b, map[string]string{"labels.csv": labels.String(), "peer.py": splinkScript}); err != nil {
		return err
	}
	var result struct {
		F1, Seconds, Threshold float64
		Version                string
	}
	var times []float64
	for range repeats {
		command := exec.Command(python, b.path("peer.py"), b.path("in/people.csv"), b.path("labels.csv"))
		command.Stderr = os.Stderr
		output, err := command.Output()
		if err == nil {
			err = json.Unmarshal(output, &result)
		}
		if err != nil {
			return fmt.Errorf("run Splink: %w", err)
		}
		times = append(times, result.Seconds)
	}
	fmt.Printf("Splink %s, at its best threshold of %g: F1 %.3f in %.2f s\n", result.Version, result.Threshold, result.F1, median(times))
	return nil
}

func writeAll(b *bench, files map[string]string) error {
	for name, text := range files {
		if err := b.writeText(name, text); err != nil {
			return err
		}
	}
	return nil
}

// profiles gives the unified id of each record, in order of their ids.
func (b *bench) profiles() (profiles []string, err error) {
	var output bytes.Buffer
	if _, err := b.command(&output, "query", "--format", "csv", "SELECT SourceRecordId, UnifiedRecordId FROM IndividualIdentityLink ORDER BY 1"); err != nil {
		return nil, err
	}
	rows, err := csv.NewReader(&output).ReadAll()
	if err != nil {
		return nil, err
	}
	for _, row := range rows[1:] {
		profiles = append(profiles, row[1])
	}
	return profiles, nil
}

// population is generated records. One in ten has the same email address.
type population struct {
	random  *rand.Rand
	people  int
	persons []int // who each record is, or -1 once it is deleted
}

func newPopulation(b *bench, records int, rules string) (*population, error) {
	p := &population{random: rand.New(rand.NewPCG(1, 1)), people: records}
	if err := b.writeText("tarn.yaml", identitytest.Project(rules)); err != nil {
		return nil, err
	}
	return p, b.write("in/00000.csv", func(out *bufio.Writer) {
		fmt.Fprintln(out, identitytest.Header)
		p.add(out, records)
	})
}

func (p *population) write(out *bufio.Writer, record int) {
	values := identitytest.Generate(p.persons[record], p.random.IntN(1<<30))
	if record%10 == 0 {
		values.Email = "orders@shop.example"
	}
	fmt.Fprintln(out, values.Line(identitytest.ID(record)))
}

func (p *population) add(out *bufio.Writer, records int) {
	for range records {
		p.persons = append(p.persons, p.random.IntN(p.people))
		p.write(out, len(p.persons)-1)
	}
}

// change writes 800 edits, of which half make the record someone else's, 100 new records and 100 deletions.
func (p *population) change(b *bench, round int) error {
	chosen := map[int]bool{}
	for len(chosen) < 900 {
		if record := p.random.IntN(len(p.persons)); p.persons[record] >= 0 {
			chosen[record] = true
		}
	}
	records := slices.Sorted(maps.Keys(chosen))
	p.random.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	err := b.write(fmt.Sprintf("in/%05d.csv", round), func(out *bufio.Writer) {
		fmt.Fprintln(out, identitytest.Header)
		for i, record := range records[:800] {
			if i%2 == 0 {
				p.persons[record] = p.random.IntN(p.people)
			}
			p.write(out, record)
		}
		p.add(out, 100)
	})
	if err != nil {
		return err
	}
	return b.write(fmt.Sprintf("in/Deletion_%05d.csv", round), func(out *bufio.Writer) {
		for _, record := range records[800:] {
			p.persons[record] = -1
			fmt.Fprintln(out, identitytest.ID(record))
		}
	})
}

func identity(flags *flag.FlagSet) func(*bench) error {
	records := flags.Int("records", 1_000_000, "how many records; one in ten shares one email address")
	learned := flags.Bool("learned", true, "add a learned rule to the email rule and the fuzzy name and phone rule")
	return func(b *bench) error {
		const rounds = 5
		rules := identitytest.ExactRules
		if *learned {
			rules += identitytest.LearnedRule
		}
		if *records < 2000 {
			return fmt.Errorf("-records must be at least 2000, for rounds of 1,000 changes")
		}
		p, err := newPopulation(b, *records, rules)
		if err != nil {
			return err
		}
		first, err := b.run()
		if err != nil {
			return err
		}
		fmt.Printf("%d records; first run %.1f s, of which identity %.1f s; peak %d MiB\n", *records, first.Seconds, identityStep(first).Seconds, first.PeakMiB)
		var whole, alone []measurement
		for round := 1; round <= rounds; round++ {
			if err := p.change(b, round); err != nil {
				return err
			}
			m, err := b.run()
			if err != nil {
				return err
			}
			whole, alone = append(whole, m), append(alone, identityStep(m))
		}
		round, step := summarize(whole), summarize(alone)
		fmt.Printf("1,000 changes: %.2f s, of which identity %.2f s; peak %d MiB; identity read at most %d rows\n", round.seconds, step.seconds, round.peakMiB, step.rowsRead)
		fmt.Printf("a full resolution takes %.0f times as long, and the whole first run %.0f times\n", identityStep(first).Seconds/step.seconds, first.Seconds/round.seconds)
		if err := b.verify(); err != nil {
			return err
		}
		return p.printQuality(b)
	}
}

func identityStep(m measurement) measurement {
	step := m.step("main")
	return measurement{Seconds: step.Seconds, Steps: []stepReport{step}}
}

func (p *population) printQuality(b *bench) error {
	profiles, err := b.profiles()
	if err != nil {
		return err
	}
	sizes, largest := map[string]int{}, 0
	for _, profile := range profiles {
		sizes[profile]++
		largest = max(largest, sizes[profile])
	}
	persons := slices.DeleteFunc(p.persons, func(person int) bool { return person < 0 })
	fmt.Printf("%d profiles, the largest of %d records; F1 %.3f\n", len(sizes), largest, identitytest.F1(profiles, persons))
	return nil
}
