package pgwire

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/query"
)

// The states of a transaction, as ReadyForQuery gives them. A transaction pins nothing: each statement reads the lake as it then is.
const (
	idle          = 'I'
	inTransaction = 'T'
	failed        = 'E'
)

// session is one connection. Only cancel is used by other goroutines.
type session struct {
	server *Server
	ctx    context.Context // lasts as long as the connection, and carries the caller
	conn   net.Conn
	in     *pgproto3.Backend
	out    *bufio.Writer
	lost   error // of the first write that failed

	caller auth.Caller
	key    pgproto3.BackendKeyData
	// exchange lasts from a client's first message until the server is ready again, and cancel ends it.
	exchange context.Context
	cancel   atomic.Pointer[context.CancelCauseFunc]

	state      byte
	skipping   bool // after an error, until Sync
	settings   settings
	statements map[string]*statement
	portals    map[string]*portal
}

func (s *Server) serve(ctx context.Context, conn net.Conn) {
	c := &session{server: s, state: idle, statements: map[string]*statement{}, portals: map[string]*portal{}}
	c.attach(conn)
	defer func() { _ = c.conn.Close() }()
	defer s.leave(c)
	defer c.closePortals(true)
	_ = conn.SetDeadline(time.Now().Add(signInTime))
	// When the server stops, a session has a moment to say so.
	defer context.AfterFunc(ctx, func() {
		_ = conn.SetReadDeadline(time.Now())
		time.AfterFunc(time.Second, func() { _ = conn.Close() })
	})()

	err := c.converse(ctx)
	if ctx.Err() != nil {
		err = failure(adminShutdown, "the server is stopping; connect again when it is back")
	}
	if !errors.Is(err, io.EOF) {
		refusal := c.explain(err)
		s.Log.Info("postgres session ended", "code", refusal.code, "caller", c.caller.ID, "from", conn.RemoteAddr().String())
		c.send(refusal.response("FATAL"))
		c.flush()
	}
}

func (c *session) attach(conn net.Conn) {
	c.conn, c.in, c.out = conn, pgproto3.NewBackend(conn, nil), bufio.NewWriterSize(patientWriter{conn}, 8<<10)
}

// patientWriter gives up on a client that reads nothing for as long as its results are kept.
type patientWriter struct{ net.Conn }

func (w patientWriter) Write(content []byte) (int, error) {
	_ = w.SetWriteDeadline(time.Now().Add(query.KeptFor))
	return w.Conn.Write(content)
}

// converse gives io.EOF when the client has left.
func (c *session) converse(ctx context.Context) (err error) {
	defer func() {
		if panicked := recover(); panicked != nil {
			err = &query.Panic{Value: panicked, Stack: debug.Stack()}
		}
	}()
	if err := c.start(); err != nil {
		return err
	}
	_ = c.conn.SetReadDeadline(time.Time{})
	var leave context.CancelFunc
	c.ctx, leave = context.WithCancel(auth.WithCaller(ctx, c.caller))
	defer leave()
	c.ready()
	for ctx.Err() == nil && c.lost == nil {
		message, err := c.in.Receive()
		if err != nil {
			return unreadable(err)
		}
		if err := c.handle(message); err != nil {
			return err
		}
	}
	return io.EOF
}

// unreadable explains a failure to read a message. What follows one cannot be framed, so the session ends.
func unreadable(err error) error {
	_, ofNetwork := errors.AsType[net.Error](err)
	if large, ok := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); ok {
		return failure(programLimitExceeded, "a message of %d bytes is over the limit of %d; send less at a time", large.ActualBodyLen, large.MaxExpectedBodyLen)
	} else if ofNetwork || errors.Is(err, io.ErrUnexpectedEOF) {
		return io.EOF
	}
	return failure(protocolViolation, "this is not PostgreSQL's protocol 3: %.200s", err.Error())
}

