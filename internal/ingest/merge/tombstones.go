package merge

import (
	"context"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// TombstonesTable remembers the modified value of each deleted key of a stream. It outlives a purge, so it
// holds a hash in place of the key. The value is text, which lets the field's type change.
func TombstonesTable(stream string) schema.Name {
	return schema.Name{Layer: schema.State, Object: "stream/" + strings.ToLower(stream) + "/tombstones"}
}

func (m *merger) tombstonesSchema() *schema.Table {
	return &schema.Table{
		Name:   TombstonesTable(m.Table.Name.Object),
		Fields: []schema.Field{{Name: "key_hash", Type: schema.Text}, {Name: "modified", Type: schema.Text}},
		Key:    []string{"key_hash"},
	}
}

func (m *merger) withHash(rows plan.Node, key []*plan.Column) (plan.Node, *plan.Column, error) {
	hash, err := plan.NewCall(plan.SQL, "sha256", plan.Key(append(plan.Exprs(key), plan.Int(m.Era))...))
	if err != nil {
		return nil, nil, err
	}
	rows, column := plan.Extend(rows, "key_hash", hash)
	return rows, column, nil
}

// resolveWithTombstones lets the keys' remembered deletions compete with their events, and remembers those that win.
func (m *merger) resolveWithTombstones(ctx context.Context, events Events, keys plan.Node) (Events, error) {
	if m.Modified == NoModified {
		return m.winners(ctx, events)
	}
	events, write, err := m.withTombstones(ctx, events, keys)
	if err != nil {
		return events, err
	}
	winners, err := m.winners(ctx, events)
	if err != nil {
		return winners, err
	}
	if m.base != nil {
		if winners.Node, err = m.Session.Materialize(ctx, winners.Node); err != nil {
			return winners, err
		}
		if m.result.Outdated, err = m.Session.Count(ctx, plan.Where(winners.Node, plan.Compare("<", winners.Sequence, plan.Int(0)))); err != nil {
			return winners, err
		}
	}
	return winners, m.remember(ctx, write, winners)
}

// withTombstones adds the keys' remembered deletions to their events, and begins the write that replaces them.
func (m *merger) withTombstones(ctx context.Context, events Events, keys plan.Node) (Events, lake.Write, error) {
	write := lake.Write{Schema: m.tombstonesSchema()}
	write.Base = m.View.Table(write.Schema.Name)
	if m.Modified == NoModified || write.Base == nil || write.Base.Rows == 0 || plan.IsEmpty(keys) {
		return events, write, nil
	}
	remembered, err := m.recall(ctx, &write, keys)
	if err != nil {
		return events, write, err
	}
	return events.Plus(remembered), write, nil
}

// recall yields the keys' tombstones as events, and makes them the write's old rows.
func (m *merger) recall(ctx context.Context, write *lake.Write, keys plan.Node) (plan.Node, error) {
	key := keys.Columns()
	hashing, hash, err := m.withHash(plan.Distinct(keys, key...), key)
	if err != nil {
		return nil, err
	}
	hashed, err := m.Session.Materialize(ctx, hashing)
	if err != nil {
		return nil, err
	}
	read := lake.Read{Fields: write.Schema.FieldNames(), Located: true}
	found, rowsRead, err := write.Base.Lookup(ctx, m.Session, read, write.Schema.Key, plan.Select(hashed, hash))
	if err != nil {
		return nil, err
	}
	old, err := m.Session.Materialize(ctx, found)
	if err != nil {
		return nil, err
	}
	m.result.RowsRead += rowsRead
	if old.Rows > 0 {
		write.Old = old
	}

	values := make([]plan.Expr, len(m.Events.Values))
	values[m.Modified] = &plan.Cast{Arg: old.Cols[1], T: m.Events.Values[m.Modified].T, Try: true}
	for i, position := range m.Key {
		values[position] = key[i]
	}
	joined := plan.JoinOn(plan.Inner, hashed, old, []*plan.Column{hash}, old.Cols[:1])
	return m.Events.Lay(joined, values, plan.Int(tombstoneSequence), Deletion), nil
}

func (m *merger) remember(ctx context.Context, write lake.Write, winners Events) error {
	modified := winners.Values[m.Modified]
	deleted, hash, err := m.withHash(plan.Where(winners.Node, winners.Is(Deletion), plan.NotNull(modified)), Pick(winners.Values, m.Key))
	if err != nil {
		return err
	}
	tombstones, err := m.Session.Materialize(ctx, &plan.Project{
		Input: deleted, Cols: plan.ColumnsFor(write.Schema.Fields), Exprs: []plan.Expr{hash, plan.Convert(modified, schema.Text)},
	})
	if err != nil || tombstones.Rows == 0 && write.Old == nil {
		return err
	}
	write.New = tombstones
	staged, err := m.Lake.Stage(ctx, m.Session, write)
	if err == nil {
		m.result.Writes = append(m.result.Writes, staged)
	}
	return err
}
