package postgres

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/schema"
)

// usual is a field of a model object, with the kind and the names of the columns that usually hold it.
type usual struct {
	field string
	kind  schema.Kind
	names string
}

// Mappings implements connector.Mapper. It goes by the names of the table and of its columns.
func (s *Source) Mappings(described *connector.Description) (mappings []connector.Mapping) {
	if len(described.Key) != 1 {
		return nil
	}
	offer := func(to string, keyFields []string, candidates ...usual) {
		mapping := connector.Mapping{To: to}
		for _, field := range keyFields {
			mapping.Fields = append(mapping.Fields, [2]string{field, described.Key[0]})
		}
		for _, u := range candidates {
			at := slices.IndexFunc(described.Fields, func(f connector.Field) bool {
				return f.Type.Kind == u.kind && slices.Contains(strings.Fields(u.names), strings.ToLower(strings.ReplaceAll(f.Name, "_", "")))
			})
			if at >= 0 {
				mapping.Fields = append(mapping.Fields, [2]string{u.field, described.Fields[at].Name})
			}
		}
		if len(keyFields) == 1 || len(mapping.Fields) > len(keyFields) { // a contact point needs its address
			mappings = append(mappings, mapping)
		}
	}
	own, ofParty := []string{"Id"}, []string{"Id", "PartyId"}
	modified := usual{"LastModifiedDate", schema.KindDatetime, "updatedat modifiedat lastmodifieddate"}
	name := strings.ToLower(strings.Trim(s.settings.Table[strings.LastIndex(s.settings.Table, ".")+1:], `"`))
	switch strings.TrimSuffix(name, "s") {
	case "contact", "lead", "customer", "user", "member", "person", "people":
		offer("Individual", own, usual{"FirstName", schema.KindText, "firstname givenname"}, usual{"LastName", schema.KindText, "lastname familyname surname"},
			usual{"BirthDate", schema.KindDate, "birthdate dateofbirth dob"}, modified)
		offer("ContactPointEmail", ofParty, usual{"EmailAddress", schema.KindText, "email emailaddress"})
		offer("ContactPointPhone", ofParty, usual{"TelephoneNumber", schema.KindText, "phone phonenumber mobile mobilephone"})
	case "account":
		offer("Account", own, usual{"Name", schema.KindText, "name"}, usual{"PrimaryIndustry", schema.KindText, "industry"},
			usual{"AnnualRevenueAmount", schema.KindNumber, "annualrevenue"}, modified)
	case "order":
		const buyer = "customerid userid contactid"
		offer("SalesOrder", own, usual{"SoldToCustomerId", schema.KindText, buyer}, usual{"SoldToCustomerId", schema.KindInteger, buyer},
			usual{"GrandTotalAmount", schema.KindNumber, "total totalamount amount"}, usual{"PurchaseOrderDate", schema.KindDatetime, "orderedat orderdate placedat createdat"},
			usual{"SalesOrderStatusId", schema.KindText, "status"}, modified)
	}
	return mappings
}
