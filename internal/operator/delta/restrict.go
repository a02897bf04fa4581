package delta

import (
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
)

// route says how a selection on a node's columns passes to one of its inputs.
type route struct {
	input   int
	columns []*plan.Column // the input's, by position in the selection; nil where a value does not pass
}

// route is false when no input can narrow the selection enough, so that the node's rows must be kept indexed.
// It is the one decision behind both demand, which prepares, and rows, which runs.
func (p *Program) route(n plan.Node, columns []*plan.Column) (route, bool) {
	switch n := n.(type) {
	case *plan.Filter:
		if t := p.tops[n]; t != nil {
			passed := among(columns, t.Window.Input.Columns())
			return route{0, passed}, len(present(passed)) > 0 || len(t.Window.Partition) == 0
		}
	case *plan.Project:
		passed, computed := make([]*plan.Column, len(columns)), false
		for i, column := range columns {
			e := n.Exprs[slices.Index(n.Cols, column)]
			passed[i], _ = e.(*plan.Column)
			computed = computed || passed[i] == nil && len(plan.ColumnsOf(e)) > 0
		}
		return route{0, passed}, !computed || len(present(passed)) > 0 && p.facts.IsUnique(n.Input, present(passed))
	case *plan.Join:
		left, right := among(columns, n.Left.Columns()), among(columns, n.Right.Columns())
		if n.Kind.IsTest() || !p.prefersRight(n, present(left), present(right)) {
			return route{0, left}, len(present(left)) > 0
		}
		return route{1, right}, true
	}
	passed := among(columns, plan.Inputs(n)[0].Columns())
	return route{0, passed}, len(present(passed)) > 0
}

func (p *Program) prefersRight(n *plan.Join, left, right []*plan.Column) bool {
	switch {
	case len(left) == 0 || len(right) == 0:
		return len(right) > 0
	case n.Kind != plan.Inner || p.facts.IsUnique(n.Left, left):
		return false
	}
	return p.facts.IsUnique(n.Right, right) || len(right) > len(left)
}

// demand prepares the indexes and copies that selecting a node's rows by those columns will use.
func (p *Program) demand(n plan.Node, columns []*plan.Column, ordered bool) {
	columns = present(columns)
	signature := fmt.Sprintf("%p %t", n, ordered)
	for _, column := range columns {
		signature += fmt.Sprintf(" %p", column)
	}
	if len(columns) == 0 || p.demanded[signature] {
		return
	}
	p.demanded[signature] = true
	switch n := n.(type) {
	case *plan.Values, *plan.Sort:
	case *plan.Scan:
		input := p.input(n.Table)
		input.Indexes = addIndex(input.Indexes, n.Table, fieldsOf(columns, n.Cols, n.Fields), ordered)
	case *plan.Aggregate, *plan.Ancestors:
		s := p.stored[n]
		s.indexes = addIndex(s.indexes, s.table, fieldsOf(columns, s.source.Columns(), s.table.FieldNames()), ordered)
	case *plan.Union:
		for _, input := range n.Inputs {
			p.demand(input, samePositions(columns, n, input), ordered)
		}
	default:
		p.demandOfInputs(n, columns, ordered)
	}
}

func (p *Program) demandOfInputs(n plan.Node, columns []*plan.Column, ordered bool) {
	way, ok := p.route(n, columns)
	if !ok {
		if p.arranged[n] == nil {
			counted, _ := plan.CountRows(n, n.Columns()...)
			p.arranged[n] = counted.(*plan.Aggregate)
			p.analyze(counted)
		}
		p.demand(p.arranged[n], columns, ordered)
		return
	}
	switch n := n.(type) {
	case *plan.Filter:
		if t := p.tops[n]; t != nil {
			p.demandPartitions(t.Window, way.columns, ordered)
			return
		}
	case *plan.Window:
		if w := p.windows[n]; w != nil {
			o := w.ordering
			o.indexes = addIndex(o.indexes, o.table, fieldsOf(columns, o.source.Columns(), o.table.FieldNames()), ordered)
		}
		p.demandPartitions(n, way.columns, ordered)
		return
	}
	p.demand(plan.Inputs(n)[way.input], way.columns, ordered) // a join's other side was prepared for the join's own change
}

