package activate

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/schema"
)

// progressKey holds an event sender's progress.
const progressKey = "webhook.progress"

// eventSender sends an object's changes to a receiver, by version and then by key, at least once each.
type eventSender struct {
	outlet
	kinds []string  // nil sends all
	where plan.Expr // over columns named as the object's fields
	// backfill starts with an insert for each row that is already there.
	backfill bool
	// audience marks an activation: rows carry DeltaType, and a new destination gets everyone.
	audience bool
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
	// Epoch tells one snapshot from another. Replaces is set when the receiver may hold rows that it lacks, and
	// CatchUp when an action needs only its rows whose keys are owed.
	Epoch             string `json:",omitempty"`
	Replaces, CatchUp bool   `json:",omitzero"`
	// Since, if set, is the first version with a removal whose address others have still to be restated for.
	Since int64 `json:",omitempty"`
	// Shape is the outbox's when everything was last sent.
	Shape []int `json:",omitempty"`
	// Rekeyed is set while the feed has changes from before an edit of the key.
	Rekeyed bool `json:",omitzero"`
}

func (p progress) String() string {
	encoded, _ := json.Marshal(p) // plain data always encodes
	return string(encoded)
}

func (p progress) feedNeededSince() int64 {
	if p.Snapshot {
		return p.Past.Version
	}
	return cmp.Or(p.Since, p.Past.Version) - 1
}

func newEpoch() string { return strings.ToLower(rand.Text()[:12]) }

func (s *eventSender) Backfills() bool { return s.backfill }

// attempt is one run's turn at sending.
type attempt struct {
	*eventSender
	*outbox
	progress  progress
	receiver  receiver
	opened    time.Time
	batch     []event
	batchSize int
	// closed is set when the last accepted request ended a snapshot.
	closed  bool
	doubted []doubt
	// witness is the last event that was accepted.
	witness *event
	// resending is set while what was set aside goes again.
	resending bool
	// owesNothing is set once the view's table of owed keys is out of date.
	owesNothing bool
}

func (s *eventSender) Deliver(ctx context.Context, env *step.DeliveryEnv) (step.Delivered, error) {
	read := slices.Clone(s.fields)
	for _, column := range plan.ColumnsOf(s.where) {
		if !slices.Contains(read, column.Name) {
			read = append(read, column.Name)
		}
	}
	if !s.audience && env.Table.Schema.Index(schema.DataSourceObject) >= 0 && !slices.Contains(read, schema.DataSourceObject) {
		read = append(read, schema.DataSourceObject)
	}
	a := &attempt{eventSender: s, outbox: newOutbox(env, read)}
	err := a.run(ctx)
	if err == nil && a.Resend && a.aside.count() > 0 {
		a.result.SetAside = 0 // those of this run are among them
		err = a.resend(ctx)
	}
	if a.receiver != nil {
		a.receiver.close()
	}
	if refused := contentRefusal(err); refused != nil && refused.quote != "" {
		err = fmt.Errorf("%w (`tarn refused %s` shows its words)", err, a.name)
		err = errors.Join(err, a.Save(ctx, a.sent(), map[string]string{answerKey: refused.reason + ": " + refused.quote}))
	}
	if _, refused := errors.AsType[*refusal](err); refused || errors.Is(err, errTurnOver) {
		waits := a.backlog(ctx) + " for the next run"
		if a.resending {
			waits = "the rest stays set aside"
		}
		if err = fmt.Errorf("%w; %s, and nothing is lost", err, waits); !refused {
			a.result.Warnings, err = append(a.result.Warnings, err.Error()), nil
		}
	}
	return a.result, err
}

