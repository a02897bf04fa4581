package files_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/ingest/files/source"
)

func TestDelimitedLayout(t *testing.T) {
	runCases(t, []readCase{
		{name: "zero bytes", fields: "id!"},
		{name: "only a mark and blank lines", content: "\xef\xbb\xbf\r\n\r\n", fields: "id!"},
		{name: "header only", content: "id,v", fields: "id! v"},
		{name: "null and empty", content: "id,a,b,n\n1,,\"\",\"\"\n", fields: "id! a b n:integer", want: "1|~||~"},
		{name: "NA is text", content: "id,a,n\n1,NA,NA\n2,NULL,null\n3,N/A, n/a \n", fields: "id! a n:integer", want: "1|NA|~ / 2|NULL|~ / 3|N/A|~"},
		{name: "listed nulls", content: "id,a,n\n1,-,\"-\"\n", options: files.Options{Nulls: []string{"-"}}, fields: "id! a n:integer", want: "1|~|~"},
		{name: "all quoted", content: "\"id\",\"a\"\n\"1\",\"\"\n", fields: "id! a", want: "1|", warns: "`nulls`"},
		{name: "spaces stay", content: "id,a,n\n1, x , 2 \n", fields: "id! a n:integer", want: "1| x |2", warns: "spaces"},
		{name: "padding goes", content: "id, a, b\n1, , \"x, y\"\n", fields: "id! a b", want: "1|~|x, y"},
		{name: "loose names", content: "Order Date,ID,first-name\nx,1,y\n", fields: "id! order_date FirstName", want: "1|x|y"},
		{name: "closest name wins", content: "a b,ab,a_b\n1,2,3\n", fields: "a_b ab", want: "3|2"},
		{name: "repeated name", content: "id,v,V\n1,a,b\n", fields: "id! v v_2", want: "1|a|b", warns: "more than once"},
		{name: "one column read twice", content: "v\n07\n", fields: "v v:integer", want: "07|7"},
		{name: "missing column", content: "id\n1\n", fields: "id! v", want: "1|?"},
		{name: "missing key", content: "ids,v\n1,2\n", fields: "id! v", fails: `key column "id"&"ids"`},
		{name: "another table", content: "a,b\n1,2\n", fields: "x y", fails: "none of the stream's columns"},
		{name: "skip rows", content: "id,v\nid,w\n1,2\n", options: files.Options{SkipRows: new(1)}, fields: "id! v w", want: "1|?|2"},
		{name: "own delimiter", content: "id¦v\n1¦a,b£\n", options: files.Options{Delimiter: "¦"}, fields: "id! v", want: "1|a,b£"},
		{name: "delimiter ends rows", content: "id,v\n1,a,\n2,b,\n", fields: "id! v", want: "1|a / 2|b"},
		{name: "delimiter ends header", content: "id,v,\n1,a\n2,b\n", fields: "id! v", want: "1|a / 2|b"},
		{name: "late value in the margin", content: ",id\n" + strings.Repeat(",1\n", 150) + "x,2\n", fields: "column_1 id!", want: strings.Repeat("?|1 / ", 150) + "x|2"},
		{name: "brackets in header", content: "[id],[v]\n1,a\n", fields: "[id]! [v]", want: "1|a"},
		{name: "totals", content: "id,v\n1,2\nTotal,2\n", fields: "id! v", want: "1|2 / Total|2", warns: "totals"},
		{name: "binary", content: "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x02\x03\x08\x06\x04", fields: "id", fails: "not CSV"},
		{name: "web page", content: "<!DOCTYPE html><p>Sign in", fields: "id", fails: "not CSV"},
	})
}

