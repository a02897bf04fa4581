package salesforce

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/ingest/connector"
)

// standardMappings gives, for each model object, its fields as MODEL=SOURCE, or as one name where both agree.
// A mapping is offered only if the org has the source fields of its first two.
func standardMappings(object string) [][2]string {
	const dates = " CreatedDate LastModifiedDate"
	address := func(prefix string) [2]string {
		return [2]string{"ContactPointAddress", strings.ReplaceAll("Id AddressLine1=*Street PartyId=Id CityName=*City StateProvinceId=*State PostalCodeId=*PostalCode CountryId=*Country", "*", prefix) + dates}
	}
	individual := [2]string{"Individual", "Id LastName FirstName MiddleName BirthDate=Birthdate GenderId=GenderIdentity" + dates}
	email := [2]string{"ContactPointEmail", "Id EmailAddress=Email PartyId=Id" + dates}
	phone := [2]string{"ContactPointPhone", "Id TelephoneNumber=Phone PartyId=Id" + dates}
	switch strings.ToLower(object) {
	case "contact":
		return [][2]string{individual, email, phone, address("Mailing"),
			{"AccountContact", "Id AccountId IndividualId=Id ContactEmailId=Id Title DepartmentName=Department" + dates}}
	case "lead":
		return [][2]string{individual, email, phone, address("")}
	case "account":
		return [][2]string{{"Account", "Id Name AccountTypeId=Type PrimaryIndustry=Industry AnnualRevenueAmount=AnnualRevenue " +
			"EmployeeCount=NumberOfEmployees ParentAccountId=ParentId BillContactAddressId=Id" + dates}, phone, address("Billing")}
	case "order":
		return [][2]string{{"SalesOrder", "Id OrderNumber SoldToCustomerId=BillToContactId BillToAccountId=AccountId PurchaseOrderDate=EffectiveDate " +
			"GrandTotalAmount=TotalAmount CurrencyCode=CurrencyIsoCode SalesOrderStatusId=Status" + dates}}
	}
	return nil
}

// Mappings leaves out the fields that this org lacks, or hides from the user.
func (s *source) Mappings(described *connector.Description) (mappings []connector.Mapping) {
offers:
	for _, standard := range standardMappings(s.settings.Object) {
		mapping := connector.Mapping{To: standard[0]}
		for i, pair := range strings.Fields(standard[1]) {
			to, from, renamed := strings.Cut(pair, "=")
			if !renamed {
				from = to
			}
			if slices.ContainsFunc(described.Fields, func(f connector.Field) bool { return f.Name == from }) {
				mapping.Fields = append(mapping.Fields, [2]string{to, from})
			} else if i < 2 {
				continue offers
			}
		}
		mappings = append(mappings, mapping)
	}
	return mappings
}
