package main

import (
	"flag"
	"fmt"
)

const operatorsProject = shopStreams + `transforms:
  window:
    sql: SELECT id, ROW_NUMBER() OVER (PARTITION BY customer_id ORDER BY ts) AS nth FROM orders
  count_distinct:
    sql: SELECT customer_id, COUNT(DISTINCT sku) AS products FROM orders GROUP BY customer_id
  lookup_join:
    graph: lookup.json
    outputs: {one_order: {key: id}}
  anti_join:
    sql: SELECT id FROM orders o WHERE NOT EXISTS (SELECT 1 FROM orders later WHERE later.customer_id = o.customer_id AND later.ts > o.ts)
`

// lookupGraph gives each customer the amount of the first of their orders.
const lookupGraph = `{"nodes": {
  "C": {"action": "load", "parameters": {"dataset": {"name": "customers", "type": "dataLakeObject"}, "fields": ["id"]}},
  "O": {"action": "load", "parameters": {"dataset": {"name": "orders", "type": "dataLakeObject"}, "fields": ["customer_id", "amount"]}},
  "J": {"action": "join", "sources": ["C", "O"], "parameters": {"joinType": "LOOKUP", "leftKeys": ["id"], "rightKeys": ["customer_id"], "rightQualifier": "O"}},
  "W": {"action": "outputD360", "sources": ["J"], "parameters": {"name": "one_order", "type": "dataLakeObject",
    "fieldsMappings": [{"sourceField": "id", "targetField": "id"}, {"sourceField": "O.amount", "targetField": "amount"}]}}}}`

func operators(flags *flag.FlagSet) func(*bench) error {
	orders := flags.Int("orders", 1_000_000, "how many orders, in groups of about 20")
	return func(b *bench) error {
		s := newShop(*orders, *orders/20)
		if err := b.writeText("lookup.json", lookupGraph); err != nil {
			return err
		}
		first, err := s.load(b, operatorsProject)
		if err != nil {
			return err
		}
		fmt.Printf("%d orders; first load, peak %d MiB:\n", s.orders, first.PeakMiB)
		first.printSteps()
		if err := s.change(b, 1, 0, 0); err != nil {
			return err
		}
		second, err := b.run()
		if err != nil {
			return err
		}
		fmt.Println("one order moves to another customer:")
		second.printSteps()
		return b.verify()
	}
}
