package source

import (
	"bytes"
	"encoding/json"
	"iter"
	"strconv"
	"strings"
)

const jsonSpace = " \t\r\n"

func skipSpace(text string) string {
	for text != "" && (text[0] == ' ' || text[0] == '\n' || text[0] == '\r' || text[0] == '\t') {
		text = text[1:]
	}
	return text
}

// valueEnd finds the end of the value that text starts with, by its quotes and brackets alone.
// It is -1 if the text ends first.
func valueEnd(text string) (end, deepest int) {
	if first := text[0]; first != '"' && first != '{' && first != '[' {
		return strings.IndexAny(text, ",]}"+jsonSpace), 0
	}
	for at, depth := 0, 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			for at++; at < len(text) && text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			depth--
		}
		if depth == 0 && at < len(text) {
			return at + 1, deepest
		}
	}
	return -1, deepest
}

// members walks a valid JSON object or array, giving each key and the text of its value. An array's keys count from 0.
func members(text string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		rest := skipSpace(text[1:])
		for position := 0; rest[0] != '}' && rest[0] != ']'; position++ {
			var key string
			if text[0] == '{' {
				end, _ := valueEnd(rest)
				key, rest = unescape(rest[:end]), skipSpace(skipSpace(rest[end:])[1:])
			} else {
				key = strconv.Itoa(position)
			}
			end, _ := valueEnd(rest)
			if !yield(key, rest[:end]) {
				return
			}
			rest = skipSpace(strings.TrimPrefix(skipSpace(rest[end:]), ","))
		}
	}
}

func unescape(quoted string) string {
	if strings.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	if json.Unmarshal([]byte(quoted), &text) != nil {
		return quoted
	}
	return text
}

// cellOf keeps a number's digits as written, and compacts nested values so that layout is never a change.
func cellOf(value string) Cell {
	switch value[0] {
	case '"':
		return Cell{Text, unescape(value)}
	case 'n':
		return Cell{Kind: Null}
	case 't', 'f':
		return Cell{Boolean, value}
	case '{', '[':
		var compact bytes.Buffer
		if strings.ContainsAny(value, jsonSpace) && json.Compact(&compact, []byte(value)) == nil {
			value = compact.String()
		}
		return Cell{Nested, value}
	}
	return Cell{Number, value}
}

// Members walks a Nested cell. An array's keys count from 0.
func (c Cell) Members() iter.Seq2[string, Cell] {
	return func(yield func(string, Cell) bool) {
		for key, value := range members(c.Text) {
			if !yield(key, cellOf(value)) {
				return
			}
		}
	}
}

// At follows a dotted path into a cell. Everything within a null is null. Names must match at least that closely.
func (c Cell) At(path string, least Closeness) Cell {
	if c.Kind == Null {
		return c
	}
	var found Cell
	if c.Kind != Nested {
		return found
	}
	best := Different
	for key, value := range members(c.Text) {
		if key == path {
			return cellOf(value)
		}
		name := KeyOf(key)
		for end := range len(path) + 1 {
			if end < len(path) && path[end] != '.' {
				continue
			}
			if closeness := name.Match(KeyOf(path[:end])); closeness > best && closeness >= least {
				cell := cellOf(value)
				if end < len(path) {
					cell = cell.At(path[end+1:], least)
				}
				if cell.Kind != Absent {
					found, best = cell, closeness
				}
			}
		}
	}
	return found
}

func appendJSON(text []byte, cell Cell) []byte {
	switch cell.Kind {
	case Absent, Null:
		return append(text, "null"...)
	case Boolean, Nested:
		return append(text, cell.Text...)
	case Number:
		if json.Valid([]byte(cell.Text)) {
			return append(text, cell.Text...)
		}
	}
	buffer := bytes.NewBuffer(text)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(cell.Text) // a string always encodes
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}
