package graph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/schema"
)

func (n *node) isConnected() bool {
	return n.dataset().Get("type").Enum() == "connecteddataset" || n.dataset().Get("sourceObjectName") != nil
}

// loadedObject names what a load reads. A recipe may save a dataset under the name of the connected object that it
// loads, and then the source also carries its connection's name.
func (c *compiler) loadedObject(load *node) schema.Name {
	name := load.object()
	if name.Object == "" { // its author never chose one
		return schema.Name{Layer: schema.Lake, Object: "Unfinished_" + export.Nameable(load.id)}
	}
	if load.isConnected() && c.written[name.ID()] {
		name.Object += "_" + cmp.Or(load.dataset().Get("connectionName").Text(), "source")
	}
	return name
}

func load(s *site) frame {
	name, wanted := s.loadedObject(s.node), s.parameters.Get("fields").Names()
	if s.written[name.ID()] {
		return s.loadOwnOutput(name, wanted)
	}
	table, err := s.table(name)
	switch unfinished := s.node.object().Object == ""; {
	case err != nil && unfinished:
		s.failf(`"dataset" with a name is missing`)
		return frame{}
	case err != nil:
		s.failf("%v", err)
		return frame{}
	case unfinished:
		s.warnf("it names no dataset, so it reads %s; choose its dataset, or remove it", name)
	}
	scan := plan.NewScan(table)
	stored := frame{rows: scan, fields: scan.Cols, identity: plan.FindAll(scan, table.Key), open: s.survey != nil && len(wanted) == 0}
	if len(wanted) == 0 {
		wanted, s.loadsAll = table.VisibleNames(), true
	}
	var fields []field
	for _, name := range wanted {
		if !slices.ContainsFunc(fields, func(f field) bool { return f.name == name }) {
			fields = append(fields, field{name, s.storedField(stored, table, name, wanted)})
		}
	}
	return stored.reshape(fields)
}

func (s *site) storedField(stored frame, table *schema.Table, name string, loaded []string) plan.Expr {
	if column := stored.findExact(besideStandard(name)); column != nil && (!strings.HasSuffix(s.node.dataset().Get("type").Enum(), "object") || hasTwin(name, loaded)) {
		return column
	}
	if hasTwin(name, loaded) {
		return s.failf("%s and %s are both loaded, but are one name in Tarn; in %s, name the second %s", schema.PlainField(name), name, table.Name, besideStandard(name))
	}
	switch column := stored.find(name); {
	case column != nil:
		return column
	case isPlatformField(name):
		return plan.Null(schema.Text)
	}
	return s.failf("%s has no field %q%s", table.Name, name, suggest(schema.PlainField(name), table.VisibleNames()))
}

// hasTwin reports whether a custom field X__c stands beside a standard field X.
func hasTwin(name string, names []string) bool {
	plain := schema.PlainField(name)
	return plain != name && slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, plain) })
}

// besideStandard is how X__c is stored beside X: as X_c, which is Data 360's own spelling for a CRM custom field.
func besideStandard(name string) string {
	if plain := schema.PlainField(name); plain != name {
		return plain + "_c"
	}
	return name
}

// isPlatformField reports whether Data 360 adds a field of that name to objects by itself.
func isPlatformField(name string) bool {
	id := schema.FieldID(name)
	return strings.HasPrefix(id, "kq_") || strings.HasPrefix(id, "cdp_sys_") ||
		slices.Contains([]string{"datasource", "datasourceobject", "internalorganization"}, id)
}

// loadOwnOutput stands in for the dataset that a recipe reads back to keep its history. No step reads its own
// output, so this yields nothing, and the output keeps its rows instead.
func (s *site) loadOwnOutput(name schema.Name, wanted []string) frame {
	if s.dataset().Get("type").Enum() != "analyticsdataset" {
		s.failf("%s is both read and written; write to another object", name)
	}
	s.reread[name.ID()] = s.node
	columns := make([]*plan.Column, len(wanted))
	for i, name := range wanted {
		columns[i] = plan.NewColumn(name, schema.Text)
	}
	return frame{rows: plan.Empty(columns), fields: columns, open: len(wanted) == 0}
}
