package erase

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nyaruka/phonenumbers"

	"github.com/tarndata/tarn/internal/compile/plan"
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

// givenAddress is one that was asked for, or that a row of the people has.
type givenAddress struct {
	space, text string
	person      int
}

// followAddresses looks for those of the people's addresses that are new, and adds each spelling of the ones that nobody else has.
func (f *finder) followAddresses(given []givenAddress) error {
	for _, o := range f.objects {
		for _, p := range o.places {
			for _, r := range f.rows[o] {
				if t := r.tupleAt(o, p.parts); o.IsStream && isAddress(p.space) && p.own && t != nil {
					given = append(given, givenAddress{p.space, t[0].(string), r.person})
				}
			}
		}
	}
	for _, space := range []string{emails, phones} {
		fresh := map[string]int{}
		for _, address := range given {
			for _, form := range keptForms(address.space, address.text) {
				if _, known := f.addresses[space][form]; address.space == space && !known {
					fresh[form], f.addresses[space][form] = address.person, address.person
				}
			}
		}
		if err := f.followForms(space, fresh); err != nil {
			return err
		}
	}
	return nil
}

func (f *finder) followForms(space string, forms map[string]int) error {
	spellings, err := f.spellings(space, forms)
	if err != nil {
		return err
	}
	err = f.eachHolder(space, spellings, func(o *object, r row, spelling string) {
		if v := f.judge(o, r); r.living && o.IsStream && !v.theirs && (o.isPeople || o.isAccounts || v.namesAnother) {
			for _, form := range slices.Concat(keptForms(space, spelling), soughtForms(space, spelling)) {
				f.shared[space][form] = spellings[spelling]
			}
		}
	})
	for spelling, person := range spellings {
		if !f.isShared(space, spelling) {
			f.learn(space, tuple{spelling}, person, nil)
		}
	}
	return err
}

func (f *finder) isShared(space, spelling string) bool {
	return slices.ContainsFunc(soughtForms(space, spelling), func(form string) bool { _, shared := f.shared[space][form]; return shared })
}

// spellings finds how the streams write some addresses, and says whose each is.
func (f *finder) spellings(space string, forms map[string]int) (map[string]int, error) {
	found := map[string]int{}
	for _, o := range f.objects {
		var exprs []plan.Expr
		for _, p := range o.places {
			if p.space == space && o.IsStream && len(forms) > 0 {
				exprs = append(exprs, p.parts[0])
			}
		}
		if len(exprs) == 0 {
			continue
		}
		err := f.eachText(o, exprs, func(rows plan.Node) plan.Node { return rows }, func(text string) {
			for _, form := range soughtForms(space, text) {
				if person, wanted := forms[form]; wanted {
					found[strings.Clone(text)] = person
				}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// eachHolder passes on the streams' rows, present and past, whose own address has one of the spellings.
func (f *finder) eachHolder(space string, spellings map[string]int, visit func(*object, row, string)) error {
	var values []tuple
	for spelling := range spellings {
		values = append(values, tuple{spelling})
	}
	for _, o := range f.objects {
		var conditions []condition
		for _, p := range o.places {
			if p.space == space && p.own && o.IsStream {
				conditions = append(conditions, condition{p.parts, values})
			}
		}
		if len(conditions) == 0 || len(values) == 0 {
			continue
		}
		err := f.eachEver(o, conditions, nil, func(r row) {
			for _, c := range conditions {
				if t := r.tupleAt(o, c.parts); t != nil {
					if _, wanted := spellings[t[0].(string)]; wanted {
						visit(o, r, t[0].(string))
					}
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
