package export

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
)

// maxDepth is far deeper than any export nests.
const maxDepth = 100

// Kind is a JSON type.
type Kind uint8

// The kinds. Null is also the kind of what is absent.
const (
	Null Kind = iota
	Scalar
	List
	Object
)

// Value is JSON that keeps its order and its place. A nil *Value is an absent one, and every method accepts it.
type Value struct {
	// Key is the name of the member that holds the value, if any does.
	Key string
	// Line is where the value starts, from 1.
	Line int

	kind   Kind
	text   string
	items  []*Value
	source string
}

// Fold makes the spellings of a name or an enum value equal: LEFT_OUTER, LeftOuter and "left outer".
func Fold(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
}

// Kind is the value's JSON type.
func (v *Value) Kind() Kind {
	if v == nil {
		return Null
	}
	return v.kind
}

// Get is the first of those members, in any spelling, that is not null.
func (v *Value) Get(keys ...string) *Value {
	for _, key := range keys {
		folded := Fold(key)
		for _, member := range v.Members() {
			if member.kind != Null && (member.Key == key || Fold(member.Key) == folded) {
				return member
			}
		}
	}
	return nil
}

// Members lists an object's values in the order written.
func (v *Value) Members() []*Value {
	if v.Kind() != Object {
		return nil
	}
	return v.items
}

// Items lists a list's values. Any other value stands for a list of itself.
func (v *Value) Items() []*Value {
	switch v.Kind() {
	case Null:
		return nil
	case List:
		return v.items
	}
	return []*Value{v}
}

// Text is a string, or a number or boolean as written.
func (v *Value) Text() string {
	if v == nil {
		return ""
	}
	return v.text
}

// Name is a name written as text, or as an object that holds it.
func (v *Value) Name() string {
	if v.Kind() == Object {
		return v.Get("name", "fieldName", "field").Text()
	}
	return v.Text()
}

// Names is the Name of each item.
func (v *Value) Names() []string {
	var names []string
	for _, item := range v.Items() {
		names = append(names, item.Name())
	}
	return names
}

// Enum is the folded text.
func (v *Value) Enum() string { return Fold(v.Text()) }

// Bool holds for true, quoted or not.
func (v *Value) Bool() bool { return v.Enum() == "true" }

// Int reads a whole number, quoted or not.
func (v *Value) Int() (int64, bool) {
	number, err := strconv.ParseInt(strings.TrimSuffix(v.Text(), ".0"), 10, 64)
	return number, err == nil
}

// Source is the text that an object was read from.
func (v *Value) Source() string { return v.source }

// Parsed is the value itself, or what it says if it is a string that holds JSON.
func (v *Value) Parsed() *Value {
	if inner, err := ParseJSON(v.Text()); err == nil && inner.kind >= List {
		inner.walk(func(part *Value) { part.Line = v.Line })
		return inner
	}
	return v
}

func (v *Value) walk(visit func(*Value)) {
	visit(v)
	for _, item := range v.items {
		item.walk(visit)
	}
}

// Error is a fault at a line of an export.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// ParseJSON reads one JSON value. Its errors are *Error.
func ParseJSON(text string) (*Value, error) {
	p := &parser{text: text, decoder: json.NewDecoder(strings.NewReader(text)), line: 1}
	p.decoder.UseNumber()
	value, err := p.value(0)
	if err == nil && strings.TrimSpace(text[p.decoder.InputOffset():]) != "" {
		err = errors.New("more text follows its end")
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it is cut short")
	}
	if err != nil {
		return nil, &Error{p.currentLine(), fmt.Sprintf("this is not valid JSON: %v; export it again", err)}
	}
	return value, nil
}

type parser struct {
	text          string
	decoder       *json.Decoder
	line, counted int
}

func (p *parser) currentLine() int {
	offset := int(p.decoder.InputOffset())
	p.line += strings.Count(p.text[p.counted:offset], "\n")
	p.counted = offset
	return p.line
}

func (p *parser) value(depth int) (*Value, error) {
	token, err := p.decoder.Token()
	if err != nil {
		return nil, err
	}
	value := &Value{Line: p.currentLine()}
	switch token := token.(type) {
	case nil:
	case json.Delim:
		if depth == maxDepth {
			return nil, fmt.Errorf("it nests more than %d levels deep", maxDepth)
		}
		if value.kind = List; token == '{' {
			value.kind = Object
		}
		return value, p.contents(value, depth)
	default:
		value.kind, value.text = Scalar, fmt.Sprint(token)
	}
	return value, nil
}

func (p *parser) contents(container *Value, depth int) error {
	start := p.decoder.InputOffset() - 1
	for p.decoder.More() {
		var key string
		if container.kind == Object {
			token, err := p.decoder.Token()
			if err != nil {
				return err
			}
			key, _ = token.(string)
		}
		item, err := p.value(depth + 1)
		if err != nil {
			return err
		}
		item.Key, container.items = key, append(container.items, item)
	}
	_, err := p.decoder.Token()
	container.source = p.text[start:p.decoder.InputOffset()]
	return err
}
