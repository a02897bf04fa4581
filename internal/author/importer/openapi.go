package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

var openAPIKey = regexp.MustCompile(`(?m)^(openapi|components)\s*:|"openapi"\s*:`)

// isSchema reports whether a file is an OpenAPI document, in YAML or JSON. Real ones often lack parts that a
// validator demands.
func isSchema(text string) bool { return openAPIKey.MatchString(text) }

func member(value any, key string) any {
	members, _ := value.(yaml.MapSlice)
	for _, item := range members {
		if item.Key == key {
			return item.Value
		}
	}
	return nil
}

// isIngestionSchema tells one from a folder's other OpenAPI documents, which describe services and so have paths.
func isIngestionSchema(text string) bool {
	var document any
	if !isSchema(text) || yaml.UnmarshalWithOptions([]byte(text), &document, yaml.UseOrderedMap()) != nil {
		return false
	}
	objects, _ := member(member(document, "components"), "schemas").(yaml.MapSlice)
	paths, _ := member(document, "paths").(yaml.MapSlice)
	return len(objects) > 0 && len(paths) == 0
}

// addSchemas defines a stream for each object of an Ingestion API schema.
func (im *importer) addSchemas(text string) error {
	var document any
	if err := yaml.UnmarshalWithOptions([]byte(text), &document, yaml.UseOrderedMap()); err != nil {
		return fmt.Errorf("%s is not valid YAML: %s", im.Path, yaml.FormatError(err, false, false))
	}
	objects, _ := member(member(document, "components"), "schemas").(yaml.MapSlice)
	if len(objects) == 0 {
		return fmt.Errorf("%s describes no object; an Ingestion API schema lists them in components.schemas", im.Path)
	}
	for _, object := range objects {
		properties, _ := member(object.Value, "properties").(yaml.MapSlice)
		if err := im.addSchema(fmt.Sprint(object.Key), properties); err != nil {
			return err
		}
	}
	return nil
}

func (im *importer) addSchema(object string, properties yaml.MapSlice) error {
	source := cmp.Or(im.Name, im.stem())
	for _, stream := range im.project.Streams {
		if api := stream.API; api != nil && strings.EqualFold(api.Name, source) && strings.EqualFold(api.Object, object) {
			im.record(step.Stream, stream.Name, Unchanged, "defined already")
			for _, property := range properties {
				if name := fmt.Sprint(property.Key); !slices.ContainsFunc(stream.Fields, func(f *project.StreamField) bool { return schema.SameField(f.Name, name) }) {
					im.supplyf("stream %s: add the field %s, which the schema has", stream.Name, name)
				}
			}
			return nil
		}
	}
	var problems []project.Problem
	if len(properties) == 0 {
		problems = append(problems, project.Faultf(im.at(0), "the object %s has no properties; list its fields", object))
	}
	var fields project.Map
	var names []string
	for _, property := range properties {
		name := fmt.Sprint(property.Key)
		t, flat := typeOf(property.Value)
		if !flat {
			problems = append(problems, project.Warningf(im.at(0), "%s.%s is not a plain value, which the Ingestion API refuses; here it is text that holds JSON", object, name))
		}
		fields, names = append(fields, project.Item{Key: name, Value: t}), append(names, name)
	}
	if !im.note(problems...) {
		return nil
	}
	name := export.Nameable(object)
	if im.stream(schema.Name{Layer: schema.Lake, Object: name}) != nil {
		name = export.Nameable(source + "_" + object)
	}
	if im.stream(schema.Name{Layer: schema.Lake, Object: name}) != nil {
		im.record(step.Stream, name, Unchanged, "defined already")
		return nil
	}
	key := likelyKey(object, names)
	im.record(step.Stream, name, Added, render.Counted(int64(len(fields)), "field"))
	im.supplyf("stream %s: a schema names no key or category; confirm that its key is %s, and set category: and event_time: if it holds events", name, key)
	return im.put(project.MainFile, "streams", name, project.Map{
		{Key: "api", Value: project.Map{{Key: "source", Value: source}, {Key: "object", Value: object}}},
		{Key: "key", Value: key}, {Key: "fields", Value: fields},
	})
}

var formats = map[string]schema.Type{
	"datetime": schema.Datetime, "date": schema.Date, "email": schema.Email, "phone": schema.Phone,
	"url": schema.URL, "uri": schema.URL, "percent": schema.Percent, "currency": schema.Currency,
}

func typeOf(property any) (t schema.Type, flat bool) {
	kind, _ := member(property, "type").(string)
	format, _ := member(property, "format").(string)
	if t, known := formats[export.Fold(format)]; known {
		return t, true
	}
	switch kind = export.Fold(kind); kind {
	case "number":
		return schema.Number, true
	case "integer":
		return schema.Integer, true
	case "boolean":
		return schema.Boolean, true
	}
	return cmp.Or(formats[kind], schema.Text), kind != "object" && kind != "array" && member(property, "$ref") == nil
}

// likelyKey guesses only from a name that says it is the object's own id: a wrong key would merge rows.
func likelyKey(object string, fields []string) string {
	own := export.Fold(object)
	for _, wanted := range []string{"id", own + "id", strings.TrimSuffix(own, "s") + "id", "eventid", "uuid"} {
		if i := slices.IndexFunc(fields, func(name string) bool { return export.Fold(name) == wanted }); i >= 0 {
			return fields[i]
		}
	}
	return project.RowKey
}
