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
	Note     string // kept with each new version, such as the files that were loaded
	Run      int64
	Report   json.RawMessage // if set, recorded under Run
	Lease    *Lease          // for a commit that writes no table, and is made under this and not under the Lock
}

// Commit makes all of a step's changes at once and durably, or none. It gives ErrConflict if the step's revision or
// the base of a write has moved. Either way the writes are spent. Open views do not see the result: take a new one.
func (l *Lake) Commit(ctx context.Context, c Commit) error {
	writes := slices.DeleteFunc(slices.Clone(c.Writes), func(staged *Staged) bool { return staged == nil })
	commit := catalog.Commit{Step: c.Step, Revision: c.Revision, Drops: c.Drops, Cursors: c.Cursors,
		Set: c.Set, Unset: c.Unset, Note: c.Note, Run: c.Run, Report: c.Report}
	if c.Lease != nil {
		commit.Lease = c.Lease.shared
	}
	var drafts []*draft
	for _, staged := range writes {
		if staged.spent {
			return fmt.Errorf("this change of %s was already committed or refused; stage it again", staged.Name)
		}
		staged.spent = true
		if base := staged.base; staged.draft == nil && c.Step != "" && base.Writer != c.Step { // the same rows, under a new writer
			var err error
			if staged.draft, err = l.newDraft(ctx, base, *base.snapshot); err != nil {
				return err
			}
		}
		if d := staged.draft; d != nil {
			d.next.Writer = c.Step
			if staged.base == nil || staged.changedRows() > 0 {
				d.next.UpdatedAt = time.Now().UTC()
			}
			drafts = append(drafts, d)
		}
	}
	return l.commitDrafts(ctx, drafts, func() error {
		for _, staged := range writes {
			var update catalog.Update
			if staged.draft != nil {
				update = staged.draft.update()
			} else {
				update.Base = staged.base.snapshot
			}
			update.Inserted, update.Updated, update.Deleted = staged.Inserted, staged.Updated, staged.Deleted
			update.Indexes, update.Feed = staged.indexes, staged.feed
			commit.Updates = append(commit.Updates, update)
		}
		return l.catalog.Commit(ctx, commit)
	})
}

// commitDrafts is the one commit path: it writes Iceberg metadata, syncs every new file together, and runs the transaction.
func (l *Lake) commitDrafts(ctx context.Context, drafts []*draft, transact func() error) error {
	err := inParallel(ctx, drafts, func(ctx context.Context, _ int, d *draft) error {
		d.next.Hollow = slices.ContainsFunc(d.data, l.limits.isHollow)
		if err := d.publish(ctx); err != nil {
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
	update := catalog.Update{Next: d.next, Added: d.added, Removed: d.removed}
	if d.base != nil {
		update.Base = d.base.snapshot
	}
	if d.public() {
		update.MetadataLocation = d.lake.files.Location(d.next.Metadata)
	}
	return update
}
