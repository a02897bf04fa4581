package lake

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tarndata/tarn/internal/storage"
)

// localLake makes a lake with three versions and a cursor, and gives the options that it is to have.
func (c cluster) localLake() Options {
	options := c.options()
	f := openWith(c.T, Options{Root: options.Root})
	f.write(people, persons(0, 6, 0))
	f.write(people, persons(0, 2, 1), personKey(5))
	f.write(people, persons(6, 7, 2))
	f.check(f.Commit(f.ctx, Commit{Step: "slow", Cursors: map[string]int64{people.Name.ID(): 1}}))
	f.close()
	return options
}

func (c cluster) expectWhole(options Options) {
	c.Helper()
	f := openWith(c.T, options)
	defer f.close()
	want := append(append(persons(0, 2, 1), persons(2, 5, 0)...), persons(6, 7, 2)...)
	view := must(f.View(f.ctx))
	defer view.Close()
	table := view.Table(people.Name)
	f.same("rows", f.scan(table), want)
	f.same("the feed", f.replay(table, 0, nil), want)
	f.same("the first version", f.scan(must(view.TableAt(f.ctx, people.Name, 1))), persons(0, 6, 0))
	if table.moved() || f.step("slow").Cursors[people.Name.ID()] != 1 {
		c.Errorf("the metadata names %s, and the step has %v", table.snapshot.Location, f.step("slow"))
	}
}

func (c cluster) expectRefused(err error, parts ...string) {
	c.Helper()
	(&fixture{TB: c.T}).refused(err, nil, parts...)
}

func (c cluster) expectUnopened(options Options, parts ...string) {
	c.Helper()
	_, err := Open(c.Context(), options)
	c.expectRefused(err, parts...)
}

func (c cluster) migrate(options Options) MigrateReport {
	c.Helper()
	report, err := Migrate(c.Context(), options, Migration{})
	if err != nil {
		c.Fatal(err)
	}
	return report
}

// fillingFS takes only so many more files, and leaves the next one cut short.
type fillingFS struct {
	storage.FS
	room atomic.Int64
}

func (f *fillingFS) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	if f.room.Add(-1) < 0 {
		return nil, errors.Join(errors.New("no room"), storage.WriteBytes(ctx, f.FS, name, []byte("PA")))
	}
	return f.FS.Create(ctx, name)
}

func moveCanBeCutShort(c cluster) {
	options := c.localLake()
	waiting := openWith(c.T, Options{Root: options.Root})
	attempts := 0
	for err := errors.New("not begun"); err != nil; attempts++ {
		if _, placeErr := os.Stat(filepath.Join(options.Root, placeFile)); placeErr != nil {
			c.expectUnopened(options, "tarn migrate")
			c.expectWhole(Options{Root: options.Root})
		}
		filling, cut := &fillingFS{FS: must(storage.NewLocal(c.warehouse))}, options
		filling.room.Store(5)
		cut.FS = filling
		if _, err = Migrate(c.Context(), cut, Migration{}); err != nil && (attempts > 20 || !strings.Contains(err.Error(), "no room")) {
			c.Fatal(err)
		}
	}
	_, err := waiting.Lock(c.Context(), nil)
	waiting.refused(err, errMoved)

	// As if it had ended between the catalog's transaction and the tidying of the root.
	retired := filepath.Join(options.Root, retiredFolder)
	for _, entry := range must(os.ReadDir(retired)) {
		waiting.check(os.Rename(filepath.Join(retired, entry.Name()), filepath.Join(options.Root, entry.Name())))
	}
	waiting.check(os.Remove(filepath.Join(options.Root, placeFile)))
	c.expectUnopened(options, "tarn migrate")
	if report := c.migrate(options); attempts < 3 || report.Files != 0 || report.Retired == "" {
		c.Errorf("after %d attempts, one more gave %+v", attempts, report)
	}
	c.expectWhole(options)
	c.expectWhole(c.options())

	f := openWith(c.T, options)
	must(f.Maintain(f.ctx, MaintainOptions{Purge: true}))
	if left := filesUnder(options.Root, ".parquet"); len(left) > 0 {
		c.Errorf("a purge left %v", left)
	}
}

func changedSettingsAreRefused(c cluster) {
	options := c.localLake()
	root := options.Root
	c.expectUnopened(Options{Root: root, Warehouse: c.warehouse}, "tarn migrate")
	c.expectUnopened(Options{Root: root, Catalog: c.catalog}, "tarn migrate")
	c.migrate(options)
	c.expectUnopened(Options{Root: root}, "no longer has catalog:")
	c.expectUnopened(Options{Root: root, Warehouse: c.warehouse}, "no longer has catalog:")
	c.expectUnopened(Options{Root: root, Catalog: c.catalog}, "the lake's files are in "+c.warehouse)
	c.expectUnopened(Options{Root: c.TempDir(), Catalog: c.catalog}, "the same lake: warehouse:")
	c.expectUnopened(Options{Root: root, Warehouse: c.TempDir(), Catalog: c.another()}, "not that of the lake which this project last used")
	elsewhere := options
	elsewhere.Warehouse = c.TempDir()
	c.expectUnopened(elsewhere, "copy the files there")
	_, err := Migrate(c.Context(), elsewhere, Migration{})
	c.expectRefused(err, "is missing or cut short")

	running := c.join()
	running.check(os.CopyFS(elsewhere.Warehouse, os.DirFS(c.warehouse)))
	c.migrate(elsewhere)
	running.refused(running.Tidy(running.ctx, time.Hour), errMoved)
	running.check(os.RemoveAll(c.warehouse))
	c.expectWhole(elsewhere)
}

func moveSparesOtherLakes(c cluster) {
	c.migrate(c.localLake())
	second := c.localLake()
	_, err := Migrate(c.Context(), second, Migration{})
	c.expectRefused(err, "already holds another lake")
	second.Catalog = c.another()
	_, err = Migrate(c.Context(), second, Migration{})
	c.expectRefused(err, "belongs to another lake")
	c.expectWhole(Options{Root: second.Root})
	c.expectWhole(c.options())
}

func moveInTwoSteps(c cluster) {
	options := c.localLake()
	half := Options{Root: options.Root, Warehouse: c.warehouse}
	c.migrate(half)
	c.expectWhole(half)
	c.expectUnopened(Options{Root: options.Root}, "the lake's files are in "+c.warehouse)
	c.migrate(options)
	c.expectWhole(options)

	c.catalog, c.warehouse = c.another(), c.TempDir()
	options = c.localLake()
	half = Options{Root: options.Root, Catalog: c.catalog}
	c.migrate(half)
	c.expectWhole(half)
	c.expectUnopened(options, "tarn migrate")
	c.migrate(options)
	c.expectWhole(options)
}
