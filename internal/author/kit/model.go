package kit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// fieldMap is one field of a mapping. Both sides are OBJECT.FIELD.
type fieldMap struct {
	part
	Source   string `xml:"sourceField"`
	Target   string `xml:"targetField"`
	Filtered bool   `xml:"filterApplied"`
}

type modelObject struct {
	part
	Category string       `xml:"mktDataModelAttributes>objectCategory"`
	Fields   []modelField `xml:"fields"`
}

type modelField struct {
	object   string
	Name     string `xml:"fullName"`
	Type     string `xml:"type"`
	KeyOrder string `xml:"mktDataModelFieldAttributes>primaryIndexOrder"`
}

type relationship struct {
	part
	Source string `xml:"sourceFieldName"`
	Target string `xml:"targetFieldName"`
}

// object is a model object, with what the project's model lacks of it.
type object struct {
	name      string
	known     *model.Object // nil if it lacks all of it
	added     []*model.Field
	key       []string
	category  schema.Category
	eventTime string
}

func (t *translation) object(apiName string) *object {
	name := objectName(apiName)
	if at := slices.IndexFunc(t.objects, func(o *object) bool { return strings.EqualFold(o.name, name) }); at >= 0 {
		return t.objects[at]
	}
	o := &object{name: name, known: t.known.Object(name)}
	t.objects = append(t.objects, o)
	fields := slices.Clone(t.modelFields)
	for _, declared := range t.modelObjects {
		if strings.EqualFold(objectName(declared.name), name) {
			o.category = categoryOf(declared.Category)
			for _, f := range declared.Fields {
				fields = append(fields, modelField{name, f.Name, f.Type, f.KeyOrder})
			}
		}
	}
	for _, f := range fields {
		if !strings.EqualFold(objectName(f.object), name) || f.Type == "Lookup" || isLineage(f.Name) || o.field(f.Name) != nil {
			continue
		}
		if o.own(f.Name).Type = typeOf(f.Type); strings.Trim(f.KeyOrder, " 0") != "" {
			o.key = append(o.key, schema.PlainField(f.Name))
		}
	}
	return o
}

// field is nil if the object has none of that name.
func (o *object) field(name string) *model.Field {
	if at := slices.IndexFunc(o.added, func(f *model.Field) bool { return schema.SameField(f.Name, name) }); at >= 0 {
		return o.added[at]
	} else if o.known != nil {
		return o.known.Field(name)
	}
	return nil
}

// own gives a field that may be changed.
func (o *object) own(name string) *model.Field {
	f := o.field(name)
	if !slices.Contains(o.added, f) {
		copied := *cmp.Or(f, &model.Field{Name: schema.PlainField(name), Type: schema.Text})
		f, o.added = &copied, append(o.added, &copied)
	}
	return f
}

func (o *object) isKey(field string) bool {
	key := o.key
	if o.known != nil {
		key = o.known.Key
	} else if len(key) == 0 {
		key = []string{model.ID}
	}
	return len(key) == 1 && schema.SameField(key[0], field)
}

// mappings gathers the field maps by source and target, and gives each model field a type that its source's converts to.
func (t *translation) mappings() (all []Definition) {
	pairs := map[[2]string][]fieldMap{}
	var order [][2]string
	for _, m := range t.fieldMaps {
		source, _, _ := strings.Cut(m.Source, ".")
		target, _, _ := strings.Cut(m.Target, ".")
		if id := [2]string{source, target}; pairs[id] == nil {
			order = append(order, id)
		}
		pairs[[2]string{source, target}] = append(pairs[[2]string{source, target}], m)
	}
	for _, id := range order {
		maps, source := pairs[id], t.source(id[0])
		switch {
		case source == nil:
			t.faultf(maps[0].part, "the mapping to %s is from the source object %s, which is not here; import the whole kit", objectName(id[1]), id[0])
		case slices.ContainsFunc(maps, func(m fieldMap) bool { return m.Filtered }):
			t.faultf(maps[0].part, "the mapping of %s to %s has a filter; filter in a transform, and map that", source.lakeName(), objectName(id[1]))
		default:
			all = append(all, t.mapping(source, t.object(id[1]), maps))
		}
	}
	return all
}

