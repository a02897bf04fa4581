package project

import (
	"reflect"
	"slices"
	"strings"
)

// Edit is one definition that differs between two readings of a project.
type Edit struct {
	Kind, Name string
	// Before is nil for a definition that was added, and After for one that was removed.
	Before, After *Definition
}

// Subject is the definition as a Problem names it.
func (e Edit) Subject() string { return e.Kind + " " + e.Name }

// content is all that a definition says, wherever it is written.
func content(definition any) string {
	text := definitionOf(definition).written
	switch d := definition.(type) {
	case *Transform:
		return text + d.SQL.Value + d.Graph.Value
	case *Insight:
		return text + d.SQL.Value
	}
	return text
}

func definitionOf(definition any) *Definition {
	return definition.(interface{ definition() *Definition }).definition()
}

// all gives a section's definitions in the order written, and by their names in lower case.
func (s section) all(p *Project) (ordered []any, byName map[string]any) {
	byName = map[string]any{}
	for _, value := range reflect.ValueOf(s.list(p)).Elem().Seq2() {
		ordered = append(ordered, value.Interface())
		byName[strings.ToLower(definitionOf(value.Interface()).Name)] = value.Interface()
	}
	return ordered, byName
}

// Edits lists the definitions that were added, changed or removed.
func Edits(before, after *Project) (edits []Edit) {
	for _, s := range sections {
		earlier, was := s.all(before)
		later, is := s.all(after)
		for _, definition := range later {
			d := definitionOf(definition)
			if old := was[strings.ToLower(d.Name)]; old == nil {
				edits = append(edits, Edit{s.kind, d.Name, nil, d})
			} else if d.Broken || content(old) != content(definition) {
				edits = append(edits, Edit{s.kind, d.Name, definitionOf(old), d})
			}
		}
		for _, definition := range earlier {
			if d := definitionOf(definition); is[strings.ToLower(d.Name)] == nil {
				edits = append(edits, Edit{s.kind, d.Name, d, nil})
			}
		}
	}
	return edits
}

// Undoing is the project without some of the Edits that led to it from an earlier one.
func (p *Project) Undoing(edits []Edit, before *Project) *Project {
	mixed := *p
	for _, s := range sections {
		later, _ := s.all(p)
		_, was := s.all(before)
		for _, e := range edits {
			if e.Kind != s.kind {
				continue
			}
			old, at := was[strings.ToLower(e.Name)], slices.IndexFunc(later, func(d any) bool { return definitionOf(d) == e.After })
			switch {
			case e.After == nil:
				later = append(later, old)
			case e.Before == nil:
				later = slices.Delete(later, at, at+1)
			default:
				later[at] = old
			}
		}
		list := reflect.ValueOf(s.list(&mixed)).Elem()
		list.SetZero()
		for _, definition := range later {
			list.Set(reflect.Append(list, reflect.ValueOf(definition)))
		}
	}
	return &mixed
}
