package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/pipeline"
)

func (a *app) pauseCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pause [NAME]",
		Short: "Hold the server's automatic runs of everything, or of NAME",
		Long: `A pause outlasts a restart. tarn run still works, and the Ingestion API still
accepts records, which wait on disk.`,
		Example:           "  tarn pause\n  tarn pause orders",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completing(false),
		RunE:              a.changingPauses((*pipeline.Pipeline).Pause),
	}
}

func (a *app) resumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "resume [NAME]",
		Short:             "End every pause, or that of NAME",
		Long:              "The server then catches up on what it missed.",
		Example:           "  tarn resume\n  tarn resume orders",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completing(false),
		RunE:              a.changingPauses((*pipeline.Pipeline).Resume),
	}
}

func (a *app) cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cancel [NAME]",
		Short: "Stop the work under way on everything, or on NAME",
		Long: `It reaches a server's steps and another tarn run alike. A stopped step commits
nothing. A server starts it again when its input changes, unless it is paused.`,
		Example:           "  tarn cancel\n  tarn cancel orders",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completing(false),
		RunE: a.writing(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			if err := p.Cancel(ctx, strings.Join(args, "")); err != nil {
				return err
			}
			return a.report(struct{}{}, func() error {
				a.printf("What is under way stops within a second.\n")
				return nil
			})
		}),
	}
}

func (a *app) changingPauses(change func(*pipeline.Pipeline, context.Context, string) error) func(*cobra.Command, []string) error {
	return a.writing(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
		if err := change(p, ctx, strings.Join(args, "")); err != nil {
			return err
		}
		pauses, err := p.Paused(ctx)
		if err != nil {
			return err
		}
		return a.report(pauses, func() error {
			switch {
			case pauses.All:
				a.printf("Everything is paused.\n")
			case len(pauses.Steps) > 0:
				a.printf("Paused: %s.\n", strings.ReplaceAll(strings.Join(pauses.Steps, ", "), ":", " "))
			default:
				a.printf("Nothing is paused.\n")
			}
			return nil
		})
	})
}
