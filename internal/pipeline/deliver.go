package pipeline

import (
	"context"
	"fmt"
	"strings"

	"github.com/tarndata/tarn/internal/activate"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// deliveredTableKey remembers which table a delivery's cursor counts the versions of.
const deliveredTableKey = "step.table"

// deliveryID names a delivery's own state, whose cursor moves apart from its step's.
func deliveryID(stepID string) string { return "delivery:" + stepID }

// deliveryState is where a delivery stands with its object.
func deliveryState(ctx context.Context, view *lake.View, stepID string, table *lake.Table) (env *step.DeliveryEnv, revision int64, err error) {
	state, err := view.Step(ctx, deliveryID(stepID))
	env = &step.DeliveryEnv{ID: deliveryID(stepID), View: view, Table: table, Values: state.Values}
	if env.Started = state.Values[deliveredTableKey] == table.UUID; env.Started {
		env.Sent = state.Cursors[table.Schema.Name.ID()]
	}
	return env, state.Revision, err
}

// startActions fixes the version that each new action starts from, before the run changes its object. So an action
// misses nothing that follows its definition, even if this run does not reach it.
func (r *runner) startActions(ctx context.Context, view *lake.View) error {
	for _, n := range r.graph.nodes {
		if !n.delivers() || n.Delivery.Backfills() {
			continue
		}
		table := view.Table(n.Delivery.Object())
		if table == nil || table.UUID == n.startedOn {
			continue
		}
		env, _, err := deliveryState(ctx, view, n.ID(), table)
		if err == nil && env.Started {
			n.startedOn = table.UUID
		} else if err == nil && !env.Owes() {
			err = r.newAttempt(n).deliverInTurn(ctx)
		}
		if err != nil && !isHold(err) { // its own turn reports a hold
			return fmt.Errorf("start %s: %w", n.label(), err)
		}
	}
	return nil
}

// sendOrOwe leaves an automatic run's sending to its scheduler. An action's start cannot wait, since it fixes a version.
func (a *attempt) sendOrOwe(ctx context.Context) error {
	if !a.automatic {
		a.sends = true
		return nil
	}
	return a.withLatestView(ctx, func(view *lake.View) error {
		table := view.Table(a.Delivery.Object())
		if table == nil || a.Delivery.Backfills() {
			a.sends, a.owes = table == nil, table != nil
			return nil
		}
		env, _, err := deliveryState(ctx, view, a.ID(), table)
		a.owes = env.Started || env.Owes()
		a.sends = !a.owes
		return err
	})
}

func (a *attempt) deliverInTurn(ctx context.Context) error { return a.deliverOrResend(ctx, false) }

// deliverOrResend keeps servers and commands from sending the same changes at once.
func (a *attempt) deliverOrResend(ctx context.Context, resends bool) error {
	lease, err := a.lake.Lease(ctx, deliveryID(a.ID()))
	if err != nil {
		return err
	}
	defer lease.Release()
	ctx = lease.Context()
	return blameLease(ctx, a.gated(ctx, deliveryID(a.ID()), func(ctx context.Context) error {
		return a.withView(ctx, func(view *lake.View) error { return a.deliver(ctx, view, lease, resends) })
	}))
}

// deliver sends what the object's feed holds past the delivery's cursor.
func (a *attempt) deliver(ctx context.Context, view *lake.View, lease *lake.Lease, resends bool) error {
	object := a.Delivery.Object()
	table := view.Table(object)
	if table == nil {
		a.block("waits for %s to be built", object)
		return nil
	}
	env, revision, err := deliveryState(ctx, view, a.ID(), table)
	if err != nil {
		return err
	}
	env.Now, env.Forced, env.Resend, env.Gate = a.now, a.forced(), resends, a.gate
	home, err := a.locate(ctx, env)
	if err != nil {
		return err
	}
	wasCopy := env.CopyOf != ""
	env.Save = func(ctx context.Context, sent int64, values map[string]string, drops ...schema.Name) error {
		commit := lake.Commit{
			Step: deliveryID(a.ID()), Revision: revision, Lease: lease, Drops: drops, Cursors: map[string]int64{object.ID(): sent},
			Set: map[string]string{deliveredTableKey: table.UUID, homeKey: residence{home, env.CopyOf}.String()},
		}
		setValues(&commit, values)
		if err := a.lake.Commit(ctx, commit); err != nil {
			return err
		}
		if revision++; wasCopy && env.CopyOf == "" {
			return a.noteHome(ctx, residence{Home: home})
		}
		return nil
	}
	return a.withSession(func(session engine.Session) error {
		env.Session = session
		sent, err := a.Delivery.Deliver(ctx, env)
		a.noteDelivery(sent)
		return err
	})
}

// setValues has a commit set some values, and remove those that are empty.
func setValues(commit *lake.Commit, values map[string]string) {
	for key, value := range values {
		if value == "" {
			commit.Unset = append(commit.Unset, key)
		} else {
			commit.Set[key] = value
		}
	}
}

func (a *attempt) noteDelivery(sent step.Delivered) {
	report := &a.report
	report.Delivered, report.RowsRead = sent.Rows, report.RowsRead+sent.RowsRead
	report.Warnings = append(report.Warnings, sent.Warnings...)
	if report.Rejected = sent.SetAside; sent.SetAside > 0 {
		refused := render.Counted(sent.SetAside, "record")
		report.Warnings = append(report.Warnings, fmt.Sprintf("the receiver refused %s, now set aside; `tarn refused %s` shows why", refused, a.Name))
		sent.Note = strings.TrimPrefix(sent.Note+"; set aside "+refused, "; ")
	}
	note := sent.Note
	if note == "" && sent.Rows > 0 {
		note = fmt.Sprintf("sent %s", render.Counted(sent.Rows, "row"))
	}
	switch {
	case report.Worked() && note != "":
		report.Reason += "; " + note
	case report.Mode == Skipped && sent.Rows+sent.SetAside > 0:
		report.Mode, report.Reason = Incremental, note
	case report.Mode == Skipped && note != "":
		report.Reason = note
	case report.Reason == "":
		report.Reason = "nothing to send"
	}
}

// prepareDeliveries has the deliveries of some objects, defined or not, keep what they need to end up right after a loss.
// It counts the keys that each keeps, by its step's id. The caller has the lock.
func (p *Pipeline) prepareDeliveries(ctx context.Context, loss activate.Loss, of func(*lake.Table) bool) (map[string]int64, error) {
	return p.amendDeliveries(ctx, func(env *step.DeliveryEnv) (commit *lake.Commit, keys int64, err error) {
		if env.Table == nil || !of(env.Table) {
			return nil, 0, nil
		}
		if commit, keys, err = activate.Owe(ctx, p.lake, env, loss); commit != nil && loss == activate.Keys {
			commit.Unset = []string{deliveredTableKey}
		}
		return commit, keys, err
	})
}

// amendment gives what to commit for a delivery, if anything, and a count. env has no Table if its object is gone.
type amendment func(env *step.DeliveryEnv) (_ *lake.Commit, count int64, _ error)

// amendDeliveries amends every delivery, defined or not, and gives the counts by step id. The caller has the lock.
func (p *Pipeline) amendDeliveries(ctx context.Context, amend amendment) (map[string]int64, error) {
	var ids []string
	err := p.withView(ctx, func(view *lake.View) (err error) { ids, err = view.Steps(ctx); return err })
	counts := map[string]int64{}
	for _, id := range ids {
		if stepID, delivers := strings.CutPrefix(id, deliveryID("")); delivers && err == nil {
			counts[stepID], err = p.amendDelivery(ctx, stepID, amend)
		}
	}
	return counts, err
}

func (p *Pipeline) amendDelivery(ctx context.Context, stepID string, amend amendment) (count int64, err error) {
	lease, err := p.lake.Lease(ctx, deliveryID(stepID))
	if err != nil {
		return 0, err
	}
	defer lease.Release()
	err = p.Read(ctx, func(view *lake.View, session engine.Session) error {
		state, err := view.Step(ctx, deliveryID(stepID))
		if err != nil {
			return err
		}
		env := &step.DeliveryEnv{ID: deliveryID(stepID), View: view, Session: session, Values: state.Values}
		for _, table := range view.Tables() {
			if table.UUID == state.Values[deliveredTableKey] {
				env.Table, env.Started, env.Sent = table, true, state.Cursors[table.Schema.Name.ID()]
			}
		}
		var commit *lake.Commit
		if commit, count, err = amend(env); commit == nil {
			return err
		}
		commit.Step, commit.Revision = env.ID, state.Revision
		return p.lake.Commit(ctx, *commit)
	})
	return count, err
}
