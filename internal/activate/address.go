package activate

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/schema"
)

// The standard contact points.
const (
	emailObject  = "ContactPointEmail"
	phoneObject  = "ContactPointPhone"
	postalObject = "ContactPointAddress"
)

// kindOf is the standard contact point whose rows a table holds, itself or as its unified twin. It is nil for any other.
func kindOf(table *schema.Table) *model.Object {
	name := table.Name.Object
	for _, object := range model.Standard() {
		if len(object.Address) > 0 && (name == object.Name || strings.HasPrefix(name, "Unified") && strings.Contains(name, object.Name)) {
			return object
		}
	}
	return nil
}

// addressed is rows that each have an address, in a form that does not depend on how someone wrote it.
type addressed struct {
	rows plan.Node
	// stem is equal for all spellings of an address. Where that alone would join strangers, detail tells them apart.
	stem, detail *plan.Column
}

func (a addressed) columns() []*plan.Column {
	if a.detail == nil {
		return []*plan.Column{a.stem}
	}
	return []*plan.Column{a.stem, a.detail}
}

func withAddress(rows plan.Node, stem, detail plan.Expr) (a addressed) {
	if a.rows, a.stem = plan.Extend(rows, "address stem", stem); detail != nil {
		a.rows, a.detail = plan.Extend(a.rows, "address detail", plan.Coalesce(detail, plan.Text("")))
	}
	return a
}

// pointAddresses gives each contact point its address. One with too little to compare is an address of its own.
func (c *compiler) pointAddresses(scan *plan.Scan) addressed {
	own := plan.Key(plan.Exprs(plan.FindAll(scan, scan.Table.Key))...)
	kind := kindOf(scan.Table)
	if kind == nil {
		return withAddress(scan, own, nil)
	}
	stem, detail := spell(kind.Name, c.firstFilled(scan, kind.Address...))
	if kind.Name == postalObject {
		stem, detail = c.spellPostal(scan)
	}
	return withAddress(scan, plan.Coalesce(stem, textCall("concat_ws", plan.Text(" "), plan.Text("record"), own)), detail)
}

// spell gives the stem and the detail of a folded email address or phone number. The stem is null if there is none.
func spell(kind string, value plan.Expr) (stem, detail plan.Expr) {
	if kind != phoneObject {
		return unlessEmpty(rewrite(withoutGmailDots(rewrite(value, emailWrapping)), gmailAliases)), nil
	}
	const localDigits = 7
	number := rewrite(value, phoneSpellings)
	return unlessEmpty(textCall("right", number, plan.Int(localDigits))), number
}

// A rewriting replaces every match of a regular expression.
type rewriting struct{ pattern, replacement string }

var (
	emailWrapping = []rewriting{{`^.*<|>.*$|mailto:|[\s\pZ\pC"]`, ""}, {`^[',;]+|[',;.]+$`, ""}}
	gmailAliases  = []rewriting{{`(\+.*)?@g(oogle)?mailcom$`, "@gmail.com"}}
	// What is left is the digits that tell numbers apart, after a + if they start with the country's code.
	phoneSpellings = []rewriting{
		{`(\d)[\s,.;(-]*(?:x|ext|extension|#)[\s.:=]*\d+\)?$|^(\+?\d{7,})\.0+$`, `\1\2`}, // an extension, or a float's tail
		{`\(0\)|[^\d+]`, ""},
		{`^\+?00|^011(\d{10})`, `+\1`},
		{`^0+|^(\+(?:2[07]|3[0-46]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]))0`, `\1`}, // the 0 that is dialled within a country
	}
	streetSpellings = []rewriting{
		{`\b(st)reet\b|\b(ave)nue\b|\b(r)oa(d)\b|\b(dr)ive\b|\b(?:apartment|apt|suite|ste|unit|flat)\b`, `\1\2\3\4\5`},
		{`[^\pL\pN]`, ""},
	}
)

