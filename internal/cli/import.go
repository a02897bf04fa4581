package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/author/importer"
)

func (a *app) importCommand() *cobra.Command {
	var request importer.Request
	command := &cobra.Command{
		Use:   "import FILE|DIR",
		Short: "Add a Data 360 data kit or any part of one, an Ingestion API schema or a CRM Analytics recipe",
		Long: `Defines streams, models, mappings, transforms, rulesets, insights and segments in tarn.yaml,
and lists what is left to supply. Definitions that are there already are kept.
Exits with 1 only if the file holds something that Tarn cannot run.`,
		Example: `  tarn import ../retail-kit
  tarn import Downloads/VipCustomers.json
  tarn import Pipeline.wdpr --name pipeline
  tarn import web-schema.yaml --name web`,
		Args: one("a data kit's folder, an export, a recipe or a schema"),
		RunE: func(command *cobra.Command, args []string) error {
			request.Path = a.path(args[0])
			report, err := importer.Import(command.Context(), a.dir, request)
			if err != nil {
				return err
			}
			for _, warning := range report.Warnings {
				a.warn(warning.At.String() + ": " + warning.Message)
			}
			for _, fault := range report.Unsupported {
				a.fail(fault.Error())
			}
			if err := a.report(report, func() error { return a.imported(report) }); err != nil {
				return err
			}
			return failedIf(len(report.Unsupported) > 0)
		},
	}
	command.Flags().StringVar(&request.Name, "name", "", "the transform's name, or a schema's API source; the export's or the file's by default")
	command.Flags().BoolVar(&request.Replace, "replace", false, "overwrite the graph or query of a transform that has that name")
	return command
}

func (a *app) imported(report *importer.Report) error {
	if len(report.Ignored) > 0 {
		defer a.printf("\nWith no meaning here: %s.\n", strings.Join(report.Ignored, ", "))
	}
	if len(report.Definitions) == 0 {
		a.printf("Nothing was imported.\n")
		return nil
	}
	var rows [][]string
	var needs []string
	for _, d := range report.Definitions {
		if d.Differs {
			needs = append(needs, "transform "+d.Name+": the project's differs from the file's, and was kept; import with --replace to overwrite it, or with --name to add another")
		}
		rows = append(rows, []string{d.Name, string(d.Kind), string(d.Status), brief(d.Detail)})
	}
	err := a.table([]string{"definition", "kind", "status", "note"}, rows)
	if needs = append(needs, report.ToSupply...); len(needs) == 0 {
		a.printf("\nNothing is left to supply; `tarn run` builds it.\n")
		return err
	}
	a.printf("\nLeft to supply, before `tarn check` and `tarn run`:\n")
	for _, need := range needs {
		a.printf("- %s\n", need)
	}
	return err
}
