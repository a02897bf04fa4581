package lake

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/lake/index"
	"github.com/tarndata/tarn/internal/storage"
)

// On S3 every read waits for a round trip. So a lookup first works out all that it will read, and has that brought
// into the cache by many requests at once. The reads that follow are the same as on a local disk.

// remoteFiles is how many files on S3 are worked on at once.
const remoteFiles = 32

// prefetchEach passes over empty names, and fails only if the store does. Damage is left for the read that follows,
// which repairs or reports it.
func (t *Table) prefetchEach(ctx context.Context, names []string, wanted func(i int, file storage.File) ([]storage.Range, error)) error {
	return atOnce(ctx, remoteFiles, names, func(ctx context.Context, i int, name string) error {
		if name == "" {
			return nil
		}
		file, err := t.lake.files.Open(ctx, name)
		if err == nil {
			defer file.Close()
			var ranges []storage.Range
			if ranges, err = wanted(i, file); err == nil {
				err = prefetch(file, ranges...)
			}
		}
		if _, failed := errors.AsType[*fs.PathError](err); failed && !errors.Is(err, fs.ErrNotExist) {
			return t.unreadable(name, err)
		}
		return nil
	})
}

func prefetch(file storage.File, ranges ...storage.Range) error {
	if far, ok := file.(storage.Prefetcher); ok {
		return far.Prefetch(ranges)
	}
	return nil
}

// prefetchIndexes brings the blocks that probe will read.
func (t *Table) prefetchIndexes(ctx context.Context, files []*dataFile, question search) error {
	if !t.lake.readsRemotely() {
		return nil
	}
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = indexPath(file.Path, question.index)
	}
	return t.prefetchEach(ctx, names, func(i int, file storage.File) (ranges []storage.Range, err error) {
		err = index.Blocks(file, file.Size(), files[i].Checksum, question.ranges, t.fetchLimit(), func(offset, length int64) {
			ranges = append(ranges, storage.Range{Offset: offset, Length: length})
		})
		return ranges, err
	})
}

// prefetchRows brings the pages that hold some fields of the rows at each file's positions.
func (t *Table) prefetchRows(ctx context.Context, files []*dataFile, positions [][]uint32, fields ...[]datafile.Column) error {
	if !t.lake.readsRemotely() {
		return nil
	}
	ids := slices.Compact(slices.Sorted(slices.Values(idsOf(slices.Concat(fields...)))))
	names := make([]string, len(files))
	for i, file := range files {
		if len(positions[i]) > 0 {
			names[i] = file.Path
		}
	}
	return t.prefetchEach(ctx, names, func(i int, file storage.File) (ranges []storage.Range, err error) {
		reader, err := t.lake.fetcher(files[i], file)
		if err != nil {
			return nil, err
		}
		err = reader.Pages(ids, positions[i], func(offset, length int64) {
			ranges = append(ranges, storage.Range{Offset: offset, Length: length})
		})
		return ranges, err
	})
}

// openWhole is open for a file that is about to be read from end to end.
func (t *Table) openWhole(ctx context.Context, path string, info datafile.Info) (storage.File, error) {
	file, err := t.open(ctx, path, info)
	if err != nil {
		return nil, err
	}
	if err := prefetch(file, storage.Range{Length: info.Size}); err != nil {
		_ = file.Close()
		return nil, t.unreadable(path, err)
	}
	return file, nil
}
