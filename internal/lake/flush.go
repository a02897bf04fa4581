package lake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndata/tarn/internal/lake/catalog"
)

// tailLimit is the size at which a tail should be flushed. At twice that, the next commit writes files.
type tailLimit struct {
	commits     int
	rows, bytes int64
}

func (l tailLimit) reached(tail catalog.Tail, times int) bool {
	return tail.Commits >= l.commits*times || tail.Rows >= l.rows*int64(times) || tail.Bytes >= l.bytes*int64(times)
}

// Unflushed counts the table's latest versions that are only in the catalog, and so are not yet seen by other engines.
func (t *Table) Unflushed() int { return t.snapshot.Tail.Commits }

// NeedsUpkeep reports whether the table should be flushed or compacted without delay.
func (t *Table) NeedsUpkeep() bool {
	return t.lake.limits.tail.reached(t.snapshot.Tail, 1) || (t.needsCompaction() || t.snapshot.Outlived) && !t.isCompacting()
}

func (t *Table) isCompacting() bool {
	_, underWay := t.lake.compacting.Load(t.UUID)
	return underWay
}

func (t *Table) needsCompaction() bool { return t.snapshot.Unfolded >= foldEvery || t.snapshot.Hollow }

// Flush writes the tails of some tables to their files, as no new version. The caller has the lock.
func (l *Lake) Flush(ctx context.Context, which func(*Table) bool) error {
	if err := l.flush(ctx, which); err != nil {
		return fmt.Errorf("%w: %w", ErrUnflushed, err)
	}
	return nil
}

// ErrUnflushed is in the error of a flush.
var ErrUnflushed = errors.New("committed rows could not be written to the tables' files, so other engines do not see them yet")

func (l *Lake) flush(ctx context.Context, which func(*Table) bool) error {
	view, err := l.View(ctx)
	if err != nil {
		return err
	}
	defer view.Close()
	tables := slices.DeleteFunc(view.Tables(), func(t *Table) bool { return t.Unflushed() == 0 || !which(t) })
	if len(tables) == 0 {
		return nil
	}
	l.writing.RLock()
	defer l.writing.RUnlock()
	drafts, errs := make([]*draft, len(tables)), make([]error, len(tables)+1)
	errs[len(tables)] = inParallel(ctx, tables, func(ctx context.Context, i int, t *Table) error { // one table's trouble spares the others
		if drafts[i], errs[i] = l.newDraft(ctx, t, *t.snapshot); errs[i] != nil {
			drafts[i], errs[i] = nil, fmt.Errorf("flush %s: %w", t.Schema.Name, errs[i])
		}
		return nil
	})
	if drafts = slices.DeleteFunc(drafts, func(d *draft) bool { return d == nil }); len(drafts) == 0 {
		return errors.Join(errs...)
	}
	return errors.Join(errors.Join(errs...), l.commitDrafts(ctx, drafts, func() error {
		var commit catalog.Commit
		for _, d := range drafts {
			commit.Updates = append(commit.Updates, d.update())
		}
		return l.catalog.Commit(ctx, commit)
	}))
}

// fold writes the base's tail: its living rows as a data file, and its entries as a log. The rows that left the other
// files are deleted with the draft's own.
func (d *draft) fold(ctx context.Context, t *tail) error {
	d.folded, d.carried = t, t.gone
	d.next.Unfolded++
	if living := t.living(); len(living) > 0 {
		w := d.newDataWriter(d.base.snapshot, d.base.knownIndexes())
		w.fileRows = int64(len(living)) // one file, so that a row's place in it follows from its place in the tail
		if _, err := w.write(ctx, func() error { return w.add(ctx, t.rows.Pick(living).Batch()) }); err != nil {
			return err
		}
	}
	if !d.public() {
		return nil
	}
	log := d.newFile(catalog.FeedFile, feedFolder, logSuffix)
	err := d.write(ctx, log.Path, func(out io.Writer) error {
		for _, e := range t.entries {
			log.Size += int64(len(e.encoded))
			if _, err := out.Write(e.encoded); err != nil {
				return err
			}
		}
		return nil
	})
	d.added, d.log = append(d.added, log), &catalog.FeedPart{Path: log.Path, Info: log.Info, Log: true}
	return err
}

// placeAfterFold turns positions in the base's tail into those in the file that it became.
func (d *draft) placeAfterFold(positions []uint32) error {
	for i, position := range positions {
		if d.folded.dead.Contains(position) {
			return errStaleRows(d.next.Schema.Name)
		}
		positions[i] -= uint32(d.folded.dead.Rank(position))
	}
	return nil
}

// withCarried adds, once, the rows that left the data files in the base's tail.
func (d *draft) withCarried(rows rowSet) (rowSet, error) {
	for name, gone := range d.carried {
		if rows[name] == nil {
			rows[name] = roaring.New()
		}
		if rows[name].Intersects(gone) {
			return nil, errStaleRows(d.next.Schema.Name)
		}
		rows[name].Or(gone)
	}
	d.carried = nil
	return rows, nil
}
