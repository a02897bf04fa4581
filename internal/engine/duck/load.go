package duck

import (
	"context"
	"errors"
	"fmt"
	"strings"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarndata/tarn/internal/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// Loader fills a temporary table with rows from Go. Several may be open on one session.
type Loader struct {
	session  *Session
	temp     *plan.Temp
	types    []schema.Type
	appender bindings.Appender
	chunk    bindings.DataChunk
	vectors  []vector
	pending  int // rows in the chunk
	capacity int
	err      error // rows were lost
}

// NewLoader starts a temporary table. Finish must follow, even after an error from Add.
func (s *Session) NewLoader(ctx context.Context, columns []*plan.Column) (*Loader, error) {
	loader := &Loader{session: s, temp: s.newTemp(columns), types: typesOf(columns), capacity: int(bindings.VectorSize())}
	if len(columns) == 0 {
		loader.types = []schema.Type{schema.Null}
	}
	definitions := make([]string, len(loader.types))
	for i, t := range loader.types {
		definitions[i] = positionalName(i) + " " + typeName(t)
	}
	create := fmt.Sprintf("CREATE TEMP TABLE %s (%s)", loader.temp.Name, strings.Join(definitions, ", "))
	if err := s.run(ctx, statement{sql: create}, nil); err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if bindings.AppenderCreateExt(s.conn, "temp", "main", loader.temp.Name, &loader.appender) == bindings.StateError {
		defer bindings.AppenderDestroy(&loader.appender)
		return nil, loader.failure()
	}
	s.loaders++
	logical := make([]bindings.LogicalType, len(loader.types))
	for i, t := range loader.types {
		logical[i] = logicalType(t)
		defer bindings.DestroyLogicalType(&logical[i])
	}
	loader.chunk = bindings.CreateDataChunk(logical)
	loader.startChunk()
	return loader, nil
}

func (l *Loader) startChunk() {
	bindings.DataChunkReset(l.chunk)
	bindings.DataChunkSetSize(l.chunk, bindings.IdxT(l.capacity))
	l.pending, l.vectors = 0, l.vectors[:0]
	for i, t := range l.types {
		l.vectors = append(l.vectors, openVector(bindings.DataChunkGetVector(l.chunk, bindings.IdxT(i)), t))
	}
}

// Add copies one row in. A row with a value that does not fit its column is left out, with an error.
func (l *Loader) Add(row schema.Row) error {
	if l.err != nil {
		return l.err
	}
	if len(l.temp.Cols) == 0 {
		l.vectors[0].setValid(l.pending, false)
	}
	for i, column := range l.temp.Cols {
		if err := l.vectors[i].set(l.pending, row[i]); err != nil {
			for j := range i {
				l.vectors[j].setValid(l.pending, true) // the next row takes this one's place
			}
			return fmt.Errorf("field %s: %w", column.Name, err)
		}
	}
	l.temp.Rows++
	if l.pending++; l.pending == l.capacity {
		l.appendChunk()
		l.startChunk()
	}
	return l.err
}

func (l *Loader) appendChunk() {
	bindings.DataChunkSetSize(l.chunk, bindings.IdxT(l.pending))
	if bindings.AppendDataChunk(l.appender, l.chunk) == bindings.StateError {
		l.err = l.failure()
	}
}

func (l *Loader) failure() error {
	return fmt.Errorf("hold rows: %w", diagnose(bindings.AppenderError(l.appender))) //nolint:staticcheck // only its text is needed
}

// Finish makes the rows readable. Calling it again does no harm.
func (l *Loader) Finish() (*plan.Temp, error) {
	if l.appender.Ptr == nil {
		return l.temp, nil
	}
	l.session.mutex.Lock()
	defer l.session.mutex.Unlock()
	l.session.loaders--
	if l.err == nil && l.pending > 0 {
		l.appendChunk()
	}
	if l.err == nil && bindings.AppenderFlush(l.appender) == bindings.StateError {
		l.err = l.failure()
	}
	bindings.DestroyDataChunk(&l.chunk)
	bindings.AppenderDestroy(&l.appender)
	err := l.err
	l.err = errors.New("internal error: a row was added to a finished loader")
	return l.temp, err
}

// Load holds the rows that fill adds.
func (s *Session) Load(ctx context.Context, columns []*plan.Column, fill func(add func(schema.Row) error) error) (*plan.Temp, error) {
	loader, err := s.NewLoader(ctx, columns)
	if err != nil {
		return nil, err
	}
	fillErr := fill(loader.Add)
	temp, err := loader.Finish()
	if fillErr != nil {
		return temp, fillErr
	}
	return temp, err
}
