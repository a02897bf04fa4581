package view

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/optimize"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Spec is what a definition says about the object that a plan fills.
type Spec struct {
	Name schema.Name
	At   project.Position
	// Shape may leave the key out when it follows from the plan.
	Shape     project.Shape
	KeepsRows bool
	History   bool
	// Origin's DataSource and DataSourceObject are used; the qualifier comes from Shape.
	Origin plan.Origin
	// References names, by schema.FieldID, the model objects that fields refer to where their origin does not say.
	References map[string]string
}

// Finish adds to a transform's output what the rest of the project says about that object.
type Finish func(step.Catalog, *delta.Output)

// AsWritten is the Finish of a transform that is compiled by itself.
func AsWritten(step.Catalog, *delta.Output) {}

// Output derives the object's fields and key, and adds its system fields. It is nil after a fault.
func Output(rows plan.Node, spec Spec) (*delta.Output, []project.Problem) {
	b := builder{Spec: spec, rows: optimize.PushFilters(rows)[0], facts: plan.NewFacts()}
	shape := schema.Shape{Name: spec.Name, Fields: b.fields(), Qualifier: spec.Shape.Qualifier.Value, Category: spec.Shape.Category}
	if project.HasFaults(b.problems) {
		return nil, b.problems
	}
	shape.Key, shape.NullableKey = b.key()
	if shape.EventTime = b.eventTime(); spec.History {
		b.addHistory(&shape)
	}
	if project.HasFaults(b.problems) {
		return nil, b.problems
	}
	table := shape.Table()
	rows = b.qualify(table)
	if project.HasFaults(b.problems) {
		return nil, b.problems
	}
	spec.Origin.Qualifier = spec.Shape.Qualifier.Value
	return &delta.Output{Table: table, Rows: plan.WithSystemFields(rows, table, spec.Origin), KeepsRows: spec.KeepsRows, History: spec.History}, b.problems
}

type builder struct {
	Spec
	rows     plan.Node
	facts    *plan.Facts
	problems []project.Problem
}

func (b *builder) faultf(at project.Position, format string, args ...any) {
	b.problems = append(b.problems, project.Faultf(at, format, args...))
}

// lacksf reports a setting that the object needs.
func (b *builder) lacksf(code project.Code, format string, args ...any) {
	b.problems = append(b.problems, project.Faultf(b.At, format, args...).WithCode(code, ""))
}

func (b *builder) fields() (fields []schema.Field) {
	for _, column := range b.rows.Columns() {
		field := schema.Field{Name: schema.PlainField(column.Name), Type: column.T, References: b.References[schema.FieldID(column.Name)]}
		if field.Type == schema.Null {
			field.Type = schema.Text
		}
		if field.References == "" {
			field.References = ReferenceOf(b.rows, column)
		}
		if slices.ContainsFunc(fields, func(other schema.Field) bool { return schema.SameField(other.Name, field.Name) }) {
			b.faultf(b.At, "two columns of %s are named %s; give one another name with AS", b.Name, field.Name)
		}
		if slices.Contains([]string{"_version", "_change_type", "_file", "_position"}, strings.ToLower(field.Name)) {
			b.faultf(b.At, "%s is a name that Tarn keeps for itself; give the column another name with AS", field.Name)
		}
		fields = append(fields, field)
	}
	return fields
}

// column finds a column that the definition names.
func (b *builder) column(role string, name project.Text) *plan.Column {
	column := plan.Find(b.rows, name.Value)
	if column == nil {
		names := namesOf(b.rows.Columns())
		b.faultf(name.At, "the %s %s is not a column of %s%s; its columns are %s",
			role, name.Value, b.Name, schema.DidYouMean(schema.PlainField(name.Value), names), strings.Join(names, ", "))
	}
	return column
}

func namesOf(columns []*plan.Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = schema.PlainField(column.Name)
	}
	return names
}

func (b *builder) key() (names []string, nullable bool) {
	var key []*plan.Column
	for _, name := range b.Shape.Key {
		key = append(key, b.column("key", name))
	}
	derived := b.facts.Keys(b.rows)
	if len(derived) == 0 {
		hopeful := plan.NewFacts()
		hopeful.Hopeful = true
		derived = hopeful.Keys(b.rows)
	}
	switch {
	case slices.Contains(key, nil):
		return nil, false
	case len(key) > 0:
		b.problems = append(b.problems, keyWarnings(b.rows, key, b.facts, b.Name, b.Shape.Key[0].At)...)
	case len(derived) == 0:
		b.lacksf(project.NoKey, "no key for %s follows from the query; select the sources' keys%s, or add key: with the columns that tell rows apart", b.Name, qualifierAdvice(b.rows))
	default:
		key = derived[0]
		nullable = len(key) == 1 && !b.facts.NeverNull(b.rows, key[0])
		b.problems = append(b.problems, derivedKeyWarnings(b.rows, key, b.Name, b.At)...)
	}
	// A _key that was selected from a source stays only if it is the key; otherwise it would pass for this object's.
	if inherited := plan.Find(b.rows, schema.JoinedKey); inherited != nil {
		if b.facts.IsUnique(b.rows, []*plan.Column{inherited}) && len(b.Shape.Key) == 0 {
			return []string{schema.JoinedKey}, false
		}
		if len(key) != 1 || nullable {
			b.faultf(b.At, "%s needs the name _key for its own key; give the selected _key another name with AS", b.Name)
		}
	}
	return namesOf(key), nullable
}

