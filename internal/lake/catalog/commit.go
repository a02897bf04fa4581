package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/tarndata/tarn/internal/schema"
)

// Update replaces a table's snapshot.
type Update struct {
	Base           *Snapshot // must still be current; nil for a new table
	Next           *Snapshot // nil leaves the table as it is
	Indexes        []Index   // when not nil, replaces the table's
	Added, Removed []File
	// MetadataLocation is the absolute place of Next.Metadata.
	MetadataLocation string
	// The rows that changed and their feed, if Next is a new version.
	Inserted, Updated, Deleted int64
	Feed                       []FeedPart
	// Entry, if set, is the new version's place in the table's tail, and no file changes.
	Entry []byte
	// Log is where Base's tail has gone, if Next has none. A State table keeps no log.
	Log *FeedPart
}

// Commit is everything that one step changes.
type Commit struct {
	Step     string // empty for housekeeping, which has no state
	Revision int64
	Renames  []Rename
	Drops    []schema.Name
	Updates  []Update
	Cursors  map[string]int64
	Set      map[string]string
	Unset    []string
	Note     string
	Report   json.RawMessage
	Lease    *Lease // must still be held; nil means the writer's
}

// Commit applies all of it durably, or none.
func (c *Catalog) Commit(ctx context.Context, commit Commit) error {
	return c.CommitAll(ctx, &RunRecord{}, commit)
}

// CommitAll is Commit for those of different steps, with their reports under one run. They take one position.
func (c *Catalog) CommitAll(ctx context.Context, run *RunRecord, commits ...Commit) error {
	lease, level, id := c.writer.Load(), unsynced, run.ID
	for _, commit := range commits {
		if lease = cmp.Or(commit.Lease, lease); commit.Step != "" || len(commit.Renames)+len(commit.Drops)+len(commit.Updates) > 0 || commit.Report == nil {
			level = synced
		}
	}
	err := c.writeUnder(ctx, lease, level, func(t *transaction) {
		var position, now int64
		if level == synced {
			position, now = t.advance()
		}
		changed := false
		for _, commit := range commits {
			t.apply(commit, position, now)
			if changed = changed || len(commit.Drops)+len(commit.Updates) > 0; len(commit.Report) == 0 {
				continue
			}
			if id == 0 && run.Command != "" {
				id = t.beginRun(run.Command, run.Started)
			}
			t.record(id, commit.Report)
		}
		if run.Ends && id != 0 {
			t.endRun(id)
		}
		if changed {
			c.announce(t, Committed)
		}
	})
	if err == nil {
		run.ID = id
	}
	return err
}

func (t *transaction) apply(commit Commit, position, now int64) {
	for _, rename := range commit.Renames {
		t.rename(rename)
	}
	for _, name := range commit.Drops {
		t.drop(name, position)
	}
	for _, update := range commit.Updates {
		t.update(update, position)
		if update.Inserted+update.Updated+update.Deleted > 0 {
			t.exec("INSERT INTO tarn_commits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", update.Next.UUID, update.Next.Version, position, now,
				commit.Step, rawText(commit.Note), update.Inserted, update.Updated, update.Deleted, t.json(update.Feed))
		}
	}
	if commit.Step != "" {
		t.saveStep(commit)
	}
}

func (t *transaction) json(value any) string {
	text, err := json.Marshal(value)
	t.fail(err)
	return string(text)
}

// current finds the living table of that name.
func (t *transaction) current(name schema.Name) (uuid, object string, born int64) {
	t.scan(`SELECT t.uuid, s.content -> 'schema' -> 'name' ->> 'object', s.born FROM tarn_tables t
		CROSS JOIN tarn_snapshots s ON s.uuid = t.uuid AND s.died = ? WHERE t.name = ?`, list(alive, name.ID()), &uuid, &object, &born)
	return uuid, object, born
}

func (t *transaction) drop(name schema.Name, position int64) {
	uuid, object, _ := t.current(name)
	if uuid == "" {
		return
	}
	t.exec("UPDATE tarn_snapshots SET died = ? WHERE uuid = ? AND died = ?", position, uuid, alive)
	t.exec("UPDATE tarn_files SET died = ? WHERE uuid = ? AND died = ?", position, uuid, alive)
	t.unregister(name.Layer, object)
	// A new table of that name counts versions afresh, and no reader may take them for the old one's.
	t.exec("UPDATE tarn_cursors SET version = -1 WHERE name = ?", name.ID())
}

