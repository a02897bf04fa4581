package kit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// mapping is all the field maps from one lake object to one model object.
type mapping struct {
	source *lakeObject
	target *object
	pairs  []pair
	// filters holds, by field in the order met, the values of which a row must have one.
	filters []*filter
	// refused is set if a filter cannot be kept, since more rows would be mapped without it.
	refused bool
}

type pair struct {
	from *sourceField
	to   string
}

type filter struct {
	field  string
	values []string
}

func (m *mapping) at() project.Position { return m.source.at() }

func (m *mapping) name() string { return m.source.name + "_to_" + m.target.name }

func (m *mapping) fills(field string) bool {
	return slices.ContainsFunc(m.pairs, func(p pair) bool { return schema.SameField(p.to, field) })
}

func (t *translation) gatherMappings() (all []*mapping) {
	between := func(source *lakeObject, target string) *mapping {
		o := t.object(target)
		if find(all, func(m *mapping) bool { return m.source == source && m.target == o }) == nil {
			all = append(all, &mapping{source: source, target: o})
		}
		return find(all, func(m *mapping) bool { return m.source == source && m.target == o })
	}
	for _, f := range t.fieldMaps {
		name, _, _ := strings.Cut(f.Source, ".")
		source := t.source(name)
		if source == nil || t.lakeObject(source.lakeName()) == nil {
			t.faultf(f.part, "the mapping to %s is from the source object %s, which is not here; import the whole kit", objectPart(f.Target), name)
			continue
		}
		o := t.lakeObject(source.lakeName())
		if own := fieldAmong(source.Fields, fieldPart(f.Source)); own != nil && o.field(own.Name) == nil {
			o.fields = append(o.fields, own)
		}
		t.addPair(between(o, objectPart(f.Target)), f)
	}
	for _, m := range t.objectMaps {
		if layerOf(m.Target) == schema.Lake {
			continue
		}
		if o := t.mappedSource(m); o != nil {
			for _, f := range m.Fields {
				f.part = m.part
				t.addPair(between(o, objectPart(m.Target)), f)
			}
		}
	}
	all = slices.DeleteFunc(all, func(m *mapping) bool { return m.refused || len(m.pairs) == 0 })
	for _, m := range all {
		m.target.mappings = append(m.target.mappings, m)
	}
	for _, m := range all {
		m.describe()
	}
	return all
}

// objectPart is the name of the model object in OBJECT.FIELD. Some kits write a standard one as IndividualDmo.IndividualDmo.FIELD.
func objectPart(name string) string {
	object, _, _ := strings.Cut(name, ".")
	if layerOf(object) == "" {
		object = strings.TrimSuffix(object, "Dmo")
	}
	return objectName(object)
}

// mappedSource gives a mapping's lake object, with the fields that the mapping shows it to have. It is nil after a fault.
func (t *translation) mappedSource(m objectMap) *lakeObject {
	name := objectName(m.Source)
	if t.lakeObject(name) == nil && t.definedStream(name) == nil && !t.isDerived(schema.Lake, name) && !t.Whole {
		t.faultf(m.part, "the mapping of %s to %s is left out, since the project has no stream %[1]s; import that first, or both in one folder", name, objectPart(m.Target))
		return nil
	}
	o := t.ownLakeObject(m.part, name)
	if o.defined = t.definedStream(name); o.defined != nil {
		o.category = cmp.Or(o.category, categoryOf(string(o.defined.Category)))
	}
	for _, f := range m.Fields {
		if f.Source != "" {
			own := o.own(fieldPart(f.Source))
			if o.defined != nil && len(o.defined.Key) == 1 && schema.SameField(o.defined.Key[0].Value, own.Name) {
				own.KeyOrder = 1
			}
			own.EventDate = own.EventDate || o.defined != nil && schema.SameField(o.defined.EventTime.Value, own.Name)
		}
	}
	return o
}

