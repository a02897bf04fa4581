package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// Syncs that run together share the file system's journal commit.
const concurrentSyncs = 32

// Local is an FS in a folder of this machine.
type Local struct {
	root string
}

// NewLocal opens a folder, making it if need be. Every path to one folder gives the same locations.
func NewLocal(root string) (*Local, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	if err := MakePrivate(root); err != nil {
		return nil, err
	}
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return nil, err
	}
	return &Local{root}, nil
}

// MakePrivate makes a folder that no other account can enter. One that exists keeps the mode that its owner gave it.
func MakePrivate(folder string) error {
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(folder), 0o777); err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	return syncPath(filepath.Dir(folder))
}

// Location implements FS.
func (l *Local) Location(name string) string { return filepath.Join(l.root, filepath.FromSlash(name)) }

// Hold implements FS.
func (l *Local) Hold(ctx context.Context, name string) (path string, release func(), err error) {
	path, err = l.LocalPath(ctx, name)
	return path, func() {}, err
}

// Close implements FS.
func (l *Local) Close() error { return nil }

// LocalPath is Location for a name that may not leave the folder.
func (l *Local) LocalPath(ctx context.Context, name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%q is outside %s", name, l.root)
	}
	return l.Location(name), ctx.Err()
}

// Create implements FS.
func (l *Local) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	target, err := l.LocalPath(ctx, name)
	if err != nil {
		return nil, err
	}
	const attempts = 10 // another process may prune the folder or make the file in between
	for attempt := 1; ; attempt++ {
		file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		switch {
		case err == nil:
			return file, nil
		case attempt == attempts:
		case errors.Is(err, fs.ErrNotExist):
			err = os.MkdirAll(filepath.Dir(target), 0o777)
		case errors.Is(err, fs.ErrExist):
			err = os.Remove(target) // never truncate: a copy of the lake may share the file by a hard link
		}
		if err != nil && (attempt == attempts || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
	}
}

// Sync implements FS.
func (l *Local) Sync(ctx context.Context, names []string) error {
	var group errgroup.Group
	group.SetLimit(concurrentSyncs)
	seen := map[string]bool{}
	for _, name := range names {
		for ; !seen[name]; name = path.Dir(name) {
			seen[name] = true
			target, err := l.LocalPath(ctx, name)
			if err != nil {
				return errors.Join(err, group.Wait())
			}
			group.Go(func() error { return syncPath(target) })
		}
	}
	return group.Wait()
}

func syncPath(target string) error {
	file, err := os.Open(target)
	if err != nil {
		return err
	}
	err = file.Sync()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil // some file systems cannot sync a folder
	}
	return errors.Join(err, file.Close())
}

type localFile struct {
	*os.File
	info fs.FileInfo
}

func (f localFile) Size() int64        { return f.info.Size() }
func (f localFile) ModTime() time.Time { return f.info.ModTime() }

// Open implements FS.
func (l *Local) Open(ctx context.Context, name string) (File, error) {
	target, err := l.LocalPath(ctx, name)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(target)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return localFile{file, info}, nil
}

// Remove implements FS. It also prunes the folders that it leaves empty.
func (l *Local) Remove(ctx context.Context, name string) error {
	target, err := l.LocalPath(ctx, name)
	if err != nil {
		return err
	}
	if err := os.Remove(target); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	l.prune(path.Dir(name))
	return nil
}

// prune removes a folder and its parents, up to the first that is not empty.
func (l *Local) prune(folder string) {
	for folder != "." && syscall.Rmdir(l.Location(folder)) == nil {
		folder = path.Dir(folder)
	}
}

// List implements FS. It does not follow symbolic links.
func (l *Local) List(ctx context.Context, folder string) ([]Entry, error) {
	start, err := l.LocalPath(ctx, folder)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	err = filepath.WalkDir(start, func(found string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil && entry.Type().IsRegular() {
			info, err = entry.Info()
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || info == nil {
			return err
		}
		name, err := filepath.Rel(l.root, found)
		entries = append(entries, Entry{filepath.ToSlash(name), info.Size(), info.ModTime()})
		return errors.Join(err, ctx.Err())
	})
	return entries, err
}
