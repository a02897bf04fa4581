// Package schedule runs a project's steps when there is a reason to.
package schedule

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
)

// Scheduler keeps one project current.
type Scheduler struct {
	log         *slog.Logger
	clock       clock
	subscribers broadcast
	nudged      chan struct{}

	mu       sync.Mutex
	pipeline *pipeline.Pipeline
	problems []project.Problem
	jobs     []*Job
	stopped  bool
}

// Lag says how far an object, or a step that only delivers, is behind.
type Lag struct {
	Step   string `json:"step"`
	Object string `json:"object,omitempty"`
	// Seconds is the age of the oldest change that is known and has not reached the object; 0 if there is none.
	Seconds float64 `json:"seconds"`
	Paused  bool    `json:"paused,omitempty"`
	// Failures counts the attempts that have failed in a row.
	Failures int `json:"failures,omitempty"`
	// Next is when a cron line, a retry or a relative date next calls for the step.
	Next time.Time `json:"next,omitzero"`
}

// New opens the project. Close it after Run has returned.
func New(ctx context.Context, dir string, options pipeline.Options, log *slog.Logger) (_ *Scheduler, err error) {
	s := &Scheduler{log: log, clock: realClock{}, nudged: make(chan struct{}, 1)}
	options.Observer = observer{s}
	s.pipeline, err = pipeline.Open(ctx, dir, options)
	return s, err
}

// Close frees the lake and the engine.
func (s *Scheduler) Close() error { return s.Pipeline().Close() }

func (s *Scheduler) nudge() {
	select {
	case s.nudged <- struct{}{}:
	default:
	}
}

// Run works until the context ends.
func (s *Scheduler) Run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.nudged:
		}
		s.mu.Lock()
		jobs := s.jobs
		s.jobs = nil
		s.mu.Unlock()
		for _, job := range jobs {
			job.run(ctx, s.Pipeline())
		}
	}
}

// Pipeline has the last good definitions.
func (s *Scheduler) Pipeline() *pipeline.Pipeline {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pipeline
}

// Problems lists those of the latest edit.
func (s *Scheduler) Problems() []project.Problem {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.problems
}

// Reload reads the definitions now.
func (s *Scheduler) Reload(ctx context.Context) []project.Problem {
	next := s.Pipeline().Reloaded()
	problems, _, _ := next.Check(ctx, false)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.problems = problems; !project.HasFaults(problems) {
		s.pipeline = next
	}
	return problems
}

// Lag lists every object.
func (s *Scheduler) Lag() []Lag { return nil }
