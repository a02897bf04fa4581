package graph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/define/view"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Survey is what a graph shows about its sources and outputs before any of them is defined.
type Survey struct {
	Sources []*Source
	Outputs []Output
	// Problems holds what no choice of sources would mend, and warnings.
	Problems []project.Problem
}

// Source is an object that a graph loads.
type Source struct {
	Name schema.Name
	// Fields are those loaded by name. Open is set if others may be used too.
	Fields []SourceField
	Open   bool
	// Key is the field that is the object's key by Salesforce's convention, if that is loaded.
	Key string
}

// SourceField is a field of a Source. Its Type is schema.Null unless its use or its name shows one.
type SourceField struct {
	// Name is the name to define; Loaded is the graph's. They differ for X__c beside X.
	Name, Loaded string
	Type         schema.Type
}

// Output is an object that a graph writes.
type Output struct {
	Name schema.Name
	// Fields and Key are empty if the graph has a fault.
	Fields, Key []string
	// NeedsKey and NeedsQualifier are set when the project must give them under outputs:.
	NeedsKey, NeedsQualifier bool
}

type survey struct {
	sources map[string]*Source // by Name.ID
	changed bool
}

// Survey compiles the graph over made-up sources of text, and notes the types that it converts them to.
// defined gives the key of a source that the project has already, or nil.
func (g *Graph) Survey(defined func(schema.Name) []string) *Survey {
	v, result := &survey{sources: map[string]*Source{}}, &Survey{}
	c := newCompiler(g)
	for _, n := range g.nodes {
		if name := c.loadedObject(n); n.is("load") && name.Object != "" && !c.written[name.ID()] && len(n.faults) == 0 {
			if v.sources[name.ID()] == nil {
				v.sources[name.ID()] = &Source{Name: name}
				result.Sources = append(result.Sources, v.sources[name.ID()])
			}
			v.sources[name.ID()].add(n)
		}
	}
	// A type that is found can show another, through a join or a comparison.
	const mostPasses = 3
	for pass := 0; pass == 0 || v.changed && pass < mostPasses; pass++ {
		c, v.changed, result.Outputs = newCompiler(g), false, nil
		c.survey = v
		c.table = func(name schema.Name) (*schema.Table, error) { return v.sources[name.ID()].table(defined(name)), nil }
		c.compileNodes(g.nodes)
		for _, writers := range g.targets() {
			result.Outputs = append(result.Outputs, c.surveyTarget(writers))
		}
	}
	result.Problems = slices.Concat(c.problems, g.checkTargets())
	return result
}

func (c *compiler) surveyTarget(writers []*node) Output {
	t, ok := c.target(writers, project.Shape{})
	output := Output{Name: t.name}
	if ok {
		output.Fields, output.Key = frame{fields: t.rows.Columns()}.names(), t.shape.Key.Values()
		output.NeedsKey = t.keyless || t.keyDerived && len(writers) > 1
		output.NeedsQualifier = t.name.Layer == schema.Model && !t.shape.Qualifier.Field.IsSet()
	}
	return output
}

var auditTimes = []string{"createddate", "lastmodifieddate", "systemmodstamp"}

// crmTypes are those of the CRM's common standard fields, which are the same in every object that has one.
var crmTypes = map[string]schema.Type{
	"Amount": schema.Number, "ExpectedRevenue": schema.Number, "AnnualRevenue": schema.Number, "Probability": schema.Number,
	"NumberOfEmployees": schema.Number, "Quantity": schema.Number, "UnitPrice": schema.Number, "ListPrice": schema.Number,
	"TotalPrice": schema.Number, "TotalAmount": schema.Number,
	"CloseDate": schema.Date, "ActivityDate": schema.Date, "LastActivityDate": schema.Date, "Birthdate": schema.Date,
}

// UsualType is the type that a field of that name has in every org, or else schema.Null.
func UsualType(name string, fromCRM bool) schema.Type {
	switch {
	case slices.Contains(auditTimes, schema.FieldID(name)):
		return schema.Datetime
	case fromCRM:
		return crmTypes[name]
	}
	return schema.Null
}

