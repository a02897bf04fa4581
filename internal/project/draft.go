package project

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Draft is edits to a project that can be loaded, and so checked, before any of them is saved.
type Draft struct {
	base   *Project
	edited map[string]string // by file
	// found is what each file said when the draft first read it.
	found map[string]string
}

// ErrChanged means that a file was edited by someone else while a draft was being made.
var ErrChanged = errors.New("was changed meanwhile; read it again, and redo the edit")

// NewDraft starts from the files as they are now.
func NewDraft(dir string) *Draft {
	base, _ := Load(dir)
	return &Draft{base: base, edited: map[string]string{}, found: map[string]string{}}
}

// Load reads the project as it would be after Save.
func (d *Draft) Load() (*Project, []Problem) { return load(d.base.Dir, d.edited) }

// Sections lists the keys under which definitions are written.
func Sections() (keys []string) {
	for _, s := range sections {
		keys = append(keys, s.key)
	}
	return keys
}

// CleanPath is a path from a definition as Project.Files has it.
func CleanPath(written string) string { return path.Clean(strings.ReplaceAll(written, `\`, "/")) }

// Read gives a file's text, which is empty if there is no such file.
func (d *Draft) Read(file string) (string, error) {
	file = CleanPath(file)
	if text, edited := d.edited[file]; edited {
		return text, nil
	}
	if _, read := d.found[file]; !read {
		text, _, err := readTextFile(d.base.Path(file))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("cannot read %s: %w", file, withoutPath(err))
		}
		d.found[file] = text
	}
	return d.found[file], nil
}

// Write makes or replaces a file, such as a query or a graph.
func (d *Draft) Write(file, text string) error {
	_, err := d.Read(file)
	if err == nil {
		d.edited[CleanPath(file)] = strings.ReplaceAll(text, "\r\n", "\n")
	}
	return err
}

// Written is a definition as its file has it.
type Written struct {
	Section, Name string
	At            Position
	body          *node
}

// JSON gives the settings in the order written.
func (w Written) JSON() json.RawMessage { return json.RawMessage(w.body.asJSON()) }

// Setting is the single value under some keys, or is empty.
func (w Written) Setting(keys ...string) string {
	value := w.body
	for _, key := range keys {
		if value == nil || value.find(key) == nil {
			return ""
		}
		value = value.find(key).value
	}
	if value.saysNothing() {
		return ""
	}
	return value.text
}

func holdsDefinitions(file string) bool {
	extension := strings.ToLower(path.Ext(file))
	return file == MainFile || strings.HasPrefix(file, DefsDir+"/") && (extension == ".yaml" || extension == ".yml")
}

// Definitions lists those of every file that can be read.
func (d *Draft) Definitions() (all []Written) {
	for _, file := range d.base.Files {
		if !holdsDefinitions(file) {
			continue
		}
		text, _ := d.Read(file) // Load reports a file that cannot be read
		documents, _ := parseYAML(file, text)
		for _, root := range documents {
			for _, section := range root.entries {
				for _, e := range section.value.entries {
					if slices.Contains(Sections(), section.key) {
						all = append(all, Written{section.key, e.key, e.at, e.value})
					}
				}
			}
		}
	}
	return all
}

// Find gives the definition of that name, ignoring case.
func (d *Draft) Find(section, name string) (Written, bool) {
	for _, w := range d.Definitions() {
		if w.Section == section && strings.EqualFold(w.Name, name) {
			return w, true
		}
	}
	return Written{Section: section, Name: name, At: Position{File: MainFile}}, false
}

// Put replaces a definition where it is written, or adds it to the main file. The body is JSON.
func (d *Draft) Put(section, name string, body json.RawMessage) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	value, err := nodeOfJSON(decoder, 0)
	if err != nil {
		return err
	}
	if value.kind != mapNode {
		return fmt.Errorf("a definition is a map of settings, not %s", value.describe())
	}
	return d.put(section, name, value)
}

// Set changes some settings of a definition, which is added if need be. A nil value removes its setting.
func (d *Draft) Set(section, name string, settings Map) error {
	body := &node{kind: mapNode}
	if w, found := d.Find(section, name); found {
		body.entries = slices.Clone(w.body.entries)
	}
	for _, item := range settings {
		value, err := nodeOf(item.Value)
		switch existing := body.find(item.Key); {
		case err != nil:
			return err
		case item.Value == nil:
			body.entries = slices.DeleteFunc(body.entries, func(e entry) bool { return e.key == item.Key })
		case existing != nil:
			existing.value = value
		default:
			body.entries = append(body.entries, entry{key: item.Key, value: value})
		}
	}
	return d.put(section, name, body)
}

// Extend adds to a definition's map of that key the items that it lacks, and counts them.
// Those named by over are maps, and their settings go over those of the items that it has.
func (d *Draft) Extend(w Written, key string, items Map, over ...string) (added int, err error) {
	body, within := &node{kind: mapNode, entries: slices.Clone(w.body.entries)}, &node{kind: mapNode}
	if existing := body.find(key); existing != nil {
		within.entries, existing.value = slices.Clone(existing.value.entries), within
	} else {
		body.entries = append(body.entries, entry{key: key, value: within})
	}
	for _, item := range items {
		at := slices.IndexFunc(within.entries, func(e entry) bool { return strings.EqualFold(e.key, item.Key) })
		if at >= 0 && !slices.Contains(over, item.Key) {
			continue
		}
		value, err := nodeOf(item.Value)
		if err != nil {
			return 0, err
		}
		if added++; at >= 0 {
			for _, own := range within.entries[at].value.entries {
				if value.find(own.key) == nil {
					value.entries = append(value.entries, own)
				}
			}
			within.entries[at].value = value
		} else {
			within.entries = append(within.entries, entry{key: item.Key, value: value})
		}
	}
	if added == 0 {
		return 0, nil
	}
	return added, d.put(w.Section, w.Name, body)
}

// Remove takes a definition out of its file. The files that it names are kept.
func (d *Draft) Remove(section, name string) error { return d.put(section, name, nil) }

func (d *Draft) put(section, name string, body *node) error {
	w, found := d.Find(section, name)
	if !found {
		if err := CheckName(section, name); err != nil {
			return err
		}
	}
	text, err := d.Read(w.At.File)
	if err == nil {
		text, err = withDefinition(w.At.File, text, section, entry{key: name, value: body})
	}
	if err != nil {
		return err
	}
	return d.Write(w.At.File, text)
}

// Save writes the edited files, each atomically, and the definitions after the files that they name.
// It writes nothing if one of them is no longer what the draft read.
func (d *Draft) Save() error {
	var files []string
	savedAs := map[string]savedAs{}
	for file := range d.edited {
		var now string
		if now, savedAs[file], _ = readTextFile(d.base.Path(file)); now != d.found[file] {
			return fmt.Errorf("%s %w", file, ErrChanged)
		}
		switch {
		case now == d.edited[file]:
		case holdsDefinitions(file):
			files = append(files, file)
		default:
			files = slices.Insert(files, 0, file)
		}
	}
	for _, file := range files {
		if err := savedAs[file].write(d.base.Path(file), d.edited[file]); err != nil {
			return fmt.Errorf("cannot write %s: %w", file, withoutPath(err))
		}
	}
	return nil
}

// nodeOfJSON keeps the order of keys, and the digits of numbers.
func nodeOfJSON(decoder *json.Decoder, depth int) (*node, error) {
	const deepest = 50
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	if number, ok := token.(json.Number); ok {
		return &node{text: number.String()}, nil
	}
	if _, opens := token.(json.Delim); !opens {
		return nodeOf(token)
	}
	if depth > deepest {
		return nil, fmt.Errorf("the definition is nested more than %d deep", deepest)
	}
	n := &node{kind: listNode}
	if token == json.Delim('{') {
		n.kind = mapNode
	}
	for decoder.More() {
		if n.kind == mapNode {
			if token, err = decoder.Token(); err != nil {
				return nil, err
			}
		}
		value, err := nodeOfJSON(decoder, depth+1)
		switch key, isKey := token.(string); {
		case err != nil:
			return nil, err
		case !isKey:
			n.items = append(n.items, value)
		case key == "<<" || n.find(key) != nil:
			return nil, fmt.Errorf("the key %q is repeated, or is not a setting; give each setting once", key)
		default:
			n.entries = append(n.entries, entry{key: key, value: value})
		}
	}
	_, err = decoder.Token()
	return n, err
}
