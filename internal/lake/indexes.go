package lake

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/column"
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
	// Sorted, with a direction for each field, asks instead for a Walker in their order.
	Sorted []change.Direction
}

// resolveIndex gives the index that serves a request. The key's serves any fields that include the key.
func resolveIndex(snapshot *catalog.Snapshot, request Index) (catalog.Index, error) {
	fields, err := findColumns(snapshot, request.Fields)
	if err != nil {
		return catalog.Index{}, err
	}
	if request.Sorted != nil {
		return catalog.Index{FieldIDs: idsOf(fields), Sorted: request.Sorted}, nil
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
	return a.Ordered == b.Ordered && slices.Equal(a.FieldIDs, b.FieldIDs) && slices.Equal(a.Sorted, b.Sorted)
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
func (l *Lake) EnsureIndexes(ctx context.Context, t *Table, indexes []Index) error {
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

// indexBuilder makes one index of one file after another.
type indexBuilder struct {
	entries index.Builder
	sorted  index.SortedBuilder
	spec    catalog.Index
	columns []int // where each of its fields is in a batch
	ofDays  bool
	rows    uint32

	digests, hashes []uint64
}

func newIndexBuilder(spec catalog.Index, columns []datafile.Column) *indexBuilder {
	b := &indexBuilder{spec: spec}
	for _, id := range spec.FieldIDs {
		b.columns = append(b.columns, slices.Index(idsOf(columns), id))
	}
	b.ofDays = columns[b.columns[0]].Type.Kind == schema.KindDate
	return b
}

// hash gives a hash of each row's fields, which lasts until the next call.
func (b *indexBuilder) hash(batch column.Batch) []uint64 {
	b.hashes = append(b.hashes[:0], make([]uint64, batch.Rows())...)
	for _, i := range b.columns {
		b.digests = datafile.AppendDigests(b.digests[:0], &batch[i])
		for row, digest := range b.digests {
			b.hashes[row] = index.Mix(b.hashes[row], digest)
		}
	}
	return b.hashes
}

// add takes the next rows.
func (b *indexBuilder) add(batch column.Batch) {
	switch {
	case b.spec.Sorted != nil:
		var fields column.Batch
		for _, i := range b.columns {
			fields = append(fields, batch[i])
		}
		for _, key := range change.Of(fields).SortKeys(b.spec.Sorted) {
			b.sorted.Add(key)
		}
	case b.spec.Ordered:
		b.digests = datafile.AppendDigests(b.digests[:0], &batch[b.columns[0]])
		for row, number := range b.digests {
			if number != datafile.NullDigest {
				b.entries.Add(orderedCode(int64(number), b.ofDays), b.rows+uint32(row))
			}
		}
	default:
		for row, hash := range b.hash(batch) {
			b.entries.Add(index.HashCode(hash), b.rows+uint32(row))
		}
	}
	b.rows += uint32(batch.Rows())
}

// finish gives the index of the file with that checksum, and starts the next.
func (b *indexBuilder) finish(checksum uint32) []byte {
	if b.rows = 0; b.spec.Sorted != nil {
		return b.sorted.Finish(checksum)
	}
	return b.entries.Finish(checksum)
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
	stored, err := t.lake.files.Open(ctx, indexPath(file.Path, spec))
	if err == nil {
		err = index.Search(stored, stored.Size(), file.Checksum, ranges, found)
		_ = stored.Close()
	}
	if err != nil {
		built, err := t.rebuildIndex(ctx, file, spec)
		if err != nil {
			return nil, err
		}
		positions = nil
		if err := index.Search(bytes.NewReader(built), int64(len(built)), file.Checksum, ranges, found); err != nil {
			return nil, err
		}
	}
	slices.Sort(positions)
	return positions, nil
}

// indexBuilds bounds how many indexes are being built, since each is held in memory.
var indexBuilds = make(chan struct{}, 2)

func (t *Table) rebuildIndex(ctx context.Context, file *dataFile, spec catalog.Index) ([]byte, error) {
	indexBuilds <- struct{}{}
	defer func() { <-indexBuilds }()
	if err := t.verify(ctx, file.Path, file.Info); err != nil {
		return nil, err
	}
	fields := indexedFields(t.snapshot, spec)
	builder := newIndexBuilder(spec, fields)
	err := t.eachBatch(ctx, file.File, fields, func(batch column.Batch) error {
		builder.add(batch)
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	built := builder.finish(file.Checksum)
	_ = storage.WriteBytes(ctx, t.lake.files, indexPath(file.Path, spec), built) // only a cache: a full or read-only disk must not fail a read
	return built, nil
}

func indexedFields(snapshot *catalog.Snapshot, spec catalog.Index) (fields []datafile.Column) {
	all := columnsOf(snapshot)
	for _, id := range spec.FieldIDs {
		fields = append(fields, all[slices.Index(snapshot.FieldIDs, id)])
	}
	return fields
}

// indexName tells a table's indexes apart. Files are named after it, so it is fixed.
func indexName(spec catalog.Index) string {
	if spec.Sorted != nil {
		return fmt.Sprint(spec.FieldIDs, spec.Sorted)
	}
	return fmt.Sprint(spec.FieldIDs, spec.Ordered)
}
