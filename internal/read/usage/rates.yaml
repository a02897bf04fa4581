# What Data 360 charges, in credits per million rows. Edit these to match your contract.
date: 2025-08
source: Salesforce's Data Services rate card, production
dollars_per_100k_credits: 500
per_million_rows:
  stream: {batch: 2000, streaming: 5000}
  transform: {batch: 400, streaming: 5000}
  mapping: {batch: 0, streaming: 0}
  identity: {batch: 100000, streaming: 100000}
  insight: {batch: 15, streaming: 800}
  segment: {batch: 20, streaming: 20}
  activation: {batch: 10, streaming: 1600}
  action: {batch: 800, streaming: 800}
