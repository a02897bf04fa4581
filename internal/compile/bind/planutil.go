package bind

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

type columnSet map[*plan.Column]bool

func setOf(columns []*plan.Column) columnSet {
	set := make(columnSet, len(columns))
	for _, column := range columns {
		set[column] = true
	}
	return set
}

func (s columnSet) has(column *plan.Column) bool { return s[column] }

func (s columnSet) isReadBy(exprs ...plan.Expr) bool {
	return slices.ContainsFunc(plan.ColumnsOf(exprs...), s.has)
}

// among keeps those of the columns that are in the set.
func (s columnSet) among(columns []*plan.Column) []*plan.Column {
	return slices.DeleteFunc(slices.Clone(columns), func(column *plan.Column) bool { return !s[column] })
}

// readsOf lists the columns that the expressions anywhere in a plan read.
func readsOf(root plan.Node) []*plan.Column {
	var exprs []plan.Expr
	for _, n := range plan.Nodes(root) {
		exprs = append(exprs, plan.ExprsOf(n)...)
	}
	return plan.ColumnsOf(exprs...)
}

func distinctColumns(lists ...[]*plan.Column) []*plan.Column {
	return plan.ColumnsOf(plan.Exprs(slices.Concat(lists...))...)
}

func substitution(from, to []*plan.Column) map[*plan.Column]plan.Expr {
	by := make(map[*plan.Column]plan.Expr, len(from))
	for i, column := range from {
		by[column] = to[i]
	}
	return by
}

func oneRow() plan.Node { return &plan.Values{Rows: []schema.Row{{}}} }

// asColumns yields each value as a column, extending the input with those that it does not have.
func asColumns(input plan.Node, values ...plan.Expr) (plan.Node, []*plan.Column) {
	kept := input.Columns()
	own := setOf(kept)
	extended := &plan.Project{Input: input, Cols: slices.Clone(kept), Exprs: plan.Exprs(kept)}
	columns := make([]*plan.Column, len(values))
	for i, value := range values {
		if column, ok := value.(*plan.Column); ok && own[column] {
			columns[i] = column
			continue
		}
		name := "value"
		if read := plan.ColumnsOf(value); len(read) > 0 {
			name = read[0].Name
		}
		columns[i] = plan.NewColumn(name, value.Type())
		extended.Cols, extended.Exprs = append(extended.Cols, columns[i]), append(extended.Exprs, value)
		input = extended
	}
	return input, columns
}

// firstPerGroup applies a Sort's offset and limit within each group. It adds a column.
func firstPerGroup(sorted *plan.Sort, groups []*plan.Column) plan.Node {
	place := plan.NewColumn("place", schema.Integer)
	numbering := plan.WindowFunc{Measure: plan.Measure{Col: place, Func: "row_number"}, Order: sorted.Order}
	numbered := &plan.Window{Input: sorted.Input, Partition: groups, Funcs: []plan.WindowFunc{numbering}}
	if sorted.Limit == 1 {
		return plan.Where(numbered, plan.Compare("=", place, plan.Int(sorted.Offset+1)))
	}
	wanted := plan.Compare(">", place, plan.Int(sorted.Offset))
	if last := sorted.Offset + sorted.Limit; sorted.Limit != plan.NoLimit && last >= 0 {
		wanted = plan.And(wanted, plan.Compare("<=", place, plan.Int(last)))
	}
	return plan.Where(numbered, wanted)
}

// partsOf lists the expressions directly inside another.
func partsOf(e plan.Expr) []plan.Expr {
	switch e := e.(type) {
	case *plan.Call:
		return e.Args
	case *plan.Cast:
		return []plan.Expr{e.Arg}
	case *plan.Case:
		var parts []plan.Expr
		for _, when := range e.Whens {
			parts = append(parts, when.Condition, when.Result)
		}
		return append(parts, e.Else)
	}
	return nil
}

// withParts is the same operation over other parts, given in the order of partsOf.
func withParts(e plan.Expr, parts []plan.Expr) plan.Expr {
	switch e := e.(type) {
	case *plan.Call:
		return &plan.Call{Func: e.Func, Args: parts, T: e.T}
	case *plan.Cast:
		return &plan.Cast{Arg: parts[0], T: e.T, Try: e.Try}
	case *plan.Case:
		whens := make([]plan.When, len(e.Whens))
		for i := range whens {
			whens[i] = plan.When{Condition: parts[2*i], Result: parts[2*i+1]}
		}
		return &plan.Case{Whens: whens, Else: parts[len(parts)-1], T: e.T}
	}
	return e
}

// alike is plan.Equal that stops at the first difference, for comparing every part of one expression with others.
func alike(a, b plan.Expr) bool {
	var sameOperation bool
	switch a := a.(type) {
	case *plan.Call:
		b, ok := b.(*plan.Call)
		sameOperation = ok && a.Func == b.Func
	case *plan.Cast:
		b, ok := b.(*plan.Cast)
		sameOperation = ok && a.Try == b.Try
	case *plan.Case:
		_, sameOperation = b.(*plan.Case)
	case *plan.Clock:
		_, sameOperation = b.(*plan.Clock)
	case *plan.Literal:
		b, ok := b.(*plan.Literal)
		sameOperation = ok && (a.Value == nil) == (b.Value == nil) && schema.Format(a.Value) == schema.Format(b.Value)
	}
	return a == b || sameOperation && a.Type().SameStorage(b.Type()) && slices.EqualFunc(partsOf(a), partsOf(b), alike)
}

func indexOfAlike(exprs []plan.Expr, wanted plan.Expr) int {
	return slices.IndexFunc(exprs, func(e plan.Expr) bool { return alike(e, wanted) })
}

func mapSlice[T, U any](items []T, convert func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = convert(item)
	}
	return results
}
