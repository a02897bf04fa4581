package pipeline

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/activate"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// sender finds an activation or an action that can deliver. Where both have the name, action.NAME means the action.
func (g *graph) sender(name string) (*node, error) {
	var names []string
	for _, kind := range []step.Kind{step.Activation, step.Action} {
		for _, n := range g.nodes {
			if n.Kind != kind {
				continue
			}
			names = append(names, n.Name)
			switch {
			case !strings.EqualFold(n.Name, name) && !strings.EqualFold(string(kind)+"."+n.Name, name):
			case project.HasFaults(n.problems):
				return nil, DefinitionError(n.problems)
			case n.Delivery == nil:
				return nil, fmt.Errorf("%s cannot run; `tarn check` says why", n.label())
			default:
				return n, nil
			}
		}
	}
	return nil, notFound{fmt.Errorf("there is no activation or action %s%s; `tarn status` lists them", name, schema.DidYouMean(name, names))}
}

// Refused reads the records that a receiver has refused, and that are set aside.
func (p *Pipeline) Refused(ctx context.Context, name string, use func(*Rows) error) error {
	return p.Read(ctx, func(view *lake.View, session engine.Session) error {
		n, err := p.compile(ctx, view).sender(name)
		if err != nil {
			return err
		}
		table := view.Table(n.Delivery.Object())
		if table == nil {
			return notFound{fmt.Errorf("%s has not sent anything yet; `tarn run %s`", n.label(), n.Name)}
		}
		env, _, err := deliveryState(ctx, view, n.ID(), table)
		if env.Session = session; err != nil {
			return err
		}
		records, answer, err := activate.Refused(ctx, env)
		if err != nil {
			return err
		}
		rows := newRows(session, records)
		if answer != "" {
			rows.Warnings = []string{"changes wait, and are not set aside while the receiver accepts none; " + answer}
		}
		return use(rows)
	})
}

// findSender is for work on a delivery's own state, which a rename must have reached.
func (p *Pipeline) findSender(ctx context.Context, name string) (r *runner, n *node, err error) {
	if err := p.refuseInBranch("sending"); err != nil {
		return nil, nil, err
	}
	r = p.newRunner(RunOptions{})
	err = p.withView(ctx, func(view *lake.View) (err error) {
		r.graph = p.compile(ctx, view)
		if n, err = r.graph.sender(name); err == nil && len(view.Assumed()) > 0 {
			return fmt.Errorf("a rename waits for its first run; `tarn run %s`, and try again", n.Name)
		}
		return err
	})
	return r, n, err
}

// Resend sends what waits, whatever rest the receiver asked for, and then what was set aside. It needs no lock on the lake.
func (p *Pipeline) Resend(ctx context.Context, name string) (*RunReport, error) {
	r, n, err := p.findSender(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := p.withView(ctx, func(view *lake.View) error { return n.requireLatestConsent(ctx, view) }); err != nil {
		return nil, err
	}
	a := r.newAttempt(n)
	a.try(ctx, func(ctx context.Context) error { return a.deliverOrResend(ctx, true) })
	return &RunReport{Steps: []StepReport{a.report}}, p.lake.RecordRun(ctx, "resend "+n.Name, a.started, a.report.encode())
}

// requireLatestConsent keeps an activation from sending again someone whose opt-out it has yet to read.
func (n *node) requireLatestConsent(ctx context.Context, view *lake.View) error {
	state, err := view.Step(ctx, n.ID())
	if err != nil {
		return err
	}
	delivery, err := view.Step(ctx, deliveryID(n.ID()))
	records, _ := activate.CountRefused(delivery.Values)
	for _, name := range n.Consent {
		if table := view.Table(name); records > 0 && table != nil && table.Version != state.Cursors[name.ID()] {
			return fmt.Errorf("nothing was sent, since %s has changed after %s last ran; `tarn run %s`, and try again", name.Object, n.label(), n.Name)
		}
	}
	return err
}

// DiscardRefused forgets what was set aside, and counts it.
func (p *Pipeline) DiscardRefused(ctx context.Context, name string) (records int64, err error) {
	_, n, err := p.findSender(ctx, name)
	if err != nil {
		return 0, err
	}
	err = p.exclusively(ctx, func() (err error) {
		records, err = p.amendDelivery(ctx, n.ID(), func(env *step.DeliveryEnv) (*lake.Commit, int64, error) {
			values := activate.Discard(env)
			return commitOf(values), int64(len(values)), nil
		})
		return err
	})
	return records, err
}

func commitOf(values map[string]string) *lake.Commit {
	if len(values) == 0 {
		return nil
	}
	commit := &lake.Commit{Set: map[string]string{}}
	setValues(commit, values)
	return commit
}

// redactRefusals takes the rows that are gone, and receivers' words, out of what was set aside of some objects.
// It describes the keys that must stay. The caller has the lock.
func (p *Pipeline) redactRefusals(ctx context.Context, of func(*lake.Table) bool) (kept []string, err error) {
	removals, err := p.amendDeliveries(ctx, func(env *step.DeliveryEnv) (*lake.Commit, int64, error) {
		if env.Table != nil && !of(env.Table) {
			return nil, 0, nil
		}
		values, removals, err := activate.Redact(ctx, env)
		return commitOf(values), removals, err
	})
	for _, id := range slices.Sorted(maps.Keys(removals)) {
		if kind, name, _ := strings.Cut(id, ":"); removals[id] > 0 {
			kept = append(kept, fmt.Sprintf("the keys of %s that the receiver of %s %s refused; `tarn resend %[3]s` tries again, and with --discard forgets them",
				render.Counted(removals[id], "removal"), kind, name))
		}
	}
	return kept, err
}

// noteRefusals counts what the step has set aside. A refused removal makes it late, since someone is still on a list.
func (n *node) noteRefusals(ctx context.Context, view *lake.View, status *ObjectStatus) error {
	if !n.delivers() {
		return nil
	}
	state, err := view.Step(ctx, deliveryID(n.ID()))
	var removals int64
	if status.Rejected, removals = activate.CountRefused(state.Values); removals > 0 {
		status.unfed = fmt.Sprintf("the receiver refused %s; `tarn refused %s` shows why", render.Counted(removals, "removal"), n.Name)
	}
	return err
}
