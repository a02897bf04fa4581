// Package learn decides whether two records describe one person, with weights learned from the records themselves.
//
// It is the Fellegi-Sunter model. Each field of a pair is graded, from equal to different, and each grade is worth
// log2(m/u) bits: m is how often matches show it, and u how often other pairs do. Rare values count for more, and
// fields that agree together by nature, such as a town and its postcode, count for less.
package learn

import (
	"github.com/zeebo/xxh3"

	"github.com/tarndata/tarn/internal/identity/similar"
)

const (
	// MaxFields is the most fields that a rule compares.
	MaxFields = 20
	// maxValues is how many of a record's values for one field are used.
	maxValues    = 4
	prefixLength = 3
)

// Table holds the records that are compared.
type Table struct {
	fields int
	values []value
	starts []int32 // of each record's values for each field, then the end
}

type value struct {
	letters   string
	hash      uint64
	prefix    uint32
	nicknames similar.Nicknames
}

// NewTable starts a table, with room for that many records.
func NewTable(fields, records int) *Table {
	return &Table{fields: fields, values: make([]value, 0, fields*records), starts: make([]int32, 1, fields*records+1)}
}

// Add appends a record, given each field's normalized values.
func (t *Table) Add(record [][]string) {
	for _, texts := range record {
		for _, text := range texts[:min(len(texts), maxValues)] {
			letters := similar.Letters(text)
			prefix := uint32(xxh3.HashString(letters[:min(len(letters), prefixLength)]))
			t.values = append(t.values, value{letters, xxh3.HashString(text), prefix, similar.NicknamesOf(text)})
		}
		t.starts = append(t.starts, int32(len(t.values)))
	}
}

// Len is the number of records.
func (t *Table) Len() int { return (len(t.starts) - 1) / t.fields }

func (t *Table) span(record int32, field int) (start, end int32) {
	cell := int(record)*t.fields + field
	return t.starts[cell], t.starts[cell+1]
}

func (t *Table) cell(record int32, field int) []value {
	start, end := t.span(record, field)
	return t.values[start:end]
}

// mix scatters the bits of a number (the finalizer of SplitMix64).
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
