package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"time"
)

const audienceProject = shopStreams + `mappings:
  people: {from: customers, to: Individual, fields: {Id: id, LastName: industry}}
  emails: {from: customers, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: name}}
  orders: {from: orders, to: SalesOrder, fields: {Id: id, SoldToCustomerId: customer_id, PurchaseOrderDate: ts, GrandTotalAmount: amount}}
insights:
  value:
    sql: SELECT SoldToCustomerId AS customer, KQ_SoldToCustomerId AS KQ_customer, SUM(GrandTotalAmount) AS total FROM SalesOrder GROUP BY customer, KQ_customer
segments:
  recent:
    of: Individual
    include:
      all:
        - {related: SalesOrder, where: PurchaseOrderDate >= NOW() - INTERVAL 30 DAY}
        - {insight: value, where: total > 2000}
activations:
  mailing:
    segment: recent
    contact_point: {object: ContactPointEmail}
    fields: [LastName, ContactPointEmail.EmailAddress]
    to: {files: out, format: csv}
`

func audience(flags *flag.FlagSet) func(*bench) error {
	orders := flags.Int("orders", 1_000_000, "how many orders; there is one person for 10")
	return func(b *bench) error {
		const rounds = 5
		setClock := func(now time.Time) { b.env = []string{"TARN_NOW=" + now.Format(time.RFC3339)} }
		setClock(shopNow)
		s := newShop(*orders, *orders/10)
		first, err := s.load(b, audienceProject)
		if err != nil {
			return err
		}
		fmt.Printf("%d people, %d orders; first run %.1f s, peak %d MiB\n", s.customers, s.orders, first.Seconds, first.PeakMiB)
		first.printSteps()
		measurements, err := s.manyRounds(b, rounds)
		if err != nil {
			return err
		}
		if published, _ := os.ReadDir(b.path("out")); len(published) != 1+rounds {
			return errors.New("not every round reached the activation's folder")
		}
		round := summarize(measurements)
		fmt.Printf("1,000 changed orders: %.3f s, at most %d rows read\n", round.seconds, round.rowsRead)
		measurements[rounds-1].printSteps()

		setClock(shopNow.Add(time.Hour))
		later, err := b.run()
		if err != nil {
			return err
		}
		fmt.Printf("an hour later, in which about %d orders aged out: %.3f s, %d rows read\n", s.orders/(365*24), later.Seconds, later.rowsRead())
		later.printSteps()
		if err := b.verify(); err != nil {
			return err
		}
		full, err := b.run("--full")
		if err != nil {
			return err
		}
		fmt.Printf("run --full: %.1f s, which is %.0f times a round\n", full.Seconds, full.Seconds/round.seconds)
		return nil
	}
}
