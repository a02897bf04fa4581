package project

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// write makes a project from pairs of name and content.
func write(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		if err := writeAtomically(filepath.Join(dir, files[i]), files[i+1]); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func mustLoad(t *testing.T, dir string) *Project {
	t.Helper()
	p, problems := Load(dir)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return p
}

// expectPrinted takes pairs of a value and how it prints.
func expectPrinted(t *testing.T, pairs ...any) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := fmt.Sprint(pairs[i]); got != pairs[i+1] {
			t.Errorf("value %d is %s, want %s", i/2+1, got, pairs[i+1])
		}
	}
}

func TestEverySection(t *testing.T) {
	p := mustLoad(t, "testdata/full")
	sales, takings := p.Streams[0], p.Transforms[0]
	expectPrinted(t,
		p.Files, "[tarn.yaml sql/pages.sql graphs/best.json defs/more/people.yml]",
		[]any{sales.Write, sales.Key, sales.Modified, sales.Category, sales.OnError, *sales.SkipRows, sales.Nulls}, "[partial [store receipt] changed engagement fail 0 [NULL -]]",
		sales.Delimiter, "\t",
		[]any{sales.Fields[2].Name, sales.Fields[2].Type, sales.Fields[3].From, sales.Fields[5].Formula}, "[total number(12,2) Sold At UPPER(sourceField['store'])]",
		[]any{p.Streams[1].API.Name, p.Streams[1].Write, p.Streams[1].Schedule, p.Streams[2].Salesforce.Streaming, p.Streams[3].Postgres.URL}, "[site upsert on_change off ${DATABASE}]",
		[]any{takings.Type, takings.Write, takings.Refresh, takings.Engine, takings.Qualifier.Field, takings.Target}, "[batch replace incremental duckdb store model.Takings]",
		takings.Next(time.Date(2026, 7, 1, 12, 0, 0, 0, time.UTC)).UTC(), "2026-07-02 04:30:00 +0000 UTC",
		[]any{p.Transforms[1].SQL.Locate(1, 8), p.Transforms[1].Qualifier.Value}, "[sql/pages.sql:1 SITE]",
		[]any{p.Transforms[2].Graph, p.Transforms[2].Outputs[0].Name, p.Transforms[2].Outputs[0].Key}, "[{\"nodes\": {}}\n Best__dll [Id__c]]",
		[]any{p.Lake.Retention, p.Lake.Memory}, "[36h0m0s 2147483648]",
		[]any{p.Mappings[0].Fields[1].Name, p.Mappings[0].Fields[1].Value, p.Models[0].Fields[1].References}, "[LastName surname Individual]",
	)
	guests, regulars, test := p.Identities[0], p.Segments[0], p.Tests[0]
	expectPrinted(t,
		[]any{guests.Of, guests.MaxPerValue, guests.Match[0].All[1].Method, guests.Match[1].Name, guests.Match[1].Threshold, guests.OnePerProfile}, "[Individual 50 fuzzy rule 2 0.95 [Login]]",
		[]any{guests.ReconcileFor("FirstName").Rule, guests.ReconcileFor("lastname").Rule, guests.ReconcileFor("LastName").Sources}, "[most_frequent source_priority [members leads]]",
		[]any{regulars.Include.Any[0].Not.Where, regulars.Include.Any[1].Via, regulars.Exclude.Segment, regulars.Rank.Descending(), p.Segments[1].Waterfall}, "[LastName IS NULL [GuestId] staff false [regulars staff]]",
		[]any{p.Activations[0].ContactPoint.Consent, p.Activations[0].To.Format, p.Actions[0].Events, p.Actions[0].Backfill}, "[news jsonl [insert] true]",
		[]any{test.Now, test.Expect[0].Name, len(test.Expect[0].Rows)}, "[2026-01-02 03:04:05 +0000 UTC takings 0]",
	)
	var cells []any
	for _, cell := range test.Given[0].Rows[0].Cells {
		cells = append(cells, cell.Value, cell.Null)
	}
	expectPrinted(t, cells, `[007 false 1.10 false  true null false [1,"a"] false]`)
}

