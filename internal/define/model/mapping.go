package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/view"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Declare gives one step for each mapped object: the union of its mappings.
func Declare(p *project.Project) ([]*step.Declaration, []project.Problem) {
	m := Of(p)
	var declarations []*step.Declaration
	for _, object := range m.Objects {
		if len(object.Mappings) == 0 {
			continue
		}
		declaration := &step.Declaration{
			Kind: step.Mapping, Name: object.Name, At: object.Mappings[0].At,
			Schedule: m.scheduleOf(object), Writes: []schema.Name{Name(object.Name)},
		}
		for _, mapping := range object.Mappings {
			declaration.Aliases = append(declaration.Aliases, mapping.Name)
		}
		if !object.broken {
			declaration.Compile = func(catalog step.Catalog) (*step.Compiled, []project.Problem) {
				c := &compiler{model: m, catalog: catalog, object: object, table: object.table(catalog), premises: premises{}}
				compiled := c.compile(declaration.ID())
				return compiled, c.problems
			}
		}
		declarations = append(declarations, declaration)
	}
	return declarations, m.problems
}

// scheduleOf is the schedule that the object's mappings give, since they run as one step.
func (m *Model) scheduleOf(object *Object) project.Scheduled {
	chosen := object.Mappings[0]
	for _, mapping := range object.Mappings {
		switch {
		case !mapping.Has("schedule"):
		case !chosen.Has("schedule"):
			chosen = mapping
		case mapping.Schedule != chosen.Schedule || mapping.Timezone != chosen.Timezone:
			m.faultf(object, mapping.Place("schedule"), "the mappings %s and %s both write %s, so they run together; give them one schedule",
				chosen.Name, mapping.Name, object.Name)
		}
	}
	return chosen.Scheduled
}

// compiler turns one object's mappings into its plan.
type compiler struct {
	model    *Model
	catalog  step.Catalog
	object   *Object
	table    *schema.Table
	problems []project.Problem
	premises premises
}

// feed is one mapping while it is compiled.
type feed struct {
	*project.Mapping
	source *plan.Scan
	kept   plan.Node            // the source's rows that meet where:
	values map[string]plan.Expr // by the stored name of the model's field
}

func (c *compiler) faultf(at project.Position, format string, args ...any) {
	c.problems = append(c.problems, project.Faultf(at, format, args...))
}

func (c *compiler) warnf(at project.Position, format string, args ...any) {
	c.problems = append(c.problems, project.Warningf(at, format, args...))
}

func (c *compiler) compile(id string) *step.Compiled {
	c.checkTargets()
	var feeds []*feed
	for _, mapping := range c.object.Mappings {
		if f := c.read(mapping); f != nil {
			c.qualify(f)
			feeds = append(feeds, f)
		}
	}
	if project.HasFaults(c.problems) {
		return nil
	}
	c.table.Qualifiers = c.model.qualifiersOf(c.catalog, c.table.Name).listed()
	union := &plan.Union{Cols: plan.ColumnsFor(c.table.Fields)}
	for _, f := range feeds {
		union.Inputs = append(union.Inputs, c.rows(f))
	}
	var rows plan.Node = union
	if len(feeds) == 1 {
		rows = union.Inputs[0]
	}
	blame := func(rows []schema.Row) string { return c.blame(feeds, rows) }
	return &step.Compiled{Operator: delta.Prepare(id, delta.Output{Table: c.table, Rows: rows, Blame: blame}), Audit: c.object.audit, Premises: c.premises}
}

// checkTargets reports references to objects that nothing defines, and references of the wrong type.
func (c *compiler) checkTargets() {
	for _, definition := range c.model.Project.Models {
		for _, field := range definition.Fields {
			if c.model.Object(definition.Name) != c.object || !field.References.IsSet() {
				continue
			}
			name := schema.ParseName(field.References.Value).Object
			target := c.model.Object(name)
			if target == nil && len(existing(c.catalog, []string{name})) == 0 {
				c.faultf(field.References.At, "%s refers to %s, which is not a model object%s", field.Name, name, schema.DidYouMean(name, c.model.names()))
			} else if target != nil && !target.broken {
				if key := target.Field(target.Key[0]); key.Type.Kind != field.Type.Kind {
					c.faultf(field.At, "%s is %s, but the key of %s is %s; give them one type", field.Name, field.Type, target.Name, key.Type)
				}
			}
		}
	}
}

