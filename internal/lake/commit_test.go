package lake

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

func (f *fixture) refused(err, kind error, parts ...string) {
	f.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) {
		f.Fatalf("got the error %v, want %v with %q", err, kind, parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			f.Fatalf("the error %q does not say %q", err, part)
		}
	}
}

func (f *fixture) step(id string) StepState {
	view := must(f.View(f.ctx))
	defer view.Close()
	return must(view.Step(f.ctx, id))
}

func TestCommitIsAllOrNothing(t *testing.T) {
	f := newFixture(t)
	f.write(people, persons(0, 5, 0))
	view := must(f.View(f.ctx))
	defer view.Close()
	base := view.Table(people.Name)
	first := Commit{Step: "s", Writes: []*Staged{must(f.stage(base, people, persons(0, 1, 1), nil))},
		Cursors: map[string]int64{"lake.x": 3}, Set: map[string]string{"a": "1", "b": "2"}, Note: "one.csv"}
	f.check(f.Commit(f.ctx, first))
	f.refused(f.Commit(f.ctx, first), nil, "already committed")

	staleBase := Commit{Step: "s", Revision: 1, Writes: []*Staged{must(f.stage(base, people, persons(1, 2, 1), nil))},
		Set: map[string]string{"a": "lost"}}
	f.refused(f.Commit(f.ctx, staleBase), ErrConflict, "lake.People")
	f.refused(f.Commit(f.ctx, Commit{Step: "s", Drops: []schema.Name{people.Name}}), ErrConflict)
	f.refused(f.Commit(f.ctx, Commit{Writes: []*Staged{must(f.stage(nil, people, nil, nil))}}), ErrConflict)
	f.check(f.Commit(f.ctx, Commit{Step: "s", Revision: 1, Unset: []string{"b"}}))

	f.same("the open view", f.scan(base), persons(0, 5, 0))
	f.same("the table", f.rows(people.Name), append(persons(0, 1, 1), persons(1, 5, 0)...))
	if got, want := f.step("s"), (StepState{Revision: 2, Cursors: map[string]int64{"lake.x": 3}, Values: map[string]string{"a": "1"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("the step's state is %v, want %v", got, want)
	}
	if state := must(view.Step(f.ctx, "s")); state.Revision != 0 {
		t.Errorf("the open view sees revision %d", state.Revision)
	}
	f.with(people.Name, func(table *Table) {
		if last := must(table.Commits(f.ctx))[1]; last.Step != "s" || last.Note != "one.csv" || last.Updated != 1 || table.Writer != "s" {
			t.Errorf("version 2 is %+v, by %q", last, table.Writer)
		}
	})
}

func TestOnlyChangedRowsMakeAVersion(t *testing.T) {
	f := newFixture(t)
	version := func(want int64) {
		t.Helper()
		f.with(people.Name, func(table *Table) {
			if table.Version != want {
				t.Fatalf("the version is %d, want %d", table.Version, want)
			}
		})
	}
	f.write(people, nil)
	version(0)
	f.write(people, persons(0, 5, 0))
	if feeds := filesUnder(f.root, "/feed/"); len(feeds) > 0 {
		t.Errorf("a first load copied its rows to %v", feeds)
	}
	files := filesUnder(f.root, "")
	f.write(people, persons(0, 5, 0), personKey(99))
	if after := filesUnder(f.root, ""); !slices.Equal(after, files) {
		t.Errorf("a write that changed nothing left %v", after)
	}
	wider := *people
	wider.Fields = append(slices.Clone(people.Fields), schema.Field{Name: "tier", Type: schema.Text})
	rows := persons(0, 5, 0)
	for i := range rows {
		rows[i] = append(rows[i], nil)
	}
	f.replace(&wider, rows)
	version(1)
	f.same("with a new field", f.rows(people.Name), rows)
}

func TestNewKeyReplacesEveryRow(t *testing.T) {
	f := newFixture(t)
	f.write(people, persons(0, 5, 0))
	rekeyed := *people
	rekeyed.Key, rekeyed.Identifier = []string{"email"}, "email"
	f.with(people.Name, func(base *Table) {
		_, err := f.Stage(f.ctx, f.session, Write{Base: base, Schema: &rekeyed})
		f.refused(err, nil, "key", "all its rows")
	})
	if staged := f.replace(&rekeyed, persons(0, 6, 0)); staged.Deleted != 5 || staged.Inserted != 6 || staged.Updated != 0 {
		t.Errorf("staged %+v", staged)
	}
	f.with(people.Name, func(table *Table) { f.same("feed", f.replay(table, 0, nil), persons(0, 6, 0)) })
}

func TestTablesWithoutAKey(t *testing.T) {
	f := newFixture(t)
	total := &schema.Table{Name: schema.Name{Layer: schema.State, Object: "total"}, Fields: []schema.Field{{Name: "n", Type: schema.Integer}}}
	for _, c := range []struct {
		rows []schema.Row
		want [3]int64
	}{
		{[]schema.Row{{int64(1)}}, [3]int64{1, 0, 0}},
		{[]schema.Row{{int64(1)}}, [3]int64{0, 0, 0}},
		{[]schema.Row{{nil}}, [3]int64{0, 1, 0}},
		{[]schema.Row{{nil}, {nil}}, [3]int64{2, 0, 1}},
		{nil, [3]int64{0, 0, 2}},
	} {
		staged := f.replace(total, c.rows)
		if got := [3]int64{staged.Inserted, staged.Updated, staged.Deleted}; got != c.want {
			t.Errorf("writing %v changed %v rows, want %v", c.rows, got, c.want)
		}
		f.with(total.Name, func(table *Table) {
			found, _, err := table.Lookup(f.ctx, f.session, Read{Fields: []string{"n"}}, nil, &plan.Values{Rows: []schema.Row{{}}})
			f.same("lookup by nothing", f.collect(found, err), c.rows)
			if count := must(f.session.Count(f.ctx, must(table.Scan(f.ctx, f.session, Read{})))); count != int64(len(c.rows)) {
				t.Errorf("a scan of no fields has %d rows", count)
			}
		})
	}
}

func TestBadWritesAreRefused(t *testing.T) {
	f := newFixture(t)
	f.write(people, persons(0, 5, 0))
	files := filesUnder(f.root, "")
	_, err := f.tryWrite(people, []schema.Row{{nil, nil, nil, nil, nil, nil}})
	f.refused(err, nil, "lake.People", "id", "null")
	_, err = f.tryWrite(people, append(persons(0, 1, 1), persons(0, 1, 2)...))
	f.refused(err, nil, "one key")
	_, err = f.Stage(f.ctx, f.session, Write{Schema: people, New: f.keys(people, people.Key, []schema.Row{personKey(1)})})
	f.refused(err, nil, "1 columns", "6 fields")
	if after := filesUnder(f.root, ""); !slices.Equal(after, files) {
		t.Errorf("refused writes left %v", after)
	}
}

func TestDroppedTableExpiresItsCursors(t *testing.T) {
	f := newFixture(t)
	f.write(people, persons(0, 5, 0))
	f.check(f.Commit(f.ctx, Commit{Step: "reader", Cursors: map[string]int64{people.Name.ID(): 1}}))
	f.check(f.Commit(f.ctx, Commit{Drops: []schema.Name{people.Name}}))
	f.write(people, persons(5, 6, 0))
	f.with(people.Name, func(table *Table) {
		_, err := table.FeedRows(f.ctx, f.step("reader").Cursors[people.Name.ID()])
		f.refused(err, ErrExpired, "dropped")
	})
	f.check(f.Tidy(f.ctx, 0))
	if folders := must(os.ReadDir(filepath.Join(f.root, "warehouse/lake"))); len(folders) != 1 {
		t.Errorf("the tables' folders are %v", folders)
	}
}

func TestWritersTakeTurns(t *testing.T) {
	f := newFixture(t)
	other := openFixture(t, f.root, nil)
	unlock := must(f.Lock(f.ctx, nil))
	ctx, cancel := context.WithCancel(f.ctx)
	_, err := other.Lock(ctx, func(string) { cancel() })
	f.refused(err, context.Canceled, fmt.Sprint("process ", os.Getpid()))
	must(other.Lock(f.ctx, func(string) { unlock() }))()
}

func TestManyOpenANewLakeAtOnce(t *testing.T) {
	root, errs := t.TempDir(), make(chan error)
	for range 6 {
		go func() {
			l, err := Open(t.Context(), Options{Root: root})
			if err == nil {
				err = errors.Join(l.Tidy(t.Context(), time.Hour), l.Close())
			}
			errs <- err
		}()
	}
	for range 6 {
		if err := <-errs; err != nil {
			t.Error(err)
		}
	}
}

func TestUnusableCatalogIsRefused(t *testing.T) {
	f := newFixture(t)
	f.write(people, persons(0, 5, 0))
	f.close()
	path := filepath.Join(f.root, catalogFile)
	refusedWith := func(parts ...string) {
		t.Helper()
		_, err := Open(f.ctx, Options{Root: f.root})
		f.refused(err, nil, append(parts, path)...)
	}
	db := must(sql.Open("sqlite", path))
	must(db.Exec("PRAGMA user_version = 99"))
	f.check(db.Close())
	refusedWith("format 99", "newer release")
	f.check(os.WriteFile(path, []byte(strings.Repeat("not a database", 100)), 0o600))
	refusedWith("damaged")
	f.check(os.Remove(path))
	refusedWith("missing")
}
