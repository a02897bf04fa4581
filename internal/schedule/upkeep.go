package schedule

import (
	"context"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/lake"
)

// A step's tables are flushed once it has been quiet for quietTime, or has not been for longestUnflushed. Those that are
// due within upkeepSlack go along.
const (
	quietTime        = 4 * time.Second
	longestUnflushed = 55 * time.Second
	upkeepSlack      = time.Second
)

// untidy is a step that has committed since its last upkeep.
type untidy struct{ due, latest time.Time }

// noteCommit needs the mutex.
func (s *Scheduler) noteCommit(table *lake.Table, now time.Time) {
	u := s.untidy[table.Writer]
	u.latest = earliest(u.latest, now.Add(longestUnflushed))
	if table.NeedsUpkeep() {
		u.latest = now
	}
	u.due = latest(earliest(u.latest, now.Add(quietTime)), s.upkeepTrouble.retryAt)
	s.untidy[table.Writer] = u
}

// startUpkeep begins what is due, beside the rounds, and says when more is.
func (s *Scheduler) startUpkeep(ctx context.Context) (next time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.job != nil {
		return next
	}
	now, ids := s.clock.Now(), []string(nil)
	for id, u := range s.untidy {
		if s.busy[id] == nil {
			if next = earliest(next, u.due); u.due.Before(now.Add(upkeepSlack)) {
				ids = append(ids, id)
			}
		}
	}
	if !hasCome(next, now) || s.stopped {
		return next
	}
	graph, claim := s.graph, &agenda{Scheduler: s, stop: func() {}}
	for _, id := range ids {
		s.busy[id] = claim
		delete(s.untidy, id)
	}
	s.beside.Go(func() {
		err := graph.Upkeep(ctx, ids, upkeep{claim})
		s.update(func(now time.Time) {
			if claim.release(); err == nil {
				s.upkeepTrouble = backOff{}
				return
			}
			s.upkeepTrouble.fail(now, 0)
			for _, id := range ids {
				s.untidy[id] = untidy{s.upkeepTrouble.retryAt, s.upkeepTrouble.retryAt}
			}
		})
		if err != nil && ctx.Err() == nil {
			s.log.Error("could not flush or compact; it will be tried again", "error", err)
		}
	})
	return now
}

// upkeep is the claims of one, for the lake to give back and take again.
type upkeep struct{ *agenda }

// reservation is a claim that waits for a step.
type reservation struct {
	claim   *agenda
	step    string
	granted chan struct{}
}

func (u upkeep) Release() { u.update(func(time.Time) { u.release() }) }

func (u upkeep) Claim(ctx context.Context, step string) error {
	wanted := &reservation{u.agenda, step, make(chan struct{})}
	u.update(func(time.Time) {
		u.reserved = append(u.reserved, wanted)
		u.grant()
	})
	select {
	case <-wanted.granted:
		return nil
	case <-ctx.Done():
		u.update(func(time.Time) {
			u.reserved = slices.DeleteFunc(u.reserved, func(r *reservation) bool { return r == wanted })
		})
		return context.Cause(ctx)
	}
}

// grant meets the reservations whose steps are free. A round may have any step until it ends. It needs the mutex.
func (s *Scheduler) grant() {
	s.reserved = slices.DeleteFunc(s.reserved, func(r *reservation) bool {
		free := !s.inRound && s.busy[r.step] == nil
		if free {
			s.busy[r.step] = r.claim
			close(r.granted)
		}
		return free
	})
}
