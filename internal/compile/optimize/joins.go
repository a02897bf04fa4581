package optimize

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
)

// pushJoin yields at least the join's columns, in any order. No right join is left.
func (p *pusher) pushJoin(n *plan.Join, conditions []plan.Expr) plan.Node {
	if n.Kind == plan.Inner {
		sources, on := p.flatten(n)
		waiting, conditions := partition(append(on, conditions...), func(e plan.Expr) bool { return waits(n, e) })
		return p.chain(sources, conditions, waiting)
	}
	join := *n
	if n.Kind == plan.Right {
		join = plan.Join{Kind: plan.Left, Left: n.Right, Right: n.Left, On: n.On}
		for _, key := range n.Keys {
			join.Keys = append(join.Keys, plan.JoinKey{Left: key.Right, Right: key.Left, NullsEqual: key.NullsEqual})
		}
	}
	on := conjuncts(join.On)
	var toLeft, toRight []plan.Expr
	if join.Kind != plan.Full {
		toLeft, conditions = sink(&join, conditions, within(join.Left))
		toRight, on = partition(on, safeWithin(join.Right))
	}
	if join.Kind == plan.Semi {
		var ofLeft []plan.Expr
		ofLeft, on = partition(on, safeWithin(join.Left))
		toLeft = append(toLeft, ofLeft...)
	}
	join.Left, join.Right = p.push(join.Left, toLeft), p.push(join.Right, toRight)
	return plan.Where(WithKeys(join, on), conditions...)
}

func within(n plan.Node) func(plan.Expr) bool {
	columns := n.Columns()
	return func(e plan.Expr) bool { return plan.ReadsOnly(e, columns) }
}

// safeWithin picks the parts of a join's condition that can be tested on all of one side's rows.
func safeWithin(side plan.Node) func(plan.Expr) bool {
	readsSide := within(side)
	return func(e plan.Expr) bool { return readsSide(e) && !waits(side, e) }
}

// flatten lists the sources and conditions of a tree of inner joins.
func (p *pusher) flatten(n *plan.Join) (sources []plan.Node, conditions []plan.Expr) {
	for _, side := range plan.Inputs(n) {
		if join, ok := side.(*plan.Join); ok && join.Kind == plan.Inner && p.readers[side] <= 1 {
			more, on := p.flatten(join)
			sources, conditions = append(sources, more...), append(conditions, on...)
		} else {
			sources = append(sources, side)
		}
	}
	for _, key := range n.Keys {
		if key.NullsEqual {
			conditions = append(conditions, plan.Same(key.Left, key.Right))
		} else {
			conditions = append(conditions, plan.Compare("=", key.Left, key.Right))
		}
	}
	return sources, append(conditions, conjuncts(n.On)...)
}

// chain joins sources in their written order, except that one with a key goes before one without.
// The waiting conditions are tested last, or before a key that may fail.
func (p *pusher) chain(sources []plan.Node, conditions, waiting []plan.Expr) plan.Node {
	for i, source := range sources {
		var own []plan.Expr
		own, conditions = partition(conditions, within(source))
		sources[i] = p.push(source, own)
	}
	joined, rest := sources[0], sources[1:]
	for len(rest) > 0 {
		left := joined.Columns()
		next := max(0, slices.IndexFunc(rest, func(source plan.Node) bool {
			right := source.Columns()
			return slices.ContainsFunc(conditions, func(e plan.Expr) bool { return asEquality(e, left, right) != nil })
		}))
		join := plan.Join{Kind: plan.Inner, Left: joined, Right: rest[next]}
		rest = slices.Delete(rest, next, next+1)
		var on []plan.Expr
		on, conditions = partition(conditions, within(&join))
		if slices.ContainsFunc(on, plan.MayFail) {
			var ofLeft, ofRight []plan.Expr
			ofLeft, waiting = partition(waiting, within(join.Left))
			ofRight, waiting = partition(waiting, within(join.Right))
			join.Left, join.Right = plan.Where(join.Left, ofLeft...), plan.Where(join.Right, ofRight...)
		}
		on, timed := partition(on, func(e plan.Expr) bool { return len(plan.ClocksOf(e)) == 0 })
		joined = plan.Where(WithKeys(join, on), timed...)
	}
	return plan.Where(joined, append(conditions, waiting...)...)
}

