package files_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/xuri/excelize/v2"

	"github.com/tarndata/tarn/internal/ingest/files"
)

func parquetOf[T any](rows ...T) string {
	var file bytes.Buffer
	must(0, parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(100)))
	return file.String()
}

func TestParquet(t *testing.T) {
	type flat struct {
		Money  int64     `parquet:"money,decimal(2:18)"`
		Day    int32     `parquet:"day,date"`
		At     time.Time `parquet:"at,timestamp(nanosecond)"`
		Huge   uint64    `parquet:"huge"`
		Single float32   `parquet:"single"`
		ID     [16]byte  `parquet:"id,uuid"`
		Bytes  []byte    `parquet:"bytes"`
		Note   *string   `parquet:"note"`
	}
	type item struct {
		SKU  string  `parquet:"sku"`
		Tags []int32 `parquet:"tags,list"`
	}
	type nested struct {
		Items []item           `parquet:"items,list"`
		Sizes map[string]int32 `parquet:"sizes"`
		Best  *item            `parquet:"best"`
		Bare  []bool           `parquet:"bare"`
	}
	type counter struct{ N int64 }
	var many []counter
	var counted []string
	for i := range int64(250) {
		many, counted = append(many, counter{i}), append(counted, fmt.Sprint(i))
	}
	whole := parquetOf(many...)
	runCases(t, []readCase{
		{
			name: "logical types", content: parquetOf(flat{-1234, 1, time.Unix(1, 5000), 1 << 63, 0.1, [16]byte{15: 1}, []byte{0xff}, nil}),
			fields: "money:number day:date at:datetime huge:number single:float id bytes note",
			want:   "-12.34|1970-01-02|1970-01-01T00:00:01.000005Z|9223372036854775808|0.1|00000000-0000-0000-0000-000000000001|/w==|~",
		},
		{
			name: "nested", content: parquetOf(nested{[]item{{"a", []int32{1, 2}}, {"b", []int32{}}}, map[string]int32{"s": 1}, &item{"c", []int32{3}}, []bool{true, false}}, nested{Items: []item{}, Sizes: map[string]int32{}}),
			fields: "items sizes best.sku bare",
			want:   `[{"sku":"a","tags":[1,2]},{"sku":"b","tags":[]}]|{"s":1}|c|[true,false] / []|{}|~|[]`,
		},
		{name: "row groups", content: gzipped(whole), fields: "n:integer", want: strings.Join(counted, " / ")},
		{name: "no rows", content: parquetOf[counter](), fields: "n!"},
		{name: "cut short", content: whole[:len(whole)-9], fields: "n", fails: "cut short"},
		{name: "damaged", content: whole[:60] + strings.Repeat("\xff", 40) + whole[100:], fields: "n", fails: "damaged"},
	})
}

func TestParquetHalfFloat(t *testing.T) {
	type row struct{ V [2]byte }
	content := parquetOf(row{[2]byte{0x00, 0xbe}})
	metadata := must(parquet.OpenFile(strings.NewReader(content), int64(len(content)))).Metadata()
	metadata.Schema[1].LogicalType.Value = &format.Float16Type{}
	footer := must(thrift.Marshal(new(thrift.CompactProtocol), metadata))
	content += string(binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))) + "PAR1"
	runCases(t, []readCase{{name: "negative", content: content, fields: "v:float", want: "-1.5"}})
}

// styled is a cell with a number format.
type styled struct {
	value  any
	format string
}

type sheet struct {
	name string
	rows [][]any
}

func workbookOf(from1904 bool, sheets ...sheet) string {
	book := excelize.NewFile()
	must(0, book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &from1904}))
	for _, s := range sheets {
		must(book.NewSheet(s.name))
		for y, row := range s.rows {
			for x, value := range row {
				cell := must(excelize.CoordinatesToCellName(x+1, y+1))
				if formatted, ok := value.(styled); ok {
					value = formatted.value
					must(0, book.SetCellStyle(s.name, cell, cell, must(book.NewStyle(&excelize.Style{CustomNumFmt: &formatted.format}))))
				}
				must(0, book.SetCellValue(s.name, cell, value))
			}
		}
	}
	return must(book.WriteToBuffer()).String()
}

func TestWorkbook(t *testing.T) {
	one := func(from1904 bool, values ...any) string {
		rows := [][]any{{"v"}}
		for _, value := range values {
			rows = append(rows, []any{value})
		}
		return workbookOf(from1904, sheet{"Data", rows})
	}
	two := workbookOf(false, sheet{"Notes", [][]any{{"about", "by"}, {"x", "y"}}}, sheet{"People", [][]any{{"id", "v"}, {1}, {}, {nil, 2}}})
	long := [][]any{{"id"}}
	for range 150 {
		long = append(long, []any{1})
	}
	runCases(t, []readCase{
		{name: "as shown", content: one(false, 0.30000000000000004, 1e15, styled{501, "00000"}, styled{2.5, `0.0 "days"`}, true, "a_x000D_b"), fields: "v", want: "0.3 / 1000000000000000 / 00501 / 2.5 / true / a\rb"},
		{name: "times", content: one(false, styled{46106, "d/m/yy"}, styled{46106.6041666666, "[$-409]yyyy-mm-dd h:mm"}, styled{1.0625, "[h]:mm"}), fields: "v", want: "2026-03-25 / 2026-03-25T14:30:00 / 25:30:00"},
		{name: "from 1904", content: one(true, styled{1, "yyyy-mm-dd"}), fields: "v:date", want: "1904-01-02"},
		{name: "percent", content: one(false, styled{0.125, "0.0%"}), fields: "v:percent v:number", want: "12.5|0.125"},
		{name: "sheet by header", content: two, fields: "id! v", want: "1|~ / !4:id", warns: `only "People"`},
		{name: "sheet by name", content: two, options: files.Options{Sheet: "notes"}, fields: "about", want: "x"},
		{name: "sheet by number", content: two, options: files.Options{Sheet: "2"}, fields: "about", want: "x"},
		{name: "no such sheet", content: two, options: files.Options{Sheet: "Peple"}, fields: "id", fails: `did you mean "People"`},
		{name: "late note in the margin", content: workbookOf(false, sheet{"Data", append(long, []any{2, nil, "check"})}), fields: "id!", want: strings.Repeat("1 / ", 150) + "2"},
		{name: "empty", content: workbookOf(false), fields: "id!"},
		{name: "cut short", content: two[:len(two)/2], fields: "id", fails: "cut short"},
		{name: "old format", content: "\xd0\xcf\x11\xe0\xa1\xb1", fields: "id", fails: ".xls"},
	})
}