func (t *translation) addPair(m *mapping, f fieldMap) {
	from, to := m.source.field(fieldPart(f.Source)), fieldPart(f.Target)
	if f.Filtered {
		t.addFilter(m, f, from)
	}
	if m.target.lacksLineage(to) {
		if m.target.own(to); from != nil && (from.Name == schema.DataSource || from.Name == schema.DataSourceObject) && !m.fills(to) {
			m.pairs = append(m.pairs, pair{&sourceField{Name: from.Name, Datatype: schema.Text.String()}, to})
		}
	}
	earlier := find(m.pairs, func(p pair) bool { return schema.SameField(p.to, to) })
	switch {
	case to == "" || isLineage(to):
	case from == nil || isLineage(from.Name):
		t.faultf(f.part, "mapping %s: %s is left unmapped, since its source %s is no field of the stream", m.name(), to, cmp.Or(f.Source, f.Formula))
	case earlier.from == nil:
		m.pairs = append(m.pairs, pair{from, to})
	case earlier.from != from:
		t.faultf(f.part, "mapping %s: both %s and %s are mapped to a field named %s, so the second is left unmapped; map it under another name", m.name(), earlier.from.Name, from.Name, to)
	}
}

// addFilter takes a filter on an event's type, for which Data 360 documents only one operator.
func (t *translation) addFilter(m *mapping, f fieldMap, from *sourceField) {
	if operator := strings.TrimSuffix(export.Fold(f.Operator), "s"); operator != "equal" || from == nil || isLineage(from.Name) || f.Value == "" {
		m.refused = true
		t.faultf(f.part, "mapping %s is left out, since Tarn cannot read its filter (%s %s %q); write the mapping by hand, with where:", m.name(), fieldPart(f.Source), f.Operator, f.Value)
		return
	}
	own := find(m.filters, func(other *filter) bool { return other.field == from.Name })
	if own == nil {
		own = &filter{field: from.Name}
		m.filters = append(m.filters, own)
	}
	if !slices.Contains(own.values, literal(f.Value)) {
		own.values = append(own.values, literal(f.Value))
	}
}

// describe lets each end fill in what is unsaid of the other: keys, the category and the event time.
func (m *mapping) describe() {
	target := m.target
	if target.known == nil && len(target.key) == 0 {
		target.guessKey()
	}
	for _, p := range m.pairs {
		if !m.source.hasKey() && target.isKey(p.to) {
			p.from.KeyOrder, m.source.keyGuessed = 1, true
		}
		if p.from.EventDate && target.eventTime == "" {
			target.eventTime = p.to
		}
	}
	if target.known == nil {
		target.category = cmp.Or(target.category, m.source.category)
	}
}

// fit makes the types agree, since a mapping in Tarn does not parse or print values. Where they differ text wins, and then any known type.
func (t *translation) fit(mappings []*mapping) {
	forEach := func(do func(*mapping, pair)) {
		for _, m := range mappings {
			for _, p := range m.pairs {
				do(m, p)
			}
		}
	}
	forEach(func(m *mapping, p pair) {
		if have := m.source.typeOf(p.from); have.Kind == schema.KindText && m.target.field(p.to) == nil {
			m.target.own(p.to).Type = have
		}
	})
	forEach(t.fitSource)
	forEach(func(m *mapping, p pair) {
		if m.source.typeOf(p.from) != schema.Null {
			t.fitTarget(m, p)
		}
	})
	forEach(func(m *mapping, p pair) {
		if m.source.typeOf(p.from) == schema.Null {
			t.fitSource(m, p)
			t.fitTarget(m, p)
		}
	})
}

