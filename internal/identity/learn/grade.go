package learn

import (
	"strings"

	"github.com/tarndata/tarn/internal/identity/similar"
)

// grade is how well two records agree in one field, best first.
type grade uint8

const (
	equal     grade = iota
	oneEdit         // a typing slip
	shortened       // a nickname, or one value within the other
	swapped         // the value is in another field of the other record
	fewEdits
	halfAlike
	sameStart
	different
	grades  = iota
	missing = grade(grades)
)

// GradeNames describes the grades, in the order of Field.Match and Field.Chance.
var GradeNames = [grades]string{"equal", "one edit", "short form", "in another field", "few edits", "half alike", "same start", "different"}

// outcome is one field of a compared pair.
type outcome struct {
	grade grade
	// count is how many records had the commoner of the two values when the model was learned.
	count float32
}

// comparer grades pairs of one table. One goroutine may use it at a time.
type comparer struct {
	table  *Table
	counts []float32 // per value of the table
	meter  similar.Meter
}

func (c *comparer) compare(a, b int32, outcomes []outcome) {
	for field := range outcomes {
		outcomes[field] = c.compareField(a, b, field)
	}
}

// compareField takes the best agreement among the records' values.
func (c *comparer) compareField(a, b int32, field int) outcome {
	t, best := c.table, outcome{grade: missing}
	aStart, aEnd := t.span(a, field)
	bStart, bEnd := t.span(b, field)
	for i := aStart; i < aEnd; i++ {
		for j := bStart; j < bEnd; j++ {
			x, y := &t.values[i], &t.values[j]
			found := outcome{c.grade(x, y), max(c.counts[i], c.counts[j])}
			if found.grade > swapped && (t.holds(b, x.hash) || t.holds(a, y.hash)) && t.misplaced(a, b, field, x, y) {
				found.grade = swapped
			}
			if found.grade < best.grade || found.grade == best.grade && found.count < best.count {
				best = found
			}
		}
	}
	return best
}

func (t *Table) holds(record int32, hash uint64) bool {
	start, end := t.starts[int(record)*t.fields], t.starts[int(record+1)*t.fields]
	for i := start; i < end; i++ {
		if t.values[i].hash == hash {
			return true
		}
	}
	return false
}

// misplaced reports whether x of record a or y of record b is in another field of the other record, and is not
// already counted there as an agreement.
func (t *Table) misplaced(a, b int32, field int, x, y *value) bool {
	for other := range t.fields {
		if other == field {
			continue
		}
		inA, inB := t.cell(a, other), t.cell(b, other)
		if has(inB, x.hash) && !has(inA, x.hash) || has(inA, y.hash) && !has(inB, y.hash) {
			return true
		}
	}
	return false
}

func has(values []value, hash uint64) bool {
	for i := range values {
		if values[i].hash == hash {
			return true
		}
	}
	return false
}

func (c *comparer) grade(x, y *value) grade {
	if x.hash == y.hash {
		return equal
	}
	short, long := x.letters, y.letters
	if len(short) > len(long) {
		short, long = long, short
	}
	edits := c.meter.Edits(long, short)
	switch {
	case edits <= 1 && len(long) >= 3:
		return oneEdit
	case x.nicknames.Meet(y.nicknames),
		edits == len(long)-len(short) && (strings.HasPrefix(long, short) || len(short) >= 3 && strings.Contains(long, short)):
		return shortened
	case edits == 2 && len(long) >= 5, edits*5 <= len(long):
		return fewEdits
	case edits*2 <= len(long) && len(long) >= 4:
		return halfAlike
	case len(short) >= 2 && short[:2] == long[:2]:
		return sameStart
	}
	return different
}
