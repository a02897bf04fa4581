// Package secret reads ${NAME} from the environment at the moment of use, and keeps the values out of messages.
package secret

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// reference matches ${NAME}, the escape $${, and any other ${, which is a mistake.
var reference = regexp.MustCompile(`\$\$\{|\$\{(?:([A-Za-z_][A-Za-z0-9_]*)\})?`)

// The setting is not quoted, as it may be a secret itself.
var errMalformed = errors.New("${ must be followed by a variable's name and }, as in ${API_KEY}; write $${ for the text ${")

// Names lists the variables that a setting reads, without reading them.
func Names(setting string) ([]string, error) {
	var names []string
	for _, match := range reference.FindAllStringSubmatch(setting, -1) {
		switch {
		case match[0] == "${":
			return nil, errMalformed
		case match[1] != "" && !slices.Contains(names, match[1]):
			names = append(names, match[1])
		}
	}
	return names, nil
}

// Expand replaces each ${NAME} with that variable's value, which must not be empty. Values are not expanded again.
// Use the result at once and do not store it; pass errors that may repeat it through HideError.
func Expand(setting string) (string, error) {
	names, err := Names(setting)
	if err != nil {
		return "", err
	}
	missing := slices.DeleteFunc(names, func(name string) bool { return os.Getenv(name) != "" })
	if len(missing) > 0 {
		return "", fmt.Errorf("the environment has no value for %s; set it and run again", strings.Join(missing, " or "))
	}
	return reference.ReplaceAllStringFunc(setting, func(match string) string {
		if match == "$${" {
			return "${"
		}
		return os.Getenv(match[2 : len(match)-1])
	}), nil
}

// Hide puts ${NAME} wherever the text shows a value that the settings read: as it is, escaped, or, for an
// address, in the parts that network errors repeat. A password written into an address is hidden too.
func Hide(text string, settings ...string) string {
	shownAs := map[string]string{}
	hide := func(value, placeholder string) {
		for _, spelling := range spellings(value) {
			if spelling != "" {
				shownAs[spelling] = placeholder
			}
		}
	}
	for _, setting := range settings {
		if address, err := url.Parse(setting); err == nil {
			password, _ := address.User.Password()
			hide(password, "***")
		}
		for _, match := range reference.FindAllStringSubmatch(setting, -1) {
			if match[1] == "" {
				continue
			}
			value := os.Getenv(match[1])
			for _, part := range append(addressParts(value), value, strings.TrimSpace(value)) {
				hide(part, match[0])
			}
		}
	}
	// One pass, longest first: a value that contains another goes whole, and placeholders are left alone.
	var values, pairs []string
	for value := range shownAs {
		values = append(values, value)
	}
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	for _, value := range values {
		pairs = append(pairs, value, shownAs[value])
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func spellings(value string) []string {
	inQuotes := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	asJSON, _ := json.Marshal(value) // text always encodes
	return []string{
		value, url.QueryEscape(value), url.PathEscape(value), url.User(value).String(),
		(&url.URL{Path: value}).EscapedPath(), inQuotes(strconv.Quote(value)), inQuotes(string(asJSON)),
	}
}

// addressParts lists the pieces of an address that can give access by themselves.
func addressParts(value string) []string {
	const shortestToken = 8 // shorter pieces, such as /api, would blank out ordinary words
	address, err := url.Parse(value)
	if err != nil || address.Host == "" {
		return nil
	}
	parts := []string{address.Path, address.RawQuery}
	for _, values := range address.Query() {
		parts = append(parts, values...)
	}
	parts = append(parts, address.User.Username())
	parts = slices.DeleteFunc(parts, func(part string) bool { return len(part) < shortestToken })
	password, _ := address.User.Password()
	return append(parts, password)
}

// HideError is err with Hide applied to its text. It answers errors.Is as err does, but cannot be unwrapped,
// since the errors inside still hold the values.
func HideError(err error, settings ...string) error {
	if err == nil {
		return nil
	}
	return &hiddenError{text: Hide(err.Error(), settings...), is: func(target error) bool { return errors.Is(err, target) }}
}

type hiddenError struct {
	text string
	is   func(error) bool
}

func (e *hiddenError) Error() string        { return e.text }
func (e *hiddenError) Is(target error) bool { return e.is(target) }
