package schema

import (
	"regexp"
	"sync"
)

var addressNames = sync.OnceValue(func() map[Type]*regexp.Regexp {
	const which = `([-_ ]?(work|home|personal|business|office|other|primary|secondary|alt))?[-_ ]?\d*$`
	return map[Type]*regexp.Regexp{
		Email: regexp.MustCompile(`(?i)(e[-_ ]?|^)mails?([-_ ]?addr(ess)?)?` + which),
		Phone: regexp.MustCompile(`(?i)(phone|mobile|(^|[-_ ])(cell|tel|fax))([-_ ]?(number|num|no))?` + which),
	}
})

// HoldsAddress reports whether a field holds emails or phone numbers, by its type or, for other text, by its name.
// whose is what comes before the address in that name, such as "billing_".
func (f Field) HoldsAddress(of Type) (whose string, holds bool) {
	pattern := addressNames()[of]
	if pattern == nil || f.Type.Kind != KindText {
		return "", false
	}
	if at := pattern.FindStringIndex(PlainField(f.Name)); at != nil {
		return PlainField(f.Name)[:at[0]], true
	}
	return "", f.Type == of
}
