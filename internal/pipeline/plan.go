package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/read/usage"
	"github.com/tarndata/tarn/internal/render"
)

// PlannedStep is what a run would do with one step.
type PlannedStep struct {
	Name   string    `json:"name"`
	Kind   step.Kind `json:"kind"`
	Mode   Mode      `json:"mode"`
	Reason string    `json:"reason"`
	// Rows estimates the rows to process: it takes each new row of a file to change one row of every later step,
	// and adds the groups or tables that a step reads again.
	Rows    int64   `json:"rows"`
	Credits float64 `json:"credits"`
	// Held and Hold are those that the run would report.
	Held bool       `json:"held,omitempty"`
	Hold *hold.Hold `json:"hold,omitempty"`
}

// Plan is what a run would do.
type Plan struct {
	Steps   []PlannedStep `json:"steps"`
	Credits float64       `json:"credits"`
	Card    *usage.Card   `json:"rate_card"`
}

// Plan decides as Run would, and changes nothing.
func (p *Pipeline) Plan(ctx context.Context, options RunOptions) (*Plan, error) {
	card, err := usage.LoadCard(p.Project.Dir)
	if err != nil {
		return nil, err
	}
	result := &Plan{Steps: []PlannedStep{}, Card: card}
	err = p.foresee(ctx, options, true, func(_ *lake.View, _ *node, report StepReport) error {
		credits := card.Credits(string(report.Kind), report.Streaming, report.RowsRead)
		result.Steps = append(result.Steps, PlannedStep{report.Name, report.Kind, report.Mode, report.Reason, report.RowsRead, credits, report.Held, report.Hold})
		result.Credits += credits
		return nil
	})
	return result, err
}

// foresee gives each step's expected report. Without estimate it opens no source file that it need not.
func (p *Pipeline) foresee(ctx context.Context, options RunOptions, estimate bool, visit func(*lake.View, *node, StepReport) error) error {
	r, nodes, err := p.prepare(ctx, options)
	if err != nil {
		return err
	}
	return p.withRenamedView(ctx, func(view *lake.View) error {
		for _, n := range nodes {
			a := r.newAttempt(n)
			if r.join(ctx, a); a.mayRun() {
				err := a.foresee(ctx, view, estimate)
				if err == nil {
					err = a.foreseeChecks(ctx, view)
				}
				if err := a.foreseeHold(ctx, err); err != nil {
					a.fail(err)
				}
			}
			r.keep(a)
			if err := visit(view, n, a.report); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

func (a *attempt) foresee(ctx context.Context, view *lake.View, estimate bool) error {
	if a.stream != nil {
		work, state, err := a.pending(ctx, view)
		if err == nil && a.stream.Relabels(state) {
			a.report.Mode, a.report.Reason = Incremental, "renamed, and whatever has changed at the source"
			return nil
		}
		if err == nil {
			err = a.foreseeLosses(ctx, view, work)
		}
		if err == nil && estimate && !work.Empty() {
			a.report.RowsRead, err = a.stream.EstimateRows(ctx, work)
		}
		if err == nil && estimate && a.connects() && !work.Full {
			a.report.Mode = Incremental // only the source knows whether there is work
		}
		return err
	}
	if a.Operator != nil {
		if err := a.foreseeDerived(ctx, view); err != nil || a.report.Mode != Skipped {
			return err
		}
	}
	if a.Operator == nil && a.inBranch {
		a.report.Reason = deliversNothing
	}
	if !a.delivers() || a.report.Blocked {
		return nil
	}
	if object := a.Delivery.Object(); view.Table(object) == nil && !a.Delivery.Backfills() {
		a.report.Reason = "nothing to send: it starts after the first build of " + object.Object
		return nil
	}
	owed, err := backlog(ctx, view, a.node)
	upstream := a.reportOf(a.graph.writers[a.Delivery.Object().ID()])
	if a.report.Reason, a.report.RowsRead = "nothing to send", owed+upstream.RowsRead; owed > 0 || upstream.Worked() {
		a.report.Mode, a.report.Reason = Incremental, render.Counted(a.report.RowsRead, "change")+" to consider"
	}
	return err
}

func (a *attempt) foreseeDerived(ctx context.Context, view *lake.View) error {
	env, err := a.pin(ctx, view)
	if err != nil && !errors.Is(err, errNotYet) {
		return err
	}
	s, err := a.survey(ctx, env)
	if err != nil {
		return err
	}
	expectsConsent := slices.ContainsFunc(a.upstream, func(above *node) bool { return above.carriesConsent && a.reportOf(above).Worked() })
	if a.passed = a.behind != ""; a.passed && !a.mustPass(env) && !expectsConsent {
		a.block("blocked by %s", a.behind)
		return nil
	}
	for i, input := range a.Operator.Inputs() {
		writer := a.graph.writers[input.Table.Name.ID()]
		switch {
		case a.reportOf(writer).Worked():
			expected := a.reportOf(writer).RowsRead - a.attempts[writer].rereadRows
			s.inputs[i].moved, s.inputs[i].changed = true, s.inputs[i].changed+expected
			s.inputs[i].rows = max(s.inputs[i].rows, expected)
		case env.Input(input.Table.Name) == nil:
			a.block("waits for %s to run", writer.label())
			return nil
		}
	}
	s.rereading = a.rereading(view, s)
	a.report.follow(decide(s))
	switch rows, changed := s.totals(); a.report.Mode {
	case Full:
		a.report.RowsRead = rows
	case Incremental:
		a.report.RowsRead, a.rereadRows = changed+s.rereading.rows, s.rereading.rows
		if s.rereading.rows > 0 {
			a.report.Reason += fmt.Sprintf(", and it may read %s again; `tarn check` says why", render.Counted(s.rereading.rows, "row"))
		}
	}
	return nil
}

// backlog counts the changed rows that a step has not delivered.
func backlog(ctx context.Context, view *lake.View, n *node) (int64, error) {
	table := view.Table(n.Delivery.Object())
	if table == nil {
		return 0, nil
	}
	env, _, err := deliveryState(ctx, view, n.ID(), table)
	if err != nil || !env.Started && !n.Delivery.Backfills() {
		return 0, err
	}
	if !env.Started {
		return table.Rows, nil
	}
	rows, err := table.FeedRows(ctx, env.Sent)
	if err != nil && !errors.Is(err, lake.ErrExpired) {
		return 0, fmt.Errorf("count what %s has to send: %w", n.label(), err)
	}
	return rows, nil
}

// reportOf is empty for a step that has had no turn, or changes nothing in it.
func (r *runner) reportOf(n *node) StepReport {
	if a := r.attempts[n]; a != nil && !a.onlyChecks {
		return a.report
	}
	return StepReport{}
}
