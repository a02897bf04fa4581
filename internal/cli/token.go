package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/server"
	"github.com/tarndata/tarn/internal/server/auth"
)

func (a *app) tokenCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "token",
		Short: "Create, list and revoke the server's tokens",
		Long:  "Tokens are stored hashed, and a running server sees each change at once.",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.tokenCreateCommand(), a.tokenListCommand(), a.tokenRevokeCommand(), a.tokenLinkCommand())
	return command
}

// withTokens works even while the definitions have faults: a revocation must not wait for those.
func (a *app) withTokens(use func(tokens *auth.Store, args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		loaded, problems := project.Load(a.dir)
		if len(loaded.Files) == 0 {
			return pipeline.DefinitionError(problems)
		}
		return use(auth.NewStore(loaded.Dir), args)
	}
}

func (a *app) tokenCreateCommand() *cobra.Command {
	var scopeNames []string
	var expires, certificate, role string
	command := &cobra.Command{
		Use:     "create NAME --scope SCOPE",
		Short:   "Print a new token, once",
		Long:    "The scope ingest sends rows, query reads what its role allows, or else everything, and admin does anything.",
		Example: "  tarn token create web --scope ingest\n  tarn token create notebook --scope query --role analyst --expires 30d",
		Args:    one("a name for the token"),
		RunE: a.withTokens(func(tokens *auth.Store, args []string) (err error) {
			var scopes []auth.Scope
			for _, name := range scopeNames {
				scopes = append(scopes, auth.Scope(strings.ToLower(name)))
			}
			if len(scopes) == 0 {
				return usagef("say what the token may do, with --scope ingest, query or admin")
			}
			var lifetime time.Duration
			if expires != "" {
				if lifetime, err = project.ParseDuration(expires); err != nil || lifetime <= 0 {
					return usagef("--expires takes a span such as 12h or 30d, not %q", expires)
				}
			}
			publicKey, err := a.readPublicKey(certificate)
			if err != nil {
				return err
			}
			token, secret, err := tokens.CreateLike(auth.Token{Name: args[0], Scopes: scopes, Role: role, PublicKey: publicKey}, lifetime)
			if err != nil {
				return err
			}
			return a.report(auth.Created{Token: token, Secret: secret}, func() error {
				a.printf("%s\n", secret)
				fmt.Fprintf(a.stderr, "Made the token %s. Keep it now: it cannot be shown again.\n", token.Name)
				return nil
			})
		}),
	}
	command.Flags().StringSliceVar(&scopeNames, "scope", nil, "ingest, query or admin; repeat it for several")
	command.Flags().StringVar(&role, "role", "", "the `name` of a role under roles:, which limits what the token reads")
	command.Flags().StringVar(&expires, "expires", "", "how long the token lasts; for ever by default")
	command.Flags().StringVar(&certificate, "certificate", "", "a PEM `file` whose key may sign in as this token, by OAuth's JWT grant")
	return command
}

func (a *app) readPublicKey(file string) (string, error) {
	if file == "" {
		return "", nil
	}
	content, err := os.ReadFile(a.path(file))
	if err != nil {
		return "", err
	}
	key, err := auth.PublicKeyOf(content)
	if err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	return key, nil
}

func (a *app) tokenListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "Show the live tokens and browser sessions",
		Args:  cobra.NoArgs,
		RunE: a.withTokens(func(store *auth.Store, _ []string) error {
			tokens, err := store.List()
			if err != nil {
				return err
			}
			return a.report(map[string]any{"tokens": tokens}, func() error {
				var rows [][]string
				for _, t := range tokens {
					rows = append(rows, []string{t.ID, t.Name, string(t.Kind), strings.Trim(fmt.Sprint(t.Scopes), "[]"), t.Role, timestamp(t.Created), timestamp(t.Expires)})
				}
				return a.table([]string{"id", "name", "kind", "scopes", "role", "created", "expires"}, rows)
			})
		}),
	}
}

func (a *app) tokenRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "revoke NAME",
		Short:   "End a token, and every OAuth token issued for it",
		Example: "  tarn token revoke web\n  tarn token revoke browser      signs every browser out",
		Args:    one("a token's name or id"),
		RunE: a.withTokens(func(tokens *auth.Store, args []string) error {
			revoked, err := tokens.Revoke(args[0])
			if err != nil {
				return err
			}
			return a.report(map[string]any{"revoked": revoked}, func() error {
				for _, token := range revoked {
					a.printf("Revoked %s (%s).\n", token.Name, token.ID)
				}
				return nil
			})
		}),
	}
}

func (a *app) tokenLinkCommand() *cobra.Command {
	var origin string
	var visitor auth.Visitor
	command := &cobra.Command{
		Use:     "link",
		Short:   "Print a link that signs one browser in, within an hour",
		Long:    "The session is an admin's, unless it is read-only or has a role.",
		Example: "  tarn token link\n  tarn token link --role analyst --name ana",
		Args:    cobra.NoArgs,
		RunE: a.withTokens(func(tokens *auth.Store, _ []string) error {
			link, err := server.SignInLinkFor(visitor, tokens, strings.TrimSuffix(origin, "/"))
			if err != nil {
				return err
			}
			return a.report(map[string]string{"link": link}, func() error {
				a.printf("%s\n", link)
				return nil
			})
		}),
	}
	command.Flags().StringVar(&visitor.Name, "name", "", "what the log and the list of tokens call the session")
	command.Flags().BoolVar(&visitor.ReadOnly, "read-only", false, "read everything, and change nothing")
	command.Flags().StringVar(&visitor.Role, "role", "", "read what the role of that `name` allows, and change nothing")
	command.Flags().StringVar(&origin, "url", "http://"+defaultAddress, "the server's `address`")
	return command
}
