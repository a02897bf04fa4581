package activate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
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

var errTurnOver = errors.New("the webhook is too slow to take everything in one run")

var deltaTypes = map[string]string{inserted: Added, updated: Updated, deleted: Removed}

// send streams the wanted events that are past the saved position, in batches.
func (a *attempt) send(ctx context.Context, e events, kinds []string) error {
	commits, err := a.Table.CommitsBetween(ctx, a.progress.Past.Version-1, a.Table.Version)
	if err != nil {
		return err
	}
	times := map[int64]time.Time{}
	for _, commit := range commits {
		times[commit.Version] = commit.Time
	}
	var batch []event
	size := 0
	err = a.Session.Each(ctx, e.numbered(a.Table.Schema.Key, a.progress.Past, a.wanted(e, kinds)), func(row schema.Row) error {
		at := position{row[0].(int64), e.offset + row[1].(int64)}
		created, known := times[at.Version]
		if !known {
			created = a.Table.UpdatedAt
		}
		next := a.newEvent(at, row[2].(string), created, row[3:3+len(e.row)], row[3+len(e.row):])
		if len(batch) == batchEvents || size >= batchBytes {
			if err := a.flush(ctx, batch, false); err != nil {
				return err
			}
			batch, size = nil, 0
		}
		batch, size = append(batch, next), size+next.size()
		return nil
	})
	emptiesAudience := a.audience && a.progress.Snapshot && a.progress.Replaces && a.progress.Past.Number == 0
	if err != nil || len(batch) == 0 && !emptiesAudience {
		return err
	}
	return a.flush(ctx, batch, true)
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
	e := event{
		at: at, ActionDeveloperName: a.name, EventType: "CDCEvent", EventPrompt: strings.ToUpper(kind),
		SourceObjectDeveloperName: developerName(a.object), EventCreationDateTime: timestamp(created), Offset: strconv.FormatInt(at.Version, 10),
	}
	switch {
	case a.audience:
		e.PayloadCurrentValue = values(row, deltaTypes[kind])
	case kind != deleted:
		e.PayloadCurrentValue = values(row, "")
	}
	switch kind {
	case updated:
		e.PayloadPrevValue = values(before, "")
	case deleted:
		e.PayloadPrevValue = values(row, "")
	}
	// A restored lake uses its versions again, for other events.
	e.EventUUID = eventID(a.Table.UUID, strings.ToLower(a.name), at.Version, at.Number, a.progress.Epoch, kind, *cmp.Or(e.PayloadCurrentValue, e.PayloadPrevValue))
	return e
}

// flush posts a batch and saves the position after it. A batch that is too large for the receiver goes in halves.
func (a *attempt) flush(ctx context.Context, batch []event, last bool) (err error) {
	if rest := time.Until(a.progress.NotBefore); rest > 0 && !a.Forced {
		if rest > policy.patience {
			return &refusal{reason: "the webhook asked for no request before " + a.progress.NotBefore.Format(time.RFC3339)}
		}
		select {
		case <-time.After(rest):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if a.hook == nil {
		if a.hook, err = newWebhook(a.to); err != nil {
			return &refusal{reason: err.Error()}
		}
	} else if a.result.Rows > 0 && time.Since(a.hook.opened) >= policy.turn {
		return errTurnOver
	}
	err = a.hook.send(ctx, asciiJSON(a.payload(batch, last)))
	refused, _ := errors.AsType[*refusal](err)
	switch half := len(batch) / 2; {
	case err == nil && len(batch) == 0:
	case err == nil:
		a.result.Rows += int64(len(batch))
		a.result.Note = "sent " + render.Counted(a.result.Rows, "event")
		a.progress.Past, a.progress.NotBefore = batch[len(batch)-1].at, time.Time{}
		return a.save(ctx)
	case refused != nil && refused.status == http.StatusRequestEntityTooLarge && half > 0:
		if err := a.flush(ctx, batch[:half], false); err != nil {
			return err
		}
		return a.flush(ctx, batch[half:], last)
	case refused != nil && refused.rest > 0:
		a.progress.NotBefore = time.Now().Add(refused.rest).UTC()
		if saveErr := a.save(ctx); saveErr != nil {
			return saveErr
		}
		return fmt.Errorf("%w, and asked for a rest of %s", err, refused.rest.Round(time.Second))
	}
	return err
}

func (a *attempt) payload(batch []event, last bool) payload {
	now := timestamp(time.Now())
	for i := range batch {
		batch[i].EventPublishDateTime = now
	}
	var types schema.Row
	for _, name := range a.eventSender.fields {
		field, _ := a.Table.Schema.Field(name)
		types = append(types, field.Type.String())
	}
	described := payloadSchema{SchemaID: a.name, Schema: string(render.AppendObject(nil, a.eventSender.fields, types))}
	body := payload{CreationDateTime: now, Count: len(batch), Schemas: []payloadSchema{described}, Events: append([]event{}, batch...)}
	if a.audience && a.progress.Snapshot && a.progress.Epoch != "" {
		body.Snapshot = &snapshotPart{ID: a.progress.Epoch, Last: last}
	}
	return body
}
