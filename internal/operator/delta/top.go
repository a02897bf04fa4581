package delta

import (
	"github.com/tarndata/tarn/internal/compile/lower"
	"github.com/tarndata/tarn/internal/compile/plan"
)

// top is a filter on a window's rank. Only the rows at the start of a partition can pass, so no others are ranked.
type top struct {
	*lower.Top
	filter   *plan.Filter
	ordering *ordering
}

// analyzeTop reports false for any other filter.
func (p *Program) analyzeTop(n *plan.Filter) bool {
	found := lower.TopOf(n)
	if found == nil {
		return false
	}
	window := found.Window
	p.analyze(window.Input)
	o := p.keepInOrder(n, window.Input, window.Partition, window.Funcs[0].Order)
	if o == nil {
		return false
	}
	o.first, o.dense = found.First, window.Funcs[0].Func == "dense_rank"
	p.tops[n] = &top{found, n, o}
	p.demand(window.Input, window.Partition, false)
	return true
}

// of ranks and filters the rows of some partitions.
func (t *top) of(rows plan.Node) plan.Node {
	return plan.Select(plan.Where(plan.WithInputs(t.Window, rows), t.filter.Where), t.filter.Columns()...)
}

// contenders are input rows of some partitions, among which are all that pass a top.
type contenders struct {
	current, old plan.Node
	// whole has the current rows of the partitions that were read whole, which reread lists.
	whole, reread plan.Node
}

func (r *run) contenders(t *top, v *ordered, partitions plan.Node) contenders {
	none := plan.Empty(t.Window.Input.Columns())
	found := contenders{current: none, old: none, reread: r.hold(plan.Distinct(partitions, v.group...))}
	if !plan.IsEmpty(v.edges) {
		old, current := v.leading(r.hold(v.stored(found.reread)), r.netChange(t.Window.Input))
		ranks := v.uncounted(current)
		if v.dense {
			columns, _ := splitKeys(v.sortKeys())
			ranks = plan.Distinct(current, columns...)
		}
		counted, count := plan.CountRows(ranks, v.group...)
		enough := r.hold(plan.Where(counted, plan.Compare(">=", count, plan.Int(t.First))))
		found.current = v.uncounted(plan.JoinOn(plan.Semi, current, enough, v.group, v.group))
		found.old = v.uncounted(plan.JoinOn(plan.Semi, old, enough, v.group, v.group))
		found.reread = r.hold(plan.JoinOn(plan.Anti, found.reread, enough, v.group, v.group))
	}
	whole, old := r.versions(t.Window.Input, r.selectionOf(found.reread, v.group, v.group))
	found.whole, found.current, found.old = whole, plan.UnionAll(found.current, whole), plan.UnionAll(found.old, old)
	return found
}

func (r *run) topChange(t *top) change {
	input := r.netChange(t.Window.Input)
	if input.isEmpty() {
		return unchanged(t.filter)
	}
	v := r.open(t.ordering, input.touched())
	found := r.contenders(t, v, input.touched())
	v.update(input, found.whole, found.reread)
	return change{added: t.of(found.current), removed: t.of(found.old)}
}

// topRows yields the current rows of some partitions.
func (r *run) topRows(t *top, partitions selection) plan.Node {
	wanted := partitions.rows()
	return t.of(r.contenders(t, r.open(t.ordering, wanted), wanted).current)
}
