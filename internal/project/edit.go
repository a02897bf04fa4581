package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Put adds a definition to a section of a project's file, or replaces the one of that name, ignoring case.
// The body is a Map, or any value that a Map can hold. Lines that need no change keep their text and comments.
// The file, made if absent, is replaced atomically, and only if it then reads as intended.
func Put(dir, file, sectionKey, name string, body any) error {
	if err := CheckName(sectionKey, name); err != nil {
		return err
	}
	if !filepath.IsLocal(file) {
		return fmt.Errorf("%s is outside the project", file)
	}
	value, err := nodeOf(body)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, filepath.FromSlash(file))
	text, saved, err := readTextFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read %s: %w", file, withoutPath(err))
	}
	edited, err := withDefinition(file, text, sectionKey, entry{key: name, value: value})
	if err != nil || edited == text {
		return err
	}
	if err := saved.write(path, edited); err != nil {
		return fmt.Errorf("cannot write %s: %w", file, withoutPath(err))
	}
	return nil
}

// CheckName says why a section cannot hold a definition of that name, if it cannot.
func CheckName(sectionKey, name string) error {
	i := slices.IndexFunc(sections, func(s section) bool { return s.key == sectionKey })
	if i < 0 {
		return fmt.Errorf("definition files have no section %q", sectionKey)
	}
	if err := checkName(sections[i], name); err != nil {
		return fmt.Errorf("%s %q: %w", sections[i].kind, name, err)
	}
	return nil
}

func (saved savedAs) write(path, text string) error {
	text = strings.ReplaceAll(text, "\n", saved.lineEnd)
	if encoded, err := saved.encoding.NewEncoder().String(text); err == nil {
		text = encoded // otherwise the old encoding lacks a character, and UTF-8 it is
	}
	return writeAtomically(path, text)
}

func withDefinition(file, text, sectionKey string, definition entry) (string, error) {
	documents, fault := parseYAML(file, text)
	if fault != nil {
		return "", fmt.Errorf("%w; fix that first", *fault)
	}
	root := &node{kind: mapNode}
	for _, document := range documents {
		if document.kind != mapNode {
			return "", Faultf(document.at, "a definition file holds sections such as streams:, not %s; fix that first", document.describe())
		}
		root.entries, root.flow = append(root.entries, document.entries...), document.flow
	}
	wanted, err := rootWith(root, sectionKey, definition)
	if err != nil {
		return "", err
	}

	s := &splicer{step: indentStep(root)}
	if text != "" {
		s.lines = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	}
	if root.flow {
		s.lines, root = s.lines[:documents[0].at.Line-1], &node{kind: mapNode}
	}
	s.update(root, wanted, 0)
	edited := strings.Join(s.lines, "\n") + "\n"

	reread := &node{kind: mapNode}
	documents, fault = parseYAML(file, edited)
	for _, document := range documents {
		reread.entries = append(reread.entries, document.entries...)
	}
	if fault != nil || !sameValue(reread, wanted) {
		return "", fmt.Errorf("cannot write %s into %s without changing what else the file says, as when others use its anchors; edit it by hand", definition.key, file)
	}
	return edited, nil
}

// rootWith is what the file should say afterwards. A definition with no value is removed.
func rootWith(root *node, sectionKey string, definition entry) (*node, error) {
	isDefinition := func(e entry) bool { return strings.EqualFold(e.key, definition.key) }
	wanted := &node{kind: mapNode, entries: slices.Clone(root.entries)}
	at := slices.IndexFunc(root.entries, func(e entry) bool {
		return e.key == sectionKey && slices.ContainsFunc(e.value.entries, isDefinition)
	})
	if at < 0 {
		at = slices.IndexFunc(root.entries, func(e entry) bool { return e.key == sectionKey })
	}
	if at < 0 {
		at, wanted.entries = len(root.entries), append(wanted.entries, entry{key: sectionKey, value: &node{}})
	}
	old := wanted.entries[at].value
	if old.kind != mapNode && !old.saysNothing() {
		return nil, Faultf(old.at, "%s: holds %s, not definitions; fix that first", sectionKey, old.describe())
	}
	definitions := slices.Clone(old.entries)
	switch i := slices.IndexFunc(definitions, isDefinition); {
	case definition.value == nil:
		definitions = slices.DeleteFunc(definitions, isDefinition)
	case i >= 0:
		definitions[i].value = definition.value
	default:
		definitions = append(definitions, definition)
	}
	wanted.entries[at].value = &node{kind: mapNode, entries: definitions}
	return wanted, nil
}

