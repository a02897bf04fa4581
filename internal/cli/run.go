package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/render"
)

func (a *app) runCommand() *cobra.Command {
	var full, accept bool
	command := &cobra.Command{
		Use:   "run [NAME...]",
		Short: "Bring everything, or NAME and what it reads, up to date",
		Long: `Loads new files, and applies what changed to everything derived from them.
A failed step advances nothing, and blocks only what depends on it.
Definitions with schedule: manual run only when named.`,
		Example: `  tarn run
  tarn run customer_value        that transform and what it reads
  tarn run customer_value --full rebuild it, and write only the difference
  tarn run orders --accept       let through the change that held it`,
		ValidArgsFunction: a.completing(false),
		RunE: a.writing(func(ctx context.Context, p *pipeline.Pipeline, names []string) error {
			report, err := p.Run(ctx, pipeline.RunOptions{Names: names, Full: full, Accept: accept})
			if err != nil {
				return err
			}
			if len(names) > 0 && len(report.Steps) == 0 && !a.json { // only alerts were named
				return a.concludeRun(report)
			}
			if err := a.report(report, func() error { return a.stepTable(report.Steps) }); err != nil {
				return err
			}
			return a.concludeRun(report)
		}),
	}
	command.Flags().BoolVar(&full, "full", false, "rebuild the named steps, or all of them")
	command.Flags().BoolVar(&accept, "accept", false, "let through the change for which the named steps were shown to be held")
	return command
}

func (a *app) stepTable(steps []pipeline.StepReport) error {
	if len(steps) == 0 {
		a.printf("Nothing is defined yet. `tarn add FILE` writes a first stream.\n")
		return nil
	}
	var rows [][]string
	for _, s := range steps {
		changed := render.Count(s.Changed())
		if s.Changed() > s.Inserted {
			changed = fmt.Sprintf("+%s ~%s -%s", render.Count(s.Inserted), render.Count(s.Updated), render.Count(s.Deleted))
		}
		rows = append(rows, []string{s.Name, string(s.Kind), modeOf(s.Mode, s.Held), brief(s.Reason), render.Count(s.RowsRead), changed, seconds(s.Seconds)})
	}
	return a.table([]string{"step", "kind", "mode", "reason", ">rows read", ">rows changed", ">time"}, rows)
}

// modeOf tells people which failures are holds.
func modeOf(mode pipeline.Mode, held bool) string {
	if held {
		return string(pipeline.Held)
	}
	return string(mode)
}

func seconds(s float64) string { return strconv.FormatFloat(s, 'f', 2, 64) + "s" }

// concludeRun prints what needs attention, and gives the run's exit status.
func (a *app) concludeRun(report *pipeline.RunReport) error {
	for _, s := range report.Steps {
		for _, warning := range s.Warnings {
			a.warn(fmt.Sprintf("%s %s: %s", s.Kind, s.Name, warning))
		}
		if s.Rejected > 0 && s.Kind == step.Stream {
			a.warn(fmt.Sprintf("stream %s: %s rejected; `tarn rejects %s` shows why", s.Name, render.Counted(s.Rejected, "row"), s.Name))
		}
		if s.Held {
			a.fail(fmt.Sprintf("%s %s is held: %s", s.Kind, s.Name, s.Reason))
		} else if s.Mode == pipeline.Failed {
			a.fail(fmt.Sprintf("%s %s failed: %s", s.Kind, s.Name, s.Reason))
		}
	}
	a.warnAll(report.Warnings)
	switch {
	case report.Failed():
		return exitStatus(exitFailed)
	case report.Rejected() > 0:
		return exitStatus(exitRejected)
	}
	return nil
}

func (a *app) planCommand() *cobra.Command {
	var full bool
	command := &cobra.Command{
		Use:   "plan [NAME...]",
		Short: "Show what run would do, and change nothing",
		Long: `Shows each step's mode, reason, rows and price in Data 360 credits.
Rows are an estimate: each new row of a file is taken to change one row of every later step.`,
		Example:           "  tarn plan\n  tarn plan --full --json",
		ValidArgsFunction: a.completing(false),
		RunE: a.reading(func(ctx context.Context, p *pipeline.Pipeline, names []string) error {
			plan, err := p.Plan(ctx, pipeline.RunOptions{Names: names, Full: full})
			if err != nil {
				return err
			}
			var rows [][]string
			var failure error
			for _, s := range plan.Steps {
				rows = append(rows, []string{s.Name, string(s.Kind), modeOf(s.Mode, s.Held), brief(s.Reason), render.Count(s.Rows), credits(s.Credits)})
				if s.Mode == pipeline.Failed {
					outcome := "fail"
					if s.Held {
						outcome = "be held"
					}
					a.fail(fmt.Sprintf("%s %s would %s: %s", s.Kind, s.Name, outcome, s.Reason))
					failure = exitStatus(exitFailed)
				}
			}
			if err := a.report(plan, func() error {
				defer a.printf("\nAbout %s Data 360 credits, at the rates of %s.\n", credits(plan.Credits), plan.Card.Date)
				return a.table([]string{"step", "kind", "mode", "reason", ">rows", ">credits"}, rows)
			}); err != nil {
				return err
			}
			return failure
		}),
	}
	command.Flags().BoolVar(&full, "full", false, "plan a rebuild")
	return command
}

func credits(amount float64) string { return strconv.FormatFloat(amount, 'f', 4, 64) }