func rewrite(text plan.Expr, rules []rewriting) plan.Expr {
	for _, rule := range rules {
		text = textCall("regexp_replace", text, plan.Text(rule.pattern), plan.Text(rule.replacement), plan.Text("g"))
	}
	return text
}

func withoutGmailDots(address plan.Expr) plan.Expr {
	isGmail := test("regexp_like", address, plan.Text(`@g(oogle)?mail\.com$`))
	return plan.If(isGmail, textCall("replace", address, plan.Text("."), plan.Text("")), address)
}

// spellPostal takes the street for the stem, and the postal code, or else the city, for the detail.
func (c *compiler) spellPostal(scan *plan.Scan) (stem, detail plan.Expr) {
	const placeLength = 5 // a ZIP code without its suffix
	street := textCall("concat_ws", plan.Text(" "), c.firstFilled(scan, "AddressLine1"), c.firstFilled(scan, "AddressLine2"))
	place := c.firstFilled(scan, "CityName", "CityId")
	if c.filled(scan, "PostalCodeId", schema.KindText) != nil {
		place = c.firstFilled(scan, "PostalCodeId")
	}
	return unlessEmpty(rewrite(textCall("strip_accents", street), streetSpellings)),
		textCall("left", rewrite(place, streetSpellings[1:]), plan.Int(placeLength))
}

// compareDetails tells whether two addresses with one stem could be the same, and whether there is no real doubt of it.
func compareDetails(kind string, a, b *plan.Column) (mayBeOne, isOne plan.Expr) {
	equal := plan.Compare("=", a, b)
	if kind != phoneObject {
		return plan.Or(equal, plan.Compare("=", a, plan.Text("")), plan.Compare("=", b, plan.Text(""))), equal
	}
	const shortestNational, longestNational, longestPrefix = 8, 10, 4
	length := func(text plan.Expr) plan.Expr {
		return &plan.Call{Func: "length", Args: []plan.Expr{text}, T: schema.Integer}
	}
	addsCountry := func(long, short *plan.Column) plan.Expr {
		prefix := length(textCall("replace", long, short, plan.Text("")))
		return plan.And(test("ends_with", long, short),
			plan.Compare(">=", length(short), plan.Int(shortestNational)), plan.Compare("<=", prefix, plan.Int(longestPrefix)))
	}
	national := func(number *plan.Column) plan.Expr { return textCall("right", number, plan.Int(longestNational)) }
	bothNameCountries := plan.And(test("starts_with", a, plan.Text("+")), test("starts_with", b, plan.Text("+")))
	return plan.Or(test("ends_with", a, b), test("ends_with", b, a), plan.And(plan.Compare("=", national(a), national(b)), plan.Not(bothNameCountries))),
		plan.Or(equal, addsCountry(a, b), addsCountry(b, a))
}

// firstFilled is the first of some text fields that is not blank, folded.
func (c *compiler) firstFilled(scan *plan.Scan, fields ...string) plan.Expr {
	values := []plan.Expr{plan.Null(schema.Text)}
	for _, field := range fields {
		if column := c.filled(scan, field, schema.KindText); column != nil {
			values = slices.Insert(values, len(values)-1, unlessEmpty(tidied(column)))
		}
	}
	if len(values) <= 2 {
		return values[0]
	}
	return plan.Coalesce(values...)
}

// tidied is text in lower case, without the spaces of any kind at its ends.
func tidied(text plan.Expr) plan.Expr {
	return textCall("lower", textCall("trim", text, plan.Text(" \t\r\n\u00a0\u200b\ufeff")))
}

func unlessEmpty(text plan.Expr) plan.Expr { return textCall("nullif", text, plan.Text("")) }

func textCall(name string, args ...plan.Expr) plan.Expr {
	return &plan.Call{Func: name, Args: args, T: schema.Text}
}

func test(name string, args ...plan.Expr) plan.Expr {
	return &plan.Call{Func: name, Args: args, T: schema.Boolean}
}
