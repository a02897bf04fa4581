package match

import (
	"slices"

	"github.com/tarndata/tarn/internal/identity/similar"
)

// Distinction is a field that tells relatives apart, for a learned rule with too few of them to learn what relatives
// look like. To such a rule's model a household is one person.
type Distinction struct {
	Slot int
	// Several marks a field of which one person may have several values, such as an email address. It speaks for a
	// link when it is equal, and never against one.
	Several bool
}

// mayBeRelatives holds unless a distinction agrees and none disagrees.
func (r *Rule) mayBeRelatives(meter *similar.Meter, a, b Record) bool {
	agreed := false
	for _, d := range r.Distinctions {
		these, those := a.appendValues(nil, d.Slot), b.appendValues(nil, d.Slot)
		switch {
		case len(these) == 0 || len(those) == 0:
		case d.Several:
			agreed = agreed || slices.ContainsFunc(these, func(value string) bool { return slices.Contains(those, value) })
		case meter.SamePerson(these[0], those[0]), r.holds(b, these[0]) && r.holds(a, those[0]): // or swapped with another field
			agreed = true
		default:
			return true
		}
	}
	return !agreed
}

func (r *Rule) holds(record Record, value string) bool {
	return slices.ContainsFunc(r.Criteria, func(c Criterion) bool { return slices.Contains(record.appendValues(nil, c.Slot), value) })
}
