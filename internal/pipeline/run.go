package pipeline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/project"
)

// RunOptions say what to bring up to date.
type RunOptions struct {
	// Names picks definitions, with what they read. None picks all.
	Names []string
	// Full rebuilds the named steps, or all of them if none is named.
	Full bool
	// Accept lets through the held changes of the named steps that have been shown, or only those among Changes.
	Accept  bool
	Changes []string
}

func (o RunOptions) command() string {
	words := append([]string{"run"}, o.Names...)
	if o.Full {
		words = append(words, "--full")
	}
	if o.Accept {
		words = append(words, "--accept")
	}
	return strings.Join(words, " ")
}

// runner is one run. It holds the project's lock, so no input moves under it and both sides of a diamond agree.
type runner struct {
	*Pipeline
	graph   *graph
	request RunOptions
	named   map[*node]bool
	now     time.Time
	pass    *lake.Pass // nil in a run that only foresees or delivers
	// attempts has those that have ended, and order lists them.
	attempts    map[*node]*attempt
	order       []*attempt
	notes       *notes
	renamed     []string // the ids of the steps that this run has carried over from other names
	canceledAll atomic.Bool

	// automatic marks a scheduler's run, and the rest is for that: see Graph.Round.
	automatic bool
	listener  *listener // nil unless streams may be followed
	term      *term
	patience  time.Duration
	undone    bool // some of its work failed to commit
}

// prepare compiles the project and picks the steps.
func (p *Pipeline) prepare(ctx context.Context, options RunOptions) (r *runner, nodes []*node, err error) {
	if err := p.requireWellFormed(); err != nil {
		return nil, nil, err
	}
	r = p.newRunner(options)
	err = p.withView(ctx, func(view *lake.View) (err error) {
		r.graph = p.compile(ctx, view)
		nodes, r.named, err = r.graph.selected(options.Names)
		return err
	})
	return r, nodes, err
}

func (p *Pipeline) newRunner(options RunOptions) *runner {
	return &runner{
		Pipeline: p, request: options, now: p.options.Now().UTC().Truncate(time.Microsecond),
		attempts: map[*node]*attempt{}, notes: &notes{lake: p.lake},
	}
}

// Run brings objects up to date. A failed step is in the report, not the error: it advances nothing, and blocks
// only what depends on it.
func (p *Pipeline) Run(ctx context.Context, options RunOptions) (*RunReport, error) {
	if options.Accept && len(options.Names) == 0 {
		return &RunReport{Steps: []StepReport{}}, errors.New("name the step whose change to accept, as in `tarn run NAME --accept`; `tarn status` shows which are held")
	}
	report, steps := &RunReport{Steps: []StepReport{}}, options
	if steps.Names = p.withoutAlerts(options.Names); len(steps.Names) > 0 || len(options.Names) == 0 {
		if err := p.runSteps(ctx, steps, report); err != nil {
			return report, err
		}
	}
	if err := p.alert(ctx, false, options); err != nil {
		report.Warnings = append(report.Warnings, err.Error())
	}
	return report, nil
}

func (p *Pipeline) runSteps(ctx context.Context, options RunOptions, report *RunReport) error {
	go p.engine.Start() //nolint:errcheck // the first statement reports it; this is while the definitions compile
	return p.exclusively(ctx, func() error {
		ctx, done := p.lake.WhileLocked(ctx)
		defer done()
		renamed, err := p.carryRenames(ctx)
		if err != nil {
			return err
		}
		r, nodes, err := p.prepareToRun(ctx, options)
		if err != nil {
			return err
		}
		r.renamed = renamed
		trouble, err := r.runAll(ctx, nodes)
		for _, a := range r.order {
			report.Steps = append(report.Steps, a.report)
		}
		// The steps' work is safe by now, so trouble with the bookkeeping only warns.
		if err == nil {
			trouble = errors.Join(trouble, r.tidy(ctx))
		} else {
			_ = p.lake.Flush(context.WithoutCancel(ctx), func(*lake.Table) bool { return true }) // or else the next command does
		}
		if report.Unflushed = errors.Is(trouble, lake.ErrUnflushed); trouble != nil {
			report.Warnings = append(report.Warnings, "housekeeping will be tried again after the next run: "+trouble.Error())
		}
		return err
	})
}

// runAll makes one pass, and then its deliveries. What was done before an interruption is kept.
func (r *runner) runAll(ctx context.Context, nodes []*node) (trouble, err error) {
	err = r.withView(ctx, func(view *lake.View) error { return r.startActions(ctx, view) })
	r.pass = r.lake.Begin(r.request.command())
	defer r.pass.Close()
	if err == nil {
		err = r.pass.Announce(ctx)
	}
	if err != nil {
		return nil, err
	}
	interruption := func() error {
		if r.canceledAll.Load() {
			return errors.New("the run was canceled; the steps that had ended are kept")
		}
		return context.Cause(ctx)
	}
	for i := 0; i < len(nodes) && interruption() == nil; i++ {
		a := r.newAttempt(nodes[i])
		r.join(ctx, a)
		a.run(ctx)
		r.keep(a)
	}
	if interruption() == nil {
		trouble = r.audit(ctx)
	}
	if _ = r.pass.Commit(context.WithoutCancel(ctx)); interruption() == nil { // each step that it had fails with its error
		r.send(ctx)
	}
	for _, a := range r.order {
		a.noticeLoss(ctx)
	}
	if r.settle(); interruption() != nil {
		return nil, interruption()
	}
	return errors.Join(trouble, r.pass.End(ctx, r.unrecorded(ctx))), nil
}

