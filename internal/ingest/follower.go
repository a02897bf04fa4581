package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/secret"
)

const (
	// heldBytes bounds the changes that wait for a commit, and again those that wait for a checkpoint.
	heldBytes = 16 << 20
	// idleCommit spaces the commits that save nothing but a position.
	idleCommit = time.Minute
)

var errTooMuch = errors.New("too much came between two checkpoints")

// Host is what a Follower needs of whoever runs it.
type Host interface {
	// Claim waits until this is the stream's only follower. The context ends if that ceases to be so.
	Claim(ctx context.Context) (claimed context.Context, release func(), err error)
	// Subscribed says that changes are now arriving, until release.
	Subscribed() (release func())
	// Wake asks for a call of Drain.
	Wake()
}

// Follower holds a subscription open, and keeps its changes until they are committed. It stores nothing: after a
// crash they are read again from the committed position.
type Follower struct {
	stream *Stream
	host   Host
	ctx    context.Context
	stop   context.CancelFunc
	done   chan struct{}
	taken  chan struct{}

	// Only the subscription's goroutine uses these.
	open        []heldChange // since the last checkpoint
	openBytes   int
	wokeAt      time.Time
	unsubscribe func()

	mu        sync.Mutex
	committed connector.Position
	held      held
}

// held is what waits for a commit.
type held struct {
	changes           []heldChange
	bytes             int
	position          connector.Position
	warnings          []string
	subscribed, ended bool
	err               error
}

type heldChange func(connector.Sink) error

// Follow starts to follow the source, from a Reading that has been committed.
func (s *Stream) Follow(ctx context.Context, from *Reading, host Host) *Follower {
	f := &Follower{stream: s, host: host, done: make(chan struct{}), taken: make(chan struct{}, 1), committed: from.link.Position}
	f.held.position = f.committed
	f.ctx, f.stop = context.WithCancel(ctx)
	request := s.wiring.request
	request.From, request.Owner = from.link.Position, from.link.Owner
	go func() {
		defer close(f.done)
		err := f.subscribe(request)
		f.mu.Lock()
		f.held.ended, f.held.err = true, err
		f.mu.Unlock()
		if f.ctx.Err() == nil {
			host.Wake()
		}
	}()
	return f
}

func (f *Follower) subscribe(request connector.Request) error {
	ctx, release, err := f.host.Claim(f.ctx)
	if err != nil {
		return err
	}
	defer release()
	answer := Ask(ctx, f.stream.source)
	defer answer.Source.Close()
	if known := f.stream.wiring.described; answer.Err != nil || digest(extended(known, answer.Described)) != digest(known) {
		return answer.Err
	}
	if err = answer.Source.Follow(ctx, request, feed{f}); f.unsubscribe != nil {
		f.unsubscribe()
	}
	if errors.Is(err, errTooMuch) {
		return nil
	}
	return err
}

// Stop ends the subscription, and drops what was not drained.
func (f *Follower) Stop() {
	f.stop()
	<-f.done
}

// Drained is what a follower had to give.
type Drained struct {
	*Reading
	// Subscribed is set once the subscription has opened, and Ended when the follower has stopped by itself.
	Subscribed, Ended bool
	// Refused is set when it ended since the stream is not eligible after all.
	Refused bool
	// Overtaken is set when another process has moved the stream on. There is nothing to commit: follow again from here.
	Overtaken bool
}

