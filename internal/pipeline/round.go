package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/lake"
)

// Agenda steers one pass of a scheduler. It is called with the lake's lock held.
type Agenda interface {
	// Saw gets every table at the start of a round.
	Saw([]*lake.Table)
	// Wants is asked about each step in order. Done follows each yes once the pass has committed, here or on a fork.
	Wants(*Step) bool
	Done(*Step, Turn)
	// Behind gives a step above that is failing or blocked, or nil.
	Behind(*Step) *Step
	// Wrote gets a step's tables as soon as later steps can read them, and Committed once they are real.
	Wrote(*Step, []*lake.Table)
	Committed([]*lake.Table)
	// Fork gives the agenda of a slow step and some below it, which go on beside later rounds. stop interrupts them.
	Fork(steps []*Step, stop func()) Agenda
	// End is a fork's last call.
	End(error)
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

// ErrNewColumns ends a pass in which a stream's files or source changed its fields. Compile again.
var ErrNewColumns = errors.New("a stream's files have new columns")

// errInterrupted stops a step for no fault of its own.
var errInterrupted = errors.New("stopped, as it was edited, removed or paused")

// Round runs the steps that the agenda wants, as Run would, except that it leaves sending to Deliver and housekeeping to
// Upkeep, and does not run a step for the time alone unless that changes something. A round without work leaves no trace.
//
// It waits for a step no longer than its patience, unless that is 0. A slower one goes on in a fork, with the steps
// below it, over the lake as this round leaves it. So they agree with each other, and nothing else waits for them.
func (g *Graph) Round(ctx context.Context, agenda Agenda, patience time.Duration) error {
	p := g.Pipeline
	term, err := p.writers.join(ctx, p)
	if err != nil {
		return err
	}
	defer term.leave()
	r := g.newRunner()
	r.term, r.patience = term, patience
	if _, err := p.carryRenames(term.ctx); err != nil {
		return blameLease(term.ctx, err)
	}
	r.pass = p.lake.Begin(automaticCommand)
	defer r.pass.Close()
	view, err := r.pass.View(term.ctx)
	if err != nil {
		return blameLease(term.ctx, err)
	}
	agenda.Saw(view.Tables())
	err = r.startActions(term.ctx, view)
	if view.Close(); err != nil {
		return blameLease(term.ctx, err)
	}
	return r.takeTurns(term.ctx, g.Steps, agenda)
}

const automaticCommand = "serve"

func (g *Graph) newRunner() *runner {
	r := g.Pipeline.newRunner(RunOptions{})
	r.graph, r.automatic, r.listener = g.graph, true, g.listener
	return r
}

// fork is a slow attempt, and the steps that wait for it.
type fork struct {
	attempt *attempt
	done    <-chan struct{}
	stop    context.CancelCauseFunc
	arrive  func(*lake.Pass)
	steps   []*Step // the attempt's first
}

// takeTurns gives the steps their turns, commits, and starts the forks.
func (r *runner) takeTurns(ctx context.Context, steps []*Step, agenda Agenda) error {
	var forks []*fork
	forkOf := map[*Step]*fork{} // nil for a step below two, which waits for a later round
	for _, s := range steps {
		if ctx.Err() != nil || r.stale() {
			break
		}
		if joinFork(forkOf, s) || !agenda.Wants(s) {
			continue
		}
		a := r.newAttempt(s.node)
		if above := agenda.Behind(s); above != nil {
			a.behind = above.node.label()
		}
		if f := r.start(ctx, a); f != nil {
			forks, forkOf[s] = append(forks, f), f
		} else {
			r.finished(ctx, a, agenda)
		}
	}
	err := r.conclude(ctx, agenda)
	for _, f := range forks {
		r.launch(ctx, f, agenda)
	}
	if r.settle(); err == nil && r.stale() {
		return ErrNewColumns
	}
	return blameLease(ctx, cmp.Or(err, ctx.Err()))
}

// stale reports whether the last step has found that its readers must be compiled again.
func (r *runner) stale() bool { return len(r.order) > 0 && r.order[len(r.order)-1].newColumns }

// joinFork reports whether a step lies below a slow one, and if so adds it to that one's fork.
func joinFork(forkOf map[*Step]*fork, s *Step) (below bool) {
	var own *fork
	for _, above := range s.Upstream {
		if f, forked := forkOf[above]; forked && !below {
			own, below = f, true
		} else if forked && f != own {
			own = nil
		}
	}
	if below {
		forkOf[s] = own
	}
	if own != nil {
		own.steps = append(own.steps, s)
	}
	return below
}

// start begins an attempt, and gives a fork if it has not ended in time.
func (r *runner) start(ctx context.Context, a *attempt) *fork {
	r.join(ctx, a)
	work := func(ctx context.Context) {
		if a.newColumns = !a.keepsFields(ctx, a.node); a.newColumns {
			a.more = true
		} else {
			a.run(ctx)
		}
	}
	if r.patience == 0 {
		work(ctx)
		return nil
	}
	// The attempt may outlast this pass, though not the scheduler or the lock.
	own, stop := context.WithCancelCause(r.term.ctx)
	untie := context.AfterFunc(ctx, func() { stop(context.Cause(ctx)) })
	defer untie()
	done, late := make(chan struct{}), time.NewTimer(r.patience)
	defer late.Stop()
	go func() { defer close(done); work(own) }()
	select {
	case <-done:
		stop(nil)
		return nil
	case <-late.C:
		return &fork{attempt: a, done: done, stop: stop, arrive: a.desk.leave(), steps: []*Step{a.step}}
	}
}

// finished has the agenda wake what reads an attempt's tables.
func (r *runner) finished(ctx context.Context, a *attempt, agenda Agenda) {
	if r.keep(a); !a.wrote {
		return
	}
	if view, err := r.pass.View(ctx); err == nil { // otherwise the next round sees them
		a.written = view.WrittenBy(a.ID())
		agenda.Wrote(a.step, a.written)
		view.Close()
	}
}

// conclude commits the pass, and tells the agenda what came of each turn.
func (r *runner) conclude(ctx context.Context, agenda Agenda) error {
	auditErr := r.audit(ctx)
	err := r.pass.End(context.WithoutCancel(ctx), r.unrecorded(ctx))
	r.send(ctx)
	var tables []*lake.Table
	for _, a := range r.order {
		if a.wrote {
			tables = append(tables, a.written...)
		}
	}
	agenda.Committed(tables)
	for _, a := range r.order {
		if a.report.Mode != Failed && !a.report.Blocked && !a.newColumns {
			a.proven.Store(true)
		}
		agenda.Done(a.step, Turn{a.report, a.more, a.owes, a.clockWake, a.polled()})
	}
	if r.undone = err != nil || slices.ContainsFunc(r.order, func(a *attempt) bool { return a.undone }); ctx.Err() != nil {
		return err
	}
	return errors.Join(err, auditErr)
}

// launch lets a fork go on, in a pass of its own.
func (r *runner) launch(ctx context.Context, f *fork, parent Agenda) {
	next := r.newRunner(r.request)
	next.graph, next.automatic, next.listener, next.now, next.patience = r.graph, true, r.listener, r.now, r.patience
	next.term, next.pass = r.term.again(), r.lake.Begin(automaticCommand)
	own, stop := context.WithCancelCause(next.term.ctx)
	interrupt := func() { f.stop(errInterrupted); stop(errInterrupted) }
	// The steps are claimed first, so that nothing writes their tables after the view is taken.
	agenda := parent.Fork(f.steps, interrupt)
	if err := next.pass.Continue(context.WithoutCancel(ctx), r.pass); err != nil || r.undone { // it may have read what was lost
		interrupt()
	}
	f.arrive(next.pass)
	go func() {
		<-f.done
		f.stop(nil)
		next.finished(own, f.attempt, agenda)
		err := next.takeTurns(own, f.steps[1:], agenda)
		if errors.Is(context.Cause(own), errInterrupted) && errors.Is(err, context.Canceled) {
			err = nil
		}
		stop(nil)
		next.pass.Close()
		next.term.leave()
		agenda.End(err)
	}()
}

// Upkeep flushes and compacts the tables of some steps, which the caller has claimed, and collects garbage.
func (g *Graph) Upkeep(ctx context.Context, stepIDs []string, claims lake.Claims) error {
	p := g.Pipeline
	term, err := p.writers.join(ctx, p)
	if err != nil {
		return err
	}
	defer term.leave()
	which := func(table *lake.Table) bool { return slices.Contains(stepIDs, table.Writer) }
	return blameLease(term.ctx, p.lake.TidySome(term.ctx, p.Project.Lake.Retention, which, claims))
}
