package server_test

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndata/tarn/internal/server"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/testing/pgtest"
)

// anyPort is server.Options.Postgres for a test.
const anyPort = "127.0.0.1:0"

func (s *site) postgresURL(name, token string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/tarn?sslmode=disable", name, token, s.server.PostgresAddress())
}

// postgres signs in with a token's name and secret, to a site that was served with Postgres: anyPort.
func (s *site) postgres(name, token string) *pgx.Conn {
	s.Helper()
	return connectTo(s.T, s.postgresURL(name, token))
}

func connectTo(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// answerOf gives the last result as text, after its columns' names; or else the SQLSTATE, and any position.
func answerOf(t *testing.T, conn *pgx.Conn, sql string) string {
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	if err != nil || len(results) == 0 {
		return stateOf(err)
	}
	last := results[len(results)-1]
	var names, rows []string
	for _, field := range last.FieldDescriptions {
		names = append(names, field.Name)
	}
	for _, row := range last.Rows {
		rows = append(rows, fmt.Sprintf("%s", row))
	}
	if names == nil {
		return cmp.Or(last.CommandTag.String(), "no result")
	}
	return strings.Join(names, " ") + ": " + strings.Join(rows, "")
}

func stateOf(err error) string {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
		return fmt.Sprint(err)
	case refusal.Position > 0:
		return fmt.Sprintf("%s@%d", refusal.Code, refusal.Position)
	}
	return refusal.Code
}

