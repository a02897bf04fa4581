package lake

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

var everyType = []schema.Type{schema.Text, schema.Integer, schema.NumberOf(4, 1), schema.NumberOf(9, 3), schema.NumberOf(18, 2),
	schema.Number, schema.Float, schema.Boolean, schema.Date, schema.Datetime}

// randomValue draws from about spread values, with nulls and each type's extremes among them.
func randomValue(random *rand.Rand, t schema.Type, spread int) schema.Value {
	n := int64(random.IntN(spread) - spread/2)
	special := random.IntN(24)
	if special >= 21 {
		return nil
	}
	choose := func(usual schema.Value, extremes ...schema.Value) schema.Value {
		if special < len(extremes) {
			return extremes[special]
		}
		return usual
	}
	switch t.Kind {
	case schema.KindText:
		return choose(fmt.Sprint("v", n), "", "it's \"π\"\n\x00", strings.Repeat("long ", 90))
	case schema.KindInteger:
		return choose(n, int64(math.MinInt64), int64(math.MaxInt64))
	case schema.KindNumber:
		most := new(big.Int).Sub(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Precision)), nil), big.NewInt(1))
		return schema.Decimal{Unscaled: choose(big.NewInt(n), most, new(big.Int).Neg(most)).(*big.Int), Scale: t.Scale}
	case schema.KindFloat:
		return choose(float64(n)/4, math.NaN(), math.Inf(-1), math.Copysign(0, -1))
	case schema.KindBoolean:
		return n%2 == 0
	case schema.KindDate:
		return choose(schema.Day(n), schema.Day(-700_000), schema.Day(2_900_000))
	}
	return choose(schema.Instant(n*20_000_001), schema.Instant(-6e16), schema.Instant(25e16))
}

// model is a table kept in a map, beside the real one.
type model struct {
	*fixture
	random *rand.Rand
	shape  *schema.Table
	rows   map[string]schema.Row
	fields int
}

func newModel(f *fixture, seed uint64, name schema.Name, key ...string) *model {
	m := &model{fixture: f, random: rand.New(rand.NewPCG(seed, 1)), rows: map[string]schema.Row{},
		shape: &schema.Table{Name: name, Key: key, Fields: []schema.Field{{Name: "id", Type: schema.Text}}}}
	if name.Layer != schema.State {
		m.shape.Identifier = "id"
	}
	for _, t := range everyType {
		m.shape.Fields = append(m.shape.Fields, m.newField(t))
	}
	return m
}

func (m *model) newField(t schema.Type) schema.Field {
	m.fields++
	return schema.Field{Name: fmt.Sprint("f", m.fields), Type: t}
}

func (m *model) all() []schema.Row {
	rows := make([]schema.Row, 0, len(m.rows))
	for _, key := range slices.Sorted(maps.Keys(m.rows)) {
		rows = append(rows, m.rows[key])
	}
	return rows
}

func (m *model) keyOf(row schema.Row) string {
	return schema.FormatKey(pick(m.shape, row, m.shape.Key)...)
}

func (m *model) randomRow() schema.Row {
	row := schema.Row{fmt.Sprint("k", m.random.IntN(600))}
	for i, field := range m.shape.Fields[1:] {
		row = append(row, randomValue(m.random, field.Type, []int{6, 40, 900}[i%3]))
	}
	return row
}

// change upserts and deletes some rows, and writes some again as they are.
func (m *model) change(size int) {
	before, touched := maps.Clone(m.rows), map[string]schema.Row{}
	stored := m.all()
	for range size {
		row, action := m.randomRow(), m.random.IntN(6)
		if action < 3 && len(stored) > 0 {
			old := stored[m.random.IntN(len(stored))]
			for i, field := range m.shape.Fields {
				if action < 2 || slices.Contains(m.shape.Key, field.Name) {
					row[i] = old[i]
				}
			}
		}
		touched[m.keyOf(row)], m.rows[m.keyOf(row)] = row, row
		if action == 0 {
			delete(m.rows, m.keyOf(row))
		}
	}
	var upserts, deletes []schema.Row
	var want [3]int64
	for _, key := range slices.Sorted(maps.Keys(touched)) {
		old, row := before[key], m.rows[key]
		if row == nil {
			deletes = append(deletes, pick(m.shape, touched[key], m.shape.Key))
		} else {
			upserts = append(upserts, row)
		}
		switch {
		case schema.FormatKey(old...) == schema.FormatKey(row...):
		case old == nil:
			want[0]++
		case row == nil:
			want[2]++
		default:
			want[1]++
		}
	}
	staged := m.write(m.shape, upserts, deletes...)
	if got := [3]int64{staged.Inserted, staged.Updated, staged.Deleted}; got != want {
		m.Fatalf("inserted, updated and deleted %v rows, want %v", got, want)
	}
}

