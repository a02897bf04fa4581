package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/testing/pgtest"
)

// must unwraps a result where an error can only be a fault of the test or the machine.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// store is one empty database. Each call of connect opens it as another process would.
type store struct {
	*testing.T
	connect func() (*Catalog, error)
}

func sqliteStore(t *testing.T) store {
	path := filepath.Join(t.TempDir(), "catalog.db")
	return store{t, func() (*Catalog, error) { return Open(t.Context(), path) }}
}

var (
	server  *pgtest.Server
	schemas atomic.Int64
)

func TestMain(m *testing.M) {
	if os.Getenv(pgtest.Variable) != "" {
		dir := must(os.MkdirTemp("", "tarn-catalog-"))
		defer os.RemoveAll(dir)
		server = must(pgtest.Launch(dir, pgtest.Options{}))
		defer server.Close()
	}
	m.Run()
}

// newSchema gives the URL of an empty lake. All are in one database, so they must also keep out of each other's way.
func newSchema(t *testing.T) string {
	if server == nil {
		t.Skip("needs PostgreSQL: set " + pgtest.Variable)
	}
	name := fmt.Sprint("lake", schemas.Add(1))
	pgtest.Exec(t, server.URL("postgres"), "CREATE SCHEMA "+name)
	return server.URL("postgres") + "&search_path=" + name
}

func postgresStore(t *testing.T) store {
	url := newSchema(t)
	return store{t, func() (*Catalog, error) { return Connect(t.Context(), url, time.Minute) }}
}

func (s store) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s store) equal(what string, got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Fatalf("%s: got %#v, want %#v", what, got, want)
	}
}

func (s store) open() *Catalog {
	s.Helper()
	c, err := s.connect()
	s.check(err)
	s.Cleanup(func() { _ = c.Close() })
	return c
}

func (s store) read(c *Catalog) *Reader {
	r := must(c.Read(s.Context()))
	s.Cleanup(r.Close)
	return r
}

// present reads the latest state, and holds no transaction.
func (s store) present(c *Catalog) *Reader {
	r := s.read(c)
	r.Close()
	return r
}

func (s store) table(r *Reader, object string) *Snapshot {
	for _, snapshot := range must(r.Snapshots(s.Context(), r.Position)) {
		if snapshot.Schema.Name.Object == object {
			return snapshot
		}
	}
	return nil
}

func (s store) paths(r *Reader, snapshot *Snapshot) (paths []string) {
	for _, file := range must(r.Files(s.Context(), snapshot)) {
		paths = append(paths, file.Path)
	}
	return paths
}

func (s store) texts(c *Catalog, query string) []string {
	return must(s.present(c).texts(s.Context(), query))
}

func lakeName(object string) schema.Name { return schema.Name{Layer: schema.Lake, Object: object} }

// next is a table's next version, which has one more data file.
func (s store) next(c *Catalog, object, path string) Update {
	r := s.present(c)
	u := Update{Base: s.table(r, object), Inserted: 1, Added: []File{{Path: path, Kind: DataFile}}, Feed: []FeedPart{{Path: path}}, MetadataLocation: "/" + path}
	u.Next = &Snapshot{UUID: fmt.Sprint(object, r.Position), Schema: &schema.Table{Name: lakeName(object)}}
	if u.Base != nil {
		*u.Next = *u.Base
	}
	u.Next.Version++
	return u
}

func (s store) add(c *Catalog, object string, paths ...string) {
	s.Helper()
	for _, path := range paths {
		s.check(c.Commit(s.Context(), Commit{Updates: []Update{s.next(c, object, path)}}))
	}
}

// awkward is what a file's name may hold, and no database's text does.
const awkward = "it's \"?\" $1 \\x00 \x00 \xff é"

func TestConformance(t *testing.T) {
	for database, newStore := range map[string]func(*testing.T) store{"sqlite": sqliteStore, "postgres": postgresStore} {
		for promise, test := range map[string]func(store){
			"a commit is read back":            commitIsReadBack,
			"a conflict changes nothing":       conflictChangesNothing,
			"a reader sees one state":          readerSeesOneState,
			"of racing commits one wins":       oneOfRacingCommitsWins,
			"the Iceberg tables follow":        icebergTablesFollow,
			"expiry spares what cursors need":  expirySparesWhatCursorsNeed,
			"the history is kept and redacted": historyIsKeptAndRedacted,
			"settings and the id are kept":     settingsAreKept,
			"a newer format is refused":        newerFormatIsRefused,
		} {
			t.Run(database+"/"+promise, func(t *testing.T) {
				t.Parallel()
				test(newStore(t))
			})
		}
	}
}

