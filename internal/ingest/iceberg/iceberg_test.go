package iceberg_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/testing/icebergtest"
)

const bySQLite = `streams: {orders: {iceberg: {catalog: "sqlite:///outside.db", table: shop.orders}, max_removed: 100%}}`

// world is a project, and a table that iceberg-go writes.
type world struct {
	*pipelinetest.Project
	t       *testing.T
	outside *icebergtest.Table
	random  *rand.Rand
}

func newWorld(t *testing.T, format int, partitioned bool) *world {
	w := &world{Project: pipelinetest.New(t, bySQLite), t: t, random: rand.New(rand.NewPCG(uint64(format), 19))}
	shape := iceberg.NewSchemaWithIdentifiers(0, []int{1}, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64, Required: true},
		iceberg.NestedField{ID: 2, Name: "region", Type: iceberg.PrimitiveTypes.String}, iceberg.NestedField{ID: 3, Name: "n", Type: iceberg.PrimitiveTypes.Int32})
	options := []catalog.CreateTableOpt{catalog.WithProperties(iceberg.Properties{"format-version": fmt.Sprint(format)})}
	if partitioned {
		spec := iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{2}, FieldID: 1000, Name: "region", Transform: iceberg.IdentityTransform{}})
		options = append(options, catalog.WithPartitionSpec(&spec))
	}
	var err error
	w.outside, err = icebergtest.Create(t.Context(), w.Dir, shape, options...)
	w.must(err)
	t.Cleanup(func() { _ = w.outside.Close() })
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) change(edit func(*table.Transaction) error) {
	w.t.Helper()
	w.must(w.outside.Change(w.t.Context(), edit))
}

func (w *world) append(ids ...int64) {
	w.t.Helper()
	var rows []string
	for _, id := range ids {
		rows = append(rows, fmt.Sprintf(`{"id": %d, "region": "r%d", "n": %d, "extra": "x%d"}`, id, w.random.IntN(3), w.random.IntN(3), w.random.IntN(2)))
	}
	w.must(w.outside.Append(w.t.Context(), "["+strings.Join(rows, ",")+"]"))
}

func (w *world) deleteByKey(ids ...int64) {
	key, err := w.outside.Schema().Select(true, "id")
	w.must(err)
	batch, err := icebergtest.Batch(key, `[{"id": `+strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", `}, {"id": `)+"}]")
	w.must(err)
	w.change(func(transaction *table.Transaction) error {
		return transaction.CommitEqualityDeletes(w.t.Context(), []int{1}, func(yield func(arrow.RecordBatch, error) bool) { yield(batch, nil) }, nil)
	})
}

// scan gives the writer's own rows.
func (w *world) scan() (lines []string) {
	_, batches, err := w.outside.Scan().ToArrowRecords(w.t.Context())
	w.must(err)
	for batch, err := range batches {
		w.must(err)
		for row := range int(batch.NumRows()) {
			var cells []string
			for _, column := range batch.Columns() {
				cells = append(cells, strings.Replace(column.ValueStr(row), "(null)", "", 1))
			}
			lines = append(lines, strings.Join(cells, ","))
		}
	}
	return lines
}

func expectRows(t *testing.T, p *pipelinetest.Project, after string, want []string) {
	t.Helper()
	got := strings.Split(strings.TrimSpace(p.CSV("SELECT * FROM orders")), "\n")[1:]
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Fatalf("after %s the stream has\n%q, and the writer\n%q", after, got, want)
	}
}

func (w *world) expectRun(mode pipeline.Mode, changes int64) pipeline.StepReport {
	w.t.Helper()
	report := w.Run().Step("orders")
	if report.Mode != mode || report.Changed() != changes {
		w.t.Fatalf("want %s with %d changes, got %+v", mode, changes, report)
	}
	return report
}

func (w *world) someIDs() (ids []int64) {
	for _, id := range w.random.Perm(60)[:2+w.random.IntN(12)] {
		ids = append(ids, int64(id))
	}
	return ids
}

// ways gives the changes that a table's format allows, by name.
func (w *world) ways(format int, partitioned bool) map[string]func() {
	ctx := w.t.Context()
	deleting := func(remove func(...int64)) func() {
		return func() {
			ids := w.someIDs()
			if remove(ids...); w.random.IntN(3) > 0 {
				w.append(ids[w.random.IntN(2):]...)
			}
		}
	}
	ways := map[string]func(){
		"copy on write": deleting(func(ids ...int64) {
			if format > 1 { // or else the library revives deleted rows
				w.must(w.outside.Compact(ctx))
			}
			w.must(w.outside.Delete(ctx, true, ids...))
		}),
		"append":     func() { w.append(100+w.random.Int64N(1e9), 100+w.random.Int64N(1e9)) },
		"compaction": func() { w.must(w.outside.Compact(ctx)) },
		"rollback": func() {
			if parent := w.outside.CurrentSnapshot().ParentSnapshotID; parent != nil && w.outside.SnapshotByID(*parent) != nil {
				w.change(func(transaction *table.Transaction) error { return transaction.RollbackToSnapshot(*parent) })
			}
		},
		"expiry": func() {
			w.change(func(transaction *table.Transaction) error {
				return transaction.ExpireSnapshots(table.WithRetainLast(1+w.random.IntN(3)), table.WithOlderThan(0), table.WithPostCommit(false))
			})
		},
		"schema": func() {
			_, hasExtra := w.outside.Schema().FindFieldByName("extra")
			if hasExtra { // the same name comes back as another field
				w.change(func(transaction *table.Transaction) error {
					return transaction.UpdateSchema(true, true).DeleteColumn([]string{"extra"}).Commit()
				})
			}
			w.change(func(transaction *table.Transaction) error {
				wider := table.ColumnUpdate{FieldType: iceberg.Optional[iceberg.Type]{Valid: true, Val: iceberg.PrimitiveTypes.Int64}}
				return transaction.UpdateSchema(true, false).AddColumn([]string{"extra"}, iceberg.PrimitiveTypes.String, "", false, nil).UpdateColumn([]string{"n"}, wider).Commit()
			})
		},
	}
	if format > 1 {
		ways["merge on read"] = deleting(func(ids ...int64) { w.must(w.outside.Delete(ctx, false, ids...)) })
	}
	if format > 1 && !partitioned {
		ways["equality deletes"] = deleting(w.deleteByKey)
	}
	return ways
}

