package export

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"slices"
	"strings"
)

// Document is the transform as plain JSON, for an editor: out of its wrapping, with entities decoded, and with
// definitions that were strings of JSON written out. Every key is kept, in order, and numbers keep their digits.
func (t Transform) Document() string {
	return rewriteStrings(t.Body.source, func(key, text string, depth int) (string, bool) {
		if t.escaped {
			text = unescape(text)
		}
		if depth == 1 && slices.Contains([]string{"definition", "definitions", "recipedefinition"}, Fold(key)) {
			if inner, err := ParseJSON(text); err == nil && inner.kind >= List {
				return text, true
			}
		}
		return quote(text), t.escaped
	})
}

// Rewrap puts an edited Document in the place of the one transform that a file holds, and keeps what surrounds it.
func Rewrap(file, document string) (string, error) {
	edited, err := Read(document)
	if err != nil {
		return "", err
	}
	if edited[0].escaped && edited[0].Body.Get("nodes") == nil { // its entities are data, which Read must not decode
		document = rewriteStrings(document, func(_, text string, _ int) (string, bool) {
			return quote(strings.ReplaceAll(text, "&", "&amp;")), true
		})
	}
	original, err := Read(file)
	if err != nil || len(original) != 1 {
		return document, nil //nolint:nilerr // there is no wrapping to keep
	}
	if sameJSON(original[0].Document(), document) {
		return file, nil
	}
	if wrapped, found := replaceWithin(file, original[0].Body.source, strings.TrimSpace(document)); found {
		return wrapped, nil
	}
	return "", errors.New("the graph's place in its file cannot be found; add the file with `tarn import`, and edit that copy")
}

func sameJSON(a, b string) bool {
	canonical := func(text string) string {
		var compact bytes.Buffer
		_ = json.Compact(&compact, []byte(rewriteStrings(text, func(_, text string, _ int) (string, bool) { return quote(text), true })))
		return compact.String()
	}
	return canonical(a) == canonical(b)
}

// replaceWithin replaces old, through the layers of escaping that Read looks through.
func replaceWithin(text, old, replacement string) (replaced string, found bool) {
	switch {
	case strings.HasPrefix(strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF")), "<"):
		return replaceInXML(text, old, replacement)
	case strings.Contains(text, old):
		return strings.Replace(text, old, replacement, 1), true
	case !strings.Contains(text, `"`) && unescape(text) != text:
		return replaceWithin(unescape(text), old, replacement)
	}
	replaced = rewriteStrings(text, func(_, inner string, _ int) (string, bool) {
		if found || !strings.HasPrefix(inner, "{") {
			return "", false
		}
		inner, found = replaceWithin(inner, old, replacement)
		return quote(inner), found
	})
	return replaced, found
}

func replaceInXML(text, old, replacement string) (string, bool) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Entity = xml.HTMLEntity
	for {
		start := decoder.InputOffset()
		token, err := decoder.Token()
		if err != nil {
			return "", false
		}
		if content, ok := token.(xml.CharData); ok && bytes.Contains(content, []byte("{")) {
			if payload, found := replaceWithin(string(content), old, replacement); found {
				escaped := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;").Replace(payload)
				return text[:start] + escaped + text[decoder.InputOffset():], true
			}
		}
	}
}

// rewriteStrings offers each string value of some JSON to change, which may give other JSON for it. The key is that of
// the member that holds the string, if any does.
func rewriteStrings(source string, change func(key, text string, depth int) (string, bool)) string {
	var out strings.Builder
	var key string
	copied, depth := 0, 0
	for at := 0; at < len(source); at++ {
		switch source[at] {
		case '{', '[':
			key, depth = "", depth+1
		case '}', ']':
			key, depth = "", depth-1
		case '"':
			start := at
			for at++; at < len(source) && source[at] != '"'; at++ {
				if source[at] == '\\' {
					at++
				}
			}
			var text string
			if at >= len(source) || json.Unmarshal([]byte(source[start:at+1]), &text) != nil {
				return source
			}
			if strings.HasPrefix(strings.TrimLeft(source[at+1:], " \t\r\n"), ":") {
				key = text
			} else if replacement, changed := change(key, text, depth); changed {
				out.WriteString(source[copied:start] + replacement)
				copied = at + 1
			}
		}
	}
	return out.String() + source[copied:]
}

func quote(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}