// read resolves a mapping's source and fields. It is nil if the source cannot be read.
func (c *compiler) read(mapping *project.Mapping) *feed {
	source, err := c.catalog.Table(sourceName(c.catalog, mapping), schema.Lake)
	if err != nil {
		c.faultf(mapping.From.At, "%v", err)
		return nil
	}
	f := &feed{Mapping: mapping, source: plan.NewScan(source), values: map[string]plan.Expr{}}
	f.kept = c.filter(f)
	for _, pair := range mapping.Fields {
		field, known := c.table.Field(pair.Name)
		column := plan.Find(f.source, pair.Value.Value)
		switch {
		case !known || schema.IsSystemName(field.Name):
			c.faultf(pair.At, "%s has no field %s%s; to add one, list it under models: %s: fields:",
				c.object.Name, pair.Name, schema.DidYouMean(schema.PlainField(pair.Name), c.object.fieldNames()), c.object.Name)
		case column == nil:
			c.faultf(pair.Value.At, "%s has no field %s%s; its fields are %s", source.Name, pair.Value,
				schema.DidYouMean(schema.PlainField(pair.Value.Value), source.FieldNames()), strings.Join(source.VisibleNames(), ", "))
		case pairFor(mapping.Fields, field.Name) != pair:
			c.faultf(pair.At, "%s is mapped twice; keep one", field.Name)
		default:
			c.checkType(pair, source.Name, column, field)
			f.values[field.Name] = plan.Convert(column, field.Type)
		}
	}
	for _, key := range c.object.Key {
		if pairFor(mapping.Fields, key) == nil {
			c.faultf(mapping.Place("fields"), "the mapping %s does not fill %s, the key of %s; add it under fields:", mapping.Name, key, c.object.Name)
		}
	}
	return f
}

// filter applies where:, which sees one row of the source and no other object.
func (c *compiler) filter(f *feed) plan.Node {
	if !f.Where.IsSet() {
		return f.source
	}
	options := bind.Options{Dialect: plan.SQL, Catalog: Mapped{Model: c.model, Catalog: c.catalog}}
	rows, holds, err := bind.Expr(f.Where.Value, f.source, bind.ExprOptions{Options: options, Object: f.source.Table.Name})
	if err == nil {
		holds, err = plan.Condition(plan.SQL, holds)
	}
	switch {
	case err != nil:
		c.problems = append(c.problems, view.Fault(f.Where, err))
	case rows != plan.Node(f.source):
		c.faultf(f.Where.At, "a mapping's where: looks at one row, so it cannot hold a subquery or a window function; filter in a transform, and map that")
	default:
		return plan.Where(rows, holds)
	}
	return f.source
}

// sourceName keeps a bare name in the lake when it is also the name of the object that is being mapped.
func sourceName(catalog step.Catalog, mapping *project.Mapping) schema.Name {
	name := schema.ParseName(mapping.From.Value)
	inLake := schema.Name{Layer: schema.Lake, Object: name.Object}
	if name.Layer == "" && (strings.EqualFold(name.Object, schema.ParseName(mapping.To.Value).Object) ||
		slices.ContainsFunc(catalog.Names(), func(other schema.Name) bool { return other.ID() == inLake.ID() })) {
		return inLake
	}
	return name
}

