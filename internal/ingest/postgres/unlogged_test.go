package postgres_test

import (
	"testing"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/testing/pgtest"
)

const tiers = `CREATE TYPE tier AS ENUM ('gold', 'tin'); CREATE DOMAIN ranks AS tier[]; CREATE TYPE pair AS (a int, b int);
	CREATE TABLE t (id int PRIMARY KEY, name text, nick text, tier tier, earlier ranks, pair pair); INSERT INTO t VALUES (1, 'Ada', 'A', 'gold', '{tin}', (1, 2))`

// unloggedChanges alter rows with nothing in the slot.
func unloggedChanges(t *testing.T, server *pgtest.Server) {
	const fields = "    fields: {id: integer, name: text, nick: text, earlier: text, pair: text}"
	w := newWorld(t, server, tiers)
	w.define("", fields)
	w.Run()
	for _, c := range []struct {
		statements []string
		mode       pipeline.Mode
		want       string
	}{
		{[]string{"VACUUM FULL t", "UPDATE t SET nick = 'B'"}, pipeline.Incremental, `1,Ada,B,{tin},"(1,2)"`},
		{[]string{"ALTER TABLE t ALTER name SET NOT NULL", "UPDATE t SET nick = 'C'"}, pipeline.Incremental, `1,Ada,C,{tin},"(1,2)"`},
		{[]string{"ALTER TABLE t ALTER name TYPE text USING upper(name)"}, pipeline.Full, `1,ADA,C,{tin},"(1,2)"`},
		{[]string{"ALTER TYPE tier RENAME VALUE 'tin' TO 'lead'"}, pipeline.Full, `1,ADA,C,{lead},"(1,2)"`},
		{[]string{"ALTER TYPE tier RENAME VALUE 'lead' TO 'x'", "UPDATE t SET nick = 'D'", "ALTER TYPE tier RENAME VALUE 'x' TO 'lead'"}, pipeline.Full, `1,ADA,D,{lead},"(1,2)"`},
		{[]string{"ALTER TYPE pair DROP ATTRIBUTE a"}, pipeline.Full, `1,ADA,D,{lead},(2)`},
		{[]string{"ALTER TABLE t RENAME name TO x; ALTER TABLE t RENAME nick TO name; ALTER TABLE t RENAME x TO nick"}, pipeline.Full, `1,D,ADA,{lead},(2)`},
	} {
		for _, statement := range c.statements {
			w.exec(statement)
		}
		w.expectRun(c.mode, "")
		w.Expect("SELECT * FROM t", c.want)
		w.expectRun(pipeline.Skipped, "no changes")
	}

	w = newWorld(t, server, people+"; CREATE PUBLICATION everything FOR ALL TABLES")
	w.define(", publication: everything", "")
	w.Run()
	for name, pause := range map[string][2]string{
		"unlogged":    {"ALTER TABLE t SET UNLOGGED", "ALTER TABLE t SET LOGGED"},
		"unpublished": {"ALTER PUBLICATION everything SET (publish = 'insert')", "ALTER PUBLICATION everything SET (publish = 'insert, update, delete, truncate')"},
	} {
		w.exec(pause[0])
		w.exec("UPDATE t SET name = '" + name + "'")
		w.exec(pause[1])
		w.expectRun(pipeline.Full, "")
		w.Expect("SELECT DISTINCT name FROM t", name)
	}

	w = newWorld(t, server, `CREATE TABLE t (id int PRIMARY KEY, name text) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF t DEFAULT; INSERT INTO t VALUES (1, 'Ada')`)
	w.Run()
	w.exec("ALTER TABLE t DETACH PARTITION low")
	w.exec("UPDATE low SET name = 'Al'")
	w.exec("ALTER TABLE t ATTACH PARTITION low DEFAULT")
	w.expectRun(pipeline.Full, "partition")
	w.Expect("SELECT * FROM t", "1,Al")
}

// unloggedWhileServing is noticed with no later change to tell of it.
func unloggedWhileServing(t *testing.T, server *pgtest.Server) {
	w := newWorld(t, server, tiers)
	w.serve()
	w.awaitStreaming()
	w.exec("ALTER TYPE tier RENAME VALUE 'gold' TO 'platinum'")
	w.awaitRows("SELECT tier FROM t", "platinum")
	w.awaitStreaming()
	w.exec("ALTER TABLE t ALTER name TYPE text USING upper(name); UPDATE t SET nick = 'B'")
	w.awaitRows("SELECT name, nick FROM t", "ADA,B")
}

