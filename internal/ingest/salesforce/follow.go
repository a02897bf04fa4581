package salesforce

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/ingest/salesforce/pubsub"
	"github.com/tarndata/tarn/internal/ingest/salesforce/rest"
	"github.com/tarndata/tarn/internal/secret"
)

const (
	publicPubSub = "api.pubsub.salesforce.com:7443"
	// pollWhileStreaming finds what raises no event, such as a new field.
	pollWhileStreaming = time.Hour
	subscribeAttempts  = 3
)

// errCatchUp ends a Follow that needs a Describe and a CatchUp before it goes on.
var errCatchUp = errors.New("a catch-up is due")

// follower applies a topic's events, over as many subscriptions as it takes.
type follower struct {
	*reader
	feed  *pacedFeed
	topic string
	heard bool // the present subscription has answered
	// pending has the rows to fetch before the next checkpoint, and fetched says when each recent one was.
	pending map[string]bool
	fetched map[string]time.Time
}

func (s *source) Follow(ctx context.Context, request connector.Request, feed connector.Feed) error {
	paced := &pacedFeed{Feed: feed, position: request.From}
	r, err := s.newReader(request, paced)
	if err != nil {
		return err
	}
	if r.at, err = parsePosition(request.From); err != nil {
		return err
	}
	f := &follower{reader: r, feed: paced, topic: "/data/" + s.object.eventName(), pending: map[string]bool{}, fetched: map[string]time.Time{}}
	err = f.follow(ctx)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, errCatchUp):
		return nil
	case errors.Is(err, pubsub.ErrDenied):
		return ineligible("a permission is missing for %s: %v; select %[3]s under Change Data Capture in Setup, and give the user View All on it", f.topic, err, s.object.Name)
	case errors.Is(err, pubsub.ErrAllocation):
		return ineligible("%v; streaming resumes when there is room, so stream fewer objects or raise the allocation", err)
	case errors.Is(err, pubsub.ErrUnavailable), errors.Is(err, pubsub.ErrSession):
		return ineligible("cannot subscribe to %s: %v; check pubsub:, and that the network lets its port through", f.topic, err)
	}
	return err
}

func ineligible(format string, args ...any) error {
	return &connector.Ineligible{Reason: fmt.Sprintf(format, args...)}
}

func (f *follower) follow(ctx context.Context) error {
	for failures := 1; ; failures++ {
		f.heard = false
		err := f.subscribe(ctx)
		if f.heard {
			failures = 1
		}
		switch {
		case errors.Is(err, pubsub.ErrReplayID) && f.at.Replay != nil:
			f.feed.Warn("the org no longer keeps the change events since the last one read; catching up by query, then subscribing anew")
			f.at.Replay, f.at.Swept = nil, time.Time{}
			if err := f.feed.Checkpoint(f.at.encode()); err != nil {
				return err
			}
			return errCatchUp
		case failures == subscribeAttempts:
			return err
		case errors.Is(err, pubsub.ErrSession):
			f.client.ForgetSession()
		case !errors.Is(err, pubsub.ErrUnavailable):
			return err
		}
		if err := rest.Sleep(ctx, time.Duration(failures*failures)*200*time.Millisecond); err != nil {
			return err
		}
	}
}

// pubSubAddress gives Salesforce's own service only the sessions of its own orgs.
func (f *follower) pubSubAddress(session rest.Session) (string, error) {
	if f.settings.PubSub != "" {
		return secret.Expand(f.settings.PubSub)
	}
	if instance, err := url.Parse(session.Instance); err == nil && strings.HasSuffix(instance.Hostname(), ".salesforce.com") {
		return publicPubSub, nil
	}
	return "", ineligible("the org is not under salesforce.com, so its Pub/Sub API is unknown; set pubsub: to that host and port")
}

