package pipeline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/activate"
	"github.com/tarndata/tarn/internal/hold"
	"github.com/tarndata/tarn/internal/lake"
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
	id      int64
	reports map[*node]StepReport
	// recorded marks the steps whose report went in with their commit.
	recorded map[*node]bool
	// passed marks the steps that ran past a failure, for consent. They still block their other readers.
	passed map[*node]bool
	// automatic marks a scheduler's run: see Graph.Round.
	automatic bool
	listener  *listener         // nil unless streams may be followed
	notes     map[string]string // the lake's; nil until they are read
	renamed   []string          // the ids of the steps that this run has carried over from other names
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
		reports: map[*node]StepReport{}, recorded: map[*node]bool{}, passed: map[*node]bool{},
	}
}

// Run brings objects up to date. A failed step is in the report, not the error: it advances nothing, and blocks
// only what depends on it.
func (p *Pipeline) Run(ctx context.Context, options RunOptions) (*RunReport, error) {
	if options.Accept && len(options.Names) == 0 {
		return &RunReport{Steps: []StepReport{}}, errors.New("name the step whose change to accept, as in `tarn run NAME --accept`; `tarn status` shows which are held")
	}
	go p.startEngine() // while the definitions compile
	report := &RunReport{Steps: []StepReport{}}
	err := p.exclusively(ctx, func() error {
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
		if err := r.startActions(ctx); err != nil {
			return err
		}
		if r.id, err = p.lake.BeginRun(ctx, options.command()); err != nil {
			return err
		}
		for _, n := range nodes {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			report.Steps = append(report.Steps, r.runStep(ctx, n))
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		// The steps' work is safe by now, so trouble with the bookkeeping only warns.
		err = errors.Join(r.audit(ctx, nodes), r.finish(ctx, nodes), r.tidy(ctx))
		for i, n := range nodes {
			report.Steps[i] = r.reports[n]
		}
		if err != nil {
			report.Warnings = append(report.Warnings, "housekeeping will be tried again after the next run: "+err.Error())
		}
		return nil
	})
	return report, err
}

func (r *runner) finish(ctx context.Context, nodes []*node) error {
	for _, n := range nodes {
		if !r.recorded[n] {
			if err := r.lake.Record(ctx, r.id, r.reports[n].encode()); err != nil {
				return err
			}
		}
	}
	return r.lake.EndRun(ctx, r.id)
}

// attempt is one step's turn in a run.
type attempt struct {
	*runner
	*node
	report    StepReport
	started   time.Time
	gate      hold.Gate // set while the work is gated
	committed bool      // since the gate was set
	behind    string    // names a step above that has failed or is blocked, if any
	// What a Turn tells a scheduler.
	more, owes bool
	clockWake  time.Duration
}

func (r *runner) newAttempt(n *node) *attempt {
	report := StepReport{Name: n.Name, Kind: n.Kind, Mode: Skipped, Engine: project.DuckDB, Streaming: n.streaming}
	return &attempt{runner: r, node: n, report: report, started: time.Now()}
}

func (r *runner) runStep(ctx context.Context, n *node) StepReport {
	a := r.newAttempt(n)
	a.run(ctx, a.work)
	return a.report
}

func (a *attempt) run(ctx context.Context, work func(context.Context) error) {
	if a.mayRun() {
		a.options.Observer.Started(a.Name)
		if err := work(ctx); err != nil {
			a.fail(blameLease(ctx, err))
			a.recorded[a.node] = false
		}
	}
	if slices.Contains(a.renamed, a.ID()) && a.report.Mode == Skipped {
		a.report.Reason = "renamed from " + a.renamedFrom.Value + "; " + a.report.Reason
	}
	a.stopWatch()
	a.reports[a.node] = a.report
	a.options.Observer.Finished(a.report)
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
	if project.HasFaults(a.problems) {
		a.report.Mode, a.report.Reason = Failed, DefinitionError(a.problems).Error()
		return false
	}
	for _, upstream := range a.upstream {
		if report := a.reports[upstream]; a.behind == "" && (report.Mode == Failed || report.Blocked || a.passed[upstream]) {
			a.behind = upstream.label()
		}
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
	if err := a.gated(ctx, a.ID(), a.build); err != nil || a.Delivery == nil || a.report.Blocked && !a.owesOptOuts(ctx) {
		return err
	}
	return a.deliverOrOwe(ctx)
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
		return a.withView(ctx, func(view *lake.View) error { return a.derive(ctx, view) })
	}
	return nil
}

// commit is the one place where a step's work becomes real. The step's report goes in with it, unless more follows.
func (a *attempt) commit(ctx context.Context, commit lake.Commit, last bool) error {
	if last = last && (!a.automatic || a.report.isNews()); last {
		if err := a.begin(ctx); err != nil {
			return err
		}
		a.stopWatch()
		commit.Report = a.report.encode()
	}
	for _, write := range commit.Writes {
		if write == nil || !write.RetypesKey() {
			continue
		}
		if _, err := a.prepareDeliveries(ctx, activate.Keys, named(write.Name)); err != nil {
			return err
		}
	}
	commit.Step, commit.Run = a.ID(), a.id
	if err := a.lake.Commit(ctx, commit); err != nil {
		a.report.Inserted, a.report.Updated, a.report.Deleted, a.report.Rejected = 0, 0, 0, 0
		return err
	}
	a.recorded[a.node], a.committed = last, true
	return nil
}
