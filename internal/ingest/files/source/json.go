package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// jsonRows turns objects into rows, with a column for each key met so far.
type jsonRows struct {
	table     *Table
	positions map[string]int
	nameBytes int
	row       Row
	scratch   []byte
}

func (t *Table) openJSON(text *text, w *window, namedLines bool, request Request) error {
	t.Growing = true
	rows := &jsonRows{table: t, positions: map[string]int{}}
	shape, err := findShape(text, namedLines, request)
	if err != nil {
		return err
	}
	if shape.lines {
		t.next = func() (*Row, error) { return rows.nextLine(w) }
		return nil
	}
	if t.Detected.Records = shape.records; shape.warning != "" {
		t.warn("%s", shape.warning)
	}
	walk := &walker{w: w}
	if shape.records != "" && shape.records != wholeObject {
		walk.records = shape.records
	}
	values, stop := walk.values()
	t.closers = append(t.closers, closerFunc(stop))
	t.next = func() (*Row, error) {
		line, value, err := values()
		if err != nil {
			return nil, err
		}
		return rows.parse(line, value)
	}
	return nil
}

type closerFunc func()

func (f closerFunc) Close() error {
	f()
	return nil
}

func (j *jsonRows) nextLine(w *window) (*Row, error) {
	for {
		number := w.line
		line, terminated, err := w.nextLine()
		if err != nil {
			return nil, err
		}
		if line = strings.Trim(line, jsonSpace+"\uFEFF\x1e"); line == "" {
			continue
		}
		if !terminated && line[0] == '{' {
			if end, _ := valueEnd(line); end < 0 {
				return nil, cutShort(fmt.Sprintf("it ends within the record at line %d", number))
			}
		}
		return j.parse(number, strings.TrimSuffix(line, ","))
	}
}

func (j *jsonRows) parse(line int64, value string) (*Row, error) {
	row := &j.row
	clear(row.Cells)
	row.Line, row.raw, row.Fault = line, value, ""
	if strings.Count(value, "{")+strings.Count(value, "[") > MaxNesting {
		if _, deepest := valueEnd(value); deepest > MaxNesting {
			return nil, fmt.Errorf("line %d: %w", line, errTooDeep)
		}
	}
	switch j.scratch = append(j.scratch[:0], value...); {
	case !json.Valid(j.scratch):
		row.Fault = fmt.Sprintf("the record is not valid JSON: %v", json.Unmarshal(j.scratch, new(json.RawMessage)))
		return row, nil
	case value[0] != '{':
		row.Fault = "the record is not a JSON object"
		return row, nil
	case !utf8.ValidString(value):
		row.Fault = "the record has bytes that are not UTF-8"
	}
	position := -1
	for key, member := range members(value) {
		if position++; position >= len(j.table.Names) || j.table.Names[position] != key {
			var known bool
			if position, known = j.positions[key]; !known {
				if !utf8.ValidString(key) {
					continue
				}
				if position, j.nameBytes = len(row.Cells), j.nameBytes+len(key); position == MaxColumns || j.nameBytes > MaxRowBytes {
					return nil, fmt.Errorf("line %d: %w", line, errTooWide)
				}
				key = strings.Clone(key)
				j.positions[key], j.table.Names, row.Cells = position, append(j.table.Names, key), append(row.Cells, Cell{})
			}
		}
		cell := cellOf(member)
		if earlier := row.Cells[position]; earlier.Kind != Absent && earlier != cell {
			row.Fault = fmt.Sprintf("the record has two values for the key %q", key)
		}
		row.Cells[position] = cell
	}
	return row, nil
}

// peek skips white space and gives the next byte, or io.EOF.
func (w *window) peek() (byte, error) {
	for {
		rest := skipSpace(w.rest)
		if rest != "" || w.ended {
			if w.advance(len(w.rest) - len(rest)); rest == "" {
				return 0, io.EOF
			}
			return rest[0], nil
		}
		w.advance(len(strings.TrimSuffix(w.rest, "\r")))
		if err := w.extend(); err != nil {
			return 0, err
		}
	}
}

// peekWithin is peek where the document must go on.
func (w *window) peekWithin() (byte, error) {
	next, err := w.peek()
	if errors.Is(err, io.EOF) {
		err = cutShort(fmt.Sprintf("the JSON is still open at line %d", w.line))
	}
	return next, err
}

func (w *window) unexpected(wanted string) error {
	found, _, _ := cutLine(w.rest)
	return fmt.Errorf("line %d: the JSON is not valid: expected %s, found %.20q", w.line, wanted, found)
}

// value consumes one whole value, without checking what is inside it.
func (w *window) value() (string, error) {
	for {
		end, deepest := valueEnd(w.rest)
		switch {
		case deepest > MaxNesting:
			return "", fmt.Errorf("line %d: %w", w.line, errTooDeep)
		case end == 0:
			return "", w.unexpected("a value")
		case end > 0:
			value := w.rest[:end]
			w.advance(end)
			return value, nil
		case w.ended:
			return "", cutShort(fmt.Sprintf("the JSON value at line %d is never closed", w.line))
		}
		if err := w.extend(); err != nil {
			return "", err
		}
	}
}

// each visits the members of the object or array that comes next, without holding it. visit must consume the value.
// A comma after the last member is let through.
func (w *window) each(visit func(key string, first byte) error) error {
	isObject, closer := w.rest[0] == '{', w.rest[0]+2 // in ASCII each closer is two after its opener
	w.advance(1)
	for {
		next, err := w.peekWithin()
		if err != nil {
			return err
		}
		if next == closer {
			w.advance(1)
			return nil
		}
		var key string
		if isObject {
			if key, next, err = w.key(); err != nil {
				return err
			}
		}
		if err := visit(key, next); err != nil {
			return err
		}
		switch next, err = w.peekWithin(); {
		case err != nil:
			return err
		case next == ',':
			w.advance(1)
		case next != closer:
			return w.unexpected(fmt.Sprintf("a comma or %c", closer))
		}
	}
}

// key consumes a key and its colon, and gives the first byte of the value.
func (w *window) key() (key string, first byte, err error) {
	if w.rest[0] != '"' {
		return "", 0, w.unexpected("a key in double quotes")
	}
	if key, err = w.value(); err != nil {
		return "", 0, err
	}
	if first, err = w.peekWithin(); err != nil {
		return "", 0, err
	} else if first != ':' {
		return "", 0, w.unexpected("a colon")
	}
	w.advance(1)
	first, err = w.peekWithin()
	return unescape(key), first, err
}

// skip consumes a value of any size.
func (w *window) skip(first byte, depth int) error {
	if first != '{' && first != '[' {
		_, err := w.value()
		return err
	}
	if depth > MaxNesting {
		return fmt.Errorf("line %d: %w", w.line, errTooDeep)
	}
	return w.each(func(_ string, first byte) error { return w.skip(first, depth+1) })
}
