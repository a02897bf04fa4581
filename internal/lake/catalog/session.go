package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"
)

// ErrLeaseLost means that PostgreSQL has ended a session, and others may have taken what it held.
var ErrLeaseLost = errors.New("the lease on the PostgreSQL catalog was lost: this process stalled for longer than lake: lease:, " +
	"or the connection broke. The next run goes on from the last commit")

// beatsPerLease is how often a session shows that its process is awake.
const beatsPerLease = 4

// session is a PostgreSQL connection that holds advisory locks. The server ends it once it has been silent for a
// lease, by the server's own clock, and that frees the locks and undoes its open transaction in one stroke.
type session struct {
	catalog *Catalog
	lease   time.Duration
	// alive ends with the session, and has ErrLeaseLost as its cause unless the holder ended it.
	alive context.Context
	die   context.CancelCauseFunc

	mutex sync.Mutex
	conn  *sql.Conn
	beat  *time.Timer
}

// startSession calls take, which may wait for as long as it likes, and then keeps the session alive until it is ended.
func (p *postgres) startSession(ctx context.Context, c *Catalog, take func(*sql.Conn) error) (*session, error) {
	conn, err := c.db.Conn(ctx)
	if err != nil {
		return nil, c.named(err)
	}
	if err := take(conn); err != nil {
		discard(conn)
		return nil, c.named(err)
	}
	s := &session{catalog: c, lease: p.lease, conn: conn}
	s.alive, s.die = context.WithCancelCause(context.Background())
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.beat = time.AfterFunc(s.lease/beatsPerLease, func() { _ = s.confirm() }) // the holder hears at its next use
	return s, nil
}

// confirm renews the session, and fails unless it has been unbroken since it started.
func (s *session) confirm() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.ping()
}

func (s *session) ping() error {
	ctx, done := context.WithTimeout(s.alive, s.lease)
	defer done()
	if s.alive.Err() == nil && s.conn.PingContext(ctx) == nil {
		s.beat.Reset(s.lease / beatsPerLease)
		return nil
	}
	s.die(ErrLeaseLost)
	return context.Cause(s.alive)
}

func (s *session) use(use func(*sql.Conn) error) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.alive.Err() != nil {
		return context.Cause(s.alive)
	}
	err := use(s.conn)
	if err != nil && s.ping() != nil {
		return context.Cause(s.alive)
	}
	return s.catalog.named(err)
}

// close gives the connection back to the pool if the statement has left it holding nothing.
func (s *session) close(statement string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.beat.Stop()
	if s.alive.Err() != nil || s.catalog.exec(s.alive, s.conn, statement) != nil {
		discard(s.conn)
	}
	_ = s.conn.Close()
	s.die(nil)
}

// A pin is a shared advisory lock, whose number is part of the lake's key and then a position.
const positionBits = 40

func (p *postgres) firstPin() int64 { return int64(p.key&(1<<(63-positionBits)-1)) << positionBits }

type postgresRead struct{ *session }

func (r postgresRead) query(use func(querier) error) error {
	return r.use(func(conn *sql.Conn) error { return use(conn) })
}

func (r postgresRead) end() { r.close("ROLLBACK; SELECT pg_advisory_unlock_all()") }

// beginRead pins before it takes its snapshot, so whatever was collected without seeing the pin has expired for it too.
func (p *postgres) beginRead(ctx context.Context, c *Catalog) (readTransaction, error) {
	s, err := p.startSession(ctx, c, func(conn *sql.Conn) error {
		t := &transaction{ctx: ctx, catalog: c, conn: conn}
		t.exec(fmt.Sprintf("SELECT pg_advisory_lock_shared(? + (%s))", headQuery), p.firstPin())
		t.exec("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
		return t.err
	})
	return postgresRead{s}, err
}

const advisoryLocks = "pg_locks l WHERE locktype = 'advisory' AND granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"

// OldestPin is the least position at which an open reader of a PostgreSQL catalog began, in any process.
// It is past every position if there is none.
func (c *Catalog) OldestPin(ctx context.Context) (int64, error) {
	first, oldest := c.dialect.(*postgres).firstPin(), alive
	err := c.each(ctx, c.db, `SELECT pin - ?1 FROM (SELECT classid::bigint << 32 | objid::bigint AS pin FROM `+advisoryLocks+` AND objsubid = 1) pins
		WHERE pin BETWEEN ?1 AND ?2 ORDER BY pin LIMIT 1`, list(first, first+(1<<positionBits-1)), list(&oldest), nil)
	return oldest, c.named(err)
}
