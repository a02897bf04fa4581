package lake

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine/duck"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/storage"
)

var sharedEngine = duck.New(duck.Options{SpillDir: os.TempDir()})

// fixture is a lake and a session, with short ways to write and read rows.
type fixture struct {
	testing.TB
	*Lake
	ctx     context.Context
	root    string
	session *duck.Session
}

// must unwraps a result in a test's set-up, where an error can only be a fault of the test or the machine.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFixture(t testing.TB) *fixture {
	return openFixture(t, filepath.Join(t.TempDir(), ".tarn"), nil)
}

func openFixture(t testing.TB, root string, files storage.FS) *fixture {
	ctx := t.Context()
	f := &fixture{TB: t, ctx: ctx, root: root, Lake: must(Open(ctx, Options{Root: root, FS: files})), session: sharedEngine.Session()}
	f.limits.tail = tailLimit{} // every commit writes files, until withTails
	t.Cleanup(f.close)
	return f
}

func (f *fixture) close() { _, _ = f.session.Close(), f.Close() }

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// with passes on a table's present state, or nil, in a view that it then closes.
func (f *fixture) with(name schema.Name, use func(*Table)) {
	view := must(f.View(f.ctx))
	defer view.Close()
	use(view.Table(name))
}

func (f *fixture) load(columns []*plan.Column, rows []schema.Row) plan.Node {
	return must(f.session.Load(f.ctx, columns, func(add func(schema.Row) error) error {
		for _, row := range rows {
			if err := add(row); err != nil {
				return err
			}
		}
		return nil
	}))
}

func everything(t *Table) Read { return Read{Fields: t.Schema.FieldNames(), Located: true} }

func pick(shape *schema.Table, row schema.Row, fields []string) (picked schema.Row) {
	for _, name := range fields {
		picked = append(picked, row[shape.Index(name)])
	}
	return picked
}

func (f *fixture) keys(shape *schema.Table, fields []string, keys []schema.Row) plan.Node {
	var columns []*plan.Column
	for _, name := range fields {
		columns = append(columns, plan.NewColumn(name, shape.Fields[shape.Index(name)].Type))
	}
	return f.load(columns, keys)
}

// stage upserts rows and deletes keys.
func (f *fixture) stage(base *Table, shape *schema.Table, rows, deleted []schema.Row) (*Staged, error) {
	w := Write{Base: base, Schema: shape, New: f.load(plan.ColumnsFor(shape.Fields), rows)}
	if base != nil {
		keys := slices.Clone(deleted)
		for _, row := range rows {
			keys = append(keys, pick(shape, row, shape.Key))
		}
		var err error
		if w.Old, _, err = base.Lookup(f.ctx, f.session, everything(base), shape.Key, f.keys(shape, shape.Key, keys)); err != nil {
			return nil, err
		}
	}
	return f.Stage(f.ctx, f.session, w)
}

func (f *fixture) tryWrite(shape *schema.Table, rows []schema.Row, deleted ...schema.Row) (staged *Staged, err error) {
	f.with(shape.Name, func(base *Table) {
		if staged, err = f.stage(base, shape, rows, deleted); err == nil {
			err = f.Commit(f.ctx, Commit{Writes: []*Staged{staged}})
		}
	})
	return staged, err
}

func (f *fixture) write(shape *schema.Table, rows []schema.Row, deleted ...schema.Row) *Staged {
	f.Helper()
	staged, err := f.tryWrite(shape, rows, deleted...)
	f.check(err)
	return staged
}

// replace makes the table equal to the rows, under a schema that may be new.
func (f *fixture) replace(shape *schema.Table, rows []schema.Row) (staged *Staged) {
	f.with(shape.Name, func(base *Table) {
		w := Write{Base: base, Schema: shape, New: f.load(plan.ColumnsFor(shape.Fields), rows)}
		if base != nil {
			w.Old = must(base.Scan(f.ctx, f.session, everything(base)))
		}
		staged = must(f.Stage(f.ctx, f.session, w))
		f.check(f.Commit(f.ctx, Commit{Writes: []*Staged{staged}}))
	})
	return staged
}

func lines(rows []schema.Row) []string {
	texts := make([]string, len(rows))
	for i, row := range rows {
		texts[i] = schema.FormatKey(row...)
	}
	slices.Sort(texts)
	return texts
}

func (f *fixture) collect(n plan.Node, err error) []schema.Row {
	f.Helper()
	f.check(err)
	rows, err := f.session.Collect(f.ctx, n)
	f.check(err)
	return rows
}

func (f *fixture) scan(t *Table) []schema.Row {
	f.Helper()
	return f.collect(t.Scan(f.ctx, f.session, Read{Fields: t.Schema.FieldNames()}))
}

func (f *fixture) rows(name schema.Name) (rows []schema.Row) {
	f.Helper()
	f.with(name, func(t *Table) { rows = f.scan(t) })
	return rows
}

func (f *fixture) same(what string, got, want []schema.Row) {
	f.Helper()
	gotLines, wantLines := lines(got), lines(want)
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || gotLines[i] != wantLines[i] {
			f.Fatalf("%s: got %d rows, want %d; they part at\n got %q\nwant %q", what, len(got), len(want),
				gotLines[min(i, len(got)):min(i+2, len(got))], wantLines[min(i, len(want)):min(i+2, len(want))])
		}
	}
}

// replay applies the feed after a version to the rows of that version, and fails if a row leaves that was not there.
func (f *fixture) replay(t *Table, since int64, start []schema.Row) (rows []schema.Row) {
	f.Helper()
	feed, count, err := t.Feed(f.ctx, f.session, t.Schema.FieldNames(), since)
	changes := f.collect(feed, err)
	if int64(len(changes)) != count {
		f.Fatalf("the feed has %d rows, and says %d", len(changes), count)
	}
	rank := func(change schema.Row) int {
		if change[1] == Delete || change[1] == UpdatePreimage {
			return 2 * int(change[0].(int64))
		}
		return 2*int(change[0].(int64)) + 1
	}
	slices.SortFunc(changes, func(a, b schema.Row) int { return rank(a) - rank(b) })
	bag := map[string][]schema.Row{}
	for _, row := range start {
		bag[schema.FormatKey(row...)] = append(bag[schema.FormatKey(row...)], row)
	}
	for _, change := range changes {
		switch text := schema.FormatKey(change[2:]...); {
		case rank(change)%2 == 1:
			bag[text] = append(bag[text], change[2:])
		case len(bag[text]) == 0:
			f.Fatalf("version %d removes %s, which was not there", change[0], text)
		default:
			bag[text] = bag[text][1:]
		}
	}
	for _, copies := range bag {
		rows = append(rows, copies...)
	}
	return rows
}

// filesUnder lists the files below a folder whose paths hold the given text.
func filesUnder(folder, part string) (paths []string) {
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(strings.TrimPrefix(path, folder), part) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

var people = schema.Shape{Name: schema.Name{Layer: schema.Lake, Object: "People"}, Key: []string{"id"},
	Fields: []schema.Field{{Name: "id", Type: schema.Text}, {Name: "email", Type: schema.Email}, {Name: "visits", Type: schema.Integer}}}.Table()

func personKey(id int) schema.Row { return schema.Row{fmt.Sprintf("p%05d", id)} }

// persons are the rows of people with ids from first up to end.
func persons(first, end int, visits int64) (rows []schema.Row) {
	for id := first; id < end; id++ {
		rows = append(rows, append(personKey(id), fmt.Sprintf("person%d@example.com", id), visits, nil, "files", "people"))
	}
	return rows
}
