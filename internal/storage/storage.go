// Package storage holds the lake's files: written once, read by range, and durable only when asked.
package storage

import (
	"context"
	"errors"
	"io"
	"time"
)

// FS is a tree of files. Names are relative, with forward slashes, and cannot leave the tree.
// It is safe for concurrent use.
type FS interface {
	// Create starts a file, replacing any of that name. A power cut may lose or cut it until Sync.
	Create(ctx context.Context, name string) (io.WriteCloser, error)
	// Sync makes closed files durable, with the folders that lead to them.
	Sync(ctx context.Context, names []string) error
	// Open fails with fs.ErrNotExist for a missing file.
	Open(ctx context.Context, name string) (File, error)
	// Remove deletes a file, if it exists.
	Remove(ctx context.Context, name string) error
	// List gives every file below a folder, which need not exist.
	List(ctx context.Context, folder string) ([]Entry, error)
	// Location is the absolute name by which people and other engines know a file.
	Location(name string) string
	// Hold gives a local path at which the embedded engine can read a whole file, until it is released.
	Hold(ctx context.Context, name string) (path string, release func(), err error)
	// Close waits for work in the background.
	Close() error
}

// File is an open file.
type File interface {
	io.ReaderAt
	io.Closer
	Size() int64
	ModTime() time.Time
}

// Range is some bytes of a file.
type Range struct{ Offset, Length int64 }

// Prefetcher is a File for which each read may be a request.
type Prefetcher interface {
	// Prefetch brings ranges near, many at a time, so that reading them waits for nothing.
	Prefetch([]Range) error
}

// Entry is one listed file.
type Entry struct {
	Name     string
	Size     int64
	Modified time.Time
}

// Write creates a file from what fill writes.
func Write(ctx context.Context, files FS, name string, fill func(io.Writer) error) error {
	out, err := files.Create(ctx, name)
	if err != nil {
		return err
	}
	return errors.Join(fill(out), out.Close())
}

// WriteBytes creates a file with the given content.
func WriteBytes(ctx context.Context, files FS, name string, content []byte) error {
	return Write(ctx, files, name, func(out io.Writer) error {
		_, err := out.Write(content)
		return err
	})
}
