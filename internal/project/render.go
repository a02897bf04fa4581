package project

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/goccy/go-yaml"
)

// Map is a YAML map that keeps its order. Values are text, numbers, booleans, fmt.Stringers, slices and maps;
// an item whose value is nil is left out.
type Map []Item

// Item is one key of a Map.
type Item struct {
	Key   string
	Value any
}

// nodeOf turns a Go value into YAML. A Go map's keys are sorted.
func nodeOf(value any) (*node, error) {
	switch value := value.(type) {
	case nil:
		return &node{text: "null"}, nil
	case Map:
		n := &node{kind: mapNode}
		for _, item := range value {
			if item.Value == nil {
				continue
			}
			child, err := nodeOf(item.Value)
			if err != nil {
				return nil, err
			}
			n.entries = append(n.entries, entry{key: item.Key, value: child})
		}
		return n, nil
	case yaml.MapSlice:
		var items Map
		for _, item := range value {
			items = append(items, Item{fmt.Sprint(item.Key), item.Value})
		}
		return nodeOf(items)
	case fmt.Stringer:
		return nodeOf(value.String())
	}
	return nodeOfKind(reflect.ValueOf(value))
}

func nodeOfKind(value reflect.Value) (*node, error) {
	switch kind := value.Kind(); {
	case kind == reflect.String:
		return &node{text: value.String(), quoted: !isPlain(value.String(), false)}, nil
	case kind == reflect.Bool || value.CanInt() || value.CanUint() || value.CanFloat():
		return &node{text: fmt.Sprint(value)}, nil
	case kind == reflect.Slice:
		n := &node{kind: listNode}
		for i := range value.Len() {
			item, err := nodeOf(value.Index(i).Interface())
			if err != nil {
				return nil, err
			}
			n.items = append(n.items, item)
		}
		return n, nil
	case kind == reflect.Map:
		var items Map
		for key, item := range value.Seq2() {
			items = append(items, Item{fmt.Sprint(key), item.Interface()})
		}
		slices.SortFunc(items, func(a, b Item) int { return strings.Compare(a.Key, b.Key) })
		return nodeOf(items)
	}
	return nil, fmt.Errorf("a %s cannot be written as YAML", value.Type())
}

var (
	plainInBlock = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL_][\pL\pN_ ./*()<>=+',-]*$`) })
	plainInFlow  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL_][\pL\pN_ ./*()-]*$`) })
	yamlWords    = []string{"null", "true", "false", "yes", "no", "on", "off"}
)

// isPlain reports whether any YAML reader takes the text, unquoted, as that text.
func isPlain(text string, inFlow bool) bool {
	pattern := plainInBlock()
	if inFlow {
		pattern = plainInFlow()
	}
	return pattern.MatchString(text) && !strings.HasSuffix(text, " ") && !slices.Contains(yamlWords, strings.ToLower(text))
}

func renderKey(key string) string {
	if isPlain(key, true) {
		return key
	}
	return quote(key)
}

// renderInline writes a value on one line.
func renderInline(n *node, inFlow bool) string {
	var parts []string
	switch {
	case n.kind == listNode:
		for _, item := range n.items {
			parts = append(parts, renderInline(item, true))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case n.kind == mapNode:
		for _, e := range n.entries {
			parts = append(parts, renderKey(e.key)+": "+renderInline(e.value, true))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case isPlain(n.text, inFlow), !n.quoted && !strings.ContainsAny(n.text, ",[]{}\n"):
		return n.text
	}
	return quote(n.text)
}

// fieldDepth is how deep a field's settings lie: section, definition, fields, field.
const fieldDepth = 3

// staysInline keeps lists of names, and a field's settings, on one line.
func staysInline(n *node, depth int) bool {
	switch n.kind {
	case listNode:
		return !slices.ContainsFunc(n.items, func(item *node) bool { return item.kind != scalarNode })
	case mapNode:
		nested := slices.ContainsFunc(n.entries, func(e entry) bool { return e.value.kind == mapNode })
		return len(n.entries) == 0 || depth >= fieldDepth && !nested && len(renderInline(n, false)) <= 120
	}
	// A block scalar cannot hold every text: not leading space, blank lines at its end or control characters.
	body := strings.TrimSuffix(n.text, "\n")
	return !strings.Contains(n.text, "\n") || body == "" || body != strings.TrimSpace(body) ||
		strings.ContainsFunc(body, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
}

// renderEntry writes a key and its value as lines, with step as each further level's indentation.
func renderEntry(e entry, indent, step string, depth int) []string {
	head, n := indent+renderKey(e.key)+":", e.value
	if staysInline(n, depth) {
		return []string{strings.TrimRight(head+" "+renderInline(n, false), " ")}
	}
	lines, indent := []string{head}, indent+step
	switch n.kind {
	case mapNode:
		for _, child := range n.entries {
			lines = append(lines, renderEntry(child, indent, step, depth+1)...)
		}
	case listNode:
		for _, item := range n.items {
			lines = append(lines, renderItem(item, indent, step)...)
		}
	case scalarNode:
		body, endsLine := strings.CutSuffix(n.text, "\n")
		if lines[0] += " |"; !endsLine {
			lines[0] += "-"
		}
		for line := range strings.SplitSeq(body, "\n") {
			if line != "" {
				line = indent + line
			}
			lines = append(lines, line)
		}
	}
	return lines
}

func renderItem(item *node, indent, step string) []string {
	if item.kind != mapNode || staysInline(item, fieldDepth) {
		return []string{indent + "- " + renderInline(item, false)}
	}
	var lines []string
	for _, child := range item.entries {
		lines = append(lines, renderEntry(child, indent+"  ", step, fieldDepth)...)
	}
	lines[0] = indent + "- " + lines[0][len(indent)+2:]
	return lines
}

// sameValue reports whether two nodes read alike, however they are written.
func sameValue(a, b *node) bool {
	return a.kind == b.kind && a.text == b.text && a.isNull() == b.isNull() && slices.EqualFunc(a.items, b.items, sameValue) &&
		slices.EqualFunc(a.entries, b.entries, func(a, b entry) bool { return a.key == b.key && sameValue(a.value, b.value) })
}

// Given is an item that is left out when it has no text.
func Given(key, text string) Item {
	if text == "" {
		return Item{Key: key}
	}
	return Item{Key: key, Value: text}
}

// OneOrList is an item that has a single name as it is, and is left out when it has none.
func OneOrList(key string, names []string) Item {
	switch len(names) {
	case 0:
		return Item{Key: key}
	case 1:
		return Given(key, names[0])
	}
	return Item{Key: key, Value: names}
}
