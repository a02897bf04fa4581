package similar

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	shortestWithOneEdit  = 4
	shortestWithTwoEdits = 9
	keyWindow            = 4
)

// Fuzzy reports whether two values are equal, forms of one given name, or a typing slip apart: one edit when the
// longer has four characters, two from nine unless both are at the start. Where there are letters, the digits must agree, since flat 12 is not
// flat 13. Values that match share one of their Keys.
func (m *Meter) Fuzzy(a, b string) bool {
	if a == b || NicknamesOf(a).Meet(NicknamesOf(b)) {
		return true
	}
	if fixedDigits(a) != fixedDigits(b) || max(utf8.RuneCountInString(a), utf8.RuneCountInString(b)) > longest {
		return false
	}
	x, y := Letters(a), Letters(b)
	edits, length := m.Edits(x, y), max(len(x), len(y))
	near := edits <= 1 && length >= shortestWithOneEdit || edits == 2 && length >= shortestWithTwoEdits && hasLetter(a)
	if !near {
		return false
	}
	keys := Keys(b)
	return slices.ContainsFunc(Keys(a), func(key string) bool { return slices.Contains(keys, key) })
}

// SamePerson is Fuzzy without the near values that relatives have: two known names (Jerry, Terry), and values that differ only at
// the end (Paul, Paula; Mario, Maria; numbers given out in a row).
func (m *Meter) SamePerson(a, b string) bool {
	these, those := NicknamesOf(a), NicknamesOf(b)
	if a == b || these.Meet(those) {
		return true
	}
	if these != (Nicknames{}) && those != (Nicknames{}) {
		return false
	}
	stem := func(value string) string {
		_, size := utf8.DecodeLastRuneInString(value)
		return value[:len(value)-size]
	}
	return stem(a) != stem(b) && !strings.HasPrefix(a, b) && !strings.HasPrefix(b, a) && m.Fuzzy(a, b)
}

// Keys lists a few short texts of which any fuzzy match has one too: the first four characters with each left out
// in turn, which one edit anywhere cannot all change. A number uses its last four, which vary more.
func Keys(value string) []string {
	window, digits := []rune(value), fixedDigits(value)
	if extra := len(window) - keyWindow; extra > 0 && hasLetter(value) {
		window = window[:keyWindow]
	} else if extra > 0 {
		window = window[extra:]
	}
	var keys []string
	if len(window) < keyWindow {
		keys = append(keys, value+digits)
	} else {
		for i := range window {
			keys = append(keys, string(window[:i])+string(window[i+1:])+digits)
		}
	}
	for _, name := range NicknamesOf(value) {
		if name != 0 {
			keys = append(keys, nameGroups[name-1][:keyWindow-1])
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func hasLetter(value string) bool { return strings.IndexFunc(value, unicode.IsLetter) >= 0 }

func fixedDigits(value string) string {
	if strings.IndexFunc(value, unicode.IsDigit) < 0 || !hasLetter(value) {
		return ""
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return r
		}
		return -1
	}, value)
}
