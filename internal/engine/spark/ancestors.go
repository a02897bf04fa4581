package spark

import (
	"context"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// ancestors climbs a level with each job, and skips pairs already found, so cycles end and depths are least.
// Spark's recursive queries cannot look at earlier levels.
func (s *Session) ancestors(ctx context.Context, n *plan.Ancestors) (plan.Node, error) {
	self, parent := plan.NewColumn("self", n.Self.T), plan.NewColumn("parent", n.Parent.T)
	pairs := &plan.Project{Input: n.Input, Cols: []*plan.Column{self, parent}, Exprs: []plan.Expr{n.Self, n.Parent}}
	edges, err := s.write(ctx, plan.Distinct(plan.Where(pairs, plan.NotNull(self)), self, parent))
	if err != nil {
		return nil, err
	}
	level, err := s.write(ctx, &plan.Project{Input: plan.Distinct(edges, self), Cols: n.Columns(), Exprs: []plan.Expr{self, self, plan.Int(0)}})
	known := &plan.Parquet{Cols: n.Columns(), FieldIDs: []int{1, 2, 3}}
	for depth := 0; err == nil && !plan.IsEmpty(level); depth++ {
		if known.Paths = append(known.Paths, level.(*plan.Parquet).Paths...); depth == plan.MaxHierarchyDepth {
			break
		}
		climbed := &plan.Join{Left: level, Right: plan.Where(edges, plan.NotNull(parent)), Keys: []plan.JoinKey{{Left: n.Ancestor, Right: self}}}
		reached := []*plan.Column{n.Node, parent}
		fresh := plan.JoinOn(plan.Anti, plan.Distinct(climbed, reached...), known, reached, known.Cols[:2])
		next := &plan.Literal{Value: int64(depth + 1), T: schema.Integer}
		level, err = s.write(ctx, &plan.Project{Input: fresh, Cols: n.Columns(), Exprs: []plan.Expr{n.Node, parent, next}})
	}
	if len(known.Paths) == 0 {
		return plan.Empty(n.Columns()), err
	}
	return known, err
}
