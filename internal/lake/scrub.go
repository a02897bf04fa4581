package lake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/schema"
)

// Scrubbing takes some rows out of a table's past, and leaves every version otherwise as it was. Each file that holds one
// is written again without it, and takes the old file's place in every snapshot. Rows behind it move up, so the deletes
// and logs that name them are written again too.

// Sieve marks the rows to take out. Fields go by their present names, and dropped ones by their last.
type Sieve interface {
	Catches(fields []string, rows *change.Set) []bool
}

// scrub is one table's.
type scrub struct {
	*draft // holds the files that are written
	table  *Table
	sieve  Sieve
	known  []catalog.KnownFile
	shapes []*catalog.Snapshot // one for each schema that is kept, oldest first
	// gone has the positions that leave each data file, by its old name.
	gone   rowSet
	result catalog.Scrub
	rows   int64
}

// Scrub takes out of a table's past the rows that the sieve catches, and counts them. Present rows stay, and the table
// must have no tail. The old files remain until Forget. The caller has the lock.
func (l *Lake) Scrub(ctx context.Context, t *Table, sieve Sieve) (rows int64, err error) {
	if t.Unflushed() > 0 {
		return 0, fmt.Errorf("%s: %w", t.Schema.Name, ErrUnflushed)
	}
	l.writing.RLock()
	defer l.writing.RUnlock()
	s := &scrub{table: t, sieve: sieve, gone: rowSet{}}
	s.result = catalog.Scrub{Files: map[string]catalog.File{}, Deletes: map[string][]byte{}, Fewer: map[int64]catalog.Counts{}}
	if s.known, err = t.reader.EveryFile(ctx, t.UUID); err != nil {
		return 0, err
	}
	if s.shapes, err = t.reader.Shapes(ctx, t.UUID); err != nil {
		return 0, err
	}
	if s.draft, err = l.newDraft(ctx, t, *t.snapshot); err != nil {
		return 0, err
	}
	if err = s.rewriteAll(ctx); err == nil && len(s.result.Files) > 0 {
		if err = l.syncDrafts(ctx, []*draft{s.draft}); err == nil {
			s.next.Location = "" // so that its Iceberg metadata is written again
			s.result.Base, s.result.Next = t.snapshot, s.next
			if err = l.catalog.Scrub(ctx, s.result); err == nil {
				s.finish(ctx)
			}
			return s.rows, err
		}
	}
	if s.discard(ctx); err != nil {
		return 0, fmt.Errorf("take rows out of the past of %s: %w", t.Schema.Name, err)
	}
	return 0, nil
}

func (s *scrub) rewriteAll(ctx context.Context) error {
	_, parts, err := s.table.reader.Commits(ctx, s.table.UUID, 0, s.table.Version)
	if err != nil {
		return err
	}
	versions := map[string]int64{}
	for _, part := range parts {
		versions[part.Path] = part.Version
	}
	for _, file := range s.known {
		if file.Kind == catalog.DataFile && err == nil {
			err = s.rewriteData(ctx, file.File, versions[file.Path])
		}
	}
	for _, file := range s.known {
		switch {
		case err != nil:
		case file.Kind == catalog.DeleteFile:
			err = s.renumberDeletes(file.File)
		case isLog(file.File):
			err = s.rewriteLog(ctx, file)
		case file.Kind == catalog.FeedFile:
			err = s.rewriteFeed(ctx, file.File, versions[file.Path])
		}
	}
	return err
}

// shapeOf is the earliest schema that any kept version reads a file in. Fields that were dropped before it go now.
func (s *scrub) shapeOf(file catalog.File) *catalog.Snapshot {
	return s.shapes[slices.IndexFunc(s.shapes, func(shape *catalog.Snapshot) bool { return shape.SchemaID >= file.SchemaID })]
}

// catches asks the sieve about rows that start with those fields.
func (s *scrub) catches(ids []int, rows *change.Set) []bool {
	names := make([]string, len(ids))
	for _, shape := range s.shapes {
		for i, id := range ids {
			if at := slices.Index(shape.FieldIDs, id); at >= 0 {
				names[i] = shape.Schema.Fields[at].Name
			}
		}
	}
	return s.sieve.Catches(names, rows)
}

// findGone judges the rows of a data file that are not present: its deleted ones, or all if the table no longer has it.
func (s *scrub) findGone(ctx context.Context, file catalog.File, shape *catalog.Snapshot) (*roaring.Bitmap, error) {
	gone, fields := roaring.New(), columnsOf(shape)
	at := slices.IndexFunc(s.data, func(present *dataFile) bool { return present.Path == file.Path })
	if at < 0 {
		first := 0
		return gone, s.table.eachBatch(ctx, file, fields, func(batch column.Batch) error {
			for row, caught := range s.catches(shape.FieldIDs, change.Of(batch)) {
				if caught {
					gone.AddInt(first + row)
				}
			}
			first += batch.Rows()
			return ctx.Err()
		})
	}
	batches := splitIntoBatches(s.data[at:at+1], deletedPositions(s.data[at:at+1]))
	defer closeBatches(batches)
	for _, b := range batches {
		rows, err := s.table.fetchBatch(ctx, b, search{}, fields, false)
		if err != nil {
			return nil, err
		}
		for row, caught := range s.catches(shape.FieldIDs, change.Of(rows)) {
			if caught {
				gone.Add(b.positions[row])
			}
		}
	}
	return gone, nil
}

