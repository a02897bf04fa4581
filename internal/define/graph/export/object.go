package export

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

// DataObject is what an export says about an object that it writes.
type DataObject struct {
	Name      schema.Name
	Line      int
	Fields    []schema.Field // a type that the export leaves out is schema.Null
	Key       []string
	Category  schema.Category // empty when not given
	EventTime string
}

// Object finds the description of a target.
func (d Definition) Object(name schema.Name) DataObject {
	for _, object := range d.Objects {
		if strings.EqualFold(object.Name.Object, name.Object) {
			return object
		}
	}
	return DataObject{}
}

func dataObjectsOf(definition, body *Value) (objects []DataObject) {
	described := definition.Get("outputDataObjects", "Output") // the second in a data kit
	if described == nil {
		described = body.Get("outputDataObjects")
	}
	for _, v := range described.Items() {
		object := DataObject{Name: ObjectName(v.Name(), v.Get("type")), Line: v.Line, EventTime: v.Get("eventDateTimeFieldName").Text()}
		if category := schema.Category(v.Get("category").Enum()); slices.Contains([]schema.Category{schema.Profile, schema.Engagement}, category) {
			object.Category = category
		}
		for _, field := range v.Get("fields").Items() {
			t, _ := TypeOf(field.Get("type", "dataType"))
			object.Fields = append(object.Fields, schema.Field{Name: field.Name(), Type: t})
			if field.Get("isPrimaryKey").Bool() {
				object.Key = append(object.Key, field.Name())
			}
		}
		objects = append(objects, object)
	}
	return objects
}

var (
	placeholder      = regexp.MustCompile(`\$\{[^}]*\}`)
	namedPlaceholder = regexp.MustCompile(`^\$\{\s*(?:App\.Datasets|Variables)(?:\.|\[['"])(\w+)[^}]*\}$`)
)

// ObjectName reads an object's name beside its "type". An app template's ${App.Datasets.X.Name} is X.
func ObjectName(text string, objectType *Value) schema.Name {
	text = placeholder.ReplaceAllString(namedPlaceholder.ReplaceAllString(text, "$1"), "")
	name := schema.ParseName(strings.TrimSpace(text))
	name.Object = Nameable(name.Object)
	if name.Layer != "" {
		return name
	}
	switch objectType.Enum() {
	case "datamodelobject":
		return schema.ParseName(name.Object + "__dlm")
	case "calculatedinsightobject", "calculatedinsight":
		name.Layer = schema.Insight
	default:
		name.Layer = schema.Lake
	}
	return name
}

// Data 360 stores its Date as a timestamp; DateOnly is the calendar day.
var types = map[string]schema.Type{
	"text": schema.Text, "string": schema.Text, "dimension": schema.Text, "multivalue": schema.List,
	"number": schema.Number, "numeric": schema.Number, "measure": schema.Number, "decimal": schema.Number,
	"double": schema.Number, "integer": schema.Integer, "percent": schema.Percent, "currency": schema.Currency,
	"boolean": schema.Boolean, "dateonly": schema.Date, "date": schema.Datetime, "datetime": schema.Datetime,
	"timestamp": schema.Datetime, "email": schema.Email, "phone": schema.Phone, "url": schema.URL,
}

// TypeOf reads a column type in any spelling. It is schema.Null if the type is absent or unknown.
func TypeOf(v *Value) (t schema.Type, known bool) {
	t, known = types[v.Enum()]
	return t, known
}

var notInNames = regexp.MustCompile(`[^\pL\pN\pM_ -]+`)

// Nameable replaces what the name of an object or a definition cannot hold, such as the dot of an uploaded file.
func Nameable(name string) string {
	const longest = 120
	letters := []rune(notInNames.ReplaceAllString(name, "_"))
	return strings.TrimSpace(string(letters[:min(len(letters), longest)]))
}
