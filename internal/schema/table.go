package schema

import (
	"strings"
)

// The system fields.
const (
	JoinedKey        = "_key" // a list, nullable or float key, in KEY() form
	DataSource       = "DataSource"
	DataSourceObject = "DataSourceObject"
	qualifierPrefix  = "KQ_"
)

// QualifierOf names the field that says whose ids another field holds.
func QualifierOf(field string) string { return qualifierPrefix + field }

// Field is one column of a table.
type Field struct {
	Name       string `json:"name"`
	Type       Type   `json:"type"`
	System     bool   `json:"system,omitempty"`     // can be named, but is left out of *
	References string `json:"references,omitempty"` // the model object whose key it holds
	Rollup     Rollup `json:"rollup,omitempty"`     // set on an insight's measures
	Masked     bool   `json:"masked,omitempty"`     // for the role that reads; never stored
	// Uncounted marks a masked field that cannot be counted, since its nulls may give a masked value away.
	Uncounted bool `json:"-"`
}

// Rollup is how a measure's values for several groups give its value for all of them together.
type Rollup string

// The rollups. Counts roll up as sums.
const (
	RollupSum     Rollup = "sum"
	RollupMin     Rollup = "min"
	RollupMax     Rollup = "max"
	RollupAverage Rollup = "avg"  // through a hidden sum and count
	RollupNone    Rollup = "none" // the value only holds for its own group
)

// Category is Data 360's class of an object.
type Category string

// The categories.
const (
	Profile    Category = "profile"
	Engagement Category = "engagement"
	Other      Category = "other"
)

// Table is the shape of an object.
type Table struct {
	Name   Name    `json:"name"`
	Fields []Field `json:"fields"`
	// Key lists the fields that tell rows apart, with nulls equal. With none, there is at most one row.
	Key []string `json:"key"`
	// Identifier is the one field, never null, that stands for the key in Iceberg. State tables have none.
	Identifier string   `json:"identifier,omitempty"`
	Category   Category `json:"category,omitempty"`
	EventTime  string   `json:"event_time,omitempty"`
	// Qualifiers lists the values that the key's qualifier can take, where the definitions fix them.
	Qualifiers []string `json:"qualifiers,omitempty"`
}

// Index is the position of the field with any spelling of that name, or -1.
func (t *Table) Index(name string) int {
	return IndexOfFieldFunc(t.Fields, name, func(f Field) string { return f.Name })
}

// Field finds a field by any spelling of its name.
func (t *Table) Field(name string) (Field, bool) {
	if i := t.Index(name); i >= 0 {
		return t.Fields[i], true
	}
	return Field{}, false
}

// FieldNames lists every field, system fields too.
func (t *Table) FieldNames() []string {
	names := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		names[i] = field.Name
	}
	return names
}

// VisibleNames lists the fields that * selects.
func (t *Table) VisibleNames() []string {
	var names []string
	for _, field := range t.Fields {
		if !field.System {
			names = append(names, field.Name)
		}
	}
	return names
}

// IsSystemName reports whether a field of that name is left out of * in every object.
func IsSystemName(name string) bool {
	return strings.HasPrefix(name, "_") || SameField(name, DataSource) || SameField(name, DataSourceObject)
}
