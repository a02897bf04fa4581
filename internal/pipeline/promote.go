package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/project"
)

// PromoteReport says what a parent has taken from its branch.
type PromoteReport struct {
	Parent   string   `json:"parent"`
	Edits    []string `json:"edits"`
	Warnings []string `json:"warnings,omitempty"`
}

// Promote gives the parent the branch's edits, all at once or none. Unless forced, it refuses what fails or is held here.
// The parent's next run, or its server, builds them.
func (p *Pipeline) Promote(ctx context.Context, force bool) (*PromoteReport, error) {
	return p.PromoteIf(ctx, force, func(*project.Draft) error { return nil })
}

// PromoteIf is Promote, unless review refuses the parent's merged definitions. It sees them before they are compiled.
func (p *Pipeline) PromoteIf(ctx context.Context, force bool, review func(*project.Draft) error) (_ *PromoteReport, err error) {
	if err := p.requireBranch(); err != nil {
		return nil, err
	}
	report := &PromoteReport{Parent: p.mark.Parent, Edits: []string{}}
	if report.Warnings, err = p.checkPromotable(ctx, force); err != nil {
		return nil, err
	}
	edited, err := project.TextsOf(p.Project)
	if err != nil {
		return nil, err
	}
	parent, err := Open(ctx, p.mark.Parent, Options{Now: p.options.Now, Memory: p.options.Memory})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, parent.Close()) }()
	draft := project.NewDraft(p.mark.Parent)
	edits, err := draft.Merge(p.mark.Base, edited)
	if _, conflicts := errors.AsType[project.ConflictError](err); conflicts {
		return nil, fmt.Errorf("nothing was promoted, since %w; make them agree, here or in %s, and promote again", err, p.mark.Parent)
	} else if err != nil {
		return nil, err
	}
	if err := review(draft); err != nil {
		return nil, err
	}
	if err := parent.checkMerged(ctx, draft); err != nil {
		return nil, err
	}
	if err := draft.SaveTogether(); err != nil {
		return nil, err
	}
	report.Edits, p.mark.Base = append(report.Edits, edits...), edited
	return report, p.mark.write(p.Project.Dir)
}

func (p *Pipeline) checkPromotable(ctx context.Context, force bool) (warnings []string, err error) {
	statuses, err := p.Status(ctx)
	if err != nil {
		return nil, err
	}
	for _, s := range statuses {
		switch {
		case (s.State == Failing || s.State == Held) && !force:
			return nil, fmt.Errorf("nothing was promoted, since %s %s is %s in this branch: %s\nMend that, or use `tarn promote --force`", s.Kind, s.Name, s.State, s.Detail)
		case (s.State == Stale || s.State == NotBuilt) && !s.ByClockOnly && len(warnings) == 0:
			warnings = append(warnings, fmt.Sprintf("%s %s has not run in this branch as it is now defined, so no diff has shown its effect", s.Kind, s.Name))
		}
	}
	return warnings, nil
}

// checkMerged refuses definitions with a fault that the project does not have now, or that put its lake elsewhere.
func (p *Pipeline) checkMerged(ctx context.Context, draft *project.Draft) error {
	merged := p.Drafted(draft)
	problems, _, err := merged.Check(ctx, false)
	if err != nil {
		return err
	}
	known, _, err := p.Check(ctx, false)
	if err != nil {
		return err
	}
	problems = slices.DeleteFunc(append(problems, p.movedLake(merged.Project)...), func(problem project.Problem) bool {
		return slices.ContainsFunc(known, func(old project.Problem) bool { return old.Message == problem.Message })
	})
	if project.HasFaults(problems) {
		return fmt.Errorf("nothing was promoted, since the merged definitions would have faults in %s:\n%w", p.Project.Dir, DefinitionError(problems))
	}
	return nil
}
