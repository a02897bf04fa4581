package catalog

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// DefaultLease is how long a silent process keeps what it holds, unless the project says otherwise.
const DefaultLease = 15 * time.Second

const (
	connectTimeout = 10 * time.Second
	oldestPostgres = 14 // it brought idle_session_timeout
)

// ErrUnreachable means that PostgreSQL could not be reached, or stopped answering.
var ErrUnreachable = errors.New("the PostgreSQL catalog cannot be reached")

// postgres is the dialect of a catalog that processes on several machines share.
type postgres struct {
	config *pgx.ConnConfig
	lease  time.Duration
	// key sets this lake's advisory locks and events apart from those of lakes in the database's other schemas.
	key int32
	// process marks this catalog's own events.
	process string
}

// Connect opens the catalog in the first schema of a PostgreSQL connection's search path, making it or bringing its
// format up to date if need be. No error repeats any part of the URL.
func Connect(ctx context.Context, url string, lease time.Duration) (*Catalog, error) {
	if !strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://") {
		return nil, errors.New("lake: catalog: must be a URL that starts with postgres://; remove the setting for a SQLite catalog in .tarn/")
	}
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, errors.New("lake: catalog: cannot be read as postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTIONS; " +
			"percent-encode the password, and check the options and any files that they name")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	host, _ := os.Hostname() // only for people to read
	config.RuntimeParams["application_name"] = fmt.Sprintf("tarn (process %d on %.36s)", os.Getpid(), host)
	p := &postgres{config: config, lease: cmp.Or(lease, DefaultLease), process: rand.Text()}
	c := newCatalog(stdlib.OpenDB(*config, stdlib.OptionAfterConnect(p.configure)), p)
	c.db.SetMaxIdleConns(8)
	c.db.SetConnMaxIdleTime(p.lease / 3) // before the server ends them, and logs that
	if err := cmp.Or(p.findSchema(ctx, c), ctx.Err()); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	if err := c.migrate(ctx, func() error { return nil }); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// configure has the server end a session that is silent for a lease, whether it is idle, inside a transaction or
// not taking its results. The planner is kept to indexes and nested loops, since every statement wants a few rows of
// tables whose history may have grown a thousandfold since a plan was cached.
func (p *postgres) configure(ctx context.Context, conn *pgx.Conn) error {
	var major int
	if _, err := fmt.Sscanf(conn.PgConn().ParameterStatus("server_version"), "%d", &major); err == nil && major < oldestPostgres {
		return fmt.Errorf("the catalog needs PostgreSQL %d or later, and the server is %d; upgrade it", oldestPostgres, major)
	}
	ctx, done := context.WithTimeout(ctx, p.patience())
	defer done()
	_, err := conn.Exec(ctx, fmt.Sprintf(`
		SET idle_session_timeout = %[1]d; SET idle_in_transaction_session_timeout = %[1]d; SET tcp_user_timeout = %[1]d;
		SET statement_timeout = 0; SET lock_timeout = 0;
		SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off; SET jit = off;
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`, p.lease.Milliseconds()))
	return err
}

// patience is how long a statement may take. It may have to wait for the leases of several silent sessions.
func (p *postgres) patience() time.Duration { return time.Minute + 4*p.lease }

func (p *postgres) findSchema(ctx context.Context, c *Catalog) error {
	var schema int64
	err := c.connected(ctx, func(conn *sql.Conn) error {
		return c.each(ctx, conn, "SELECT oid::bigint FROM pg_namespace WHERE nspname = current_schema()", nil, list(&schema), nil)
	})
	if err == nil && schema == 0 {
		return fmt.Errorf("%s has no schema to use; create the one that search_path names, and grant USAGE and CREATE on it", p)
	}
	const tarn = 0x7461726e // apart from the small numbers that other programs lock
	p.key = int32((schema ^ tarn) & 0x7fffffff)
	return err
}

func (*postgres) String() string { return "the PostgreSQL catalog" }

func (p *postgres) adapt(ctx context.Context, statement string, args []any) (context.Context, context.CancelFunc, string, []any) {
	args = slices.Clone(args)
	for i, arg := range args {
		if text, isRaw := arg.(rawText); isRaw {
			args[i] = []byte(text)
		}
	}
	// CROSS JOIN with a condition is how SQLite is told the order of a join.
	statement = numberParameters(strings.ReplaceAll(statement, "CROSS JOIN", "JOIN"))
	ctx, done := context.WithTimeout(context.WithoutCancel(ctx), p.patience())
	return ctx, done, statement, args
}

