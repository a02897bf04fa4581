package lake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tarndata/tarn/internal/storage"
)

const (
	// retiredFolder keeps what a migration left behind, until its user or a purge removes it.
	retiredFolder = "migrated"
	// importedSetting is the position that the SQLite catalog had when it was imported.
	importedSetting  = "imported"
	concurrentCopies = 8
)

// Migration adjusts Migrate.
type Migration struct {
	// Notes go into a shared catalog together with the lake.
	Notes    map[string]string
	Waiting  func(holder string)
	Progress func(done, total int64) // in bytes
}

// MigrateReport says what Migrate did.
type MigrateReport struct {
	Warehouse string `json:"warehouse"`
	Catalog   string `json:"catalog"` // sqlite or postgres
	Files     int64  `json:"files_copied"`
	Bytes     int64  `json:"bytes_copied"`
	// Retired is the folder of what is no longer used, if there is any.
	Retired string `json:"retired,omitempty"`
}

// migrator has the lake open twice: as it is to be, and with the catalog that it has now. They may be one.
type migrator struct {
	Migration
	source, target *Lake
	report         MigrateReport
}

// Migrate moves whatever of a lake is under its root to the warehouse and catalog that the options name, with all
// its history. It also adopts a warehouse whose files were copied by other means.
//
// Files are copied first and the catalog last, in one transaction, and until then the old lake is untouched. If it is
// cut short anywhere, calling it again finishes the work.
func Migrate(ctx context.Context, options Options, migration Migration) (report MigrateReport, err error) {
	target, err := prepare(options)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	if !target.Shared() {
		if err := target.checkCatalogChoice(ctx); err != nil {
			return report, err
		}
	}
	if err := target.openCatalog(ctx, options); err != nil {
		return report, err
	}
	unlock, err := target.lock(ctx, migration.Waiting)
	if err != nil {
		return report, err
	}
	defer unlock()
	m := &migrator{Migration: migration, source: target, target: target, report: MigrateReport{Warehouse: target.files.Location(""), Catalog: "sqlite"}}
	if target.Shared() {
		m.report.Catalog = "postgres"
		err = m.moveToPostgres(ctx, options)
	} else {
		err = m.moveFiles(ctx)
	}
	if err == nil {
		err = m.finish(ctx)
	}
	return m.report, err
}

// moveToPostgres moves the root's SQLite catalog to PostgreSQL, if there is one.
func (m *migrator) moveToPostgres(ctx context.Context, options Options) (err error) {
	local, err := m.target.openLocalCatalog(ctx)
	if err != nil {
		return err
	} else if local == nil {
		return m.moveFiles(ctx)
	}
	options.Catalog = ""
	if m.source, err = prepare(options); err != nil {
		return errors.Join(err, local.Close())
	}
	m.source.catalog = local
	defer func() { err = errors.Join(err, m.source.Close()) }()
	unlock, err := m.source.lock(ctx, m.Waiting)
	if err != nil {
		return err
	}
	defer unlock()
	if done, err := m.isImported(ctx); err != nil {
		return err
	} else if !done {
		if err := m.moveFiles(ctx); err != nil {
			return err
		}
	}
	return m.target.writePlace(ctx) // under the old lock, so that whoever waits for it finds the lake gone
}

// isImported refuses a target that holds another lake, or an earlier state of this one.
func (m *migrator) isImported(ctx context.Context) (bool, error) {
	head, err := m.target.catalog.Head(ctx)
	if err != nil || head == 0 {
		return false, err
	}
	sourceHead, headErr := m.source.catalog.Head(ctx)
	id, idErr := m.source.catalog.ID(ctx)
	settings, err := m.target.catalog.Settings(ctx, "")
	switch err := errors.Join(headErr, idErr, err); {
	case err != nil:
		return false, err
	case settings["id"] != id:
		return false, fmt.Errorf("%s already holds another lake; name an empty database or schema, or to join that lake and give up this one, remove %s",
			m.target.catalog, m.target.local.Location(""))
	case settings[importedSetting] != strconv.FormatInt(sourceHead, 10):
		return false, fmt.Errorf("this lake was moved to %s before, and has been changed here since; remove %s to use that one, or name an empty catalog and warehouse",
			m.target.catalog, m.target.local.Location(""))
	}
	return true, nil
}