// rewriteData is given the version whose feed the file is, or 0.
func (s *scrub) rewriteData(ctx context.Context, file catalog.File, version int64) error {
	shape := s.shapeOf(file)
	gone, err := s.findGone(ctx, file, shape)
	if err != nil || gone.IsEmpty() {
		return err
	}
	s.gone[path.Base(file.Path)], s.rows = gone, s.rows+int64(gone.GetCardinality())
	if version > 0 {
		s.fewer(version, catalog.Counts{Inserted: int64(gone.GetCardinality())})
	}
	fields := columnsOf(shape)
	var builders []*indexBuilder
	for _, spec := range s.indexes {
		if containsAll(shape.FieldIDs, spec.FieldIDs) && slices.ContainsFunc(s.data, func(present *dataFile) bool { return present.Path == file.Path }) {
			builders = append(builders, newIndexBuilder(spec, fields))
		}
	}
	leaving, first := gone.Iterator(), 0
	next, err := s.copyFile(ctx, file, shape, fields, func(batch column.Batch) column.Batch {
		kept := slices.Repeat([]bool{true}, batch.Rows())
		for leaving.HasNext() && int(leaving.PeekNext()) < first+len(kept) {
			kept[int(leaving.Next())-first] = false
		}
		first += len(kept)
		batch.Keep(kept)
		for _, builder := range builders {
			builder.add(batch)
		}
		return batch
	})
	for _, builder := range builders {
		if err == nil {
			err = s.writeBytes(ctx, indexPath(next.Path, builder.spec), builder.finish(next.Checksum))
		}
	}
	return err
}

// successor names the file that takes another's place.
func (s *scrub) successor(file catalog.File) catalog.File {
	file.Path = newPath(s.next, path.Base(path.Dir(file.Path)), path.Ext(file.Path))
	return file
}

// copyFile writes a Parquet file again, with each batch as filter leaves it.
func (s *scrub) copyFile(ctx context.Context, file catalog.File, shape *catalog.Snapshot, fields []datafile.Column, filter func(column.Batch) column.Batch) (catalog.File, error) {
	next := s.successor(file)
	next.SchemaID = shape.SchemaID
	if err := s.table.verify(ctx, file.Path, file.Info); err != nil { // damage must not pass into a new file, under a new checksum
		return next, err
	}
	err := s.write(ctx, next.Path, func(out io.Writer) error {
		writer := datafile.NewWriter(out, fields)
		err := s.table.eachBatch(ctx, file, fields, func(batch column.Batch) error {
			return errors.Join(writer.Append(filter(batch)), ctx.Err())
		})
		if err == nil {
			next.Info, err = writer.Close()
		}
		return err
	})
	s.result.Files[file.Path] = next
	return next, err
}

func (s *scrub) fewer(version int64, by catalog.Counts) {
	total := s.result.Fewer[version]
	s.result.Fewer[version] = catalog.Counts{Inserted: total.Inserted + by.Inserted, Updated: total.Updated + by.Updated, Deleted: total.Deleted + by.Deleted}
}

func (s *scrub) renumberDeletes(file catalog.File) error {
	rows, err := decodeRowSet(file.Deleted)
	if err != nil {
		return s.table.catalogDamaged(err)
	}
	changed := false
	for name, gone := range s.gone {
		if rows[name] == nil {
			continue
		}
		renumbered, passed, before := roaring.New(), uint32(0), gone.Iterator()
		for position := range roaring.Values(roaring.AndNot(rows[name], gone)) {
			for ; before.HasNext() && before.PeekNext() < position; before.Next() {
				passed++
			}
			renumbered.Add(position - passed)
		}
		if delete(rows, name); !renumbered.IsEmpty() {
			rows[path.Base(s.result.Files[path.Join(s.next.Folder, dataFolder, name)].Path)] = renumbered
		}
		changed = true
	}
	if changed {
		s.result.Deletes[file.Path], err = rows.encode()
	}
	return err
}

// Forget ends an erasure. It removes the past of dropped tables and of state, with the deleted rows of the state that is
// chosen, the reports' texts that may quote rows, and every file and page that nothing needs. The caller has the lock.
// It waits a while for open views, and fails if they stay open.
func (l *Lake) Forget(ctx context.Context, chosen func(*Table) bool) error {
	var report MaintainReport
	isChosen := func(t *Table) bool { return t.Schema.Name.Layer == schema.State && chosen(t) }
	err := errors.Join(l.Flush(ctx, everyTable), l.compactAll(ctx, purging, isChosen, nil, &report), l.compactAll(ctx, relocating, everyTable, nil, &report))
	if err == nil {
		err = errors.Join(l.expireUnseen(ctx), l.catalog.ExpireScrubbedMetadata(ctx), l.catalog.RedactQuotes(ctx), l.removeLocalFiles(ctx, spillFolder), os.RemoveAll(l.local.Location(retiredFolder)))
	}
	if err == nil {
		err = l.removeExpired(ctx, true, &report)
	}
	if err == nil {
		err = errors.Join(l.giveBack(ctx), l.purgeCopies(ctx))
	}
	return err
}

// expireUnseen expires the past that nobody can ask for by time: that of state, and of tables that were dropped.
func (l *Lake) expireUnseen(ctx context.Context) error {
	reader, err := l.catalog.Read(ctx)
	if err != nil {
		return err
	}
	uuids, droppedErr := reader.Dropped(ctx)
	snapshots, err := reader.Snapshots(ctx, reader.Position)
	reader.Close()
	horizons := map[string]int64{}
	for _, snapshot := range snapshots {
		if snapshot.Schema.Name.Layer == schema.State {
			uuids = append(uuids, snapshot.UUID)
		}
	}
	for _, uuid := range uuids {
		horizons[uuid] = reader.Position
	}
	if err := errors.Join(err, droppedErr); err != nil {
		return err
	}
	return l.catalog.ExpireUnseen(ctx, horizons)
}
