package project

import (
	"reflect"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

// checker is a struct with rules that its tags cannot state. check runs once its keys are read.
type checker interface{ check(*decoder) }

// selfDecoder is a struct that reads its own value.
type selfDecoder interface{ decode(*decoder, entry) }

// setting is a struct field that YAML can set, as its tag declares it.
type setting struct {
	key      string // "-" for one that only the short form sets
	index    []int
	required bool
	short    bool // a single value in place of the map sets this field
	choices  []string
	fallback string
}

func settingsOf(t reflect.Type) []setting {
	var settings []setting
	for _, field := range reflect.VisibleFields(t) {
		tag, tagged := field.Tag.Lookup("yaml")
		if !tagged {
			continue
		}
		options := strings.Split(tag, ",")
		s := setting{key: options[0], index: field.Index}
		for _, option := range options[1:] {
			switch name, value, _ := strings.Cut(option, "="); name {
			case "required":
				s.required = true
			case "short":
				s.short = true
			case "in":
				s.choices = strings.Split(value, "|")
			case "of":
				s.choices = strings.Split(value, "|")
				s.fallback = s.choices[0]
			}
		}
		settings = append(settings, s)
	}
	return settings
}

// isNamed reports whether a list of such structs is written as a map from their names.
func isNamed(t reflect.Type) bool {
	if t.Kind() != reflect.Pointer {
		return false
	}
	name, has := t.Elem().FieldByName("Name")
	return has && name.Tag == ""
}

func (d *decoder) decode(e entry, target reflect.Value, choices []string) {
	switch {
	case isScalar(target.Type()):
		if d.expect(e, scalarNode, "a single value") {
			d.decodeScalar(e, target, choices)
		}
	case target.Kind() == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		d.decode(e, target.Elem(), choices)
	case target.Kind() == reflect.Struct:
		d.decodeStruct(e, target)
	case isNamed(target.Type().Elem()):
		d.decodeNamed(e, target)
	default:
		d.decodeList(e, target, choices)
	}
}

func (d *decoder) expect(e entry, kind nodeKind, wanted string) bool {
	if e.value.kind == kind {
		return true
	}
	hint := ""
	if kind == scalarNode && e.value.flow {
		hint = "; if it is text that starts with { or [, put it in quotes"
	}
	d.faultf(e.at, "%s: takes %s, not %s%s", e.key, wanted, e.value.describe(), hint)
	return false
}

// decodeList also takes one item in place of a list.
func (d *decoder) decodeList(e entry, target reflect.Value, choices []string) {
	items := e.value.items
	if e.value.kind != listNode {
		items = []*node{e.value}
	}
	for _, item := range items {
		element := reflect.New(target.Type().Elem()).Elem()
		if item.isBlank() || item.kind == scalarNode && item.text == "" && element.Kind() != reflect.String {
			d.faultf(item.at, "%s: has an empty item; fill it in or remove it", e.key)
			continue
		}
		d.decode(entry{key: e.key, at: item.at, value: item}, element, choices)
		target.Set(reflect.Append(target, element))
	}
}

func (d *decoder) decodeNamed(e entry, target reflect.Value) {
	if !d.expect(e, mapNode, "a map of names, each followed by a colon") {
		return
	}
	for _, item := range d.distinctEntries(e.value, schema.FieldID) {
		element := reflect.New(target.Type().Elem().Elem())
		element.Elem().FieldByName("Name").SetString(item.key)
		d.decodeStruct(item, element.Elem())
		target.Set(reflect.Append(target, element))
	}
}

// distinctEntries reports and leaves out the entries that repeat a key or have none.
func (d *decoder) distinctEntries(n *node, id func(string) string) []entry {
	var entries []entry
	seen := map[string]Position{}
	for _, e := range n.entries {
		first, repeated := seen[id(e.key)]
		switch {
		case e.stray:
			d.faultf(e.at, "%q has no colon; inside { } a comma ends a value, so put a value that holds commas in quotes", e.key)
		case strings.TrimSpace(e.key) == "":
			d.faultf(e.at, "a name is missing before the colon")
		case repeated:
			d.faultf(e.at, "%q is given twice, here and on line %d; keep one", e.key, first.Line)
		default:
			seen[id(e.key)] = e.at
			entries = append(entries, e)
		}
	}
	return entries
}

func asWritten(key string) string { return key }

func (d *decoder) decodeStruct(e entry, target reflect.Value) {
	if self, ok := target.Addr().Interface().(selfDecoder); ok {
		self.decode(d, e)
		return
	}
	source := Source{At: e.at, keys: map[string]Position{}}
	target.FieldByName("Source").Set(reflect.ValueOf(source))
	settings := settingsOf(target.Type())
	for _, s := range settings {
		if s.fallback != "" {
			target.FieldByIndex(s.index).SetString(s.fallback)
		}
	}
	short := slices.IndexFunc(settings, func(s setting) bool { return s.short })
	misread := false
	switch {
	case e.value.isBlank():
		d.faultf(e.at, "%s: has no value; fill it in, with its settings indented under it, or remove it", e.key)
		return
	case short >= 0 && e.value.kind == scalarNode:
		source.keys[settings[short].key] = e.at
		d.decode(e, target.FieldByIndex(settings[short].index), settings[short].choices)
	case d.expect(e, mapNode, "a map with keys such as "+listOf(leadingKeys(settings), "%s:", "or")):
		misread = d.decodeKeys(e, target, settings, source)
	default:
		return
	}
	if rules, ok := target.Addr().Interface().(checker); ok {
		d.misread = misread
		rules.check(d)
		d.misread = false
	}
}

// decodeKeys reports whether some key was mistyped or left empty, so that it is not also reported as missing.
func (d *decoder) decodeKeys(owner entry, target reflect.Value, settings []setting, source Source) (misread bool) {
	keys := keysOf(settings)
	for _, e := range d.distinctEntries(owner.value, asWritten) {
		if !slices.Contains(keys, e.key) {
			misread = d.unknownKey(e, keys) || misread
			continue
		}
		s := settings[slices.IndexFunc(settings, func(s setting) bool { return s.key == e.key })]
		field := target.FieldByIndex(s.index)
		switch isList := field.Kind() == reflect.Slice; {
		case e.value.isBlank() && !isList:
			d.faultf(e.at, "%s: has no value; fill it in or remove it", e.key)
			misread = true
		case e.value.saysNothing() && (isList || e.value.kind == scalarNode):
		default:
			source.keys[e.key] = e.at
			d.decode(e, field, s.choices)
		}
	}
	for _, s := range settings {
		if s.required && !source.Has(s.key) && !misread {
			d.faultf(owner.at, "%s needs %s:", owner.key, s.key)
		}
	}
	return misread
}

// unknownKey reports whether the key looks like a slip for a known one.
func (d *decoder) unknownKey(e entry, known []string) bool {
	suggestion := schema.DidYouMean(strings.TrimSpace(e.key), known)
	if suggestion == "" {
		d.faultf(e.at, "unknown key %q; the keys here are %s", e.key, listOf(known, "%s", "and"))
		return false
	}
	d.faultf(e.at, "unknown key %q%s", e.key, suggestion)
	return true
}

func keysOf(settings []setting) []string {
	var keys []string
	for _, s := range settings {
		if s.key != "-" {
			keys = append(keys, s.key)
		}
	}
	return keys
}

// leadingKeys picks a few keys that show what kind of map is wanted.
func leadingKeys(settings []setting) []string {
	keys := slices.DeleteFunc(keysOf(settings), func(key string) bool {
		return slices.Contains([]string{"description", "renamed_from", "schedule", "timezone", "refresh", "engine"}, key)
	})
	return keys[:min(len(keys), 3)]
}

func (p *Pair) decode(d *decoder, e entry) {
	p.At = e.at
	if e.value.kind == scalarNode && e.value.text == "" {
		d.faultf(e.at, "%s: has no value; fill it in or remove it", e.key)
	} else if d.expect(e, scalarNode, "a single name") {
		p.Value = e.value.asText()
	}
}

func (t *TestRows) decode(d *decoder, e entry) {
	t.At = e.at
	if e.value.isNull() || !d.expect(e, listNode, "a list of rows") {
		return
	}
	for _, item := range e.value.items {
		if item.kind != mapNode {
			d.faultf(item.at, "a row of %s is a map such as {id: 1, name: Ada}, not %s", e.key, item.describe())
			continue
		}
		row := TestRow{At: item.at}
		for _, field := range d.distinctEntries(item, schema.FieldID) {
			cell := Cell{Field: field.key, At: field.at, Null: field.value.isNull()}
			if field.value.kind != scalarNode {
				cell.Value = field.value.asJSON()
			} else if !cell.Null {
				cell.Value = field.value.text
			}
			row.Cells = append(row.Cells, cell)
		}
		t.Rows = append(t.Rows, row)
	}
}
