package postgres_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/author/scaffold"
	"github.com/tarndata/tarn/internal/ingest/postgres"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/testing/pgtest"
)

// TestPostgres shares one server between its cases.
func TestPostgres(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t, pgtest.Options{Settings: []string{"max_replication_slots=60", "max_wal_senders=20"}})
	for name, test := range map[string]func(*testing.T, *pgtest.Server){
		"values": values, "changes": changes, "formulas": formulas, "new and removed columns": columns, "bad rows": badRows,
		"errors": failures, "the slot": slot, "a copy": copies, "serve": serving, "a large transaction": largeTransaction,
		"batch reasons": batchReasons, "a publication": publication, "partitions": partitions, "removals": removals, "add": add, "polling": polling,
		"two servers": twoServers, "a moved lake": movedLake, "unlogged changes": unloggedChanges, "unlogged while serving": unloggedWhileServing,
		"corrected rows": correctedRows, "arrays": arrays,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server)
		})
	}
}

func values(t *testing.T, server *pgtest.Server) {
	const row = `true, -32768, 9223372036854775807, 12.50, 0.000000001, 1e39, 0.1, '0001-02-03', '2026-08-14 09:30:00.000001+02',
		'2026-08-14 09:30', E'a\tb\n"é"', '', NULL, '\x00ff', '{"a": [1]}', '{1,2}', '1 day', 7.5, 'x', 'y'`
	w := newWorld(t, server, `CREATE DOMAIN price AS numeric(5,1);
		CREATE TABLE t (id int PRIMARY KEY, b bool, s int2, i int8, n numeric(10,2), u numeric, wide numeric(50), f float8, d date, z timestamptz,
			at timestamp, txt text, empty varchar(3), nothing text, bytes bytea, j jsonb, a int[], span interval, p price, "Odd ""name""" text, "TXT" text);
		INSERT INTO t VALUES (1, `+row+`)`)
	w.exec("ALTER DATABASE " + w.database + " SET TimeZone = 'Asia/Kolkata'; ALTER DATABASE " + w.database + " SET DateStyle = 'German'")
	w.expectRun(pipeline.Full, "first load")
	w.exec("INSERT INTO t VALUES (2, " + row + ")")
	w.expectRun(pipeline.Incremental, "1 change")
	const want = `,true,-32768,9223372036854775807,12.5,0.000000001,1000000000000000000000000000000000000000,0.1,0001-02-03,2026-08-14T07:30:00.000001Z,` +
		"2026-08-14T09:30:00Z,\"a\tb\n\"\"é\"\"\"," + `"",,\x00ff,"{""a"": [1]}","[""1"",""2""]",P1D,7.5,x,y`
	w.Expect("SELECT * FROM t ORDER BY id", "1"+want, "2"+want)
	w.Expect("SELECT p * 2, TXT_2, DataSource FROM t WHERE id = 1", "15,y,postgres")
}

const documents = `CREATE TABLE t (id int PRIMARY KEY, n int, body text); ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
	INSERT INTO t SELECT i, 0, repeat(i::text, 10000) FROM generate_series(1, 4) i`

func changes(t *testing.T, server *pgtest.Server) {
	const query = "SELECT id, n, LEFT(body, 1), LENGTH(body) FROM t ORDER BY id"
	for _, identity := range []string{"DEFAULT", "FULL"} {
		w := newWorld(t, server, documents+"; ALTER TABLE t REPLICA IDENTITY "+identity)
		w.expectRun(pipeline.Full, "first load")
		w.expectRun(pipeline.Skipped, "no changes")
		w.exec(`UPDATE t SET n = 1 WHERE id = 1; UPDATE t SET n = NULL WHERE id = 1;
			UPDATE t SET id = 20 WHERE id = 2; UPDATE t SET id = 21, n = 5 WHERE id = 20; UPDATE t SET id = 2 WHERE id = 3;
			DELETE FROM t WHERE id = 4; INSERT INTO t VALUES (4, 9, repeat('x', 9000)), (5, 0, 'gone'); UPDATE t SET n = 10 WHERE id = 4; DELETE FROM t WHERE id = 5`)
		w.expectRun(pipeline.Incremental, "at the source")
		w.Expect(query, "1,,1,10000", "2,0,3,10000", "4,10,x,9000", "21,5,2,10000")

		w.exec("INSERT INTO t VALUES (6, 0, 'early'); TRUNCATE t; INSERT INTO t VALUES (1, 1, repeat('y', 9000)); UPDATE t SET n = 2")
		w.expectRun(pipeline.Incremental, "at the source")
		w.Expect(query, "1,2,y,9000")
		w.exec("TRUNCATE t")
		w.expectRun(pipeline.Incremental, "1 change")
		w.Expect(query)
		w.ExpectFeedReplays("t")
	}
}