func TestFaultsNameThePlaceAndTheFix(t *testing.T) {
	const stream = "streams:\n  t:\n    files: a.csv\n    key: id\n"
	bomb := "x-0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("x-%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9)+"x")
	}
	for _, c := range []struct{ text, line, want string }{
		{"streams:\n  t:\n    file: a.csv\n    key: id\n", "3", `stream t: unknown key "file" (did you mean "files"?)`},
		{"stream:\n  t: {}\n", "1", `(did you mean "streams"?)`},
		{stream + "    colour: red\n", "5", "the keys here are"},
		{stream + "    write: upset\n", "5", `(did you mean "upsert"?)`},
		{stream + "    key: other\n", "5", "given twice, here and on line 4"},
		{stream + "    fields: {a: text, A__c: text}\n", "5", "given twice"},
		{stream + "    fields: {a: txet}\n", "5", `(did you mean "text"?)`},
		{stream + "    fields: {a: {from: b}}\n", "5", "a needs type:"},
		{stream + "    fields: [a, b]\n", "5", "not a list"},
		{stream + "    fields: {a: {type: date, timezone: Oslo}}\n", "5", "unknown time zone"},
		{stream + "    category: engagement\n", "5", "needs event_time"},
		{stream + "    modified:\n", "5", "has no value"},
		{stream + "    skip_rows: -1\n", "5", "whole number"},
		{stream + "    schedule: manaul\n", "5", `(did you mean "manual"?)`},
		{stream + "    schedule: 0 0 30 2 *\n", "5", "never comes"},
		{stream + "    schedule: */5 * * * *\n", "5", "in quotes"},
		{stream + "    postgres: {url: x, table: y}\n", "5", "cannot go together"},
		{stream + "\tmodified: x\n", "5", "indent with spaces"},
		{"streams:\n  t: {files: a.csv}\n", "2", "_row"},
		{"streams:\n  t:\n    files: *.csv\n", "3", "put it in quotes"},
		{"streams:\n  t: {postgres: {url: ${PG}, table: t}}\n", "2", "holds ${NAME} in quotes"},
		{"streams:\n  t: {postgres: {url: \"${PG\", table: t}}\n", "2", "variable's name"},
		{"streams:\n  ../t: {files: a, key: id}\n", "2", "rename it"},
		{"streams:\n  - t\n", "1", "not a list"},
		{"transforms:\n  t: {sql: SELECT a, b FROM x}\n", "2", "holds commas in quotes"},
		{"transforms:\n  t: {sql_file: no.sql}\n", "2", "there is no file no.sql"},
		{"transforms:\n  t: SELECT 1\n", "2", "keys such as sql:"},
		{"segments:\n  s:\n    of: A\n    include:\n      all: []\n", "4", "needs one of"},
		{"segments:\n  s: {of: A, include: {segment: b, where: x}}\n", "2", "cannot go together"},
		{"actions:\n  a: {object: A, to: {webhook: example.com}}\n", "2", "https://"},
		{"lake: {retention: 7}\n", "1", "such as 7d"},
		{"lake: {retention: 99999999d}\n", "1", "too large"},
		{"lake: {memory: 2}\n", "1", "such as 2GiB"},
		{"just words\n", "1", "holds sections"},
		{"x-a: &a [*a]\n", "1", "there is none before it"},
		{bomb, "7", "once its aliases are expanded"},
		{"a: " + strings.Repeat("[", 5000), "1", "levels deep"},
	} {
		_, problems := Load(write(t, MainFile, c.text))
		if len(problems) != 1 || !strings.HasPrefix(problems[0].Error(), "tarn.yaml:"+c.line+": ") || !strings.Contains(problems[0].Message, c.want) {
			t.Errorf("%.80q\ngave %v\nwant one fault on line %s with %q", c.text, problems, c.line, c.want)
		}
	}
}

func TestAllFaultsAtOnce(t *testing.T) {
	p, problems := Load(write(t,
		MainFile, "streams:\n  good: {files: a, key: id}\n  bad: {files: a, kye: id, write: x}\n  Twice: {files: a, key: id}\n",
		"defs/a.yaml", "streams:\n  twice: {files: b, key: id}\ntransforms:\n  twice: {sql: SELECT 1}\n",
		"defs/b.yaml", "a: [\n", "defs/empty.yaml", "", "defs/.hidden.yaml", "?", "defs/notes.txt", "?"))
	if len(problems) != 4 || problems[2].Error() != "defs/a.yaml:2: stream twice: defined twice, here and at tarn.yaml:4; rename or remove one" {
		t.Fatal(problems)
	}
	expectPrinted(t, []any{len(p.Streams), p.Streams[0].Broken, p.Streams[1].Broken, p.Streams[2].Broken, p.Transforms[0].Broken, p.Incomplete},
		"[3 false true true false true]")
}

func TestNotAProject(t *testing.T) {
	p, problems := Load(t.TempDir())
	if len(p.Files) != 0 || len(problems) != 1 || !strings.Contains(problems[0].Error(), "`tarn init`") || !strings.Contains(problems[0].Error(), "-C") {
		t.Fatal(problems)
	}
}

