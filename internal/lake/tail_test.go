package lake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/schema"
)

func (f *fixture) withTails() *fixture {
	f.limits.tail = defaultLimits.tail
	return f
}

func TestRandomHistoryWithTailsMatchesAMap(t *testing.T) {
	t.Parallel()
	for seed, name := range []schema.Name{{Layer: schema.Lake, Object: "things"}, {Layer: schema.State, Object: "kept"}, {Layer: schema.Lake, Object: "more"}} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := newModel(newFixture(t), uint64(seed), name, "id")
			m.limits.fileRows, m.limits.smallRows, m.limits.fetchRows, m.limits.tail = 150, 8, 120, tailLimit{4, 200, 1 << 20}
			public, versions := name.Layer != schema.State, map[int64][]schema.Row{}
			m.change(400)
			for step := range 70 {
				switch m.random.IntN(16) {
				case 0:
					m.reshape()
					clear(versions)
				case 1:
					m.change(300)
				case 2:
					m.check(m.Tidy(m.ctx, time.Hour))
				case 3: // as a new process finds it
					m.known.Purge()
				default:
					m.change(m.random.IntN(25))
				}
				m.with(name, func(table *Table) { versions[table.Version] = m.all() })
				if step%3 == 0 {
					m.checkReads(public && step < 12)
				}
			}
			view := must(m.View(m.ctx))
			for version, rows := range versions {
				if public {
					m.same(fmt.Sprint("version ", version), m.scan(must(view.TableAt(m.ctx, name, version))), rows)
					m.same(fmt.Sprint("the feed since ", version), m.replay(view.Table(name), version, rows), m.all())
				}
			}
			view.Close()
			must(m.Maintain(m.ctx, MaintainOptions{Purge: true}))
			m.checkReads(false)
			m.checkFiles()
		})
	}
}

// meddler changes the table while its rows are being copied.
type meddler struct {
	*model
	claims int
}

func (*meddler) Release() {}

func (m *meddler) Claim(context.Context, string) error {
	m.claims++
	for range m.random.IntN(4) {
		m.change([]int{3, 25, 300}[m.random.IntN(3)])
	}
	if m.random.IntN(8) == 0 {
		m.reshape()
	}
	return nil
}

func TestCommitsDuringACompactionAreKept(t *testing.T) {
	t.Parallel()
	m := &meddler{model: newModel(newFixture(t), 7, schema.Name{Layer: schema.Lake, Object: "things"}, "id")}
	m.limits.fileRows, m.limits.smallRows, m.limits.fetchRows, m.limits.tail = 150, 8, 120, tailLimit{4, 200, 1 << 20}
	m.change(400)
	for m.claims < 12 {
		before := m.claims
		m.change(m.random.IntN(60))
		if m.check(m.TidySome(m.ctx, time.Hour, everyTable, m)); m.claims > before {
			m.checkReads(false)
		}
	}
	must(m.Maintain(m.ctx, MaintainOptions{}))
	m.checkReads(false)
	m.checkFiles()
}

func TestSmallCommitsWriteFewFiles(t *testing.T) {
	f := newFixture(t).withTails()
	f.write(people, persons(0, 100, 0))
	const commits = 1100
	before := len(filesUnder(f.root, "/warehouse/"))
	for i := range commits {
		f.write(people, persons(i%150, i%150+1, int64(i+1)))
	}
	if files := len(filesUnder(f.root, "/warehouse/")) - before; files > commits/100 {
		t.Errorf("%d commits wrote %d files", commits, files)
	}
	f.check(f.Tidy(f.ctx, time.Hour))
	f.with(people.Name, func(table *Table) {
		f.same("the feed", f.replay(table, 0, nil), f.scan(table))
		if table.Version != commits+1 || table.Unflushed() != 0 {
			t.Errorf("version %d has %d unflushed", table.Version, table.Unflushed())
		}
	})
}

func TestExpiryKeepsTheTailOfAKeptVersion(t *testing.T) {
	f := newFixture(t).withTails()
	f.write(people, persons(0, 5, 0))
	f.write(people, persons(0, 1, 1))
	f.write(people, persons(1, 2, 2))
	f.check(f.Commit(f.ctx, Commit{Step: "reader", Cursors: map[string]int64{people.Name.ID(): 3}}))
	f.write(people, persons(2, 3, 3))
	f.check(f.Tidy(f.ctx, 0))
	f.known.Purge()
	view := must(f.View(f.ctx))
	defer view.Close()
	third := slices.Concat(persons(0, 1, 1), persons(1, 2, 2), persons(2, 5, 0))
	f.same("version 3", f.scan(must(view.TableAt(f.ctx, people.Name, 3))), third)
	f.same("the feed", f.replay(view.Table(people.Name), 3, third), f.rows(people.Name))
}

