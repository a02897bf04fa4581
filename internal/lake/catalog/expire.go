package catalog

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
)

// Horizons gives, for each table with something to expire, the last position whose past can go: the given one,
// or an earlier one if a cursor still needs the table's feed.
func (r *Reader) Horizons(ctx context.Context, position int64) (map[string]int64, error) {
	horizons := map[string]int64{}
	var (
		uuid    string
		horizon int64
	)
	err := r.each(ctx, `
		WITH needed AS MATERIALIZED (
			SELECT t.uuid, min(m.position) - 1 AS horizon FROM tarn_cursors c JOIN tarn_tables t ON t.name = c.name
			CROSS JOIN tarn_commits m ON m.uuid = t.uuid AND m.version = c.version + 1
			WHERE EXISTS (SELECT 1 FROM tarn_snapshots WHERE uuid = t.uuid AND died = ?2) GROUP BY t.uuid)
		SELECT uuid, horizon FROM (SELECT uuid, CASE WHEN horizon < ?1 THEN horizon ELSE ?1 END AS horizon FROM tarn_tables LEFT JOIN needed USING (uuid)) t
		WHERE horizon >= (SELECT min(died) FROM tarn_snapshots WHERE uuid = t.uuid)
		   OR horizon >= (SELECT position FROM tarn_commits WHERE uuid = t.uuid ORDER BY version LIMIT 1)`,
		list(position, alive), list(&uuid, &horizon), func() error {
			horizons[uuid] = horizon
			return nil
		})
	return horizons, err
}

// Dropped lists the tables that only the past holds.
func (r *Reader) Dropped(ctx context.Context) ([]string, error) {
	return r.texts(ctx, "SELECT uuid FROM tarn_tables t WHERE (SELECT max(died) FROM tarn_snapshots WHERE uuid = t.uuid) <= ("+headQuery+")")
}

// Expire forgets each table's snapshots and feed up to its horizon, and returns how many snapshots that was.
// Their files become garbage, which readers that began earlier may still use.
func (c *Catalog) Expire(ctx context.Context, horizons map[string]int64) (snapshots int64, err error) {
	return c.expire(ctx, horizons, true)
}

// ExpireUnseen is Expire for tables that nobody asks for by time, so the lake's oldest time stays.
func (c *Catalog) ExpireUnseen(ctx context.Context, horizons map[string]int64) error {
	_, err := c.expire(ctx, horizons, false)
	return err
}

func (c *Catalog) expire(ctx context.Context, horizons map[string]int64, seen bool) (snapshots int64, err error) {
	err = c.change(ctx, synced, func(t *transaction) {
		position, _ := t.advance()
		var oldest int64
		t.scan("SELECT value FROM tarn_settings WHERE name = 'oldest'", nil, &oldest)
		for uuid, horizon := range horizons {
			var count, died int64
			t.scan("SELECT count(*), coalesce(max(died), 0) FROM tarn_snapshots WHERE uuid = ? AND died <= ?", list(uuid, horizon), &count, &died)
			if snapshots += count; seen {
				oldest = max(oldest, died)
				t.noteOutlived(uuid, horizon)
			}
			t.exec(`INSERT INTO tarn_garbage SELECT CAST(?3 AS BIGINT), path, CASE WHEN content ->> 'kind' = ?4 THEN indexes ELSE '[]' END
				FROM tarn_tables JOIN tarn_files USING (uuid) WHERE uuid = ?1 AND died <= ?2`, uuid, horizon, position, string(DataFile))
			t.exec("DELETE FROM tarn_files WHERE uuid = ? AND died <= ?", uuid, horizon)
			t.exec("DELETE FROM tarn_snapshots WHERE uuid = ? AND died <= ?", uuid, horizon)
			t.exec("DELETE FROM tarn_commits WHERE uuid = ? AND version < ?", uuid, t.firstKeptVersion(uuid, horizon))
			t.exec("DELETE FROM tarn_tails WHERE uuid = ?1 AND NOT EXISTS (SELECT 1 FROM tarn_snapshots WHERE uuid = ?1)", uuid)
			t.exec("DELETE FROM tarn_tables WHERE uuid = ?1 AND NOT EXISTS (SELECT 1 FROM tarn_snapshots WHERE uuid = ?1)", uuid)
		}
		t.set("oldest", strconv.FormatInt(oldest, 10))
		t.exec("DELETE FROM tarn_log WHERE position < ?", oldest)
	})
	return snapshots, err
}

