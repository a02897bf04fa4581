package lake

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/lake/catalog"
)

// foldEvery is how many commits pile up before their files are folded.
const foldEvery = 16

// effort is how much a compaction rewrites.
type effort uint8

const (
	relocating effort = iota // only what names the lake's place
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
	return t.snapshot.Metadata != "" && t.snapshot.Location != t.lake.files.Location(t.snapshot.Folder)
}

// compact commits the same rows in fewer files, as no new version, and returns how many files it replaced.
func (l *Lake) compact(ctx context.Context, t *Table, level effort) (replaced int, err error) {
	d, err := l.newDraft(ctx, t, *t.snapshot)
	if err != nil {
		return 0, err
	}
	if err := d.compact(ctx, level); err != nil {
		d.discard(ctx)
		return 0, fmt.Errorf("compact %s: %w", t.Schema.Name, err)
	}
	if replaced = len(d.removed); replaced == 0 && !t.moved() && level != tidying {
		d.discard(ctx)
		return 0, nil
	}
	return replaced, l.commitDrafts(ctx, []*draft{d}, func() error {
		return l.catalog.Commit(ctx, catalog.Commit{Updates: []catalog.Update{d.update()}})
	})
}

func (d *draft) compact(ctx context.Context, level effort) error {
	limits := d.lake.limits
	chosen := limits.dataToRewrite(d.data, level, d.next.SchemaID)
	if level != purging && !d.lake.hasRoomToRewrite(chosen) {
		return errNoRoom
	}
	// The largest goes first, since its values choose the encodings.
	slices.SortStableFunc(chosen, func(a, b *dataFile) int { return cmp.Compare(b.liveRows(), a.liveRows()) })
	_, err := d.writeData(ctx, nil, func(w *dataWriter) error {
		for _, file := range chosen {
			if err := d.base.copyLiving(ctx, file, w); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	d.removeData(chosen)
	if level != relocating {
		d.next.Unfolded = 0
	}
	return d.foldDeletes(ctx, limits.deletesToFold(d, level))
}

func (t *Table) copyLiving(ctx context.Context, file *dataFile, w *dataWriter) error {
	// Damage must not pass into a new file, under a new checksum.
	if err := t.verify(ctx, file.Path, file.Info); err != nil {
		return err
	}
	deleted := file.allDeleted().Iterator()
	var first int64
	return t.eachBatch(ctx, file.File, w.columns, func(batch column.Batch) error {
		living := slices.Repeat([]bool{true}, batch.Rows())
		for deleted.HasNext() && int64(deleted.PeekNext()) < first+int64(len(living)) {
			living[int64(deleted.Next())-first] = false
		}
		first += int64(len(living))
		batch.Keep(living)
		return w.add(ctx, batch)
	})
}
