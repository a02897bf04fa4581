package lake

import (
	"context"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/lake/catalog"
)

// Base is the table that the change was staged on, or nil if it creates one.
func (s *Staged) Base() *Table { return s.base }

// After gives a table as a staged change would leave it, for judging that change. Its feed has only that version.
func (v *View) After(ctx context.Context, s *Staged) (*Table, error) {
	var table *Table
	switch d := s.draft; {
	case d != nil:
		if err := d.deleteRows(ctx, rowSet{}); err != nil { // those of a tail
			return nil, err
		}
		next := *d.next
		table = v.newTable(&next)
		table.loaded = &contents{sequence: next.Sequence, version: next.Version, files: d.fileSet, tail: emptyTail(&next), data: slices.Clone(d.data)}
	case s.small != nil:
		table = v.newTable(s.update(s.base.Writer).Next)
		table.loaded = s.small
	default:
		return s.base, nil
	}
	if s.changedRows() > 0 {
		table.pending = &CommitInfo{Version: table.Version, Time: time.Now(), Inserted: s.Inserted, Updated: s.Updated, Deleted: s.Deleted}
	}
	for _, part := range s.feed {
		table.pendingFeed = append(table.pendingFeed, catalog.FeedPart{Version: table.Version, Path: part.Path, Info: part.Info})
	}
	return table, nil
}

// Discard removes the files of changes that will not be committed.
func Discard(ctx context.Context, writes []*Staged) {
	for _, s := range writes {
		if s != nil && s.draft != nil && !s.spent {
			s.spent = true
			s.draft.discard(ctx)
		}
	}
}
