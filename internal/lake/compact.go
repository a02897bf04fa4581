package lake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/lake/catalog"
)

// foldEvery is how many commits pile up before their files are folded.
const foldEvery = 16

// effort is how much a compaction rewrites.
type effort uint8

const (
	relocating effort = iota // only the Iceberg metadata, and what else names the lake's place
	tidying                  // small files by size tier, and large ones that are mostly deleted
	thorough                 // all small files, and large ones with a tenth deleted
	purging                  // also every file that holds a deleted row or a dropped field
)

func (l limits) isHollow(file *dataFile) bool {
	return file.Rows >= l.smallRows && file.deletedRows > file.liveRows()
}

func (l limits) isFull(file *dataFile) bool {
	return file.liveRows() >= l.fileRows/2 || file.Size >= l.fileBytes/2
}

// smallestTiers picks the smallest files, up to the largest that is no larger than those below it together.
// So a row is rewritten only when its file doubles, and the files left number the logarithm of the rows.
func smallestTiers[T any](files []T, size func(T) int64, small int64) []T {
	files = slices.Clone(files)
	slices.SortStableFunc(files, func(a, b T) int { return cmp.Compare(size(a), size(b)) })
	var below int64
	count := 0
	for i, file := range files {
		if size(file) <= max(below, small) {
			count = i + 1
		}
		below += size(file)
	}
	if count < 2 {
		return nil
	}
	return files[:count]
}

func (l limits) dataToRewrite(files []*dataFile, level effort, schemaID int) []*dataFile {
	small := slices.DeleteFunc(slices.Clone(files), l.isFull)
	if level == tidying || len(small) < 2 {
		small = smallestTiers(small, (*dataFile).liveRows, l.smallRows)
	}
	return slices.DeleteFunc(slices.Clone(files), func(file *dataFile) bool {
		wanted := slices.Contains(small, file) || l.isHollow(file) ||
			level >= thorough && (file.deletedRows > file.Rows/10 || file.SchemaID != schemaID) ||
			level == purging && file.deletedRows > 0
		return level == relocating || !wanted
	})
}

func (l limits) deletesToFold(d *draft, level effort) []deleteFile {
	needed := func(file deleteFile) int64 { return file.rows.within(d.data).count() }
	small := smallestTiers(d.deletes, needed, l.smallRows)
	return slices.DeleteFunc(slices.Clone(d.deletes), func(file deleteFile) bool {
		wanted := slices.ContainsFunc(small, func(other deleteFile) bool { return other.Path == file.Path }) ||
			needed(file) < file.rows.count()/2 || level >= thorough && len(d.deletes) > 1
		return level == relocating || !wanted
	})
}

func (t *Table) moved() bool {
	return t.snapshot.Metadata != "" && t.snapshot.Location != t.lake.url(t.snapshot.Folder) && !t.borrowsMetadata()
}

// misdescribed reports whether the table's Iceberg metadata names a place or a snapshot that is no more.
func (t *Table) misdescribed() bool { return t.moved() || t.snapshot.Outlived }

// compact commits the same rows in fewer files, as no new version, and returns how many files it replaced.
// The table has no tail. With claims, its step goes on while the rows are copied.
func (l *Lake) compact(ctx context.Context, t *Table, level effort, claims Claims) (replaced int, err error) {
	d, err := l.compacted(ctx, t, level, claims)
	if errors.Is(err, errOvertaken) {
		return 0, nil
	} else if err != nil {
		return 0, fmt.Errorf("compact %s: %w", t.Schema.Name, err)
	}
	if replaced = len(d.removed); replaced == 0 && !t.misdescribed() && level != tidying {
		d.discard(ctx)
		return 0, nil
	}
	return replaced, l.commitDrafts(ctx, []*draft{d}, func() error {
		return l.catalog.Commit(ctx, catalog.Commit{Updates: []catalog.Update{d.update()}})
	})
}

func (l *Lake) compacted(ctx context.Context, t *Table, level effort, claims Claims) (*draft, error) {
	c, err := t.contents(ctx)
	if err != nil {
		return nil, err
	}
	chosen := l.limits.dataToRewrite(c.data, level, t.snapshot.SchemaID)
	if level != purging && !l.hasRoomToRewrite(chosen) {
		return nil, errNoRoom
	}
	// The largest goes first, since its values choose the encodings.
	slices.SortStableFunc(chosen, func(a, b *dataFile) int { return cmp.Compare(b.liveRows(), a.liveRows()) })
	r, err := l.rewrite(ctx, t, chosen)
	if err != nil {
		return nil, err
	}
	defer r.discard(ctx) // whatever the draft has not taken over
	if claims != nil {
		view, err := r.catchUp(ctx, claims)
		if err != nil {
			return nil, err
		}
		defer view.Close()
		t = view.Table(t.Schema.Name)
	}
	d, left, err := r.onto(ctx, t)
	if err != nil {
		return nil, err
	}
	if level != relocating {
		d.next.Unfolded = max(0, d.next.Unfolded-r.next.Unfolded)
	}
	if err = d.foldDeletes(ctx, l.limits.deletesToFold(d, level)); err == nil {
		err = d.deleteRows(ctx, left)
	}
	if err != nil {
		d.discard(ctx)
	}
	return d, err
}
