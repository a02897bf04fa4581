package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/render"
)

func (a *app) refusedCommand() *cobra.Command {
	command := &cobra.Command{
		Use:               "refused NAME",
		Short:             "Show the records that a destination refused, and why",
		Long:              "Shows what an activation or an action has set aside, each with the values that tarn resend would send.",
		Example:           "  tarn refused mailing",
		Args:              one("the name of an activation or an action"),
		ValidArgsFunction: a.completing(false),
	}
	return a.rowCommand(command, func(ctx context.Context, p *pipeline.Pipeline, name string, show func(*pipeline.Rows) error) error {
		return p.Refused(ctx, name, show)
	})
}

func (a *app) resendCommand() *cobra.Command {
	var discard bool
	command := &cobra.Command{
		Use:   "resend NAME",
		Short: "Send what waits for a destination, and what it refused",
		Long: `Ends any wait that the receiver asked for. Each refused record goes with its
present values, so none undoes a later change.`,
		Example:           "  tarn resend mailing\n  tarn resend mailing --discard",
		Args:              one("the name of an activation or an action"),
		ValidArgsFunction: a.completing(false),
		RunE: a.writing(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			if discard {
				return a.discardRefused(ctx, p, args[0])
			}
			report, err := p.Resend(ctx, args[0])
			if err == nil {
				err = a.report(report, func() error { return a.stepTable(report.Steps) })
			}
			if err != nil {
				return err
			}
			return a.concludeRun(report)
		}),
	}
	command.Flags().BoolVar(&discard, "discard", false, "forget the refused records, and send nothing")
	return command
}

func (a *app) discardRefused(ctx context.Context, p *pipeline.Pipeline, name string) error {
	records, err := p.DiscardRefused(ctx, name)
	if err != nil {
		return err
	}
	return a.report(map[string]int64{"discarded": records}, func() error {
		a.printf("Discarded %s.\n", render.Counted(records, "record"))
		return nil
	})
}
