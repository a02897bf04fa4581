package activate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// A batch is sent when it reaches either bound.
const (
	batchEvents = 200
	batchBytes  = 256 << 10
)

var errTurnOver = errors.New("the receiver is too slow to take everything in one run")

var deltaTypes = map[string]string{inserted: Added, updated: Updated, deleted: Removed}

// send streams the wanted events that are past the saved position, in batches.
func (a *attempt) send(ctx context.Context, e events, kinds []string) error {
	if a.closed = false; a.progress.Snapshot {
		a.witness = nil // it would count as listed
	}
	for {
		err := a.stream(ctx, e, kinds)
		stopped := errors.Is(err, errNoWitness)
		if stopped || err == nil && len(a.doubted) > 0 {
			err = a.findWitness(ctx)
		}
		if err != nil {
			return err
		} else if !stopped {
			return a.closeSnapshot(ctx)
		}
	}
}

func (a *attempt) stream(ctx context.Context, e events, kinds []string) error {
	commits, err := a.Table.CommitsBetween(ctx, a.progress.Past.Version-1, a.Table.Version)
	if err != nil {
		return err
	}
	times := map[int64]time.Time{}
	for _, commit := range commits {
		times[commit.Version] = commit.Time
	}
	err = a.Session.Each(ctx, e.numbered(a.Table.Schema.Key, a.progress.Past, a.wanted(e, kinds)), func(row schema.Row) error {
		at := position{row[0].(int64), e.offset + row[1].(int64)}
		created, known := times[at.Version]
		if !known {
			created = a.Table.UpdatedAt
		}
		return a.add(ctx, a.newEvent(at, row[2].(string), created, row[3:3+len(e.row)], row[3+len(e.row):]))
	})
	if err != nil {
		return err
	}
	return a.flush(ctx, true)
}

// add puts an event in the batch, which is first sent if it is full.
func (a *attempt) add(ctx context.Context, e event) (err error) {
	if len(a.batch) == batchEvents || a.batchSize >= batchBytes {
		err = a.flush(ctx, false)
	}
	if err == nil {
		a.batch, a.batchSize = append(a.batch, e), a.batchSize+e.size()
	}
	return err
}

func (a *attempt) flush(ctx context.Context, last bool) error {
	batch := a.batch
	if a.batch, a.batchSize = nil, 0; len(batch) == 0 {
		return nil
	}
	return a.offer(ctx, batch, last)
}

// closeSnapshot marks the end of one whose last request did not: it has no member, or its last was set aside.
func (a *attempt) closeSnapshot(ctx context.Context) error {
	begun := a.progress.Past.Number > 0
	if a.closed || !a.audience || !a.progress.Snapshot || !a.progress.Replaces && !begun {
		return nil
	}
	err := a.post(ctx, nil, true)
	if refused := contentRefusal(err); begun && refused != nil {
		a.result.Warnings = append(a.result.Warnings, "the request that ends the snapshot has no events, and "+refused.reason)
		err = nil
	}
	return err
}

func (a *attempt) newEvent(at position, kind string, created time.Time, row, before schema.Row) event {
	sent := a.eventSender.fields
	values := func(row schema.Row, deltaType string) *string {
		names, row := sent, row[:len(sent)]
		if deltaType != "" {
			names, row = append(slices.Clone(names), DeltaType), append(slices.Clone(row), deltaType)
		}
		return new(string(render.AppendObject(nil, names, row)))
	}
	e := event{at: at, version: at.Version, kind: kind, created: created, row: copyRow(row[:len(sent)])}
	e.key = e.row[:len(a.Table.Schema.Key)]
	switch {
	case a.audience:
		e.current = values(row, deltaTypes[kind])
	case kind != deleted:
		e.current = values(row, "")
	}
	switch kind {
	case updated:
		e.previous = values(before, "")
	case deleted:
		e.previous = values(row, "")
	}
	// A restored lake uses its versions again, for other events.
	e.id = eventID(a.Table.UUID, strings.ToLower(a.name), at.Version, at.Number, a.progress.Epoch, kind, *cmp.Or(e.current, e.previous))
	return e
}

// extraEvent states a row now, outside the order of the feed.
func (a *attempt) extraEvent(kind string, row schema.Row) event {
	e := a.newEvent(position{a.Table.Version, -a.Now.UnixMicro()}, kind, a.Now, row, row)
	e.at = position{}
	return e
}

func copyRow(row schema.Row) schema.Row {
	row = slices.Clone(row)
	for i, value := range row {
		if text, isText := value.(string); isText {
			row[i] = strings.Clone(text)
		}
	}
	return row
}

// post makes one request, after any rest that the receiver asked for.
func (a *attempt) post(ctx context.Context, batch []event, last bool) error {
	if err := a.awaitReceiver(ctx); err != nil {
		return err
	}
	r := &request{name: a.name, object: a.Table.Schema, fields: a.eventSender.fields, events: batch}
	if a.audience && a.progress.Snapshot && a.progress.Epoch != "" {
		r.snapshot = &snapshotPart{ID: a.progress.Epoch, Last: last}
	}
	err := a.receiver.send(ctx, r)
	refused, _ := errors.AsType[*refusal](err)
	switch {
	case err == nil:
		if a.closed, a.progress.NotBefore = last, (time.Time{}); len(batch) > 0 {
			a.witness = &batch[len(batch)-1]
		}
	case refused != nil && refused.rest > 0:
		a.progress.NotBefore = time.Now().Add(refused.rest).UTC()
		if saveErr := a.save(ctx); saveErr != nil {
			return saveErr
		}
		return fmt.Errorf("%w, and asked for a rest of %s", err, refused.rest.Round(time.Second))
	}
	return err
}

func (a *attempt) awaitReceiver(ctx context.Context) error {
	if rest := time.Until(a.progress.NotBefore); rest > 0 && !a.Forced && !a.Resend {
		if rest > policy.patience {
			return &refusal{reason: fmt.Sprintf("the webhook asked for no request before %s (`tarn resend %s` tries now)", a.progress.NotBefore.Format(time.RFC3339), a.name)}
		}
		select {
		case <-time.After(rest):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if a.receiver == nil {
		opened, err := openReceiver(ctx, a.to)
		if err != nil {
			return &refusal{reason: err.Error()}
		}
		a.receiver, a.opened = opened, time.Now()
	} else if a.result.Rows > 0 && time.Since(a.opened) >= policy.turn {
		return errTurnOver
	}
	return nil
}

// accepted records a batch as sent. Each event takes the place of any that was set aside for its key.
func (a *attempt) accepted(ctx context.Context, batch ...event) error {
	for _, e := range batch {
		// An action's receiver has still to hear that the row is new.
		if earlier, found := a.aside.find(e.key); found && (a.audience || earlier.Kind != inserted || e.kind != updated) {
			a.aside.clear(e.key)
		}
	}
	a.result.Rows += int64(len(batch))
	a.result.Note = "sent " + render.Counted(a.result.Rows, "event")
	return a.pass(ctx, batch[len(batch)-1])
}

// pass saves the position after an event.
func (a *attempt) pass(ctx context.Context, e event) error {
	a.progress.Past = cmp.Or(e.at, a.progress.Past)
	return a.save(ctx)
}
