package model

import (
	"github.com/tarndata/tarn/internal/compile/lineage"
	"github.com/tarndata/tarn/internal/schema"
)

// AsWritten gives the mapped objects' declared shapes, and the links that their mappings state, even if those have faults.
func (m Mapped) AsWritten() (tables []*schema.Table, links []lineage.Link) {
	for _, object := range m.Objects {
		if len(object.Mappings) == 0 {
			continue
		}
		table := &schema.Table{Name: Name(object.Name)}
		for _, field := range object.Fields {
			table.Fields = append(table.Fields, schema.Field{Name: field.Name, Type: field.Type, System: field.System})
		}
		tables = append(tables, table)
		for _, mapping := range object.Mappings {
			source := sourceName(m.Catalog, mapping).String()
			for _, pair := range mapping.Fields {
				links = append(links, lineage.Link{From: lineage.Field{Object: source, Name: pair.Value.Value}, To: lineage.FieldOf(table, pair.Name), Kind: lineage.Copied})
			}
		}
	}
	return tables, links
}
