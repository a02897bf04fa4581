package cli

import (
	"context"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

func (a *app) maintainCommand() *cobra.Command {
	var purge bool
	command := &cobra.Command{
		Use:   "maintain",
		Short: "Compact, expire and clean up now",
		Long: `Every run does this by degrees; maintain does all of it now.

--purge also removes every stored trace of deleted and replaced rows: old versions, change feeds,
rejects and indexes, whatever the retention. Run first, so that deletes reach every object.
Your own source files and activation files are not touched.`,
		Example: "  tarn maintain\n  tarn run && tarn maintain --purge      after deleting a person",
		Args:    cobra.NoArgs,
		RunE: a.freeing(func(ctx context.Context, p *pipeline.Pipeline, _ []string) error {
			report, err := p.Maintain(ctx, purge)
			if err != nil {
				return err
			}
			a.warnAll(report.Warnings)
			return a.report(report, func() error {
				a.printf("Compacted %s, expired %s and removed %s. The lake went from %s to %s.\n",
					render.Counted(int64(report.FilesCompacted), "file"), render.Counted(report.SnapshotsExpired, "snapshot"),
					render.Counted(int64(report.FilesRemoved), "file"), humanize.IBytes(uint64(report.BytesBefore)), humanize.IBytes(uint64(report.BytesAfter)))
				return nil
			})
		}),
	}
	command.Flags().BoolVar(&purge, "purge", false, "remove every trace of deleted and replaced rows")
	return command
}

func (a *app) dropCommand() *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use:     "drop OBJECT",
		Short:   "Remove an object that nothing defines",
		Long:    "Removing a definition keeps its data. This removes the data, with the record of which files were loaded,\nand the replication slot of a PostgreSQL stream.",
		Example: "  tarn drop old_orders\n  tarn drop segment.lapsed",
		Args:    one("an object's name"),
		RunE: a.freeing(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			drop := p.Drop
			if force {
				drop = func(ctx context.Context, object string) (schema.Name, error) { return p.ForceDrop(ctx, object, a.warn) }
			}
			dropped, err := drop(ctx, args[0])
			if err != nil {
				return err
			}
			return a.report(map[string]string{"dropped": dropped.String()}, func() error {
				a.printf("Dropped %s.\n", dropped)
				return nil
			})
		}),
	}
	command.Flags().BoolVar(&force, "force", false, "drop it even if its source cannot be reached")
	return command
}
