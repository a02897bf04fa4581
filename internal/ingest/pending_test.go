package ingest

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

const plain = "key: id, fields: {id: text, v: integer}"

func TestPatterns(t *testing.T) {
	w := newWorld(t, plain)
	for _, name := range []string{
		"a.csv", "b.CSV", "c.csv.gz", "Deletion_d.csv", "e [1].csv", "f.json", "x/g.csv", "x/y/h.csv", "Deletion_a.csv",
		".a.csv", "~$a.csv", "a.csv.tmp", "a.csv.crdownload", "a.csv~", "Thumbs.db", ".git/i.csv",
	} {
		w.save(name, "id")
	}
	w.check(os.Symlink("nowhere", w.path("broken.csv")))
	w.check(os.Symlink("..", w.path("x/loop")))
	p, _ := project.Load(w.dir)
	for text, want := range map[string]string{
		"in/*.csv":           "a.csv b.CSV c.csv.gz Deletion_d.csv e [1].csv Deletion_a.csv",
		"in":                 "a.csv b.CSV c.csv.gz Deletion_d.csv e [1].csv f.json Deletion_a.csv",
		`.\in\a.csv`:         "a.csv Deletion_a.csv",
		"in/e [1].csv":       "e [1].csv",
		"**/[g-i].csv":       "x/g.csv x/y/h.csv",
		"in/x/**":            "x/g.csv x/y/h.csv",
		"in/*/*.csv":         "x/g.csv",
		w.dir + "/in/*.json": "f.json",
		"in/D*.csv":          "",
		"*":                  "",
		"absent/*.csv":       "",
	} {
		var names []string
		for _, file := range must(must(newPattern(p, text)).list(t.Context())) {
			names = append(names, strings.TrimPrefix(file.path, "in/"))
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s matches %q, want %q", text, got, want)
		}
	}
}

func TestFilesApplyByTimeThenName(t *testing.T) {
	w := newWorld(t, plain)
	w.save("c.csv", "id,v|1,1|2,1")
	w.save("b.csv", "id,v|1,2|2,2")
	w.saved--
	w.save("a.csv", "id,v|2,3|3,3")
	w.expect(w.run("1,2|2,2|3,3").Note, "in/c.csv, in/a.csv, in/b.csv")
	w.expect(w.work.Reason, "first load")
}

func TestAPatternThatMatchesNothingIsNamed(t *testing.T) {
	w := newWorld(t, plain)
	for range 2 {
		w.run("")
		w.expect(w.work.Reason, "no file matches in/*")
	}
}

func TestPendingGoesByContent(t *testing.T) {
	w := newWorld(t, plain)
	w.save("1.csv", "id,v|1,1")
	w.save("2.csv", "id,v|1,2")
	w.run("1,2")

	w.save("1.csv", "id,v|1,1")
	w.run("1,2")
	w.expect(w.work.Empty(), true)

	// The same size and date, both before the stamp is trusted and after.
	for v, age := range []time.Duration{0, time.Minute} {
		w.age = age
		_, err := w.attempt(false)
		w.check(err)
		before, _, _ := stampOf(w.path("1.csv"))
		for after := before; after.changed == before.changed; after, _, _ = stampOf(w.path("1.csv")) {
			w.saved--
			w.save("1.csv", fmt.Sprintf("id,v|1,%d", 7+v))
		}
		w.run(fmt.Sprintf("1,%d", 7+v))
		w.expect(w.work.Reason, "1 changed file")
	}

	w.remove("2.csv")
	w.run("1,8")
	w.save("2.csv", "id,v|1,2")
	w.run("1,8")
}

func TestSettledFilesAreNotHashedAgain(t *testing.T) {
	w := newWorld(t, plain)
	w.save("1.csv", "id,v|1,1")
	w.age = -time.Hour
	w.run("1,1")
	w.age = time.Hour
	w.run("1,1")
	w.expect(len(w.work.Stamps), 1)
	w.expect(w.table().Version, int64(1))

	view := must(w.lake.View(t.Context()))
	defer view.Close()
	stream, state, _ := w.compile(view)
	stream.wallClock = func() time.Time { panic("a file was hashed") }
	w.expect(must(stream.Pending(t.Context(), state, false)).Empty(), true)

	w.save("2.csv", "id,v|2,2")
	w.expect(len(w.run("1,1|2,2").Set), 2) // the new file and the history, however many files came before
}