func formulas(t *testing.T, server *pgtest.Server) {
	w := newWorld(t, server, documents)
	for _, formula := range []string{"CONCAT(sourceField['id'], LEFT(sourceField['body'], 1))", "CONCAT(sourceField['n'], LEFT(sourceField['body'], 1))"} {
		w.exec("UPDATE t SET n = 0")
		w.define("", fmt.Sprintf("    fields: {id: text, count: {type: number, from: n}, label: {type: text, formula: %q}}", formula))
		w.expectRun(pipeline.Full, "")
		w.exec("UPDATE t SET n = 2 WHERE id = 2")
		w.expectRun(pipeline.Incremental, "1 change")
		w.Expect("SELECT * FROM t WHERE id = '2'", "2,2,22")
	}
}

func columns(t *testing.T, server *pgtest.Server) {
	w := newWorld(t, server, people)
	w.define("", "transforms:\n  all: {sql: SELECT * FROM t}")
	w.Run()
	w.exec("ALTER TABLE t ADD tier text DEFAULT 'gold'")
	w.expectRun(pipeline.Full, "the source's fields changed")
	w.Expect(`SELECT * FROM "all" ORDER BY id`, "1,Ada,gold", "2,Bo,gold")

	w.exec("ALTER TABLE t ALTER id TYPE bigint USING id * 10")
	w.expectRun(pipeline.Failed, "would delete every stored row")
	w.TryRun(pipeline.RunOptions{Names: []string{"t"}, Accept: true})
	w.exec("ALTER TABLE t DROP name; DELETE FROM t WHERE id = 20")
	w.expectRun(pipeline.Failed, "no longer gives name")
	w.Expect("SELECT * FROM t ORDER BY id", "10,Ada,gold", "20,Bo,gold")
	if status := w.status(); status.State != pipeline.Failing {
		t.Errorf("the status is %+v", status)
	}
	if w.TryRun(pipeline.RunOptions{Full: true}).Failed() {
		t.Fatal("--full did not accept the loss")
	}
	w.Expect(`SELECT * FROM "all"`, "10,gold")

	w.define("", "    fields: {id: integer, teir: text}")
	w.expectRun(pipeline.Failed, `no field "teir" (did you mean "tier"?)`)
	w.define("", "    fields: {id: integer, tier: text}")
	w.exec("ALTER TABLE t ADD unread int; UPDATE t SET tier = 'tin'")
	w.expectRun(pipeline.Incremental, "1 change")
	w.Expect("SELECT * FROM t", "10,tin")
}

func badRows(t *testing.T, server *pgtest.Server) {
	w := newWorld(t, server, "CREATE TABLE t (id int PRIMARY KEY, until date); INSERT INTO t VALUES (1, '2026-01-01'), (2, 'infinity')")
	if report := w.expectRun(pipeline.Full, ""); report.Rejected != 1 {
		t.Errorf("the report is %+v", report)
	}
	w.exec("UPDATE t SET until = 'infinity'")
	w.expectRun(pipeline.Incremental, "2 changes")
	w.TryRun(pipeline.RunOptions{Full: true})
	w.Expect("SELECT * FROM t", "1,2026-01-01")
	w.define("", "    on_error: fail")
	w.exec("INSERT INTO t VALUES (3, '2026-01-03'), (4, '-infinity')")
	w.expectRun(pipeline.Failed, `until "-infinity"`)
	w.define("", "    fields: {id: integer, until: text}")
	w.expectRun(pipeline.Full, "the definition changed")
	w.Expect("SELECT * FROM t ORDER BY id", "1,infinity", "2,infinity", "3,2026-01-03", "4,-infinity")
}

