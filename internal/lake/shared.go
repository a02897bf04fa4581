package lake

import (
	"context"

	"github.com/tarndata/tarn/internal/lake/catalog"
)

// Event is what one process of a shared lake tells the others.
type Event = catalog.Event

// The events. Listening comes each time that a listener has connected, and before it any event may have been missed.
const (
	Committed     = catalog.Committed
	CommandBegan  = catalog.CommandBegan
	PausesChanged = catalog.PausesChanged
	Listening     = catalog.Listening
)

// Shared reports whether the catalog is in PostgreSQL, so that processes on other machines may be using the lake.
func (l *Lake) Shared() bool { return l.turn != nil }

// Listen hears the other processes of a shared lake until the context ends. It reports each outage once, and outlasts it.
func (l *Lake) Listen(ctx context.Context, hear func(Event), failed func(error)) {
	l.catalog.Listen(ctx, hear, failed)
}

// Announce tells the other processes of a shared lake. Commits announce themselves.
func (l *Lake) Announce(ctx context.Context, event Event) error {
	return l.catalog.Announce(ctx, event)
}

// notePrefix keeps notes apart from the lake's own settings.
const notePrefix = "note:"

// Notes gives the notes whose names start with a prefix, by the rest of their names.
func (l *Lake) Notes(ctx context.Context, prefix string) (map[string]string, error) {
	return l.catalog.Settings(ctx, notePrefix+prefix)
}

// SetNotes stores small values for every process to see, and removes those that are empty. It needs no lock.
// The others hear the event, unless it is empty.
func (l *Lake) SetNotes(ctx context.Context, notes map[string]string, event Event) error {
	return l.catalog.SetSettings(ctx, asSettings(notes), event)
}

func asSettings(notes map[string]string) map[string]string {
	settings := make(map[string]string, len(notes))
	for name, value := range notes {
		settings[notePrefix+name] = value
	}
	return settings
}
