// Package match applies a ruleset to records in memory: it normalizes them, finds them keys, and links them.
// Whether two records are linked depends only on their values, the learned models, and which keys are crowded.
package match

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/identity/learn"
	"github.com/tarndata/tarn/internal/identity/normalize"
)

const (
	// DefaultMaxPerValue is how many records one value may link, unless the ruleset says otherwise.
	DefaultMaxPerValue = 100
	// FuzzyBlockLimit is the most records that are compared with each other for sharing one key of a fuzzy rule.
	FuzzyBlockLimit = 500
)

// Form is how a value is normalized.
type Form string

// The forms.
const (
	AsWritten Form = "written"
	AsExact   Form = "exact"
	AsText    Form = "text"
	AsEmail   Form = "email"
	AsPhone   Form = "phone"
	AsAddress Form = "address"
	AsCompany Form = "company"
)

// Slot is one field in one form. Rules that read a field alike share its slot.
type Slot struct {
	Object int // 0 for the record's own fields
	Field  string
	Form   Form
	// Loose keeps only letters and digits, and keeps a value that is too damaged for its form.
	Loose bool
	// Context lists other fields of the row: a phone's country, or else what an identifier is unique within.
	Context []string
	// Only lists what a row must have for its value to count.
	Only []Requirement `json:",omitempty"`
}

// Requirement is a value of a field, which is compared without its case or padding.
type Requirement struct{ Field, Value string }

func (s *Slot) admits(values []string) bool {
	for i, required := range s.Only {
		if !strings.EqualFold(strings.TrimSpace(values[i]), strings.TrimSpace(required.Value)) {
			return false
		}
	}
	return true
}

// Rule links two records.
type Rule struct {
	Name     string
	Criteria []Criterion
	Learned  bool
	// Threshold is a learned rule's, or 0 to let the model choose.
	Threshold float64
	// NamedPersonal lists the criteria that are Personal because the definition says so.
	NamedPersonal []string
	// Cautious is set for a learned rule that links no pair which, by its Distinctions, may be relatives.
	Cautious     bool
	Distinctions []Distinction
}

// Criterion is one field of a rule.
type Criterion struct {
	Name  string
	Slot  int
	Fuzzy bool
	// Selective marks a value that few people share, and Personal one that relatives do not.
	Selective, Personal bool
}

// Ruleset is a compiled definition.
type Ruleset struct {
	Slots []Slot
	Rules []Rule
	// Guards are the fields of which a profile may have only one value.
	Guards      []Criterion
	Ignore      []string
	MaxPerValue int
	// Models holds what each learned rule has learned, by rule.
	Models []*learn.Model `json:"-"`
}

// AddSlot numbers a slot.
func (rs *Ruleset) AddSlot(slot Slot) int {
	i := slices.IndexFunc(rs.Slots, func(other Slot) bool {
		return other.Object == slot.Object && other.Field == slot.Field && other.Form == slot.Form && other.Loose == slot.Loose &&
			slices.Equal(other.Only, slot.Only)
	})
	if i < 0 {
		i, rs.Slots = len(rs.Slots), append(rs.Slots, slot)
	}
	return i
}

func (r *Rule) isFuzzy() bool {
	return slices.ContainsFunc(r.Criteria, func(c Criterion) bool { return c.Fuzzy })
}

func (s *Slot) normalize(value string, context []string) string {
	var normal string
	switch s.Form {
	case AsWritten:
		return normalize.Written(value)
	case AsExact:
		normal = normalize.Exact(normalize.CaseSafe(value))
	case AsText:
		return normalize.Text(normalize.CaseSafe(normalize.WholeNumber(value)))
	case AsEmail:
		normal = normalize.Email(value)
	case AsPhone:
		return normalize.Phone(value, strings.Join(context, ""))
	case AsAddress:
		normal = normalize.Address(value)
	case AsCompany:
		normal = normalize.Company(value)
	}
	switch {
	case s.Loose && normal == "":
		return normalize.Text(value)
	case s.Loose:
		return normalize.Text(normal)
	}
	return normal
}
