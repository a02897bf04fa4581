package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/read/usage"
	"github.com/tarndata/tarn/internal/render"
)

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

func (a *app) statusCommand() *cobra.Command {
	var check bool
	command := &cobra.Command{
		Use:     "status",
		Short:   "Show how fresh each object is, and how its checks stand",
		Example: "  tarn status\n  tarn status --check || page-someone",
		Args:    cobra.NoArgs,
		RunE: a.reading(func(ctx context.Context, p *pipeline.Pipeline, _ []string) error {
			statuses, err := p.Status(ctx)
			if err != nil {
				return err
			}
			erasure := p.RequireNoErasure(ctx)
			erasing := errors.Is(erasure, pipeline.ErrErasureUnfinished)
			if erasure != nil && !erasing {
				return erasure
			}
			err = a.report(map[string]any{"objects": statuses, "erasure_unfinished": erasing}, func() error {
				if erasing {
					defer a.printf("\n%s\n", erasure)
				}
				defer a.explainHolds(statuses)
				return errors.Join(a.statusTable(statuses), a.checkTable(statuses))
			})
			if err == nil && check && (erasing || slices.ContainsFunc(statuses, pipeline.ObjectStatus.NeedsAttention)) {
				return exitStatus(exitFailed)
			}
			return err
		}),
	}
	command.Flags().BoolVar(&check, "check", false, "exit 1 while anything is failed, held or late")
	return command
}

func (a *app) statusTable(statuses []pipeline.ObjectStatus) error {
	var rows [][]string
	for _, s := range statuses {
		rows = append(rows, []string{
			cmp.Or(s.Object, s.Name), string(s.Kind), string(s.State), string(s.Mode),
			render.Count(s.Rows), render.Count(s.Version), timestamp(s.UpdatedAt), statusNotes(s),
		})
	}
	return a.table([]string{"object", "kind", "state", "last mode", ">rows", ">version", "changed", "notes"}, rows)
}

