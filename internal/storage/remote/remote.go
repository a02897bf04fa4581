// Package remote is a storage.FS on S3, read and written through a bounded cache on the local disk.
//
// It relies on files being written once: a copy in the cache is never checked against the store.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/semaphore"

	"github.com/tarndata/tarn/internal/storage"
	"github.com/tarndata/tarn/internal/storage/bucket"
)

// FS is a folder on S3.
type FS struct {
	bucket    *bucket.Bucket
	prefix    string
	cache     *cache
	downloads *semaphore.Weighted
	backlog   *semaphore.Weighted // bytes that are closed and not yet uploaded
	whole     sync.Map            // by name, the cached file as it was when all its blocks were last found right

	mutex   sync.Mutex
	uploads map[string]*upload // those under way, and those that failed
}

// New opens s3://bucket/folder, with a cache of at most cacheBytes in a local folder. It makes no request.
func New(url, cacheFolder string, cacheBytes int64) (*FS, error) {
	opened, prefix, err := bucket.OpenFolder(url)
	if err != nil {
		return nil, err
	}
	return &FS{bucket: opened, prefix: prefix, cache: &cache{folder: cacheFolder, bound: cacheBytes},
		downloads: semaphore.NewWeighted(bucket.Connections), backlog: semaphore.NewWeighted(backlogBytes), uploads: map[string]*upload{}}, nil
}

// Location implements storage.FS.
func (f *FS) Location(name string) string {
	return strings.TrimSuffix(f.bucket.URL(f.prefix+name), "/")
}

func (f *FS) checkName(name string) error {
	if !fs.ValidPath(name) || name == "." {
		return fmt.Errorf("%q is outside %s", name, f.Location(""))
	}
	return nil
}

func (f *FS) cacheKey(name string) string {
	return fmt.Sprintf("%x", xxh3.HashString128(f.Location(name)).Bytes())
}

// cacheFailure keeps a fault of the local disk from reading as a file that the store has lost.
func (f *FS) cacheFailure(name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "cache", Path: f.Location(name), Err: errors.New(err.Error() + "; make room for " + f.cache.folder + ", or remove it")}
}

// Remove implements storage.FS.
func (f *FS) Remove(ctx context.Context, name string) error {
	if err := f.checkName(name); err != nil {
		return err
	}
	f.cancelUpload(name)
	return errors.Join(f.Forget(name), f.bucket.Delete(ctx, f.prefix+name))
}

// List implements storage.FS. It leaves out objects whose keys are not names of files, which no FS wrote.
func (f *FS) List(ctx context.Context, folder string) (entries []storage.Entry, err error) {
	if err := f.checkName(folder); err != nil {
		return nil, err
	}
	if err := f.awaitUploads(ctx); err != nil {
		return nil, err
	}
	err = f.bucket.List(ctx, f.prefix+folder+"/", bucket.Deep, func(object bucket.Object) {
		if name := object.Key[len(f.prefix):]; fs.ValidPath(name) {
			entries = append(entries, storage.Entry{Name: name, Size: object.Size, Modified: object.Modified})
		}
	})
	return entries, err
}

// Forget drops the cached copy of a file, so that the next read asks the store.
func (f *FS) Forget(name string) error {
	f.whole.Delete(name)
	return f.cacheFailure(name, f.cache.forget(f.cacheKey(name)))
}

// StartEpoch empties the cache of all but open files, once for each new epoch.
func (f *FS) StartEpoch(epoch string) error { return f.cacheFailure("", f.cache.startEpoch(epoch)) }

// AbortUploads removes what killed processes had uploaded of large files below a folder. Nobody may be writing there.
func (f *FS) AbortUploads(ctx context.Context, folder string) error {
	if err := errors.Join(f.checkName(folder), f.awaitUploads(ctx)); err != nil {
		return err
	}
	return f.bucket.AbortUploads(ctx, f.prefix+folder+"/")
}

// Close implements storage.FS.
func (f *FS) Close() error { return f.awaitUploads(context.Background()) }
