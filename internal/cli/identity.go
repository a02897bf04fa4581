package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/identity"
	"github.com/tarndata/tarn/internal/identity/learn"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/render"
)

func (a *app) identityCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "identity [NAME]",
		Short:   "Show how records were grouped into profiles, and what was held back",
		Example: "  tarn identity\n  tarn identity people --json\n  tarn why IndividualIdentityLink 42      explains one record's profile",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return usagef("identity takes one ruleset's name or none, and got %d arguments", len(args))
			}
			return nil
		},
		ValidArgsFunction: a.completing(false),
		RunE: a.reading(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			summaries, err := p.Identities(ctx, cmp.Or(args...))
			if err != nil {
				return err
			}
			return a.report(map[string]any{"rulesets": summaries}, func() (err error) {
				for i, summary := range summaries {
					if i > 0 {
						a.printf("\n")
					}
					err = errors.Join(err, a.identitySummary(summary))
				}
				return err
			})
		}),
	}
}

func (a *app) identitySummary(s *identity.Summary) (err error) {
	a.printf("%s: %s in %s of %s\n", s.Name, render.Counted(s.Records, "record"), render.Counted(s.Profiles, "profile"), s.Object)
	a.printf("consolidation rate %.1f%%, with %s matched\n", 100*s.ConsolidationRate, render.Counted(s.Matched, "record"))
	section := func(title string, headings []string, count int, row func(i int) []string) {
		if count == 0 {
			return
		}
		rows := make([][]string, count)
		for i := range rows {
			rows[i] = row(i)
		}
		a.printf("\n%s\n", title)
		err = errors.Join(err, a.table(headings, rows))
	}
	section("The largest profiles:", []string{"id", ">records"}, len(s.Largest), func(i int) []string {
		return []string{s.Largest[i].ID, render.Count(s.Largest[i].Records)}
	})
	section(fmt.Sprintf("%s linked nobody, being shared by more records than max_per_value:", render.Counted(s.CappedValues, "value")),
		[]string{"rule", "value", ">records"}, len(s.Capped), func(i int) []string {
			return []string{s.Capped[i].Rule, s.Capped[i].Value, render.Count(int64(s.Capped[i].Records))}
		})
	if s.HeldRecords > 0 {
		a.printf("\none_per_profile held back links to %s:\n", render.Counted(s.HeldRecords, "record"))
	}
	for _, held := range s.Held {
		a.printf("  %s: %s\n", render.Printable(held.Record), render.Printable(held.Reason))
	}
	for _, rule := range s.Learned {
		title := fmt.Sprintf("The rule %q learned from %s, and links from a probability of %.4g.", rule.Rule, render.Counted(int64(rule.Records), "record"), rule.Threshold)
		if !rule.Frozen {
			title += " With so few, it learns again on every change."
		}
		headings := []string{"field"}
		for _, grade := range learn.GradeNames {
			headings = append(headings, ">"+grade)
		}
		section(title+"\nEvidence for a typical value, in bits:", headings, len(rule.Fields), func(i int) []string {
			row := []string{rule.Fields[i].Field}
			for _, grade := range learn.GradeNames {
				row = append(row, fmt.Sprintf("%+.1f", rule.Fields[i].Bits[grade]))
			}
			return row
		})
	}
	if s.CrowdedBlocks > 0 {
		a.printf("\nToo large to compare within: %s of similar records. Those may still be linked in other ways.\n", render.Counted(s.CrowdedBlocks, "group"))
	}
	return err
}
