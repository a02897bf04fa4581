package lake

import (
	"slices"
	"testing"

	"github.com/tarndata/tarn/internal/schema"
)

func TestSlicesCoverTheLiveRowsOnceAndInOneOrder(t *testing.T) {
	f := newFixture(t)
	f.write(people, persons(0, 700, 1))
	f.write(people, persons(650, 900, 2), personKey(0), personKey(1), personKey(300))
	f.write(people, persons(5, 6, 3), personKey(899))
	f.with(people.Name, func(table *Table) {
		fields := people.FieldNames()
		whole := f.collect(table.Slice(f.ctx, f.session, fields, 0, 5000))
		f.same("one slice", whole, f.collect(table.Scan(f.ctx, f.session, Read{Fields: fields})))
		var paged []schema.Row
		for offset := int64(0); offset < table.Rows+200; offset += 129 {
			paged = append(paged, f.collect(table.Slice(f.ctx, f.session, fields, offset, 129))...)
		}
		if !slices.EqualFunc(paged, whole, func(a, b schema.Row) bool { return a[0] == b[0] }) {
			t.Errorf("%d rows in pages differ from %d in one slice", len(paged), len(whole))
		}
	})
}
