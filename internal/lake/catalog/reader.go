package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"
)

// Reader sees the catalog as it was when the reader began. Once closed, it sees the present.
type Reader struct {
	catalog *Catalog
	mutex   sync.Mutex
	held    readTransaction
	// Position is the last that the reader sees.
	Position int64
}

const headQuery = "SELECT coalesce(max(position), 0) FROM tarn_log"

// Head is the latest position.
func (c *Catalog) Head(ctx context.Context) (position int64, err error) {
	err = c.each(ctx, c.db, headQuery, nil, list(&position), nil)
	return position, c.named(err)
}

// readTransaction holds one state of the database until it ends.
type readTransaction interface {
	query(use func(querier) error) error
	end()
}

// Read starts a reader, which never blocks a writer. Close it.
func (c *Catalog) Read(ctx context.Context) (*Reader, error) {
	held, err := c.beginRead(ctx, c)
	if err != nil {
		return nil, c.named(err)
	}
	r := &Reader{catalog: c, held: held}
	if err := r.each(ctx, headQuery, nil, list(&r.Position), nil); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close ends the reader's transaction.
func (r *Reader) Close() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.held != nil {
		r.held.end()
		r.held = nil
	}
}

// Lapsed gives ErrLeaseLost if the database has ended the reader's transaction, and with it the reader's pin.
func (r *Reader) Lapsed() error {
	if err := r.each(context.Background(), "SELECT 1", nil, list(new(int)), nil); errors.Is(err, ErrLeaseLost) {
		return err
	}
	return nil
}

func (r *Reader) each(ctx context.Context, query string, args, into []any, visit func() error) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	run := func(q querier) error { return r.catalog.each(ctx, q, query, args, into, visit) }
	if r.held == nil {
		return r.catalog.named(run(r.catalog.db))
	}
	return r.catalog.named(r.held.query(run))
}

// PositionAt is the last position taken at or before a time, or 0.
func (r *Reader) PositionAt(ctx context.Context, at time.Time) (position int64, err error) {
	err = r.each(ctx, "SELECT position FROM tarn_log WHERE time <= ? ORDER BY time DESC, position DESC LIMIT 1",
		list(at.UnixMicro()), list(&position), nil)
	return position, err
}

// Oldest is the first position at which every table can still be read, and its time. It is 0 until a snapshot expires.
func (r *Reader) Oldest(ctx context.Context) (position int64, at time.Time, err error) {
	var microseconds int64
	err = r.each(ctx, "SELECT position, time FROM tarn_log WHERE position = (SELECT CAST(value AS BIGINT) FROM tarn_settings WHERE name = 'oldest')",
		nil, list(&position, &microseconds), nil)
	return position, time.UnixMicro(microseconds).UTC(), err
}

// Snapshots gives the tables that existed at a position.
func (r *Reader) Snapshots(ctx context.Context, position int64) ([]*Snapshot, error) {
	return r.snapshots(ctx, "s.died = (SELECT min(died) FROM tarn_snapshots WHERE uuid = t.uuid AND died > ?1) AND s.born <= ?1", position)
}

