package pipeline

import (
	"context"
	"slices"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// HasRun reports whether the lake holds anything of the step of that name.
func (p *Pipeline) HasRun(ctx context.Context, kind step.Kind, name string) (hasRun bool, err error) {
	err = p.withView(ctx, func(view *lake.View) error {
		stored, err := storedSteps(ctx, view)
		hasRun = slices.Contains(stored, step.ID(kind, name))
		return err
	})
	return hasRun, err
}

// FinishRenames waits for the passes under way, and then stores each renamed step under its new name, as a run would.
func (p *Pipeline) FinishRenames(ctx context.Context) error {
	return p.exclusively(ctx, func() error {
		ctx, done := p.lake.WhileLocked(ctx)
		defer done()
		_, err := p.carryRenames(ctx)
		return err
	})
}

// TakenOver describes what is kept without a definition, and that an edit would begin to use: objects, and actions' places
// in their feeds. It leaves out objects that a step which is still defined wrote itself, and model objects that are mapped again.
func (p *Pipeline) TakenOver(ctx context.Context, edited *Pipeline) (kept []string, err error) {
	before, _ := p.declare()
	after, _ := edited.declare()
	err = p.withRenamedView(ctx, func(view *lake.View) error {
		for _, table := range view.Tables() {
			name := table.Schema.Name
			writer := writerOf(after, name)
			if name.Layer == schema.State || writer == nil || writerOf(before, name) != nil {
				continue
			}
			isDefined := slices.ContainsFunc(before, func(n *node) bool { return n.ID() == writer.ID() })
			if table.Writer != writer.ID() || !isDefined && writer.Kind != step.Mapping {
				kept = append(kept, name.String()+" ("+render.Counted(table.Rows, "row")+")")
			}
		}
		for _, n := range after {
			if n.Kind != step.Action || n.saysRenamed() || slices.ContainsFunc(before, func(other *node) bool { return other.ID() == n.ID() }) {
				continue
			}
			if state, err := view.Step(ctx, deliveryID(n.ID())); err != nil {
				return err
			} else if state.Values[deliveredTableKey] != "" {
				kept = append(kept, "the place of "+n.label()+", so that it would send every change since that was removed")
			}
		}
		return nil
	})
	return kept, err
}
