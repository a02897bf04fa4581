package render

import (
	"math"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/schema"
)

func TestFormats(t *testing.T) {
	price, _ := schema.ParseDecimal("90071992547409.930")
	fields := []schema.Field{{Name: "t", Type: schema.Text}, {Name: "n", Type: schema.Number}, {Name: "T", Type: schema.Datetime}}
	rows := []schema.Row{{"=a,\"b\"\x1b", price, schema.Instant(1_500_000)}, {"", math.NaN(), nil}}
	for _, c := range []struct {
		format  Format
		options Options
		want    string
	}{
		{CSV, Options{}, "t,n,T\n\"=a,\"\"b\"\"\x1b\",90071992547409.93,1970-01-01T00:00:01.5Z\n\"\",NaN,\n"},
		{CSV, Options{ForSpreadsheet: true}, "t,n,T\n\"'=a,\"\"b\"\"\x1b\",90071992547409.93,1970-01-01T00:00:01.5Z\n\"\",NaN,\n"},
		{JSONLines, Options{}, `{"t":"=a,\"b\"\u001b","n":90071992547409.93,"T_2":"1970-01-01T00:00:01.5Z"}` + "\n" + `{"t":"","n":"NaN","T_2":null}` + "\n"},
		{Table, Options{}, "" +
			"t                           n  T\n" +
			"----------  -----------------  ----------------------\n" +
			"=a,\"b\"\\x1b  90071992547409.93  1970-01-01T00:00:01.5Z\n" +
			"                          NaN  NULL\n"},
	} {
		var out strings.Builder
		w, err := New(c.format, &out, fields, c.options)
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range rows {
			if err := w.Row(row); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil || out.String() != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s\nerror: %v", c.format, out.String(), c.want, err)
		}
	}
}

func TestWhatASpreadsheetWouldRun(t *testing.T) {
	for _, text := range []string{"=1+1", "@SUM(A1)", "+A1", "-2+3", "+1+cmd|' /C calc'!A0", " =1", "\t1", "\r\n=1", "\u00a0=1", "＝1", "-", "+1\n=2"} {
		if !startsFormula(text) {
			t.Errorf("%q is left as it is", text)
		}
	}
	for _, text := range []string{"", "Ana", "a=b", "-12.5", "-1,234.50", "-1e-5", "+3%", "+14155550134", "+1 (415) 555-0134", "+44 20 7946 0958 ext. 12"} {
		if startsFormula(text) {
			t.Errorf("%q gets an apostrophe", text)
		}
	}
}

func TestCount(t *testing.T) {
	for n, want := range map[int64]string{0: "0", 999: "999", -100: "-100", 1000: "1,000", -1234567: "-1,234,567"} {
		if got := Count(n); got != want {
			t.Errorf("Count(%d) = %s, want %s", n, got, want)
		}
	}
}
