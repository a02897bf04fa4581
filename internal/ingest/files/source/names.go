package source

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/tarndata/tarn/internal/schema"
)

// Closeness is how well two column names match. Higher is closer.
type Closeness uint8

// The degrees of closeness.
const (
	Different   Closeness = iota
	Loosely               // but for underscores, hyphens and Data 360's suffix
	ButForSpace           // but for case and spaces
	ButForCase
	Exactly
)

// Key is a name prepared for matching.
type Key struct{ exact, folded, tight, loose string }

// KeyOf prepares a name.
func KeyOf(name string) Key {
	k := Key{exact: name, folded: strings.ToLower(norm.NFC.String(name))}
	k.tight = strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, k.folded)
	k.loose = strings.Map(func(r rune) rune {
		if r == '_' || r == '-' {
			return -1
		}
		return r
	}, schema.PlainField(k.tight))
	return k
}

// Loose is the same for all names that match at all.
func (k Key) Loose() string { return k.loose }

// Match compares two names.
func (k Key) Match(other Key) Closeness {
	switch {
	case k.loose != other.loose:
		return Different
	case k.exact == other.exact:
		return Exactly
	case k.folded == other.folded:
		return ButForCase
	case k.tight == other.tight:
		return ButForSpace
	}
	return Loosely
}

type keySet map[string]bool

func wantedKeys(names []string) keySet {
	keys := keySet{}
	for _, name := range names {
		root, _, _ := strings.Cut(name, ".")
		keys[KeyOf(name).loose], keys[KeyOf(root).loose] = true, true
	}
	delete(keys, "")
	return keys
}

// count is how many of the keys the cells name.
func (s keySet) count(cells []Cell) int {
	const longestName = 1000
	found := keySet{}
	for _, cell := range cells {
		if len(s) > 0 && len(cell.Text) <= longestName {
			if key := KeyOf(cell.Text).loose; s[key] {
				found[key] = true
			}
		}
	}
	return len(found)
}

// setNames trims a header, names its blanks and numbers its repeats.
func (t *Table) setNames(header []string) {
	written := map[string]bool{}
	for i, name := range header {
		header[i] = strings.Clone(strings.TrimFunc(name, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }))
		written[strings.ToLower(header[i])] = true
	}
	uses, spelled := map[string]int{}, map[string]bool{}
	t.Written = map[int]string{}
	for i, name := range header {
		stem := name
		if name == "" {
			stem = fmt.Sprintf("column_%d", i+1)
		}
		id := strings.ToLower(stem)
		header[i] = stem
		if uses[id]++; uses[id] > 1 || name == "" && written[id] {
			for uses[id] = max(2, uses[id]); written[fmt.Sprintf("%s_%d", id, uses[id])]; {
				uses[id]++
			}
			header[i] = fmt.Sprintf("%s_%d", stem, uses[id])
			if name != "" && !spelled[name] {
				t.Written[i] = name
			}
			if name != "" && uses[id] == 2 {
				t.warn("the header has %q more than once; column %d is read as %q", name, i+1, header[i])
			}
		}
		spelled[name] = true
	}
	t.Names = header
}
