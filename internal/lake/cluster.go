package lake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/parquet-go/parquet-go"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/storage"
)

// The field ids that Iceberg gives the columns of a position delete file.
const (
	deletedFileID     = 2147483546
	deletedPositionID = 2147483545
)

// ScanFiles is Scan for an engine on other machines: its plan names the data and delete files by their locations, and
// no row is read here. That engine checks each page as it reads.
func (t *Table) ScanFiles(ctx context.Context, scratch *Scratch, r Read) (plan.Node, error) {
	fields, err := findColumns(t.snapshot, r.Fields)
	if err != nil {
		return nil, err
	}
	c, err := t.contents(ctx)
	if err != nil {
		return nil, err
	}
	data := c.data
	if c.tail.rows.Rows > 0 {
		recent, err := scratch.writeTail(ctx, t.snapshot, c.tail)
		if err != nil {
			return nil, err
		}
		data = append(slices.Clone(data), recent)
	}
	if len(data) == 0 {
		return plan.Empty(r.columns(fields)), nil
	}
	source, columns := newParquet(fields, len(data))
	for i, file := range data {
		source.Paths[i] = t.lake.files.Location(file.Path)
	}
	hasDeletes := slices.ContainsFunc(data, func(file *dataFile) bool { return file.deletedRows > 0 })
	location := locationColumns()
	if r.Located || hasDeletes {
		source.File, source.Position = location[0], location[1]
	}
	var rows plan.Node = source
	if hasDeletes {
		paths, err := t.deleteLocations(ctx, scratch, c.files.deletes, data)
		if err != nil {
			return nil, err
		}
		deleted := deletedByFiles(paths, data)
		rows = plan.JoinOn(plan.Anti, source, deleted, location, deleted.Columns())
	}
	if r.Located {
		columns = append(columns, location...)
	}
	return selectRepeated(rows, columns), nil
}

// deleteLocations names the table's position delete files. The deletes of a State table or a tail are only in the catalog,
// so they are written to the scratch folder.
func (t *Table) deleteLocations(ctx context.Context, scratch *Scratch, deletes []deleteFile, data []*dataFile) (locations []string, err error) {
	if t.Schema.Name.Layer != schema.State && t.Unflushed() == 0 {
		for _, file := range deletes {
			locations = append(locations, t.lake.files.Location(file.Path))
		}
		return locations, nil
	}
	deleted := map[string]*roaring.Bitmap{}
	for _, file := range data {
		deleted[file.name()] = file.allDeleted()
	}
	name := path.Join(scratch.folder, randomText()+"-deletes.parquet")
	err = storage.Write(ctx, t.lake.files, name, func(out io.Writer) error {
		_, err := datafile.WriteDeletes(out, deleted)
		return err
	})
	return []string{t.lake.files.Location(name)}, err
}

// writeTail stores a tail's rows, each in its place.
func (s *Scratch) writeTail(ctx context.Context, snapshot *catalog.Snapshot, t *tail) (*dataFile, error) {
	file := &dataFile{File: catalog.File{Path: path.Join(s.folder, randomText()+"-tail.parquet")}}
	err := storage.Write(ctx, s.lake.files, file.Path, func(out io.Writer) error {
		writer := datafile.NewWriter(out, columnsOf(snapshot))
		err := writer.Append(t.rows.Batch())
		if err == nil {
			file.Info, err = writer.Close()
		}
		return err
	})
	return file.without(t.dead), err
}

// deletedByFiles yields the location of each deleted row, from the delete files.
func deletedByFiles(paths []string, data []*dataFile) plan.Node {
	location, name, dataPath := locationColumns(), plan.NewColumn("name", schema.Text), plan.NewColumn("path", schema.Text)
	deletes := &plan.Parquet{Paths: paths, Cols: []*plan.Column{dataPath, location[1]}, FieldIDs: []int{deletedFileID, deletedPositionID}}
	numbered := &plan.Values{Cols: []*plan.Column{name, location[0]}}
	for i, file := range data {
		numbered.Rows = append(numbered.Rows, schema.Row{file.name(), int64(i)})
	}
	// By name, so that it does not matter where the lake was when a delete file was written.
	base := &plan.Call{Func: "split_part", Args: []plan.Expr{dataPath, plan.Text("/"), plan.Int(-1)}, T: schema.Text}
	return plan.Select(&plan.Join{Left: deletes, Right: numbered, On: plan.Compare("=", base, name)}, location...)
}

