package schedule

import (
	"context"
	"errors"
	"maps"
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
func (s *Scheduler) due(e *entry) time.Time { return s.dueIn(e, nil) }

// dueIn is due for a fork, or with nil for a round.
func (s *Scheduler) dueIn(e *entry, fork *agenda) time.Time {
	e.reviewClaims(s.busy[e.ID])
	free := e.occupiedBy == nil
	if fork != nil {
		free = s.busy[e.ID] == fork
	}
	if e.reviewHold(); s.pauses.Holds(e.ID, e.FormerID) || !free {
		return time.Time{}
	}
	return e.due()
}

func (s *Scheduler) nextRound() (next time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.mayRun() || s.job != nil && len(s.busy) == 0 { // a job has the lock, or is next to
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
	graph, busy := s.graph, maps.Clone(s.busy)
	for _, r := range s.reserved {
		busy[r.step] = r.claim
	}
	s.inRound = true
	s.mu.Unlock()
	err := graph.Round(ctx, &agenda{Scheduler: s, graph: graph, ctx: ctx, busyAtStart: busy, passedOver: map[*entry]bool{}}, s.patience)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inRound = false
	s.grant()
	s.noteEnd(ctx, err)
}

// noteEnd takes the error of a round or a fork.
func (s *Scheduler) noteEnd(ctx context.Context, err error) {
	switch {
	case err == nil:
		s.trouble = backOff{}
	case errors.Is(err, pipeline.ErrNewColumns):
		s.newColumns = true
	case ctx.Err() == nil:
		s.trouble.fail(s.clock.Now(), 0)
		s.trouble.hasten(retryOnChange) // every step waits
		s.log.Error("a round of steps met trouble", "error", err)
	}
}

// agenda steers a round, or a fork of one. After an edit it wants nothing more of the old graph.
type agenda struct {
	*Scheduler
	graph *pipeline.Graph
	ctx   context.Context
	began time.Time
	// These are set in a round. Its view may lack the work of what was busy when it began, and it leaves alone what was reserved.
	busyAtStart map[string]*agenda
	passedOver  map[*entry]bool
	// These are set in a fork: its slow step, those below it, and how to interrupt them.
	slow  *pipeline.Step
	below []*pipeline.Step
	stop  func()
}

// Saw wakes the readers of what others have changed.
func (a *agenda) Saw(tables []*lake.Table) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.began, a.look = a.clock.Now(), false
	first := a.versions == nil
	if first {
		a.versions = map[string]version{}
	}
	for _, table := range tables {
		if a.see(table, first) && !first {
			a.wakeReaders(table, a.began)
		}
		if _, noted := a.untidy[table.Writer]; !noted && a.busy[table.Writer] == nil && table.Unflushed() > 0 {
			a.noteCommit(table, a.began)
		}
	}
}

// see reports whether an object is at a version that is new.
func (a *agenda) see(table *lake.Table, quietly bool) bool {
	name := table.Schema.Name
	if name.Layer == schema.State {
		return false
	}
	if last := a.versions[name.ID()]; last.uuid == table.UUID && last.number >= table.Version {
		return false
	}
	if a.versions[name.ID()] = (version{table.UUID, table.Version}); !quietly {
		a.publish(Event{Kind: Committed, Object: name.String(), Version: table.Version})
	}
	return true
}

func (a *agenda) wakeReaders(table *lake.Table, arose time.Time) {
	for _, e := range a.readers[table.Schema.Name.ID()] {
		e.wake(arose)
	}
}

// Wrote wakes the readers of a step's objects.
func (a *agenda) Wrote(step *pipeline.Step, tables []*lake.Table) {
	a.mu.Lock()
	defer a.mu.Unlock()
	arose := a.clock.Now()
	if e := a.entries[step.ID]; e != nil {
		arose = earliest(arose, e.taken)
	}
	for _, table := range tables {
		if a.versions[table.Schema.Name.ID()] != (version{table.UUID, table.Version}) {
			a.wakeReaders(table, arose)
		}
	}
}

func (a *agenda) Committed(tables []*lake.Table) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, table := range tables {
		a.see(table, false)
		a.noteCommit(table, a.clock.Now())
	}
}

func (a *agenda) Wants(step *pipeline.Step) bool {
	served := a.lastServed(step)
	a.mu.Lock()
	defer a.mu.Unlock()
	e, now := a.entries[step.ID], a.clock.Now()
	if a.graph != a.Scheduler.graph || !a.mayRun() {
		return false
	}
	due := a.dueIn(e, a.asFork())
	if a.slow == nil && a.mustWait(e, a.busy[e.ID] != nil || a.busyAtStart[e.ID] != nil) || !hasCome(due, now) || a.yields(e, served) {
		return false
	}
	e.beginTurn(now)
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
	for _, below := range e.downstream {
		below.blocked = below.blocked && !turn.Worked() // a change of fields alone makes no version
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
	if e.owed.IsZero() || e.unaccepted || s.sending[e.ID] != nil || s.pauses.Holds(e.ID, e.FormerID) || !s.mayRun() {
		return retryAt
	}
	if e.resend.retryAt.After(s.clock.Now()) {
		return e.resend.retryAt
	}
	graph := s.graph
	ctx, stop := context.WithCancel(ctx)
	s.sending[e.ID], e.sent, e.owed = stop, e.owed, time.Time{}
	s.beside.Go(func() {
		defer stop()
		report, err := graph.Deliver(ctx, e.Step)
		if err != nil {
			s.log.Error("could not record a delivery", "step", e.ID, "error", err)
		}
		s.update(func(now time.Time) {
			if report.Mode == pipeline.Failed {
				e.owed, e.unaccepted = earliest(e.owed, e.sent), report.Held || report.Canceled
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
