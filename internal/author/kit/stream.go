package kit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

type streamTemplate struct {
	part
	Source      string `xml:"dataSourceObject"`
	Category    string `xml:"objectCategory"`
	RefreshMode string `xml:"refreshMode"`
}

// sourceObject describes a lake object. A kit may have several for one.
type sourceObject struct {
	part
	DataSource string         `xml:"dataSource"`
	External   string         `xml:"externalRecordIdentifier"`
	Label      string         `xml:"masterLabel"`
	Lake       string         `xml:"sourceObject"`
	Category   string         `xml:"objectCategory"`
	Fields     []*sourceField `xml:"dataSourceFields"`
	mapped     bool
}

type sourceField struct {
	Name       string `xml:"fullName"`
	Datatype   string `xml:"datatype"`
	DateFormat string `xml:"dateFormat"`
	External   string `xml:"externalName"`
	Formula    string `xml:"fieldFormula"`
	EventDate  bool   `xml:"isEventDate"`
	Modified   bool   `xml:"isRecordModified"`
	KeyOrder   string `xml:"primaryIndexOrder"`
}

func (o *sourceObject) lakeName() string {
	return objectName(cmp.Or(o.Lake, strings.ReplaceAll(o.Label, " ", "_"), o.name))
}

func (o *sourceObject) isCRM() bool { return strings.HasPrefix(o.DataSource, "Salesforce_") }

func (o *sourceObject) field(name string) *sourceField {
	if at := slices.IndexFunc(o.Fields, func(f *sourceField) bool { return schema.SameField(f.Name, name) }); at >= 0 {
		return o.Fields[at]
	}
	return nil
}

func (k *Kit) source(name string) *sourceObject {
	if at := slices.IndexFunc(k.sources, func(o *sourceObject) bool { return o.name == name }); at >= 0 {
		return k.sources[at]
	}
	return nil
}

func (k *Kit) templateOf(o *sourceObject) streamTemplate {
	if at := slices.IndexFunc(k.streams, func(s streamTemplate) bool { return s.Source == o.name }); at >= 0 {
		return k.streams[at]
	}
	return streamTemplate{}
}

// typeNames has the letters of a source's field, and the words of a model's.
var typeNames = map[string]string{
	"S": "text", "N": "number", "F": "datetime", "D": "date", "H": "phone", "B": "boolean", "C": "currency", "U": "url", "E": "email", "P": "percent",
	"Text": "text", "Number": "number", "DateTime": "datetime", "Date": "date", "Phone": "phone", "Checkbox": "boolean", "Currency": "currency",
	"Url": "url", "Email": "email", "Percent": "percent",
}

func typeOf(spelling string) schema.Type {
	t, _ := schema.ParseType(cmp.Or(typeNames[spelling], "text")) // those are all types
	return t
}

// isLineage is true of the fields that Data 360 adds to every object, which Tarn fills itself or has no use for.
func isLineage(name string) bool {
	plain := strings.ToLower(schema.PlainField(name))
	return strings.HasPrefix(plain, "kq_") || slices.Contains([]string{"datasource", "datasourceobject", "internalorganization"}, strings.TrimSuffix(plain, "id")) ||
		strings.HasPrefix(plain, "cdp_sys_") && plain != "cdp_sys_record_currency"
}

func categoryOf(spelling string) schema.Category {
	switch strings.ToLower(spelling[strings.LastIndex(spelling, ".")+1:]) {
	case "profile":
		return schema.Profile
	case "engagement":
		return schema.Engagement
	}
	return ""
}

