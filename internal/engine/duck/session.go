// Package duck prints plans as DuckDB's SQL and runs them. No other package knows that dialect.
package duck

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/tarndata/tarn/internal/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// Options bound what the engine uses.
type Options struct {
	SpillDir    string // where work that exceeds MemoryLimit goes; made on demand
	MemoryLimit int64  // bytes; 0 is DefaultMemoryLimit
}

// DefaultMemoryLimit is the engine's share of memory unless the user sets one.
const DefaultMemoryLimit = 2 << 30

// Engine is an in-process DuckDB that stores nothing.
type Engine struct {
	db *sql.DB
}

// Open starts an engine that never uses the network.
func Open(options Options) (*Engine, error) {
	if options.MemoryLimit == 0 {
		options.MemoryLimit = DefaultMemoryLimit
	}
	settings := url.Values{
		"autoinstall_known_extensions": {"false"},
		"autoload_known_extensions":    {"false"},
		"memory_limit":                 {fmt.Sprintf("%dB", options.MemoryLimit)},
		"temp_directory":               {options.SpillDir},
		"preserve_insertion_order":     {"false"},
	}
	connector, err := duckdb.NewConnector("?"+settings.Encode(), func(conn driver.ExecerContext) error {
		_, err := conn.ExecContext(context.Background(), "SET max_expression_depth = 100000", nil)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("start DuckDB: %w", err)
	}
	db := sql.OpenDB(connector)
	db.SetMaxIdleConns(0) // a closed session takes its temporary tables with it
	engine := &Engine{db}
	if err := engine.registerFunctions(); err != nil {
		return nil, errors.Join(fmt.Errorf("start DuckDB: %w", err), db.Close())
	}
	return engine, nil
}

// Close frees the engine. Close its sessions first.
func (e *Engine) Close() error { return e.db.Close() }

// Session runs one step's plans, one at a time, and holds its temporary tables.
type Session struct {
	conn  *sql.Conn
	temps int
}

// Session starts a session.
func (e *Engine) Session(ctx context.Context) (*Session, error) {
	conn, err := e.db.Conn(ctx)
	if err != nil {
		return nil, fmt.Errorf("connect to DuckDB: %w", err)
	}
	return &Session{conn: conn}, nil
}

// Close drops the session's temporary tables.
func (s *Session) Close() error { return s.conn.Close() }

func (s *Session) newTemp(columns []*plan.Column) *plan.Temp {
	s.temps++
	return &plan.Temp{Name: "t" + strconv.Itoa(s.temps), Cols: columns}
}

// Materialize runs a plan once and holds its rows, in the same columns.
func (s *Session) Materialize(ctx context.Context, n plan.Node) (*plan.Temp, error) {
	if temp, ok := n.(*plan.Temp); ok {
		return temp, nil
	}
	if plan.IsEmpty(n) {
		return &plan.Temp{Cols: n.Columns()}, nil
	}
	query, err := printQuery(n, positionalName)
	if err != nil {
		return nil, err
	}
	temp := s.newTemp(n.Columns())
	if err := s.conn.QueryRowContext(ctx, "CREATE TEMP TABLE "+temp.Name+" AS "+query).Scan(&temp.Rows); err != nil {
		return nil, s.explain(ctx, n, err)
	}
	return temp, nil
}

// Drop frees a temporary table before the session ends.
func (s *Session) Drop(ctx context.Context, temp *plan.Temp) error {
	if temp.Name == "" {
		return nil
	}
	_, err := s.conn.ExecContext(ctx, "DROP TABLE IF EXISTS "+temp.Name)
	return err
}

// Each passes a plan's rows to visit, which must copy a row to keep it and must not use the session.
func (s *Session) Each(ctx context.Context, n plan.Node, visit func(schema.Row) error) error {
	if plan.IsEmpty(n) {
		return nil
	}
	query, err := printQuery(n, positionalName)
	if err != nil {
		return err
	}
	var visitErr error
	err = s.conn.Raw(func(conn any) error {
		rows, err := conn.(*duckdb.Conn).QueryContext(ctx, query, nil)
		if err != nil {
			return err
		}
		defer func() { _ = rows.Close() }()
		columns := n.Columns()
		cells, row := make([]driver.Value, max(1, len(columns))), make(schema.Row, len(columns))
		for visitErr == nil {
			if err := rows.Next(cells); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return err
			}
			for i, column := range columns {
				row[i] = fromDriver(cells[i], column.T)
			}
			visitErr = visit(row)
		}
		return nil
	})
	if err != nil {
		return s.explain(ctx, n, err)
	}
	return visitErr
}

// Collect returns all the rows of a plan that is known to be small.
func (s *Session) Collect(ctx context.Context, n plan.Node) ([]schema.Row, error) {
	var rows []schema.Row
	err := s.Each(ctx, n, func(row schema.Row) error {
		rows = append(rows, append(schema.Row(nil), row...))
		return nil
	})
	return rows, err
}

// Count is the number of rows that a plan yields.
func (s *Session) Count(ctx context.Context, n plan.Node) (int64, error) {
	if temp, ok := n.(*plan.Temp); ok {
		return temp.Rows, nil
	}
	if plan.IsEmpty(n) {
		return 0, nil
	}
	counted, _ := plan.CountRows(n)
	rows, err := s.Collect(ctx, counted)
	if err != nil {
		return 0, err
	}
	return rows[0][0].(int64), nil
}

// WriteParquet writes a plan's rows to a local file, unsynced, under the columns' names and, if given, field ids.
func (s *Session) WriteParquet(ctx context.Context, n plan.Node, path string, fieldIDs []int) (rows int64, err error) {
	columns := n.Columns()
	name := func(i int) string { return quoteName(columns[i].Name) }
	query, err := printParquetQuery(n, name)
	if err != nil {
		return 0, err
	}
	options := "FORMAT parquet, COMPRESSION snappy, USE_TMP_FILE false"
	if len(fieldIDs) > 0 {
		ids := make([]string, len(fieldIDs))
		for i, id := range fieldIDs {
			ids[i] = fmt.Sprintf("%s: %d", name(i), id)
		}
		options += ", FIELD_IDS {" + strings.Join(ids, ", ") + "}"
	}
	statement := fmt.Sprintf("COPY (%s) TO %s (%s)", query, quoteText(path), options)
	if err := s.conn.QueryRowContext(ctx, statement).Scan(&rows); err != nil {
		return 0, s.explain(ctx, n, err)
	}
	return rows, nil
}
