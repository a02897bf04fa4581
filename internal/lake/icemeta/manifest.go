package icemeta

import (
	"bytes"

	"github.com/apache/iceberg-go"

	"github.com/tarndata/tarn/internal/lake/datafile"
)

// File is a data file or a position delete file, with the sequence number of the snapshot that added it.
type File struct {
	Location             string
	Rows, Size, Sequence int64
	datafile.Metrics
	// First and Last are the least and the greatest location that a delete file names.
	First, Last string
	// Removed is set when this snapshot takes the file out.
	Removed bool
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
	RemovedFiles  int32  `json:"removed_files,omitempty"`
	RemovedRows   int64  `json:"removed_rows,omitempty"`
}

func contentOf(deletes bool) (iceberg.ManifestContent, iceberg.ManifestEntryContent) {
	if deletes {
		return iceberg.ManifestContentDeletes, iceberg.EntryContentPosDeletes
	}
	return iceberg.ManifestContentData, iceberg.EntryContentData
}

// pathFieldID is that of a position delete's data file.
const pathFieldID = 2147483546

func (f File) entry(content iceberg.ManifestEntryContent) (iceberg.DataFile, error) {
	builder, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, content, f.Location, iceberg.ParquetFile, nil, nil, nil, f.Rows, f.Size)
	if err != nil {
		return nil, err
	}
	if f.First != "" {
		f.Lower, f.Upper = map[int][]byte{pathFieldID: []byte(f.First)}, map[int][]byte{pathFieldID: []byte(f.Last)}
	}
	if f.First != "" && f.First == f.Last {
		builder.ReferencedDataFile(f.First)
	}
	return builder.ValueCounts(f.Values).NullValueCounts(f.Nulls).LowerBoundValues(f.Lower).UpperBoundValues(f.Upper).Build(), nil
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
		entry, err := file.entry(entryContent)
		if err != nil {
			return nil, manifest, err
		}
		status, write := iceberg.EntryStatusADDED, writer.Add
		switch {
		case file.Removed:
			status, write = iceberg.EntryStatusDELETED, writer.Delete
			manifest.RemovedFiles, manifest.RemovedRows = manifest.RemovedFiles+1, manifest.RemovedRows+file.Rows
		case file.Sequence == s.Sequence:
			manifest.AddedFiles, manifest.AddedRows = manifest.AddedFiles+1, manifest.AddedRows+file.Rows
		default:
			status, write = iceberg.EntryStatusEXISTING, writer.Existing
			manifest.ExistingFiles, manifest.ExistingRows = manifest.ExistingFiles+1, manifest.ExistingRows+file.Rows
			manifest.MinSequence = min(manifest.MinSequence, file.Sequence)
		}
		if err := write(iceberg.NewManifestEntry(status, &file.Sequence, &file.Sequence, &file.Sequence, entry)); err != nil {
			return nil, manifest, err
		}
	}
	err = writer.Close()
	manifest.Size = int64(out.Len())
	return out.Bytes(), manifest, err
}

// ManifestList encodes a snapshot's list of manifests.
func (s Summary) ManifestList(manifests []Manifest) ([]byte, error) {
	files := make([]iceberg.ManifestFile, len(manifests))
	for i, m := range manifests {
		content, _ := contentOf(m.Deletes)
		files[i] = iceberg.NewManifestFile(formatVersion, m.Location, m.Size, 0, m.Sequence).Content(content).
			SequenceNum(m.Sequence, m.MinSequence).AddedFiles(m.AddedFiles).AddedRows(m.AddedRows).
			ExistingFiles(m.ExistingFiles).ExistingRows(m.ExistingRows).DeletedFiles(m.RemovedFiles).DeletedRows(m.RemovedRows).
			Partitions([]iceberg.FieldSummary{}).Build()
	}
	var parent *int64
	if s.Parent != 0 {
		parent = &s.Parent
	}
	var out bytes.Buffer
	err := iceberg.WriteManifestList(formatVersion, &out, s.Sequence, parent, &s.Sequence, 0, files)
	return out.Bytes(), err
}
