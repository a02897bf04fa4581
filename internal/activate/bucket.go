package activate

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/storage/bucket"
)

// bucketFolder is a folder on S3.
type bucketFolder struct {
	bucket *bucket.Bucket
	prefix string
	state  string // the project's lake folder, which holds a file until it is uploaded
}

func (f *bucketFolder) list(ctx context.Context, prefix string) (names []string, err error) {
	err = f.bucket.List(ctx, f.prefix+prefix, bucket.Shallow, func(object bucket.Object) { names = append(names, object.Key[len(f.prefix):]) })
	return names, err
}

func (f *bucketFolder) store(ctx context.Context, name string, write func(string) error) error {
	temporary, remove, err := lake.TempFolder(f.state)
	if err != nil {
		return err
	}
	defer remove()
	path := filepath.Join(temporary, "upload")
	if err := write(path); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return f.bucket.Put(ctx, f.prefix+name, file, info.Size())
}

// rename is a copy and then a removal. After a crash between them it does not copy again, unless the copy's reader
// has taken it away: then the same content appears once more under the same name.
func (f *bucketFolder) rename(ctx context.Context, from, to string) error {
	found := map[string]bucket.Object{}
	for _, name := range []string{to, from} {
		if err := f.bucket.List(ctx, f.prefix+name, bucket.Shallow, func(object bucket.Object) { found[object.Key] = object }); err != nil {
			return err
		}
	}
	source, stored := found[f.prefix+from]
	if copied, exists := found[f.prefix+to]; exists && (!stored || copied.Size == source.Size) {
		return f.remove(ctx, from)
	}
	if !stored {
		return &fs.PathError{Op: "rename", Path: f.bucket.URL(f.prefix + from), Err: fs.ErrNotExist}
	}
	if err := f.bucket.Copy(ctx, source, f.prefix+to); err != nil {
		return err
	}
	return f.remove(ctx, from)
}

func (f *bucketFolder) remove(ctx context.Context, name string) error {
	return f.bucket.Delete(ctx, f.prefix+name)
}

func (f *bucketFolder) sync() error { return nil }
