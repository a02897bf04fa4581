package graph

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

func editSchema(s *site) frame {
	return s.changeFields(s.slice(*s.input(), s.parameters.Get("slice")), s.parameters.Get("fields"))
}

// slice keeps or drops fields.
func (s *site) slice(f frame, slice *export.Value) frame {
	names := slice.Get("fields").Names()
	if len(names) == 0 {
		return f
	}
	keeps := choose(s, "slice mode", slice.Get("mode"), map[string]bool{"SELECT": true, "DROP": false}, map[string]string{"keep": "SELECT"})
	var listed []*plan.Column
	for _, name := range names {
		// Dropping a stale X__c must not take X with it, unless the fields' spelling is Tarn's own.
		if !slice.Get("ignoreMissingFields").Bool() || keeps && (f.open || f.find(name) != nil) || s.loadsAll && f.find(name) != nil {
			listed = append(listed, s.column(&f, name))
		} else if column := f.findExact(name); column != nil {
			listed = append(listed, column)
		}
	}
	if keeps {
		f.open = false
		return f.reshape(fieldsOf(distinct(listed)))
	}
	return f.reshape(fieldsOf(slices.DeleteFunc(slices.Clone(f.fields), func(c *plan.Column) bool { return slices.Contains(listed, c) })))
}

// changeFields renames and retypes fields in place, all at once, so that two can swap names.
func (s *site) changeFields(f frame, changes *export.Value) frame {
	changed := map[*plan.Column]field{}
	for _, change := range changes.Items() {
		column := s.column(&f, s.required(change, "name"))
		if s.isRecipe() { // there, it restates the field's type to change how it is shown
			s.survey.note(f.rows, column, s.declaredType(change.Get("newProperties").Get("typeProperties").Get("type")))
		}
		changed[column] = s.changedField(column, change)
	}
	fields := fieldsOf(f.fields)
	for i, column := range f.fields {
		if replacement, ok := changed[column]; ok {
			fields[i] = replacement
		}
	}
	s.checkDistinct(fields, "rename or drop one")
	return f.reshape(fields)
}

func (s *site) changedField(column *plan.Column, change *export.Value) field {
	properties := change.Get("newProperties")
	value := s.convert(column, properties.Get("typeProperties"))
	if onError := change.Get("errorValue"); onError.Text() != "" && value != plan.Expr(column) {
		value = s.ifElse(plan.NotNull(column), s.orElse(value, onError), nil)
	}
	return field{cmp.Or(properties.Get("name").Text(), column.Name), value}
}

func (s *site) checkDistinct(fields []field, advice string) {
	seen := map[string]bool{}
	for _, field := range fields {
		id := strings.ToLower(field.name)
		if seen[id] {
			s.failAs(project.RepeatedField, field.name, "two fields are named %q; %s", field.name, advice)
		}
		seen[id] = true
	}
}

// typeCast adds each converted field beside its source, unless it keeps the source's name.
func typeCast(s *site) frame {
	var added []field
	for _, change := range s.parameters.Get("fields").Items() {
		added = append(added, s.changedField(s.source(change, "name"), change))
	}
	return s.input().with(added...)
}

// split cuts text into fields. Parts that are missing are null. Further ones are dropped, except that a recipe leaves
// them in its last field, where published ones split them again.
func split(s *site) frame {
	text := s.cast(s.source(s.parameters, "sourceField"), schema.Text)
	separator := s.required(s.parameters, "delimiter")
	delimiter, width := plan.Text(separator), utf8.RuneCountInString(separator)
	delimiters := s.call("-", s.call("length", text), s.call("length", s.call("replace", text, delimiter, plan.Text(""))))
	var added []field
	targets := s.parameters.Get("targetFields").Items()
	for i, target := range targets {
		exists := s.call(">=", delimiters, plan.Int(int64(i*width)))
		part := s.call("split_part", text, delimiter, plan.Int(int64(i+1)))
		if i == len(targets)-1 && s.isRecipe() {
			before := s.call("length", s.call("substring_index", text, delimiter, plan.Int(int64(i))))
			part = s.call("substr", text, s.call("+", before, plan.Int(int64(1+min(i, 1)*width))))
		}
		added = append(added, field{target.Name(), s.ifElse(exists, part, nil)})
	}
	return s.input().with(added...)
}
