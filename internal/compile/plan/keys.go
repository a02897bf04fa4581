package plan

import (
	"slices"

	"github.com/tarndata/tarn/internal/schema"
)

// Facts derives what is certain about nodes' rows, and remembers it.
type Facts struct {
	// Hopeful takes each likely key for a key. Whoever stores such rows must check it.
	Hopeful bool

	keys    map[Node][][]*Column
	notNull map[nodeColumn]bool
}

type nodeColumn struct {
	node   Node
	column *Column
}

// NewFacts knows nothing yet.
func NewFacts() *Facts {
	return &Facts{keys: map[Node][][]*Column{}, notNull: map[nodeColumn]bool{}}
}

// maxKeys bounds the alternatives kept per node, which multiply in joins.
const maxKeys = 24

// Keys lists sets of columns that tell a node's rows apart, with nulls equal, the most natural first.
// An empty set means that there is at most one row.
func (f *Facts) Keys(n Node) [][]*Column {
	keys, known := f.keys[n]
	if !known {
		for _, key := range f.deriveKeys(n) {
			key = ColumnsOf(Exprs(key)...)
			if len(keys) < maxKeys && !slices.ContainsFunc(keys, func(other []*Column) bool { return Covers(key, other) }) {
				keys = append(keys, key)
			}
		}
		f.keys[n] = keys
	}
	return keys
}

// IsUnique reports whether no two rows agree on those columns.
func (f *Facts) IsUnique(n Node, columns []*Column) bool {
	return slices.ContainsFunc(f.Keys(n), func(key []*Column) bool { return Covers(columns, key) })
}

// Covers reports whether every wanted column is among those available.
func Covers(available, wanted []*Column) bool {
	return !slices.ContainsFunc(wanted, func(column *Column) bool { return !slices.Contains(available, column) })
}

func (f *Facts) deriveKeys(n Node) [][]*Column {
	switch n := n.(type) {
	case *Scan:
		return scanKeys(n)
	case *Values:
		if len(n.Rows) <= 1 {
			return [][]*Column{{}}
		}
	case *Filter:
		return withoutConstants(f.Keys(n.Input), n.Where)
	case *Project:
		return projectKeys(f.Keys(n.Input), n)
	case *Join:
		return f.joinKeys(n)
	case *Aggregate:
		inputs := n.Input.Columns()
		constant := func(group *Column) bool {
			position := slices.Index(inputs, group)
			return position >= 0 && constantAt(n.Input, position) != nil
		}
		return [][]*Column{n.Groups, slices.DeleteFunc(slices.Clone(n.Groups), constant)}
	case *Window:
		keys := slices.Clone(f.Keys(n.Input))
		for _, function := range n.Funcs {
			if function.Func == "row_number" {
				keys = append(keys, withColumns(n.Partition, function.Col))
			}
		}
		return keys
	case *Union:
		return f.unionKeys(n)
	case *Unnest:
		if n.Ordinal != nil {
			return combine(f.Keys(n.Input), [][]*Column{{n.Ordinal}})
		}
	case *Sort:
		if n.Limit == 1 {
			return append(slices.Clone(f.Keys(n.Input)), nil)
		}
		return f.Keys(n.Input)
	case *Ancestors:
		return [][]*Column{{n.Node, n.Ancestor}}
	}
	return nil
}

func scanKeys(n *Scan) (keys [][]*Column) {
	candidates := [][]string{n.Table.Key}
	if key := n.Table.Key; len(key) == 2 && key[1] == schema.QualifierOf(key[0]) && len(n.Table.Qualifiers) == 1 {
		candidates = append(candidates, key[:1])
	}
	if n.Table.Identifier != "" {
		candidates = append(candidates, []string{n.Table.Identifier})
	}
	for _, fields := range candidates {
		var key []*Column
		for _, field := range fields {
			if i := slices.Index(n.Fields, field); i >= 0 {
				key = append(key, n.Cols[i])
			}
		}
		if len(key) == len(fields) {
			keys = append(keys, key)
		}
	}
	return keys
}

