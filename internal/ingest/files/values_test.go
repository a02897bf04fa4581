package files_test

import (
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/ingest/files"
)

const bad = "!2:v"

func readOne(t *testing.T, column files.Column, text string) string {
	l := load(t, save(t, "t.tsv", "id\tv\n1\t"+text+"\n"), files.Options{}, []files.Column{column})
	if l.err != nil {
		return l.err.Error()
	}
	return l.rows[0]
}

func TestSpellings(t *testing.T) {
	for typeName, cases := range map[string]map[string]string{
		"number(20,2)": {
			"90071992547409.93": "90071992547409.93", "1,234.56": "1234.56", "1.234,56": "1234.56", "1 234,5": "1234.5", "1\u00a0234": "1234",
			"1'234.5": "1234.5", "12,34,567.8": "1234567.8", "1.234.567": "1234567", "0,125": "0.13", "1234,567": "1234.57", ".5": "0.5", "5.": "5", "-.5": "-0.5",
			"$1,234.50": "1234.5", "-$5": "-5", "$-5": "-5", "($5.10)": "-5.1", "5,10 €": "5.1", "USD 5": "5", "R$ 5": "5", "kr. 5": "5", "12.5 %": "12.5",
			"5-": "-5", "−5": "-5", "+5": "5", "１２": "12", "1.5E+3": "1500", "1,5e-1": "0.15", "2.675": "2.68", "-2.675": "-2.68", "2.6749": "2.67",
			"999999999999999999.994": "999999999999999999.99", "999999999999999999.995": bad, "1e999999": bad,
			"1,23,4": bad, "1.2.3": bad, "12 34": bad, "--5": bad, "(-5)": bad, "5 kg": bad, "5k": bad, "0x10": bad, "1_000": bad, "NaN": bad, "-": bad, "$": bad, "1e": bad,
		},
		"number(3,1)": {"99.9": "99.9", "100": bad, "-100": bad},
		"integer": {
			"007": "7", "12.0": "12", "1e3": "1000", "1,234": "1234", "-9223372036854775808": "-9223372036854775808", "9223372036854775808": bad, "1.5": bad,
		},
		"float":   {"0.1": "0.1", "1,5": "1.5", "-inf": "-Infinity", "NaN": "NaN", "1e400": bad, "0x1p2": bad},
		"boolean": {"TRUE": "true", "No": "false", "y": "true", "0": "false", "2": bad},
		"list":    {"a;b": `["a","b"]`, `["a"]`: `["a"]`},
		"date": {
			"2026-03-04": "2026-03-04", "2026/3/4": "2026-03-04", "20260304": "2026-03-04", "25.03.2026": "2026-03-25", "3/25/26": "2026-03-25", "03/03/2026": "2026-03-03",
			"4 Mar 2026": "2026-03-04", "04-MAR-99": "1999-03-04", "March 4th, 2026": "2026-03-04", "Wed, 4 March 2026": "2026-03-04", "2024-02-29": "2024-02-29",
			"2026-03-04 00:00:00": "2026-03-04", "2026-03-04T23:00:00-05:00": "2026-03-05",
			"2026-02-29": bad, "0000-00-00": "~", "2026-00-00": bad, "13/13/2026": bad, "25-03-26": bad, "46000": bad, "March 2026": bad, "2026-03": bad,
		},
		"datetime": {
			"2026-03-04": "2026-03-04T00:00:00Z", "2026-03-04 09:30": "2026-03-04T09:30:00Z", "2026-03-04T09:30:00.1234567Z": "2026-03-04T09:30:00.123456Z",
			"2026-03-04T09:30:00.000+0530": "2026-03-04T04:00:00Z", "2026-03-04 09:30:00-05": "2026-03-04T14:30:00Z", "2026-03-04 09:30:00 UTC": "2026-03-04T09:30:00Z",
			"3/25/2026 12:05 AM": "2026-03-25T00:05:00Z", "3/25/2026, 1:05:09\u202fpm": "2026-03-25T13:05:09Z", "20260304T093000Z": "2026-03-04T09:30:00Z",
			"Wed, 04 Mar 2026 09:30:00 GMT": "2026-03-04T09:30:00Z", "2026-03-04 25:00": bad, "2026-03-04 09:30 CST": bad,
		},
	} {
		for text, want := range cases {
			if got := readOne(t, fields("v:" + typeName)[0], text); got != want {
				t.Errorf("%q as %s: got %s, want %s", text, typeName, got, want)
			}
		}
	}
}

