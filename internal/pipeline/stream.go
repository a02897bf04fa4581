package pipeline

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
)

// pending finds a stream's work, and says in the report what it is.
func (a *attempt) pending(ctx context.Context, view *lake.View) (*ingest.Work, lake.StepState, error) {
	state, err := view.Step(ctx, a.ID())
	if err != nil {
		return nil, state, err
	}
	work, err := a.stream.Pending(ctx, state, a.forced() && !a.more)
	switch {
	case err != nil:
	case a.more:
		a.report.Reason = "requests and bulk jobs, in several commits"
	case work.Empty():
		a.report.Reason = work.Reason
	case work.Full:
		a.report.follow(decision{Full, cmp.Or(work.Cause, step.InputChanged), work.Reason})
	default:
		a.report.follow(decision{Incremental, step.InputChanged, work.Reason})
	}
	return work, state, err
}

// loadAll goes on until an API stream's inbox is empty. An automatic run lets the stream's readers have their turn first.
func (a *attempt) loadAll(ctx context.Context) error {
	for {
		err := a.withView(ctx, func(view *lake.View) error { return a.load(ctx, view) })
		if err != nil || !a.more || a.automatic {
			return err
		}
	}
}

func (a *attempt) ingestEnv(ctx context.Context, view *lake.View, session engine.Session) (ingest.Env, error) {
	erased, err := a.guard(ctx, view, session)
	return ingest.Env{
		Lake: a.lake, View: view, Session: session, Now: a.now, Gate: a.gate, Screens: a.screens(view, session), Erased: erased,
		Indexes: a.graph.indexes[a.Writes[0].ID()], Progress: a.options.Observer.Progress,
	}, err
}

// withIngestEnv lends a stream what it works with.
func (a *attempt) withIngestEnv(ctx context.Context, view *lake.View, use func(ingest.Env) error) error {
	return a.withSession(func(session engine.Session) error {
		env, err := a.ingestEnv(ctx, view, session)
		if err != nil {
			return err
		}
		return use(env)
	})
}

// load applies a stream's pending files. Those before a file that fails are committed, and the step fails.
func (a *attempt) load(ctx context.Context, view *lake.View) error {
	work, state, err := a.pending(ctx, view)
	if err == nil {
		err = a.stream.Settle(state.Values)
	}
	if err != nil || a.superseded(work.Cause == step.DefinitionChanged) {
		return err
	}
	if work.Waiting != "" { // closing a file makes no event, so a scheduler must look again
		a.report.Warnings, a.clockWake = append(a.report.Warnings, work.Waiting), time.Second
	}
	switch a.more = work.More(); {
	case work.Empty() && len(work.Stamps) == 0:
		return nil
	case work.Empty():
		return a.commit(ctx, lake.Commit{Revision: state.Revision, Set: work.Stamps}, true)
	}
	return a.withIngestEnv(ctx, view, func(env ingest.Env) error {
		outcome, err := a.stream.Stage(ctx, env, work)
		if outcome == nil || isHold(err) {
			return err
		}
		if !a.inBranch {
			a.stream.LeaveSource(ctx, a.Project, state.Values, outcome)
		}
		a.report.RowsRead, a.report.Rejected = a.report.RowsRead+outcome.RowsRead, a.report.Rejected+outcome.Rejected
		a.report.InputRows, a.report.Warnings = a.report.RowsRead, append(a.report.Warnings, outcome.Warnings...)
		a.report.count(outcome.Writes)
		commit := lake.Commit{Revision: state.Revision, Writes: outcome.Writes, Set: a.withLinks(outcome.Set, state), Unset: outcome.Unset, Note: outcome.Note}
		if err := errors.Join(err, a.commit(ctx, commit, err == nil && (!a.more || a.automatic))); err != nil {
			return err
		}
		a.afterPass = append(a.afterPass[:0], func(committed bool) {
			if committed {
				_ = a.stream.Settle(outcome.Set) // the next load meets an error too
			}
		})
		return nil
	})
}
