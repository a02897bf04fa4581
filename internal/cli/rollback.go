package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/render"
)

func (a *app) rollbackCommand() *cobra.Command {
	var to uint32
	var dryRun bool
	command := &cobra.Command{
		Use:   "rollback STREAM --to VERSION",
		Short: "Give a stream the rows of an earlier version",
		Long: `Commits a new version with that version's rows. The next run, or the server, passes it on like any change.
The files that it undoes do not load again, even under --full, unless they are edited.`,
		Example:           "  tarn rollback orders --to 41 --dry-run\n  tarn rollback orders --to 41 && tarn run",
		Args:              one("a stream's name"),
		ValidArgsFunction: a.completing(false),
		PreRunE: func(command *cobra.Command, args []string) error {
			if !command.Flags().Changed("to") {
				return usagef("say which version to go back to with --to; `tarn changes %s` shows what each one changed", args[0])
			}
			return nil
		},
		RunE: a.writing(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			report, err := p.Rollback(ctx, args[0], int64(to), dryRun)
			if err != nil {
				return err
			}
			a.warnAll(report.Warnings)
			return a.say(report, "%s", describeRollback(report))
		}),
	}
	command.Flags().Uint32Var(&to, "to", 0, "the `version` whose rows come back")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "say what would change, and change nothing")
	return command
}

func describeRollback(r *pipeline.RollbackReport) string {
	has, next := "has", "`tarn run` passes this on.\n"
	if r.DryRun {
		has, next = "would have", "Nothing has changed.\n"
	}
	text := fmt.Sprintf("Version %d of %s %s the rows of version %d: %s inserted, %s updated, %s deleted.\n",
		r.Version, r.Stream, has, r.To, render.Count(r.Inserted), render.Count(r.Updated), render.Count(r.Deleted))
	if len(r.Undone) > 0 {
		text += "Undone, and not loaded again unless edited:\n  " + strings.Join(r.Undone, "\n  ") + "\n"
	}
	return text + next
}
