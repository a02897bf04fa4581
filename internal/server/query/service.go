// Package query runs what clients read under limits of time, size, memory and number, and keeps results for paging.
package query

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/server/route"
)

// Limits bound what clients read. Zero takes the default.
type Limits struct {
	// Time bounds one query, from its arrival to its last row.
	Time time.Duration
	// Memory is for all queries together, in bytes. They spill to disk past it. The default is an eighth of the process's.
	Memory int64
	// Size bounds one result, in bytes.
	Size int64
}

// The default limits.
const (
	DefaultTime = time.Minute
	DefaultSize = 256 << 20
)

// How many may run at once. The rest wait.
const (
	mostQueries = 4
	mostLookups = 32
)

// Service reads the lake for clients.
type Service struct {
	Limits
	// Log hears who reads what.
	Log     *slog.Logger
	current func() *pipeline.Pipeline
	engine  pipeline.QueryEngine
	// Look-ups have turns of their own, so that they never wait behind slow queries.
	queries, lookups chan struct{}
	kept             shelf
}

// New reads through whichever pipeline is current. Close the service before that pipeline.
func New(current func() *pipeline.Pipeline, limits Limits) *Service {
	s := &Service{Log: slog.New(slog.DiscardHandler), current: current, queries: make(chan struct{}, mostQueries), lookups: make(chan struct{}, mostLookups)}
	s.Limits = Limits{cmp.Or(limits.Time, DefaultTime), cmp.Or(limits.Memory, current().Memory()/8), cmp.Or(limits.Size, DefaultSize)}
	s.engine = current().NewQueryEngine(s.Memory, func(reason error) { s.Log.Warn("all queries under way were stopped", "reason", reason) })
	return s
}

// Close drops the kept results and frees the engine.
func (s *Service) Close() error {
	s.ForgetAll()
	return s.engine.Close()
}

// Reader reads through a pipeline, and stops when the context ends.
type Reader func(context.Context, *pipeline.Pipeline) error

// Run reads under the limits of time, memory and number.
func (s *Service) Run(ctx context.Context, read Reader) error { return s.inTurn(ctx, s.queries, read) }

// LookUp is Run for a few rows that an index finds.
func (s *Service) LookUp(ctx context.Context, read Reader) error {
	return s.inTurn(ctx, s.lookups, read)
}

var errTimeLimit = errors.New("time limit")

func (s *Service) inTurn(ctx context.Context, turns chan struct{}, read Reader) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.Time, errTimeLimit)
	defer cancel()
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-ctx.Done():
		return route.Errorf(http.StatusTooManyRequests, "other queries kept this one waiting for %s; send it again later", s.Time)
	}
	err = Logged(ctx, s.Log, func(ctx context.Context) error { return read(ctx, s.current().On(s.engine)) })
	if err != nil && errors.Is(context.Cause(ctx), errTimeLimit) {
		// Not a 5xx or a 408, which clients would send again.
		return route.Errorf(http.StatusUnprocessableEntity, "the query passed the time limit of %s; narrow it, use `tarn query`, or raise --query-time", s.Time)
	}
	return err
}

// CheckSize refuses a result that has grown to that many bytes.
func (s *Service) CheckSize(bytes int64) error {
	if bytes > s.Size {
		return route.Errorf(http.StatusUnprocessableEntity, "the result passed the size limit of %d bytes; add a LIMIT, use `tarn query`, or raise --query-size", s.Size)
	}
	return nil
}