func TestPostgresSessions(t *testing.T) {
	s := newShop(t).serve(server.Options{Postgres: anyPort})
	token := s.token("bi", auth.Query)
	for url, want := range map[string]string{
		s.postgresURL("bi", "wrong"):                                       "28P01",
		s.postgresURL("other", token):                                      "28P01",
		s.postgresURL("feed", s.token("feed", auth.Ingest)):                "28000",
		strings.Replace(s.postgresURL("bi", token), "/tarn?", "/shop?", 1): "3D000",
		s.postgresURL("bi", token) + "&client_encoding=LATIN1":             "0A000",
	} {
		if _, err := pgx.Connect(t.Context(), url); stateOf(err) != want {
			t.Errorf("%s: %v, want %s", url, err, want)
		}
	}

	conn := connectTo(t, s.postgresURL("bi", token)+"&options=-c%20search_path%3Dmodel&max_protocol_version=3.2")
	for line := range strings.Lines(`SELECT current_schema(), current_user, current_database() => current_schema current_user current_database: [model bi tarn]
SELECT count(*) FROM public.orders, tarn.lake.people WHERE public.orders.person = people.id => count: [5]
select firstname, FIRSTNAME AS Name, id AS "Id__c" FROM individual WHERE id = 'p3' => FirstName name Id__c: [Bo Bo p3]
; -- nothing => no result
SELECT 'é'; SELECT nothing FROM orders => 42703@20
SELECT 1 FROM nothing => 42P01@15
SELECT nothing(1) => 42883@8
SELECT 1 + => 42601@11
SELECT 1 / 0 => 22012@10
SELECT 'x'::int => 22P02@11
SELECT id::int FROM orders => 22000
SELECT $1 => 42P02
UPDATE orders SET amount = 0 => 25006@1
CREATE TEMP TABLE probe (n int) => 25006@1
DELETE FROM pg_class => 25006@1
COPY orders TO '/tmp/orders' => 0A000
SELECT * FROM pg_class, orders => 42000@25
SET TIME ZONE 'Europe/Oslo' => 0A000
SET ROLE admin => 0A000
SET SESSION AUTHORIZATION other => 42501
SET TIME ZONE 'UTC'; SET work_mem = '1GB'; SHOW timezone => TimeZone: [UTC]
BEGIN; SET search_path TO segment; ROLLBACK; SHOW search_path => search_path: [model]
BEGIN; SET LOCAL application_name = 'a'; SET x.y = 1; COMMIT; SELECT current_setting('application_name') || current_setting('x.y') AS s => s: [1]
SET search_path = insight, "$user"; SELECT current_schema, current_schemas(false) => current_schema current_schemas: [insight {insight,lake,model,segment,activation}]
RESET search_path; SELECT current_schema => current_schema: [model]
BEGIN; SAVEPOINT a; SELECT nothing => 42703@28
SELECT 1 => 25P02
ROLLBACK TO a; SELECT 1 => ?column?: [1]
DECLARE c CURSOR FOR SELECT id FROM orders ORDER BY 1; MOVE 1 IN c; FETCH 2 FROM c => id: [o2][o3]
FETCH BACKWARD 1 FROM c => 42601@7
COMMIT => ROLLBACK
FETCH c => 34000
DECLARE c CURSOR FOR SELECT 1 => 25P01
DECLARE c CURSOR WITH HOLD FOR SELECT 1 AS n => DECLARE CURSOR
FETCH ALL c => n: [1]
DISCARD ALL; SHOW x.y => 42704`) {
		sql, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		if got := answerOf(t, conn, sql); got != want {
			t.Errorf("%s\n got %s\nwant %s", sql, got, want)
		}
	}

	// pgx asks for each statement's types, and then sends and takes binary values.
	at := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	for _, c := range []struct {
		sql  string
		args []any
		want any
	}{
		{"SELECT at FROM orders WHERE id = $1 AND amount BETWEEN $2 AND $3", []any{"o1", 10.5, 11}, at},
		{"SELECT id FROM orders WHERE at < $1 AND $2 ORDER BY id LIMIT $3 OFFSET $4", []any{at.AddDate(1, 0, 0), true, 1, 2}, "o3"},
		{"SELECT count(*) FROM orders WHERE id = ANY($1) AND length(id) <> ALL($2)", []any{[]string{"o1", "o2", `"}`}, []int{1, 3}}, int64(2)},
		{"SELECT count(*) FROM orders WHERE id = ANY($1)", []any{[]string{}}, int64(0)},
		{"SELECT count(*) FROM orders WHERE $1 IS NULL OR amount > $1", []any{7}, int64(2)},
		{"SELECT max(at - $1::interval) FROM orders WHERE id = 'o1'", []any{25*time.Hour + 1500*time.Millisecond}, at.Add(-25*time.Hour - 1500*time.Millisecond)},
		{"SELECT date_trunc($1, at::date) + $2 FROM orders WHERE id = 'o1'", []any{"month", 1}, at.Truncate(24 * time.Hour)},
		{"SELECT string_agg(id, $1) FROM people WHERE last LIKE $2", []any{"');", "B%"}, "p1');p2"},
		{"SELECT CASE WHEN $1 THEN 1.5e0 ELSE $2 END", []any{false, 2.5}, 2.5},
		{"SELECT attname FROM pg_attribute WHERE attrelid = $1::regclass AND attnum = $2", []any{"lake.orders", 3}, "amount"},
		{"SELECT conkey FROM pg_constraint WHERE conname = ANY($1)", []any{[]string{"orders_pkey", `a"\`}}, []any{int16(1)}},
	} {
		var got any
		err := conn.QueryRow(t.Context(), c.sql, c.args...).Scan(&got)
		if moment, ok := got.(time.Time); ok {
			got = moment.UTC()
		}
		if err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %#v, %v; want %#v", c.sql, got, err, c.want)
		}
	}
	if _, err := conn.PgConn().ExecParams(t.Context(), "SELECT 1 WHERE 10 = $1", [][]byte{[]byte("10.4")}, nil, nil, nil).Close(); stateOf(err) != "22P02@19" {
		t.Errorf("a fraction as an integer: %v", err)
	}

	// A client that has a statement's types is never sent values of others.
	_, err := conn.Prepare(t.Context(), "clicks", "SELECT url FROM clicks")
	must(t, err)
	s.write("tarn.yaml", strings.Replace(s.mainFile(), "url: text", "url: integer", 1))
	s.run()
	if _, err := conn.Exec(t.Context(), "clicks"); stateOf(err) != "0A000" {
		t.Errorf("after its type changed: %v", err)
	}

	_, err = auth.NewStore(s.dir).Revoke("bi")
	must(t, err)
	if got := answerOf(t, conn, "SELECT 1"); got != "28000" || !conn.IsClosed() {
		t.Errorf("with a revoked token: %s", got)
	}
	if strings.Contains(s.log.String(), token) || strings.Contains(s.log.String(), "level=ERROR") {
		t.Errorf("logged:\n%s", s.log)
	}
}

const endlessQuery = "SELECT a, b FROM generate_series(1, 100000) a, generate_series(1, 100000) b"

func TestPostgresCancels(t *testing.T) {
	s := newSite(t).serve(server.Options{Postgres: anyPort})
	conn := s.postgres(auth.Environment, adminToken)
	rows, err := conn.Query(t.Context(), endlessQuery)
	must(t, err)
	rows.Next()
	must(t, conn.PgConn().CancelRequest(t.Context()))
	if rows.Close(); stateOf(rows.Err()) != "57014" {
		t.Errorf("after a cancel request: %v", rows.Err())
	}
	if got := answerOf(t, conn, "SET statement_timeout = 50; SELECT max(a * b) FROM ("+endlessQuery+")"); got != "57014" {
		t.Errorf("past statement_timeout: %s", got)
	}

	// Open cursors neither keep others from a turn, nor the server from stopping.
	for i := range 4 {
		answerOf(t, conn, fmt.Sprintf("RESET ALL; BEGIN; DECLARE c%d CURSOR FOR SELECT * FROM generate_series(1, 50000)", i))
	}
	if got := answerOf(t, s.postgres(auth.Environment, adminToken), "SELECT 1 AS n") + answerOf(t, conn, "MOVE ALL c0"); got != "n: [1]MOVE 50000" {
		t.Errorf("beside open cursors: %s", got)
	}
}

func TestPostgresNeedsTLSOffLoopback(t *testing.T) {
	s := newSite(t)
	if _, err := server.New(t.Context(), server.Options{Dir: s.dir, Log: slog.New(slog.DiscardHandler), Postgres: ":0"}); err == nil || !strings.Contains(err.Error(), "add --tls-cert") {
		t.Errorf("with no TLS: %v", err)
	}
	borrowed, roots := httptest.NewTLSServer(nil), x509.NewCertPool() // for its certificate, which names 127.0.0.1
	borrowed.Close()
	roots.AddCert(borrowed.Certificate())
	s.client.Transport = &http.Transport{DialContext: (&tls.Dialer{Config: &tls.Config{RootCAs: roots}}).DialContext}
	s.serve(server.Options{Postgres: anyPort, TLS: &tls.Config{Certificates: borrowed.TLS.Certificates}})
	config, err := pgx.ParseConfig(s.postgresURL(auth.Environment, adminToken))
	must(t, err)
	config.TLSConfig = &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"}
	conn, err := pgx.ConnectConfig(t.Context(), config)
	must(t, err)
	defer conn.Close(t.Context())
	if _, secure := conn.PgConn().Conn().(*tls.Conn); !secure || answerOf(t, conn, "SELECT 1 AS n") != "n: [1]" {
		t.Error("no answer over TLS")
	}
}

// TestPostgresMeansTheSame compares names and values as text. What fails there must fail here.
func TestPostgresMeansTheSame(t *testing.T) {
	peer := connectTo(t, pgtest.Start(t, pgtest.Options{}).URL("postgres")+"&timezone=UTC")
	s := newShop(t).serve(server.Options{Postgres: anyPort})
	orders, err := os.Open(filepath.Join(s.dir, "inbox/orders/1.csv"))
	must(t, err)
	defer orders.Close()
	answerOf(t, peer, "CREATE SCHEMA lake; SET search_path = lake; CREATE TABLE orders (id text PRIMARY KEY, person text, amount numeric(18,2), at timestamptz)")
	_, err = peer.PgConn().CopyFrom(t.Context(), orders, "COPY orders FROM STDIN CSV HEADER")
	must(t, err)
	queries, err := os.ReadFile("testdata/postgres.sql")
	must(t, err)
	conn := s.postgres(auth.Environment, adminToken)
	for sql := range strings.Lines(string(queries)) {
		got, _, _ := strings.Cut(answerOf(t, conn, sql), "@")
		if want, _, _ := strings.Cut(answerOf(t, peer, sql), "@"); got != want {
			t.Errorf("%s got %s\nwant %s", sql, answerOf(t, conn, sql), answerOf(t, peer, sql))
		}
	}
}

func TestPostgresClients(t *testing.T) {
	s := newShop(t).serve(server.Options{Postgres: anyPort})
	environment := []string{"HOME=" + t.TempDir(), "PGHOST=127.0.0.1", "PGPORT=" + strconv.Itoa(s.server.PostgresAddress().Port),
		"PGDATABASE=tarn", "PGUSER=bi", "PGPASSWORD=" + s.token("bi", auth.Query), "NODE_PATH=" + filepath.Join(os.Getenv("TARN_TEST_NODE_MODULES"), "node_modules")}
	described, err := os.ReadFile("testdata/clients/psql.out")
	must(t, err)
	for name, client := range map[string]struct {
		needs, want string
		command     []string
	}{
		"psql":          {pgtest.Variable, string(described), []string{filepath.Join(os.Getenv(pgtest.Variable), "psql"), "--no-psqlrc", "--no-align", "--echo-all", "--file", "psql.sql"}},
		"python":        {"TARN_TEST_DRIVERS", "passed\n", []string{os.Getenv("TARN_TEST_DRIVERS"), "drivers.py"}},
		"pgJDBC":        {"TARN_TEST_PGJDBC", "passed\n", []string{cmp.Or(os.Getenv("TARN_TEST_JAVA"), "java"), "-cp", os.Getenv("TARN_TEST_PGJDBC"), "Jdbc.java"}},
		"node-postgres": {"TARN_TEST_NODE_MODULES", "passed\n", []string{cmp.Or(os.Getenv("TARN_TEST_NODE"), "node"), "postgres.cjs"}},
	} {
		t.Run(name, func(t *testing.T) {
			if os.Getenv(client.needs) == "" {
				t.Skipf("needs $%s, which .ci/tools sets", client.needs)
			}
			t.Parallel()
			command := exec.CommandContext(t.Context(), client.command[0], client.command[1:]...)
			command.Dir, command.Env = "testdata/clients", environment
			if output, err := command.CombinedOutput(); err != nil || string(output) != client.want {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}
