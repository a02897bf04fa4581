package schedule

import (
	"context"
	"time"

	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/pipeline"
)

// Alerts are looked at soon after a step fails or recovers, and every alertPoll for what only time brings.
const (
	alertPoll = 30 * time.Second
	alertRest = time.Second
)

// noteTurn has the alerts looked at when a step begins or ceases to fail.
func (s *Scheduler) noteTurn(report pipeline.StepReport) {
	id := step.ID(report.Kind, report.Name)
	if report.Mode == pipeline.Failed {
		s.failing.Store(id, true)
	} else if _, failed := s.failing.LoadAndDelete(id); !failed {
		return
	}
	select {
	case s.alarmed <- struct{}{}:
	default:
	}
}

// sendAlerts goes on beside the rounds, so that a slow receiver holds up nothing.
func (s *Scheduler) sendAlerts(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.alarmed:
		case <-time.After(alertPoll):
		}
		select { // the history has the turn by then, and a burst of turns costs one look
		case <-ctx.Done():
			return
		case <-time.After(alertRest):
		}
		if err := s.Pipeline().Alert(ctx); err != nil && ctx.Err() == nil {
			s.log.Error("could not send an alert", "error", err)
		}
	}
}

// Checks gives every check of the running definitions as it stands.
func (s *Scheduler) Checks(ctx context.Context) ([]pipeline.CheckResult, error) {
	s.mu.Lock()
	graph := s.graph
	s.mu.Unlock()
	return graph.Checks(ctx)
}
