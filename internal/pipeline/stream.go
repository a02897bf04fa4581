package pipeline

import (
	"context"
	"errors"

	"github.com/tarndata/tarn/internal/engine/duck"
	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
)

// pending finds a stream's work, and says in the report what it is.
func (a *attempt) pending(ctx context.Context, view *lake.View) (*ingest.Work, lake.StepState, error) {
	state, err := view.Step(ctx, a.ID())
	if err != nil {
		return nil, state, err
	}
	work, err := a.stream.Pending(ctx, state, a.forced())
	switch {
	case err != nil:
	case work.Empty():
		a.report.Reason = "no new files"
	case work.Full:
		a.report.Mode, a.report.Reason = Full, work.Reason
	default:
		a.report.Mode, a.report.Reason = Incremental, work.Reason
	}
	return work, state, err
}

// load applies a stream's pending files. Those before a file that fails are committed, and the step fails.
func (a *attempt) load(ctx context.Context, view *lake.View) error {
	work, state, err := a.pending(ctx, view)
	switch {
	case err != nil:
		return err
	case work.Empty() && len(work.Stamps) == 0:
		return nil
	case work.Empty():
		return a.commit(ctx, lake.Commit{Revision: state.Revision, Set: work.Stamps}, true)
	}
	return a.withSession(ctx, func(session *duck.Session) error {
		env := ingest.Env{Lake: a.lake, View: view, Session: session, Now: a.now, Progress: a.Pipeline.options.Observer.Progress}
		outcome, err := a.stream.Stage(ctx, env, work)
		if outcome == nil {
			return err
		}
		a.report.RowsRead, a.report.Rejected, a.report.Warnings = outcome.RowsRead, outcome.Rejected, outcome.Warnings
		a.report.InputRows = outcome.RowsRead
		a.report.count(outcome.Writes)
		commit := lake.Commit{Revision: state.Revision, Writes: outcome.Writes, Set: outcome.Set, Unset: outcome.Unset, Note: outcome.Note}
		return errors.Join(err, a.commit(ctx, commit, err == nil))
	})
}
