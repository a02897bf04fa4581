// Package postgres reads a table: a snapshot at the point where a replication slot begins, and then that slot. A table
// that cannot be replicated is polled, or read whole each time. All values arrive as text, so both ways give the same ones.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/secret"
)

// Source is one table. It is a connector.Source, Holder and Mapper.
type Source struct {
	settings *project.PostgresSource
	// Modified names the column to poll by, if any.
	Modified string
	table    *table // as last described
	wanted   []string
	conn     *pgconn.PgConn // for queries, while it is open
	// lastSender is the server process that last held the slot for this Source.
	lastSender uint32
}

// New makes a source, without connecting.
func New(settings *project.PostgresSource) *Source { return &Source{settings: settings} }

// Subject implements connector.Source.
func (s *Source) Subject() string {
	return "postgres " + WithoutPassword(s.settings.URL) + " " + s.settings.Table
}

// Secrets implements connector.Source.
func (s *Source) Secrets() []string { return []string{s.settings.URL} }

// WithoutPassword is a connection setting that may be stored: a password stays only if it is a ${NAME}.
func WithoutPassword(setting string) string {
	reference := regexp.MustCompile(`^'?\$\{\w+\}'?$`)
	for _, pattern := range []string{`^(\w+://[^:/@]*):([^/]*)(@.*)$`, `([?&])(?:ssl)?password=([^&]*)()`, `(^|\s)(?:ssl)?password\s*=\s*('(?:\\.|[^'])*'|\S*)()`} {
		password := regexp.MustCompile(pattern)
		setting = password.ReplaceAllStringFunc(setting, func(match string) string {
			if parts := password.FindStringSubmatch(match); !reference.MatchString(parts[2]) {
				return parts[1] + parts[3]
			}
			return match
		})
	}
	return setting
}

// sessionSettings fix how values are spelled, and lift the limits that suit an application's short queries.
const sessionSettings = `SET client_encoding = 'UTF8'; SET DateStyle = 'ISO'; SET IntervalStyle = 'iso_8601'; SET TimeZone = 'UTC';
	SET extra_float_digits = 3; SET bytea_output = 'hex'; SET standard_conforming_strings = on;
	SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET lock_timeout = 0;
	SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN ('transaction_timeout', 'idle_session_timeout')`

const connectTimeout = 10 * time.Second

func (s *Source) connect(ctx context.Context, replication bool) (*pgconn.PgConn, error) {
	return Connect(ctx, "url", s.settings.URL, replication)
}

// Connect opens a session at the address that a setting gives. Errors call the setting by its key.
func Connect(ctx context.Context, key, setting string, replication bool) (*pgconn.PgConn, error) {
	url, err := secret.Expand(setting)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	config, err := pgconn.ParseConfig(url)
	if err != nil { // its text may repeat a password
		return nil, errors.New(key + ": is not a valid PostgreSQL address, or names a file that cannot be read; write it as postgres://USER:PASSWORD@HOST:5432/DATABASE")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "tarn"
	}
	if delete(config.RuntimeParams, "replication"); replication {
		config.RuntimeParams["replication"] = "database"
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if refusal, refused := errors.AsType[*pgconn.PgError](err); refused && refusal.Code == unavailable {
		return nil, fmt.Errorf("PostgreSQL takes no connections now: %w; try again later", refusal)
	} else if refused {
		return nil, fmt.Errorf("PostgreSQL refused the connection: %w; check the user, password and database in the url", refusal)
	} else if err != nil {
		return nil, fmt.Errorf("cannot reach PostgreSQL: %s; check %s: and that the server runs", strings.Join(strings.Fields(err.Error()), " "), key)
	}
	if err := conn.Exec(ctx, sessionSettings).Close(); err != nil {
		hangUp(conn)
		return nil, err
	}
	return conn, nil
}

func hangUp(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // nothing that matters is unsent
}

// Close implements connector.Source.
func (s *Source) Close() {
	if s.conn != nil {
		hangUp(s.conn)
		s.conn = nil
	}
}

// query runs one statement with parameters, on the Source's own connection.
func (s *Source) query(ctx context.Context, sql string, args ...string) (_ [][][]byte, err error) {
	if s.conn == nil || s.conn.IsClosed() {
		if s.conn, err = s.connect(ctx, false); err != nil {
			return nil, err
		}
	}
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = []byte(arg)
	}
	result := s.conn.ExecParams(ctx, sql, values, nil, nil, nil).Read()
	return result.Rows, result.Err
}

// record is a row of text by column name, in which null is empty.
type record map[string]string

func (r record) is(name string) bool { return r[name] == "t" }

// records is query for the catalog. columns names those of the result, with spaces between.
func (s *Source) records(ctx context.Context, columns, sql string, args ...string) ([]record, error) {
	rows, err := s.query(ctx, sql, args...)
	records := make([]record, len(rows))
	for i, row := range rows {
		records[i] = record{}
		for at, name := range strings.Fields(columns) {
			records[i][name] = string(row[at])
		}
	}
	return records, err
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func quoteNames(fields []connector.Field) string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = quoteName(field.Name)
	}
	return strings.Join(names, ", ")
}

// The server's error codes that decide something here.
const (
	noPrivilege  = "42501"
	notAllowed   = "28000"
	tooManyUsers = "53300"
	overLimit    = "53400"
	inUse        = "55006"
	readOnly     = "25006"
	unavailable  = "57P03"
)

func codeOf(err error) string {
	if failure, fromServer := errors.AsType[*pgconn.PgError](err); fromServer {
		return failure.Code
	}
	return ""
}

// pause is false if the context ended first.
func pause(ctx context.Context, span time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(span):
		return true
	}
}