// demandPartitions prepares partitionsOf, and reading those.
func (p *Program) demandPartitions(n *plan.Window, columns []*plan.Column, ordered bool) {
	if p.demand(n.Input, n.Partition, false); len(n.Partition) > 0 && (ordered || !plan.Covers(columns, n.Partition)) {
		p.demand(n.Input, columns, ordered)
	}
}

func samePositions(columns []*plan.Column, from, to plan.Node) []*plan.Column {
	fromColumns, toColumns := from.Columns(), to.Columns()
	moved := make([]*plan.Column, len(columns))
	for i, column := range columns {
		moved[i] = toColumns[slices.Index(fromColumns, column)]
	}
	return moved
}

// rows yields exactly the node's current rows that the selection picks.
func (r *run) rows(n plan.Node, s selection) plan.Node {
	switch {
	case s.isEmpty() || r.err != nil:
		return plan.Empty(n.Columns())
	case len(s.columns) == 0:
		return r.whole(n)
	}
	switch n := n.(type) {
	case *plan.Values, *plan.Sort:
		return s.keep(r.whole(n))
	case *plan.Scan:
		return r.input(n).find(s)
	case *plan.Aggregate, *plan.Ancestors:
		state := r.stored[n]
		return r.redo(state.visible(r.state(state).find(s)), r.change(n).through(s.keep))
	case *plan.Union:
		parts := []plan.Node{plan.Empty(n.Cols)}
		for _, input := range n.Inputs {
			parts = append(parts, r.rows(input, s.onto(samePositions(s.columns, n, input))))
		}
		return plan.UnionAll(parts...)
	}
	way, ok := r.route(n, s.columns)
	if !ok {
		return r.arrangedRows(n, s)
	}
	passed := s.onto(way.columns)
	if filter, ok := n.(*plan.Filter); ok && r.tops[filter] != nil {
		return s.keep(r.topRows(r.tops[filter], r.partitionsOf(r.tops[filter].Window, passed)))
	}
	var found plan.Node
	switch n := n.(type) {
	case *plan.Join:
		found = r.joinRows(sideOf(n, way.input), passed)
	case *plan.Window:
		return r.windowRows(n, s, r.partitionsOf(n, passed))
	case *plan.Project:
		found = r.apply(n, r.rows(n.Input, r.possible(n, s).onto(way.columns)))
	default:
		found = r.apply(n, r.rows(plan.Inputs(n)[0], passed))
	}
	if len(passed.columns) < len(s.columns) {
		return s.keep(found)
	}
	return found
}

func (r *run) arrangedRows(n plan.Node, s selection) plan.Node {
	counted := r.arranged[n]
	if counted == nil {
		return s.keep(r.whole(n))
	}
	return plan.Select(&plan.Repeat{Input: r.rows(counted, s), Times: counted.Measures[0].Col}, n.Columns()...)
}

// possible drops the values that a projection's constants rule out.
func (r *run) possible(n *plan.Project, s selection) selection {
	if s.span != nil {
		if constant, ok := n.Exprs[slices.Index(n.Cols, s.columns[0])].(*plan.Literal); ok && constant.Value == nil {
			return selection{columns: s.columns, values: plan.Empty(s.columns)}
		}
		return s
	}
	var conditions []plan.Expr
	for i, column := range s.columns {
		if e := n.Exprs[slices.Index(n.Cols, column)]; len(plan.ColumnsOf(e)) == 0 {
			conditions = append(conditions, plan.Same(s.values.Columns()[i], plan.ExprAtTime(e, r.env.Now)))
		}
	}
	s.values = r.hold(plan.Where(s.values, conditions...))
	return s
}

// partitionsOf widens a selection on a window's input to whole partitions.
func (r *run) partitionsOf(n *plan.Window, s selection) selection {
	switch {
	case len(n.Partition) == 0:
		return everything
	case s.span == nil && plan.Covers(s.columns, n.Partition):
		return s.onto(among(s.columns, n.Partition))
	}
	return r.selectionOf(r.rows(n.Input, s), n.Partition, n.Partition)
}
