package lake

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/lake/catalog"
)

// Pass gathers the small commits of several steps, shows each step those before it, and makes them real in one
// transaction. A commit that has files is made at once, after those. Its user has the lock, and makes one call at a time.
type Pass struct {
	lake *Lake
	run  catalog.RunRecord
	view *View // nil after a transaction, until the next is asked for

	// origin, if set, has the tables as the pass sees them until it writes them. steps lists those that have committed.
	origin *View
	steps  map[string]bool

	pending []catalog.Commit
	tables  []*Table // as the pending commits leave them
	bytes   int
	after   []func(error)
}

// mostPendingBytes bounds what a pass holds before it commits.
const mostPendingBytes = 32 << 20

// Begin starts a pass, whose reports go to a run of that command. The run enters the history with the first. Close the pass.
func (l *Lake) Begin(command string) *Pass {
	l.writing.RLock()
	return &Pass{lake: l, run: catalog.RunRecord{Command: command, Started: time.Now()}, steps: map[string]bool{}}
}

// Announce enters the run in the history now, so that it shows while it lasts.
func (p *Pass) Announce(ctx context.Context) (err error) {
	p.run.ID, err = p.lake.catalog.BeginRun(ctx, p.run.Command)
	return err
}

// Continue has the pass go on from the lake as one that has ended sees it now, whatever is committed later. Nothing else may
// write its steps' tables.
func (p *Pass) Continue(ctx context.Context, ended *Pass) (err error) {
	ended.forget()
	if p.origin, err = ended.View(ctx); err == nil {
		p.view = p.origin.share()
	}
	return err
}

// keepOrigin puts in a new view the origin's state of the tables that the pass has not written.
func (p *Pass) keepOrigin(v *View) {
	maps.DeleteFunc(v.tables, func(_ string, table *Table) bool { return !p.steps[table.Writer] })
	for id, table := range p.origin.tables {
		if !p.steps[table.Writer] && v.tables[id] == nil {
			v.tables[id] = table
		}
	}
	origin, unpin := p.origin.share(), v.held.unpin
	v.held.unpin = func() { unpin(); origin.Close() }
}

// Close drops what is pending.
func (p *Pass) Close() {
	if p.forget(); p.origin != nil {
		p.origin.Close()
	}
	p.lake.writing.RUnlock()
}

func (p *Pass) forget() {
	if p.view != nil {
		p.view.Close()
	}
	p.view, p.pending, p.tables, p.bytes, p.after = nil, nil, nil, 0, nil
}

// View gives the lake as the pass has left it so far. Close it.
func (p *Pass) View(ctx context.Context) (_ *View, err error) {
	if p.view == nil {
		if p.view, err = p.lake.View(ctx); err != nil {
			return nil, err
		}
		if p.origin != nil {
			p.keepOrigin(p.view)
		}
	}
	return p.view.share(), nil
}

// Has reports whether a step has a commit that is pending. It must not add another until that is made.
func (p *Pass) Has(step string) bool {
	return p.view != nil && p.view.steps[step] != nil
}

// Add takes a commit that was staged on the pass's view. Unless it returns an error, after is called once the commit
// is durable, or with the error that lost it.
func (p *Pass) Add(ctx context.Context, c Commit, after func(error)) error {
	if p.Has(c.Step) {
		return fmt.Errorf("internal error: %s commits twice in one transaction", c.Step)
	}
	p.steps[c.Step] = true
	c.Writes = slices.DeleteFunc(slices.Clone(c.Writes), func(staged *Staged) bool { return staged == nil })
	if len(c.Drops) > 0 || p.view == nil || slices.ContainsFunc(c.Writes, func(staged *Staged) bool { return staged.needsFiles(c.Step) }) {
		err := p.Commit(ctx)
		if p.forget(); err == nil {
			err = p.lake.commit(ctx, c, &p.run)
		}
		if err == nil {
			after(nil)
		}
		return err
	}
	commit, err := c.spend()
	if err != nil {
		return err
	}
	next := p.view.share()
	next.tables, next.steps = maps.Clone(next.tables), maps.Clone(next.steps)
	for _, staged := range c.Writes {
		commit.Updates = append(commit.Updates, staged.update(c.Step))
		if staged.small != nil {
			table := next.pendingTable(staged, commit)
			next.tables[staged.Name.ID()], p.tables, p.bytes = table, append(p.tables, table), p.bytes+len(staged.entry.encoded)
		}
	}
	next.steps[c.Step] = &commit
	p.view.Close()
	p.view, p.pending, p.after = next, append(p.pending, commit), append(p.after, after)
	if p.bytes > mostPendingBytes {
		_ = p.Commit(ctx) // after has the error
	}
	return nil
}

// pendingTable is a table after the last update of a commit that is not made yet.
func (v *View) pendingTable(staged *Staged, commit catalog.Commit) *Table {
	update := commit.Updates[len(commit.Updates)-1]
	table := v.newTable(update.Next)
	if table.indexes, table.loaded = staged.base.knownIndexes(), staged.small; staged.indexes != nil {
		table.indexes = staged.indexes
	}
	table.pending = &CommitInfo{
		Version: table.Version, Time: table.UpdatedAt, Step: commit.Step, Note: commit.Note,
		Inserted: staged.Inserted, Updated: staged.Updated, Deleted: staged.Deleted,
	}
	return table
}

// Commit makes what is pending real, or none of it.
func (p *Pass) Commit(ctx context.Context) error {
	if len(p.pending) == 0 {
		return nil
	}
	return p.transact(ctx, p.pending)
}

// End is Commit with more reports, and ends the run if it is in the history.
func (p *Pass) End(ctx context.Context, reports []json.RawMessage) error {
	commits := p.pending
	for _, report := range reports {
		commits = append(commits, catalog.Commit{Report: report})
	}
	if p.run.Ends = true; len(commits) == 0 && p.run.ID == 0 {
		return nil
	}
	return p.transact(ctx, commits)
}

func (p *Pass) transact(ctx context.Context, commits []catalog.Commit) error {
	err := context.Cause(ctx)
	if err == nil {
		err = p.lake.catalog.CommitAll(ctx, &p.run, commits...)
	}
	if err == nil {
		for _, table := range p.tables {
			p.lake.remember(table.UUID, table.loaded)
		}
	}
	after := p.after
	p.forget()
	for _, hear := range after {
		hear(err)
	}
	return err
}
