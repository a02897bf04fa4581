package source

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
)

// wholeObject is the `records` setting that makes each top-level object a row.
const wholeObject = "."

// shape is where a JSON file's records are. The zero value means at the top level, alone or in arrays.
type shape struct {
	lines   bool
	records string
}

// holder is a place that could hold the records.
type holder struct {
	path  string
	keys  []Cell // of its first record
	empty bool
}

var usualHolders = []string{"records", "data", "items", "results", "rows", "value"}

func findShape(text *text, namedLines bool, request Request) (shape, error) {
	w, err := text.window(false)
	if err != nil {
		return shape{}, err
	}
	first, err := w.peek()
	if err != nil || first == '[' {
		return shape{}, nil //nolint:nilerr // the main pass meets the same error
	}
	if request.Records != "" && request.Records != wholeObject {
		return shape{records: request.Records}, nil
	}
	line, rest, _ := cutLine(w.rest)
	rest = skipSpace(rest)
	opensDocument := strings.TrimSpace(line) == "{" || strings.HasSuffix(strings.TrimSpace(line), "[")
	if !opensDocument && (namedLines || first == '{' && strings.HasPrefix(rest, "{") && !strings.HasSuffix(line, ",")) {
		return shape{lines: true}, nil
	}
	if first != '{' {
		return shape{}, w.unexpected("an array or an object")
	}
	start, top := w.line, holder{path: wholeObject}
	var arrays []holder
	if err := findHolders(w, "", 0, &top, &arrays); err != nil {
		return shape{}, err
	}
	oneLine := w.line == start
	if _, err := w.peek(); !errors.Is(err, io.EOF) || request.Records == wholeObject {
		return shape{lines: oneLine && w.line > start}, nil
	}
	records, err := chooseHolder(top, arrays, request.Wanted)
	return shape{records: records}, err
}

// findHolders walks one object, noting its keys in top and the arrays of objects within it.
func findHolders(w *window, prefix string, depth int, top *holder, arrays *[]holder) error {
	const deepestHolder = 4
	return w.each(func(key string, first byte) error {
		if depth == 0 {
			if len(top.keys) == MaxColumns {
				return errTooWide
			}
			top.keys = append(top.keys, Cell{Text, strings.Clone(key)})
		}
		switch {
		case first == '{' && depth < deepestHolder:
			return findHolders(w, prefix+key+".", depth+1, top, arrays)
		case first != '[' || len(*arrays) == MaxColumns:
			return w.skip(first, depth)
		}
		array, objects := holder{path: strings.Clone(prefix + key), empty: true}, false
		err := w.each(func(_ string, first byte) error {
			if array.empty = false; first != '{' {
				return w.skip(first, depth)
			}
			if objects {
				_, err := w.value()
				return err
			}
			objects = true
			return w.each(func(key string, first byte) error {
				if len(array.keys) < MaxColumns {
					array.keys = append(array.keys, Cell{Text, strings.Clone(key)})
				}
				return w.skip(first, depth)
			})
		})
		if objects || array.empty && isUsualHolder(array) || array.empty && depth == 0 {
			*arrays = append(*arrays, array)
		}
		return err
	})
}

func isUsualHolder(h holder) bool {
	return slices.Contains(usualHolders, strings.ToLower(h.path[strings.LastIndexByte(h.path, '.')+1:]))
}

// chooseHolder prefers the place with most wanted names, then a usual name, and asks when that leaves several.
func chooseHolder(top holder, arrays []holder, names []string) (string, error) {
	wanted, best := wantedKeys(names), 0
	var leaders []holder
	for _, candidate := range append(arrays, top) {
		matches := wanted.count(candidate.keys)
		if matches > best {
			best, leaders = matches, nil
		}
		if matches == best && (best > 0 || candidate.path != wholeObject) {
			leaders = append(leaders, candidate)
		}
	}
	usual := slices.DeleteFunc(slices.Clone(leaders), func(h holder) bool { return !isUsualHolder(h) })
	full := slices.DeleteFunc(slices.Clone(leaders), func(h holder) bool { return h.empty })
	switch {
	case len(usual) == 1:
		return usual[0].path, nil
	case len(full) == 1:
		return full[0].path, nil
	case len(leaders) == 1 && (len(top.keys) == 1 || len(names) > 0):
		return leaders[0].path, nil
	case len(full) == 0:
		return "", nil
	}
	paths := make([]string, min(len(full), 10))
	for i := range paths {
		paths[i] = fmt.Sprintf("%q", full[i].path)
	}
	return "", fmt.Errorf("the rows could be under %s; set `records` to one of them", strings.Join(paths, " or "))
}

// walker visits the records of the documents in a window.
type walker struct {
	w       *window
	records string // empty for the top level
	found   bool
	yield   func(line int64, value string) bool
}

var errStopped = errors.New("stopped")

// values gives each record's line and text, and then io.EOF.
func (k *walker) values() (next func() (int64, string, error), stop func()) {
	var failure error
	pull, stop := iter.Pull2(func(yield func(int64, string) bool) {
		k.yield = yield
		for failure == nil {
			failure = k.document()
		}
	})
	return func() (int64, string, error) {
		if line, value, ok := pull(); ok {
			return line, value, nil
		}
		return 0, "", failure
	}, stop
}

func (k *walker) document() error {
	first, err := k.w.peek()
	switch {
	case err != nil:
		return err
	case first == '[':
		return k.w.each(k.record)
	case first != '{':
		return k.w.unexpected("the end of the file")
	case k.records == "":
		return k.record("", first)
	}
	k.found = false
	if err := k.descend(k.records); err != nil || k.found {
		return err
	}
	return fmt.Errorf("the JSON has no array under %q; correct `records`", k.records)
}

func (k *walker) descend(path string) error {
	return k.w.each(func(key string, first byte) error {
		switch {
		case first == '[' && strings.EqualFold(key, path):
			k.found = true
			return k.w.each(k.record)
		case first == '{' && len(path) > len(key) && path[len(key)] == '.' && strings.EqualFold(key, path[:len(key)]):
			return k.descend(path[len(key)+1:])
		}
		return k.w.skip(first, 0)
	})
}

func (k *walker) record(string, byte) error {
	line := k.w.line
	value, err := k.w.value()
	if err == nil && !k.yield(line, value) {
		return errStopped
	}
	return err
}
