package activate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/plan"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/step"
)

// progressKey holds an event sender's progress.
const progressKey = "webhook.progress"

// eventSender posts an object's changes to a webhook, by version and then by key, at least once each.
type eventSender struct {
	name   string
	object schema.Name
	fields []string
	to     project.Destination
	kinds  []string  // nil sends all
	where  plan.Expr // over columns named as the object's fields
	// backfill starts with an insert for each row that is already there.
	backfill bool
	// audience marks an activation: rows carry DeltaType, and a new destination gets everyone.
	audience bool
	// full follows every change with all the rows.
	full bool
}

// position is an event's place: its version, and its number within that, from 1.
type position struct{ Version, Number int64 }

// progress is what is saved after every batch. It holds no key and no value of any row.
type progress struct {
	// Past is the last event that was accepted. All of the earlier versions were too.
	Past position
	// Snapshot is set while the rows of Past.Version are being sent, in place of its changes.
	Snapshot    bool      `json:",omitempty"`
	Destination string    `json:",omitempty"`
	NotBefore   time.Time `json:",omitzero"`
}

func (s *eventSender) Object() schema.Name { return s.object }

func (s *eventSender) Backfills() bool { return s.backfill }

// attempt is one run's turn at sending.
type attempt struct {
	*eventSender
	*outbox
	progress progress
	hook     *webhook
}

func (s *eventSender) destination() string { return fingerprint(s.to, s.full, s.fields) }

func (s *eventSender) Deliver(ctx context.Context, env *step.DeliveryEnv) (step.Delivered, error) {
	read := slices.Clone(s.fields)
	for _, column := range plan.ColumnsOf(s.where) {
		if !slices.Contains(read, column.Name) {
			read = append(read, column.Name)
		}
	}
	a := &attempt{eventSender: s, outbox: &outbox{DeliveryEnv: env, fields: read}}
	err := a.run(ctx)
	if _, refused := errors.AsType[*refusal](err); refused || errors.Is(err, errTurnOver) {
		if err = fmt.Errorf("%w; %s for the next run, and nothing is lost", err, a.backlog(ctx)); !refused {
			a.result.Warnings, err = append(a.result.Warnings, err.Error()), nil
		}
	}
	return a.result, err
}

func (a *attempt) run(ctx context.Context) error {
	if err := a.resume(ctx); err != nil {
		return err
	}
	for {
		owesEveryone := a.audience && a.progress.Destination != a.destination()
		var err error
		switch {
		case a.progress.Snapshot:
			err = a.sendSnapshot(ctx)
		case a.progress.Past.Version <= a.Table.Version:
			err = a.sendChanges(ctx, owesEveryone || a.full)
		case owesEveryone:
			err = a.startAfresh(ctx, true)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// resume reads the progress, or records where a new sender starts: before anything can fail, so that it misses nothing.
func (a *attempt) resume(ctx context.Context) error {
	if json.Unmarshal([]byte(a.remembered(progressKey)), &a.progress) != nil {
		return a.startAfresh(ctx, a.backfill)
	}
	remedy := "skips them"
	if a.backfill {
		remedy = "sends every present row instead"
	}
	gap, err := a.hasGap(ctx, a.needsFeedSince(), a.name, remedy)
	if gap && err == nil {
		return a.startAfresh(ctx, a.backfill)
	}
	return err
}

func (a *attempt) needsFeedSince() int64 {
	if a.progress.Snapshot {
		return a.progress.Past.Version
	}
	return a.progress.Past.Version - 1
}

// startAfresh counts every change so far as sent, and may owe the present rows in their place.
func (a *attempt) startAfresh(ctx context.Context, snapshot bool) error {
	a.progress = progress{Past: position{Version: a.Table.Version}, Snapshot: snapshot, Destination: a.destination()}
	if !snapshot {
		a.progress.Past.Version++
	}
	return a.save(ctx)
}

func (a *attempt) save(ctx context.Context) error {
	encoded, _ := json.Marshal(a.progress) // plain data always encodes
	return a.Save(ctx, max(a.progress.Past.Version-1, 0), map[string]string{progressKey: string(encoded)})
}

func (a *attempt) sendSnapshot(ctx context.Context) error {
	if err := a.requireFields(); err != nil {
		return err
	}
	rows, err := a.snapshotAt(ctx, a.progress.Past.Version)
	if err == nil {
		err = a.send(ctx, rows, a.kinds)
	}
	if err != nil {
		return err
	}
	a.progress.Past, a.progress.Snapshot = position{Version: a.progress.Past.Version + 1}, false
	return a.save(ctx)
}

// sendChanges sends what the feed holds. If all rows are to follow, only removals need telling.
func (a *attempt) sendChanges(ctx context.Context, everyoneFollows bool) error {
	if err := a.requireFields(); err != nil {
		return err
	}
	kinds := a.kinds
	if everyoneFollows {
		kinds = []string{deleted}
	}
	changes, err := a.changesSince(ctx, a.needsFeedSince())
	if err == nil {
		err = a.send(ctx, changes, kinds)
	}
	if err != nil {
		return err
	}
	return a.startAfresh(ctx, everyoneFollows)
}

// wanted is nil if every event is.
func (a *attempt) wanted(e events, kinds []string) plan.Expr {
	var ofKind plan.Expr
	for _, kind := range kinds {
		ofKind = plan.Or(ofKind, plan.Compare("=", e.kind, plan.Text(kind)))
	}
	fields := map[*plan.Column]plan.Expr{}
	for _, column := range plan.ColumnsOf(a.where) {
		fields[column] = plan.Convert(e.column(column.Name), column.T)
	}
	return plan.And(ofKind, plan.ExprAtTime(plan.Substitute(a.where, fields), a.Now))
}

func (a *attempt) backlog(ctx context.Context) string {
	waiting, err := a.Table.FeedRows(ctx, a.needsFeedSince())
	if a.progress.Snapshot {
		waiting += a.Table.Rows
	}
	if waiting -= a.progress.Past.Number; err != nil || waiting <= 1 {
		return "what is unsent waits"
	}
	return fmt.Sprintf("up to %d changes wait", waiting)
}