func failures(t *testing.T, server *pgtest.Server) {
	w := newWorld(t, server, people)
	url := w.as("GRANT SELECT ON t TO @")
	const reader = "transforms:\n  names: {sql: 'SELECT id, name FROM t'}"
	wrong := strings.Replace(url, "open-sesame", "wrong-guess", 1)
	w.defineAt(wrong, "", reader)
	w.ExpectProblem("cannot be checked until the source")
	w.expectRun(pipeline.Failed, "password authentication failed")
	w.defineAt(url, "", reader)
	w.Run()

	w.exec("DELETE FROM t WHERE id = 2")
	w.defineAt(wrong, "", reader)
	w.With(func(p *pipeline.Pipeline) error {
		problems, _, err := p.Check(t.Context(), false)
		if len(problems) > 0 {
			t.Errorf("without the source, check says %v", problems)
		}
		return err
	})
	w.expectRun(pipeline.Failed, "check the user, password")
	w.defineAt("postgres://u:wrong-guess@127.0.0.1:x/d", "", reader)
	w.expectRun(pipeline.Failed, "not a valid PostgreSQL address")
	w.defineAt("${TARN_TEST_UNSET}", "", reader)
	w.expectRun(pipeline.Failed, "no value for TARN_TEST_UNSET")
	w.defineAt(url, "", reader)
	w.exec("ALTER TABLE t RENAME TO tt")
	w.expectRun(pipeline.Failed, `no table t`)
	w.Expect("SELECT * FROM names ORDER BY id", "1,Ada", "2,Bo")
	for _, password := range []string{"wrong-guess", "open-sesame"} {
		if found := w.filesWith(".tarn", password); found != nil {
			t.Errorf("%s is stored in %v", password, found)
		}
	}
}

func (w *world) drop(force bool) (err error) {
	w.Write("tarn.yaml", "")
	w.With(func(p *pipeline.Pipeline) error {
		if force {
			_, err = p.ForceDrop(w.t.Context(), "t", func(string) {})
		} else {
			_, err = p.Drop(w.t.Context(), "t")
		}
		return nil
	})
	return err
}

// passwordFile lets a stored address, which has no password, connect.
func (w *world) passwordFile() {
	path := filepath.Join(w.t.TempDir(), "passwords")
	if err := os.WriteFile(path, []byte("*:*:*:*:"+pgtest.Password), 0o600); err != nil {
		w.t.Fatal(err)
	}
	w.url += "&passfile=" + path
	w.define("", "")
}

