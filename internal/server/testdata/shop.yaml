# The shop.
streams:
  people: # from the CRM
    files: inbox/people/*.csv
    key: id
    qualifier: CRM
    category: profile
    fields: {id: text, first: text, last: text}
  orders:
    files: inbox/orders/*.csv
    key: id
    fields: {id: text, person: text, amount: "number(18,2)", at: datetime}
  clicks:
    api: {source: web, object: click}
    key: id
    fields: {id: text, url: text}

mappings:
  people:
    from: people
    to: Individual
    fields: {Id: id, FirstName: first, LastName: last}
  orders:
    from: orders
    to: SalesOrder
    fields: {Id: id, SoldToCustomerId: person, GrandTotalAmount: amount, PurchaseOrderDate: at}

identity:
  everyone:
    match:
      - name: name
        all: {FirstName: exact, LastName: exact}

insights:
  spend:
    sql: |
      SELECT SoldToCustomerId AS customer, KQ_SoldToCustomerId AS KQ_customer, PurchaseOrderDate AS day,
        SUM(GrandTotalAmount) AS total, AVG(GrandTotalAmount) AS mean, MEDIAN(GrandTotalAmount) AS middle
      FROM SalesOrder GROUP BY customer, KQ_customer, day
