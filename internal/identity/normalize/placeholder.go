package normalize

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"regexp"
	"strings"
	"sync"
)

var (
	// placeholders are compared as Text.
	placeholders = setOf(`na null nil none nan undefined unknown unspecified missing blank empty tbd notavailable notapplicable
		notprovided notgiven notset notfound notknown notspecified noname noemail nophone nodata novalue dbnull systemdbnull
		anonymous anonymized anonymised redacted masked hidden withheld deleted removed invalid error infinity emailprotected
		objectobject testtestcom 19000101 00010101 99991231 18991230`)
	// markers are compared as written, since their letters and digits alone are values: N, Nat, 1. The long numbers
	// are what a database keeps of one that overflows.
	markers = setOf(`\N \\N \n \0 NaT inf -inf Inf -Inf -1 -9 -99 -999 -9999 -99999 -999999
		2147483647 -2147483648 4294967295 9223372036854775807 -9223372036854775808 18446744073709551615`)
	placeholderUsers = setOf(`noemail no-email no_email no.email nomail noreply no-reply donotreply do-not-reply none null unknown undefined
		n/a nan xxx redacted anonymous anonymized deleted removed masked hidden`)
	placeholderDomains = setOf("noemail.com nomail.com none.com no.com na.com unknown.com")

	// spreadsheetError covers Excel's in each language, Google Sheets' and LibreOffice's.
	spreadsheetError = regexp.MustCompile(`(?i)^(#[^#]*[!?]|#\pL/\pL.*|#(NV|YOK|GETTING_DATA|HIÁNYZIK|NEDOSTUPNÝ|NENÍ_K_DISPOZICI)|Err:\d+)$`)
	// maskedNumber is digits of which some became X, as in XXX-XX-1234 or 415-555-01xx. One x starts an extension.
	maskedNumber = regexp.MustCompile(`(?i)^[-+(). \d]*xx[-+(). \dx]*$`)
)

// IsPlaceholder reports whether a value identifies nobody: it is blank, is what people and programs write when they have
// none, or has lost the part that told it from others.
func IsPlaceholder(value string) bool {
	value = WholeNumber(strings.TrimSpace(value))
	text := Text(value)
	switch {
	case strings.Trim(text, "0") == "", placeholders[text], markers[value]:
		return true
	case len(text) >= 3 && strings.Trim(text, "x") == "", len(text) >= 7 && strings.Trim(text, "9") == "":
		return true
	case (value[0] == '#' || strings.HasPrefix(text, "err")) && spreadsheetError.MatchString(value):
		return true
	case isMasked(value, text), isCut(value), isHashOfNothing(value):
		return true
	}
	return strings.Count(value, "@") == 1 && value[0] != '@' && Email(value) == ""
}

// isMasked recognizes a value that an export partly hid, as in j***@gmail.com or •••• 1234.
func isMasked(value, text string) bool {
	if strings.Contains(value, "@") {
		return strings.ContainsAny(value, "*•●…") || strings.Contains(value, "...") || strings.Contains(text, "xxxx")
	}
	for _, mask := range []string{"**", "••", "●●", "###"} {
		if strings.Contains(value, mask) {
			return true
		}
	}
	return strings.Contains(text, "xx") && maskedNumber.MatchString(value)
}

func isHashOfNothing(value string) bool {
	const shortest = 22 // MD5 in base64
	return len(value) >= shortest && hashesOfNothing()[strings.TrimPrefix(Text(value), "0x")]
}

// hashesOfNothing holds, as Text, what a program sends when it hashes a value that it does not have.
var hashesOfNothing = sync.OnceValue(func() map[string]bool {
	hashes := map[string]bool{}
	for _, nothing := range []string{"", " ", "\n", `\N`, "-", "0", "-1", "null", "NULL", "None", "none", "nan", "NaN", "NA", "N/A", "n/a", "undefined", "unknown"} {
		for _, h := range []hash.Hash{md5.New(), sha1.New(), sha256.New(), sha512.New()} {
			h.Write([]byte(nothing))
			sum := h.Sum(nil)
			hashes[hex.EncodeToString(sum)] = true
			hashes[Text(base64.StdEncoding.EncodeToString(sum))] = true
		}
	}
	return hashes
})
