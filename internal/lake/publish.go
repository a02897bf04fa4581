package lake

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/lake/icemeta"
)

const (
	// mostManifests bounds a manifest list even if Tidy never runs.
	mostManifests = 40
	// mostSnapshots bounds those that a metadata file lists, so that its size does not depend on history.
	mostSnapshots = 32
)

// URL is a location as Iceberg's metadata spells it, with a scheme.
func URL(location string) string {
	if strings.HasPrefix(location, "/") {
		return "file://" + location
	}
	return location
}

func (l *Lake) url(name string) string { return URL(l.files.Location(name)) }

func metadataOf(s *catalog.Snapshot) icemeta.Snapshot {
	return icemeta.Snapshot{UUID: s.UUID, Location: s.Location, Schema: s.Schema, SchemaID: s.SchemaID, FieldIDs: s.FieldIDs, LastFieldID: s.LastFieldID, Sequence: s.Sequence}
}

// publish writes the Iceberg metadata by which other engines read the draft. One that changes no file adds no snapshot.
func (d *draft) publish(ctx context.Context) (err error) {
	if !d.public() {
		return nil
	}
	location := d.lake.url(d.next.Folder)
	moved := d.base != nil && d.next.Location != location
	var history []icemeta.Summary
	if moved { // delete files name their data files by absolute location
		earlier := slices.DeleteFunc(slices.Clone(d.deletes), func(file deleteFile) bool { return file.Sequence == d.next.Sequence })
		err = d.foldDeletes(ctx, earlier)
	} else if d.base != nil {
		history, err = d.history(ctx)
	}
	d.next.Location, d.next.Outlived = location, false
	adds := len(history) == 0 || len(d.added)+len(d.removed) > 0 || history[len(history)-1].SchemaID != d.next.SchemaID
	if adds && err == nil {
		history, err = d.addSnapshot(ctx, history, moved)
	}
	if err != nil {
		return err
	}
	for _, file := range d.metadata {
		if file.Kind == catalog.MetadataFile && (adds || file.Summary == nil) {
			d.remove(file)
		}
	}
	shapes, err := d.earlierShapes(ctx, history)
	if err != nil {
		return err
	}
	content, err := metadataOf(d.next).Metadata(history, shapes)
	if err != nil {
		return err
	}
	metadata := d.newFile(catalog.MetadataFile, metadataFolder, ".metadata.json")
	d.next.Metadata, d.next.ListedFrom = metadata.Path, history[0].Sequence
	return d.addMetadata(ctx, metadata, content)
}

// history gives the snapshots that the base lists and that have not expired, oldest first.
func (d *draft) history(ctx context.Context) (history []icemeta.Summary, err error) {
	lists, err := d.base.reader.ManifestLists(ctx, d.next.UUID, d.next.ListedFrom, mostSnapshots-1)
	for _, file := range lists {
		file.Summary.ManifestListLocation = d.lake.url(file.Path)
		history = append(history, *file.Summary)
	}
	return history, err
}

func (d *draft) earlierShapes(ctx context.Context, history []icemeta.Summary) (shapes []icemeta.Snapshot, err error) {
	if history[0].SchemaID == d.next.SchemaID {
		return nil, nil
	}
	kept, err := d.base.reader.Shapes(ctx, d.next.UUID)
	for _, shape := range kept {
		if shape.SchemaID >= history[0].SchemaID && shape.SchemaID != d.next.SchemaID {
			shapes = append(shapes, metadataOf(shape))
		}
	}
	return shapes, err
}

