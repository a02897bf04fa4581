package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/project"
)

// heldNote starts the name of the note of a held step, or of its held delivery.
const heldNote = "held:"

// standing is what a person has been shown of a held step, and so what --accept lets through.
type standing struct {
	// Holds has each hold in the order met. All but the last were accepted, in a run that the last one stopped.
	Holds []hold.Hold `json:"holds"`
	// Cause identifies the step's work at the time. While that is the same, a run would be held again.
	Cause string `json:"cause"`
}

func (s standing) has(h *hold.Hold) bool {
	return slices.ContainsFunc(s.Holds, func(shown hold.Hold) bool { return shown.Code == h.Code && shown.Change == h.Change })
}

// last is the hold that stopped the step, or nil.
func (s standing) last() *hold.Hold {
	if len(s.Holds) == 0 {
		return nil
	}
	return &s.Holds[len(s.Holds)-1]
}

func (r *runner) standing(ctx context.Context, id string) (s standing, err error) {
	notes, err := r.notes.all(ctx)
	if note := notes[heldNote+id]; note != "" {
		err = json.Unmarshal([]byte(note), &s)
	}
	return s, err
}

func (r *runner) setStanding(ctx context.Context, id string, s standing) error {
	var note []byte
	if len(s.Holds) > 0 {
		note, _ = json.Marshal(s) // plain data always encodes
	}
	return r.notes.set(ctx, heldNote+id, string(note))
}

// forgetHolds removes what was shown of some steps. A hold whose cause remains is met, and shown, again.
func (p *Pipeline) forgetHolds(ctx context.Context, which func(id string) bool) error {
	notes, err := p.lake.Notes(ctx, heldNote)
	removed := map[string]string{}
	for id := range notes {
		if which(id) {
			removed[heldNote+id] = ""
		}
	}
	if len(removed) == 0 {
		return err
	}
	return p.lake.SetNotes(ctx, removed, "")
}

// gated does a step's work, or its delivery's, behind a gate that opens only for the changes that were shown.
func (a *attempt) gated(ctx context.Context, id string, work func(context.Context) error) error {
	shown, err := a.standing(ctx, id)
	if err == nil {
		err = a.renamedAway(ctx)
	}
	if err != nil || a.report.Blocked {
		return err
	}
	accepts := a.request.Accept && a.named[a.node]
	if accepts { // spent before the work, so that no crash leaves it to be used twice
		if err := a.setStanding(ctx, id, standing{}); err != nil {
			return err
		}
	}
	var met standing
	earlier := a.report.Accepted
	a.committed = false
	a.gate = func(h *hold.Hold) bool {
		opens := accepts && shown.has(h) && (len(a.request.Changes) == 0 || slices.Contains(a.request.Changes, h.Change))
		if opens && !met.has(h) {
			met.Holds = append(met.Holds, *h)
			a.report.Accepted = append(a.report.Accepted, *h)
		}
		return opens
	}
	err = work(ctx)
	if a.gate = nil; err != nil && !a.committed {
		a.report.Accepted = earlier
	}
	var h *hold.Hold
	switch {
	case errors.As(err, &h):
		if id == a.ID() {
			met.Cause = a.cause(ctx)
		}
		if met.Holds = append(met.Holds, *h); !accepts && shown.has(h) && shown.Cause == met.Cause {
			met = shown
		}
		return errors.Join(err, a.setStanding(ctx, id, met))
	case !a.committed && (err != nil || a.report.Blocked): // nothing was decided
		return errors.Join(err, a.setStanding(ctx, id, shown))
	}
	return errors.Join(err, a.setStanding(ctx, id, standing{}))
}

// cause identifies what the step has to do. It is empty when that cannot be found.
func (a *attempt) cause(ctx context.Context) (cause string) {
	withView := a.withView
	if a.desk == nil {
		withView = a.withRenamedView
	}
	_ = withView(ctx, func(view *lake.View) error {
		if a.stream == nil {
			env, _ := a.pin(ctx, view)
			if env == nil {
				return nil
			}
			versions := map[string]int64{}
			for id, table := range env.Inputs {
				versions[id] = table.Version
			}
			cause = hold.Identify(a.Operator.Fingerprint(), a.premises(), versions, a.checksCause(view))
			return nil
		}
		state, err := view.Step(ctx, a.ID())
		if err != nil {
			return err
		}
		work, err := a.stream.Pending(ctx, state, false)
		if err == nil {
			cause = a.streamCause(view, work)
		}
		return err
	})
	return cause
}

// foreseeHold is the error that a run would end with, given the one that could be known beforehand. It notes a hold
// as shown, and recalls one that only a run can find.
func (a *attempt) foreseeHold(ctx context.Context, foreseen error) error {
	var h *hold.Hold
	if foreseen != nil && !errors.As(foreseen, &h) {
		return foreseen
	}
	shown, err := a.standing(ctx, a.ID())
	switch {
	case err != nil:
		return err
	case h != nil && !shown.has(h):
		// On a read-only disk it is still worth showing.
		_ = a.setStanding(ctx, a.ID(), standing{[]hold.Hold{*h}, a.cause(ctx)})
		return foreseen
	case a.report.Blocked || h == nil && !a.report.Worked() && !a.connects():
		return nil
	case len(shown.Holds) > 0 && (shown.Cause == a.cause(ctx) || a.queuesBehind(shown.last())):
		return shown.last()
	case h != nil || a.Delivery == nil:
		return foreseen
	}
	if shown, err = a.standing(ctx, deliveryID(a.ID())); len(shown.Holds) > 0 {
		return shown.last()
	}
	return err
}

// queuesBehind reports whether the requests that failed a check still wait, so that more of them change nothing until they are judged.
func (a *attempt) queuesBehind(h *hold.Hold) bool {
	return a.source != nil && a.source.API != nil && len(h.Checks) > 0 && len(a.checks) > 0
}

func isHold(err error) bool { return errors.As(err, new(*hold.Hold)) }

// fail puts an error in the report.
func (a *attempt) fail(err error) {
	a.report.Mode, a.report.Reason = Failed, err.Error()
	if !errors.As(err, &a.report.Hold) {
		return
	}
	command := RunOptions{Names: []string{a.Name}, Full: a.forced(), Accept: true}.command()
	a.report.Held, a.report.Reason = true, fmt.Sprintf("%v. If it is meant, `tarn %s` lets it through", err, command)
	if a.request.Accept && a.named[a.node] {
		a.report.Reason = "this change had not been shown, so it was not accepted: " + a.report.Reason
	}
}

// CheckWithHolds is Check, with a warning for each step that is held or that a run is known to hold.
func (p *Pipeline) CheckWithHolds(ctx context.Context, data360 bool) ([]project.Problem, int, error) {
	problems, definitions, err := p.Check(ctx, data360)
	if err != nil || p.requireWellFormed() != nil {
		return problems, definitions, err
	}
	err = p.foresee(ctx, p.everything(), false, func(_ *lake.View, n *node, expected StepReport) error {
		if expected.Held {
			problems = append(problems, project.Warningf(n.At, "%s is held: %s", n.label(), expected.Reason))
		}
		return nil
	})
	project.SortProblems(problems)
	return problems, definitions, err
}

// everything names every step, which shows what manual ones have waiting too.
func (p *Pipeline) everything() (options RunOptions) {
	declared, _ := p.declare()
	for _, n := range declared {
		options.Names = append(options.Names, n.Name)
	}
	return options
}
