package project

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Rename changes a definition's name where it stands, and nothing else in its file.
func (d *Draft) Rename(w Written, name string) error {
	if err := CheckName(w.Section, name); err != nil {
		return err
	}
	text, err := d.Read(w.At.File)
	if err != nil {
		return err
	}
	lines := strings.Split(text, "\n")
	line := []rune(lines[w.At.Line-1])
	start := min(max(w.At.Column-1, 0), len(line))
	key := regexp.MustCompile(`^["']?` + regexp.QuoteMeta(w.Name) + `["']?`)
	lines[w.At.Line-1] = string(line[:start]) + key.ReplaceAllLiteralString(string(line[start:]), renderKey(name))
	if err := d.Write(w.At.File, strings.Join(lines, "\n")); err != nil {
		return err
	}
	if renamed, found := d.Find(w.Section, name); !found || renamed.Name != name || !sameValue(renamed.body, w.body) {
		return fmt.Errorf("cannot rename %s as %s spells it; edit that file by hand", w.Name, w.At)
	}
	return nil
}

// Rewording gives the text to put in place of a definition's text. The path holds the keys that lead to it, and no list
// indexes. For a key, it holds those that lead to its map.
type Rewording func(path []string, text string, isKey bool) string

// Reword offers each key and single value of a definition for change, and reports whether any changed.
func (d *Draft) Reword(w Written, change Rewording) (bool, error) {
	body := w.body.reworded(nil, change)
	if sameValue(body, w.body) {
		return false, nil
	}
	return true, d.put(w.Section, w.Name, body)
}

func (n *node) reworded(path []string, change Rewording) *node {
	result := *n
	if n.kind == scalarNode && !n.isNull() {
		if result.text = change(path, n.text, false); result.text != n.text {
			text, _ := nodeOf(result.text) // text always converts
			return text
		}
	}
	result.items, result.entries = slices.Clone(n.items), slices.Clone(n.entries)
	for i, item := range n.items {
		result.items[i] = item.reworded(path, change)
	}
	for i, e := range n.entries {
		result.entries[i].key, result.entries[i].value = change(path, e.key, true), e.value.reworded(append(slices.Clip(path), e.key), change)
	}
	return &result
}