func slot(t *testing.T, server *pgtest.Server) {
	w := newWorld(t, server, people+"; ALTER TABLE t ADD day date; UPDATE t SET day = 'infinity' WHERE id = 2")
	w.passwordFile()
	w.define("", "    on_error: fail")
	if w.expectRun(pipeline.Failed, "infinity"); len(w.slots())+len(w.exec("SELECT FROM pg_publication")) > 0 {
		t.Fatal("a first load that failed left a slot or a publication")
	}
	w.exec("UPDATE t SET day = NULL")
	w.Run()
	first := w.slots()
	w.exec("UPDATE t SET day = 'infinity' WHERE id = 2")
	if w.expectRun(pipeline.Failed, "infinity"); !reflect.DeepEqual(w.slots(), first) {
		t.Fatal("the slot moved although nothing was committed")
	}
	w.define("", "")
	if w.expectRun(pipeline.Incremental, "1 change"); reflect.DeepEqual(w.slots(), first) {
		t.Fatal("the slot did not move after the commit")
	}

	name := first[0][0]
	for statement, reason := range map[string]string{
		"SELECT pg_replication_slot_advance('" + name + "', pg_current_wal_flush_lsn())": "ahead of the lake",
		"SELECT pg_drop_replication_slot('" + name + "')":                                "dropped or lost",
		"ALTER PUBLICATION " + name + " DROP TABLE t":                                    "the publication changed",
	} {
		w.exec("UPDATE t SET day = NULL, name = '" + reason + "'")
		w.exec(statement)
		w.expectRun(pipeline.Full, reason)
		w.Expect("SELECT DISTINCT name FROM t", reason)
	}
	if err := w.drop(false); err != nil || len(w.slots())+len(w.exec("SELECT FROM pg_publication")) > 0 {
		t.Fatalf("after the drop (%v), the slots are %v", err, w.slots())
	}

	w.define("", "")
	w.Run()
	first = w.slots()
	elsewhere := newWorld(t, server, people)
	elsewhere.Project = w.Project
	elsewhere.passwordFile()
	if w.Run(); len(first) != 1 || len(w.slots()) != 0 || len(elsewhere.slots()) != 1 {
		t.Fatalf("a new address left the slots %v and %v", w.slots(), elsewhere.slots())
	}
	w.Write("tarn.yaml", "streams:\n  t: {files: t.csv, key: id, fields: {id: integer, name: text}}")
	if w.Run(); len(elsewhere.slots()) != 0 {
		t.Fatal("a stream that now reads files kept its slot")
	}
	w.Expect("SELECT * FROM t ORDER BY id", "1,Ada", "2,Bo")

	w = newWorld(t, server, people)
	w.Run()
	if err := w.drop(false); err == nil || !strings.Contains(err.Error(), "pg_drop_replication_slot('"+w.slots()[0][0]) {
		t.Fatalf("a drop that cannot reach the slot gave %v", err)
	}
	if status := w.status(); status.Rows != 2 || !strings.Contains(status.Detail, "slot") {
		t.Errorf("the status is %+v", status)
	}
	if err := w.drop(true); err != nil {
		t.Fatal(err)
	}
}

