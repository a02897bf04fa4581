package cli

import (
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/render"
)

func (a *app) migrateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "migrate",
		Short: "Move the lake to the warehouse and catalog in the settings",
		Long: `Set warehouse:, catalog: or both under lake:, stop tarn serve, and run this. It moves every version,
feed and run, and what each step remembers, so the next run is incremental.

If it is cut short, run it again. The old copy is put aside in .tarn/migrated/.`,
		Example: "  CATALOG_URL=postgres://tarn@db.example.com/tarn tarn migrate",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			progress := newProgress(a.stderr)
			report, err := pipeline.Migrate(command.Context(), a.dir, pipeline.Options{Observer: progress})
			if progress.stop(); err != nil {
				return err
			}
			return a.report(report, func() error {
				a.printf("Copied %s (%s). The lake is in %s, with its catalog in %s.\n", render.Counted(report.Files, "file"),
					humanize.IBytes(uint64(report.Bytes)), report.Warehouse, map[string]string{"sqlite": "SQLite", "postgres": "PostgreSQL"}[report.Catalog])
				if report.Retired != "" {
					a.printf("The old copy in %s is no longer used; remove it when `tarn verify` has passed.\n", report.Retired)
				}
				return nil
			})
		},
	}
}
