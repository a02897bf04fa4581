package merge

import (
	"context"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
)

// Effect counts the records that come out differently because of some events.
type Effect struct{ Changed, Added, Removed int64 }

// EffectOf compares an upsert with the same one less the events at those sequences, in the fields at those positions.
// It stages nothing.
func (t Target) EffectOf(ctx context.Context, load Load, sequences plan.Node, fields []int) (effect Effect, err error) {
	m := &merger{Target: t, Load: load, base: load.View.Table(t.Table.Name)}
	among := func(kind plan.JoinKind, e Events) Events {
		return e.Over(plan.JoinOn(kind, e.Node, sequences, []*plan.Column{e.Sequence}, sequences.Columns()))
	}
	events := load.Events.Where(plan.Not(load.Events.Is(Unreadable)))
	keys, err := m.Session.Materialize(ctx, plan.Rename(m.keysOf(among(plan.Semi, events))))
	if err != nil || keys.Rows == 0 {
		return effect, err
	}
	stored, _, err := m.storedRows(ctx, &lake.Write{}, keys)
	if err != nil {
		return effect, err
	}
	events = events.Over(m.matching(plan.Semi, events.Node, keys))
	events = events.Plus(events.Lay(stored, plan.Exprs(stored.Columns()), plan.Int(storedSequence), Row))
	if events, _, err = m.withTombstones(ctx, events, keys); err != nil {
		return effect, err
	}
	if events.Node, err = m.Session.Materialize(ctx, events.Node); err != nil {
		return effect, err
	}
	var outcomes [2]plan.Node
	for i, applied := range []Events{events, among(plan.Anti, events)} {
		winners, err := m.Resolve(ctx, m.Session, applied)
		if err == nil {
			outcomes[i], err = m.Session.Materialize(ctx, m.rowsOf(winners))
		}
		if err != nil {
			return effect, err
		}
	}
	lacking := func(rows, others plan.Node, by []int) (count int64) {
		if err == nil {
			count, err = m.Session.Count(ctx, plan.JoinOn(plan.Anti, rows, others, Pick(rows.Columns(), by), Pick(others.Columns(), by)))
		}
		return count
	}
	with, without := outcomes[0], outcomes[1]
	effect.Added, effect.Removed = lacking(with, without, m.Key), lacking(without, with, m.Key)
	effect.Changed = lacking(with, without, append(fields[:len(fields):len(fields)], m.Key...)) - effect.Added
	return effect, err
}
