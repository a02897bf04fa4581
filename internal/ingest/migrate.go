package ingest

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// migration carries out an edit on the stored rows.
type migration struct {
	*Stream
	*edit
	env    Env
	base   *lake.Table
	events merge.Events // of all the files read: those replayed, then the pending ones
	files  []*fileReport

	rows   plan.Node
	values []*plan.Column // of rows, one per field
	// unconverted and altered hold, by field, a stored value's text where its new type cannot hold it.
	unconverted, altered map[int]*plan.Column
	warnings             []string
	losses               losses
}

func (s *Stream) newMigration(env Env, e *edit, base *lake.Table, r *reading) *migration {
	return &migration{Stream: s, edit: e, env: env, base: base, events: r.events, files: r.files}
}

// run yields the stored rows under the new definition, and the events still to apply to them. It is held if they lack
// something that is stored.
func (m *migration) run(ctx context.Context) (stored plan.Node, events merge.Events, err error) {
	if !m.intact {
		err = m.losses.noteDropped(ctx, m.env, m.base, m.dropped(), m.whyGone())
	}
	if err == nil {
		stored, events, err = m.apply(ctx)
	}
	if err == nil {
		err = m.losses.judge(m.env.Gate, m.definition, m.base)
	}
	return stored, events, err
}

func (m *migration) apply(ctx context.Context) (stored plan.Node, events merge.Events, err error) {
	replayed := len(m.replay)
	events = m.events.Where(plan.Compare(">=", m.events.Sequence, plan.Int(firstSequence(replayed))))
	if err := m.convertStored(ctx); err != nil {
		return nil, events, err
	}
	if m.replaces() {
		return m.keptByReplacement(ctx)
	}
	if err := m.checkValues(ctx, m.altered); err != nil {
		return nil, events, err
	}
	if m.rebuild {
		return plan.Empty(plan.Fresh(m.values)), m.events, m.checkRebuild(ctx, m.inFiles(0, replayed))
	}
	if err := m.checkKeyFormulas(); err != nil {
		return nil, events, err
	}
	if err := m.fillNewFields(ctx); err != nil {
		return nil, events, err
	}
	if m.tail < replayed {
		recovered, err := m.applyTail(ctx)
		if err != nil {
			return nil, events, err
		}
		events = events.Plus(recovered.Node)
	}
	if replayed > 0 || m.rekeyed || len(m.unconverted) > 0 {
		if m.rows, err = m.env.Session.Materialize(ctx, m.rows); err != nil {
			return nil, events, err
		}
	}
	if err = m.checkValues(ctx, m.unconverted); err == nil && m.rekeyed {
		err = m.checkKey(ctx)
	}
	m.warnOfWhatStays()
	return m.result(), events, err
}

func (m *migration) result() plan.Node { return plan.Rename(plan.Select(m.rows, m.values...)) }

func (m *migration) inFiles(from, upTo int) merge.Events {
	return m.events.Where(inFiles(m.events.Sequence, from, upTo))
}

// set computes new columns over the rows, in one step however many there are.
func (m *migration) set(input plan.Node, change func(set func(column *plan.Column, value plan.Expr) *plan.Column)) {
	project := &plan.Project{Input: input, Cols: slices.Clone(input.Columns()), Exprs: plan.Exprs(input.Columns())}
	change(func(like *plan.Column, value plan.Expr) *plan.Column {
		column := plan.NewColumn(like.Name, like.T)
		project.Cols, project.Exprs = append(project.Cols, column), append(project.Exprs, value)
		return column
	})
	kept := slices.Clone(m.values)
	for field := range m.values {
		for _, column := range []*plan.Column{m.unconverted[field], m.altered[field]} {
			if column != nil {
				kept = append(kept, column)
			}
		}
	}
	m.rows = plan.Select(project, kept...)
}

func (m *migration) convertStored(ctx context.Context) error {
	stored, err := m.base.Scan(ctx, m.env.Session, lake.Read{Fields: m.before.names()})
	if err != nil {
		return err
	}
	m.values, m.unconverted, m.altered = make([]*plan.Column, len(m.slots)), map[int]*plan.Column{}, map[int]*plan.Column{}
	conversions := make([]conversion, len(m.slots))
	for field, origin := range m.origins {
		if origin < 0 {
			conversions[field].value = plan.Null(m.slots[field].T)
		} else if conversions[field], err = m.convert(stored.Columns()[origin], m.definition.Fields[field]); err != nil {
			return err
		}
	}
	m.set(stored, func(set func(*plan.Column, plan.Expr) *plan.Column) {
		for field, c := range conversions {
			m.values[field] = set(m.slots[field], c.value)
			textIf := func(condition plan.Expr) *plan.Column {
				text := plan.Convert(stored.Columns()[m.origins[field]], schema.Text)
				return set(plan.NewColumn("stored", schema.Text), plan.If(condition, text, plan.Null(schema.Text)))
			}
			if c.fails != nil {
				m.unconverted[field] = textIf(c.fails)
			}
			if c.alters != nil {
				m.altered[field] = textIf(c.alters)
			}
		}
	})
	return nil
}

// fillNewFields gives each stored row the new fields of its last row in the files.
func (m *migration) fillNewFields(ctx context.Context) error {
	if len(m.replay) == 0 || len(m.joinKey) == 0 || !slices.Contains(m.origins, -1) {
		return nil
	}
	order := m.order
	if order.Key = m.joinKey; slices.Contains(order.Key, order.Modified) {
		order.Modified = merge.NoModified
	}
	found, err := m.lastRows(ctx, order, m.inFiles(0, len(m.replay)))
	if err != nil {
		return err
	}
	joined := plan.JoinOn(plan.Left, m.rows, found.Node, merge.Pick(m.values, m.joinKey), merge.Pick(found.Values, m.joinKey))
	m.set(joined, func(set func(*plan.Column, plan.Expr) *plan.Column) {
		for field, origin := range m.origins {
			if origin < 0 {
				m.values[field] = set(m.values[field], found.Values[field])
			}
		}
	})
	return nil
}