func (a *app) checkTable(statuses []pipeline.ObjectStatus) error {
	var rows [][]string
	for _, s := range statuses {
		for _, c := range s.Checks {
			rows = append(rows, []string{c.Name, c.Object, string(c.Outcome), render.Count(c.Rows), c.OnFail})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	a.printf("\n")
	return a.table([]string{"check", "object", "outcome", ">offending", "on fail"}, rows)
}

// explainHolds gives in full what the table cuts short, since --accept takes it as shown.
func (a *app) explainHolds(statuses []pipeline.ObjectStatus) {
	sameStep := func(x, y pipeline.ObjectStatus) bool { return x.Kind == y.Kind && x.Name == y.Name }
	for _, s := range slices.CompactFunc(slices.Clone(statuses), sameStep) {
		if s.Held {
			a.printf("\n%s %s is held: %s\n", s.Kind, s.Name, s.Detail)
		}
	}
}

func statusNotes(s pipeline.ObjectStatus) string {
	notes := []string{brief(s.Detail)}
	if s.Processing == pipeline.Batch {
		notes = append(notes, "batch: "+s.Reason)
	} else {
		notes = append(notes, string(s.Processing))
	}
	if s.Late != "" {
		notes = append(notes, "late: "+s.Late)
	}
	if s.Paused {
		notes = append(notes, "paused")
	}
	if s.Schedule != "" && s.Schedule != "on_change" {
		notes = append(notes, "schedule: "+s.Schedule)
	}
	if s.Rejected > 0 {
		notes = append(notes, render.Counted(s.Rejected, "rejected row"))
	}
	if s.Backlog > 0 {
		notes = append(notes, "backlog of "+render.Counted(s.Backlog, "change"))
	}
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; ")
}

func (a *app) historyCommand() *cobra.Command {
	var limit uint16
	command := &cobra.Command{
		Use:               "history [NAME]",
		Short:             "Show past runs, newest first",
		Long:              "Shows the steps that did work or failed in each run. With NAME, it shows every turn of that step.",
		Example:           "  tarn history\n  tarn history customer_value --limit 100",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completing(false),
		RunE: a.reading(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			runs, err := p.History(ctx, int(limit))
			if err != nil {
				return err
			}
			for i := range runs {
				runs[i].Steps = slices.DeleteFunc(runs[i].Steps, func(s pipeline.StepReport) bool { return len(args) > 0 && !strings.EqualFold(s.Name, args[0]) })
			}
			return a.report(map[string]any{"runs": runs}, func() error { return a.historyTable(runs, len(args) > 0) })
		}),
	}
	command.Flags().Uint16Var(&limit, "limit", 20, "how many `runs` to show; 0 is all that are kept")
	return command
}

func (a *app) historyTable(runs []pipeline.PastRun, oneStep bool) error {
	var rows [][]string
	for _, run := range runs {
		id, started, before := strconv.FormatInt(run.ID, 10), timestamp(run.Started), len(rows)
		for _, s := range run.Steps {
			if oneStep || s.Mode != pipeline.Skipped || s.Blocked {
				rows = append(rows, []string{id, started, s.Name, modeOf(s.Mode, s.Held), brief(remarks(s) + s.Reason), render.Count(s.RowsRead), render.Count(s.Changed()), seconds(s.Seconds)})
			}
		}
		switch {
		case run.Finished.IsZero():
			rows = append(rows, []string{id, started, "", "", "still running, or cut short", "", "", ""})
		case len(rows) == before && !oneStep:
			rows = append(rows, []string{id, started, "", string(pipeline.Skipped), "nothing to do", "", "", ""})
		}
	}
	return a.table([]string{">run", "started", "step", "mode", "reason", ">rows read", ">rows changed", ">time"}, rows)
}

func remarks(s pipeline.StepReport) (note string) {
	for _, accepted := range s.Accepted {
		note += "accepted " + string(accepted.Code) + "; "
	}
	for _, check := range s.Checks {
		if check.Outcome == pipeline.CheckFailed && !s.Held {
			note += fmt.Sprintf("check %q failed; ", check.Name)
		}
	}
	return note
}

func (a *app) usageCommand() *cobra.Command {
	var since string
	var writeRates bool
	command := &cobra.Command{
		Use:   "usage",
		Short: "Show the rows processed, and their price in Data 360 credits",
		Long: `Sums the runs that are kept, and points out waste. "If full" is the price had every run that found
work processed all its input. Rates come from ` + usage.CardFile + ` in the project, or else from a built-in, dated card.`,
		Example: "  tarn usage --since 7d\n  tarn usage --write-rates      then edit " + usage.CardFile,
		Args:    cobra.NoArgs,
		RunE: a.reading(func(ctx context.Context, p *pipeline.Pipeline, _ []string) error {
			from, err := parseMoment("--since", since)
			if err != nil {
				return err
			}
			if writeRates {
				if err := usage.WriteCard(p.Project.Dir); err != nil {
					return err
				}
				fmt.Fprintf(a.stderr, "Wrote %s.\n", usage.CardFile)
			}
			report, err := p.Usage(ctx, from)
			if err != nil {
				return err
			}
			return a.report(report, func() error { return a.usageTable(report) })
		}),
	}
	command.Flags().StringVar(&since, "since", "", "count only runs after this `time`, or in this last span")
	command.Flags().BoolVar(&writeRates, "write-rates", false, "put the built-in rates in "+usage.CardFile+", to edit")
	return command
}

func (a *app) usageTable(report *usage.Report) error {
	var rows [][]string
	for _, l := range report.Steps {
		rows = append(rows, []string{l.Name, l.Kind, render.Count(l.Runs), render.Count(l.Rebuilds), render.Count(l.Idle), render.Count(l.Rows), credits(l.Credits), credits(l.FullCredits)})
	}
	rows = append(rows, []string{"total", "", "", "", "", render.Count(report.Rows), credits(report.Credits), credits(report.FullCredits)})
	err := a.table([]string{"step", "kind", ">runs", ">rebuilds", ">idle", ">rows processed", ">credits", ">if full"}, rows)
	a.printf("\nAbout $%.2f, at the rates of %s (%s).\n", report.Dollars, report.Card.Date, report.Card.Source)
	for _, waste := range report.Waste {
		a.printf("Waste: %s.\n", waste)
	}
	return err
}
