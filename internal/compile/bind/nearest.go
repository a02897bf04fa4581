package bind

import (
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
)

// asOf gives each left row the one right row with equal keys whose value is nearest, on the side that ON says.
func (e env) asOf(syntax *sql.Join, left, right plan.Node) plan.Node {
	const advice = "an ASOF join takes equalities between its sides, and one comparison such as a.time >= b.time"
	join := &plan.Join{Kind: plan.Left, Left: left, Right: right}
	if syntax.On == nil || syntax.Kind != sql.Inner && syntax.Kind != sql.Left || sql.IsLateral(syntax.Right) {
		return e.failRows(syntax, "write ASOF JOIN or ASOF LEFT JOIN, a table, and ON; %s", advice)
	}
	operators := map[string]string{"=": "=", "same": "same", "<": ">", "<=": ">=", ">": "<", ">=": "<="} // each for its operands swapped
	for _, condition := range plan.Conjuncts(e.in("ON", allowNeither).condition(syntax.On)) {
		call, ok := condition.(*plan.Call)
		if !ok || operators[call.Func] == "" {
			return e.failRows(syntax.On, "%s; put other conditions in WHERE, or in a subquery", advice)
		}
		a, b, operator := call.Args[0], call.Args[1], call.Func
		if !plan.ReadsOnly(a, left.Columns()) {
			a, b, operator = b, a, operators[operator]
		}
		isKey := operator == "=" || operator == "same"
		if !plan.ReadsOnly(a, left.Columns()) || !plan.ReadsOnly(b, right.Columns()) || !isKey && join.Nearest != nil {
			return e.failRows(syntax.On, "%s; put other conditions in WHERE, or in a subquery", advice)
		}
		common, _ := plan.CommonType(a.Type(), b.Type())
		var ofLeft, ofRight []*plan.Column
		join.Left, ofLeft = asColumns(join.Left, plan.Convert(a, common))
		join.Right, ofRight = asColumns(join.Right, plan.Convert(b, common))
		if isKey {
			join.Keys = append(join.Keys, plan.JoinKey{Left: ofLeft[0], Right: ofRight[0], NullsEqual: operator == "same"})
		} else {
			join.Nearest = &plan.Nearest{Left: ofLeft[0], Right: ofRight[0], Operator: operator}
		}
	}
	switch {
	case join.Nearest == nil:
		return e.failRows(syntax.On, "%s", advice)
	case syntax.Kind == sql.Inner:
		return plan.Where(join, plan.NotNull(join.Nearest.Right))
	}
	return join
}
