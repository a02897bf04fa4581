package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
)

func failedIf(failed bool) error {
	if failed {
		return exitStatus(exitFailed)
	}
	return nil
}

func (a *app) checkCommand() *cobra.Command {
	var data360 bool
	command := &cobra.Command{
		Use:     "check",
		Short:   "Report every fault in the definitions at once",
		Example: "  tarn check\n  tarn check --data360      also what Salesforce would refuse, or run in full",
		Args:    cobra.NoArgs,
		RunE: a.reading(func(ctx context.Context, p *pipeline.Pipeline, _ []string) error {
			problems, definitions, err := p.CheckWithHolds(ctx, data360)
			if err != nil {
				return err
			}
			failed := project.HasFaults(problems)
			result := map[string]any{"ok": !failed, "problems": append([]project.Problem{}, problems...)}
			if err := a.report(result, func() error {
				var faults, warnings int64
				for _, problem := range problems {
					if a.printf("%v\n", problem); problem.Warning {
						warnings++
					} else {
						faults++
					}
				}
				a.printf("%s checked: %s, %s.\n", render.Counted(int64(definitions), "step"), render.Counted(faults, "fault"), render.Counted(warnings, "warning"))
				return nil
			}); err != nil {
				return err
			}
			return failedIf(failed)
		}),
	}
	command.Flags().BoolVar(&data360, "data360", false, "add what Salesforce Data 360 documents that it refuses")
	return command
}

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "verify [NAME...]",
		Short:             "Recompute derived objects from scratch, and show any difference",
		Long:              "Recomputes each derived object at the input versions and the time that it last used. It changes nothing.",
		Example:           "  tarn verify\n  tarn verify customer_value",
		ValidArgsFunction: a.completing(false),
		RunE: a.reading(func(ctx context.Context, p *pipeline.Pipeline, names []string) error {
			results, err := p.Verify(ctx, names)
			if err != nil {
				return err
			}
			failed := false
			for _, result := range results {
				failed = failed || result.Verdict == pipeline.Different || result.Verdict == pipeline.Errored
			}
			if err := a.report(map[string]any{"ok": !failed, "steps": results}, func() error { return a.verdicts(results) }); err != nil {
				return err
			}
			return failedIf(failed)
		}),
	}
}

func (a *app) verdicts(results []pipeline.Verification) error {
	if len(results) == 0 {
		a.printf("There is no derived object to verify.\n")
		return nil
	}
	var rows [][]string
	for _, result := range results {
		rows = append(rows, []string{result.Name, string(result.Kind), render.Count(result.Rows), string(result.Verdict), brief(result.Reason)})
	}
	err := a.table([]string{"step", "kind", ">rows", "result", "note"}, rows)
	for _, result := range results {
		if result.Verdict == pipeline.Errored {
			a.fail(string(result.Kind) + " " + result.Name + ": " + result.Reason)
		}
		for _, d := range result.Differences {
			a.printf("\n%s: %s missing, %s extra. `tarn run %s --full` repairs it.\n  %s\n",
				d.Object, render.Count(d.Missing), render.Count(d.Extra), result.Name, strings.Join(d.Examples, "\n  "))
		}
	}
	return err
}

func (a *app) testCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "test [NAME...]",
		Short: "Run the project's own tests in a scratch lake",
		Example: `  # in tarn.yaml
  tests:
    returns are left out:
      given:
        orders: [{id: 1, customer: a, amount: 5, status: returned}, {id: 2, customer: a, amount: 7, status: paid}]
      expect:
        spend: [{customer: a, total: 7}]

  tarn test`,
		RunE: a.reading(func(ctx context.Context, p *pipeline.Pipeline, names []string) error {
			results, err := p.Test(ctx, names)
			if err != nil {
				return err
			}
			failed := 0
			for _, result := range results {
				if !result.Passed {
					failed++
				}
			}
			if err := a.report(map[string]any{"ok": failed == 0, "tests": results}, func() error {
				for _, result := range results {
					if result.Passed {
						a.printf("ok    %s\n", result.Name)
					} else {
						a.printf("FAIL  %s\n      %s\n", result.Name, strings.Join(result.Failures, "\n      "))
					}
				}
				if len(results) == 0 {
					a.printf("The project has no tests; `tarn test --help` shows how to write one.\n")
				} else {
					a.printf("%d of %s passed.\n", len(results)-failed, render.Counted(int64(len(results)), "test"))
				}
				return nil
			}); err != nil {
				return err
			}
			return failedIf(failed > 0)
		}),
	}
}
