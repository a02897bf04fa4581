package pattern

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	postgresOnly = regexp.MustCompile(`(?i)HH24|HH12|\bMI\b|MON|\bDAY\b|\bDY\b|^FM`)
	javaOnly     = regexp.MustCompile(`MMM|EEE|'|(yy|dd).*MM|MM.*(yy|dd|mm)|[Hh]:mm|\bM\b`)
	quotedText   = regexp.MustCompile(`'[^']*'|"[^"]*"`)
)

// ToJava rewrites a date pattern in the style of strftime or of PostgreSQL as Java's, and leaves Java's alone.
// preferPostgres settles patterns that could be either, such as yyyy-mm-dd.
func ToJava(pattern string, preferPostgres bool) (string, error) {
	bare := quotedText.ReplaceAllStringFunc(pattern, func(text string) string { return text[:1] })
	switch {
	case strings.Contains(bare, "%"):
		return fromStrftime(pattern)
	case postgresOnly.MatchString(bare), preferPostgres && !javaOnly.MatchString(bare):
		return fromPostgres(pattern)
	case strings.Contains(bare, "MM") && strings.Contains(bare, "DD"): // nobody means the day of the year beside a month
		return strings.ReplaceAll(pattern, "DD", "dd"), nil
	}
	return pattern, nil
}

// javaPattern collects fields, and quotes the text between them.
type javaPattern struct {
	done    strings.Builder
	pending string
}

func (j *javaPattern) field(letters string) {
	text := strings.ReplaceAll(j.pending, "'", "''")
	if strings.ContainsFunc(text, func(r rune) bool { return r < 0x80 && isLetter(byte(r)) || r == '[' || r == ']' }) {
		start := len(text) - len(strings.TrimLeft(text, "'"))
		text = text[:start] + "'" + text[start:] + "'"
	}
	if before := j.done.String(); text == "" && before != "" && letters != "" && before[len(before)-1] == letters[0] {
		text = "[]" // keeps two fields of one letter apart
	}
	j.done.WriteString(text + letters)
	j.pending = ""
}

func (j *javaPattern) String() string {
	j.field("")
	return j.done.String()
}

var strftimeFields = map[string]string{
	"Y": "yyyy", "G": "YYYY", "y": "yy", "m": "MM", "-m": "M", "b": "MMM", "h": "MMM", "B": "MMMM", "d": "dd", "-d": "d", "e": "d", "j": "DDD",
	"a": "EEE", "A": "EEEE", "u": "u", "V": "ww", "H": "HH", "-H": "H", "I": "hh", "-I": "h", "M": "mm", "i": "mm", "S": "ss", "s": "ss",
	"f": "SSSSSS", "g": "SSS", "p": "a", "z": "Z", "Z": "z", "F": "yyyy-MM-dd", "T": "HH:mm:ss",
}

var strftimePart = regexp.MustCompile(`(?s)%-?.?|[^%]+`)

func fromStrftime(pattern string) (string, error) {
	var java javaPattern
	for _, part := range strftimePart.FindAllString(pattern, -1) {
		switch code, isField := strings.CutPrefix(part, "%"); {
		case !isField || code == "%":
			java.pending += code
		case strftimeFields[code] == "":
			return "", fmt.Errorf("%s is not supported; write as in %%Y-%%m-%%d %%H:%%M:%%S", part)
		default:
			java.field(strftimeFields[code])
		}
	}
	return java.String(), nil
}

var postgresFields = map[string]string{
	"YYYY": "yyyy", "IYYY": "YYYY", "YY": "yy", "Q": "Q", "MONTH": "MMMM", "MON": "MMM", "MM": "MM", "IW": "ww", "DDD": "DDD", "DD": "dd",
	"DAY": "EEEE", "DY": "EEE", "D": "e", "ID": "u", "HH24": "HH", "HH12": "hh", "HH": "hh", "MI": "mm", "SS": "ss",
	"MS": "SSS", "FF3": "SSS", "US": "SSSSSS", "FF6": "SSSSSS", "FF": "SSSSSS", "AM": "a", "PM": "a", "TZH:TZM": "xxx", "TZ": "z", "OF": "x",
}

var postgresPart = regexp.MustCompile(`(?is)"[^"]*"|(?:FM)?(?:YYYY|IYYY|YY|Q|MONTH|MON|MM|IW|ID|DDD|DD|DAY|DY|D|HH24|HH12|HH|MI|SS|MS|US|FF[36]?|AM|PM|TZH:TZM|TZ|OF)|.`)

func fromPostgres(pattern string) (string, error) {
	var java javaPattern
	for _, part := range postgresPart.FindAllString(pattern, -1) {
		code, unpadded := strings.CutPrefix(strings.ToUpper(part), "FM")
		switch letters := postgresFields[code]; {
		case letters == "" && isLetter(part[0]) && code != "T" && code != "Z":
			return "", fmt.Errorf("%s is not a pattern letter; write as in YYYY-MM-DD HH24:MI:SS, with other letters in double quotes", part)
		case letters == "":
			java.pending += strings.Trim(part, `"`)
		case unpadded && len(letters) == 2 && letters != "yy":
			java.field(letters[:1])
		default:
			java.field(letters)
		}
	}
	return java.String(), nil
}
