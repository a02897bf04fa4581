package schedule

import (
	"context"
	"time"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/pipeline"
)

// The servers of a shared lake are equals. Each hears of the others' commits and wakes the same steps for them; the
// first to get the lake's lock does the work, and the rest find none. So nothing need be handed over when one dies.

// hearOthers turns what the lake's other processes do into wakes.
func (s *Scheduler) hearOthers(ctx context.Context) {
	s.Pipeline().Listen(ctx, func(event lake.Event) {
		if event == lake.PausesChanged || event == lake.Listening {
			s.readPauses(ctx)
		}
		switch event {
		case lake.Committed:
			s.otherWriterCommitted()
		case lake.CommandBegan, lake.Listening:
			s.otherWriterBegan()
		}
	}, func(err error) {
		s.log.Error("commits by other processes will not be heard until the catalog is back", "error", err)
	})
}

// otherWriterCommitted leaves retries alone: a failing step would otherwise be tried as often as another server commits.
func (s *Scheduler) otherWriterCommitted() {
	s.update(func(time.Time) {
		s.look = true
		for _, e := range s.entries {
			e.blocked = false
		}
	})
}

// lastServed is when any server last served a cron step whose time has come here. It is zero if that is not known.
func (a *agenda) lastServed(step *pipeline.Step) time.Time {
	a.mu.Lock()
	e := a.entries[step.ID]
	due := e != nil && hasCome(e.cronAt, a.clock.Now())
	a.mu.Unlock()
	if !due {
		return time.Time{}
	}
	served, err := a.graph.Pipeline.Served(a.ctx, step.ID)
	if err != nil {
		a.log.Error("could not read when another server last ran a cron line", "step", step.ID, "error", err)
	}
	return served
}

// yields passes over a cron time that another server has served. That one may have died before it sent anything.
func (a *agenda) yields(e *entry, served time.Time) bool {
	if served.IsZero() || served.Before(e.cronAt) {
		return false
	}
	if e.cronAt = e.Schedule.Next(served); hasCome(e.cronAt, a.clock.Now()) {
		return false
	}
	if e.waiting, e.retry = (time.Time{}), (backOff{}); e.Delivers {
		e.owed = earliest(e.owed, served)
	}
	a.cron.ran(e.Step, served, e.Delivers)
	return true
}

func (a *agenda) noteServed(step *pipeline.Step, at time.Time) {
	if err := a.graph.Pipeline.NoteServed(a.ctx, step.ID, at); err != nil {
		a.log.Error("could not tell other servers that a cron line has run", "step", step.ID, "error", err)
	}
}
