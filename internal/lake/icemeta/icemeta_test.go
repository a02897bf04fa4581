package icemeta

import (
	"bytes"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/tarndata/tarn/internal/schema"
)

var snapshot = Snapshot{UUID: "0b1e6c9e-51b7-4f0c-9d5e-3f1a2b4c6d8e", Location: "/lake/t", SchemaID: 2, FieldIDs: []int{1, 4}, LastFieldID: 5,
	Sequence: 9, Operation: "overwrite", Time: time.Unix(1_800_000_000, 0),
	Schema: &schema.Table{Identifier: "id", Fields: []schema.Field{{Name: "id", Type: schema.Text}, {Name: "total", Type: schema.Number}}}}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestIcebergGoParsesTheMetadata(t *testing.T) {
	content, err := snapshot.Metadata("/lake/t/list.avro")
	check(t, err)
	metadata, err := table.ParseMetadataBytes(content)
	check(t, err)
	want := iceberg.NewSchemaWithIdentifiers(2, []int{1}, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.String, Required: true},
		iceberg.NestedField{ID: 4, Name: "total", Type: iceberg.DecimalTypeOf(38, 9)})
	if metadata.Version() != 2 || !metadata.CurrentSchema().Equals(want) || metadata.CurrentSchema().ID != 2 || metadata.LastColumnID() != 5 ||
		metadata.CurrentSnapshot().ManifestList != "/lake/t/list.avro" || metadata.LastSequenceNumber() != 9 {
		t.Errorf("it reads differently: %s", content)
	}
}

// Readers apply a delete file by its sequence number, so a rewritten manifest must keep them.
func TestManifestsKeepSequenceNumbers(t *testing.T) {
	files := []File{{"/lake/t/old.parquet", 10, 100, 3}, {"/lake/t/new.parquet", 2, 50, 9}}
	content, manifest, err := snapshot.Manifest(files, true)
	check(t, err)
	manifest.Location = "/lake/t/deletes.avro"
	list, err := snapshot.ManifestList([]Manifest{manifest})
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
		if got := (File{file.FilePath(), file.Count(), file.FileSizeBytes(), entries[i].SequenceNum()}); got != want {
			t.Errorf("entry %d is %v, want %v", i, got, want)
		}
	}
}
