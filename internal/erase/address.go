package erase

import (
	"strconv"
	"strings"

	"github.com/nyaruka/phonenumbers"

	"github.com/tarndata/tarn/internal/identity/normalize"
)

// An address has several spellings. Two are the same if one's kept forms and the other's sought forms have one in common.

// keptForms is empty for a value that reaches nobody.
func keptForms(space, address string) []string {
	if space == emails {
		return emailForms(address)
	}
	whole, national := phoneDigits(address)
	switch {
	case whole == "" || normalize.IsPlaceholder(address) || strings.Trim(whole, whole[:1]) == "":
		return nil
	case national == "":
		return []string{whole, "national " + whole}
	}
	return []string{whole, national}
}

// soughtForms lets a number with a country code meet one that was written without any.
func soughtForms(space, address string) []string {
	if space == emails {
		return emailForms(address)
	}
	switch whole, national := phoneDigits(address); {
	case whole == "":
		return nil
	case national == "":
		return []string{whole}
	default:
		return []string{whole, "national " + national}
	}
}

func emailForms(address string) []string {
	if normalized := normalize.Email(address); normalized != "" {
		return []string{normalized}
	}
	return nil
}

// phoneDigits gives a number without its leading zeros, and if it names a country, without that too.
func phoneDigits(text string) (whole, national string) {
	const fewestDigits, longestCode = 7, 3
	text = normalize.WholeNumber(strings.TrimSpace(text))
	digits := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, strings.Replace(text, "(0)", "", 1))
	if whole = strings.TrimLeft(digits, "0"); len(whole) < fewestDigits {
		return "", ""
	}
	isNorthAmerican := len(whole) == 11 && digits[0] == '1'
	if !strings.Contains(text, "+") && !strings.HasPrefix(digits, "00") && !isNorthAmerican {
		return whole, ""
	}
	for length := 1; length <= longestCode; length++ {
		if code, _ := strconv.Atoi(whole[:length]); phonenumbers.GetRegionCodeForCountryCode(code) != phonenumbers.UNKNOWN_REGION {
			return whole, strings.TrimLeft(whole[length:], "0")
		}
	}
	return whole, ""
}
