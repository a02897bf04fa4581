package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/server/agent"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/query"
)

func (a *app) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Let an agent read the project, over MCP on standard input and output",
		Long: `Serves the tools list, describe, query, profile, why and status. They change nothing.
They read under --role, or under the role of the token in TARN_TOKEN. With neither, they read everything.`,
		Example: "  tarn -C /srv/shop mcp --role analyst",
		Args:    cobra.NoArgs,
		RunE: a.reading(func(ctx context.Context, p *pipeline.Pipeline, _ []string) error {
			caller, err := localCaller(auth.NewStore(p.Project.Dir), a.role)
			if err == nil {
				_, err = p.Rights(auth.WithCaller(ctx, caller))
			}
			if err != nil {
				return err
			}
			queries := query.New(p.Reloaded, query.Limits{})
			queries.Log = slog.New(slog.NewTextHandler(a.stderr, nil))
			server := agent.Tools{Queries: queries, Version: version()}.Server(caller)
			return errors.Join(server.Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(a.stdin), Writer: unclosed{a.stdout}}), queries.Close())
		}),
	}
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// localCaller is the stored token in the environment, or else someone with a role. Any other text there is a server's admin token.
func localCaller(tokens *auth.Store, role string) (auth.Caller, error) {
	caller := auth.Caller{Token: auth.Token{Name: "local", Role: role}, Via: "mcp", Recheck: func() error { return nil }}
	secret := strings.TrimSpace(os.Getenv(auth.Environment))
	if !strings.HasPrefix(secret, "tarn_") {
		return caller, nil
	}
	token, err := tokens.Verify(secret, auth.Bearer)
	switch {
	case err != nil:
		return caller, fmt.Errorf("%s: %w", auth.Environment, err)
	case !token.Allows(auth.Query):
		return caller, fmt.Errorf("the token in %s lacks the scope query; `tarn token create NAME --scope query` makes one", auth.Environment)
	case token.Role != "" && role != "" && !strings.EqualFold(token.Role, role):
		return caller, usagef("the token in %s has the role %s; leave out --role", auth.Environment, token.Role)
	case role != "":
		token.Role = role
	}
	caller.Token, caller.Recheck = token, func() error { _, err := tokens.Verify(secret, auth.Bearer); return err }
	return caller, nil
}
