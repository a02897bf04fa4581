package files_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/schema"
)

const (
	sampleFields = "id!:integer name amount:number(18,2) joined:date active:boolean"
	sampleRows   = `1|Zoë, "Z"; €|1234.56|2026-03-04|true / 2|~|-7.5|2026-03-25|false / 3|Bo|1200|2025-12-01|true`
)

// sampleSpellings are the sample's cells as different people write them.
var sampleSpellings = map[string][][]string{
	"clean": {
		{"id", "name", "amount", "joined", "active"},
		{"1", `Zoë, "Z"; €`, "1234.56", "2026-03-04", "true"}, {"2", "", "-7.5", "2026-03-25", "false"}, {"3", "Bo", "1200", "2025-12-01", "true"},
	},
	"American": {
		{"ID", "Name ", " Amount", "Joined", "Active"},
		{"1", `Zoë, "Z"; €`, "$1,234.56", "3/4/2026", "Yes"}, {"2", "", "($7.50)", "3/25/2026", "No"}, {"3", "Bo", "$1,200", "12/1/2025", "Yes"},
	},
	"German, reordered": {
		{"ACTIVE", "JOINED", "AMOUNT", "NAME", "ID", "Extra"},
		{"WAHR", "04.03.2026", "1.234,56 €", `Zoë, "Z"; €`, "1", "x"}, {"FALSCH", "25.03.2026", "-7,5 €", "", "2", ""}, {"WAHR", "01.12.2025", "1.200 €", "Bo", "3", ""},
	},
	"month names": {
		{"id", "name", "amount", "joined", "active"},
		{"1.0", `Zoë, "Z"; €`, "1\u00a0234,56", "4 Mar 2026", "1"}, {"2.0", "", "7,5-", "March 25, 2026", "0"}, {"3.0", "Bo", "1,2E+3", "01-Dec-2025", "1"},
	},
}

func delimited(rows [][]string, delimiter, lineEnd string) string {
	var text strings.Builder
	for _, row := range rows {
		for i, cell := range row {
			if i > 0 {
				text.WriteString(delimiter)
			}
			if strings.ContainsAny(cell, delimiter+`"`) {
				cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			}
			text.WriteString(cell)
		}
		text.WriteString(lineEnd)
	}
	return text.String()
}

func framings(rows [][]string) map[string][][]string {
	blank := make([]string, len(rows[0]))
	title := append([]string{"Members export"}, blank[1:]...)
	return map[string][][]string{
		"plain":      rows,
		"title":      append([][]string{title, blank}, rows...),
		"bare title": append([][]string{{"Members, March; final"}, {"Exported:", "today"}}, rows...),
		"empty rows": {{}, rows[0], blank, rows[1], {" "}, rows[2], rows[3], blank, {}},
	}
}

func textForms(rows [][]string) map[string]string {
	forms := map[string]string{"sep line": "sep=;\r\n" + delimited(rows, ";", "\r\n"), "no last line end": strings.TrimSuffix(delimited(rows, ",", "\n"), "\n")}
	for framing, framed := range framings(rows) {
		for _, delimiter := range []string{",", ";", "\t", "|"} {
			for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
				forms[framing+delimiter+lineEnd] = delimited(framed, delimiter, lineEnd)
			}
		}
	}
	var objects []string
	for _, row := range rows[1:] {
		object := map[string]any{}
		for i, cell := range row {
			if object[rows[0][i]] = cell; cell == "" {
				object[rows[0][i]] = nil
			}
		}
		objects = append(objects, string(must(json.Marshal(object))))
	}
	forms["lines"] = strings.Join(objects, "\r\n")
	forms["array"] = "[\n" + strings.Join(objects, ",\n") + "\n]\n"
	forms["wrapped"] = `{"count": 3, "members": ` + forms["array"] + "}"
	return forms
}

var encodings = map[string]func(string) string{
	"UTF-8":        func(s string) string { return s },
	"marked UTF-8": func(s string) string { return "\xef\xbb\xbf" + s },
	"gzip":         gzipped,
	"marked UTF-16LE": func(s string) string {
		return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s))
	},
	"marked UTF-16BE": func(s string) string {
		return must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(s))
	},
}

// TestResavedSample crosses every spelling, layout and encoding. The name says nothing of the format.
func TestResavedSample(t *testing.T) {
	count := 0
	check := func(name, content string) {
		count++
		t.Run(name, func(t *testing.T) {
			load(t, save(t, "export.dat", content), files.Options{}, fields(sampleFields)).expect(t, sampleRows)
		})
	}
	for spelling, rows := range sampleSpellings {
		for form, text := range textForms(rows) {
			for encoding, encode := range encodings {
				check(spelling+" "+form+" "+encoding, encode(text))
			}
		}
		for framing, framed := range framings(rows) {
			cells := make([][]any, len(framed))
			for y, row := range framed {
				for _, cell := range row {
					cells[y] = append(cells[y], cell)
				}
			}
			check(spelling+" xlsx "+framing, workbookOf(false, sheet{"Members", cells}))
		}
	}
	t.Logf("%d files", count)
}

// TestResavedSampleInferred checks that the definition inferred from each layout reads it.
func TestResavedSampleInferred(t *testing.T) {
	for _, spelling := range []string{"clean", "American"} {
		for form, text := range textForms(sampleSpellings[spelling]) {
			t.Run(spelling+" "+form, func(t *testing.T) {
				path := save(t, "export.dat", text)
				inferred := must(files.Infer(t.Context(), path, files.Options{}))
				columns := fields(sampleFields)
				for i, want := range columns {
					if isJSON := form == "lines" || form == "array" || form == "wrapped"; isJSON && (!want.Type.IsTime() || spelling != "clean") {
						at := slices.IndexFunc(inferred.Columns, func(c files.Column) bool { return strings.EqualFold(c.Name, want.Name) })
						if at < 0 || inferred.Columns[at].Type != schema.Text {
							t.Fatalf("the strings of %s are not text in %+v", want.Name, inferred.Columns)
						}
						continue
					}
					at := slices.IndexFunc(inferred.Columns, func(c files.Column) bool { return strings.EqualFold(c.Name, want.Name) && c.Type == want.Type })
					if at < 0 {
						t.Fatalf("no %s of type %s in %+v", want.Name, want.Type, inferred.Columns)
					}
					columns[i] = inferred.Columns[at]
				}
				load(t, path, inferred.Options, columns).expect(t, sampleRows)
			})
		}
	}
}
