package ingest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// refusef is the error of an edit that would lose something stored.
func refusef(format string, args ...any) error {
	return fmt.Errorf("the edit is refused, and nothing has changed: "+format+
		". Undo the edit, or load the files into a stream with a new name", args...)
}

// example is the least row of those columns, or nil if there is none.
func (m *migration) example(ctx context.Context, rows plan.Node, columns ...*plan.Column) (schema.Row, error) {
	found, err := m.env.Session.Collect(ctx, plan.Take(plan.Select(rows, columns...), 1, plan.Ascending(columns...)...))
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

func showKey(names []string, values schema.Row) string {
	parts := make([]string, len(values))
	for i, value := range values {
		parts[i] = fmt.Sprintf("%s = %.60q", names[i], schema.Format(value))
	}
	return strings.Join(parts, ", ")
}

// checkValues refuses the edit if any of the columns, which hold values that would be lost, is not null.
func (m *migration) checkValues(ctx context.Context, lost map[int]*plan.Column) error {
	for field, r := range m.definition.Fields {
		if lost[field] == nil {
			continue
		}
		row, err := m.example(ctx, plan.Where(m.rows, plan.NotNull(lost[field])), lost[field])
		if err != nil {
			return err
		}
		if row != nil {
			return refusef("changing the type of %s from %s to %s would lose stored values, such as %.60q",
				r.Name, m.before.Fields[m.origins[field]].Type, r.Type, row[0])
		}
	}
	return nil
}

// checkKey refuses a key that some stored rows lack or share.
func (m *migration) checkKey(ctx context.Context) error {
	key := merge.Pick(m.values, m.order.Key)
	for _, part := range key {
		count, err := m.env.Session.Count(ctx, plan.Where(m.rows, plan.IsNull(part)))
		if err != nil {
			return err
		}
		if count > 0 {
			return refusef("the new key would lose %s with no value for %s", countOf(count, "stored row"), part.Name)
		}
	}
	return m.checkDistinct(ctx, m.rows, key)
}

func (m *migration) checkDistinct(ctx context.Context, rows plan.Node, key []*plan.Column) error {
	repeated := merge.Repeated(rows, key)
	row, err := m.example(ctx, repeated, repeated.Columns()...)
	if row != nil {
		return refusef("the new key would merge rows, such as those with %s", showKey(m.definition.Key, row))
	}
	return err
}

// checkKeyFormulas refuses to leave stored rows under keys that new rows would no longer have.
func (m *migration) checkKeyFormulas() error {
	for _, field := range m.order.Key {
		r, origin := m.definition.Fields[field], m.origins[field]
		if origin >= 0 && m.base.Rows > 0 && !r.sameFormula(m.before.Fields[origin]) {
			return refusef("the key field %s is computed differently, and with loaded files gone or deletions loaded, the files cannot give every stored row its new key", r.Name)
		}
	}
	return nil
}

func (m *migration) countRows(ctx context.Context, events merge.Events) (int64, error) {
	winners, err := m.order.Resolve(ctx, m.env.Session, events)
	if err != nil {
		return 0, err
	}
	return m.env.Session.Count(ctx, winners.Where(winners.Is(merge.Row)).Node)
}

// checkRebuild refuses a rebuild from the loaded files that gives fewer rows than are stored.
func (m *migration) checkRebuild(ctx context.Context, loaded merge.Events) error {
	count, err := m.countRows(ctx, loaded)
	if err != nil || count >= m.base.Rows {
		return err
	}
	if err := m.checkValues(ctx, m.unconverted); err != nil {
		return err
	}
	if !slices.ContainsFunc(m.order.Key, func(field int) bool { return m.origins[field] < 0 }) {
		if err := m.checkKey(ctx); err != nil {
			return err
		}
	}
	return refusef("the new key would merge or lose rows: the files give %d of the %d that are stored", count, m.base.Rows)
}

// checkReplacementKey refuses a new key that leaves fewer rows because the files repeat it.
func (m *migration) checkReplacementKey(ctx context.Context) error {
	count, err := m.countRows(ctx, m.events)
	if err != nil || count >= m.base.Rows {
		return err
	}
	rows := m.events.Where(m.events.Is(merge.Row))
	return m.checkDistinct(ctx, rows.Node, merge.Pick(rows.Values, m.order.Key))
}
