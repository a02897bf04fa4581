package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
)

func (a *app) eraseCommand() *cobra.Command {
	var request pipeline.EraseRequest
	var qualifier, from string
	command := &cobra.Command{
		Use:   "erase [OBJECT ID...]",
		Short: "Erase people everywhere, and keep them out",
		Long: `Follows identity's links, references and keys to every row about the people, and removes those with their past,
in branches too. It tells the destinations, keeps the people out of later loads, and prints a receipt that has no personal data.
It cannot be undone. If somebody else might go with them, it says so and erases nothing. If it is cut short, run it again.`,
		Example: `  tarn erase --email ana@example.com --dry-run
  tarn erase Individual 1042 --qualifier CRM
  tarn erase --from requests.txt        an address on each line; with OBJECT, an id
  tarn erase --email ana@example.com --lift`,
		ValidArgsFunction: a.completing(true),
		PreRunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				request.Object, request.IDs = args[0], args[1:]
			}
			if command.Flags().Changed("qualifier") {
				request.Qualifier = &qualifier
			}
			if err := a.readPeople(from, &request); err != nil {
				return err
			}
			switch {
			case request.Object != "" && len(request.IDs) == 0:
				return usagef("give an id after %s, or name the person with --email or --phone", request.Object)
			case len(request.IDs)+len(request.Emails)+len(request.Phones) == 0 && (request.DryRun || request.Lift):
				return usagef("name whom this is about: an object and an id, --email or --phone")
			}
			return nil
		},
		RunE: a.writing(func(ctx context.Context, p *pipeline.Pipeline, _ []string) error {
			receipt, err := p.Erase(ctx, request)
			if err != nil {
				return err
			}
			return a.report(receipt, func() error { return a.printReceipt(receipt) })
		}),
	}
	flags := command.Flags()
	flags.StringArrayVar(&request.Emails, "email", nil, "the person's email `address`")
	flags.StringArrayVar(&request.Phones, "phone", nil, "the person's phone `number`")
	flags.StringVar(&qualifier, "qualifier", "", "the `source` whose ids those are, where sources share them")
	flags.StringVar(&from, "from", "", "a `file` with one person on each line")
	flags.BoolVar(&request.Only, "only", false, "leave alone the records that identity has linked to those named")
	flags.BoolVar(&request.Accept, "accept", false, "go on although somebody else might go with them")
	flags.BoolVar(&request.DryRun, "dry-run", false, "list what is held about them, in full with --json, and change nothing")
	flags.BoolVar(&request.Lift, "lift", false, "let erased people return")
	return command
}

func (a *app) readPeople(file string, request *pipeline.EraseRequest) error {
	if file == "" {
		return nil
	}
	raw, err := os.ReadFile(a.path(file))
	if err != nil {
		return err
	}
	text, err := project.DecodeText(raw)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range lines {
		switch line = strings.Trim(strings.TrimSpace(line), `"`); {
		case line == "":
		case request.Object != "":
			request.IDs = append(request.IDs, line)
		case strings.ContainsAny(line, ",;\t"):
			return fmt.Errorf("%s has several values on the line %q; put one address on each line", file, line)
		case strings.Contains(line, "@"):
			request.Emails = append(request.Emails, line)
		default:
			request.Phones = append(request.Phones, line)
		}
	}
	if len(request.IDs)+len(request.Emails)+len(request.Phones) == 0 {
		return fmt.Errorf("%s names nobody; put one person on each line", file)
	}
	return nil
}

func people(count int) string {
	if count == 1 {
		return "1 person"
	}
	return render.Count(int64(count)) + " people"
}

func (a *app) printReceipt(r *pipeline.Receipt) error {
	switch {
	case r.Lifted && r.DryRun:
		a.printf("%s would be let back in.\n", people(r.People))
		return nil
	case r.Lifted:
		a.printf("%s may return. `tarn run --full` loads what the sources still have about them.\n", people(r.People))
		return nil
	case r.DryRun:
		a.printf("Nothing has changed. This is held about %s:\n\n", people(r.People))
	case r.People == 0:
		a.printf("Erasure %s ended at %s. Those named were erased before, or their erasure is finished now.\n\n", r.ID, timestamp(r.Time))
	default:
		a.printf("Erasure %s of %s, at %s. They are kept out of later loads.\n\n", r.ID, people(r.People), timestamp(r.Time))
	}
	var rows [][]string
	for _, o := range r.Objects {
		rows = append(rows, []string{o.Name, render.Count(o.Rows), render.Count(o.Past)})
	}
	if len(rows) == 0 {
		a.printf("No object has a row about them.\n")
	} else if err := a.table([]string{"object", ">present rows", ">past copies"}, rows); err != nil {
		return err
	}
	if r.WaitingRecords > 0 {
		a.printf("\n%s left the inbox.\n", render.Counted(r.WaitingRecords, "waiting record"))
	}
	a.printList("Also erased in the branches", r.Branches)
	a.printList("Told", r.Told)
	a.printList("Somebody else might go too, so erasing needs --accept, or --only to leave linked records alone", r.Doubts)
	a.printList("Not reached", r.NotReached)
	return nil
}

func (a *app) printList(heading string, items []string) {
	if len(items) > 0 {
		a.printf("\n%s:\n  %s\n", heading, strings.Join(items, "\n  "))
	}
}
