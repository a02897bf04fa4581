package duck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/schema"
)

// statement is SQL with the Go functions that it calls and the sets that it reads.
type statement struct {
	sql       string
	functions []*goFunction
	sets      []*change.Set
	recurs    bool // it reads nothing but sets, so the next change will have the same SQL
}

// sink takes a statement's rows until it returns false: as chunks from this process, or as batches from a child.
type sink struct {
	types []schema.Type
	chunk func(bindings.DataChunk) bool
	batch func(column.Batch) bool
}

func rowSink(types []schema.Type, visit func(schema.Row) bool) *sink {
	return &sink{
		types: types,
		chunk: func(chunk bindings.DataChunk) bool { return visitChunk(chunk, types, 0, visit) },
		batch: func(batch column.Batch) (more bool) {
			setOf(batch, len(types)).Each(func(row schema.Row) bool {
				more = visit(row)
				return more
			})
			return more
		},
	}
}

// batchSink adds rows to a batch, and then asks whether more are wanted.
func batchSink(types []schema.Type, to column.Batch, more func() bool) *sink {
	return &sink{
		types: types,
		chunk: func(chunk bindings.DataChunk) bool {
			appendRows(to, openVectors(chunk, to), 0, int(bindings.DataChunkGetSize(chunk)))
			return more()
		},
		batch: func(batch column.Batch) bool {
			to.Append(batch)
			return more()
		},
	}
}

// engineError is a failure in DuckDB's words, which may quote SQL. Session.explain rewords it.
type engineError struct {
	message string
}

func (e *engineError) Error() string { return e.message }

var errSessionClosed = errors.New("the engine's session is closed")

// write runs a statement that reports how many rows it wrote.
func (s *Session) write(ctx context.Context, st statement) (rows int64, err error) {
	err = s.execute(ctx, st, false, rowSink([]schema.Type{schema.Integer}, func(row schema.Row) bool {
		rows = row[0].(int64)
		return true
	}))
	return rows, err
}

// run streams a statement's rows to the sink, or drops them if that is nil.
func (s *Session) run(ctx context.Context, st statement, sink *sink) error {
	return s.execute(ctx, st, sink != nil, sink)
}

func (s *Session) execute(ctx context.Context, st statement, stream bool, sink *sink) (err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err := s.connect(ctx); err != nil {
		return err
	}
	s.engine.statements.Add(1)
	if s.link != nil {
		return s.link.execute(ctx, st, stream, sink, s.temps)
	}
	c := s.connection
	if err := s.engine.register(c.handle, st.functions); err != nil {
		return err
	}
	c.sets = st.sets
	finish := c.interruptOnCancel(ctx)
	defer finish()
	prepared, done, err := c.prepare(st)
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	defer done()

	var result bindings.Result
	defer bindings.DestroyResult(&result)
	execute := bindings.ExecutePrepared
	if stream {
		execute = bindings.ExecutePreparedStreaming //nolint:staticcheck // the C API has no other way to stream
	}
	if execute(prepared, &result) == bindings.StateError {
		return failure(ctx, bindings.ResultError(&result))
	}
	if sink == nil {
		return nil
	}
	return sink.drain(ctx, &result)
}

// connect gives the session a connection, or a link to a child, for its first statement.
func (s *Session) connect(ctx context.Context) (err error) {
	switch {
	case s.closed:
		return errSessionClosed
	case ctx.Err() != nil || s.connection != nil || s.link != nil:
		return ctx.Err()
	case s.engine.options.InChild:
		s.link, err = s.newLink()
	default:
		s.connection, err = s.engine.connect()
	}
	return err
}

func failure(ctx context.Context, message string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return &engineError{message}
}

// interruptOnCancel stops the running statement when the context ends, until the function that it returns is called.
func (c *connection) interruptOnCancel(ctx context.Context) (done func()) {
	finished, left := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(left)
		for { // a statement that is only starting forgets an interrupt
			bindings.Interrupt(c.handle)
			select {
			case <-finished:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	})
	return func() {
		if !stop() {
			close(finished)
			<-left
		}
	}
}

func (sink *sink) drain(ctx context.Context, result *bindings.Result) error {
	// Vectors are read as raw memory, so a type that is not the plan's must never get that far.
	for i, t := range sink.types {
		if !columnHasType(result, i, t) {
			return fmt.Errorf("internal error: the engine's column %d is not of type %s", i+1, t)
		}
	}
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		chunk := bindings.FetchChunk(*result)
		if chunk.Ptr == nil {
			if message := bindings.ResultError(result); message != "" {
				return failure(ctx, message)
			}
			return ctx.Err()
		}
		more := sink.chunk(chunk)
		bindings.DestroyDataChunk(&chunk)
		if !more {
			return nil
		}
	}
}

func columnHasType(result *bindings.Result, column int, t schema.Type) bool {
	logical := bindings.ColumnLogicalType(result, bindings.IdxT(column))
	defer bindings.DestroyLogicalType(&logical)
	if bindings.GetTypeId(logical) != engineTypes[t.Kind].id {
		return false
	}
	return t.Kind != schema.KindNumber ||
		int(bindings.DecimalWidth(logical)) == t.Precision && int(bindings.DecimalScale(logical)) == t.Scale
}
