package ingest

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/lineage"
	"github.com/tarndata/tarn/internal/compile/plan"
)

// Links implements lineage.Tracer. A column that only fills the field of its own name is left out.
func (s *Stream) Links() (links []lineage.Link) {
	if s.definition == nil {
		return nil
	}
	column := func(header string) lineage.Field { // one spelling for each
		if at := slices.IndexFunc(s.formulas.sources, func(t sourceText) bool { return looseName(t.value.Name) == looseName(header) }); at >= 0 {
			header = s.formulas.sources[at].value.Name
		}
		return lineage.ColumnOf(s.Table, header)
	}
	fieldOf := func(input *plan.Column) lineage.Field {
		if slices.ContainsFunc(s.formulas.sources, func(t sourceText) bool { return t.value == input }) {
			return column(input.Name)
		}
		return lineage.FieldOf(s.Table, input.Name)
	}
	for _, f := range s.formulas.list {
		links = append(links, lineage.OfFormula(lineage.FieldOf(s.Table, f.output.Name), f.value, fieldOf)...)
	}
	for _, field := range s.source.Fields {
		if field.RenamedFrom.IsSet() {
			links = append(links, lineage.Link{From: lineage.FieldOf(s.Table, field.RenamedFrom.Value), To: lineage.FieldOf(s.Table, field.Name), Kind: lineage.Copied})
		}
	}
	readers := map[string]int{}
	for _, r := range s.definition.Fields {
		readers[looseName(r.Source)]++
	}
	for _, text := range s.formulas.sources {
		readers[looseName(text.value.Name)]++
	}
	for _, r := range s.definition.Fields {
		if header := looseName(r.Source); r.Source != "" && (readers[header] > 1 || header != looseName(r.Name)) {
			links = append(links, lineage.Link{From: column(r.Source), To: lineage.FieldOf(s.Table, r.Name), Kind: lineage.Copied})
		}
	}
	return lineage.Merge(links, s.nested())
}

// nested links a field that holds JSON to those that are read from a dotted path into the same column.
func (s *Stream) nested() (links []lineage.Link) {
	for _, inner := range s.definition.Fields {
		for i, c := range inner.Source {
			if c != '.' {
				continue
			}
			for _, outer := range s.definition.Fields {
				if looseName(outer.Source) == looseName(inner.Source[:i]) {
					part := lineage.FieldOf(s.Table, outer.Name).Part(inner.Source[i+1:])
					links = append(links, lineage.Link{From: part, To: lineage.FieldOf(s.Table, inner.Name), Kind: lineage.Computed})
				}
			}
		}
	}
	return links
}