// Drain stages the changes up to the last checkpoint. Call Committed after their commit, or else Stop. It gives nil
// if a snapshot is due instead.
func (f *Follower) Drain(ctx context.Context, env Env, work *Work) (*Drained, error) {
	s, last := f.stream, *work.link
	f.mu.Lock()
	taken, from := f.held, f.committed
	f.held.changes, f.held.bytes, f.held.warnings = nil, 0, nil
	f.mu.Unlock()
	select {
	case f.taken <- struct{}{}:
	default:
	}
	if work.Full {
		return nil, nil
	} else if last.Position != from {
		return &Drained{Reading: &Reading{link: last}, Overtaken: true}, nil
	}
	r := &Reading{Outcome: &Outcome{Set: map[string]string{}}}
	if len(taken.changes) > 0 {
		var err error
		r, err = s.stageSource(ctx, env, work, false, &taken.warnings, func(sink connector.Sink) (err error) {
			for i := 0; i < len(taken.changes) && err == nil; i++ {
				err = taken.changes[i](sink)
			}
			return err
		})
		if errors.Is(err, connector.ErrReload) { // the catch-up meets it too
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	d := &Drained{Reading: r, Subscribed: taken.subscribed, Ended: taken.ended}
	if r.link, r.link.Position, r.Warnings = last, taken.position, taken.warnings; taken.subscribed {
		r.link.Refused = ""
	}
	refusal, refused := errors.AsType[*connector.Ineligible](taken.err)
	switch {
	case refused:
		d.Refused, r.link.Refused = true, secret.Hide(refusal.Reason, s.wiring.secrets...)
	case errors.Is(taken.err, connector.ErrReload):
		r.link.Reload = s.wiring.causeOfReload(taken.err)
	case taken.err != nil:
		r.Warnings = append(r.Warnings, fmt.Sprintf("streaming was interrupted: %v", secret.HideError(taken.err, s.wiring.secrets...)))
	}
	r.record(last)
	return d, nil
}

// Committed lets the source forget what was drained.
func (f *Follower) Committed(d *Drained) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.committed = d.link.Position
}

// feed is the side of a follower that the source sees.
type feed struct{ *Follower }

func (f feed) keep(values []schema.Value, apply heldChange) error {
	const perChange, perValue = 96, 32
	f.openBytes += perChange + perValue*len(values)
	for _, value := range values {
		if text, isText := value.(string); isText {
			f.openBytes += len(text)
		}
	}
	if f.open = append(f.open, apply); f.openBytes > heldBytes {
		return errTooMuch
	}
	return nil
}

func (f feed) Row(values []schema.Value) error {
	values = slices.Clone(values)
	return f.keep(values, func(sink connector.Sink) error { return sink.Row(values) })
}

func (f feed) Patch(values []schema.Value, present []bool) error {
	values, present = slices.Clone(values), slices.Clone(present)
	return f.keep(values, func(sink connector.Sink) error { return sink.Patch(values, present) })
}

func (f feed) Delete(key []schema.Value) error {
	key = slices.Clone(key)
	return f.keep(key, func(sink connector.Sink) error { return sink.Delete(key) })
}

func (f feed) Truncate() error { return f.keep(nil, connector.Sink.Truncate) }

func (f feed) Grows(rows int64) error {
	return f.keep(nil, func(sink connector.Sink) error { return sink.Grows(rows) })
}

func (f feed) Reject(record, reason string) error {
	return f.keep([]schema.Value{record, reason}, func(sink connector.Sink) error { return sink.Reject(record, reason) })
}

func (f feed) Sweep(func(func([]schema.Value, schema.Value) error) error) ([][]schema.Value, error) {
	return nil, errors.New("internal error: only a catch-up may sweep")
}

func (f feed) Warn(text string) {
	const mostWarnings = 20
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.held.warnings) < mostWarnings {
		f.held.warnings = append(f.held.warnings, secret.Hide(text, f.stream.wiring.secrets...))
	}
}

func (f feed) Checkpoint(position connector.Position) error {
	f.mu.Lock()
	first := !f.held.subscribed
	wake := first || len(f.open) > 0 || position != f.committed && time.Since(f.wokeAt) > idleCommit
	f.held.changes, f.held.bytes = append(f.held.changes, f.open...), f.held.bytes+f.openBytes
	f.held.position, f.held.subscribed = position, true
	f.mu.Unlock()
	if f.open, f.openBytes = nil, 0; first {
		f.unsubscribe = f.host.Subscribed()
	}
	if wake {
		f.wokeAt = time.Now()
		f.host.Wake()
	}
	for f.isFull() && f.ctx.Err() == nil {
		select {
		case <-f.taken:
		case <-f.ctx.Done():
		}
	}
	return f.ctx.Err()
}

func (f feed) isFull() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.held.bytes > heldBytes
}

func (f feed) Committed() connector.Position {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.committed
}
