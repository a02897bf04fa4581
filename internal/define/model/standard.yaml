# The standard model objects. A field is a type, or "-> A | B" for a text that holds the key of a row of A or of B.
# Every object also has Id, and the fields under `common`.
common:
  CreatedDate: datetime
  LastModifiedDate: datetime
objects:
  - name: Individual
    category: profile
    fields:
      FirstName: text
      MiddleName: text
      LastName: text
      BirthDate: date
      GenderId: text
      IsAnonymous: boolean
  - name: ContactPointEmail
    address: EmailAddress
    fields:
      PartyId: -> Individual | Account
      EmailAddress: email
      EmailDomain: text
      IsActive: boolean
      PrimaryFlag: boolean
  - name: ContactPointPhone
    address: FormattedE164PhoneNumber | TelephoneNumber
    fields:
      PartyId: -> Individual | Account
      TelephoneNumber: phone
      FormattedE164PhoneNumber: phone
      PhoneCountryCode: text
      IsActive: boolean
      PrimaryFlag: boolean
  - name: ContactPointAddress
    address: AddressLine1 | PostalCodeId | CityName | CityId
    fields:
      PartyId: -> Individual | Account
      AddressLine1: text
      AddressLine2: text
      AddressLine3: text
      AddressLine4: text
      CityId: text
      CityName: text
      StateProvinceId: text
      PostalCodeId: text
      CountryId: text
      IsActive: boolean
      PrimaryFlag: boolean
  - name: PartyIdentification
    fields:
      PartyId: -> Individual | Account
      IdentificationNumber: text
      Name: text
      PartyIdentificationTypeId: text
  - name: Account
    category: profile
    fields:
      Name: text
      AccountTypeId: text
      PrimaryIndustry: text
      AnnualRevenueAmount: currency
      EmployeeCount: number
      ParentAccountId: -> Account
      BillContactAddressId: -> ContactPointAddress
  - name: AccountContact
    fields:
      AccountId: -> Account
      IndividualId: -> Individual
      ContactEmailId: -> ContactPointEmail
      Title: text
      DepartmentName: text
  - name: SalesOrder
    fields:
      SoldToCustomerId: -> Individual
      BillToAccountId: -> Account
      OrderNumber: text
      PurchaseOrderDate: datetime
      GrandTotalAmount: currency
      CurrencyCode: text
      SalesOrderStatusId: text
  - name: SalesOrderProduct
    fields:
      SalesOrderId: -> SalesOrder
      ProductId: -> GoodsProduct | MasterProduct | BundleProduct
      OrderedQuantity: number
      ListPriceAmount: currency
      TotalLineAmount: currency
      DiscountAmount: currency
  - name: GoodsProduct
    fields: {Name: text, ProductSKU: text}
  - name: MasterProduct
    fields: {Name: text, ProductSKU: text}
  - name: BundleProduct
    fields: {Name: text, ProductSKU: text}
  - name: EmailEngagement
    category: engagement
    event_time: EngagementDateTm
    fields:
      IndividualId: -> Individual
      ContactPointId: -> ContactPointEmail
      EngagementDateTm: datetime
      EngagementChannelActionId: text
      SubjectLineTxt: text
      EmailName: text
      LinkURL: url
  - name: WebsiteEngagement
    category: engagement
    event_time: EngagementDateTm
    fields:
      IndividualId: -> Individual
      SalesOrderId: -> SalesOrder
      EngagementDateTm: datetime
      PageURL: url
      ReferrerURL: url
      SessionId: text
      WebCookieId: text
  - name: Case
    category: engagement
    event_time: CreatedDate
    fields:
      AccountId: -> Account
      AccountContactId: -> AccountContact
      IndividualId: -> Individual
      CaseNumber: text
      Subject: text
      CaseStatusId: text
      CasePriorityId: text
      IsClosed: boolean
      ClosedDateTime: datetime
  - name: ContactPointConsent
    fields:
      ContactPointId: -> ContactPointEmail | ContactPointPhone | ContactPointAddress
      PartyId: -> Individual
      ConsentStatusId: text
      DataUsePurposeId: text
      EffectiveFromDate: datetime
      EffectiveToDate: datetime
  - name: PartyConsent
    fields:
      PartyId: -> Individual | Account
      ConsentStatusId: text
      EffectiveFromDate: datetime
      EffectiveToDate: datetime
  - name: EngagementChannelTypeConsent
    fields:
      PartyId: -> Individual
      EngagementChannelTypeId: text
      ConsentStatusId: text
  - name: CommunicationSubscriptionConsent
    fields:
      PartyId: -> Individual
      ContactPointId: -> ContactPointEmail | ContactPointPhone | ContactPointAddress
      CommunicationSubscriptionId: text
      ConsentStatusId: text
