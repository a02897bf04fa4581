// Package catalog is the lake's SQLite database: which files make up each table, what each step has read,
// and the standard Iceberg catalog tables.
//
// Every transaction that changes a table takes the next position. A snapshot or file is part of the lake from the
// position at which it was born until the one at which it died, so reading the present never touches history.
package catalog

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"time"

	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
)

// Name is the catalog's name in iceberg_tables.
const Name = "tarn"

const (
	busyTimeout = 30 * time.Second
	busyPragma  = "busy_timeout(30000)"
)

// ErrConflict means that a commit was prepared from a state that is no longer current.
var ErrConflict = errors.New("another command changed it first; run again")

// Catalog is an open catalog. It is safe for concurrent use, by several processes too.
type Catalog struct {
	db   *sql.DB
	path string
}

// Open opens the database, making it or bringing its format up to date if need be.
func Open(ctx context.Context, path string) (*Catalog, error) {
	settings := url.Values{"_pragma": {busyPragma, "secure_delete(fast)"}}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: settings.Encode()}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(4)
	c := &Catalog{db, path}
	if err := c.migrate(ctx); err != nil {
		return nil, errors.Join(c.named(err), db.Close())
	}
	return c, nil
}

// Close closes the database.
func (c *Catalog) Close() error { return c.db.Close() }

// named says which file a database error is about.
func (c *Catalog) named(err error) error {
	var cause *sqlite.Error
	switch {
	case !errors.As(err, &cause):
		return err
	case cause.Code()&0xff == sqlitelib.SQLITE_CORRUPT || cause.Code()&0xff == sqlitelib.SQLITE_NOTADB:
		return fmt.Errorf("the catalog %s is damaged (%w); restore the lake from a backup", c.path, err)
	}
	return fmt.Errorf("catalog %s: %w", c.path, err)
}

func isBusy(err error) bool {
	var cause *sqlite.Error
	return errors.As(err, &cause) && cause.Code()&0xff == sqlitelib.SQLITE_BUSY
}

// durability says whether a power cut may undo a transaction. It never undoes part of one.
type durability string

const (
	synced   durability = "FULL"
	unsynced durability = "NORMAL"
)

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// each runs a query and calls visit after scanning each row into the given places.
func each(ctx context.Context, q querier, query string, args, into []any, visit func() error) error {
	// Queries are short, and the driver would start a goroutine to watch a context that can end.
	rows, err := q.QueryContext(context.WithoutCancel(ctx), query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		if visit != nil {
			if err := visit(); err != nil {
				return err
			}
		}
	}
	return rows.Err()
}

func list(values ...any) []any { return values }

// transaction keeps its first error and then does nothing, so that a run of statements reads plainly.
type transaction struct {
	ctx  context.Context
	conn *sql.Conn
	err  error
}

func (t *transaction) exec(statement string, args ...any) {
	if t.err == nil {
		_, t.err = t.conn.ExecContext(t.ctx, statement, args...)
	}
}

// scan leaves the places as they are if there is no row.
func (t *transaction) scan(query string, args []any, into ...any) {
	if t.err == nil {
		t.err = each(t.ctx, t.conn, query, args, into, nil)
	}
}

func (t *transaction) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// write runs one transaction. Once begun it is not cancelled, so its outcome is always known.
func (c *Catalog) write(ctx context.Context, level durability, body func(*transaction)) error {
	conn, err := c.db.Conn(ctx)
	if err != nil {
		return c.named(err)
	}
	defer func() { _ = conn.Close() }()
	t := &transaction{ctx: context.WithoutCancel(ctx), conn: conn}
	t.exec("PRAGMA synchronous = " + string(level) + "; BEGIN IMMEDIATE")
	body(t)
	t.exec("COMMIT")
	if t.err != nil {
		if _, err := conn.ExecContext(t.ctx, "ROLLBACK"); err != nil {
			_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // its state is unknown: never reuse it
		}
	}
	return c.named(t.err)
}

// advance takes the next position. Times never go back, even if the clock does.
func (t *transaction) advance() (position, microseconds int64) {
	t.scan("SELECT position, time FROM tarn_log ORDER BY position DESC LIMIT 1", nil, &position, &microseconds)
	position, microseconds = position+1, max(microseconds, time.Now().UnixMicro())
	t.exec("INSERT INTO tarn_log VALUES (?, ?)", position, microseconds)
	return position, microseconds
}
