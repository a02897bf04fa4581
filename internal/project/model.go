package project

import "github.com/tarndata/tarn/internal/schema"

// Mapping feeds a model object from a lake object.
type Mapping struct {
	Definition
	Scheduled
	From       Text    `yaml:"from,required"`
	To         Text    `yaml:"to,required"`
	Where      Text    `yaml:"where"` // which of the source's rows are mapped
	Repeats    string  `yaml:"repeats,of=fail|latest"`
	Fields     []*Pair `yaml:"fields,required"` // model field -> source field
	Qualifiers []*Pair `yaml:"qualifiers"`      // reference field -> whose ids it holds
}

// Latest maps one of the source's rows that give the same key.
const Latest = "latest"

// Model defines a custom model object, or adds fields to a standard one.
type Model struct {
	Definition
	Key       Names           `yaml:"key"`
	Category  schema.Category `yaml:"category,in=other|profile|engagement"` // empty when not given
	EventTime Text            `yaml:"event_time"`
	Fields    []*ModelField   `yaml:"fields,required"`
}

// ModelField is one field of a model object, written as its type or as a map.
type ModelField struct {
	Source
	Name        string
	Type        schema.Type `yaml:"type,required,short"`
	References  Text        `yaml:"references"`
	Description string      `yaml:"description"`
	// RenamedFrom needs nothing done: a model's values are computed from its sources.
	RenamedFrom Text `yaml:"renamed_from"`
}

func (m *Mapping) check(d *decoder) { m.checkSchedule(d, m.Source) }

func (m *Model) check(d *decoder) { d.distinctNames(m.Key) }
