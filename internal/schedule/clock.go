package schedule

import "time"

// clock is the time that cron lines and delays go by. It is not the one that NOW() shows, which a user may fix.
type clock interface {
	Now() time.Time
	// At fires no later than that time, and perhaps earlier.
	At(time.Time) <-chan time.Time
}

type realClock struct{}

// Now has no monotonic reading, so that cron times and it compare alike after the host has slept.
func (realClock) Now() time.Time { return time.Now().Round(0) }

// At wakes each minute at least, since timers do not follow a clock that is set.
func (realClock) At(at time.Time) <-chan time.Time {
	return time.After(min(time.Until(at), time.Minute))
}

// The zero time stands for never.
func hasCome(at, now time.Time) bool { return !at.IsZero() && !at.After(now) }

func earliest(times ...time.Time) (first time.Time) {
	for _, at := range times {
		if !at.IsZero() && (first.IsZero() || at.Before(first)) {
			first = at
		}
	}
	return first
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// The wait after a failure doubles from firstRetry to longestRetry. After a long attempt it is restPerWork times that.
const (
	firstRetry   = time.Second
	longestRetry = time.Minute
	restPerWork  = 4
)

// backOff spaces the attempts at something that keeps failing. The zero value has not failed.
type backOff struct {
	failures          int
	failedAt, retryAt time.Time
}

func (b *backOff) fail(now time.Time, took time.Duration) {
	b.failedAt, b.retryAt = now, now.Add(max(min(firstRetry<<min(b.failures, 16), longestRetry), restPerWork*took))
	b.failures++
}

// hasten cuts the wait to at most that long after the failure.
func (b *backOff) hasten(wait time.Duration) {
	if b.failures > 0 {
		b.retryAt = earliest(b.retryAt, b.failedAt.Add(wait))
	}
}
