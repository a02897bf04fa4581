package schema

import "slices"

// Shape is what a definition says about its object. Table adds the system fields that follow from it.
type Shape struct {
	Name   Name
	Fields []Field
	Key    []string
	// NullableKey is set when even a single key field may be null.
	NullableKey bool
	Qualifier   string
	Category    Category
	EventTime   string
}

// Table is the object as it is stored: the fields, then _key if the key cannot be an Iceberg identifier,
// the key's qualifier, DataSource and DataSourceObject. A field that the definition supplies is not added again.
func (s Shape) Table() *Table {
	table := &Table{Name: s.Name, Fields: slices.Clone(s.Fields), Category: s.Category, EventTime: s.EventTime}
	if table.Category == "" {
		table.Category = Other
	}
	if s.Qualifier != "" {
		table.Qualifiers = []string{s.Qualifier}
	}
	for i := range table.Fields {
		table.Fields[i].System = table.Fields[i].System || IsSystemName(table.Fields[i].Name)
	}
	table.Identifier = JoinedKey
	for _, name := range s.Key {
		field, _ := table.Field(name)
		table.Key = append(table.Key, field.Name)
		if len(s.Key) == 1 && !s.NullableKey && field.Type.Kind != KindFloat {
			table.Identifier = field.Name
		}
	}
	for _, name := range []string{table.Identifier, QualifierOf(table.Identifier), DataSource, DataSourceObject} {
		if i := table.Index(name); i < 0 {
			table.Fields = append(table.Fields, Field{Name: name, Type: Text, System: true})
		} else if name != table.Identifier {
			table.Fields[i].System = true
		}
	}
	return table
}
