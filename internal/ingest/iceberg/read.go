package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	iceberggo "github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/schema"
)

// reader reads the files of any snapshot in the table's present schema.
type reader struct {
	table *table.Table
	connector.Request
}

// dataFile is a file as one snapshot has it. A large one has several tasks, which share their deletes.
type dataFile []table.FileScanTask

// deletes has the delete files and vectors that may apply to the file, by their places.
func (f dataFile) deletes() map[string]iceberggo.DataFile {
	all := map[string]iceberggo.DataFile{}
	for _, file := range slices.Concat(f[0].DeleteFiles, f[0].EqualityDeleteFiles, f[0].DeletionVectorFiles) {
		all[fmt.Sprint(file.FilePath(), " ", valueAt(file.ContentOffset()))] = file
	}
	return all
}

func valueAt(number *int64) int64 { return *cmp.Or(number, new(int64)) }

// fileSet has data files by path.
type fileSet map[string]dataFile

// inOrder gives the tasks of the oldest files first.
func (s fileSet) inOrder() []table.FileScanTask {
	return slices.Concat(slices.SortedFunc(maps.Values(s), func(a, b dataFile) int {
		return cmp.Or(cmp.Compare(valueAt(a[0].DataSequenceNumber), valueAt(b[0].DataSequenceNumber)), cmp.Compare(a[0].File.FilePath(), b[0].File.FilePath()))
	})...)
}

func (s fileSet) rows() (count int64) {
	for _, file := range s {
		count += file[0].File.Count()
	}
	return count
}

func (r reader) plan(ctx context.Context, snapshot *table.Snapshot) (fileSet, error) {
	files := fileSet{}
	if snapshot == nil {
		return files, nil
	}
	scan := r.table.Scan(table.WithSnapshotID(snapshot.SnapshotID))
	defer scan.Close()
	tasks, err := scan.PlanFiles(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the files of snapshot %d: %w", snapshot.SnapshotID, err)
	}
	for _, task := range tasks {
		files[task.File.FilePath()] = append(files[task.File.FilePath()], task)
	}
	return files, nil
}

// keys is a reader of the key's fields alone.
func (r reader) keys() reader {
	keys := reader{table: r.table}
	for i, at := range r.Key {
		keys.Fields, keys.Key = append(keys.Fields, r.Fields[at]), append(keys.Key, i)
	}
	return keys
}

// rows yields the living rows of some files, in order, in one reused slice.
func (r reader) rows(ctx context.Context, tasks []table.FileScanTask) iter.Seq2[[]schema.Value, error] {
	return func(yield func([]schema.Value, error) bool) {
		if len(tasks) == 0 {
			return
		}
		var names []string
		for _, field := range r.Fields {
			names = append(names, field.Name)
		}
		scan := r.table.Scan(table.WithSelectedFields(names...))
		defer scan.Close()
		_, batches, err := scan.ReadTasks(ctx, tasks)
		if err == nil {
			for batch, batchErr := range batches {
				if err = batchErr; err != nil {
					break
				} else if !yieldBatch(batch, names, yield) {
					return
				}
			}
		}
		if err = cmp.Or(ctx.Err(), err); err != nil {
			yield(nil, fmt.Errorf("read the table's files: %w", err))
		}
	}
}

func yieldBatch(batch arrow.RecordBatch, names []string, yield func([]schema.Value, error) bool) bool {
	defer batch.Release()
	columns, values := make([]arrow.Array, len(names)), make([]schema.Value, len(names))
	for i, name := range names {
		columns[i] = batch.Column(batch.Schema().FieldIndices(name)[0])
	}
	for row := range int(batch.NumRows()) {
		for i, column := range columns {
			values[i] = valueOf(column, row)
		}
		if !yield(values, nil) {
			return false
		}
	}
	return true
}

func (r reader) eachRow(ctx context.Context, tasks []table.FileScanTask, visit func([]schema.Value) error) error {
	for values, err := range r.rows(ctx, tasks) {
		if err == nil {
			err = visit(values)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// filesNamedBy gives the data files from which a position delete file deletes.
func (r reader) filesNamedBy(ctx context.Context, deletes iceberggo.DataFile) (map[string]bool, error) {
	store, err := r.table.FS(ctx)
	if err != nil {
		return nil, err
	}
	file, err := store.Open(deletes.FilePath())
	if err != nil {
		return nil, err
	}
	opened, err := parquetfile.NewParquetReader(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	defer opened.Close()
	columns, err := pqarrow.NewFileReader(opened, pqarrow.ArrowReadProperties{BatchSize: 1 << 14}, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	batches, err := columns.GetRecordReader(ctx, []int{opened.MetaData().Schema.ColumnIndexByName("file_path")}, nil)
	if err != nil {
		return nil, err
	}
	defer batches.Release()
	paths := map[string]bool{}
	for batches.Next() {
		for row := range int(batches.RecordBatch().NumRows()) {
			if path := batches.RecordBatch().Column(0).ValueStr(row); !paths[path] {
				paths[strings.Clone(path)] = true
			}
		}
	}
	return paths, batches.Err()
}
