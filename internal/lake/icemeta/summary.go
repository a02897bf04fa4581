package icemeta

import "strconv"

// Summary is what a metadata file says of one snapshot.
type Summary struct {
	ManifestListLocation string `json:"-"`

	Sequence     int64  `json:"sequence"`
	Parent       int64  `json:"parent,omitempty"`
	Version      int64  `json:"version"`
	SchemaID     int    `json:"schema_id"`
	Operation    string `json:"operation"` // append, delete, overwrite or replace
	Milliseconds int64  `json:"milliseconds"`
	Total        Totals `json:"total,omitzero"`
	Added        Totals `json:"added,omitzero"`
	Removed      Totals `json:"removed,omitzero"`
}

// Totals counts files, and the rows and bytes in them.
type Totals struct {
	DataFiles   int64 `json:"data_files,omitempty"`
	Rows        int64 `json:"rows,omitempty"`
	DeleteFiles int64 `json:"delete_files,omitempty"`
	Deletes     int64 `json:"deletes,omitempty"`
	Bytes       int64 `json:"bytes,omitempty"`
}

// Count adds a data file, or a delete file.
func (t *Totals) Count(rows, bytes int64, deletes bool) {
	if t.Bytes += bytes; deletes {
		t.DeleteFiles, t.Deletes = t.DeleteFiles+1, t.Deletes+rows
	} else {
		t.DataFiles, t.Rows = t.DataFiles+1, t.Rows+rows
	}
}

func (s Summary) entry() object {
	summary := object{"operation": s.Operation, "tarn.version": strconv.FormatInt(s.Version, 10)}
	for name, count := range map[string]int64{
		"total-data-files": s.Total.DataFiles, "total-records": s.Total.Rows, "total-delete-files": s.Total.DeleteFiles,
		"total-position-deletes": s.Total.Deletes, "total-equality-deletes": 0, "total-files-size": s.Total.Bytes,
	} {
		summary[name] = strconv.FormatInt(count, 10)
	}
	for name, count := range map[string]int64{
		"added-data-files": s.Added.DataFiles, "added-records": s.Added.Rows, "added-delete-files": s.Added.DeleteFiles, "added-position-deletes": s.Added.Deletes,
		"deleted-data-files": s.Removed.DataFiles, "deleted-records": s.Removed.Rows, "removed-delete-files": s.Removed.DeleteFiles, "removed-position-deletes": s.Removed.Deletes,
	} {
		if count > 0 {
			summary[name] = strconv.FormatInt(count, 10)
		}
	}
	entry := object{
		"snapshot-id": s.Sequence, "sequence-number": s.Sequence, "timestamp-ms": s.Milliseconds, "schema-id": s.SchemaID,
		"manifest-list": s.ManifestListLocation, "summary": summary,
	}
	if s.Parent != 0 {
		entry["parent-snapshot-id"] = s.Parent
	}
	return entry
}
