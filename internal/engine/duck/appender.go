package duck

import (
	"context"
	"fmt"
	"strings"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/compile/plan"
)

// appender fills a temporary table.
type appender struct {
	session *Session
	temp    *plan.Temp
	handle  bindings.Appender
	chunk   bindings.DataChunk
}

// newAppender makes the table. Close the appender.
func (s *Session) newAppender(ctx context.Context, columns []*plan.Column) (*appender, error) {
	a := &appender{session: s, temp: s.newTemp(columns)}
	types := storedTypes(typesOf(columns))
	definitions, logical := make([]string, len(types)), make([]bindings.LogicalType, len(types))
	for i, t := range types {
		definitions[i], logical[i] = positionalName(i)+" "+typeName(t), logicalType(t)
		defer bindings.DestroyLogicalType(&logical[i])
	}
	create := fmt.Sprintf("CREATE TEMP TABLE %s (%s)", a.temp.Name, strings.Join(definitions, ", "))
	if err := s.run(ctx, statement{sql: create}, nil); err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if bindings.AppenderCreateExt(s.connection.handle, "temp", "main", a.temp.Name, &a.handle) == bindings.StateError {
		defer bindings.AppenderDestroy(&a.handle)
		return nil, a.failure()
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
	a.session.mutex.Lock()
	defer a.session.mutex.Unlock()
	if bindings.AppenderFlush(a.handle) == bindings.StateError {
		err = a.failure()
	}
	bindings.DestroyDataChunk(&a.chunk)
	bindings.AppenderDestroy(&a.handle)
	return err
}
