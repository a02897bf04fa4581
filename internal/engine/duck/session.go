package duck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine/move"
	"github.com/tarndata/tarn/internal/schema"
)

// Session runs one step's plans, one at a time, and holds its temporary tables. Small rows are held as sets, and
// what only moves those never reaches DuckDB.
type Session struct {
	engine *Engine
	// loaded names the tables that loaders made. Those are the engine's, and do not go with the connection.
	loaded sync.Map
	// child is the same at each call, so a session never looks for its tables in a later process.
	child func() (*process, error)

	mutex      sync.Mutex  // held while a statement runs
	connection *connection // nil until the first
	link       *link       // in its place, if the engine is in a child
	temps      int
	closed     bool
}

// Close drops the session's temporary tables.
func (s *Session) Close() (err error) {
	for name := range s.loaded.Range {
		err = errors.Join(err, s.Drop(context.Background(), &plan.Temp{Name: name.(string)}))
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.connection != nil {
		s.engine.release(s.connection, s.temps > 0)
	}
	if s.link != nil {
		s.link.close()
	}
	s.connection, s.link, s.closed = nil, nil, true
	return err
}

func (s *Session) newTemp(columns []*plan.Column) *plan.Temp {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.temps++
	return &plan.Temp{Name: "t" + strconv.Itoa(s.temps), Cols: columns}
}

// Materialize runs a plan once and holds its rows, in the same columns.
func (s *Session) Materialize(ctx context.Context, n plan.Node) (*plan.Temp, error) {
	if temp, ok := n.(*plan.Temp); ok {
		return temp, nil
	}
	if emptyNodes(n)[n] {
		return &plan.Temp{Cols: n.Columns()}, nil
	}
	reduced := s.reduce(ctx, n)
	if move.SetOf(reduced) != nil {
		return reduced.(*plan.Temp), ctx.Err()
	}
	if s.engine.options.Small != change.Never && move.IsSmall(reduced) {
		if set, err := s.computeSet(ctx, reduced); err != nil {
			return nil, s.explain(ctx, n, err)
		} else if set != nil {
			return plan.Held(n.Columns(), set), nil
		}
	}
	query, err := printQuery(reduced, positionalOutput)
	if err != nil {
		return nil, err
	}
	temp := s.newTemp(n.Columns())
	query.recurs = false
	query.sql = "CREATE TEMP TABLE " + temp.Name + " AS " + query.sql
	if temp.Rows, err = s.write(ctx, query); err != nil {
		return nil, s.explain(ctx, n, err)
	}
	return temp, nil
}

// Drop frees a temporary table before the session ends.
func (s *Session) Drop(ctx context.Context, temp *plan.Temp) error {
	if temp.Name == "" {
		return nil
	}
	err := s.run(ctx, statement{sql: "DROP TABLE IF EXISTS " + temp.Name}, nil)
	if err == nil {
		s.loaded.Delete(temp.Name)
	}
	return err
}

// Each passes a plan's rows to visit, which must copy a row to keep it and must not use the session, except to add
// to a Loader. Rows are streamed, so a plan may fail after some were visited.
func (s *Session) Each(ctx context.Context, n plan.Node, visit func(schema.Row) error) error {
	var visitErr error
	err := s.each(ctx, n, func(row schema.Row) bool {
		visitErr = visit(row)
		return visitErr == nil
	})
	if err != nil {
		return s.explain(ctx, n, err)
	}
	return visitErr
}

// each is Each with the engine's own errors.
func (s *Session) each(ctx context.Context, n plan.Node, visit func(schema.Row) bool) error {
	if emptyNodes(n)[n] {
		return nil
	}
	if n = s.reduce(ctx, n); move.SetOf(n) != nil && ctx.Err() == nil {
		move.SetOf(n).Each(visit)
		return nil
	}
	query, err := printQuery(n, positionalOutput)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(plan.Nodes(n), func(n plan.Node) bool { _, sorts := n.(*plan.Sort); return sorts }) {
		return s.run(ctx, query, rowSink(plan.TypesOf(n.Columns()), visit))
	}
	query.recurs = false // a prepared statement keeps the setting that it was made under
	return s.keepingOrder(ctx, func() error { return s.run(ctx, query, rowSink(plan.TypesOf(n.Columns()), visit)) })
}

// keepingOrder runs a plan whose rows leave the engine. Unless it is told to preserve insertion order, DuckDB streams
// the parts of a large sorted result as its threads finish them, whatever the ORDER BY.
func (s *Session) keepingOrder(ctx context.Context, run func() error) error {
	if err := s.run(ctx, statement{sql: "SET SESSION preserve_insertion_order = true"}, nil); err != nil {
		return err
	}
	err := run()
	return cmp.Or(err, s.run(context.WithoutCancel(ctx), statement{sql: "SET SESSION preserve_insertion_order = false"}, nil))
}

// Collect returns all the rows of a plan that is known to be small.
func (s *Session) Collect(ctx context.Context, n plan.Node) ([]schema.Row, error) {
	var rows []schema.Row
	err := s.Each(ctx, n, func(row schema.Row) error {
		rows = append(rows, slices.Clone(row))
		return nil
	})
	return rows, err
}

// Count is the number of rows that a plan yields.
func (s *Session) Count(ctx context.Context, n plan.Node) (int64, error) {
	if temp, ok := n.(*plan.Temp); ok {
		return temp.Rows, nil
	}
	if emptyNodes(n)[n] {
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
	names := parquetNames(n.Columns())
	query, err := printQuery(n, func(i int, value string, t schema.Type) string {
		if t.Kind == schema.KindDatetime { // marks it as UTC without asking any time zone
			value = "make_timestamptz(epoch_us(" + value + "))"
		}
		return value + " AS " + names[i]
	})
	if err != nil {
		return 0, err
	}
	options := "FORMAT parquet, COMPRESSION snappy, USE_TMP_FILE false"
	if len(fieldIDs) > 0 {
		ids := make([]string, len(fieldIDs))
		for i, id := range fieldIDs {
			ids[i] = fmt.Sprintf("%s: %d", names[i], id)
		}
		options += ", FIELD_IDS {" + strings.Join(ids, ", ") + "}"
	}
	if path, err = filepath.Abs(path); err != nil { // so that it cannot pass for a URL or a home folder
		return 0, err
	}
	query.recurs = false
	query.sql = fmt.Sprintf("COPY (%s) TO %s (%s)", query.sql, quoteText(path), options)
	if rows, err = s.write(ctx, query); err != nil {
		return 0, s.explain(ctx, n, err)
	}
	return rows, nil
}

// parquetNames quotes the columns' names, and numbers those that are empty or repeated.
func parquetNames(columns []*plan.Column) []string {
	names, taken := make([]string, len(columns)), map[string]bool{"": true}
	for i, column := range columns {
		name := column.Name
		for suffix := 1; taken[strings.ToLower(name)]; suffix++ {
			name = fmt.Sprintf("%s_%d", column.Name, suffix)
		}
		taken[strings.ToLower(name)] = true
		names[i] = quoteName(name)
	}
	return names
}
