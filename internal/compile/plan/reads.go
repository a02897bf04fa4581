package plan

import "slices"

// ReadsAny reports whether an expression reads a column that the node yields.
func ReadsAny(e Expr, n Node) bool {
	columns := n.Columns()
	return slices.ContainsFunc(ColumnsOf(e), func(column *Column) bool { return slices.Contains(columns, column) })
}

// ReadsOnly reports whether an expression reads some of those columns, and no others.
func ReadsOnly(e Expr, columns []*Column) bool {
	read := ColumnsOf(e)
	return len(read) > 0 && Covers(columns, read)
}
