package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/render"
)

func (a *app) whyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "why OBJECT KEY",
		Short: "Show where a row came from, or why someone is or is not in a segment",
		Long: `Shows the loads and changes that made a row, and the rows that it derives from.
For a segment it shows each criterion that the member met or missed.

KEY is the row's id, which finds it under every qualifier. For a key of several
fields, it is their values joined by _, as in the field _key.`,
		Example: "  tarn why orders 1042\n  tarn why Individual 42_CRM\n  tarn why segment.lapsed 42",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return usagef("why takes an object's name and a key, and got %s", render.Counted(int64(len(args)), "argument"))
			}
			return nil
		},
		ValidArgsFunction: a.completing(true),
		RunE: a.reading(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			rows, err := p.Why(ctx, args[0], args[1])
			if err != nil {
				return err
			}
			return a.report(map[string]any{"rows": rows}, func() error {
				for i, row := range rows {
					if i > 0 {
						a.printf("\n")
					}
					a.printf("%s", row)
				}
				return nil
			})
		}),
	}
}