func TestAFailedFileHoldsBackLaterOnes(t *testing.T) {
	w := newWorld(t, plain)
	w.save("1.csv", "id,v|1,1")
	w.save("2.csv", "id,v|2,2|3,3|"+strings.Repeat("4,x|", 9))
	w.save("3.csv", "id,v|5,5")
	w.fail("in/2.csv: 9 of 11 rows are bad", "1,1")
	w.fail("holds back 1 later file", "1,1")
	w.expect(w.rejects(), "")
	w.remove("2.csv")
	w.run("1,1|5,5")
	w.expect(w.work.Reason, "1 new file")
}

func TestAFileThatChangesWhileReadLoadsNothing(t *testing.T) {
	w := newWorld(t, plain)
	w.save("1.csv", "id,v|1,1")
	w.save("2.csv", "id,v|2,2")
	w.beforeStage = func() {
		w.saved--
		w.save("2.csv", "id,v|2,3")
	}
	w.fail("in/2.csv: it changed while", "1,1")
	w.run("1,1|2,3")
}

func TestNoFilesYet(t *testing.T) {
	w := newWorld(t, plain)
	w.run("")
	w.expect(fmt.Sprint(w.table().Schema.FieldNames()), "[id v KQ_id DataSource DataSourceObject]")
	w.run("")
	w.expect(w.work.Empty(), true)
}

func TestADroppedObjectLoadsAfresh(t *testing.T) {
	w := newWorld(t, plain+", modified: v")
	w.save("1.csv", "id,v|1,1|2,x")
	w.save("Deletion_2.csv", "1")
	w.run("")
	w.remove("Deletion_2.csv")
	w.save("1.csv", "id,v|1,1")
	w.check(w.lake.Commit(t.Context(), lake.Commit{Step: "drop", Drops: []schema.Name{object}}))
	w.run("1,1")
	w.expect(w.rejects(), "")
}

func TestFaultsInADefinition(t *testing.T) {
	w := newWorld(t, plain)
	w.save("1.csv", "id,v|1,1")
	for settings, want := range map[string]string{
		"api: {source: a, object: b}, key: id":                            "needs fields",
		"files: 'gs://b/*.csv', key: id":                                  "not from gs://",
		"files: 's3:///*.csv', key: id":                                   "a bucket's name",
		"key: di, fields: {id: text}":                                     `(did you mean "id"?)`,
		"key: di":                                                         "the files' columns are id, v",
		"key: 'id, v', fields: {id: text, v: text}":                       "write a list as [id, v]",
		"key: id, modified: v":                                            "list the fields",
		"key: id, modified: v, fields: {id: text, v: text}":               "v is text",
		"key: v, modified: v, fields: {v: integer}":                       "part of the key",
		plain + ", event_time: v":                                         "needs a datetime",
		plain + ", encoding: klingon":                                     "klingon",
		"key: id, fields: {id: text, _key: text}":                         "Tarn fills _key",
		`key: id, fields: {id: {type: text, formula: "NOPE(1)"}}`:         "tarn.yaml:2: formula of id",
		`key: a, fields: {a: {type: text, formula: "formulaField['a']"}}`: "depends on itself",
	} {
		w.define(settings)
		w.fail(want, "")
	}
}

func TestEstimateRows(t *testing.T) {
	w := newWorld(t, plain)
	estimate := func() int64 {
		view := must(w.lake.View(t.Context()))
		defer view.Close()
		stream, state, _ := w.compile(view)
		return must(stream.EstimateRows(t.Context(), must(stream.Pending(t.Context(), state, false))))
	}
	w.save("1.csv", "id,v|1,1|2,2")
	w.save("Deletion_2.csv", "1")
	w.expect(estimate(), int64(3))
	w.save("3.csv", "id,v"+strings.Repeat("|"+strings.Repeat("x", 97)+",1", 200_000))
	if got := estimate(); got < 180_000 || got > 220_000 {
		t.Errorf("estimated %d rows of 200,003", got)
	}
}
