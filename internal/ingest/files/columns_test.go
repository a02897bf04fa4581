package files_test

import (
	"math"
	"reflect"
	"testing"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/ingest/files"
)

type typedRow struct {
	ID     string   `parquet:"id"`
	Note   *string  `parquet:"note,optional"`
	Small  int32    `parquet:"small"`
	Price  int64    `parquet:"price,decimal(2:18)"`
	Wide   [16]byte `parquet:"wide,decimal(2:38)"`
	Ratio  float64  `parquet:"ratio"`
	Flag   bool     `parquet:"flag"`
	Day    int32    `parquet:"day,date"`
	Millis int64    `parquet:"millis,timestamp(millisecond)"`
	Nanos  int64    `parquet:"nanos,timestamp(nanosecond)"`
}

// Whatever CopyColumns accepts must be just what Read gives, and it must accept ordinary files.
func TestCopyColumnsAgreesWithRead(t *testing.T) {
	const all = "id:text note:text small:integer price:number(18,2) wide:number ratio:float flag:boolean day:date millis:datetime nanos:datetime absent:text"
	empty, minusTwo := "", [16]byte{255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 254}
	ordinary := []typedRow{{ID: " é "}, {"b", &empty, -7, -12345, minusTwo, 0.1, true, -1, -1, -1}, {"NULL", nil, 1, 1, [16]byte{14: 1}, 1e300, false, 20000, 1e12, 1_700_000_000_123_456_789}}
	for _, c := range []struct {
		name, fields string
		rows         []typedRow
		copies       bool
	}{
		{"ordinary", all, ordinary, true},
		{"more decimals", "price:number(12,4)", ordinary, true},
		{"fewer decimals", "price:number(12,1)", ordinary, false},
		{"too many digits", "price:number(4,2)", ordinary, false},
		{"another type", "small:text", ordinary, false},
		{"not UTF-8", all, []typedRow{{ID: "\xff"}}, false},
		{"not a number", all, []typedRow{{Ratio: math.NaN()}}, false},
		{"huge", all, []typedRow{{Wide: [16]byte{4: 1}}}, false},
		{"far off", all, []typedRow{{Day: math.MaxInt32}}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			path, columns := save(t, "rows.parquet", parquetOf(c.rows...)), fields(c.fields)
			var got, want []*column.Vector
			for _, field := range columns {
				got, want = append(got, &column.Vector{Type: field.Type}), append(want, &column.Vector{Type: field.Type})
			}
			summary, plain, err := files.CopyColumns(t.Context(), path, files.Options{}, columns, got, nil, func() error { return nil })
			if copied := plain && err == nil; copied != c.copies {
				t.Fatalf("copied: %v, with error %v", copied, err)
			} else if !copied {
				return
			}
			read := must(files.Read(t.Context(), path, files.Options{}, columns, nil, func(record *files.Record) error {
				for i, value := range record.Values {
					must(0, want[i].Append(value))
				}
				return nil
			}))
			for i := range columns {
				if !reflect.DeepEqual(got[i], want[i]) {
					t.Errorf("%s: got %v, want %v", columns[i].Source, got[i], want[i])
				}
			}
			if !reflect.DeepEqual(summary, read) {
				t.Errorf("got %+v, want %+v", summary, read)
			}
		})
	}
}
