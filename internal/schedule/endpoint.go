package schedule

import (
	"time"

	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/ingest/api"
)

// Endpoint is an API stream of the running definitions, with the one writer of its inbox.
type Endpoint struct {
	Stream *ingest.Stream
	*api.Writer
	step string
}

// Endpoints lists the API streams that compile.
func (s *Scheduler) Endpoints() (endpoints []Endpoint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, step := range s.graph.Steps {
		if step.Stream == nil || step.Stream.Source().API == nil || step.Stream.Detached() {
			continue
		}
		inbox := ingest.InboxOf(s.graph.Pipeline.Project, step.Stream.Source().Name)
		if s.writers[inbox] == nil {
			if err := s.graph.CarryInbox(step); err != nil {
				s.log.Error("could not move the requests that wait under a stream's old name", "stream", step.ID, "error", err)
			}
			s.writers[inbox] = api.NewWriter(inbox)
		}
		endpoints = append(endpoints, Endpoint{step.Stream, s.writers[inbox], step.ID})
	}
	return endpoints
}

// Arrived wakes a stream whose inbox has a new entry.
func (s *Scheduler) Arrived(at Endpoint) { s.arrived(at.step) }

func (s *Scheduler) arrived(stepID string) {
	s.update(func(now time.Time) {
		if e := s.entries[stepID]; e != nil {
			e.wake(now)
		}
	})
}
