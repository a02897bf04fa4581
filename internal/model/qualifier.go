package model

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/plan"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/step"
)

// qualifiers is what the key's qualifier can be in some rows.
type qualifiers struct {
	fixed []string // "" is null
	// varying lists, by Name.ID, the sources whose rows each bring their own.
	varying []string
}

func (q qualifiers) plus(other qualifiers) qualifiers {
	set := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	return qualifiers{set(q.fixed, other.fixed), set(q.varying, other.varying)}
}

// admit reports whether a target with these qualifiers is fed under all of the others, or is not fed at all.
func (q qualifiers) admit(others qualifiers) bool {
	both, count := q.plus(others), len(q.fixed)+len(q.varying)
	return count == 0 || len(both.fixed)+len(both.varying) == count
}

// listed is a Table.Qualifiers: nothing unless the definitions fix them all.
func (q qualifiers) listed() []string {
	if len(q.varying) > 0 {
		return nil
	}
	return q.fixed
}

func (q qualifiers) String() string {
	var shown []string
	for _, value := range q.fixed {
		shown = append(shown, cmp.Or(value, "none"))
	}
	if len(q.varying) > 0 {
		shown = append(shown, "those in the rows of "+strings.Join(q.varying, " and "))
	}
	return strings.Join(shown, ", ")
}

// qualifiersOf asks the definitions first. Objects may refer to each other in a cycle, so it must not compile them.
func (m *Model) qualifiersOf(catalog step.Catalog, name schema.Name) (all qualifiers) {
	object := m.Object(name.String())
	if name.Layer != schema.Model || object == nil || len(object.Mappings) == 0 {
		return m.sourceQualifiers(catalog, name)
	}
	for _, mapping := range object.Mappings {
		all = all.plus(m.mappingQualifiers(catalog, object, mapping))
	}
	return all
}

func (m *Model) mappingQualifiers(catalog step.Catalog, object *Object, mapping *project.Mapping) qualifiers {
	if given := pairFor(mapping.Qualifiers, object.Key[0]); given != nil {
		return qualifiers{fixed: []string{given.Value.Value}}
	}
	source := sourceName(catalog, mapping)
	if pairFor(mapping.Fields, object.keyQualifier()) != nil {
		return qualifiers{varying: []string{source.ID()}}
	}
	return m.sourceQualifiers(catalog, source)
}

func (m *Model) sourceQualifiers(catalog step.Catalog, name schema.Name) qualifiers {
	varying := qualifiers{varying: []string{name.ID()}}
	for _, stream := range m.Project.Streams {
		if name.Layer == schema.Lake && strings.EqualFold(schema.ParseName(stream.Name).Object, name.Object) {
			return qualifiers{fixed: []string{stream.Qualifier}}
		}
	}
	switch declared, query := m.declaredQualifier(name); {
	case declared.Field.IsSet():
		return varying
	case declared.Value != "", query != "" && !maySelectQualifier.MatchString(query):
		return qualifiers{fixed: []string{declared.Value}}
	}
	table, err := catalog.Table(name, schema.Lake)
	if err != nil { // its own definition reports that
		return qualifiers{}
	}
	if len(table.Qualifiers) > 0 {
		return qualifiers{fixed: table.Qualifiers}
	}
	if field, ok := table.Field(qualifierField(table)); ok && (!field.System || table.Name.Layer != schema.Lake && len(table.Key) > 1) {
		return varying
	}
	return qualifiers{fixed: []string{""}}
}

// maySelectQualifier matches every query that could pass its source's qualifier on, by name or under a star.
var maySelectQualifier = regexp.MustCompile(`(?i)kq_|(select|distinct|all|[,./\n])\s*\*`)

// declaredQualifier is what a transform says about the qualifier of an object that it writes, and its SQL if any.
func (m *Model) declaredQualifier(name schema.Name) (_ project.Qualifier, query string) {
	names := func(written string) bool {
		parsed := schema.ParseName(written)
		return cmp.Or(parsed.Layer, schema.Lake) == name.Layer && strings.EqualFold(parsed.Object, name.Object)
	}
	for _, transform := range m.Project.Transforms {
		if !transform.GraphFile.IsSet() && names(cmp.Or(transform.Target.Value, transform.Name)) {
			return transform.Qualifier, transform.SQL.Value
		}
		for _, output := range transform.Outputs {
			if names(output.Name) && (output.Qualifier.Value != "" || output.Qualifier.Field.IsSet()) {
				return output.Qualifier, ""
			}
		}
	}
	return project.Qualifier{}, ""
}

