package delta

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
)

// joinSide is one input of a join. The optimizer has turned right joins into left ones.
type joinSide struct {
	join  *plan.Join
	right bool
}

func sideOf(n *plan.Join, input int) joinSide { return joinSide{n, input == 1} }

func (s joinSide) other() joinSide { return joinSide{s.join, !s.right} }

func (s joinSide) node() plan.Node {
	if s.right {
		return s.join.Right
	}
	return s.join.Left
}

func (s joinSide) keys() []*plan.Column {
	left, right := s.join.KeyColumns()
	if s.right {
		return right
	}
	return left
}

// keepsUnmatched reports whether the side's rows are padded with nulls when they have no match.
func (s joinSide) keepsUnmatched() bool {
	return s.join.Kind == plan.Full || s.join.Kind == plan.Left && !s.right
}

// canMatch holds for the side's rows that have the key values needed for a match. It is nil if all do.
func (s joinSide) canMatch() (condition plan.Expr) {
	for i, column := range s.keys() {
		if !s.join.Keys[i].NullsEqual {
			condition = plan.And(condition, plan.NotNull(column))
		}
	}
	return condition
}

// pair joins rows of this side, as the left, to rows of the other, on the join's condition.
func (r *run) pair(s joinSide, kind plan.JoinKind, rows, others plan.Node) plan.Node {
	join := &plan.Join{Kind: kind, Left: rows, Right: others, Keys: slices.Clone(s.join.Keys), On: s.join.On}
	if kind == plan.Mark {
		join.Mark = s.join.Mark
	}
	if s.right {
		for i, key := range join.Keys {
			join.Keys[i].Left, join.Keys[i].Right = key.Right, key.Left
		}
	}
	return plan.NodeAtTime(join, r.env.Now)
}

// probe selects the other side's rows that could match some rows of this side. Null keys are never probed.
func (r *run) probe(s joinSide, rows plan.Node) selection {
	return r.selectionOf(plan.Where(rows, s.canMatch()), s.keys(), s.other().keys())
}

func (p *Program) analyzeJoin(n *plan.Join) {
	for input := range 2 {
		side := sideOf(n, input)
		// A side that only decides about the other's rows is reduced to its distinct keys, so that only keys
		// whose number of rows crosses zero count as changed.
		if side.other().keepsUnmatched() || n.Kind.IsTest() && side.right {
			p.matches[side] = side.node()
			if keys := present(side.keys()); !plan.ReadsAny(n.On, side.node()) && !p.facts.IsUnique(side.node(), keys) {
				p.matches[side] = plan.Distinct(side.node(), keys...)
				p.analyze(p.matches[side])
			}
			p.demand(p.matches[side], side.keys(), false)
		}
		if !n.Kind.IsTest() || !side.right {
			p.demand(side.node(), side.keys(), false)
		}
		if other := side.other(); n.Kind == plan.Inner || n.Kind.IsTest() && !side.right && p.facts.IsUnique(other.node(), other.keys()) && isThreshold(n) {
			p.analyzeBand(side)
		}
		p.noteJoin(side)
	}
}

// isThreshold reports whether just one part of a join's condition reads the right side.
func isThreshold(n *plan.Join) bool {
	return len(slices.DeleteFunc(plan.Conjuncts(n.On), func(e plan.Expr) bool { return plan.Covers(n.Left.Columns(), plan.ColumnsOf(e)) })) == 1
}

// joinChange has two parts: the changed left rows with the right as it is and was, and the unchanged left rows with
// the right's change. Neither pairs an old row with a new one.
func (r *run) joinChange(n *plan.Join) change {
	left, right := sideOf(n, 0), sideOf(n, 1)
	if n.Kind.IsTest() {
		var steady plan.Node
		if b := r.bands[left]; b != nil {
			ranges, crossed := b.crossed(r.netChange(n.Right).touched(), right.keys())
			steady = r.steadyInBand(left, crossed, ranges)
		}
		return r.ofChanged(left, n.Kind, r.matches[right]).plus(r.ofFlipped(left, n.Kind, steady))
	}
	kind := plan.Inner
	if left.keepsUnmatched() {
		kind = plan.Left
	}
	total := r.ofChanged(left, kind, n.Right)
	if rightChange := r.netChange(n.Right); !rightChange.isEmpty() {
		var steady plan.Node
		if b := r.bands[left]; b != nil {
			steady = r.steadyInBand(left, b, b.bounded(rightChange.touched()))
		} else {
			steady = r.steady(left, r.probe(right, rightChange.touched()))
		}
		total = total.plus(rightChange.through(func(rows plan.Node) plan.Node { return r.pair(left, plan.Inner, steady, rows) }))
		if left.keepsUnmatched() {
			total = total.plus(r.ofFlipped(left, plan.Anti, steady).through(padding(n)))
		}
	}
	if right.keepsUnmatched() {
		total = total.plus(r.ofChanged(right, plan.Anti, r.matches[left]).through(padding(n)))
		total = total.plus(r.ofFlipped(right, plan.Anti, nil).through(padding(n)))
	}
	return total
}

