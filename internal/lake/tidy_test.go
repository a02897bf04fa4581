package lake

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/twmb/avro/ocf"

	"github.com/tarndata/tarn/internal/schema"
)

func TestRetentionAndCursorsKeepHistory(t *testing.T) {
	f := newFixture(t)
	var times []time.Time
	for visits := range int64(5) {
		times = append(times, time.Now())
		f.write(people, persons(0, 4, visits))
	}
	at := func(version int) (rows []schema.Row, err error) {
		view, err := f.ViewAt(f.ctx, times[version])
		if err != nil {
			return nil, err
		}
		defer view.Close()
		if table := view.Table(people.Name); table != nil {
			rows = f.scan(table)
		}
		return rows, nil
	}
	f.check(f.Tidy(f.ctx, time.Hour))
	f.same("before the first commit", must(at(0)), nil)
	f.same("at version 2", must(at(2)), persons(0, 4, 1))

	f.check(f.Commit(f.ctx, Commit{Step: "slow", Cursors: map[string]int64{people.Name.ID(): 3}}))
	must(f.Maintain(f.ctx, MaintainOptions{}))
	view := must(f.View(f.ctx))
	f.same("the cursor's version", f.scan(must(view.TableAt(f.ctx, people.Name, 3))), persons(0, 4, 2))
	f.same("the cursor's feed", f.replay(view.Table(people.Name), 3, persons(0, 4, 2)), persons(0, 4, 4))
	_, err := view.TableAt(f.ctx, people.Name, 2)
	f.refused(err, ErrExpired)
	_, _, err = view.Table(people.Name).Feed(f.ctx, f.session, nil, 2)
	f.refused(err, ErrExpired, "oldest version that can be asked for is 3")
	view.Close()
	_, err = at(2)
	f.refused(err, ErrExpired, "earliest time")

	f.check(f.ForgetStep(f.ctx, "slow"))
	f.check(f.Tidy(f.ctx, 0))
	if files := filesUnder(f.root, ".parquet"); len(files) != 2 {
		t.Errorf("want one data file and its index, got %v", files)
	}
}

func TestOpenViewKeepsItsFiles(t *testing.T) {
	f := newFixture(t)
	f.limits.purgeWait = 50 * time.Millisecond
	f.write(people, persons(0, 4, 0))
	f.write(people, persons(0, 4, 1))
	reader := openFixture(t, f.root, nil)
	view := must(reader.View(f.ctx))
	f.write(people, persons(0, 4, 2))
	must(f.Maintain(f.ctx, MaintainOptions{}))
	_, err := f.Maintain(f.ctx, MaintainOptions{Purge: true})
	f.refused(err, nil, "reader")
	f.same("rows", reader.scan(view.Table(people.Name)), persons(0, 4, 1))
	f.same("feed", reader.replay(view.Table(people.Name), 0, nil), persons(0, 4, 1))
	view.Close()

	f.check(os.WriteFile(filepath.Join(f.root, readersFolder, "0-killed"), nil, 0o600))
	f.check(f.Tidy(f.ctx, 0))
	if files := slices.Concat(filesUnder(f.root, "/feed/"), filesUnder(f.root, readersFolder)); len(files) > 0 {
		t.Errorf("no reader is left, yet there are %v", files)
	}
}

func TestOrphansGoAndNothingElse(t *testing.T) {
	f := newFixture(t)
	f.write(people, persons(0, 4, 0))
	f.check(f.Tidy(f.ctx, time.Hour))
	outside := filepath.Join(t.TempDir(), "mine.parquet")
	beside := filepath.Join(f.root, "notes.txt")
	f.check(errors.Join(os.WriteFile(outside, nil, 0o600), os.WriteFile(beside, nil, 0o600),
		os.Symlink(filepath.Dir(outside), filepath.Join(f.root, warehouseFolder, "link"))))
	f.with(people.Name, func(base *Table) { must(f.stage(base, people, persons(0, 1, 1), nil)) })
	f.check(f.Tidy(f.ctx, time.Hour))
	f.checkFiles()
	must(os.Stat(outside))
	must(os.Stat(beside))
}

func TestLongHistoryStaysSmall(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.limits.smallRows = 10
	want := persons(0, 3000, 0)
	f.write(people, want)
	fresh := must(f.size(f.ctx))
	for round := range 85 {
		first := round * 30
		copy(want[first:], persons(first, first+30, 1))
		f.write(people, want[first:first+30])
		f.check(f.Tidy(f.ctx, time.Hour))
		f.with(people.Name, func(table *Table) {
			c := must(table.contents(f.ctx))
			metadata := must(os.Stat(table.MetadataLocation))
			if len(c.data) > foldEvery+4 || len(c.files.deletes) > foldEvery+4 || len(c.files.metadata) > 2*foldEvery+4 || metadata.Size() > 800*mostSnapshots ||
				slices.ContainsFunc(c.data, f.limits.isHollow) || table.Version != int64(round+2) {
				t.Fatalf("version %d has %d data files, %d delete files, %d metadata files", table.Version, len(c.data), len(c.files.deletes), len(c.files.metadata))
			}
		})
	}
	f.with(people.Name, func(table *Table) { f.same("feed", f.replay(table, 0, nil), want) })
	if report := must(f.Maintain(f.ctx, MaintainOptions{})); report.BytesAfter > fresh*3/2 || report.BytesAfter >= report.BytesBefore {
		t.Errorf("a fresh load has %d bytes, and maintenance gave %+v", fresh, report)
	}
	f.same("rows", f.rows(people.Name), want)
}

