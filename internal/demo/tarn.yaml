# A small shop. Edit anything here, or drop a file in inbox/, and `tarn run` again.

streams:
  customers:
    files: inbox/customers/*.csv
    key: id
    fields: {id: text, first_name: text, last_name: text, email: email, city: text}
  orders:
    files: inbox/orders/*.csv
    key: id
    fields:
      id: text
      customer_id: text
      amount: number(18,2)
      status: text
      ordered_at: datetime

transforms:
  customer_value:
    sql: |
      SELECT c.id, c.city, SUM(o.amount) AS total, COUNT(*) AS orders, MAX(o.ordered_at) AS latest
      FROM orders o JOIN customers c ON c.id = o.customer_id
      WHERE o.status <> 'returned'
      GROUP BY c.id, c.city
  city_value:
    sql: SELECT city, SUM(total) AS total, COUNT(*) AS customers FROM customer_value GROUP BY city

tests:
  returns are left out:
    given:
      customers: [{id: 1, city: Oslo}]
      orders:
        - {id: a, customer_id: 1, amount: 10.50, status: paid}
        - {id: b, customer_id: 1, amount: 99, status: returned}
    expect:
      city_value: [{city: Oslo, total: 10.50, customers: 1}]