// withoutConstants adds each key less the columns that the condition fixes.
func withoutConstants(keys [][]*Column, condition Expr) [][]*Column {
	var fixed []*Column
	for _, part := range Conjuncts(condition) {
		if call, ok := part.(*Call); ok && call.Func == "=" {
			for side, arg := range call.Args {
				if column, ok := arg.(*Column); ok && len(ColumnsOf(call.Args[1-side])) == 0 {
					fixed = append(fixed, column)
				}
			}
		}
	}
	all := slices.Clone(keys)
	for _, key := range keys {
		all = append(all, slices.DeleteFunc(slices.Clone(key), func(c *Column) bool { return slices.Contains(fixed, c) }))
	}
	return all
}

func projectKeys(inputKeys [][]*Column, n *Project) (keys [][]*Column) {
	for _, inputKey := range inputKeys {
		spellings := [][]*Column{{}}
		for _, column := range inputKey {
			var copies [][]*Column
			for i, e := range n.Exprs {
				if e == Expr(column) {
					copies = append(copies, []*Column{n.Cols[i]})
				}
			}
			if i := slices.IndexFunc(n.Exprs, func(e Expr) bool { return shifts(e, column) || prints(e, column) }); len(copies) == 0 && i >= 0 {
				copies = [][]*Column{{n.Cols[i]}}
			}
			spellings = combine(spellings, copies)
		}
		keys = append(keys, spellings...)
	}
	for i, e := range n.Exprs {
		call, ok := e.(*Call)
		if !ok || call.Func != "key" {
			continue
		}
		joinsWholeKey := func(key []*Column) bool {
			return !slices.ContainsFunc(key, func(c *Column) bool { return !slices.Contains(call.Args, Expr(c)) })
		}
		if slices.ContainsFunc(inputKeys, joinsWholeKey) {
			keys = append(keys, []*Column{n.Cols[i]})
		}
	}
	return keys
}

// shifts reports whether e is an instant moved by a fixed span, as a window's end is. No two instants then meet.
func shifts(e Expr, column *Column) bool {
	call, ok := e.(*Call)
	if !ok || call.Func != "add_interval" || call.Args[0] != Expr(column) || column.T.Kind != schema.KindDatetime {
		return false
	}
	span, fixed := call.Args[1].(*Literal)
	unit, named := call.Args[2].(*Literal)
	return fixed && named && span.Value != nil && unit.Value == "millisecond"
}

// prints reports whether e is the column as text, which tells apart all that the column does.
func prints(e Expr, column *Column) bool {
	cast, ok := e.(*Cast)
	return ok && cast.Arg == Expr(column) && cast.T.Kind == schema.KindText && column.T.Kind != schema.KindFloat
}

// unionKeys needs a column that holds another constant in each input, and the inputs' keys in the same places.
func (f *Facts) unionKeys(n *Union) (keys [][]*Column) {
	if f.Hopeful && len(n.LikelyKey) > 0 {
		keys = append(keys, n.LikelyKey)
	}
	for position, label := range n.Cols {
		labels := map[string]bool{}
		for _, input := range n.Inputs {
			if constant := constantAt(input, position); constant != nil {
				labels[schema.FormatKey(constant.Value)] = true
			}
		}
		if len(labels) < len(n.Inputs) {
			continue
		}
		key := []*Column{label}
		for _, input := range n.Inputs {
			own := f.Keys(input)
			if len(own) == 0 {
				return keys
			}
			for _, column := range own[0] {
				key = append(key, n.Cols[slices.Index(input.Columns(), column)])
			}
		}
		keys = append(keys, key)
	}
	return keys
}

