package lake

import (
	"flag"
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

var benchRows = flag.Int("rows", 1_000_000, "rows in the benchmarks' table")

var orders = schema.Shape{Name: schema.Name{Layer: schema.Lake, Object: "orders"}, Key: []string{"id"}, Fields: []schema.Field{
	{Name: "id", Type: schema.Text}, {Name: "customer_id", Type: schema.Text}, {Name: "amount", Type: schema.NumberOf(18, 2)},
	{Name: "status", Type: schema.Text}, {Name: "ts", Type: schema.Datetime}, {Name: "sku", Type: schema.Text},
	{Name: "qty", Type: schema.Integer}, {Name: "ref", Type: schema.Text}}}.Table()

func randomOrder(random *rand.Rand, id int) schema.Row {
	return schema.Row{fmt.Sprintf("%016x", uint64(id)*0x9e3779b97f4a7c15), fmt.Sprint("c", random.IntN(*benchRows/20)),
		schema.Decimal{Unscaled: big.NewInt(random.Int64N(100_000)), Scale: 2}, []string{"new", "paid", "shipped", "returned"}[random.IntN(4)],
		schema.Instant(17e14 + random.Int64N(3e7)*1e6), fmt.Sprint("sku", random.IntN(50_000)), random.Int64N(9), fmt.Sprintf("%012x", random.Int64N(1<<48)),
		nil, "files", "orders"}
}

func (f *fixture) generateOrders() plan.Node {
	random := rand.New(rand.NewPCG(1, 1))
	return must(f.session.Load(f.ctx, plan.ColumnsFor(orders.Fields), func(add func(schema.Row) error) (err error) {
		for id := 0; id < *benchRows && err == nil; id++ {
			err = add(randomOrder(random, id))
		}
		return err
	}))
}

func (f *fixture) loadOrders(rows plan.Node) {
	staged := must(f.Stage(f.ctx, f.session, Write{Schema: orders, New: rows, Indexes: []Index{{Fields: []string{"customer_id"}}}}))
	f.check(f.Commit(f.ctx, Commit{Drops: []schema.Name{orders.Name}, Writes: []*Staged{staged}}))
}

// BenchmarkLoad stores a table with two indexes.
func BenchmarkLoad(b *testing.B) {
	f := newFixture(b)
	rows := f.generateOrders()
	for b.Loop() {
		f.loadOrders(rows)
	}
	b.ReportMetric(float64(must(f.Maintain(f.ctx, MaintainOptions{})).BytesAfter)/float64(*benchRows), "bytes/row")
}

// BenchmarkRound looks up 1,000 rows by key, updates them, commits and tidies.
func BenchmarkRound(b *testing.B) {
	f := newFixture(b)
	f.loadOrders(f.generateOrders())
	random := rand.New(rand.NewPCG(2, 2))
	spent := map[string]time.Duration{}
	for b.Loop() {
		var rows, keys []schema.Row
		for id := random.IntN(1000); len(rows) < 1000; id += *benchRows / 1000 {
			rows = append(rows, randomOrder(random, id))
			keys = append(keys, rows[len(rows)-1][:1])
		}
		fresh, wanted := f.load(plan.ColumnsFor(orders.Fields), rows), f.keys(orders, orders.Key, keys)
		start := time.Now()
		lap := func(part string) { spent[part], start = spent[part]+time.Since(start), time.Now() }
		f.with(orders.Name, func(base *Table) {
			old, _, err := base.Lookup(f.ctx, f.session, everything(base), orders.Key, wanted)
			f.check(err)
			lap("lookup")
			staged := must(f.Stage(f.ctx, f.session, Write{Base: base, Schema: orders, Old: old, New: fresh}))
			lap("stage")
			f.check(f.Commit(f.ctx, Commit{Writes: []*Staged{staged}}))
			lap("commit")
		})
		f.check(f.Tidy(f.ctx, time.Hour))
		lap("tidy")
	}
	for part, total := range spent {
		b.ReportMetric(total.Seconds()*1000/float64(b.N), part+"-ms")
	}
}
