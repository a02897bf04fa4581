package erase

import (
	"slices"
	"strings"
	"unicode"
)

// words finds some texts within others, in any case, where no letter or digit runs on at either end.
type words struct {
	// starts has each text, and how it begins up to the end of each run of letters and digits. Whole texts are true.
	starts map[string]bool
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func outOfWord(r rune) bool { return !inWord(r) }

// trimWord is a text as words holds it.
func trimWord(text string) string { return strings.TrimFunc(strings.ToLower(text), outOfWord) }

func newWords(texts ...[]string) words {
	w := words{map[string]bool{}}
	for _, text := range slices.Concat(texts...) {
		text = trimWord(text)
		for end := 0; end < len(text); {
			end = nextEnd(text, end)
			w.starts[text[:end]] = w.starts[text[:end]] || end == len(text)
		}
	}
	return w
}

// nextEnd is where the next run of letters and digits ends, or else the text.
func nextEnd(text string, from int) int {
	return len(text) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(text[from:], outOfWord), inWord))
}

// each passes found every text that occurs, until it returns false.
func (w words) each(text string, found func(string) bool) {
	if len(w.starts) == 0 {
		return
	}
	for text = trimWord(text); text != ""; {
		first := nextEnd(text, 0)
		for end := first; ; end = nextEnd(text, end) {
			whole, starts := w.starts[text[:end]]
			if whole && !found(text[:end]) {
				return
			} else if !starts || end == len(text) {
				break
			}
		}
		text = strings.TrimLeftFunc(text[first:], outOfWord)
	}
}

func (w words) occurIn(text string) (occurs bool) {
	w.each(text, func(string) bool {
		occurs = true
		return false
	})
	return occurs
}

// mayIdentify is false of a text that is too short, or too like an amount or a date, to be known for somebody's.
func mayIdentify(text string) bool {
	const fewestLetters, fewestDigits = 3, 7
	letters, digits := 0, 0
	for _, r := range text {
		if unicode.IsLetter(r) {
			letters++
		} else if unicode.IsDigit(r) {
			digits++
		}
	}
	return letters >= fewestLetters || letters > 0 && letters+digits > fewestLetters && !strings.Contains(text, ":") || digits >= fewestDigits && digits == len(text)
}
