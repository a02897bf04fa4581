package catalog

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
)

// KnownFile is a file with the positions between which it is a part of its table.
type KnownFile struct {
	File
	Born, Died int64
}

// EveryFile lists the files of all a table's kept snapshots and versions, in the order in which snapshots have them.
func (r *Reader) EveryFile(ctx context.Context, uuid string) (files []KnownFile, err error) {
	var (
		row     KnownFile
		content []byte
	)
	err = r.each(ctx, "SELECT born, died, path, content, deleted FROM tarn_files WHERE uuid = ? ORDER BY +rowid",
		list(uuid), list(&row.Born, &row.Died, &row.Path, &content, &row.Deleted), func() error {
			files = append(files, row)
			return json.Unmarshal(content, &files[len(files)-1].File)
		})
	return files, err
}

// Shapes gives the last of a table's kept snapshots of each schema, oldest first.
func (r *Reader) Shapes(ctx context.Context, uuid string) ([]*Snapshot, error) {
	return r.snapshots(ctx, `t.uuid = ?1 AND s.died IN (
		SELECT max(died) FROM tarn_snapshots WHERE uuid = ?1 GROUP BY content ->> 'schema_id') ORDER BY s.died`, uuid)
}

// Counts is the figures of a version.
type Counts struct{ Inserted, Updated, Deleted int64 }

// Scrub puts other files in the place of some of a table's, in all its snapshots and versions.
type Scrub struct {
	Base, Next *Snapshot
	// Files has the new ones, and Deletes the new rows of delete files, by the old paths.
	Files   map[string]File
	Deletes map[string][]byte
	// Fewer has, by version, the changes that are no longer in its feed.
	Fewer map[int64]Counts
}

// Scrub applies all of it durably, or none. The old files become garbage.
func (c *Catalog) Scrub(ctx context.Context, s Scrub) error {
	return c.change(ctx, synced, func(t *transaction) {
		position, _ := t.advance()
		uuid := s.Base.UUID
		t.update(Update{Base: s.Base, Next: s.Next}, position)
		t.exec("UPDATE tarn_tables SET scrubbed = ? WHERE uuid = ?", position, uuid)
		for old, file := range s.Files {
			indexes := []Index{}
			if file.Kind == DataFile {
				indexes = append(indexes, s.Base.Indexes...)
			}
			t.exec("INSERT INTO tarn_garbage VALUES (?, ?, ?)", position, old, t.json(indexes))
			t.exec("UPDATE tarn_files SET path = ?, content = ? WHERE uuid = ? AND path = ?", file.Path, t.json(file), uuid, old)
		}
		for path, deleted := range s.Deletes {
			t.exec("UPDATE tarn_files SET deleted = ? WHERE uuid = ? AND path = ?", deleted, uuid, path)
		}
		for version, by := range s.Fewer {
			t.exec("UPDATE tarn_commits SET inserted = inserted - ?, updated = updated - ?, deleted = deleted - ? WHERE uuid = ? AND version = ?",
				by.Inserted, by.Updated, by.Deleted, uuid, version)
		}
		t.replaceFeeds(uuid, s.Files)
		c.announce(t, Committed)
	})
}

func (t *transaction) replaceFeeds(uuid string, files map[string]File) {
	var (
		version int64
		content []byte
	)
	feeds := map[int64]string{}
	t.each("SELECT version, feed FROM tarn_commits WHERE uuid = ?", list(uuid), list(&version, &content), func() error {
		var parts []FeedPart
		err := json.Unmarshal(content, &parts)
		for i, part := range parts {
			if file, replaced := files[part.Path]; replaced {
				parts[i].Path, parts[i].Info = file.Path, file.Info
				feeds[version] = t.json(parts)
			}
		}
		return err
	})
	for version, feed := range feeds {
		t.exec("UPDATE tarn_commits SET feed = ? WHERE uuid = ? AND version = ?", feed, uuid, version)
	}
}

// quoting lists the parts of a report that may quote rows. The reason does so only after a failure.
var quoting = []string{"warnings", "hold", "accepted"}

// RedactQuotes removes those parts from every report.
func (c *Catalog) RedactQuotes(ctx context.Context) error {
	return c.change(ctx, synced, func(t *transaction) {
		t.editReports(func(fields map[string]json.RawMessage) {
			if maps.DeleteFunc(fields, func(name string, _ json.RawMessage) bool { return slices.Contains(quoting, name) }); string(fields["mode"]) == `"failed"` {
				fields["reason"] = json.RawMessage(`"an erasure has removed the message; the next run gives it again"`)
			}
		})
	})
}