// moveFiles fills the warehouse, and then makes the target's catalog say so.
func (m *migrator) moveFiles(ctx context.Context) error {
	if err := m.source.checkSameLake(ctx, m.source.catalog); err != nil {
		return err
	}
	if owned, isOwned := m.source.files.(*ownedFS); isOwned {
		if err := owned.check(ctx); err != nil {
			return err
		}
	}
	if err := m.copyFiles(ctx); err != nil {
		return fmt.Errorf("copy the lake's files: %w; the lake is unchanged, and `tarn migrate` goes on from here", err)
	}
	if missing, err := missingFile(ctx, m.source.catalog, m.source.files); err != nil {
		return err
	} else if missing != "" {
		return fmt.Errorf("the lake needs %s, which is missing or cut short, and not whole in %s either; copy the lake's files there, or restore that one, and run this again",
			missing, m.source.local.Location(warehouseFolder))
	}
	if !m.target.Shared() {
		return nil
	}
	settings := asSettings(m.Notes)
	settings[warehouseSetting] = m.target.location()
	if m.source == m.target {
		return m.target.catalog.SetSettings(ctx, settings, Committed)
	}
	reader, err := m.source.catalog.Read(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	settings[importedSetting] = strconv.FormatInt(reader.Position, 10)
	return m.target.catalog.Import(ctx, reader, settings)
}

// copyFiles copies those of the root's files that the catalog knows, unless the warehouse has them already.
func (m *migrator) copyFiles(ctx context.Context) error {
	l := m.source
	if l.keepsFilesInRoot() {
		return nil
	}
	reader, err := l.catalog.Read(ctx)
	if err != nil {
		return err
	}
	known, knownErr := reader.Paths(ctx)
	reader.Close()
	files, listErr := l.local.List(ctx, warehouseFolder)
	there, err := storedSizes(ctx, l.files)
	if err := errors.Join(knownErr, listErr, err); err != nil {
		return err
	}
	slices.Sort(known)
	var (
		names   []string
		pending []storage.Entry
		total   int64
	)
	for _, file := range files {
		if _, found := slices.BinarySearch(known, ownerOf(file.Name)); !found {
			continue
		}
		names = append(names, file.Name)
		if size, found := there[file.Name]; !found || size != file.Size {
			pending, total = append(pending, file), total+file.Size
		}
	}
	var counting sync.Mutex
	group, copying := errgroup.WithContext(ctx)
	group.SetLimit(concurrentCopies)
	for _, file := range pending {
		group.Go(func() error {
			if err := l.copyFile(copying, file.Name); err != nil {
				return err
			}
			counting.Lock()
			defer counting.Unlock()
			if m.report.Files, m.report.Bytes = m.report.Files+1, m.report.Bytes+file.Size; m.Progress != nil {
				m.Progress(m.report.Bytes, total)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return l.files.Sync(ctx, names) // an earlier attempt's too
}

func (l *Lake) copyFile(ctx context.Context, name string) error {
	file, err := l.local.Open(ctx, name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	err = storage.Write(ctx, l.files, name, func(out io.Writer) error {
		_, err := io.Copy(out, io.NewSectionReader(file, 0, file.Size()))
		return err
	})
	if err != nil {
		return err
	}
	return l.files.Sync(ctx, []string{name}) // so that uploads do not pile up on the local disk
}

// finish puts aside what the root no longer needs, and rewrites the Iceberg metadata for the new place.
func (m *migrator) finish(ctx context.Context) error {
	l := m.target
	if err := l.writePlace(ctx); err != nil {
		return err
	}
	var unused []string
	if !l.keepsFilesInRoot() {
		unused = append(unused, warehouseFolder)
	}
	if l.Shared() { // the database goes first: without its log it would be an earlier state
		unused = append(unused, catalogFile, catalogFile+"-wal", catalogFile+"-shm")
	}
	for _, name := range unused {
		if err := l.retire(name); err != nil {
			return err
		}
	}
	if _, err := os.Stat(l.local.Location(retiredFolder)); err == nil {
		m.report.Retired = l.local.Location(retiredFolder)
	}
	return l.compactAll(ctx, relocating, everyTable, nil, &MaintainReport{})
}

func (l *Lake) retire(name string) error {
	from, to := l.local.Location(name), l.local.Location(path.Join(retiredFolder, name))
	if _, err := os.Lstat(from); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := errors.Join(os.MkdirAll(l.local.Location(retiredFolder), 0o777), os.RemoveAll(to)); err != nil {
		return err
	}
	return os.Rename(from, to)
}
