package lake

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/schema"
)

// View is one consistent state of the lake. Until it is closed, nothing that it can read is removed, by any process.
type View struct {
	lake     *Lake
	reader   *catalog.Reader
	held     *held
	closed   atomic.Bool
	position int64
	tables   map[string]*Table
	// steps has the commits that only a Pass has so far.
	steps map[string]*catalog.Commit
	// renames are those that the view assumes, and assumed the tables that they touch.
	renames []Rename
	assumed []*Table
	// whole is the view of which this is a restricted part, or nil.
	whole *View
}

// held is what the views of one reader keep from the collector, until the last is closed.
type held struct {
	views atomic.Int32
	holds holds
	unpin func()
}

// share gives the same view again, to be closed apart.
func (v *View) share() *View {
	v.held.views.Add(1)
	return &View{lake: v.lake, reader: v.reader, held: v.held, position: v.position, tables: v.tables, steps: v.steps}
}

// View gives the present state. Close it.
func (l *Lake) View(ctx context.Context) (*View, error) {
	return l.openView(ctx, func(reader *catalog.Reader) (int64, error) { return reader.Position, nil })
}

// ViewAt gives the tables as they were at a time, or ErrExpired. Steps' states are the present ones.
func (l *Lake) ViewAt(ctx context.Context, at time.Time) (*View, error) {
	return l.openView(ctx, func(reader *catalog.Reader) (int64, error) {
		position, err := reader.PositionAt(ctx, at)
		if err != nil {
			return 0, err
		}
		oldest, since, err := reader.Oldest(ctx)
		if err == nil && position < oldest {
			err = fmt.Errorf("the lake's state at %s has %w; the earliest time that can be asked for is %s",
				schema.InstantOf(at), ErrExpired, schema.InstantOf(since))
		}
		return position, err
	})
}

func (l *Lake) openView(ctx context.Context, choose func(*catalog.Reader) (int64, error)) (*View, error) {
	unpin, err := l.pinPresent(ctx)
	if err != nil {
		return nil, err
	}
	v := &View{lake: l, held: &held{unpin: unpin}, tables: map[string]*Table{}, steps: map[string]*catalog.Commit{}}
	v.held.views.Add(1)
	if v.reader, err = l.catalog.Read(ctx); err != nil {
		unpin()
		return nil, err
	}
	var snapshots []*catalog.Snapshot
	if v.position, err = choose(v.reader); err == nil {
		snapshots, err = v.reader.Snapshots(ctx, v.position)
	}
	if err == nil {
		err = l.followPurges(ctx, v.reader)
	}
	if err != nil {
		v.Close()
		return nil, err
	}
	for _, snapshot := range snapshots {
		v.tables[snapshot.Schema.Name.ID()] = v.newTable(snapshot)
	}
	if v.position < v.reader.Position {
		if err := v.usePresentNames(ctx); err != nil {
			v.Close()
			return nil, err
		}
	}
	return v, nil
}

// Close lets the collector have what only this view needed. Closing twice is harmless.
func (v *View) Close() {
	if v.closed.Swap(true) || v.held.views.Add(-1) > 0 {
		return
	}
	v.held.holds.release()
	v.reader.Close()
	v.held.unpin()
}

// Table is the table of that name, or nil.
func (v *View) Table(name schema.Name) *Table { return v.tables[name.ID()] }

// Tables lists every table, those of the state layer too, by name.
func (v *View) Tables() []*Table {
	tables := make([]*Table, 0, len(v.tables))
	for _, id := range slices.Sorted(maps.Keys(v.tables)) {
		tables = append(tables, v.tables[id])
	}
	return tables
}

// WrittenBy lists the tables that a step last wrote, in no order.
func (v *View) WrittenBy(step string) (tables []*Table) {
	for _, table := range v.tables {
		if table.Writer == step {
			tables = append(tables, table)
		}
	}
	return tables
}

// TableAt gives a table as it last was at a version, or ErrExpired.
func (v *View) TableAt(ctx context.Context, name schema.Name, version int64) (*Table, error) {
	current := v.Table(name)
	if current != nil && current.Version == version {
		return current, nil
	}
	if current != nil && current.whole == nil {
		snapshot, err := v.reader.SnapshotOf(ctx, current.UUID, version, v.position)
		if err != nil {
			return nil, err
		}
		if snapshot != nil {
			return v.newTable(snapshot), nil
		}
	}
	return nil, fmt.Errorf("version %d of %s has %w", version, name, ErrExpired)
}
