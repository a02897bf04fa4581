package pipeline

import (
	"context"
	"fmt"
	"time"

	"github.com/tarndata/tarn/internal/compile/optimize"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/identity"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/read/access"
	"github.com/tarndata/tarn/internal/read/pushdown"
	"github.com/tarndata/tarn/internal/read/why"
	"github.com/tarndata/tarn/internal/schema"
)

// Why explains the rows of an object that a key names.
func (p *Pipeline) Why(ctx context.Context, object, key string) (rows []*why.Row, err error) {
	runs, err := p.lake.Runs(ctx, 0)
	if err != nil {
		return nil, err
	}
	err = p.readWithRights(ctx, func(view *lake.View, session engine.Session, rights *access.Rights) error {
		table, err := p.Find(view, schema.ParseName(object))
		if err != nil {
			return err
		}
		for _, name := range table.Schema.Key {
			if field, _ := table.Schema.Field(name); field.Masked {
				return forbiddenf("%s, of the key of %s, is masked for this role, so no row can be named; query the other fields", name, table.Schema.Name)
			}
		}
		g := p.compile(ctx, view.Whole())
		env := why.Env{View: view, Session: session, Runs: runs, Mapped: model.Mapped{Model: model.Of(p.Project), Catalog: g}}
		env.Writer = func(name schema.Name) (why.Writer, error) {
			n := g.writers[name.ID()]
			if n == nil {
				return why.Writer{}, nil
			}
			state, err := view.Step(ctx, n.ID())
			ranAt, _ := time.Parse(time.RFC3339Nano, state.Values[timeKey]) // a stream has none, and needs none
			writer := why.Writer{Label: n.label(), Operator: n.Operator, Time: ranAt}
			if own, explains := n.Operator.(why.Explainer); explains && n.requireRecords(rights) == nil {
				writer.Explain = func(ctx context.Context, key schema.Row) (fmt.Stringer, error) {
					details, err := own.Explain(ctx, view.Whole(), session, name, key)
					if profile, found := details.(*identity.Explanation); found {
						return n.profileFor(rights, profile), err
					}
					return nil, err
				}
			}
			return writer, err
		}
		env.Sees = func(root plan.Node) bool { return seesAll(view, optimize.Plan(root)) }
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
	for _, read := range plan.Scans(root) {
		if !provides(view.Table(read.Table.Name), step.Input{Table: read.Table, Fields: read.Fields}) {
			return nil, fmt.Errorf("%s has not been built as it is now defined; `tarn run` builds it", read.Table.Name)
		}
	}
	rows, err := pushdown.Read(ctx, view, session, root)
	if err != nil {
		return nil, err
	}
	return session.Collect(ctx, rows)
}
