package merge

import (
	"context"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/schema"
)

// NoModified is the Order.Modified of a stream in which the later row always wins.
const NoModified = -1

// Order decides between the events of one key. Key and Modified are positions among the source's fields,
// and Modified is not one of Key.
type Order struct {
	Key      []int
	Modified int
	// Partial lets each field come from the last row that supplied it.
	Partial bool
}

// Resolve yields one event per key: what applying its events one by one would leave. A null modified value is
// older than any other. A deletion that has none takes the newest before it, and then only a newer row beats it.
//
//	in: row(5) row(3) deletion row(5)    out: deletion(5)
//	in: row(5) deletion(4) row(5, b)     out: row(5, b)
//
// Only keys that repeat are sorted. Unreadable events are left out.
func (o Order) Resolve(ctx context.Context, s engine.Session, e Events) (Events, error) {
	winners, _, err := o.resolve(ctx, s, e)
	return winners, err
}

// resolve also yields the events of the keys that repeat, which have no node if there are none.
func (o Order) resolve(ctx context.Context, s engine.Session, e Events) (_, contested Events, err error) {
	e = e.Where(plan.Not(e.Is(Unreadable)))
	key := Pick(e.Values, o.Key)
	repeated, err := s.Materialize(ctx, Repeated(e.Node, key))
	if err != nil || repeated.Rows == 0 {
		return e, contested, err
	}
	among := func(kind plan.JoinKind) Events {
		return e.Over(plan.JoinOn(kind, e.Node, repeated, key, repeated.Cols))
	}
	contested = among(plan.Semi)
	ranked, rank := o.rank(contested)
	winners := ranked.Where(plan.Compare("=", rank, plan.Int(1))).Node
	if o.Partial {
		winners = o.assemble(ranked, rank)
	}
	// Held apart, since one plan that read the events twice would make the engine copy them all.
	held, err := s.Materialize(ctx, winners)
	if err != nil {
		return e, contested, err
	}
	return among(plan.Anti).Plus(held), contested, nil
}

// Repeated yields, in new columns, each value of the key that more than one row has.
func Repeated(rows plan.Node, key []*plan.Column) plan.Node {
	counted, count := plan.CountRows(rows, key...)
	return plan.Rename(plan.Select(plan.Where(counted, plan.Compare(">", count, plan.Int(1))), key...))
}

// rank numbers a key's events from the winner down, without the rows that came too late to apply.
// The node of the events that it returns also yields the rank.
func (o Order) rank(e Events) (Events, *plan.Column) {
	key := Pick(e.Values, o.Key)
	order := []plan.SortKey{{Col: e.Sequence, Descending: true}}
	if o.Modified != NoModified {
		given := e.Values[o.Modified]
		newest := plan.NewColumn("newest before", given.T)
		e.Node = &plan.Window{Input: e.Node, Partition: key, Funcs: []plan.WindowFunc{{
			Measure: plan.Measure{Col: newest, Func: "max", Args: []plan.Expr{given}},
			Order:   plan.Ascending(e.Sequence),
			Frame:   &plan.Frame{Rows: true, Start: plan.FrameBound{Unbounded: true}, End: plan.FrameBound{Offset: -1}},
		}}}
		e.Node = plan.Where(e.Node, plan.Or(e.Is(Deletion), plan.IsNull(newest), plan.Compare(">=", given, newest)))

		var modified, winsTies *plan.Column
		e.Node, modified = plan.Extend(e.Node, given.Name, plan.Coalesce(given, newest))
		e.Node, winsTies = plan.Extend(e.Node, "wins ties", plan.And(e.Is(Deletion), plan.NotNull(modified)))
		e.Values = slices.Clone(e.Values)
		e.Values[o.Modified] = modified
		order = append([]plan.SortKey{{Col: modified, Descending: true}, {Col: winsTies, Descending: true}}, order...)
	}
	rank := plan.NewColumn("rank", schema.Integer)
	e.Node = &plan.Window{Input: e.Node, Partition: key, Funcs: []plan.WindowFunc{{
		Measure: plan.Measure{Col: rank, Func: "row_number"}, Order: order,
	}}}
	return e, rank
}

// assemble builds each key's row from those that outrank its last deletion.
func (o Order) assemble(e Events, rank *plan.Column) plan.Node {
	key := Pick(e.Values, o.Key)
	when := func(condition, value plan.Expr) []plan.Expr {
		return []plan.Expr{plan.If(condition, value, plan.Null(value.Type()))}
	}
	bestRank := func(window *plan.Window, condition plan.Expr) *plan.Column {
		best := plan.NewColumn("best rank", schema.Integer)
		window.Funcs = append(window.Funcs, plan.WindowFunc{Measure: plan.Measure{Col: best, Func: "min", Args: when(condition, rank)}})
		return best
	}
	isWinner := plan.Compare("=", rank, plan.Int(1))
	deletions := &plan.Window{Input: e.Node, Partition: key}
	deleted := bestRank(deletions, e.Is(Deletion))
	suppliers := &plan.Window{Partition: key, Input: plan.Where(deletions, plan.Or(isWinner, plan.IsNull(deleted), plan.Compare("<", rank, deleted)))}

	assembled := &plan.Aggregate{Input: suppliers, Groups: key}
	var columns []*plan.Column
	measure := func(of *plan.Column, function string, args []plan.Expr) {
		columns = append(columns, plan.NewColumn(of.Name, of.T))
		assembled.Measures = append(assembled.Measures, plan.Measure{Col: columns[len(columns)-1], Func: function, Args: args})
	}
	for i, value := range e.Values {
		if slices.Contains(o.Key, i) {
			columns = append(columns, value)
			continue
		}
		supplier := plan.Coalesce(bestRank(suppliers, e.Present[i]), plan.Int(1))
		measure(value, "max", when(plan.Compare("=", rank, supplier), value))
	}
	for _, present := range e.Present {
		measure(present, "bool_or", []plan.Expr{present})
	}
	measure(e.Sequence, "max", when(isWinner, e.Sequence))
	measure(e.Kind, "max", when(isWinner, e.Kind))
	if len(suppliers.Funcs) == 0 {
		assembled.Input = suppliers.Input
	}
	return plan.Select(assembled, columns...)
}