// qualifierField names the field that holds the qualifier of a table's key.
func qualifierField(table *schema.Table) string {
	if key, ok := KeyOf(table); ok && key.Qualifier != "" {
		return key.Qualifier
	}
	return schema.QualifierOf(table.Identifier)
}

func constant(qualifier string) *plan.Literal {
	if qualifier == "" {
		return plan.Null(schema.Text)
	}
	return plan.Text(qualifier)
}

// qualify fills the qualifier of the key and of each mapped reference, where the mapping does not.
func (c *compiler) qualify(f *feed) {
	own := c.model.mappingQualifiers(c.catalog, c.object, f.Mapping)
	keyQualifier := c.object.keyQualifier()
	if f.values[keyQualifier] == nil {
		if column := plan.Find(f.source, qualifierField(f.source.Table)); column != nil && len(own.listed()) != 1 {
			f.values[keyQualifier] = plan.Convert(column, schema.Text)
		} else {
			f.values[keyQualifier] = constant(cmp.Or(own.fixed...))
		}
	}
	for _, given := range f.Qualifiers {
		c.qualifyAsGiven(f, given)
	}
	for _, field := range c.object.Fields {
		if name := schema.QualifierOf(field.Name); len(field.Targets) > 0 && f.values[field.Name] != nil && f.values[name] == nil {
			f.values[name] = c.referenceQualifier(f, field, own)
		}
	}
}

func (c *compiler) qualifyAsGiven(f *feed, given *project.Pair) {
	field := c.object.Field(given.Name)
	switch {
	case field == nil:
		c.faultf(given.At, "%s has no field %s%s", c.object.Name, given.Name, schema.DidYouMean(given.Name, c.object.fieldNames()))
	case pairFor(f.Fields, schema.QualifierOf(field.Name)) != nil:
		c.faultf(given.At, "%s is already mapped under fields:; keep one of the two", schema.QualifierOf(field.Name))
	case field.Name == c.object.Key[0]:
	case len(field.Targets) == 0:
		c.faultf(given.At, "%s is not a reference, so it has no qualifier; to make it one, give it references: under models:", field.Name)
	case pairFor(f.Fields, field.Name) == nil:
		c.faultf(given.At, "the mapping %s does not fill %s; add it under fields:, or remove its qualifier", f.Name, field.Name)
	default:
		f.values[schema.QualifierOf(field.Name)] = constant(given.Value.Value)
		if known := c.targetQualifiers(*field); len(known.listed()) > 0 && !slices.Contains(known.fixed, given.Value.Value) {
			c.warnf(given.Value.At, "no row of %s has the qualifier %s, so %s will match none; its qualifiers are %s",
				strings.Join(existing(c.catalog, field.Targets), " or "), given.Value, field.Name, known)
		}
	}
}

func (c *compiler) targetQualifiers(field Field) (all qualifiers) {
	for _, target := range existing(c.catalog, field.Targets) {
		all = all.plus(c.model.qualifiersOf(c.catalog, Name(target)))
	}
	return all
}

// referenceQualifier is the source's own if the target is fed under it, and else the target's only one.
func (c *compiler) referenceQualifier(f *feed, field Field, own qualifiers) plan.Expr {
	targets := c.targetQualifiers(field)
	switch {
	case targets.admit(own):
		return f.values[c.object.keyQualifier()]
	case len(targets.listed()) == 1:
		return constant(targets.fixed[0])
	}
	c.faultf(pairFor(f.Fields, field.Name).At, "whose ids does %s hold? %s has the qualifiers %s, and %s has %s; add qualifiers: {%s: %s} to the mapping %s",
		field.Name, strings.Join(existing(c.catalog, field.Targets), " or "), targets, f.source.Table.Name, own,
		field.Name, cmp.Or(append(slices.Clone(targets.fixed), "NAME")...), f.Name)
	return nil
}
