package pubsub

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/avro"
)

const headerField = "ChangeEventHeader"

// The types of change. Any other, such as GAP_UPDATE, gives only ids.
const (
	Create   = "CREATE"
	Update   = "UPDATE"
	Delete   = "DELETE"
	Undelete = "UNDELETE"
	Overflow = "GAP_OVERFLOW"
)

// Change is a change event, with compound fields taken apart into the columns that queries know.
type Change struct {
	Type      string
	IDs       []string
	Committed time.Time
	// Values has the columns that are not null. Dates and times are milliseconds, unless the schema says more.
	Values map[string]any
	// Changed lists the columns that an update set, to null too.
	Changed []string
	// Unknown lists the columns that changed to a value that the event does not give.
	Unknown []string
}

// Schema is the shape of an object's change events.
type Schema struct {
	avro    *avro.Schema
	fields  []eventField
	columns map[string]bool
}

type eventField struct {
	name  string
	parts []string // of a compound field
}

// ParseSchema reads an Avro schema.
func ParseSchema(id, text string) (*Schema, error) {
	parsed, err := avro.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("the schema %s of change events is not Avro: %w", id, err)
	}
	s := &Schema{avro: parsed, columns: map[string]bool{}}
	records := map[string][]string{} // a record is spelt out once, and named after that
	for _, field := range parsed.Root().Fields {
		f := eventField{name: field.Name}
		for _, branch := range append([]avro.SchemaNode{field.Type}, field.Type.Branches...) {
			name := branch.Type
			if name == "record" {
				name = unqualified(branch.Name)
				for _, part := range branch.Fields {
					records[name] = append(records[name], part.Name)
				}
			}
			f.parts = append(f.parts, records[unqualified(name)]...)
		}
		s.fields, s.columns[f.name] = append(s.fields, f), true
		for _, part := range f.parts {
			s.columns[columnOf(f.name, part)] = true
		}
	}
	return s, nil
}

func unqualified(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// columnOf names a part of a compound field: BillingStreet, FirstName, Site__Latitude__s.
func columnOf(compound, part string) string {
	if custom, ok := strings.CutSuffix(compound, "__c"); ok {
		return custom + "__" + part + "__s"
	}
	if compound == "Name" {
		return part
	}
	return strings.TrimSuffix(compound, "Address") + part
}

// Has reports whether events tell of changes to that column.
func (s *Schema) Has(column string) bool { return s.columns[column] }

// SameColumns reports whether no field was added or removed between the two.
func (s *Schema) SameColumns(other *Schema) bool {
	return s == other || maps.Equal(s.columns, other.columns)
}

// Decode reads an event's payload.
func (s *Schema) Decode(payload []byte) (*Change, error) {
	var record map[string]any
	if rest, err := s.avro.Decode(payload, &record); err != nil {
		return nil, err
	} else if len(rest) > 0 {
		return nil, errors.New("the payload is longer than its schema")
	}
	header, _ := record[headerField].(map[string]any)
	change := &Change{IDs: texts(header["recordIds"]), Values: map[string]any{}}
	if change.Type, _ = header["changeType"].(string); change.Type == "" {
		return nil, errors.New("the event has no change type")
	}
	switch committed := header["commitTimestamp"].(type) {
	case int64:
		change.Committed = time.UnixMilli(committed)
	case time.Time:
		change.Committed = committed
	}
	delete(record, headerField)
	for name, value := range record {
		if parts, compound := value.(map[string]any); compound {
			change.Unknown = append(change.Unknown, name) // such as a person's Name, which the org puts together
			for part, value := range parts {
				change.set(columnOf(name, part), value)
			}
		} else {
			change.set(name, value)
		}
	}
	return change, s.readBitmaps(change, record, header)
}

func (c *Change) set(column string, value any) {
	if value != nil {
		c.Values[column] = value
	}
}

func (s *Schema) readBitmaps(change *Change, record, header map[string]any) error {
	wholes, parts, err := s.marked(append(texts(header["changedFields"]), texts(header["nulledFields"])...))
	if err != nil {
		return err
	}
	for compound, columns := range parts {
		change.Changed, change.Unknown = append(change.Changed, columns...), append(change.Unknown, compound)
	}
	for _, field := range wholes {
		change.Changed = append(change.Changed, field.name)
		if _, plain := record[field.name].(string); plain || parts[field.name] != nil {
			continue
		}
		for _, part := range field.parts { // marked as a whole, a null part may be cleared or unchanged
			change.Unknown = append(change.Unknown, columnOf(field.name, part))
		}
	}
	// A long text may come as a difference from a value that is not at hand.
	wholes, parts, err = s.marked(texts(header["diffFields"]))
	for _, field := range wholes {
		change.Unknown = append(change.Unknown, field.name)
	}
	for _, columns := range parts {
		change.Unknown = append(change.Unknown, columns...)
	}
	return err
}

// marked reads bitmaps. Bit i of 0x14 stands for field i, and bit i of 3-0x02 for part i of field 3.
func (s *Schema) marked(bitmaps []string) (wholes []eventField, parts map[string][]string, err error) {
	parts = map[string][]string{}
	for _, bitmap := range bitmaps {
		parent, digits, nested := strings.Cut(bitmap, "-")
		count := len(s.fields)
		var compound eventField
		if !nested {
			digits = parent
		} else if at, err := strconv.Atoi(parent); err == nil && at < count {
			compound, count = s.fields[at], len(s.fields[at].parts)
		} else {
			count = -1
		}
		bits, ok := new(big.Int).SetString(strings.TrimPrefix(digits, "0x"), 16)
		if !ok || bits.Sign() < 0 || bits.BitLen() > count {
			return nil, nil, fmt.Errorf("the field bitmap %q does not fit the event's schema", bitmap)
		}
		for i := range bits.BitLen() {
			switch {
			case bits.Bit(i) == 0:
			case nested:
				parts[compound.name] = append(parts[compound.name], columnOf(compound.name, compound.parts[i]))
			default:
				wholes = append(wholes, s.fields[i])
			}
		}
	}
	return wholes, parts, nil
}

func texts(array any) []string {
	items, _ := array.([]any)
	list := make([]string, len(items))
	for i, item := range items {
		list[i], _ = item.(string)
	}
	return list
}