// firstKeptVersion is the first after a horizon, or in the tail of a snapshot that is kept.
func (t *transaction) firstKeptVersion(uuid string, horizon int64) int64 {
	first, content := alive, []byte("{}")
	t.scan("SELECT version FROM tarn_commits WHERE uuid = ? AND position > ? ORDER BY version LIMIT 1", list(uuid, horizon), &first)
	t.scan("SELECT content FROM tarn_snapshots WHERE uuid = ? ORDER BY died LIMIT 1", list(uuid), &content)
	var oldest Snapshot
	if t.fail(json.Unmarshal(content, &oldest)); oldest.Tail.Commits > 0 {
		return min(first, oldest.FlushedVersion()+1)
	}
	return first
}

// Garbage is an expired file, with the indexes that it may have.
type Garbage struct {
	Path    string
	Indexes []Index
}

// collectable is the garbage that no branch, and no reader which sees a position, can need.
const collectable = "tarn_garbage WHERE position <= ? AND NOT EXISTS (SELECT 1 FROM tarn_lent l WHERE l.path = tarn_garbage.path)"

// Garbage lists the files that can be removed.
func (c *Catalog) Garbage(ctx context.Context, position int64) (garbage []Garbage, err error) {
	var (
		path    string
		indexes []byte
	)
	err = c.each(ctx, c.db, "SELECT path, indexes FROM "+collectable, list(position), list(&path, &indexes), func() error {
		garbage = append(garbage, Garbage{Path: path})
		return json.Unmarshal(indexes, &garbage[len(garbage)-1].Indexes)
	})
	return garbage, c.named(err)
}

// ForgetGarbage notes that those files are gone.
func (c *Catalog) ForgetGarbage(ctx context.Context, position int64) error {
	return c.change(ctx, unsynced, func(t *transaction) { t.exec("DELETE FROM "+collectable, position) })
}

// labels are the texts of a report that come from definitions or from Tarn, never from rows.
var labels = []string{"name", "kind", "mode", "engine"}

// Redact removes the free text that may quote rows: commits' notes, and all of reports but their numbers and labels.
func (c *Catalog) Redact(ctx context.Context) error {
	return c.change(ctx, synced, func(t *transaction) {
		t.exec("UPDATE tarn_commits SET note = '' WHERE note <> ''")
		t.editReports(func(fields map[string]json.RawMessage) {
			maps.DeleteFunc(fields, func(name string, value json.RawMessage) bool {
				return value[0] == '{' || value[0] == '[' || value[0] == '"' && !slices.Contains(labels, name)
			})
		})
	})
}

// editReports stores again those that edit changes. Nothing is kept of one that is not an object.
func (t *transaction) editReports(edit func(fields map[string]json.RawMessage)) {
	var (
		id     int64
		report []byte
	)
	changed := map[int64]string{}
	t.each("SELECT id, report FROM tarn_reports", nil, list(&id, &report), func() error {
		fields := map[string]json.RawMessage{}
		isObject := json.Unmarshal(report, &fields) == nil
		before := maps.Clone(fields)
		if edit(fields); !isObject || !reflect.DeepEqual(fields, before) {
			changed[id] = t.json(fields)
		}
		return nil
	})
	for id, report := range changed {
		t.exec("UPDATE tarn_reports SET report = ? WHERE id = ?", report, id)
	}
}

// Vacuum frees the space of what was deleted. For a purge it rewrites the database's files, so that they hold none of it.
// It reports false, without a long wait, if an open reader is in the way.
func (c *Catalog) Vacuum(ctx context.Context, purge bool) (done bool, err error) {
	return c.vacuum(ctx, c, purge)
}