func TestBadRows(t *testing.T) {
	runCases(t, []readCase{
		{name: "physical lines", content: "id,v\r\n\r\n\"a\r\nb\",1\r\nc,x\r\n,2\r\n", fields: "id! v:integer", want: "a\r\nb|1 / !5:v / !6:id"},
		{name: "field counts", content: "id,a,b\n1,x\n2,x,y,z\n3,x,y\n4,x,y,\n", fields: "id! a b", want: "!2: / !3: / 3|x|y / !5:"},
		{name: "one column", content: "id\n1\n2,3\n", fields: "id!", want: "1 / !3:"},
		{name: "repeated header", content: "id,v\n1,a\nid,v\n2,b\n", fields: "id! v", want: "1|a / !3: / 2|b"},
		{name: "inch mark", content: "id,v\n1,5\" nail\n2,b\n", fields: "id! v", want: "1|5\" nail / 2|b"},
		{name: "stray quote never closed", content: "id,v\n1,\"a\n2,b\n3,c\n", fields: "id! v", want: "!2: / 2|b / 3|c"},
		{name: "stray quote meets a sound one", content: "id,v\n1,\"a\n2,b\n3,\"c\"\n", fields: "id! v", want: "!2: / 2|b / 3|c"},
		{name: "stray quotes change the width", content: "id,a,b\n1,\"a,b\n2,c,d\n3,e,f\"\n", fields: "id! a b", want: "!2: / 2|c|d / 3|e|f\""},
		{name: "stray quotes pair up", content: "id,v\n1,\"a\n2,b\n3,c\"\n", fields: "id! v", want: "1|a\n2,b\n3,c", warns: "stray quote"},
		{name: "open quote at the end", content: "id,v\n1,a\n2,\"b\nand", fields: "id! v", fails: "cut short&line 3"},
		{name: "half a row at the end", content: "id,a,b\n1,x,y\n2,x", fields: "id! a b", fails: "cut short&line 3"},
		{name: "half an archive", file: "t.csv.gz", content: gzipped("id\n" + strings.Repeat("1\n", 9999))[:50], fields: "id!", fails: "cut short"},
		{name: "most are bad", content: "v\n" + strings.Repeat("x\n", 6) + strings.Repeat("1\n", 4), fields: "v:integer", fails: `6 of 10&line 2: v is "x": not an integer`},
		{name: "half are bad", content: "v\n" + strings.Repeat("1\n", 5) + strings.Repeat("x\n", 5), fields: "v:integer", want: "1 / 1 / 1 / 1 / 1 / !7:v / !8:v / !9:v / !10:v / !11:v"},
	})
}

func TestRejectKeepsRecordAndKey(t *testing.T) {
	var key any
	var reject files.Reject
	summary, err := files.Read(t.Context(), save(t, "t.csv", "v,id,extra\r\ntwenty,2,\"x\"\r\n"), files.Options{}, fields("v:integer id! w"), nil, func(r *files.Record) error {
		key, reject = r.Values[1], *r.Bad
		return nil
	})
	if want := (files.Reject{Field: "v", Value: "twenty", Reason: "not an integer", Record: `twenty,2,"x"`}); err != nil || key != "2" || reject != want {
		t.Errorf("got key %v, %+v, %v", key, reject, err)
	}
	if !slices.Equal(summary.NewColumns, []string{"extra"}) || !slices.Equal(summary.MissingColumns, []string{"w"}) {
		t.Errorf("got %+v", summary)
	}
}

func TestEncodings(t *testing.T) {
	runCases(t, []readCase{
		{name: "Windows-1252", content: "v\nAnn\nZo\xeb\n", fields: "v", fails: "line 3&`encoding: windows-1252`"},
		{name: "one damaged row", content: "v\nZo\xeb\nZoë\n", fields: "v", fails: "line 2&`encoding:`"},
		{name: "in a title", content: "Caf\xe9\n\na,b\n1,2\n", fields: "a b", fails: "line 1&`encoding:`"},
		{name: "late", content: "v\n" + strings.Repeat("ééé\n", 99_998) + "\xe9\n", fields: "v", fails: "line 100000&`encoding:`"},
		{name: "in JSON", content: "{\"v\":1}\n{\"v\":\"\xe9\"}\n", fields: "v", fails: "line 2&`encoding:`"},
		{name: "UTF-16 with no mark", content: "v\x00\n\x00a\x00\n\x00", fields: "v", fails: "`encoding:`"},
		{name: "named UTF-16", content: "v\x00\n\x00a\x00\n\x00", options: files.Options{Encoding: "utf-16"}, fields: "v", want: "a"},
		{name: "not the named code page", content: "v\nZo\xeb\n", options: files.Options{Encoding: "shift_jis"}, fields: "v", fails: "line 2&`encoding:`"},
		{name: "another code page", content: "v\n\xcc\xee\xf1\xea\xe2\xe0\n", fields: "v", fails: "`encoding:`"},
		{name: "named code page", content: "v\n\xcc\xee\xf1\xea\xe2\xe0\n", options: files.Options{Encoding: "cp1251"}, fields: "v", want: "Москва"},
		{name: "mark beats setting", content: "\xef\xbb\xbfv\nZoë\n", options: files.Options{Encoding: "latin-1"}, fields: "v", want: "Zoë"},
		{name: "half a character", content: "\xff\xfev\x00\n\x00a", fields: "v", fails: "cut short"},
		{name: "unknown name", content: "v\n", options: files.Options{Encoding: "klingon"}, fields: "v", fails: "unknown encoding"},
	})
}

