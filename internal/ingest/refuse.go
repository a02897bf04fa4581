package ingest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/schema"
)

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

// checkValues notes the loss of each value in the columns, which are null where nothing is lost.
func (m *migration) checkValues(ctx context.Context, lost map[int]*plan.Column) error {
	for field, r := range m.definition.Fields {
		if lost[field] == nil {
			continue
		}
		rows := plan.Where(m.rows, plan.NotNull(lost[field]))
		row, err := m.example(ctx, rows, lost[field])
		if row == nil && err == nil {
			continue
		} else if err != nil {
			return err
		}
		count, err := m.env.Session.Count(ctx, rows)
		if err != nil {
			return err
		}
		m.losses.add(count, "choose a type that holds them", "changing the type of %s from %s to %s would lose stored values, such as %.60q, in %s",
			r.Name, m.before.Fields[m.origins[field]].Type, r.Type, row[0], countOf(count, "row"))
	}
	return nil
}

const keyRemedy = "choose a key that tells every row apart"

// checkKey leaves out the stored rows that lack the key, and all but one of those that share it, and notes their loss.
// The one that stays is the newest by modified, and then the one with the greatest values.
func (m *migration) checkKey(ctx context.Context) error {
	key := merge.Pick(m.values, m.order.Key)
	for _, part := range key {
		count, err := m.env.Session.Count(ctx, plan.Where(m.rows, plan.IsNull(part)))
		if err != nil {
			return err
		}
		if count > 0 {
			m.losses.add(count, keyRemedy, "the new key would lose %s with no value for %s", countOf(count, "stored row"), part.Name)
			m.rows = plan.Where(m.rows, plan.NotNull(part))
		}
	}
	merges, err := m.checkDistinct(ctx, m.rows, key)
	if merges {
		place := plan.WindowFunc{Measure: plan.Measure{Col: plan.NewColumn("place", schema.Integer), Func: "row_number"}}
		if at := m.order.Modified; at != merge.NoModified {
			place.Order = []plan.SortKey{{Col: m.values[at], Descending: true}}
		}
		for _, value := range m.values {
			place.Order = append(place.Order, plan.SortKey{Col: value, Descending: true})
		}
		m.rows = plan.Where(&plan.Window{Input: m.rows, Partition: key, Funcs: []plan.WindowFunc{place}}, plan.Compare("=", place.Col, plan.Int(1)))
	}
	return err
}

func (m *migration) checkDistinct(ctx context.Context, rows plan.Node, key []*plan.Column) (merges bool, err error) {
	repeated := merge.Repeated(rows, key)
	row, err := m.example(ctx, repeated, repeated.Columns()...)
	if row == nil {
		return false, err
	}
	all, err := m.env.Session.Count(ctx, rows)
	if err != nil {
		return true, err
	}
	kept, err := m.env.Session.Count(ctx, &plan.Aggregate{Input: rows, Groups: key})
	m.losses.add(all-kept, keyRemedy, "the new key would merge rows, such as those with %s, and so lose %s", showKey(m.definition.Key, row), countOf(all-kept, "row"))
	return true, err
}

// checkKeyFormulas refuses to leave stored rows under keys that new rows would no longer have.
func (m *migration) checkKeyFormulas() error {
	for _, field := range m.order.Key {
		r, origin := m.definition.Fields[field], m.origins[field]
		if origin >= 0 && m.base.Rows > 0 && !r.sameFormula(m.before.Fields[origin]) {
			return fmt.Errorf("the edit is refused, and nothing has changed: the key field %s is computed differently, and with loaded files gone or deletions loaded, "+
				"the files cannot give every stored row its new key. Undo the edit, or load the files into a stream with a new name", r.Name)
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

// checkRebuild notes the losses of a rebuild from the loaded files that gives fewer rows than are stored.
func (m *migration) checkRebuild(ctx context.Context, loaded merge.Events) error {
	count, err := m.countRows(ctx, loaded)
	if err != nil || count >= m.base.Rows {
		return err
	}
	explained := len(m.losses.effects)
	if err := m.checkValues(ctx, m.unconverted); err != nil {
		return err
	}
	if !slices.ContainsFunc(m.order.Key, func(field int) bool { return m.origins[field] < 0 }) {
		if err := m.checkKey(ctx); err != nil {
			return err
		}
	}
	if len(m.losses.effects) == explained {
		m.losses.add(m.base.Rows-count, keyRemedy, "the new key would merge or lose rows: the files give %d of the %d that are stored", count, m.base.Rows)
	}
	return nil
}

// checkReplacementKey notes the losses of a new key that leaves fewer rows because the files repeat it.
func (m *migration) checkReplacementKey(ctx context.Context) error {
	count, err := m.countRows(ctx, m.events)
	if err != nil || count >= m.base.Rows {
		return err
	}
	rows := m.events.Where(m.events.Is(merge.Row))
	_, err = m.checkDistinct(ctx, rows.Node, merge.Pick(rows.Values, m.order.Key))
	return err
}