// lastRows holds the row that each key ends with. A key whose last row is now bad has none, so that an earlier row
// does not stand in for it.
func (m *migration) lastRows(ctx context.Context, order merge.Order, events merge.Events) (merge.Events, error) {
	winners, err := order.Resolve(ctx, m.env.Session, events)
	if err != nil {
		return winners, err
	}
	key := merge.Pick(events.Values, order.Key)
	bad := plan.Rename(plan.Select(plan.Where(events.Node, events.Is(merge.Unreadable)), append(slices.Clone(key), events.Sequence)...))
	sound := plan.JoinOn(plan.Anti, winners.Where(winners.Is(merge.Row)).Node, bad, key, bad.Columns()[:len(key)])
	sound.On = plan.Compare(">", bad.Columns()[len(key)], winners.Sequence)
	winners.Node, err = m.env.Session.Materialize(ctx, sound)
	return winners, err
}

// applyTail overwrites stored rows with what the tail now gives, except in columns that its files lack.
// It returns the tail's rows that are not stored, such as those that the old definition rejected.
func (m *migration) applyTail(ctx context.Context) (merge.Events, error) {
	tail := m.inFiles(m.tail, len(m.replay))
	key, storedKey := merge.Pick(tail.Values, m.order.Key), merge.Pick(m.values, m.order.Key)
	if at := m.order.Modified; at != merge.NoModified && !m.complete {
		// A row may have lost to a newer one in a file that is gone.
		late := plan.JoinOn(plan.Anti, tail.Node, m.rows, key, storedKey)
		late.On = plan.And(tail.Is(merge.Row), plan.NotNull(m.values[at]), plan.Not(plan.IsTrue(plan.Compare(">=", tail.Values[at], m.values[at]))))
		tail = tail.Over(late)
	}
	winners, err := m.lastRows(ctx, m.order, tail)
	if err != nil {
		return winners, err
	}
	recovered := winners.Over(plan.JoinOn(plan.Anti, winners.Node, m.rows, key, storedKey))
	m.set(plan.JoinOn(plan.Left, m.rows, winners.Node, storedKey, key), func(set func(*plan.Column, plan.Expr) *plan.Column) {
		for field, supplied := range winners.Present {
			if slices.Contains(m.order.Key, field) {
				continue
			}
			m.values[field] = set(m.values[field], plan.If(supplied, winners.Values[field], m.values[field]))
			if text := m.unconverted[field]; text != nil {
				m.unconverted[field] = set(text, plan.If(supplied, plan.Null(schema.Text), text))
			}
		}
	})
	return recovered, nil
}

// keptByReplacement narrows the stored rows to those that a bad row keeps, since the files give all the others.
func (m *migration) keptByReplacement(ctx context.Context) (plan.Node, merge.Events, error) {
	if err := m.noteReplaced(ctx); err != nil {
		return nil, m.events, err
	}
	bad := m.events.Where(m.events.Is(merge.Unreadable))
	m.rows = plan.JoinOn(plan.Semi, m.rows, bad.Node, merge.Pick(m.values, m.order.Key), merge.Pick(bad.Values, m.order.Key))
	for _, lost := range []map[int]*plan.Column{m.unconverted, m.altered} {
		if err := m.checkValues(ctx, lost); err != nil {
			return nil, m.events, err
		}
	}
	var err error
	if m.rekeyed {
		if err = m.checkKey(ctx); err == nil {
			err = m.checkReplacementKey(ctx)
		}
	}
	return m.result(), m.events, err
}

func (m *migration) warnOfWhatStays() {
	if m.base.Rows == 0 {
		return
	}
	var dropped, partly []string
	for _, old := range m.dropped() {
		dropped = append(dropped, old.Name)
	}
	for field, r := range m.definition.Fields {
		if !m.complete && m.rereads(m.Stream, field) && (m.origins[field] >= 0 || !m.definition.Discovered) {
			partly = append(partly, r.Name)
		}
	}
	if len(dropped) > 0 {
		m.warnings = append(m.warnings, fmt.Sprintf("no longer defined, so removed with their values: %s", listSome(dropped)))
	}
	if len(partly) > 0 && m.inbox != nil {
		m.warnings = append(m.warnings, fmt.Sprintf("applied requests are not kept, so stored rows keep what they had in %s until they are sent again", listSome(partly)))
	} else if len(partly) > 0 {
		m.warnings = append(m.warnings, fmt.Sprintf("not every loaded file could be applied again, so some rows keep what they had in %s", listSome(partly)))
	}
	for _, field := range m.order.Key {
		if m.origins[field] >= 0 && !m.keepsSource(m.Stream, field) {
			m.warnings = append(m.warnings, fmt.Sprintf("stored rows keep the %s that they have, so if its new column holds other values, "+
				"new rows will not replace them; in that case load the files into a stream with a new name", m.definition.Fields[field].Name))
		}
	}
	if tombstones := m.env.View.Table(merge.TombstonesTable(m.Table.Name.Object)); m.newEra && m.before.Modified != "" && tombstones != nil && tombstones.Rows > 0 {
		m.warnings = append(m.warnings, "earlier deletions were remembered by the old key and modified field, and no longer hold back late rows")
	}
}
