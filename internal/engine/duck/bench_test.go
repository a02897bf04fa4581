package duck

import (
	"testing"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

func BenchmarkOpen(b *testing.B) {
	for b.Loop() {
		_ = (New(Options{})).Close()
	}
}

func BenchmarkSmallStatement(b *testing.B) {
	s := newSession(b)
	rows, keys := numbers(b, s, 1000), numbers(b, s, 100)
	n, _ := plan.CountRows(plan.JoinOn(plan.Semi, rows, keys, rows.Cols[:1], keys.Cols[:1]), rows.Cols[1])
	for b.Loop() {
		must(s.Materialize(b.Context(), n))
	}
}

func orders(b *testing.B, s *Session) *plan.Temp {
	order := table("id:text customer:text amount:number(18,2) status:text at:datetime sku:text qty:integer ref:text",
		"0a1b2c3d4e5f6a7b,c1234567,1234.56,shipped,2026-08-14T09:30:00Z,sku-1234,300,a-reference-of-some-length")
	return must(s.Load(b.Context(), order.Cols, func(add func(schema.Row) error) (err error) {
		for i := 0; i < b.N && err == nil; i++ {
			err = add(order.Rows[0])
		}
		return err
	}))
}

func BenchmarkLoadRow(b *testing.B) { orders(b, newSession(b)) }

func BenchmarkReadRow(b *testing.B) {
	s := newSession(b)
	rows := orders(b, s)
	b.ResetTimer()
	if err := s.Each(b.Context(), rows, func(schema.Row) error { return nil }); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkDivideRow(b *testing.B) {
	s := newSession(b)
	rows := orders(b, s)
	b.ResetTimer()
	n, quotient := plan.Extend(rows, "each", must(plan.NewCall(plan.SQL, "/", rows.Cols[2], rows.Cols[6])))
	must(s.Materialize(b.Context(), plan.Select(n, quotient)))
}
