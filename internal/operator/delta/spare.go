package delta

import (
	"errors"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
)

// RebuildMayPass reports whether a rebuild might get past an error of Advance. Advance computes each operator's
// change in full, while the engine may never compute a value for a row that a later join, filter or limit drops.
func (p *Program) RebuildMayPass(err error) bool {
	var fault *engine.ValueError
	return errors.As(err, &fault) && slices.ContainsFunc(plan.Nodes(p.roots()...), func(n plan.Node) bool {
		switch n.(type) {
		case *plan.Join, *plan.Filter, *plan.Sort:
			return true
		}
		return false
	})
}
