package lake

import (
	"context"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/lake/icemeta"
)

// mostManifests bounds a manifest list even if Tidy never runs.
const mostManifests = 40

// publish writes the Iceberg metadata by which other engines read the draft. A commit that only adds files adds
// manifests for just those; one that removes any writes two manifests of them all.
func (d *draft) publish(ctx context.Context) error {
	if !d.public() {
		return nil
	}
	location := d.lake.files.Location(d.next.Folder)
	moved := d.base != nil && d.next.Location != location
	if moved { // delete files name their data files by absolute location
		earlier := slices.DeleteFunc(slices.Clone(d.deletes), func(file deleteFile) bool { return file.Sequence == d.next.Sequence })
		if err := d.foldDeletes(ctx, earlier); err != nil {
			return err
		}
	}
	snapshot := icemeta.Snapshot{UUID: d.next.UUID, Location: location, Schema: d.next.Schema, SchemaID: d.next.SchemaID,
		FieldIDs: d.next.FieldIDs, LastFieldID: d.next.LastFieldID, Sequence: d.next.Sequence, Version: d.next.Version,
		Operation: d.operation(), Time: time.Now()}
	manifests, err := d.writeManifests(ctx, snapshot, moved || len(d.removed) > 0 || len(d.metadata) > mostManifests)
	if err != nil {
		return err
	}
	list, metadata := d.newFile(catalog.MetadataFile, metadataFolder, "-snapshot.avro"), d.newFile(catalog.MetadataFile, metadataFolder, ".metadata.json")
	d.next.Metadata, d.next.Location = metadata.Path, location
	content, err := snapshot.ManifestList(manifests)
	if err == nil {
		err = d.addMetadata(ctx, list, content)
	}
	if err == nil {
		content, err = snapshot.Metadata(d.lake.files.Location(list.Path))
	}
	if err == nil {
		err = d.addMetadata(ctx, metadata, content)
	}
	return err
}

func (d *draft) addMetadata(ctx context.Context, file catalog.File, content []byte) error {
	file.Size = int64(len(content))
	d.added = append(d.added, file)
	return d.writeBytes(ctx, file.Path, content)
}

func (d *draft) writeManifests(ctx context.Context, snapshot icemeta.Snapshot, afresh bool) ([]icemeta.Manifest, error) {
	var manifests []icemeta.Manifest
	keep := func(file catalog.File) {
		manifests = append(manifests, *file.Manifest)
		manifests[len(manifests)-1].Location = d.lake.files.Location(file.Path)
	}
	for _, file := range d.metadata {
		if file.Kind == catalog.ManifestFile && !afresh {
			keep(file)
		} else {
			d.remove(file)
		}
	}
	listed := map[catalog.FileKind][]icemeta.File{}
	list := func(file catalog.File) {
		if afresh || file.Sequence == d.next.Sequence {
			listed[file.Kind] = append(listed[file.Kind],
				icemeta.File{Location: d.lake.files.Location(file.Path), Rows: file.Rows, Size: file.Size, Sequence: file.Sequence})
		}
	}
	for _, file := range d.data {
		list(file.File)
	}
	for _, file := range d.deletes {
		list(file.File)
	}
	for kind, files := range listed {
		content, manifest, err := snapshot.Manifest(files, kind == catalog.DeleteFile)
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
