package lake

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/storage"
	"github.com/tarndata/tarn/internal/storage/storagetest"
)

// checkFiles fails unless the warehouse holds exactly what the catalog knows, whole.
func (f *fixture) checkFiles() {
	f.Helper()
	view := must(f.View(f.ctx))
	defer view.Close()
	known := must(view.reader.Paths(f.ctx))
	for _, file := range must(f.files.List(f.ctx, warehouseFolder)) {
		if !slices.Contains(known, ownerOf(file.Name)) {
			f.Fatalf("%s is an orphan", file.Name)
		}
	}
	for _, table := range view.Tables() {
		for _, file := range must(view.reader.Files(f.ctx, table.snapshot)) {
			if info, err := os.Stat(f.files.Location(file.Path)); file.Size > 0 && (err != nil || info.Size() != file.Size) {
				f.Fatalf("%s is not whole: %v", file.Path, err)
			}
		}
	}
}

// unsyncedFS saves time where power cuts are only simulated.
type unsyncedFS struct{ storage.FS }

func (unsyncedFS) Sync(context.Context, []string) error { return nil }

func TestEveryStorageFaultLeavesOldOrNew(t *testing.T) {
	t.Run("files", func(t *testing.T) { failEachCall(t, tailLimit{}) })
	t.Run("tails", func(t *testing.T) { failEachCall(t, defaultLimits.tail) })
}

func failEachCall(t *testing.T, tails tailLimit) {
	t.Parallel()
	tally := *people
	tally.Name = schema.Name{Layer: schema.State, Object: "tally"}
	before, after := persons(0, 8, 0), slices.Concat(persons(1, 6, 0), persons(6, 10, 1))
	step := func(f *fixture) error {
		view := must(f.View(f.ctx))
		defer view.Close()
		commit := Commit{Step: "load", Set: map[string]string{"done": "yes"}}
		for _, shape := range []*schema.Table{people, &tally} {
			staged, err := f.stage(view.Table(shape.Name), shape, persons(6, 10, 1), []schema.Row{personKey(0)})
			if err != nil {
				return err
			}
			commit.Writes = append(commit.Writes, staged)
		}
		return f.Commit(f.ctx, commit)
	}
	seed := newFixture(t)
	seed.write(people, before)
	seed.write(&tally, before)
	seed.check(seed.Tidy(seed.ctx, 0))
	seed.close()
	saved := t.TempDir()
	seed.check(os.CopyFS(saved, os.DirFS(seed.root)))

	// Odd rounds die at the call and lose power; even ones fail that call only.
	for round, tripped := 1, true; tripped; round++ {
		seed.check(errors.Join(os.RemoveAll(seed.root), os.CopyFS(seed.root, os.DirFS(saved))))
		files := storagetest.NewFaulty(unsyncedFS{must(storage.NewLocal(seed.root))})
		f := openFixture(t, seed.root, files)
		f.limits.tail = tails
		if call := (round + 1) / 2; round%2 == 1 {
			files.FailFrom(call)
		} else {
			files.FailAt(call)
		}
		stepErr := step(f)
		err := stepErr
		if err == nil {
			_, err = f.Maintain(f.ctx, MaintainOptions{})
		}
		if err != nil && (!errors.Is(err, storagetest.ErrInjected) || errors.Is(err, ErrDamaged)) {
			t.Fatalf("round %d: %v", round, err)
		}
		tripped = files.Tripped()
		f.check(files.PowerCut(f.ctx))
		files.Heal()

		want := after
		if stepErr != nil {
			want = before
		}
		if done := f.step("load").Revision == 1; done != (stepErr == nil) {
			t.Fatalf("round %d: the step gave %v, and done is %v", round, stepErr, done)
		}
		f.same(fmt.Sprint("round ", round), slices.Concat(f.rows(people.Name), f.rows(tally.Name)), slices.Concat(want, want))
		if stepErr != nil {
			f.check(step(f))
			f.with(people.Name, func(table *Table) { f.same("feed", f.replay(table, 1, before), after) })
		}
		f.check(f.Tidy(f.ctx, 0))
		f.checkFiles()
		f.close()
	}
}

// damages are the ways in which a file goes bad.
var damages = map[string]func(path string, content []byte) error{
	"missing":   func(path string, _ []byte) error { return os.Remove(path) },
	"empty":     func(path string, _ []byte) error { return os.Truncate(path, 0) },
	"truncated": func(path string, content []byte) error { return os.Truncate(path, int64(len(content)-9)) },
	"page":      func(path string, content []byte) error { return flip(path, content, 100) },
	"footer":    func(path string, content []byte) error { return flip(path, content, len(content)-30) },
}

func flip(path string, content []byte, at int) error {
	content = slices.Clone(content)
	content[at] ^= 1 << (at % 8)
	return os.WriteFile(path, content, 0o600)
}