// reshape adds a field, filling some rows, and may drop one or change its type.
func (m *model) reshape() {
	shape := *m.shape
	shape.Fields = append(slices.Clone(shape.Fields), m.newField(everyType[m.random.IntN(len(everyType))]))
	switch i := 3 + m.random.IntN(len(shape.Fields)-4); m.random.IntN(3) {
	case 0:
		shape.Fields = slices.Delete(shape.Fields, i, i+1)
	case 1:
		shape.Fields[i].Type = everyType[m.random.IntN(len(everyType))]
	}
	for _, old := range m.all() {
		row := make(schema.Row, len(shape.Fields))
		for i, field := range shape.Fields {
			if at := m.shape.Index(field.Name); at >= 0 && m.shape.Fields[at].Type == field.Type {
				row[i] = old[at]
			} else if m.random.IntN(4) == 0 {
				row[i] = randomValue(m.random, field.Type, 10)
			}
		}
		m.rows[m.keyOf(old)] = row
	}
	m.shape = &shape
	m.replace(m.shape, m.all())
}

func (m *model) where(keep func(schema.Row) bool) []schema.Row {
	return slices.DeleteFunc(m.all(), func(row schema.Row) bool { return !keep(row) })
}

func (m *model) randomField() schema.Field { return m.shape.Fields[m.random.IntN(len(m.shape.Fields))] }

func (m *model) checkLookup(t *Table, by ...string) {
	var keys []schema.Row
	wanted := map[string]bool{}
	for stored, n := m.all(), 1+m.random.IntN(30); n > 0; n-- {
		row := m.randomRow()
		if n%2 == 1 && len(stored) > 0 {
			row = stored[m.random.IntN(len(stored))]
		}
		keys = append(keys, pick(m.shape, row, by))
		wanted[schema.FormatKey(pick(m.shape, row, by)...)] = true
	}
	found, read, err := t.Lookup(m.ctx, m.session, Read{Fields: m.shape.FieldNames()}, by, m.keys(m.shape, by, keys))
	want := m.where(func(row schema.Row) bool { return wanted[schema.FormatKey(pick(m.shape, row, by)...)] })
	m.same(fmt.Sprint("lookup by ", by), m.collect(found, err), want)
	if read != int64(len(want)) && (read != t.Rows || int64(len(want)) < t.fetchLimit()/2) {
		m.Fatalf("a lookup of %d rows in %d read %d", len(want), t.Rows, read)
	}
}

func (m *model) checkBetween(t *Table, field schema.Field) {
	low, high := randomValue(m.random, field.Type, 40), randomValue(m.random, field.Type, 40)
	number := func(value schema.Value) int64 {
		if day, ok := value.(schema.Day); ok {
			return int64(day)
		}
		return int64(value.(schema.Instant))
	}
	found, _, err := t.Between(m.ctx, m.session, Read{Fields: m.shape.FieldNames()}, field.Name, low, high)
	m.same(fmt.Sprint(field.Name, " between ", low, " and ", high), m.collect(found, err), m.where(func(row schema.Row) bool {
		value := row[m.shape.Index(field.Name)]
		return value != nil && (low == nil || number(low) <= number(value)) && (high == nil || number(value) <= number(high))
	}))
}

// checkFilter has the engine skip row groups by the bounds that the writer stored.
func (m *model) checkFilter(t *Table, field schema.Field) {
	value := randomValue(m.random, field.Type, 6)
	if value == nil {
		return
	}
	rows := must(t.Scan(m.ctx, m.session, Read{Fields: m.shape.FieldNames()}))
	filtered := plan.Where(rows, plan.Compare("=", plan.Find(rows, field.Name), &plan.Literal{Value: value, T: field.Type}))
	m.same(fmt.Sprint(field.Name, " = ", value), m.collect(filtered, nil), m.where(func(row schema.Row) bool {
		return schema.FormatKey(row[m.shape.Index(field.Name)]) == schema.FormatKey(value)
	}))
}