func indentStep(root *node) string {
	for _, e := range root.entries {
		if isBlockMap(e) && e.value.at.Column > e.at.Column {
			return strings.Repeat(" ", e.value.at.Column-e.at.Column)
		}
	}
	return "  "
}

// isBlockMap reports whether the entry's value is written under it, a key to a line, with nothing merged in.
func isBlockMap(e entry) bool {
	return e.value.kind == mapNode && !e.value.flow && e.value.at.Line > e.at.Line &&
		!slices.ContainsFunc(e.value.entries, func(child entry) bool { return child.merged })
}

// splicer edits a file's lines from the bottom up, so that the positions above an edit stay true.
type splicer struct {
	lines []string
	step  string
}

// update makes the lines of a block map say what is wanted. The keys that both have must be in the same order.
func (s *splicer) update(old, wanted *node, depth int) {
	indent := ""
	if len(old.entries) > 0 {
		indent = strings.Repeat(" ", indentOf(s.lines[old.entries[0].at.Line-1]))
	}
	remaining := wanted.entries
	takeLines := func(from int) (lines []string) {
		for _, e := range remaining[from:] {
			lines = append(lines, renderEntry(e, indent, s.step, depth)...)
		}
		remaining = remaining[:from]
		return lines
	}
	insertAt := len(s.lines)
	for _, e := range slices.Backward(old.entries) {
		start, end := e.at.Line-1, s.endOf(e)
		insertAt = start
		kept := len(remaining) - 1
		for kept >= 0 && remaining[kept].key != e.key {
			kept--
		}
		if kept < 0 {
			s.lines = slices.Delete(s.lines, start, end)
			continue
		}
		added := takeLines(kept + 1)
		if depth == 0 && len(added) > 0 {
			added = slices.Insert(added, 0, "")
		}
		s.lines = slices.Insert(s.lines, end, added...)
		s.updateEntry(e, remaining[kept].value, end, indent, depth)
		remaining = remaining[:kept]
	}
	s.lines = slices.Insert(s.lines, insertAt, takeLines(0)...)
}

func (s *splicer) updateEntry(e entry, wanted *node, end int, indent string, depth int) {
	switch start := e.at.Line - 1; {
	case sameValue(e.value, wanted):
	case isBlockMap(e) && len(wanted.entries) > 0 && slices.Equal(sharedKeys(e.value, wanted), sharedKeys(wanted, e.value)):
		s.update(e.value, wanted, depth+1)
	default:
		lines := renderEntry(entry{key: e.key, value: wanted}, indent, s.step, depth)
		lines[0] += trailingComment(s.lines[start])
		if e.value.isBlank() || e.value.flow && e.value.size == 1 {
			end = start + 1 // what lies under an empty value is comments
		}
		s.lines = slices.Replace(s.lines, start, end, lines...)
	}
}

// endOf is the index of the line after an entry: after all that is indented under its key.
func (s *splicer) endOf(e entry) int {
	end, own := e.at.Line, indentOf(s.lines[e.at.Line-1])
	for i := end; i < len(s.lines); i++ {
		switch content, indent := strings.TrimSpace(s.lines[i]), indentOf(s.lines[i]); {
		case content == "":
		case indent > own, indent == own && e.value.flow && strings.ContainsAny(content[:1], "}]"),
			indent == own && e.value.kind == listNode && (content == "-" || strings.HasPrefix(content, "- ")):
			end = i + 1
		case content[0] != '#':
			return end
		}
	}
	return end
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func sharedKeys(a, b *node) []string {
	var keys []string
	for _, e := range a.entries {
		if b.find(e.key) != nil {
			keys = append(keys, e.key)
		}
	}
	return keys
}

// trailingComment is a line's comment with the space before it. A # between quotes starts none.
func trailingComment(line string) string {
	var open byte
	for i := 1; i < len(line); i++ {
		switch c := line[i]; {
		case open == '"' && c == '\\', open == '\'' && strings.HasPrefix(line[i:], "''"):
			i++
		case open != 0 && c == open:
			open = 0
		case open == 0 && (c == '"' || c == '\'') && strings.IndexByte(" [{,", line[i-1]) >= 0:
			open = c
		case open == 0 && c == '#' && (line[i-1] == ' ' || line[i-1] == '\t'):
			return line[len(strings.TrimRight(line[:i], " \t")):]
		}
	}
	return ""
}

// writeAtomically keeps the file's permissions, and writes through a link.
func writeAtomically(path, content string) error {
	mode := fs.FileMode(0o644)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.WriteString(content)
	if err := cmp.Or(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
