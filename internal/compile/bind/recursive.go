package bind

import (
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// MaxRecursion is how often a recursive query's second part may find more rows. Each time is a step of the plan.
const MaxRecursion = 32

const recursionAdvice = "a recursive query is a part that does not read it, then UNION or UNION ALL, then one part that does; " +
	"put any WITH, ORDER BY or LIMIT outside it"

// recursive binds an entry of WITH that reads itself.
func (e env) recursive(named sql.NamedQuery) plan.Node {
	self := &namedQuery{name: named.Name, earlier: e.with}
	e.with = self
	q := named.Query
	op, ok := q.Body.(*sql.SetOperation)
	if !ok || op.Operator != "UNION" || op.ByName || q.With != nil || q.OrderBy != nil || q.Limit != nil || q.Offset != nil {
		return e.failRows(named, "%s", recursionAdvice)
	}
	last := len(op.Inputs) - 1
	level := e.withColumnNames(e.setOperation(&sql.SetOperation{Pos: op.Pos, Operator: op.Operator, All: op.All, Inputs: op.Inputs[:last]}), named.Alias)
	next := func(rows plan.Node) plan.Node {
		self.rows, self.uses = rows, 0
		found := e.beside().body(op.Inputs[last])
		if self.uses > 1 {
			e.fail(op.Inputs[last], "the recursive part reads %s %d times; read it once", named.Name, self.uses)
		}
		return found
	}
	columns := e.lastingTypes(op, level.Columns(), next)
	union := &plan.Union{Cols: columns}
	if e.err != nil {
		return standInRows()
	}
	if keys := e.facts.Keys(level); len(keys) > 0 {
		union.LikelyKey = mapSlice(keys[0], func(column *plan.Column) *plan.Column { return columns[slices.Index(level.Columns(), column)] })
	}
	level = plan.As(converted(level, columns), plan.Fresh(columns))
	size := 0
	for range MaxRecursion + 1 {
		union.Inputs = append(union.Inputs, level)
		size, e.sizes.nodes[level] = size+e.sizes.ofNode(level), 1 // each level is shared, so it is not written out again
		if level = plan.As(converted(next(level), columns), plan.Fresh(columns)); e.err != nil {
			return standInRows()
		}
		if !op.All {
			level = plan.Distinct(level, level.Columns()...)
		}
	}
	var rows plan.Node = union
	if !op.All {
		rows = plan.Distinct(union, columns...)
		level = plan.JoinOn(plan.Anti, level, rows, level.Columns(), columns)
	}
	beyond, count := plan.CountRows(level)
	message := fmt.Sprintf("%s still finds rows after %d rounds, which is the most for WITH RECURSIVE; look for a cycle, or stop it with a condition on the depth. "+
		"For a series use GENERATE_SERIES", named.Name, MaxRecursion)
	rows = &plan.Join{Kind: plan.Semi, Left: rows, Right: plan.Where(beyond, plan.Apply("demand", schema.Boolean, plan.Compare("=", count, plan.Int(0)), plan.Text(message)))}
	e.sizes.nodes[rows] = size
	return rows
}

// lastingTypes widens the first part's columns until they hold what the recursive part makes of them.
func (e env) lastingTypes(op *sql.SetOperation, columns []*plan.Column, next func(plan.Node) plan.Node) []*plan.Column {
	const mostWidenings = 4
	at := func(int) sql.Node { return op.Inputs[len(op.Inputs)-1] }
	for range mostWidenings {
		wider := e.commonColumns("UNION", [][]*plan.Column{columns, next(plan.Empty(columns)).Columns()}, at)
		if e.err != nil || slices.EqualFunc(wider, columns, func(a, b *plan.Column) bool { return a.T.SameStorage(b.T) }) {
			return wider
		}
		for _, column := range wider {
			if column.T.Kind == schema.KindNumber {
				column.T = schema.NumberOf(schema.MaxPrecision, column.T.Scale)
			}
		}
		columns = wider
	}
	e.fail(at(0), "the types of this part's columns grow with each round; CAST them")
	return nil
}
