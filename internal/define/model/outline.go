package model

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// Outline is a model object as an editor needs it, whether it is only defined, mapped, or written by another step.
type Outline struct {
	Name     string          `json:"name"`
	Standard bool            `json:"standard"`
	Category schema.Category `json:"category"`
	Key      []string        `json:"key"`
	Fields   []OutlineField  `json:"fields"`
	// Filled is set when something writes the object.
	Filled bool `json:"filled"`
	// Mappable is false when a transform or a ruleset writes it.
	Mappable     bool     `json:"mappable"`
	ContactPoint bool     `json:"contact_point"`
	Mappings     []string `json:"mappings"`
	// Qualifiers lists those of its key, where the definitions fix them. An empty one is null.
	Qualifiers []string `json:"qualifiers"`
}

// OutlineField is a field that is not a system field.
type OutlineField struct {
	Name string      `json:"name"`
	Type schema.Type `json:"type"`
	// References lists the objects whose key it may hold.
	References []string `json:"references,omitempty"`
	// Filled is set when something puts values in it.
	Filled bool `json:"filled"`
}

// Outlines lists the defined objects, and then those that only other steps write.
func (m Mapped) Outlines() (outlines []Outline) {
	names := m.names()
	for _, name := range m.Catalog.Names() {
		if name.Layer == schema.Model && m.Object(name.Object) == nil {
			names = append(names, name.Object)
		}
	}
	for _, name := range names {
		outlines = append(outlines, m.outline(name))
	}
	return outlines
}

func (m Mapped) outline(name string) Outline {
	object, table := cmp.Or(m.Object(name), &Object{}), m.Peek(Name(name))
	o := Outline{
		Name: name, Standard: object.IsStandard, Category: cmp.Or(object.Category, schema.Other), Key: append([]string{}, object.Key...),
		Filled: m.Has(Name(name)), ContactPoint: len(object.Address) > 0, Fields: []OutlineField{}, Mappings: []string{}, Qualifiers: []string{},
	}
	o.Mappable = !o.Filled || len(object.Mappings) > 0
	for _, mapping := range object.Mappings {
		o.Mappings = append(o.Mappings, mapping.Name)
	}
	if table != nil {
		o.Qualifiers = append(o.Qualifiers, table.Qualifiers...)
	}
	if o.Mappable || table == nil {
		for _, field := range object.Fields {
			if !field.System {
				o.Fields = append(o.Fields, OutlineField{field.Name, field.Type, field.Targets, object.IsMapped(field.Name)})
			}
		}
		return o
	}
	o.Category, o.Key = cmp.Or(table.Category, o.Category), slices.DeleteFunc(append([]string{}, table.Key...), isQualifier)
	for _, field := range table.Fields {
		if !field.System {
			o.Fields = append(o.Fields, OutlineField{field.Name, field.Type, strings.Fields(field.References), m.hasValues(table, field.Name)})
		}
	}
	return o
}

// hasValues is Fills, but also knows that a unified object has only what is mapped to its source.
func (m Mapped) hasValues(table *schema.Table, field string) bool {
	if link, _ := m.Link(table); link != nil {
		record, _ := link.Field(SourceRecordID)
		if source := m.Peek(Name(record.References)); source != nil && source.Index(field) >= 0 {
			return m.Fills(source, field)
		}
	}
	return m.Fills(table, field)
}

// Relative is a model object, an insight or a segment that the members of an object lead to.
type Relative struct {
	Layer schema.Layer `json:"layer"`
	Name  string       `json:"name"`
	// Single is set when a member has at most one of its rows.
	Single bool `json:"single"`
	// Paths holds a value for via: for each path, if several are equally short.
	Paths  [][]string     `json:"paths,omitempty"`
	Fields []schema.Field `json:"fields"`
}

// Relatives lists what the criteria of a segment of that object can name, with the fields that have values.
func (m Mapped) Relatives(of *schema.Table) []Relative {
	relatives := []Relative{}
	for _, name := range m.Catalog.Names() {
		if table := m.Peek(name); table != nil {
			if relative, related := m.relative(of, table); related {
				relatives = append(relatives, relative)
			}
		}
	}
	return relatives
}

func (m Mapped) relative(of, table *schema.Table) (Relative, bool) {
	r := Relative{Layer: table.Name.Layer, Name: table.Name.Object, Fields: []schema.Field{}}
	for _, field := range table.Fields {
		if !field.System && m.hasValues(table, field.Name) {
			r.Fields = append(r.Fields, field)
		}
	}
	if r.Layer == schema.Segment {
		id, _ := table.Field(ID)
		r.Single = true
		return r, id.References == of.Name.Object
	}
	if r.Layer != schema.Model && r.Layer != schema.Insight {
		return r, false
	}
	route, err := m.Route(of, table, nil)
	several, tied := errors.AsType[tie](err)
	for _, p := range several.paths {
		var via []string
		for _, step := range p {
			via = append(via, step.String())
		}
		r.Paths = append(r.Paths, via)
	}
	r.Single = err == nil && route.IsSingle()
	return r, err == nil || tied
}

// MembersOf turns the rows of a segment into those of the object that it is of, with the fields that have values.
func (m Mapped) MembersOf(segment *schema.Table, rows plan.Node) plan.Node {
	id, _ := segment.Field(ID)
	of := plan.NewScan(m.Peek(Name(id.References)))
	var shown []*plan.Column
	for i, field := range of.Table.Fields {
		if !field.System && m.hasValues(of.Table, field.Name) || field.Name == schema.QualifierOf(of.Table.Key[0]) && len(of.Table.Qualifiers) > 1 {
			shown = append(shown, of.Columns()[i])
		}
	}
	return plan.Select(Related{Rows: rows, Member: rows.Columns()[:len(segment.Key)]}.Join(plan.Semi, of, KeyColumns(of)), shown...)
}
