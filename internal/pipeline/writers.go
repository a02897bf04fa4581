package pipeline

import (
	"context"
	"sync"
	"time"
)

// writers lets a scheduler's passes and upkeep share the lake's lock. They write different tables.
type writers struct {
	joining sync.Mutex // held while the lock is waited for

	mutex  sync.Mutex
	terms  map[*term]time.Time // when each began
	ctx    context.Context     // ends with the lock
	unlock func()
}

// term is one writer's share of the lock.
type term struct {
	writers *writers
	ctx     context.Context
}

// Passes follow each other without a break under load, so they give way to a command that waits: for up to giveWayTime
// once the lock is free, and until then unless one of them has had it for over slowTerm and so may keep it for long.
const (
	giveWayTime = 100 * time.Millisecond
	slowTerm    = 2 * time.Second
)

// join waits for a share of the lock. The context of the first to join is that of all. Leave the term.
func (w *writers) join(ctx context.Context, p *Pipeline) (*term, error) {
	w.joining.Lock()
	defer w.joining.Unlock()
	for free := time.Now(); time.Since(free) < giveWayTime && ctx.Err() == nil && p.lake.Awaited(ctx); time.Sleep(2 * time.Millisecond) {
		if age, held := w.oldest(); age > slowTerm {
			break
		} else if held {
			free = time.Now()
		}
	}
	if t := w.share(); t != nil {
		return t, nil
	}
	unlock, err := p.lake.Lock(ctx, p.options.Observer.Waiting)
	if err != nil {
		return nil, err
	}
	ctx, done := p.lake.WhileLocked(ctx)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	t := &term{w, ctx}
	w.terms, w.ctx, w.unlock = map[*term]time.Time{t: time.Now()}, ctx, func() { done(); unlock() }
	return t, nil
}

func (w *writers) oldest() (age time.Duration, held bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, began := range w.terms {
		age = max(age, time.Since(began))
	}
	return age, len(w.terms) > 0
}

// share is nil unless the lock is held.
func (w *writers) share() *term {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.terms) == 0 {
		return nil
	}
	t := &term{w, w.ctx}
	w.terms[t] = time.Now()
	return t
}

// again gives another share.
func (t *term) again() *term { return t.writers.share() }

func (t *term) leave() {
	w := t.writers
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if delete(w.terms, t); len(w.terms) == 0 {
		w.unlock()
	}
}
