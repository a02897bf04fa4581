package salesforce

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/ingest/salesforce/pubsub"
	"github.com/tarndata/tarn/internal/schema"
)

// apply gives an event to each of its rows, or marks the row to be fetched.
func (f *follower) apply(change *pubsub.Change, shape *pubsub.Schema) error {
	if change.Type == pubsub.Overflow {
		return fmt.Errorf("one transaction changed more than the org sends events for: %w", connector.ErrReload)
	}
	if slices.ContainsFunc(change.IDs, func(id string) bool { return strings.HasSuffix(id, "*") }) {
		return fmt.Errorf("the org changed a field in every row: %w", connector.ErrReload)
	}
	values, present, complete := f.valuesOf(change, shape)
	for _, id := range change.IDs {
		id = longID(id)
		values[f.id] = id
		var err error
		switch {
		case !complete, f.pending[id], !change.Committed.After(f.at.Queried), !change.Committed.After(f.fetched[id]):
			f.pending[id] = true
		case change.Type == pubsub.Delete:
			err = f.remove(id)
		case change.Type == pubsub.Update:
			err = f.sink.Patch(values, present)
		default:
			err = f.sink.Row(values)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// valuesOf reads the stream's fields from an event. It is complete if it gives all that the change did to them.
func (f *follower) valuesOf(change *pubsub.Change, shape *pubsub.Schema) (values []schema.Value, present []bool, complete bool) {
	values, present = make([]schema.Value, len(f.columns)), make([]bool, len(f.columns))
	whole := change.Type == pubsub.Create || change.Type == pubsub.Undelete
	if !whole && change.Type != pubsub.Update {
		return values, present, change.Type == pubsub.Delete
	}
	for i, c := range f.columns {
		given := change.Values[c.Name]
		switch {
		case c.Name == idField:
		case c.Name == systemStamp: // which no event has; the next poll corrects it if need be
			if given = change.Values[modifiedStamp]; given == nil {
				given = change.Committed.Truncate(time.Second)
			}
		case slices.Contains(change.Unknown, c.Name), whole && (!shape.Has(c.Name) || f.object.goesStale(c.Name)):
			return values, present, false
		case !whole && !slices.Contains(change.Changed, c.Name):
			continue
		}
		values[i], present[i] = c.value(c.eventText(given)), true
		if _, bad := values[i].(connector.Bad); bad {
			return values, present, false
		}
	}
	return values, present, true
}

func (f *follower) fetchPending(ctx context.Context) error {
	if len(f.pending) == 0 {
		return nil
	}
	if err := f.fetch(ctx, slices.Sorted(maps.Keys(f.pending))); err != nil {
		return err
	}
	now := f.justAfterNow()
	// Forgetting a row too soon only lets it show an older value until its later events arrive.
	maps.DeleteFunc(f.fetched, func(_ string, at time.Time) bool { return now.Sub(at) > 10*time.Minute })
	for id := range f.pending {
		f.fetched[id] = now
	}
	clear(f.pending)
	return nil
}