// SnapshotOf gives a table's last snapshot of a version up to a position, or nil.
func (r *Reader) SnapshotOf(ctx context.Context, uuid string, version, position int64) (*Snapshot, error) {
	found, err := r.snapshots(ctx, "t.uuid = ? AND s.version = ? AND s.born <= ? ORDER BY s.died DESC LIMIT 1", uuid, version, position)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

func (r *Reader) snapshots(ctx context.Context, condition string, args ...any) ([]*Snapshot, error) {
	var (
		snapshots        []*Snapshot
		row              Snapshot
		content, indexes []byte
	)
	err := r.each(ctx, "SELECT t.uuid, s.born, t.scrubbed, s.content, t.indexes FROM tarn_tables t CROSS JOIN tarn_snapshots s ON s.uuid = t.uuid WHERE "+condition,
		args, list(&row.UUID, &row.Born, &row.Scrubbed, &content, &indexes), func() error {
			snapshot, err := r.catalog.decode(row.UUID, content, indexes)
			snapshot.UUID, snapshot.Born, snapshot.Scrubbed = row.UUID, row.Born, row.Scrubbed
			snapshots = append(snapshots, &snapshot)
			return err
		})
	return snapshots, err
}

// decoded is the last snapshot that was read of a table, with its text.
type decoded struct {
	content, indexes string
	snapshot         Snapshot
}

// decode spares a view the tables that have not changed since the last.
func (c *Catalog) decode(uuid string, content, indexes []byte) (snapshot Snapshot, err error) {
	if last, found := c.decoded.Get(uuid); found && last.content == string(content) && last.indexes == string(indexes) {
		return last.snapshot, nil
	}
	if err = errors.Join(json.Unmarshal(content, &snapshot), json.Unmarshal(indexes, &snapshot.Indexes)); err == nil {
		c.decoded.Add(uuid, decoded{string(content), string(indexes), snapshot})
	}
	return snapshot, err
}

// Files lists a snapshot's files, oldest first.
func (r *Reader) Files(ctx context.Context, snapshot *Snapshot) ([]File, error) {
	var (
		files   []File
		row     File
		content []byte
	)
	err := r.each(ctx, "SELECT path, content, deleted FROM tarn_files WHERE uuid = ?1 AND died > ?2 AND born <= ?2 ORDER BY +rowid",
		list(snapshot.UUID, snapshot.Born), list(&row.Path, &content, &row.Deleted), func() error {
			files = append(files, row)
			return json.Unmarshal(content, &files[len(files)-1])
		})
	return files, err
}

// Commits lists the versions that are kept after one and up to another, in order, and the files of their feed.
func (r *Reader) Commits(ctx context.Context, uuid string, after, through int64) (commits []CommitInfo, feed []FeedPart, err error) {
	var (
		row          CommitInfo
		microseconds int64
		content      []byte
	)
	err = r.each(ctx, `SELECT version, time, step, note, inserted, updated, deleted, feed FROM tarn_commits
		WHERE uuid = ? AND version > ? AND version <= ? ORDER BY version`, list(uuid, after, through),
		list(&row.Version, &microseconds, &row.Step, &row.Note, &row.Inserted, &row.Updated, &row.Deleted, &content), func() error {
			row.Time = time.UnixMicro(microseconds).UTC()
			commits = append(commits, row)
			var parts []FeedPart
			err := json.Unmarshal(content, &parts)
			for _, part := range parts {
				part.Version = row.Version
				feed = append(feed, part)
			}
			return err
		})
	return commits, feed, err
}

// Tail gives, end to end, the entries after one version and up to another that have not been flushed.
func (r *Reader) Tail(ctx context.Context, uuid string, after, through int64) (entries []byte, err error) {
	var entry []byte
	err = r.each(ctx, "SELECT entry FROM tarn_tails WHERE uuid = ? AND version > ? AND version <= ? ORDER BY version",
		list(uuid, after, through), list(&entry), func() error {
			entries = append(entries, entry...)
			return nil
		})
	return entries, err
}

// Step is a step's state: revision 0 and empty maps if it never committed.
func (r *Reader) Step(ctx context.Context, step string) (StepState, error) {
	state := StepState{Cursors: map[string]int64{}, Values: map[string]string{}}
	if err := r.each(ctx, "SELECT revision FROM tarn_steps WHERE step = ?", list(step), list(&state.Revision), nil); err != nil {
		return state, err
	}
	var (
		name, value string
		version     int64
	)
	err := r.each(ctx, "SELECT name, version FROM tarn_cursors WHERE step = ?", list(step), list(&name, &version), func() error {
		state.Cursors[name] = version
		return nil
	})
	if err != nil {
		return state, err
	}
	return state, r.each(ctx, "SELECT name, value FROM tarn_values WHERE step = ?", list(step), list(&name, &value), func() error {
		state.Values[name] = value
		return nil
	})
}

// Steps lists the steps that have committed, in order.
func (r *Reader) Steps(ctx context.Context) ([]string, error) {
	return r.texts(ctx, "SELECT step FROM tarn_steps ORDER BY step")
}

// Paths lists every file that the catalog knows, dead or alive.
func (r *Reader) Paths(ctx context.Context) ([]string, error) {
	return r.texts(ctx, "SELECT path FROM tarn_files UNION ALL SELECT path FROM tarn_garbage")
}

// RowFiles lists every data and feed file that some version still needs.
func (r *Reader) RowFiles(ctx context.Context) (files []File, err error) {
	var (
		path    string
		content []byte
	)
	err = r.each(ctx, "SELECT path, content FROM tarn_files WHERE content ->> 'kind' IN (?, ?)", list(string(DataFile), string(FeedFile)),
		list(&path, &content), func() error {
			files = append(files, File{Path: path})
			return json.Unmarshal(content, &files[len(files)-1])
		})
	return files, err
}

// Setting is a value that the lake keeps about itself, or empty.
func (r *Reader) Setting(ctx context.Context, name string) (value string, err error) {
	err = r.each(ctx, "SELECT value FROM tarn_settings WHERE name = ?", list(name), list(&value), nil)
	return value, err
}

func (r *Reader) texts(ctx context.Context, query string) (texts []string, err error) {
	var text string
	err = r.each(ctx, query, nil, list(&text), func() error {
		texts = append(texts, text)
		return nil
	})
	return texts, err
}