// numberParameters turns ? and ?N into $N. No statement mixes the two, or has a ? in a text.
func numberParameters(statement string) string {
	parts := strings.Split(statement, "?")
	for i := 1; i < len(parts); i++ {
		if parts[i] == "" || parts[i][0] < '0' || parts[i][0] > '9' {
			parts[i] = strconv.Itoa(i) + parts[i]
		}
	}
	return strings.Join(parts, "$")
}

func (p *postgres) begin(level durability) string {
	statement := fmt.Sprintf("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(%d, %d)", p.key, transactionLock)
	if level == unsynced {
		statement += "; SET LOCAL synchronous_commit = off"
	}
	return statement
}

func (*postgres) format(t *transaction) (format int) {
	var exists bool
	t.scan("SELECT EXISTS (SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'tarn_format')", nil, &exists)
	if exists {
		t.scan("SELECT version FROM tarn_format", nil, &format)
	}
	return format
}

func (*postgres) upgrade(t *transaction, from int) {
	t.exec(migrations[from].postgres)
	t.exec("UPDATE tarn_format SET version = ?", from+1)
}

// vacuum rewrites, for a purge, the tables that can hold text from rows. That keeps readers out, so it waits only briefly.
func (*postgres) vacuum(ctx context.Context, c *Catalog, purge bool) (done bool, err error) {
	const lockNotAvailable = "55P03"
	statement := "VACUUM " + strings.Join(tableNames(), ", ")
	if purge {
		statement = "VACUUM FULL tarn_commits, tarn_tails, tarn_reports, tarn_values, tarn_settings"
	}
	err = c.connected(ctx, func(conn *sql.Conn) error {
		defer discard(conn) // with its setting
		_, err := conn.ExecContext(ctx, "SET lock_timeout = 500")
		if err == nil {
			_, err = conn.ExecContext(ctx, statement)
		}
		if refusal, _ := errors.AsType[*pgconn.PgError](err); refusal != nil && refusal.Code == lockNotAvailable {
			return nil
		}
		done = err == nil
		return err
	})
	return done, err
}

// named keeps no driver error inside its result, since those repeat the host, the user and the database.
func (p *postgres) named(err error) error {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, network := errors.AsType[net.Error](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case refused && !endsSession(refusal):
		return fmt.Errorf("%s refused: %s; check lake: catalog: and what its user may do", p, p.cause(err))
	case refused, connecting, network, isClosed(err):
		return fmt.Errorf("%w: %s; check that it is running, and lake: catalog:. The next run goes on from the last commit", ErrUnreachable, p.cause(err))
	}
	return err
}

// endsSession reports whether the server is going away, not up yet, or has given up on the session.
func endsSession(refusal *pgconn.PgError) bool {
	const idleInTransaction = "25P03"
	return strings.HasPrefix(refusal.Code, "57P") || strings.HasPrefix(refusal.Code, "08") || refusal.Code == idleInTransaction
}

func isClosed(err error) bool {
	return slices.ContainsFunc([]error{driver.ErrBadConn, sql.ErrConnDone, pgconn.ErrConnClosed, io.EOF, io.ErrUnexpectedEOF},
		func(closed error) bool { return errors.Is(err, closed) })
}

// cause says what went wrong, without any part of the URL.
func (p *postgres) cause(err error) string {
	if refusal, refused := errors.AsType[*pgconn.PgError](err); refused {
		hide := strings.NewReplacer(`"`+p.config.User+`"`, `"***"`, `"`+p.config.Database+`"`, `"***"`)
		return fmt.Sprintf("%s (SQLSTATE %s)", hide.Replace(refusal.Message), refusal.Code)
	}
	if _, unknown := errors.AsType[*net.DNSError](err); unknown {
		return "its host name was not found"
	}
	if call, failed := errors.AsType[*os.SyscallError](err); failed {
		return call.Err.Error()
	}
	if network, _ := errors.AsType[net.Error](err); network != nil && network.Timeout() {
		return "it did not answer in time"
	}
	if text := err.Error(); strings.Contains(text, "tls") || strings.Contains(text, "TLS") {
		return "TLS could not be agreed (see sslmode and sslrootcert)"
	}
	return "the connection was closed"
}

// Incarnation names a PostgreSQL catalog's database, and gives a mark that differs once that was loaded from a dump or copied.
func (c *Catalog) Incarnation(ctx context.Context) (database, mark string, err error) {
	err = c.each(ctx, c.db, `SELECT format('%s.%s at %s:%s', datname, current_schema(), host(inet_server_addr()), current_setting('port')),
		format('%s.%s', oid, 'tarn_format'::regclass::oid) FROM pg_database WHERE datname = current_database()`, nil, list(&database, &mark), nil)
	return database, mark, c.named(err)
}
