// Package cli is Tarn's commands. Each parses its arguments, calls the pipeline and prints the result.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// The exit statuses.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitRejected    = 3
	exitInterrupted = 130
)

// exitStatus ends a command that has already said what went wrong.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs one command line, and gives its exit status.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once, which is safe too

	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	root := a.root()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteContextC(ctx)
	status, isStatus := errors.AsType[exitStatus](err)
	_, isUsage := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "tarn: interrupted; finished steps are kept, and the next run does the rest")
		return exitInterrupted
	case isStatus:
		return int(status)
	case isUsage || !a.parsed:
		fmt.Fprintf(stderr, "tarn: %v\nRun '%s --help' for usage.\n", err, command.CommandPath())
		return exitUsage
	}
	a.fail(err.Error())
	return exitFailed
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "tarn",
		Short: "A customer data lakehouse in one binary",
		Long: `Tarn lands files in Iceberg tables, and keeps everything derived from them current
at a cost that follows the change.

Exit status: 0 done; 1 failed, or a check found a fault; 2 wrong usage;
3 done, but rows were rejected or refused.`,
		Example: `  tarn demo                 see it work on sample data
  tarn init && tarn add orders.csv && tarn run
  tarn query 'SELECT COUNT(*) AS n FROM orders'`,
		Version:          version(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { a.parsed = true },
	}
	flags := root.PersistentFlags()
	flags.StringVarP(&a.dir, "project", "C", ".", "the project's `folder`")
	flags.BoolVar(&a.json, "json", false, "print the report as JSON")
	flags.StringVar(&a.memory, "memory", os.Getenv("TARN_MEMORY"), "the most memory to use, such as 4GiB; more spills to disk (or TARN_MEMORY)")
	_ = root.MarkPersistentFlagDirname("project")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Start:", []*cobra.Command{a.demoCommand(), a.initCommand(), a.addCommand(), a.importCommand(), a.versionCommand()}},
		{"Build:", []*cobra.Command{a.checkCommand(), a.planCommand(), a.runCommand(), a.testCommand(), a.verifyCommand()}},
		{"Read:", []*cobra.Command{a.withRole(a.queryCommand()), a.changesCommand(), a.withRole(a.describeCommand()), a.lineageCommand(), a.rejectsCommand(), a.refusedCommand(), a.offendingCommand(), a.whyCommand(), a.identityCommand()}},
		{"Try and undo:", []*cobra.Command{a.branchCommand(), a.diffCommand(), a.promoteCommand(), a.rollbackCommand(), a.eraseCommand()}},
		{"Serve:", []*cobra.Command{a.serveCommand(), a.tokenCommand(), a.withRole(a.mcpCommand())}},
		{"Operate:", []*cobra.Command{a.statusCommand(), a.pauseCommand(), a.resumeCommand(), a.cancelCommand(), a.resendCommand(), a.historyCommand(), a.usageCommand(), a.maintainCommand(), a.dropCommand(), a.migrateCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	return root
}