// Narrowed is the same write without the rows that stay as they are, for plans that only another engine can run.
// That engine compares the rows; fetch has it run a plan, and gives the result as one for the embedded engine.
func (w Write) Narrowed(ctx context.Context, fetch func(context.Context, plan.Node) (plan.Node, error)) (Write, error) {
	next, err := evolve(w.Base, w.Schema)
	if err != nil {
		return w, err
	}
	if w.Old == nil || plan.IsEmpty(w.Old) || plan.IsEmpty(w.New) || len(w.Schema.Key) == 0 || !sameKey(w.Base.snapshot, &next) {
		if w.New, err = fetch(ctx, w.New); err == nil && w.Old != nil {
			w.Old, err = fetch(ctx, w.Old)
		}
		return w, err
	}
	output := changeColumns(&next)
	fields, location := output[:len(next.FieldIDs)], output[len(output)-2:]
	changes, err := fetch(ctx, diff(inNewSchema(w.Old, w.Base.snapshot, &next), typed(w.New, plan.Fresh(fields)), w.Schema, output))
	if err != nil {
		return w, err
	}
	w.New = plan.Rename(plan.Select(plan.Where(changes, plan.IsNull(location[0])), fields...))
	w.Old = inNewSchema(plan.Select(plan.Where(changes, plan.NotNull(location[0])), slices.Concat(fields, location)...), &next, w.Base.snapshot)
	return w, nil
}

// CheckFiles reads every data file, and fails with ErrDamaged for one that is not what was written.
func (t *Table) CheckFiles(ctx context.Context) error {
	c, err := t.contents(ctx)
	if err != nil {
		return err
	}
	return inParallel(ctx, c.data, func(ctx context.Context, _ int, file *dataFile) error { return t.verify(ctx, file.Path, file.Info) })
}

// Scratch is a folder of the warehouse to which another engine writes its results. It is used under the Lock.
// What a crash leaves in it is swept as orphans.
type Scratch struct {
	lake           *Lake
	folder, marker string
	folders        int
	names          map[string]string // of each file, by its location
	releases       []func()
}

// NewScratch starts a scratch folder, which the caller closes.
func (l *Lake) NewScratch(ctx context.Context) (*Scratch, error) {
	id := randomText()
	s := &Scratch{lake: l, folder: path.Join(warehouseFolder, "scratch", id), marker: path.Join(tempFolder, id), names: map[string]string{}}
	return s, storage.WriteBytes(ctx, l.local, s.marker, nil)
}

// NewFolder gives the location of a folder that does not exist yet.
func (s *Scratch) NewFolder() string {
	s.folders++
	return s.lake.files.Location(path.Join(s.folder, fmt.Sprint(s.folders)))
}

// Files gives the locations of the Parquet files in such a folder, and counts their rows.
func (s *Scratch) Files(ctx context.Context, folder string) (locations []string, rows int64, err error) {
	entries, err := s.lake.files.List(ctx, path.Join(s.folder, path.Base(folder)))
	if err != nil {
		return nil, 0, err
	}
	for _, entry := range entries {
		if path.Ext(entry.Name) != ".parquet" || strings.Contains(entry.Name, "/_temporary/") {
			continue
		}
		count, err := s.countRows(ctx, entry.Name)
		if err != nil {
			return nil, 0, err
		}
		location := s.lake.files.Location(entry.Name)
		s.names[location], locations, rows = entry.Name, append(locations, location), rows+count
	}
	return locations, rows, nil
}

func (s *Scratch) countRows(ctx context.Context, name string) (int64, error) {
	file, err := s.lake.files.Open(ctx, name)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	footer, err := parquet.OpenFile(file, file.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return 0, fmt.Errorf("%s: %w", s.lake.files.Location(name), err)
	}
	return footer.NumRows(), nil
}

// LocalPath is where the embedded engine can read one of those files, until Close.
func (s *Scratch) LocalPath(ctx context.Context, location string) (string, error) {
	local, release, err := s.lake.files.Hold(ctx, s.names[location])
	if err == nil {
		s.releases = append(s.releases, release)
	}
	return local, err
}

// Close removes the files. If a job may still be writing, the next Tidy looks again.
func (s *Scratch) Close(ctx context.Context, settled bool) error {
	for _, release := range s.releases {
		release()
	}
	ctx = context.WithoutCancel(ctx)
	entries, err := s.lake.files.List(ctx, s.folder)
	for _, entry := range entries {
		err = errors.Join(err, s.lake.files.Remove(ctx, entry.Name))
	}
	if err != nil || !settled {
		return err
	}
	return s.lake.local.Remove(ctx, s.marker)
}
