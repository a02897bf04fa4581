package edit

import (
	"context"
	"errors"
	"net/http"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/server/route"
)

// Try makes a change in a new branch, which is named after the word, and runs nothing. It refuses what Save would.
func (e *Editor) Try(ctx context.Context, word string, takeOver bool, change func(*Draft) error) (branch pipeline.Branch, err error) {
	draft := e.Draft()
	if err := change(draft); err != nil {
		return branch, err
	}
	if !takeOver {
		if err := e.RefuseTakeOver(ctx, draft); err != nil {
			return branch, err
		}
	}
	if problems, err := e.Check(ctx, draft); err != nil {
		return branch, err
	} else if project.HasFaults(problems) {
		return branch, pipeline.DefinitionError(problems)
	}
	parent := e.scheduler.Pipeline().Reloaded()
	if branch, err = parent.NewOwnBranch(ctx, word); err != nil {
		return branch, err
	}
	draft = &Draft{files: project.NewDraft(branch.Dir), dir: branch.Dir}
	if err = change(draft); err == nil {
		err = draft.files.Save()
	}
	if err != nil {
		return branch, errors.Join(err, parent.DiscardBranch(context.WithoutCancel(ctx), branch.ID))
	}
	return branch, nil
}

// Promote saves a branch's edits in the project, if they send no secret where a client's edit could not.
func (e *Editor) Promote(ctx context.Context, id string, force bool) (report *pipeline.PromoteReport, err error) {
	err = e.alone(ctx, func() error {
		return e.scheduler.Pipeline().WithBranch(ctx, id, func(branch *pipeline.Pipeline) error {
			report, err = branch.PromoteIf(ctx, force, func(merged *project.Draft) error {
				return (&Draft{files: merged, dir: e.dir}).checkSecrets()
			})
			return err
		})
	})
	if _, conflicts := errors.AsType[project.ConflictError](err); conflicts {
		err = route.Errorf(http.StatusConflict, "%w", err)
	}
	return report, err
}
