package plan

import (
	"slices"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/schema"
)

// NewScan reads every field of a table into new columns.
func NewScan(table *schema.Table) *Scan {
	return &Scan{Table: table, Fields: table.FieldNames(), Cols: ColumnsFor(table.Fields)}
}

// ColumnsFor makes a new column per field.
func ColumnsFor(fields []schema.Field) []*Column {
	columns := make([]*Column, len(fields))
	for i, field := range fields {
		columns[i] = NewColumn(field.Name, field.Type)
	}
	return columns
}

// Find is the node's column with any spelling of that name, or nil.
func Find(n Node, name string) *Column {
	columns := n.Columns()
	if at := schema.IndexOfFieldFunc(columns, name, func(column *Column) string { return column.Name }); at >= 0 {
		return columns[at]
	}
	return nil
}

// FindAll is Find for several names.
func FindAll(n Node, names []string) []*Column {
	columns := make([]*Column, len(names))
	for i, name := range names {
		columns[i] = Find(n, name)
	}
	return columns
}

// Empty yields no rows.
func Empty(columns []*Column) Node { return &Values{Cols: columns} }

// Held yields a set's rows, by position, in the given columns.
func Held(columns []*Column, set *change.Set) *Temp {
	return &Temp{Set: set, Cols: columns, Rows: int64(set.Rows)}
}

// IsEmpty reports whether a node is known to yield no rows without running it.
func IsEmpty(n Node) bool {
	switch n := n.(type) {
	case *Values:
		return len(n.Rows) == 0
	case *Temp:
		return n.Rows == 0
	case *Filter, *Project, *Window, *Unnest, *Repeat, *Sort:
		return IsEmpty(Inputs(n)[0])
	case *Aggregate:
		return len(n.Groups) > 0 && IsEmpty(n.Input)
	case *Union:
		return !slices.ContainsFunc(n.Inputs, func(input Node) bool { return !IsEmpty(input) })
	case *Join:
		switch n.Kind {
		case Inner, Semi:
			return IsEmpty(n.Left) || IsEmpty(n.Right)
		case Left, Anti, Mark:
			return IsEmpty(n.Left)
		case Right, Full:
		}
	}
	return false
}

// Where filters by all the conditions that are not nil.
func Where(input Node, conditions ...Expr) Node {
	if condition := And(conditions...); condition != nil {
		return &Filter{Input: input, Where: condition}
	}
	return input
}

// Select keeps those columns, in that order.
func Select(input Node, columns ...*Column) Node {
	if slices.Equal(columns, input.Columns()) {
		return input
	}
	return &Project{Input: input, Cols: columns, Exprs: Exprs(columns)}
}

// Extend adds a computed column.
func Extend(input Node, name string, value Expr) (Node, *Column) {
	column := NewColumn(name, value.Type())
	return ExtendAs(input, column, value), column
}

// ExtendAs adds a given column.
func ExtendAs(input Node, column *Column, value Expr) Node {
	kept := input.Columns()
	return &Project{Input: input, Cols: withColumns(kept, column), Exprs: append(Exprs(kept), value)}
}

// As yields the input's columns, by position, as the given ones.
func As(input Node, columns []*Column) Node {
	if slices.Equal(columns, input.Columns()) {
		return input
	}
	if temp, ok := input.(*Temp); ok {
		return &Temp{Set: temp.Set, Name: temp.Name, Cols: columns, Rows: temp.Rows}
	}
	return &Project{Input: input, Cols: columns, Exprs: Exprs(input.Columns())}
}

// Padded yields the given columns, with nulls for those that the input lacks.
func Padded(input Node, columns []*Column) *Project {
	values, own := Nulls(columns), input.Columns()
	for i, column := range columns {
		if slices.Contains(own, column) {
			values[i] = column
		}
	}
	return &Project{Input: input, Cols: columns, Exprs: values}
}

// Rename yields the same rows in new columns, so that one node can be on both sides of a join.
func Rename(input Node) Node { return As(input, Fresh(input.Columns())) }

// Distinct yields each combination of the columns once. With no columns, that is one row if the input has any.
func Distinct(input Node, columns ...*Column) Node {
	if len(columns) == 0 {
		counted, rows := CountRows(input)
		return Select(Where(counted, Compare(">", rows, Int(0))))
	}
	return &Aggregate{Input: input, Groups: columns}
}

// CountRows yields the groups and each one's number of rows.
func CountRows(input Node, groups ...*Column) (Node, *Column) {
	rows := NewColumn("rows", schema.Integer)
	return &Aggregate{Input: input, Groups: groups, Measures: []Measure{{Col: rows, Func: "count"}}}, rows
}

// UnionAll yields the rows of all inputs, matched by position, in the first one's columns.
func UnionAll(inputs ...Node) Node {
	columns := inputs[0].Columns()
	inputs = slices.DeleteFunc(slices.Clone(inputs), IsEmpty)
	switch len(inputs) {
	case 0:
		return Empty(columns)
	case 1:
		return As(inputs[0], columns)
	}
	return &Union{Inputs: inputs, Cols: columns}
}

// JoinOn joins where the columns are equal by position, with nulls equal.
func JoinOn(kind JoinKind, left, right Node, leftColumns, rightColumns []*Column) *Join {
	keys := make([]JoinKey, len(leftColumns))
	for i := range keys {
		keys[i] = JoinKey{Left: leftColumns[i], Right: rightColumns[i], NullsEqual: true}
	}
	return &Join{Kind: kind, Left: left, Right: right, Keys: keys}
}

// Ascending sorts by each column in turn, with nulls first.
func Ascending(columns ...*Column) []SortKey {
	order := make([]SortKey, len(columns))
	for i, column := range columns {
		order[i] = SortKey{Col: column, NullsFirst: true}
	}
	return order
}

// Reversed sorts from the other end.
func Reversed(order []SortKey) []SortKey {
	reversed := make([]SortKey, len(order))
	for i, key := range order {
		reversed[i] = SortKey{Col: key.Col, Descending: !key.Descending, NullsFirst: !key.NullsFirst}
	}
	return reversed
}

// OrderBy sorts without a limit.
func OrderBy(input Node, order ...SortKey) Node {
	return &Sort{Input: input, Order: order, Limit: NoLimit}
}

// Take keeps the first rows in the given order.
func Take(input Node, limit int64, order ...SortKey) Node {
	return &Sort{Input: input, Order: order, Limit: limit}
}