const (
	contracts = `CREATE TABLE t (id int PRIMARY KEY, until date, code text, body text); ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
		INSERT INTO t VALUES (1, '2026-01-01', '1', repeat('a', 9000))`
	bodies = "SELECT id, until, LEFT(body, 1), LENGTH(body) FROM t ORDER BY id"
)

// correctedRows have large values that came with a rejected change, and that the correction leaves out.
func correctedRows(t *testing.T, server *pgtest.Server) {
	const (
		spoil   = "UPDATE t SET until = 'infinity', body = repeat('b', 9000); INSERT INTO t VALUES (2, 'infinity', '2', repeat('c', 9000))"
		correct = "UPDATE t SET until = '2027-01-01'"
	)
	purge := func(w *world) {
		w.Run()
		w.With(func(p *pipeline.Pipeline) error { _, err := p.Maintain(t.Context(), true); return err })
	}
	snapshot := func(w *world) { w.TryRun(pipeline.RunOptions{Full: true}) }
	for _, between := range []func(*world){func(*world) {}, func(w *world) { w.Run() }, purge, snapshot} {
		w := newWorld(t, server, contracts)
		w.Run()
		w.exec(spoil)
		between(w)
		w.exec(correct)
		w.expectRun(pipeline.Incremental, "")
		w.Expect(bodies, "1,2027-01-01,b,9000", "2,2027-01-01,c,9000")
	}

	w := newWorld(t, server, contracts)
	w.define("", `    fields: {id: integer, until: date, body: text, code: {type: number, formula: "NUMBER(sourceField['code'])"}}`)
	w.Run()
	w.exec("INSERT INTO t VALUES (2, NULL, 'two', repeat('c', 9000)); UPDATE t SET code = '2' WHERE id = 2")
	w.Run()
	w.Expect(bodies, "1,2026-01-01,a,9000", "2,,c,9000")

	w = newWorld(t, server, contracts)
	w.serve()
	w.awaitStreaming()
	w.exec(spoil + "; INSERT INTO t VALUES (3, NULL, '3', 'd')")
	w.awaitRows("SELECT COUNT(*) FROM t", "2")
	w.exec(correct)
	w.awaitRows(bodies, "1,2027-01-01,b,9000", "2,2027-01-01,c,9000", "3,2027-01-01,d,1")
	w.awaitStreaming()
}

func arrays(t *testing.T, server *pgtest.Server) {
	const row = `'{a,"b, c",NULL,"NULL","x\"y"}', '{{1,2},{3,4}}', '{}'`
	w := newWorld(t, server, `CREATE TABLE t (id int PRIMARY KEY, tags text[], grid int[], nothing date[]); INSERT INTO t VALUES (1, `+row+`)`)
	w.Run()
	w.exec("INSERT INTO t VALUES (2, " + row + "), (3, NULL, NULL, NULL)")
	w.expectRun(pipeline.Incremental, "2 changes")
	const lengths = "SELECT id, ARRAY_LENGTH(tags), ARRAY_LENGTH(grid), ARRAY_LENGTH(nothing) FROM t ORDER BY id"
	w.Expect(lengths, "1,5,2,0", "2,5,2,0", "3,,,")
	w.Expect("SELECT tags FROM t WHERE id = 2", `"[""a"",""b, c"",null,""NULL"",""x\""y""]"`)

	// A field that is stored as text stays so until --full.
	w.define("", "    fields: {id: integer, tags: list, grid: text, nothing: list}")
	w.TryRun(pipeline.RunOptions{Full: true})
	w.define("", "")
	w.Run()
	w.Expect("SELECT grid FROM t WHERE id = 1", `"{{1,2},{3,4}}"`)
	w.TryRun(pipeline.RunOptions{Full: true})
	w.Expect(lengths, "1,5,2,0", "2,5,2,0", "3,,,")
	w.expectRun(pipeline.Skipped, "no changes")
}
