package graph

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/schema"
)

// jsonTable has a row per element of one array of a document, or per document. It also has the fields of the table
// that holds it.
type jsonTable struct {
	// path lists the members that lead to the array, joined by dots. It is empty for the document.
	path, name string
	frame
}

// flattenJSON yields the input with the document's own values. Each array in the document's schema makes a table for
// extractTable, named as its member unless "tables" gives its path another name.
func flattenJSON(s *site) frame {
	source := s.source(s.parameters, "sourceField")
	shape := cmp.Or(s.parameters.Get("jsonSchemaDetails").Get("schema"), s.parameters.Get("schema")).Parsed()
	if shape.Get("properties", "items") == nil {
		s.failf(`"jsonSchemaDetails" needs a JSON Schema in "schema", with "properties" or "items"`)
	}
	if s.failed {
		return frame{}
	}
	f, document := *s.input(), s.cast(source, schema.Text)
	if items := shape.Get("items"); items != nil {
		f, document = s.elements(f, document, "$")
		shape = items
	}
	tables := s.nameTables(s.jsonTables(f, document, shape, "", source.Name))
	f = tables[0].frame
	f.tables = tables
	return f
}

func (s *site) listedTables() []*export.Value {
	listed := s.parameters.Get("tables")
	if listed.Kind() == export.Object {
		return listed.Members()
	}
	return listed.Items()
}

// listedName is the name that "tables" gives the value at a path, if it gives one.
func (s *site) listedName(path string) string {
	for _, table := range s.listedTables() {
		if f := first(table.Get("fields").Items(), func(f *export.Value) bool { return attributePath(f) == path }); f != nil {
			return f.Name()
		}
	}
	return ""
}

func attributePath(field *export.Value) string {
	return pathDecoration.Replace(field.Get("attributePath").Text())
}

func (s *site) elements(f frame, document plan.Expr, path string) (frame, plan.Expr) {
	rows := &plan.Unnest{
		Input: f.rows, List: s.call("json_elements", document, plan.Text(path)),
		Element: plan.NewColumn("element", schema.Text), Ordinal: plan.NewColumn("position", schema.Integer),
	}
	f.rows, f.identity = rows, append(slices.Clip(f.identity), rows.Ordinal)
	return f, rows.Element
}

// jsonMember is a value or an array within an object.
type jsonMember struct {
	keys  []string
	shape *export.Value
}

// within is its path in the document, given that of its table.
func (m jsonMember) within(table string) string {
	return strings.TrimPrefix(table+"."+strings.Join(m.keys, "."), ".")
}

func (m jsonMember) jsonPath() string {
	path := "$"
	for _, key := range m.keys {
		quoted, _ := json.Marshal(key) // a string always encodes
		path += "." + string(quoted)
	}
	return path
}

func membersOf(shape *export.Value, keys []string) (members []jsonMember) {
	for _, property := range shape.Get("properties").Members() {
		if path := append(slices.Clip(keys), property.Key); property.Get("properties") != nil {
			members = append(members, membersOf(property, path)...)
		} else {
			members = append(members, jsonMember{path, property})
		}
	}
	return members
}

// jsonTables gives the table of the objects in document, then those of the arrays within them.
func (s *site) jsonTables(f frame, document plan.Expr, shape *export.Value, path, name string) []jsonTable {
	held := f.hold(document)
	table := jsonTable{path: path, name: name, frame: f}
	table.fields = slices.Clone(f.fields)
	add := func(member string, value plan.Expr, shape *export.Value) {
		if table.find(member) != nil {
			member = name + "_" + member
		}
		var column *plan.Column
		table.rows, column = plan.Extend(table.rows, member, s.cast(value, jsonType(shape)))
		table.fields = append(table.fields, column)
	}
	members := membersOf(shape, nil)
	if len(members)+len(f.fields) > MaxColumns {
		s.failf("its schema gives a table more than %d fields; remove some", MaxColumns)
		return []jsonTable{table}
	}
	if len(members) == 0 {
		add(name, held, shape)
	}
	for _, member := range members {
		if member.shape.Get("items") == nil {
			add(cmp.Or(s.listedName(member.within(path)), strings.Join(member.keys, "_")), s.call("json_value", held, plan.Text(member.jsonPath())), member.shape)
		}
	}
	tables := []jsonTable{table}
	for _, member := range members {
		if items := member.shape.Get("items"); items != nil {
			inner, element := s.elements(table.frame, held, member.jsonPath())
			tables = append(tables, s.jsonTables(inner, element, items, member.within(path), strings.Join(member.keys, "_"))...)
		}
	}
	tables[0].frame = table.reshape(fieldsOf(table.fields))
	return tables
}

func jsonType(shape *export.Value) schema.Type {
	kinds := shape.Get("type").Names()
	switch format := shape.Get("format").Text(); {
	case slices.Contains(kinds, "integer"):
		return schema.Integer
	case slices.Contains(kinds, "number"):
		return schema.Number
	case slices.Contains(kinds, "boolean"):
		return schema.Boolean
	case format == "date":
		return schema.Date
	case format == "date-time":
		return schema.Datetime
	}
	return schema.Text
}

var pathDecoration = strings.NewReplacer("[*]", "", "[]", "", "$.", "", "$", "")

// innermost is the table that has all of some fields, since each has those of the tables that hold it.
func innermost(tables []jsonTable, fields []*export.Value) jsonTable {
	found := tables[0]
	for _, table := range tables {
		isInside := func(f *export.Value) bool { return strings.HasPrefix(attributePath(f), table.path+".") }
		if len(table.path) > len(found.path) && slices.ContainsFunc(fields, isInside) {
			found = table
		}
	}
	return found
}

func (s *site) nameTables(tables []jsonTable) []jsonTable {
	for _, entry := range s.listedTables() {
		name, path := cmp.Or(entry.Key, entry.Name()), entry.Get("path", "jsonPath", "source")
		if path == nil {
			if fields := entry.Get("fields").Items(); len(fields) > 0 {
				table := innermost(tables, fields)
				table.name = name
				tables = append(tables, table)
			}
			continue
		}
		i := slices.IndexFunc(tables, func(t jsonTable) bool { return t.path == pathDecoration.Replace(path.Text()) })
		if i < 0 {
			s.failf("the table %s has the path %q, which is not an array of the schema", name, path.Text())
			continue
		}
		tables[i].name = name
	}
	return tables
}

func extractTable(s *site) frame {
	wanted := s.required(s.parameters, "source")
	var names []string
	for _, table := range s.input().tables {
		if strings.EqualFold(table.name, wanted) || table.path == pathDecoration.Replace(wanted) {
			return table.frame
		}
		names = append(names, table.name)
	}
	if len(names) == 0 {
		s.failf("its source must be a flattenJson node")
	} else {
		s.failf("unknown table %q%s", wanted, suggest(wanted, names))
	}
	return frame{}
}
