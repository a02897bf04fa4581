package pipeline

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/engine/duck"
	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/step"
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
		s.Delivers, s.Faulty = n.Delivery != nil, !n.isReady() && !n.discoversFields()
		s.PassesFailures = n.passesFailures()
		for _, upstream := range n.upstream {
			s.Upstream = append(s.Upstream, steps[upstream]) // a cycle's last read is never noted
		}
		if n.Operator != nil {
			for _, input := range n.Operator.Inputs() {
				s.Reads = append(s.Reads, input.Table.Name)
			}
		}
		if n.Delivery != nil && !slices.Contains(n.Writes, n.Delivery.Object()) {
			s.Reads = append(s.Reads, n.Delivery.Object())
		}
		steps[n], g.Steps = s, append(g.Steps, s)
	}
	return g, nil
}

func (n *node) discoversFields() bool {
	return n.source != nil && len(n.source.Fields) == 0 || n.connects()
}

// Agenda steers a round. It is called with the lake's lock held.
type Agenda interface {
	// Saw gets every table at the start, and again after each step that did something.
	Saw([]*lake.Table)
	// Wants is asked about each step in order. Done follows each yes.
	Wants(*Step) bool
	Done(*Step, Turn)
	// Behind gives a step above that is failing or blocked, or nil.
	Behind(*Step) *Step
}

// Turn is what came of a step's turn in a round.
type Turn struct {
	StepReport
	// More is set when the step has work left for another turn, and Owes when it may have changes to Deliver.
	More, Owes bool
	// ClockWake, if positive, is how long after the round began the time alone calls for another turn.
	ClockWake time.Duration
	// Polled is set when the step has read a source that it does not follow.
	Polled bool
}

// ErrNewColumns ends a round in which a stream's files or source changed its fields. Compile again.
var ErrNewColumns = errors.New("a stream's files have new columns")

// tidyBudget is how long a round may have folded files for, and still begin on another table.
const tidyBudget = 200 * time.Millisecond

// Round runs the steps that the agenda wants, as Run would, except that it leaves sending to Deliver and does not
// run a step for the time alone unless that changes something. A round without work leaves no trace.
// Rounds of one Graph must not overlap.
func (g *Graph) Round(ctx context.Context, agenda Agenda) error {
	p := g.Pipeline
	unlock, err := p.lake.Lock(ctx, p.options.Observer.Waiting)
	if err != nil {
		return err
	}
	defer unlock()
	ctx, done := p.lake.WhileLocked(ctx)
	defer done()
	r := g.newRunner()
	if _, err = p.carryRenames(ctx); err == nil {
		err = r.startActions(ctx)
	}
	if err == nil {
		err = r.followAgenda(ctx, g.Steps, agenda)
	}
	if recorded, finishErr := r.finishAutomatic(ctx); recorded {
		err = errors.Join(err, finishErr, p.lake.TidyWithin(ctx, p.Project.Lake.Retention, tidyBudget))
	}
	return blameLease(ctx, cmp.Or(err, ctx.Err()))
}

func (g *Graph) newRunner() *runner {
	r := g.Pipeline.newRunner(RunOptions{})
	r.graph, r.automatic, r.listener = g.graph, true, g.listener
	return r
}

func (r *runner) followAgenda(ctx context.Context, steps []*Step, agenda Agenda) error {
	look := func() error {
		return r.withView(ctx, func(view *lake.View) error { agenda.Saw(view.Tables()); return nil })
	}
	err := look()
	for _, s := range steps {
		if err != nil || !agenda.Wants(s) {
			continue
		}
		if !r.keepsFields(ctx, s.node) {
			agenda.Done(s, Turn{More: true})
			return ErrNewColumns
		}
		a := r.newAttempt(s.node)
		if above := agenda.Behind(s); above != nil {
			a.behind = above.node.label()
		}
		if a.run(ctx, a.work); a.report.isNews() {
			err = look()
		}
		s.node.proven = s.node.proven || a.report.Mode != Failed && !a.report.Blocked
		agenda.Done(s, Turn{a.report, a.more, a.owes, a.clockWake, a.polled()})
	}
	return err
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
	r := g.newRunner()
	a := r.newAttempt(s.node)
	a.run(ctx, a.deliverInTurn)
	_, err := r.finishAutomatic(ctx)
	return a.report, err
}

// isNews reports whether an automatic run keeps the report.
func (s StepReport) isNews() bool { return s.Mode != Skipped }

// begin gives an automatic run its place in the history, once it has something to put there.
func (r *runner) begin(ctx context.Context) (err error) {
	if r.id == 0 {
		r.id, err = r.lake.BeginRun(ctx, "serve")
	}
	return err
}

func (r *runner) finishAutomatic(ctx context.Context) (recorded bool, err error) {
	nodes := slices.DeleteFunc(slices.Clone(r.graph.nodes), func(n *node) bool {
		report, ran := r.reports[n]
		return !ran || !report.isNews()
	})
	if len(nodes) == 0 || ctx.Err() != nil {
		return false, ctx.Err()
	}
	if err := r.begin(ctx); err != nil {
		return true, err
	}
	return true, errors.Join(r.audit(ctx, nodes), r.finish(ctx, nodes))
}

// superseded blocks a step that another process has since run under an edit which this scheduler refused or lacks.
// Running it would undo that edit, and for a stream lose the new fields' values.
func (a *attempt) superseded(edited bool) bool {
	if edited && a.automatic && a.proven {
		reason := "was last run with an edit that has a fault elsewhere; `tarn check` shows it"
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
	if s.outdated != "" || slices.ContainsFunc(s.inputs, func(input inputChange) bool { return input.moved }) {
		return false, nil
	}
	wake := step.NextMidnight(env.Before)
	if waker, ok := a.Operator.(step.Waker); ok {
		err = a.withSession(ctx, func(session *duck.Session) (err error) {
			env.Session = session
			wake, err = waker.NextWake(ctx, env)
			return err
		})
	}
	if err != nil || !wake.After(env.Now) {
		return false, err
	}
	a.report.Mode, a.report.Reason, a.clockWake = Skipped, "nothing changed", wake.Sub(env.Now)
	return true, nil
}
