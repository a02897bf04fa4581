// Package kit turns the parts of a Data 360 data kit or SFDX project into definitions. It does no I/O.
package kit

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Kit gathers parts, which refer to each other in any order.
type Kit struct {
	streams       []streamTemplate
	sources       []*sourceObject
	fieldMaps     []fieldMap
	modelObjects  []modelObject
	modelFields   []modelField
	relationships []relationship
	insights      []insight
	rulesets      []payload
	segments      []payload

	// Ignored counts, by what they are, the parts that have no meaning in Tarn.
	Ignored map[string]int
}

// part is what every XML part has: its file, and the name that others know it by.
type part struct{ file, name string }

func (p part) at() project.Position { return project.Position{File: p.file, Line: 1} }

// payload is a part in JSON, alone or within XML.
type payload struct {
	part
	*export.Value
}

// New has no parts.
func New() *Kit { return &Kit{Ignored: map[string]int{}} }

// wrappers only say which other parts belong together.
var wrappers = strings.Fields(`DataPackageKitDefinition DataPackageKitObject DataKitObjectDependency DataSource DataSourceBundleDefinition`)

var meaningless = map[string]string{
	"DataSpaceMember": "data space membership", "MktDataConnection": "connection", "InternalDataConnector": "connection",
	"CopyFieldEnrichment": "CRM enrichment", "IRRelatedListEnrichment": "CRM enrichment", "RelatedListEnrichment": "CRM enrichment",
}

// Add takes a file, by its path with slashes, and reports whether that is such a part.
func (k *Kit) Add(file, text string) (bool, error) {
	name, _, _ := strings.Cut(path.Base(file), ".")
	p := part{file, name}
	if !strings.HasPrefix(strings.TrimSpace(text), "<") {
		document, err := export.ParseJSON(text)
		return err == nil && k.addJSON(p, document, 0), nil
	}
	var root struct {
		XMLName xml.Name
		Payload string `xml:"entityPayload"`
		Kind    string `xml:"sourceObjectType"`
	}
	err := xml.Unmarshal([]byte(text), &root)
	inModel := strings.Contains(file, "__dlm")
	switch kind := root.XMLName.Local; {
	case kind == "DataStreamTemplate":
		k.streams, err = appendXML(k.streams, streamTemplate{part: p}, text)
	case kind == "DataSourceObject":
		k.sources, err = appendXML(k.sources, &sourceObject{part: p}, text)
	case kind == "DataSrcDataModelFieldMap":
		k.fieldMaps, err = appendXML(k.fieldMaps, fieldMap{part: p}, text)
	case kind == "FieldSrcTrgtRelationship":
		k.relationships, err = appendXML(k.relationships, relationship{part: p}, text)
	case kind == "DataCalcInsightTemplate", kind == "MktCalcInsightObjectDef":
		k.insights, err = appendXML(k.insights, insight{part: p}, text)
	case kind == "CustomObject" && inModel:
		k.modelObjects, err = appendXML(k.modelObjects, modelObject{part: p}, text)
	case kind == "CustomField" && inModel:
		k.modelFields, err = appendXML(k.modelFields, modelField{object: path.Base(path.Dir(path.Dir(file)))}, text)
	case kind == "DataKitObjectTemplate":
		if inner, err := export.ParseJSON(root.Payload); err == nil && k.addJSON(p, inner, 0) {
			break
		} else if transforms, _ := export.Read(text); len(transforms) > 0 {
			return false, nil
		}
		k.Ignored[cmp.Or(meaningless[root.Kind], root.Kind, "unnamed part")]++
	case !slices.Contains(wrappers, kind):
		return false, nil
	}
	if err != nil {
		return true, fmt.Errorf("this is not valid XML: %w; retrieve it again", err)
	}
	return true, nil
}

func appendXML[T any](all []T, one T, text string) ([]T, error) {
	if err := xml.Unmarshal([]byte(text), &one); err != nil {
		return all, err
	}
	return append(all, one), nil
}

