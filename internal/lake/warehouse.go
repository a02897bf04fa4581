package lake

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"sync"

	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/storage"
	"github.com/tarndata/tarn/internal/storage/bucket"
	"github.com/tarndata/tarn/internal/storage/remote"
)

// DefaultCacheBytes bounds the local copies of a warehouse on S3, unless the options do.
const DefaultCacheBytes = 10 << 30

const (
	cacheFolder = "cache"
	// purgedSetting changes with each purge, which is how the caches of other machines hear of it.
	purgedSetting = "purged"
)

// OpenWarehouse gives the tree that holds the tables' files under these options, whoever owns it. Close it.
func OpenWarehouse(options Options) (storage.FS, error) {
	switch {
	case options.FS != nil:
		return options.FS, nil
	case bucket.IsURL(options.Warehouse):
		return remote.New(options.Warehouse, filepath.Join(options.Root, cacheFolder), cmp.Or(options.CacheBytes, DefaultCacheBytes))
	}
	return storage.NewLocal(cmp.Or(options.Warehouse, options.Root))
}

// openFiles guards any warehouse that another lake could be pointed at too.
func (l *Lake) openFiles(options Options) error {
	if options.Warehouse == "" {
		l.files = cmp.Or[storage.FS](options.FS, l.local)
		return nil
	}
	options.Root = l.local.Location("")
	files, err := OpenWarehouse(options)
	if err != nil {
		return fmt.Errorf("open the warehouse: %w", err)
	}
	l.remote, _ = files.(*remote.FS)
	l.files = &ownedFS{FS: files, lake: l, shared: options.Catalog != ""}
	return nil
}

// purgeCopies removes the rows that lie outside the warehouse's files: in caches, and in unfinished uploads.
func (l *Lake) purgeCopies(ctx context.Context) error {
	if owned, guarded := l.files.(*ownedFS); guarded { // a copy has purged nothing, even if it found nothing to remove
		if err := owned.check(ctx); err != nil {
			return err
		}
	}
	if l.remote == nil {
		return l.removeLocalFiles(ctx, cacheFolder) // of a warehouse that was on S3
	}
	epoch := randomText()
	if err := l.catalog.SetSetting(ctx, purgedSetting, epoch); err != nil {
		return err
	}
	if err := l.remote.StartEpoch(epoch); err != nil {
		return err
	}
	return l.remote.AbortUploads(ctx, warehouseFolder)
}

// followPurges empties the cache if there has been a purge since it was filled.
func (l *Lake) followPurges(ctx context.Context, reader *catalog.Reader) error {
	if l.remote == nil {
		return nil
	}
	epoch, err := reader.Setting(ctx, purgedSetting)
	if err != nil {
		return err
	}
	return l.remote.StartEpoch(epoch)
}

// forgetCopy drops a damaged file from the cache, so that restoring it in the store is enough.
func (l *Lake) forgetCopy(path string) {
	if l.remote != nil {
		_ = l.remote.Forget(path) // the damage is what gets reported
	}
}

// holds are the local files that a view's plans name, which must stay until it is closed.
type holds struct {
	mutex    sync.Mutex
	paths    map[string]string
	releases []func()
}

// hold gives a local path at which the engine can read a stored file, for as long as the table's view is open.
func (t *Table) hold(ctx context.Context, name string) (string, error) {
	h := t.holds
	h.mutex.Lock()
	path, held := h.paths[name]
	h.mutex.Unlock()
	if held {
		return path, nil
	}
	path, release, err := t.lake.files.Hold(ctx, name)
	if err != nil {
		return "", t.unreadable(name, err)
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.paths == nil {
		h.paths = map[string]string{}
	}
	h.paths[name], h.releases = path, append(h.releases, release)
	return path, nil
}

func (h *holds) release() {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for _, release := range h.releases {
		release()
	}
	h.paths, h.releases = nil, nil
}

// Metadata reads the file at MetadataLocation.
func (t *Table) Metadata(ctx context.Context) ([]byte, error) {
	if _, err := t.toRead(ctx, t.Schema.FieldNames()); err != nil { // whoever has it can read them all
		return nil, err
	}
	file, err := t.lake.files.Open(ctx, t.snapshot.Metadata)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, 0, file.Size()))
}
