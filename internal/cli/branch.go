package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/read/diff"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

func (a *app) branchCommand() *cobra.Command {
	var list, drop bool
	command := &cobra.Command{
		Use:   "branch DIR",
		Short: "Make a project in which to try edits on this one's data",
		Long: `Makes DIR a project whose lake starts as this one's present state. No data is copied, and a run there
computes only what its edits affect. The definitions are copied, unless DIR has its own, as a git worktree does.
A branch reads no source, delivers nothing, and never changes this project's data.`,
		Example: "  tarn branch ../try && cd ../try      then edit, run, diff and promote\n  tarn branch --list\n  tarn branch --drop ../try",
		Args: func(command *cobra.Command, args []string) error {
			if list {
				return cobra.NoArgs(command, args)
			}
			return one("a folder")(command, args)
		},
		RunE: a.writing(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			switch {
			case list:
				return a.listBranches(ctx, p)
			case drop:
				if err := p.DropBranch(ctx, args[0]); err != nil {
					return err
				}
				return a.say(map[string]string{"dropped": args[0]}, "Dropped the branch. Its definitions are still in %s.\n", args[0])
			}
			copied, err := p.NewBranch(ctx, args[0])
			if err != nil {
				return err
			}
			whose := map[bool]string{true: "a copy of the", false: "its own"}[copied]
			return a.say(map[string]string{"branch": args[0]}, "%s is a branch, with %s definitions. There: `tarn run`, `tarn diff`, `tarn promote`.\n", args[0], whose)
		}),
	}
	command.Flags().BoolVar(&list, "list", false, "list the branches")
	command.Flags().BoolVar(&drop, "drop", false, "remove the branch's lake, and free what this one keeps for it")
	command.MarkFlagsMutuallyExclusive("list", "drop")
	return command
}

// say is report for one sentence.
func (a *app) say(value any, format string, args ...any) error {
	return a.report(value, func() error {
		a.printf(format, args...)
		return nil
	})
}

func (a *app) listBranches(ctx context.Context, p *pipeline.Pipeline) error {
	branches, err := p.Branches(ctx)
	if err != nil {
		return err
	}
	return a.report(map[string]any{"branches": branches}, func() error {
		var rows [][]string
		for _, b := range branches {
			rows = append(rows, []string{b.Dir, timestamp(b.Created), map[bool]string{true: "not there; --drop frees what is kept for it"}[b.Gone]})
		}
		return a.table([]string{"branch", "made", "notes"}, rows)
	})
}

func (a *app) diffCommand() *cobra.Command {
	command := a.rowCommand(&cobra.Command{
		Use:               "diff [OBJECT]",
		Short:             "In a branch, show what differs from the state that it began with",
		Long:              "Shows each object's changed rows and fields, and the members that each segment gains and loses.\nWith OBJECT, it shows those rows.",
		Example:           "  tarn run && tarn diff\n  tarn diff segment.lapsed --format csv",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completing(true),
	}, func(ctx context.Context, p *pipeline.Pipeline, object string, show func(*pipeline.Rows) error) error {
		return p.DiffRows(ctx, object, show)
	})
	showRows := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) > 0 {
			return showRows(command, args)
		} else if command.Flags().Changed("format") {
			return usagef("--format is for one object's rows; name the object, or use --json")
		}
		return a.reading(a.showDiff)(command, args)
	}
	return command
}

func (a *app) showDiff(ctx context.Context, p *pipeline.Pipeline, _ []string) error {
	report, err := p.Diff(ctx)
	if err != nil {
		return err
	}
	a.warnAll(report.Warnings)
	if len(report.Objects) == 0 {
		return a.say(report, "Nothing differs from the state that this branch began with.\n")
	}
	return a.report(report, func() error {
		var rows [][]string
		for _, o := range report.Objects {
			rows = append(rows, []string{
				o.Name, render.Count(o.RowsBefore), render.Count(o.RowsAfter), render.Count(o.Inserted), render.Count(o.Updated), render.Count(o.Deleted), diffNotes(o),
			})
		}
		return a.table([]string{"object", ">rows before", ">rows now", ">inserted", ">updated", ">deleted", "notes"}, rows)
	})
}

func diffNotes(o diff.Object) string {
	var notes []string
	if o.Status != "changed" {
		notes = append(notes, o.Status)
	}
	if schema.ParseName(o.Name).Layer == schema.Segment {
		notes = append(notes, fmt.Sprintf("gains %s, loses %s", render.Counted(o.Inserted, "member"), render.Count(o.Deleted)))
	}
	if o.KeyChanged && len(o.MatchedBy) > 0 {
		notes = append(notes, "new key; rows paired by "+strings.Join(o.MatchedBy, ", "))
	} else if o.KeyChanged {
		notes = append(notes, "new key; only equal rows are paired")
	}
	for _, f := range o.Fields {
		if f.Change == "values" {
			notes = append(notes, fmt.Sprintf("%s differs in %s", f.Name, render.Counted(f.Rows, "row")))
		} else {
			notes = append(notes, f.Name+" "+f.Change)
		}
	}
	return strings.Join(notes, "; ")
}

func (a *app) promoteCommand() *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use:   "promote",
		Short: "In a branch, give the parent these definitions",
		Long: `Saves all the branch's edits in the parent at once, beside any that were made there meanwhile.
It saves nothing if both have edited one definition. The parent's next run, or its server, builds them.`,
		Example: "  tarn run && tarn diff && tarn promote",
		Args:    cobra.NoArgs,
		RunE: a.reading(func(ctx context.Context, p *pipeline.Pipeline, _ []string) error {
			report, err := p.Promote(ctx, force)
			if err != nil {
				return err
			}
			if a.warnAll(report.Warnings); len(report.Edits) == 0 {
				return a.say(report, "%s has these definitions already.\n", report.Parent)
			}
			return a.say(report, "Promoted to %s:\n  %s\nIts next run, or its server, builds this.\n", report.Parent, strings.Join(report.Edits, "\n  "))
		}),
	}
	command.Flags().BoolVar(&force, "force", false, "promote although a step has failed or is held in the branch")
	return command
}
