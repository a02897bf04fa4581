package lake

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/engine/move"
	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/schema"
)

// Write is the one way to change a table: these stored rows become those rows.
type Write struct {
	// Base is the table as it was read. Nil creates it, even with no rows.
	Base *Table
	// Schema may differ from Base's. Fields match by name and storage, or as a wider number; the others are added or dropped.
	Schema *schema.Table
	// Formerly has the name in Base of each field that is renamed, by its name in Schema.
	Formerly map[string]string
	// Old is stored rows, each once, read with all of Base's fields and Located; nil for none.
	// If the key changed it is the whole table, and every row is deleted and inserted.
	Old plan.Node
	// New has a column per field of Schema, by position; nil for none. The caller checks that its keys are unique,
	// and in no stored row outside Old.
	New plan.Node
	// Fill, if set, gives the first rows of a table that has none, in place of New, with a vector per field.
	// Stage checks their keys itself, and fails with ErrRepeatedKey.
	Fill    func(take func(column.Batch) error) error
	Indexes []Index
	// Progress, if set, is told how many rows have been written so far.
	Progress func(rows int64)
}

// Staged is a change that is encoded for the tail, or whose files are written, and which nobody sees until it is committed.
// Commit it before the next Tidy, which removes the files of changes that were abandoned.
type Staged struct {
	Name                       schema.Name
	Inserted, Updated, Deleted int64

	base  *Table
	draft *draft // nil unless files change
	// small is the table with entry added to its tail, if that is the change.
	small   *contents
	entry   *entry
	indexes []catalog.Index // nil if they stay as they are
	feed    []catalog.FeedPart
	spent   bool
}

// RetypesKey reports whether the key's fields keep their names and not their values, so that the feed loses the old keys.
func (s *Staged) RetypesKey() bool {
	return s.base != nil && s.draft != nil && !slices.Equal(keyIDs(s.base.snapshot), keyIDs(s.draft.next)) &&
		slices.EqualFunc(s.base.Schema.Key, s.draft.next.Schema.Key, schema.SameField)
}

func (s *Staged) changedRows() int64 { return s.Inserted + s.Updated + s.Deleted }

// Stage compares Old and New by key, and writes the difference. Equal rows are left alone.
func (l *Lake) Stage(ctx context.Context, s engine.Session, w Write) (*Staged, error) {
	next, err := evolveRenaming(w.Base, w.Schema, w.Formerly)
	if err != nil {
		return nil, err
	}
	staged := &Staged{Name: w.Schema.Name, base: w.Base}
	var known []catalog.Index
	if w.Base != nil {
		known = w.Base.knownIndexes()
	}
	indexes, err := mergeIndexes(&next, known, w.Indexes)
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(indexes, known, sameIndex) {
		staged.indexes = indexes
	}
	changes, err := planChanges(ctx, s, w, &next)
	if err != nil {
		return nil, fmt.Errorf("write %s: %w", staged.Name, err)
	}
	reshaped := w.Base == nil || !sameSchema(w.Base.Schema, w.Schema)
	if plan.IsEmpty(changes) && w.Fill == nil && !reshaped {
		return staged, nil
	}
	if !reshaped && w.Fill == nil && move.IsSmall(changes) && !l.limits.tail.reached(next.Tail, 2) {
		held, err := s.Materialize(ctx, changes)
		if err != nil || held.Rows == 0 {
			return staged, err
		}
		if changes = held; held.Set != nil {
			return staged, staged.addToTail(ctx, move.Labelled(held))
		}
	}
	d, err := l.newDraft(ctx, w.Base, next)
	if err != nil {
		return nil, fmt.Errorf("write %s: %w", staged.Name, err)
	}
	staged.draft, d.indexes = d, indexes
	if w.Fill != nil {
		err = staged.fill(ctx, w)
	} else if !plan.IsEmpty(changes) {
		err = staged.write(ctx, func(take func(column.Batch) error) error { return s.EachBatch(ctx, changes, take) }, w.Progress)
	}
	if err == nil && w.Base != nil && !sameKey(w.Base.snapshot, d.next) && staged.Deleted != w.Base.Rows {
		err = fmt.Errorf("the key of %s changed, so all its rows must be replaced", staged.Name)
	}
	switch {
	case err != nil:
		d.discard(ctx)
		return nil, err
	case staged.changedRows() > 0:
		staged.count(d.next)
		d.next.Unfolded++
	case !reshaped:
		d.discard(ctx)
		staged.draft = nil
	}
	return staged, nil
}

