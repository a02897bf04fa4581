// Package importer adds to a project what a Data 360 data kit or export, a CRM Analytics recipe or an Ingestion API
// schema describes, and lists what such a file leaves unsaid.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/author/kit"
	"github.com/tarndata/tarn/internal/author/scaffold"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
)

// Request asks for a file or a folder to be imported. Only Path is needed.
type Request struct {
	Path string
	// Name names a lone transform, or an Ingestion API source. The default is the export's name, or else the file's.
	Name string
	// Replace overwrites a graph or query file that differs from the export.
	Replace bool
}

// Report is what an import did.
type Report struct {
	Definitions []Definition `json:"definitions"`
	// ToSupply lists what the file does not say and the project needs.
	ToSupply []string `json:"to_supply"`
	// Unsupported lists what Tarn cannot run. A transform with any of it is left out.
	Unsupported []project.Problem `json:"unsupported"`
	Warnings    []project.Problem `json:"warnings"`
	// Ignored counts what has no meaning in Tarn.
	Ignored []string `json:"ignored,omitempty"`
}

// Definition is one definition that the file gave rise to.
type Definition struct {
	Kind   step.Kind `json:"kind"`
	Name   string    `json:"name"`
	Status Status    `json:"status"`
	Detail string    `json:"detail"`
	// Differs is set for a transform that the project has with other content, and that Request.Replace would overwrite.
	Differs bool `json:"differs,omitempty"`
}

// Status says what happened to a definition.
type Status string

// The statuses.
const (
	Added     Status = "added"
	Updated   Status = "updated"
	Unchanged Status = "unchanged"
)

type importer struct {
	Request
	dir     string
	file    string // for messages
	project *project.Project
	report  Report
	// unchecked holds, by transform, what to supply that a check may be unable to see until its sources have files.
	unchecked map[string][]string
	// mapped lists the objects of the imported mappings, after which a check names their faults.
	mapped []string
}

// Import adds the file's definitions to the project in dir, which is started if need be. It leaves alone those that
// are there already, so importing a file again loses no edit.
func Import(ctx context.Context, dir string, request Request) (*Report, error) {
	im, err := add(dir, request)
	if im == nil {
		return nil, err
	}
	if err == nil && len(im.report.Definitions) > 0 {
		err = im.check(ctx)
	}
	return &im.report, err
}

// add writes the definitions. It gives no importer if it could not begin.
func add(dir string, request Request) (*importer, error) {
	info, err := os.Stat(request.Path)
	if err != nil {
		return nil, err
	}
	im := &importer{
		Request: request, dir: dir, file: filepath.Base(request.Path), unchecked: map[string][]string{},
		report: Report{Definitions: []Definition{}, ToSupply: []string{}, Unsupported: []project.Problem{}, Warnings: []project.Problem{}},
	}
	loaded, problems := project.Load(dir)
	if im.project = loaded; loaded.Incomplete && len(loaded.Files) > 0 {
		return nil, fmt.Errorf("the project's definitions cannot all be read; fix that first:\n%w", pipeline.DefinitionError(problems))
	}
	if info.IsDir() {
		return im, im.addFolder()
	}
	return im, im.addFile()
}

func (im *importer) addFile() error {
	text, err := readText(im.Path)
	if err != nil {
		return err
	}
	parts := kit.New()
	switch isPart, err := parts.Add(filepath.ToSlash(im.Path), text); {
	case err != nil:
		return fmt.Errorf("%s: %w", im.Path, err)
	case isPart:
		return im.addParts(parts, nil, false)
	case isSchema(text):
		return im.addSchemas(text)
	}
	return im.addExport(text)
}

func (im *importer) stem() string {
	return export.Nameable(strings.TrimSuffix(im.file, filepath.Ext(im.file)))
}

func (im *importer) addExport(text string) error {
	exports, err := export.Read(text)
	if fault, ok := errors.AsType[*export.Error](err); ok {
		return fmt.Errorf("%s:%d: %s\nTarn imports Data 360 data kits and exports, CRM Analytics recipes and Ingestion API schemas; for a data file use `tarn add`", im.Path, fault.Line, fault.Message)
	}
	return im.addTransforms(im.transformsIn(exports))
}

func (im *importer) transformsIn(exports []export.Transform) (transforms []*transform) {
	for i, e := range exports {
		name := cmp.Or(export.Nameable(e.Name), im.stem(), "imported")
		if len(exports) == 1 {
			name = cmp.Or(export.Nameable(im.Name), name)
		} else if slices.ContainsFunc(transforms, func(t *transform) bool { return strings.EqualFold(t.name, name) }) {
			name = fmt.Sprintf("%s_%d", name, i+1)
		}
		transforms = append(transforms, im.transformsOf(name, e)...)
	}
	return transforms
}

func (im *importer) addTransforms(transforms []*transform) error {
	if err := im.addSources(transforms); err != nil {
		return err
	}
	for _, t := range transforms {
		if err := im.addTransform(t); err != nil {
			return err
		}
	}
	return nil
}

// note files problems in the report, and says whether Tarn can run what they are about.
func (im *importer) note(problems ...project.Problem) (runnable bool) {
	for _, problem := range problems {
		if problem.Warning {
			im.report.Warnings = append(im.report.Warnings, problem)
		} else {
			im.report.Unsupported = append(im.report.Unsupported, problem)
		}
	}
	return !project.HasFaults(problems)
}

func (im *importer) at(line int) project.Position { return project.Position{File: im.file, Line: line} }

func (im *importer) supplyf(format string, args ...any) {
	im.report.ToSupply = append(im.report.ToSupply, fmt.Sprintf(format, args...))
}

func (im *importer) record(kind step.Kind, name string, status Status, detail string) {
	im.report.Definitions = append(im.report.Definitions, Definition{Kind: kind, Name: name, Status: status, Detail: detail})
}

func (im *importer) put(file, section, name string, body project.Map) error {
	if err := im.start(); err != nil {
		return err
	}
	return project.Put(im.dir, file, section, name, body)
}

// start makes the project, if there is none.
func (im *importer) start() error {
	if _, err := os.Stat(filepath.Join(im.dir, project.MainFile)); errors.Is(err, fs.ErrNotExist) {
		return scaffold.Init(im.dir)
	}
	return nil
}

// check adds the faults that the imported definitions have in this project.
func (im *importer) check(ctx context.Context) error {
	p, err := pipeline.Open(ctx, im.dir, pipeline.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	problems, _, err := p.Check(ctx, false)
	for _, problem := range problems {
		isOf := func(object string) bool {
			return strings.EqualFold(problem.Subject, fmt.Sprintf("%s %s", step.Mapping, object))
		}
		if !problem.Warning && slices.ContainsFunc(im.mapped, isOf) {
			im.supplyf("%s", problem.Message)
		}
	}
	for _, definition := range im.report.Definitions {
		before := len(im.report.ToSupply)
		for _, problem := range problems {
			if !problem.Warning && problem.Subject == fmt.Sprintf("%s %s", definition.Kind, definition.Name) {
				im.supplyf("%s", problem.Message)
			}
		}
		if definition.Kind == step.Transform && before == len(im.report.ToSupply) {
			im.report.ToSupply = append(im.report.ToSupply, im.unchecked[definition.Name]...)
		}
	}
	return errors.Join(err, p.Close())
}