func TestFormatsAndZones(t *testing.T) {
	for _, c := range []struct{ format, zone, text, want string }{
		{"dd/MM/yyyy HH:mm", "Europe/Oslo", "03/04/2026 12:00", "2026-04-03T10:00:00Z"},
		{"MM/dd/yyyy", "", "3/4/2026", "2026-03-04T00:00:00Z"},
		{"MM/dd/yyyy", "", "25/03/2026", bad},
		{"MM/dd/yyyy", "", "2026-03-25", "2026-03-25T00:00:00Z"},
		{"yyyyMMddHHmmss", "", "20260304093000", "2026-03-04T09:30:00Z"},
		{"ddMMyy", "", "40326", bad},
		{"d MMM yy h:mm a", "", "4 mar 26 1:05 PM", "2026-03-04T13:05:00Z"},
		{"yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "Asia/Tokyo", "2026-03-04T09:30:00.250+01:00", "2026-03-04T08:30:00.25Z"},
		{"dd.MM.yyyy[ HH:mm]", "", "03.04.2026", "2026-04-03T00:00:00Z"},
		{"epoch_seconds", "Asia/Tokyo", "86400.5", "1970-01-02T00:00:00.5Z"},
		{"epoch_millis", "", "-1", "1969-12-31T23:59:59.999Z"},
		{"excel", "", "46106.5", "2026-03-25T12:00:00Z"},
		{"", "America/New_York", "2026-11-01 01:30", "2026-11-01T05:30:00Z"},
		{"", "America/New_York", "2026-11-01 02:30", "2026-11-01T07:30:00Z"},
		{"", "America/New_York", "2026-03-08 02:30", "2026-03-08T07:30:00Z"},
		{"", "Mars/Base", "2026-03-08", "unknown timezone"},
		{"dd/mm/yyyy", "", "03/04/2026", "MM is the month"},
		{"DD/MM/YYYY", "", "03/04/2026", "not a pattern letter"},
		{"yyyy-MM-dd hh:mm", "", "2026-03-08 01:00", "AM or PM"},
	} {
		column := fields("v:datetime")[0]
		column.Format, column.Timezone = c.format, c.zone
		if got := readOne(t, column, c.text); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAmbiguity(t *testing.T) {
	runCases(t, []readCase{
		{name: "date alone", content: "joined\n03/04/2026\n", fields: "joined:date", fails: "line 2&joined&`format` to dd/MM/yyyy or MM/dd/yyyy"},
		{name: "date by another field", content: "a,b\n03/04/2026,25/04/2026\n", fields: "a:date b:date", want: "2026-04-03|2026-04-25"},
		{name: "date by an unread column", content: "a,b\n03/04/2026,04/25/2026\n", fields: "a:date", want: "2026-03-04"},
		{name: "own field first", content: "a,b\n03/04/2026,25/04/2026\n04/25/2026,\n", fields: "a:date b:date", want: "2026-03-04|2026-04-25 / 2026-04-25|~"},
		{name: "both orders", content: "a\n25/04/2026\n03/04/2026\n04/25/2026\n", fields: "a:date", fails: "line 3&both kinds"},
		{name: "an impossible date proves nothing", content: "a\n03/04/2026\n31/02/2026\n", fields: "a:date", fails: "`format`"},
		{name: "comma alone", content: "v\n\"1,234\"\n", fields: "v:number", fails: "field v&`decimal`"},
		{name: "comma after a point", content: "v\n1.234\n\"1,234\"\n", fields: "v:number", fails: "line 3&`decimal`"},
		{name: "point alone", content: "v\n1.234\n", fields: "v:number", want: "1.234"},
		{name: "point among semicolons", content: "id;v\n1;1.234\n", fields: "v:number", fails: "`decimal`"},
		{name: "point in an integer", content: "id\tv\n1\t1.000\n", fields: "v:integer", fails: "`decimal`"},
		{name: "by another field", content: "a;b\n1.234;2,5\n", fields: "a:integer b:number", want: "1234|2.5"},
		{name: "a bad integer proves nothing", content: "a,b\n1.234,1\n1.234,\"2,5\"\n", fields: "a:number b:integer", want: "1.234|1 / !3:b"},
		{name: "setting", content: "a;b\n1.234;1,234\n1;1.5\n", options: files.Options{Decimal: ","}, fields: "a:number b:number", want: "1234|1.234 / !3:b"},
		{name: "JSON numbers ignore the setting", content: `[{"a":1.234}]`, options: files.Options{Decimal: ","}, fields: "a:number", want: "1.234"},
		{name: "rounding", content: "v\n0.125\n0.135\n0.100\n", fields: "v:number(9,2)", want: "0.13 / 0.14 / 0.1", warns: `v: 2 values rounded half up`},
		{name: "currencies", content: "v\n$1\n€2\n", fields: "v:number", want: "1 / 2", warns: "another currency"},
	})
}

func TestDeletions(t *testing.T) {
	type whole struct {
		Key string `parquet:"primaryKey"`
	}
	type parts struct{ A, B string }
	for name, c := range map[string]struct {
		content, key, modified, want string
	}{
		"keys":             {"\"3\"\n\n007\na|b\n", "id", "", "3 / 007 / a|b"},
		"modified":         {"k\nj,5\ni,x\nh,1,2\n", "id", "seq:integer", "k|? / j|5 / !3:seq / !4:"},
		"list":             {"a;1\nb\n;2\n", "a b:integer", "", "a|1 / !2: / !3:a"},
		"header":           {"ID\n1\n", "id:integer", "", "1"},
		"empty":            {"", "id", "", ""},
		"primaryKey":       {parquetOf(whole{"a_b"}), "id", "seq:integer", "a_b|?"},
		"primaryKey parts": {parquetOf(whole{`a\_b_1.234`}, whole{"c"}), "a b:number", "", "a_b|1.234 / !2:"},
		"Parquet fields":   {parquetOf(parts{"x", "y"}), "b a", "", "y|x"},
		"JSON":             {"{\"id\":1}\n{\"primaryKey\":\"2\"}\n", "id", "", "1 / 2"},
	} {
		t.Run(name, func(t *testing.T) {
			var modified *files.Column
			if c.modified != "" {
				modified = &fields(c.modified)[0]
			}
			var l loaded
			l.Summary, l.err = files.ReadDeletions(t.Context(), save(t, "Deletion_1.json", c.content), files.Options{SkipRows: new(2)}, fields(c.key), modified, l.add)
			l.expect(t, c.want)
		})
	}
}
