package pipeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
)

// RollbackReport says what a rollback did, or would do.
type RollbackReport struct {
	Stream   string `json:"stream"`
	To       int64  `json:"to"`
	Version  int64  `json:"version" doc:"The one that has those rows again"`
	DryRun   bool   `json:"dry_run,omitempty"`
	Inserted int64  `json:"inserted"`
	Updated  int64  `json:"updated"`
	Deleted  int64  `json:"deleted"`
	// Undone lists the files that do not load again.
	Undone   []string `json:"files_undone"`
	Warnings []string `json:"warnings,omitempty"`
}

// Rollback commits a new version of a stream with an earlier one's rows. The next run passes it on like any change.
func (p *Pipeline) Rollback(ctx context.Context, stream string, version int64, dryRun bool) (*RollbackReport, error) {
	report := &RollbackReport{To: version, DryRun: dryRun, Undone: []string{}}
	err := p.exclusively(ctx, func() error {
		ctx, done := p.lake.WhileLocked(ctx)
		defer done()
		r, n, err := p.prepareRollback(ctx, stream)
		if err != nil {
			return err
		}
		r.pass = p.lake.Begin(fmt.Sprintf("rollback %s --to %d", n.Name, version))
		a := r.newAttempt(n)
		r.join(ctx, a)
		a.unjudged, report.Stream = true, n.Name
		err = a.withView(ctx, func(view *lake.View) error {
			return a.withIngestEnv(ctx, view, func(env ingest.Env) error { return a.rollback(ctx, env, report) })
		})
		if err == nil {
			err = r.pass.End(ctx, nil)
		}
		if r.pass.Close(); err != nil || dryRun {
			return err
		}
		return p.tidy(ctx)
	})
	return report, err
}

func (p *Pipeline) prepareRollback(ctx context.Context, stream string) (*runner, *node, error) {
	if err := p.requireWellFormed(); err != nil {
		return nil, nil, err
	}
	if err := p.RequireNoErasure(ctx); err != nil { // the past may still hold its people
		return nil, nil, err
	}
	if _, err := p.carryRenames(ctx); err != nil {
		return nil, nil, err
	}
	r, nodes, err := p.prepare(ctx, RunOptions{Names: []string{stream}})
	if err != nil {
		return nil, nil, notFound{err}
	}
	at := slices.IndexFunc(nodes, func(n *node) bool { return r.named[n] && n.source != nil })
	switch {
	case at < 0:
		return nil, nil, fmt.Errorf("%s is not a stream, and follows what it reads; roll back that stream, or undo the edit", stream)
	case nodes[at].stream == nil:
		return nil, nil, DefinitionError(nodes[at].problems)
	}
	return r, nodes[at], nil
}

func (a *attempt) rollback(ctx context.Context, env ingest.Env, report *RollbackReport) error {
	view := env.View
	table := view.Table(a.Writes[0])
	switch {
	case table == nil || table.Version == 0:
		return fmt.Errorf("%s has loaded no rows, so there is nothing to roll back", a.Name)
	case report.To >= table.Version || report.To < 0:
		return fmt.Errorf("%s is at version %d; choose an earlier one, which `tarn changes %[1]s` helps to find", a.Name, table.Version)
	}
	state, err := view.Step(ctx, a.ID())
	if err != nil {
		return err
	}
	undone, err := a.stream.Rollback(ctx, env, state, report.To)
	if err != nil {
		return err
	}
	a.report.follow(decision{Incremental, step.InputChanged, undone.Note})
	a.report.count(undone.Writes)
	a.report.RowsRead, a.report.Warnings = undone.RowsRead, slices.Concat(undone.Warnings, a.keptBelow())
	report.Inserted, report.Updated, report.Deleted = a.report.Inserted, a.report.Updated, a.report.Deleted
	report.Version, report.Undone, report.Warnings = table.Version+min(1, a.report.Changed()), append(report.Undone, undone.Undone...), a.report.Warnings
	if report.DryRun {
		lake.Discard(ctx, undone.Writes)
		return nil
	}
	return a.commit(ctx, lake.Commit{Revision: state.Revision, Writes: undone.Writes, Set: undone.Set, Note: undone.Note}, true)
}

// keptBelow warns of the objects that keep what they got from the undone versions.
func (a *attempt) keptBelow() (warnings []string) {
	for _, n := range a.graph.nodes {
		program, planned := n.Operator.(*delta.Program)
		if !planned || !n.follows(a.node, map[*node]bool{}) {
			continue
		}
		for _, table := range n.tables {
			if program.Keeps(table.Name) {
				warnings = append(warnings, fmt.Sprintf("%s has write: %s or %s, so it keeps rows from the undone versions", table.Name, project.Upsert, project.History))
			}
		}
	}
	return warnings
}
