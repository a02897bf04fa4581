package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/schema"
)

// Qualified is a field that holds ids, with the field that says whose they are. Qualifier is empty if there is none.
type Qualified struct{ ID, Qualifier string }

// QualifiedField pairs a field of the table with its qualifier.
func QualifiedField(table *schema.Table, field string) Qualified {
	id, _ := table.Field(field)
	qualifier, _ := table.Field(schema.QualifierOf(id.Name))
	return Qualified{id.Name, qualifier.Name}
}

// KeyOf is what references to the table's rows hold. It is false for a key of several fields.
func KeyOf(table *schema.Table) (Qualified, bool) {
	key := table.Key
	if len(key) == 1 || len(key) == 2 && key[1] == schema.QualifierOf(key[0]) {
		return QualifiedField(table, key[0]), true
	}
	return Qualified{}, false
}

// SharesIDs reports whether two rows of the table may differ only in their qualifier.
func SharesIDs(table *schema.Table) bool { return len(table.Key) > 1 && len(table.Qualifiers) != 1 }

// MemberTable is the shape of an object that has at most one row for each row of another: Id, KQ_Id, and the fields.
func MemberTable(name schema.Name, of *schema.Table, fields ...schema.Field) *schema.Table {
	id, _ := of.Field(of.Key[0])
	key := []schema.Field{
		{Name: ID, Type: id.Type, References: of.Name.Object},
		{Name: schema.QualifierOf(ID), Type: schema.Text, System: true},
	}
	return &schema.Table{
		Name: name, Key: []string{key[0].Name, key[1].Name}, Identifier: schema.JoinedKey,
		Category: schema.Other, Qualifiers: of.Qualifiers,
		Fields: slices.Concat(key, fields, systemFields(schema.JoinedKey, schema.DataSource, schema.DataSourceObject)),
	}
}

func systemFields(names ...string) (fields []schema.Field) {
	for _, name := range names {
		fields = append(fields, schema.Field{Name: name, Type: schema.Text, System: true})
	}
	return fields
}

// keyQualifier names the field that says whose ids the object's key holds.
func (o *Object) keyQualifier() string {
	if len(o.Key) == 1 {
		return schema.QualifierOf(o.Key[0])
	}
	return schema.QualifierOf(schema.JoinedKey)
}

// table is the object as its mappings store it.
func (o *Object) table(catalog step.Catalog) *schema.Table {
	table := &schema.Table{
		Name: Name(o.Name), Key: append(slices.Clone(o.Key), o.keyQualifier()), Identifier: schema.JoinedKey,
		Category: cmp.Or(o.Category, schema.Other), EventTime: o.EventTime,
	}
	for _, field := range o.Fields {
		stored := schema.Field{Name: field.Name, Type: field.Type, System: field.System}
		if len(field.Targets) > 0 {
			stored.References = slices.Concat(existing(catalog, field.Targets), field.Targets)[0]
		}
		table.Fields = append(table.Fields, stored)
		if qualifier := schema.QualifierOf(field.Name); len(field.Targets) > 0 || qualifier == o.keyQualifier() {
			table.Fields = append(table.Fields, systemFields(qualifier)...)
		}
	}
	if len(o.Key) > 1 {
		table.Fields = append(table.Fields, systemFields(o.keyQualifier())...)
	}
	table.Fields = append(table.Fields, systemFields(schema.JoinedKey, schema.DataSource, schema.DataSourceObject)...)
	return table
}

// existing keeps the model objects that something writes.
func existing(catalog step.Catalog, objects []string) (found []string) {
	for _, object := range objects {
		for _, name := range catalog.Names() {
			if name.Layer == schema.Model && strings.EqualFold(name.Object, object) {
				found = append(found, name.Object)
			}
		}
	}
	return found
}
