package ingest

import (
	"context"
	"fmt"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// A detached stream is one in a branch. It has its stored rows and no source, so its only work is an edit.

// CompileDetached is Compile for a stream that must not look at its files, inbox or source.
func CompileDetached(ctx context.Context, p *project.Project, source *project.Stream, stored *schema.Table, state lake.StepState) (*Stream, []project.Problem) {
	s, problems := (&compiler{Stream: &Stream{source: source, detached: true}}).compile(ctx, p, stored, state, nil)
	if s != nil {
		s.pattern, s.inbox, s.wiring = pattern{}, nil, nil
	}
	return s, problems
}

// Detached reports whether the stream came from CompileDetached.
func (s *Stream) Detached() bool { return s.detached }

func (s *Stream) pendingEdit(past *ledger) *Work {
	w := &Work{past: past, Reason: "a branch reads no source"}
	if past.Definition == nil {
		w.makeFull(step.FirstBuild)
	} else if !past.Definition.equal(s.definition) {
		w.makeFull(step.DefinitionChanged)
	}
	return w
}

// stageEdit carries the stored rows over to the new definition, as far as they alone allow.
func (s *Stream) stageEdit(ctx context.Context, env Env, work *Work) (*Outcome, error) {
	none := merge.NewEvents(s.definition.schemaFields(), false)
	load := merge.Load{Lake: env.Lake, View: env.View, Session: env.Session, Indexes: env.Indexes, Events: none}
	warning := "a branch reads no source, so this new stream stays empty until it is promoted"
	if base := env.View.Table(s.Table.Name); base != nil && work.past.Definition != nil {
		m := &migration{Stream: s, edit: s.compareWith(work.past.Definition), env: env, base: base}
		err := m.convertStored(ctx)
		if err == nil && m.rekeyed {
			err = m.checkKey(ctx)
		}
		if err != nil {
			return nil, err
		}
		load.Stored, load.Formerly, warning = m.result(), m.formerNames(s), m.unknownWithoutSource()
	}
	target := s.target(work.past.Era)
	target.Replace, target.Order = false, merge.Order{Key: s.order.Key, Modified: merge.NoModified}
	load.Events.Node = plan.Empty(none.Columns())
	result, err := target.Stage(ctx, load)
	if err != nil {
		return nil, err
	}
	work.past.Definition = s.definition
	outcome := &Outcome{Writes: result.Writes, RowsRead: result.RowsRead, Set: map[string]string{historyKey: work.past.String()}, Note: work.Reason}
	if warning != "" {
		outcome.Warnings, outcome.Set[ApproximateKey] = []string{warning}, warning
	}
	return outcome, nil
}

// ApproximateKey is where a detached stream says why its rows may not be those that its source would give.
const ApproximateKey = "approximate"

func (m *migration) unknownWithoutSource() string {
	var names []string
	for field, r := range m.definition.Fields {
		if m.rereads(m.Stream, field) {
			names = append(names, r.Name)
		}
	}
	switch {
	case len(names) > 0:
		return fmt.Sprintf("a branch reads no source, so what it has in %s comes from the stored rows, and may differ once it is promoted", listSome(names))
	case m.rekeyed || m.before.Write != m.definition.Write || m.modifiedMoved(m.Stream) || digest(m.before.Options) != digest(m.definition.Options):
		return "a branch reads no source, so its rows may differ once the edit is promoted"
	}
	return ""
}
