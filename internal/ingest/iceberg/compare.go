package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"slices"

	iceberggo "github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/zeebo/xxh3"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/schema"
)

// Removed rows wait in memory, as hashes, for added ones to cancel them. Past heldRows, the files are read once for each
// share of the keys; past mostShares, reading the whole table is as cheap.
var heldRows int64 = 2 << 20

const (
	mostShares  = 4
	mostDeleted = 1 << 20
)

var errLarge = fmt.Errorf("%w: too much of the table was rewritten to compare", connector.ErrReload)

// comparison turns the files that differ between two snapshots into changes of rows.
type comparison struct {
	reader
	sink           connector.Sink
	removed, added fileSet
	// deleted has the keys that have left the files which both snapshots have, by their hashes.
	deleted map[xxh3.Uint128][]schema.Value
	// targets has the data files that some position delete files name.
	targets map[string]map[string]bool
	// grown is the least by which the number of rows has changed.
	grown  int64
	buffer []byte
}

func (r reader) compare(ctx context.Context, s span, sink connector.Sink) (err error) {
	c := &comparison{reader: r, sink: sink, deleted: map[xxh3.Uint128][]schema.Value{}, targets: map[string]map[string]bool{}}
	if c.added, err = r.plan(ctx, s.to); err != nil {
		return err
	}
	if c.removed, err = r.plan(ctx, s.from); err == nil {
		err = c.pairFiles(ctx, s.descends)
	}
	shares := 1 + c.removed.rows()/heldRows
	if shares > mostShares {
		return errLarge
	}
	for share := uint64(0); share < uint64(shares) && err == nil; share++ {
		err = c.pairRows(ctx, func(key xxh3.Uint128) bool { return key.Hi%uint64(shares) == share })
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: a file of the snapshot that was last read is gone", connector.ErrReload)
	} else if err != nil {
		return err
	}
	return sink.Grows(c.grown)
}

// pairFiles takes out of both sides the files that are the same in both, or have only lost rows.
func (c *comparison) pairFiles(ctx context.Context, descends bool) error {
	shared := map[string]map[string]iceberggo.DataFile{} // the deletes that each has gained; nil if it has lost any
	for path, now := range c.added {
		before, both := c.removed[path]
		if !both {
			continue
		}
		gained, gainedErr := c.deletesOnlyIn(ctx, now, before)
		lost, err := c.deletesOnlyIn(ctx, before, now)
		if err := errors.Join(gainedErr, err); err != nil {
			return err
		}
		if shared[path] = gained; len(lost) > 0 {
			shared[path] = nil
		}
	}
	if descends {
		if err := c.takeKeyDeletes(ctx, shared); err != nil {
			return err
		}
	}
	for path, gained := range shared {
		settled := gained != nil && len(gained) == 0
		if !settled {
			var err error
			if settled, err = c.takeLostRows(ctx, c.removed[path], c.added[path]); err != nil {
				return err
			}
		}
		if settled {
			delete(c.removed, path)
			delete(c.added, path)
		}
	}
	return nil
}

// deletesOnlyIn leaves out the position deletes that turn out to be for other files, which a manifest need not say.
func (c *comparison) deletesOnlyIn(ctx context.Context, file, other dataFile) (_ map[string]iceberggo.DataFile, err error) {
	deletes := file.deletes()
	for place := range other.deletes() {
		delete(deletes, place)
	}
	for place, candidate := range deletes {
		if candidate.ContentType() != iceberggo.EntryContentPosDeletes || candidate.FileFormat() != iceberggo.ParquetFile {
			continue
		}
		if c.targets[place] == nil {
			if c.targets[place], err = c.filesNamedBy(ctx, candidate); err != nil {
				return nil, fmt.Errorf("read %s: %w", candidate.FilePath(), err)
			}
		}
		if !c.targets[place][file[0].File.FilePath()] {
			delete(deletes, place)
		}
	}
	return deletes, nil
}

