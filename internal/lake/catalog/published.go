package catalog

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

// ManifestListSuffix ends the name of a manifest list, whose row has the Summary of its Iceberg snapshot.
const ManifestListSuffix = "-snapshot.avro"

// ManifestLists gives the latest few of a table's, from a sequence number on, oldest first.
func (r *Reader) ManifestLists(ctx context.Context, uuid string, from int64, most int) (lists []File, err error) {
	var (
		path    string
		content []byte
	)
	err = r.each(ctx, "SELECT path, content FROM tarn_files WHERE uuid = ? AND path LIKE ? ORDER BY died DESC LIMIT ?",
		list(uuid, "%"+ManifestListSuffix, most), list(&path, &content), func() error {
			lists = append(lists, File{Path: path})
			return json.Unmarshal(content, &lists[len(lists)-1])
		})
	slices.Reverse(lists)
	return slices.DeleteFunc(lists, func(file File) bool { return file.Summary == nil || file.Sequence < from }), err
}

// noteOutlived marks a table whose metadata lists a snapshot that expires at a horizon.
func (t *transaction) noteOutlived(uuid string, horizon int64) {
	var listContent, content []byte
	t.scan("SELECT content FROM tarn_files WHERE uuid = ? AND died <= ? AND path LIKE ? ORDER BY died DESC LIMIT 1", list(uuid, horizon, "%"+ManifestListSuffix), &listContent)
	t.scan("SELECT content FROM tarn_snapshots WHERE uuid = ? AND died = ?", list(uuid, alive), &content)
	if listContent == nil || content == nil {
		return
	}
	var (
		expiring File
		current  Snapshot
	)
	t.fail(json.Unmarshal(listContent, &expiring))
	if t.fail(json.Unmarshal(content, &current)); expiring.Summary != nil && expiring.Sequence >= current.ListedFrom && !current.Outlived {
		current.Outlived = true
		t.exec("UPDATE tarn_snapshots SET content = ? WHERE uuid = ? AND died = ?", t.json(&current), uuid, alive)
	}
}

// ExpireScrubbedMetadata makes garbage of the Iceberg metadata from before each table's last scrub, whose bounds may hold what that took out.
func (c *Catalog) ExpireScrubbedMetadata(ctx context.Context) error {
	const outdated = `tarn_files WHERE died < ?1 AND content ->> 'kind' IN (?2, ?3)
		AND uuid IN (SELECT uuid FROM tarn_tables WHERE scrubbed > 0) AND born <= (SELECT scrubbed FROM tarn_tables WHERE uuid = tarn_files.uuid)`
	return c.change(ctx, synced, func(t *transaction) {
		position, _ := t.advance()
		t.exec("INSERT INTO tarn_garbage SELECT CAST(?4 AS BIGINT), path, '[]' FROM "+outdated, alive, string(ManifestFile), string(MetadataFile), position)
		t.exec("DELETE FROM "+outdated, alive, string(ManifestFile), string(MetadataFile))
	})
}

// register points the standard catalog tables at a table's metadata. One with capitals is there in lower case too, which
// is all that some engines ask for.
func (t *transaction) register(name schema.Name, formerly, location string) {
	layer, previous := string(name.Layer), []byte(nil)
	t.scan("SELECT metadata_location FROM iceberg_tables WHERE catalog_name = ? AND table_namespace = ? AND table_name = ?", list(Name, layer, formerly), &previous)
	if previous == nil {
		t.exec("INSERT INTO iceberg_namespace_properties VALUES (?, ?, 'exists', 'true') ON CONFLICT DO NOTHING", Name, layer)
	}
	t.unregister(name.Layer, formerly)
	for _, spelling := range slices.Compact([]string{name.Object, strings.ToLower(name.Object)}) {
		t.exec("INSERT INTO iceberg_tables VALUES (?, ?, ?, ?, NULLIF(?, ''), 'TABLE')", Name, layer, spelling, location, string(previous))
	}
}

func (t *transaction) unregister(layer schema.Layer, object string) {
	t.exec("DELETE FROM iceberg_tables WHERE catalog_name = ? AND table_namespace = ? AND table_name IN (?, ?)", Name, string(layer), object, strings.ToLower(object))
}
