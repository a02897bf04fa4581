// Package heading reads what a column's name says of its values. One file shows only some of the values that a column
// can take, and the name speaks for the rest.
package heading

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

// Words are a name's words in lower case.
type Words []string

var (
	humps = regexp.MustCompile(`(\p{Ll})(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})`)
	word  = regexp.MustCompile(`[\pL\pM]+|\p{Sc}`)
	glued = regexp.MustCompile(`^(\pL{3,}?)(id|key|code|no|nr|num|number|nummer)$`)
)

// Split gives the same words for "Order ID", orderId, order_id and orderid. It drops digits.
func Split(name string) (words Words) {
	name = strings.ReplaceAll(humps.ReplaceAllString(schema.PlainField(name), "$1$3 $2$4"), "#", " number ")
	for _, w := range word.FindAllString(strings.ToLower(name), -1) {
		if parts := glued.FindStringSubmatch(w); parts != nil && (SubjectOf(parts[1]) != Unknown || len(parts[2]) > 2 && parts[2][0] == 'n') {
			words = append(words, parts[1], parts[2])
		} else {
			words = append(words, w)
		}
	}
	return words
}

// Last is the word that says what the others are about, or "".
func (w Words) Last() string {
	if len(w) == 0 {
		return ""
	}
	return w[len(w)-1]
}

// HasAny reports whether one of the words is in the set.
func (w Words) HasAny(set Set) bool {
	return slices.ContainsFunc(w, func(word string) bool { return set[word] })
}

func (w Words) String() string { return strings.Join(w, " ") }

// Set is some words.
type Set map[string]bool

// SetOf takes words separated by white space.
func SetOf(words string) Set {
	set := Set{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// Singular undoes an English plural.
func Singular(word string) string {
	switch {
	case word == "people":
		return "person"
	case len(word) < 4 || strings.HasSuffix(word, "ss") || strings.HasSuffix(word, "is") || word == "status":
		return word
	case strings.HasSuffix(word, "ies") && word != "movies" && word != "cookies":
		return word[:len(word)-3] + "y"
	case strings.HasSuffix(word, "sses") || strings.HasSuffix(word, "ches") || strings.HasSuffix(word, "xes"):
		return word[:len(word)-2]
	}
	return strings.TrimSuffix(word, "s")
}

// Meaning is the kind of value that a name promises.
type Meaning uint8

// The meanings.
const (
	Unsaid  Meaning = iota
	Code            // digits whose spelling matters: a postcode, a phone number, a version
	ID              // tells things apart, so it has no fraction
	Amount          // money or a measure, which may have a fraction
	Ratio           // a rate or a coordinate, which may have a long one
	Instant         // a time of day belongs to it
)

var (
	codes = SetOf(`zip zipcode postcode postal postalcode plz postleitzahl cep pincode code sku barcode ean upc gtin isbn iban ssn vin imei
		phone telephone tel telefon telefono teléfono téléphone mobile cell cellphone fax msisdn whatsapp
		version ver release firmware`)
	// afterCodes may follow a code's word and leave its meaning, as in "Phone number (work)".
	afterCodes = SetOf(`number nummer num no nr home work office primary secondary billing shipping`)
	numbered   = SetOf(`account card tracking serial routing tax vat passport license licence house member loyalty build`)
	counters   = SetOf(`row record lock`)
	counts     = SetOf(`count cnt qty quantity num number no year rank`)
	ratios     = SetOf(`rate ratio share probability factor average avg mean per lat latitude lon lng longitude`)
	amounts    = SetOf(`amount amt total subtotal sum price cost revenue sale income profit margin fee tax vat duty discount balance
		spend spent spending paid payment refund refunded charge credit debit due owed salary wage pay budget value worth gross net
		shipping freight tip fare premium commission deposit donation bonus rent turnover earning expense cash money msrp
		mrr arr acv ltv clv aov gmv cpc cpm cpa usd eur gbp chf cad aud $ € £ ¥ ₹
		betrag preis summe umsatz kosten gesamt netto brutto montant prix importe precio monto valor preço prezzo importo bedrag prijs
		weight height width length distance area volume duration temperature score rating percent percentage pct`)
	compoundAmount = regexp.MustCompile(`(amount|price|total|cost|revenue|value|betrag|preis|summe)$`)
	instants       = SetOf(`at time timestamp datetime ts`)
)

// Meaning goes by the last words, and for amounts by any.
func (w Words) Meaning() Meaning {
	stem := w
	for afterCodes[stem.Last()] {
		stem = stem[:len(stem)-1]
	}
	last := w.Last()
	_, isID := w.Identifies()
	switch {
	case codes[stem.Last()] && !w.HasAny(counters), last == "last" && len(w) > 1: // as in "Card Last4"
		return Code
	case isID && numberWords[last] && numbered[stem.Last()]:
		return Code
	case isID:
		return ID
	case instants[last] && !w.HasAny(ratios):
		return Instant
	case w.HasAny(ratios):
		return Ratio
	case w.HasAny(counts), last != Singular(last) && !isAmount(last): // as in "Total users"
		return Unsaid
	case slices.ContainsFunc(w, isAmount):
		return Amount
	}
	return Unsaid
}

func isAmount(word string) bool { return amounts[Singular(word)] || compoundAmount.MatchString(word) }
