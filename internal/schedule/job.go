package schedule

import (
	"context"
	"errors"
	"sync"

	"github.com/tarndata/tarn/internal/pipeline"
)

// JobState is how far a requested run has come.
type JobState string

// The states. A job is Failed if the run did, or any of its steps.
const (
	Queued    JobState = "queued"
	Running   JobState = "running"
	Succeeded JobState = "succeeded"
	Failed    JobState = "failed"
	Canceled  JobState = "canceled"
)

// ErrStopped is the error of a job that the scheduler's end kept from running.
var ErrStopped = errors.New("the server is stopping; ask again when it is back")

// Job is a run that somebody asked for. It is safe for concurrent use.
type Job struct {
	Options pipeline.RunOptions

	done   chan struct{}
	mu     sync.Mutex
	state  JobState
	cancel context.CancelFunc
	report *pipeline.RunReport
	err    error
}

// Request queues a run, which ignores pauses and schedules as `tarn run` does. Jobs run in the order asked for.
func (s *Scheduler) Request(options pipeline.RunOptions) *Job {
	job := &Job{Options: options, state: Queued, done: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		job.abandon(ErrStopped)
	} else {
		s.jobs = append(s.jobs, job)
		s.nudge()
	}
	return job
}

// State is the job's state now.
func (j *Job) State() JobState {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.state
}

// Done is closed when the job has ended.
func (j *Job) Done() <-chan struct{} { return j.done }

// Wait gives the run's result. The end of the context ends the wait, not the job.
func (j *Job) Wait(ctx context.Context) (*pipeline.RunReport, error) {
	select {
	case <-j.done:
		return j.report, j.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Cancel stops the job. Steps that have committed stay.
func (j *Job) Cancel() { j.abandon(context.Canceled) }

func (j *Job) abandon(cause error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch j.state {
	case Queued:
		j.state, j.err = Canceled, cause
		close(j.done)
	case Running:
		j.cancel()
	}
}

func (j *Job) run(ctx context.Context, run func(context.Context, pipeline.RunOptions) (*pipeline.RunReport, error)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.state != Queued {
		return
	}
	j.state, j.cancel = Running, cancel
	j.mu.Unlock()
	report, err := run(ctx, j.Options)
	j.mu.Lock()
	switch j.report, j.err = report, err; {
	case err != nil && ctx.Err() != nil:
		j.state = Canceled
	case err != nil || report.Failed():
		j.state = Failed
	default:
		j.state = Succeeded
	}
	close(j.done)
}
