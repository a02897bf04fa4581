package pipeline

import (
	"context"
	"time"

	"github.com/tarndata/tarn/internal/lake"
)

// What the servers of a shared lake keep in its notes, by step id.
const (
	pausedNote = "paused:"
	servedNote = "served:"
)

// Listen hears the other processes of a shared lake until the context ends. For any other lake it returns at once.
func (p *Pipeline) Listen(ctx context.Context, hear func(lake.Event), failed func(error)) {
	if p.lake.Shared() {
		p.lake.Listen(ctx, hear, failed)
	}
}

// Served is when a server of a shared lake last ran a step for its cron line, or zero.
func (p *Pipeline) Served(ctx context.Context, stepID string) (time.Time, error) {
	if !p.lake.Shared() {
		return time.Time{}, nil
	}
	notes, err := p.lake.Notes(ctx, servedNote)
	served, _ := time.Parse(time.RFC3339Nano, notes[stepID]) // zero before the first time
	return served, err
}

// NoteServed keeps the other servers of a shared lake from running a step again for the same time.
func (p *Pipeline) NoteServed(ctx context.Context, stepID string, at time.Time) error {
	if !p.lake.Shared() {
		return nil
	}
	return p.lake.SetNotes(ctx, map[string]string{servedNote + stepID: at.UTC().Format(time.RFC3339Nano)}, "")
}

// setSharedPauses starts or ends pauses for every server.
func (p *Pipeline) setSharedPauses(ctx context.Context, ids []string, paused bool) error {
	return p.lake.SetNotes(ctx, pauseNotes(ids, paused), lake.PausesChanged)
}

func pauseNotes(ids []string, paused bool) map[string]string {
	notes := map[string]string{}
	for _, id := range ids {
		if notes[pausedNote+id] = ""; paused {
			notes[pausedNote+id] = "true"
		}
	}
	return notes
}
