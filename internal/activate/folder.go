package activate

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/storage/bucket"
)

// folder is where an activation's files go.
type folder interface {
	// list gives the names that start with a prefix, or fs.ErrNotExist if the whole folder is gone.
	list(ctx context.Context, prefix string) ([]string, error)
	// store durably keeps the file that write makes at a local path.
	store(ctx context.Context, name string, write func(path string) error) error
	// rename durably gives a file a name under which it appears whole. It fails with fs.ErrNotExist if the file is gone.
	rename(ctx context.Context, from, to string) error
	remove(ctx context.Context, name string) error
	// sync makes durable a rename that a process did just before it died.
	sync() error
}

func openFolder(p *project.Project, setting string) (folder, error) {
	switch {
	case bucket.IsURL(setting):
		opened, prefix, err := bucket.OpenFolder(setting)
		return &bucketFolder{opened, prefix, p.Path(project.StateDir)}, err
	case strings.Contains(setting, "://"):
		return nil, errors.New("files go to a local folder or to s3://bucket/folder; give one of those")
	}
	return localFolder(p.Path(setting)), nil
}

type localFolder string

func (f localFolder) path(name string) string { return filepath.Join(string(f), name) }

func (f localFolder) list(_ context.Context, prefix string) (names []string, err error) {
	entries, err := os.ReadDir(string(f))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (f localFolder) store(ctx context.Context, name string, write func(string) error) error {
	if err := os.MkdirAll(string(f), 0o755); err != nil {
		return err
	}
	err := write(f.path(name))
	if err == nil {
		err = errors.Join(syncPath(f.path(name)), f.sync())
	}
	if err != nil {
		_ = f.remove(ctx, name) // it only takes up space
	}
	return err
}

func (f localFolder) rename(_ context.Context, from, to string) error {
	if err := os.Rename(f.path(from), f.path(to)); err != nil {
		return err
	}
	return f.sync()
}

func (f localFolder) remove(_ context.Context, name string) error {
	if err := os.Remove(f.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (f localFolder) sync() error { return syncPath(string(f)) }

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// isWithin follows links, since a copied project's link may lead to the original's destination.
func isWithin(dir string, f folder) bool {
	local, isLocal := f.(localFolder)
	relative, err := filepath.Rel(resolved(dir), resolved(string(local)))
	return isLocal && err == nil && filepath.IsLocal(relative)
}

// resolved follows the links in as much of a path as exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil || filepath.Dir(path) == path {
		return target
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}
