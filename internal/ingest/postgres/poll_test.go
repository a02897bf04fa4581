package postgres_test

import (
	"testing"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/testing/pgtest"
)

func TestBatchMode(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t, pgtest.Options{WALLevel: "replica"})
	t.Run("polls by modified, and sweeps", func(t *testing.T) {
		w := newWorld(t, server, `CREATE TABLE t (id int, part text, name text, at timestamptz, PRIMARY KEY (id, part));
			INSERT INTO t SELECT n, 'o''x', 'old', '2026-01-01'::timestamptz + n * interval '1s' FROM generate_series(1, 500) n`)
		w.define("", "    modified: at")
		w.expectRun(pipeline.Full, "first load")
		w.exec(`UPDATE t SET name = 'new', at = now() WHERE id = 1; DELETE FROM t WHERE id = 2;
			UPDATE t SET name = 'late', at = at - interval '1 day' WHERE id = 3; INSERT INTO t VALUES (0, '', 'unstamped', NULL)`)
		if report := w.expectRun(pipeline.Incremental, ""); report.RowsRead > 10 || report.Changed() != 4 || len(report.Warnings) > 0 {
			t.Errorf("%+v", report)
		}
		const first = "SELECT id, name FROM t WHERE id < 5 ORDER BY 1"
		w.Expect(first, "0,unstamped", "1,new", "3,late", "4,old")

		w.define(", sweep_every: 1h", "    modified: at")
		w.Run()
		w.exec("DELETE FROM t WHERE id = 4; UPDATE t SET name = 'newer', at = now() WHERE id = 1")
		w.Run()
		w.Expect(first, "0,unstamped", "1,newer", "3,late", "4,old")
		w.define("", "    modified: when")
		w.expectRun(pipeline.Failed, "has no column when")
	})
	t.Run("outlasts an application's timeouts", func(t *testing.T) {
		w := newWorld(t, server, `CREATE TABLE locked (id int); INSERT INTO locked VALUES (1);
			CREATE VIEW t AS SELECT id, current_setting('lock_timeout') AS waits FROM locked, pg_sleep(1.2)`)
		w.defineAt(w.as("GRANT SELECT ON t TO @; ALTER ROLE @ SET transaction_timeout = '1s'; ALTER ROLE @ SET lock_timeout = '1ms'"), "", "    key: id")
		w.expectRun(pipeline.Full, "first load")
		w.Expect("SELECT * FROM t", "1,0")
	})
}
