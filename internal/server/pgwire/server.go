// Package pgwire speaks PostgreSQL's protocol, read-only. Queries of the lake go to the query service as any other's do,
// and queries of the catalog to an engine that holds only the names and types that the caller may see.
package pgwire

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tarndata/tarn/internal/engine/pgcatalog"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/query"
)

// The limits.
const (
	mostSessions   = 100
	mostStatements = 1000 // prepared, in one session
	mostPrepared   = 4 << 20
	mostPortals    = 64 // and cursors, in one session
	longestMessage = 2 << 20
	// signInTime is all that a connection gets until it has shown a token.
	signInTime = 10 * time.Second
)

// Options say whom to let in, and where their queries go.
type Options struct {
	Authority *auth.Authority
	Queries   *query.Service
	// TLS is nil if there is no certificate. Then only this machine's clients are asked for a password.
	TLS     *tls.Config
	Log     *slog.Logger
	Version string
}

// Server takes connections on one address.
type Server struct {
	Options
	listener net.Listener
	catalog  pgcatalog.Engine

	mutex    sync.Mutex
	sessions map[uint32]*session // those that have signed in, by the id that cancels them
	lastID   uint32
}

// Listen opens an address, which must be on loopback unless there is TLS. Close the server.
func Listen(address string, options Options) (*Server, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; give --postgres a host and a port, such as 127.0.0.1:5432", err)
	}
	if options.TLS == nil && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("--postgres %s would have passwords cross the network in the clear; add --tls-cert and --tls-key, or use 127.0.0.1:%d", address, resolved.Port)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --postgres", err)
	}
	if options.TLS != nil {
		options.TLS = options.TLS.Clone()
		options.TLS.NextProtos = []string{"postgresql"}
	}
	return &Server{Options: options, listener: listener, sessions: map[uint32]*session{}}, nil
}

// Address is the one that the server listens on.
func (s *Server) Address() *net.TCPAddr { return s.listener.Addr().(*net.TCPAddr) }

// Close frees the address and the catalog. Call it after Serve has returned.
func (s *Server) Close() {
	_ = s.listener.Close() // Serve may have
	s.catalog.Close()
}

// Serve works until the context ends, and returns when every session has.
func (s *Server) Serve(ctx context.Context) error {
	var sessions sync.WaitGroup
	defer sessions.Wait()
	defer context.AfterFunc(ctx, func() { _ = s.listener.Close() })()
	for {
		conn, err := s.listener.Accept()
		switch {
		case err == nil:
			sessions.Go(func() { s.serve(ctx, conn) })
		case errors.Is(err, net.ErrClosed):
			return nil
		default: // such as too many open files, which passes
			s.Log.Warn("cannot take a connection on --postgres", "error", err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// enter gives a session the key that cancels its queries.
func (s *Server) enter(c *session, keyBytes int) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.sessions) >= mostSessions {
		return failure(tooManyConnections, "the server has %d sessions already; close some, or make the client's pool smaller", mostSessions)
	}
	s.lastID++
	c.key = pgproto3.BackendKeyData{ProcessID: s.lastID, SecretKey: make([]byte, keyBytes)}
	_, _ = rand.Read(c.key.SecretKey) // it never fails
	s.sessions[s.lastID] = c
	return nil
}

func (s *Server) leave(c *session) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.sessions, c.key.ProcessID)
}

func (s *Server) cancel(request *pgproto3.CancelRequest) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if c := s.sessions[request.ProcessID]; c != nil && subtle.ConstantTimeCompare(c.key.SecretKey, request.SecretKey) == 1 {
		if cancel := c.cancel.Load(); cancel != nil {
			(*cancel)(failure(queryCanceled, "canceling statement due to user request"))
		}
	}
}
