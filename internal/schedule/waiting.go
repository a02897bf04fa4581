package schedule

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
)

// waitingEdits are those that the running definitions lack because of a fault.
type waitingEdits []pipeline.WaitingEdit

func (w waitingEdits) warnings() (problems []project.Problem) {
	for _, e := range w {
		var warning project.Problem
		switch {
		case e.Before == nil:
			warning = project.Warningf(e.After.At, "is new, and does not run until the faults are mended")
		case e.After == nil:
			warning = project.Warningf(project.Position{}, "was removed, and goes on running until the faults are mended")
		default:
			warning = project.Warningf(e.After.At, "runs as it was before its edit, until the faults are mended")
		}
		problems = append(problems, warning.WithCode(project.EditWaits, "").Of(e.Subject()))
	}
	return problems
}

// Status is the running definitions', except that a step whose edit waits is not fresh.
func (s *Scheduler) Status(ctx context.Context) ([]pipeline.ObjectStatus, error) {
	s.mu.Lock()
	p, waiting := s.graph.Pipeline, s.waiting
	s.mu.Unlock()
	statuses, err := p.Status(ctx)
	for i, status := range statuses {
		isEdited := func(e pipeline.WaitingEdit) bool { return slices.Contains(e.Steps, step.ID(status.Kind, status.Name)) }
		if (status.State == pipeline.Fresh || status.ByClockOnly) && slices.ContainsFunc(waiting, isEdited) {
			statuses[i].State, statuses[i].ByClockOnly = pipeline.Stale, false
			statuses[i].Detail = "its edit waits until the project's faults are mended"
		}
	}
	return statuses, err
}

// runAsked makes a run that somebody asked for. It refuses to run a definition by name as it was before an edit.
func (s *Scheduler) runAsked(ctx context.Context, options pipeline.RunOptions) (*pipeline.RunReport, error) {
	s.mu.Lock()
	p, waiting, problems := s.graph.Pipeline, s.waiting, s.problems
	s.mu.Unlock()
	for _, e := range waiting {
		if slices.ContainsFunc(options.Names, func(name string) bool { return isNamed(e, name) }) {
			return nil, fmt.Errorf("nothing ran, since the edit of %s waits until this is mended:\n%w", e.Subject(), pipeline.DefinitionError(problems))
		}
	}
	report, err := p.Run(ctx, options)
	if err == nil {
		for _, warning := range waiting.warnings() {
			report.Warnings = append(report.Warnings, warning.Message)
		}
	}
	return report, err
}

func isNamed(e pipeline.WaitingEdit, name string) bool {
	return strings.EqualFold(e.Name, name) || slices.Contains(e.Steps, step.ID(step.Mapping, name))
}
