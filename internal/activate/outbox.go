package activate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/plan"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/step"
)

// destinationKey remembers where an activation last published in full. Another destination needs everyone again.
const destinationKey = "destination"

// fingerprint tells destinations apart by what the definition says, so the environment's values play no part.
// Under publish: full the fields count too, so that a withdrawn one leaves the destination.
func fingerprint(to project.Destination, full bool, fields []string) string {
	if !full {
		fields = nil
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", to.Files, to.Format, to.Webhook, fields)))
}

// outbox reads some fields of a delivery's object and its feed, and counts what it reads.
type outbox struct {
	*step.DeliveryEnv
	fields []string
	result step.Delivered
}

// remembered is a value saved about this very table, and not about one that had its name before.
func (o *outbox) remembered(key string) string {
	if !o.Started {
		return ""
	}
	return o.Values[key]
}

func (o *outbox) current(ctx context.Context) (plan.Node, error) {
	o.result.RowsRead += o.Table.Rows
	return o.Table.Scan(ctx, o.Session, lake.Read{Fields: o.fields})
}

// feed yields _version, _change_type and the fields.
func (o *outbox) feed(ctx context.Context, since int64) (plan.Node, error) {
	rows, count, err := o.Table.Feed(ctx, o.Session, o.fields, since)
	o.result.RowsRead += count
	return rows, err
}

func changeIs(feed plan.Node, kinds ...string) (condition plan.Expr) {
	for _, kind := range kinds {
		condition = plan.Or(condition, plan.Compare("=", feed.Columns()[1], plan.Text(kind)))
	}
	return condition
}

// netChange gives the rows that are stored now and were not at a version, and those that were and are not.
func (o *outbox) netChange(ctx context.Context, since int64) (added, removed plan.Node, err error) {
	feed, err := o.feed(ctx, since)
	if err != nil {
		return nil, nil, err
	}
	columns, weight := feed.Columns()[2:], plan.If(changeIs(feed, lake.Insert, lake.UpdatePostimage), plan.Int(1), plan.Int(-1))
	net := plan.Measure{Col: plan.NewColumn("weight", schema.Integer), Func: "sum", Args: []plan.Expr{weight}}
	netted, err := o.Session.Materialize(ctx, plan.Where(&plan.Aggregate{Input: feed, Groups: columns, Measures: []plan.Measure{net}}, plan.Compare("<>", net.Col, plan.Int(0))))
	if err != nil {
		return nil, nil, err
	}
	side := func(operator string) plan.Node {
		return plan.Rename(plan.Select(plan.Where(netted, plan.Compare(operator, net.Col, plan.Int(0))), columns...))
	}
	return side(">"), side("<"), nil
}

// rowsAt yields the rows of a past version: the present ones with the feed undone.
func (o *outbox) rowsAt(ctx context.Context, version int64) (plan.Node, error) {
	rows, err := o.current(ctx)
	if err != nil || version == o.Table.Version {
		return rows, err
	}
	added, removed, err := o.netChange(ctx, version)
	if err != nil {
		return nil, err
	}
	return plan.UnionAll(o.without(rows, added), removed), nil
}

func (o *outbox) key(rows plan.Node) []*plan.Column { return plan.FindAll(rows, o.Table.Schema.Key) }

// without drops the rows whose key is among the others'.
func (o *outbox) without(rows, others plan.Node) plan.Node {
	return plan.JoinOn(plan.Anti, rows, others, o.key(rows), o.key(others))
}

// hasGap reports whether changes that are owed are no longer kept. Unless the user has said to go on, that is an
// error: skipping them would leave the destination holding rows that it was never told to remove.
func (o *outbox) hasGap(ctx context.Context, since int64, name, remedy string) (bool, error) {
	_, err := o.Table.FeedRows(ctx, since)
	switch {
	case !errors.Is(err, lake.ErrExpired):
		return false, err
	case !o.Forced:
		return true, fmt.Errorf("changes of %s that were not sent yet have been purged, and removals may be among them; `tarn run --full %s` %s",
			o.Table.Schema.Name, name, remedy)
	}
	o.result.Warnings = append(o.result.Warnings, fmt.Sprintf("the changes after version %d were purged before they were sent, so the destination may hold rows that have left", since))
	return true, nil
}

// requireFields guards against an object that has not been rebuilt since its definition changed.
func (o *outbox) requireFields() error {
	if i := slices.IndexFunc(o.fields, func(name string) bool { return o.Table.Schema.Index(name) < 0 }); i >= 0 {
		return fmt.Errorf("%s has no field %s yet; run its definition first", o.Table.Schema.Name, o.fields[i])
	}
	return nil
}