// attempt is one step's turn in a run.
type attempt struct {
	*runner
	*node
	report    StepReport
	started   time.Time
	now       time.Time // the run's, unless an erasure leaves the step's clock where it was
	gate      hold.Gate // set while the work is gated
	committed bool      // since the gate was set
	behind    string    // names a step above that has failed or is blocked, if any
	passed    bool      // it had a turn past a failure, for consent, and still blocks its other readers

	// passedConsent is set when it has committed opt-outs although a check holds the rest.
	passedConsent bool
	// rereadRows is the part of a plan's estimate that is no change.
	rereadRows int64
	// onlyChecks is set when a plan expects work of the checks alone.
	onlyChecks bool
	// unjudged is set for a change that must get through: the checks follow it, and stop nothing.
	unjudged bool
	// note is kept with a derived step's versions.
	note string

	desk *desk // nil outside a pass
	// recorded is set when its report is in the history, or its pass. lost is the error with which that failed to commit,
	// until it is noticed, and then undone is set.
	recorded, undone bool
	lost             atomic.Pointer[error]
	wrote            bool
	written          []*lake.Table
	// sends is set when it delivers right after the pass, and afterPass hears whether that committed.
	sends     bool
	afterPass []func(committed bool)

	// What a Turn tells a scheduler.
	more, owes, newColumns bool
	clockWake              time.Duration
}

func (r *runner) newAttempt(n *node) *attempt {
	report := StepReport{Name: n.Name, Kind: n.Kind, Mode: Skipped, Engine: project.DuckDB, Streaming: n.streaming}
	return &attempt{runner: r, node: n, report: report, started: time.Now(), now: r.now}
}

// run builds the step, if it may, and decides about its delivery.
func (a *attempt) run(ctx context.Context) {
	if a.mayRun() {
		a.try(ctx, a.work)
	}
}

// try does some of the step's work, and puts its time and any failure in the report.
func (a *attempt) try(ctx context.Context, work func(context.Context) error) {
	a.started = time.Now().Add(-time.Duration(a.report.Seconds * float64(time.Second)))
	a.options.Observer.Started(a.Name)
	ctx, done := a.watchForCancel(ctx)
	defer done()
	switch err := work(ctx); {
	case err == nil:
	case errors.Is(context.Cause(ctx), errInterrupted):
		a.report.Mode, a.report.Reason, a.more = Skipped, errInterrupted.Error(), true
	case errors.Is(context.Cause(ctx), ErrCanceled):
		a.fail(ErrCanceled)
		a.report.Canceled, a.recorded = true, false
	default:
		a.fail(blameLease(ctx, err))
		a.recorded = false
	}
	if a.stopWatch(); !a.automatic {
		a.options.Observer.Finished(a.report)
	}
}

// blameLease puts the loss of a lease in place of whatever error the interrupted work gave.
func blameLease(ctx context.Context, err error) error {
	if err != nil && errors.Is(context.Cause(ctx), lake.ErrLeaseLost) {
		return lake.ErrLeaseLost
	}
	return err
}

func (a *attempt) stopWatch() {
	a.report.Seconds = math.Round(time.Since(a.started).Seconds()*1000) / 1000
}

func (a *attempt) forced() bool {
	return a.request.Full && (a.named[a.node] || len(a.request.Names) == 0)
}

func (a *attempt) block(format string, args ...any) {
	a.report.Mode, a.report.Blocked, a.report.Reason = Skipped, true, fmt.Sprintf(format, args...)
}

// mayRun says in the report why not.
func (a *attempt) mayRun() bool {
	if a.Schedule.IsManual() && !a.named[a.node] {
		a.report.Reason = "manual: it runs only when named"
		return false
	}
	if problems := slices.Concat(a.problems, a.checkProblems); project.HasFaults(problems) {
		a.report.Mode, a.report.Reason = Failed, DefinitionError(problems).Error()
		return false
	}
	if a.behind != "" && !a.passesFailures() {
		a.block("blocked by %s", a.behind)
		return false
	}
	switch {
	case a.isReady():
		return true
	case a.waitsFor == nil:
		a.report.Mode, a.report.Reason = Failed, "its definition has a fault; `tarn check` shows it"
	case a.waitsFor.hasOpenFields() && !a.waitsFor.connects():
		a.block("waits for the first file of %s", a.waitsFor.label())
	default:
		a.block("blocked by %s", a.waitsFor.label())
	}
	return false
}

func (a *attempt) work(ctx context.Context) error {
	err := a.gated(ctx, a.ID(), func(ctx context.Context) error {
		if err := a.build(ctx); err != nil {
			return err
		}
		return a.recheck(ctx)
	})
	if err != nil && !a.passedConsent || !a.delivers() || a.report.Blocked && !a.owesOptOuts(ctx) {
		return err
	}
	return errors.Join(err, a.sendOrOwe(ctx))
}

// build brings the step's own objects up to date.
func (a *attempt) build(ctx context.Context) error {
	if a.stream != nil {
		if err := a.withView(ctx, func(view *lake.View) error { return a.followName(ctx, view) }); err != nil || a.report.Blocked {
			return err
		}
	}
	if a.connects() {
		return a.withView(ctx, func(view *lake.View) error { return a.loadSource(ctx, view) })
	}
	if a.stream != nil {
		return a.loadAll(ctx)
	}
	if a.Operator != nil {
		return a.deriveOrPassConsent(ctx)
	}
	if a.inBranch {
		a.report.Reason = deliversNothing
	}
	return nil
}
