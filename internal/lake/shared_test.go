package lake

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/storage"
	"github.com/tarndata/tarn/internal/testing/pgtest"
)

// cluster is one shared lake.
type cluster struct {
	*testing.T
	catalog, warehouse string
}

func (c cluster) options() Options {
	return Options{Root: filepath.Join(c.TempDir(), ".tarn"), Warehouse: c.warehouse, Catalog: c.catalog, Lease: time.Minute}
}

// join opens the lake as a process on another machine would.
func (c cluster) join() *fixture { return openWith(c.T, c.options()) }

func openWith(t *testing.T, options Options) *fixture {
	ctx := t.Context()
	f := &fixture{TB: t, ctx: ctx, root: options.Root, Lake: must(Open(ctx, options)), session: sharedEngine.Session()}
	f.limits.tail = tailLimit{}
	t.Cleanup(f.close)
	return f
}

// endSessions does to the holders of some advisory locks what the server does when their leases run out.
func (c cluster) endSessions(locks string) {
	pgtest.Exec(c.T, c.catalog, `SELECT pg_terminate_backend(pid, 60000) FROM pg_locks WHERE locktype = 'advisory' AND `+locks+`
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`)
}

const (
	writerLease = "objsubid = 2"
	readerPins  = "objsubid = 1"
)

func TestSharedLake(t *testing.T) {
	t.Parallel()
	server, databases := pgtest.Start(t, pgtest.Options{}), 0
	for promise, test := range map[string]func(cluster){
		"a random history matches a map":          sharedHistoryMatchesAMap,
		"a stale writer commits nothing":          staleWriterCommitsNothing,
		"a stale collector spares staged files":   staleCollectorSparesStagedFiles,
		"a reader elsewhere keeps its files":      readerElsewhereKeepsItsFiles,
		"a move can be cut short at any file":     moveCanBeCutShort,
		"changed settings never give a new lake":  changedSettingsAreRefused,
		"a move never overwrites another lake":    moveSparesOtherLakes,
		"a move can take one setting at one time": moveInTwoSteps,
	} {
		databases++
		catalog := server.Database(t, fmt.Sprint("lake", databases))
		t.Run(promise, func(t *testing.T) { test(cluster{t, catalog, t.TempDir()}) })
	}
}

func sharedHistoryMatchesAMap(c cluster) {
	members := []*fixture{c.join(), c.join()}
	for _, f := range members {
		f.limits.fileRows, f.limits.smallRows, f.limits.fetchRows = 150, 8, 120
	}
	m := newModel(members[0], 7, schema.Name{Layer: schema.Lake, Object: "things"}, "id")
	m.change(300)
	for step := range 20 {
		if m.fixture = members[step%2]; step == 9 {
			m.reshape()
		}
		m.change(m.random.IntN(25))
		m.check(m.Tidy(m.ctx, time.Hour))
		if step%6 == 0 {
			m.checkReads(step == 6)
		}
	}
	must(m.Maintain(m.ctx, MaintainOptions{Purge: true}))
	m.checkReads(false)
	m.checkFiles()
}

func staleWriterCommitsNothing(c cluster) {
	stale, other := c.join(), c.join()
	stale.write(people, persons(0, 4, 0))
	unlock := must(stale.Lock(stale.ctx, nil))
	var staged *Staged
	stale.with(people.Name, func(base *Table) { staged = must(stale.stage(base, people, persons(0, 4, 1), nil)) })
	c.endSessions(writerLease)
	must(other.Lock(other.ctx, nil))()
	stale.refused(stale.Commit(stale.ctx, Commit{Writes: []*Staged{staged}}), ErrLeaseLost)
	unlock()
	stale.check(stale.Tidy(stale.ctx, time.Hour))
	stale.checkFiles()
	other.same("rows", other.rows(people.Name), persons(0, 4, 0))
}

// stallingFS does something else before its first listing.
type stallingFS struct {
	storage.FS
	meanwhile func()
}

func (s *stallingFS) List(ctx context.Context, folder string) ([]storage.Entry, error) {
	s.meanwhile()
	s.meanwhile = func() {}
	return s.FS.List(ctx, folder)
}

func staleCollectorSparesStagedFiles(c cluster) {
	stale, other := c.join(), c.join()
	other.write(people, persons(0, 4, 0))
	var staged *Staged
	stale.files = &stallingFS{stale.files, func() {
		c.endSessions(writerLease)
		c.Cleanup(must(other.Lock(other.ctx, nil)))
		other.with(people.Name, func(base *Table) { staged = must(other.stage(base, people, persons(2, 6, 1), nil)) })
	}}
	_, err := stale.Maintain(stale.ctx, MaintainOptions{})
	stale.refused(err, ErrLeaseLost)
	other.check(other.Commit(other.ctx, Commit{Writes: []*Staged{staged}}))
	stale.same("rows", stale.rows(people.Name), append(persons(0, 2, 0), persons(2, 6, 1)...))
}

func readerElsewhereKeepsItsFiles(c cluster) {
	f, reader := c.join(), c.join()
	f.limits.purgeWait = 50 * time.Millisecond
	f.write(people, persons(0, 4, 0))
	view := must(reader.View(f.ctx))
	defer view.Close()
	f.write(people, persons(0, 4, 1))
	must(f.Maintain(f.ctx, MaintainOptions{}))
	_, err := f.Maintain(f.ctx, MaintainOptions{Purge: true})
	f.refused(err, nil, "reader")
	f.same("rows", reader.scan(view.Table(people.Name)), persons(0, 4, 0))

	c.endSessions(readerPins)
	f.limits.purgeWait = time.Minute
	must(f.Maintain(f.ctx, MaintainOptions{Purge: true}))
	_, err = view.Table(people.Name).Scan(f.ctx, reader.session, Read{Fields: []string{"id"}})
	if f.refused(err, ErrLeaseLost); strings.Contains(err.Error(), "damaged") {
		c.Errorf("a lost pin is called damage: %v", err)
	}
}

// another is the URL of an empty catalog.
func (c cluster) another() string {
	pgtest.Exec(c.T, c.catalog, "CREATE SCHEMA another")
	return c.catalog + "&search_path=another"
}
