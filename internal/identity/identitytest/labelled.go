// Package identitytest supplies people to resolve, with the right answer, for tests and benchmarks.
package identitytest

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// Labelled is a public data set. Its records are shuffled and numbered anew, since their order and ids give the
// answer away.
type Labelled struct {
	// Columns names the values of a record, and Fields the fields of Individual that they are mapped to.
	Columns, Fields []string
	Records         [][]string
	// People says who each record is.
	People []string
}

// ID is the id of a record.
func ID(record int) string { return fmt.Sprintf("r%07d", record) }

// Historical reads Splink's historical figures, with the six fields that its own examples compare.
func Historical(dir string) (*Labelled, error) {
	type row struct {
		Person     string `parquet:"cluster,optional"`
		First      string `parquet:"first_name,optional"`
		Surname    string `parquet:"surname,optional"`
		Born       string `parquet:"dob,optional"`
		Place      string `parquet:"birth_place,optional"`
		Postcode   string `parquet:"postcode_fake,optional"`
		Occupation string `parquet:"occupation,optional"`
	}
	rows, err := parquet.ReadFile[row](filepath.Join(dir, "historical-even.parquet"))
	set := &Labelled{
		Columns: strings.Fields("first_name surname dob birth_place postcode occupation"),
		Fields:  strings.Fields("FirstName LastName Dob BirthPlace Postcode Occupation"),
	}
	for _, r := range rows {
		set.add(r.Person, r.First, r.Surname, r.Born, r.Place, r.Postcode, r.Occupation)
	}
	return set.shuffled(), err
}

// Febrl3 reads the third set of FEBRL.
func Febrl3(dir string) (*Labelled, error) {
	rows, err := readCSV(filepath.Join(dir, "febrl-dataset3.csv"))
	if err != nil {
		return nil, err
	}
	set := &Labelled{Columns: rows[0][1:], Fields: strings.Fields("FirstName LastName Number Address1 Address2 Suburb Postcode State Dob Ssn")}
	for _, row := range rows[1:] {
		set.add(strings.Split(row[0], "-")[1], row[1:]...)
	}
	return set.shuffled(), nil
}

// Fake1000 reads Splink's fake_1000.
func Fake1000(dir string) (*Labelled, error) {
	rows, err := readCSV(filepath.Join(dir, "fake_1000.csv"))
	if err != nil {
		return nil, err
	}
	set := &Labelled{Columns: rows[0][1:6], Fields: strings.Fields("FirstName LastName Dob City Email")}
	for _, row := range rows[1:] {
		set.add(row[6], row[1:6]...)
	}
	return set.shuffled(), nil
}

func readCSV(path string) ([][]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.TrimLeadingSpace = true
	return reader.ReadAll()
}

func (l *Labelled) add(person string, values ...string) {
	l.People, l.Records = append(l.People, person), append(l.Records, values)
}

func (l *Labelled) shuffled() *Labelled {
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(l.People), func(i, j int) {
		l.People[i], l.People[j], l.Records[i], l.Records[j] = l.People[j], l.People[i], l.Records[j], l.Records[i]
	})
	return l
}

// CSV is the records as a file, with their ids and without the answer.
func (l *Labelled) CSV() string {
	var text strings.Builder
	out := csv.NewWriter(&text)
	_ = out.Write(append([]string{"id"}, l.Columns...)) // a strings.Builder takes everything
	for i, record := range l.Records {
		_ = out.Write(append([]string{ID(i)}, record...))
	}
	out.Flush()
	return text.String()
}

// Project defines one learned rule over all the fields, with default settings. It reads in/*.csv.
func (l *Labelled) Project() string {
	var custom, mapped []string
	for i, field := range l.Fields {
		if mapped = append(mapped, field+": "+l.Columns[i]); field != "FirstName" && field != "LastName" {
			custom = append(custom, field+": text")
		}
	}
	return fmt.Sprintf(`streams:
  people: {files: in/*.csv, key: id}
models:
  Individual: {fields: {%s}}
mappings:
  people: {from: people, to: Individual, fields: {Id: id, %s}}
identity:
  main:
    match:
      - {name: learned, probabilistic: [%s]}
`, strings.Join(custom, ", "), strings.Join(mapped, ", "), strings.Join(l.Fields, ", "))
}

// F1 scores a grouping against the truth by pairs of records. Both give a group for each record.
func F1[A, B comparable](found []A, truth []B) float64 {
	type both struct {
		found A
		truth B
	}
	inFound, inTruth, inBoth := map[A]int{}, map[B]int{}, map[both]int{}
	var all, right int
	for i := range found {
		key := both{found[i], truth[i]}
		all, right = all+inFound[key.found]+inTruth[key.truth], right+inBoth[key]
		inFound[key.found]++
		inTruth[key.truth]++
		inBoth[key]++
	}
	if all == 0 {
		return 1
	}
	return 2 * float64(right) / float64(all)
}
