package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/author/scaffold"
	"github.com/tarndata/tarn/internal/ingest/postgres"
	"github.com/tarndata/tarn/internal/project"
)

// addSourceCommand is `tarn add KIND OBJECT`. settings gives what goes under the stream's key KIND.
func (a *app) addSourceCommand(use, short string, settings func(object string) project.Map) *cobra.Command {
	var request scaffold.SourceRequest
	var withMappings bool
	command := &cobra.Command{
		Use: use, Short: short, Args: one("the name of what to read"),
		RunE: func(command *cobra.Command, args []string) error {
			request.Kind, request.Object, request.Settings = command.Name(), args[0], settings(args[0])
			request.Accept = func(objects []string) bool {
				if command.Flags().Changed("map") {
					return withMappings
				}
				return a.confirm(fmt.Sprintf("Map it to %s as well?", strings.Join(objects, ", ")))
			}
			added, err := scaffold.AddSource(command.Context(), a.dir, request)
			if err != nil {
				return err
			}
			return a.report(added, func() error { return a.printAddedSource(added) })
		},
	}
	flags := command.Flags()
	flags.StringVar(&request.Name, "name", "", "the stream's name; the source's by default")
	flags.StringSliceVar(&request.Key, "key", nil, "the `field`, or fields, that tell rows apart, if the source has no key")
	flags.BoolVar(&withMappings, "map", false, "also write the standard mappings; a terminal is asked by default")
	flags.StringVar(&request.Qualifier, "qualifier", "", "tells this source's ids from others' in the model")
	return command
}

// confirm is false when there is nobody to ask.
func (a *app) confirm(question string) bool {
	if !isTerminal(os.Stdin) || !isTerminal(a.stderr) {
		return false
	}
	fmt.Fprintf(a.stderr, "%s [y/N] ", question)
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is no
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(answer)), "y")
}

func (a *app) printAddedSource(added *scaffold.AddedSource) error {
	a.printf("Added the stream %s to tarn.yaml, with the key %s. Its fields come from the source:\n\n", added.Name, strings.Join(added.Key, ", "))
	var rows [][]string
	for _, field := range added.Fields {
		rows = append(rows, []string{field.Name, field.Type.String()})
	}
	err := a.table([]string{"field", "type"}, rows)
	if a.printf("\n"); len(added.Mappings) > 0 {
		a.printf("Added the mappings %s.\n", strings.Join(added.Mappings, ", "))
	} else if len(added.Offered) > 0 {
		a.printf("It has standard mappings to %s; add it with --map to write them too.\n", strings.Join(added.Offered, ", "))
	}
	if added.Batch != "" {
		a.printf("`tarn run` loads it, and `tarn serve` polls it. It stays in batch: %s.\n", added.Batch)
	} else {
		a.printf("`tarn run` loads it, and `tarn serve` then streams its changes.\n")
	}
	return err
}

func (a *app) addPostgresCommand() *cobra.Command {
	var url, publication string
	command := a.addSourceCommand("postgres TABLE", "Write a stream for a table of a PostgreSQL database", func(table string) project.Map {
		settings := project.Map{{Key: "url", Value: url}, {Key: "table", Value: table}}
		if publication != "" {
			settings = append(settings, project.Item{Key: "publication", Value: publication})
		}
		return settings
	})
	command.Example = "  export PG_URL=postgres://user:password@localhost/shop\n  tarn add postgres public.customers --map\n  tarn add postgres orders --url '${SHOP_URL}'"
	command.PreRunE = func(*cobra.Command, []string) error {
		if postgres.WithoutPassword(url) != url {
			return usagef("--url is written into tarn.yaml, and this one holds a password; put the address in PG_URL, or pass '${NAME}' in single quotes")
		}
		return nil
	}
	command.Flags().StringVar(&url, "url", "${PG_URL}", "the database's address, as it is to be written")
	command.Flags().StringVar(&publication, "publication", "", "a publication that the table's owner has made")
	return command
}
