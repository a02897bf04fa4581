package activate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// outbox reads some fields of a delivery's object and its feed, and counts what it reads.
type outbox struct {
	*step.DeliveryEnv
	fields []string
	result step.Delivered
	aside  aside
}

func newOutbox(env *step.DeliveryEnv, fields []string) *outbox {
	return &outbox{DeliveryEnv: env, fields: fields, aside: asideIn(env.Values)}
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

// hasGap reports whether changes that are owed are no longer kept.
func (o *outbox) hasGap(ctx context.Context, since int64) (bool, error) {
	_, err := o.Table.FeedRows(ctx, since)
	if errors.Is(err, lake.ErrExpired) {
		return true, nil
	}
	return false, err
}

// shape identifies the stored fields that are sent. A field gets a new id when its type changes.
func (o *outbox) shape() (ids []int) {
	for _, name := range o.fields {
		ids = append(ids, o.Table.FieldID(name))
	}
	return ids
}

// feedMisleads reports whether the fields were edited while changes waited, which then lack some of their values.
// A field that was only added is filled by the edit's own version.
func (o *outbox) feedMisleads(before []int, sent int64) bool {
	now := o.shape()
	lost := slices.ContainsFunc(before, func(id int) bool { return !slices.Contains(now, id) })
	return len(before) > 0 && (lost && sent < o.Table.Version || len(now) > len(before) && sent < o.Table.Version-1)
}

// leaveProject holds a copied project's first delivery to the outside. It reports whether that was accepted just now.
func (o *outbox) leaveProject(destination string) (first bool, err error) {
	if o.CopyOf == "" {
		return false, nil
	}
	err = o.Gate.Check(&hold.Hold{
		Code: hold.ProjectCopied, Rows: o.Table.Rows, Change: hold.Identify(o.CopyOf, destination),
		Effect: fmt.Sprintf("this project is a copy of the one whose catalog is %s, and would deliver %s (%s) outside its own folder",
			o.CopyOf, o.Table.Schema.Name, render.Counted(o.Table.Rows, "row")),
		Remedy: "point `to:` at a folder inside this project, or remove the definition",
	})
	if err == nil {
		o.CopyOf = ""
	}
	return err == nil, err
}

// requireFields guards against an object that has not been rebuilt since its definition changed.
func (o *outbox) requireFields() error {
	if i := slices.IndexFunc(o.fields, func(name string) bool { return o.Table.Schema.Index(name) < 0 }); i >= 0 {
		return fmt.Errorf("%s has no field %s yet; run its definition first", o.Table.Schema.Name, o.fields[i])
	}
	return nil
}