// entriesHolding counts the small commits, in logs or the catalog, whose decoded rows hold a text.
func (f *fixture) entriesHolding(text string, uuids ...string) (count int) {
	reader := must(f.catalog.Read(f.ctx))
	defer reader.Close()
	var logs []byte
	for _, uuid := range uuids {
		logs = append(logs, must(reader.Tail(f.ctx, uuid, 0, math.MaxInt64))...)
	}
	for _, path := range filesUnder(f.root, ".log") {
		logs = append(logs, must(os.ReadFile(path))...)
	}
	f.check(eachEntry(logs, 0, math.MaxInt64, func(e *entry) error {
		if strings.Contains(fmt.Sprint(e.changes.Columns), text) {
			count++
		}
		return nil
	}))
	return count
}

func TestPurgeReachesTailsAndLogs(t *testing.T) {
	const secret = "zq.forget.me@xyzzy.invalid"
	f := newFixture(t).withTails()
	state, dropped := *people, *people
	state.Name, dropped.Name = schema.Name{Layer: schema.State, Object: "seen"}, schema.Name{Layer: schema.Lake, Object: "old"}
	var uuids []string
	for _, shape := range []*schema.Table{people, &state, &dropped} {
		f.write(shape, persons(0, 5, 0))
		for _, id := range []int{7, 8} {
			row := persons(id, id+1, 0)
			row[0][1] = secret
			f.check(f.Tidy(f.ctx, time.Hour))
			f.write(shape, row)
			f.write(shape, nil, personKey(id))
		}
		f.with(shape.Name, func(table *Table) { uuids = append(uuids, table.UUID) })
	}
	f.check(f.Commit(f.ctx, Commit{Drops: []schema.Name{dropped.Name}}))
	if count := f.entriesHolding(secret, uuids...); count != 8 || len(filesHolding(f.root, secret)) == 0 {
		t.Fatalf("before the purge, %d entries hold the text", count)
	}
	must(f.Maintain(f.ctx, MaintainOptions{Retention: time.Hour, Purge: true}))
	if count, files := f.entriesHolding(secret, uuids...), filesHolding(f.root, secret); count+len(files) > 0 {
		t.Errorf("the text is still in %d entries, and in %v", count, files)
	}
}

func TestAPassShowsItsStepsToEachOtherAndCommitsOnce(t *testing.T) {
	f := newFixture(t).withTails()
	copies := *people
	copies.Name.Object = "copies"
	f.write(people, persons(0, 3, 0))
	f.write(&copies, persons(0, 3, 0))
	changed := append(persons(0, 1, 1), persons(1, 3, 0)...)
	for _, conflicts := range []bool{true, false} {
		pass, heard := f.Begin("run"), []error(nil)
		add := func(step string, shape *schema.Table, rows func(*View) []schema.Row) {
			view := must(pass.View(f.ctx))
			defer view.Close()
			commit := Commit{Step: step, Writes: []*Staged{must(f.stage(view.Table(shape.Name), shape, rows(view), nil))},
				Revision: must(view.Step(f.ctx, step)).Revision, Set: map[string]string{"done": "yes"}, Report: json.RawMessage("{}")}
			f.check(pass.Add(f.ctx, commit, func(err error) { heard = append(heard, err) }))
		}
		add("load", people, func(*View) []schema.Row { return persons(0, 1, 1) })
		add("copy", &copies, func(view *View) []schema.Row {
			if must(view.Step(f.ctx, "load")).Values["done"] != "yes" {
				t.Error("a pending step's state is not seen")
			}
			return f.replay(view.Table(people.Name), 1, persons(0, 3, 0))
		})
		f.same("outside the pass", f.rows(people.Name), persons(0, 3, 0))
		want, wantErr := changed, error(nil)
		if conflicts {
			f.check(f.Commit(f.ctx, Commit{Step: "copy"}))
			want, wantErr = persons(0, 3, 0), ErrConflict
		}
		head := must(f.catalog.Head(f.ctx))
		err := pass.End(f.ctx, nil)
		if pass.Close(); !errors.Is(err, wantErr) || len(heard) != 2 || !errors.Is(heard[0], wantErr) {
			t.Fatalf("the pass gave %v, and its steps heard %v", err, heard)
		}
		f.same("both tables", slices.Concat(f.rows(people.Name), f.rows(copies.Name)), slices.Concat(want, want))
		if runs := must(f.Runs(f.ctx, 0)); !conflicts && (must(f.catalog.Head(f.ctx)) != head+1 || len(runs) != 1 || len(runs[0].Reports) != 2 || runs[0].Finished.IsZero()) {
			t.Errorf("the history is %+v", runs)
		}
	}
}
