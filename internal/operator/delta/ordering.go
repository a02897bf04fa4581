package delta

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// An ordering keeps a node's rows sorted within groups, so that a change reads its neighbours and not its group.
// Only large groups are in it, since reading a small one whole costs less than keeping it. A group is stored when the
// table has a row of it, and joins when it is next read whole. Until one does, there is no table.
type ordering struct {
	// state counts the copies of each of the node's rows.
	*state
	group []*plan.Column
	order []plan.SortKey
	// key tells the stored rows apart. Unless keyed, it is all the node's columns.
	key   []*plan.Column
	keyed bool
	// sized has as many rows in each group as the node, and costs no more to compute.
	sized plan.Node
	// first, if set, is how many rows at a group's start are ever wanted; with dense, how many sets of peers. A group
	// then holds its rows up to its last stored value of the first column of the order, which leaves some in reserve.
	first int64
	dense bool
}

// keepInOrder gives an ordering that the owner's change maintains. It is nil if a group's rows have no order.
func (p *Program) keepInOrder(owner, rows plan.Node, group []*plan.Column, order []plan.SortKey) *ordering {
	o := &ordering{group: present(group), key: rows.Columns(), sized: rows}
	for _, key := range order {
		if !slices.ContainsFunc(o.sortKeys(), func(earlier plan.SortKey) bool { return earlier.Col == key.Col }) {
			o.order = append(o.order, key)
		}
	}
	if len(o.order) == 0 || p.facts.IsUnique(rows, o.group) {
		return nil
	}
	counted, _ := plan.CountRows(rows, rows.Columns()...)
	if keys := p.facts.Keys(rows); len(keys) > 0 {
		o.key, o.keyed = keys[0], true
	}
	o.state = p.newState(rows, counted, o.key, plan.OrderBy(counted, o.sortKeys()...))
	o.indexes = []lake.Index{o.index()}
	if p.orderings[owner] = append(p.orderings[owner], o); !slices.Contains(p.maintained, owner) {
		p.maintained = append(p.maintained, owner)
	}
	return o
}

func (o *ordering) sortKeys() []plan.SortKey { return append(plan.Ascending(o.group...), o.order...) }

func (o *ordering) index() lake.Index {
	columns, directions := splitKeys(o.sortKeys())
	return lake.Index{Fields: fieldsOf(columns, o.source.Columns(), o.table.FieldNames()), Sorted: directions}
}

// counted gives some of the node's rows as they are stored.
func (o *ordering) counted(rows plan.Node) plan.Node {
	if o.keyed {
		return plan.ExtendAs(rows, o.copies(), plan.Int(1))
	}
	return plan.WithInputs(o.source, rows)
}

// uncounted is the reverse of counted.
func (o *ordering) uncounted(counted plan.Node) plan.Node {
	if o.keyed {
		return o.visible(counted)
	}
	return o.expand(counted)
}

// after applies a change to counted rows. It ignores the removal of a row that is not among them.
func (o *ordering) after(counted plan.Node, c change) plan.Node {
	if o.keyed {
		return plan.UnionAll(o.counted(c.added), plan.JoinOn(plan.Anti, counted, c.removed, o.key, o.key))
	}
	copies, net := o.copies(), plan.NewColumn("copies", schema.Integer)
	weighted := plan.UnionAll(counted, plan.ExtendAs(c.added, copies, plan.Int(1)), plan.ExtendAs(c.removed, copies, plan.Int(-1)))
	summed := &plan.Aggregate{Input: weighted, Groups: o.key, Measures: []plan.Measure{{Col: net, Func: "sum", Args: []plan.Expr{copies}}}}
	return plan.As(plan.Where(summed, plan.Compare(">", net, plan.Int(0))), o.source.Columns())
}

// asEdges keeps the group and the first ordering value of rows, in new columns.
func (o *ordering) asEdges(rows plan.Node) plan.Node {
	return plan.Rename(plan.Select(rows, append(slices.Clone(o.group), o.order[0].Col)...))
}

// upTo tests rows for being in a group that has an edge and, if bounded, for not lying past it.
func (o *ordering) upTo(edges plan.Node, kind plan.JoinKind, rows plan.Node, bounded bool) plan.Node {
	if plan.IsEmpty(edges) && kind == plan.Anti {
		return rows
	}
	columns := edges.Columns()
	join := plan.JoinOn(kind, rows, edges, o.group, columns[:len(o.group)])
	if bounded {
		key, edge, operator := o.order[0], columns[len(o.group)], "<="
		if key.Descending {
			operator = ">="
		}
		beyondNull := edge
		if key.NullsFirst {
			beyondNull = key.Col
		}
		join.On = plan.Or(plan.IsNull(beyondNull), plan.Compare(operator, key.Col, edge))
	}
	return join
}

