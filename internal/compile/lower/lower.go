// Package lower rewrites optimized plans into operators whose change is cheap to find. It does no I/O.
package lower

import (
	"github.com/tarndata/tarn/internal/compile/optimize"
	"github.com/tarndata/tarn/internal/compile/plan"
)

// Plans gives plans with the same columns and rows as the roots. An aggregate's arguments are then columns, and a
// window's functions share one order and one kind of Reach, unless one of them reads its whole partition.
func Plans(roots ...plan.Node) []plan.Node {
	l := lowering{plan.NewFacts()}
	for _, rewrite := range []func(plan.Node) plan.Node{withoutSort, firstRows, simplerMeasures, splitWindow} {
		roots = plan.MapAll(roots, rewrite)
	}
	roots = optimize.Prune(roots...) // a threshold is known by the columns that are no longer read
	for _, rewrite := range []func(plan.Node) plan.Node{l.threshold, l.join, simplerMeasures, plainArguments, distinctValues} {
		roots = plan.MapAll(roots, rewrite)
	}
	return optimize.Prune(roots...)
}

type lowering struct{ facts *plan.Facts }

// withoutSort drops an order that decides nothing.
func withoutSort(n plan.Node) plan.Node {
	if sort, ok := n.(*plan.Sort); ok && sort.Limit == plan.NoLimit && sort.Offset == 0 {
		return sort.Input
	}
	return n
}

func readsClock(e plan.Expr) bool { return len(plan.ClocksOf(e)) > 0 }

// mirrored gives each comparison for its operands swapped.
var mirrored = map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "<>": "<>"}
