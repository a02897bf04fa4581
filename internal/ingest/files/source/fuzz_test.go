package source

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

// readAll gives copies of a file's rows.
func readAll(t *testing.T, path string, content []byte) (names []string, rows []Row, err error) {
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	table, err := Open(t.Context(), path, Request{})
	if err != nil {
		return nil, nil, err
	}
	defer table.Close()
	for {
		row, err := table.Next()
		if errors.Is(err, io.EOF) {
			return table.Names, rows, nil
		} else if err != nil {
			return nil, nil, err
		}
		for _, cell := range row.Cells {
			if cell.At("a.0", Loosely); row.Fault == "" && !utf8.ValidString(cell.Text) {
				t.Fatalf("%q is not UTF-8", cell.Text)
			}
		}
		rows = append(rows, Row{Line: row.Line, Cells: append([]Cell(nil), row.Cells...), Fault: row.Fault, raw: row.Raw()})
	}
}

// scanAll cuts a text that arrives in blocks of that size.
func scanAll(content string, size int) (rows []string, cells [][]string, sound bool) {
	defer func(usual int) { blockBytes = usual }(blockBytes)
	blockBytes, sound = size, true
	s := &scanner{w: &window{line: 1, content: strings.NewReader(content)}, delimiter: ",", width: 2}
	for {
		row, err := s.next()
		if err != nil {
			return append(rows, err.Error()), cells, sound && errors.Is(err, io.EOF)
		}
		rows, sound = append(rows, fmt.Sprint(*row)), sound && row.Fault == ""
		var texts []string
		for _, cell := range row.Cells {
			texts = append(texts, cell.Text)
		}
		if row.raw != "" {
			cells = append(cells, texts)
		}
	}
}

// FuzzDelimited checks that block boundaries change nothing, and holds sound files to encoding/csv.
func FuzzDelimited(f *testing.F) {
	for _, seed := range []string{"a,b\r\n1,\"x\r\n\"\"y\"\"\"\r\n", "a,b\n1,\"x\n2,y\n", "t;;\n\na;b;c\r1;é;\"\"", "\xff\xfea\x00\n\x00", "sep=|\na|b\n\xe9|2"} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "t.csv")
	f.Fuzz(func(t *testing.T, content string) {
		_, _, _ = readAll(t, path, []byte(content))
		if !utf8.ValidString(content) { // refused by the block, and so after a varying number of rows
			return
		}
		whole, cells, sound := scanAll(content, 4096)
		if pieces, _, _ := scanAll(content, 1); !reflect.DeepEqual(whole, pieces) {
			t.Fatalf("whole %q, in pieces %q", whole, pieces)
		}
		reader := csv.NewReader(strings.NewReader(content))
		reader.FieldsPerRecord = 2
		if want, err := reader.ReadAll(); err == nil && !strings.ContainsAny(content, "\r\x1a") && (!sound || !reflect.DeepEqual(cells, want)) {
			t.Fatalf("got %q, want %q", whole, want)
		}
	})
}

// FuzzJSON holds arrays of objects to encoding/json.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`[{"a":{"a":[1]},"b":"\u00e9\""}, {}]`, "{\"a\":1}\n{\"b\":null}\n", `{"n":1,"x":{"data":[{"a":-1e3}]}}`} {
		f.Add([]byte(seed))
	}
	path := filepath.Join(f.TempDir(), "t.json")
	f.Fuzz(func(t *testing.T, content []byte) {
		names, rows, err := readAll(t, path, content)
		var want []map[string]any
		if json.Unmarshal(content, &want) != nil || want == nil || !utf8.Valid(content) || errors.Is(err, errTooDeep) {
			return
		}
		if err != nil || len(rows) != len(want) {
			t.Fatalf("got %d rows and %v, want %d", len(rows), err, len(want))
		}
		for i, row := range rows {
			got := map[string]any{}
			for position, cell := range row.Cells {
				var value any
				if cell.Kind != Absent && json.Unmarshal(appendJSON(nil, cell), &value) == nil {
					got[names[position]] = value
				}
			}
			if row.Fault == "" && !reflect.DeepEqual(got, want[i]) {
				t.Fatalf("got %v, want %v", got, want[i])
			}
		}
	})
}

func workbookWith(rows, texts, format string) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, content := range map[string]string{
		"xl/workbook.xml":            `<workbook><sheets><sheet name="S" id="1"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<r><Relationship Id="1" Type="x/worksheet" Target="s.xml"/></r>`,
		"xl/styles.xml":              `<s><numFmts><numFmt numFmtId="200" formatCode="` + format + `"/></numFmts><cellXfs><xf/><xf numFmtId="200"/></cellXfs></s>`,
		"xl/sharedStrings.xml":       "<sst>" + texts + "</sst>",
		"xl/s.xml":                   "<worksheet><sheetData>" + rows + "</sheetData></worksheet>",
	} {
		part, _ := archive.CreateHeader(&zip.FileHeader{Name: name})
		_, _ = io.WriteString(part, content)
	}
	_ = archive.Close()
	return file.Bytes()
}

const (
	seedTexts = `<si><t>id</t></si><si><r><t>Zo</t></r><r><t>ë</t></r><rPh><t>guide</t></rPh></si><si><t>last</t></si>`
	seedRows  = `<row><c t="s"><v>0</v></c><c t="s"><v>1</v></c><c t="s"><v>2</v></c><c t="inlineStr"><is><t>in</t></is></c></row>` +
		`<row r="5"><c s="1"><f>1+1</f><v>2</v></c><c r="C5" t="e"><v>#N/A</v></c><c><f>A1</f></c></row>`
)

func TestSheetCellsWithSpilledTexts(t *testing.T) {
	defer func(usual int) { spoolMemory = usual }(spoolMemory)
	spoolMemory = 5
	names, rows, err := readAll(t, filepath.Join(t.TempDir(), "t.xlsx"), workbookWith(seedRows, seedTexts, "000"))
	want := []Cell{{Number, "002"}, {Null, ""}, {Failed, "#N/A"}, {Failed, "a formula with no saved result"}}
	if err != nil || strings.Join(names, " ") != "id Zoë last in" || len(rows) != 1 || rows[0].Line != 5 || !reflect.DeepEqual(rows[0].Cells, want) {
		t.Fatalf("got %q, %v, %v", names, rows, err)
	}
}

func FuzzWorkbook(f *testing.F) {
	f.Add(seedRows, seedTexts, "d/m/yy h:mm")
	path := filepath.Join(f.TempDir(), "t.xlsx")
	f.Fuzz(func(t *testing.T, rows, texts, format string) {
		_, read, _ := readAll(t, path, workbookWith(rows, texts, format))
		for i := 1; i < len(read); i++ {
			if read[i].Line <= read[i-1].Line {
				t.Fatalf("row %d follows row %d", read[i].Line, read[i-1].Line)
			}
		}
	})
}
