package pipeline

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
)

// A subscription that keeps ending at once, with nothing to show, is opened again after a wait that doubles up to
// longestResubscribe. One that lasted for steadyTime was sound.
const (
	steadyTime         = time.Minute
	longestResubscribe = 5 * time.Minute
)

// following is what a scheduler's turns at a connector's stream pass on to each other.
type following struct {
	follower *ingest.Follower
	since    time.Time
	setbacks int
	// warnings wait for a turn that the history keeps, and settled says that it has one since the last failure.
	warnings []string
	settled  bool
}

func (f *following) stop() {
	if f.follower != nil {
		f.follower.Stop()
		f.follower = nil
	}
}

// listener is whoever gives a Graph its rounds.
type listener struct {
	ctx       context.Context
	wake      func(stepID string)
	mu        sync.Mutex
	followers map[string]*ingest.Follower
}

// Listen lets later rounds keep eligible streams subscribed to their sources, until stop. wake is called, from any
// goroutine, when a step has changes to commit.
func (g *Graph) Listen(wake func(stepID string)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	l := &listener{ctx: ctx, wake: wake, followers: map[string]*ingest.Follower{}}
	g.listener = l
	return func() {
		cancel()
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, follower := range l.followers {
			follower.Stop()
		}
	}
}

func (a *attempt) startFollowing(from *ingest.Reading) {
	host := &followHost{Pipeline: a.Pipeline, id: a.ID(), wake: a.listener.wake}
	if a.follow.setbacks > 1 {
		host.wait = min(time.Second<<min(a.follow.setbacks-2, 16), longestResubscribe)
	}
	a.listener.mu.Lock()
	defer a.listener.mu.Unlock()
	a.follow.follower, a.follow.since = a.stream.Follow(a.listener.ctx, from, host), time.Now().Add(host.wait)
	a.listener.followers[a.ID()] = a.follow.follower
}

// drain commits what the follower holds. If that is not all there is, it leaves a catch-up for the next turn.
func (a *attempt) drain(ctx context.Context, env ingest.Env, work *ingest.Work, state lake.StepState) error {
	f := &a.follow
	drained, err := f.follower.Drain(ctx, env, work)
	if err != nil || drained == nil {
		f.stop()
		a.more = true
		return err
	}
	if drained.Overtaken { // a catch-up would overtake the next follower in turn, if that is another server's
		f.stop()
		a.startFollowing(drained.Reading)
		return nil
	}
	a.report.Streaming = true
	if err := a.commitReading(ctx, drained.Reading, state); err != nil {
		return err
	}
	follower, ends := f.follower, drained.Ended || !drained.Subscribed
	if ends {
		if err := a.commitNow(ctx); err != nil {
			return err
		}
		follower.Committed(drained)
	} else {
		a.afterPass = append(a.afterPass, func(committed bool) {
			if committed {
				follower.Committed(drained)
			} else {
				f.stop()
			}
		})
	}
	if a.report.isNews() || time.Since(f.since) > steadyTime {
		f.setbacks = 0
	}
	if !a.report.isNews() {
		f.warnings = append(f.warnings, drained.Warnings...)
	}
	if drained.Ended {
		f.setbacks++
	}
	if ends {
		f.stop()
		a.more = !drained.Refused
	}
	return nil
}

// followLease starts the name of the lease that a stream's one follower holds.
const followLease = "follow:"

type followHost struct {
	*Pipeline
	id   string
	wait time.Duration
	wake func(stepID string)
}

func (h *followHost) Wake() { h.wake(h.id) }

func (h *followHost) Claim(ctx context.Context) (context.Context, func(), error) {
	select {
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	case <-time.After(h.wait):
	}
	lease, err := h.lake.Lease(ctx, followLease+h.id)
	if err != nil {
		return nil, nil, err
	}
	return lease.Context(), lease.Release, nil
}

// Subscribed holds a lock for other commands to see, which no crash can leave behind. Without it only the status is wrong.
func (h *followHost) Subscribed() (release func()) {
	lock := flock.New(h.followLock(h.id), flock.SetPermissions(0o666))
	_ = lock.Lock()
	return func() { _ = lock.Close() }
}

func (p *Pipeline) followLock(stepID string) string {
	return filepath.Join(p.SignalDir(), "following-"+url.QueryEscape(stepID))
}

func (p *Pipeline) isFollowed(stepID string) bool {
	lock := flock.New(p.followLock(stepID), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// Processing is how a connector's stream gets its changes.
type Processing string

// The two ways.
const (
	Batch     Processing = "batch"
	Streaming Processing = "streaming"
)

func (p *Pipeline) processingOf(ctx context.Context, view *lake.View, n *node) (Processing, string, error) {
	if elsewhere, err := p.lake.SharedLeaseHeld(ctx, followLease+n.ID()); err != nil || elsewhere || p.isFollowed(n.ID()) {
		return Streaming, "`tarn serve` is following the source's changes", err
	}
	if n.stream == nil {
		return Batch, "its definition has a fault; `tarn check` shows it", nil
	}
	state, err := view.Step(ctx, n.ID())
	if reason := n.stream.WhyBatch(state.Values); reason != "" || err != nil {
		return Batch, reason, err
	}
	return Batch, "it is eligible, and streams while `tarn serve` runs and reaches the source", nil
}
