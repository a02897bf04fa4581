package catalog

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// A branch has a catalog of its own, which starts as a copy of its parent's present. The parent lists the files that
// it has lent, and its collector leaves those alone.

// Lend replaces the list of the files that a branch needs, and sets a setting with it. An empty value removes that.
func (c *Catalog) Lend(ctx context.Context, branch string, paths []string, setting, value string) error {
	return c.write(ctx, synced, func(t *transaction) {
		t.exec("DELETE FROM tarn_lent WHERE branch = ?", branch)
		for _, path := range paths {
			t.exec("INSERT INTO tarn_lent VALUES (?, ?) ON CONFLICT DO NOTHING", path, branch)
		}
		t.set(setting, value)
	})
}

// Lent lists the files that a branch needs.
func (r *Reader) Lent(ctx context.Context, branch string) (paths []string, err error) {
	var path string
	err = r.each(ctx, "SELECT path FROM tarn_lent WHERE branch = ?", list(branch), list(&path), func() error {
		paths = append(paths, path)
		return nil
	})
	return paths, err
}

// Branch fills an empty SQLite catalog with the present of another: its tables, the steps that are wanted, and as much
// of each feed as those have yet to read.
func (c *Catalog) Branch(ctx context.Context, source *Reader, wanted func(step string) bool, settings map[string]string) error {
	snapshots, err := source.Snapshots(ctx, source.Position)
	if err != nil {
		return err
	}
	steps, err := source.Steps(ctx)
	if err != nil {
		return err
	}
	return c.write(ctx, synced, func(t *transaction) {
		b := &brancher{transaction: t, source: source, unread: map[string]int64{}}
		for _, step := range slices.DeleteFunc(steps, func(step string) bool { return !wanted(step) }) {
			b.copyStep(step)
		}
		for _, snapshot := range snapshots {
			if wanted(snapshot.Writer) {
				b.copyTable(snapshot)
			}
		}
		b.copy("tarn_log", "position = ?", source.Position)
		b.copy("iceberg_tables", "catalog_name = ?", Name)
		b.copy("iceberg_namespace_properties", "catalog_name = ?", Name)
		t.set("oldest", strconv.FormatInt(source.Position, 10))
		for name, value := range settings {
			t.set(name, value)
		}
	})
}

type brancher struct {
	*transaction
	source *Reader
	// unread has the least cursor on each table, by its name.
	unread map[string]int64
}

func (b *brancher) copyStep(step string) {
	state, err := b.source.Step(b.ctx, step)
	b.fail(err)
	for name, version := range state.Cursors {
		if least, found := b.unread[name]; version >= 0 && (!found || version < least) {
			b.unread[name] = version
		}
	}
	for _, table := range []string{"tarn_steps", "tarn_cursors", "tarn_values"} {
		b.copy(table, "step = ?", step)
	}
}

func (b *brancher) copyTable(s *Snapshot) {
	since := s.FlushedVersion()
	if cursor, read := b.unread[s.Schema.Name.ID()]; read {
		since = min(since, cursor)
	}
	b.copy("tarn_tables", "uuid = ?", s.UUID)
	b.copy("tarn_snapshots", "uuid = ? AND died = ?", s.UUID, alive)
	b.copy("tarn_tails", "uuid = ?", s.UUID)
	b.copy("tarn_commits", "uuid = ? AND version > ?", s.UUID, since)
	b.copy("tarn_files", "uuid = ? AND died = ? ORDER BY +rowid", s.UUID, alive)
	_, feed, err := b.source.Commits(b.ctx, s.UUID, since, s.Version)
	b.fail(err)
	for _, part := range slices.CompactFunc(feed, func(a, b FeedPart) bool { return a.Path == b.Path }) {
		b.copy("tarn_files", "uuid = ? AND died < ? AND path = ?", s.UUID, alive, part.Path)
	}
}

// copy takes the rows of a table that meet a condition.
func (b *brancher) copy(table, condition string, args ...any) {
	all := layouts()
	columns := strings.Fields(strings.TrimSuffix(all[slices.IndexFunc(all, func(l layout) bool { return l.name == table })].columns, " rowid"))
	values, into := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		into[i] = &values[i]
	}
	names := strings.Join(columns, ", ")
	insert := "INSERT INTO " + table + " (" + names + ") VALUES (?" + strings.Repeat(", ?", len(columns)-1) + ")"
	if b.err != nil {
		return
	}
	b.fail(b.source.each(b.ctx, "SELECT "+names+" FROM "+table+" WHERE "+condition, args, into, func() error {
		for i, value := range values {
			if raw, isBytes := value.([]byte); isBytes && columns[i] != "deleted" && columns[i] != "entry" {
				values[i] = rawText(raw)
			}
		}
		b.exec(insert, values...)
		return b.err
	}))
}
