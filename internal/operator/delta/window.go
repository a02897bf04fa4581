package delta

import (
	"math/big"

	"github.com/tarndata/tarn/internal/compile/lower"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// window keeps the result of a window whose functions look only so far, for its large partitions.
type window struct {
	lower.Reach
	// node is the plan's window, with any further functions that running ones go on from.
	node     *plan.Window
	ordering *ordering
	// seeds has, for each running function, the one whose value in the row before it goes on from.
	seeds []*plan.Column
}

func (p *Program) analyzeWindow(n *plan.Window) {
	if p.facts.IsUnique(n.Input, n.Partition) {
		return
	}
	p.demand(n.Input, n.Partition, false)
	w := &window{Reach: lower.ReachOf(n), node: n}
	if w.Kind == lower.Running {
		w.node, w.seeds = withSeeds(n, len(p.facts.Keys(n.Input)) > 0)
	}
	if w.Kind != lower.Anywhere {
		w.ordering = p.keepInOrder(n, w.node, n.Partition, n.Funcs[0].Order)
	}
	if w.ordering == nil {
		p.noteWindow(n)
		return
	}
	w.ordering.sized, p.windows[n] = n.Input, w
}

// windowChange computes small partitions again, and in large ones the rows near the change.
func (r *run) windowChange(n *plan.Window) change {
	w, input := r.windows[n], r.netChange(n.Input)
	if w == nil || input.isEmpty() {
		current, old := r.around(n.Input, n.Partition, nil)
		return r.settleOf(change{added: r.apply(n, current), removed: r.applyBefore(n, old)}, r.isKeyed(n))
	}
	v, reread := r.open(w.ordering, input.touched()), input.touched()
	near, ok := r.nearChange(w, v, input.through(v.stored).through(r.hold))
	if ok {
		reread = v.unstored(reread)
	}
	current, old := r.versions(n.Input, r.selectionOf(reread, n.Partition, n.Partition))
	whole := r.hold(r.apply(w.node, current))
	c := r.settleOf(change{added: whole, removed: r.applyBefore(w.node, old)}.plus(near), r.isKeyed(n))
	v.update(c, whole, nil)
	visible := c.through(func(rows plan.Node) plan.Node { return plan.Select(rows, n.Columns()...) })
	visible.settled = len(w.node.Funcs) == len(n.Funcs)
	return visible
}

// nearChange is what a change of the input does to stored partitions. It reports false if that touches too many rows.
func (r *run) nearChange(w *window, v *ordered, input change) (_ change, ok bool) {
	if input.isEmpty() {
		return unchanged(w.node), true
	}
	if r.count(input.touched()) > int64(v.mostWalked()) {
		return unchanged(w.node), false
	}
	if w.Kind == lower.Running {
		return r.runningChange(w, v, input)
	}
	// A row within reach of the change is read with its whole frame. The others may get wrong values, but the same ones
	// before and after, which cancel.
	reach := w.Before + w.After
	var inRange []lake.Place
	if w.Kind == lower.Range {
		if inRange, ok = v.between(r.widened(input.touched(), v, reach+1)); !ok {
			return unchanged(w.node), false
		}
		reach = 0
	}
	_, places, ok := v.stretches(v.spotsOf(r.inMemory(input.touched()), reach), reach)
	if !ok {
		return unchanged(w.node), false
	}
	old := r.hold(plan.Select(v.uncounted(v.at(append(places, inRange...))), w.node.Input.Columns()...))
	return change{added: r.apply(w.node, r.applied(w.node.Input, old, input)), removed: r.applyBefore(w.node, old)}, true
}

// widened gives the range that reaches so far to each side of rows' ordering values.
func (r *run) widened(rows plan.Node, v *ordered, reach int64) (ranges plan.Node, low, high *plan.Column) {
	value := v.order[0].Col
	moved := func(by int64) plan.Expr {
		if value.T.IsTime() {
			return plan.Convert(r.call("add_interval", plan.Convert(value, schema.Datetime), plan.Int(by), plan.Text("microsecond")), value.T)
		}
		wide := &plan.Literal{Value: schema.Decimal{Unscaled: big.NewInt(by)}, T: schema.NumberOf(20, 0)}
		return &plan.Cast{Arg: r.call("+", value, wide), T: value.T, Try: true}
	}
	ranges, low = plan.Extend(plan.Where(rows, plan.NotNull(value)), "low", moved(-reach))
	ranges, high = plan.Extend(ranges, "high", moved(reach))
	return ranges, low, high
}

// windowRows yields the rows that a selection picks, all of which lie in some partitions.
func (r *run) windowRows(n *plan.Window, s, partitions selection) plan.Node {
	stored := plan.Empty(n.Columns())
	if w := r.windows[n]; w != nil {
		if v := r.open(w.ordering, partitions.rows()); !plan.IsEmpty(v.edges) {
			old := plan.Select(v.uncounted(v.stored(r.state(v.state).find(s))), n.Columns()...)
			stored = r.applied(n, old, r.netChange(n).through(s.keep).through(v.stored))
			partitions = r.selectionOf(v.unstored(partitions.rows()), n.Partition, n.Partition)
		}
	}
	return plan.UnionAll(stored, s.keep(r.apply(n, r.rows(n.Input, partitions))))
}
