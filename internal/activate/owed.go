package activate

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/schema"
)

// A webhook hears of removals only from the feed. Before a purge or a drop takes that away, the keys that the receiver
// may be wrong about go into a table of their own, with no other value. It lasts until they have been sent.

// unsentField holds the kind of event that a key's unsent changes come to, or null if it has none.
const unsentField = "_unsent"

// Loss is what an object is about to lose.
type Loss int

// The losses.
const (
	History Loss = iota // its feed
	Keys                // its rows too, or the type of their key
	Rows                // some rows of its feed, which leaves no gap that a delivery would notice
)

// Owe prepares a delivery for a loss. It gives what to commit under the delivery's step, or nil if nothing is needed,
// and counts the keys that it keeps.
func Owe(ctx context.Context, l *lake.Lake, env *step.DeliveryEnv, loss Loss) (_ *lake.Commit, keys int64, err error) {
	o := newOutbox(env, env.Table.Schema.Key)
	var p progress
	if json.Unmarshal([]byte(o.remembered(progressKey)), &p) != nil || len(o.fields) == 0 {
		return oweFile(o, loss) //nolint:nilerr // only a sender of events has a progress
	}
	if loss != Keys && p.feedNeededSince() >= o.Table.Version {
		return nil, 0, nil
	}
	rows, err := o.doubtfulKeys(ctx, p.feedNeededSince(), loss)
	if errors.Is(err, lake.ErrExpired) || errors.Is(err, lake.ErrDamaged) { // the delivery meets that itself
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	write := lake.Write{Schema: &schema.Table{Name: o.OwedTable(), Key: o.fields}, New: rows}
	for _, column := range rows.Columns() {
		write.Schema.Fields = append(write.Schema.Fields, schema.Field{Name: column.Name, Type: column.T})
	}
	staged, err := l.Stage(ctx, o.Session, write)
	if err != nil {
		return nil, 0, err
	}
	p.Past, p.Since, p.CatchUp, p.Snapshot = position{Version: o.Table.Version}, 0, p.CatchUp || !p.Snapshot, true
	p.Epoch, p.Replaces = newEpoch(), true
	return &lake.Commit{
		Drops: []schema.Name{write.Schema.Name}, Writes: []*lake.Staged{staged}, Set: map[string]string{progressKey: p.String()},
		Cursors: map[string]int64{o.Table.Schema.Name.ID(): o.Table.Version},
	}, staged.Inserted, nil
}

// oweFile needs no keys, since a complete file replaces what its reader holds, and a table can be compared whole.
// It counts one if that is owed.
func oweFile(o *outbox, loss Loss) (_ *lake.Commit, owed int64, _ error) {
	if loss != Rows || o.Sent >= o.Table.Version || o.remembered(destinationKey) == "" {
		return nil, 0, nil
	}
	return &lake.Commit{Set: map[string]string{destinationKey: unknownContent}}, 1, nil
}

// dropOwed is for a delivery that is up to date, and whose earlier kind of destination was owed keys.
func (o *outbox) dropOwed(ctx context.Context) error {
	if !o.Owes() {
		return nil
	}
	return o.Save(ctx, o.Table.Version, nil, o.OwedTable())
}

// doubtfulKeys yields the key and unsentField, once for each key.
func (o *outbox) doubtfulKeys(ctx context.Context, since int64, loss Loss) (plan.Node, error) {
	feed, err := o.feed(ctx, since)
	if err != nil {
		return nil, err
	}
	changed, kind := plan.Extend(feed, unsentField, plan.If(changeIs(feed, lake.Insert), plan.Text(inserted), plan.Text(updated)))
	parts := []plan.Node{plan.Select(changed, append(o.key(feed), kind)...)}
	if loss == Keys {
		rows, err := o.current(ctx)
		if err != nil {
			return nil, err
		}
		rows, _ = plan.Extend(rows, unsentField, plan.Null(schema.Text))
		parts = append(parts, rows)
	}
	earlier, err := o.owedKeys(ctx)
	if err != nil {
		return nil, err
	} else if earlier != nil {
		parts = append(parts, earlier)
	}
	all := plan.UnionAll(parts...)
	columns := all.Columns()
	first := plan.Measure{Col: plan.NewColumn(unsentField, schema.Text), Func: "min", Args: []plan.Expr{columns[len(o.fields)]}} // an insert
	return &plan.Aggregate{Input: all, Groups: columns[:len(o.fields)], Measures: []plan.Measure{first}}, nil
}

// owedKeys yields the kept keys in the types of the object's, and unsentField. It is nil if there are none that suit.
func (o *outbox) owedKeys(ctx context.Context) (plan.Node, error) {
	table, key := o.View.Table(o.OwedTable()), o.Table.Schema.Key
	if table == nil || !slices.EqualFunc(table.Schema.Key, key, schema.SameField) {
		return nil, nil
	}
	stored, err := table.Scan(ctx, o.Session, lake.Read{Fields: table.Schema.FieldNames()})
	if err != nil {
		return nil, err
	}
	o.result.RowsRead += table.Rows
	converted := &plan.Project{Input: stored}
	var fits []plan.Expr
	for i, column := range stored.Columns() {
		field, isKey := schema.Field{Name: unsentField, Type: schema.Text}, i < len(key)
		if isKey {
			field, _ = o.Table.Schema.Field(key[i])
		}
		var value plan.Expr = column
		if !column.T.SameStorage(field.Type) {
			value = &plan.Cast{Arg: column, T: field.Type, Try: true}
			fits = append(fits, plan.NotNull(value))
		}
		converted.Cols, converted.Exprs = append(converted.Cols, plan.NewColumn(field.Name, field.Type)), append(converted.Exprs, value)
	}
	converted.Input = plan.Where(stored, fits...)
	return converted, nil
}

// withOwed adds to a snapshot a delete for each kept key that it lacks. With onlyOwed it keeps, of its own rows, those
// that had unsent changes.
func (o *outbox) withOwed(ctx context.Context, e events, onlyOwed bool) (events, error) {
	owed, err := o.owedKeys(ctx)
	if err != nil || owed == nil {
		if onlyOwed {
			e.rows = plan.Where(e.rows, plan.Bool(false))
		}
		return e, err
	}
	if e.rows, err = o.Session.Materialize(ctx, e.rows); err != nil {
		return e, err
	}
	layout := slices.Concat(e.row, []*plan.Column{e.version, e.kind})
	present := plan.Select(e.rows, layout...)
	if onlyOwed {
		unsent := plan.Rename(owed)
		kind := plan.Find(unsent, unsentField)
		joined := plan.JoinOn(plan.Inner, e.rows, plan.Where(unsent, plan.NotNull(kind)), o.key(present), o.key(unsent))
		present = &plan.Project{Input: joined, Cols: plan.Fresh(layout), Exprs: append(plan.Exprs(layout[:len(layout)-1]), kind)}
	}
	gone := &plan.Project{Input: o.without(owed, plan.Select(e.rows, e.row...)), Cols: plan.Fresh(layout)}
	for _, column := range e.row {
		if slices.Contains(o.key(plan.Empty(e.row)), column) {
			gone.Exprs = append(gone.Exprs, plan.Find(owed, column.Name))
		} else {
			gone.Exprs = append(gone.Exprs, plan.Null(column.T))
		}
	}
	gone.Exprs = append(gone.Exprs, plan.Int(e.at), plan.Text(deleted))
	rows := plan.UnionAll(present, gone)
	columns := rows.Columns()
	return events{rows: rows, row: columns[:len(e.row)], version: columns[len(e.row)], kind: columns[len(e.row)+1], at: e.at, keysOnly: true}, nil
}
