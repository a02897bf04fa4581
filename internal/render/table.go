package render

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"

	"github.com/tarndata/tarn/internal/schema"
)

// rowsForWidths is how many rows are held to choose the columns' widths. Later rows stream.
const rowsForWidths = 1000

// widestPadding keeps one long value from pushing every row's later columns off the screen.
const widestPadding = 72

type tableWriter struct {
	out    *bufio.Writer
	fields []schema.Field
	widths []int
	held   [][]string
	begun  bool
}

func newTable(out *bufio.Writer, fields []schema.Field) Writer {
	w := &tableWriter{out: out, fields: fields, widths: make([]int, len(fields))}
	header := make([]string, len(fields))
	for i, field := range fields {
		header[i] = Printable(field.Name)
	}
	w.hold(header)
	return w
}

func (w *tableWriter) hold(cells []string) {
	for i, cell := range cells {
		w.widths[i] = max(w.widths[i], min(runewidth.StringWidth(cell), widestPadding))
	}
	w.held = append(w.held, cells)
}

func (w *tableWriter) Row(row schema.Row) error {
	cells := make([]string, len(row))
	for i, value := range row {
		if cells[i] = Printable(schema.Format(value)); value == nil {
			cells[i] = "NULL"
		}
	}
	if w.begun {
		return w.line(cells)
	}
	if w.hold(cells); len(w.held) > rowsForWidths {
		w.begin()
	}
	return nil
}

// begin prints the held rows. A write error sticks, and a later write returns it.
func (w *tableWriter) begin() {
	rule := make([]string, len(w.widths))
	for i, width := range w.widths {
		rule[i] = strings.Repeat("-", width)
	}
	for i, cells := range w.held {
		if _ = w.line(cells); i == 0 {
			_ = w.line(rule)
		}
	}
	w.held, w.begun = nil, true
}

func (w *tableWriter) line(cells []string) error {
	padded := make([]string, len(cells))
	for i, cell := range cells {
		if w.fields[i].Type.IsNumeric() {
			padded[i] = runewidth.FillLeft(cell, w.widths[i])
		} else {
			padded[i] = runewidth.FillRight(cell, w.widths[i])
		}
	}
	_, err := w.out.WriteString(strings.TrimRight(strings.Join(padded, "  "), " ") + "\n")
	return err
}

func (w *tableWriter) Close() error {
	if !w.begun {
		w.begin()
	}
	return w.out.Flush()
}

// Printable escapes control characters, so that users' text cannot drive a terminal.
func Printable(text string) string {
	if !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// Count prints a whole number with thousands separators.
func Count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Counted is a number with its noun: "1 row", "2,000 rows".
func Counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Count(n) + " " + noun + "s"
}

// Some lists the first few names, and counts the rest.
func Some(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
