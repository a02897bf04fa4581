package graph

import (
	"slices"
	"strconv"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// stacked is one field of an append's result, with each source's column for it, or nil.
type stacked struct {
	name    string
	columns []*plan.Column
}

// appendRows stacks its sources. Fields pair up as mapped, and otherwise by name; the top one names the result.
// A field that a source lacks is null in its rows.
func appendRows(s *site) frame {
	mapped := s.appendMappings()
	if s.failed {
		return frame{}
	}
	var fields []*stacked
	for i, input := range s.inputs {
		for _, column := range input.fields {
			target := first(mapped, func(f *stacked) bool { return f.columns[i] == column })
			if target == nil {
				target = first(slices.Concat(fields, mapped), func(f *stacked) bool { return f.columns[i] == nil && input.find(f.name) == column })
			}
			if target == nil {
				target = &stacked{column.Name, make([]*plan.Column, len(s.inputs))}
			}
			target.columns[i] = column
			// A field whose name a mapping gave to another is left out.
			if !slices.ContainsFunc(fields, func(f *stacked) bool { return f.name == target.name }) {
				fields = append(fields, target)
			}
		}
	}
	return s.stack(fields)
}

func (s *site) appendMappings() (mapped []*stacked) {
	add := func(name string, names []string) {
		target := &stacked{name, make([]*plan.Column, len(s.inputs))}
		for i, name := range names {
			if name != "" && !s.inputs[i].open && s.inputs[i].find(name) == nil { // a mapping outlives the removal of its field
				s.warnf("a field mapping names %q, which %s does not have, so it is null in those rows", name, s.sources[i].id)
			} else if name != "" {
				target.columns[i] = s.column(s.inputs[i], name)
			}
			if target.name == "" {
				target.name = name
			}
		}
		mapped = append(mapped, target)
	}
	for _, mapping := range s.parameters.Get("fieldMappings").Items() {
		names := make([]string, len(s.inputs))
		names[0], names[1] = mapping.Get("top").Text(), mapping.Get("bottom").Text()
		for _, source := range mapping.Get("sources").Items() {
			id := source.Get("node").Text()
			if i := slices.IndexFunc(s.sources, func(n *node) bool { return n.id == id }); i >= 0 {
				names[i] = source.Get("field").Text()
			} else {
				s.failf("a field mapping names %q, which is not one of its sources", id)
			}
		}
		add(mapping.Get("targetField").Text(), names)
	}
	for _, pair := range s.parameters.Get("columnMappings").Members() {
		if s.inputs[0].find(pair.Key) != nil {
			add("", []string{pair.Key, pair.Text()})
		}
	}
	return mapped
}

func (s *site) stack(fields []*stacked) frame {
	var result frame
	var sources []int
	for i, input := range s.inputs {
		if result.open = result.open || input.open; !plan.IsEmpty(input.rows) {
			sources = append(sources, i)
		}
	}
	if len(sources) == 0 {
		return *s.input()
	}
	branches := make([][]field, len(sources))
	for _, target := range fields {
		values := make([]plan.Expr, len(sources))
		for i, source := range sources {
			if values[i] = plan.Null(schema.Null); target.columns[source] != nil {
				values[i] = target.columns[source]
			}
		}
		for i, value := range s.common(values...) {
			branches[i] = append(branches[i], field{target.name, value})
		}
	}
	if len(sources) == 1 {
		return s.inputs[sources[0]].reshape(branches[0])
	}
	union := &plan.Union{}
	for i, source := range sources {
		input := *s.inputs[source]
		identity := s.call("concat", plan.Text(strconv.Itoa(source+1)+":"), s.joinedIdentity(input))
		input.identity = nil
		union.Inputs = append(union.Inputs, input.reshape(append(branches[i], field{joinedIdentity, identity})).rows)
	}
	union.Cols = plan.Fresh(union.Inputs[0].Columns())
	for i, column := range union.Cols { // a flavor holds only if every source with values has it
		for _, input := range union.Inputs {
			column.T, _ = plan.CommonType(column.T, input.Columns()[i].T)
		}
	}
	result.rows, result.fields, result.identity = union, union.Cols[:len(fields):len(fields)], union.Cols[len(fields):]
	return result
}
