package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/read/access"
	"github.com/tarndata/tarn/internal/schedule"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/route"
)

// heartbeat keeps proxies from closing a quiet stream.
const heartbeat = 15 * time.Second

func (a *API) addEvents() {
	add(a, auth.Query, "GET /objects/{object}/changes", "changes", "Follow an object's change feed", a.changes)
	events := operation(auth.Query, "GET /events", "events", "Hear of commits, steps, edits and pauses as server-sent events")
	events.Responses = map[string]*huma.Response{"200": {Description: "Each event is named by its kind", Content: map[string]*huma.MediaType{
		"text/event-stream": {Schema: a.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[schedule.Event](), true, "")},
	}}}
	register(a, events, func(context.Context, *none) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: a.streamEvents}, nil
	})
}

func (a *API) streamEvents(response huma.Context) {
	ctx := response.Context()
	events, beats := a.Scheduler.Subscribe(ctx), time.Tick(heartbeat)
	_, w := humago.Unwrap(response)
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	for message := ": listening\n\n"; auth.CallerOf(ctx).Recheck() == nil; {
		if _, err := fmt.Fprint(w, message); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case event, open := <-events:
			if !open {
				return
			}
			if access.RoleOf(ctx) != "" {
				event = withoutMessages(event)
			}
			data, _ := json.Marshal(event) // plain data always encodes
			message = fmt.Sprintf("event: %s\ndata: %s\n\n", event.Kind, data)
		case <-beats:
			message = ": listening\n\n"
		case <-a.Stopping:
			return
		}
	}
}

func withoutMessages(e schedule.Event) schedule.Event {
	shown := schedule.Event{Kind: e.Kind, Time: e.Time, Step: e.Step, Object: e.Object, Version: e.Version, Missed: e.Missed}
	if e.Report != nil {
		shown.Report = new(e.Report.WithoutMessages())
	}
	return shown
}

type changesRequest struct {
	Object string `path:"object"`
	Since  int64  `query:"since" minimum:"0" doc:"Start after this version"`
	Cursor string `query:"cursor" doc:"Go on from an earlier page, in place of since"`
	Limit  int64  `query:"limit" default:"1000" minimum:"1" maximum:"50000"`
	Wait   int64  `query:"wait" minimum:"0" maximum:"300" doc:"Seconds to wait for a change if there is none"`
}

type changesPage struct {
	Page
	Cursor string `json:"cursor" doc:"Where to go on from. It outlasts the server"`
}

func parseCursor(text string) (c pipeline.Cursor, err error) {
	var place string
	c.UUID, place, _ = strings.Cut(text, ".")
	const farthest = 1 << 40
	if _, err := fmt.Sscanf(place, "%d.%d", &c.Version, &c.Rows); err != nil || c.Version < 0 || c.Rows < 0 || c.Rows > farthest {
		return c, route.Errorf(http.StatusBadRequest, "that is not a cursor; send one from an earlier page, or start with since")
	}
	return c, nil
}

func (a *API) changes(ctx context.Context, in *changesRequest) (page changesPage, err error) {
	from := pipeline.Cursor{Version: in.Since}
	if in.Cursor != "" {
		if from, err = parseCursor(in.Cursor); err != nil {
			return page, err
		}
	}
	waiting, cancel := context.WithTimeout(ctx, time.Duration(in.Wait)*time.Second)
	defer cancel()
	events := a.Scheduler.Subscribe(waiting) // before the read, so that no commit falls between
	for {
		page.Rows = []row{}
		err := a.Queries.Run(ctx, func(ctx context.Context, p *pipeline.Pipeline) error {
			read, err := p.Follow(ctx, in.Object, from, in.Limit, page.take)
			page.Fields, page.More, from = read.Fields, read.More, read.Next
			return err
		})
		page.Cursor = fmt.Sprintf("%s.%d.%d", from.UUID, from.Version, from.Rows)
		if err != nil || len(page.Rows) > 0 || !a.awaitCommit(events, schema.ParseName(in.Object)) {
			return page, err
		}
		if err := auth.CallerOf(ctx).Recheck(); err != nil {
			return page, route.Errorf(http.StatusUnauthorized, "%w", err)
		}
	}
}

// awaitCommit reports whether the object may have changed before the events ended.
func (a *API) awaitCommit(events <-chan schedule.Event, name schema.Name) bool {
	for {
		select {
		case event, open := <-events:
			if !open || event.Missed > 0 || event.Kind == schedule.Committed && strings.EqualFold(schema.ParseName(event.Object).Object, name.Object) {
				return open
			}
		case <-a.Stopping:
			return false
		}
	}
}
