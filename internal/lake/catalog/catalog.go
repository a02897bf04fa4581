// Package catalog is the lake's database, in SQLite or PostgreSQL: which files make up each table, what each step has
// read, and the standard Iceberg catalog tables. Both run the same statements; a dialect holds what differs.
//
// Every transaction that changes a table takes the next position. A snapshot or file is part of the lake from the
// position at which it was born until the one at which it died, so reading the present never touches history.
package catalog

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Name is the catalog's name in iceberg_tables.
const Name = "tarn"

// ErrConflict means that a commit was prepared from a state that is no longer current.
var ErrConflict = errors.New("another command changed it first; run again")

// Catalog is an open catalog. It is safe for concurrent use, by several processes too.
type Catalog struct {
	db *sql.DB
	dialect
	// writer is this process's lease on writing, while it has one.
	writer  atomic.Pointer[Lease]
	decoded *lru.Cache[string, decoded]
	// Meter may be replaced before the first use.
	Meter *Meter
}

// Meter counts a catalog's work, so that tests can bound it.
type Meter struct {
	Statements, RowsWritten, Syncs atomic.Int64
	// Refuse, if set, may fail a statement, given its number from 1.
	Refuse func(statement int64) error
}

func (m *Meter) admit() error {
	if n := m.Statements.Add(1); m.Refuse != nil {
		return m.Refuse(n)
	}
	return nil
}

func newCatalog(db *sql.DB, d dialect) *Catalog {
	const mostTables = 1 << 14
	c := &Catalog{db: db, dialect: d, Meter: &Meter{}}
	c.decoded, _ = lru.New[string, decoded](mostTables) // the size is positive
	return c
}

// dialect is what differs between databases.
type dialect interface {
	// String names the catalog in a message.
	String() string
	// adapt takes a statement as SQLite reads it. The context is not the caller's to cancel; end it after the last row.
	adapt(ctx context.Context, statement string, args []any) (context.Context, context.CancelFunc, string, []any)
	// begin starts a transaction, and waits until it is the only one that writes.
	begin(level durability) string
	beginRead(ctx context.Context, c *Catalog) (readTransaction, error)
	// format is 0 for a database that holds no catalog.
	format(t *transaction) int
	upgrade(t *transaction, from int)
	// announce tells other processes, when the transaction commits.
	announce(t *transaction, event Event)
	vacuum(ctx context.Context, c *Catalog, purge bool) (done bool, err error)
	// named says which catalog a database error is about, and leaves other errors alone.
	named(err error) error
}

// Close closes the database.
func (c *Catalog) Close() error { return c.db.Close() }

// durability says whether a power cut may undo a transaction. It never undoes part of one.
type durability bool

const (
	synced   durability = true
	unsynced durability = false
)

// rawText is a text that need not be UTF-8, such as a file's name.
type rawText string

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// each runs a query and calls visit after scanning each row into the given places.
func (c *Catalog) each(ctx context.Context, q querier, query string, args, into []any, visit func() error) error {
	if err := c.Meter.admit(); err != nil {
		return err
	}
	ctx, done, query, args := c.adapt(ctx, query, args)
	defer done()
	rows, err := q.QueryContext(ctx, query, args...)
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

func (c *Catalog) exec(ctx context.Context, conn *sql.Conn, statement string, args ...any) error {
	if err := c.Meter.admit(); err != nil {
		return err
	}
	ctx, done, statement, args := c.adapt(ctx, statement, args)
	defer done()
	result, err := conn.ExecContext(ctx, statement, args...)
	if err == nil && len(args) > 0 { // after BEGIN or COMMIT, SQLite repeats the last count
		rows, _ := result.RowsAffected()
		c.Meter.RowsWritten.Add(rows)
	}
	return err
}

func list(values ...any) []any { return values }

// transaction keeps its first error and then does nothing, so that a run of statements reads plainly.
type transaction struct {
	ctx     context.Context
	catalog *Catalog
	conn    *sql.Conn
	err     error
}

func (t *transaction) exec(statement string, args ...any) {
	if t.err == nil {
		t.err = t.catalog.exec(t.ctx, t.conn, statement, args...)
	}
}

// scan leaves the places as they are if there is no row.
func (t *transaction) scan(query string, args []any, into ...any) { t.each(query, args, into, nil) }

func (t *transaction) each(query string, args, into []any, visit func() error) {
	if t.err == nil {
		t.fail(t.catalog.each(t.ctx, t.conn, query, args, into, visit))
	}
}

func (t *transaction) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// connected lends a connection of the pool.
func (c *Catalog) connected(ctx context.Context, use func(*sql.Conn) error) error {
	conn, err := c.db.Conn(ctx)
	if err != nil {
		return c.named(err)
	}
	defer func() { _ = conn.Close() }()
	return c.named(use(conn))
}

// write runs one transaction that any process may make at any time.
func (c *Catalog) write(ctx context.Context, level durability, body func(*transaction)) error {
	return c.writeUnder(ctx, nil, level, body)
}

// change runs one transaction of the lake's writer.
func (c *Catalog) change(ctx context.Context, level durability, body func(*transaction)) error {
	return c.writeUnder(ctx, c.writer.Load(), level, body)
}

// writeUnder runs one transaction, which cannot commit once the lease, if there is one, has ended.
// Once begun it is not cancelled, so only a broken connection leaves its outcome unknown.
func (c *Catalog) writeUnder(ctx context.Context, lease *Lease, level durability, body func(*transaction)) error {
	transact := func(conn *sql.Conn) error {
		t := &transaction{ctx: ctx, catalog: c, conn: conn}
		t.exec(c.begin(level))
		body(t)
		if t.exec("COMMIT"); level == synced {
			c.Meter.Syncs.Add(1)
		}
		if t.err != nil && c.exec(ctx, conn, "ROLLBACK") != nil {
			discard(conn)
		}
		return t.err
	}
	if lease == nil {
		return c.connected(ctx, transact)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return lease.use(transact)
}

// discard closes a connection whose state is unknown, so that it is never used again.
func discard(conn *sql.Conn) { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }

// advance takes the next position. Times never go back, even if the clock does.
func (t *transaction) advance() (position, microseconds int64) {
	t.scan("SELECT position, time FROM tarn_log ORDER BY position DESC LIMIT 1", nil, &position, &microseconds)
	position, microseconds = position+1, max(microseconds, time.Now().UnixMicro())
	t.exec("INSERT INTO tarn_log VALUES (?, ?)", position, microseconds)
	return position, microseconds
}
