package catalog

import (
	"context"
	"database/sql"
	"hash/fnv"
	"strings"
)

// The second halves of the advisory locks' numbers. Named leases have those above.
const (
	transactionLock int32 = iota
	writerLock
	firstNamedLock
)

// Lease is the sole right to some work, among all the processes of a PostgreSQL catalog. Those that wait for it get
// it in the order in which they asked. It ends when its process dies, or has been silent for the lease's time.
//
// What is written under a lease goes through the session that holds it. So there is no moment at which a transaction
// can commit and the lease is another's.
type Lease struct{ *session }

// Wait says whether to wait for a lease that is held, given who holds it.
type Wait func(holder string) bool

// LeaseWriting takes the lease under which the catalog's changes are made until it is released.
// It is nil if wait declined. A process must not ask for it while it has one, even one that is lost.
func (c *Catalog) LeaseWriting(ctx context.Context, wait Wait) (*Lease, error) {
	lease, err := c.takeLease(ctx, writerLock, wait)
	if lease != nil {
		c.writer.Store(lease)
	}
	return lease, err
}

// Lease waits for the lease of that name.
func (c *Catalog) Lease(ctx context.Context, name string) (*Lease, error) {
	return c.takeLease(ctx, lockOf(name), func(string) bool { return true })
}

func lockOf(name string) int32 {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return firstNamedLock + int32(hash.Sum64()%(1<<31-uint64(firstNamedLock)))
}

// LeaseHeld reports whether any process has the lease of that name.
func (c *Catalog) LeaseHeld(ctx context.Context, name string) (held bool, err error) {
	err = c.each(ctx, c.db, `SELECT EXISTS (SELECT FROM `+advisoryLocks+`
		AND objsubid = 2 AND classid::bigint = ? AND objid::bigint = ?)`, list(c.dialect.(*postgres).key, lockOf(name)), list(&held), nil)
	return held, err
}

func (c *Catalog) takeLease(ctx context.Context, lock int32, wait Wait) (*Lease, error) {
	p := c.dialect.(*postgres)
	var taken bool
	s, err := p.startSession(ctx, c, func(conn *sql.Conn) error {
		t, holder := &transaction{ctx: ctx, catalog: c, conn: conn}, "another process"
		if t.scan("SELECT pg_try_advisory_lock(?, ?)", list(p.key, lock), &taken); taken {
			return t.err
		}
		t.scan(`SELECT application_name FROM pg_stat_activity WHERE pid IN (SELECT pid FROM `+advisoryLocks+`
			AND objsubid = 2 AND classid::bigint = ? AND objid::bigint = ?)`, list(p.key, lock), &holder)
		if t.err != nil || !wait(holder) {
			return t.err
		}
		_, err := conn.ExecContext(ctx, "SELECT pg_advisory_lock($1, $2)", p.key, lock)
		taken = err == nil
		return err
	})
	if err != nil {
		return nil, err
	}
	lease := &Lease{s}
	if !taken {
		lease.Release()
		return nil, nil
	}
	return lease, nil
}

// Bind gives a context that also ends with the lease, and then has ErrLeaseLost as its cause.
func (l *Lease) Bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(l.alive, func() { cancel(context.Cause(l.alive)) })
	return ctx, func() { stop(); cancel(nil) }
}

// Release ends the lease. Doing so twice is harmless.
func (l *Lease) Release() {
	l.catalog.writer.CompareAndSwap(l, nil)
	l.close("SELECT pg_advisory_unlock_all()")
}

// Writer is this process's lease on writing, or nil.
func (c *Catalog) Writer() *Lease { return c.writer.Load() }

// ConfirmWriter fails if this process took the lease on writing and has not held it ever since.
func (c *Catalog) ConfirmWriter() error {
	if lease := c.writer.Load(); lease != nil {
		return lease.confirm()
	}
	return nil
}

// WriterAwaited reports whether a process waits for the lease on writing.
func (c *Catalog) WriterAwaited(ctx context.Context) (awaited bool, err error) {
	err = c.each(ctx, c.db, `SELECT EXISTS (SELECT FROM `+strings.Replace(advisoryLocks, "granted", "NOT granted", 1)+`
		AND objsubid = 2 AND classid::bigint = ? AND objid::bigint = ?)`, list(c.dialect.(*postgres).key, writerLock), list(&awaited), nil)
	return awaited, c.named(err)
}
