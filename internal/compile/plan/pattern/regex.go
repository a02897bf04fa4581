package pattern

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	regexPart    = regexp.MustCompile(`(?s)\\Q.*?\\E|\\[pP]\{\^?\w+\}|\\.|\[:\^?\w+:\]|\[\^?\]?|.`)
	posixClasses = strings.Fields("ASCII Alnum Alpha Blank Cntrl Digit Graph Lower Print Punct Space Upper XDigit")
)

// ToRE2 checks a regular expression, and rewrites Java's named classes, such as \p{Punct}. It refuses the other
// names that Go's library knows and the engines do not.
func ToRE2(regex string) (string, error) {
	parts, inClass := regexPart.FindAllString(regex, -1), false
	for i, part := range parts {
		switch {
		case part[0] == '[' && !inClass:
			inClass = !strings.HasPrefix(part, "[:")
		case part == "]" || part == "[]":
			inClass = false
		case strings.HasPrefix(strings.ToLower(part), `\p{`):
			name, negated := strings.CutPrefix(part[3:len(part)-1], "^")
			if slices.Contains(posixClasses, name) {
				if name = strings.ToLower(name); negated != (part[1] == 'P') {
					name = "^" + name
				}
				if parts[i] = "[:" + name + ":]"; !inClass {
					parts[i] = "[" + parts[i] + "]"
				}
			} else if unicode.Categories[name] == nil && unicode.Scripts[name] == nil && name != "Any" {
				return "", fmt.Errorf(`%s names no class; write one such as \p{L}, \p{Greek} or \p{Punct}`, part)
			}
		}
	}
	regex = strings.Join(parts, "")
	_, err := regexp.Compile(regex)
	return regex, err
}
