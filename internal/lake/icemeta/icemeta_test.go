package icemeta

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/tarndata/tarn/internal/schema"
)

var snapshot = Snapshot{UUID: "0b1e6c9e-51b7-4f0c-9d5e-3f1a2b4c6d8e", Location: "/lake/t", SchemaID: 2, FieldIDs: []int{1, 4}, LastFieldID: 5,
	Sequence: 9,
	Schema:   &schema.Table{Identifier: "id", Fields: []schema.Field{{Name: "id", Type: schema.Text}, {Name: "total", Type: schema.Number}}}}

var history = []Summary{
	{ManifestListLocation: "/lake/t/old.avro", Sequence: 7, SchemaID: 2, Operation: "append", Milliseconds: 1_800_000_000_000},
	{ManifestListLocation: "/lake/t/list.avro", Sequence: 9, Parent: 7, SchemaID: 2, Operation: "overwrite", Milliseconds: 1_800_000_000_001, Total: Totals{Rows: 12}},
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestIcebergGoParsesTheMetadata(t *testing.T) {
	content, err := snapshot.Metadata(history, nil)
	check(t, err)
	metadata, err := table.ParseMetadataBytes(content)
	check(t, err)
	want := iceberg.NewSchemaWithIdentifiers(2, []int{1}, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.String, Required: true},
		iceberg.NestedField{ID: 4, Name: "total", Type: iceberg.DecimalTypeOf(38, 9)})
	if metadata.Version() != 2 || !metadata.CurrentSchema().Equals(want) || metadata.CurrentSchema().ID != 2 || metadata.LastColumnID() != 5 ||
		metadata.CurrentSnapshot().ManifestList != "/lake/t/list.avro" || metadata.LastSequenceNumber() != 9 ||
		*metadata.CurrentSnapshot().ParentSnapshotID != 7 || metadata.CurrentSnapshot().Summary.Properties["total-records"] != "12" {
		t.Errorf("it reads differently: %s", content)
	}
}

// Readers apply a delete file by its sequence number, so a rewritten manifest must keep them.
func TestManifestsKeepSequenceNumbers(t *testing.T) {
	files := []File{{Location: "/lake/t/old.parquet", Rows: 10, Size: 100, Sequence: 3}, {Location: "/lake/t/new.parquet", Rows: 2, Size: 50, Sequence: 9}}
	content, manifest, err := snapshot.Manifest(files, true)
	check(t, err)
	manifest.Location = "/lake/t/deletes.avro"
	list, err := history[1].ManifestList([]Manifest{manifest})
	check(t, err)
	listed, err := iceberg.ReadManifestList(bytes.NewReader(list))
	check(t, err)
	if m := listed[0]; m.ManifestContent() != iceberg.ManifestContentDeletes || m.MinSequenceNum() != 3 || m.Length() != int64(len(content)) {
		t.Errorf("the manifest is listed as %+v", m)
	}
	entries, err := iceberg.ReadManifest(listed[0], bytes.NewReader(content), true)
	check(t, err)
	for i, want := range files {
		file := entries[i].DataFile()
		if got := (File{Location: file.FilePath(), Rows: file.Count(), Size: file.FileSizeBytes(), Sequence: entries[i].SequenceNum()}); !reflect.DeepEqual(got, want) {
			t.Errorf("entry %d is %v, want %v", i, got, want)
		}
	}
}
