package model

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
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
		shown = append(shown, cmp.Or(value, noQualifier))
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
		return qualifiers{fixed: []string{m.qualifierGiven(given)}}
	}
	source := sourceName(catalog, mapping)
	if pairFor(mapping.Fields, object.keyQualifier()) != nil {
		return qualifiers{varying: []string{source.ID()}}
	}
	return m.sourceQualifiers(catalog, source)
}

// noQualifier is how a definition says null, unless a stream has a qualifier of that name.
const noQualifier = "none"

func (m *Model) qualifierGiven(given *project.Pair) string {
	isNamed := slices.ContainsFunc(m.Project.Streams, func(s *project.Stream) bool { return s.Qualifier == noQualifier })
	if given.Value.Value == noQualifier && !isNamed {
		return ""
	}
	return given.Value.Value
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
		qualifier := c.model.qualifierGiven(given)
		f.values[schema.QualifierOf(field.Name)] = constant(qualifier)
		if known := c.targetQualifiers(*field); len(known.listed()) > 0 && !slices.Contains(known.fixed, qualifier) {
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

// feeder is a mapping to a referenced object.
type feeder struct {
	source schema.Name
	qualifiers
	// keyedBy is the source's field that fills the object's key.
	keyedBy *project.Pair
	byRow   *project.Pair // what fills the key's qualifier, if a field does
}

func (c *compiler) feedersOf(field Field) (feeders []feeder) {
	for _, target := range existing(c.catalog, field.Targets) {
		object := c.model.Object(target)
		if object == nil {
			continue
		}
		for _, mapping := range object.Mappings {
			feeders = append(feeders, feeder{sourceName(c.catalog, mapping), c.model.mappingQualifiers(c.catalog, object, mapping),
				pairFor(mapping.Fields, object.Key[0]), pairFor(mapping.Fields, object.keyQualifier())})
		}
	}
	return feeders
}

// ownFeeders lists those of the mapping's own source. If some take their key from the reference's field, only they count.
func ownFeeders(f *feed, field Field, feeders []feeder) []feeder {
	own := slices.DeleteFunc(slices.Clone(feeders), func(other feeder) bool { return other.source.ID() != f.source.Table.Name.ID() })
	alike := slices.DeleteFunc(slices.Clone(own), func(other feeder) bool {
		return other.keyedBy == nil || !schema.SameField(other.keyedBy.Value.Value, pairFor(f.Fields, field.Name).Value.Value)
	})
	if len(alike) > 0 {
		return alike
	}
	return own
}

// referenceQualifier is the one that the source has on the target. Failing that it is the mapping's own if the target
// is fed under it, and else the target's only one.
func (c *compiler) referenceQualifier(f *feed, field Field, own qualifiers) plan.Expr {
	targets, feeders := c.targetQualifiers(field), c.feedersOf(field)
	var onTarget qualifiers
	var byRow *plan.Column
	for _, mine := range ownFeeders(f, field, feeders) {
		if onTarget = onTarget.plus(mine.qualifiers); mine.byRow != nil {
			byRow = plan.Find(f.source, mine.byRow.Value.Value)
		} else if len(mine.listed()) != 1 {
			byRow = plan.Find(f.source, qualifierField(f.source.Table))
		}
	}
	taken := func(q qualifiers, value plan.Expr) plan.Expr {
		c.premises.note(f, field, q, feeders)
		return value
	}
	switch fed := len(onTarget.fixed)+len(onTarget.varying) > 0; {
	case fed && onTarget.admit(own) && own.admit(onTarget) && byRow == nil, !fed && targets.admit(own):
		return taken(own, f.values[c.object.keyQualifier()])
	case len(onTarget.listed()) == 1:
		return taken(onTarget, constant(onTarget.fixed[0]))
	case byRow != nil:
		return taken(onTarget, plan.Convert(byRow, schema.Text))
	case !fed && len(targets.listed()) == 1:
		return taken(targets, constant(targets.fixed[0]))
	}
	var choices []string
	for _, qualifier := range targets.fixed {
		choices = append(choices, fmt.Sprintf("{%s: %s}", field.Name, cmp.Or(qualifier, noQualifier)))
	}
	if len(targets.varying) > 0 {
		choices = append(choices, fmt.Sprintf("{%s: NAME}", field.Name))
	}
	fault := project.Faultf(pairFor(f.Fields, field.Name).At, "whose ids does %s hold? %s has the qualifiers %s, and %s has %s; add qualifiers: %s to the mapping %s",
		field.Name, strings.Join(existing(c.catalog, field.Targets), " or "), targets, f.source.Table.Name, own, strings.Join(choices, " or "), f.Name)
	c.problems = append(c.problems, fault.WithCode(project.AmbiguousQualifier, field.Name))
	return nil
}
