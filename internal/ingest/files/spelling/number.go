// Package spelling reads the ways that people write numbers, times and booleans. It does no I/O.
package spelling

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
	"golang.org/x/text/width"
)

// Reading is a set of the two ways to read an ambiguous value.
type Reading uint8

// The readings of a number's marks, and of a date's first two parts.
const (
	Point      Reading = 1 // 1,234.5
	Comma      Reading = 2 // 1.234,5
	DayFirst   Reading = 1
	MonthFirst Reading = 2
	Either     Reading = 3
)

const (
	longestNumber   = 400
	largestExponent = 400
)

// Number is a number's digits, free of grouping and symbols.
type Number struct {
	Whole, Fraction string
	Exponent        int
	Negative        bool
	Percent         bool
	Currency        string
	// Shows is the decimal mark that the spelling proves: none for 12, Point for 1.5, and Either for 1,234,
	// whose digits are then those of 1.234.
	Shows Reading
}

// ParseNumber reads a number with any grouping, sign, currency and percent sign.
// mark is the decimal mark, or Either to work it out from the text.
func ParseNumber(text string, mark Reading) (Number, bool) {
	var n Number
	if len(text) > longestNumber {
		return n, false
	}
	if text == "" || !isDigit(text[0]) || !isDigit(text[len(text)-1]) {
		var ok bool
		if text, ok = n.cutSymbols(text); !ok {
			return n, false
		}
	}
	end := digitRun(text)
	if end == len(text) {
		n.Whole = text
		return n, true
	}
	if fraction := text[end+1:]; text[end] == '.' && mark&Point != 0 && (len(fraction) != 3 || mark == Point) && digitRun(fraction) == len(fraction) {
		n.Whole, n.Fraction, n.Shows = text[:end], fraction, Point
		return n, true
	}
	if at := strings.LastIndexAny(text[end:], "eE"); at >= 0 {
		exponent, err := strconv.Atoi(text[end+at+1:])
		if err != nil || exponent > largestExponent || exponent < -largestExponent {
			return n, false
		}
		text, n.Exponent = text[:end+at], exponent
		ok := n.split(text, '.', mark&Point) || n.split(text, ',', mark&Comma)
		return n, ok
	}
	other := n
	asPoint := n.split(text, '.', mark&Point)
	asComma := other.split(text, ',', mark&Comma)
	switch {
	case !asPoint:
		return other, asComma
	case asComma && other.Fraction != "":
		other.Shows = Either
		return other, true
	case asComma && n.Fraction != "":
		n.Shows = Either
	}
	return n, true
}

// split takes the digits on each side of the decimal mark, if that reading is allowed and the grouping is sound.
func (n *Number) split(text string, mark byte, reading Reading) bool {
	if reading == 0 {
		return false
	}
	whole, fraction, marked := text, "", false
	if at := strings.IndexByte(text, mark); at >= 0 {
		whole, fraction, marked = text[:at], text[at+1:], true
	}
	if digitRun(fraction) != len(fraction) || len(whole)+len(fraction) == 0 {
		return false
	}
	if first := digitRun(whole); first != len(whole) {
		separator, size := utf8.DecodeRuneInString(whole[first:])
		if first == 0 || first > 3 || whole[0] == '0' || !strings.ContainsRune(".,' ’\u00a0\u202f\u2009", separator) {
			return false
		}
		groups := strings.Split(whole, whole[first:first+size])
		if !soundGroups(groups[1:], separator == ',' && first < 3) {
			return false
		}
		whole, marked = strings.Join(groups, ""), marked || separator == '.' || separator == ','
	}
	n.Whole, n.Fraction = whole, fraction
	if marked {
		n.Shows = reading
	}
	return true
}

// soundGroups accepts thousands, and if indian also 12,34,567.
func soundGroups(groups []string, indian bool) bool {
	size := 3
	if indian && len(groups[0]) == 2 {
		size = 2
	}
	for i, group := range groups {
		if i == len(groups)-1 {
			size = 3
		}
		if len(group) != size || digitRun(group) != size {
			return false
		}
	}
	return true
}

// cutSymbols takes signs, brackets and units off both ends.
func (n *Number) cutSymbols(text string) (string, bool) {
	if len(text) > 1 && text[0] == '-' && isDigit(text[1]) && isDigit(text[len(text)-1]) {
		n.Negative = true
		return text[1:], true
	}
	if !isASCII(text) {
		text = width.Fold.String(text)
	}
	first, last := strings.IndexAny(text, "0123456789"), strings.LastIndexAny(text, "0123456789")
	if first < 0 {
		return "", false
	}
	if first > 0 && (text[first-1] == '.' || text[first-1] == ',') && (first == 1 || !unicode.IsLetter(rune(text[first-2]))) {
		first--
	}
	if last+2 == len(text) && text[last+1] == '.' {
		last++
	}
	before, after := text[:first], text[last+1:]
	signs := 0
	if strings.Contains(before, "(") && strings.Contains(after, ")") {
		before, after = strings.Replace(before, "(", "", 1), strings.Replace(after, ")", "", 1)
		n.Negative, signs = true, 1
	}
	for _, side := range [...]string{before, after} {
		unit := strings.TrimFunc(side, func(r rune) bool {
			if r == '-' || r == '−' || r == '–' || r == '+' {
				signs++
				n.Negative = r != '+'
				return true
			}
			return unicode.IsSpace(r)
		})
		switch {
		case unit == "":
		case unit == "%" && !n.Percent && n.Currency == "":
			n.Percent = true
		case isCurrency(unit) && !n.Percent:
			n.Currency = unit
		default:
			return "", false
		}
	}
	return text[first : last+1], signs <= 1
}

