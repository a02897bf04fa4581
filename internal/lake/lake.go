// Package lake stores keyed Iceberg tables with a change feed, and finds a few rows of a large one without a scan.
//
// Files are written once. A change becomes real in one synced catalog transaction, after its files are synced,
// so a crash leaves a step wholly done or not begun. Readers take a View and never wait. Writers hold the Lock
// from the View that they stage against until they have committed.
package lake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/storage"
	"github.com/tarndata/tarn/internal/storage/remote"
)

// The places under the root.
const (
	catalogFile     = "catalog.db"
	lockFile        = "lock"
	warehouseFolder = "warehouse"
	readersFolder   = "readers"
	tempFolder      = "tmp"
	spillFolder     = "spill"
)

// SpillDir is where an engine working on the lake at root should spill, so that a purge finds what a crash left.
func SpillDir(root string) string { return filepath.Join(root, spillFolder) }

// The catalog's records that callers see.
type (
	// StepState is what a step remembers between runs.
	StepState = catalog.StepState
	// CommitInfo describes one version of a table.
	CommitInfo = catalog.CommitInfo
	// Run is one command in the history.
	Run = catalog.Run
)

// Options say where a lake is.
type Options struct {
	Root string     // a local folder, made if need be
	FS   storage.FS // holds the tables' files; nil is the Warehouse
	// Warehouse is a folder or s3://bucket/folder; empty is Root itself.
	Warehouse string
	// CacheBytes bounds the local copies of a warehouse on S3; 0 is DefaultCacheBytes.
	CacheBytes int64
	// Catalog is a postgres:// address; empty is SQLite in Root.
	Catalog string
	// Lease is how long a silent process of a shared lake keeps what it holds; 0 is the default.
	Lease time.Duration
	Meter *catalog.Meter // may be nil
	// Parent is set for a branch, which then has nothing but a Root.
	Parent *Parent
}

// Lake is an open lake. It is safe for concurrent use.
type Lake struct {
	local      *storage.Local // the catalog, locks and temporary files
	files      storage.FS
	remote     *remote.FS // what files is, if that is on S3
	catalog    *catalog.Catalog
	place      place // as the root had it when the lake was opened
	limits     limits
	locked     atomic.Bool
	compacting sync.Map                              // has the ids of the tables whose compaction is under way
	queued     atomic.Int32                          // writers of this process that wait for their turn
	turn       chan struct{}                         // of a shared lake: full while a writer of this process has or awaits the lease
	footers    *lru.Cache[string, *datafile.Fetcher] // by path
	known      *lru.Cache[string, *contents]         // by a table's UUID
	// writing is held for reading by whoever may have files that are not committed yet, which a sweep would remove.
	writing    sync.RWMutex
	collecting sync.Mutex
}

// limits are the sizes at which the lake changes its ways. Tests shrink them.
type limits struct {
	fileRows, fileBytes int64 // a data file ends past either
	smallRows           int64 // files below this are always worth folding
	fetchRows           int64 // a lookup of up to this many rows never scans
	keptFooterBytes     int64 // a smaller footer is read again for each lookup
	tail                tailLimit
	purgeWait           time.Duration // how long a purge waits for readers
}

var defaultLimits = limits{
	fileRows: 8 << 20, fileBytes: 1 << 30, smallRows: 4096, fetchRows: 20_000, keptFooterBytes: 128 << 10, purgeWait: 15 * time.Second,
	tail: tailLimit{commits: 512, rows: 64 << 10, bytes: 8 << 20},
}

// Open opens the lake, or starts an empty one. If it has been moved or copied, its Iceberg metadata is rewritten.
func Open(ctx context.Context, options Options) (*Lake, error) {
	l, err := prepare(options)
	if err != nil {
		return nil, err
	}
	if err = l.checkCatalogChoice(ctx); err == nil {
		err = l.openCatalog(ctx, options)
	}
	if err == nil && options.Parent != nil {
		err = l.borrow(ctx, *options.Parent)
	}
	if err == nil {
		err = l.checkPlace(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	// Tarn's own reads do not need this, so a lake that is busy or read-only still opens. Tidy tries again and reports.
	_ = l.settle(ctx)
	return l, nil
}

// prepare gives a lake that has no catalog yet. Close it.
func prepare(options Options) (*Lake, error) {
	local, err := storage.NewLocal(options.Root)
	if err != nil {
		return nil, fmt.Errorf("open the lake: %w", err)
	}
	l := &Lake{local: local, limits: defaultLimits}
	l.footers, _ = lru.New[string, *datafile.Fetcher](keptFooters) // the sizes are positive
	l.known, _ = lru.New[string, *contents](keptContents)
	if options.Catalog != "" {
		l.turn = make(chan struct{}, 1)
	}
	if l.place, err = l.readPlace(); err != nil {
		return nil, err
	}
	if err := l.openFiles(options); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Lake) openCatalog(ctx context.Context, options Options) (err error) {
	if l.Shared() {
		l.catalog, err = catalog.Connect(ctx, options.Catalog, options.Lease)
	} else {
		l.catalog, err = catalog.Open(ctx, l.local.Location(catalogFile))
	}
	if err == nil && options.Meter != nil {
		l.catalog.Meter = options.Meter
	}
	return err
}

// checkCatalogPresent refuses to start an empty catalog over tables, whose files it would collect as orphans.
func (l *Lake) checkCatalogPresent() error {
	if tables, _ := os.ReadDir(l.local.Location(warehouseFolder)); len(tables) == 0 {
		return nil
	}
	path := l.local.Location(catalogFile)
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return fmt.Errorf("the catalog %s is missing or empty, but its tables are there; restore it from a backup, or remove %s to start again",
			path, l.local.Location(""))
	}
	return nil
}

// Close closes the lake. Close its views first.
func (l *Lake) Close() error {
	if l.catalog == nil {
		return l.files.Close()
	}
	return errors.Join(l.files.Close(), l.catalog.Close())
}

// RecordRun adds to the history a run that was no Pass. It needs no lock.
func (l *Lake) RecordRun(ctx context.Context, command string, started time.Time, report json.RawMessage) error {
	return l.catalog.RecordRun(ctx, command, started, report)
}

// Runs lists the latest runs, newest first; all of them if limit is not positive.
func (l *Lake) Runs(ctx context.Context, limit int) ([]Run, error) { return l.catalog.Runs(ctx, limit) }

// FindRuns lists the latest runs that pass a filter, newest first.
func (l *Lake) FindRuns(ctx context.Context, filter catalog.RunFilter) ([]Run, error) {
	return l.catalog.FindRuns(ctx, filter)
}

// ForgetStep removes a step's state, which frees the history that its cursors kept.
func (l *Lake) ForgetStep(ctx context.Context, id string) error { return l.catalog.ForgetStep(ctx, id) }
