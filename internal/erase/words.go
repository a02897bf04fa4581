package erase

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// words finds some texts within others, in any case, where no letter or digit runs on at either end.
type words struct {
	// byStart has each text under its first run of letters and digits.
	byStart map[string][]string
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func outOfWord(r rune) bool { return !inWord(r) }

// trimWord is a text as words holds it.
func trimWord(text string) string { return strings.TrimFunc(strings.ToLower(text), outOfWord) }

func newWords(texts ...[]string) words {
	w := words{map[string][]string{}}
	for _, list := range texts {
		for _, text := range list {
			if text = trimWord(text); text != "" {
				w.byStart[firstRun(text)] = append(w.byStart[firstRun(text)], text)
			}
		}
	}
	return w
}

func firstRun(text string) string {
	if end := strings.IndexFunc(text, outOfWord); end >= 0 {
		return text[:end]
	}
	return text
}

// each passes found every text that occurs, until it returns false.
func (w words) each(text string, found func(string) bool) {
	if len(w.byStart) == 0 {
		return
	}
	for text = strings.TrimLeftFunc(strings.ToLower(text), outOfWord); text != ""; {
		run := firstRun(text)
		for _, candidate := range w.byStart[run] {
			rest, starts := strings.CutPrefix(text, candidate)
			if next, _ := utf8.DecodeRuneInString(rest); starts && (rest == "" || outOfWord(next)) && !found(candidate) {
				return
			}
		}
		text = strings.TrimLeftFunc(text[len(run):], outOfWord)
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
