package project

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Spot is a place within one definition, for an editor that shows settings and not files.
type Spot struct {
	// Setting holds the keys and list indexes that lead to the place. It is empty for the definition as a whole.
	Setting []string `json:"setting"`
	// Line and Column count from 1 within the setting's text, or within the file that it names. 0 is all of it.
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`
}

// mark is where a key or a value starts.
type mark struct {
	at      Position
	setting []string
	value   *node // nil for a key
}

func comparePlaces(a, b Position) int {
	return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
}

// Pinpoint finds a place of the draft's files within a definition. It is false for a place outside it.
func (d *Draft) Pinpoint(section, name string, at Position) (Spot, bool) {
	w, found := d.Find(section, name)
	if !found {
		return Spot{}, false
	}
	for _, key := range []string{"sql_file", "graph"} {
		if file := w.Setting(key); file != "" && CleanPath(file) == at.File {
			return Spot{[]string{key}, at.Line, at.Column}, true
		}
	}
	if at.File != w.At.File || comparePlaces(at, w.At) < 0 || slices.ContainsFunc(d.Definitions(), func(next Written) bool {
		return next.At.File == at.File && comparePlaces(next.At, w.At) > 0 && comparePlaces(next.At, at) <= 0
	}) {
		return Spot{}, false
	}
	nearest := mark{at: w.At, setting: []string{}}
	w.body.eachMark(nearest.setting, func(m mark) {
		if comparePlaces(m.at, at) <= 0 && comparePlaces(m.at, nearest.at) >= 0 {
			nearest = m
		}
	})
	spot := Spot{Setting: nearest.setting}
	if nearest.value != nil && nearest.value.kind == scalarNode {
		spot.Line, spot.Column = nearest.value.asText().placeOf(at)
	}
	return spot, true
}

func (n *node) eachMark(setting []string, visit func(mark)) {
	visit(mark{n.at, setting, n})
	for i, item := range n.items {
		item.eachMark(append(slices.Clip(setting), strconv.Itoa(i)), visit)
	}
	for _, e := range n.entries {
		inner := append(slices.Clip(setting), e.key)
		visit(mark{at: e.at, setting: inner})
		e.value.eachMark(inner, visit)
	}
}

// placeOf is the reverse of Locate.
func (t Text) placeOf(at Position) (line, column int) {
	offset := 0
	for _, s := range t.spans {
		if comparePlaces(Position{Line: s.line, Column: s.column}, at) <= 0 {
			offset = s.offset + max(0, at.Column-s.column)
		}
	}
	value := []rune(t.Value)
	lines := strings.Split(string(value[:min(offset, len(value))]), "\n")
	return len(lines), len([]rune(lines[len(lines)-1])) + 1
}