// checkType allows the conversions that keep a value's meaning, and warns of those that round.
func (c *compiler) checkType(pair *project.Pair, source schema.Name, column *plan.Column, field schema.Field) {
	from, to := column.T, field.Type
	switch {
	case from.Kind == schema.KindDatetime && to.Kind == schema.KindDate:
		c.warnf(pair.Value.At, "%s is a datetime and %s is a date, so only its UTC day is kept", column.Name, field.Name)
	case to.Kind == schema.KindNumber && (from.Kind == schema.KindFloat || from.Scale > to.Scale):
		c.warnf(pair.Value.At, "%s is %s and %s is %s, so it is rounded to %d decimals", column.Name, from, field.Name, to, to.Scale)
	case !converts(from, to):
		c.faultf(pair.Value.At, "%s.%s is %s, but %s.%s is %s; give it that type where %s is defined, or cast it in a transform",
			source, column.Name, from, c.object.Name, field.Name, to, source.Object)
	}
}

// converts reports whether a mapping can fill a field of one type from a field of another.
func converts(from, to schema.Type) bool {
	whole := from.IsExact() && from.Scale == 0
	return from.Kind == to.Kind || from.IsTime() && to.IsTime() || whole && (to.Kind == schema.KindText || to.IsNumeric()) ||
		from.IsNumeric() && (to.Kind == schema.KindFloat || to.Kind == schema.KindNumber)
}

// rows yields a mapping's rows, with one column per field of the table.
func (c *compiler) rows(f *feed) plan.Node {
	origins := map[string]plan.Expr{schema.DataSourceObject: plan.Text(f.source.Table.Name.Object)}
	if column := plan.Find(f.source, schema.DataSource); column != nil {
		origins[schema.DataSource] = plan.Convert(column, schema.Text)
	}
	if c.object.IsStandard {
		origins[dataSourceID], origins[dataSourceObjectID] = origins[schema.DataSource], origins[schema.DataSourceObject]
	}
	mapped := &plan.Project{Input: f.kept}
	if f.Repeats == project.Latest {
		mapped.Input = c.latest(f)
	}
	for _, field := range c.table.Fields {
		value := f.values[field.Name]
		if value == nil {
			value = origins[field.Name]
		}
		if value != nil {
			mapped.Cols, mapped.Exprs = append(mapped.Cols, plan.NewColumn(field.Name, value.Type())), append(mapped.Exprs, value)
		}
	}
	return plan.WithSystemFields(mapped, c.table, plan.Origin{})
}

// latest keeps one row for each key and qualifier: the last modified, and of those the one with the source's highest key.
func (c *compiler) latest(f *feed) plan.Node {
	window := &plan.Window{Input: f.kept}
	for _, name := range c.table.Key {
		if value := f.values[name]; value != nil {
			var part *plan.Column
			window.Input, part = plan.Extend(window.Input, "key's "+name, value)
			window.Partition = append(window.Partition, part)
		}
	}
	by := plan.FindAll(f.source, f.source.Table.Key)
	if pair := pairFor(f.Fields, lastModified); pair != nil {
		by = slices.Insert(by, 0, plan.Find(f.source, pair.Value.Value))
	}
	place := plan.WindowFunc{Measure: plan.Measure{Col: plan.NewColumn("row's place", schema.Integer), Func: "row_number"}}
	for _, column := range plan.ColumnsOf(plan.Exprs(by)...) {
		place.Order = append(place.Order, plan.SortKey{Col: column, Descending: true})
	}
	window.Funcs = []plan.WindowFunc{place}
	return plan.Where(window, plan.Compare("=", place.Col, plan.Int(1)))
}

// blame names the mappings that gave rows with one key and qualifier.
func (c *compiler) blame(feeds []*feed, rows []schema.Row) string {
	var names []string
	for _, f := range feeds {
		fromSource := func(row schema.Row) bool {
			return row[c.table.Index(schema.DataSourceObject)] == f.source.Table.Name.Object
		}
		if slices.ContainsFunc(rows, fromSource) {
			names = append(names, fmt.Sprintf("%s (%s)", f.Name, f.At))
		}
	}
	if len(names) == 1 {
		return fmt.Sprintf("The mapping %s gives them all. Map %s from a field that is unique in its source, or keep one row with repeats: latest", names[0], strings.Join(c.object.Key, ", "))
	}
	return fmt.Sprintf("They come from the mappings %s. Give each source its own qualifier:, or make their keys differ", strings.Join(names, " and "))
}