func TestLateEvidence(t *testing.T) {
	const filler = 30_000
	for name, c := range map[string]struct{ first, last, field, wantFirst, wantLast string }{
		"date":   {"03/04/2026", "03/25/2026", "v:date", "2026-03-04", "2026-03-25"},
		"number": {"1.234", "0,5", "v:number", "1234", "0.5"},
	} {
		t.Run(name, func(t *testing.T) {
			content := "id\tv\n" + strings.Repeat("12345\t"+c.first+"\n", filler) + "2\t" + c.last + "\n"
			l := load(t, save(t, "t.tsv.gz", gzipped(content)), files.Options{}, fields(c.field))
			l.expect(t, strings.Repeat(c.wantFirst+" / ", filler)+c.wantLast)
		})
	}
}

func TestLimits(t *testing.T) {
	runCases(t, []readCase{
		{name: "long field", content: "id,v\n1," + strings.Repeat("x", source.MaxRowBytes+1<<20) + "\n", fields: "id", fails: "line 2&32 MiB"},
		{name: "wide", content: "id" + strings.Repeat(",c", source.MaxColumns+1) + "\n", fields: "id", fails: "10000 columns"},
		{name: "deep", file: "t.json", content: `[{"id":` + strings.Repeat("[", 1<<20), fields: "id", fails: "100 deep"},
		{name: "deep line", file: "t.jsonl", content: `{"id":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "}\n", fields: "id", fails: "100 deep"},
		{name: "expansion", file: "t.json.gz", content: gzipped("[") + strings.Repeat(gzipped(strings.Repeat(" ", 1<<20)), 300), fields: "id", fails: "250 times"},
	})
}

func TestProgressAndCancellation(t *testing.T) {
	content := "id\n" + strings.Repeat("123456789\n", 60_000)
	path, done := save(t, "t.csv", content), int64(0)
	_, err := files.Read(t.Context(), path, files.Options{}, fields("id"), func(bytes int64) { done = bytes }, func(*files.Record) error { return nil })
	if err != nil || done != int64(len(content)) {
		t.Errorf("progress ended at %d of %d: %v", done, len(content), err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err = files.Read(ctx, path, files.Options{}, fields("id"), nil, func(*files.Record) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
}

func TestHeader(t *testing.T) {
	for content, want := range map[string]string{
		"":                           "",
		"id, Name ,,name\n1,2,3,4\n": "id Name column_3 name_2",
		"Report\n\nid;v\n1;2,5\n":    "id v",
		"Exported by:,Ann\nRows:,1\n\nid,v\n1,2\n":      "id v",
		"Sales,,\n,,\nname,2025,2026\nAnn,1,2\n":        "name 2025 2026",
		",,a,b\n,,x,y\n":                                "a b",
		",a,b\n0,x,y\n":                                 "column_1 a b",
		"a,,c\nx,y,z\np,q,r\n":                          "a column_2 c",
		"name\nAnn\nSmith, John\nBo\n":                  "name",
		"id,name\nx,y,z\np,q,r\n":                       "id name",
		"id|note, long\n1|a\n2|b\n":                     "id note, long",
		`{"a":1}` + "\n" + `{"A":2,"b":{"c":1}}` + "\n": "a b",
	} {
		if names, err := files.Header(t.Context(), save(t, "t.txt", content), files.Options{}); err != nil || strings.Join(names, " ") != want {
			t.Errorf("%q: got %q, %v; want %q", content, names, err, want)
		}
	}
}

func BenchmarkCleanCSV(b *testing.B) {
	const rows = 200_000
	var content strings.Builder
	content.WriteString("id,customer_id,amount,status,ts,sku,qty,ref\n")
	for i := range rows {
		fmt.Fprintf(&content, "o%09d,c%07d,%d.%02d,shipped,2026-03-%02dT10:%02d:00Z,sku-%d,%d,ref-%d\n", i*7919, i/20, i%9000, i%100, 1+i%28, i%60, i%5000, i%9, i)
	}
	path, columns := save(b, "t.csv", content.String()), fields("id! customer_id amount:number(18,2) status ts:datetime sku qty:integer ref")
	b.SetBytes(int64(content.Len()))
	b.ReportAllocs()
	for b.Loop() {
		must(files.Read(b.Context(), path, files.Options{}, columns, nil, func(*files.Record) error { return nil }))
	}
	b.ReportMetric(rows*float64(b.N)/b.Elapsed().Seconds(), "rows/s")
}