func copies(t *testing.T, server *pgtest.Server) {
	w := newWorld(t, server, people)
	w.passwordFile()
	w.define("", "lake: {catalog: .tarn}") // naming the default does not make the copies one lake
	w.Run()
	original := w.slots()
	copyOf := func() *world {
		other := *w
		other.Project = pipelinetest.New(t, "")
		other.Dir = filepath.Join(other.Dir, "copy")
		if err := os.CopyFS(other.Dir, os.DirFS(w.Dir)); err != nil {
			t.Fatal(err)
		}
		return &other
	}
	w.exec("DELETE FROM t WHERE id = 1")
	ran, idle := copyOf(), copyOf()
	if ran.expectRun(pipeline.Full, "a slot of its own"); len(w.slots()) != 2 {
		t.Fatalf("the slots are %v", w.slots())
	}
	for _, other := range []*world{ran, idle} {
		if err := other.drop(false); err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(w.slots(), original) {
		t.Fatalf("the copies turned the slots %v into %v", original, w.slots())
	}
	moved := filepath.Join(t.TempDir(), "moved")
	if err := os.Rename(w.Dir, moved); err != nil {
		t.Fatal(err)
	}
	w.Dir = moved
	w.expectRun(pipeline.Incremental, "1 change")
}

func serving(t *testing.T, server *pgtest.Server) {
	w := newWorld(t, server, people)
	w.define("", "transforms:\n  copy: {sql: SELECT * FROM t}")
	if status := w.status(); status.Processing != pipeline.Batch || !strings.Contains(status.Reason, "first load") {
		t.Errorf("at first the status is %+v", status)
	}
	stop := w.serve()
	w.awaitStreaming()
	w.exec("UPDATE t SET name = 'Al' WHERE id = 1")
	w.awaitRows("SELECT name FROM t ORDER BY id", "Al", "Bo")
	before := w.slots()[0][1]
	w.exec("DELETE FROM t WHERE id = 2")
	w.await("the slot's advance", func() bool { return w.slots()[0][1] != before })

	for _, full := range []bool{false, true} { // commands work beside the server, which then goes on
		w.exec("INSERT INTO t SELECT max(id) + 1, 'run' FROM t")
		if report := w.TryRun(pipeline.RunOptions{Full: full}); report.Failed() {
			t.Fatalf("%+v", report.Steps)
		}
		w.Expect("SELECT name FROM t ORDER BY id DESC LIMIT 1", "run")
		w.exec("UPDATE t SET name = 'served' WHERE name = 'run'")
		w.awaitRows("SELECT name FROM t ORDER BY id DESC LIMIT 1", "served")
	}
	w.awaitStreaming()
	w.exec("ALTER TABLE t ADD tier int DEFAULT 1; UPDATE t SET tier = 2 WHERE id = 1")
	w.awaitRows("SELECT * FROM copy ORDER BY id", "1,Al,2", "2,served,1", "3,served,1")
	w.awaitStreaming()
	stop()
	if status := w.status(); status.Processing != pipeline.Batch || !strings.Contains(status.Reason, "tarn serve") || status.State != pipeline.Fresh {
		t.Errorf("without the server the status is %+v", status)
	}
	w.ExpectFeedReplays("t")
}

// twoServers share a lake, and so one slot, which one of them follows at a time.
func twoServers(t *testing.T, server *pgtest.Server) {
	first := newWorld(t, server, people)
	second := *first
	second.Project = pipelinetest.New(t, "")
	shared := fmt.Sprintf("lake: {catalog: %q, warehouse: %q, lease: 1m}", server.Database(t, first.database+"_lake"), t.TempDir())
	first.define("", shared)
	second.define("", shared)
	stop := first.serve()
	first.awaitStreaming()
	second.awaitStreaming()
	second.serve()
	second.await("the second server's catch-up", func() bool { return second.scheduler.Lag()[0].Next.After(time.Now().Add(time.Minute)) })
	for _, name := range []string{"both", "second"} {
		first.exec("UPDATE t SET name = '" + name + "'")
		second.awaitRows("SELECT DISTINCT name FROM t", name)
		stop()
	}
	history, _ := second.scheduler.Pipeline().History(t.Context(), 0)
	if slots := first.slots(); len(slots) != 1 || strings.Count(fmt.Sprint(history), " full ") != 1 {
		t.Errorf("the slots are %v, after %v", slots, history)
	}
}

// largeTransaction is more than a follower holds, and still commits as one.
func largeTransaction(t *testing.T, server *pgtest.Server) {
	w := newWorld(t, server, people)
	w.serve()
	w.awaitStreaming()
	w.exec("INSERT INTO t SELECT i, repeat('x', 1 << 16) FROM generate_series(3, 302) i")
	w.awaitRows("SELECT COUNT(*) FROM t", "302")
	if w.awaitStreaming(); w.status().Version != 2 {
		t.Errorf("the status is %+v", w.status())
	}
}

func polling(t *testing.T, server *pgtest.Server) {
	w := newWorld(t, server, people)
	w.define(", streaming: off", "")
	started := time.Now()
	w.serve()
	w.await("a time for the next poll", func() bool { return w.scheduler.Lag()[0].Next.After(time.Now().Add(time.Minute)) })
	next := w.scheduler.Lag()[0].Next
	if last := next.Add(-10 * time.Minute); last.Before(started) || last.After(time.Now()) {
		t.Errorf("a server that started at %v next polls at %v", started, next)
	}
	w.define(", streaming: off", "transforms:\n  copy: {sql: SELECT * FROM t}")
	if w.scheduler.Reload(t.Context()); !w.scheduler.Lag()[0].Next.Equal(next) {
		t.Errorf("an edit of something else moved the next poll from %v: %+v", next, w.scheduler.Lag())
	}
}

func (w *world) expectBatch(reasons ...string) {
	w.t.Helper()
	w.Run()
	w.exec("DELETE FROM t WHERE id = 2")
	w.expectRun(pipeline.Full, "compared with the whole table")
	w.Expect("SELECT id, name FROM t", "1,Ada")
	status := w.status()
	for _, reason := range reasons {
		if status.Processing != pipeline.Batch || !strings.Contains(status.Reason, reason) {
			w.t.Errorf("the status is %+v, want %s", status, reason)
		}
	}
	if slots := w.slots(); len(slots)+len(w.exec("SELECT FROM pg_publication")) > 0 {
		w.t.Errorf("a stream in batch has a publication or the slots %v", slots)
	}
}

func batchReasons(t *testing.T, server *pgtest.Server) {
	const rows = "; INSERT INTO t VALUES (1, 'Ada'), (2, 'Bo')"
	for _, c := range []struct{ reason, setUp, role, settings, more string }{
		{reason: "REPLICATION", setUp: people, role: "GRANT SELECT ON t TO @"},
		{reason: "CREATE PUBLICATION tarn FOR TABLE public.t", setUp: people, role: "GRANT SELECT ON t TO @; ALTER ROLE @ REPLICATION"},
		{reason: "BYPASSRLS", setUp: people + "; ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (true)", role: "GRANT SELECT ON t TO @"},
		{reason: "streaming: is off", setUp: people, settings: ", streaming: off"},
		{reason: "the publication none", setUp: people, settings: ", publication: none"},
		{reason: "REPLICA IDENTITY DEFAULT", setUp: people + "; ALTER TABLE t REPLICA IDENTITY NOTHING"},
		{reason: "give it a primary key", setUp: "CREATE TABLE t (id int, name text)" + rows, more: "    key: id"},
		{reason: "deferrable", setUp: "CREATE TABLE t (id int PRIMARY KEY DEFERRABLE, name text)" + rows},
		{reason: "SET LOGGED", setUp: people + "; ALTER TABLE t SET UNLOGGED"},
		{reason: "inherit", setUp: people + "; CREATE TABLE child () INHERITS (t)"},
		{reason: "not replicated (shout)", setUp: people + "; ALTER TABLE t ADD shout text GENERATED ALWAYS AS (upper(name)) STORED"},
		{reason: "is a view", setUp: people + "; ALTER TABLE t RENAME TO under; CREATE VIEW t AS TABLE under", more: "    key: id"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			w := newWorld(t, server, c.setUp)
			url := w.url
			if c.role != "" {
				url = w.as(c.role)
			}
			w.defineAt(url, c.settings, c.more)
			w.expectBatch(c.reason)
		})
	}
	w := newWorld(t, server, people)
	w.define("", "    schedule: 0 6 * * *")
	if w.Run(); !strings.Contains(w.status().Reason, "remove schedule:") {
		t.Errorf("the status is %+v", w.status())
	}
	w.define(", streaming: off", "")
	w.expectBatch("streaming: is off") // and has given up its slot
}