func TestADefinitionFileSavedAsTextIsNamed(t *testing.T) {
	_, problems := Load(write(t, MainFile, "", "defs/more.YAML.txt", "streams: {}", "defs/notes.txt", "Nothing."))
	if len(problems) != 1 || !problems[0].Warning || !strings.Contains(problems[0].Message, "rename it to more.YAML") {
		t.Errorf("got %v", problems)
	}
}

func TestSecretInTheFileIsAWarningThatHidesIt(t *testing.T) {
	p, problems := Load(write(t, MainFile, "actions:\n  a: {object: A, to: {webhook: 'https://example.com', secret: hunter2}}\n"))
	if len(problems) != 1 || HasFaults(problems) || p.Actions[0].Broken || strings.Contains(problems[0].Error(), "hunter2") {
		t.Fatal(problems)
	}
}

func TestHoweverItIsSaved(t *testing.T) {
	const text = "streams:\n  t:\n    files: café/*.csv\n    key: no\n    qualifier: 007\n    fields: {no: text, 1.0: number(18,2), null: date}\n" +
		"transforms:\n  u:\n    sql: |\n      SELECT no\n      FROM t\n"
	plain := mustLoad(t, write(t, MainFile, text))
	s := plain.Streams[0]
	expectPrinted(t, []any{s.Key, s.Qualifier, s.Fields[1].Name, s.Fields[1].Type, s.Fields[2].Name}, "[[no] 007 1.0 number(18,2) null]")
	for name, saved := range map[string]encoding.Encoding{
		"BOM":      unicode.UTF8BOM,
		"UTF-16LE": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16BE": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
			encoded, _ := saved.NewEncoder().String(strings.ReplaceAll(text, "\n", lineEnd))
			p := mustLoad(t, write(t, MainFile, encoded))
			if p.Dir = plain.Dir; !reflect.DeepEqual(p, plain) {
				t.Errorf("%s with %q reads differently", name, lineEnd)
			}
		}
	}
	for line, saved := range map[string]encoding.Encoding{"line 3": charmap.Windows1252, "line 1": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)} {
		encoded, _ := saved.NewEncoder().String(text)
		if _, problems := Load(write(t, MainFile, encoded)); len(problems) != 1 || !strings.Contains(problems[0].Error(), line+" is not UTF-8") {
			t.Errorf("%v: got %v", saved, problems)
		}
	}
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	p := mustLoad(t, write(t, MainFile, "---\nx-base: &base {key: id, write: replace}\nstreams:\n  a:\n    <<: *base\n    files: a\n"+
		"    fields: &fields {id: text}\n  b:\n    write: partial\n    <<: [*base]\n    files: b\n    fields: *fields\n"))
	expectPrinted(t, []any{p.Streams[0].Write, p.Streams[1].Write, p.Streams[1].Key, p.Streams[1].Fields[0].Name}, "[replace partial [id] id]")
}

func TestLocateFindsAWordInEveryStyle(t *testing.T) {
	for _, sql := range []string{
		"SELECT é, typo FROM t   # why", "SELECT\ta,\ttypo FROM t", "SELECT a,\n      typo\n      FROM t", `"SELECT \"a\",\n typo FROM t"`,
		"'SELECT ''a'',\n      typo FROM t'", "|\n      SELECT a,\n\n        typo\n      FROM t", ">-\n\n      SELECT a,\n      b, typo FROM t",
	} {
		file := "transforms:\n  u:\n    sql: " + sql + "\n"
		text := mustLoad(t, write(t, MainFile, file)).Transforms[0].SQL
		place := func(s string) (int, int) {
			before, _, _ := strings.Cut(s, "typo")
			lines := strings.Split(before, "\n")
			return len(lines), len([]rune(lines[len(lines)-1])) + 1
		}
		line, column := place(file)
		if got := text.Locate(place(text.Value)); got.Line != line || got.Column != column || strings.Fields(text.Value)[0] != "SELECT" {
			t.Errorf("%q: at %d:%d, want %d:%d", text.Value, got.Line, got.Column, line, column)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, name := range []string{MainFile, "defs/more/people.yml"} {
		sample, err := os.ReadFile(filepath.Join("testdata/full", name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(sample))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(filepath.Join(dir, MainFile), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		_, problems := Load(dir)
		for _, problem := range problems {
			if problem.At.File == "" {
				t.Errorf("%v has no place", problem)
			}
		}
		_, _ = withDefinition(MainFile, text, "streams", entry{key: "sales", value: &node{text: "x"}})
	})
}
