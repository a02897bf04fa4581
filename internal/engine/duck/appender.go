package duck

import (
	"context"
	"errors"
	"fmt"
	"strings"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/compile/plan"
)

// appender fills a table over a connection of its own, so that its session can stream rows to it.
type appender struct {
	own    *Session
	temp   *plan.Temp
	handle bindings.Appender
	chunk  bindings.DataChunk
}

// newAppender makes the table. Close the appender.
func (s *Session) newAppender(ctx context.Context, columns []*plan.Column) (*appender, error) {
	a := &appender{own: s.engine.Session(), temp: &plan.Temp{Name: fmt.Sprint("loaded", s.engine.loaded.Add(1)), Cols: columns}}
	types := storedTypes(plan.TypesOf(columns))
	definitions, logical := make([]string, len(types)), make([]bindings.LogicalType, len(types))
	for i, t := range types {
		definitions[i], logical[i] = positionalName(i)+" "+typeName(t), logicalType(t)
		defer bindings.DestroyLogicalType(&logical[i])
	}
	create := fmt.Sprintf("CREATE TABLE %s (%s)", a.temp.Name, strings.Join(definitions, ", "))
	s.loaded.Store(a.temp.Name, true)
	if err := a.own.run(ctx, statement{sql: create}, nil); err != nil {
		return nil, errors.Join(err, a.own.Close())
	}
	if bindings.AppenderCreate(a.own.connection.handle, "main", a.temp.Name, &a.handle) == bindings.StateError {
		err := a.failure()
		bindings.AppenderDestroy(&a.handle)
		return nil, errors.Join(err, a.own.Close())
	}
	a.chunk = bindings.CreateDataChunk(logical)
	return a, nil
}

func (a *appender) add(set *change.Set) error {
	for reader := (setReader{set: set}); reader.done < set.Rows; {
		bindings.DataChunkReset(a.chunk)
		a.temp.Rows += int64(reader.fill(a.chunk))
		if bindings.AppendDataChunk(a.handle, a.chunk) == bindings.StateError {
			return a.failure()
		}
	}
	return nil
}

func (a *appender) failure() error {
	return fmt.Errorf("hold rows: %w", diagnose(bindings.AppenderError(a.handle))) //nolint:staticcheck // only its text is needed
}

// close makes the rows readable.
func (a *appender) close() (err error) {
	if bindings.AppenderFlush(a.handle) == bindings.StateError {
		err = a.failure()
	}
	bindings.DestroyDataChunk(&a.chunk)
	bindings.AppenderDestroy(&a.handle)
	return errors.Join(err, a.own.Close())
}
