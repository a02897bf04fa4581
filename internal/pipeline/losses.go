package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// leftBehind lists the objects that hold the rows of streams which are no longer defined.
func (a *attempt) leftBehind(view *lake.View) (tables []*lake.Table) {
	for _, table := range view.Tables() {
		name := table.Schema.Name
		if name.Layer == schema.Lake && table.Rows > 0 && strings.HasPrefix(table.Writer, step.ID(step.Stream, "")) && a.graph.writers[name.ID()] == nil {
			tables = append(tables, table)
		}
	}
	return tables
}

// checkNewName holds the first load of a stream that seems to be another under a new name, when that one has rows
// which the load cannot give. What reads the stream would lose them.
func (a *attempt) checkNewName(ctx context.Context, view *lake.View) error {
	if view.Table(a.Writes[0]) != nil {
		return nil
	}
	for _, old := range a.leftBehind(view) {
		state, err := view.Step(ctx, old.Writer)
		if err != nil {
			return err
		}
		alike, lacks := a.stream.TakesOver(ctx, state)
		if lacks && !alike {
			alike, err = a.takesReadersOf(ctx, view, old)
		}
		if err == nil && alike && lacks {
			name := old.Schema.Name.Object
			err = a.gate.Check(&hold.Hold{
				Code: hold.ValuesDropped, Rows: old.Rows, Change: hold.Identify(old.UUID, old.Version),
				Effect: fmt.Sprintf("it seems to replace the stream %s, and would start without the %s stored there, which cannot all be loaded again", name, render.Counted(old.Rows, "row")),
				Remedy: fmt.Sprintf("write `renamed_from: %s` on it to carry them over", name),
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// takesReadersOf reports whether a step that last read the other object now reads this stream.
func (a *attempt) takesReadersOf(ctx context.Context, view *lake.View, other *lake.Table) (bool, error) {
	for _, reader := range a.graph.nodes {
		if !slices.Contains(reader.upstream, a.node) {
			continue
		}
		for _, id := range []string{reader.ID(), deliveryID(reader.ID())} {
			state, err := view.Step(ctx, id)
			if _, read := state.Cursors[other.Schema.Name.ID()]; read || err != nil {
				return read, err
			}
		}
	}
	return false, nil
}

// foreseeLosses gives the hold that an edit of a stream would meet. It does not work out again one that stands.
func (a *attempt) foreseeLosses(ctx context.Context, view *lake.View, work *ingest.Work) error {
	if err := a.checkNewName(ctx, view); err != nil || !a.stream.MayLose(work) {
		return err
	}
	if shown, err := a.standing(ctx, a.ID()); err != nil || shown.Cause == a.streamCause(view, work) {
		return err
	}
	return a.withIngestEnv(ctx, view, func(env ingest.Env) error {
		env.Progress, env.Screens = nil, nil
		return a.stream.Foresee(ctx, env, work)
	})
}

func (a *attempt) streamCause(view *lake.View, work *ingest.Work) string {
	return hold.Identify(a.stream.Identify(work), len(a.leftBehind(view)), a.checksCause(view))
}

// followName comes before a stream's load. It brings a connector's stored rows under new names in a commit of its own,
// so that the source is not read again.
func (a *attempt) followName(ctx context.Context, view *lake.View) error {
	if err := a.checkNewName(ctx, view); err != nil || !a.connects() {
		return err
	}
	state, err := view.Step(ctx, a.ID())
	if err != nil || !a.stream.Relabels(state) || a.superseded(true) {
		return err
	}
	return a.withIngestEnv(ctx, view, func(env ingest.Env) error {
		outcome, err := a.stream.Relabel(ctx, env, state)
		if err != nil {
			return err
		}
		a.report.Mode = Incremental
		a.report.count(outcome.Writes)
		return a.commit(ctx, lake.Commit{Revision: state.Revision, Writes: outcome.Writes, Set: a.withLinks(outcome.Set, state), Note: outcome.Note}, false)
	})
}
