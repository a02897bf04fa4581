package lake

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/engine/duck"
	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/lake/index"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/storage"
)

// Index asks for lookups by some fields to be fast, or with Ordered for Between on one date or datetime.
// The key is always indexed.
type Index struct {
	Fields  []string
	Ordered bool
}

// resolveIndex gives the index that serves a request. The key's serves any fields that include the key.
func resolveIndex(snapshot *catalog.Snapshot, request Index) (catalog.Index, error) {
	fields, err := findColumns(snapshot, request.Fields)
	if err != nil {
		return catalog.Index{}, err
	}
	ids := slices.Compact(slices.Sorted(slices.Values(idsOf(fields))))
	if request.Ordered {
		if len(fields) != 1 || !fields[0].Type.IsTime() {
			return catalog.Index{}, fmt.Errorf("an ordered index of %s needs one date or datetime, not %v", snapshot.Schema.Name, request.Fields)
		}
	} else if key := keyIDs(snapshot); len(key) > 0 && containsAll(ids, key) {
		ids = key
	}
	return catalog.Index{FieldIDs: ids, Ordered: request.Ordered}, nil
}

// keyIDs are the ids of the key's fields, in ascending order.
func keyIDs(snapshot *catalog.Snapshot) []int {
	var ids []int
	for _, name := range snapshot.Schema.Key {
		ids = append(ids, snapshot.FieldIDs[snapshot.Schema.Index(name)])
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func containsAll(set, members []int) bool {
	return !slices.ContainsFunc(members, func(member int) bool { return !slices.Contains(set, member) })
}

func sameIndex(a, b catalog.Index) bool {
	return a.Ordered == b.Ordered && slices.Equal(a.FieldIDs, b.FieldIDs)
}

// mergeIndexes gives the known indexes whose fields still exist, the key's and those requested, each once.
func mergeIndexes(snapshot *catalog.Snapshot, known []catalog.Index, requests []Index) ([]catalog.Index, error) {
	merged := slices.DeleteFunc(append([]catalog.Index{}, known...), func(i catalog.Index) bool { return !containsAll(snapshot.FieldIDs, i.FieldIDs) })
	for _, request := range append([]Index{{Fields: snapshot.Schema.Key}}, requests...) {
		resolved, err := resolveIndex(snapshot, request)
		if err != nil {
			return nil, err
		}
		if len(resolved.FieldIDs) > 0 && !slices.ContainsFunc(merged, func(i catalog.Index) bool { return sameIndex(i, resolved) }) {
			merged = append(merged, resolved)
		}
	}
	return merged, nil
}

func (t *Table) knownIndexes() []catalog.Index {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.indexes
}

// EnsureIndexes builds the indexes that a table does not have yet, and has later data files get them as they are
// written. It costs nothing when the table has them all.
func (l *Lake) EnsureIndexes(ctx context.Context, _ *duck.Session, t *Table, indexes []Index) error {
	known := t.knownIndexes()
	merged, err := mergeIndexes(t.snapshot, known, indexes)
	if err != nil || slices.EqualFunc(merged, known, sameIndex) {
		return err
	}
	if err := t.buildNewIndexes(ctx, known, merged); err != nil {
		return err
	}
	if err := l.catalog.SetIndexes(ctx, t.UUID, merged); err != nil {
		return err
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.indexes = merged
	return nil
}

func (t *Table) buildNewIndexes(ctx context.Context, known, wanted []catalog.Index) error {
	c, err := t.contents(ctx)
	if err != nil {
		return err
	}
	return inParallel(ctx, c.data, func(ctx context.Context, _ int, file *dataFile) error {
		for _, spec := range wanted {
			if slices.ContainsFunc(known, func(i catalog.Index) bool { return sameIndex(i, spec) }) {
				continue
			}
			if _, err := t.search(ctx, file, spec, nil, 0); err != nil {
				return err
			}
		}
		return nil
	})
}

// indexBuilder makes one index from the digests of its fields.
type indexBuilder struct {
	index.Builder
	spec    catalog.Index
	columns []int // where each of its fields is among the digests
	ofDays  bool
	rows    uint32
}

func newIndexBuilder(spec catalog.Index, columns []datafile.Column) *indexBuilder {
	b := &indexBuilder{spec: spec}
	for _, id := range spec.FieldIDs {
		b.columns = append(b.columns, slices.Index(idsOf(columns), id))
	}
	b.ofDays = columns[b.columns[0]].Type.Kind == schema.KindDate
	return b
}

// add takes the next rows.
func (b *indexBuilder) add(digests [][]uint64) {
	for row, first := range digests[b.columns[0]] {
		switch {
		case !b.spec.Ordered:
			var hash uint64
			for _, column := range b.columns {
				hash = index.Mix(hash, digests[column][row])
			}
			b.Add(index.HashCode(hash), b.rows)
		case first != datafile.NullDigest:
			b.Add(orderedCode(int64(first), b.ofDays), b.rows)
		}
		b.rows++
	}
}

func orderedCode(number int64, ofDays bool) uint32 {
	if ofDays {
		return index.DayCode(number)
	}
	return index.InstantCode(number)
}

// search finds a data file's living rows whose codes lie in the ranges, in order; past limit it finds only one more.
// An index that cannot be read is built again.
func (t *Table) search(ctx context.Context, file *dataFile, spec catalog.Index, ranges []index.Range, limit int64) ([]uint32, error) {
	var positions []uint32
	found := func(position uint32) bool {
		if !file.isDeleted(position) {
			positions = append(positions, position)
		}
		return int64(len(positions)) <= limit
	}
	path := indexPath(file.Path, spec)
	stored, err := t.lake.files.Open(ctx, path)
	if err == nil {
		err = index.Search(stored, stored.Size(), file.Checksum, ranges, found)
		_ = stored.Close()
	}
	if err != nil {
		built, err := t.buildIndex(ctx, file, spec)
		if err != nil {
			return nil, err
		}
		_ = storage.WriteBytes(ctx, t.lake.files, path, built) // only a cache: a full or read-only disk must not fail a read
		positions = nil
		if err := index.Search(bytes.NewReader(built), int64(len(built)), file.Checksum, ranges, found); err != nil {
			return nil, err
		}
	}
	slices.Sort(positions)
	return positions, nil
}

func (t *Table) buildIndex(ctx context.Context, file *dataFile, spec catalog.Index) ([]byte, error) {
	if err := t.verify(ctx, file.Path, file.Info); err != nil {
		return nil, err
	}
	columns := columnsOf(t.snapshot)
	builder := newIndexBuilder(spec, columns)
	err := t.readData(ctx, file.File, func(reader *datafile.Reader) error {
		cursors, digests := map[int]*datafile.Cursor{}, make([][]uint64, len(columns))
		for _, i := range builder.columns {
			cursors[i] = reader.FieldCursor(columns[i])
			defer cursors[i].Close()
		}
		for left, step := int(file.Rows), reader.SliceRows(); left > 0 && ctx.Err() == nil; left -= step {
			for i, cursor := range cursors {
				digests[i] = digests[i][:0]
				err := cursor.Read(min(left, step), func(values []datafile.Value) error {
					for _, v := range values {
						digests[i] = append(digests[i], datafile.Digest(v))
					}
					return nil
				})
				if err != nil {
					return t.unreadable(file.Path, err)
				}
			}
			builder.add(digests)
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	return builder.Finish(file.Checksum), nil
}