func commitIsReadBack(s store) {
	c, ctx := s.open(), s.Context()
	u := s.next(c, "Orders", "z")
	u.Indexes = []Index{{FieldIDs: []int{1, 2}}}
	u.Added = append(u.Added, File{Path: "a", Kind: DeleteFile, Deleted: []byte{0, 255, '\\'}}, File{Path: "feed", Kind: FeedFile})
	values := map[string]string{awkward: awkward, "empty": "", "gone": "soon"}
	s.check(c.Commit(ctx, Commit{Step: "stream:é", Updates: []Update{u}, Cursors: map[string]int64{"lake.in": 1 << 40}, Set: values, Note: awkward}))
	s.check(c.Commit(ctx, Commit{Step: "stream:é", Revision: 1, Unset: []string{"gone"}}))
	s.check(c.Commit(ctx, Commit{Step: "stream:Z"}))
	delete(values, "gone")

	r := s.read(s.open())
	table := s.table(r, "Orders")
	s.equal("indexes", table.Indexes, u.Indexes)
	s.equal("files, in the order added", must(r.Files(ctx, table)), u.Added[:2])
	s.equal("state", must(r.Step(ctx, "stream:é")), StepState{2, map[string]int64{"lake.in": 1 << 40}, values})
	s.equal("steps", must(r.Steps(ctx)), []string{"stream:Z", "stream:é"})
	commits, feed, err := r.Commits(ctx, table.UUID, 0, 1)
	s.check(err)
	s.equal("commits", commits, []CommitInfo{{Version: 1, Time: commits[0].Time, Step: "stream:é", Note: awkward, Inserted: 1}})
	s.equal("feed", feed, []FeedPart{{Version: 1, Path: "z"}})
	s.equal("the position before", must(r.PositionAt(ctx, commits[0].Time.Add(-time.Microsecond))), int64(0))
	s.equal("the position now", must(r.PositionAt(ctx, time.Now().Add(time.Hour))), int64(3))

	s.check(errors.Join(c.ForgetStep(ctx, "stream:é"), c.SetIndexes(ctx, table.UUID, []Index{})))
	s.equal("a forgotten state", must(s.present(c).Step(ctx, "stream:é")), StepState{0, map[string]int64{}, map[string]string{}})
	s.equal("replaced indexes", s.table(s.present(c), "Orders").Indexes, []Index{})
}

func conflictChangesNothing(s store) {
	c, ctx := s.open(), s.Context()
	late, lateFirst := s.next(c, "b", "late"), s.next(c, "a", "late")
	s.add(c, "a", "a1")
	stale := s.next(c, "a", "late")
	s.add(c, "a", "a2")
	for what, commit := range map[string]Commit{
		"a moved base":   {Step: "s", Updates: []Update{late, stale}},
		"a taken name":   {Step: "s", Updates: []Update{late, lateFirst}},
		"a moved step":   {Step: "s", Revision: 7, Updates: []Update{late}, Drops: []schema.Name{lakeName("a")}},
		"a moved, alone": {Updates: []Update{{Base: stale.Base}}},
	} {
		if err := c.Commit(ctx, commit); !errors.Is(err, ErrConflict) {
			s.Fatalf("%s gave %v", what, err)
		}
	}
	r := s.present(c)
	s.equal("position", r.Position, int64(2))
	s.equal("files", slices.Sorted(slices.Values(must(r.Paths(ctx)))), []string{"a1", "a2"})
	s.equal("steps", len(must(r.Steps(ctx))), 0)
}

func readerSeesOneState(s store) {
	c, other, ctx := s.open(), s.open(), s.Context()
	s.add(c, "a", "a1")
	r := s.read(c)
	s.check(other.Commit(ctx, Commit{Step: "s", Drops: []schema.Name{lakeName("a")}}))
	must(other.Expire(ctx, map[string]int64{s.table(r, "a").UUID: 2}))
	s.equal("files", s.paths(r, s.table(r, "a")), []string{"a1"})
	s.equal("revision", must(r.Step(ctx, "s")).Revision, int64(0))
	s.check(r.Lapsed())
	r.Close()
	s.equal("revision once closed", must(r.Step(ctx, "s")).Revision, int64(1))
}

func oneOfRacingCommitsWins(s store) {
	const writers, each = 4, 8
	var racing sync.WaitGroup
	for range writers {
		racing.Go(func() {
			c := s.open() // they race to make the catalog too
			for won := 0; won < each; {
				state := must(s.present(c).Step(s.Context(), "s"))
				err := c.Commit(s.Context(), Commit{Step: "s", Revision: state.Revision, Set: map[string]string{fmt.Sprint(state.Revision): "won"}})
				if err == nil {
					won++
				} else if !errors.Is(err, ErrConflict) {
					s.Error(err)
					return
				}
			}
		})
	}
	racing.Wait()
	r := s.present(s.open())
	s.equal("revisions won", len(must(r.Step(s.Context(), "s")).Values), writers*each)
	s.equal("position", r.Position, int64(writers*each))
}