// handle answers one message. It returns only the errors that end the session.
func (c *session) handle(message pgproto3.FrontendMessage) error {
	switch message.(type) {
	case *pgproto3.Terminate:
		return io.EOF
	case *pgproto3.Sync:
		c.ready()
		return nil
	}
	if c.skipping {
		return nil
	}
	if c.exchange == nil {
		exchange, cancel := context.WithCancelCause(c.ctx)
		c.exchange = exchange
		c.cancel.Store(&cancel)
	}
	if err := c.answer(message); c.lost != nil || c.ctx.Err() != nil {
		return io.EOF
	} else if err != nil {
		refusal := c.explain(err)
		if refusal.fatal {
			return refusal
		}
		if c.skipping = true; c.state == inTransaction {
			c.state = failed
		}
		c.send(refusal.response("ERROR"))
		c.flush()
	}
	switch message.(type) {
	case *pgproto3.Query, *pgproto3.FunctionCall:
		c.ready()
	}
	return nil
}

func (c *session) answer(message pgproto3.FrontendMessage) error {
	switch message := message.(type) {
	case *pgproto3.Query:
		return c.simpleQuery(message.String)
	case *pgproto3.Parse:
		return c.parse(message)
	case *pgproto3.Bind:
		return c.timed(func(ctx context.Context) error { return c.bind(ctx, message) })
	case *pgproto3.Describe:
		return c.timed(func(ctx context.Context) error { return c.describe(ctx, message) })
	case *pgproto3.Execute:
		return c.timed(func(ctx context.Context) error { return c.execute(ctx, message) })
	case *pgproto3.Close:
		return c.close(message)
	case *pgproto3.Flush:
		c.flush()
	case *pgproto3.CopyData, *pgproto3.CopyDone, *pgproto3.CopyFail: // the protocol says to ignore these
	case *pgproto3.FunctionCall:
		return failure(featureNotSupported, "functions cannot be called by number; call one in a query")
	default:
		return fatal(protocolViolation, "a message of type %T has no place here", message)
	}
	return nil
}

// timed runs part of a statement, which a cancel request or statement_timeout ends.
func (c *session) timed(run func(context.Context) error) error {
	ctx := c.exchange
	if timeout, _ := parseTimeout(c.settings.current["statement_timeout"]); timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, failure(queryCanceled, "canceling statement due to statement timeout"))
		defer cancel()
	}
	err := run(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// recheck ends the session once its token no longer holds.
func (c *session) recheck() error {
	if err := c.caller.Recheck(); err != nil {
		return fatal(invalidAuthorization, "%v", err)
	}
	return nil
}

func (c *session) simpleQuery(text string) error {
	statements, err := split(text)
	if err != nil {
		return err
	}
	delete(c.statements, "")
	for _, st := range statements {
		if err := c.timed(func(ctx context.Context) error {
			p, err := c.open(ctx, st, nil, nil)
			if err != nil {
				return err
			}
			defer p.close()
			if p.columns != nil {
				c.sendColumns(p.columns)
			}
			return c.run(ctx, p, 0)
		}); err != nil {
			return err
		}
	}
	return nil
}

// ready ends an exchange and, outside a transaction, its portals.
func (c *session) ready() {
	if cancel := c.cancel.Swap(nil); cancel != nil {
		(*cancel)(nil)
	}
	c.exchange, c.skipping = nil, false
	c.reportSettings()
	c.send(&pgproto3.ReadyForQuery{TxStatus: c.state})
	c.flush()
	if c.state == idle {
		c.closePortals(false)
	}
}

// explain logs what is the server's fault. No query's text is logged, since it may name people.
func (c *session) explain(err error) *stateError {
	refusal := stateOf(err)
	if panicked, ok := errors.AsType[*query.Panic](err); ok {
		c.server.Log.Error("postgres query failed", "panic", fmt.Sprint(panicked.Value), "stack", string(panicked.Stack))
	} else if refusal.code == internalError {
		c.server.Log.Error("postgres query failed", "caller", c.caller.ID, "error", err)
	}
	return refusal
}

func (c *session) warn(message string) {
	c.send((*pgproto3.NoticeResponse)(failure(warning, "%s", message).response("WARNING")))
}

func (c *session) send(message pgproto3.BackendMessage) {
	encoded, err := message.Encode(c.out.AvailableBuffer())
	if err != nil && c.lost == nil {
		c.lost = err
	}
	c.write(encoded)
}

func (c *session) write(content []byte) {
	if c.lost == nil {
		_, c.lost = c.out.Write(content)
	}
}

func (c *session) flush() {
	if c.lost == nil {
		c.lost = c.out.Flush()
	}
}
