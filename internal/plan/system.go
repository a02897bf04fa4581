package plan

import "github.com/tarndata/tarn/internal/schema"

// Origin is what an object's system fields say about its rows. An empty text is stored as null.
type Origin struct {
	Qualifier, DataSource, DataSourceObject string
}

// WithSystemFields yields one column per field of the table, in order: the input's column of that name if it has
// one, and otherwise the system field's value, or null.
func WithSystemFields(input Node, table *schema.Table, origin Origin) Node {
	constants := map[string]string{
		schema.QualifierOf(table.Identifier): origin.Qualifier,
		schema.DataSource:                    origin.DataSource,
		schema.DataSourceObject:              origin.DataSourceObject,
	}
	project := &Project{Input: input, Cols: ColumnsFor(table.Fields)}
	for _, field := range table.Fields {
		var value Expr = Null(field.Type)
		if column := Find(input, field.Name); column != nil {
			value = Convert(column, field.Type)
		} else if field.Name == schema.JoinedKey {
			value = Key(Exprs(FindAll(input, table.Key))...)
		} else if constant := constants[field.Name]; constant != "" {
			value = Text(constant)
		}
		project.Exprs = append(project.Exprs, value)
	}
	return project
}
