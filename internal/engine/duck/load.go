package duck

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/tarndata/tarn/internal/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// Loader fills a temporary table with rows from Go. Several may be open on one session.
type Loader struct {
	temp     *plan.Temp
	appender *duckdb.Appender
	cells    []driver.Value
}

// NewLoader starts a temporary table. Finish must follow, even after an error from Add.
func (s *Session) NewLoader(ctx context.Context, columns []*plan.Column) (*Loader, error) {
	loader := &Loader{temp: s.newTemp(columns), cells: make([]driver.Value, max(1, len(columns)))}
	definitions := []string{positionalName(0) + " BOOLEAN"}
	if len(columns) > 0 {
		definitions = make([]string, len(columns))
	}
	for i, column := range columns {
		definitions[i] = positionalName(i) + " " + typeName(column.T)
	}
	statement := fmt.Sprintf("CREATE TEMP TABLE %s (%s)", loader.temp.Name, strings.Join(definitions, ", "))
	if _, err := s.conn.ExecContext(ctx, statement); err != nil {
		return nil, err
	}
	err := s.conn.Raw(func(conn any) (err error) {
		loader.appender, err = duckdb.NewAppender(conn.(driver.Conn), "temp", "main", loader.temp.Name)
		return err
	})
	return loader, err
}

// Add copies one row in.
func (l *Loader) Add(row schema.Row) error {
	for i, column := range l.temp.Cols {
		l.cells[i] = toDriver(row[i], column.T)
	}
	l.temp.Rows++
	return l.appender.AppendRow(l.cells...)
}

// Finish makes the rows readable.
func (l *Loader) Finish() (*plan.Temp, error) { return l.temp, l.appender.Close() }

// Load holds the rows that fill adds.
func (s *Session) Load(ctx context.Context, columns []*plan.Column, fill func(add func(schema.Row) error) error) (*plan.Temp, error) {
	loader, err := s.NewLoader(ctx, columns)
	if err != nil {
		return nil, err
	}
	fillErr := fill(loader.Add)
	temp, err := loader.Finish()
	return temp, errors.Join(fillErr, err)
}

func toDriver(value schema.Value, t schema.Type) driver.Value {
	switch v := value.(type) {
	case schema.Day:
		return v.Time()
	case schema.Instant:
		return v.Time()
	case schema.Decimal:
		scaled, _ := v.Rescale(t.Scale) // the appender ignores a decimal's own scale
		return duckdb.Decimal{Width: uint8(t.Precision), Scale: uint8(t.Scale), Value: scaled.Unscaled}
	}
	return value
}

func fromDriver(value driver.Value, t schema.Type) schema.Value {
	switch v := value.(type) {
	case time.Time:
		if t.Kind == schema.KindDate {
			return schema.DayOf(v.UTC())
		}
		return schema.InstantOf(v)
	case duckdb.Decimal:
		return schema.Decimal{Unscaled: v.Value, Scale: int(v.Scale)}
	}
	return value
}