func (f *fixture) lookupPeople(table *Table, rows []schema.Row) ([]schema.Row, error) {
	var keys []schema.Row
	for _, row := range rows {
		keys = append(keys, row[:1])
	}
	found, _, err := table.Lookup(f.ctx, f.session, Read{Fields: people.FieldNames()}, people.Key, f.keys(people, people.Key, keys))
	if err != nil {
		return nil, err
	}
	return f.session.Collect(f.ctx, found)
}

func TestDamagedFilesAreNamed(t *testing.T) {
	f := newFixture(t)
	f.write(people, persons(0, 300, 0))
	data := filesUnder(f.root, "/data/")[0]
	f.write(people, persons(0, 50, 1))
	feed := filesUnder(f.root, "/feed/")[0]
	for name, damage := range damages {
		dataContent, feedContent := must(os.ReadFile(data)), must(os.ReadFile(feed))
		f.check(errors.Join(damage(data, dataContent), damage(feed, feedContent)))
		f.with(people.Name, func(table *Table) {
			_, err := table.Scan(f.ctx, f.session, Read{Fields: people.Key})
			f.refused(err, ErrDamaged, data)
			_, _, err = table.Feed(f.ctx, f.session, people.Key, 1)
			f.refused(err, ErrDamaged, feed)
			if name != "page" { // that byte is in a column whose bounds give its one value
				_, err = f.lookupPeople(table, persons(0, 300, 0))
				f.refused(err, ErrDamaged, data)
			}
		})
		_, err := f.Maintain(f.ctx, MaintainOptions{Retention: 1 << 60})
		f.refused(err, ErrDamaged, data)
		f.check(errors.Join(os.WriteFile(data, dataContent, 0o600), os.WriteFile(feed, feedContent, 0o600)))
	}
	f.same("once restored", f.rows(people.Name), append(persons(0, 50, 1), persons(50, 300, 0)...))
}

func TestDamagedIndexIsRebuilt(t *testing.T) {
	f := newFixture(t)
	rows := persons(0, 300, 0)
	f.write(people, rows)
	index := filesUnder(f.root, "/index/")[0]
	content := must(os.ReadFile(index))
	for name, damage := range damages {
		f.check(damage(index, content))
		f.with(people.Name, func(table *Table) { f.same(name, must(f.lookupPeople(table, rows)), rows) })
		if rebuilt, _ := os.ReadFile(index); !slices.Equal(rebuilt, content) {
			t.Errorf("the %s index was not rebuilt", name)
		}
	}
}

func TestRequestedIndexesComeWithLaterFiles(t *testing.T) {
	f := newFixture(t)
	f.write(people, persons(0, 5, 0))
	f.with(people.Name, func(table *Table) {
		f.check(f.EnsureIndexes(f.ctx, table, []Index{{Fields: []string{"EMAIL"}}, {Fields: []string{"KQ_id", "id"}}}))
		f.refused(f.EnsureIndexes(f.ctx, table, []Index{{Fields: []string{"email"}, Ordered: true}}), nil, "date")
	})
	f.write(people, persons(5, 9, 0))
	if indexes := filesUnder(f.root, "/index/"); len(indexes) != 4 {
		t.Errorf("two files should each have an index of id and one of email: %v", indexes)
	}
}

func contentsOf(root string) map[string]string {
	files := map[string]string{}
	for _, path := range filesUnder(root, "") {
		files[path] = string(must(os.ReadFile(path)))
	}
	return files
}

func TestCopyNeverTouchesTheOriginal(t *testing.T) {
	f := newFixture(t)
	f.write(people, persons(0, 10, 0))
	f.write(people, persons(0, 2, 1))
	f.close()
	original, root := contentsOf(f.root), filepath.Join(t.TempDir(), "copy")
	f.check(os.CopyFS(root, os.DirFS(f.root)))

	copied := openFixture(t, root, nil)
	copied.with(people.Name, func(table *Table) {
		if metadata := string(must(os.ReadFile(table.MetadataLocation))); strings.Contains(metadata, f.root) || !strings.Contains(metadata, root) || table.Version != 2 {
			t.Errorf("version %d of the copy has the metadata %s", table.Version, metadata)
		}
		copied.same("feed", copied.replay(table, 0, nil), append(persons(0, 2, 1), persons(2, 10, 0)...))
	})
	copied.write(people, nil, personKey(9))
	must(copied.Maintain(f.ctx, MaintainOptions{Purge: true}))
	copied.same("copy", copied.rows(people.Name), append(persons(0, 2, 1), persons(2, 9, 0)...))
	if fmt.Sprint(contentsOf(f.root)) != fmt.Sprint(original) {
		t.Error("the original changed")
	}
}
