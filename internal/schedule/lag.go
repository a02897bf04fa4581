package schedule

import (
	"strings"
	"time"
)

// Lag says how far an object, or a step that only delivers, is behind.
type Lag struct {
	Step   string `json:"step"`
	Object string `json:"object,omitempty"`
	// Seconds is the age of the oldest change that is known and has not reached the object; 0 if there is none.
	Seconds float64 `json:"seconds"`
	Paused  bool    `json:"paused,omitempty"`
	// Running is set while this server is at work on the step, or on one of the same name.
	Running bool `json:"running,omitempty"`
	// Failures counts the attempts that have failed in a row.
	Failures int `json:"failures,omitempty"`
	// Next is when a cron line, a retry or a relative date next calls for the step.
	Next time.Time `json:"next,omitzero"`
}

// Lag lists every object, each after those that it reads. It does not touch the lake.
func (s *Scheduler) Lag() []Lag {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, lags := s.clock.Now(), []Lag{}
	oldest := map[*entry]time.Time{}
	for _, step := range s.graph.Steps {
		e := s.entries[step.ID]
		oldest[e] = earliest(e.waiting, e.taken)
		for _, above := range e.upstream {
			oldest[e] = earliest(oldest[e], oldest[above])
		}
		lag := Lag{Step: e.ID, Paused: s.pauses.Holds(e.ID, e.FormerID), Failures: max(e.retry.failures, e.resend.failures), Next: earliest(s.due(e), e.resend.retryAt).UTC()}
		_, name, _ := strings.Cut(e.ID, ":")
		_, lag.Running = s.running.Load(name)
		if since := earliest(oldest[e], e.owed, e.sent); !since.IsZero() {
			lag.Seconds = now.Sub(since).Seconds()
		}
		if len(e.Writes) == 0 {
			lags = append(lags, lag)
		}
		for _, name := range e.Writes {
			lag.Object = name.String()
			lags = append(lags, lag)
		}
	}
	return lags
}
