package pipeline

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
)

// pollTime is how often a scheduler reads a source that it cannot follow, unless the stream has a schedule.
const pollTime = 10 * time.Minute

// heard is a source's last answer. It stands in for the stored description until the stream's next commit.
type heard struct {
	*ingest.Answer
	revision int64
}

func (p *Pipeline) answerOf(n *node, state lake.StepState) *ingest.Answer {
	if last, found := p.answers.Load(n.ID()); found && last.(heard).revision == state.Revision {
		return last.(heard).Answer
	}
	return nil
}

func (n *node) connects() bool { return ingest.Connects(n.source) && !n.inBranch }

// consult asks a stream's source what it holds now, and reports whether the stream's readers still suit it.
func (r *runner) consult(ctx context.Context, n *node) (same bool) {
	answer := ingest.Ask(ctx, n.source)
	answer.AcceptsLoss = r.newAttempt(n).forced()
	if r.withView(ctx, func(view *lake.View) error {
		state, err := view.Step(ctx, n.ID())
		r.answers.Store(n.ID(), heard{answer, state.Revision})
		return err
	}) != nil {
		answer.Source.Close()
		return true // the step will meet the error too
	}
	if same = r.rediscover(ctx, n); !same && r.automatic || same && n.stream == nil {
		answer.Source.Close()
	}
	return same
}

// prepareToRun is prepare with the fields that the chosen streams' sources have now.
func (p *Pipeline) prepareToRun(ctx context.Context, options RunOptions) (*runner, []*node, error) {
	r, nodes, err := p.prepare(ctx, options)
	same := true
	for _, n := range nodes {
		if err == nil && n.connects() && (r.named[n] || !n.Schedule.IsManual()) {
			same = r.consult(ctx, n) && same
		}
	}
	if same {
		return r, nodes, err
	}
	return p.prepare(ctx, options)
}

// loadSource gives a connector's stream its turn: see package connector.
func (a *attempt) loadSource(ctx context.Context, view *lake.View) error {
	a.clockWake = pollTime
	if answer := a.stream.Answer(); answer != nil && a.follow.follower == nil {
		defer answer.Source.Close()
	}
	state, err := view.Step(ctx, a.ID())
	var work *ingest.Work
	if err == nil {
		work, err = a.stream.Pending(ctx, state, a.forced())
	}
	if err == nil && (a.follow.follower != nil || !a.superseded(work.Cause == step.DefinitionChanged)) {
		err = a.withIngestEnv(ctx, view, func(env ingest.Env) error {
			if a.follow.follower != nil {
				return a.drain(ctx, env, work, state)
			}
			return a.catchUp(ctx, env, work, state)
		})
	}
	if err != nil {
		a.follow.stop()
		a.follow.settled = false
	}
	return err
}

func (a *attempt) catchUp(ctx context.Context, env ingest.Env, work *ingest.Work, state lake.StepState) error {
	read, err := a.stream.Read(ctx, env, work)
	if err != nil {
		return err
	}
	read.Cause, read.Warnings = work.Cause, append(a.follow.warnings, read.Warnings...)
	if read.Reason == "" && a.automatic && (!a.follow.settled || len(read.Warnings) > 0) {
		read.Reason = "caught up: no changes at the source" // so that the history has it
	}
	if err := a.commitReading(ctx, read, state); isHold(err) {
		return errors.Join(err, a.stream.Abandon(ctx, read))
	} else if err != nil {
		return err
	}
	if err := a.commitNow(ctx); err != nil {
		return err
	}
	a.follow.warnings, a.follow.settled = nil, true
	if err := a.stream.Acknowledge(ctx, read); err != nil {
		a.report.Warnings = append(a.report.Warnings, "the source keeps these changes until the next run: "+err.Error())
	}
	if read.Follows && a.listener != nil && !a.Schedule.IsCron() {
		a.startFollowing(read)
	}
	return nil
}

func (a *attempt) commitReading(ctx context.Context, read *ingest.Reading, state lake.StepState) error {
	switch a.report.Reason = read.Reason; {
	case read.Full:
		a.report.Mode, a.report.Cause = Full, cmp.Or(read.Cause, step.Replaced)
	case read.Reason != "":
		a.report.Mode, a.report.Cause = Incremental, step.InputChanged
	default:
		a.report.Cause, a.report.Reason = step.SourceUnchanged, "no changes at the source"
	}
	a.report.RowsRead, a.report.InputRows, a.report.Rejected, a.report.Warnings = read.RowsRead, read.RowsRead, read.Rejected, read.Warnings
	if a.report.count(read.Writes); len(read.Set) == 0 && len(read.Writes) == 0 {
		return nil
	}
	return a.commit(ctx, lake.Commit{Revision: state.Revision, Writes: read.Writes, Set: a.withLinks(read.Set, state), Unset: read.Unset, Note: read.Note}, true)
}

func (a *attempt) polled() bool {
	return a.connects() && a.follow.follower == nil && a.follow.settled && !a.more && !a.report.Blocked
}

// ReadsLike reports whether two steps are one stream, written in the same way and place.
func (s *Step) ReadsLike(other *Step) bool {
	return s.node.source != nil && reflect.DeepEqual(s.node.source, other.node.source)
}