// ofChanged joins a side's added rows to the other as it is, and its removed rows to the other as it was.
func (r *run) ofChanged(s joinSide, kind plan.JoinKind, other plan.Node) change {
	c := r.netChange(s.node())
	current, old := plan.Empty(other.Columns()), plan.Empty(other.Columns())
	if b := r.bands[s.other()]; b != nil {
		current, old = r.inBand(s.other(), b, b.bounded(c.touched()))
	} else if !c.isEmpty() {
		current, old = r.versions(other, r.probe(s, c.touched()))
	}
	return change{added: r.pair(s, kind, c.added, current), removed: r.pair(s, kind, c.removed, old)}
}

// ofFlipped tests again the side's unchanged rows whose matches changed. The caller may have read them already.
func (r *run) ofFlipped(s joinSide, kind plan.JoinKind, steady plan.Node) change {
	other := s.other()
	matches := r.matches[other]
	touched := r.probe(other, r.netChange(matches).touched())
	if steady == nil {
		steady = r.steady(s, touched)
	}
	steady = touched.keep(steady)
	current, old := plan.Empty(matches.Columns()), plan.Empty(matches.Columns())
	if !plan.IsEmpty(steady) {
		current, old = r.around(matches, other.keys(), other.canMatch())
	}
	return change{added: r.pair(s, kind, steady, current), removed: r.pair(s, kind, steady, old)}
}

// steady yields the side's selected rows that were there at the last run too.
func (r *run) steady(s joinSide, wanted selection) plan.Node {
	if wanted.isEmpty() {
		return plan.Empty(s.node().Columns())
	}
	c := r.netChange(s.node())
	if !c.isEmpty() && r.facts.IsUnique(s.node(), wanted.columns) { // a changed row leaves its key no other
		wanted.values = r.hold(plan.JoinOn(plan.Anti, wanted.values, c.touched(), wanted.values.Columns(), wanted.columns))
		return r.hold(r.rows(s.node(), wanted))
	}
	return r.hold(r.without(r.rows(s.node(), wanted), wanted.keep(c.added)))
}

func (r *run) steadyInBand(s joinSide, b *band, others plan.Node) plan.Node {
	current, _ := r.inBand(s, b, others)
	return r.hold(r.without(current, r.netChange(s.node()).added))
}

// padding gives one side's rows the join's columns, with nulls for the other side.
func padding(n *plan.Join) func(plan.Node) plan.Node {
	return func(rows plan.Node) plan.Node { return plan.Padded(rows, n.Columns()) }
}

// joinRows yields the join's rows for a selection on one side's columns.
func (r *run) joinRows(s joinSide, wanted selection) plan.Node {
	n, other := s.join, s.other()
	if other.keepsUnmatched() && r.picksPadding(wanted) {
		return wanted.keep(r.whole(n))
	}
	rows := r.hold(r.rows(s.node(), wanted))
	kind, partner := plan.Inner, other.node()
	switch {
	case n.Kind.IsTest():
		kind, partner = n.Kind, r.matches[other]
	case s.keepsUnmatched():
		kind = plan.Left
	}
	if b := r.bands[other]; b != nil && !n.Kind.IsTest() {
		partner, _ = r.inBand(other, b, b.bounded(rows))
	} else {
		partner = r.rows(partner, r.probe(s, rows))
	}
	return plan.Select(r.pair(s, kind, rows, partner), n.Columns()...)
}

// picksPadding reports whether a selection picks rows that are null in all its columns, which no index can find.
func (r *run) picksPadding(s selection) bool {
	if s.span != nil {
		return false
	}
	var allNull plan.Expr
	for _, column := range s.values.Columns() {
		allNull = plan.And(allNull, plan.IsNull(column))
	}
	return r.count(plan.Where(s.values, allNull)) > 0
}