// count makes a snapshot the next version.
func (s *Staged) count(next *catalog.Snapshot) {
	next.Version++
	next.Rows += s.Inserted - s.Deleted
	next.Traces = next.Traces || s.Updated+s.Deleted > 0
}

// addToTail takes changes in the columns of changeColumns, or else only new rows.
func (s *Staged) addToTail(ctx context.Context, changes *change.Set) error {
	if owned, ok := s.base.lake.files.(*ownedFS); ok { // or else the tail could never be flushed
		if err := owned.check(ctx); err != nil {
			return fmt.Errorf("write %s: %w", s.Name, err)
		}
	}
	ids := s.base.snapshot.FieldIDs
	if len(changes.Columns) == len(ids) {
		nowhere := make([]change.Cell, changes.Rows)
		changes = changes.With(schema.Text, slices.Repeat([]change.Cell{change.OfText(Insert)}, changes.Rows)).With(schema.Integer, nowhere).With(schema.Integer, nowhere)
	}
	s.entry = newEntry(s.base.Version+1, ids, changes)
	counts := map[string]int64{}
	for _, changeType := range s.entry.changeTypes() {
		counts[changeType.Text()]++
	}
	s.Inserted, s.Updated, s.Deleted = counts[Insert], counts[UpdatePreimage], counts[Delete]
	if at := s.base.Schema.Index(s.base.Schema.Identifier); at >= 0 && slices.Contains(changes.Columns[at], change.Null) {
		return fmt.Errorf("write %s: %s is null", s.Name, s.base.Schema.Identifier)
	}
	c, err := s.base.contents(ctx)
	if err != nil {
		return err
	}
	if s.small, err = c.plus(s.entry); err != nil {
		return fmt.Errorf("%w, or %w", errStaleRows(s.Name), errRowTwice)
	}
	return nil
}

// planChanges gives the changes; or, if nothing leaves, just the new rows.
func planChanges(ctx context.Context, s engine.Session, w Write, next *catalog.Snapshot) (plan.Node, error) {
	output := changeColumns(next)
	fields := len(next.FieldIDs)
	fresh := plan.Empty(plan.Fresh(output[:fields]))
	if w.New != nil {
		if err := checkColumns(w.New, columnsOf(next)); err != nil {
			return nil, err
		}
		fresh = typed(w.New, fresh.Columns())
	}
	if w.Old == nil || plan.IsEmpty(w.Old) {
		return fresh, nil
	}
	if w.Base == nil {
		return nil, errors.New("a new table has no rows to replace")
	}
	located := datafile.Column{Name: "a row's location", Type: schema.Integer}
	if err := checkColumns(w.Old, append(columnsOf(w.Base.snapshot), located, located)); err != nil {
		return nil, err
	}
	old := inNewSchema(w.Old, w.Base.snapshot, next)
	paired := !plan.IsEmpty(fresh) && sameKey(w.Base.snapshot, next)
	if paired && len(w.Schema.Key) == 0 { // with no key, rows pair only if there is one of each
		held, err := s.Materialize(ctx, fresh)
		if err != nil {
			return nil, err
		}
		fresh, paired = held, held.Rows == 1 && w.Base.Rows == 1
	}
	if paired && move.IsSmall(old) && move.IsSmall(fresh) {
		return diffHeld(ctx, s, old, fresh, w.Schema, output)
	} else if paired {
		return diff(old, fresh, w.Schema, output), nil
	}
	return replaceAll(old, fresh, output), nil
}

// write stores the rows that produce gives: changes, in the columns of changeColumns, or else only new rows.
func (s *Staged) write(ctx context.Context, produce func(take func(column.Batch) error) error, progress func(int64)) error {
	c := &changeWriter{Staged: s, files: slices.Clone(s.draft.data), leaving: rowSet{}, feed: feedWriter{draft: s.draft}}
	defer c.feed.abandon()
	var sourceErr, takeErr error
	parts, err := s.draft.writeData(ctx, progress, func(data *dataWriter) error {
		sourceErr = produce(func(batch column.Batch) error {
			takeErr = c.add(ctx, data, batch)
			return takeErr
		})
		return sourceErr
	})
	if sourceErr != nil && takeErr == nil {
		return sourceErr
	}
	if err == nil {
		err = c.finish(ctx, parts)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", s.Name, err)
	}
	return nil
}
