package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/server"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/query"
)

const defaultAddress = "127.0.0.1:7360"

// serveFlags is the command line of `tarn serve`.
type serveFlags struct {
	server.Options
	listen, certificate, key, logLevel, queryMemory, querySize string
	// open asks for a sign-in link, and for a browser that is signed in.
	open bool
}

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Keep everything current, and serve the web UI and the APIs",
		Long: `Runs each definition when its inputs change or its schedule says so, and serves the web UI,
Data 360's APIs, Tarn's own, an Iceberg REST catalog and metrics. Every other command works meanwhile.
With --postgres, SQL clients and BI tools can read too.

Every route to data needs a token, on loopback too: see tarn token. TARN_TOKEN sets an admin token.
The address goes to standard output, and the log to standard error; --json makes both JSON.`,
		Example: "  tarn serve\n  tarn serve --postgres 127.0.0.1:5432\n  tarn serve --listen :7360 --host tarn.example.com --tls-cert cert.pem --tls-key key.pem",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := a.settleServe(&f); err != nil {
				return err
			}
			return a.serve(command.Context(), f)
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.listen, "listen", defaultAddress, "the `address` to listen on; port 0 picks a free one")
	flags.StringVar(&f.Postgres, "postgres", "", "an `address` on which to speak PostgreSQL's protocol, read-only")
	flags.BoolVar(&f.open, "open", false, "open the web UI in a browser, signed in")
	flags.StringSliceVar(&f.Hosts, "host", nil, "a `name` to answer to, besides localhost and IP addresses")
	flags.StringVar(&f.certificate, "tls-cert", "", "a PEM certificate `file`, to serve HTTPS, and TLS on --postgres")
	flags.StringVar(&f.key, "tls-key", "", "that certificate's PEM key `file`")
	flags.StringVar(&f.logLevel, "log-level", "info", "debug, which shows every request; info; warn or error")
	flags.DurationVar(&f.Queries.Time, "query-time", query.DefaultTime, "the longest that a query may take")
	flags.StringVar(&f.queryMemory, "query-memory", "", "memory for all queries together; an eighth of --memory by default")
	flags.StringVar(&f.querySize, "query-size", "256MiB", "the largest result of a query; on --postgres, the most that waits unread")
	return command
}

func (a *app) settleServe(f *serveFlags) (err error) {
	if f.Pipeline, err = a.options(); err != nil {
		return err
	}
	host, _, err := net.SplitHostPort(f.listen)
	if err != nil {
		return usagef("--listen takes a host and a port, such as %s, not %q", defaultAddress, f.listen)
	}
	if host != "" {
		f.Hosts = append(f.Hosts, host)
	}
	if _, _, err := net.SplitHostPort(f.Postgres); f.Postgres != "" && err != nil {
		return usagef("--postgres takes a host and a port, such as 127.0.0.1:5432, not %q", f.Postgres)
	}
	var level slog.Level
	if level.UnmarshalText([]byte(f.logLevel)) != nil {
		return usagef("--log-level is debug, info, warn or error, not %q", f.logLevel)
	}
	if f.Log = slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: level})); a.json {
		f.Log = slog.New(slog.NewJSONHandler(a.stderr, &slog.HandlerOptions{Level: level}))
	}
	if f.Queries.Time <= 0 {
		return usagef("--query-time must be more than 0")
	}
	if err := errors.Join(parseSize("--query-memory", f.queryMemory, &f.Queries.Memory), parseSize("--query-size", f.querySize, &f.Queries.Size)); err != nil {
		return err
	}
	if (f.certificate == "") != (f.key == "") {
		return usagef("--tls-cert and --tls-key go together")
	}
	if f.certificate != "" {
		pair, err := tls.LoadX509KeyPair(f.certificate, f.key)
		if err != nil {
			return fmt.Errorf("read the TLS certificate and key: %w", err)
		}
		f.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	}
	f.Dir, f.Version, f.AdminToken = a.dir, version(), strings.TrimSpace(os.Getenv(auth.Environment))
	return os.Unsetenv(auth.Environment) // so that no ${NAME} in a definition can send it anywhere
}

func parseSize(flag, text string, into *int64) error {
	if text == "" {
		return nil
	}
	size, err := project.ParseBytes(text)
	if *into = int64(size); err != nil {
		return usagef("%s: %w", flag, err)
	}
	return nil
}

func (a *app) serve(ctx context.Context, f serveFlags) (err error) {
	s, err := server.New(ctx, f.Options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	limitMemory(s.Memory())
	listener, err := net.Listen("tcp", f.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	if err := a.announce(s, f, listener.Addr().(*net.TCPAddr)); err != nil {
		return err
	}
	return s.Serve(ctx, listener)
}

// announce prints the address, and the sign-in link if there is no other way in. The link never goes in the log.
func (a *app) announce(s *server.Server, f serveFlags, address *net.TCPAddr) error {
	options := f.Options
	scheme, host := "http://", address.IP.String()
	if address.IP.IsUnspecified() {
		host = "localhost"
	}
	if len(options.Hosts) > 0 && net.ParseIP(options.Hosts[0]) == nil {
		host = options.Hosts[0]
	}
	if options.TLS != nil {
		scheme = "https://"
	} else if !address.IP.IsLoopback() {
		options.Log.Warn("tokens and rows will cross the network in the clear; use --tls-cert and --tls-key, or a proxy that speaks TLS")
	}
	const shortestSafe = 16
	if length := len(options.AdminToken); length > 0 && length < shortestSafe {
		options.Log.Warn("TARN_TOKEN is short enough to guess; use 16 or more random characters")
	}
	report := map[string]string{"url": scheme + net.JoinHostPort(host, strconv.Itoa(address.Port))}
	if address := s.PostgresAddress(); address != nil {
		if !address.IP.IsUnspecified() {
			host = address.IP.String()
		}
		report["postgres"] = "postgres://" + net.JoinHostPort(host, strconv.Itoa(address.Port)) + "/" + bind.Database
	}
	needed, err := s.NeedsSignIn()
	if needed = needed || f.open; needed && err == nil {
		report["sign_in"], err = server.SignInLink(s.Tokens(), report["url"])
	}
	if err != nil {
		return err
	}
	return a.report(report, func() error {
		a.printf("Listening on %s\n", report["url"])
		if needed {
			a.printf("Sign in, once and within an hour, at %s\n`tarn token create` makes tokens for programs.\n", report["sign_in"])
		} else {
			a.printf("The web UI is at %s%s; `tarn token link` signs a browser in.\n", report["url"], server.PagesPath)
		}
		if url := report["postgres"]; url != "" {
			a.printf("SQL clients connect to %s with a token's name as the user and the token as the password.\n", url)
		}
		if f.open {
			openBrowser(s, report["url"])
		}
		return nil
	})
}
