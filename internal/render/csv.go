package render

import (
	"bufio"
	"regexp"
	"strings"
	"unicode"

	"github.com/tarndata/tarn/internal/schema"
)

// csvWriter tells null from empty text, which encoding/csv cannot.
type csvWriter struct {
	out     *bufio.Writer
	options Options
	line    []byte
}

func newCSV(out *bufio.Writer, fields []schema.Field, options Options) Writer {
	w := &csvWriter{out: out, options: options}
	header := make(schema.Row, len(fields))
	for i, field := range fields {
		header[i] = field.Name
	}
	_ = w.Row(header) // a write error sticks, and Close returns it
	return w
}

func (w *csvWriter) Row(row schema.Row) error {
	w.line = w.line[:0]
	for i, value := range row {
		if i > 0 {
			w.line = append(w.line, ',')
		}
		if text, ok := value.(string); ok {
			w.line = append(w.line, w.cell(text)...)
		} else {
			w.line = append(w.line, schema.Format(value)...)
		}
	}
	w.line = append(w.line, '\n')
	_, err := w.out.Write(w.line)
	return err
}

func (w *csvWriter) cell(text string) string {
	if w.options.ForSpreadsheet && startsFormula(text) {
		text = "'" + text
	}
	if text == "" || strings.ContainsAny(text, ",\"\r\n") {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}

// signedDigits matches a plain number and a phone number, neither of which can call a function or name a cell.
var signedDigits = regexp.MustCompile(`^ *([+-]\.?\d[\d,.]*([eE][+-]?\d+)?%?|\+[ (]*\d[\d ().\-/]*((?i:x|ext\.?) ?\d+)?) *$`)

func startsFormula(text string) bool {
	starts := strings.IndexAny(text, "\t\r") == 0 || strings.IndexAny(strings.TrimLeftFunc(text, unicode.IsSpace), "=+-@＝＋－＠") == 0
	return starts && !signedDigits.MatchString(text)
}

func (w *csvWriter) Close() error { return w.out.Flush() }
