package kit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// object is a model object, with what the project's model lacks of it.
type object struct {
	name      string
	known     *model.Object // nil if it lacks all of it
	declared  bool
	added     []*model.Field
	key       []string
	category  schema.Category
	eventTime string
	mappings  []*mapping
	// keyGuessed is set when the key is only the field that a stream's key is mapped to.
	keyGuessed bool
	// related lists the fields whose target the project or the kit has named.
	related []string
}

func (t *translation) object(apiName string) *object {
	name := objectName(apiName)
	if o := find(t.objects, func(o *object) bool { return strings.EqualFold(o.name, name) }); o != nil {
		return o
	}
	o := &object{name: name, known: t.known.Object(name)}
	if t.objects = append(t.objects, o); o.known != nil && o.known.IsMapped(o.known.EventTime) {
		o.eventTime = o.known.EventTime
	}
	for _, written := range t.Project.Models {
		for _, f := range written.Fields {
			if f.References.IsSet() && o.known != nil && t.known.Object(written.Name) == o.known {
				o.related = append(o.related, schema.FieldID(f.Name))
			}
		}
	}
	var key []declaredField
	for _, declared := range t.declared {
		if layerOf(declared.name) != schema.Model || !strings.EqualFold(objectName(declared.name), name) {
			continue
		}
		o.declared, o.category = true, cmp.Or(o.category, categoryOf(declared.ModelCategory))
		for _, f := range declared.Fields {
			if f.Type == "Lookup" || isLineage(f.Name) || o.field(f.Name) != nil {
				continue
			}
			if o.own(f.Name).Type, _ = typeOf(f.Type); f.KeyOrder > 0 {
				key = append(key, f)
			}
		}
	}
	slices.SortStableFunc(key, func(a, b declaredField) int { return cmp.Compare(a.KeyOrder, b.KeyOrder) })
	for _, f := range key {
		o.key = append(o.key, schema.PlainField(f.Name))
	}
	if len(key) == 0 {
		for _, field := range t.Keys[model.Name(name).ID()] {
			o.key = append(o.key, schema.PlainField(field))
		}
	}
	return o
}

// field is nil if the object has none of that name.
func (o *object) field(name string) *model.Field {
	f := find(o.added, func(f *model.Field) bool { return schema.SameField(f.Name, name) })
	if f == nil && o.known != nil {
		return o.known.Field(name)
	}
	return f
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

func (o *object) isMapped(field string) bool {
	return o.known != nil && o.known.IsMapped(field) || slices.ContainsFunc(o.mappings, func(m *mapping) bool { return m.fills(field) })
}

// lacksLineage holds for DataSourceId and its kin, which Data 360's standard objects have, on an object that is not one of Tarn's.
func (o *object) lacksLineage(field string) bool {
	id := schema.FieldID(field)
	return (o.known == nil || !o.known.IsStandard) && isLineage(field) && strings.HasSuffix(id, "id") && !strings.HasPrefix(id, "kq_") && !strings.HasPrefix(id, "cdp_sys_")
}

// guessKey leaves the key as Id where that is mapped, and else takes what the first source's key is mapped to.
func (o *object) guessKey() {
	switch {
	case o.isMapped(model.ID):
	case o.isMapped(standardPrefix + model.ID):
		o.key = []string{standardPrefix + model.ID}
	default:
		var from []*sourceField
		for _, p := range o.mappings[0].pairs {
			if p.from.KeyOrder > 0 && !slices.Contains(from, p.from) {
				from, o.key, o.keyGuessed = append(from, p.from), append(o.key, p.to), true
			}
		}
	}
}

// isUsed holds if the kit or the project says more of a model object than that it is related to another.
func (t *translation) isUsed(name string) bool {
	o := t.object(name)
	return o.declared || len(o.mappings) > 0 || t.isDerived(schema.Model, name) || o.known != nil && (!o.known.IsStandard || len(o.known.Mappings) > 0)
}

// relateAll takes an org's own relationships first. Of Data 360's, which number thousands, it takes those that say something new of mapped fields.
func (t *translation) relateAll() {
	var standard []relationship
	for _, r := range t.relationships {
		if export.Fold(r.Creation) == "standard" {
			standard = append(standard, r)
		} else if err := t.relate(objectPart(r.Source), fieldPart(r.Source), objectPart(r.Target), fieldPart(r.Target)); err != nil {
			t.warnf(r.part, "the relationship of %s.%s to %s.%s is no reference, since %v; imported segments follow it, and new ones need a subquery",
				objectPart(r.Source), fieldPart(r.Source), objectPart(r.Target), fieldPart(r.Target), err)
		}
	}
	for _, r := range standard {
		source, field, to := t.object(objectPart(r.Source)), fieldPart(r.Source), objectPart(r.Target)
		isNew := source.isMapped(field) && t.isUsed(to) && (source.field(field) == nil || len(source.field(field).Targets) == 0)
		if !isNew || t.relate(source.name, field, to, fieldPart(r.Target)) != nil {
			t.Ignored["unused standard relationship"]++
		}
	}
}

// relate makes one of two fields a reference to the other's object.
func (t *translation) relate(from, field, to, key string) error {
	_, err := t.reference(from, field, to, key)
	return err
}

// reference is relate that names the reference, as OBJECT.FIELD.
func (t *translation) reference(from, field, to, key string) (string, error) {
	source, target := t.object(from), t.object(to)
	// Of two keys, the one that refers has no qualifier but its own.
	if both := source.isKey(field) && target.isKey(key); !target.isKey(key) || both && !source.isQualifiedAs(target) {
		source, field, target, key = target, key, source, field
	}
	field = schema.PlainField(field)
	f := cmp.Or(source.field(field), &model.Field{})
	switch {
	case !target.isKey(key):
		return "", errors.New("in Tarn a reference leads to a key")
	case source.isKey(field) && !source.isQualifiedAs(target):
		return "", errors.New("both are keys, and their sources have different qualifiers")
	case slices.ContainsFunc(f.Targets, func(name string) bool { return strings.EqualFold(name, target.name) }):
	case slices.Contains(source.related, schema.FieldID(field)):
		return "", fmt.Errorf("%s.%s refers to %s already", source.name, field, f.Targets[0])
	default:
		source.own(field).Targets = []string{target.name}
	}
	source.related = append(source.related, schema.FieldID(field))
	return source.name + "." + field, nil
}

// isQualifiedAs holds if the other object is fed under every qualifier that this one is.
func (o *object) isQualifiedAs(other *object) bool {
	for _, m := range o.mappings {
		if !slices.ContainsFunc(other.mappings, func(theirs *mapping) bool { return theirs.source.qualifier() == m.source.qualifier() }) {
			return false
		}
	}
	return len(o.mappings) > 0
}

func (t *translation) models() (all []Definition) {
	for _, declared := range t.declared {
		if layerOf(declared.name) == schema.Model {
			t.object(declared.name)
		}
	}
	for _, o := range t.objects {
		if len(o.added) > 0 {
			all = append(all, o.definition())
		}
	}
	return all
}

func (o *object) definition() Definition {
	if o.known == nil && len(o.key) == 0 {
		o.own(model.ID)
	}
	for _, field := range o.key {
		if o.field(field) == nil {
			o.own(field)
		}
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
	d := Definition{"models", o.name, append(settings, project.Item{Key: "fields", Value: fields}), render.Counted(int64(len(fields)), "field"), ""}
	if o.keyGuessed {
		d.ToSupply = fmt.Sprintf("model %s: confirm that its key is %s", o.name, strings.Join(o.key, ", "))
	}
	return d
}
