package delta

import (
	"context"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/schema"
)

// Verify implements step.Operator. It runs the plans as written, with no lowering and no stored state.
func (p *Program) Verify(ctx context.Context, env *step.Env) ([]step.Difference, error) {
	r := p.newRun(ctx, env)
	var differences []step.Difference
	for i, root := range plan.MapAll(p.reference, r.fromScratch) {
		if difference := r.compare(p.outputs[i], r.hold(root)); difference.Missing+difference.Extra > 0 {
			differences = append(differences, difference)
		}
	}
	return differences, r.err
}

func (r *run) fromScratch(n plan.Node) plan.Node {
	if scan, ok := n.(*plan.Scan); ok {
		return r.input(scan).scan()
	}
	return plan.NodeAtTime(n, r.env.Now)
}

func (r *run) compare(output Output, expected plan.Node) step.Difference {
	table := output.Table
	difference := step.Difference{Object: table.Name.String()}
	stored := r.hold(r.newSource(table.Name, r.env.View.Table(table.Name), table.FieldNames(), plan.ColumnsFor(table.Fields)).scan())
	if output.History {
		stored = r.hold(withField(table, plan.Where(stored, plan.IsNull(plan.Find(stored, ValidTo))), ValidFrom, plan.Null(schema.Datetime)))
	}
	r.checkKey(output, expected)
	lacking := func(label string, rows, others plan.Node) int64 {
		unmatched := r.hold(r.unmatched(rows, others))
		for _, row := range r.collect(plan.Take(unmatched, rowsShownInErrors, plan.Ascending(keyOf(table, rows.Columns())...)...)) {
			difference.Examples = append(difference.Examples, label+DescribeRow(table, row))
		}
		return r.count(unmatched)
	}
	difference.Missing = lacking("missing: ", expected, stored)
	if !output.KeepsRows {
		difference.Extra = lacking("extra:   ", stored, expected)
		if difference.Missing+difference.Extra == 0 { // every row is right, but one may be stored twice
			difference.Extra = r.count(stored) - r.count(expected)
		}
	}
	return difference
}

// unmatched yields the rows that have no equal among the others.
func (r *run) unmatched(rows, others plan.Node) plan.Node {
	join := &plan.Join{Kind: plan.Anti, Left: rows, Right: others}
	for i, column := range rows.Columns() {
		other := others.Columns()[i]
		if column.T.Kind != schema.KindFloat {
			join.Keys = append(join.Keys, plan.JoinKey{Left: column, Right: other, NullsEqual: true})
			continue
		}
		join.On = plan.And(join.On, r.nearlyEqual(column, other))
	}
	return join
}

// nearlyEqual allows floats a difference of 1e-9, relative to their size when that is above 1.
func (r *run) nearlyEqual(a, b plan.Expr) plan.Expr {
	float := func(value float64) plan.Expr { return &plan.Literal{Value: value, T: schema.Float} }
	allowed := r.call("*", float(1e-9), r.call("greatest", float(1), r.call("abs", a)))
	return plan.Or(plan.Same(a, b), plan.Compare("<=", r.call("abs", r.call("-", a, b)), allowed))
}
