// Package kit turns the parts of a Data 360 data kit or SFDX project into definitions. It does no I/O.
package kit

import (
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Kit gathers parts, which refer to each other in any order.
type Kit struct {
	templates     []streamTemplate
	sources       []*sourceObject
	definitions   []streamDefinition
	transports    []transport
	objectMaps    []objectMap
	fieldMaps     []fieldMap
	described     []*lakeObject // whole, by the Connect API
	declared      []declaredObject
	relationships []relationship
	insights      []insight
	rulesets      []payload
	segments      []payload
	refused       []project.Problem

	// namespace is a packaged kit's prefix, with its underscores. A kit has it where parts refer to each other, and not in their own names.
	namespace string
	spelling  *spelling

	// listed is what the kit says that it holds, and present has the kind and the name of each XML part.
	listed  []listedPart
	present map[string]bool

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
func New() *Kit { return &Kit{Ignored: map[string]int{}, present: map[string]bool{}} }

// IsExtension holds for those of parts in the Metadata API's own layout, in lower case. In an SFDX project all end in .xml.
func IsExtension(extension string) bool {
	return strings.HasPrefix(extension, ".data") || strings.HasPrefix(extension, ".mkt") ||
		slices.Contains([]string{".object", ".objectsourcetargetmap", ".fieldsrctrgtrelationship", ".marketsegmentdefinition"}, extension)
}

// Add takes a file, by its path with slashes, and reports whether that is such a part.
func (k *Kit) Add(file, text string) (bool, error) {
	name, _, _ := strings.Cut(path.Base(file), ".")
	if strings.HasPrefix(strings.TrimSpace(text), "<") {
		return k.addXML(part{file, name}, text)
	}
	document, err := export.ParseJSON(text)
	return err == nil && k.findJSON(part{file, name}, document, 0), nil
}

func (k *Kit) renamedPayload(p payload) payload {
	if v, err := export.ParseJSON(k.renamed(p.Source())); err == nil {
		p.Value = v
	}
	return p
}

// renameParts gives the model objects and fields that are declared, mapped and related their names in Tarn.
func (k *Kit) renameParts() {
	k.spelled() // from the names as they were written
	for i, o := range k.declared {
		for j, f := range o.Fields {
			o.Fields[j].Name = k.fieldOf(o.name, f.Name)
		}
		k.declared[i].name = k.renamed(o.name)
	}
	for i, m := range k.objectMaps {
		for j, f := range m.Fields {
			m.Fields[j].Target = k.fieldOf(m.Target, f.Target[strings.LastIndex(f.Target, ".")+1:])
		}
		k.objectMaps[i].Target = k.renamed(m.Target)
	}
	for i, f := range k.fieldMaps {
		k.fieldMaps[i].Source, k.fieldMaps[i].Target = k.unprefixed(f.Source), k.renamed(f.Target)
	}
	for i, r := range k.relationships {
		k.relationships[i].Source, k.relationships[i].Target = k.renamed(r.Source), k.renamed(r.Target)
	}
}

// Definition is one to add.
type Definition struct {
	Section, Name string
	Settings      project.Map
	Detail        string
	// ToSupply is what the kit does not say of it.
	ToSupply string
}

// Target names the model object of a mapping.
func (d Definition) Target() string {
	target, _ := find(d.Settings, func(item project.Item) bool { return item.Key == "to" }).Value.(string)
	return target
}

// References names those of its fields that refer to an object. One that the project has gains that.
func (d Definition) References() (names []string) {
	for _, field := range d.Fields() {
		if _, isMap := field.Value.(project.Map); isMap {
			names = append(names, field.Key)
		}
	}
	return names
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

// Setting is where the parts go.
type Setting struct {
	Project *project.Project
	// Derived lists what transforms write, in the project and in the kit.
	Derived []schema.Name
	// Keys has, by Name.ID, the keys of what the kit's graphs write.
	Keys map[string][]string
	// Whole is set for a folder. A lone file's mapping waits for its stream, which another file may describe.
	Whole bool
}

type translation struct {
	*Kit
	Setting
	Result
	known   *model.Model
	lake    []*lakeObject
	objects []*object
}

// Translate gives the definitions in the order in which data flows through them.
func (k *Kit) Translate(setting Setting) Result {
	t := &translation{Kit: k, Setting: setting, known: model.Of(setting.Project), Result: Result{Problems: k.refused}}
	k.renameParts()
	t.noteAbsent()
	t.gatherLake()
	mappings := t.gatherMappings()
	t.relateAll()
	insights, segments := each(t, k.insights, t.insight), t.segmentsOf() // which may declare references, so types are fitted after
	t.fit(mappings)
	t.Definitions = slices.Concat(t.streams(), t.models(), each(t, mappings, t.mapping), each(t, k.rulesets, t.ruleset), insights, segments)
	return t.Result
}

// noteAbsent names the parts that the kit lists and the folder lacks.
func (t *translation) noteAbsent() {
	for _, listed := range t.listed {
		if t.Whole && !t.present[listed.Kind+" "+t.unprefixed(listed.Name)] {
			t.warnf(listed.part, "the kit lists the %s %s, which is not in the folder; retrieve it, and import again", listed.Kind, listed.Name)
		}
	}
}

func (t *translation) isDerived(layer schema.Layer, object string) bool {
	return slices.ContainsFunc(t.Derived, func(name schema.Name) bool { return name.ID() == schema.Name{Layer: layer, Object: object}.ID() })
}

// find gives the first item that fits, or the zero value.
func find[T any](items []T, fits func(T) bool) (found T) {
	if at := slices.IndexFunc(items, fits); at >= 0 {
		found = items[at]
	}
	return found
}

// each gives one definition of a name, since a kit repeats a part for each that needs it. It names a repeat that differs.
func each[T interface{ at() project.Position }](t *translation, parts []T, translate func(T) *Definition) (all []Definition) {
	var places []project.Position
	for _, p := range parts {
		d := translate(p)
		if d == nil {
			continue
		}
		switch first := slices.IndexFunc(all, func(other Definition) bool { return strings.EqualFold(other.Name, d.Name) }); {
		case first < 0:
			all, places = append(all, *d), append(places, p.at())
		case !reflect.DeepEqual(all[first].meaning(), d.meaning()):
			t.note(project.Faultf(p.at(), "this %s is left out, since %s has another of that name; remove the one that is out of date, or rename one", d.Name, places[first].File))
		}
	}
	return all
}

func (d Definition) meaning() project.Map {
	return slices.DeleteFunc(slices.Clone(d.Settings), func(item project.Item) bool { return item.Key == "description" || item.Key == "" })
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

// objectName is also safe as a folder's name.
func objectName(apiName string) string { return export.Nameable(schema.ParseName(apiName).Object) }

func layerOf(apiName string) schema.Layer { return schema.ParseName(apiName).Layer }
