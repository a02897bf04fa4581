package salesforce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/ingest/salesforce/rest"
	"github.com/tarndata/tarn/internal/schema"
)

// Snapshot reads every row, however old. What changes meanwhile falls within the next poll.
func (s *source) Snapshot(ctx context.Context, request connector.Request, sink connector.Sink) (connector.Position, error) {
	r, err := s.newReader(request, sink)
	if err != nil {
		return "", err
	}
	began := s.client.Now()
	if err := r.export(ctx, r.selecting(everyField, r.belonging()...), sink.Row); err != nil {
		return "", err
	}
	return position{Polled: began, Deletions: began, Swept: began, Refreshed: began, Queried: r.justAfterNow()}.encode(), nil
}

func (s *source) CatchUp(ctx context.Context, request connector.Request, sink connector.Sink) (connector.Position, error) {
	r, err := s.newReader(request, sink)
	if err != nil {
		return "", err
	}
	if r.at, err = parsePosition(request.From); err != nil {
		return "", err
	}
	if s.object.stamp == "" {
		return "", fmt.Errorf("%s has no field that says when a row changed: %w", s.object.Name, connector.ErrReload)
	}
	if err := r.poll(ctx); err != nil {
		return "", err
	}
	if !s.client.Now().Before(r.sweepDue()) {
		if err := r.sweep(ctx); err != nil {
			return "", err
		}
	}
	if due, needed := r.refreshDue(); needed && !s.client.Now().Before(due) {
		if err := r.refresh(ctx); err != nil {
			return "", err
		}
	}
	if r.at.Queried = r.justAfterNow(); !request.Eligible {
		r.at.Replay = nil
	}
	return r.at.encode(), nil
}

// poll reads the rows changed since the last one began, and somewhat before: a row is stamped before its transaction
// commits. Deletions go first, so that a row which is back, or which still meets the filter, stays.
func (r *reader) poll(ctx context.Context) error {
	began, since := r.client.Now(), r.at.Polled.Add(-cmp.Or(r.settings.Overlap, defaultOverlap))
	if r.object.Replicateable {
		logStart := r.at.Deletions.Truncate(time.Minute)
		listed, err := r.readDeletions(ctx)
		if err != nil {
			return err
		}
		if listed && logStart.Before(since) {
			since = logStart
		}
	}
	changed := r.object.stamp + " >= " + rest.Literal(since)
	s := r.selecting(everyField, changed)
	if r.filter() != "" {
		all := rest.Query{Object: r.object.Name, Fields: []string{idField}, Conditions: []string{changed}}
		if err := r.client.Read(ctx, all, r.fallingBack, func(texts []string) error { return r.remove(texts[0]) }); err != nil {
			return r.explain(err)
		}
		s.Conditions = r.belonging(changed)
	}
	if r.object.recycleBin {
		s.Fields = append(s.Fields, deletedField)
	}
	err := r.client.Read(ctx, s.Query, r.fallingBack, func(texts []string) error {
		if r.object.recycleBin && texts[len(texts)-1] == "true" {
			return r.remove(texts[0])
		}
		return r.sink.Row(s.row(texts))
	})
	r.at.Polled, r.at.Queried = began, r.justAfterNow()
	return r.explain(err)
}

// readDeletions finds the rows that have gone past the recycle bin too. Where the log falls short, a sweep is due.
func (r *reader) readDeletions(ctx context.Context) (listed bool, err error) {
	began := r.client.Now()
	ids, covered, err := r.client.Deleted(ctx, r.object.Name, r.at.Deletions)
	if errors.Is(err, rest.ErrLogIncomplete) {
		r.at.Deletions, r.at.Swept = began, time.Time{}
		return false, nil
	}
	for _, id := range ids {
		if err == nil {
			err = r.remove(id)
		}
	}
	r.at.Deletions = covered
	return len(ids) > 0, err
}

func (r *reader) sweepDue() time.Time {
	if !r.object.Replicateable { // then only a sweep finds a purged row
		return r.at.Swept.Add(cmp.Or(r.settings.SweepEvery, time.Hour))
	}
	return r.at.Swept.Add(cmp.Or(r.settings.SweepEvery, day))
}

// sweep compares every id and stamp with those stored, and mends what the polls and events have missed.
func (r *reader) sweep(ctx context.Context) error {
	r.at.Swept = r.client.Now()
	stamp := r.index(r.object.stamp)
	s := r.selecting(func(name string) bool { return name == r.object.stamp }, r.belonging()...)
	differing, err := r.sink.Sweep(func(keep func([]schema.Value, schema.Value) error) error {
		return r.export(ctx, s, func(values []schema.Value) error {
			if stamp < 0 {
				return keep(values[r.id:r.id+1], nil)
			}
			return keep(values[r.id:r.id+1], values[stamp])
		})
	})
	if err != nil {
		return err
	}
	ids := make([]string, len(differing))
	for i, key := range differing {
		ids[i] = schema.Format(key[0])
	}
	return r.fetch(ctx, ids)
}

func (r *reader) refreshDue() (due time.Time, needed bool) {
	return r.at.Refreshed.Add(cmp.Or(r.settings.RefreshEvery, day)), slices.ContainsFunc(r.columns, func(c column) bool { return r.object.goesStale(c.Name) })
}

// refresh reads, for every row, only the fields that change without a trace.
func (r *reader) refresh(ctx context.Context) error {
	r.at.Refreshed = r.client.Now()
	s := r.selecting(r.object.goesStale, r.belonging()...)
	present := make([]bool, len(r.columns))
	for _, slot := range s.slots {
		present[slot] = true
	}
	return r.export(ctx, s, func(values []schema.Value) error { return r.sink.Patch(values, present) })
}
