package merge

import (
	"context"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// Stored rows and tombstones join a key's events as its earliest ones.
const (
	storedSequence    = -2
	tombstoneSequence = -1
)

// Target is a stream's object and the rules for writing it.
type Target struct {
	Order
	// Table starts with the source's fields, in the events' order. Its system fields follow from Origin.
	Table  *schema.Table
	Origin plan.Origin
	// Replace makes the object equal to the events, whatever was stored.
	Replace bool
	// Amends, with Partial, lets a row in which the key's first part is not present change a record, but never make one.
	Amends bool
	// Era must change when the meaning of the key or the modified field does: tombstones of other eras do not apply.
	Era int64
}

// Load is one application of events to a target.
type Load struct {
	Lake    *lake.Lake
	View    *lake.View
	Session engine.Session
	Events  Events
	Indexes []lake.Index
	// Stored, when set, stands in for all the stored rows, in the source's fields. It is needed when the
	// target's shape or origin differs from the stored object's.
	Stored plan.Node
	// Formerly is that of a lake.Write.
	Formerly map[string]string
}

// Result is what a load staged.
type Result struct {
	Object *lake.Staged
	Writes []*lake.Staged // the object, and its tombstones if they changed
	// RowsRead counts stored rows and tombstones, not events.
	RowsRead int64
	// Outdated counts the keys whose events were all older than what was stored.
	Outdated int64
	// Contested has the events of the keys that have several, stored rows among them. It has no node if there are none.
	Contested Events
}

// Stage works out the object's new rows and writes their files. Unless the load replaces or reshapes the object,
// it reads only the stored rows of the events' keys.
func (t Target) Stage(ctx context.Context, load Load) (*Result, error) {
	m := &merger{Target: t, Load: load, base: load.View.Table(t.Table.Name)}
	write := lake.Write{Base: m.base, Schema: t.Table, Formerly: load.Formerly, Indexes: load.Indexes}
	var rows plan.Node
	var err error
	if m.base != nil && (t.Replace || load.Stored != nil) {
		m.result.RowsRead += m.base.Rows
		if write.Old, err = m.base.Scan(ctx, m.Session, m.wholeRows()); err != nil {
			return nil, err
		}
	}
	if t.Replace {
		rows, err = m.replace(ctx, &write)
	} else {
		rows, err = m.upsert(ctx, &write)
	}
	if err != nil {
		return nil, err
	}
	write.New = plan.WithSystemFields(rows, t.Table, t.Origin)
	if m.result.Object, err = m.Lake.Stage(ctx, m.Session, write); err != nil {
		return nil, err
	}
	m.result.Writes = slices.Insert(m.result.Writes, 0, m.result.Object)
	return &m.result, nil
}

type merger struct {
	Target
	Load
	base   *lake.Table
	result Result
}

func (m *merger) winners(ctx context.Context, events Events) (winners Events, err error) {
	winners, m.result.Contested, err = m.resolve(ctx, m.Session, events)
	return winners, err
}

func (m *merger) wholeRows() lake.Read {
	return lake.Read{Fields: m.base.Schema.FieldNames(), Located: true}
}

// ownFields narrows stored rows to the source's fields.
func (m *merger) ownFields(stored plan.Node) plan.Node {
	own := make([]*plan.Column, len(m.Events.Values))
	for i := range own {
		own[i] = plan.Find(stored, m.Table.Fields[i].Name)
	}
	return plan.Rename(plan.Select(stored, own...))
}

// matching keeps (Semi) or drops (Anti) the rows, in the source's fields, whose key is among the keys.
func (m *merger) matching(kind plan.JoinKind, rows, keys plan.Node) plan.Node {
	keys = plan.Rename(keys)
	return plan.JoinOn(kind, rows, keys, Pick(rows.Columns(), m.Key), keys.Columns())
}

func (m *merger) keysOf(e Events) plan.Node { return plan.Select(e.Node, Pick(e.Values, m.Key)...) }

// rowsOf yields the source's fields of the events that are rows.
func (m *merger) rowsOf(e Events) plan.Node {
	isRow := e.Is(Row)
	if m.Amends {
		isRow = plan.And(isRow, e.Present[m.Key[0]])
	}
	rows := plan.Select(plan.Where(e.Node, isRow), e.Values...)
	return plan.As(rows, plan.ColumnsFor(m.Table.Fields[:len(e.Values)]))
}

// replace keeps, beside the events' rows, the stored rows that only an unreadable row speaks of.
func (m *merger) replace(ctx context.Context, write *lake.Write) (plan.Node, error) {
	winners, err := m.winners(ctx, m.Events)
	if err != nil || m.base == nil {
		return m.rowsOf(winners), err
	}
	unreadable, err := m.Session.Materialize(ctx, m.keysOf(m.Events.Where(m.Events.Is(Unreadable))))
	if err != nil || unreadable.Rows == 0 {
		return m.rowsOf(winners), err
	}
	stored := m.Stored
	if stored == nil {
		stored = m.ownFields(write.Old)
	}
	readable := m.keysOf(m.Events.Where(m.Events.Is(Row)))
	return plan.UnionAll(m.rowsOf(winners), m.matching(plan.Anti, m.matching(plan.Semi, stored, unreadable), readable)), nil
}

func (m *merger) upsert(ctx context.Context, write *lake.Write) (plan.Node, error) {
	events := m.Events.Where(plan.Not(m.Events.Is(Unreadable)))
	keys := m.keysOf(events)
	touched, untouched, err := m.storedRows(ctx, write, keys)
	if err != nil {
		return nil, err
	}
	if m.storedMatters() {
		events = events.Plus(events.Lay(touched, plan.Exprs(touched.Columns()), plan.Int(storedSequence), Row))
	}
	winners, err := m.resolveWithTombstones(ctx, events, keys)
	if err != nil {
		return nil, err
	}
	return plan.UnionAll(m.rowsOf(winners), untouched), nil
}

// storedMatters is false when an event replaces its key's row whatever that holds.
func (m *merger) storedMatters() bool { return m.Partial || m.Modified != NoModified }

// storedRows yields the keys' stored rows, and the others that the write must keep, in the source's fields.
func (m *merger) storedRows(ctx context.Context, write *lake.Write, keys plan.Node) (touched, untouched plan.Node, err error) {
	none := plan.Empty(plan.Fresh(m.Events.Values))
	if m.Stored != nil {
		return m.matching(plan.Semi, m.Stored, keys), m.matching(plan.Anti, m.Stored, keys), nil
	}
	if m.base == nil || m.base.Rows == 0 || plan.IsEmpty(keys) {
		return none, none, nil
	}
	old, read, err := m.base.Lookup(ctx, m.Session, m.wholeRows(), m.Table.Key, keys)
	if err == nil && m.storedMatters() {
		old, err = m.Session.Materialize(ctx, old)
	}
	if err != nil {
		return nil, nil, err
	}
	m.result.RowsRead += read
	write.Old = old
	return m.ownFields(old), none, nil
}
