package kit

import (
	"cmp"
	"html"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/schema"
)

// findJSON looks through the Connect API's list responses, and command output. It stays out of transforms, which describe objects too.
func (k *Kit) findJSON(p part, v *export.Value, depth int) (found bool) {
	const deepest = 4
	if k.addJSON(p, v) {
		return true
	}
	inner := v.Members()
	if v.Kind() == export.List {
		inner = v.Items()
	}
	for _, item := range inner {
		found = depth < deepest && !slices.Contains([]string{"outputDataObjects", "Output", "nodes"}, item.Key) && k.findJSON(p, item, depth+1) || found
	}
	return found
}

// addJSON tells a part by its members, since requests and responses do not say what they are.
func (k *Kit) addJSON(p part, v *export.Value) bool {
	name := v.Get("apiName", "developerName", "name").Text()
	source, target := v.Get("sourceEntityDeveloperName", "sourceObjectName").Text(), v.Get("targetEntityDeveloperName", "targetObjectName").Text()
	isObject := name != "" && v.Get("category", "objectCategory") != nil && v.Get("label", "displayName") != nil && isTyped(v.Get("fields"))
	switch {
	case v.Get("matchRules") != nil:
		k.rulesets = append(k.rulesets, payload{p, v})
	case v.Get("segmentOnApiName") != nil, v.Get("includeDbt") != nil:
		k.segments = append(k.segments, payload{p, v})
	case v.Get("expression").Text() != "" && name != "" && v.Get("definitionType") != nil:
		k.insights = append(k.insights, insight{p, name, unescaped(v.Get("expression").Text()), v.Get("description").Text()})
	case lakeFields(v.Get("dataLakeObjectInfo")) != nil:
		k.described = append(k.described, streamOf(p, v))
	case v.Get(lakeFieldLists...) != nil, isObject && layerOf(name) == schema.Lake:
		k.described = append(k.described, lakeObjectOf(p, v, cmp.Or(name, p.name)))
	case isObject && (layerOf(name) == schema.Model || layerOf(name) == "" && v.Get("dataSpaceName") != nil):
		k.declared = append(k.declared, modelObjectOf(part{p.file, objectName(name) + "__dlm"}, v))
	case layerOf(source) == schema.Lake && layerOf(target) == schema.Model && v.Get("fieldMappings", "fieldMapping") != nil:
		k.objectMaps = append(k.objectMaps, objectMapOf(p, source, target, v))
	case layerOf(source) == schema.Model && layerOf(target) == schema.Model && v.Get("sourceFieldName") != nil:
		k.relationships = append(k.relationships, relationship{p, source + "." + v.Get("sourceFieldName").Text(), target + "." + v.Get("targetFieldName").Text(), ""})
	case v.Get("cardinality") != nil && layerOf(v.Get("sourceObject").Name()) == schema.Model:
		end := func(side string) string { return v.Get(side+"Object").Name() + "." + v.Get(side+"Field").Name() }
		k.relationships = append(k.relationships, relationship{p, end("source"), end("target"), v.Get("creationType").Text()})
	default:
		return false
	}
	return true
}

func isTyped(fields *export.Value) bool {
	return slices.ContainsFunc(fields.Items(), func(f *export.Value) bool { return f.Get("name") != nil && f.Get("dataType", "type") != nil })
}

var lakeFieldLists = []string{"dataLakeFieldInputRepresentations", "dataLakeFieldInfoRepresentation"}

func lakeFields(v *export.Value) *export.Value {
	return cmp.Or(v.Get(lakeFieldLists...), v.Get("fields"))
}

// keyOrder is a field's place in its object's key, from 1.
func keyOrder(object, field *export.Value) int {
	if field.Get("isPrimaryKey").Bool() {
		return 1
	}
	return 1 + slices.Index(object.Get("primaryKeys").Names(), field.Name())
}

