package api

import (
	"context"
	"errors"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/edit"
	"github.com/tarndata/tarn/internal/server/query"
)

type branchList struct {
	Branches []pipeline.Branch `json:"branches"`
}

// BranchPath names a branch.
type BranchPath struct {
	ID string `path:"id"`
}

type branchRowsRequest struct {
	BranchPath
	Object string `path:"object"`
	Paging
}

type branchReport struct {
	pipeline.DiffReport
	Edits     []string                `json:"edits" doc:"The definitions and files that promoting would save"`
	Conflicts []string                `json:"conflicts,omitempty" doc:"Those that the project has edited too, which stop that"`
	Stopped   []pipeline.ObjectStatus `json:"stopped,omitempty" doc:"What has failed or is held in the branch, which stops it unless it is forced"`
}

// withBranch lends a branch to one request at a time, since each has an engine of its own.
type withBranch func(ctx context.Context, id string, use func(*pipeline.Pipeline) error) error

func (a *API) addBranches() {
	turn := make(chan struct{}, 1)
	inTurn := func(ctx context.Context, work func() error) error {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
			return work()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	var with withBranch = func(ctx context.Context, id string, use func(*pipeline.Pipeline) error) error {
		return inTurn(ctx, func() error { return a.Scheduler.Pipeline().WithBranch(ctx, id, use) })
	}
	add(a, auth.Admin, "GET /branches", "listBranches", "List the project's branches",
		func(ctx context.Context, _ *none) (r branchList, err error) {
			r.Branches, err = a.Scheduler.Pipeline().Branches(ctx)
			return r, err
		})
	add(a, auth.Admin, "POST /definitions/{section}/{name}/try", "tryDefinition", "Save a definition in a new branch, and not in the project",
		func(ctx context.Context, in *draftRequest) (pipeline.Branch, error) {
			return a.Editor.Try(ctx, in.Name, in.Body.TakeOver, in.putIn)
		})
	add(a, auth.Admin, "POST /branches/{id}/run", "runBranch", "Bring a branch up to date, with the manual steps that its edits concern", with.run)
	add(a, auth.Admin, "GET /branches/{id}", "diffBranch", "Show a branch's edits, and the rows that they change", with.report)
	add(a, auth.Admin, "GET /branches/{id}/objects/{object}", "diffRows", "Read the rows of one object that differ in a branch",
		func(ctx context.Context, in *branchRowsRequest) (page Page, err error) {
			err = query.Logged(ctx, a.Queries.Log, func(ctx context.Context) error {
				return with(ctx, in.ID, func(branch *pipeline.Pipeline) error {
					return branch.DiffRows(ctx, in.Object, page.filler(ctx, in.Offset, in.Limit))
				})
			})
			return page, err
		})
	add(a, auth.Admin, "POST /branches/{id}/promote", "promote", "Save a branch's edits in the project",
		func(ctx context.Context, in *struct {
			BranchPath
			Force bool `query:"force" doc:"Although a step has failed or is held in the branch"`
		}) (report *pipeline.PromoteReport, err error) {
			err = inTurn(ctx, func() error {
				report, err = a.Editor.Promote(ctx, in.ID, in.Force)
				return err
			})
			return report, err
		})
	register(a, operation(auth.Admin, "DELETE /branches/{id}", "discardBranch", "Drop a branch"),
		func(ctx context.Context, in *BranchPath) (*none, error) {
			return &none{}, inTurn(ctx, func() error { return a.Scheduler.Pipeline().DiscardBranch(ctx, in.ID) })
		})
}

// putIn writes a graph as the builder saves one, in its file's own wrapping.
func (in *draftRequest) putIn(draft *edit.Draft) error {
	if err := draft.Expect(in.Section, in.Name, in.Body.Revision); err != nil {
		return err
	}
	if in.Section == "transforms" && graphFile(in.Body.Settings) != "" && in.Body.Text != "" {
		return GraphDraft{Settings: in.Body.Settings, Document: in.Body.Text}.putIn(draft, in.Name)
	}
	return draft.Put(in.Section, in.Name, in.Body.Settings, in.Body.Text)
}

func (with withBranch) run(ctx context.Context, in *BranchPath) (report *pipeline.RunReport, err error) {
	err = with(ctx, in.ID, func(branch *pipeline.Pipeline) error {
		report, err = branch.RunEdits(ctx)
		return err
	})
	return report, err
}

func (with withBranch) report(ctx context.Context, in *BranchPath) (r branchReport, err error) {
	err = with(ctx, in.ID, func(branch *pipeline.Pipeline) error {
		diff, err := branch.Diff(ctx)
		if err != nil {
			return err
		}
		r.DiffReport = *diff
		edits, err := branch.Edits()
		if r.Conflicts, _ = errors.AsType[project.ConflictError](err); err != nil && r.Conflicts == nil {
			return err
		}
		r.Edits = append([]string{}, edits...)
		statuses, err := branch.Status(ctx)
		for _, status := range statuses {
			if status.State == pipeline.Failing || status.State == pipeline.Held {
				r.Stopped = append(r.Stopped, status)
			}
		}
		return err
	})
	return r, err
}
