package plan

import "github.com/tarndata/tarn/internal/schema"

// Origin is what an object's system fields say about its rows. An empty text is stored as null.
type Origin struct {
	Qualifier, DataSource, DataSourceObject string
}

// Constant is the value of a system field in every row: a text, or nil.
func (o Origin) Constant(table *schema.Table, field string) schema.Value {
	text := map[string]string{
		schema.QualifierOf(table.Identifier): o.Qualifier,
		schema.DataSource:                    o.DataSource,
		schema.DataSourceObject:              o.DataSourceObject,
	}[field]
	if text == "" {
		return nil
	}
	return text
}

// WithSystemFields yields one column per field of the table, in order: the input's column of that name if it has
// one, and otherwise the system field's value, or null.
func WithSystemFields(input Node, table *schema.Table, origin Origin) Node {
	project := &Project{Input: input, Cols: ColumnsFor(table.Fields)}
	for _, field := range table.Fields {
		var value Expr = Null(field.Type)
		if column := Find(input, field.Name); column != nil {
			value = Convert(column, field.Type)
		} else if field.Name == schema.JoinedKey {
			value = Key(Exprs(FindAll(input, table.Key))...)
		} else if constant, isText := origin.Constant(table, field.Name).(string); isText {
			value = Text(constant)
		}
		project.Exprs = append(project.Exprs, value)
	}
	return project
}