func TestServerSettings(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t, pgtest.Options{WALLevel: "replica"})
	restart := func(options pgtest.Options) {
		server.Options = options
		if err := server.Restart(); err != nil {
			t.Fatal(err)
		}
	}
	w := newWorld(t, server, people)
	w.expectBatch("wal_level is replica; run ALTER SYSTEM SET wal_level = logical")
	restart(pgtest.Options{Settings: []string{"max_replication_slots=1"}})
	w.expectBatch("raise max_replication_slots")
	server.Stop()
	w.expectRun(pipeline.Failed, "cannot reach PostgreSQL")
	w.Expect("SELECT * FROM t", "1,Ada")

	w.serve()
	restart(pgtest.Options{})
	w.awaitStreaming()
	w.exec("CREATE TABLE other AS SELECT 1")
	restart(pgtest.Options{}) // a follower does not hold up a shutdown
	w.exec("INSERT INTO t VALUES (3, 'Cy')")
	w.awaitRows("SELECT name FROM t ORDER BY id", "Ada", "Cy")
	w.awaitStreaming()
	if history, _ := w.scheduler.Pipeline().History(t.Context(), 0); !strings.Contains(fmt.Sprint(history), "interrupted: PostgreSQL is shutting down") {
		t.Errorf("the history is %v", history)
	}
}

func publication(t *testing.T, server *pgtest.Server) {
	w := newWorld(t, server, people+`; CREATE TABLE other (id int PRIMARY KEY); CREATE PUBLICATION "It's all" FOR ALL TABLES`)
	w.defineAt(w.as("GRANT SELECT ON t TO @; ALTER ROLE @ REPLICATION"), `, publication: "It's all"`, "")
	w.Run()
	w.exec("INSERT INTO other VALUES (3); TRUNCATE other; DELETE FROM t WHERE id = 1")
	w.expectRun(pipeline.Incremental, "1 change")
	w.Expect("SELECT * FROM t", "2,Bo")
}

