package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

const shopStreams = `streams:
  orders:
    files: orders/*
    key: id
    fields: {id: text, customer_id: text, amount: "number(18,2)", status: text, ts: datetime, sku: text, qty: integer, ref: text}
  customers:
    files: customers/*.csv
    key: id
    fields: {id: text, industry: text, name: text}
`

const (
	customerValue = `SELECT c.id, c.industry, SUM(o.amount) AS total, COUNT(*) AS orders, MAX(o.ts) AS latest ` +
		`FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.status <> 'returned' GROUP BY c.id, c.industry`
	industryValue = `SELECT industry, SUM(total) AS total, SUM(orders) AS orders FROM customer_value GROUP BY industry`

	headlineProject = shopStreams + "transforms:\n  customer_value:\n    sql: " + customerValue + "\n  industry_value:\n    sql: " + industryValue + "\n"
	orderHeader     = "id,customer_id,amount,status,ts,sku,qty,ref"
	customerHeader  = "id,industry,name"
)

// Orders are placed in the year that ends at shopNow.
var shopNow = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// shop generates the headline workload's files.
type shop struct {
	orders, customers int
	rounds            int
	random            *rand.Rand
	// parquet has the first orders in Parquet, not CSV. whale gives one customer a tenth of all orders.
	parquet, whale bool
	extraColumns   int
}

func newShop(orders, customers int) *shop {
	return &shop{orders: orders, customers: max(customers, 1), random: rand.New(rand.NewPCG(1, 2))}
}

// orderID scrambles a number one to one, so that ids come in no order.
func orderID(n int) string {
	x := uint64(n+1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	return fmt.Sprintf("%016x", x^x>>27)
}

var statuses = [...]string{"paid", "paid", "paid", "paid", "paid", "shipped", "shipped", "shipped", "open", "returned"}

func (s *shop) writeHeader(out *bufio.Writer) {
	fmt.Fprint(out, orderHeader)
	for i := range s.extraColumns {
		fmt.Fprint(out, ",", extraName(i))
	}
	fmt.Fprintln(out)
}

func (s *shop) writeOrder(out *bufio.Writer, n int) {
	cents, placed := 100+s.random.IntN(50_000), shopNow.Add(-time.Duration(s.random.IntN(365*86400))*time.Second)
	customer := s.random.IntN(s.customers)
	if s.whale && s.random.IntN(10) == 0 {
		customer = 0
	}
	fmt.Fprintf(out, "%s,c%08d,%d.%02d,%s,%s,sku-%05d,%d,%012x", orderID(n), customer, cents/100, cents%100,
		statuses[s.random.IntN(len(statuses))], placed.Format(time.RFC3339), s.random.IntN(20_000), 1+s.random.IntN(9), s.random.Uint64()>>16)
	for i := range s.extraColumns {
		fmt.Fprint(out, ",", s.random.IntN(extraRange(i)))
	}
	fmt.Fprintln(out)
}

func (s *shop) writeCustomer(out *bufio.Writer, n int) {
	fmt.Fprintf(out, "c%08d,industry-%02d,customer%d@example.com\n", n, s.random.IntN(40), n)
}

// create writes the definitions and the first files.
func (s *shop) create(b *bench, definitions string) error {
	var extras strings.Builder
	for i := range s.extraColumns {
		extras.WriteString(", " + extraName(i) + ": integer")
	}
	err := errors.Join(
		b.writeText("tarn.yaml", strings.Replace(definitions, "ref: text", "ref: text"+extras.String(), 1)),
		b.write("customers/00000.csv", func(out *bufio.Writer) {
			fmt.Fprintln(out, customerHeader)
			for n := range s.customers {
				s.writeCustomer(out, n)
			}
		}))
	if err != nil {
		return err
	}
	if s.parquet {
		return s.writeParquet(b)
	}
	return b.write(roundFile(0), func(out *bufio.Writer) {
		s.writeHeader(out)
		for n := range s.orders {
			s.writeOrder(out, n)
		}
	})
}

func (s *shop) firstFile() string {
	if s.parquet {
		return firstParquet
	}
	return roundFile(0)
}

func roundFile(round int) string    { return fmt.Sprintf("orders/%05d.csv", round) }
func deletionFile(round int) string { return fmt.Sprintf("orders/Deletion_%05d.csv", round) }

// change writes the next round's files. No order is touched twice in a round.
func (s *shop) change(b *bench, updates, inserts, deletes int) error {
	s.rounds++
	left, moved := s.orders, map[int]int{}
	pick := func() int { // a shuffle that stores only what it has moved
		at := func(i int) int { return cmp.Or(moved[i], i+1) }
		i := s.random.IntN(left)
		left--
		picked := at(i)
		moved[i] = at(left)
		return picked - 1
	}
	err := b.write(roundFile(s.rounds), func(out *bufio.Writer) {
		s.writeHeader(out)
		for range updates {
			s.writeOrder(out, pick())
		}
		for range inserts {
			s.writeOrder(out, s.orders)
			s.orders++
		}
	})
	if err != nil || deletes == 0 {
		return err
	}
	return b.write(deletionFile(s.rounds), func(out *bufio.Writer) {
		for range deletes {
			fmt.Fprintln(out, orderID(pick()))
		}
	})
}

// round is 800 updates, 100 inserts and 100 deletes, timed as one whole process.
func (s *shop) round(b *bench) (measurement, error) {
	if err := s.change(b, 800, 100, 100); err != nil {
		return measurement{}, err
	}
	return b.run()
}

func (s *shop) manyRounds(b *bench, count int) (measurements []measurement, err error) {
	for range count {
		m, err := s.round(b)
		if err != nil {
			return nil, err
		}
		measurements = append(measurements, m)
	}
	return measurements, nil
}

// load creates the project and runs it for the first time.
func (s *shop) load(b *bench, definitions string) (measurement, error) {
	if err := s.create(b, definitions); err != nil {
		return measurement{}, err
	}
	return b.run()
}
