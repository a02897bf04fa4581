package lake

import (
	"context"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/tarndata/tarn/internal/lake/catalog"
)

// ErrLeaseLost means that a process of a shared lake stalled or lost its connection, and others may have taken its work.
var ErrLeaseLost = catalog.ErrLeaseLost

const leasesFolder = "leases"

// Lease is the sole right, among all the lake's processes, to some work that goes on beside the writer's.
// It ends with its process. In a shared lake it also ends when its process stalls.
type Lease struct {
	ctx     context.Context
	release func()
	shared  *catalog.Lease
}

// Lease waits for the lease of that name. Release it.
func (l *Lake) Lease(ctx context.Context, name string) (*Lease, error) {
	if l.Shared() {
		held, err := l.catalog.Lease(ctx, name)
		if err != nil {
			return nil, err
		}
		ctx, unbind := held.Bind(ctx)
		return &Lease{ctx, func() { unbind(); held.Release() }, held}, nil
	}
	lock := flock.New(l.local.Location(path.Join(leasesFolder, url.QueryEscape(name))), flock.SetPermissions(0o666))
	if err := os.MkdirAll(filepath.Dir(lock.Path()), 0o777); err != nil {
		return nil, err
	}
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return nil, err
	}
	return &Lease{ctx: ctx, release: func() { _ = lock.Close() }}, nil // closing releases it, whatever else fails
}

// SharedLeaseHeld reports whether any process has the lease of that name. It is false unless the lake is shared.
func (l *Lake) SharedLeaseHeld(ctx context.Context, name string) (bool, error) {
	if !l.Shared() {
		return false, nil
	}
	return l.catalog.LeaseHeld(ctx, name)
}

// Context is the one that the lease was asked for with. It also ends, with the cause ErrLeaseLost, if the lease is lost.
func (l *Lease) Context() context.Context { return l.ctx }

// Release ends the lease.
func (l *Lease) Release() { l.release() }

// WhileLocked gives the holder of the Lock a context that also ends, with the cause ErrLeaseLost, if the lock is lost.
// That spares work which could not be committed.
func (l *Lake) WhileLocked(ctx context.Context) (context.Context, context.CancelFunc) {
	if lease := l.catalog.Writer(); lease != nil {
		return lease.Bind(ctx)
	}
	return ctx, func() {}
}

// worthTelling is how long a writer of a shared lake waits before it says so. Servers wait for each other all the time.
const worthTelling = time.Second

// lockShared is Lock through the catalog.
func (l *Lake) lockShared(ctx context.Context, waiting func(holder string)) (unlock func(), err error) {
	// A writer of this process that has lost the lease must end first, or its commits would go under the new one.
	l.queued.Add(1)
	select {
	case l.turn <- struct{}{}:
		l.queued.Add(-1)
	case <-ctx.Done():
		l.queued.Add(-1)
		return nil, ctx.Err()
	}
	var telling *time.Timer
	unlock, err = l.leaseWriting(ctx, func(holder string) bool {
		if waiting != nil {
			telling = time.AfterFunc(worthTelling, func() { waiting(holder) })
		}
		return true
	})
	if telling != nil {
		telling.Stop()
	}
	return unlock, err
}

func (l *Lake) tryLockShared(ctx context.Context) (unlock func(), err error) {
	select {
	case l.turn <- struct{}{}:
		return l.leaseWriting(ctx, func(string) bool { return false })
	default:
		return nil, nil
	}
}

// leaseWriting gives up this process's turn when the lease is released, or at once if it is not had.
func (l *Lake) leaseWriting(ctx context.Context, wait catalog.Wait) (unlock func(), err error) {
	lease, err := l.catalog.LeaseWriting(ctx, wait)
	if lease == nil {
		<-l.turn
		return nil, err
	}
	l.locked.Store(true)
	return sync.OnceFunc(func() {
		l.locked.Store(false)
		lease.Release()
		<-l.turn
	}), nil
}