// addSnapshot writes manifests for just the new files, or, if any file goes, two manifests of them all.
func (d *draft) addSnapshot(ctx context.Context, history []icemeta.Summary, moved bool) ([]icemeta.Summary, error) {
	summary := icemeta.Summary{Sequence: d.next.Sequence, Version: d.next.Version, SchemaID: d.next.SchemaID, Operation: d.operation(), Milliseconds: time.Now().UnixMilli()}
	if len(history) > 0 {
		parent := history[len(history)-1]
		summary.Parent, summary.Milliseconds = parent.Sequence, max(summary.Milliseconds, parent.Milliseconds+1)
	}
	afresh, listed := moved || len(d.removed) > 0 || len(d.metadata) > mostManifests, map[catalog.FileKind][]icemeta.File{}
	list := func(file catalog.File, rows rowSet) {
		if summary.Total.Count(file.Rows, file.Size, rows != nil); file.Sequence == d.next.Sequence {
			summary.Added.Count(file.Rows, file.Size, rows != nil)
		}
		if afresh || file.Sequence == d.next.Sequence {
			listed[file.Kind] = append(listed[file.Kind], d.entryOf(ctx, file, rows))
		}
	}
	for _, file := range d.data {
		list(file.File, nil)
	}
	for _, file := range d.deletes {
		list(file.File, file.rows)
	}
	for _, file := range d.removed {
		if file.Sequence != d.next.Sequence && len(history) > 0 { // with no bounds, which would outlast its rows
			summary.Removed.Count(file.Rows, file.Size, file.Kind == catalog.DeleteFile)
			listed[file.Kind] = append(listed[file.Kind], icemeta.File{Location: d.lake.url(file.Path), Rows: file.Rows, Size: file.Size, Sequence: file.Sequence, Removed: true})
		}
	}
	manifests, err := d.writeManifests(ctx, listed, afresh)
	if err != nil {
		return nil, err
	}
	content, err := summary.ManifestList(manifests)
	if err != nil {
		return nil, err
	}
	file := d.newFile(catalog.MetadataFile, metadataFolder, catalog.ManifestListSuffix)
	file.Summary, summary.ManifestListLocation = &summary, d.lake.url(file.Path)
	return append(history, summary), d.addMetadata(ctx, file, content)
}

// entryOf is given a delete file's rows. A data file's bounds come from its footer, so that the catalog holds none.
func (d *draft) entryOf(ctx context.Context, file catalog.File, rows rowSet) icemeta.File {
	entry := icemeta.File{Location: d.lake.url(file.Path), Rows: file.Rows, Size: file.Size, Sequence: file.Sequence}
	if names := slices.Sorted(maps.Keys(rows.within(d.data))); len(names) > 0 {
		entry.First, entry.Last = d.dataURL(names[0]), d.dataURL(names[len(names)-1])
	}
	if file.Kind != catalog.DataFile {
		return entry
	}
	handle, err := d.lake.files.Open(ctx, file.Path)
	if err != nil { // bounds only spare reads, and whoever needs the rows meets the damage
		return entry
	}
	defer handle.Close()
	if reader, err := datafile.Open(handle, file.Info); err == nil {
		entry.Metrics = reader.Metrics()
	}
	return entry
}

func (d *draft) dataURL(name string) string {
	return d.lake.url(path.Join(d.next.Folder, dataFolder, name))
}

func (d *draft) addMetadata(ctx context.Context, file catalog.File, content []byte) error {
	file.Size = int64(len(content))
	d.added = append(d.added, file)
	return d.writeBytes(ctx, file.Path, content)
}

func (d *draft) writeManifests(ctx context.Context, listed map[catalog.FileKind][]icemeta.File, afresh bool) ([]icemeta.Manifest, error) {
	var manifests []icemeta.Manifest
	keep := func(file catalog.File) {
		manifests = append(manifests, *file.Manifest)
		manifests[len(manifests)-1].Location = d.lake.url(file.Path)
	}
	for _, file := range d.metadata {
		if file.Kind == catalog.ManifestFile && afresh {
			d.remove(file)
		} else if file.Kind == catalog.ManifestFile {
			keep(file)
		}
	}
	for kind, files := range listed {
		content, manifest, err := metadataOf(d.next).Manifest(files, kind == catalog.DeleteFile)
		if err != nil {
			return nil, err
		}
		file := d.newFile(catalog.ManifestFile, metadataFolder, "-"+string(kind)+".avro")
		file.Manifest = &manifest
		if err := d.addMetadata(ctx, file, content); err != nil {
			return nil, err
		}
		keep(file)
	}
	return manifests, nil
}

// operation is Iceberg's word for what the draft does to the rows.
func (d *draft) operation() string {
	adds := func(kind catalog.FileKind) bool {
		return slices.ContainsFunc(d.added, func(file catalog.File) bool { return file.Kind == kind })
	}
	switch {
	case d.base != nil && d.base.snapshot.FlushedVersion() == d.next.Version:
		return "replace"
	case !d.removesRows:
		return "append"
	case !adds(catalog.DataFile):
		return "delete"
	}
	return "overwrite"
}
