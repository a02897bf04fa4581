package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"syscall"
	"time"

	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
)

const (
	busyTimeout = 30 * time.Second
	busyPragma  = "busy_timeout(30000)"
)

// sqliteFile is the dialect of a catalog on this machine.
type sqliteFile struct{ path string }

// Open opens a SQLite catalog, making it or bringing its format up to date if need be.
func Open(ctx context.Context, path string) (*Catalog, error) {
	settings := url.Values{"_pragma": {busyPragma, "secure_delete(fast)"}}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: settings.Encode()}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(4)
	c := newCatalog(db, sqliteFile{path})
	if err := c.migrate(ctx, func() error { return useWriteAheadLog(ctx, db) }); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return c, nil
}

// useWriteAheadLog tries again by itself, since SQLite does not wait for its turn to change the journal mode.
func useWriteAheadLog(ctx context.Context, db *sql.DB) error {
	for deadline := time.Now().Add(busyTimeout); ; time.Sleep(5 * time.Millisecond) {
		_, err := db.ExecContext(ctx, "PRAGMA journal_mode = WAL")
		cause, _ := errors.AsType[*sqlite.Error](err)
		if cause == nil || cause.Code()&0xff != sqlitelib.SQLITE_BUSY || time.Now().After(deadline) {
			return err
		}
	}
}

func (s sqliteFile) String() string { return s.path }

func (sqliteFile) adapt(ctx context.Context, statement string, args []any) (context.Context, context.CancelFunc, string, []any) {
	// Statements are short, and the driver would start a goroutine to watch a context that can end.
	return context.WithoutCancel(ctx), func() {}, statement, args
}

func (sqliteFile) begin(level durability) string {
	if level == synced {
		return "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
	}
	return "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE"
}

type sqliteRead struct{ tx *sql.Tx }

func (r sqliteRead) query(use func(querier) error) error { return use(r.tx) }

func (r sqliteRead) end() { _ = r.tx.Rollback() } // nothing was written

func (sqliteFile) beginRead(ctx context.Context, c *Catalog) (readTransaction, error) {
	tx, err := c.db.BeginTx(context.WithoutCancel(ctx), &sql.TxOptions{ReadOnly: true})
	return sqliteRead{tx}, err
}

func (sqliteFile) format(t *transaction) (format int) {
	t.scan("PRAGMA user_version", nil, &format)
	return format
}

func (sqliteFile) upgrade(t *transaction, from int) {
	t.exec(migrations[from].sqlite)
	t.exec(fmt.Sprintf("PRAGMA user_version = %d", from+1))
}

// announce has nothing to do: on one machine, processes reach each other through files.
func (sqliteFile) announce(*transaction, Event) {}

// vacuum rewrites the database and empties its write-ahead log.
func (sqliteFile) vacuum(ctx context.Context, c *Catalog, _ bool) (done bool, err error) {
	var busy, pages, moved int
	err = c.connected(ctx, func(conn *sql.Conn) error {
		if _, err := conn.ExecContext(ctx, "PRAGMA synchronous = FULL; VACUUM"); err != nil {
			return err
		}
		t := &transaction{ctx: ctx, catalog: c, conn: conn}
		t.exec("PRAGMA busy_timeout = 0")
		t.scan("PRAGMA wal_checkpoint(TRUNCATE)", nil, &busy, &pages, &moved)
		return errors.Join(t.err, c.exec(ctx, conn, "PRAGMA "+busyPragma))
	})
	return err == nil && busy == 0, err
}

func (s sqliteFile) named(err error) error {
	cause, isSQLite := errors.AsType[*sqlite.Error](err)
	switch {
	case !isSQLite:
		return err
	case cause.Code()&0xff == sqlitelib.SQLITE_CORRUPT || cause.Code()&0xff == sqlitelib.SQLITE_NOTADB:
		return fmt.Errorf("the catalog %s is damaged (%w); restore the lake from a backup", s.path, err)
	case cause.Code()&0xff == sqlitelib.SQLITE_FULL || cause.Code() == sqlitelib.SQLITE_IOERR_SHMSIZE: // even a reader needs a few pages
		return fmt.Errorf("the disk that holds %s is full (%w); free some space, or run `tarn maintain`, which keeps some for itself", s.path, syscall.ENOSPC)
	}
	return fmt.Errorf("catalog %s: %w", s.path, err)
}
