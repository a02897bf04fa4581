package lake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/storage"
)

// A change of settings must never look like an empty or damaged lake. So once a lake is anywhere but wholly under its
// root, the root records which lake it uses, and the catalog where its files are.
const (
	placeFile        = "place"
	warehouseSetting = "warehouse"
)

const migrateAdvice = "run `tarn migrate` to move it there, or change the settings back"

// place is what a root remembers of its lake. The zero value is a lake that was always under the root.
type place struct {
	Lake      string `json:"lake"`
	Warehouse string `json:"warehouse"`
	Shared    bool   `json:"shared,omitempty"`
}

func (l *Lake) readPlace() (p place, err error) {
	content, err := os.ReadFile(l.local.Location(placeFile))
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	}
	if err == nil && json.Unmarshal(content, &p) != nil {
		err = fmt.Errorf("%s is damaged; check that the lake: settings name this project's lake, and remove the file", l.local.Location(placeFile))
	}
	return p, err
}

// writePlace records that this is the root's lake.
func (l *Lake) writePlace(ctx context.Context) error {
	id, err := l.catalog.ID(ctx)
	next := place{id, l.location(), l.Shared()}
	if err != nil || next == l.place {
		return err
	}
	content, _ := json.Marshal(next) // plain data always encodes
	temporary := placeFile + "-" + randomText()
	if err = storage.WriteBytes(ctx, l.local, temporary, content); err == nil {
		err = l.local.Sync(ctx, []string{temporary})
	}
	if err == nil {
		err = os.Rename(l.local.Location(temporary), l.local.Location(placeFile))
	}
	if err != nil {
		return errors.Join(fmt.Errorf("record where the lake is: %w", err), l.local.Remove(ctx, temporary))
	}
	l.place = next
	return l.local.Sync(ctx, []string{placeFile})
}

// location is where the tables' files are.
func (l *Lake) location() string { return l.files.Location(warehouseFolder) }

func (l *Lake) keepsFilesInRoot() bool { return l.location() == l.local.Location(warehouseFolder) }

// checkCatalogChoice comes before the catalog is opened, since that would make one.
func (l *Lake) checkCatalogChoice(ctx context.Context) error {
	if !l.Shared() && l.place.Shared {
		return fmt.Errorf("this project's catalog is in PostgreSQL, and lake: no longer has catalog:; put it back, or remove %s to start an empty lake",
			l.local.Location(""))
	}
	if !l.Shared() {
		return l.checkCatalogPresent()
	}
	local, err := l.openLocalCatalog(ctx)
	if local == nil {
		return err
	}
	return errors.Join(fmt.Errorf("this project's lake has its catalog in %s, and lake: catalog: names PostgreSQL; %s",
		l.local.Location(catalogFile), migrateAdvice), local.Close())
}

// openLocalCatalog gives nil unless the root has a SQLite catalog with a commit.
func (l *Lake) openLocalCatalog(ctx context.Context) (*catalog.Catalog, error) {
	if _, err := os.Stat(l.local.Location(catalogFile)); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	local, err := catalog.Open(ctx, l.local.Location(catalogFile))
	if err != nil {
		return nil, err
	}
	if head, err := local.Head(ctx); err != nil || head == 0 {
		return nil, errors.Join(err, local.Close())
	}
	return local, nil
}

// checkPlace refuses a catalog that is not the root's, and a warehouse that is not the catalog's.
func (l *Lake) checkPlace(ctx context.Context) error {
	if l.place == (place{}) && !l.Shared() && l.keepsFilesInRoot() {
		return nil
	}
	if err := l.checkSameLake(ctx, l.catalog); err != nil {
		return err
	}
	if l.Shared() {
		if err := l.checkSharedWarehouse(ctx); err != nil {
			return err
		}
	} else if l.place.Warehouse != l.location() {
		// With one user, the files may as well have been moved by hand.
		if missing, err := missingFile(ctx, l.catalog, l.files); err != nil {
			return err
		} else if missing != "" {
			return l.notInWarehouse(l.place.Warehouse)
		}
	}
	return l.writePlace(ctx)
}

func (l *Lake) checkSameLake(ctx context.Context, c *catalog.Catalog) error {
	id, err := c.ID(ctx)
	if err == nil && l.place.Lake != "" && l.place.Lake != id {
		return fmt.Errorf("%s is not that of the lake which this project last used, whose files are in %s; correct the lake: settings, or remove %s to use another lake",
			c, l.place.Warehouse, l.local.Location(placeFile))
	}
	return err
}

func (l *Lake) checkSharedWarehouse(ctx context.Context) error {
	if l.keepsFilesInRoot() && l.place == (place{}) {
		// Nothing else would stop two roots, at one path on two machines, from each holding a part of the lake.
		head, err := l.catalog.Head(ctx)
		if err != nil {
			return err
		}
		tables, _ := os.ReadDir(l.location())
		if missing, err := missingFile(ctx, l.catalog, l.files); err != nil {
			return err
		} else if missing != "" {
			return fmt.Errorf("the files of the lake in %s are not in %s; give every server the same lake: warehouse:, on S3 or in a shared folder", l.catalog, l.location())
		}
		if head == 0 && len(tables) > 0 {
			return fmt.Errorf("%s is empty, but there are tables in %s; correct lake: catalog:, or remove that folder to start again", l.catalog, l.location())
		}
	}
	recorded, err := l.catalog.Establish(ctx, warehouseSetting, l.location())
	if err == nil && recorded != l.location() {
		return l.notInWarehouse(recorded)
	}
	return err
}

func (l *Lake) notInWarehouse(recorded string) error {
	if root := l.local.Location(warehouseFolder); recorded == "" || recorded == root {
		return fmt.Errorf("the lake's files are in %s, and lake: warehouse: puts them in %s; %s", root, l.location(), migrateAdvice)
	}
	return fmt.Errorf("the lake's files are in %s, and lake: warehouse: puts them in %s; correct the setting, or copy the files there and run `tarn migrate`",
		recorded, l.location())
}

// missingFile names a file of rows that a catalog needs and a warehouse lacks, or has at another size. It is empty for none.
func missingFile(ctx context.Context, c *catalog.Catalog, files storage.FS) (string, error) {
	reader, err := c.Read(ctx)
	if err != nil {
		return "", err
	}
	needed, err := reader.RowFiles(ctx)
	reader.Close()
	if err != nil || len(needed) == 0 {
		return "", err
	}
	stored, err := storedSizes(ctx, files)
	for _, file := range needed {
		if size, found := stored[file.Path]; err == nil && (!found || size != file.Size) {
			return files.Location(file.Path), nil
		}
	}
	return "", err
}

func storedSizes(ctx context.Context, files storage.FS) (map[string]int64, error) {
	entries, err := files.List(ctx, warehouseFolder)
	sizes := make(map[string]int64, len(entries))
	for _, entry := range entries {
		sizes[entry.Name] = entry.Size
	}
	return sizes, err
}

// errMoved stops a process that opened the lake before it was moved from writing to the old place.
var errMoved = errors.New("the lake has been moved since this process opened it; start it again, with the new lake: settings")

// checkUnmoved is for a writer that has just taken the lock.
func (l *Lake) checkUnmoved(ctx context.Context) error {
	if l.Shared() {
		settings, err := l.catalog.Settings(ctx, warehouseSetting)
		if err == nil && settings[""] != l.location() {
			return errMoved
		}
		return err
	}
	now, err := l.readPlace()
	if err == nil && now != l.place {
		return errMoved
	}
	return err
}
