package schedule

import (
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
)

const (
	// Files load once none has changed for settleTime, or after longestSettle if they never rest.
	settleTime    = time.Second
	longestSettle = 15 * time.Second
	// retryOnChange is the longest that a failing step waits when it has new input, which may be the cure.
	retryOnChange = 5 * time.Second
)

// entry is what the scheduler knows of a step. A zero time is none.
type entry struct {
	*pipeline.Step
	upstream, downstream []*entry
	// waiting is when the oldest change arose that no turn has taken, and taken that of the turn under way.
	waiting, taken time.Time
	notBefore      time.Time
	settlingSince  time.Time
	lastTurn       time.Time
	retry          backOff
	// blocked steps wait for something that they read to run or change, and held ones for it to stop failing.
	blocked bool
	heldBy  *entry
	// occupiedBy is the fork or upkeep that has the step, or that it must wait for. behind is the same for any step above.
	occupiedBy, behind *agenda
	// caughtUp is set once the step has done its work under the present definitions, and settled if all above it have too.
	caughtUp, settled bool
	clockAt           time.Time
	// polled is set while a source rests between polls, which an edit of something else does not cut short.
	polled bool
	// cronAt stays in the past until the run that it calls for has succeeded.
	cronAt time.Time

	// owed is when the oldest change arose that is left to deliver, and sent that of the delivery under way.
	owed, sent time.Time
	resend     backOff
	// unaccepted is set while a held delivery waits for a command, or for more to send.
	unaccepted bool
}

// wake notes a change that arose at that time.
func (e *entry) wake(arose time.Time) {
	e.waiting, e.blocked = earliest(e.waiting, arose), false
	e.retry.hasten(retryOnChange)
}

func (e *entry) filesChanged(now time.Time) {
	e.settlingSince = earliest(e.settlingSince, now)
	e.notBefore = earliest(now.Add(settleTime), e.settlingSince.Add(longestSettle))
	e.wake(now)
	e.retry.hasten(0)
}

// reviewHold looks at the steps above, which must have been reviewed first. As in `tarn run`, a failure blocks
// what depends on it, so that the two sides of a diamond agree. A cron or manual input is allowed to lag.
func (e *entry) reviewHold() {
	was := e.heldBy
	e.heldBy = nil
	for _, above := range e.upstream {
		if !above.Schedule.IsCron() && !above.Schedule.IsManual() && (above.heldBy != nil || above.blocked || above.retry.failures > 0) {
			e.heldBy = above
		}
	}
	e.blocked = e.blocked && (was == nil || e.heldBy != nil)
}

// several occupies a step that no one agenda may run.
var several = new(agenda)

// reviewClaims is like reviewHold, given what has the step itself. A step waits for work above it, so that its inputs agree.
func (e *entry) reviewClaims(own *agenda) {
	e.behind, e.settled = own, e.caughtUp
	for _, above := range e.upstream {
		if e.settled = e.settled && above.settled; above.behind != nil && above.behind != own {
			e.behind = several
		}
	}
	if e.occupiedBy = e.behind; e.mayRunAhead() {
		e.occupiedBy = own
	}
}

// mayRunAhead is true of a step with one input, which has nothing to agree with, unless an edit is on its way down.
func (e *entry) mayRunAhead() bool { return e.settled && len(e.upstream) == 1 }

// due is when the step should next have a turn.
func (e *entry) due() time.Time {
	at := e.cronAt
	if !e.Schedule.IsCron() {
		at = earliest(e.waiting, e.clockAt)
	}
	if at.IsZero() || e.Schedule.IsManual() || e.blocked || e.heldBy != nil && !e.PassesFailures || e.Faulty && e.retry.failures > 0 {
		return time.Time{}
	}
	return latest(at, latest(e.notBefore, e.retry.retryAt))
}

func (e *entry) beginTurn(now time.Time) {
	e.taken, e.lastTurn, e.polled = earliest(e.waiting, now), now, false
	e.waiting, e.settlingSince, e.clockAt = time.Time{}, time.Time{}, time.Time{}
}

// endTurn reports whether the step has now done all that it was woken for.
func (e *entry) endTurn(turn pipeline.Turn, began, now time.Time) (complete bool) {
	arose := e.taken
	e.taken, e.blocked, e.polled = time.Time{}, turn.Blocked, turn.Polled
	if turn.Mode == pipeline.Failed {
		e.retry.fail(now, now.Sub(e.lastTurn))
	} else {
		e.retry = backOff{}
	}
	if turn.ClockWake > 0 {
		e.clockAt = began.Add(turn.ClockWake)
	}
	if turn.Held || turn.Canceled { // another try would end the same way, unless a source or the time has moved
		e.blocked, e.retry.retryAt = e.clockAt.IsZero(), latest(e.retry.retryAt, e.clockAt)
	}
	if turn.Owes {
		e.owed, e.unaccepted = earliest(e.owed, arose), false
	}
	if complete = turn.Mode != pipeline.Failed && !turn.Blocked && !turn.More; !complete {
		e.waiting = earliest(e.waiting, arose)
	}
	e.caughtUp = e.caughtUp || complete
	return complete
}