func partitions(t *testing.T, server *pgtest.Server) {
	w := newWorld(t, server, `CREATE TABLE t (region text, id int, PRIMARY KEY (id, region)) PARTITION BY LIST (region);
		CREATE TABLE north PARTITION OF t FOR VALUES IN ('N'); CREATE TABLE south PARTITION OF t FOR VALUES IN ('S');
		INSERT INTO t VALUES ('N', 1), ('N', 2), ('S', 1)`)
	w.Run()
	w.exec("UPDATE t SET region = 'S' WHERE id = 2")
	w.expectRun(pipeline.Incremental, "2 changes")
	w.exec("TRUNCATE north")
	w.expectRun(pipeline.Full, "altered")
	w.Expect("SELECT _key FROM t ORDER BY 1", "1_S", "2_S")
}

func removals(t *testing.T, server *pgtest.Server) {
	const audience = `mappings:
  people: {from: t, to: Individual, fields: {Id: id, FirstName: name}}
segments:
  named: {of: Individual, include: {where: FirstName IS NOT NULL}}
activations:
  out: {segment: named, fields: [FirstName], to: {files: out, format: csv}}`
	for settings, processing := range map[string]pipeline.Processing{"": pipeline.Streaming, ", streaming: off": pipeline.Batch} {
		w := newWorld(t, server, people)
		if w.define(settings, audience); processing == pipeline.Batch {
			w.define(settings, "    schedule: '@every 1s'\n"+audience)
		}
		if w.serve(); processing == pipeline.Streaming {
			w.awaitStreaming()
		}
		w.await("the first file", func() bool { return len(w.filesWith("out", "2,,Bo,A")) == 1 })
		w.exec("DELETE FROM t WHERE id = 2")
		w.await("the removal", func() bool { return len(w.filesWith("out", "2,,Bo,D")) == 1 })
		if status := w.status(); status.Processing != processing || len(w.filesWith("out", "Ada,D")) > 0 {
			t.Errorf("the status is %+v", status)
		}
	}
}

func add(t *testing.T, server *pgtest.Server) {
	w := newWorld(t, server, `CREATE TABLE contacts (id int PRIMARY KEY, first_name text, email text); INSERT INTO contacts VALUES (1, 'Ada', 'ada@example.com');
		CREATE TABLE orders (id int PRIMARY KEY, customer_id int, total numeric(9,2)); INSERT INTO orders VALUES (7, 1, 9.5); CREATE TABLE log (line text)`)
	w.Write("tarn.yaml", "")
	for _, table := range []string{"public.contacts", "orders", "log"} {
		_, err := scaffold.AddSource(t.Context(), w.Dir, scaffold.SourceRequest{
			Kind: "postgres", Object: table, Settings: project.Map{{Key: "url", Value: w.url}, {Key: "table", Value: table}}, Accept: func([]string) bool { return true },
		})
		if (table == "log") != strings.Contains(fmt.Sprint(err), "--key") || table != "log" && err != nil {
			t.Fatalf("adding %s gave %v", table, err)
		}
	}
	w.Run()
	w.Expect(`SELECT FirstName, EmailAddress, GrandTotalAmount FROM Individual i JOIN ContactPointEmail e ON e.PartyId = i.Id AND e.KQ_PartyId = i.KQ_Id
		JOIN SalesOrder o ON o.SoldToCustomerId = i.Id AND o.KQ_SoldToCustomerId = i.KQ_Id`, "Ada,ada@example.com,9.5")
}

func TestWithoutPassword(t *testing.T) {
	for setting, want := range map[string]string{
		"${URL}":                                  "${URL}",
		"postgres://u:${PW}@h:1/d":                "postgres://u:${PW}@h:1/d",
		"postgres://u:p@ss@h:1/d":                 "postgres://u@h:1/d",
		"postgres://h:1/d?user=a@b&password=x&a=": "postgres://h:1/d?user=a@b&&a=",
		"host=h password = 'a \\' b' user=u":      "host=h  user=u",
		"password=${PW} sslpassword=x":            "password=${PW} ",
	} {
		if got := postgres.WithoutPassword(setting); got != want {
			t.Errorf("%s gave %s, want %s", setting, got, want)
		}
	}
}
