# Each definition carries the planted values in another way. All of them contain "zq7" or 1977.
streams:
  people:
    files: inbox/people/*.csv
    key: id
    category: profile
    fields:
      id: text
      first: text
      contact: text # only its mapping says that it is an address
      born: date
      visits: integer
      shouted: {type: text, formula: "UPPER(sourceField['contact'])"}
  signups: {files: inbox/signups/*.csv, key: who, fields: {who: {type: text, from: E-mail}, plan: text}}
  orders: {files: inbox/orders/*.csv, key: id, fields: {id: text, buyer: text, amount: integer}}
  payroll: {files: inbox/payroll/*.csv, key: id, fields: {id: text, note: text}}
transforms:
  greetings: {sql: "SELECT id, CONCAT('Dear ', contact) AS line, first FROM people", key: id}
  bought: {sql: "SELECT o.id, o.amount, p.first FROM orders o JOIN people p ON LOWER(o.buyer) = p.contact AND p.id = 'p1'", key: id}
  edited: {sql: "SELECT id, contact AS shown FROM people", key: id}
  fails: {sql: "SELECT id, CAST(contact AS INTEGER) AS n FROM people", key: id}
  watched: {sql: "SELECT id, contact AS value FROM people", key: id}
mappings:
  people: {from: people, to: Individual, fields: {Id: id, FirstName: first, BirthDate: born}}
  emails: {from: people, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: contact}}
identity:
  everyone:
    match:
      - name: email
        all: {ContactPointEmail.EmailAddress: normalized}
insights:
  reach:
    sql: SELECT PartyId AS person, KQ_PartyId AS KQ_person, COUNT(EmailAddress) AS addresses, MAX(EmailAddress) AS last FROM ContactPointEmail GROUP BY 1, 2
segments:
  chosen:
    of: Individual
    include: {related: ContactPointEmail, where: "EmailAddress = 'zq7ana@example.org'"}
activations:
  mail: {segment: chosen, contact_point: ContactPointEmail, fields: [EmailAddress, BirthDate], to: {files: out}}
checks:
  holds: {object: watched, expect: "value LIKE 'x%'"}
  warns: {object: people, expect: "contact LIKE 'x%'", on_fail: warn}
  amounts: {object: orders, expect: amount < 5, on_fail: warn}
roles:
  analyst:
    read: [model.*, insight.*, segment.*, activation.*, people, signups, orders, lake.greetings, bought, edited, fails, watched]
    mask: [email, Individual.BirthDate]
  outsider: {read: [lake.bought]}
