package merge

import (
	"context"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
)

// Restore gives some keys those rows, or none, whatever is stored and however new that is. The load has no events.
func (t Target) Restore(ctx context.Context, load Load, keys, rows plan.Node) (*Result, error) {
	m := &merger{Target: t, Load: load, base: load.View.Table(t.Table.Name)}
	m.Events = NewEvents(t.Table.Fields[:len(rows.Columns())], false)
	old, read, err := m.base.Lookup(ctx, m.Session, m.wholeRows(), t.Table.Key, keys)
	if err != nil {
		return nil, err
	}
	m.result.RowsRead = read
	write := lake.Write{Base: m.base, Schema: t.Table, Indexes: load.Indexes, Old: old, New: plan.WithSystemFields(rows, t.Table, t.Origin)}
	if m.result.Object, err = m.Lake.Stage(ctx, m.Session, write); err != nil {
		return nil, err
	}
	m.result.Writes = []*lake.Staged{m.result.Object}
	// A tombstone beside a stored row would delete it at its next late event.
	_, tombstones, err := m.withTombstones(ctx, m.Events, plan.Rename(plan.Select(rows, Pick(rows.Columns(), t.Key)...)))
	if err != nil || tombstones.Old == nil {
		return &m.result, err
	}
	staged, err := m.Lake.Stage(ctx, m.Session, tombstones)
	m.result.Writes = append(m.result.Writes, staged)
	return &m.result, err
}