func icebergTablesFollow(s store) {
	const query = "SELECT catalog_name || ' ' || table_namespace || ' ' || table_name || ' ' || metadata_location || ' ' || " +
		"coalesce(previous_metadata_location, '-') || ' ' || iceberg_type FROM iceberg_tables ORDER BY lower(table_name), table_name = lower(table_name)"
	c := s.open()
	s.add(c, "Orders", "o1", "o2")
	s.add(c, "People", "p1")
	s.equal("tables", s.texts(c, query), []string{"tarn lake Orders /o2 /o1 TABLE", "tarn lake orders /o2 /o1 TABLE", "tarn lake People /p1 - TABLE", "tarn lake people /p1 - TABLE"})
	s.equal("namespaces", s.texts(c, "SELECT namespace FROM iceberg_namespace_properties"), []string{"lake"})
	s.check(c.Commit(s.Context(), Commit{Drops: []schema.Name{lakeName("orders")}}))
	s.equal("tables after a drop", s.texts(c, query), []string{"tarn lake People /p1 - TABLE", "tarn lake people /p1 - TABLE"})
}

func expirySparesWhatCursorsNeed(s store) {
	c, ctx := s.open(), s.Context()
	u := s.next(c, "a", "a1")
	u.Indexes = []Index{{FieldIDs: []int{1}}}
	s.check(c.Commit(ctx, Commit{Updates: []Update{u}}))
	uuid := u.Next.UUID
	for _, paths := range [][2]string{{"a1", "a2"}, {"a2", "a3"}} {
		u := s.next(c, "a", paths[1])
		u.Removed = []File{{Path: paths[0]}}
		s.check(c.Commit(ctx, Commit{Updates: []Update{u}}))
	}
	s.check(c.Commit(ctx, Commit{Step: "reader", Cursors: map[string]int64{"lake.a": 2}}))
	s.equal("files of the past", s.paths(s.present(c), must(s.present(c).SnapshotOf(ctx, uuid, 1, 4))), []string{"a1"})
	s.equal("horizons by the retention", must(s.present(c).Horizons(ctx, 1)), map[string]int64{uuid: 1})
	horizons := must(s.present(c).Horizons(ctx, 4))
	s.equal("horizons by the cursor", horizons, map[string]int64{uuid: 2})
	s.equal("snapshots expired", must(c.Expire(ctx, horizons)), int64(1))

	r := s.present(c)
	commits, _, err := r.Commits(ctx, uuid, 0, 3)
	oldest, _, oldestErr := r.Oldest(ctx)
	s.check(errors.Join(err, oldestErr))
	s.equal("commits, first version and oldest position", []int64{int64(len(commits)), commits[0].Version, oldest}, []int64{1, 3, 2})
	s.equal("garbage for an earlier reader", len(must(c.Garbage(ctx, 4))), 0)
	s.equal("garbage", must(c.Garbage(ctx, 5)), []Garbage{{"a1", u.Indexes}})
	s.check(c.ForgetGarbage(ctx, 5))

	s.check(c.Commit(ctx, Commit{Drops: []schema.Name{lakeName("a")}}))
	s.equal("dropped", must(s.present(c).Dropped(ctx)), []string{uuid})
	s.equal("cursor", must(r.Step(ctx, "reader")).Cursors["lake.a"], int64(-1))
	must(c.Expire(ctx, must(s.present(c).Horizons(ctx, 6))))
	s.check(c.ForgetGarbage(ctx, 7))
	s.equal("what is left", s.texts(c, "SELECT uuid FROM tarn_tables UNION ALL SELECT uuid FROM tarn_commits UNION ALL SELECT path FROM tarn_files"), []string(nil))
}

func historyIsKeptAndRedacted(s store) {
	c, ctx := s.open(), s.Context()
	first, second := must(c.BeginRun(ctx, "run")), must(c.BeginRun(ctx, "serve"))
	quoting := json.RawMessage(`{"name":"a","reason":"ada@example.com\u0000","rows":3}`)
	s.check(c.CommitAll(ctx, &RunRecord{ID: first}, Commit{Report: quoting, Note: "ada@example.com", Updates: []Update{s.next(c, "a", "a1")}}))
	s.check(c.CommitAll(ctx, &RunRecord{ID: first, Ends: true}, Commit{Report: json.RawMessage(`{"name":"b"}`)}))
	runs := must(c.Runs(ctx, 0))
	s.equal("runs", []any{len(runs), runs[0].ID, runs[0].Finished.IsZero(), runs[1].Finished.IsZero()}, []any{2, second, true, false})
	s.equal("reports", runs[1].Reports, []json.RawMessage{quoting, json.RawMessage(`{"name":"b"}`)})
	s.equal("the latest run", must(c.Runs(ctx, 1)), runs[:1])
	s.equal("a search", must(c.FindRuns(ctx, RunFilter{Before: runs[0].ID, Like: []string{`%"name":"a"%`}})), runs[1:2])

	s.check(c.Redact(ctx))
	s.equal("a redacted report", string(must(c.Runs(ctx, 0))[1].Reports[0]), `{"name":"a","rows":3}`)
	s.equal("notes", s.texts(c, "SELECT note FROM tarn_commits"), []string{""})
	for _, purge := range []bool{false, true} {
		s.equal("vacuumed", must(c.Vacuum(ctx, purge)), true)
	}
}

