package pipeline

import (
	"context"

	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/operator/step"
)

// audit lets the steps that changed rows add warnings to their reports, now that every object is current.
// A step makes at most one version of each output in a run.
func (r *runner) audit(ctx context.Context) error {
	for _, a := range r.order {
		if a.noticeLoss(ctx); a.Audit == nil || a.report.Inserted+a.report.Updated == 0 {
			continue
		}
		view, err := r.pass.View(ctx)
		if err != nil {
			return err
		}
		err = r.withSession(func(session engine.Session) error {
			env := &step.AuditEnv{View: view, Session: session, Since: map[string]int64{}}
			for _, name := range a.Writes {
				env.Since[name.ID()] = view.Table(name).Version - 1
			}
			warnings, err := a.Audit(ctx, env)
			a.report.Warnings, a.report.RowsRead = append(a.report.Warnings, warnings...), a.report.RowsRead+env.RowsRead
			return err
		})
		if view.Close(); err != nil {
			return err
		}
	}
	return nil
}
