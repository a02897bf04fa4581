package duck

import (
	"context"
	"errors"
	"fmt"
	"strings"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/schema"
)

// tableWriter takes a loader's rows over a connection of its own, so that the loader's session can stream rows to it.
type tableWriter interface {
	add(ctx context.Context, set *change.Set) error
	// close makes the rows readable.
	close() error
}

// newTable makes one that the session drops when it ends. Close the writer.
func (s *Session) newTable(ctx context.Context, name string, types []schema.Type) (tableWriter, error) {
	own, definitions := &Session{engine: s.engine, child: s.child}, make([]string, len(types))
	for i, t := range types {
		definitions[i] = positionalName(i) + " " + typeName(t)
	}
	s.loaded.Store(name, true)
	if err := own.run(ctx, statement{sql: fmt.Sprintf("CREATE TABLE %s (%s)", name, strings.Join(definitions, ", "))}, nil); err != nil {
		return nil, errors.Join(err, own.Close())
	}
	if s.engine.options.InChild {
		return inserter{own, name}, nil
	}
	return newAppender(own, name, types)
}

// inserter writes a table in a child, which only statements reach.
type inserter struct {
	own  *Session
	name string
}

func (i inserter) add(ctx context.Context, set *change.Set) error {
	insert := statement{sql: fmt.Sprintf("INSERT INTO %s SELECT * FROM %s(0)", i.name, setFunction), sets: []*change.Set{set}, recurs: true}
	err := i.own.run(ctx, insert, nil)
	if raw, ok := errors.AsType[*engineError](err); ok {
		return fmt.Errorf("hold rows: %w", diagnose(raw.message))
	}
	return err
}

func (i inserter) close() error { return i.own.Close() }

// appender writes a table in this process.
type appender struct {
	own    *Session
	handle bindings.Appender
	chunk  bindings.DataChunk
}

func newAppender(own *Session, name string, types []schema.Type) (tableWriter, error) {
	a := &appender{own: own}
	if bindings.AppenderCreate(own.connection.handle, "main", name, &a.handle) == bindings.StateError {
		err := a.failure()
		bindings.AppenderDestroy(&a.handle)
		return nil, errors.Join(err, own.Close())
	}
	logical := make([]bindings.LogicalType, len(types))
	for i, t := range types {
		logical[i] = logicalType(t)
		defer bindings.DestroyLogicalType(&logical[i])
	}
	a.chunk = bindings.CreateDataChunk(logical)
	return a, nil
}

func (a *appender) add(_ context.Context, set *change.Set) error {
	for reader := (setReader{set: set}); reader.done < set.Rows; {
		bindings.DataChunkReset(a.chunk)
		reader.fill(a.chunk).store()
		if bindings.AppendDataChunk(a.handle, a.chunk) == bindings.StateError {
			return a.failure()
		}
	}
	return nil
}

func (a *appender) failure() error {
	return fmt.Errorf("hold rows: %w", diagnose(bindings.AppenderError(a.handle))) //nolint:staticcheck // only its text is needed
}

func (a *appender) close() (err error) {
	if bindings.AppenderFlush(a.handle) == bindings.StateError {
		err = a.failure()
	}
	bindings.DestroyDataChunk(&a.chunk)
	bindings.AppenderDestroy(&a.handle)
	return errors.Join(err, a.own.Close())
}