func isCurrency(unit string) bool {
	switch unit {
	case "kr", "kr.", "Kr", "zł", "Kč", "Ft", "Fr.", "Rs", "Rs.", "lei", "円", "元":
		return true
	}
	symbol := strings.TrimLeft(unit, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	if symbol == "" {
		_, err := currency.ParseISO(unit)
		return err == nil
	}
	r, size := utf8.DecodeRuneInString(symbol)
	return size == len(symbol) && len(unit)-size <= 2 && unicode.Is(unicode.Sc, r) && r != '¢'
}

// Digits counts the digits that the number needs before the point, and those written after it.
func (n *Number) Digits() (whole, scale int) {
	return max(0, len(strings.TrimLeft(n.Whole, "0"))+n.Exponent), max(0, len(n.Fraction)-n.Exponent)
}

// Small is the number times 10^scale, when that is quick to see and needs no rounding.
func (n *Number) Small(scale int) (int64, bool) {
	const safeDigits = 18
	if n.Exponent != 0 || len(n.Fraction) > scale || len(n.Whole)+scale > safeDigits {
		return 0, false
	}
	var value int64
	for i := range len(n.Whole) {
		value = value*10 + int64(n.Whole[i]-'0')
	}
	for i := range scale {
		value *= 10
		if i < len(n.Fraction) {
			value += int64(n.Fraction[i] - '0')
		}
	}
	if n.Negative {
		value = -value
	}
	return value, true
}

// Exact is the number as unscaled / 10^scale, with a scale that is never negative.
func (n *Number) Exact() (unscaled *big.Int, scale int) {
	scale = len(n.Fraction) - n.Exponent
	unscaled, _ = new(big.Int).SetString(n.Whole+n.Fraction+strings.Repeat("0", max(0, -scale)), 10)
	if n.Negative {
		unscaled.Neg(unscaled)
	}
	return unscaled, max(0, scale)
}

// Float is the nearest float, and false if the number is too large for one.
func (n *Number) Float() (float64, bool) {
	text := n.Whole + "." + n.Fraction
	if n.Exponent != 0 {
		text += "e" + strconv.Itoa(n.Exponent)
	}
	value, err := strconv.ParseFloat(text, 64)
	if n.Negative {
		value = -value
	}
	return value, err == nil
}

// ParseBoolean reads the usual spellings, in any case.
func ParseBoolean(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "on", "1", "1.0", "wahr", "vrai", "verdadero":
		return true, true
	case "false", "f", "no", "n", "off", "0", "0.0", "falsch", "faux", "falso":
		return false, true
	}
	return false, false
}

// IsMissing reports whether the text means null in a field that is not text.
func IsMissing(text string) bool {
	return text == "" || (text[0] < '1' || text[0] > '9') && isNullMarker(text)
}

var zeroDate = regexp.MustCompile(`^(0000[-/]00[-/]00|00[-/.]00[-/.]0000)([ T]00:00(:00(\.0+)?)?( ?(Z|UTC|\+00(:?00)?))?)?$`)

func isNullMarker(text string) bool {
	switch text[0] {
	case 'n', 'N':
		return strings.EqualFold(text, "NULL") || strings.EqualFold(text, "NA") || strings.EqualFold(text, "N/A")
	case '0':
		return len(text) >= len("0000-00-00") && text[1] == '0' && (!isDigit(text[2]) || !isDigit(text[4])) && zeroDate.MatchString(text)
	}
	return text == `\N`
}

var shortened = regexp.MustCompile(`^-?\d(?:[.,](\d+))?[Ee]\+(\d\d)$`)

// IsCut reports whether the text is a long whole number as a spreadsheet shows it, such as 1.23457E+15, with digits lost.
// R writes round numbers as 1e+05, so a short one of that form is whole.
func IsCut(text string) bool {
	return len(text) >= len("1E+15") && text[len(text)-3] == '+' && lacksDigits(text)
}

func lacksDigits(text string) bool {
	const alwaysShortened, shortenedIfNarrow = 11, 7
	parts := shortened.FindStringSubmatch(text)
	if parts == nil {
		return false
	}
	exponent, _ := strconv.Atoi(parts[2])
	return len(parts[1]) < exponent && (exponent >= alwaysShortened || exponent >= shortenedIfNarrow && parts[1] != "")
}

func isDigit(b byte) bool { return b-'0' <= 9 }

func digitRun(text string) int {
	for i := range len(text) {
		if !isDigit(text[i]) {
			return i
		}
	}
	return len(text)
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
