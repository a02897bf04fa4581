package activate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/secret"
)

// What a table publisher remembers beside its cursor.
const (
	// ownerKey tells this activation from any other that might write to the table. It outlasts a rename and a drop.
	ownerKey = "postgres.owner"
	// stampsKey lists the stamps that the database may have: one, or two while a transaction's fate is unknown.
	stampsKey = "postgres.stamps"
)

// tablePublisher keeps a PostgreSQL table equal to the audience. A delivery is one transaction, which also stores its
// version and a new stamp in the database. The lake learns the stamp before the commit, so the next delivery goes on
// from the database's own version, and no change is applied twice. A stamp that the lake does not know means that one
// of the two was restored or copied. Every row is then compared, and only differences are written.
type tablePublisher struct{ outlet }

func (p *tablePublisher) Backfills() bool { return true }

func (p *tablePublisher) Deliver(ctx context.Context, env *step.DeliveryEnv) (step.Delivered, error) {
	w := &tableWrite{tablePublisher: p, outbox: newOutbox(env, p.fields)}
	w.place = fmt.Sprint(p.destination(), w.shape())
	w.complete = w.remembered(destinationKey) != w.place || env.Restored || env.Forced || env.Resend && w.aside.count() > 0
	if !w.complete && env.Sent == env.Table.Version {
		return w.result, nil
	}
	err := w.run(ctx)
	if err == nil {
		err = w.dropOwed(ctx)
	}
	if _, held := errors.AsType[*hold.Hold](err); err != nil && !held {
		err = fmt.Errorf("write to the table %s: %w; nothing is lost, and the next run tries again", p.to.Table, secret.HideError(err, p.to.Secrets()...))
	}
	if err != nil {
		w.result.SetAside = 0
	}
	return w.result, err
}

// tableWrite is one delivery.
type tableWrite struct {
	*tablePublisher
	*outbox
	table *pgTable
	// place identifies the table and what is sent to it, and complete is set when every row must be compared.
	place    string
	complete bool
	// changed counts the table's rows that were written, and taken the records that it did not refuse.
	changed, taken int64
	lastRefusal    *refusal
}

func (w *tableWrite) run(ctx context.Context) (err error) {
	if err := w.requireKey(w.Table.Schema); err != nil {
		return err
	} else if err := w.requireFields(); err != nil {
		return err
	}
	first, err := w.leaveProject(w.destination())
	if err != nil {
		return err
	}
	if w.table, err = openTable(ctx, w.to); err != nil {
		return err
	}
	defer w.table.close()
	owner := cmp.Or(w.Values[ownerKey], newEpoch())
	if err := w.claim(ctx, owner); err != nil {
		return err
	}
	was := w.table.mark
	sameTable, err := w.table.fit(ctx, w.Table.Schema, w.fields)
	if err != nil {
		return err
	}
	known := sameTable && was.Version <= w.Table.Version && slices.Contains(strings.Fields(w.remembered(stampsKey)), was.Stamp)
	if w.complete = w.complete || first || w.full || !known; !w.complete {
		w.complete, err = w.hasGap(ctx, was.Version)
	}
	if err == nil && w.complete {
		err = w.writeAll(ctx)
	} else if err == nil {
		err = w.writeChanges(ctx, was.Version)
	}
	if err != nil {
		return err
	}
	return w.commit(ctx, owner, was.Stamp)
}

// claim holds a delivery that would replace rows which this activation did not write.
func (w *tableWrite) claim(ctx context.Context, owner string) error {
	if w.table.mark.Owner == owner {
		return nil
	}
	rows, err := w.table.count(ctx)
	if err != nil || rows == 0 {
		return err
	}
	return w.Gate.Check(&hold.Hold{
		Code: hold.RowsRemoved, Rows: rows, Change: hold.Identify(w.table.name, rows),
		Effect: fmt.Sprintf("the table %s has %s that this activation did not write, and the audience would replace them", w.to.Table, render.Counted(rows, "row")),
		Remedy: "name a new or empty table under `table:`",
	})
}

