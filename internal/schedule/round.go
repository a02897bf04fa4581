package schedule

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/schema"
)

// version tells one state of an object from another.
type version struct {
	uuid   string
	number int64
}

// mayRun is false while an edit has not been read: another command may already have run it.
func (s *Scheduler) mayRun() bool { return !s.stopped && s.graph.Runnable && s.editedAt.IsZero() }

// due is when a step should next have a turn. The steps above it must have been asked first.
func (s *Scheduler) due(e *entry) time.Time {
	if e.reviewHold(); s.pauses.Holds(e.ID, e.FormerID) {
		return time.Time{}
	}
	return e.due()
}

func (s *Scheduler) nextRound() (next time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.mayRun() {
		return next
	}
	if s.look {
		next = s.clock.Now()
	}
	for _, step := range s.graph.Steps {
		next = earliest(next, s.due(s.entries[step.ID]))
	}
	if next.IsZero() {
		return next
	}
	return latest(next, s.trouble.retryAt)
}

func (s *Scheduler) round(ctx context.Context) {
	s.mu.Lock()
	graph := s.graph
	s.mu.Unlock()
	err := graph.Round(ctx, &agenda{Scheduler: s, graph: graph, ctx: ctx})
	if errors.Is(err, pipeline.ErrNewColumns) {
		err = s.recompile(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.trouble = backOff{}
	} else if ctx.Err() == nil {
		s.trouble.fail(s.clock.Now(), 0)
		s.trouble.hasten(retryOnChange) // it may be only the housekeeping, and every step waits
		s.log.Error("a round of steps met trouble", "error", err)
	}
}

// agenda steers one round. After an edit it wants nothing more of the old graph.
type agenda struct {
	*Scheduler
	graph *pipeline.Graph
	ctx   context.Context
	began time.Time
	// arose is when the change arose that the step under way took.
	arose time.Time
}

// Saw wakes the readers of what has changed.
func (a *agenda) Saw(tables []*lake.Table) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.began.IsZero() {
		a.began, a.arose, a.look = a.clock.Now(), a.clock.Now(), false
	}
	seen := make(map[string]version, len(tables))
	for _, table := range tables {
		name := table.Schema.Name
		if name.Layer == schema.State {
			continue
		}
		seen[name.ID()] = version{table.UUID, table.Version}
		if a.versions == nil || a.versions[name.ID()] == seen[name.ID()] {
			continue
		}
		a.publish(Event{Kind: Committed, Object: name.String(), Version: table.Version})
		for _, e := range a.entries {
			if slices.ContainsFunc(e.Reads, func(read schema.Name) bool { return read.ID() == name.ID() }) {
				e.wake(a.arose)
			}
		}
	}
	a.versions = seen
}

func (a *agenda) Wants(step *pipeline.Step) bool {
	served := a.lastServed(step)
	a.mu.Lock()
	defer a.mu.Unlock()
	e, now := a.entries[step.ID], a.clock.Now()
	if a.graph != a.Scheduler.graph || !a.mayRun() || !hasCome(a.due(e), now) || a.yields(e, served) {
		return false
	}
	e.beginTurn(now)
	a.arose = e.taken
	return true
}

func (a *agenda) Behind(step *pipeline.Step) *pipeline.Step {
	a.mu.Lock()
	defer a.mu.Unlock()
	if e := a.entries[step.ID]; a.graph == a.Scheduler.graph && e.heldBy != nil {
		return e.heldBy.Step
	}
	return nil
}

func (a *agenda) Done(step *pipeline.Step, turn pipeline.Turn) {
	if served := a.endTurn(step, turn); !served.IsZero() {
		a.noteServed(step, served)
	}
}

// endTurn gives the turn's time if it has served a cron line.
func (a *agenda) endTurn(step *pipeline.Step, turn pipeline.Turn) (served time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.graph != a.Scheduler.graph {
		return served
	}
	e := a.entries[step.ID]
	if e.endTurn(turn, a.began, a.clock.Now()) && e.Schedule.IsCron() {
		served, e.cronAt = e.lastTurn, e.Schedule.Next(e.lastTurn)
		a.cron.ran(step, e.lastTurn, turn.Owes)
	}
	for _, other := range a.entries {
		if turn.Worked() && slices.Contains(other.upstream, e) {
			other.blocked = false // a change of fields alone makes no version
		}
	}
	if turn.Owes {
		a.startDelivery(a.ctx, e) // without waiting for the rest of the round
	}
	return served
}

// otherWriterBegan has the next round, which waits for that writer, see what it did.
func (s *Scheduler) otherWriterBegan() {
	s.update(func(time.Time) {
		s.look = true
		for _, e := range s.entries {
			e.blocked, e.unaccepted = false, false
			e.retry.hasten(0)
		}
	})
}

// startDeliveries starts those that are due, and says when the next is.
func (s *Scheduler) startDeliveries(ctx context.Context) (next time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.entries {
		next = earliest(next, s.startDelivery(ctx, e))
	}
	return next
}

// startDelivery gives the time to try again, if the delivery must wait for one.
func (s *Scheduler) startDelivery(ctx context.Context, e *entry) (retryAt time.Time) {
	if e.owed.IsZero() || e.unaccepted || s.sending[e.ID] || s.pauses.Holds(e.ID, e.FormerID) || !s.mayRun() {
		return retryAt
	}
	if e.resend.retryAt.After(s.clock.Now()) {
		return e.resend.retryAt
	}
	graph := s.graph
	s.sending[e.ID], e.sent, e.owed = true, e.owed, time.Time{}
	s.deliveries.Go(func() {
		report, err := graph.Deliver(ctx, e.Step)
		if err != nil {
			s.log.Error("could not record a delivery", "step", e.ID, "error", err)
		}
		s.update(func(now time.Time) {
			if report.Mode == pipeline.Failed {
				e.owed, e.unaccepted = earliest(e.owed, e.sent), report.Held
				e.resend.fail(now, 0)
			} else if e.resend = (backOff{}); e.owed.IsZero() {
				s.cron.sent(e.ID)
			}
			e.sent = time.Time{}
			delete(s.sending, e.ID)
		})
	})
	return retryAt
}
