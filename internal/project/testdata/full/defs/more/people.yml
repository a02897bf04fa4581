mappings:
  members:
    from: members
    to: Individual
    fields: {Id: id, LastName: surname, FirstName: given}
    qualifiers: {PrimaryAccountId: CLUB}
models:
  Stay:
    key: Id
    fields: {Id: text, GuestId: {type: text, references: Individual}}
identity:
  guests:
    max_per_value: 50
    match:
      - name: mail
        all: {ContactPointEmail.EmailAddress: normalized, LastName: fuzzy}
      - probabilistic: [FirstName, LastName]
        threshold: 0.95
    ignore: [none@example.com]
    one_per_profile: Login
    reconcile: {default: most_frequent, LastName: {source_priority: [members, leads]}}
insights:
  nights:
    sql: SELECT GuestId AS guest, COUNT(*) AS stays FROM Stay GROUP BY guest
    references: {guest: Individual}
segments:
  regulars:
    of: Individual
    include:
      any:
        - not: {where: LastName IS NULL}
        - {related: Stay, via: GuestId, having: COUNT(*) > 2}
        - {insight: nights, where: stays > 5}
    exclude: {segment: staff}
    rank: {by: BirthDate, order: asc, limit: 10, per: LastName}
  tiers: {of: Individual, waterfall: [regulars, staff]}
activations:
  letters:
    segment: regulars
    contact_point: {object: ContactPointEmail, consent: news}
    fields: [FirstName]
    to: {files: out, format: jsonl}
actions:
  arrivals:
    object: Stay
    events: insert
    backfill: yes
    to: {webhook: "https://example.com/stay", secret: "${STAY_SECRET}"}
tests:
  takings add up:
    now: 2026-01-02 03:04:05
    given:
      sales:
        - {store: 007, total: 1.10, tag: null, note: "null", extra: [1, a]}
    expect:
      takings: []
