package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/identity"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/read/access"
	"github.com/tarndata/tarn/internal/read/why"
	"github.com/tarndata/tarn/internal/schema"
)

func (p *Pipeline) mapped(g *graph) model.Mapped {
	return model.Mapped{Model: model.Of(p.Project), Catalog: g}
}

// WithModel gives use the data model as the definitions compile now.
func (p *Pipeline) WithModel(ctx context.Context, use func(model.Mapped) error) error {
	return p.withView(ctx, func(view *lake.View) error { return use(p.mapped(p.compile(ctx, view))) })
}

// CheckQuery binds a query as Query does, and runs nothing.
func (p *Pipeline) CheckQuery(ctx context.Context, text string) (warnings []string, err error) {
	err = p.withView(ctx, func(view *lake.View) error {
		bound, err := bind.Query(text, bind.Options{Dialect: plan.SQL, Catalog: storedCatalog{pipeline: p, view: view}})
		if err == nil {
			warnings = bound.Warnings
		}
		return err
	})
	return warnings, err
}

// Profile explains one unified profile of a ruleset. It reads by index, and no history.
func (p *Pipeline) Profile(ctx context.Context, ruleset, id string) (profile *identity.Explanation, err error) {
	err = p.readWithRights(ctx, func(seen *lake.View, session engine.Session, rights *access.Rights) error {
		view := seen.Whole()
		nodes := p.compile(ctx, view).nodes
		i := slices.IndexFunc(nodes, func(n *node) bool { return n.Kind == step.Identity && strings.EqualFold(n.Name, ruleset) })
		if i < 0 {
			return notFound{fmt.Errorf("there is no ruleset %s; `tarn identity` lists them", ruleset)}
		}
		explainer, compiled := nodes[i].Operator.(why.Explainer)
		if err := faultsFor(ctx, nodes[i].problems); err != nil {
			return err
		} else if !compiled {
			return fmt.Errorf("the ruleset %s cannot run yet; `tarn check` says why", ruleset)
		} else if err := nodes[i].requireRecords(rights); err != nil {
			return err
		}
		unified := nodes[i].Writes[0]
		explanation, err := explainer.Explain(ctx, view, session, unified, schema.Row{id, nil})
		if profile, _ = explanation.(*identity.Explanation); profile == nil && err == nil {
			err = notFound{fmt.Errorf("%s has no profile %q; it may have been merged into another, so search for one of its records", unified, id)}
		}
		profile = nodes[i].profileFor(rights, profile)
		return err
	})
	return profile, err
}