// addHistory gives each state of a row its own times, and its own key.
func (b *builder) addHistory(shape *schema.Shape) {
	if b.Name.Layer == schema.Model {
		b.faultf(b.At, "%s is a model object, which has one row for each id, so it cannot have write: history; write a lake object", b.Name)
	}
	for _, name := range []string{delta.ValidFrom, delta.ValidTo, schema.JoinedKey} {
		if plan.Find(b.rows, name) != nil {
			b.faultf(b.At, "write: history adds %s to %s; give the selected column another name with AS", name, b.Name)
		}
	}
	if len(shape.Key) == 0 && !project.HasFaults(b.problems) {
		b.lacksf(project.NoKey, "write: history needs a key for %s; select a constant, and name it under key:", b.Name)
	}
	for _, name := range []string{delta.ValidFrom, delta.ValidTo} {
		shape.Fields = append(shape.Fields, schema.Field{Name: name, Type: schema.Datetime})
		b.rows, _ = plan.Extend(b.rows, name, plan.Null(schema.Datetime))
	}
	shape.Key = append(shape.Key, delta.ValidFrom)
}

// qualifierAdvice names the part of a source's key that is easy to miss, because * leaves it out.
func qualifierAdvice(rows plan.Node) string {
	for _, n := range plan.Nodes(rows) {
		scan, ok := n.(*plan.Scan)
		if !ok || len(scan.Table.Key) != 2 || len(scan.Table.Qualifiers) == 1 {
			continue
		}
		if key := scan.Table.Key; key[1] == schema.QualifierOf(key[0]) {
			return " (that of " + scan.Table.Name.Object + " is " + key[0] + " and " + key[1] + ")"
		}
	}
	return ""
}

func (b *builder) eventTime() string {
	if !b.Shape.EventTime.IsSet() {
		if b.Shape.Category == schema.Engagement {
			b.lacksf(project.NoEventTime, "%s is an engagement object, so it needs event_time: with a date or datetime column", b.Name)
		}
		return ""
	}
	column := b.column("event time", b.Shape.EventTime)
	if column == nil {
		return ""
	}
	if !column.T.IsTime() {
		b.faultf(b.Shape.EventTime.At, "the event time %s is %s; cast it to datetime, or choose another column", column.Name, column.T)
	}
	return schema.PlainField(column.Name)
}

// qualify fills the key's qualifier from a field, if asked, and makes it part of a model object's key.
func (b *builder) qualify(table *schema.Table) plan.Node {
	qualifier, rows := b.Shape.Qualifier, b.rows
	name := schema.QualifierOf(table.Identifier)
	selected := plan.Find(rows, name)
	var value plan.Expr
	switch {
	case qualifier.Field.IsSet():
		column := b.column("qualifier field", qualifier.Field)
		if column == nil {
			return rows
		}
		value = plan.Convert(column, schema.Text)
		// Data 360 also shows the qualifier under the name of the field that it comes from.
		if alias := schema.QualifierOf(schema.PlainField(column.Name)); table.Index(alias) < 0 {
			table.Fields = append(table.Fields, schema.Field{Name: alias, Type: schema.Text, System: true})
			rows, _ = plan.Extend(rows, alias, value)
		}
	case qualifier.Value != "":
		value = plan.Text(qualifier.Value)
	case b.Name.Layer == schema.Model:
		b.lacksf(project.NoQualifier, "%s is a model object, so it needs qualifier: TEXT or qualifier: {field: F} to say whose ids it holds", b.Name)
	}
	if value != nil {
		others := slices.DeleteFunc(slices.Clone(rows.Columns()), func(c *plan.Column) bool { return c == selected })
		rows = &plan.Project{Input: rows, Cols: append(slices.Clone(others), plan.NewColumn(name, schema.Text)), Exprs: append(plan.Exprs(others), value)}
	}
	if b.Name.Layer == schema.Model && qualifier.Field.IsSet() && len(table.Key) == 1 && table.Key[0] == table.Identifier {
		table.Key, table.Identifier = append(table.Key, name), schema.JoinedKey
		table.Fields = append(table.Fields, schema.Field{Name: schema.JoinedKey, Type: schema.Text, System: true})
	}
	return rows
}
