// Package edit changes a project's files for clients. It keeps their paths inside the project and the server's secrets with
// their hosts, and saves nothing that would add a fault or overwrite a change that the client has not seen.
package edit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schedule"
	"github.com/tarndata/tarn/internal/server/route"
)

// Editor lets one client edit at a time.
type Editor struct {
	scheduler *schedule.Scheduler
	dir       string
	turn      sync.Mutex
}

// New edits the scheduler's project.
func New(scheduler *schedule.Scheduler) *Editor {
	return &Editor{scheduler: scheduler, dir: scheduler.Pipeline().Project.Dir}
}

// Draft is a project.Draft whose paths and secrets are checked.
type Draft struct {
	files *project.Draft
	dir   string
}

// Draft starts from the files as they are now.
func (e *Editor) Draft() *Draft { return &Draft{project.NewDraft(e.dir), e.dir} }

// Over is a pipeline with the draft's definitions.
func (d *Draft) Over(p *pipeline.Pipeline) *pipeline.Pipeline { return p.Drafted(d.files) }

// Check lists the faults and warnings that a draft would add.
func (e *Editor) Check(ctx context.Context, draft *Draft) ([]project.Problem, error) {
	after, _, err := draft.Over(e.scheduler.Pipeline()).Check(ctx, false)
	if err != nil {
		return []project.Problem{}, err
	}
	return e.unsaved(ctx, after)
}

// unsaved keeps the problems that the files do not have as they are saved.
func (e *Editor) unsaved(ctx context.Context, after []project.Problem) ([]project.Problem, error) {
	if len(after) == 0 {
		return []project.Problem{}, nil
	}
	before, _, err := e.scheduler.Pipeline().Reloaded().Check(ctx, false)
	return slices.DeleteFunc(after, func(problem project.Problem) bool {
		return slices.ContainsFunc(before, func(old project.Problem) bool { return old.Message == problem.Message })
	}), err
}

// Save makes a change, unless it adds a fault, and gives the warnings that it adds. It is in effect on return.
func (e *Editor) Save(ctx context.Context, change func(*Draft) error) (warnings []project.Problem, err error) {
	err = e.alone(ctx, func() error {
		draft := e.Draft()
		if err := change(draft); err != nil {
			return err
		}
		if warnings, err = e.Check(ctx, draft); err != nil {
			return err
		}
		if project.HasFaults(warnings) {
			return pipeline.DefinitionError(warnings)
		}
		return draft.files.Save()
	})
	if errors.Is(err, project.ErrChanged) {
		err = route.Errorf(http.StatusConflict, "%w", err)
	}
	return warnings, err
}

func (e *Editor) alone(ctx context.Context, write func() error) error {
	e.turn.Lock()
	defer e.turn.Unlock()
	if err := rememberHosts(e.dir); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	e.scheduler.Reload(context.WithoutCancel(ctx))
	return nil
}

// Definition is one definition as it is written.
type Definition struct {
	Section  string           `json:"section"`
	Name     string           `json:"name"`
	At       project.Position `json:"at"`
	Settings json.RawMessage  `json:"settings" doc:"The keys that the YAML file has"`
	Text     string           `json:"text,omitempty" doc:"The content of its sql_file or graph, if that is inside the project"`
	Revision string           `json:"revision" doc:"Changes when the settings or the text do"`
}

// textExtensions says which settings name a file of text, and what such a file may be called.
var textExtensions = map[string][]string{"sql_file": {".sql"}, "graph": {".json", ".wdpr", ".xml"}}

func (d *Draft) definitionOf(w project.Written) Definition {
	definition := Definition{Section: w.Section, Name: w.Name, At: w.At, Settings: w.JSON()}
	if file := textFile(w); file != "" {
		if _, err := Locate(d.dir, project.CleanPath(file)); err == nil {
			definition.Text, _ = d.files.Read(file) // a check reports a file that cannot be read
		}
	}
	definition.Revision = fmt.Sprintf("%.8x", sha256.Sum256([]byte(string(definition.Settings)+definition.Text)))
	return definition
}

