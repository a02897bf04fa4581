package pipeline

import (
	"context"
	"fmt"
	"time"

	"github.com/tarndata/tarn/internal/compile/optimize"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/read/why"
	"github.com/tarndata/tarn/internal/schema"
)

// Why explains the rows of an object that a key names.
func (p *Pipeline) Why(ctx context.Context, object, key string) (rows []*why.Row, err error) {
	runs, err := p.lake.Runs(ctx, 0)
	if err != nil {
		return nil, err
	}
	err = p.Read(ctx, func(view *lake.View, session engine.Session) error {
		table, err := p.Find(view, schema.ParseName(object))
		if err != nil {
			return err
		}
		g := p.compile(ctx, view)
		env := why.Env{View: view, Session: session, Runs: runs, Mapped: model.Mapped{Model: model.Of(p.Project), Catalog: g}}
		env.Writer = func(name schema.Name) (why.Writer, error) {
			n := g.writers[name.ID()]
			if n == nil {
				return why.Writer{}, nil
			}
			state, err := view.Step(ctx, n.ID())
			ranAt, _ := time.Parse(time.RFC3339Nano, state.Values[timeKey]) // a stream has none, and needs none
			return why.Writer{Label: n.label(), Operator: n.Operator, Time: ranAt}, err
		}
		env.Collect = func(ctx context.Context, root plan.Node, at time.Time) ([]schema.Row, error) {
			return collect(ctx, view, session, plan.AtTime(optimize.Plan(root), at))
		}
		rows, err = why.Explain(ctx, env, table, key)
		return err
	})
	return rows, err
}

// collect runs a plan that was compiled from the definitions, which may be ahead of what is stored.
func collect(ctx context.Context, view *lake.View, session engine.Session, root plan.Node) ([]schema.Row, error) {
	for _, scan := range plan.Scans(root) {
		if !provides(view.Table(scan.Table.Name), step.Input{Table: scan.Table, Fields: scan.Fields}) {
			return nil, fmt.Errorf("%s has not been built as it is now defined; `tarn run` builds it", scan.Table.Name)
		}
	}
	rows, err := readScans(ctx, view, session, root)
	if err != nil {
		return nil, err
	}
	return session.Collect(ctx, rows)
}
