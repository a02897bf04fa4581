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
func (realClock) At(at time.Time) <-chan time.Time { return time.After(min(time.Until(at), time.Minute)) }
