// Package merge applies a source's rows and deletions to a stream's object. It knows nothing of where they came from.
package merge

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// What an event does.
const (
	Row      int64 = iota
	Deletion       // has the key, and perhaps the modified value
	// Unreadable is a rejected row, of which only the key counts: it keeps a replacement from deleting that record.
	Unreadable
)

// Events is what a source read. Its columns are Values, Present, Sequence and Kind, in that order.
type Events struct {
	Node   plan.Node
	Values []*plan.Column // one per field of the source
	// Present says which values the row supplied. Partial writes need it; otherwise it may be empty.
	Present  []*plan.Column
	Sequence *plan.Column // an integer from 0 that grows with arrival
	Kind     *plan.Column
}

// NewEvents makes an empty list of events, whose columns a source can fill.
func NewEvents(fields []schema.Field, withPresent bool) Events {
	e := Events{
		Values:   plan.ColumnsFor(fields),
		Sequence: plan.NewColumn("sequence", schema.Integer), Kind: plan.NewColumn("kind", schema.Integer),
	}
	if withPresent {
		for _, field := range fields {
			e.Present = append(e.Present, plan.NewColumn(field.Name+" is present", schema.Boolean))
		}
	}
	e.Node = plan.Empty(e.Columns())
	return e
}

// Columns lists the events' columns in order.
func (e Events) Columns() []*plan.Column {
	return slices.Concat(e.Values, e.Present, []*plan.Column{e.Sequence, e.Kind})
}

// Over is the same layout over another node that yields these columns, and perhaps more.
func (e Events) Over(node plan.Node) Events {
	e.Node = plan.Select(node, e.Columns()...)
	return e
}

// Where keeps the events that meet all the conditions.
func (e Events) Where(conditions ...plan.Expr) Events {
	return e.Over(plan.Where(e.Node, conditions...))
}

// Is holds for events of that kind.
func (e Events) Is(kind int64) plan.Expr { return plan.Compare("=", e.Kind, plan.Int(kind)) }

// Plus adds rows that are laid out like the events.
func (e Events) Plus(more ...plan.Node) Events {
	return e.Over(plan.UnionAll(append([]plan.Node{e.Node}, more...)...))
}

// Lay lays out the input's rows like the events. A value that is nil is null, and all count as present.
func (e Events) Lay(input plan.Node, values []plan.Expr, sequence plan.Expr, kind int64) plan.Node {
	laid := &plan.Project{Input: input, Cols: plan.Fresh(e.Columns())}
	for i, value := range values {
		if value == nil {
			value = plan.Null(e.Values[i].T)
		}
		laid.Exprs = append(laid.Exprs, value)
	}
	for range e.Present {
		laid.Exprs = append(laid.Exprs, plan.Bool(true))
	}
	laid.Exprs = append(laid.Exprs, sequence, plan.Int(kind))
	return laid
}

// Pick lists the items at those positions.
func Pick[T any](items []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, position := range positions {
		picked[i] = items[position]
	}
	return picked
}