func (m *model) checkReads(withFeed bool) {
	m.with(m.shape.Name, func(t *Table) {
		m.same("scan", m.scan(t), m.all())
		m.checkLookup(t, m.shape.Key...)
		m.checkLookup(t, m.randomField().Name)
		m.checkLookup(t, m.randomField().Name, m.randomField().Name)
		m.checkFilter(t, m.randomField())
		for _, field := range m.shape.Fields {
			if field.Type.IsTime() && m.random.IntN(2) == 0 {
				m.checkBetween(t, field)
			}
		}
		if withFeed {
			m.same("replayed feed", m.replay(t, 0, nil), m.all())
		}
	})
}

func TestRandomHistoryMatchesAMap(t *testing.T) {
	t.Parallel()
	for seed, c := range []struct {
		name schema.Name
		key  []string
	}{
		{schema.Name{Layer: schema.Lake, Object: "things"}, []string{"id"}},
		{schema.Name{Layer: schema.State, Object: "../a b/'*?[x]:é"}, []string{"f2", "f1"}},
	} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := newModel(openFixture(t, t.TempDir()+"/it's [a]=b #?%41 *é/.tarn", nil), uint64(seed), c.name, c.key...)
			m.limits.fileRows, m.limits.smallRows, m.limits.fetchRows, m.limits.keptFooterBytes = 150, 8, 120, 0
			public := c.name.Layer != schema.State
			m.change(400)
			for step := range 45 {
				switch action := m.random.IntN(15); {
				case action == 0:
					m.reshape()
				case action == 1:
					m.change(300)
				case step == 35:
					must(m.Maintain(m.ctx, MaintainOptions{Retention: time.Hour}))
				default:
					m.change(m.random.IntN(25))
				}
				m.check(m.Tidy(m.ctx, time.Hour))
				if step%2 == 0 {
					m.checkReads(public && step%8 == 4)
				}
			}
			must(m.Maintain(m.ctx, MaintainOptions{Purge: true}))
			m.checkReads(false)
		})
	}
}

// Many pages and row groups, a dictionary that overflows, and columns that are constant or null in only some groups.
func TestLargeFileIsReadByPosition(t *testing.T) {
	const count = 300_000
	f := newFixture(t)
	row := func(id int) schema.Row {
		row := append(personKey(id), nil, int64(-id), nil, "files", "")
		if id > 2000 && id%7 != 0 {
			row[1] = fmt.Sprint("address", id)
		} else if id%3 == 0 {
			row[1] = "same"
		}
		if id > count-10 {
			row[3] = "CRM"
		}
		return row
	}
	rows := make([]schema.Row, count)
	for id := range rows {
		rows[id] = row(id)
	}
	f.write(people, rows)
	var keys, want []schema.Row
	for id := range count {
		if id%997 == 0 || id > 5000 && id < 5600 || id > count-20 {
			keys, want = append(keys, personKey(id)), append(want, row(id))
		}
	}
	f.with(people.Name, func(table *Table) {
		found, read, err := table.Lookup(f.ctx, f.session, Read{Fields: people.FieldNames()}, people.Key, f.keys(people, people.Key, keys))
		f.same("lookup", f.collect(found, err), want)
		if read != int64(len(want)) {
			t.Errorf("read %d rows for %d keys", read, len(want))
		}
		for field, value := range map[string]schema.Value{"id": "p00000", "email": "address299998", "visits": int64(-17), "DataSourceObject": ""} {
			all := must(table.Scan(f.ctx, f.session, Read{Fields: []string{field}}))
			column := all.Columns()[0]
			got := must(f.session.Count(f.ctx, plan.Where(all, plan.Compare("=", column, &plan.Literal{Value: value, T: column.T}))))
			if got != 1 && value != "" || got != count && value == "" {
				t.Errorf("%d rows have %s = %q", got, field, value)
			}
		}
	})
}