// takeKeyDeletes reads the equality deletes by key that are not confined to a partition, so that no data file is read for them.
// Being later than the shared files, they apply to all of those.
func (c *comparison) takeKeyDeletes(ctx context.Context, shared map[string]map[string]iceberggo.DataFile) error {
	var keyIDs []int
	for _, field := range c.keys().Fields {
		found, _ := c.table.Schema().FindFieldByName(field.Name)
		keyIDs = append(keyIDs, found.ID)
	}
	slices.Sort(keyIDs)
	tasks := map[string]table.FileScanTask{}
	for _, gained := range shared {
		for place, file := range gained {
			if len(file.Partition()) == 0 && slices.Equal(slices.Sorted(slices.Values(file.EqualityFieldIDs())), keyIDs) {
				tasks[place] = table.FileScanTask{File: file, Length: file.FileSizeBytes()}
			}
		}
	}
	for _, gained := range shared {
		maps.DeleteFunc(gained, func(place string, _ iceberggo.DataFile) bool { return tasks[place].File != nil })
	}
	return c.keys().eachRow(ctx, slices.Collect(maps.Values(tasks)), func(key []schema.Value) error {
		if c.deleted[c.hash(key, nil)] = slices.Clone(key); len(c.deleted) > mostDeleted {
			return errLarge
		}
		return nil
	})
}

// takeLostRows walks the keys of a file as it was and as it is, side by side. It reports false if a row has come back.
func (c *comparison) takeLostRows(ctx context.Context, before, now dataFile) (bool, error) {
	next, stop := iter.Pull2(c.keys().rows(ctx, now))
	defer stop()
	lost := map[xxh3.Uint128][]schema.Value{}
	kept, keptErr, more := next()
	err := c.keys().eachRow(ctx, before, func(key []schema.Value) error {
		if more && keptErr == nil && c.hash(key, nil) == c.hash(kept, nil) {
			kept, keptErr, more = next()
		} else if lost[c.hash(key, nil)] = slices.Clone(key); len(lost)+len(c.deleted) > mostDeleted {
			return errLarge
		}
		return keptErr
	})
	if err = errors.Join(err, keptErr); err != nil || more {
		return false, err
	}
	maps.Copy(c.deleted, lost)
	return true, nil
}

// pairRows gives the changes of the keys in one share. A row that was removed and added as it was gives none.
func (c *comparison) pairRows(ctx context.Context, inShare func(xxh3.Uint128) bool) error {
	gone, removed := map[xxh3.Uint128]uint64{}, c.removed.inOrder()
	err := c.eachRow(ctx, removed, func(values []schema.Value) error {
		if key := c.hash(values, c.Key); inShare(key) {
			gone[key] = c.hash(values, nil).Lo
			delete(c.deleted, key)
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = c.eachRow(ctx, c.added.inOrder(), func(values []schema.Value) error {
		key := c.hash(values, c.Key)
		if !inShare(key) {
			return nil
		}
		before, replaces := gone[key]
		if !replaces && c.deleted[key] == nil {
			c.grown++
		}
		delete(gone, key)
		delete(c.deleted, key)
		if replaces && before == c.hash(values, nil).Lo {
			return nil
		}
		return c.sink.Row(values)
	})
	if err == nil && len(gone) > 0 {
		err = c.keys().eachRow(ctx, removed, func(key []schema.Value) error {
			if _, left := gone[c.hash(key, nil)]; !left {
				return nil
			}
			c.grown--
			return c.sink.Delete(key)
		})
	}
	for hash, key := range c.deleted {
		if err == nil && inShare(hash) {
			c.grown, err = c.grown-1, c.sink.Delete(key)
		}
	}
	return err
}

// hash identifies the values at some positions, or all of them.
func (c *comparison) hash(values []schema.Value, positions []int) xxh3.Uint128 {
	c.buffer = c.buffer[:0]
	if positions == nil {
		for _, value := range values {
			c.buffer = appendValue(c.buffer, value)
		}
	}
	for _, at := range positions {
		c.buffer = appendValue(c.buffer, values[at])
	}
	return xxh3.Hash128(c.buffer)
}
