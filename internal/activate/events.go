package activate

import (
	"context"
	"slices"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// The kinds of event, as definitions name them.
const (
	inserted = "insert"
	updated  = "update"
	deleted  = "delete"
)

// events is a plan with one row for each changed key of each version.
type events struct {
	rows          plan.Node
	version, kind *plan.Column
	// row holds the values after the change, or before it for a delete. before is null except in an update.
	row, before []*plan.Column
}

// changesSince pairs the feed's images.
func (o *outbox) changesSince(ctx context.Context, since int64) (events, error) {
	feed, err := o.feed(ctx, since)
	if err != nil {
		return events{}, err
	}
	old := plan.Rename(plan.Where(feed, changeIs(feed, lake.UpdatePreimage)))
	matched := func(rows plan.Node) []*plan.Column { return append([]*plan.Column{rows.Columns()[0]}, o.key(rows)...) }
	paired := plan.JoinOn(plan.Left, plan.Where(feed, plan.Not(changeIs(feed, lake.UpdatePreimage))), old, matched(feed), matched(old))
	rows, kind := plan.Extend(paired, "kind", plan.If(changeIs(feed, lake.UpdatePostimage), plan.Text(updated), feed.Columns()[1]))
	return events{rows: rows, version: feed.Columns()[0], kind: kind, row: feed.Columns()[2:], before: old.Columns()[2:]}, nil
}

// snapshotAt has an insert for each row of a version.
func (o *outbox) snapshotAt(ctx context.Context, version int64) (events, error) {
	rows, err := o.rowsAt(ctx, version)
	if err != nil {
		return events{}, err
	}
	e := events{row: rows.Columns()}
	rows, e.version = plan.Extend(rows, "version", plan.Int(version))
	e.rows, e.kind = plan.Extend(rows, "kind", plan.Text(inserted))
	return e, nil
}

func (e events) column(name string) *plan.Column { return plan.Find(plan.Empty(e.row), name) }

// numbered yields version, number, kind, the row and the values before, in order, for the wanted events past some
// position. Events are numbered before any is dropped, so a position still holds after the definition is edited.
func (e events) numbered(key []string, past position, wanted plan.Expr) plan.Node {
	number := plan.NewColumn("number", schema.Integer)
	function := plan.WindowFunc{Measure: plan.Measure{Col: number, Func: "row_number"}}
	for _, name := range key {
		function.Order = append(function.Order, plan.Ascending(e.column(name))...)
	}
	rows := plan.Where(&plan.Window{Input: e.rows, Partition: []*plan.Column{e.version}, Funcs: []plan.WindowFunc{function}}, wanted,
		plan.Or(plan.Compare(">", e.version, plan.Int(past.Version)), plan.Compare(">", number, plan.Int(past.Number))))
	rows = plan.Select(rows, slices.Concat([]*plan.Column{e.version, number, e.kind}, e.row, e.before)...)
	return plan.OrderBy(rows, plan.Ascending(e.version, number)...)
}
