package lake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/storage"
)

// A branch is a lake of its own that reads some of its files from its parent, which keeps those for as long as the
// branch is in its list. The branch writes and removes only under its own root.

const (
	branchSetting = "branch:"
	// baseSetting is the position at which a branch began. Nothing after it expires there.
	baseSetting = "base"
)

// Branch is a parent's record of one.
type Branch struct {
	ID      string    `json:"id"`
	Dir     string    `json:"dir"`
	Host    string    `json:"host"`
	Created time.Time `json:"created"`
}

// Branches lists them, oldest first.
func (l *Lake) Branches(ctx context.Context) ([]Branch, error) {
	settings, err := l.catalog.Settings(ctx, branchSetting)
	branches := []Branch{}
	for _, text := range settings {
		var b Branch
		err = errors.Join(err, json.Unmarshal([]byte(text), &b))
		branches = append(branches, b)
	}
	slices.SortFunc(branches, func(a, b Branch) int { return a.Created.Compare(b.Created) })
	return branches, err
}

// NoteBranch changes where a branch is known to be.
func (l *Lake) NoteBranch(ctx context.Context, b Branch) error {
	return l.catalog.SetSettings(ctx, map[string]string{branchSetting + b.ID: b.encoded()}, "")
}

func (b Branch) encoded() string {
	text, _ := json.Marshal(b) // plain data always encodes
	return string(text)
}

// NewBranch starts a lake at root as this one is now, with the steps that are wanted and the notes with those prefixes.
// It copies no file. The caller has the lock.
func (l *Lake) NewBranch(ctx context.Context, b Branch, root string, wanted func(step string) bool, notes ...string) (err error) {
	view, err := l.View(ctx)
	if err != nil {
		return err
	}
	defer view.Close()
	settings := map[string]string{baseSetting: strconv.FormatInt(view.position, 10), sweptSetting: time.Now().UTC().Format(time.RFC3339)}
	for _, prefix := range notes {
		values, err := l.Notes(ctx, prefix)
		if err != nil {
			return err
		}
		for name, value := range values {
			settings[notePrefix+prefix+name] = value
		}
	}
	copied, err := catalog.Open(ctx, filepath.Join(root, catalogFile))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, copied.Close()) }()
	if err := copied.Branch(ctx, view.reader, wanted, settings); err != nil {
		return err
	}
	paths, err := knownPaths(ctx, copied)
	if err != nil {
		return err
	}
	return l.catalog.Lend(ctx, b.ID, paths, branchSetting+b.ID, b.encoded())
}

func knownPaths(ctx context.Context, c *catalog.Catalog) ([]string, error) {
	reader, err := c.Read(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return reader.Paths(ctx)
}

// DropBranch lets the collector have what only that branch needed.
func (l *Lake) DropBranch(ctx context.Context, id string) error {
	return l.catalog.Lend(ctx, id, nil, branchSetting+id, "")
}

// Parent says which lake a branch reads from, and which of that one's branches it is.
type Parent struct {
	Lake   *Lake
	Branch Branch
}

// borrowingFS is a branch's root, with its parent's files in it.
type borrowingFS struct {
	*storage.Local
	parent   Parent
	borrowed map[string]bool
}

func (l *Lake) borrow(ctx context.Context, parent Parent) error {
	reader, err := parent.Lake.catalog.Read(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	paths, err := reader.Lent(ctx, parent.Branch.ID)
	files := &borrowingFS{Local: l.local, parent: parent, borrowed: make(map[string]bool, len(paths))}
	for _, path := range paths {
		files.borrowed[path] = true
	}
	l.files = files
	return err
}

func (b *borrowingFS) holder(name string) storage.FS {
	if b.borrowed[name] {
		return b.parent.Lake.files
	}
	return b.Local
}

func (b *borrowingFS) Location(name string) string { return b.holder(name).Location(name) }

func (b *borrowingFS) Hold(ctx context.Context, name string) (string, func(), error) {
	return b.holder(name).Hold(ctx, name)
}

// Open finds a borrowed file's index on either side, since a branch may want one that its parent does not.
func (b *borrowingFS) Open(ctx context.Context, name string) (storage.File, error) {
	file, err := b.holder(name).Open(ctx, name)
	if errors.Is(err, fs.ErrNotExist) && !b.borrowed[name] && b.borrowed[ownerOf(name)] {
		return b.parent.Lake.files.Open(ctx, name)
	}
	return file, err
}

// IsBranch reports whether the lake was opened with a Parent.
func (l *Lake) IsBranch() bool {
	_, borrows := l.files.(*borrowingFS)
	return borrows
}

// readsRemotely reports whether some files are on S3.
func (l *Lake) readsRemotely() bool {
	b, borrows := l.files.(*borrowingFS)
	return l.remote != nil || borrows && b.parent.Lake.remote != nil
}

// borrowsMetadata reports whether a table's Iceberg metadata is still its parent's, which is right where it is.
func (t *Table) borrowsMetadata() bool {
	b, borrows := t.lake.files.(*borrowingFS)
	return borrows && b.borrowed[t.snapshot.Metadata] && t.snapshot.Location == b.parent.Lake.url(t.snapshot.Folder)
}

// giveBack tells a branch's parent which files it no longer needs.
func (l *Lake) giveBack(ctx context.Context) error {
	b, borrows := l.files.(*borrowingFS)
	if !borrows {
		return nil
	}
	paths, err := knownPaths(ctx, l.catalog)
	if err != nil {
		return err
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !b.borrowed[path] })
	record := b.parent.Branch
	return b.parent.Lake.catalog.Lend(ctx, record.ID, paths, branchSetting+record.ID, record.encoded())
}

// BaseView gives a branch as it began. Close it.
func (l *Lake) BaseView(ctx context.Context) (*View, error) {
	return l.openView(ctx, func(reader *catalog.Reader) (int64, error) { return basePosition(ctx, reader) })
}

func basePosition(ctx context.Context, reader *catalog.Reader) (int64, error) {
	text, err := reader.Setting(ctx, baseSetting)
	if err != nil {
		return 0, err
	}
	position, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("this branch was not made whole; make it again with `tarn branch`: %w", err)
	}
	return position, nil
}

// ClearRoot removes all that a root holds but the named files.
func ClearRoot(root string, keep ...string) error {
	entries, err := os.ReadDir(root)
	for _, entry := range entries {
		if !slices.Contains(keep, entry.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(root, entry.Name())))
		}
	}
	return err
}
