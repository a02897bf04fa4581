// Package normalize reduces the spellings of a value to one. Every function gives "" for a value that identifies nobody.
package normalize

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Written keeps case. It only joins the two ways in which Unicode can spell one accented letter.
func Written(value string) string { return norm.NFC.String(value) }

// Exact ignores case and nothing else.
func Exact(value string) string {
	if isASCII(value) {
		return strings.ToLower(value)
	}
	// Upper case first, so that letters with two lower forms, such as the Greek sigma, agree.
	return strings.ToLower(strings.ToUpper(norm.NFC.String(value)))
}

// Text keeps only letters and digits, without case or accents: "O'Brien-Müller" is "obrienmuller".
func Text(value string) string {
	return strings.Map(func(r rune) rune {
		if isWordRune(r) {
			return r
		}
		return -1
	}, unaccent(value))
}

// Words is Text with one space wherever words were apart.
func Words(value string) string { return strings.Join(words(value), " ") }

func words(value string) []string {
	return strings.FieldsFunc(apostrophes.Replace(unaccent(value)), func(r rune) bool { return !isWordRune(r) })
}

var (
	apostrophes = strings.NewReplacer("'", "", "’", "")
	// ligatures holds the letters that Unicode does not decompose.
	ligatures = strings.NewReplacer("ß", "ss", "æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ð", "d", "þ", "th", "ħ", "h")
)

// unaccent drops only the accents of Latin, Greek and Cyrillic. In other scripts marks tell words apart.
func unaccent(value string) string {
	if isASCII(value) {
		return strings.ToLower(value)
	}
	bare := strings.Map(func(r rune) rune {
		if r >= 0x300 && r <= 0x36f {
			return -1
		}
		return r
	}, norm.NFKD.String(value))
	return ligatures.Replace(Exact(bare))
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }

func isASCII(value string) bool {
	for i := range len(value) {
		if value[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func setOf(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}