// addJSON looks through list responses and command output.
func (k *Kit) addJSON(p part, v *export.Value, depth int) (found bool) {
	const deepest = 4
	switch {
	case v.Get("matchRules") != nil:
		k.rulesets = append(k.rulesets, payload{p, v})
	case v.Get("segmentOnApiName") != nil:
		k.segments = append(k.segments, payload{p, v})
	case v.Get("expression").Text() != "" && v.Get("apiName").Text() != "" && v.Get("definitionType") != nil:
		k.insights = append(k.insights, insight{p, v.Get("apiName").Text(), v.Get("expression").Text(), v.Get("description").Text()})
	default:
		inner := v.Members()
		if v.Kind() == export.List {
			inner = v.Items()
		}
		for _, item := range inner {
			found = depth < deepest && k.addJSON(p, item, depth+1) || found
		}
		return found
	}
	return true
}

// Definition is one to add.
type Definition struct {
	Section, Name string
	Settings      project.Map
	Detail        string
	// ToSupply is what the kit does not say of it.
	ToSupply string
}

// Fields gives its fields: setting, if it has one.
func (d Definition) Fields() project.Map {
	for _, item := range d.Settings {
		if fields, isMap := item.Value.(project.Map); isMap && item.Key == "fields" {
			return fields
		}
	}
	return nil
}

// Result is what the parts become. A part with a fault among the problems is left out, and the rest are kept.
type Result struct {
	Definitions []Definition
	// Problems has a warning for each meaning that differs.
	Problems []project.Problem
}

type translation struct {
	*Kit
	Result
	known   *model.Model
	objects []*object
}

// Translate is given the project's model, and the lake objects that transforms write.
func (k *Kit) Translate(known *model.Model, derived []schema.Name) Result {
	t := &translation{Kit: k, known: known}
	mappings := t.mappings()
	for _, r := range k.relationships {
		t.relate(r)
	}
	rest := slices.Concat(mappings, each(k.rulesets, t.ruleset), each(k.insights, t.insight), each(k.segments, t.segment))
	for _, d := range slices.Concat(t.streamsOf(derived), t.models(), rest) { // a kit repeats a part for each that needs it
		if !slices.ContainsFunc(t.Definitions, func(other Definition) bool {
			return other.Section == d.Section && strings.EqualFold(other.Name, d.Name)
		}) {
			t.Definitions = append(t.Definitions, d)
		}
	}
	return t.Result
}

func each[T any](parts []T, translate func(T) *Definition) (all []Definition) {
	for _, p := range parts {
		if d := translate(p); d != nil {
			all = append(all, *d)
		}
	}
	return all
}

func (t *translation) note(problem project.Problem) {
	if !slices.ContainsFunc(t.Problems, func(other project.Problem) bool { return other.Message == problem.Message }) {
		t.Problems = append(t.Problems, problem)
	}
}

func (t *translation) warnf(p part, format string, args ...any) {
	t.note(project.Warningf(p.at(), format, args...))
}

func (t *translation) faultf(p part, format string, args ...any) {
	t.note(project.Faultf(p.at(), format, args...))
}

func objectName(apiName string) string { return schema.ParseName(apiName).Object }

type insight struct {
	part
	Name        string `xml:"sourceObjectDevName"`
	Expression  string `xml:"expression"`
	Description string `xml:"description"`
}

func (t *translation) insight(i insight) *Definition {
	name := objectName(cmp.Or(i.Name, i.name))
	if strings.TrimSpace(i.Expression) == "" {
		t.faultf(i.part, "insight %s has no SQL, as when it was made in the builder; copy its SQL from Data 360", name)
		return nil
	}
	var lines []string
	for line := range strings.Lines(i.Expression) {
		lines = append(lines, strings.TrimRight(line, " \t\r\n"))
	}
	return &Definition{"insights", name, project.Map{project.Given("description", i.Description), project.Given("sql", strings.TrimSpace(strings.Join(lines, "\n")))}, "", ""}
}
