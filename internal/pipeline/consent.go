package pipeline

import (
	"context"
	"errors"
	"slices"

	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/schema"
)

// A failure blocks what depends on it, except the way of an opt-out. Those steps run on the last good state of the rest.

// markConsent finds the steps that an activation's consent comes through.
func (g *graph) markConsent() {
	for _, n := range slices.Backward(g.nodes) {
		for _, name := range n.Consent {
			g.writers[name.ID()].carriesConsent = true
		}
		for _, above := range n.upstream {
			above.carriesConsent = above.carriesConsent || n.carriesConsent
		}
	}
}

// passesFailures reports whether the step gets a turn although one above it has failed.
func (n *node) passesFailures() bool {
	return n.Operator != nil && (n.carriesConsent || len(n.Consent) > 0)
}

// mustPass reports whether a step with a failure above it may have an opt-out to pass on.
func (a *attempt) mustPass(env *step.Env) bool {
	moved := func(name schema.Name) bool {
		table := env.Input(name)
		return table != nil && table.Version != env.State.Cursors[name.ID()]
	}
	if env.State.Values[fingerprintKey] == "" {
		return false
	}
	return slices.ContainsFunc(a.Consent, moved) ||
		a.carriesConsent && slices.ContainsFunc(a.Operator.Inputs(), func(input step.Input) bool { return moved(input.Table.Name) })
}

// owesOptOuts reports whether a blocked activation has built changes to send, which an earlier try may have failed at.
func (a *attempt) owesOptOuts(ctx context.Context) (owes bool) {
	_ = a.withView(ctx, func(view *lake.View) error { // the next turn asks again
		table := view.Table(a.Delivery.Object())
		if table == nil || a.behind == "" {
			return nil
		}
		env, _, err := deliveryState(ctx, view, a.ID(), table)
		owes = env.Started && env.Sent < table.Version
		return err
	})
	a.report.Blocked = a.report.Blocked && !owes
	return owes
}

// deriveOrPassConsent is derive. When a check holds an activation, its opt-outs first go through on their own.
func (a *attempt) deriveOrPassConsent(ctx context.Context) error {
	derive := func() error {
		return a.withView(ctx, func(view *lake.View) error { return a.derive(ctx, view) })
	}
	err := derive()
	if h, held := errors.AsType[*hold.Hold](err); !held || h.Code != hold.CheckFailed || len(a.Consent) == 0 || a.report.Mode != Incremental {
		return err
	}
	if passErr := a.withView(ctx, func(view *lake.View) error { return a.passConsent(ctx, view) }); passErr != nil || !a.passedConsent {
		return errors.Join(err, passErr)
	}
	passed := a.report
	if err = derive(); err != nil || !a.report.Worked() {
		a.report.follow(decision{passed.Mode, passed.Cause, passed.Reason})
		a.report.Inserted, a.report.Updated, a.report.Deleted = passed.Inserted, passed.Updated, passed.Deleted
	}
	return err
}

// passConsent applies the changes of consent, with every other input as the step last read it.
func (a *attempt) passConsent(ctx context.Context, view *lake.View) error {
	env, err := a.pin(ctx, view)
	if err != nil || !a.mustPass(env) {
		return err
	}
	for id, table := range env.Inputs {
		if !slices.ContainsFunc(a.Consent, func(name schema.Name) bool { return name.ID() == id }) {
			if env.Inputs[id], err = view.TableAt(ctx, table.Schema.Name, env.State.Cursors[id]); err != nil {
				return err
			}
		}
	}
	a.unjudged = true
	defer func() { a.unjudged = false }()
	err = a.withSession(func(session engine.Session) error {
		env.Session, env.Indexes = session, a.graph.indexes
		return a.compute(ctx, env)
	})
	a.passedConsent = err == nil
	return err
}