func (a *attempt) run(ctx context.Context) error {
	if err := a.requireKey(a.Table.Schema); err != nil {
		return err
	} else if err := a.resume(ctx); err != nil {
		return err
	}
	for {
		owesEveryone := a.audience && a.progress.Destination != a.destination()
		if !owesEveryone && !a.progress.Snapshot && a.progress.Past.Version > a.Table.Version {
			if !a.Resend || a.aside.count() == 0 || a.CopyOf == "" { // a copy must not resend either
				return nil
			}
		}
		first, err := a.leaveProject(a.destination())
		switch {
		case err != nil:
		case first:
			err = a.doubtContent(ctx)
		case a.progress.Snapshot && owesEveryone: // another follows, after the removals
			a.progress = progress{Past: position{Version: a.progress.Past.Version + 1}, Destination: unknownContent, NotBefore: a.progress.NotBefore}
		case a.progress.Snapshot:
			err = a.sendSnapshot(ctx)
		case a.progress.Past.Version <= a.Table.Version:
			err = a.sendChanges(ctx, owesEveryone || a.full || a.audience && a.feedMisleads(a.progress.Shape, a.progress.feedNeededSince()))
		default:
			err = a.startAfresh(ctx, true)
		}
		if err != nil {
			return err
		}
	}
}

// resume reads the progress, or records where a new sender starts: before anything can fail, so that it misses nothing.
func (a *attempt) resume(ctx context.Context) error {
	known := json.Unmarshal([]byte(a.Values[progressKey]), &a.progress) == nil
	if a.isAnother(a.outbox) {
		known, a.progress = false, progress{}
		a.aside.clearAll()
	} else if a.isRekeyed(a.outbox) {
		a.aside.clearAll()
		if known && a.Started {
			a.progress = progress{Past: position{Version: a.progress.feedNeededSince() + 1}, Destination: unknownContent, NotBefore: a.progress.NotBefore, Rekeyed: true}
		}
	}
	if owes := a.Owes(); !known || !a.Started {
		a.progress.CatchUp = owes && !a.backfill
		if owes && a.audience && a.progress.Destination != a.destination() { // the keys are of no concern to another receiver
			if err := a.Save(ctx, 0, map[string]string{progressKey: ""}, a.OwedTable()); err != nil {
				return err
			}
			a.owesNothing = true
		}
		return a.startAfresh(ctx, a.backfill || owes)
	}
	gap, err := a.hasGap(ctx, a.progress.feedNeededSince())
	switch {
	case err != nil:
		return err
	case gap && !a.audience && !a.Forced:
		return fmt.Errorf("changes of %s that were not sent yet are no longer kept; `tarn run --full %s` goes on without them", a.object, a.name)
	case gap:
		a.result.Warnings = append(a.result.Warnings, fmt.Sprintf("the changes after version %d were lost before they were sent", a.progress.feedNeededSince()))
		a.progress.CatchUp = false
		return a.startAfresh(ctx, a.backfill)
	case a.Restored:
		return a.doubtContent(ctx)
	}
	return nil
}

// doubtContent has an audience sent whole, after what is under way. An action's events are never made up.
func (a *attempt) doubtContent(ctx context.Context) error {
	if a.audience && (a.progress.Replaces || a.progress.Past.Number > 0 || !a.progress.Snapshot) {
		a.progress.Destination = unknownContent
	}
	return a.save(ctx)
}

// startAfresh counts every change so far as sent, and may owe the present rows in their place.
func (a *attempt) startAfresh(ctx context.Context, snapshot bool) error {
	next := progress{Past: position{Version: a.Table.Version + 1}, Destination: a.destination(), Shape: a.shape()}
	if snapshot {
		next.Past.Version, next.Snapshot, next.Epoch = a.Table.Version, true, newEpoch()
		next.Replaces, next.CatchUp = a.progress.Destination != "", a.progress.CatchUp
	}
	a.progress = next
	return a.save(ctx)
}

func (a *attempt) save(ctx context.Context, drops ...schema.Name) error {
	values := map[string]string{progressKey: a.progress.String()}
	for _, outdated := range []string{destinationKey, answerKey} {
		if a.Values[outdated] != "" {
			values[outdated] = ""
		}
	}
	return a.Save(ctx, a.sent(), a.aside.saving(a.noted(values)), drops...)
}

