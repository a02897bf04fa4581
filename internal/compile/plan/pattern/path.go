package pattern

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Path is a compiled JSON path, such as $.items[*].name.
type Path []pathStep

type pathStep struct {
	key     string
	index   int // from the end if negative
	byIndex bool
	all     bool
}

var pathPart = regexp.MustCompile(`^(?:(\.\*|\.?\[\*\])|\.?\[(-?\d{1,9})\]|\.?\['([^']*)'\]|\.?\["([^"]*)"\]|\."([^"]*)"|\.([^.\[\]"]+))`)

// CompilePath reads a JSON path. The leading $ may be left out.
func CompilePath(text string) (Path, error) {
	rest, rooted := strings.CutPrefix(strings.TrimSpace(text), "$")
	if !rooted || rest == "." {
		rest = strings.TrimSuffix("."+strings.TrimPrefix(rest, "."), ".")
	}
	var path Path
	for rest != "" {
		parts := pathPart.FindStringSubmatch(rest)
		if parts == nil {
			return nil, fmt.Errorf("cannot read the JSON path %.80q from %.20q on; write as in $.items[0].name, $.items[*] or $['a key']", text, rest)
		}
		index, _ := strconv.Atoi(parts[2])
		path = append(path, pathStep{key: strings.Join(parts[3:], ""), index: index, byIndex: parts[2] != "", all: parts[1] != ""})
		rest = rest[len(parts[0]):]
	}
	return path, nil
}

// IsPlural reports whether the path has a wildcard.
func (p Path) IsPlural() bool {
	for _, step := range p {
		if step.all {
			return true
		}
	}
	return false
}

// Members names the objects' members that the path goes through, up to its first index or wildcard.
func (p Path) Members() (names []string) {
	for _, step := range p {
		if step.byIndex || step.all {
			break
		}
		names = append(names, step.key)
	}
	return names
}

// Select finds the values at the path, in the document's order.
func (p Path) Select(document gjson.Result) []gjson.Result {
	found := []gjson.Result{document}
	for _, step := range p {
		var next []gjson.Result
		for _, value := range found {
			next = append(next, step.selectIn(value)...)
		}
		found = next
	}
	return found
}

func (s pathStep) selectIn(value gjson.Result) (found []gjson.Result) {
	switch {
	case s.byIndex && value.IsArray():
		elements, index := value.Array(), s.index
		if index < 0 {
			index += len(elements)
		}
		if index >= 0 && index < len(elements) {
			return elements[index : index+1]
		}
	case s.all && value.IsArray():
		return value.Array()
	case !s.byIndex && value.IsObject():
		value.ForEach(func(key, member gjson.Result) bool {
			if s.all || key.Str == s.key {
				found = append(found, member)
			}
			return s.all || found == nil
		})
	}
	return found
}
