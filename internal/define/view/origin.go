package view

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// Origin is where a column gets its values: a field of an object, or else an expression over a node's columns.
// Both are unset for a measure and the like.
type Origin struct {
	Table *schema.Table
	Field schema.Field
	Expr  plan.Expr
	Over  plan.Node
}

// OriginsOf follows a column down to where it is read or computed. A union gives one origin per input.
func OriginsOf(n plan.Node, column *plan.Column) []Origin {
	type place struct {
		node   plan.Node
		column *plan.Column
	}
	var origins []Origin
	seen := map[place]bool{}
	var follow func(plan.Node, *plan.Column)
	follow = func(n plan.Node, column *plan.Column) {
		if seen[place{n, column}] {
			return
		}
		seen[place{n, column}] = true
		position := slices.Index(n.Columns(), column)
		switch n := n.(type) {
		case *plan.Scan:
			field, _ := n.Table.Field(n.Fields[position])
			origins = append(origins, Origin{Table: n.Table, Field: field})
		case *plan.Project:
			if source, ok := n.Exprs[position].(*plan.Column); ok {
				follow(n.Input, source)
			} else {
				origins = append(origins, Origin{Expr: n.Exprs[position], Over: n.Input})
			}
		case *plan.Union:
			for _, input := range n.Inputs {
				follow(input, input.Columns()[position])
			}
		default:
			inputs := plan.Inputs(n)
			if i := slices.IndexFunc(inputs, func(input plan.Node) bool { return slices.Contains(input.Columns(), column) }); i >= 0 {
				follow(inputs[i], column)
			} else {
				origins = append(origins, Origin{})
			}
		}
	}
	follow(n, column)
	return origins
}

// ReferenceOf names the model object whose key the column always holds, if there is one.
func ReferenceOf(n plan.Node, column *plan.Column) (object string) {
	for _, origin := range OriginsOf(n, column) {
		target := origin.Field.References
		if table := origin.Table; target == "" && table != nil && table.Name.Layer == schema.Model && len(table.Key) > 0 && origin.Field.Name == table.Key[0] {
			target = table.Name.Object
		}
		if target == "" || object != "" && object != target {
			return ""
		}
		object = target
	}
	return object
}