func (s *Source) add(load *node) {
	names := load.parameters.Get("fields").Names()
	loaded := &Source{Open: len(names) == 0}
	// In a dataset that a recipe made, an Id may repeat.
	hasID := load.dataset().Get("type").Enum() != "analyticsdataset"
	for _, name := range names {
		f := SourceField{Name: name, Loaded: name, Type: UsualType(name, load.isConnected())}
		if hasID && (name == "Id" || schema.SameField(name, "Id") && !load.isConnected()) {
			loaded.Key = name
		}
		loaded.Fields = append(loaded.Fields, f)
	}
	s.Merge(loaded)
}

// Merge adds what another use shows about the same object. It leaves out the fields that Data 360 adds by itself.
func (s *Source) Merge(other *Source) {
	s.Open, s.Key = s.Open || other.Open, cmp.Or(s.Key, other.Key)
	for _, f := range other.Fields {
		if i := slices.IndexFunc(s.Fields, func(known SourceField) bool { return strings.EqualFold(known.Loaded, f.Loaded) }); i >= 0 {
			s.Fields[i].Type = cmp.Or(s.Fields[i].Type, f.Type)
		} else if !isPlatformField(f.Name) && f.Name != "" {
			s.Fields = append(s.Fields, f)
		}
	}
	loaded := make([]string, len(s.Fields))
	for i, f := range s.Fields {
		loaded[i] = f.Loaded
	}
	for i, name := range loaded {
		if hasTwin(name, loaded) {
			s.Fields[i].Name = besideStandard(name)
		}
	}
}

func (s *Source) table(key []string) *schema.Table {
	shape := schema.Shape{Name: s.Name}
	for _, f := range s.Fields {
		if f.Type == schema.Null {
			f.Type = schema.Text
		}
		shape.Fields = append(shape.Fields, schema.Field{Name: schema.PlainField(f.Name), Type: f.Type})
	}
	if len(key) == 0 && s.Key != "" {
		key = []string{s.Key}
	} else if len(key) == 0 {
		key = []string{project.RowKey}
	}
	for _, name := range key {
		if !slices.ContainsFunc(shape.Fields, func(f schema.Field) bool { return schema.SameField(f.Name, name) }) {
			shape.Fields = append(shape.Fields, schema.Field{Name: schema.PlainField(name), Type: schema.Text, System: true})
		}
	}
	shape.Key = key
	return shape.Table()
}

// note records that a column is used as a type, for the source fields that it passes on unchanged.
func (v *survey) note(rows plan.Node, column *plan.Column, t schema.Type) {
	if v == nil || t.Kind == schema.KindNull || t.Kind == schema.KindText || !slices.Contains(rows.Columns(), column) {
		return
	}
	if t.IsNumeric() {
		t = schema.Number
	}
	for _, origin := range view.OriginsOf(rows, column) {
		if origin.Table == nil {
			continue
		}
		fields := v.sources[origin.Table.Name.ID()].Fields
		i := slices.IndexFunc(fields, func(f SourceField) bool { return schema.SameField(f.Name, origin.Field.Name) })
		if i >= 0 && fields[i].Type == schema.Null {
			fields[i].Type, v.changed = t, true
		}
	}
}

// noteFormula notes the conversions that a formula leaves unsaid. A field that it converts itself really is text.
func (v *survey) noteFormula(f frame, syntax sql.Expr, value plan.Expr) {
	if v == nil {
		return
	}
	var converted []*plan.Column
	Inspect(syntax, func(part sql.Node) {
		var arg sql.Expr
		if cast, ok := part.(*sql.Cast); ok {
			arg = cast.Arg
		} else if call, ok := part.(*sql.Call); ok && len(call.Args) > 0 && strings.HasPrefix(strings.ToLower(call.Name), "to_") {
			arg = call.Args[0]
		}
		if name, ok := arg.(*sql.Name); ok {
			converted = append(converted, f.find(strings.Join(name.Parts, ".")))
		}
	})
	plan.Visit(value, func(part plan.Expr) {
		if cast, ok := part.(*plan.Cast); ok {
			if column, ok := cast.Arg.(*plan.Column); ok && !slices.Contains(converted, column) {
				t := cast.T
				if t.IsTime() { // a date function also takes a datetime, which loses nothing
					t = schema.Datetime
				}
				v.note(f.rows, column, t)
			}
		}
	})
}
