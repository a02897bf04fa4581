package change_test

import (
	"math"
	"math/big"
	"reflect"
	"slices"
	"testing"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/schema"
)

func setOf(t *testing.T, types []schema.Type, rows ...schema.Row) *change.Set {
	s := change.Empty(types)
	for _, row := range rows {
		for i, value := range row {
			cell, err := change.Encode(value, types[i])
			if err != nil {
				t.Fatal(err)
			}
			s.Columns[i] = append(s.Columns[i], cell)
		}
		s.Rows++
	}
	return s
}

func TestGroupsTakeEqualityAsTheEnginesDo(t *testing.T) {
	otherNaN := math.Float64frombits(math.Float64bits(math.NaN()) ^ 1<<63)
	s := setOf(t, []schema.Type{schema.Float, schema.Text},
		schema.Row{0.0, ""}, schema.Row{math.Copysign(0, -1), ""}, schema.Row{0.0, nil}, schema.Row{nil, nil}, schema.Row{nil, nil},
		schema.Row{math.NaN(), "a"}, schema.Row{otherNaN, "a"}, schema.Row{math.NaN(), "A"})
	if got, want := s.Group().Of, []int32{0, 0, 1, 2, 2, 3, 3, 4}; !slices.Equal(got, want) {
		t.Errorf("the groups are %v, want %v", got, want)
	}
}

func TestCellsKeepTheirValuesAndTheirOrder(t *testing.T) {
	wide, _ := schema.ParseType("number(38,2)")
	huge := func(sign int64) schema.Value {
		return schema.Decimal{Unscaled: new(big.Int).Lsh(big.NewInt(sign), 100), Scale: 2}
	}
	for kind, ascending := range map[schema.Type][]schema.Value{
		schema.Integer: {int64(math.MinInt64), int64(-1), int64(255), int64(256)},
		schema.Float:   {math.Inf(-1), -1.5, 0.0, math.Inf(1), math.NaN()},
		schema.Text:    {"", "B", "aa", "b", "é"},
		schema.Date:    {schema.Day(-1), schema.Day(0), schema.Day(300)},
		schema.Boolean: {false, true},
		wide:           {huge(-1), schema.Decimal{Unscaled: big.NewInt(-1), Scale: 2}, schema.Decimal{Unscaled: big.NewInt(1), Scale: 2}, huge(1)},
	} {
		var rows []schema.Row
		for _, value := range ascending {
			rows = append(rows, schema.Row{value})
		}
		cells := change.Of(setOf(t, []schema.Type{kind}, rows...).Batch()).Columns[0]
		for _, descending := range []bool{false, true} {
			keys := setOf(t, []schema.Type{kind}, rows...).SortKeys([]change.Direction{{Descending: descending}})
			if descending {
				slices.Reverse(keys)
			}
			if !slices.IsSorted(keys) || len(slices.Compact(keys)) != len(rows) {
				t.Errorf("the sort keys of %s are %q", kind, keys)
			}
		}
		for i, cell := range cells {
			if got, want := schema.Format(cell.Value(kind)), schema.Format(ascending[i]); got != want {
				t.Errorf("%s came back as %s", want, got)
			}
			if i > 0 && change.Order(kind)(cells[i-1], cell) >= 0 {
				t.Errorf("%v is not before %v", ascending[i-1], ascending[i])
			}
		}
	}
}

func TestDiffPairsRowsByKey(t *testing.T) {
	types := []schema.Type{schema.Text, schema.Float}
	old := setOf(t, types, schema.Row{"gone", 1.0}, schema.Row{"same", math.NaN()}, schema.Row{nil, 2.0})
	fresh := setOf(t, types, schema.Row{nil, nil}, schema.Row{"new", 1.0}, schema.Row{"same", math.NaN()})
	want := change.Difference{Deleted: []int32{0}, Before: []int32{2}, After: []int32{0}, Inserted: []int32{1}}
	if got := change.Diff(old, fresh, []int{0}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