func settingsAreKept(s store) {
	c, other, ctx := s.open(), s.open(), s.Context()
	s.check(c.SetSettings(ctx, map[string]string{"p:": "all", "p:a": "1", "p:b": "2", "q": "3"}, PausesChanged))
	s.check(errors.Join(c.SetSettings(ctx, map[string]string{"p:a": ""}, ""), c.SetSetting(ctx, "q", "4")))
	s.equal("by prefix", must(other.Settings(ctx, "p:")), map[string]string{"": "all", "b": "2"})
	s.equal("by name", must(s.present(other).Setting(ctx, "q")), "4")
	s.equal("established", []string{must(c.Establish(ctx, "r", "first")), must(other.Establish(ctx, "r", "second"))}, []string{"first", "first"})
	if id := must(c.ID(ctx)); id == "" || id != must(other.ID(ctx)) {
		s.Errorf("the id is %q here and %q there", id, must(other.ID(ctx)))
	}
}

func newerFormatIsRefused(s store) {
	c := s.open()
	stamp := "UPDATE tarn_format SET version = 99"
	if _, isSQLite := c.dialect.(sqliteFile); isSQLite {
		stamp = "PRAGMA user_version = 99"
	}
	must(c.db.Exec(stamp))
	if _, err := s.connect(); err == nil || !strings.Contains(err.Error(), "is in lake format 99") {
		s.Errorf("got %v", err)
	}
}

// dump is every row of a catalog, but for settings.
func (s store) dump(c *Catalog) map[string][]string {
	tables := map[string][]string{}
	for _, table := range layouts()[1:] {
		columns := strings.Fields(table.columns)
		into := make([]any, len(columns))
		for i := range into {
			into[i] = new([]byte)
		}
		s.check(c.each(s.Context(), c.db, fmt.Sprintf("SELECT %s FROM %s", strings.Join(columns, ", "), table.name), nil, into, func() error {
			tables[table.name] = append(tables[table.name], string(must(json.Marshal(into))))
			return nil
		}))
		slices.Sort(tables[table.name])
	}
	return tables
}

func TestImportCopiesEveryRow(t *testing.T) {
	t.Parallel()
	s, ctx := postgresStore(t), t.Context()
	source, target := sqliteStore(t).open(), s.open()
	s.add(source, "gone", "g1")
	u := s.next(source, "a", "a1")
	u.Added = append(u.Added, File{Path: "deletes", Kind: DeleteFile, Deleted: []byte{0, 1}})
	s.check(source.CommitAll(ctx, &RunRecord{Command: "run"}, Commit{Step: "s", Updates: []Update{u}, Drops: []schema.Name{lakeName("gone")}, Cursors: map[string]int64{"lake.a": 1},
		Set: map[string]string{awkward: awkward, "empty": ""}, Note: awkward, Report: json.RawMessage("{}")}))
	s.add(source, "b", "b1")
	small := s.next(source, "b", "b2")
	small.Entry = []byte{0, 1, 2}
	s.check(source.Commit(ctx, Commit{Updates: []Update{small}}))
	must(source.Expire(ctx, map[string]int64{"gone0": 2}))
	must(source.db.ExecContext(ctx, "INSERT INTO tarn_lent VALUES ('b1', 'a branch')"))
	id := must(source.ID(ctx))
	must(target.ID(ctx))

	s.check(target.Import(ctx, s.read(source), map[string]string{"more": "1"}))
	s.equal("rows", s.dump(target), s.dump(source))
	s.equal("settings", must(target.Settings(ctx, "")), map[string]string{"id": id, "oldest": "2", "more": "1"})
	s.equal("tables with rows", slices.Sorted(slices.Values(append(slices.Collect(maps.Keys(s.dump(target))), "tarn_settings"))),
		s.texts(source, "SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name"))

	s.add(target, "a", "a2")
	s.equal("files after another commit", s.paths(s.present(target), s.table(s.present(target), "a")), []string{"a1", "deletes", "a2"})
	s.equal("the next run", must(target.BeginRun(ctx, "run")), int64(2))
	if err := target.Import(ctx, s.read(source), nil); err == nil || !strings.Contains(err.Error(), "already holds a lake") {
		t.Errorf("a second import gave %v", err)
	}
}
