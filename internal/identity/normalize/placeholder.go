package normalize

import "strings"

var (
	placeholders = setOf(`na null nil none nan undefined unknown unspecified missing blank empty tbd notavailable notapplicable
		notprovided notgiven notset noname noemail nophone anonymous redacted objectobject 19000101 00010101 99991231 18991230`)
	placeholderUsers   = setOf("noemail no-email no_email no.email nomail noreply no-reply donotreply do-not-reply none null unknown undefined n/a")
	placeholderDomains = setOf("noemail.com nomail.com none.com no.com na.com unknown.com")
)

// IsPlaceholder reports whether a value is blank, or is what people and programs write when they have none.
func IsPlaceholder(value string) bool {
	text := Text(value)
	switch {
	case strings.Trim(text, "0") == "" || placeholders[text] || text == "testtestcom":
		return true
	case len(text) >= 3 && strings.Trim(text, "x") == "", len(text) >= 7 && strings.Trim(text, "9") == "":
		return true
	}
	return strings.Contains(value, "@") && strings.Count(value, "@") == 1 && value[0] != '@' && Email(value) == ""
}