func lakeObjectOf(p part, v *export.Value, name string) *lakeObject {
	o := &lakeObject{part: part{p.file, objectName(strings.ReplaceAll(name, " ", "_"))}, category: categoryOf(v.Get("category").Text())}
	for _, f := range lakeFields(v).Items() {
		o.fields = append(o.fields, &sourceField{
			Name: schema.PlainField(f.Name()), Datatype: f.Get("dataType", "type").Text(), KeyOrder: keyOrder(v, f),
			EventDate: schema.SameField(f.Name(), v.Get("eventDateTimeFieldName", "eventDateColumn").Text()),
			Modified:  schema.SameField(f.Name(), v.Get("recordModifiedFieldName").Text()),
		})
	}
	return o
}

func streamOf(p part, v *export.Value) *lakeObject {
	info, connector, attributes := v.Get("dataLakeObjectInfo"), v.Get("connectorInfo"), v.Get("advancedAttributes")
	details := connector.Get("connectorDetails")
	name := cmp.Or(info.Get("name").Text(), v.Get("name").Text())
	org, external := "", details.Get("sourceObject").Text()
	if connector.Get("connectorType").Enum() == "salesforcedotcom" {
		connection := strings.TrimPrefix(cmp.Or(details.Get("name").Text(), "Home"), "SalesforceDotCom_")
		if org = crmPrefix + connection; name == "" && external != "" {
			name = strings.ReplaceAll(external, "__", "_") + "_" + connection
		}
	}
	o := lakeObjectOf(p, info, cmp.Or(name, v.Get("label").Text(), p.name))
	o.dataSource, o.external, o.connector = org, external, connector.Get("connectorType").Text()
	o.refreshMode = v.Get("refreshConfig").Get("refreshMode").Text()
	for _, attribute := range attributes.Members() {
		o.set(attribute.Key, attribute.Text())
	}
	columns := v.Get("sourceFields").Items()
	for _, f := range o.fields {
		m := find(v.Get("mappings").Items(), func(m *export.Value) bool { return schema.SameField(m.Get("targetFieldName").Text(), f.Name) })
		f.External, f.Formula = m.Get("sourceFieldLabel", "sourceFieldName").Text(), unescaped(m.Get("transformationFormula").Text())
		if column := find(columns, func(c *export.Value) bool { return export.Fold(c.Name()) == export.Fold(cmp.Or(f.External, f.Name)) }); column != nil {
			f.External, f.DateFormat = cmp.Or(f.External, column.Name()), unescaped(column.Get("format").Text())
		}
	}
	return o
}

func modelObjectOf(p part, v *export.Value) declaredObject {
	o := declaredObject{part: p, ModelCategory: v.Get("category", "objectCategory").Text()}
	for _, f := range v.Get("fields").Items() {
		o.Fields = append(o.Fields, declaredField{Name: f.Name(), Type: f.Get("dataType", "type").Text(), KeyOrder: keyOrder(v, f)})
	}
	return o
}

func objectMapOf(p part, source, target string, v *export.Value) objectMap {
	m := objectMap{part: p, Source: source, Target: target}
	for _, f := range v.Get("fieldMappings", "fieldMapping").Items() {
		m.Fields = append(m.Fields, fieldMap{
			Source: f.Get("sourceFieldDeveloperName", "sourceFieldName").Text(), Target: f.Get("targetFieldDeveloperName", "targetFieldName").Text(),
			Filtered: f.Get("filterApplied").Bool(), Operator: f.Get("filterOperationType").Text(), Value: f.Get("filterValue").Text(),
		})
	}
	return m
}

var entity = regexp.MustCompile(`&(quot|#39|lt|gt);`)

// unescaped undoes the escaping of a response of the Connect API, which leaves no quote or angle bracket as it is.
func unescaped(text string) string {
	if entity.MatchString(text) && !strings.ContainsAny(text, `'"<>`) {
		return html.UnescapeString(text)
	}
	return text
}

// decoded reads JSON that is within a text.
func decoded(v *export.Value) *export.Value {
	if inner, err := export.ParseJSON(unescaped(v.Text())); err == nil {
		return inner
	}
	return v
}

// isEmpty holds for what is absent, and for a text, a list or an object with nothing in it.
func isEmpty(v *export.Value) bool {
	switch v = decoded(v); v.Kind() {
	case export.Scalar:
		return strings.TrimSpace(v.Text()) == ""
	case export.Object:
		return len(v.Members()) == 0
	}
	return len(v.Items()) == 0
}
