package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/read/access"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// app is what every command shares.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	dir, memory    string
	role           string
	json           bool
	parsed         bool // the command line was accepted
	freesSpace     bool
}

// action is a command's work on an open project.
type action func(ctx context.Context, p *pipeline.Pipeline, args []string) error

// reading runs an action that changes nothing.
func (a *app) reading(act action) func(*cobra.Command, []string) error { return a.opening(true, act) }

// writing runs an action that may change the lake.
func (a *app) writing(act action) func(*cobra.Command, []string) error { return a.opening(false, act) }

// freeing is writing for an action that must work on a full disk.
func (a *app) freeing(act action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		a.freesSpace = true
		return a.writing(act)(command, args)
	}
}

func (a *app) opening(readOnly bool, act action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		return a.withProject(command.Context(), a.dir, readOnly, func(p *pipeline.Pipeline) error { return act(access.WithRole(command.Context(), a.role), p, args) })
	}
}

// withRole lets a command that reads show what a role would see.
func (a *app) withRole(command *cobra.Command) *cobra.Command {
	command.Flags().StringVar(&a.role, "role", "", "read as the role of that `name` would")
	return command
}

// options reads the settings that every command takes.
func (a *app) options() (options pipeline.Options, err error) {
	if text := os.Getenv("TARN_NOW"); text != "" {
		now, err := time.Parse(time.RFC3339Nano, text)
		if err != nil {
			return options, usagef("TARN_NOW is %q, which is not a time; write it like 2026-08-14T09:30:00Z", text)
		}
		options.Now = func() time.Time { return now }
	}
	if a.memory != "" {
		memory, err := project.ParseBytes(a.memory)
		if err != nil {
			return options, usagef("--memory: %w", err)
		}
		options.Memory = int64(memory)
	}
	return options, nil
}

func (a *app) withProject(ctx context.Context, dir string, readOnly bool, use func(*pipeline.Pipeline) error) error {
	progress := newProgress(a.stderr)
	defer progress.stop()
	options, err := a.options()
	if err != nil {
		return err
	}
	options.ReadOnly, options.FreesSpace, options.Observer = readOnly, a.freesSpace, progress
	options.EndsProcess = true
	p, err := pipeline.Open(ctx, dir, options)
	if err != nil {
		return err
	}
	limitMemory(p.Memory())
	limitGarbage()
	return errors.Join(use(p), p.Close())
}

// path resolves a path from the command line: in the project if it is there, or else where the user is.
func (a *app) path(given string) string {
	inProject := filepath.Join(a.dir, given)
	if _, err := os.Stat(inProject); err == nil && !filepath.IsAbs(given) {
		return inProject
	}
	return given
}

// report prints a value as JSON, or else for people.
func (a *app) report(value any, forPeople func() error) error {
	if !a.json {
		return forPeople()
	}
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printf prints a result. Users' text in it cannot drive the terminal.
func (a *app) printf(format string, args ...any) {
	fmt.Fprint(a.stdout, printableLines(fmt.Sprintf(format, args...)))
}

func (a *app) warn(message string) { fmt.Fprintln(a.stderr, "warning: "+printableLines(message)) }

func (a *app) warnAll(messages []string) {
	for _, message := range messages {
		a.warn(message)
	}
}

func (a *app) fail(message string) { fmt.Fprintln(a.stderr, "tarn: "+printableLines(message)) }

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = render.Printable(line)
	}
	return strings.Join(lines, "\n")
}

// table prints aligned text. A heading that starts with ">" is aligned to the right.
func (a *app) table(headings []string, rows [][]string) error {
	fields := make([]schema.Field, len(headings))
	for i, heading := range headings {
		fields[i] = schema.Field{Name: heading, Type: schema.Text}
		if name, right := strings.CutPrefix(heading, ">"); right {
			fields[i] = schema.Field{Name: name, Type: schema.Integer}
		}
	}
	out, err := render.New(render.Table, a.stdout, fields, render.Options{})
	for _, cells := range rows {
		row := make(schema.Row, len(cells))
		for i, cell := range cells {
			row[i] = cell
		}
		err = errors.Join(err, out.Row(row))
	}
	return errors.Join(err, out.Close())
}

// brief is a reason's first line, cut to fit a table.
func brief(reason string) string {
	const widest = 70
	line, _, more := strings.Cut(reason, "\n")
	if text := []rune(line); len(text) > widest || more {
		return string(text[:min(len(text), widest-1)]) + "…"
	}
	return line
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// completing offers the project's definitions, or its objects.
func (a *app) completing(objects bool) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
		_ = a.withProject(command.Context(), a.dir, true, func(p *pipeline.Pipeline) error { // no project, no names
			definitions, written := p.Names()
			if names = definitions; objects {
				names = written
			}
			return nil
		})
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// one demands exactly one argument, and says what it is.
func one(what string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) != 1 {
			return usagef("%s takes %s, and got %s", command.Name(), what, render.Counted(int64(len(args)), "argument"))
		}
		return nil
	}
}

// parseMoment reads a time, a day, or a span such as 2h that ends now.
func parseMoment(flag, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04:05.999999999", "2006-01-02 15:04:05.999999999", time.DateOnly} {
		if moment, err := time.Parse(layout, text); err == nil {
			return moment, nil
		}
	}
	if span, err := project.ParseDuration(text); err == nil {
		return time.Now().Add(-span), nil
	}
	return time.Time{}, usagef("%s %q is not a time; write 2026-08-14T09:30:00Z, 2026-08-14, or 2h for two hours ago", flag, text)
}
