package identitytest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

// Record is one generated record of a person. A missing value is empty.
type Record struct {
	First, Last, Born, City, Postcode, Email, Phone string
}

// Header names the values of Line.
const Header = "id,first,last,born,city,postcode,email,phone"

// Line is the record as a line of CSV.
func (r Record) Line(id string) string {
	return strings.Join([]string{id, r.First, r.Last, r.Born, r.City, r.Postcode, r.Email, r.Phone}, ",")
}

// Generate makes a record of a person, with slips and gaps that depend on the version. Names are spread like real
// ones, with a few common and many rare. Persons 4n and 4n+1 are relatives, with one surname and address.
func Generate(person, version int) Record {
	household := person
	if person%4 == 1 {
		household--
	}
	own, home := rand.New(rand.NewPCG(uint64(person), 1)), rand.New(rand.NewPCG(uint64(household), 2))
	city := skewed(home, 2000)
	r := Record{
		First: word(skewed(own, 5000)), Last: word(5000 + skewed(home, 100_000)), City: word(200_000 + city),
		Born:     fmt.Sprintf("%d-%02d-%02d", 1935+own.IntN(70), 1+own.IntN(12), 1+own.IntN(28)),
		Postcode: fmt.Sprintf("%04d%02d", 1000+city*7919%9000, home.IntN(100)),
		Phone:    fmt.Sprintf("(%d) %d-%04d", 201+person%700, 200+person/700%800, 1000+person/560_000+own.IntN(90)*100),
	}
	r.Email = fmt.Sprintf("%s.%s%d@example.com", r.First, r.Last, person)
	noise := rand.New(rand.NewPCG(uint64(person), uint64(3+version)))
	for _, name := range []*string{&r.First, &r.Last, &r.City} {
		if at := noise.IntN(len(*name)); noise.IntN(10) == 0 {
			*name = (*name)[:at] + string(rune('a'+noise.IntN(26))) + (*name)[at+1:]
		}
	}
	for _, gap := range []struct {
		value   *string
		percent int
	}{{&r.Born, 8}, {&r.City, 8}, {&r.Postcode, 8}, {&r.Email, 20}, {&r.Phone, 30}} {
		if noise.IntN(100) < gap.percent {
			*gap.value = ""
		}
	}
	if noise.IntN(4) == 0 {
		r.Email = strings.ToUpper(r.Email)
	}
	return r
}

// skewed picks from 0 to n-1, roughly by Zipf's law.
func skewed(random *rand.Rand, n int) int {
	const flat = 20 // about so many are equally common
	return int(flat*math.Pow(float64(n+flat)/flat, random.Float64())) - flat
}

func word(n int) string {
	random := rand.New(rand.NewPCG(uint64(n), 0))
	letters := make([]byte, 5+random.IntN(4))
	for i := range letters {
		choices := [2]string{"bcdfghjklmnprstvwz", "aeiou"}[i%2]
		letters[i] = choices[random.IntN(len(choices))]
	}
	return string(letters)
}

// Rules for Project.
const (
	ExactRules = `      - {name: email, all: {ContactPointEmail.EmailAddress: normalized}}
      - {name: name and phone, all: {FirstName: fuzzy, LastName: exact, ContactPointPhone.TelephoneNumber: normalized}}
`
	LearnedRule = `      - {name: learned, probabilistic: [FirstName, LastName, BirthDate, City, Postcode]}
`
)

// Project resolves generated records from in/*.csv by the given rules.
func Project(rules string) string {
	return `streams:
  people:
    files: in/*.csv
    key: id
    fields: {id: text, first: text, last: text, born: date, city: text, postcode: text, email: email, phone: phone}
models:
  Individual: {fields: {City: text, Postcode: text}}
mappings:
  people: {from: people, to: Individual, fields: {Id: id, FirstName: first, LastName: last, BirthDate: born, City: city, Postcode: postcode}}
  emails: {from: people, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: email}}
  phones: {from: people, to: ContactPointPhone, fields: {Id: id, PartyId: id, TelephoneNumber: phone}}
identity:
  main:
    match:
` + rules
}