// sent is the last version of which nothing is left to send.
func (a *attempt) sent() int64 { return max(cmp.Or(a.progress.Since, a.progress.Past.Version)-1, 0) }

func (a *attempt) sendSnapshot(ctx context.Context) error {
	if err := a.requireFields(); err != nil {
		return err
	}
	rows, err := a.snapshotAt(ctx, a.progress.Past.Version)
	if err == nil && !a.owesNothing {
		rows, err = a.withOwed(ctx, rows, a.progress.CatchUp && !a.audience)
	}
	if err == nil && a.keyField != "" { // an owed key may be from before the field had values
		rows.only = plan.NotNull(rows.row[0])
	}
	if err == nil {
		err = a.send(ctx, rows, a.kinds)
	}
	if err != nil {
		return err
	}
	a.progress = progress{Past: position{Version: a.progress.Past.Version + 1}, Destination: a.progress.Destination, Shape: a.progress.Shape}
	var drops []schema.Name
	if a.Owes() && !a.owesNothing {
		drops = append(drops, a.OwedTable())
	}
	a.owesNothing = true
	return a.save(ctx, drops...)
}

// sendChanges sends what the feed holds. If all rows are to follow, only removals need telling.
func (a *attempt) sendChanges(ctx context.Context, everyoneFollows bool) (err error) {
	if err := a.requireFields(); err != nil {
		return err
	}
	kinds, since := a.kinds, a.progress.feedNeededSince()
	var restated events
	if everyoneFollows {
		kinds = []string{deleted}
	} else if a.audience {
		if restated, err = a.restatements(ctx, since); restated.rows != nil {
			a.progress.Since = since + 1
		}
	}
	var changes events
	if err == nil {
		changes, err = a.changesSince(ctx, a.progress.Past.Version-1)
	}
	if err == nil && !a.audience && a.feedMisleads(a.progress.Shape, since) {
		changes, err = a.filled(ctx, changes, a.progress.Shape)
	}
	if err == nil && a.progress.Rekeyed {
		changes, err = a.ofAbsentKeys(ctx, changes)
	} else if err == nil && a.keyField != "" {
		changes = changes.ofSentFields()
	}
	if err == nil {
		err = a.send(ctx, changes, kinds)
	}
	if err == nil && restated.rows != nil {
		err = a.send(ctx, restated, nil)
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
	condition := plan.ExprAtTime(plan.Substitute(a.where, fields), a.Now)
	if e.keysOnly && condition != nil { // nothing is left to test
		condition = plan.Or(plan.Compare("=", e.kind, plan.Text(deleted)), condition)
	}
	return plan.And(ofKind, condition, a.notRelabelled(e), e.only)
}

// notRelabelled is false of an update that only gives a row its stream's new name. It is nil if there can be none.
func (a *attempt) notRelabelled(e events) plan.Expr {
	label := slices.Index(a.fields, schema.DataSourceObject)
	if label < len(a.eventSender.fields) || e.before == nil {
		return nil
	}
	relabelled := []plan.Expr{plan.Compare("=", e.kind, plan.Text(updated))}
	for i := range e.row {
		same := plan.Same(e.row[i], e.before[i])
		if i == label {
			same = plan.Not(same)
		}
		relabelled = append(relabelled, same)
	}
	return plan.Not(plan.And(relabelled...))
}

func (a *attempt) backlog(ctx context.Context) string {
	waiting, err := a.Table.FeedRows(ctx, a.progress.feedNeededSince())
	if a.progress.Snapshot {
		waiting += a.Table.Rows
	}
	if waiting -= a.progress.Past.Number; err != nil || waiting <= 1 {
		return "what is unsent waits"
	}
	return fmt.Sprintf("up to %d changes wait", waiting)
}
