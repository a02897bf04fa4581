package importer

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/graph"
	sqltransform "github.com/tarndata/tarn/internal/define/transform"
	"github.com/tarndata/tarn/internal/define/view"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// stubDescription marks a stream that an import wrote, to which a later one may add fields.
const stubDescription = "Added by tarn import."

func (im *importer) stream(name schema.Name) *project.Stream {
	for _, stream := range im.project.Streams {
		if name.Layer == schema.Lake && strings.EqualFold(schema.ParseName(stream.Name).Object, name.Object) {
			return stream
		}
	}
	return nil
}

// keyOf is the key of a stream that the project has.
func (im *importer) keyOf(name schema.Name) []string {
	if stream := im.stream(name); stream != nil {
		return stream.Key.Values()
	}
	return nil
}

// derivedObjects lists what the project's transforms write.
func (im *importer) derivedObjects() (derived []schema.Name) {
	for _, t := range im.project.Transforms {
		declaration := sqltransform.Declare(t, view.AsWritten)
		if t.Has("graph") {
			declaration, _ = graph.Declare(t, view.AsWritten)
		}
		derived = append(derived, declaration.Writes...)
	}
	return derived
}

// addSources defines a stream for each lake object that the transforms read and nothing writes.
func (im *importer) addSources(transforms []*transform) error {
	derived := im.derivedObjects()
	var sources []*graph.Source
	for _, t := range transforms {
		derived = append(derived, t.writes...)
		for _, source := range t.sources {
			if i := slices.IndexFunc(sources, func(other *graph.Source) bool { return other.Name.ID() == source.Name.ID() }); i >= 0 {
				sources[i].Merge(source)
			} else {
				sources = append(sources, source)
			}
		}
	}
	for _, source := range sources {
		var err error
		switch existing := im.stream(source.Name); {
		case slices.ContainsFunc(derived, func(name schema.Name) bool { return name.ID() == source.Name.ID() }):
		case source.Name.Layer != schema.Lake: // it takes a mapping, which the check asks for
		case existing == nil:
			err = im.addStream(source)
		case isStub(existing):
			err = im.extendStream(existing, source)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (im *importer) addStream(source *graph.Source) error {
	name := source.Name.Object
	files, key := "inbox/"+name+"/*.csv", source.Key
	needs := []string{"put its files at " + files}
	if key == "" {
		key, needs = project.RowKey, append(needs, "set key:, which is _row (each row's place in its file) for now")
	} else {
		needs = append(needs, "confirm that its key is "+key)
	}
	var fields any
	detail := "every column of its files, as text"
	if source.Open {
		needs = append(needs, "list fields: if any must be other than text")
	} else {
		fields, detail = fieldsOf(source.Fields), render.Counted(int64(len(source.Fields)), "field")
		needs = append(needs, typesToSupply(source.Fields)...)
	}
	im.record(step.Stream, name, Added, detail)
	im.supplyf("stream %s: %s", name, strings.Join(needs, "; "))
	return im.put(project.MainFile, "streams", name, stub(files, []string{key}, fields))
}

func stub(files string, key []string, fields any) project.Map {
	return project.Map{{Key: "description", Value: stubDescription}, {Key: "files", Value: files}, project.OneOrList("key", key), {Key: "fields", Value: fields}}
}

func fieldsOf(fields []graph.SourceField) (definitions project.Map) {
	for _, f := range fields {
		if f.Type == schema.Null {
			f.Type = schema.Text
		}
		var definition any = f.Type
		if f.Loaded != f.Name {
			definition = project.Map{{Key: "type", Value: f.Type}, {Key: "from", Value: f.Loaded}}
		}
		definitions = append(definitions, project.Item{Key: f.Name, Value: definition})
	}
	return definitions
}

func typesToSupply(fields []graph.SourceField) []string {
	var untyped []string
	for _, f := range fields {
		if f.Type == schema.Null {
			untyped = append(untyped, f.Name)
		}
	}
	if len(untyped) == 0 {
		return nil
	}
	return []string{"check the types that were left as text (" + strings.Join(untyped, ", ") + ")"}
}

// isStub reports whether an import wrote the stream, and writing it again would lose nothing that was added since.
func isStub(s *project.Stream) bool {
	edited := func(f *project.StreamField) bool { return !f.HasOnly("type", "from") }
	return s.Description == stubDescription && !s.Broken && s.Has("files") && s.HasOnly("description", "files", "key", "fields") && !slices.ContainsFunc(s.Fields, edited)
}

func (im *importer) extendStream(stream *project.Stream, source *graph.Source) error {
	var fields []graph.SourceField
	for _, f := range stream.Fields {
		field := graph.SourceField{Name: f.Name, Loaded: f.Name, Type: f.Type}
		if f.From != "" {
			field.Loaded = f.From
		}
		fields = append(fields, field)
	}
	var added []graph.SourceField
	for _, f := range source.Fields {
		if !slices.ContainsFunc(fields, func(other graph.SourceField) bool { return schema.SameField(other.Name, f.Name) }) {
			added = append(added, f)
		}
	}
	if len(added) == 0 || len(stream.Fields) == 0 {
		im.record(step.Stream, stream.Name, Unchanged, "has the fields already")
		return nil
	}
	im.record(step.Stream, stream.Name, Updated, render.Counted(int64(len(added)), "more field"))
	for _, need := range typesToSupply(added) {
		im.supplyf("stream %s: %s", stream.Name, need)
	}
	return im.put(stream.At.File, "streams", stream.Name, stub(stream.Files.Value, stream.Key.Values(), fieldsOf(append(fields, added...))))
}