func (t *translation) fitTarget(m *mapping, p pair) {
	have, field := cmp.Or(m.source.typeOf(p.from), schema.Text), m.target.field(p.to)
	isID := m.target.isKey(p.to) || field != nil && len(field.Targets) > 0
	switch {
	case field == nil:
		m.target.own(p.to).Type = have
	case converts(have, field.Type):
	case isID && have.IsNumeric(): // the stream is the project's, and the check says what to change
	case isID && have.Kind == schema.KindText:
		m.target.own(p.to).Type = have
	default:
		t.warnf(m.source.part, "%s.%s is %s and not %s, as its source in %s is", m.target.name, p.to, have, field.Type, m.source.name)
		m.target.own(p.to).Type = have
	}
}

// fitSource gives an untyped field the type of the one that it is mapped to. A number that is an id becomes text.
func (t *translation) fitSource(m *mapping, p pair) {
	have, field := m.source.typeOf(p.from), m.target.field(p.to)
	isText := m.target.isKey(p.to) || field != nil && (len(field.Targets) > 0 || field.Type.Kind == schema.KindText)
	switch {
	case have == schema.Null && isText:
		p.from.Datatype = schema.Text.String()
	case have == schema.Null && field != nil:
		p.from.Datatype = field.Type.String()
	case have.IsNumeric() && isText && m.source.defined == nil:
		t.warnf(m.source.part, "stream %s: the number %s is read as text, since it is mapped to the text %s.%s", m.source.name, p.from.Name, m.target.name, p.to)
		p.from.Datatype = schema.Text.String()
	}
}

func converts(from, to schema.Type) bool {
	return from.Kind == to.Kind || from.IsTime() && to.IsTime() || from.IsNumeric() && to.IsNumeric()
}

// repeatableKey names the source's fields that fill the model object's key, unless they tell the source's rows apart.
func (t *translation) repeatableKey(m *mapping) (names []string) {
	for _, p := range m.pairs {
		if m.target.isKey(p.to) {
			names = append(names, p.from.Name)
		}
	}
	key, _ := m.source.key()
	if m.source.defined != nil {
		key = m.source.defined.Key.Values()
	}
	if t.isDerived(schema.Lake, m.source.name) || slices.EqualFunc(key, names, schema.SameField) {
		return nil
	}
	return names
}

// describesAParty holds if rows with one key say the same of someone, so that one of them will do.
func (o *object) describesAParty() bool {
	return o.category == schema.Profile || o.known != nil && (o.known.Category == schema.Profile || o.known.Field("PartyId") != nil)
}

func (t *translation) mapping(m *mapping) *Definition {
	var fields project.Map
	for _, p := range m.pairs {
		fields = append(fields, project.Item{Key: p.to, Value: p.from.Name})
	}
	slices.SortFunc(fields, func(a, b project.Item) int { return strings.Compare(a.Key, b.Key) })
	var conditions []string
	for _, f := range m.filters {
		conditions = append(conditions, oneOf(quoted(f.field), f.values))
	}
	detail, repeats := render.Counted(int64(len(fields)), "field"), ""
	if len(conditions) > 0 {
		detail += ", filtered"
	}
	switch key := t.repeatableKey(m); {
	case key == nil:
	case m.target.describesAParty():
		conditions, repeats = append(conditions, quoted(key[0])+" IS NOT NULL"), project.Latest
		t.warnf(m.source.part, "mapping %s: %s is not the stream's key, so of the rows that share one Tarn maps the latest, and none that has none", m.name(), key[0])
	default:
		t.warnf(m.source.part, "mapping %s: %s is not the stream's key, and the step fails if two rows share one; add repeats: latest to keep one of them", m.name(), key[0])
	}
	return &Definition{"mappings", m.name(), project.Map{
		project.Given("from", m.source.name), project.Given("to", m.target.name), project.Given("where", strings.Join(conditions, " AND ")),
		project.Given("repeats", repeats), {Key: "fields", Value: fields},
	}, detail, ""}
}

func oneOf(subject string, values []string) string {
	if len(values) == 1 {
		return subject + " = " + values[0]
	}
	return fmt.Sprintf("%s IN (%s)", subject, strings.Join(values, ", "))
}