func (f *follower) subscribe(ctx context.Context) error {
	session, err := f.client.Session(ctx)
	if err != nil {
		return err
	}
	address, err := f.pubSubAddress(session)
	if err != nil {
		return err
	}
	events, err := pubsub.Dial(address, session)
	if err != nil {
		return err
	}
	defer events.Close()
	current, err := events.Topic(ctx, f.topic)
	if err != nil {
		return err
	}
	if missing := f.untold(current); len(missing) > 0 {
		return ineligible("the change events that this user gets lack some fields (%s); let the user read them, leave them out of fields:, or list them under refresh_fields:", strings.Join(missing, ", "))
	}

	if err := f.requireContacts(ctx, events); err != nil {
		return err
	}

	// Only the wait for events ends when a catch-up is due. What is in hand is finished first.
	listening, stop := context.WithCancel(ctx)
	defer stop()
	defer time.AfterFunc(max(f.catchUpDue().Sub(f.client.Now()), 0)+time.Second, stop).Stop()
	subscription, err := events.Subscribe(listening, f.topic, f.at.Replay)
	if err != nil {
		return err
	}
	if f.at.Replay == nil { // for what changed since the last poll
		if err := f.pollAgain(ctx); err != nil {
			return err
		}
	}
	for err = f.checkpoint(ctx); err == nil; {
		var response *pubsub.FetchResponse
		if response, err = subscription.Next(); err != nil && listening.Err() != nil {
			return errCatchUp
		} else if err == nil {
			f.heard, err = true, f.take(ctx, events, current, response)
		}
	}
	return err
}

// requireContacts guards person accounts, whose events lack the contact's fields, opt-outs among them, unless Contact is selected too.
func (f *follower) requireContacts(ctx context.Context, events *pubsub.Client) error {
	_, hasPeople := f.object.fields["IsPersonAccount"]
	if !hasPeople || f.object.Name != "Account" || !slices.ContainsFunc(f.columns, func(c column) bool {
		return strings.HasPrefix(c.Name, "Person") || strings.HasSuffix(c.Name, "__pc") || slices.Contains([]string{"Name", "FirstName", "LastName", "Salutation"}, c.Name)
	}) {
		return nil
	}
	_, err := events.Topic(ctx, "/data/ContactChangeEvent")
	if err == nil || ctx.Err() != nil || errors.Is(err, pubsub.ErrUnavailable) || errors.Is(err, pubsub.ErrSession) {
		return err
	}
	return ineligible("the events of person accounts lack their contacts' fields; select Contact too under Change Data Capture in Setup, and let the user view it")
}

// untold lists the fields that would stay as they are for ever.
func (f *follower) untold(events *pubsub.Schema) (names []string) {
	for _, c := range f.columns {
		if !events.Has(c.Name) && !f.object.goesStale(c.Name) && c.Name != idField && c.Name != systemStamp {
			names = append(names, c.Name)
		}
	}
	return names
}

func (f *follower) catchUpDue() time.Time {
	times := []time.Time{f.at.Polled.Add(pollWhileStreaming), f.sweepDue()}
	if due, needed := f.refreshDue(); needed {
		times = append(times, due)
	}
	return slices.MinFunc(times, time.Time.Compare)
}

func (f *follower) pollAgain(ctx context.Context) error {
	if f.object.stamp == "" {
		return nil // its next load mends any gap
	}
	f.client.RecheckLimit()
	return f.poll(ctx)
}

// take deals with a response. The position passes an event only together with that event's rows.
func (f *follower) take(ctx context.Context, events *pubsub.Client, current *pubsub.Schema, response *pubsub.FetchResponse) error {
	// A subscription does not say when it began. Its first response proves that it has.
	if f.at.Replay == nil {
		if err := f.pollAgain(ctx); err != nil {
			return err
		}
	}
	for _, event := range response.Events {
		shape, err := events.Schema(ctx, event.Event.SchemaID)
		if err != nil {
			return f.stopAt(ctx, err)
		}
		change, err := shape.Decode(event.Event.Payload)
		if err != nil {
			f.feed.Warn(fmt.Sprintf("a change event is unreadable (%v); catching up by query", err))
			f.at.Replay, f.at.Swept = event.ReplayID, time.Time{}
			return f.stopAt(ctx, errCatchUp)
		}
		if !shape.SameColumns(current) && !change.Committed.Before(f.object.describedAt) {
			return f.stopAt(ctx, errCatchUp)
		}
		if err := f.apply(change, shape); err != nil {
			return err
		}
		f.at.Replay = event.ReplayID
	}
	if len(response.Events) == 0 && len(response.LatestReplayID) > 0 { // or a quiet topic's position would expire
		f.at.Replay = response.LatestReplayID
	}
	if err := f.checkpoint(ctx); err != nil || f.client.Now().Before(f.catchUpDue()) {
		return err
	}
	return errCatchUp
}

// stopAt keeps what came before the cause.
func (f *follower) stopAt(ctx context.Context, cause error) error {
	if err := f.checkpoint(ctx); err != nil {
		return err
	}
	return cause
}

func (f *follower) checkpoint(ctx context.Context) error {
	if err := f.fetchPending(ctx); err != nil {
		return err
	}
	return f.feed.Checkpoint(f.at.encode())
}
