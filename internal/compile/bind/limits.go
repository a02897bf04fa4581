package bind

import (
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
)

// The limits on one text. Parts and steps are counted as if each use of an alias or a WITH name were written out,
// because a short text can double them at every level.
const (
	MaxColumns    = 2000    // in one SELECT, FROM, GROUP BY or ORDER BY; also aggregates in one SELECT
	MaxSubqueries = 250     // inside expressions; also window functions in one SELECT
	MaxParts      = 500_000 // of all expressions
	MaxSteps      = 10_000  // of the plan
)

type sizes struct {
	exprs map[plan.Expr]int
	nodes map[plan.Node]int
	parts int // of the expressions bound so far
}

func newSizes() sizes { return sizes{exprs: map[plan.Expr]int{}, nodes: map[plan.Node]int{}} }

func (s *sizes) ofExpr(e plan.Expr) int {
	size, known := s.exprs[e]
	if known {
		return size
	}
	for _, part := range partsOf(e) {
		size += s.ofExpr(part)
	}
	s.exprs[e] = min(size+1, MaxParts+1)
	return s.exprs[e]
}

func (s *sizes) ofNode(n plan.Node) int {
	size, known := s.nodes[n]
	if known {
		return size
	}
	for _, input := range plan.Inputs(n) {
		size += s.ofNode(input)
	}
	s.nodes[n] = min(size+1, MaxSteps+1)
	return s.nodes[n]
}

func (b *binder) checkLimit(at sql.Node, count, limit int, what string) {
	if count > limit {
		b.fail(at, "this is too large: it has more than %d %s; split it into steps", limit, what)
	}
}

func (b *binder) checkPlanSize(at sql.Node, n plan.Node) {
	b.checkLimit(at, b.sizes.ofNode(n), MaxSteps, "steps when written out")
}
