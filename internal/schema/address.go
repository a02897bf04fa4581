package schema

import (
	"regexp"
	"sync"
)

var addressNames = sync.OnceValue(func() map[Type]*regexp.Regexp {
	const kinds = `work|home|personal|business|office|other|primary|secondary|alt|raw|clean(ed)?|normali[sz]ed|formatted|lower(case)?|e164`
	const which = `([-_ (]*(` + kinds + `)\)?)?[-_ ]?\d*$`
	return map[Type]*regexp.Regexp{
		Email: regexp.MustCompile(`(?i)(e[-_ ]?|^)mails?([-_ ]?addr(ess(es)?)?)?` + which),
		Phone: regexp.MustCompile(`(?i)(phones?|mobile|(^|[-_ ])(cell|tel|fax))([-_ ]?(numbers?|num|no))?` + which),
	}
})

// flagName matches names such as has_email and IsMobile.
var flagName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^((?i:is|has)[-_ ]|([Ii]s|[Hh]as)[A-Z])`) })

// HoldsAddress reports whether a field holds emails or phone numbers, by its type or, for other text, by its name.
// whose is what comes before the address in that name, such as "billing_".
func (f Field) HoldsAddress(of Type) (whose string, holds bool) {
	pattern := addressNames()[of]
	if pattern == nil || f.Type.Kind != KindText {
		return "", false
	}
	if at := pattern.FindStringIndex(PlainField(f.Name)); at != nil && !flagName().MatchString(f.Name) {
		return PlainField(f.Name)[:at[0]], true
	}
	return "", f.Type == of
}
