package pipeline

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/tarndata/tarn/internal/activate"
	"github.com/tarndata/tarn/internal/lake"
)

// A pass gives steps their turns over one view of the lake and each other's pending changes, and then commits once.
// What a step sends, or tells its source, comes after that.

// desk is where an attempt reads and commits. A scheduler moves a slow attempt to another pass while it works.
type desk struct {
	mutex sync.Mutex
	pass  *lake.Pass
	// moving, if set, is closed once pass is the new one.
	moving chan struct{}
}

func (d *desk) use(ctx context.Context, use func(*lake.Pass) error) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if moving := d.moving; moving != nil {
		d.mutex.Unlock()
		<-moving
		d.mutex.Lock()
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return use(d.pass)
}

// leave ends the use of the present pass. Call arrive with the next.
func (d *desk) leave() (arrive func(*lake.Pass)) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.moving = make(chan struct{})
	return func(pass *lake.Pass) {
		d.pass = pass
		close(d.moving)
	}
}

// withView lends the lake as the attempt's pass has left it, with the step's own work committed.
func (a *attempt) withView(ctx context.Context, use func(*lake.View) error) error {
	if a.committed && a.desk != nil {
		if err := a.commitNow(ctx); err != nil {
			return err
		}
	}
	return a.withLatestView(ctx, use)
}

// withLatestView is withView for looking only, so that the step's own work may still be pending.
func (a *attempt) withLatestView(ctx context.Context, use func(*lake.View) error) error {
	if a.desk == nil {
		return a.Pipeline.withView(ctx, use)
	}
	var view *lake.View
	err := a.desk.use(ctx, func(pass *lake.Pass) (err error) {
		view, err = pass.View(ctx)
		return err
	})
	if err != nil {
		return err
	}
	defer view.Close()
	return use(view)
}

// commit is the one place where a step's work enters its pass. The step's report goes in with it, unless more follows.
func (a *attempt) commit(ctx context.Context, commit lake.Commit, last bool) (err error) {
	if err := a.judge(ctx, &commit); err != nil {
		lake.Discard(ctx, commit.Writes)
		a.report.forgetChanges()
		return err
	}
	if last = last && (!a.automatic || a.report.isNews()); last {
		a.stopWatch()
		commit.Report = a.report.encode()
	}
	for _, write := range commit.Writes {
		if err == nil && write != nil && write.RetypesKey() {
			_, err = a.prepareDeliveries(ctx, activate.Keys, named(write.Name))
		}
	}
	switch commit.Step = a.ID(); {
	case err != nil:
	case a.desk == nil:
		err = a.lake.Commit(ctx, commit)
	default:
		err = a.desk.use(ctx, func(pass *lake.Pass) error {
			return pass.Add(ctx, commit, func(err error) {
				if err != nil {
					a.lost.Store(&err)
				}
			})
		})
	}
	if err != nil {
		a.report.forgetChanges()
		return err
	}
	a.recorded, a.committed, a.wrote = last, true, a.wrote || len(commit.Writes) > 0
	return nil
}

// commitNow makes the pass's work so far durable, for a step that has to tell its source.
func (a *attempt) commitNow(ctx context.Context) error {
	err := a.desk.use(ctx, func(pass *lake.Pass) error { return pass.Commit(ctx) })
	if lost := a.lost.Load(); lost != nil {
		return *lost
	}
	return err
}

func (s *StepReport) forgetChanges() { s.Inserted, s.Updated, s.Deleted, s.Rejected = 0, 0, 0, 0 }

// noticeLoss fails an attempt that has ended, if its pass has since failed to commit its work.
func (a *attempt) noticeLoss(ctx context.Context) {
	if err := a.lost.Swap(nil); err != nil {
		a.fail(blameLease(ctx, *err))
		a.report.forgetChanges()
		a.recorded, a.wrote, a.owes, a.sends, a.undone = false, false, false, false, true
	}
}

// join enters an attempt in the runner's pass, with what became of the steps above it.
func (r *runner) join(ctx context.Context, a *attempt) {
	for _, upstream := range a.upstream {
		above := r.attempts[upstream]
		if above == nil || a.behind != "" {
			continue
		}
		if above.noticeLoss(ctx); above.report.Mode == Failed || above.report.Blocked || above.passed {
			a.behind = upstream.label()
		}
	}
	if r.pass != nil {
		a.desk = &desk{pass: r.pass}
	}
}

// keep notes an attempt whose work has ended.
func (r *runner) keep(a *attempt) {
	r.attempts[a.node], r.order, a.desk = a, append(r.order, a), nil
}

// unrecorded gives the reports that went in with no commit. An automatic run keeps only news.
func (r *runner) unrecorded(ctx context.Context) (reports []json.RawMessage) {
	for _, a := range r.order {
		if a.noticeLoss(ctx); !a.recorded && (!r.automatic || a.report.isNews()) {
			reports, a.recorded = append(reports, a.report.encode()), true
		}
	}
	return reports
}

// send makes the deliveries that cannot be left to a scheduler, now that the pass has committed.
func (r *runner) send(ctx context.Context) {
	for _, a := range r.order {
		if a.noticeLoss(ctx); a.sends && ctx.Err() == nil {
			a.try(ctx, a.deliverInTurn)
		}
	}
}

// settle tells the sources what became of their changes, and the observer of each step.
func (r *runner) settle() {
	for _, a := range r.order {
		for _, tell := range a.afterPass {
			tell(!a.undone)
		}
		if slices.Contains(a.renamed, a.ID()) && a.report.Mode == Skipped {
			a.report.Reason = "renamed from " + a.renamedFrom.Value + "; " + a.report.Reason
		}
		if r.automatic {
			a.options.Observer.Finished(a.report)
		}
	}
}
