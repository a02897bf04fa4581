package normalize

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	wholeFloat = regexp.MustCompile(`^([-+]?\d+)[.,]00?$`)
	// scientific needs a decimal mark or a plus sign, since 1e10 may be a code.
	scientific = regexp.MustCompile(`^([-+]?\d)(?:[.,](\d+)[eE]\+?|[eE]\+)(\d{1,3})$`)
)

// WholeNumber undoes what saving as a float did to a whole number: 4155550134.0 and 4.155550134E9 are 4155550134.
// Any other value stays as it is.
func WholeNumber(value string) string {
	trimmed := strings.TrimSpace(value)
	if !mayBeFloat(trimmed) {
		return value
	}
	if parts := wholeFloat.FindStringSubmatch(trimmed); parts != nil {
		return parts[1]
	}
	if digits, lost, ok := readScientific(trimmed); ok && lost == 0 {
		return digits
	}
	return value
}

// mayBeFloat spares most values the patterns.
func mayBeFloat(value string) bool {
	return strings.Trim(value, "0123456789+-.,eE") == "" && strings.ContainsAny(value, ".,eE")
}

// readScientific gives the digits that are written, and how many more the whole part had.
func readScientific(value string) (digits string, lost int, ok bool) {
	parts := scientific.FindStringSubmatch(value)
	if parts == nil {
		return "", 0, false
	}
	exponent, _ := strconv.Atoi(parts[3]) // the pattern allows only digits
	return parts[1] + parts[2], exponent - len(parts[2]), true
}

// isCut recognizes a long number of which a spreadsheet kept the first digits: 1.23457E+15, and the 1234570000000000
// that this becomes when it is read and saved again.
func isCut(value string) bool {
	const kept, shortestCut = 6, 12
	if mayBeFloat(value) {
		_, lost, _ := readScientific(value)
		return lost > 0
	}
	digits := strings.TrimPrefix(value, "+")
	return len(digits) >= shortestCut && strings.Trim(digits[kept:], "0") == "" && strings.Trim(digits, "0123456789") == ""
}

// crmID is Salesforce's short id. It starts with three characters for the object, which have a digit and are 00 and one more for
// people and accounts. The seventh is a reserved 0.
var crmID = regexp.MustCompile(`^(\d\w\w|\w\d\w|\w\w\d)\w{3}0\w{8}$|^00\w{13}$`)

// CaseSafe gives a 15-character CRM id, whose case matters, the three characters that make it the 18-character one, whose
// case does not. Any other value stays as it is.
func CaseSafe(value string) string {
	const length, group, alphabet = 15, 5, "ABCDEFGHIJKLMNOPQRSTUVWXYZ012345"
	id := strings.TrimSpace(value)
	if len(id) != length || strings.Contains(id, "_") || strings.Trim(id, "0123456789") == "" || !crmID.MatchString(id) {
		return value
	}
	for start := 0; start < length; start += group {
		capitals := 0
		for i, c := range id[start : start+group] {
			if c >= 'A' && c <= 'Z' {
				capitals |= 1 << i
			}
		}
		id += alphabet[capitals : capitals+1]
	}
	return id
}
