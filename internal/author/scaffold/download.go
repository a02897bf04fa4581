package scaffold

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/storage/bucket"
)

// localCopy gives a path at which a file can be read until done is called: its own, or a download's if it is on S3.
func localCopy(ctx context.Context, dir, location string) (path string, done func(), err error) {
	if !bucket.IsURL(location) {
		return location, func() {}, nil
	}
	opened, key, err := bucket.Open(location)
	if err != nil {
		return "", nil, err
	}
	folder, done, err := lake.TempFolder(filepath.Join(dir, project.StateDir))
	if err != nil {
		return "", nil, err
	}
	path, err = filepath.Join(folder, ingest.LocalName(key)), fs.ErrNotExist
	if key != "" && !strings.HasSuffix(key, "/") {
		err = opened.DownloadFile(ctx, bucket.Object{Key: key}, path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s: there is no such object; name one file, and widen files: to a pattern afterwards", location)
	}
	if err != nil {
		done()
		return "", nil, err
	}
	return path, done, nil
}
