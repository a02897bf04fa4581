package lake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const lockRetry = 5 * time.Millisecond

// Lock waits for this lake's turn to write, and calls waiting, if set, once if another writer has it.
// The lock ends with its process, so a crash never leaves it held. In a shared lake it is a lease, and from the
// moment that it is lost until unlock is called, every change of the lake fails with ErrLeaseLost.
func (l *Lake) Lock(ctx context.Context, waiting func(holder string)) (unlock func(), err error) {
	if unlock, err = l.lock(ctx, waiting); err != nil {
		return nil, err
	}
	if err := l.checkUnmoved(ctx); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

func (l *Lake) lock(ctx context.Context, waiting func(holder string)) (unlock func(), err error) {
	if l.Shared() {
		return l.lockShared(ctx, waiting)
	}
	queue := l.queue()
	defer queue.Close()
	for attempt := 0; ; attempt++ {
		if unlock, err := l.tryLock(ctx); unlock != nil || err != nil {
			return unlock, err
		}
		_, _ = queue.TryRLock()             // without it, a busy server only takes longer to give way
		if attempt == 4 && waiting != nil { // by now a holder that had only just begun has said who it is
			waiting(l.holder())
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for %s: %w", l.holder(), ctx.Err())
		case <-time.After(lockRetry):
		}
	}
}

// queue is locked for reading by whoever waits for the Lock.
func (l *Lake) queue() *flock.Flock {
	return flock.New(l.local.Location(lockFile+".queue"), flock.SetPermissions(0o666))
}

// Awaited reports whether another writer waits for the Lock. One that takes it again and again should give way.
func (l *Lake) Awaited(ctx context.Context) bool {
	if l.Shared() {
		awaited, _ := l.catalog.WriterAwaited(ctx) // taking the lock meets the error too
		return awaited || l.queued.Load() > 0
	}
	queue := l.queue()
	defer queue.Close()
	free, err := queue.TryLock()
	return err == nil && !free
}

// tryLock returns no function if another writer has the lock.
func (l *Lake) tryLock(ctx context.Context) (unlock func(), err error) {
	if l.Shared() {
		return l.tryLockShared(ctx)
	}
	lock := flock.New(l.local.Location(lockFile), flock.SetPermissions(0o666))
	taken, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the lake: %w", err)
	}
	if !taken {
		return nil, nil
	}
	// Arguments may hold secrets or values, so only the program is named. A full disk must not keep a writer out.
	holder := fmt.Sprintf("%s (process %d, since %s)", filepath.Base(os.Args[0]), os.Getpid(), time.Now().UTC().Format(time.RFC3339))
	_ = os.WriteFile(lock.Path(), []byte(holder), 0o666)
	l.locked.Store(true)
	return sync.OnceFunc(func() {
		l.locked.Store(false)
		_ = lock.Close() // closing releases it, whatever else fails
	}), nil
}

func (l *Lake) holder() string {
	holder, _ := os.ReadFile(l.local.Location(lockFile))
	return cmp.Or(string(holder), "another command")
}

// ensureLock takes the lock unless the caller has it already.
func (l *Lake) ensureLock(ctx context.Context) (unlock func(), err error) {
	if l.locked.Load() {
		return func() {}, nil
	}
	return l.Lock(ctx, nil)
}

// pinPresent comes before a reader, so whatever was collected without seeing the pin has expired for the reader too.
func (l *Lake) pinPresent(ctx context.Context) (release func(), err error) {
	if l.Shared() {
		return func() {}, nil // the reader's session holds it
	}
	head, err := l.catalog.Head(ctx)
	if err != nil {
		return nil, err
	}
	return sync.OnceFunc(l.pin(head)), nil
}

// pin keeps every file that is not yet garbage at a position, until it is released or its process ends.
// It is a locked file named for the position. Where none can be made, as on a read-only disk, reading goes on without.
func (l *Lake) pin(position int64) (release func()) {
	const attempts = 5
	for range attempts {
		name := l.local.Location(path.Join(readersFolder, fmt.Sprintf("%d-%s", position, randomText())))
		lock := flock.New(name, flock.SetPermissions(0o666))
		if err := lock.Lock(); err != nil {
			_ = os.Mkdir(filepath.Dir(name), 0o777)
			continue
		}
		if _, err := os.Stat(name); err == nil {
			return func() { _, _ = os.Remove(name), lock.Close() }
		}
		_ = lock.Close() // the collector took it for a dead reader's before it was locked
	}
	return func() {}
}

// oldestPin is the least position that a living reader has pinned. It removes the pins of dead ones.
func (l *Lake) oldestPin(ctx context.Context) (int64, error) {
	if l.Shared() {
		return l.catalog.OldestPin(ctx)
	}
	pins, err := l.local.List(ctx, readersFolder)
	oldest := int64(math.MaxInt64)
	for _, pin := range pins {
		lock := flock.New(l.local.Location(pin.Name), flock.SetFlag(os.O_RDONLY))
		if dead, _ := lock.TryLock(); dead {
			_, _ = os.Remove(lock.Path()), lock.Close()
			continue
		}
		if _, err := os.Stat(lock.Path()); errors.Is(err, os.ErrNotExist) {
			continue
		}
		number, _, _ := strings.Cut(path.Base(pin.Name), "-")
		position, _ := strconv.ParseInt(number, 10, 64)
		oldest = min(oldest, position)
	}
	return oldest, err
}
