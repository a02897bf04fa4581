package graph

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// frame is what a node yields.
type frame struct {
	rows plan.Node
	// fields are the columns of rows that later nodes can name.
	fields []*plan.Column
	// identity tells rows apart, with nulls equal, even after the graph drops its keys. It decides which row is
	// first, and keys a recipe's dataset. Where nothing uses it, the optimizer removes it.
	identity []*plan.Column
	// tables are those of a flattenJson node.
	tables []jsonTable
	// open is set, in a survey, when a source's fields are not known.
	open bool
}

// field is a named value over a frame's rows.
type field struct {
	name  string
	value plan.Expr
}

// The names of hidden columns.
const (
	identityPart   = "row key"
	joinedIdentity = "row keys"
)

func fieldsOf(columns []*plan.Column) []field {
	fields := make([]field, len(columns))
	for i, column := range columns {
		fields[i] = field{column.Name, column}
	}
	return fields
}

// find prefers the exact name, so that X and X__c can be different fields.
func (f frame) find(name string) *plan.Column {
	if column := f.findExact(name); column != nil {
		return column
	}
	id := looseName(name)
	return first(f.fields, func(c *plan.Column) bool { return looseName(c.Name) == id })
}

func (f frame) findExact(name string) *plan.Column {
	if column := first(f.fields, func(c *plan.Column) bool { return c.Name == name }); column != nil {
		return column
	}
	return first(f.fields, func(c *plan.Column) bool { return strings.EqualFold(c.Name, name) })
}

func looseName(name string) string {
	qualifiers := strings.LastIndexByte(name, '.') + 1
	return strings.ToLower(name[:qualifiers]) + schema.FieldID(name[qualifiers:])
}

func first[T any](items []T, matches func(T) bool) (item T) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		item = items[i]
	}
	return item
}

func (f frame) names() []string {
	names := make([]string, len(f.fields))
	for i, column := range f.fields {
		names[i] = column.Name
	}
	return names
}

// reshape yields exactly those fields, and keeps the identity.
func (f frame) reshape(fields []field) frame {
	project := &plan.Project{Input: f.rows}
	copies := map[plan.Expr]*plan.Column{}
	add := func(name string, value plan.Expr) *plan.Column {
		column, isColumn := value.(*plan.Column)
		if !isColumn || column.Name != name || copies[value] != nil {
			column = plan.NewColumn(name, value.Type())
		}
		if copies[value] == nil {
			copies[value] = column
		}
		project.Cols, project.Exprs = append(project.Cols, column), append(project.Exprs, value)
		return column
	}
	result := frame{rows: project, open: f.open, tables: f.tables}
	for _, field := range fields {
		result.fields = append(result.fields, add(field.name, field.value))
	}
	for _, part := range f.identity {
		if copies[part] == nil && part.Name == joinedIdentity {
			add(joinedIdentity, part)
		} else if copies[part] == nil {
			add(identityPart, part)
		}
		result.identity = append(result.identity, copies[part])
	}
	if slices.Equal(project.Cols, f.rows.Columns()) {
		result.rows = f.rows
	}
	return result
}

// with adds fields. One with the name of an existing field takes its place.
func (f frame) with(added ...field) frame {
	fields := fieldsOf(f.fields)
	for _, addition := range added {
		if i := slices.IndexFunc(fields, func(old field) bool { return strings.EqualFold(old.name, addition.name) }); i >= 0 {
			fields[i] = addition
		} else {
			fields = append(fields, addition)
		}
	}
	return f.reshape(fields)
}

// fresh yields the same rows in new columns, with a prefix on the fields' names.
func (f frame) fresh(prefix string) frame {
	old := f.rows.Columns()
	columns := plan.Fresh(old)
	moved := func(some []*plan.Column) (copies []*plan.Column) {
		for _, column := range some {
			copies = append(copies, columns[slices.Index(old, column)])
		}
		return copies
	}
	f.rows, f.fields, f.identity = plan.As(f.rows, columns), moved(f.fields), moved(f.identity)
	for _, column := range f.fields {
		column.Name = prefix + column.Name
	}
	return f
}

// hold gives a value a column of the rows, without making it a field.
func (f *frame) hold(value plan.Expr) *plan.Column {
	column, isColumn := value.(*plan.Column)
	if !isColumn {
		f.rows, column = plan.Extend(f.rows, "value", value)
	}
	return column
}

// where keeps the rows for which the condition holds.
func (f frame) where(condition plan.Expr) frame {
	f.rows = plan.Where(f.rows, condition)
	return f
}

// firstPer keeps the first row of each partition: by the given order, then by identity.
func (f frame) firstPer(partition []*plan.Column, order ...plan.SortKey) frame {
	for _, key := range plan.Ascending(f.identity...) {
		if !slices.ContainsFunc(order, func(other plan.SortKey) bool { return other.Col == key.Col }) {
			order = append(order, key)
		}
	}
	place := plan.Measure{Col: plan.NewColumn("place", schema.Integer), Func: "row_number"}
	f.rows = &plan.Window{Input: f.rows, Partition: distinct(partition), Funcs: []plan.WindowFunc{{Measure: place, Order: order}}}
	return f.where(plan.Compare("=", place.Col, plan.Int(1)))
}

func distinct(columns ...[]*plan.Column) []*plan.Column {
	return plan.ColumnsOf(plan.Exprs(slices.Concat(columns...))...)
}
