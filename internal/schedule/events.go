package schedule

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
)

// EventKind says what happened.
type EventKind string

// The kinds of event.
const (
	StepStarted  EventKind = "step_started"
	StepFinished EventKind = "step_finished"
	// Committed is a new version of an object, made by this process or another.
	Committed EventKind = "committed"
	// Reloaded follows every reading of the definitions. Its problems say which edits wait for a fault.
	Reloaded      EventKind = "reloaded"
	PausesChanged EventKind = "pauses_changed"
)

// Event is something that the scheduler did or saw.
type Event struct {
	Kind     EventKind            `json:"kind"`
	Time     time.Time            `json:"time"`
	Step     string               `json:"step,omitempty"`
	Report   *pipeline.StepReport `json:"report,omitempty"`
	Object   string               `json:"object,omitempty"`
	Version  int64                `json:"version,omitempty"`
	Problems []project.Problem    `json:"problems,omitempty"`
	// Missed counts the events before this one that were dropped because the subscriber was slow.
	Missed int `json:"missed,omitempty"`
}

// eventsBuffered is how far a subscriber may fall behind before it misses events.
const eventsBuffered = 1024

// broadcast hands events to subscribers, and never waits for one.
type broadcast struct {
	mu     sync.Mutex
	missed map[chan Event]int
}

// Subscribe gives the events from now on. The channel is closed when the context ends.
func (s *Scheduler) Subscribe(ctx context.Context) <-chan Event {
	b, events := &s.subscribers, make(chan Event, eventsBuffered)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.missed == nil {
		b.missed = map[chan Event]int{}
	}
	b.missed[events] = 0
	context.AfterFunc(ctx, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.missed, events)
		close(events)
	})
	return events
}

func (s *Scheduler) publish(event Event) {
	b := &s.subscribers
	event.Time = s.clock.Now().UTC()
	b.mu.Lock()
	defer b.mu.Unlock()
	for events, missed := range b.missed {
		event.Missed = missed
		select {
		case events <- event:
			b.missed[events] = 0
		default:
			b.missed[events]++
		}
	}
}

// observer turns what the pipeline does into events and log lines.
type observer struct{ *Scheduler }

func (o observer) Waiting(holder string) { o.log.Info("waiting for another writer", "holder", holder) }

func (o observer) Started(name string) {
	o.running.Store(strings.ToLower(name), true)
	o.publish(Event{Kind: StepStarted, Step: name})
}

func (o observer) Progress(int64, int64) {}

// Finished logs no reason or warning, since those may quote people's data. The history has them.
func (o observer) Finished(report pipeline.StepReport) {
	switch {
	case report.Held:
		o.log.Error("a step is held; `tarn status` says why, and how to go on", "kind", report.Kind, "step", report.Name, "code", report.Hold.Code)
	case report.Mode == pipeline.Failed:
		o.log.Error("a step failed; `tarn status` says why", "kind", report.Kind, "step", report.Name)
	case report.Rejected > 0:
		o.log.Warn("rows were rejected; `tarn rejects` says why", "step", report.Name, "rejected", report.Rejected)
	case report.Worked():
		o.log.Debug("a step ran", "kind", report.Kind, "step", report.Name, "mode", report.Mode, "changed", report.Changed(), "seconds", report.Seconds)
	}
	o.running.Delete(strings.ToLower(report.Name))
	o.noteTurn(report)
	o.publish(Event{Kind: StepFinished, Step: report.Name, Report: &report})
}
