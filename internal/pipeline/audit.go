package pipeline

import (
	"context"

	"github.com/tarndata/tarn/internal/engine/duck"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/step"
)

// audit lets the steps that changed rows add warnings to their reports, now that every object is current.
// A step makes at most one version of each output in a run.
func (r *runner) audit(ctx context.Context, nodes []*node) error {
	for _, n := range nodes {
		report := r.reports[n]
		if n.Audit == nil || report.Inserted+report.Updated == 0 {
			continue
		}
		err := r.Read(ctx, func(view *lake.View, session *duck.Session) error {
			env := &step.AuditEnv{View: view, Session: session, Since: map[string]int64{}}
			for _, name := range n.Writes {
				env.Since[name.ID()] = view.Table(name).Version - 1
			}
			warnings, err := n.Audit(ctx, env)
			report.Warnings, report.RowsRead = append(report.Warnings, warnings...), report.RowsRead+env.RowsRead
			r.reports[n] = report
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
