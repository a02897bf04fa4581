package match

import (
	"iter"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/identity/normalize"
)

// Record is all that matching knows of a record, as one text: its own row and the rows of its contact points, each
// with a normalized value per slot, sorted. Records that differ only in spelling are equal.
type Record string

const (
	rowEnd       = "\x1e"
	valueEnd     = "\x1f"
	contextStart = "\x1d"
	// maxVariants bounds the combinations of one record's contact points that a rule tries.
	maxVariants = 1000
)

var escaper = strings.NewReplacer("\x1b", "\x1b0", rowEnd, "\x1b1", valueEnd, "\x1b2", contextStart, "\x1b3")

// Encoder normalizes the rows of one object. It is safe for concurrent use.
type Encoder struct {
	// Fields lists what Row is given.
	Fields  []string
	slots   []Slot
	object  int
	ignored []map[string]bool
}

// Encoder prepares to normalize an object's rows. It has no Fields if no rule reads the object.
func (rs *Ruleset) Encoder(object int) *Encoder {
	e := &Encoder{slots: rs.Slots, object: object, ignored: make([]map[string]bool, len(rs.Slots))}
	for i, slot := range rs.Slots {
		if slot.Object != object {
			continue
		}
		e.Fields = append(append(e.Fields, slot.Field), slot.Context...)
		for _, required := range slot.Only {
			e.Fields = append(e.Fields, required.Field)
		}
		e.ignored[i] = map[string]bool{"": true}
		for _, value := range rs.Ignore {
			if slot.Form != AsPhone || !strings.Contains(value, "@") {
				e.ignored[i][slot.normalize(value, nil)] = true
			}
		}
	}
	return e
}

// Row encodes one row. It is empty if the row has nothing to match by.
func (e *Encoder) Row(values []string) string {
	var row strings.Builder
	useful := false
	for i := range e.slots {
		if slot := &e.slots[i]; slot.Object == e.object {
			value, context := values[0], values[1:1+len(slot.Context)]
			admitted := slot.admits(values[1+len(context):])
			values = values[1+len(context)+len(slot.Only):]
			if normal := slot.normalize(value, context); admitted && !e.isIgnored(i, value, normal, context) {
				useful = true
				row.WriteString(escaper.Replace(normal))
				for _, part := range context {
					if slot.Form != AsPhone {
						row.WriteString(contextStart + normalize.Text(part))
					}
				}
			}
		}
		row.WriteString(valueEnd)
	}
	if !useful {
		return ""
	}
	return row.String() + rowEnd
}

func (e *Encoder) isIgnored(slot int, value, normal string, context []string) bool {
	ignored := e.ignored[slot]
	if ignored[normal] || normalize.IsPlaceholder(value) {
		return true
	}
	// What the user lists is likely spelled as in the data: without the row's country, or the value's padding.
	trimmed := strings.TrimSpace(value)
	return len(ignored) > 1 && (len(context) > 0 || trimmed != value) && ignored[e.slots[slot].normalize(trimmed, nil)]
}

// NewRecord joins encoded rows, given in any order.
func NewRecord(rows []string) Record {
	slices.Sort(rows)
	return Record(strings.Join(slices.Compact(rows), ""))
}

func (r Record) rows() iter.Seq[string] {
	return strings.SplitSeq(strings.TrimSuffix(string(r), rowEnd), rowEnd)
}

func valueAt(row string, slot int) string {
	for range slot {
		_, row, _ = strings.Cut(row, valueEnd)
	}
	value, _, _ := strings.Cut(row, valueEnd)
	return value
}

// appendValues adds the record's distinct values for a slot, sorted.
func (r Record) appendValues(values []string, slot int) []string {
	for row := range r.rows() {
		if value := valueAt(row, slot); value != "" {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// variant has a value for each criterion of a rule. Values of one object come from one row.
type variant []string

func (rs *Ruleset) variants(rule *Rule, record Record) []variant {
	variants := []variant{make(variant, len(rule.Criteria))}
	for i, criterion := range rule.Criteria {
		if len(variants) == 0 || variants[0][i] != "" {
			continue
		}
		var extended []variant
		for row := range record.rows() {
			if valueAt(row, criterion.Slot) == "" {
				continue
			}
			for _, partial := range variants {
				if filled := rs.fill(rule, partial, rs.Slots[criterion.Slot].Object, row); filled != nil && len(extended) < maxVariants {
					extended = append(extended, filled)
				}
			}
		}
		variants = extended
	}
	return variants
}

// fill adds an object's values to a copy of the variant. It gives nil if the row lacks one.
func (rs *Ruleset) fill(rule *Rule, partial variant, object int, row string) variant {
	filled := slices.Clone(partial)
	for i, criterion := range rule.Criteria {
		if rs.Slots[criterion.Slot].Object == object {
			if filled[i] = valueAt(row, criterion.Slot); filled[i] == "" {
				return nil
			}
		}
	}
	return filled
}

func (v variant) String() string {
	parts := strings.Split(strings.Join(v, contextStart), contextStart)
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// GuardValues gives the record's value for each guard. Several values of one field count as one: their set.
func (rs *Ruleset) GuardValues(record Record) []string {
	values := make([]string, len(rs.Guards))
	for i, guard := range rs.Guards {
		values[i] = strings.Join(record.appendValues(nil, guard.Slot), valueEnd)
	}
	return values
}
