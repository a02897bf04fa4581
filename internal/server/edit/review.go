package edit

import (
	"context"

	"github.com/tarndata/tarn/internal/project"
)

// PlacedProblem is a problem of one definition, with its place among that definition's settings.
type PlacedProblem struct {
	project.Problem
	project.Spot
}

// Review is Check, and also lists every problem of one definition, whether or not the draft adds it.
func (e *Editor) Review(ctx context.Context, draft *Draft, section, name string) (added []project.Problem, own []PlacedProblem, err error) {
	all, _, err := draft.Over(e.scheduler.Pipeline()).Check(ctx, false)
	if err != nil {
		return nil, nil, err
	}
	own = []PlacedProblem{}
	for _, problem := range all {
		if spot, within := draft.files.Pinpoint(section, name, problem.At); within {
			own = append(own, PlacedProblem{problem, spot})
		}
	}
	added, err = e.unsaved(ctx, all)
	return added, own, err
}
