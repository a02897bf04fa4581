package cli

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/author/demo"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/server/query"
)

// demoReport is the demo's two runs, its branch and its held load.
type demoReport struct {
	Project string              `json:"project"`
	Change  string              `json:"change"`
	First   *pipeline.RunReport `json:"first"`
	Second  *pipeline.RunReport `json:"second"`
	Branch  demoBranch          `json:"branch"`
	Held    *pipeline.RunReport `json:"held"`
}

type demoBranch struct {
	Dir  string               `json:"dir"`
	Edit string               `json:"edit"`
	Diff *pipeline.DiffReport `json:"diff"`
}

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "demo [DIR]",
		Short:   "Make a sample project, run it, change a few rows and run it again",
		Long:    "Generates a small shop's data in DIR, or in tarn-demo, and shows the second run's cost beside the first's.\nIt then tries an edit on a branch, and leaves a load held.\nOn a terminal it goes on to serve the project, and opens the web UI unless BROWSER is none.",
		Example: "  tarn demo\n  tarn demo /tmp/shop",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			report := demoReport{Project: a.newFolder(args, "tarn-demo")}
			for n := 2; len(args) == 0 && exists(report.Project); n++ {
				report.Project = a.newFolder(nil, fmt.Sprint("tarn-demo-", n))
			}
			if err := a.runDemo(command.Context(), &report); err != nil {
				return err
			}
			if err := a.report(report, func() error { return a.demoTable(report) }); err != nil || a.json || !isTerminal(a.stdout) {
				return err
			}
			return a.serveDemo(command.Context(), report.Project)
		},
	}
}

// serveDemo keeps the project current until Ctrl-C, at the usual address if that is free.
func (a *app) serveDemo(ctx context.Context, dir string) error {
	flags := serveFlags{listen: "127.0.0.1:0", logLevel: "warn", open: true}
	if listener, err := net.Listen("tcp", defaultAddress); err == nil && listener.Close() == nil {
		flags.listen = defaultAddress
	}
	a.dir, flags.Queries.Time = dir, query.DefaultTime
	if err := a.settleServe(&flags); err != nil {
		return err
	}
	a.printf("\nServing it until Ctrl-C: a file dropped in inbox/ now runs by itself.\n")
	return a.serve(ctx, flags)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (a *app) runDemo(ctx context.Context, report *demoReport) error {
	shop, err := demo.Create(report.Project)
	if err != nil {
		return err
	}
	fmt.Fprintf(a.stderr, "Made %s, with %s. Running it...\n", report.Project, shop.Summary())
	return a.withProject(ctx, report.Project, false, func(p *pipeline.Pipeline) error {
		run := func() (*pipeline.RunReport, error) {
			report, err := p.Run(ctx, pipeline.RunOptions{})
			if err != nil {
				return nil, err
			}
			return report, a.concludeRun(report)
		}
		if report.First, err = run(); err != nil {
			return err
		}
		if report.Change, err = shop.Change(); err != nil {
			return err
		}
		fmt.Fprintf(a.stderr, "Then %s. Running it again...\n\n", report.Change)
		if report.Second, err = run(); err != nil {
			return err
		}
		if report.Branch, err = tryDemoEdit(ctx, p); err != nil {
			return err
		}
		if err := shop.CutExportShort(); err != nil {
			return err
		}
		report.Held, err = p.Run(ctx, pipeline.RunOptions{})
		return err
	})
}

func tryDemoEdit(ctx context.Context, p *pipeline.Pipeline) (tried demoBranch, err error) {
	made, err := p.NewOwnBranch(ctx, demo.Segment)
	if err != nil {
		return tried, err
	}
	if tried.Dir, err = filepath.Rel(p.Project.Dir, made.Dir); err != nil {
		return tried, err
	}
	if tried.Edit, err = demo.EditSegment(made.Dir); err != nil {
		return tried, err
	}
	err = p.WithBranch(ctx, made.ID, func(branch *pipeline.Pipeline) (err error) {
		if _, err = branch.Run(ctx, pipeline.RunOptions{}); err == nil {
			tried.Diff, err = branch.Diff(ctx)
		}
		return err
	})
	return tried, err
}

func (a *app) demoTable(report demoReport) error {
	var rows [][]string
	var before, after pipeline.StepReport
	add := func(name, kind string, first, second pipeline.StepReport) {
		rows = append(rows, []string{name, kind, render.Count(first.RowsRead), seconds(first.Seconds), string(second.Mode), render.Count(second.RowsRead), seconds(second.Seconds)})
	}
	for i, first := range report.First.Steps {
		second := report.Second.Steps[i]
		add(first.Name, string(first.Kind), first, second)
		before.RowsRead, before.Seconds = before.RowsRead+first.RowsRead, before.Seconds+first.Seconds
		after.RowsRead, after.Seconds = after.RowsRead+second.RowsRead, after.Seconds+second.Seconds
	}
	add("total", "", before, after)
	err := a.table([]string{"step", "kind", ">first run read", ">time", "second run", ">read", ">time"}, rows)
	a.printf("\nThe second run read %.2f%% of the rows that the first did.\n", 100*float64(after.RowsRead)/float64(before.RowsRead))
	a.printf("\nOn a branch, %s asks for %s. Nothing was sent:\n", demo.Segment, report.Branch.Edit)
	for _, object := range report.Branch.Diff.Objects {
		if schema.ParseName(object.Name).Layer == schema.Segment {
			a.printf("  %s %s\n", object.Name, diffNotes(object))
		}
	}
	for _, held := range report.Held.Steps {
		if held.Held {
			a.printf("\nLast, an export came cut short. %s is held, and keeps its rows:\n  %s\n", held.Name, held.Hold.Effect)
		}
	}
	a.printf("\nTry:\n\n  cd %s\n  tarn -C %s diff\n", report.Project, report.Branch.Dir)
	for _, suggestion := range demo.Suggestions {
		a.printf("  %s\n", suggestion)
	}
	return err
}
