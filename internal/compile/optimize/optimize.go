// Package optimize rewrites plans into the form that the maintainer relies on: filters near the scans, joins with
// keys, every order total, and no unused column. It does no I/O.
package optimize

import "github.com/tarndata/tarn/internal/compile/plan"

// Plan is Plans for one plan that the embedded engine runs.
func Plan(root plan.Node) plan.Node { return ExactFloats(Plans(root)...)[0] }

// Plans gives plans with the same columns and rows as the roots. What they shared stays shared.
func Plans(roots ...plan.Node) []plan.Node {
	return Prune(exactVariances(fillNearest(breakTies(PushFilters(roots...))))...)
}
