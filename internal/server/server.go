// Package server is `tarn serve`: the scheduler, and every API behind one table of routes and one guard.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/schedule"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/pgwire"
	"github.com/tarndata/tarn/internal/server/query"
	"github.com/tarndata/tarn/internal/server/route"
)

// Options say what to serve, and how. Only Dir and Log are needed.
type Options struct {
	Dir      string
	Log      *slog.Logger
	Pipeline pipeline.Options
	Queries  query.Limits
	// AdminToken is accepted on every route, and never stored.
	AdminToken string
	// Hosts lists the names that the server answers to, besides localhost and IP addresses.
	Hosts []string
	// TLS is nil for plain HTTP.
	TLS *tls.Config
	// Postgres is an address on which to speak PostgreSQL's protocol too, or empty.
	Postgres string
	Version  string
}

// Server serves one project.
type Server struct {
	options   Options
	log       *slog.Logger
	authority *auth.Authority
	scheduler *schedule.Scheduler
	queries   *query.Service
	postgres  *pgwire.Server // nil unless asked for
	metrics   *metrics
	routes    []route.Route
	// stopping is closed when the server begins to stop, to end the responses that would go on for ever.
	stopping chan struct{}
	// handling is read-locked by each request, so that Close can wait for those that were cut off.
	handling sync.RWMutex
}

// New opens the project. Close the server after Serve has returned.
func New(ctx context.Context, options Options) (_ *Server, err error) {
	s := &Server{options: options, log: options.Log, stopping: make(chan struct{})}
	if s.scheduler, err = schedule.New(ctx, options.Dir, options.Pipeline, s.log); err != nil {
		return nil, err
	}
	s.queries = query.New(s.scheduler.Pipeline, options.Queries)
	s.queries.Log = s.log
	s.authority = auth.NewAuthority(s.Tokens(), options.AdminToken)
	s.metrics = newMetrics(s.scheduler)
	s.routes = s.table()
	for _, rt := range s.routes {
		if !slices.Contains(append([]auth.Scope{route.Public, route.Credentials, route.AnyToken}, auth.Scopes...), rt.Scope) {
			return nil, errors.Join(fmt.Errorf("internal error: the route %s states no scope", rt.Pattern), s.Close())
		}
	}
	if options.Postgres != "" {
		s.postgres, err = pgwire.Listen(options.Postgres, pgwire.Options{Authority: s.authority, Queries: s.queries, TLS: options.TLS, Log: s.log, Version: options.Version})
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

// PostgresAddress is where the server speaks PostgreSQL's protocol, or nil.
func (s *Server) PostgresAddress() *net.TCPAddr {
	if s.postgres == nil {
		return nil
	}
	return s.postgres.Address()
}

// Tokens gives the project's tokens.
func (s *Server) Tokens() *auth.Store { return auth.NewStore(s.scheduler.Pipeline().Project.Dir) }

// Memory is the bound on the process, in bytes.
func (s *Server) Memory() int64 { return s.scheduler.Pipeline().Memory() }

// Close frees the project.
func (s *Server) Close() error {
	s.handling.Lock()
	if s.postgres != nil {
		s.postgres.Close()
	}
	return errors.Join(s.queries.Close(), s.scheduler.Close())
}

// grace is how long requests get to finish when the server stops.
const grace = 10 * time.Second

// Serve works until the context ends. Then it lets requests finish, and only after them stops the scheduler.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	mux := http.NewServeMux()
	for _, rt := range s.routes {
		mux.Handle(rt.Pattern, s.guard(rt))
	}
	web := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if s.handling.TryRLock() {
				defer s.handling.RUnlock()
				mux.ServeHTTP(w, r)
			} else {
				panic(http.ErrAbortHandler)
			}
		}),
		TLSConfig: s.options.TLS, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	working, stopWorking := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWorking()
	group, ctx := errgroup.WithContext(ctx)
	events := s.scheduler.Subscribe(working)
	group.Go(func() error { return s.metrics.count(events) })
	group.Go(func() error { return s.scheduler.Run(working) })
	group.Go(func() error { s.queries.FollowPurges(working); return nil })
	if s.postgres != nil {
		group.Go(func() error { return s.postgres.Serve(ctx) })
	}
	group.Go(func() error {
		serve := web.Serve
		if s.options.TLS != nil {
			serve = func(listener net.Listener) error { return web.ServeTLS(listener, "", "") }
		}
		if err := serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		defer stopWorking()
		s.log.Info("stopping")
		close(s.stopping)
		patience, cancel := context.WithTimeout(working, grace)
		defer cancel()
		if web.Shutdown(patience) != nil {
			s.log.Warn("cutting off requests that did not finish", "seconds", grace.Seconds())
		}
		return web.Close()
	})
	return group.Wait()
}
