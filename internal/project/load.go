package project

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

// section is a top-level key that holds definitions of one kind.
type section struct {
	key, kind string
	list      func(*Project) any // the address of the project's slice
}

var sections = []section{
	{"streams", "stream", func(p *Project) any { return &p.Streams }},
	{"transforms", "transform", func(p *Project) any { return &p.Transforms }},
	{"mappings", "mapping", func(p *Project) any { return &p.Mappings }},
	{"models", "model", func(p *Project) any { return &p.Models }},
	{"identity", "identity", func(p *Project) any { return &p.Identities }},
	{"insights", "insight", func(p *Project) any { return &p.Insights }},
	{"segments", "segment", func(p *Project) any { return &p.Segments }},
	{"activations", "activation", func(p *Project) any { return &p.Activations }},
	{"actions", "action", func(p *Project) any { return &p.Actions }},
	{"checks", "check", func(p *Project) any { return &p.Checks }},
	{"alerts", "alert", func(p *Project) any { return &p.Alerts }},
	{"roles", "role", func(p *Project) any { return &p.Roles }},
	{"tests", "test", func(p *Project) any { return &p.Tests }},
}

const lakeKey = "lake"

// loader reads one project's files.
type loader struct {
	decoder
	defined map[[2]string]*Definition // by section and lower-case name
}

// Load reads a project and reports every fault of form at once. The Project is never nil, and holds whatever
// was readable; its Files are empty when the folder is not a project.
func Load(dir string) (*Project, []Problem) { return load(dir, nil) }

// Outdated reports whether the files have changed since Load read them.
func (p *Project) Outdated() bool {
	now, _ := Load(p.Dir)
	return now.digest != p.digest
}

func load(dir string, drafted map[string]string) (*Project, []Problem) {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	p := &Project{Dir: dir, Lake: Lake{Retention: DefaultRetention}}
	if _, err := os.Stat(p.Path(MainFile)); errors.Is(err, fs.ErrNotExist) {
		p.Incomplete = true
		return p, []Problem{notAProject(dir)}
	}
	release, err := awaitSaving(dir)
	defer release()
	if err != nil {
		p.Incomplete = true
		return p, []Problem{Faultf(Position{}, "%v", err)}
	}
	l := &loader{decoder: decoder{project: p, drafted: drafted}, defined: map[[2]string]*Definition{}}
	l.loadFile(MainFile)
	l.loadFolder(DefsDir, nil)
	SortProblems(l.problems)
	return p, slices.Compact(l.problems)
}

func notAProject(dir string) Problem {
	for _, near := range []string{"tarn.yml", "tarn.yaml.txt", "Tarn.yaml"} {
		if _, err := os.Stat(filepath.Join(dir, near)); err == nil {
			return Faultf(Position{}, "there is no %s in %s; rename %s to %s", MainFile, dir, near, MainFile)
		}
	}
	for parent := filepath.Dir(dir); parent != filepath.Dir(parent); parent = filepath.Dir(parent) {
		if _, err := os.Stat(filepath.Join(parent, MainFile)); err == nil {
			return Faultf(Position{}, "there is no %s in %s; use -C %s for the project above it, or run `tarn init` to start one here", MainFile, dir, parent)
		}
	}
	return Faultf(Position{}, "there is no %s in %s; run `tarn init` to start a project there, or use -C DIR to pick another folder", MainFile, dir)
}

// unreadablef reports a fault that may hide definitions.
func (l *loader) unreadablef(at Position, format string, args ...any) {
	l.project.Incomplete = true
	l.faultf(at, format, args...)
}

