package normalize

import (
	"strconv"
	"strings"

	"github.com/nyaruka/phonenumbers"
)

// Email drops case and wrapping, as in `Kim <KIM@example.com>`. Dots and +tags go only for Gmail, which is known to
// ignore them.
func Email(value string) string {
	address := Exact(value)
	if _, inner, found := strings.Cut(address, "<"); found {
		address, _, _ = strings.Cut(inner, ">")
	}
	address = strings.TrimPrefix(strings.Trim(strings.TrimSpace(address), `"' ,;`), "mailto:")
	user, domain, _ := strings.Cut(address, "@")
	user, domain = strings.TrimSpace(user), strings.Trim(domain, " .")
	if domain == "gmail.com" || domain == "googlemail.com" {
		user, _, _ = strings.Cut(strings.ReplaceAll(user, ".", ""), "+")
		domain = "gmail.com"
	}
	if user == "" || domain == "" || placeholderUsers[user] || placeholderDomains[domain] {
		return ""
	}
	return user + "@" + domain
}

const (
	defaultRegion     = "US"
	fewestPhoneDigits = 5
)

// Phone gives the E.164 form, with any extension. The country, a calling code or an ISO code, applies to a number
// that names none; without it the number is read as North American. One that cannot be read so keeps its digits.
func Phone(value, country string) string {
	value = WholeNumber(value)
	digits := strings.Map(keepDigit, unaccent(value))
	region := regionOf(WholeNumber(country))
	if national, ok := plainNorthAmerican(value, digits, region); ok {
		return unlessFiller("+1", national, "")
	}
	if len(digits) < fewestPhoneDigits {
		return ""
	}
	if country == "" && strings.HasPrefix(strings.TrimSpace(value), "00") {
		value = "+" + strings.TrimSpace(value)[2:]
	}
	number, err := phonenumbers.Parse(value, region)
	if err != nil || phonenumbers.IsPossibleNumberWithReason(number) != phonenumbers.IS_POSSIBLE {
		return unlessFiller("", digits, "")
	}
	return unlessFiller("+"+strconv.Itoa(int(number.GetCountryCode())), phonenumbers.GetNationalSignificantNumber(number), number.GetExtension())
}

// plainNorthAmerican spares the commonest numbers the parser, which takes a hundred times as long.
func plainNorthAmerican(value, digits, region string) (national string, ok bool) {
	if strings.Trim(value, "0123456789+-(). ") != "" {
		return "", false
	}
	international := strings.Contains(value, "+")
	switch {
	case len(digits) == 11 && digits[0] == '1' && (international || region == defaultRegion):
		national = digits[1:]
	case len(digits) == 10 && !international && region == defaultRegion:
		national = digits
	}
	return national, national != "" && national[0] >= '2'
}

func regionOf(country string) string {
	country = strings.ToUpper(strings.Trim(country, "+ "))
	if country == "" {
		return defaultRegion
	}
	if code, err := strconv.Atoi(country); err == nil {
		return phonenumbers.GetRegionCodeForCountryCode(code)
	}
	return country
}

var countingDigits = "01234567890 9876543210"

// unlessFiller refuses one digit repeated, and digits that count up or down.
func unlessFiller(prefix, national, extension string) string {
	if strings.Trim(national, national[:1]) == "" || len(national) >= 7 && strings.Contains(countingDigits, national) {
		return ""
	}
	if extension != "" {
		extension = "x" + extension
	}
	return prefix + national + extension
}

func keepDigit(r rune) rune {
	if r >= '0' && r <= '9' {
		return r
	}
	return -1
}

// Address is Words with the usual English postal abbreviations: "12 North Main Street, Apt. 4" is "12 n main st 4".
func Address(value string) string {
	var kept []string
	for _, word := range words(strings.ReplaceAll(value, ".", "")) {
		if short, ok := abbreviations[word]; ok {
			word = short
		}
		if word != "" {
			kept = append(kept, word)
		}
	}
	return strings.Join(kept, " ")
}

var abbreviations = map[string]string{
	"street": "st", "str": "st", "saint": "st", "avenue": "ave", "av": "ave", "road": "rd", "boulevard": "blvd", "drive": "dr",
	"lane": "ln", "court": "ct", "place": "pl", "square": "sq", "terrace": "ter", "circle": "cir", "crescent": "cres",
	"highway": "hwy", "parkway": "pkwy", "trail": "trl", "close": "cl", "gardens": "gdns", "mount": "mt", "fort": "ft",
	"north": "n", "south": "s", "east": "e", "west": "w", "northeast": "ne", "northwest": "nw", "southeast": "se", "southwest": "sw",
	"first": "1st", "second": "2nd", "third": "3rd", "fourth": "4th", "fifth": "5th", "sixth": "6th", "seventh": "7th",
	"eighth": "8th", "ninth": "9th", "tenth": "10th", "floor": "fl", "building": "bldg", "room": "rm",
	"apartment": "", "apt": "", "suite": "", "ste": "", "unit": "", "flat": "",
}

// Company is Text without a trailing legal form: "Acme, Inc." is "acme".
func Company(value string) string {
	parts := words(strings.NewReplacer(".", "", "&", " and ").Replace(value))
	for len(parts) > 1 && legalForms[parts[len(parts)-1]] {
		parts = parts[:len(parts)-1]
	}
	return strings.Join(parts, "")
}

var legalForms = setOf("inc incorporated corp corporation co company llc llp ltd limited plc gmbh ag sa sarl bv nv ab oy pty")
