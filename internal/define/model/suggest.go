package model

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/tarndata/tarn/internal/schema"
)

// Suggestion is a likely mapping of a source to one model object.
type Suggestion struct {
	To     string           `json:"to"`
	Fields []SuggestedField `json:"fields"`
	// Likely is set when more than the key and the bookkeeping fields were recognized, or the names agree.
	Likely bool `json:"likely"`
	score  int
}

// SuggestedField pairs a model field with a field of the source.
type SuggestedField struct {
	Field  string `json:"field"`
	Source string `json:"source"`
	Reason string `json:"reason"`
}

// How sure a pairing is.
const (
	byType = iota + 1
	byKey
	byOtherName
	byName
)

// otherNames lists what sources commonly call a standard field or object, without case or punctuation.
func otherNames(name string) []string {
	return strings.Fields(map[string]string{
		"Individual": "customer contact person people user member subscriber lead", "Account": "company companies organization organisation business",
		"SalesOrder": "order purchase sale transaction", "SalesOrderProduct": "orderline orderitem lineitem", "GoodsProduct": "product item",
		"Case": "ticket", "WebsiteEngagement": "pageview click visit", "ContactPointConsent": "consent",

		"FirstName": "first givenname forename fname", "LastName": "last surname familyname lname", "MiddleName": "middle",
		"BirthDate": "dob dateofbirth birthday born", "GenderId": "sex",
		"CreatedDate": "created createdat createdon", "LastModifiedDate": "updated updatedat updatedon modified modifiedat lastmodified lastupdated systemmodstamp",
		"EmailAddress": "email mail", "TelephoneNumber": "phone phonenumber telephone tel mobile mobilephone",
		"AddressLine1": "address address1 street streetaddress", "AddressLine2": "address2", "CityName": "city town",
		"StateProvinceId": "state province region", "PostalCodeId": "postcode zip zipcode", "CountryId": "countrycode",
		"PartyId": "customer contact person user individual", "IndividualId": "customer contact person user", "SoldToCustomerId": "customer contact person user buyer",
		"BillToAccountId": "account company", "ParentAccountId": "parent", "SalesOrderId": "order",
		"PrimaryIndustry": "industry", "AnnualRevenueAmount": "revenue annualrevenue", "EmployeeCount": "employees numberofemployees", "DepartmentName": "department",
		"PurchaseOrderDate": "orderdate orderedat orderedon purchasedat date", "GrandTotalAmount": "amount total totalamount grandtotal ordertotal",
		"CurrencyCode": "currency", "SalesOrderStatusId": "status orderstatus", "OrderedQuantity": "quantity qty",
		"ListPriceAmount": "price unitprice listprice", "TotalLineAmount": "linetotal", "DiscountAmount": "discount", "ProductSKU": "sku",
		"EngagementDateTm": "timestamp time occurredat eventtime", "PageURL": "url page", "ReferrerURL": "referrer referer",
		"CasePriorityId": "priority", "CaseStatusId": "status", "ClosedDateTime": "closedat", "DataUsePurposeId": "purpose", "ConsentStatusId": "consent optin",
	}[name])
}

// Suggest gives a mapping of the source to each object that can take one, the likeliest first.
// It goes by names, types and the source's key, and never pairs types that a mapping would refuse.
func (m Mapped) Suggest(source *schema.Table) []Suggestion {
	suggestions := []Suggestion{}
	for _, object := range m.Objects {
		if m.outline(object.Name).Mappable && source.Name.ID() != Name(object.Name).ID() {
			suggestions = append(suggestions, suggest(source, object))
		}
	}
	slices.SortStableFunc(suggestions, func(a, b Suggestion) int { return cmp.Compare(b.score, a.score) })
	return suggestions
}

func suggest(source *schema.Table, object *Object) Suggestion {
	s := Suggestion{To: object.Name, Fields: []SuggestedField{}}
	if isNamedLike(source.Name.Object, object.Name) {
		s.score = 2 * byName
	}
	for _, field := range object.Fields {
		best, surest := SuggestedField{}, 0
		for _, column := range source.Fields {
			if field.System || column.System || !converts(column.Type, field.Type) {
				continue
			}
			if sureness, reason := likeness(source, column, object, field); sureness > surest {
				best, surest = SuggestedField{field.Name, column.Name, reason}, sureness
			}
		}
		if surest == 0 {
			continue
		}
		s.Fields = append(s.Fields, best)
		if !slices.Contains([]string{ID, "PartyId", "CreatedDate", "LastModifiedDate"}, field.Name) && !slices.Contains(source.Key, best.Source) {
			s.score += surest
		}
	}
	s.Likely = s.score > 0
	return s
}

func likeness(source *schema.Table, column schema.Field, object *Object, field Field) (sureness int, reason string) {
	key, single := KeyOf(source)
	isKey := single && key.ID == column.Name
	if len(object.Key) == 1 && object.Key[0] == field.Name && isKey {
		return byName + 1, "the source's key"
	}
	written, wanted := plainName(column.Name), plainName(field.Name)
	switch stem := strings.TrimSuffix(written, "id"); {
	case written == wanted, stem != "" && stem == strings.TrimSuffix(wanted, "id"):
		return byName, "same name"
	case slices.Contains(otherNames(field.Name), written), len(field.Targets) > 0 && slices.Contains(otherNames(field.Name), stem):
		return byOtherName, "similar name"
	case field.Name == "PartyId" && isKey:
		return byKey, "the source's key"
	case field.Type.Kind == schema.KindText && column.Type.Flavor != "" && column.Type == field.Type && field.Name != "FormattedE164PhoneNumber" && field.Name != "ReferrerURL":
		return byType, "same type"
	}
	return 0, ""
}

// isNamedLike goes by the last word of a source's name, so that paid_orders is like SalesOrder and order_notes is not.
func isNamedLike(source, object string) bool {
	words := strings.Split(source, "_")
	return slices.ContainsFunc([]string{plainName(source), plainName(words[len(words)-1])}, func(word string) bool {
		return slices.ContainsFunc(append(otherNames(object), plainName(object)), func(name string) bool { return word == name || word == name+"s" })
	})
}

func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, schema.FieldID(name))
}
