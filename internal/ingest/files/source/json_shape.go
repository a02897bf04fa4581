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
	warning string
}

// holder is a place that could hold the records.
type holder struct {
	path  string
	keys  []Cell // of its first record
	empty bool
	rows  int
	// beside is the members of the objects that lead to it, but for those that hold it. It is complete after the walk.
	beside []string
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
	const mostHolders = 100
	for i := range arrays[:min(len(arrays), mostHolders)] {
		arrays[i].beside = top.around(arrays[i].path)
	}
	return chooseShape(top, arrays, request.Wanted)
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
		if first != '{' && len(top.beside) < MaxColumns || depth == 0 {
			top.beside = append(top.beside, strings.Clone(prefix+key))
		}
		switch {
		case first == '{' && depth < deepestHolder:
			return findHolders(w, prefix+key+".", depth+1, top, arrays)
		case first != '[' || len(*arrays) == MaxColumns:
			return w.skip(first, depth)
		}
		array, objects := holder{path: strings.Clone(prefix + key), empty: true}, false
		err := w.each(func(_ string, first byte) error {
			if array.empty, array.rows = false, array.rows+1; first != '{' {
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
	return slices.Contains(usualHolders, strings.ToLower(lastName(h.path)))
}

// chooseShape says what is left out, or left whole, where the file could be read another way.
func chooseShape(top holder, arrays []holder, names []string) (shape, error) {
	records, err := chooseHolder(top, arrays, names)
	at := slices.IndexFunc(arrays, func(h holder) bool { return h.path == records })
	if at >= 0 {
		if facts := arrays[at].facts(); len(facts) > 0 {
			return shape{records: records, warning: fmt.Sprintf("the rows are those under %q, and %.40q beside them was not read; set `records` to %q, or to \".\" for one row",
				records, facts[:min(len(facts), 5)], records)}, nil
		}
	} else if at = slices.IndexFunc(arrays, func(h holder) bool { return !h.empty }); at >= 0 && len(names) == 0 && err == nil {
		return shape{warning: fmt.Sprintf("the file is one record; for a row for each item of %q, set `records` to that", arrays[at].path)}, nil
	}
	return shape{records: records}, err
}

// chooseHolder prefers the place with most wanted names, then a usual name, and asks when that leaves several.
// A list that is part of a record must have more of the wanted names than the record has.
func chooseHolder(top holder, arrays []holder, names []string) (string, error) {
	wanted := wantedKeys(names)
	best := wanted.count(top.keys)
	var leaders []holder
	inRecord := slices.ContainsFunc(arrays, holder.isInRecord) &&
		!slices.ContainsFunc(arrays, func(h holder) bool {
			return !h.empty && !h.isInRecord() && isUsualHolder(h) && !strings.Contains(h.path, ".")
		})
	for _, candidate := range arrays {
		matches := wanted.count(candidate.keys)
		if matches > best {
			best, leaders = matches, nil
		}
		if matches == best {
			leaders = append(leaders, candidate)
		}
	}
	if isBest := best == wanted.count(top.keys); isBest && inRecord && (best > 0 || len(names) == 0) {
		return "", nil
	} else if isBest && best > 0 {
		leaders = append(leaders, top)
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