func (w *tableWrite) commit(ctx context.Context, owner, lastStamp string) error {
	stamp := newEpoch()
	intent := map[string]string{ownerKey: owner, stampsKey: lastStamp + " " + stamp, progressKey: ""}
	if w.complete {
		intent[destinationKey] = unknownContent
	}
	maps.DeleteFunc(w.aside.changes, func(name, record string) bool { // a record is noted before the commit, and cleared after it
		if record != "" {
			intent[name] = record
		}
		return record != ""
	})
	if err := w.Save(ctx, w.Sent, intent); err != nil {
		return err
	}
	if err := w.table.commit(ctx, owner, stamp, w.Table.Version); err != nil {
		return err
	}
	if w.result.Rows = w.changed; w.changed > 0 {
		w.result.Note = fmt.Sprintf("changed %s of %s", render.Counted(w.changed, "row"), w.to.Table)
	}
	return w.Save(ctx, w.Table.Version, w.aside.saving(w.noted(map[string]string{stampsKey: stamp, destinationKey: w.place})))
}

// writeChanges removes first, which frees the values that a unique column of the table may need.
func (w *tableWrite) writeChanges(ctx context.Context, since int64) error {
	added, removed, err := w.netChange(ctx, since)
	if err != nil {
		return err
	}
	gone := w.without(removed, added)
	if err := w.each(ctx, plan.Select(gone, w.key(gone)...), w.remove); err != nil {
		return err
	}
	return w.each(ctx, added, func(ctx context.Context, rows []schema.Row) error {
		return w.apply(ctx, w.table.upsert(), updated, rows)
	})
}

func (w *tableWrite) writeAll(ctx context.Context) error {
	w.aside.clearAll()
	empty, err := w.table.isEmpty(ctx)
	statement, kind := w.table.insert(), inserted
	if err == nil && !empty {
		statement, kind, err = w.table.upsert(), updated, w.removeOthers(ctx)
	}
	if err != nil {
		return err
	}
	rows, err := w.current(ctx)
	if err == nil {
		err = w.each(ctx, rows, func(ctx context.Context, rows []schema.Row) error { return w.apply(ctx, statement, kind, rows) })
	}
	if err == nil && empty && w.taken == 0 && w.lastRefusal != nil && !w.Resend {
		return fmt.Errorf("it takes none of the rows: %s; compare its columns with the fields", w.lastRefusal.quote)
	}
	return err
}

// removeOthers deletes the table's rows that are no member's.
func (w *tableWrite) removeOthers(ctx context.Context) error {
	members, err := w.current(ctx)
	if err != nil {
		return err
	}
	return w.table.eachStranger(ctx, w.remove, func(add func(context.Context, []schema.Row) error) error {
		return w.each(ctx, plan.Select(members, w.key(members)...), add)
	})
}

func (w *tableWrite) remove(ctx context.Context, keys []schema.Row) error {
	return w.apply(ctx, w.table.delete(), deleted, keys)
}

// apply runs a statement for some rows, and sets aside those that the table refuses.
func (w *tableWrite) apply(ctx context.Context, statement, kind string, rows []schema.Row) error {
	keyOf := func(row schema.Row) schema.Row { return row[:len(w.Table.Schema.Key)] }
	for _, row := range rows {
		w.aside.clear(keyOf(row))
	}
	w.taken += int64(len(rows))
	changed, err := w.table.try(ctx, statement, rows, func(row schema.Row, refused *refusal, misfit bool) error {
		if kind == deleted && misfit { // the table cannot hold such a key
			return nil
		}
		w.taken, w.lastRefusal = w.taken-1, refused
		return w.putAside(w.name, keyOf(row), w.newRecord(kind, w.fields, row, refused))
	})
	w.changed += changed
	return err
}

// each passes on a plan's rows in batches.
func (w *tableWrite) each(ctx context.Context, rows plan.Node, take func(context.Context, []schema.Row) error) error {
	var batch []schema.Row
	size := 0
	err := w.Session.Each(ctx, rows, func(row schema.Row) (err error) {
		batch = append(batch, copyRow(row))
		for _, value := range row {
			text, _ := value.(string)
			size += len(text)
		}
		if len(batch) == statementRows || size >= statementBytes {
			err, batch, size = take(ctx, batch), nil, 0
		}
		return err
	})
	if err != nil || len(batch) == 0 {
		return err
	}
	return take(ctx, batch)
}