// constantAt is the constant that a node always yields at a position, or nil.
func constantAt(n Node, position int) *Literal {
	switch n := n.(type) {
	case *Filter:
		return constantAt(n.Input, position)
	case *Project:
		if column, ok := n.Exprs[position].(*Column); ok {
			return constantAt(n.Input, slices.Index(n.Input.Columns(), column))
		}
		constant, _ := n.Exprs[position].(*Literal)
		return constant
	}
	return nil
}

// KeyColumns lists each side's columns of the join's equalities.
func (n *Join) KeyColumns() (left, right []*Column) {
	for _, key := range n.Keys {
		left, right = append(left, key.Left), append(right, key.Right)
	}
	return left, right
}

func (f *Facts) joinKeys(n *Join) (keys [][]*Column) {
	left, right := f.Keys(n.Left), f.Keys(n.Right)
	if n.Kind.IsTest() || n.Nearest != nil {
		return left
	}
	leftColumns, rightColumns := n.KeyColumns()
	if (n.Kind == Inner || n.Kind == Left) && f.IsUnique(n.Right, rightColumns) {
		keys = append(keys, left...)
	}
	if (n.Kind == Inner || n.Kind == Right) && f.IsUnique(n.Left, leftColumns) {
		keys = append(keys, right...)
	}
	for _, pair := range combine(left, right) {
		// Unmatched rows of both sides look alike if every part of the key can be null.
		if n.Kind != Full || slices.ContainsFunc(pair, func(c *Column) bool { return f.NeverNull(n.Left, c) || f.NeverNull(n.Right, c) }) {
			keys = append(keys, pair)
		}
	}
	for _, equality := range n.Keys {
		if n.Kind == Inner || n.Kind == Left {
			keys = append(keys, respelled(keys, equality.Right, equality.Left, n.Kind == Inner)...)
		}
	}
	return keys
}

// respelled swaps a column for its equal. In an outer join that only holds where the key has both.
func respelled(keys [][]*Column, a, b *Column, alwaysEqual bool) (others [][]*Column) {
	swap := func(key []*Column, from, to *Column) {
		if i := slices.Index(key, from); i >= 0 && len(others) < maxKeys {
			others = append(others, slices.Replace(slices.Clone(key), i, i+1, to))
		}
	}
	for _, key := range keys {
		if alwaysEqual || slices.Contains(key, b) {
			swap(key, a, b)
		}
		if alwaysEqual {
			swap(key, b, a)
		}
	}
	return others
}

func combine(firsts, seconds [][]*Column) (keys [][]*Column) {
	for _, first := range firsts {
		for _, second := range seconds {
			if len(keys) < maxKeys {
				keys = append(keys, slices.Concat(first, second))
			}
		}
	}
	return keys
}

// NeverNull reports whether the node yields that column and it is certain to hold a value.
func (f *Facts) NeverNull(n Node, column *Column) bool {
	answer, known := f.notNull[nodeColumn{n, column}]
	if !known {
		i := slices.Index(n.Columns(), column)
		answer = i >= 0 && f.deriveNeverNull(n, column, i)
		f.notNull[nodeColumn{n, column}] = answer
	}
	return answer
}

func (f *Facts) deriveNeverNull(n Node, column *Column, position int) bool {
	switch n := n.(type) {
	case *Scan:
		key := n.Table.Key
		qualified := len(key) == 2 && key[1] == schema.QualifierOf(key[0]) && n.Table.Name.Layer == schema.Model
		return n.Fields[position] == n.Table.Identifier || qualified && n.Fields[position] == key[0]
	case *Project:
		switch e := n.Exprs[position].(type) {
		case *Column:
			return f.NeverNull(n.Input, e)
		case *Call:
			return e.Func == "key"
		}
	case *Join:
		return n.Kind != Right && n.Kind != Full && f.NeverNull(n.Left, column) ||
			(n.Kind == Inner || n.Kind == Right) && f.NeverNull(n.Right, column)
	case *Filter, *Aggregate, *Window, *Unnest, *Repeat, *Sort:
		return f.NeverNull(Inputs(n)[0], column)
	}
	return false
}
