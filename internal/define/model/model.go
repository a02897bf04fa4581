// Package model is the data model: standard and custom objects, the mappings that fill them, and the references
// that lead from one to another.
package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Object is the definition of a model object, whether or not anything fills it.
type Object struct {
	Name       string
	IsStandard bool
	Category   schema.Category
	EventTime  string
	Key        []string
	Fields     []Field
	// Address lists, for a contact point, the fields of which the first with a value says where to reach it.
	Address []string
	// Mappings feed the object, in the order written.
	Mappings []*project.Mapping
	broken   bool
}

// Field is one field of an Object.
type Field struct {
	Name   string
	Type   schema.Type
	System bool
	// Targets lists the objects whose key the field may hold.
	Targets []string
}

// Field finds a field by any spelling of its name, or is nil.
func (o *Object) Field(name string) *Field {
	if i := slices.IndexFunc(o.Fields, func(f Field) bool { return schema.SameField(f.Name, name) }); i >= 0 {
		return &o.Fields[i]
	}
	return nil
}

// IsMapped reports whether any mapping fills the field.
func (o *Object) IsMapped(field string) bool {
	return slices.ContainsFunc(o.Mappings, func(m *project.Mapping) bool { return pairFor(m.Fields, field) != nil })
}

func (o *Object) fieldNames() (names []string) {
	for _, field := range o.Fields {
		names = append(names, field.Name)
	}
	return names
}

func pairFor(pairs []*project.Pair, field string) *project.Pair {
	if i := slices.IndexFunc(pairs, func(p *project.Pair) bool { return schema.SameField(p.Name, field) }); i >= 0 {
		return pairs[i]
	}
	return nil
}

// Model is a project's objects: the standard ones with its additions, and its own.
type Model struct {
	Objects  []*Object
	Project  *project.Project
	problems []project.Problem
}

// Of reads a project's model. Declare reports what is wrong with it.
func Of(p *project.Project) *Model {
	m := &Model{Project: p}
	for _, standard := range Standard() {
		object := *standard
		object.Fields = slices.Clone(standard.Fields)
		m.Objects = append(m.Objects, &object)
	}
	for _, definition := range p.Models {
		m.define(definition)
	}
	for _, definition := range p.Models {
		m.spellTargets(definition)
	}
	for _, mapping := range p.Mappings {
		m.attach(mapping)
	}
	return m
}

// Object finds a definition by any spelling of its name, or is nil.
func (m *Model) Object(name string) *Object {
	parsed := schema.ParseName(name)
	i := slices.IndexFunc(m.Objects, func(o *Object) bool { return strings.EqualFold(o.Name, parsed.Object) })
	if i < 0 || parsed.Layer != "" && parsed.Layer != schema.Model {
		return nil
	}
	return m.Objects[i]
}

// Name is the name of a model object's table.
func Name(object string) schema.Name { return schema.Name{Layer: schema.Model, Object: object} }

func (m *Model) names() (names []string) {
	for _, object := range m.Objects {
		names = append(names, object.Name)
	}
	return names
}

func (m *Model) faultf(object *Object, at project.Position, format string, args ...any) {
	if object != nil {
		object.broken = true
	}
	m.problems = append(m.problems, project.Faultf(at, format, args...))
}

func (m *Model) define(definition *project.Model) {
	object := m.Object(definition.Name)
	if object == nil {
		object = &Object{Name: schema.ParseName(definition.Name).Object, Key: []string{ID}}
		m.Objects = append(m.Objects, object)
	}
	if definition.Broken {
		object.broken = true
		return
	}
	for _, written := range definition.Fields {
		m.defineField(object, written)
	}
	m.defineKey(object, definition)
	object.Category = cmp.Or(definition.Category, object.Category)
	at := definition.EventTime.At
	switch field := object.Field(definition.EventTime.Value); {
	case !definition.EventTime.IsSet():
		if object.Category == schema.Engagement && object.EventTime == "" {
			m.faultf(object, definition.At, "%s is an engagement object, so it needs event_time: with a date or datetime field", object.Name)
		}
	case field == nil:
		m.faultf(object, at, "the event time %s is not a field of %s%s", definition.EventTime, object.Name, schema.DidYouMean(definition.EventTime.Value, object.fieldNames()))
	case !field.Type.IsTime():
		m.faultf(object, at, "the event time %s is %s; make it a datetime, or choose another field", field.Name, field.Type)
	default:
		object.EventTime = field.Name
	}
}

// defineField adds a field, or gives a standard one another type or target.
func (m *Model) defineField(object *Object, written *project.ModelField) {
	name := schema.PlainField(written.Name)
	if schema.IsSystemName(name) || isQualifier(name) {
		m.faultf(object, written.At, "%s is a name that Tarn keeps for system fields; give the field another", name)
		return
	}
	field := object.Field(name)
	if field == nil {
		object.Fields = append(object.Fields, Field{Name: name})
		field = &object.Fields[len(object.Fields)-1]
	}
	field.Type = written.Type
	if written.References.IsSet() {
		field.Targets = []string{schema.ParseName(written.References.Value).Object}
	}
}

func isQualifier(name string) bool {
	prefix := schema.QualifierOf("")
	return len(name) > len(prefix) && strings.EqualFold(name[:len(prefix)], prefix)
}

func (m *Model) defineKey(object *Object, definition *project.Model) {
	if len(definition.Key) == 0 {
		if id := object.Field(ID); id != nil {
			object.Key = []string{id.Name}
		} else {
			m.faultf(object, definition.At, "%s is not a standard object%s, so it needs key: with the field that tells its rows apart",
				object.Name, schema.DidYouMean(object.Name, m.names()[:len(Standard())]))
		}
		return
	}
	var key []string
	for _, name := range definition.Key {
		if field := object.Field(name.Value); field != nil {
			key = append(key, field.Name)
		} else {
			m.faultf(object, name.At, "the key %s is not a field of %s%s; add it under fields:", name, object.Name, schema.DidYouMean(name.Value, object.fieldNames()))
		}
	}
	if object.IsStandard && !slices.Equal(key, object.Key) {
		m.faultf(object, definition.Key[0].At, "%s is a standard object, whose key is always Id; remove key:", object.Name)
	} else if len(key) > 0 {
		object.Key = key
	}
}

// spellTargets writes each target as its own definition does. One with no definition may be a transform's output,
// which only the catalog knows.
func (m *Model) spellTargets(definition *project.Model) {
	object := m.Object(definition.Name)
	for _, written := range definition.Fields {
		if object == nil || object.broken || !written.References.IsSet() {
			continue
		}
		name, field := schema.ParseName(written.References.Value), object.Field(written.Name)
		switch target := m.Object(name.Object); {
		case name.Layer != "" && name.Layer != schema.Model:
			m.faultf(object, written.References.At, "%s can only refer to a model object; map %s to one first", field.Name, name)
		case target == nil:
		case len(target.Key) > 1:
			m.faultf(object, written.References.At, "%s cannot refer to %s, whose key has several fields; give that one field, built with KEY()", field.Name, target.Name)
		default:
			field.Targets = []string{target.Name}
		}
	}
}

func (m *Model) attach(mapping *project.Mapping) {
	object := m.Object(mapping.To.Value)
	switch {
	case object != nil:
		object.Mappings = append(object.Mappings, mapping)
		object.broken = object.broken || mapping.Broken
	case mapping.To.IsSet() && !m.Project.Incomplete:
		m.faultf(nil, mapping.To.At, "%s is not a model object%s; use a standard one, or define it under models:",
			mapping.To, schema.DidYouMean(schema.ParseName(mapping.To.Value).Object, m.names()))
	}
}
