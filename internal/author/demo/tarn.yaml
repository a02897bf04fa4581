# A small shop. Edit anything here, or drop a file in inbox/, and `tarn run` again.

streams:
  # The web shop and the CRM both number people from 1, so each has a qualifier.
  customers:
    files: inbox/customers/*.csv
    key: id
    qualifier: SHOP
    fields: {id: text, first_name: text, last_name: text, email: email, city: text}
  contacts:
    files: inbox/contacts/*.csv
    key: id
    qualifier: CRM
    fields: {id: text, first_name: text, last_name: text, email: email, tier: text}
  orders:
    files: inbox/orders/*.csv
    key: id
    qualifier: SHOP
    fields:
      id: text
      customer_id: text
      amount: number(18,2)
      status: text
      ordered_at: datetime
  # Each export replaces the last, so one that is cut short would delete products.
  products:
    files: inbox/products/export.csv
    key: id
    write: replace
    fields: {id: text, price: "number(18,2)"}

transforms:
  paid_orders:
    sql: SELECT id, customer_id, amount, ordered_at FROM orders WHERE status <> 'returned'
    qualifier: SHOP
  customer_value:
    sql: |
      SELECT c.id, c.city, SUM(o.amount) AS total, COUNT(*) AS orders, MAX(o.ordered_at) AS latest
      FROM paid_orders o JOIN customers c ON c.id = o.customer_id
      GROUP BY c.id, c.city
  city_value:
    sql: SELECT city, SUM(total) AS total, COUNT(*) AS customers FROM customer_value GROUP BY city

models:
  Individual:
    fields: {Tier: text}

mappings:
  shop_people: {from: customers, to: Individual, fields: {Id: id, FirstName: first_name, LastName: last_name}}
  crm_people: {from: contacts, to: Individual, fields: {Id: id, FirstName: first_name, LastName: last_name, Tier: tier}}
  shop_emails: {from: customers, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: email}}
  crm_emails: {from: contacts, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: email}}
  shop_orders:
    from: paid_orders
    to: SalesOrder
    fields: {Id: id, SoldToCustomerId: customer_id, GrandTotalAmount: amount, PurchaseOrderDate: ordered_at}

identity:
  people:
    match:
      - name: email
        all: {ContactPointEmail.EmailAddress: normalized}

insights:
  lifetime_value:
    sql: |
      SELECT SoldToCustomerId AS customer, KQ_SoldToCustomerId AS KQ_customer, SUM(GrandTotalAmount) AS total
      FROM SalesOrder GROUP BY customer, KQ_customer

segments:
  # The tier comes from the CRM and the orders from the shop: only a unified profile has both.
  active_gold:
    of: UnifiedIndividual
    include:
      all:
        - where: Tier = 'gold'
        - insight: lifetime_value
          where: total > 1000
        - related: SalesOrder
          where: PurchaseOrderDate >= NOW() - INTERVAL 7 DAY

activations:
  thank_you:
    segment: active_gold
    contact_point: {object: ContactPointEmail}
    fields: [FirstName, ContactPointEmail.EmailAddress, lifetime_value.total]
    to: {files: out/thank_you, format: csv}

checks:
  amounts are sane: {object: orders, expect: amount BETWEEN 0 AND 100000}

tests:
  returns are left out:
    given:
      customers: [{id: 1, city: Oslo}]
      orders:
        - {id: a, customer_id: 1, amount: 10.50, status: paid}
        - {id: b, customer_id: 1, amount: 99, status: returned}
    expect:
      city_value: [{city: Oslo, total: 10.50, customers: 1}]
