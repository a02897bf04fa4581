# Every section, with every kind of value.
streams:
  sales:
    files: inbox/sales/*.csv
    write: partial
    key: [store, receipt]
    modified: changed
    qualifier: TILL
    category: engagement
    event_time: sold
    on_error: fail
    delimiter: tab
    skip_rows: 0
    nulls: [NULL, "-"]
    fields:
      store: text
      receipt: text
      total: number(12,2)
      sold: {type: datetime, from: Sold At, format: dd.MM.yyyy HH:mm, timezone: Europe/Berlin}
      changed: datetime
      tag: {type: text, formula: "UPPER(sourceField['store'])"}
  views:
    api: {source: site, object: view}
    key: id
    fields: {id: text, page: url}
  leads:
    salesforce: {url: "${ORG}", client_id: "${ORG_ID}", client_secret: "${ORG_SECRET}", object: Lead, streaming: off}
  members:
    postgres: {url: "${DATABASE}", table: public.members}

transforms:
  takings:
    sql: |
      SELECT store, SUM(total) AS total
      FROM sales GROUP BY store
    schedule: 30 6 * * *
    timezone: Europe/Berlin
    refresh: incremental
    target: model.Takings
    qualifier: {field: store}
  pages:
    type: streaming
    sql_file: sql/pages.sql
    key: id
    qualifier: SITE
  best:
    graph: graphs/best.json
    outputs:
      Best__dll: {key: Id__c, category: profile}

lake:
  retention: 36h
  memory: 2GiB
