package bind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// storedField is one field of one read of an object.
type storedField struct {
	scan *plan.Scan
	name string
}

// qualifierCheck looks for ids that are used without the qualifier that says whose they are.
type qualifierCheck struct {
	catalog  Catalog
	origins  map[*plan.Column]storedField
	compared map[storedField]bool // read by some condition
	fixed    map[storedField]bool // equal to a constant
	warnings []string
}

func (b *binder) qualifierWarnings(root plan.Node) []string {
	q := &qualifierCheck{catalog: b.Catalog, origins: map[*plan.Column]storedField{}, compared: map[storedField]bool{}, fixed: map[storedField]bool{}}
	var joined []*plan.Column
	for _, n := range plan.Nodes(root) {
		q.trace(n)
		switch n.(type) {
		case *plan.Filter, *plan.Join:
			for _, condition := range plan.ExprsOf(n) {
				joined = append(joined, q.readCondition(condition)...)
			}
		}
	}
	for _, column := range joined {
		if id, qualifier, values := q.qualifiedID(column); values != nil && !q.compared[qualifier] {
			q.warn("the join on %s.%s leaves out %s, so equal ids from %s match each other; compare %[3]s as well",
				id, qualifier, values)
		}
	}
	for _, groups := range b.groupings {
		for _, column := range groups {
			id, qualifier, values := q.qualifiedID(column)
			isGroup := func(other *plan.Column) bool { return q.origins[other] == qualifier }
			if values != nil && !q.fixed[qualifier] && !slices.ContainsFunc(groups, isGroup) {
				q.warn("the grouping by %s.%s leaves out %s, so equal ids from %s fall into one group; group by %[3]s as well",
					id, qualifier, values)
			}
		}
	}
	return q.warnings
}

func (q *qualifierCheck) trace(n plan.Node) {
	switch n := n.(type) {
	case *plan.Scan:
		for i, column := range n.Cols {
			q.origins[column] = storedField{n, n.Fields[i]}
		}
	case *plan.Project:
		for i, value := range n.Exprs {
			if column, ok := value.(*plan.Column); ok {
				q.origins[n.Cols[i]] = q.origins[column]
			}
		}
	case *plan.Union:
		for i, column := range n.Inputs[0].Columns() {
			q.origins[n.Cols[i]] = q.origins[column]
		}
	}
}

// readCondition lists the columns that a condition equates with other columns.
func (q *qualifierCheck) readCondition(condition plan.Expr) (joined []*plan.Column) {
	for _, column := range plan.ColumnsOf(condition) {
		q.compared[q.origins[column]] = true
	}
	plan.Visit(condition, func(part plan.Expr) {
		call, ok := part.(*plan.Call)
		if !ok || call.Func != "=" && call.Func != "same" {
			return
		}
		for side, arg := range call.Args {
			column, ok := arg.(*plan.Column)
			switch other := plan.ColumnsOf(call.Args[1-side]); {
			case !ok:
			case len(other) == 0:
				q.fixed[q.origins[column]] = true
			case q.origins[other[0]] != q.origins[column] || call.Func == "=":
				joined = append(joined, column)
			}
		}
	})
	return joined
}

// qualifiedID gives no values unless the column holds a model object's ids, and those can have several qualifiers.
func (q *qualifierCheck) qualifiedID(column *plan.Column) (id, qualifier storedField, values []string) {
	if id = q.origins[column]; id.scan == nil {
		return id, qualifier, nil
	}
	table := id.scan.Table
	stored, _ := table.Field(id.name)
	companion, hasCompanion := table.Field(schema.QualifierOf(id.name))
	switch {
	case !hasCompanion:
	case stored.References != "":
		values = table.Qualifiers
		if target := q.peek(schema.Name{Layer: schema.Model, Object: stored.References}); target != nil {
			values = target.Qualifiers
		}
	case table.Name.Layer == schema.Model && slices.Contains(table.Key, id.name):
		values = table.Qualifiers
	}
	if len(values) < 2 {
		values = nil
	}
	return id, storedField{id.scan, companion.Name}, values
}

func (q *qualifierCheck) warn(format string, id, qualifier storedField, values []string) {
	warning := fmt.Sprintf(format, id.scan.Table.Name.Object, id.name, qualifier.name, strings.Join(values, " and "))
	if !slices.Contains(q.warnings, warning) {
		q.warnings = append(q.warnings, warning)
	}
}

// peek looks at an object that the query does not read, through Peek if the catalog counts reads.
func (q *qualifierCheck) peek(name schema.Name) *schema.Table {
	if catalog, ok := q.catalog.(interface {
		Peek(schema.Name) *schema.Table
	}); ok {
		return catalog.Peek(name)
	}
	table, _ := q.catalog.Table(name)
	return table
}
