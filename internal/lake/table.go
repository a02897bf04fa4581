package lake

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/storage"
)

// Table is one state of an object. It can be read for as long as its view is open.
type Table struct {
	Schema           *schema.Table
	UUID             string
	Version, Rows    int64
	MetadataLocation string    // empty in the state layer
	UpdatedAt        time.Time // when the rows last changed
	Writer           string    // the step that last wrote it

	lake     *Lake
	reader   *catalog.Reader
	snapshot *catalog.Snapshot
	holds    *holds
	verified sync.Map // paths
	// whole is set on a table with masked fields, and is the same without.
	whole *Table
	// pending describes the latest version, if the catalog does not have it yet.
	pending     *CommitInfo
	pendingFeed []catalog.FeedPart

	mutex   sync.Mutex
	loaded  *contents
	indexes []catalog.Index
}

func (v *View) newTable(snapshot *catalog.Snapshot) *Table {
	t := &Table{Schema: snapshot.Schema, UUID: snapshot.UUID, Version: snapshot.Version, Rows: snapshot.Rows,
		UpdatedAt: snapshot.UpdatedAt, Writer: snapshot.Writer,
		lake: v.lake, reader: v.reader, snapshot: snapshot, holds: &v.held.holds, indexes: snapshot.Indexes}
	if snapshot.Metadata != "" {
		t.MetadataLocation = v.lake.files.Location(snapshot.Metadata)
	}
	return t
}

// IsLike reports whether another state of a table has the same rows and fields.
func (t *Table) IsLike(other *Table) bool {
	return t.UUID == other.UUID && t.Version == other.Version && sameSchema(t.Schema, other.Schema)
}

// FieldID is the Iceberg id of a field, or 0 if there is no such field.
func (t *Table) FieldID(name string) int {
	if i := t.Schema.Index(name); i >= 0 {
		return t.snapshot.FieldIDs[i]
	}
	return 0
}

// columnsOf describes a snapshot's fields to the file writer.
func columnsOf(snapshot *catalog.Snapshot) []datafile.Column {
	columns := make([]datafile.Column, len(snapshot.FieldIDs))
	for i, field := range snapshot.Schema.Fields {
		columns[i] = datafile.Column{ID: snapshot.FieldIDs[i], Name: field.Name, Type: field.Type, Required: field.Name == snapshot.Schema.Identifier}
	}
	return columns
}

// findColumns resolves fields by any spelling of their names.
func findColumns(snapshot *catalog.Snapshot, names []string) ([]datafile.Column, error) {
	all, found := columnsOf(snapshot), make([]datafile.Column, len(names))
	for i, name := range names {
		at := snapshot.Schema.Index(name)
		if at < 0 {
			return nil, fmt.Errorf("%s has no field %s%s", snapshot.Schema.Name, name, schema.DidYouMean(name, snapshot.Schema.FieldNames()))
		} else if snapshot.Schema.Fields[at].Masked {
			return nil, errMasked(snapshot.Schema, name)
		}
		found[i] = all[at]
	}
	return found, nil
}

func idsOf(columns []datafile.Column) []int {
	ids := make([]int, len(columns))
	for i, column := range columns {
		ids[i] = column.ID
	}
	return ids
}

func planColumns(columns []datafile.Column) []*plan.Column {
	planned := make([]*plan.Column, len(columns))
	for i, column := range columns {
		planned[i] = plan.NewColumn(column.Name, column.Type)
	}
	return planned
}

// open opens a stored file and checks its size.
func (t *Table) open(ctx context.Context, path string, info datafile.Info) (storage.File, error) {
	file, err := t.lake.files.Open(ctx, path)
	if err != nil {
		return nil, t.unreadable(path, err)
	}
	if file.Size() != info.Size {
		_ = file.Close()
		return nil, t.unreadable(path, fmt.Errorf("it has %d bytes, not %d", file.Size(), info.Size))
	}
	return file, nil
}

// verify checks a whole file, once for each view. A disk can go bad at any time, and leaves no sign but the bytes.
func (t *Table) verify(ctx context.Context, path string, info datafile.Info) error {
	file, err := t.openWhole(ctx, path, info)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if _, done := t.verified.Load(path); done {
		return nil
	}
	if err := datafile.Verify(ctx, file, info); err != nil {
		return t.unreadable(path, err)
	}
	t.verified.Store(path, true)
	return nil
}

// eachBatch reads some fields of all a data file's rows, deleted ones too.
func (t *Table) eachBatch(ctx context.Context, data catalog.File, fields []datafile.Column, take func(column.Batch) error) error {
	file, err := t.openWhole(ctx, data.Path, data.Info)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	reader, err := datafile.Open(file, data.Info)
	if err != nil {
		return t.unreadable(data.Path, err)
	}
	err = reader.EachBatch(fields, take)
	if fault, isFault := errors.AsType[*datafile.ReadError](err); isFault {
		return t.unreadable(data.Path, fault)
	}
	return err
}

// inParallel calls do for each item, on all cores, and stops at the first error.
func inParallel[T any](ctx context.Context, items []T, do func(ctx context.Context, i int, item T) error) error {
	return atOnce(ctx, runtime.GOMAXPROCS(0), items, do)
}

// scatteredReads is how many small reads to have under way, since a disk answers many in the time of one.
const scatteredReads = 16

func atOnce[T any](ctx context.Context, limit int, items []T, do func(ctx context.Context, i int, item T) error) error {
	if len(items) == 1 && ctx.Err() == nil {
		return do(ctx, 0, items[0])
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i, item := range slices.All(items) {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, i, item)
		})
	}
	return group.Wait()
}
