package lake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/schema"
)

// Commit is everything that one step changes.
type Commit struct {
	Step     string // empty to change only tables
	Revision int64  // the step's, as it was read
	Writes   []*Staged
	Drops    []schema.Name     // applied before Writes; a table that does not exist is ignored
	Cursors  map[string]int64  // nil keeps the step's; otherwise they replace them all
	Set      map[string]string // values to remember
	Unset    []string
	Note     string          // kept with each new version, such as the files that were loaded
	Report   json.RawMessage // if set, recorded under the run of the Pass
	Lease    *Lease          // for a commit that writes no table, and is made under this and not under the Lock
}

// Commit makes all of a step's changes at once and durably, or none. It gives ErrConflict if the step's revision or
// the base of a write has moved. Either way the writes are spent. Open views do not see the result: take a new one.
func (l *Lake) Commit(ctx context.Context, c Commit) error {
	c.Writes = slices.DeleteFunc(slices.Clone(c.Writes), func(staged *Staged) bool { return staged == nil })
	return l.commit(ctx, c, &catalog.RunRecord{})
}

// spend gives the catalog's commit, without its updates.
func (c Commit) spend() (catalog.Commit, error) {
	commit := catalog.Commit{Step: c.Step, Revision: c.Revision, Drops: c.Drops, Cursors: c.Cursors, Set: c.Set, Unset: c.Unset, Note: c.Note, Report: c.Report}
	if c.Lease != nil {
		commit.Lease = c.Lease.shared
	}
	for _, staged := range c.Writes {
		if staged.spent {
			return commit, fmt.Errorf("this change of %s was already committed or refused; stage it again", staged.Name)
		}
		staged.spent = true
	}
	return commit, nil
}

// needsFiles is true too of the same rows under a new writer.
func (s *Staged) needsFiles(step string) bool {
	return s.draft != nil || s.small == nil && step != "" && s.base.Writer != step
}

func (l *Lake) commit(ctx context.Context, c Commit, run *catalog.RunRecord) error {
	commit, err := c.spend()
	if err != nil {
		return err
	}
	var drafts []*draft
	for _, staged := range c.Writes {
		if staged.draft == nil && staged.needsFiles(c.Step) {
			if staged.draft, err = l.newDraft(ctx, staged.base, *staged.base.snapshot); err != nil {
				return err
			}
		}
		if staged.draft != nil {
			drafts = append(drafts, staged.draft)
		}
	}
	return l.commitDrafts(ctx, drafts, func() error {
		for _, staged := range c.Writes {
			commit.Updates = append(commit.Updates, staged.update(c.Step))
		}
		if err := l.catalog.CommitAll(ctx, run, commit); err != nil {
			return err
		}
		for _, staged := range c.Writes {
			if staged.small != nil {
				l.remember(staged.base.UUID, staged.small)
			}
		}
		return nil
	})
}

func (s *Staged) update(step string) (update catalog.Update) {
	switch {
	case s.draft != nil:
		update = s.draft.update()
	case s.small != nil:
		next := *s.base.snapshot
		s.count(&next)
		next.Tail = catalog.Tail{Commits: next.Tail.Commits + 1, Rows: next.Tail.Rows + int64(s.entry.changes.Rows), Bytes: next.Tail.Bytes + s.entry.size()}
		update = catalog.Update{Base: s.base.snapshot, Next: &next, Entry: s.entry.encoded}
	default:
		update.Base = s.base.snapshot
	}
	if update.Next != nil {
		if update.Next.Writer = step; s.base == nil || s.changedRows() > 0 {
			update.Next.UpdatedAt = time.Now().UTC()
		}
	}
	update.Inserted, update.Updated, update.Deleted = s.Inserted, s.Updated, s.Deleted
	update.Indexes, update.Feed = s.indexes, s.feed
	return update
}

// commitDrafts is the one commit path: it writes Iceberg metadata, syncs every new file together, and runs the transaction.
func (l *Lake) commitDrafts(ctx context.Context, drafts []*draft, transact func() error) error {
	err := inParallel(ctx, drafts, func(ctx context.Context, _ int, d *draft) error {
		err := d.deleteRows(ctx, rowSet{}) // those of a tail
		if d.next.Hollow = slices.ContainsFunc(d.data, l.limits.isHollow); err == nil {
			err = d.publish(ctx)
		}
		if err != nil {
			return fmt.Errorf("write %s: %w", d.next.Schema.Name, err)
		}
		return nil
	})
	if err == nil {
		err = l.syncDrafts(ctx, drafts)
	}
	if err == nil {
		// A transaction that failed while it was being synced may yet be found on disk, so its files stay for now.
		if err = transact(); err != nil && !errors.Is(err, ErrConflict) {
			return err
		}
	}
	for _, d := range drafts {
		if err != nil {
			d.discard(ctx)
		} else {
			l.known.Remove(d.next.UUID)
			d.finish(ctx)
		}
	}
	return err
}

func (l *Lake) syncDrafts(ctx context.Context, drafts []*draft) error {
	var names []string
	for _, d := range drafts {
		for _, name := range d.created {
			if ownerOf(name) == name {
				names = append(names, name)
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	if err := l.files.Sync(ctx, names); err != nil {
		return fmt.Errorf("sync the lake's new files: %w", err)
	}
	return nil
}

func (d *draft) update() catalog.Update {
	update := catalog.Update{Next: d.next, Added: d.added, Removed: d.removed, Log: d.log}
	if d.base != nil {
		update.Base = d.base.snapshot
	}
	if d.public() {
		update.MetadataLocation = d.lake.url(d.next.Metadata)
	}
	return update
}
