package schedule

import (
	"maps"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
)

// patience is how long a round waits for one step. A slower one goes on in a fork, which holds up only what lies below it.
const patience = 50 * time.Millisecond

// asFork is nil for a round.
func (a *agenda) asFork() *agenda {
	if a.slow == nil {
		return nil
	}
	return a
}

// Fork hands over those of the steps that this agenda may run.
func (a *agenda) Fork(steps []*pipeline.Step, stop func()) pipeline.Agenda {
	a.mu.Lock()
	defer a.mu.Unlock()
	fork := &agenda{Scheduler: a.Scheduler, graph: a.graph, ctx: a.ctx, began: a.began, slow: steps[0], below: steps[1:], stop: stop}
	for _, step := range steps {
		if a.busy[step.ID] == a.asFork() {
			a.busy[step.ID] = fork
		}
	}
	if a.slow == nil && a.graph == a.Scheduler.graph {
		a.leaveOutUnready(fork)
	}
	a.beside.Add(1)
	a.interruptUnwanted()
	a.nudge()
	return fork
}

// leaveOutUnready releases the steps of a new fork whose inputs may disagree, as other work is under way above them.
// The fork sees no later commit, so what is claimed after this does not concern it.
func (a *agenda) leaveOutUnready(fork *agenda) {
	for _, step := range fork.below {
		if e := a.entries[step.ID]; a.mustWait(e, a.busy[e.ID] != fork || a.busyAtStart[e.ID] != nil) && a.busy[e.ID] == fork {
			delete(a.busy, e.ID)
		}
	}
}

// mustWait notes whether other work had a step, or one above it, when this round came by. That holds for the rest of
// the round, although the work may end.
func (a *agenda) mustWait(e *entry, claimed bool) bool {
	if !claimed && !slices.ContainsFunc(e.upstream, func(above *entry) bool { return a.passedOver[above] }) {
		return false
	}
	a.passedOver[e] = true
	return claimed || !e.mayRunAhead()
}

// End wakes the steps below, since their inputs may have moved past the state that the fork saw.
func (a *agenda) End(err error) {
	defer a.beside.Done()
	a.update(func(now time.Time) {
		for _, step := range a.below {
			if e := a.entries[step.ID]; e != nil && a.busy[step.ID] == a {
				e.waiting = earliest(e.waiting, now)
			}
		}
		a.release()
		a.noteEnd(a.ctx, err)
	})
}

func (a *agenda) release() {
	maps.DeleteFunc(a.busy, func(_ string, holder *agenda) bool { return holder == a })
	a.grant()
}

// interruptUnwanted stops the forks and deliveries whose steps were edited, removed or paused. It needs the mutex.
func (s *Scheduler) interruptUnwanted() {
	isGone := func(id string) bool { e := s.entries[id]; return e == nil || s.pauses.Holds(e.ID, e.FormerID) }
	for id, fork := range s.busy {
		if fork.slow != nil && fork.slow.ID == id && (isGone(id) || fork.graph != s.graph && !fork.slow.WorksLike(s.entries[id].Step)) {
			fork.stop()
		}
	}
	for id, stop := range s.sending {
		if isGone(id) {
			stop()
		}
	}
}