// filesHolding lists the files that hold a text, in their bytes or, for Parquet and Avro, in their decoded values.
func filesHolding(root, text string) (paths []string) {
	for path, content := range contentsOf(root) {
		decoded := bytes.NewBufferString(content)
		if file, err := parquet.OpenFile(strings.NewReader(content), int64(len(content))); err == nil {
			rows := make([]parquet.Row, file.NumRows())
			n, _ := parquet.NewReader(file).ReadRows(rows)
			fmt.Fprint(decoded, rows[:n])
		}
		if manifest, err := ocf.NewReader(strings.NewReader(content)); err == nil {
			for entry := any(nil); manifest.Decode(&entry) == nil; entry = nil {
				fmt.Fprintf(decoded, "%s", entry)
			}
		}
		if strings.Contains(decoded.String(), text) || strings.Contains(decoded.String(), text[:min(len(text), 15)]) && strings.HasSuffix(path, ".avro") { // a bound is cut short
			paths = append(paths, path)
		}
	}
	return paths
}

func TestPurgeLeavesNoTrace(t *testing.T) {
	const secret = "zz.forget.me@example.com" // sorts last, so it is a column's upper bound too
	f := newFixture(t)
	named := func(layer schema.Layer, object string) *schema.Table {
		shape := *people
		shape.Name = schema.Name{Layer: layer, Object: object}
		return &shape
	}
	state, dropped, narrowed, untouched := named(schema.State, "seen"), named(schema.Lake, "old"), named(schema.Lake, "narrowed"), named(schema.Lake, "log")
	rows := persons(0, 200, 0)
	f.write(untouched, rows)
	rows[7][1], rows[8][1] = secret, secret
	for _, shape := range []*schema.Table{people, state, dropped, narrowed} {
		f.write(shape, rows)
	}
	f.check(f.RecordRun(f.ctx, "run", time.Now(), json.RawMessage(`{"name":"people","reason":"bad value `+secret+`","warnings":["`+secret+`"],"deleted":2}`)))
	f.check(f.Commit(f.ctx, Commit{Step: "slow", Drops: []schema.Name{dropped.Name}, Set: map[string]string{"last": secret},
		Cursors: map[string]int64{people.Name.ID(): 1, untouched.Name.ID(): 0}}))
	f.check(f.Commit(f.ctx, Commit{Step: "slow", Revision: 1, Unset: []string{"last"}}))
	f.write(people, persons(7, 8, 0), personKey(8))
	f.write(state, persons(7, 8, 0), personKey(8))
	f.with(narrowed.Name, func(base *Table) {
		narrowed.Fields = slices.Delete(slices.Clone(narrowed.Fields), 1, 2)
		f.check(f.Commit(f.ctx, Commit{Writes: []*Staged{must(f.Stage(f.ctx, f.session, Write{Base: base, Schema: narrowed}))}}))
	})
	f.with(untouched.Name, func(base *Table) {
		must(f.stage(base, untouched, rows[7:8], nil)) // abandoned
		f.check(f.Commit(f.ctx, Commit{Writes: []*Staged{must(f.stage(base, untouched, persons(200, 201, 0), nil))}, Note: secret}))
	})
	f.check(errors.Join(os.Mkdir(SpillDir(f.root), 0o700), os.WriteFile(filepath.Join(SpillDir(f.root), "left.tmp"), []byte(secret), 0o600)))
	if found := filesHolding(f.root, secret); len(found) < 9 {
		t.Fatalf("before the purge the text should be in more than %v", found)
	}

	must(f.Maintain(f.ctx, MaintainOptions{Retention: time.Hour, Purge: true}))
	if found := filesHolding(f.root, secret); len(found) > 0 {
		t.Errorf("the text is still in %v", found)
	}
	f.checkFiles()
	f.same("rows", f.rows(people.Name), append(persons(0, 8, 0), persons(9, 200, 0)...))
	f.with(people.Name, func(table *Table) {
		_, _, err := table.Feed(f.ctx, f.session, nil, 1)
		f.refused(err, ErrExpired)
	})
	f.with(untouched.Name, func(table *Table) {
		f.same("a feed with nothing to forget", f.replay(table, 0, nil), persons(0, 201, 0))
	})
	if report := string(must(f.Runs(f.ctx, 1))[0].Reports[0]); report != `{"deleted":2,"name":"people"}` {
		t.Errorf("the report is now %s", report)
	}
}
