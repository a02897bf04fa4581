package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Texts is what a project's files say, by their paths within it.
type Texts map[string]string

// TextsOf reads the files that Load read. Those outside the folder belong to no one project, and are left out.
func TextsOf(p *Project) (Texts, error) {
	texts := Texts{}
	for _, file := range p.Files {
		if !filepath.IsLocal(file) {
			continue
		}
		text, _, err := readTextFile(p.Path(file))
		if errors.Is(err, fs.ErrNotExist) { // Load has reported it
			continue
		} else if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", file, withoutPath(err))
		}
		texts[file] = text
	}
	return texts, nil
}

// placed is a definition, or the lake's settings, with its file.
type placed struct {
	section, name, file string
	body                *node
}

func (p placed) settings() string {
	if p.body == nil {
		return ""
	}
	return p.body.asJSON()
}

func (p placed) String() string { return strings.TrimSpace(p.section + ": " + p.name) }

// definitions finds them by section and name, in lower case.
func (t Texts) definitions() map[string]placed {
	found := map[string]placed{}
	for file, text := range t {
		if !holdsDefinitions(file) {
			continue
		}
		documents, _ := parseYAML(file, text) // Load reports a fault
		for _, root := range documents {
			for _, section := range root.entries {
				if section.key == lakeKey {
					found[lakeKey] = placed{lakeKey, "", file, section.value}
				}
				for _, e := range section.value.entries {
					if slices.Contains(Sections(), section.key) {
						found[section.key+" "+strings.ToLower(e.key)] = placed{section.key, e.key, file, e.value}
					}
				}
			}
		}
	}
	return found
}

func keysOfAll[V any](all ...map[string]V) []string {
	var keys []string
	for _, one := range all {
		keys = slices.AppendSeq(keys, maps.Keys(one))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Merge adds to the draft the edits that turned base into theirs, and lists them. A file that only they edited is taken as
// it is written. One that both edited is merged definition by definition, and a definition that both edited is a conflict.
func (d *Draft) Merge(base, theirs Texts) (edits []string, err error) {
	ours, err := TextsOf(d.base)
	if err != nil {
		return nil, err
	}
	var conflicts []string
	for _, file := range keysOfAll(base, theirs) {
		text, kept := theirs[file]
		present, err := d.Read(file)
		switch {
		case err != nil:
			return nil, err
		case text == base[file] || text == present || !kept && !holdsDefinitions(file):
		case present == base[file]:
			d.edited[file] = text
			if !holdsDefinitions(file) {
				edits = append(edits, file)
			}
		case !holdsDefinitions(file):
			conflicts = append(conflicts, file)
		}
	}
	was, now, wanted := base.definitions(), ours.definitions(), theirs.definitions()
	for _, id := range keysOfAll(was, wanted) {
		edit, mine := wanted[id], now[id]
		if edit.body == nil {
			edit.section, edit.name = was[id].section, was[id].name
		}
		switch {
		case edit.settings() == was[id].settings() || edit.settings() == mine.settings():
			edit = mine
		case mine.settings() != was[id].settings():
			conflicts = append(conflicts, edit.String())
			continue
		default:
			edits = append(edits, edit.String())
		}
		if err := d.settle(ours, id, edit); err != nil {
			return nil, err
		}
	}
	if len(conflicts) > 0 {
		return nil, ConflictError(conflicts)
	}
	return edits, nil
}

// ConflictError lists the definitions and files that both sides of a merge have edited.
type ConflictError []string

func (e ConflictError) Error() string { return "both sides have edited " + strings.Join(e, ", ") }

// settle makes the draft say that of one definition, if it does not yet.
func (d *Draft) settle(ours Texts, id string, wanted placed) error {
	maps.Copy(ours, d.edited)
	present := ours.definitions()[id]
	if present.settings() == wanted.settings() {
		return nil
	}
	if id == lakeKey {
		return fmt.Errorf("the edit of lake: cannot be merged into %s, which has changed too; make that edit there by hand", cmp.Or(present.file, MainFile))
	}
	file := cmp.Or(present.file, wanted.file)
	text, err := d.Read(file)
	if err == nil {
		text, err = withDefinition(file, text, cmp.Or(present.section, wanted.section), entry{key: cmp.Or(wanted.name, present.name), value: wanted.body})
	}
	if err != nil {
		return err
	}
	return d.Write(file, text)
}
