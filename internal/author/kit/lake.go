package kit

import (
	"cmp"
	"strings"

	"github.com/tarndata/tarn/internal/define/graph"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// lakeObject is all that the parts say of one. Its part's name is its own.
type lakeObject struct {
	part
	// dataSource names the system that it comes from, and external the object there.
	dataSource, external, connector string
	category                        schema.Category
	refreshMode, filter             string
	fileName, fileType, delimiter   string
	fields                          []*sourceField
	// defined is the project's stream of that name, which stays as it is.
	defined *project.Stream
	// keyGuessed is set when the key is only the field that is mapped to a model object's.
	keyGuessed bool
}

const crmPrefix = "Salesforce_"

func (o *lakeObject) isCRM() bool { return strings.HasPrefix(o.dataSource, crmPrefix) }

func (o *lakeObject) qualifier() string {
	switch {
	case o.defined != nil:
		return o.defined.Qualifier
	case o.isCRM():
		return o.dataSource
	}
	return o.name
}

func fieldAmong(fields []*sourceField, name string) *sourceField {
	return find(fields, func(f *sourceField) bool { return schema.SameField(f.Name, name) })
}

func (o *lakeObject) field(name string) *sourceField { return fieldAmong(o.fields, name) }

// own gives a field, which has no type if it is new.
func (o *lakeObject) own(name string) *sourceField {
	if o.field(name) == nil {
		o.fields = append(o.fields, &sourceField{Name: schema.PlainField(name)})
	}
	return o.field(name)
}

func (o *lakeObject) hasKey() bool {
	return find(o.fields, func(f *sourceField) bool { return f.KeyOrder > 0 }) != nil
}

// set takes a parameter of the stream's connection.
func (o *lakeObject) set(parameter, value string) {
	switch export.Fold(parameter) {
	case "filename":
		o.fileName = value
	case "filetype":
		o.fileType = value
	case "delimiter":
		o.delimiter = value
	}
}

func (t *translation) lakeObject(name string) *lakeObject {
	return find(t.lake, func(o *lakeObject) bool { return strings.EqualFold(o.name, name) })
}

// ownLakeObject gives the one that was described first, or a new one.
func (t *translation) ownLakeObject(p part, name string) *lakeObject {
	if t.lakeObject(name) == nil {
		t.lake = append(t.lake, &lakeObject{part: part{p.file, name}})
	}
	return t.lakeObject(name)
}

func (t *translation) source(name string) *sourceObject {
	return find(t.sources, func(o *sourceObject) bool { return o.name == name })
}

// gatherLake takes each lake object from the part that says most of it.
func (t *translation) gatherLake() {
	for _, template := range t.templates {
		t.addTemplated(template)
	}
	for _, isStream := range []bool{true, false} {
		for _, o := range t.described {
			if (o.connector != "") == isStream && t.lakeObject(o.name) == nil {
				t.lake = append(t.lake, o)
			}
		}
	}
	for _, source := range t.sources {
		if len(source.Fields) > 0 && t.lakeObject(source.lakeName()) == nil {
			t.addSource(source)
		}
	}
	t.addRetrieved()
	for _, declared := range t.declared {
		if layerOf(declared.name) == schema.Lake {
			t.addDeclared(declared)
		}
	}
	for _, o := range t.lake {
		o.defined = t.definedStream(o.name)
	}
}

func (t *translation) definedStream(name string) *project.Stream {
	return find(t.Project.Streams, func(s *project.Stream) bool { return strings.EqualFold(objectName(s.Name), name) })
}

func (t *translation) addSource(source *sourceObject) *lakeObject {
	o := t.ownLakeObject(source.part, source.lakeName())
	o.dataSource, o.external, o.category, o.fields = source.DataSource, source.External, categoryOf(source.Category), source.Fields
	return o
}

func (t *translation) addTemplated(template streamTemplate) {
	source := t.source(t.unprefixed(template.Source))
	if source == nil {
		t.faultf(template.part, "the stream's fields are in the source object %s, which is not here; import the whole kit", template.Source)
		return
	}
	o := t.addSource(source)
	o.category, o.refreshMode, o.filter = cmp.Or(categoryOf(template.Category), o.category), template.RefreshMode, strings.TrimSpace(template.Filter)
	for _, parameter := range template.Parameters {
		o.set(parameter.Name, parameter.Value)
	}
}

// addRetrieved puts together the streams of metadata from an org, by the names of their transports.
func (t *translation) addRetrieved() {
	for _, d := range t.definitions {
		o := t.ownLakeObject(d.part, objectName(cmp.Or(d.Lake, d.name)))
		o.dataSource, o.connector, o.fileName = cmp.Or(o.dataSource, d.DataSource), cmp.Or(o.connector, d.Connector), cmp.Or(o.fileName, d.FileName)
		t.transported(o, d.Transport)
	}
	for _, m := range t.objectMaps {
		if layerOf(m.Target) == schema.Lake {
			t.transported(t.ownLakeObject(m.part, objectName(m.Target)), m.Source)
		}
	}
	for _, tr := range t.transports {
		isUsed := find(t.definitions, func(d streamDefinition) bool { return d.Transport == tr.name }).Transport != "" ||
			find(t.objectMaps, func(m objectMap) bool { return m.Source == tr.name }).Source != ""
		if !isUsed {
			t.transported(t.ownLakeObject(tr.part, objectName(tr.name)), tr.name)
		}
	}
}

// transported gives a lake object the fields that are mapped to it from a transport, or else all of that one's.
func (t *translation) transported(o *lakeObject, name string) {
	if len(o.fields) > 0 {
		return
	}
	tr := find(t.transports, func(tr transport) bool { return tr.name == name })
	source := cmp.Or(t.source(cmp.Or(tr.Source, name)), &sourceObject{})
	o.dataSource, o.external, o.category = cmp.Or(o.dataSource, tr.DataSource, source.DataSource), source.External, categoryOf(tr.Category)
	inbound := find(t.objectMaps, func(m objectMap) bool { return m.Source == name && layerOf(m.Target) == schema.Lake })
	for _, m := range inbound.Fields {
		f := *cmp.Or(fieldAmong(tr.Fields, fieldPart(m.Source)), &sourceField{})
		if f.Name = fieldPart(m.Target); m.IsFormula {
			f.Formula = m.Formula
		} else {
			f.External = cmp.Or(f.External, m.Formula, fieldPart(m.Source))
		}
		switch constant := strings.Trim(f.Formula, `"'`); f.Name {
		case schema.DataSource:
			o.dataSource = cmp.Or(o.dataSource, constant)
		case schema.DataSourceObject:
			o.external = cmp.Or(o.external, constant)
		}
		if o.field(f.Name) == nil {
			o.fields = append(o.fields, &f)
		}
	}
	if len(o.fields) == 0 {
		o.fields = tr.Fields
	}
}

func (t *translation) addDeclared(declared declaredObject) {
	o := t.ownLakeObject(declared.part, objectName(declared.name))
	o.category = cmp.Or(o.category, categoryOf(declared.LakeCategory))
	for _, d := range declared.Fields {
		f := o.own(d.Name)
		f.Datatype, f.KeyOrder = cmp.Or(f.Datatype, d.Type), cmp.Or(f.KeyOrder, d.LakeKeyOrder)
		f.EventDate, f.Modified = f.EventDate || d.EventDate, f.Modified || d.Modified
	}
}

// fieldPart is the plain name of OBJECT.FIELD's field.
func fieldPart(name string) string { return schema.PlainField(name[strings.LastIndex(name, ".")+1:]) }

// typeNames has the letters of a source's field, and the words that Tarn does not spell alike.
var typeNames = map[string]string{
	"s": "text", "n": "number", "f": "datetime", "d": "date", "h": "phone", "b": "boolean", "c": "currency", "u": "url", "e": "email", "p": "percent",
	"string": "text", "longtextarea": "text", "textarea": "text", "checkbox": "boolean", "dateonly": "date", "emailaddress": "email",
}

// typeOf is text for a type that Tarn does not know.
func typeOf(spelling string) (_ schema.Type, known bool) {
	var t schema.Type
	if err := t.UnmarshalText([]byte(cmp.Or(typeNames[export.Fold(spelling)], strings.ReplaceAll(strings.ToLower(spelling), "_", "")))); err != nil || spelling == "" {
		return schema.Text, false
	}
	return t, true
}

// typeOf is schema.Null if nothing says.
func (o *lakeObject) typeOf(f *sourceField) schema.Type {
	if o.defined != nil {
		if own := find(o.defined.Fields, func(own *project.StreamField) bool { return schema.SameField(own.Name, f.Name) }); own != nil {
			return own.Type
		}
	}
	if f.Datatype == "" {
		return graph.UsualType(f.Name, o.isCRM())
	}
	t, _ := typeOf(f.Datatype)
	return t
}

// isLineage is true of the fields that Data 360 adds to every object, which Tarn fills itself or has no use for.
func isLineage(name string) bool {
	plain := strings.TrimPrefix(schema.FieldID(name), standardPrefix)
	switch strings.TrimSuffix(plain, "id") {
	case "datasource", "datasourceobject", "internalorganization":
		return true
	}
	return strings.HasPrefix(plain, "kq_") || strings.HasPrefix(plain, "cdp_sys_") && plain != "cdp_sys_record_currency"
}

// standardPrefix is on the fields of Data 360's newer standard objects, and stays in their names.
const standardPrefix = "std__"

func categoryOf(spelling string) schema.Category {
	switch strings.ToLower(spelling[strings.LastIndex(spelling, ".")+1:]) {
	case "profile":
		return schema.Profile
	case "engagement":
		return schema.Engagement
	}
	return ""
}