func TestTheStreamEqualsIcebergGosScan(t *testing.T) {
	for _, c := range []struct {
		format      int
		partitioned bool
	}{{1, true}, {2, false}, {2, true}, {3, false}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, c.format, c.partitioned)
			w.expectRun(pipeline.Full, 0)
			w.append(w.someIDs()...)
			ways, names := w.ways(c.format, c.partitioned), []string{}
			for name := range ways {
				if names = append(names, name); name != "schema" && name != "expiry" {
					names = append(names, name, name)
				}
			}
			slices.Sort(names)
			incremental := 0
			for range 30 {
				var done []string
				for range 1 + w.random.IntN(3) {
					done = append(done, names[w.random.IntN(len(names))])
					ways[done[len(done)-1]]()
				}
				if w.Run().Step("orders").Mode == pipeline.Incremental {
					incremental++
				}
				expectRows(t, w.Project, strings.Join(done, ", "), w.scan())
			}
			if incremental < 10 {
				t.Errorf("only %d runs were incremental", incremental)
			}
		})
	}
}

// hide makes some files unreadable, until the function that it gives is called.
func (w *world) hide(files []string) (restore func()) {
	for _, file := range files {
		w.must(os.Rename(file, file+".hidden"))
	}
	return func() {
		for _, file := range files {
			w.must(os.Rename(file+".hidden", file))
		}
	}
}

func (w *world) dataFiles() []string {
	files, _ := filepath.Glob(filepath.Join(w.Dir, "outside/shop*/orders/data/*.parquet"))
	if len(files) == 0 {
		w.t.Fatal("found no data files")
	}
	return files
}

func TestOnlyTouchedFilesAreRead(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2, false)
	w.append(1, 2, 3)
	untouched := w.dataFiles()
	w.append(11, 12, 13, 14, 15, 16)
	w.expectRun(pipeline.Full, 9)
	for _, change := range []func(){
		func() { w.append(21, 22) },
		func() { w.must(w.outside.Delete(t.Context(), true, 11, 12)) },
		func() { w.must(w.outside.Delete(t.Context(), false, 13, 14)) },
		func() { w.deleteByKey(1, 15) },
	} {
		change()
		restore := w.hide(untouched)
		if report := w.expectRun(pipeline.Incremental, 2); report.RowsRead > 4 {
			t.Errorf("read %d rows", report.RowsRead)
		}
		restore()
	}
	w.must(w.outside.Compact(t.Context()))
	restore := w.hide(w.dataFiles())
	w.expectRun(pipeline.Skipped, 0)
	restore()
	expectRows(t, w.Project, "all", w.scan())
}

func TestRepeatedKeysAreReportedAndLoseNoRow(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2, false)
	w.must(w.outside.Append(t.Context(), `[{"id": 1, "region": "old"}, {"id": 2, "region": "a"}]`))
	w.Run()
	before := w.outside.CurrentSnapshot().SnapshotID
	w.must(w.outside.Append(t.Context(), `[{"id": 1, "region": "new"}]`))
	if report := w.expectRun(pipeline.Full, 1); !strings.Contains(strings.Join(report.Warnings, "\n"), "1 row had the key of another") {
		t.Errorf("warnings: %q", report.Warnings)
	}
	w.Expect("SELECT region FROM orders WHERE id = 1", "new")
	w.expectRun(pipeline.Skipped, 0)
	w.change(func(transaction *table.Transaction) error { return transaction.RollbackToSnapshot(before) })
	w.expectRun(pipeline.Full, 1)
	w.Expect("SELECT region FROM orders WHERE id = 1", "old")
	w.append(3)
	w.expectRun(pipeline.Incremental, 1)
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2, false)
	w.append(1)
	for settings, want := range map[string]string{
		`{catalog: "sqlite:///outside.db", table: shop.Orders}`:                    "has no table shop.Orders",
		`{catalog: "sqlite:///outside.db", table: shop.orders, catalog_name: own}`: "set catalog_name: to outside",
		`{catalog: "sqlite:///nowhere.db", table: shop.orders}`:                    "no such file",
		`{catalog: hive, table: shop.orders}`:                                      "must be a REST catalog's URL",
		`{metadata: tarn.yaml}`:                                                    "cannot open the Iceberg table tarn.yaml",
	} {
		w.Write("tarn.yaml", "streams: {orders: {iceberg: "+settings+"}}")
		if report := w.TryRun(pipeline.RunOptions{}).Step("orders"); report.Mode != pipeline.Failed || !strings.Contains(report.Reason, want) {
			t.Errorf("%s: %+v", settings, report)
		}
	}
	w.Write("tarn.yaml", fmt.Sprintf("streams: {orders: {iceberg: {metadata: %q}, key: [id, region]}}", w.outside.MetadataLocation()))
	w.expectRun(pipeline.Full, 1)
}