type equality struct {
	left, right plan.Expr
	nullsEqual  bool
}

// asEquality is nil unless the condition equates something of the left columns with something of the right ones.
func asEquality(condition plan.Expr, left, right []*plan.Column) *equality {
	a, b, nullsEqual := equated(condition)
	if a == nil || len(plan.ClocksOf(condition)) > 0 {
		return nil
	}
	if !plan.ReadsOnly(a, left) {
		a, b = b, a
	}
	common, ok := plan.CommonType(a.Type(), b.Type())
	if !ok || !plan.ReadsOnly(a, left) || !plan.ReadsOnly(b, right) {
		return nil
	}
	return &equality{plan.Convert(a, common), plan.Convert(b, common), nullsEqual}
}

func equatesColumns(condition plan.Expr) bool {
	a, b, _ := equated(condition)
	return len(plan.ColumnsOf(a)) > 0 && len(plan.ColumnsOf(b)) > 0
}

// equated also sees through the two ways in which Data 360's SQL compares qualifiers that may be null.
func equated(condition plan.Expr) (a, b plan.Expr, nullsEqual bool) {
	call, ok := condition.(*plan.Call)
	if !ok || len(call.Args) != 2 {
		return nil, nil, false
	}
	switch call.Func {
	case "=", "same":
		return call.Args[0], call.Args[1], call.Func == "same"
	case "or":
		for i, branch := range call.Args {
			if a, b, _ := equated(branch); a != nil {
				other := call.Args[1-i]
				if plan.Equal(other, plan.And(plan.IsNull(a), plan.IsNull(b))) || plan.Equal(other, plan.And(plan.IsNull(b), plan.IsNull(a))) {
					return a, b, true
				}
			}
		}
	}
	return nil, nil, false
}

// WithKeys sets the join's condition, with its equalities as keys. A computed key becomes a column of its side.
func WithKeys(join plan.Join, on []plan.Expr) *plan.Join {
	left, right := join.Left.Columns(), join.Right.Columns()
	join.Keys, join.On = slices.Clone(join.Keys), nil
	for _, condition := range on {
		equal := asEquality(condition, left, right)
		if equal == nil {
			join.On = plan.And(join.On, condition)
			continue
		}
		key := plan.JoinKey{NullsEqual: equal.nullsEqual}
		join.Left, key.Left = AsColumn(join.Left, guardedKey(equal.left, on, left))
		join.Right, key.Right = AsColumn(join.Right, guardedKey(equal.right, on, right))
		join.Keys = append(join.Keys, key)
	}
	return &join
}

// guardedKey computes a key that may fail only for the rows that pass the join's conditions on their own side.
func guardedKey(key plan.Expr, on []plan.Expr, side []*plan.Column) plan.Expr {
	guards, _ := partition(on, func(e plan.Expr) bool {
		return plan.ReadsOnly(e, side) && !plan.MayFail(e) && len(plan.ClocksOf(e)) == 0
	})
	if len(guards) == 0 || !plan.MayFail(key) {
		return key
	}
	return plan.If(plan.And(guards...), key, plan.Null(key.Type()))
}

// AsColumn yields a value as a column, extending the input unless it is one already.
func AsColumn(input plan.Node, value plan.Expr) (plan.Node, *plan.Column) {
	if column, ok := value.(*plan.Column); ok {
		return input, column
	}
	name := "value"
	if read := plan.ColumnsOf(value); len(read) > 0 {
		name = read[0].Name
	}
	return plan.Extend(input, name, value)
}