func (t *translation) mapping(source *sourceObject, target *object, maps []fieldMap) Definition {
	source.mapped = true
	name := source.lakeName() + "_to_" + target.name
	var fields project.Map
	for _, m := range maps {
		from, to := source.field(m.Source[strings.Index(m.Source, ".")+1:]), schema.PlainField(m.Target[strings.Index(m.Target, ".")+1:])
		earlier := slices.IndexFunc(fields, func(item project.Item) bool { return schema.SameField(item.Key, to) })
		switch {
		case isLineage(to):
		case from == nil || isLineage(from.Name):
			t.faultf(m.part, "mapping %s: %s is left unmapped, since its source %s is no field of the stream", name, to, m.Source)
		case earlier >= 0 && fields[earlier].Value != from.Name:
			t.faultf(m.part, "mapping %s: %s is left unmapped, since Tarn takes it for another field named %s; map it under another name", name, m.Target, to)
		case earlier < 0:
			t.fit(source, from, target, to)
			fields = append(fields, project.Item{Key: to, Value: from.Name})
		}
	}
	slices.SortFunc(fields, func(a, b project.Item) int { return strings.Compare(a.Key, b.Key) })
	return Definition{"mappings", name, project.Map{project.Given("from", source.lakeName()), project.Given("to", target.name), {Key: "fields", Value: fields}}, render.Counted(int64(len(fields)), "field"), ""}
}

// fit makes the types agree, since a mapping in Tarn does not parse or print values. A number that is an id becomes text.
func (t *translation) fit(source *sourceObject, from *sourceField, target *object, to string) {
	have, field := typeOf(from.Datatype), target.field(to)
	if from.EventDate {
		target.eventTime = to
	}
	if target.category == "" && target.known == nil {
		target.category = categoryOf(t.templateOf(source).Category)
	}
	switch isID := target.isKey(to) || field != nil && len(field.Targets) > 0; {
	case have.IsNumeric() && (isID || field != nil && field.Type.Kind == schema.KindText):
		t.warnf(source.part, "stream %s: the number %s is read as text, since it is mapped to the text %s.%s", source.lakeName(), from.Name, target.name, to)
		from.Datatype = "S"
		if field == nil {
			target.own(to)
		}
	case field == nil:
		target.own(to).Type = have
	case !converts(have, field.Type):
		t.warnf(source.part, "%s.%s is %s and not %s, as its source in %s is", target.name, to, have, field.Type, source.lakeName())
		target.own(to).Type = have
	}
}

func converts(from, to schema.Type) bool {
	return from.Kind == to.Kind || from.IsTime() && to.IsTime() || from.IsNumeric() && to.IsNumeric()
}

func (t *translation) relate(r relationship) {
	from, field, _ := strings.Cut(r.Source, ".")
	to, key, _ := strings.Cut(r.Target, ".")
	if !t.refer(from, field, to, key) && !t.refer(to, key, from, field) {
		t.faultf(r.part, "the relationship of %s.%s to %s.%s is left out, since in Tarn a reference leads to a key; join them in SQL",
			objectName(from), schema.PlainField(field), objectName(to), schema.PlainField(key))
	}
}

// refer makes a field a reference, if the other is its object's key.
func (t *translation) refer(from, field, to, key string) bool {
	source, target := t.object(from), t.object(to)
	if !target.isKey(key) || source.isKey(field) {
		return false
	}
	if f := source.field(field); f == nil || !slices.ContainsFunc(f.Targets, func(name string) bool { return strings.EqualFold(name, target.name) }) {
		source.own(field).Targets = []string{target.name}
	}
	return true
}

func (t *translation) models() (all []Definition) {
	for _, declared := range t.modelObjects {
		t.object(declared.name)
	}
	for _, o := range t.objects {
		if len(o.added) == 0 {
			continue
		}
		if o.known == nil && len(o.key) == 0 {
			o.own(model.ID)
		}
		slices.SortFunc(o.added, func(a, b *model.Field) int { return strings.Compare(a.Name, b.Name) })
		var fields, settings project.Map
		for _, f := range o.added {
			if fields = append(fields, project.Item{Key: f.Name, Value: f.Type}); len(f.Targets) > 0 {
				fields[len(fields)-1].Value = project.Map{{Key: "type", Value: f.Type}, project.Given("references", f.Targets[0])}
			}
		}
		if o.known == nil {
			settings = append(settings, project.OneOrList("key", o.key))
		}
		if o.known == nil && o.category == schema.Engagement && o.eventTime != "" {
			settings = append(settings, project.Given("category", string(o.category)), project.Given("event_time", o.eventTime))
		} else if o.known == nil && o.category == schema.Profile {
			settings = append(settings, project.Given("category", string(o.category)))
		}
		all = append(all, Definition{"models", o.name, append(settings, project.Item{Key: "fields", Value: fields}), render.Counted(int64(len(fields)), "field"), ""})
	}
	return all
}
