package project

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"
)

type nodeKind uint8

const (
	scalarNode nodeKind = iota
	listNode
	mapNode
)

// node is a YAML value with its aliases and merge keys resolved. Scalars stay text: YAML's own typing is ignored.
type node struct {
	kind    nodeKind
	at      Position
	text    string
	quoted  bool // also a block scalar: never null
	flow    bool // written in { } or [ ]
	items   []*node
	entries []entry
	size    int      // nodes in it, counting each use of an alias
	lines   []string // the file's, for mapping a scalar back to it
}

// entry is one key of a map.
type entry struct {
	key    string
	at     Position
	value  *node
	merged bool // came through <<
	stray  bool // text after a comma in { }, with no colon
}

func (n *node) isBlank() bool { return n.kind == scalarNode && !n.quoted && n.text == "" }

func (n *node) isNull() bool {
	return n.kind == scalarNode && !n.quoted && slices.Contains([]string{"", "~", "null", "Null", "NULL"}, n.text)
}

// saysNothing reports whether the value is the same as leaving its key out.
func (n *node) saysNothing() bool {
	if n.kind == scalarNode {
		return n.text == "" || !n.quoted && (n.text == "~" || n.text == "null")
	}
	return n.size == 1
}

func (n *node) describe() string {
	switch {
	case n.kind == listNode:
		return "a list"
	case n.kind == mapNode:
		return "a map"
	case n.isBlank():
		return "nothing"
	}
	return "a single value"
}

func (n *node) find(key string) *entry {
	if i := slices.IndexFunc(n.entries, func(e entry) bool { return e.key == key }); i >= 0 {
		return &n.entries[i]
	}
	return nil
}

// asText follows the scalar's characters through the file, past what YAML dropped: indentation, escapes, line breaks.
func (n *node) asText() Text {
	const longestEscape = 10
	text := Text{Value: n.text, At: n.at}
	if n.at.Line < 1 || n.at.Line > len(n.lines) {
		return text
	}
	line, column := n.at.Line-1, max(n.at.Column-1, 0)
	source := []rune(n.lines[line])
	for offset, r := range []rune(n.text) {
		if unicode.IsSpace(r) {
			continue
		}
		for ; column >= len(source) || unicode.IsSpace(source[column]); column++ {
			if column >= len(source) {
				if line++; line == len(n.lines) {
					return text
				}
				source, column = []rune(n.lines[line]), -1
			}
		}
		skipped := slices.Index(source[column:min(len(source), column+longestEscape)], r)
		if skipped < 0 {
			continue
		}
		column += skipped + 1
		last := len(text.spans) - 1
		if last < 0 {
			text.At.Line, text.At.Column = line+1, column
		}
		if last < 0 || text.spans[last].line != line+1 || text.spans[last].column+offset-text.spans[last].offset != column {
			text.spans = append(text.spans, span{offset, line + 1, column})
		}
	}
	return text
}

func (n *node) asJSON() string {
	var parts []string
	switch {
	case n.kind == listNode:
		for _, item := range n.items {
			parts = append(parts, item.asJSON())
		}
		return "[" + strings.Join(parts, ",") + "]"
	case n.kind == mapNode:
		for _, e := range n.entries {
			parts = append(parts, quote(e.key)+":"+e.value.asJSON())
		}
		return "{" + strings.Join(parts, ",") + "}"
	case n.isNull():
		return "null"
	case !n.quoted && json.Valid([]byte(n.text)):
		return n.text
	}
	return quote(n.text)
}

// quote writes text in the double quotes that JSON and YAML share.
func quote(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // text always encodes
	return strings.TrimSuffix(out.String(), "\n")
}
