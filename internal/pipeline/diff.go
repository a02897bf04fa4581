package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/read/diff"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// DiffReport lists the objects of a branch that differ from the state that it began with.
type DiffReport struct {
	Objects  []diff.Object `json:"objects"`
	Warnings []string      `json:"warnings,omitempty"`
}

// sides is an object as a branch began with it and as it is. One may be nil.
type sides struct{ before, after *lake.Table }

// withSides lends each object's two states, by its Name.ID. One that nothing defines any more has no present.
func (p *Pipeline) withSides(ctx context.Context, use func(map[string]sides, *lake.View, engine.Session) error) error {
	if err := p.requireBranch(); err != nil {
		return err
	}
	base, err := p.lake.BaseView(ctx)
	if err != nil {
		return err
	}
	defer base.Close()
	declared, _ := p.declare()
	return p.Read(ctx, func(view *lake.View, session engine.Session) error {
		all := map[string]sides{}
		for _, table := range base.Tables() {
			if name := table.Schema.Name; name.Layer != schema.State {
				all[name.ID()] = sides{before: table}
			}
		}
		for _, table := range view.Tables() {
			name := table.Schema.Name
			if wasLeft := !slices.Contains(p.mark.Defined, name.ID()); name.Layer != schema.State && (writerOf(declared, name) != nil || wasLeft && all[name.ID()].before != nil) {
				all[name.ID()] = sides{all[name.ID()].before, table}
			}
		}
		return use(all, view, session)
	})
}

// Diff sums up what differs.
func (p *Pipeline) Diff(ctx context.Context) (*DiffReport, error) {
	report := &DiffReport{Objects: []diff.Object{}}
	err := p.withSides(ctx, func(all map[string]sides, view *lake.View, session engine.Session) (err error) {
		for _, id := range slices.Sorted(maps.Keys(all)) {
			if s := all[id]; s.before != nil && s.after != nil && s.before.IsLike(s.after) {
				continue
			}
			comparison, err := diff.Compare(ctx, session, all[id].before, all[id].after)
			if err != nil {
				return err
			}
			object, err := comparison.Summary(ctx, session)
			if err != nil {
				return err
			} else if object.Differs() {
				report.Objects = append(report.Objects, object)
			}
		}
		report.Warnings, err = p.doubts(ctx, view)
		return err
	})
	return report, err
}

// DiffRows reads the rows of one object that differ.
func (p *Pipeline) DiffRows(ctx context.Context, object string, use func(*Rows) error) error {
	return p.withSides(ctx, func(all map[string]sides, view *lake.View, session engine.Session) error {
		var names []schema.Name
		for _, s := range all {
			names = append(names, cmp.Or(s.after, s.before).Schema.Name)
		}
		name, err := resolve(schema.ParseName(object), schema.Lake, names)
		if err != nil {
			return notFound{err}
		}
		comparison, err := diff.Compare(ctx, session, all[name.ID()].before, all[name.ID()].after)
		if err != nil {
			return err
		}
		rows := newRows(session, comparison.Rows())
		if rows.Warnings, err = p.doubts(ctx, view); err != nil {
			return err
		}
		return use(rows)
	})
}

// doubts says why a branch's rows may not be those that its definitions would give in its parent.
func (p *Pipeline) doubts(ctx context.Context, view *lake.View) (warnings []string, err error) {
	statuses, err := p.Status(ctx)
	if err != nil {
		return nil, err
	}
	var behind []string
	for _, s := range statuses {
		if s.State != Fresh && s.State != Undefined && !s.ByClockOnly && s.Object != "" {
			behind = append(behind, fmt.Sprintf("%s is %s", s.Object, s.State))
		}
	}
	if len(behind) > 0 {
		warnings = append(warnings, "this leaves out what has not run: "+render.Some(behind, 5)+"; `tarn run` brings the branch up to date")
	}
	for _, stream := range p.Project.Streams {
		state, err := view.Step(ctx, step.ID(step.Stream, stream.Name))
		if err != nil {
			return nil, err
		} else if why := state.Values[ingest.ApproximateKey]; why != "" {
			warnings = append(warnings, "stream "+stream.Name+": "+why)
		}
	}
	return warnings, nil
}
