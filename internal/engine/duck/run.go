package duck

import (
	"context"
	"errors"
	"fmt"
	"time"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarndata/tarn/internal/schema"
)

// statement is SQL with the Go functions that it calls.
type statement struct {
	sql       string
	functions []*goFunction
}

// chunkSink takes a statement's rows until visit returns false.
type chunkSink struct {
	types []schema.Type
	visit func(bindings.DataChunk) bool
}

func rowSink(types []schema.Type, visit func(schema.Row) bool) *chunkSink {
	return &chunkSink{types, func(chunk bindings.DataChunk) bool { return visitChunk(chunk, types, visit) }}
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
func (s *Session) run(ctx context.Context, st statement, sink *chunkSink) error {
	return s.execute(ctx, st, sink != nil, sink)
}

func (s *Session) execute(ctx context.Context, st statement, stream bool, sink *chunkSink) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.conn.Ptr == nil {
		return errSessionClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.engine.register(s.conn, st.functions); err != nil {
		return err
	}
	defer s.interruptOnCancel(ctx)()

	var result bindings.Result
	defer bindings.DestroyResult(&result)
	var state bindings.State
	if stream && s.loaders == 0 { // a loader's flush would end the stream
		var prepared bindings.PreparedStatement
		defer bindings.DestroyPrepare(&prepared)
		if bindings.Prepare(s.conn, st.sql, &prepared) == bindings.StateError {
			return failure(ctx, bindings.PrepareError(prepared))
		}
		state = bindings.ExecutePreparedStreaming(prepared, &result) //nolint:staticcheck // the C API has no other way to stream
	} else {
		state = bindings.Query(s.conn, st.sql, &result)
	}
	if state == bindings.StateError {
		return failure(ctx, bindings.ResultError(&result))
	}
	if sink == nil {
		return nil
	}
	return sink.drain(ctx, &result)
}

func failure(ctx context.Context, message string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return &engineError{message}
}

// interruptOnCancel stops the running statement when the context ends, until the function that it returns is called.
func (s *Session) interruptOnCancel(ctx context.Context) (done func()) {
	finished, left := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(left)
		for { // a statement that is only starting forgets an interrupt
			bindings.Interrupt(s.conn)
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

func (sink *chunkSink) drain(ctx context.Context, result *bindings.Result) error {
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
		more := sink.visit(chunk)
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
