package lake

import (
	"context"
	"io"
	"path"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/storage"
)

// draft is a table's next snapshot while its files are being written. Steps and housekeeping both commit drafts.
type draft struct {
	lake *Lake
	base *Table // nil for a new table
	next *catalog.Snapshot
	fileSet
	indexes        []catalog.Index
	added, removed []catalog.File
	created        []string // every file begun, indexes too
	marker         string
	removesRows    bool
	// folded is the base's tail, if it had one, and log where its entries went. carried has its deletions until they are written.
	folded  *tail
	log     *catalog.FeedPart
	carried rowSet
}

// newDraft starts from a table's files and tail, and a copy of its snapshot or a new one. Commit or discard it.
func (l *Lake) newDraft(ctx context.Context, base *Table, next catalog.Snapshot) (_ *draft, err error) {
	next.Sequence, next.Tail = next.Sequence+1, catalog.Tail{}
	d := &draft{lake: l, base: base, next: &next}
	var c *contents
	if base != nil {
		if c, err = base.contents(ctx); err != nil {
			return nil, err
		}
		d.fileSet = fileSet{slices.Clone(c.files.data), slices.Clone(c.files.deletes), slices.Clone(c.files.metadata)}
		d.indexes = base.knownIndexes()
	}
	if d.marker, err = l.markUnfinished(ctx); err != nil || base == nil || base.Unflushed() == 0 {
		return d, err
	}
	if err = d.fold(ctx, c.tail); err != nil {
		d.discard(ctx)
	}
	return d, err
}

// markUnfinished leaves a temporary file for as long as there may be files that the catalog does not know.
// Tidy looks for orphans when it finds one.
func (l *Lake) markUnfinished(ctx context.Context) (string, error) {
	marker := path.Join(tempFolder, randomText())
	return marker, storage.WriteBytes(ctx, l.local, marker, nil)
}

// discard removes what was written, as far as it can, which matters most when the disk is full.
func (d *draft) discard(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	for _, name := range d.created {
		if d.lake.files.Remove(ctx, name) != nil {
			return
		}
	}
	d.finish(ctx)
}

func (d *draft) finish(ctx context.Context) {
	_ = d.lake.local.Remove(context.WithoutCancel(ctx), d.marker) // left behind, it only costs a search for orphans
}

func (d *draft) public() bool { return d.next.Schema.Name.Layer != schema.State }

func (d *draft) newFile(kind catalog.FileKind, folder, suffix string) catalog.File {
	return catalog.File{Path: newPath(d.next, folder, suffix), Kind: kind, Sequence: d.next.Sequence, SchemaID: d.next.SchemaID}
}

func (d *draft) create(ctx context.Context, name string) (io.WriteCloser, error) {
	d.created = append(d.created, name)
	return d.lake.files.Create(ctx, name)
}

func (d *draft) write(ctx context.Context, name string, fill func(io.Writer) error) error {
	d.created = append(d.created, name)
	return storage.Write(ctx, d.lake.files, name, fill)
}

func (d *draft) writeBytes(ctx context.Context, name string, content []byte) error {
	d.created = append(d.created, name)
	return storage.WriteBytes(ctx, d.lake.files, name, content)
}

// remove takes one of the base's files out of the snapshot.
func (d *draft) remove(file catalog.File) {
	d.removed = append(d.removed, file)
}

// removeData takes data files out, and with them the delete files that name no other.
func (d *draft) removeData(files []*dataFile) {
	for _, file := range files {
		d.remove(file.File)
	}
	d.data = slices.DeleteFunc(d.data, func(file *dataFile) bool { return slices.Contains(files, file) })
	d.deletes = slices.DeleteFunc(d.deletes, func(file deleteFile) bool {
		spent := len(file.rows.within(d.data)) == 0
		if spent {
			d.remove(file.File)
		}
		return spent
	})
}

// deleteRows deletes living rows. A data file that is left with none goes whole, and needs no delete file.
func (d *draft) deleteRows(ctx context.Context, rows rowSet) error {
	rows, err := d.withCarried(rows)
	if err != nil {
		return err
	}
	d.removesRows = d.removesRows || len(rows) > 0
	var emptied []*dataFile
	for i, file := range d.data {
		positions := rows[file.name()]
		if positions == nil {
			continue
		}
		if int64(positions.Maximum()) >= file.Rows || slices.ContainsFunc(file.deleted, positions.Intersects) {
			return errStaleRows(d.next.Schema.Name)
		}
		d.data[i] = file.without(positions)
		if d.data[i].liveRows() == 0 {
			emptied = append(emptied, d.data[i])
		}
	}
	if len(emptied) > 0 {
		d.removeData(emptied)
	}
	return d.addDeletes(ctx, rows)
}

// addDeletes adds a delete file for those of the rows whose data files are still there.
func (d *draft) addDeletes(ctx context.Context, rows rowSet) (err error) {
	if rows = rows.within(d.data); len(rows) == 0 {
		return nil
	}
	file := d.newFile(catalog.DeleteFile, dataFolder, "-deletes.parquet")
	if file.Deleted, err = rows.encode(); err != nil {
		return err
	}
	if d.public() {
		located := map[string]*roaring.Bitmap{}
		for name, positions := range rows {
			located[d.dataURL(name)] = positions
		}
		err = d.write(ctx, file.Path, func(out io.Writer) (err error) {
			file.Info, err = datafile.WriteDeletes(out, located)
			return err
		})
	}
	d.added, d.deletes = append(d.added, file), append(d.deletes, deleteFile{file, rows})
	return err
}

// foldDeletes replaces delete files with one.
func (d *draft) foldDeletes(ctx context.Context, files []deleteFile) error {
	folded := rowSet{}
	for _, file := range slices.Clone(files) {
		d.remove(file.File)
		d.deletes = slices.DeleteFunc(d.deletes, func(other deleteFile) bool { return other.Path == file.Path })
		for name, positions := range file.rows {
			if folded[name] == nil {
				folded[name] = roaring.New()
			}
			folded[name].Or(positions)
		}
	}
	return d.addDeletes(ctx, folded)
}