func textFile(w project.Written) string { return cmp.Or(w.Setting("sql_file"), w.Setting("graph")) }

// List gives every definition.
func (d *Draft) List() []Definition {
	all := []Definition{}
	for _, w := range d.files.Definitions() {
		all = append(all, d.definitionOf(w))
	}
	return all
}

// Find gives the definition of that name, ignoring case.
func (d *Draft) Find(section, name string) (Definition, error) {
	w, found := d.files.Find(section, name)
	if !found {
		return Definition{}, route.Errorf(http.StatusNotFound, "there is no %s under %s:", name, section)
	}
	return d.definitionOf(w), nil
}

// Expect fails unless a definition has that revision, or is absent for none.
func (d *Draft) Expect(section, name, revision string) error {
	switch definition, _ := d.Find(section, name); {
	case definition.Revision == revision:
		return nil
	case revision == "":
		return route.Errorf(http.StatusConflict, "%s is defined already (%s); to change it, read it first and send its revision", name, definition.At)
	}
	return fmt.Errorf("%s %w", name, project.ErrChanged)
}

// Put replaces or adds a definition, and writes the text, if any, to the file that it names.
func (d *Draft) Put(section, name string, settings json.RawMessage, text string) error {
	return d.change(section, name, text, func() error { return d.files.Put(section, name, settings) })
}

// Set is Put for some of the settings. A nil value removes one.
func (d *Draft) Set(section, name string, settings project.Map, text string) error {
	return d.change(section, name, text, func() error { return d.files.Set(section, name, settings) })
}

// Remove takes a definition out. Its data and its files are kept.
func (d *Draft) Remove(section, name string) error {
	if _, err := d.Find(section, name); err != nil {
		return err
	}
	if err := d.files.Remove(section, name); err != nil {
		return err
	}
	return d.checkSecrets()
}

// change checks the paths as the edited YAML reads, before anything follows them. Those that it leaves as they
// were are the file's author's business.
func (d *Draft) change(section, name, text string, edit func() error) error {
	before, _ := d.files.Find(section, name)
	if err := edit(); err != nil {
		return err
	}
	after, _ := d.files.Find(section, name)
	isNew := func(keys ...string) bool {
		return after.Setting(keys...) != "" && after.Setting(keys...) != before.Setting(keys...)
	}
	if isNew("files") {
		if err := checkPattern(d.dir, after.Setting("files")); err != nil {
			return err
		}
	}
	if isNew("to", "files") {
		if _, err := Locate(d.dir, after.Setting("to", "files")); err != nil {
			return err
		}
	}
	for key, extensions := range textExtensions {
		if isNew(key) || text != "" && after.Setting(key) != "" {
			if _, err := Locate(d.dir, after.Setting(key), extensions...); err != nil {
				return err
			}
		}
	}
	if err := d.checkSecrets(); err != nil || text == "" {
		return err
	}
	file := textFile(after)
	if file == "" {
		return errors.New("there is no file for the text; name one under sql_file or graph")
	}
	if old, err := d.files.Read(file); err != nil {
		return err
	} else if old != "" && old != text && file != textFile(before) {
		return route.Errorf(http.StatusConflict, "there is a file %s already, with other content; name another", file)
	}
	return d.files.Write(file, text)
}

// FreeFile gives a name for a new file of text: the wanted one unless it has other content.
func (d *Draft) FreeFile(stem, extension, text string) (string, error) {
	for file, n := stem+extension, 2; ; file, n = fmt.Sprintf("%s_%d%s", stem, n, extension), n+1 {
		if _, err := Locate(d.dir, file, extension); err != nil {
			return "", err
		}
		if old, err := d.files.Read(file); err != nil || old == "" || old == text {
			return file, err
		}
	}
}