// loadFolder follows links, except back into one of the folders above.
func (l *loader) loadFolder(name string, above []fs.FileInfo) {
	info, err := os.Stat(l.project.Path(name))
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() ||
		slices.ContainsFunc(above, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }) {
		return
	}
	children, err := os.ReadDir(l.project.Path(name))
	if err != nil {
		l.unreadablef(Position{File: name}, "cannot read this folder: %v", withoutPath(err))
	}
	for _, child := range children {
		extension := strings.ToLower(path.Ext(child.Name()))
		stem := strings.TrimSuffix(child.Name(), path.Ext(child.Name()))
		switch {
		case strings.HasPrefix(child.Name(), "."):
		case !child.IsDir() && (extension == ".yaml" || extension == ".yml"):
			l.loadFile(path.Join(name, child.Name()))
		case extension == ".txt" && slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(path.Ext(stem))): // as Notepad saves it
			l.report(Warningf(Position{File: path.Join(name, child.Name())}, "this file is not read; if it holds definitions, rename it to %s", stem))
		case !child.Type().IsRegular():
			l.loadFolder(path.Join(name, child.Name()), append(above, info))
		}
	}
}

func (l *loader) loadFile(name string) {
	l.project.Files = append(l.project.Files, name)
	text, err := l.textOf(name)
	if err != nil {
		l.unreadablef(Position{File: name}, "cannot read this file: %v", withoutPath(err))
		return
	}
	documents, fault := parseYAML(name, text)
	if fault != nil {
		l.unreadablef(fault.At, "%s", fault.Message)
	}
	for _, root := range documents {
		if root.kind != mapNode {
			l.unreadablef(root.at, "a definition file holds sections such as streams: and transforms:, not %s", root.describe())
		}
		for _, e := range root.entries {
			l.loadSection(e)
		}
	}
}

func (l *loader) loadSection(e entry) {
	i := slices.IndexFunc(sections, func(s section) bool { return s.key == e.key })
	switch {
	case strings.HasPrefix(e.key, "x-"): // room for anchors
	case i < 0 && e.key != lakeKey:
		var keys []string
		for _, s := range sections {
			keys = append(keys, s.key)
		}
		l.unknownKey(e, append(keys, lakeKey))
		l.project.Incomplete = true
	case e.value.saysNothing():
	case e.key == lakeKey:
		l.loadLake(e)
	case e.value.kind != mapNode:
		l.unreadablef(e.at, "%s: takes a map from each %s's name to its settings, not %s", e.key, sections[i].kind, e.value.describe())
	default:
		for _, definition := range e.value.entries {
			l.loadDefinition(sections[i], definition)
		}
	}
}

func (l *loader) loadLake(e entry) {
	if first := l.project.Lake.At; first.File != "" {
		l.unreadablef(e.at, "lake: is given twice, here and at %s; keep one", first)
		return
	}
	before := l.faults
	l.decodeStruct(e, reflect.ValueOf(&l.project.Lake).Elem())
	if l.faults > before {
		// A mistyped retention must not expire history, nor a mistyped warehouse start a second lake.
		l.project.Lake.Broken, l.project.Incomplete = true, true
	}
}

func (l *loader) loadDefinition(s section, e entry) {
	list := reflect.ValueOf(s.list(l.project)).Elem()
	value := reflect.New(list.Type().Elem().Elem())
	definition := value.Interface().(interface{ definition() *Definition }).definition()
	definition.Name = e.key

	before := l.faults
	l.subject = s.kind + " " + e.key
	defer func() { l.subject = "" }()
	if err := checkName(s, e.key); err != nil {
		l.faultf(e.at, "%v", err)
	}
	l.decodeStruct(e, value.Elem())
	definition.Broken, definition.written = l.faults > before, e.value.asJSON()

	id := [2]string{s.key, strings.ToLower(e.key)}
	if first := l.defined[id]; first != nil {
		l.faultf(e.at, "defined twice, here and at %s; rename or remove one", first.At)
		first.Broken = true // nobody knows which of them is meant
		return
	}
	l.defined[id] = definition
	list.Set(reflect.Append(list, value))
}

func checkName(s section, name string) error {
	const longestName = 120
	switch {
	case strings.TrimSpace(name) != name || name == "":
		return errors.New("a name cannot be empty, or start or end with a space")
	case s.key == "tests":
		return nil
	case utf8.RuneCountInString(name) > longestName:
		return errors.New("the name is too long; use at most 120 characters")
	case strings.ContainsFunc(name, func(r rune) bool { return notWordRune(r) && r != '-' && r != ' ' }):
		return errors.New("a name is made of letters, digits, spaces, _ and -; rename it")
	}
	return nil
}
