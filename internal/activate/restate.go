package activate

import (
	"context"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// addressFields lists the fields by which a destination may know people.
func (o *outbox) addressFields() (names []string) {
	for _, name := range o.fields {
		if field, _ := o.Table.Schema.Field(name); field.Type == schema.Email || field.Type == schema.Phone {
			names = append(names, name)
		}
	}
	return names
}

// sharers holds the members who have an address of some removed rows. A list that goes by address drops it on such a
// removal, so they must be stated again afterwards.
func (o *outbox) sharers(ctx context.Context, removed plan.Node) (plan.Node, error) {
	var found []plan.Node
	for _, name := range o.addressFields() {
		address := plan.Find(removed, name)
		rows, read, err := o.Table.Lookup(ctx, o.Session, lake.Read{Fields: o.fields}, []string{name}, plan.Select(plan.Where(removed, plan.NotNull(address)), address))
		if err != nil {
			return nil, err
		}
		if o.result.RowsRead += read; !plan.IsEmpty(rows) {
			found = append(found, rows)
		}
	}
	if len(found) == 0 {
		return plan.Empty(nil), nil
	}
	all := plan.UnionAll(found...)
	return o.Session.Materialize(ctx, plan.Distinct(all, all.Columns()...))
}

// restatements has an update for each sharer of an address that was removed after a version. They follow every change.
func (o *outbox) restatements(ctx context.Context, since int64) (e events, err error) {
	commits, err := o.Table.CommitsBetween(ctx, since, o.Table.Version)
	var removals int64
	for _, commit := range commits {
		removals += commit.Deleted
	}
	if err != nil || removals == 0 || len(o.addressFields()) == 0 {
		return e, err
	}
	feed, err := o.feed(ctx, since)
	if err != nil {
		return e, err
	}
	rows, err := o.sharers(ctx, plan.Where(feed, changeIs(feed, lake.Delete)))
	if err != nil || plan.IsEmpty(rows) {
		return e, err
	}
	e = eventsOf(rows, o.Table.Version, updated)
	e.before, e.offset = e.row, 1<<40
	return e, nil
}
