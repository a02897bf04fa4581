package importer

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/tarndata/tarn/internal/author/kit"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

var kindsBySection = map[string]step.Kind{
	"streams": step.Stream, "models": "model", "mappings": step.Mapping, "identity": step.Identity, "insights": step.Insight, "segments": step.Segment,
}

// addFolder takes every part below a folder. An SFDX project also holds much that is not Data 360's, which is only counted.
func (im *importer) addFolder() error {
	parts, others, strangers := kit.New(), int64(0), int64(0)
	schemas, exported := map[string]string{}, map[string]string{}
	err := filepath.WalkDir(im.Path, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != im.Path && (strings.HasPrefix(entry.Name(), ".") || slices.Contains([]string{"node_modules", "staticresources"}, entry.Name())):
			return fs.SkipDir
		case !entry.Type().IsRegular():
			return nil
		}
		im.file = filepath.ToSlash(strings.TrimPrefix(strings.TrimPrefix(path, filepath.Clean(im.Path)), "/"))
		extension := strings.ToLower(filepath.Ext(path))
		if !slices.Contains([]string{".xml", ".json", ".wdpr", ".yaml", ".yml"}, extension) && !kit.IsExtension(extension) {
			others++
			return nil
		}
		text, err := readText(path)
		isPart := false
		if err == nil {
			isPart, err = parts.Add(im.file, text)
		}
		switch {
		case err != nil:
			im.note(project.Faultf(im.at(1), "%v", err))
		case isPart:
		case isIngestionSchema(text):
			schemas[im.file] = text
		default:
			if exports, _ := export.Read(text); len(exports) > 0 { // most files are none
				exported[im.file] = text
			} else if err := syntaxError(extension, text); err != nil {
				strangers = im.noteUnreadable(text, err, strangers)
			} else {
				others++
			}
		}
		return nil
	})
	var transforms []*transform
	for _, file := range slices.Sorted(maps.Keys(exported)) {
		im.file = file
		exports, _ := export.Read(parts.Respelled(exported[file])) // it was read before
		for _, t := range im.transformsIn(exports) {               // a kit repeats a part for each that needs it
			switch at := slices.IndexFunc(transforms, func(other *transform) bool { return strings.EqualFold(other.name, t.name) }); {
			case at < 0:
				transforms = append(transforms, t)
			case !sameText(transforms[at].content, t.content):
				im.note(project.Faultf(im.at(1), "this %s is left out, since an earlier file has another of that name; remove the one that is out of date, or import this one with --name", t.name))
			}
		}
	}
	if err == nil {
		err = im.addParts(parts, transforms, true)
	}
	for _, file := range slices.Sorted(maps.Keys(schemas)) {
		if im.file = file; err == nil {
			err = im.addSchemas(schemas[file])
		}
	}
	if strangers > mostStrangers {
		im.report.Ignored = append(im.report.Ignored, render.Counted(strangers-mostStrangers, "more unreadable file"))
	}
	if err == nil && len(im.report.Definitions)+len(im.report.Unsupported) == 0 {
		return fmt.Errorf("%s has no part of Data 360 that Tarn imports; give the folder of a data kit or an SFDX project, unzipped", im.Path)
	} else if others > 0 {
		im.report.Ignored = append(im.report.Ignored, render.Counted(others, "other file"))
	}
	return err
}

// syntaxError says why a file is not the XML, JSON or schema that it seems to be.
func syntaxError(extension, text string) *export.Error {
	switch content := strings.TrimSpace(text); {
	case extension == ".yaml" || extension == ".yml":
		if isSchema(text) && yaml.Unmarshal([]byte(text), new(any)) != nil {
			return &export.Error{Line: 1, Message: "this is not valid YAML; import it alone to see why"}
		}
	case content == "":
		return &export.Error{Line: 1, Message: "it is empty; export it again"}
	case strings.HasPrefix(content, "<"):
		if err := xml.Unmarshal([]byte(text), new(struct{})); err != nil {
			return &export.Error{Line: 1, Message: fmt.Sprintf("this is not valid XML: %v; retrieve it again", err)}
		}
	default:
		_, err := export.ParseJSON(text)
		fault, _ := errors.AsType[*export.Error](err)
		return fault
	}
	return nil
}

var data360Name = regexp.MustCompile(`__(dll|dlm|cio)\b`)

// mostStrangers keeps the files of other tools, of which a project may have hundreds, from burying the report.
const mostStrangers = 5

// noteUnreadable only warns of a file that names no object, since it may be another tool's, such as JSON with comments. It counts those.
func (im *importer) noteUnreadable(text string, cause *export.Error, strangers int64) int64 {
	problem := project.Faultf(im.at(cause.Line), "the file is left out: %s", cause.Message)
	if problem.Warning = !data360Name.MatchString(text); problem.Warning {
		strangers++
	}
	if !problem.Warning || strangers <= mostStrangers {
		im.note(problem)
	}
	return strangers
}

// addParts saves a kit's definitions together, and then the transforms, which may read its streams.
func (im *importer) addParts(parts *kit.Kit, transforms []*transform, whole bool) error {
	derived, keys := im.derivedObjects(), map[string][]string{}
	for _, t := range transforms {
		derived = append(derived, t.writes...)
		for _, output := range t.outputs {
			keys[output.Name.ID()] = output.Key
		}
	}
	result := parts.Translate(kit.Setting{Project: im.project, Derived: derived, Keys: keys, Whole: whole})
	im.note(result.Problems...)
	for _, what := range slices.Sorted(maps.Keys(parts.Ignored)) {
		im.report.Ignored = append(im.report.Ignored, render.Counted(int64(parts.Ignored[what]), what))
	}
	if len(result.Definitions) > 0 {
		if err := im.start(); err != nil {
			return err
		}
		draft := project.NewDraft(im.dir)
		for _, d := range result.Definitions {
			if err := im.define(draft, d); err != nil {
				return err
			}
		}
		if err := draft.Save(); err != nil {
			return err
		}
		im.project, _ = project.Load(im.dir) // the check reports its faults
	}
	return im.addTransforms(transforms)
}

// define keeps a definition that the project has. A model object gains the fields that it lacks, since the kit's mappings need them.
func (im *importer) define(draft *project.Draft, d kit.Definition) error {
	kind := kindsBySection[d.Section]
	if d.Section == "mappings" {
		im.mapped = append(im.mapped, d.Target())
	}
	written, found := draft.Find(d.Section, d.Name)
	if found && d.Section == "models" {
		if added, err := draft.Extend(written, "fields", d.Fields(), d.References()...); err != nil || added > 0 {
			im.record(kind, d.Name, Updated, render.Counted(int64(added), "new field"))
			return err
		}
	}
	if found || d.Section == "streams" && im.stream(schema.Name{Layer: schema.Lake, Object: d.Name}) != nil {
		im.record(kind, d.Name, Unchanged, "is defined already")
		return nil
	}
	im.record(kind, d.Name, Added, d.Detail)
	if d.ToSupply != "" {
		im.supplyf("%s", d.ToSupply)
	}
	return draft.Set(d.Section, d.Name, d.Settings)
}
