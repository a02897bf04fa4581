package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/identity"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/read/access"
	"github.com/tarndata/tarn/internal/schema"
)

// Identities summarizes the ruleset with that name, or all of them if it is empty.
func (p *Pipeline) Identities(ctx context.Context, name string) (summaries []*identity.Summary, err error) {
	var names []string
	err = p.readWithRights(ctx, func(seen *lake.View, session engine.Session, rights *access.Rights) error {
		view := seen.Whole()
		for _, n := range p.compile(ctx, view).nodes {
			if n.Kind != step.Identity {
				continue
			}
			if names = append(names, n.Name); name != "" && !strings.EqualFold(name, n.Name) {
				continue
			}
			ruleset, compiled := n.Operator.(identity.Summarizer)
			if err := faultsFor(ctx, n.problems); err != nil {
				return err
			} else if !compiled {
				return fmt.Errorf("the ruleset %s cannot run yet; `tarn check` says why", n.Name)
			} else if err := n.requireRecords(rights); err != nil {
				return err
			}
			summary, err := ruleset.Summarize(ctx, view, session)
			if err != nil {
				return err
			}
			summaries = append(summaries, summaryFor(rights, summary))
		}
		return nil
	})
	switch {
	case err != nil || len(summaries) > 0:
		return summaries, err
	case len(names) == 0:
		err = errors.New("the project has no ruleset; add an identity: section to tarn.yaml")
	default:
		err = fmt.Errorf("there is no ruleset %s%s; the rulesets are %s", name, schema.DidYouMean(name, names), strings.Join(names, ", "))
	}
	return nil, p.withFaults(ctx, err)
}