func (t *transaction) update(u Update, position int64) {
	subject, expected := u.Next, int64(0)
	if u.Base != nil {
		expected = u.Base.Born
	}
	if subject == nil {
		subject = u.Base
	}
	name := subject.Schema.Name
	var object string
	uuid, born := subject.UUID, int64(0)
	if u.Entry != nil {
		t.scan("SELECT born FROM tarn_snapshots WHERE uuid = ? AND died = ?", list(uuid, alive), &born)
	} else {
		uuid, object, born = t.current(name)
	}
	if born != expected || u.Base != nil && uuid != u.Base.UUID {
		t.fail(fmt.Errorf("%s: %w", name, ErrConflict))
	}
	if u.Base == nil {
		t.exec("INSERT INTO tarn_tables VALUES (?, ?, '[]', 0)", subject.UUID, name.ID())
	}
	if u.Indexes != nil {
		t.setIndexes(subject.UUID, u.Indexes)
	}
	if u.Next == nil {
		return
	}
	t.exec("UPDATE tarn_snapshots SET died = ? WHERE uuid = ? AND died = ?", position, subject.UUID, alive)
	t.exec("INSERT INTO tarn_snapshots VALUES (?, ?, ?, ?, ?)", subject.UUID, position, alive, subject.Version, t.json(subject))
	t.updateTail(u)
	for _, file := range u.Added {
		died := alive
		if file.Kind == FeedFile {
			died = position // part of no snapshot, and kept exactly as long as its commit
		}
		t.exec("INSERT INTO tarn_files VALUES (?, ?, ?, ?, ?, ?)", subject.UUID, position, died, file.Path, t.json(file), file.Deleted)
	}
	for _, file := range u.Removed {
		t.exec("UPDATE tarn_files SET died = ? WHERE uuid = ? AND died = ? AND path = ?", position, subject.UUID, alive, file.Path)
	}
	if u.MetadataLocation != "" && u.Entry == nil {
		t.register(name, object, u.MetadataLocation)
	}
}

func (t *transaction) updateTail(u Update) {
	if u.Entry != nil {
		t.exec("INSERT INTO tarn_tails VALUES (?, ?, ?)", u.Next.UUID, u.Next.Version, u.Entry)
	} else if u.Base != nil && u.Base.Tail.Commits > 0 {
		t.exec("DELETE FROM tarn_tails WHERE uuid = ?", u.Base.UUID)
	}
	if u.Log != nil {
		t.exec("UPDATE tarn_commits SET feed = ? WHERE uuid = ? AND version > ?", t.json([]*FeedPart{u.Log}), u.Base.UUID, u.Base.FlushedVersion())
	}
}

func (t *transaction) setIndexes(uuid string, indexes []Index) {
	t.exec("UPDATE tarn_tables SET indexes = ? WHERE uuid = ?", t.json(indexes), uuid)
}

func (t *transaction) saveStep(commit Commit) {
	var revision int64
	t.scan("SELECT revision FROM tarn_steps WHERE step = ?", list(commit.Step), &revision)
	if revision != commit.Revision {
		t.fail(fmt.Errorf("%s: %w", commit.Step, ErrConflict))
	}
	t.exec("INSERT INTO tarn_steps VALUES (?, ?) ON CONFLICT (step) DO UPDATE SET revision = excluded.revision", commit.Step, revision+1)
	if commit.Cursors != nil {
		t.exec("DELETE FROM tarn_cursors WHERE step = ?", commit.Step)
	}
	for name, version := range commit.Cursors {
		t.exec("INSERT INTO tarn_cursors VALUES (?, ?, ?)", commit.Step, name, version)
	}
	for _, name := range commit.Unset {
		t.exec("DELETE FROM tarn_values WHERE step = ? AND name = ?", commit.Step, rawText(name))
	}
	t.setValues(commit.Step, commit.Set)
}

func (t *transaction) setValues(step string, values map[string]string) {
	for name, value := range values {
		t.exec("INSERT INTO tarn_values VALUES (?, ?, ?) ON CONFLICT (step, name) DO UPDATE SET value = excluded.value",
			step, rawText(name), rawText(value))
	}
}

// SetIndexes replaces the indexes that a table's new data files get.
func (c *Catalog) SetIndexes(ctx context.Context, uuid string, indexes []Index) error {
	return c.change(ctx, unsynced, func(t *transaction) { t.setIndexes(uuid, indexes) })
}

// ForgetStep removes a step's state, which frees what its cursors kept.
func (c *Catalog) ForgetStep(ctx context.Context, step string) error {
	return c.change(ctx, synced, func(t *transaction) {
		t.exec("DELETE FROM tarn_steps WHERE step = ?", step)
		t.exec("DELETE FROM tarn_cursors WHERE step = ?", step)
		t.exec("DELETE FROM tarn_values WHERE step = ?", step)
	})
}
