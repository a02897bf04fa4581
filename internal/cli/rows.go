package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/render"
)

const parquetFormat = "parquet"

var rowFormats = []string{string(render.Table), string(render.CSV), string(render.JSON), string(render.JSONLines), parquetFormat}

// rowPrinter is the flags and the printing of a command that gives rows.
type rowPrinter struct {
	*app
	format  string
	options render.Options
}

// rowCommand completes a command whose work passes rows to print.
func (a *app) rowCommand(command *cobra.Command, read func(ctx context.Context, p *pipeline.Pipeline, arg string, show func(*pipeline.Rows) error) error) *cobra.Command {
	printer := &rowPrinter{app: a}
	command.Flags().StringVar(&printer.format, "format", string(render.Table), strings.Join(rowFormats, ", "))
	command.Flags().BoolVar(&printer.options.ForSpreadsheet, "spreadsheet", false, "CSV in which no text can run as a formula")
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(rowFormats, cobra.ShellCompDirectiveNoFileComp))
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		return printer.settle(command.Flags().Changed("format"))
	}
	command.RunE = a.reading(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
		return read(ctx, p, args[0], func(rows *pipeline.Rows) error { return printer.print(ctx, rows) })
	})
	return command
}

func (r *rowPrinter) settle(formatGiven bool) error {
	r.format = strings.ToLower(r.format)
	switch {
	case !formatGiven && r.json:
		r.format = string(render.JSON)
	case !formatGiven && r.options.ForSpreadsheet:
		r.format = string(render.CSV)
	case !slices.Contains(rowFormats, r.format):
		return usagef("there is no format %q; use one of %s", r.format, strings.Join(rowFormats, ", "))
	case r.format == parquetFormat && isTerminal(r.stdout):
		return usagef("Parquet is not text; send it to a file with > rows.parquet")
	}
	return nil
}

func (r *rowPrinter) print(ctx context.Context, rows *pipeline.Rows) error {
	for _, warning := range rows.Warnings {
		r.warn(warning)
	}
	if r.format == parquetFormat {
		return r.printParquet(ctx, rows)
	}
	out, err := render.New(render.Format(r.format), r.stdout, rows.Fields, r.options)
	if err != nil {
		return err
	}
	if err := rows.Each(ctx, out.Row); err != nil {
		return err
	}
	return out.Close()
}

func (r *rowPrinter) printParquet(ctx context.Context, rows *pipeline.Rows) error {
	dir, err := os.MkdirTemp("", "tarn-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "rows.parquet")
	if err := rows.WriteParquet(ctx, path); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(r.stdout, file)
	return errors.Join(err, file.Close())
}

func (a *app) queryCommand() *cobra.Command {
	var at string
	command := &cobra.Command{
		Use:   "query SQL",
		Short: "Read one consistent state of the lake",
		Long:  "Runs one SELECT. A query cannot write, and reads only objects. With - as the SQL, it is read from standard input.",
		Example: `  tarn query 'SELECT status, COUNT(*) AS n FROM orders GROUP BY status'
  tarn query --format parquet 'SELECT * FROM orders' > orders.parquet
  tarn query --at 2026-08-14T09:30:00Z 'SELECT * FROM orders'`,
		Args:              one("one query, in quotes"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	command.Flags().StringVar(&at, "at", "", "read the lake as it was at this `time`, or this long ago")
	return a.rowCommand(command, func(ctx context.Context, p *pipeline.Pipeline, text string, show func(*pipeline.Rows) error) error {
		moment, err := parseMoment("--at", at)
		if err != nil {
			return err
		}
		if text == "-" {
			read, err := io.ReadAll(a.stdin)
			if text = string(read); err != nil {
				return err
			}
		}
		return p.Query(ctx, text, moment, show)
	})
}

func (a *app) changesCommand() *cobra.Command {
	var since uint32
	command := &cobra.Command{
		Use:               "changes OBJECT",
		Short:             "Show an object's change feed",
		Long:              "Shows each insert, update and delete, by version, then key, then old row before new.",
		Example:           "  tarn changes orders\n  tarn changes orders --since 41 --format csv",
		Args:              one("an object's name"),
		ValidArgsFunction: a.completing(true),
	}
	command.Flags().Uint32Var(&since, "since", 0, "show what came after this `version`")
	return a.rowCommand(command, func(ctx context.Context, p *pipeline.Pipeline, object string, show func(*pipeline.Rows) error) error {
		return p.Changes(ctx, object, int64(since), show)
	})
}

func (a *app) rejectsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:               "rejects STREAM",
		Short:             "Show the rows that a stream set aside, and why",
		Example:           "  tarn rejects orders\n  tarn rejects orders --spreadsheet > rejects.csv",
		Args:              one("a stream's name"),
		ValidArgsFunction: a.completing(false),
	}
	return a.rowCommand(command, func(ctx context.Context, p *pipeline.Pipeline, stream string, show func(*pipeline.Rows) error) error {
		return p.Rejects(ctx, stream, show)
	})
}

func (a *app) offendingCommand() *cobra.Command {
	command := &cobra.Command{
		Use:               "offending CHECK",
		Short:             "Show the stored rows that fail a check",
		Long:              "Shows each row's key, and the fields that the check names. Rows that are held are not stored: the hold shows some of them.",
		Example:           "  tarn offending 'amounts are sane'",
		Args:              one("a check's name, in quotes if it has spaces"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	return a.rowCommand(command, func(ctx context.Context, p *pipeline.Pipeline, name string, show func(*pipeline.Rows) error) error {
		return p.Offending(ctx, name, show)
	})
}
