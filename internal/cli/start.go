package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/author/scaffold"
	"github.com/tarndata/tarn/internal/ingest/files/source"
	"github.com/tarndata/tarn/internal/render"
)

// newFolder is where a command that makes a project puts it.
func (a *app) newFolder(args []string, otherwise string) string {
	switch {
	case len(args) == 0:
		return filepath.Join(a.dir, otherwise)
	case filepath.IsAbs(args[0]):
		return args[0]
	}
	return filepath.Join(a.dir, args[0])
}

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "init [DIR]",
		Short:   "Start an empty project",
		Example: "  tarn init\n  tarn init shop && cd shop",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := a.newFolder(args, ".")
			if err := scaffold.Init(dir); err != nil {
				return err
			}
			return a.report(map[string]string{"project": dir}, func() error {
				a.printf("Wrote %s. Next, `tarn add FILE` writes a stream for a data file, and `tarn run` loads it.\n", filepath.Join(dir, "tarn.yaml"))
				return nil
			})
		},
	}
}

func (a *app) addCommand() *cobra.Command {
	var request scaffold.Request
	command := &cobra.Command{
		Use:   "add FILE",
		Short: "Write a stream for a file, with types inferred from all of it",
		Long:  "Reads CSV, TSV, JSON, JSON Lines, Parquet or xlsx, also gzipped, and writes its fields and a key into tarn.yaml.",
		Example: `  tarn add inbox/orders.csv
  tarn add export.xlsx --name members --key "Member No"
  tarn add flights.csv --key month,day,flight
  tarn add klienci.csv --encoding windows-1250
  tarn add s3://exports/crm/contacts.csv`,
		Args: one("a data file"),
		RunE: func(command *cobra.Command, args []string) error {
			request.Path = a.path(args[0])
			progress := newProgress(a.stderr)
			progress.Started(filepath.Base(request.Path))
			added, err := scaffold.Add(command.Context(), a.dir, request)
			if progress.stop(); errors.Is(err, source.ErrEncoding) {
				return fmt.Errorf("%w; --encoding sets it for this command", err)
			} else if err != nil {
				return err
			}
			for _, note := range added.Notes {
				a.warn(note)
			}
			return a.report(added, func() error {
				a.printf("Added the stream %s to tarn.yaml: %s, key %s.\n\n", added.Name, render.Counted(added.Rows, "row"), strings.Join(added.Key, ", "))
				var rows [][]string
				for _, field := range added.Fields {
					rows = append(rows, []string{field.Name, field.Type.String()})
				}
				defer a.printf("\n`tarn run` loads it. To load more files, widen files: to a pattern such as inbox/*.csv.\n")
				return a.table([]string{"field", "type"}, rows)
			})
		},
	}
	flags := command.Flags()
	flags.StringVar(&request.Name, "name", "", "the stream's name; the file's by default")
	flags.StringSliceVar(&request.Key, "key", nil, "the `field`, or fields, that tell rows apart; detected by default")
	flags.StringVar(&request.Options.Delimiter, "delimiter", "", "override the detected delimiter")
	flags.StringVar(&request.Options.Encoding, "encoding", "", "the encoding of a file that is not UTF-8, such as windows-1252")
	flags.StringVar(&request.Options.Decimal, "decimal", "", "the decimal mark, where the file does not settle it")
	flags.StringVar(&request.Options.Sheet, "sheet", "", "the sheet of a workbook")
	flags.StringVar(&request.Options.Records, "records", "", "the key that holds a JSON file's array")
	command.AddCommand(a.addPostgresCommand(), a.addSalesforceCommand(), a.addIcebergCommand(), a.addKafkaCommand())
	return command
}