// toStore picks, of all the rows of some groups, those that an ordering starts with. sizes counts the groups' rows.
func (r *run) toStore(o *ordering, rows func() plan.Node, sizes plan.Node, size *plan.Column) plan.Node {
	limits := r.env.Groups.OrDefault()
	large := r.hold(plan.Select(plan.Where(sizes, plan.Compare(">", size, plan.Int(limits.Large))), o.group...))
	if plan.IsEmpty(large) {
		return plan.Empty(o.node.Columns())
	}
	stored := plan.JoinOn(plan.Semi, rows(), large, o.group, o.group)
	if o.first == 0 {
		return stored
	}
	ranked := func(input plan.Node, function string, order []plan.SortKey, most int64) plan.Node {
		rank := plan.Measure{Col: plan.NewColumn("rank", schema.Integer), Func: function}
		window := &plan.Window{Input: input, Partition: o.group, Funcs: []plan.WindowFunc{{Measure: rank, Order: order}}}
		return plan.Where(window, plan.Compare("<=", rank.Col, plan.Int(most)))
	}
	leading := ranked(stored, "row_number", o.order[:1], 2*o.first+limits.Reserve)
	if o.dense {
		leading = ranked(stored, "dense_rank", o.order, 2*o.first+limits.Reserve)
	}
	edges := r.hold(o.asEdges(ranked(leading, "row_number", plan.Reversed(o.order[:1]), 1)))
	return o.upTo(edges, plan.Semi, stored, true)
}

// rebuildOrdering stages nothing if no group is large, so that the table is dropped.
func (r *run) rebuildOrdering(owner plan.Node, o *ordering) {
	sizes, size := plan.CountRows(r.whole(o.sized), o.group...)
	if n, ok := owner.(*plan.Aggregate); ok {
		sizes, size = r.rebuilt[n], measureOf(r.stored[n].source.(*plan.Aggregate), "count")
	}
	rows := r.toStore(o, func() plan.Node {
		if _, ok := owner.(*plan.Window); !ok {
			return r.whole(o.node)
		}
		rows := r.hold(r.whole(o.node))
		r.wholes[owner] = plan.Select(rows, owner.Columns()...)
		return rows
	}, sizes, size)
	if !plan.IsEmpty(rows) {
		r.replaceState(o.state, o.counted(rows))
	}
}

// ordered is an ordering as the last run left it, open for some groups.
type ordered struct {
	*ordering
	run  *run
	base *lake.Table // nil if no group is stored
	// edges has the last row of each of those groups that is stored, as asEdges gives it.
	edges plan.Node
}

func (r *run) open(o *ordering, groups plan.Node) *ordered {
	v := &ordered{ordering: o, run: r, base: r.env.View.Table(o.table.Name), edges: o.asEdges(plan.Empty(o.node.Columns()))}
	if v.base != nil && v.base.Rows > 0 && !plan.IsEmpty(groups) {
		v.edges = r.hold(o.asEdges(v.lastRows(groups)))
	}
	return v
}

// stored keeps the rows of stored groups, and unstored the others.
func (v *ordered) stored(rows plan.Node) plan.Node   { return v.upTo(v.edges, plan.Semi, rows, false) }
func (v *ordered) unstored(rows plan.Node) plan.Node { return v.upTo(v.edges, plan.Anti, rows, false) }

// covered keeps the rows that belong in the table.
func (v *ordered) covered(rows plan.Node) plan.Node {
	return v.upTo(v.edges, plan.Semi, rows, v.first > 0)
}

// update stages the node's change. whole has all the current rows of the groups that the run had to read: the large
// ones join. short, if not nil, lists the stored groups among those whose reserve ran out. They are kept whole from
// now on, so that reading them is paid for by the removals that it takes to run out again.
func (v *ordered) update(c change, whole, short plan.Node) {
	r, c := v.run, c.through(v.covered)
	if whole = r.hold(whole); r.count(whole) > r.env.Groups.OrDefault().Large {
		sizes, size := plan.CountRows(v.unstored(whole), v.group...)
		c.added = plan.UnionAll(c.added, r.toStore(v.ordering, func() plan.Node { return whole }, sizes, size))
	}
	if short != nil {
		c.added = plan.UnionAll(c.added, v.upTo(v.edges, plan.Anti, plan.JoinOn(plan.Semi, whole, v.stored(short), v.group, v.group), true))
	}
	if c = c.through(r.hold); c.isEmpty() {
		return
	}
	if v.base == nil {
		r.stageState(v.state, nil, nil, v.counted(c.added))
		return
	}
	old := r.hold(r.state(v.state).located().find(r.selectionOf(v.stored(c.touched()), v.key, v.key)))
	r.stageState(v.state, v.base, old, r.hold(v.after(v.own(old), c)))
}
