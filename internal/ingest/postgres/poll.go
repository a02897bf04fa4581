package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/schema"
)

// A table that stays in batch is polled by its modified field, if the stream names one. A sweep of the other rows' keys
// and modified values finds deletions, and rows that committed late.

// polled is how far such a table has been read.
type polled struct {
	Field string `json:"field"`
	// Latest is the greatest value of that field, as PostgreSQL prints it.
	Latest string    `json:"latest,omitempty"`
	Swept  time.Time `json:"swept,omitzero"`
}

// polls reports whether a request is served by polling.
func (s *Source) polls(request connector.Request) bool {
	return !request.Eligible && s.table.described.Modified != ""
}

// beginPoll leaves a transaction open, so that all its reads see one state, and gives the position at that state.
func (s *Source) beginPoll(ctx context.Context, conn *pgconn.PgConn) (polled, error) {
	at := polled{Field: s.table.described.Modified}
	if s.settings.SweepEvery > 0 {
		at.Swept = time.Now()
	}
	results, err := conn.Exec(ctx, fmt.Sprintf("BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ; SELECT max(%s) FROM %s", quoteName(at.Field), s.table.name())).ReadAll()
	if err != nil {
		return at, fmt.Errorf("read %s by modified: %w", s.table.name(), err)
	}
	at.Latest = string(results[1].Rows[0][0])
	return at, nil
}

func (s *Source) poll(ctx context.Context, request connector.Request, sink connector.Sink) (connector.Position, error) {
	last := placeOf(request.From).Polled
	if last.Field != s.table.described.Modified || last.Latest == "" {
		return "", fmt.Errorf("%w: it has no rows by which to poll %s", connector.ErrReload, s.table.described.Modified)
	}
	conn, err := s.connect(ctx, false)
	if err != nil {
		return "", err
	}
	defer hangUp(conn)
	now, err := s.beginPoll(ctx, conn)
	if err != nil {
		return "", err
	}
	unchanged := quoteName(last.Field) + " < " + quoteText(last.Latest)
	changed := fmt.Sprintf("%s >= %s OR %[1]s IS NULL", quoteName(last.Field), quoteText(last.Latest))
	if err := s.readWhere(ctx, conn, request.Fields, changed, sink.Row); err != nil {
		return "", err
	}
	if time.Since(last.Swept) < s.settings.SweepEvery {
		now.Swept = last.Swept
	} else if err := s.sweep(ctx, conn, request, unchanged, sink); err != nil {
		return "", err
	}
	return place{Polled: now}.position(), nil
}

// sweep lists the rows that the poll did not read, and reads those that differ from what is stored.
func (s *Source) sweep(ctx context.Context, conn *pgconn.PgConn, request connector.Request, unchanged string, sink connector.Sink) error {
	var key []connector.Field
	for _, at := range request.Key {
		key = append(key, request.Fields[at])
	}
	stamp := slices.IndexFunc(request.Fields, func(f connector.Field) bool { return f.Name == s.table.described.Modified })
	differing, err := sink.Sweep(func(keep func([]schema.Value, schema.Value) error) error {
		return s.readWhere(ctx, conn, append(slices.Clone(key), request.Fields[stamp]), unchanged, func(values []schema.Value) error {
			return keep(values[:len(key)], values[len(key)])
		})
	})
	const keysPerQuery = 500
	for some := range slices.Chunk(differing, keysPerQuery) {
		var rows []string
		for _, parts := range some {
			texts := make([]string, len(parts))
			for i, part := range parts {
				texts[i] = quoteText(schema.Format(part))
			}
			rows = append(rows, "("+strings.Join(texts, ", ")+")")
		}
		if err == nil {
			err = s.readWhere(ctx, conn, request.Fields, "("+quoteNames(key)+") IN ("+strings.Join(rows, ", ")+")", sink.Row)
		}
	}
	return err
}

// quoteText relies on standard_conforming_strings, which sessionSettings turn on.
func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
