package postgres_test

import (
	"fmt"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/testing/pgtest"
)

func TestEditsOfAStream(t *testing.T) {
	t.Parallel()
	w := newWorld(t, pgtest.Start(t, pgtest.Options{}), people+"; ALTER TABLE t ADD a text DEFAULT 'a', ADD b text DEFAULT 'b'")
	stream := func(name, settings string) string {
		return fmt.Sprintf("  %s: {postgres: {url: %q, table: t}, %s}\n", name, w.url, settings)
	}
	w.Write("tarn.yaml", "streams:\n"+stream("t", "fields: {id: integer, name: text, a: text, b: text}"))
	w.Run()

	// A field that the source still has can be loaded again.
	w.Write("tarn.yaml", "streams:\n"+stream("t", "fields: {id: integer, name: text, a: text}"))
	w.Run()
	w.exec("ALTER TABLE t DROP a")
	w.Write("tarn.yaml", "streams:\n"+stream("t", "fields: {id: integer, name: text}"))
	if w.expectRun(pipeline.Failed, "removing the field a would drop its values in 2 stored rows"); !w.status().Held {
		t.Errorf("the status is %+v", w.status())
	}
	if report := w.TryRun(pipeline.RunOptions{Names: []string{"t"}, Accept: true}); report.Failed() {
		t.Fatal(report.Step("t").Reason)
	}

	// New names need no snapshot, and no new slot.
	slot := w.slots()[0][0]
	w.exec("INSERT INTO t VALUES (3, 'Cy')")
	renamed := "streams:\n" + stream("u", "renamed_from: t, fields: {id: integer, called: {type: text, from: name, renamed_from: name}}")
	w.Write("tarn.yaml", renamed)
	if report := w.Run().Step("u"); report.Mode != pipeline.Incremental || report.Inserted != 1 || len(w.slots()) != 1 || w.slots()[0][0] != slot {
		t.Fatalf("the run was %+v, and the slots are %v", report, w.slots())
	}
	w.Expect("SELECT id, called, DataSourceObject FROM u ORDER BY id", "1,Ada,u", "2,Bo,u", "3,Cy,u")

	// A new stream under the old name has a slot of its own.
	w.Write("tarn.yaml", renamed+stream("t", "key: id"))
	w.Run()
	w.exec("DELETE FROM t WHERE id = 1")
	if report := w.Run(); report.Step("t").Mode != pipeline.Incremental || report.Step("u").Mode != pipeline.Incremental || len(w.slots()) != 2 {
		t.Fatalf("the run was %+v, and the slots are %v", report.Steps, w.slots())
	}
	w.Expect("SELECT COUNT(*) FROM t JOIN u USING (id)", "2")
}
