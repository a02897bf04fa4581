package pipeline

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Graph is a project compiled once, for a scheduler to run parts of again and again.
type Graph struct {
	Pipeline *Pipeline
	Steps    []*Step // each after those that it reads
	Problems []project.Problem
	// Runnable is false while a definition may be missing or misread.
	Runnable bool
	graph    *graph
	listener *listener
}

// Step is what a scheduler knows of one step.
type Step struct {
	ID string
	// FormerID is what a renamed step's pause and schedule may still be noted under.
	FormerID string
	Schedule project.Scheduled
	Reads    []schema.Name
	Writes   []schema.Name
	Upstream []*Step
	Stream   *ingest.Stream // nil for any other kind, and for a stream with a fault
	Delivers bool
	// PassesFailures is set when the step must have its turns although one above it fails.
	PassesFailures bool
	// Faulty is set when only an edit can make the step run.
	Faulty bool
	node   *node
}

// Compile resolves every definition.
func (p *Pipeline) Compile(ctx context.Context) (*Graph, error) {
	g := &Graph{Pipeline: p, Runnable: p.requireWellFormed() == nil}
	if err := p.withView(ctx, func(view *lake.View) error { g.graph = p.compile(ctx, view); return ctx.Err() }); err != nil {
		return nil, err
	}
	g.Problems = g.graph.problems
	steps := map[*node]*Step{}
	for _, n := range g.graph.nodes {
		s := &Step{ID: n.ID(), FormerID: n.formerID, Schedule: n.Schedule, Writes: n.Writes, Stream: n.stream, node: n}
		s.Delivers, s.Faulty = n.delivers(), !n.isReady() && !n.discoversFields()
		s.PassesFailures = n.passesFailures()
		for _, upstream := range n.upstream {
			s.Upstream = append(s.Upstream, steps[upstream]) // a cycle's last read is never noted
		}
		if n.Operator != nil {
			for _, input := range n.Operator.Inputs() {
				s.Reads = append(s.Reads, input.Table.Name)
			}
		}
		for _, input := range n.checkedAgainst() {
			s.Reads = append(s.Reads, input.Table.Name)
		}
		if n.Delivery != nil && !slices.Contains(n.Writes, n.Delivery.Object()) {
			s.Reads = append(s.Reads, n.Delivery.Object())
		}
		n.step, steps[n], g.Steps = s, s, append(g.Steps, s)
	}
	return g, nil
}

// WorksLike reports whether two steps, of one name in different graphs, would do the same work.
func (s *Step) WorksLike(other *Step) bool {
	switch {
	case s.Stream != nil && other.Stream != nil:
		return s.Stream.Fingerprint() == other.Stream.Fingerprint()
	case s.node.Operator != nil && other.node.Operator != nil:
		return s.node.Operator.Fingerprint() == other.node.Operator.Fingerprint()
	}
	return false
}

func (n *node) discoversFields() bool {
	return n.source != nil && len(n.source.Fields) == 0 && !n.inBranch || n.connects()
}

// keepsFields reports whether a step that is about to run still has the fields that its readers were compiled with.
func (r *runner) keepsFields(ctx context.Context, n *node) bool {
	if n.connects() {
		return n.follow.follower != nil || r.consult(ctx, n)
	}
	return !n.discoversFields() || r.rediscover(ctx, n)
}

// rediscover has a stream look at its files' columns again, and reports whether its readers still suit it.
func (r *runner) rediscover(ctx context.Context, n *node) (same bool) {
	var stream *ingest.Stream
	if r.withView(ctx, func(view *lake.View) error { stream, _ = r.compileStream(ctx, view, n); return nil }) != nil {
		return true // the step will meet the error too
	}
	if stream == nil || n.stream == nil {
		return stream == n.stream
	}
	if same = stream.Open == n.stream.Open && reflect.DeepEqual(stream.Table, n.stream.Table); same {
		n.stream = stream
	}
	return same
}

// Deliver sends what a step owes. It needs no lock on the lake, so a slow receiver holds up nothing else.
func (g *Graph) Deliver(ctx context.Context, s *Step) (StepReport, error) {
	a := g.newRunner().newAttempt(s.node)
	a.try(ctx, a.deliverInTurn)
	defer a.options.Observer.Finished(a.report)
	if !a.report.isNews() || ctx.Err() != nil {
		return a.report, nil
	}
	return a.report, a.lake.RecordRun(ctx, automaticCommand, a.started, a.report.encode())
}

// isNews reports whether an automatic run keeps the report.
func (s StepReport) isNews() bool { return s.Mode != Skipped }

// superseded blocks a step that another process has since run under an edit which this scheduler refused or lacks.
// Running it would undo that edit, and for a stream lose the new fields' values.
func (a *attempt) superseded(edited bool) bool {
	if edited && a.automatic && a.proven.Load() {
		reason := "was last run with an edit that waits for a fault to be mended; `tarn check` shows it"
		if a.lake.Shared() {
			reason = "was last run with another definition; give every server the same files, with no fault that `tarn check` shows"
		}
		a.block("%s", reason)
	}
	return a.report.Blocked
}

// soonestClockWake spaces the commits that the time alone causes.
const soonestClockWake = time.Second

// restsUntilWake spares an automatic run a commit in which no row would cross a relative date, and notes when one will.
func (a *attempt) restsUntilWake(ctx context.Context, env *step.Env, s situation) (rests bool, err error) {
	if !a.automatic || !a.Operator.Clock(env.Now, step.NextMidnight(env.Now)).Moved {
		return false, nil
	}
	a.clockWake = soonestClockWake // while its inputs change it runs anyway, so the search can wait
	if s.outdated != nil || slices.ContainsFunc(s.inputs, func(input inputChange) bool { return input.moved }) {
		return false, nil
	}
	wake := step.NextMidnight(env.Before)
	if waker, ok := a.Operator.(step.Waker); ok {
		err = a.withSession(func(session engine.Session) (err error) {
			env.Session = session
			wake, err = waker.NextWake(ctx, env)
			return err
		})
	}
	if err != nil || !wake.After(env.Now) {
		return false, err
	}
	a.report.follow(unchanged)
	a.clockWake = wake.Sub(env.Now)
	return true, nil
}
