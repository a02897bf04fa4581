package project

import (
	"fmt"
	"slices"
	"strings"
)

// Position is a place in a file of the project. File is relative to the project, with forward slashes.
// Lines and columns count from 1; 0 is unknown.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Text is a name, a formula or SQL, with the place of its first character. The zero value is "not given".
type Text struct {
	Value string
	At    Position
	// spans maps the value to the file where YAML folded, indented or unescaped it.
	spans []span
}

// span says that the value's characters from offset on follow each other in the file from at.
type span struct{ offset, line, column int }

func (t Text) String() string { return t.Value }

// IsSet reports whether the text was given.
func (t Text) IsSet() bool { return t.Value != "" }

// Locate maps a line and column within the value, both from 1, to the file.
func (t Text) Locate(line, column int) Position {
	if line < 1 {
		return t.At
	}
	column = max(column, 1)
	if len(t.spans) == 0 {
		if line == 1 {
			column += max(t.At.Column, 1) - 1
		}
		return Position{t.At.File, t.At.Line + line - 1, column}
	}
	offset := column - 1
	lines := strings.SplitAfter(t.Value, "\n")
	for _, before := range lines[:min(line-1, len(lines))] {
		offset += len([]rune(before))
	}
	within := t.spans[0]
	for _, s := range t.spans {
		if s.offset <= offset {
			within = s
		}
	}
	return Position{t.At.File, within.line, max(1, within.column+offset-within.offset)}
}

// Names is a list that may be written as one name.
type Names []Text

// Values lists the names without their places.
func (n Names) Values() []string {
	var values []string
	for _, name := range n {
		values = append(values, name.Value)
	}
	return values
}

// Pair is one entry of a map of names, such as a mapping's fields. Order is kept.
type Pair struct {
	Name  string
	At    Position
	Value Text
}

// Source says where a map of settings was written.
type Source struct {
	At   Position
	keys map[string]Position
}

// Has reports whether the key was given a value.
func (s Source) Has(key string) bool {
	_, given := s.keys[key]
	return given
}

// HasOnly reports whether no other key was written.
func (s Source) HasOnly(keys ...string) bool {
	for key := range s.keys {
		if !slices.Contains(keys, key) {
			return false
		}
	}
	return true
}

// Place is where the key was written, or else where the whole map was.
func (s Source) Place(key string) Position {
	if at, given := s.keys[key]; given {
		return at
	}
	return s.At
}
