package segment

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// relation is a criterion that a member meets by having a row among some others. It is nil after a fault.
type relation struct {
	model.Related
	// evidence holds, for any member, the values that decide; shown picks them.
	evidence model.Related
	shown    []*plan.Column
}

func (r *relation) require(rows plan.Node, key []*plan.Column, met bool) plan.Node {
	switch {
	case r == nil:
		return rows
	case met:
		return r.Join(plan.Semi, rows, key)
	}
	return r.Join(plan.Anti, rows, key)
}

func (r *relation) test(rows plan.Node, key []*plan.Column) (plan.Node, plan.Expr) {
	if r == nil {
		return rows, plan.Bool(false)
	}
	join := r.Join(plan.Mark, rows, key)
	join.Mark = plan.NewColumn("criterion is met", schema.Boolean)
	return join, join.Mark
}

// relationOf is false for a criterion on the member's own fields, and for one made of others.
func (c *compiler) relationOf(criterion *project.Criterion) (*relation, bool) {
	switch {
	case criterion.Related.IsSet():
		return c.related(criterion), true
	case criterion.Insight.IsSet():
		return c.measured(criterion), true
	case criterion.Segment.IsSet():
		return c.nested(criterion.Segment), true
	}
	return nil, false
}

// require keeps the rows that meet a criterion, or those that miss it. What must hold by itself becomes a join
// that drops rows at once, so that later criteria see fewer.
func (c *compiler) require(rows plan.Node, criterion *project.Criterion, met bool) plan.Node {
	if criterion.Not != nil {
		return c.require(rows, criterion.Not, !met)
	}
	if met && criterion.Has("all") || !met && criterion.Has("any") {
		for _, part := range slices.Concat(criterion.All, criterion.Any) {
			rows = c.require(rows, part, met)
		}
		return rows
	}
	if relation, ok := c.relationOf(criterion); ok {
		return relation.require(rows, c.key, met)
	}
	rows, holds := c.test(rows, criterion)
	if !met {
		holds = negated(holds)
	}
	return plan.Where(rows, holds)
}

func negated(condition plan.Expr) plan.Expr { return plan.Not(plan.IsTrue(condition)) }

// test extends the rows so that a condition over them is true exactly where the criterion is met.
func (c *compiler) test(rows plan.Node, criterion *project.Criterion) (plan.Node, plan.Expr) {
	if relation, ok := c.relationOf(criterion); ok {
		return relation.test(rows, c.key)
	}
	var holds plan.Expr
	switch {
	case criterion.Not != nil:
		rows, holds = c.test(rows, criterion.Not)
		return rows, negated(holds)
	case criterion.Where.IsSet():
		return c.condition(criterion.Where, rows, c.of.Table)
	}
	var parts []plan.Expr
	for _, part := range slices.Concat(criterion.All, criterion.Any) {
		rows, holds = c.test(rows, part)
		parts = append(parts, holds)
	}
	switch {
	case len(parts) == 0:
		return rows, plan.Bool(criterion.Has("all"))
	case criterion.Has("all"):
		return rows, plan.And(parts...)
	}
	return rows, plan.Or(parts...)
}

// value binds a formula that gives one value for each row. It is nil after a fault.
func (c *compiler) value(text project.Text, rows plan.Node, object *schema.Table) (plan.Node, plan.Expr) {
	extended, value, err := bind.Expr(text.Value, rows, c.options(object))
	if c.failed(text, err) {
		return rows, nil
	}
	// A window would see only the rows that earlier criteria left, and explode would repeat them.
	for n := extended; n != rows && len(plan.Inputs(n)) > 0; n = plan.Inputs(n)[0] {
		switch n.(type) {
		case *plan.Window, *plan.Unnest:
			c.faultf(text.At, "a criterion looks at one row at a time, so it cannot hold a window function or explode; compute that in an insight")
			return rows, nil
		}
	}
	return extended, value
}

func (c *compiler) condition(text project.Text, rows plan.Node, object *schema.Table) (plan.Node, plan.Expr) {
	rows, value := c.value(text, rows, object)
	return rows, c.asCondition(text, value)
}

func (c *compiler) asCondition(text project.Text, value plan.Expr) plan.Expr {
	if value == nil {
		return plan.Bool(false)
	}
	holds, err := plan.Condition(plan.SQL, value)
	if c.failed(text, err) {
		return plan.Bool(false)
	}
	return holds
}
