package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/schema"
)

func TestPutKeepsCommentsAndOrder(t *testing.T) {
	body := Map{{"files", "in/*.csv"}, {"key", []string{"a", "no"}}, {"modified", nil}, {"fields", Map{
		{"a", schema.NumberOf(9, 2)}, {"no", Map{{"type", "date"}, {"from", "No: #1"}}},
	}}}
	const added = "  t:\n    files: in/*.csv\n    key: [a, \"no\"]\n    fields:\n      a: number(9,2)\n      \"no\": {type: date, from: \"No: #1\"}\n"
	for name, c := range map[string]struct{ before, after string }{
		"empty file":    {"", "streams:\n" + added},
		"only comments": {"# mine", "# mine\nstreams:\n" + added},
		"empty section": {"streams: # in\n  # example\nlake: {retention: 0}\n", "streams: # in\n" + added + "  # example\nlake: {retention: 0}\n"},
		"empty braces":  {"streams: {}\n", "streams:\n" + added},
		"new section":   {"lake:\n  retention: 0 # none\n", "lake:\n  retention: 0 # none\n\nstreams:\n" + added},
		"flow section":  {"streams: {s: {files: a, key: 007}}\n", "streams:\n  s:\n    files: a\n    key: 007\n" + added},
		"after others": {
			"streams:\n  s:   {files: a, key: id} # s\n\n# next\ntransforms:\n",
			"streams:\n  s:   {files: a, key: id} # s\n" + added + "\n# next\ntransforms:\n",
		},
		"replace": {
			"streams:\n  # about\n  T:\n    files: 'in/*.csv' # same\n    write: replace\n    # why\n    key:  # changed\n    - a\n    fields:\n      a: text\n  u: {files: b, key: id}\n",
			"streams:\n  # about\n  T:\n    files: 'in/*.csv' # same\n    # why\n    key: [a, \"no\"]  # changed\n    fields:\n      a: number(9,2)\n" +
				"      \"no\": {type: date, from: \"No: #1\"}\n  u: {files: b, key: id}\n",
		},
		"as Windows saves": {"\uFEFFstreams:\r\n", "\uFEFFstreams:\r\n" + strings.ReplaceAll(added, "\n", "\r\n")},
	} {
		dir := write(t, MainFile, c.before)
		for range 2 {
			if err := Put(dir, MainFile, "streams", "t", body); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			if got, _ := os.ReadFile(filepath.Join(dir, MainFile)); string(got) != c.after {
				t.Fatalf("%s: got\n%s\nwant\n%s", name, got, c.after)
			}
		}
		mustLoad(t, dir)
	}
}

func TestPutKeepsAnyText(t *testing.T) {
	for _, text := range []string{
		"a\n  b\n\n# c\n", "a\nb", " a\nb\n\n", "a\tb", "null", "007", "*.csv", "${X}", "a: b # c", `'"\`, "é\u00a0😀\u2028", "- a", "a - b", "a, b", "x\r\ny", "a \nb \n",
	} {
		dir := write(t, MainFile, "")
		err := Put(dir, "defs/new.yaml", "transforms", "u", Map{{"sql", text}, {"key", []string{text}}})
		if err != nil {
			t.Errorf("%q: %v", text, err)
		} else if u := mustLoad(t, dir).Transforms[0]; u.SQL.Value != text || u.Key[0].Value != text {
			t.Errorf("%q came back as %q and %q", text, u.SQL.Value, u.Key[0].Value)
		}
	}
}

func TestPutRefusesWithoutTouchingTheFile(t *testing.T) {
	for _, before := range []string{"streams: [\n", "streams: [a]\n", "streams:\n  t: &shared\n    files: a\n  u: *shared\n"} {
		dir := write(t, MainFile, before)
		err := Put(dir, MainFile, "streams", "t", Map{{"files", "b"}})
		if after, _ := os.ReadFile(filepath.Join(dir, MainFile)); err == nil || string(after) != before {
			t.Errorf("%q became %q, with error %v", before, after, err)
		}
	}
}
