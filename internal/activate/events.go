package activate

import (
	"context"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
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
	// at is the version, if all have one. Their numbers start after offset.
	at, offset int64
	// keysOnly is set when a delete has no value but its key.
	keysOnly bool
	// only, if set, is true of the events that are worth sending.
	only plan.Expr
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

// ofSentFields leaves out the updates that change no field which is sent, as when a key passes to another holder.
func (e events) ofSentFields() events {
	unchanged := []plan.Expr{plan.Compare("=", e.kind, plan.Text(updated))}
	for i := range e.row {
		unchanged = append(unchanged, plan.Same(e.row[i], e.before[i]))
	}
	e.only = plan.Not(plan.And(unchanged...))
	return e
}

// ofAbsentKeys keeps the events of keys that no present row has. An edit of the key deletes every row and inserts it again.
func (o *outbox) ofAbsentKeys(ctx context.Context, e events) (events, error) {
	present, err := o.current(ctx)
	if err != nil {
		return e, err
	}
	key := o.key(plan.Empty(e.row))
	joined := plan.JoinOn(plan.Left, e.rows, present, key, o.key(present))
	e.rows, e.only = joined, plan.And(plan.NotNull(key[0]), plan.IsNull(o.key(present)[0]))
	return e, nil
}

// snapshotAt has an insert for each row of a version.
func (o *outbox) snapshotAt(ctx context.Context, version int64) (events, error) {
	rows, err := o.rowsAt(ctx, version)
	if err != nil {
		return events{}, err
	}
	return eventsOf(rows, version, inserted), nil
}

func eventsOf(rows plan.Node, version int64, kind string) events {
	e := events{row: rows.Columns(), at: version}
	rows, e.version = plan.Extend(rows, "version", plan.Int(version))
	e.rows, e.kind = plan.Extend(rows, "kind", plan.Text(kind))
	return e
}

// filled gives events the present values of the fields that were added or retyped since they were stored.
func (o *outbox) filled(ctx context.Context, e events, known []int) (events, error) {
	key := o.key(plan.Empty(e.row))
	present, read, err := o.Table.Lookup(ctx, o.Session, lake.Read{Fields: o.fields}, o.Table.Schema.Key, plan.Select(e.rows, key...))
	if o.result.RowsRead += read; err != nil {
		return e, err
	}
	e.rows, e.row = plan.JoinOn(plan.Left, e.rows, present, key, o.key(present)), slices.Clone(e.row)
	for i, id := range o.shape() {
		if !slices.Contains(known, id) {
			e.rows, e.row[i] = plan.Extend(e.rows, e.row[i].Name, plan.Coalesce(e.row[i], present.Columns()[i]))
		}
	}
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
		plan.Compare(">=", e.version, plan.Int(past.Version)),
		plan.Or(plan.Compare(">", e.version, plan.Int(past.Version)), plan.Compare(">", number, plan.Int(past.Number-e.offset))))
	sent := slices.Concat([]*plan.Column{e.version, number, e.kind}, e.row, e.before)
	sorted := plan.OrderBy(rows, plan.Ascending(e.version, number)...)
	return &plan.Project{Input: sorted, Cols: plan.Fresh(sent), Exprs: plan.Exprs(sent)}
}