// streamsOf gives a stream for each template, and for each other lake object that nothing would write.
func (t *translation) streamsOf(derived []schema.Name) (all []Definition) {
	taken := map[string]bool{}
	for _, name := range derived {
		taken[name.ID()] = true
	}
	add := func(o *sourceObject) {
		if id := (schema.Name{Layer: schema.Lake, Object: o.lakeName()}).ID(); !taken[id] {
			taken[id], all = true, append(all, t.stream(o))
		}
	}
	for _, template := range t.streams {
		if o := t.source(template.Source); o != nil {
			add(o)
		} else {
			t.faultf(template.part, "the stream's fields are in the source object %s, which is not here; import the whole kit", template.Source)
		}
	}
	for _, mapped := range []bool{true, false} {
		for _, o := range t.sources {
			if o.mapped == mapped {
				add(o)
			}
		}
	}
	if len(all) > 0 {
		t.warnf(t.sources[0].part, "a kit has no values of key qualifiers, so an org's streams share one and every other stream has its own; "+
			"give two streams one qualifier: if their ids mean the same")
	}
	return all
}

func (t *translation) stream(o *sourceObject) Definition {
	name := o.lakeName()
	template := t.templateOf(o)
	var fields project.Map
	var key []*sourceField
	var modified, eventTime string
	for _, f := range o.Fields {
		if isLineage(f.Name) {
			continue
		}
		if fields = append(fields, project.Item{Key: f.Name, Value: t.streamField(o, f)}); strings.Trim(f.KeyOrder, " 0") != "" {
			key = append(key, f)
		}
		if f.Modified {
			modified = f.Name
		}
		if f.EventDate {
			eventTime = f.Name
		}
	}
	slices.SortStableFunc(key, func(a, b *sourceField) int { return strings.Compare(a.KeyOrder, b.KeyOrder) })
	var keyNames []string
	for _, f := range key {
		keyNames = append(keyNames, f.Name)
	}
	files, qualifier := "inbox/"+name+"/*.csv", name
	need := fmt.Sprintf("stream %s: put its files at %s", name, files)
	if o.isCRM() {
		qualifier, need = o.DataSource, fmt.Sprintf("%s, or replace files: with a salesforce: source of the object %s", need, o.External)
	}
	if len(keyNames) == 0 {
		keyNames, need = []string{project.RowKey}, need+"; set key:, which is _row (each row's place in its file) for now"
	}
	category := categoryOf(cmp.Or(template.Category, o.Category))
	if category != schema.Engagement {
		eventTime = ""
	}
	write := map[string]string{"FULL_REFRESH": project.Replace, "TOTAL_REPLACE": project.Replace, "REPLACE": project.Replace, "PARTIAL_UPDATE": project.Partial}[template.RefreshMode]
	return Definition{"streams", name, project.Map{
		project.Given("files", files), project.OneOrList("key", keyNames), project.Given("qualifier", qualifier), project.Given("write", write), project.Given("modified", modified),
		project.Given("category", string(category)), project.Given("event_time", eventTime), {Key: "fields", Value: fields},
	}, render.Counted(int64(len(fields)), "field"), need}
}

var plainSource = regexp.MustCompile(`^sourceField\['([^']*)'\]$`)

func (t *translation) streamField(o *sourceObject, f *sourceField) any {
	if typeNames[f.Datatype] == "" {
		t.warnf(o.part, "stream %s: Tarn does not know the type %q of %s, so it is text", o.lakeName(), f.Datatype, f.Name)
	}
	typed, formula, column := project.Item{Key: "type", Value: typeOf(f.Datatype)}, strings.TrimSpace(f.Formula), cmp.Or(f.External, f.Name)
	if named := plainSource.FindStringSubmatch(formula); named != nil {
		column = named[1]
	} else if formula != "" {
		return project.Map{typed, project.Given("formula", formula)}
	}
	format := f.DateFormat
	if strings.HasPrefix(format, "yyyy-MM-dd") || !typeOf(f.Datatype).IsTime() { // Tarn reads every ISO form
		format = ""
	}
	if column == f.Name {
		column = ""
	}
	if column+format == "" {
		return typed.Value
	}
	return project.Map{typed, project.Given("from", column), project.Given("format", format)}
}
