package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
)

// Verdict is what Verify found for one step.
type Verdict string

// The verdicts. Unchecked is for a step with no stored result of its present definition.
const (
	Equal     Verdict = "equal"
	Different Verdict = "different"
	Unchecked Verdict = "unchecked"
	Errored   Verdict = "failed"
)

// Verification compares one step's objects with their recomputation.
type Verification struct {
	Name        string            `json:"name"`
	Kind        step.Kind         `json:"kind"`
	Verdict     Verdict           `json:"verdict"`
	Reason      string            `json:"reason,omitempty"`
	Rows        int64             `json:"rows"`
	Differences []step.Difference `json:"differences,omitempty"`
}

// Verify recomputes derived objects from scratch, at the input versions and the time that they last used.
func (p *Pipeline) Verify(ctx context.Context, names []string) ([]Verification, error) {
	if err := p.requireWellFormed(); err != nil {
		return nil, err
	}
	results := []Verification{}
	err := p.withView(ctx, func(view *lake.View) error {
		r := p.newRunner(RunOptions{})
		r.graph = p.compile(ctx, view)
		nodes, named, err := r.graph.selected(names)
		for _, n := range nodes {
			if len(names) > 0 && !named[n] {
				continue
			}
			if results = append(results, r.newAttempt(n).verifyChecks(ctx, view)...); n.source != nil || n.isReady() && n.Operator == nil {
				continue
			}
			p.options.Observer.Started(n.Name)
			result := Verification{Name: n.Name, Kind: n.Kind, Verdict: Equal}
			if err := r.newAttempt(n).verify(ctx, view, &result); err != nil {
				result.Verdict, result.Reason = Errored, err.Error()
			}
			p.options.Observer.Finished(StepReport{Name: n.Name, Kind: n.Kind})
			results = append(results, result)
		}
		return errors.Join(err, ctx.Err())
	})
	return results, err
}

func (a *attempt) verify(ctx context.Context, view *lake.View, result *Verification) error {
	if project.HasFaults(a.problems) {
		return DefinitionError(a.problems)
	}
	env, reason, err := a.lastInputs(ctx, view)
	if reason != "" || err != nil {
		result.Verdict, result.Reason = Unchecked, reason
		return err
	}
	for _, table := range a.tables {
		result.Rows += view.Table(table.Name).Rows
	}
	return a.withSession(func(session engine.Session) (err error) {
		env.Session = session
		if result.Differences, err = a.Operator.Verify(ctx, env); len(result.Differences) > 0 {
			result.Verdict = Different
		}
		return err
	})
}

// lastInputs recreates what the step last computed from, or says why that cannot be done.
func (a *attempt) lastInputs(ctx context.Context, view *lake.View) (env *step.Env, whyNot string, err error) {
	if a.Operator == nil {
		return nil, "something that it reads cannot be compiled yet", nil
	}
	state, err := view.Step(ctx, a.ID())
	if err != nil || state.Values[fingerprintKey] == "" {
		return nil, "it has not been built", err
	}
	env = &step.Env{Lake: a.lake, View: view, Inputs: map[string]*lake.Table{}, State: state, Memory: a.stepMemory()}
	if rebuild := a.outdated(env); rebuild != nil {
		return nil, rebuild.reason + " since it last ran", nil
	}
	if env.Now, err = time.Parse(time.RFC3339Nano, state.Values[timeKey]); err != nil {
		return nil, "", err
	}
	env.Before = env.Now
	for _, input := range a.Operator.Inputs() {
		name := input.Table.Name
		if table := view.Table(name); !provides(table, input) || identityOf(table, input) != state.Values[inputKeyPrefix+name.ID()] {
			return nil, fmt.Sprintf("%s was replaced since it last ran", name), nil
		}
		env.Inputs[name.ID()], err = view.TableAt(ctx, name, state.Cursors[name.ID()])
		if errors.Is(err, lake.ErrExpired) {
			return nil, fmt.Sprintf("the version of %s that it last used was purged", name), nil
		} else if err != nil {
			return nil, "", err
		}
	}
	return env, "", nil
}
