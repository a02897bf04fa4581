// Package icemeta encodes Iceberg v2 metadata: manifests, manifest lists and table metadata. It does no I/O.
//
// Tarn never reads these back. They are written from the catalog, for other engines, and hold only the current
// snapshot, so their size does not depend on history. They hold no column bounds, and so no one's values.
package icemeta

import (
	"bytes"
	"encoding/json"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/tarndata/tarn/internal/schema"
)

const formatVersion = 2

// Snapshot is one state of a table. Its sequence number is also its id.
type Snapshot struct {
	UUID, Location string
	Schema         *schema.Table
	SchemaID       int
	FieldIDs       []int
	LastFieldID    int
	Sequence       int64
	Version        int64
	Operation      string // append, delete, overwrite or replace
	Time           time.Time
}

// File is a data file or a position delete file, with the sequence number of the snapshot that added it.
type File struct {
	Location             string
	Rows, Size, Sequence int64
}

// Manifest is what a manifest list says about a manifest.
type Manifest struct {
	Location      string `json:"-"`
	Size          int64  `json:"size"`
	Deletes       bool   `json:"deletes,omitempty"`
	Sequence      int64  `json:"sequence"`
	MinSequence   int64  `json:"min_sequence"`
	AddedFiles    int32  `json:"added_files,omitempty"`
	AddedRows     int64  `json:"added_rows,omitempty"`
	ExistingFiles int32  `json:"existing_files,omitempty"`
	ExistingRows  int64  `json:"existing_rows,omitempty"`
}

func (s Snapshot) schema() *iceberg.Schema {
	fields := make([]iceberg.NestedField, len(s.Schema.Fields))
	var identifiers []int
	for i, field := range s.Schema.Fields {
		fields[i] = iceberg.NestedField{ID: s.FieldIDs[i], Name: field.Name, Type: typeOf(field.Type), Required: field.Name == s.Schema.Identifier}
		if fields[i].Required {
			identifiers = append(identifiers, s.FieldIDs[i])
		}
	}
	return iceberg.NewSchemaWithIdentifiers(s.SchemaID, identifiers, fields...)
}

func typeOf(t schema.Type) iceberg.Type {
	switch t.Kind {
	case schema.KindInteger:
		return iceberg.PrimitiveTypes.Int64
	case schema.KindNumber:
		return iceberg.DecimalTypeOf(t.Precision, t.Scale)
	case schema.KindFloat:
		return iceberg.PrimitiveTypes.Float64
	case schema.KindBoolean:
		return iceberg.PrimitiveTypes.Bool
	case schema.KindDate:
		return iceberg.PrimitiveTypes.Date
	case schema.KindDatetime:
		return iceberg.PrimitiveTypes.TimestampTz
	}
	return iceberg.PrimitiveTypes.String
}

func contentOf(deletes bool) (iceberg.ManifestContent, iceberg.ManifestEntryContent) {
	if deletes {
		return iceberg.ManifestContentDeletes, iceberg.EntryContentPosDeletes
	}
	return iceberg.ManifestContentData, iceberg.EntryContentData
}

// Manifest encodes a manifest of data files, or of delete files.
func (s Snapshot) Manifest(files []File, deletes bool) ([]byte, Manifest, error) {
	var out bytes.Buffer
	manifestContent, entryContent := contentOf(deletes)
	manifest := Manifest{Deletes: deletes, Sequence: s.Sequence, MinSequence: s.Sequence}
	writer, err := iceberg.NewManifestWriter(formatVersion, &out, *iceberg.UnpartitionedSpec, s.schema(), s.Sequence,
		iceberg.WithManifestWriterContent(manifestContent))
	if err != nil {
		return nil, manifest, err
	}
	for _, file := range files {
		builder, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, entryContent, file.Location, iceberg.ParquetFile,
			nil, nil, nil, file.Rows, file.Size)
		if err != nil {
			return nil, manifest, err
		}
		status, write := iceberg.EntryStatusADDED, writer.Add
		if file.Sequence == s.Sequence {
			manifest.AddedFiles++
			manifest.AddedRows += file.Rows
		} else {
			status, write = iceberg.EntryStatusEXISTING, writer.Existing
			manifest.ExistingFiles++
			manifest.ExistingRows += file.Rows
			manifest.MinSequence = min(manifest.MinSequence, file.Sequence)
		}
		if err := write(iceberg.NewManifestEntry(status, &file.Sequence, &file.Sequence, &file.Sequence, builder.Build())); err != nil {
			return nil, manifest, err
		}
	}
	err = writer.Close()
	manifest.Size = int64(out.Len())
	return out.Bytes(), manifest, err
}

// ManifestList encodes the snapshot's list of manifests.
func (s Snapshot) ManifestList(manifests []Manifest) ([]byte, error) {
	files := make([]iceberg.ManifestFile, len(manifests))
	for i, m := range manifests {
		content, _ := contentOf(m.Deletes)
		files[i] = iceberg.NewManifestFile(formatVersion, m.Location, m.Size, 0, m.Sequence).Content(content).
			SequenceNum(m.Sequence, m.MinSequence).AddedFiles(m.AddedFiles).AddedRows(m.AddedRows).
			ExistingFiles(m.ExistingFiles).ExistingRows(m.ExistingRows).Build()
	}
	var out bytes.Buffer
	err := iceberg.WriteManifestList(formatVersion, &out, s.Sequence, nil, &s.Sequence, 0, files)
	return out.Bytes(), err
}

// Metadata encodes the table's metadata file. iceberg-go's builder is not used because it renumbers a lone schema
// and forgets the ids of dropped fields; the tests have it parse the result.
func (s Snapshot) Metadata(manifestList string) ([]byte, error) {
	type object = map[string]any
	milliseconds := s.Time.UnixMilli()
	return json.Marshal(object{
		"format-version":        formatVersion,
		"table-uuid":            s.UUID,
		"location":              s.Location,
		"last-sequence-number":  s.Sequence,
		"last-updated-ms":       milliseconds,
		"last-column-id":        s.LastFieldID,
		"schemas":               []*iceberg.Schema{s.schema()},
		"current-schema-id":     s.SchemaID,
		"partition-specs":       []iceberg.PartitionSpec{*iceberg.UnpartitionedSpec},
		"default-spec-id":       0,
		"last-partition-id":     iceberg.PartitionDataIDStart - 1,
		"sort-orders":           []object{{"order-id": 0, "fields": []object{}}},
		"default-sort-order-id": 0,
		"properties":            object{"gc.enabled": "false"}, // other engines' clean-ups would delete the feeds
		"current-snapshot-id":   s.Sequence,
		"refs":                  object{"main": object{"snapshot-id": s.Sequence, "type": "branch"}},
		"snapshot-log":          []object{{"snapshot-id": s.Sequence, "timestamp-ms": milliseconds}},
		"snapshots": []object{{
			"snapshot-id":     s.Sequence,
			"sequence-number": s.Sequence,
			"timestamp-ms":    milliseconds,
			"schema-id":       s.SchemaID,
			"manifest-list":   manifestList,
			"summary":         object{"operation": s.Operation, "tarn.version": strconv.FormatInt(s.Version, 10)},
		}},
	})
}
